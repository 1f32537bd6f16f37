"""What `evaluate` returns."""

from pathlib import Path

from baselines.compare.report import formats, summaries
from baselines.compare.report.findings import Findings
from baselines.compare.running.episode import play_alone
from baselines.replay.output import check_target, write_replays
from warehouse_env.support.files.saving import publish


class Results(Findings):
    """`rows` has a flat dict for each run, as in `results.csv`. `str()` gives Markdown tables."""

    earlier: Path | None = None  # where `save` moved the files that it replaced

    def save(self, folder: str | Path) -> None:
        """Write `results.csv`, `report.html`, `tables.md`, `tables.tex` and `figures/`."""
        from baselines.compare.report import figures, html  # Matplotlib is slow to load

        every, (page, drawn) = summaries.all_tables(self), html.report(self)
        files = {
            "results.csv": self.csv(),
            "tables.md": formats.markdown(every),
            "tables.tex": formats.latex(every),
            "report.html": page,
        }
        encoded = {name: text.encode(errors="replace") for name, text in files.items()}
        outdated = Path(folder, figures.FOLDER).glob("[0-9][0-9]*-*.[sp][vd][gf]")
        self.earlier = publish(Path(folder), encoded | drawn, outdated)

    def record(self, policy: str, case: str, seed: int, path: str | Path) -> None:
        """Play one run again, and write a player that opens where it first went wrong."""
        check_target(Path(path), 1)
        runs = {(run.policy.label, run.case.name, run.seed): run for run in self.runs}
        if (run := runs.get((policy, case, seed))) is None:
            raise ValueError(f"No run has the policy {policy!r}, case {case!r} and seed {seed!r}.")
        measured, replay = play_alone(run, record=True)
        assert replay is not None
        start = min(measured.get("trouble_step") or 0, len(replay.frames) - 1)
        write_replays([replay], Path(path), start * (Path(path).suffix.lower() != ".replay"))

    def __str__(self) -> str:
        return formats.markdown(summaries.all_tables(self))
