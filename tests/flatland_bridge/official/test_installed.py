import subprocess
import sys
from importlib import metadata

import pytest

import flatland_bridge
from baselines import make
from flatland_bridge.domain import RAIL
from flatland_bridge.official import installed


def test_importing_loads_neither_flatland_nor_the_compiled_dispatchers():
    code = (
        "import sys, flatland_bridge.domain, flatland_bridge.policies;"
        "print([m for m in ('flatland', 'flatland_bridge.dispatch.search') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("part", ["engine", "generator"])
def test_without_flatland_the_error_gives_the_install_command(monkeypatch, part):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(installed.metadata, "version", absent)
    with pytest.raises(ValueError, match=r"need Flatland\. .* --no-deps flatland-rl==4\.3\.0"):
        RAIL.make("rail_small", **{part: "flatland"})


def test_an_unknown_flatland_release_is_refused_and_so_are_anothers_rules(monkeypatch):
    monkeypatch.setattr(installed.metadata, "version", lambda _: "4.4.0")
    with pytest.raises(ValueError, match=r"not 4\.4\.0"):
        flatland_bridge.parallel_env(engine="flatland")
    monkeypatch.setattr(installed.metadata, "version", lambda _: "4.3.0")
    with pytest.raises(ValueError, match=r"rules is 4\.2\.6, but Flatland 4\.3\.0 is installed"):
        flatland_bridge.parallel_env(engine="flatland", rules="4.2.6")


def test_files_load_and_dispatchers_run_with_no_flatland(scenario_file, train):
    code = (
        "import sys; sys.modules['flatland'] = None; import flatland_bridge;"
        "flatland_bridge.parallel_env(sys.argv[1]).save('copy.pkl');"
        "from baselines.cli import main; main(['run', 'copy.pkl', '--policy', 'sipp', '--json'])"
    )
    path = scenario_file("line", [train((0, 1, "E"), (0, 14))], breakdowns=(0.01, 2, 5))
    shown = subprocess.check_output([sys.executable, "-c", code, path], cwd=path.parent, text=True)
    assert '"delivered": 1' in shown


@pytest.mark.parametrize("name", RAIL.policies)
def test_policies_check_their_options_and_their_use(name):
    policy = make(name)
    assert policy.domain == RAIL.name
    with pytest.raises(ValueError, match="Unknown setting 'windw'"):
        make(name, windw=3)
    with pytest.raises(ValueError, match="reset"):
        policy.act({}, None)
    with pytest.raises(ValueError, match="no rail scenario"):
        policy.reset(object())
