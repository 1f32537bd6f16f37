"""`fleetgym run` and `fleetgym replay`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from baselines.cli.flags import Policies, labelled
from baselines.cli.terminal import mention_earlier, say, screen, warn
from baselines.compare.experiment.definition import Experiment, is_experiment_file
from baselines.compare.experiment.domains import domain_of
from baselines.compare.experiment.plan import Run, plan_runs
from baselines.compare.report.formats import show
from baselines.compare.report.tables import Table, number
from baselines.compare.running.episode import PolicyError, play_alone
from baselines.replay import Replay
from baselines.replay.files import read_replay
from baselines.replay.output import GIF_STEPS, check_target, write_replays


def run(
    scenario: Annotated[
        str | None, Argument(help="A name or a file. [default: small]", show_default=False)
    ] = None,
    policy: Policies = None,
    named: Annotated[
        str | None, Option("--scenario", metavar="NAME", help="The same as the argument.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Picks the orders and faults.")] = 0,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="Write an .html player, a .gif or a .replay file.")
    ] = None,
    start: Annotated[
        int, Option(metavar="STEP", min=0, help="The step at which the recording opens.")
    ] = 0,
    as_json: Annotated[
        bool, Option("--json", help="Print a line of JSON for each policy.")
    ] = False,
    **settings: Any,
) -> None:
    """Run one episode, and print its metrics.

    Several policies each meet the same episode, and are recorded side by side.
    """
    if scenario and named:
        raise ValueError("`run` takes one scenario; `compare` takes several.")
    runs = _plan(scenario or named, labelled(policy), seed, settings)
    if record:
        check_target(record, len(runs), start)
    elif start:
        raise ValueError("--start is for a recording: add --record run.html")
    measured, replays = zip(*(_play(each, bool(record)) for each in runs), strict=True)
    if as_json:
        for each, metrics in zip(runs, measured, strict=True):
            print(json.dumps({"policy": each.policy.label, "seed": seed, **metrics}))
    else:
        names = dict.fromkeys(k for each in measured for k in each if each[k] is not None)
        rows = [[name, *(_shown(each.get(name)) for each in measured)] for name in names]
        headings = ["metric", *(each.policy.label for each in runs)]
        show([Table(f"{runs[0].case.name}, seed {seed}", headings, rows)], screen())
    if record:
        _write([each for each in replays if each], record, start, quiet=as_json)


def replay(
    files: Annotated[list[Path], Argument(help="One .replay file, or several side by side.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="An .html player or a .gif. [default: FIRST.html]")
    ] = None,
    start: Annotated[int, Option(metavar="STEP", help="The first step shown.")] = 0,
    steps: Annotated[int, Option(metavar="N", help="The steps that a GIF shows.")] = GIF_STEPS,
) -> None:
    """Turn recorded runs into a player or a GIF."""
    replays = [read_replay(path) for path in files]
    _write(replays, out or files[0].with_suffix(".html"), start, steps)


def _plan(scenario: str | None, policies: Any, seed: int, settings: dict[str, Any]) -> list[Run]:
    if scenario and is_experiment_file(Path(scenario)):
        raise ValueError(f"{scenario} is an experiment file: use `fleetgym compare`.")
    policies = policies or domain_of(scenario or "small").policies[-1]
    experiment = Experiment().changed(
        policies=policies, scenarios=scenario, seeds=[seed], settings=settings
    )
    return plan_runs(experiment, one_scenario=True)


def _play(run: Run, record: bool) -> tuple[dict[str, Any], Replay | None]:
    try:
        measured, recorded = play_alone(run, record)
    except PolicyError as error:
        raise PolicyError(f"{run.policy.label} failed {error}") from None
    if recorded and (last := len(recorded.frames) - 1) < measured.get("steps", 0):
        warn(f"The recording is full, and ends at step {last}.")
    return measured, recorded


def _write(
    replays: list[Replay], path: Path, start: int = 0, steps: int = GIF_STEPS, quiet: bool = False
) -> None:
    earlier = write_replays(replays, path, start, steps)
    last = max(len(each.frames) for each in replays) - 1
    cut = path.suffix.lower() == ".gif" and (start or steps < last)
    part = f" (steps {start} to {min(start + steps, last)} of {last})" if cut else ""
    tell = warn if quiet else say
    tell(f"Wrote {path}{part}")
    mention_earlier(earlier, tell)


def _shown(value: Any) -> str:
    return number(value) if value is None or type(value) in (int, float) else str(value)
