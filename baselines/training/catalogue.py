"""Recipes by name: ours, and those of the `fleetgym.recipes` entry point."""

import importlib.util
import pkgutil
from importlib.metadata import entry_points
from typing import Any

from warehouse_env.validation import unknown

_BUILT_IN = {
    "learned": "baselines.training.imitation:LearnedRecipe",
    "learned_allocation": "baselines.training.allocation:AllocationRecipe",
    "learned_local": "baselines.training.reinforcement:LocalRecipe",
}


def recipe_class(name: str) -> Any:
    installed = {point.name: point.value for point in entry_points(group="fleetgym.recipes")}
    targets = installed | _BUILT_IN
    if name not in targets:
        raise ValueError(unknown("model", name, targets))
    if importlib.util.find_spec("torch") is None:
        raise ValueError('Training needs PyTorch: in a clone, pip install ".[train]"')
    return pkgutil.resolve_name(targets[name])
