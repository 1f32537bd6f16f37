"""The manual's samples run, its links lead somewhere, and its page of settings is current."""

import re
from pathlib import Path

import pytest

from baselines.execution.options import ExecutionOptions
from warehouse_env import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LIBRARY = re.compile(
    r"^(?:from|import) (minari|sb3_contrib|stable_baselines3|torchrl)", re.MULTILINE
)


def samples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """Those that GitHub makes of the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def table(options):
    rows = ["| Name | Default | Meaning |", "|---|---|---|"]
    for name, field in options.model_fields.items():
        default = field.default if isinstance(field.default, str | int | float) else None
        rows.append(
            f"| `{name}` | {'none' if default is None else f'`{default}`'} | {field.description} |"
        )
    return "\n".join(rows)


def settings_page():
    return f"""# Settings

Each is a keyword of `parallel_env` and `vector_env`, a key of a [scenario file](maps.md#scenarios),
and a flag. A bad one raises a `ValueError` that names the cause.

{table(Settings)}

## Planner options

Keywords of `baselines.make`. `ecbs` adds `factor`, `lacam` `improve`, `flow` `effort`, and the
[learned agents](learned.md) `weights` and `temperature`. `flow` and `learned` replan every
step; `astar` has station queues, and no window, traffic rule or fallback.

{table(ExecutionOptions)}
"""


def test_the_settings_page_is_current():
    assert (ROOT / "docs" / "settings.md").read_text(encoding="utf-8") == settings_page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "sample"}
    for sample in samples(page):
        if not LIBRARY.search(sample):
            # The tutorial's samples build on one another. Any other must run alone.
            exec(sample, names if page.name == "tutorial.md" else names.copy())


@pytest.mark.slow
@pytest.mark.parametrize(
    "sample",
    [sample for page in PAGES for sample in samples(page) if LIBRARY.search(sample)],
    ids=lambda sample: LIBRARY.search(sample)[1],
)
def test_samples_that_need_a_learning_library_run(sample, tmp_path, monkeypatch):
    for library in LIBRARY.findall(sample):
        pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    exec(sample, {"__name__": "sample"})


if __name__ == "__main__":
    (ROOT / "docs" / "settings.md").write_text(settings_page(), encoding="utf-8")
