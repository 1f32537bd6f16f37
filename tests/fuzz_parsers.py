"""Damaged copies of each kind of file: every one must give a result or a short `ValueError`.

`python -m tests.fuzz_parsers 0 5000` runs those seeds on every reader; the test suite runs a slice.
"""

import io
import json
import random
import re
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

import baselines
import warehouse_env
from baselines.compare.experiment.definition import read_experiment
from baselines.compare.experiment.plan import plan_runs
from baselines.learned.model import Model
from baselines.replay.files import read_replay
from baselines.replay.gif import gif
from baselines.replay.output import player
from warehouse_env.config.values import read_sweep

FILES = {
    "own.txt": "; a floor\nP..^.D\n..$.*.\nRR##RR\n",
    "grid.map": "type octile\nheight 2\nwidth 4\nmap\n..E.\n.@TS\n",
    "pogema.yaml": "first: |-\n  .@!#\n  .$..\n",
    "grid.scen": "version 1\n0\tgrid.map\t4\t2\t0\t0\t3\t1\t4\n0\tgrid.map\t4\t2\t1\t0\t0\t1\t2\n",
    "league.json": '{"mapFile": "grid.map", "agentFile": "a.agents", "teamSize": 2,\n'
    '"taskFile": "t.tasks", "taskAssignmentStrategy": "roundrobin"}',
    "a.agents": "# starts\n2\n0\n3\n",
    "t.tasks": "3\n1,2\n7\n4, 0\n",
    "day.yaml": "format: 1\nmap: own.txt\nrobots: 2\nstart_cells: [[0, 1], [0, 2]]\n"
    "allocator: nearest\nreward_weights: {goal: 2.5}\nrepair_steps: none\nevents:\n"
    "- {step: 1, block_cells: &aisle [[1, 2]]}\n- {step: 3, unblock_cells: *aisle}\n"
    "- {step: 4, kill_robot: 1, order: [[0, 0], [0, 5]]}\n",
    "study.yaml": "name: Study\npolicies: [pibt, {quick: whca(window=8)}]\nseeds: [1, 2]\n"
    "scenarios:\n- day.yaml\n- {scenario: small, robots: 3, published: {pibt: 1.5}}\n"
    "settings: {max_cycles: 9}\nsweep:\n  message_loss: 0:0.1:0.1\nbaseline: pibt\n",
    "map.call": "random(height=9, width=8, density=0.2, seed=1)",
    "policy.call": "ecbs(window=None, factor=1.5, traffic='graph', fallback=False)",
    "sweep.call": "[[1, 2]],{a: 1},0:3:1,none",
}
WORDS = [
    *"""0 -1 1e999 .nan .inf 99999999999999999999 2147483648 0x1f 010 1:30 1_0 ² ٣ true null None
    [] {} () [[]] {1:2} {[]:1} {{}} [0,0] '' &a *a *aisle <<: !!int !!set ? - : , = ** ... 1j b'x'
    ~ ~nobody/x . .. / \\ é ß ſ 2001-13-45 2001-01-01 map height self kiva kiva( none""".split(),  # noqa: RUF001, SIM905
    *("", " ", "\n", "\t", "\0", "\ufeff", "\x85", '"\\ud800"', "{1: 2}", "<<: {1: 2}\n"),
    *("x" * 300, "9" * 5000, "[" * 3000, "-" * 5000 + "1", "9" * 400 + "+1j"),
]
VALUES = (None, True, -1, 0, 3, 10**6, 10**30, 1e300, float("nan"), "", "x\n", [], [[]], [0], {})
LAYOUT = {"size": 3}


def _made(**settings):
    return warehouse_env.parallel_env(**settings)


def _show_replay(path):
    replay = read_replay(path)
    player([replay])
    gif([replay], range(7, 8))


