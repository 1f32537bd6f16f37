"""Runs a recipe: progress, checkpoints, the learning curve and the weights."""

import csv
import io
import time
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from baselines.learned.model import SUFFIX
from baselines.training.checkpoints import Curve, load_checkpoint, save_checkpoint
from baselines.training.recipe import TrainingRecipe
from warehouse_env.support.files.reading import FileError
from warehouse_env.support.files.saving import write_whole

_CHECKPOINT_SECONDS = 20


def train(
    kind: type[TrainingRecipe],
    out: Path,
    rounds: int | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Path:
    """Train, or go on from the checkpoint in `out`. Returns the file of weights."""
    rounds = rounds or kind.rounds
    command = f"fleetgym train {kind.name} --rounds {rounds} --seed {seed}"
    weights, checkpoint = out / f"{kind.name}{SUFFIX}", out / f"{kind.name}.checkpoint"
    if weights.exists() and not checkpoint.exists():
        raise FileError(weights, "exists already; move it, or give another --out")
    torch.manual_seed(seed)
    recipe = kind(_device(device))
    curve = load_checkpoint(checkpoint, recipe, command) if checkpoint.exists() else []
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    saved = -np.inf
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(kind.name, total=rounds, completed=len(curve))
        for number in range(len(curve), rounds):
            curve.append(_timed_round(recipe, number, rounds, seed, curve))
            if number == rounds - 1 or time.monotonic() - saved > _CHECKPOINT_SECONDS:
                save_checkpoint(checkpoint, recipe, command, curve)
                _write_curve(out, kind, curve)
                saved = time.monotonic()
            latest = f"{kind.name}: {kind.plotted} {curve[-1][kind.plotted]:.3g}"
            bar.update(task, advance=1, description=latest)
    recipe.model(command).save(weights)
    return weights


def _device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:  # a build without CUDA asserts
        raise ValueError(f"device: cannot use {name!r} ({str(error).splitlines()[0]})") from None


def _timed_round(
    recipe: TrainingRecipe, number: int, rounds: int, seed: int, curve: Curve
) -> dict[str, float]:
    rng, began = np.random.default_rng([seed, number]), time.monotonic()
    torch.manual_seed(rng.integers(2**62))
    figures = recipe.train_round(number / rounds, rng)
    if not all(weights.isfinite().all() for weights in recipe.network.parameters()):
        raise ValueError(f"Training {recipe.name} gave NaN weights in round {number + 1}.")
    minutes = (curve[-1]["minutes"] if curve else 0) + (time.monotonic() - began) / 60
    return {"round": number + 1, "minutes": minutes} | {k: float(v) for k, v in figures.items()}


def _write_curve(out: Path, kind: type[TrainingRecipe], curve: Curve) -> None:
    table = io.StringIO()
    writer = csv.DictWriter(table, dict.fromkeys(name for row in curve for name in row))
    writer.writeheader()
    writer.writerows(curve)
    write_whole(out / f"{kind.name}-curve.csv", table.getvalue().encode())

    minutes, figures = (np.array([row[key] for row in curve]) for key in ("minutes", kind.plotted))
    span = max(len(curve) // 20, 1)
    figure, image = Figure((6, 3.5), dpi=130, layout="constrained"), io.BytesIO()
    axes = figure.subplots()
    axes.plot(minutes, figures, ".", alpha=0.3, label="each round")
    means = np.convolve(figures, np.full(span, 1 / span), "valid")
    axes.plot(minutes[span - 1 :], means, color="C0", label=f"mean of the last {span}")
    axes.set(title=kind.name, xlabel="minutes of training", ylabel=kind.plotted)
    axes.legend(frameon=False)
    figure.savefig(image, format="png")
    write_whole(out / f"{kind.name}-curve.png", image.getvalue())
