"""The cache of compiled code, on two tiny packages in processes of their own."""

import ast
import importlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import warehouse_env
from warehouse_env.api.sample import sample_view
from warehouse_env.support.jit import kernel
from warehouse_env.support.jit.cache import sources_of

ROOT = Path(warehouse_env.__file__).parent.parent
PACKAGES = ("warehouse_env", "baselines", "flatland_bridge")
OUR_FILES = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
DECORATORS = kernel.__module__
CALLEE = f"""
from {DECORATORS} import routine

@routine
def scaled(number):
    return 2 * number
"""
CALLER = f"""
from lower.one.two.callee import scaled
from {DECORATORS} import kernel

@kernel
def answer(number):
    return scaled(number) + 1
"""
SCRIPT = """
import sys
from upper.caller import answer
print(flush=True)
numbers = eval(sys.stdin.read())
print([answer(number) for number in numbers], sum(answer.stats.cache_misses.values()))
"""

pytestmark = pytest.mark.skipif(
    bool(os.environ.get("NUMBA_DISABLE_JIT")), reason="compiles nothing"
)


@pytest.fixture
def site(tmp_path):
    """Two packages of other names and depths than ours, in another folder."""
    site = tmp_path / "site é"
    for name, text in {"lower/one/two/callee.py": CALLEE, "upper/caller.py": CALLER}.items():
        (site / name).parent.mkdir(parents=True)
        (site / name).write_text(text)
    return site


def start(site, cache="cache", **variables):
    """A process that has imported the kernel, and waits for its arguments."""
    variables |= {"FLEETGYM_CACHE": str(site.parent / cache), "PYTHONDONTWRITEBYTECODE": "1"}
    process = subprocess.Popen(
        [sys.executable, "-c", SCRIPT],
        cwd=site,
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    process.stdout.readline()
    return process


def finish(process, numbers="[3]"):
    """The answers, and how many signatures it compiled."""
    return process.communicate(numbers, timeout=120)[0].strip()


def upgrade(site):
    (site / "lower/one/two/callee.py").write_text(CALLEE.replace("2 *", "5 *"))


def test_of_processes_on_a_cold_cache_one_compiles_each_signature(site):
    processes = [start(site) for _ in range(3)]
    for process, numbers in zip(processes, ("[3, 0.25]", "[0.25, 3]", "[3, 0.25]"), strict=True):
        process.stdin.write(numbers)
        process.stdin.close()
    answers, compiled = zip(
        *(each.stdout.read().rsplit(maxsplit=1) for each in processes), strict=True
    )
    assert [each.wait() for each in processes] == [0, 0, 0]
    assert answers == ("[7, 1.5]", "[1.5, 7]", "[7, 1.5]")
    assert sum(map(int, compiled)) == 2


def test_an_upgrade_never_runs_stale_code_even_if_an_old_process_compiles_after_it(site):
    old = start(site)
    upgrade(site)
    assert finish(old) == "[7] 1"
    assert finish(start(site)) == "[16] 1"


def test_with_nowhere_to_write_it_compiles_and_leaves_the_install_alone(site):
    (site.parent / "file").touch()  # permissions would not stop root
    before = sorted(site.parent.rglob("*"))
    assert finish(start(site, cache="file/cache")) == "[7] 1"
    assert sorted(site.parent.rglob("*")) == before


@pytest.mark.slow
def test_the_cache_serves_a_moved_install_but_not_bounds_checks_and_survives_damage(site):
    assert finish(start(site, NUMBA_BOUNDSCHECK="0")) == "[7] 1"
    site = site.rename(site.with_name("moved"))
    assert finish(start(site, NUMBA_BOUNDSCHECK="0")) == "[7] 0"
    (saved,) = (site.parent / "cache").rglob("*.nbc")
    saved.write_bytes(saved.read_bytes()[:-200])
    assert finish(start(site, NUMBA_BOUNDSCHECK="0")) == "[7] 1"
    assert finish(start(site, NUMBA_BOUNDSCHECK="0")) == "[7] 0"
    assert finish(start(site, NUMBA_BOUNDSCHECK="1")) == "[7] 1"


def imported_files(path):
    """Our files that a module imports as it loads, found by Python's own parser and finder."""
    names = []
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, path
            names += [node.module, *(f"{node.module}.{each.name}" for each in node.names)]
    files = (getattr(sys.modules.get(name), "__file__", None) for name in names)
    return {Path(file) for file in files if file} & set(OUR_FILES)


def test_the_hash_covers_every_file_of_ours_that_a_kernel_imports():
    covered = []
    for path in OUR_FILES:
        text = path.read_text(encoding="utf-8")
        if "\n@kernel" in text and "import torch" not in text:
            importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
            covered.append(sources := sources_of(path))
            assert all(imported_files(source) <= sources for source in sources), path
    assert len(covered) > 20


@pytest.mark.slow
def test_plain_python_gives_what_compiled_code_does():
    script = """
from tests.support import EVERY_FAULT, run
for name in ("ecbs", "pbs", "lacam", "flow(effort=1)"):
    floor = "warehouse(block_rows=2, block_columns=2, block_width=2)"
    faults = EVERY_FAULT | {"events": [{"step": 9, "block_cells": [[4, 3]]}]}
    print(run(name, map=floor, robots=5, order_rate=0.5, max_cycles=60, route_length=3, **faults))
"""
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"NUMBA_DISABLE_JIT": plain}
        )
        for plain in "10"
    ]
    assert outputs[0] == outputs[1] != b""


def test_the_sample_view_is_the_compiled_one_and_compiles_the_same_signatures():
    env = warehouse_env.parallel_env(robots=2, order_rate=0)
    env.reset(seed=0)
    sample, real = sample_view(), env.view()
    for name in ("robots", "action_masks", "upcoming", "padded_reach"):
        assert getattr(sample, name).tolist() == getattr(real, name).tolist()
        assert numba.typeof(getattr(sample, name)) == numba.typeof(getattr(real, name))
    assert numba.typeof(sample.tables()) == numba.typeof(real.tables())
