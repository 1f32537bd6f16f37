"""`fleetgym train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from baselines.cli.terminal import say
from baselines.training.catalogue import recipe_class


def train(
    model: Annotated[
        str, Argument(help="learned, learned_local, learned_allocation or rail_learned.")
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="For the weights, the curve and the checkpoint.")
    ] = Path("trained"),
    rounds: Annotated[
        int | None, Option(metavar="N", min=1, help="[default: as for the shipped weights]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32)] = 0,
    device: Annotated[str, Option(metavar="NAME", help="PyTorch's, such as cuda.")] = "cpu",
) -> None:
    """Make a shipped model from nothing. After an interruption, the same command goes on."""
    recipe = recipe_class(model)
    from baselines.training import trainer  # PyTorch takes seconds to load

    weights = trainer.train(recipe, out, rounds, seed, device)
    say(f"Wrote {weights}, and its learning curve beside it.")
