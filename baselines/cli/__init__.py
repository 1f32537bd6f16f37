"""The `fleetgym` command."""

import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from baselines.cli.compare import compare
from baselines.cli.flags import with_setting_flags
from baselines.cli.listing import list_everything
from baselines.cli.run import replay, run
from baselines.cli.terminal import warn
from baselines.cli.train import train
from baselines.compare.running.episode import PolicyError

BAD_INPUT, FAILED = 2, 1


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fleetgym {version('fleetgym')}")
        raise typer.Exit


def _about(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Drive robot fleets with planners and learned agents, and compare them fairly."""


def main(arguments: list[str] | None = None) -> None:
    app = typer.Typer(
        callback=_about,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.command()(with_setting_flags(compare))
    app.command()(with_setting_flags(run))
    app.command()(replay)
    app.command()(train)
    app.command("list")(list_everything)
    sys.path.append(str(Path.cwd()))  # for `module:name`; last, so that it shadows no library
    try:
        app(arguments, prog_name="fleetgym")
    except (ValueError, OSError, PolicyError) as error:
        warn(f"Error: {error}")
        sys.exit(BAD_INPUT if isinstance(error, ValueError) else FAILED)