READERS = {
    "own.txt": lambda path: _made(map=path, robots=1),
    "grid.map": lambda path: _made(scenario=path, robots=1),
    "pogema.yaml": lambda path: _made(map=path, task="goals", robots=1),
    "grid.scen": lambda path: _made(scenario=path),
    "league.json": lambda path: _made(scenario=path),
    "a.agents": lambda path: _made(scenario=path.with_name("league.json")),
    "t.tasks": lambda path: _made(scenario=path.with_name("league.json")),
    "day.yaml": lambda path: _made(scenario=path),
    "study.yaml": lambda path: plan_runs(read_experiment(path)),
    "map.call": lambda path: warehouse_env.load_layout(_text(path)),
    "policy.call": lambda path: baselines.make(_text(path)),
    "sweep.call": lambda path: read_sweep("events", _text(path)),
    "run.replay": _show_replay,
    "net.safetensors": lambda path: Model.load(path, "net", LAYOUT)(np.ones((1, 3), np.float32)),
}


def write_samples(folder):
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    replay = Path(__file__).parent / "baselines" / "replay" / "format_1.replay"
    (folder / "run.replay").write_bytes(replay.read_bytes())
    Model("net", LAYOUT, ((np.ones((3, 2)), np.ones(2)),)).save(folder / "net.safetensors")


def problems(folder, name, seeds):
    """The seeds whose copy of one sample is handled badly, each with what happened."""
    path, found = folder / name, {}
    sample = path.read_bytes()
    READERS[name](path)
    for seed in seeds:
        rng = random.Random(f"{name} {seed}")
        inside = name == "run.replay" and seed % 4
        path.write_bytes((_damage_archive if inside else _damage)(sample, rng))
        try:
            READERS[name](path)
        except ValueError as error:
            if not 10 < len(str(error)) < 3000:
                found[seed] = f"a message of {len(str(error))} letters: {error!s:.200}"
        except Exception as error:
            found[seed] = f"{error!r:.200}"
    path.write_bytes(sample)
    return found


def _text(path):
    return path.read_bytes().decode(errors="surrogateescape")


def _damage(content, rng):
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        start = rng.randrange(len(content) + 1)
        end, new = start + rng.choice((0, 1, 1, 5)), rng.choice(WORDS).encode()
        kind = rng.randrange(8)
        if kind < 4:  # a whole word or list, which is what gets past the syntax
            pattern = rb"[\w.]+" if kind else rb"\[[^\n]*\]|\{[^\n]*\}|(?<=: )[^\n]+|\w+"
            spans = [match.span() for match in re.finditer(pattern, content)]
            start, end = rng.choice(spans or [(start, end)])
        elif kind == 4:
            new = rng.randbytes(end - start)
        elif kind == 5:
            new = content[rng.randrange(len(content) + 1) :][: rng.randrange(60)]
        elif kind == 6:
            end, new = rng.choice((end, len(content))), b""
        content = content[:start] + new + content[end:]
    return content


def _damage_archive(content, rng):
    """Within a sound archive, whose checksums would catch all else."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if rng.randrange(2):
        name = rng.choice(sorted(members))
        members[name] = _damage(members[name][:128], rng) + members[name][128:]
    else:
        story = json.loads(np.load(io.BytesIO(members["story.npy"])).tobytes())
        text, file = json.dumps(_replace_one(story, rng)), io.BytesIO()
        np.save(file, np.frombuffer(text.encode(), np.uint8))
        members["story.npy"] = file.getvalue()
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return file.getvalue()


def _replace_one(value, rng):
    if not value or not isinstance(value, list | dict) or rng.random() < 0.1:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = _replace_one(value[key], rng)
    return value


if __name__ == "__main__":
    seeds, failures = range(*map(int, sys.argv[1:])), 0
    with tempfile.TemporaryDirectory() as folder:
        write_samples(Path(folder))
        for name in READERS:
            began = time.process_time()
            found = problems(Path(folder), name, seeds)
            print(f"{name}: {len(found)} failed, {time.process_time() - began:.1f} s", flush=True)
            for what, seed in {what: seed for seed, what in found.items()}.items():
                print(f"  {seed}: {what}")
            failures += len(found)
    sys.exit(failures > 0)
