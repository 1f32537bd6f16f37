"""`fleetgym compare`."""

import signal
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from baselines.cli.flags import Policies, labelled
from baselines.cli.terminal import mention_earlier, say, screen, warn
from baselines.compare.experiment.definition import is_experiment_file
from baselines.compare.report.formats import show
from baselines.compare.report.summaries import all_tables
from baselines.compare.report.verdicts import conclusion

_INTERRUPTED = 130


def compare(
    scenarios: Annotated[
        list[str] | None,
        Argument(
            help="Names or files, or one experiment file. [default: dense bad_radio disrupted]",
            show_default=False,
        ),
    ] = None,
    policy: Policies = None,
    scenario: Annotated[
        list[str] | None, Option(metavar="NAME", help="The same as an argument.")
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Run seeds 0 to N - 1. [default: 5]")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        Option(
            metavar="SETTING=VALUES",
            help="robots=10,20,40 or message_loss=0:0.3:0.1. Repeat for a grid.",
        ),
    ] = None,
    suite: Annotated[str | None, Option(metavar="NAME", help="See `fleetgym list`.")] = None,
    experiment: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML file; flags replace what it says.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="LABEL", help="Take differences from this policy, not the best.")
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="Rank and chart this, such as order_wait_p95.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Reuse the stored runs of your own code too.")
    ] = False,
    out: Annotated[Path, Option(metavar="DIR", help="Where results go.")] = Path("results"),
    workers: Annotated[
        int | None, Option(metavar="N", help="Runs at once. [default: all cores]")
    ] = None,
    time_limit: Annotated[
        float | None,
        Option(
            "--time-limit",
            "--time_limit",
            metavar="SECONDS",
            help="A run fails if one decision takes longer. [default: 120]",
        ),
    ] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    **settings: Any,
) -> None:
    """Compare policies on the same seeds, and write a report.

    Finished runs are kept in the results folder, and those of built-in policies are reused.
    """
    from baselines.compare.runner import evaluate

    places = [*(scenarios or ()), *(scenario or ())]
    if len(places) == 1 and not experiment and is_experiment_file(Path(places[0])):
        experiment = Path(places.pop())
    advice = f"Finished runs are kept in {out}. To go on, repeat the command with --resume."
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        results = evaluate(
            labelled(policy),
            places or None,
            seeds,
            sweep=_sweeps(sweep or []),
            suite=suite,
            experiment=experiment,
            baseline=baseline,
            metric=metric,
            resume=resume,
            time_limit=time_limit,
            out=out,
            workers=workers,
            ray=ray,
            **settings,
        )
    except KeyboardInterrupt:
        warn(f"Interrupted. {advice}")
        raise typer.Exit(_INTERRUPTED) from None
    except OSError as error:
        raise OSError(f"{error}. {advice}") from None
    finally:
        signal.signal(signal.SIGTERM, previous)
    show(all_tables(results), screen())
    say(conclusion(results))
    reused = f" ({results.reused} reused)" if results.reused else ""
    count = len(results.rows)
    say(f"{count} run{'s' * (count > 1)}{reused}: {out / 'results.csv'}, {out / 'report.html'}")
    mention_earlier(results.earlier)
    if failed := len(results.failures):
        warn(f"Error: {failed} of {count} runs failed; see {out / 'failures'}")
        raise typer.Exit(1)


def _sweeps(texts: list[str]) -> dict[str, str]:
    sweeps = {}
    for text in texts:
        name, equals, values = text.partition("=")
        if not equals:
            raise ValueError(f"Cannot read --sweep {text}: write it as robots=10,20,40.")
        if name in sweeps:
            raise ValueError(f"{name} is swept twice.")
        sweeps[name] = values
    return sweeps
