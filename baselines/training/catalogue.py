"""Recipes by name: ours, and those of the `fleetgym.recipes` entry point."""

import importlib.util
from typing import Any

from warehouse_env.support.plugins import Plugins

_BUILT_IN = {
    "learned": "baselines.training.imitation:LearnedRecipe",
    "learned_allocation": "baselines.training.allocation:AllocationRecipe",
    "learned_local": "baselines.training.reinforcement:LocalRecipe",
}
_RECIPES = Plugins("model", "fleetgym.recipes", _BUILT_IN)


def recipe_class(name: str) -> Any:
    _RECIPES.target(name)
    if importlib.util.find_spec("torch") is None:
        raise ValueError('Training needs PyTorch: in a clone, pip install ".[train]"')
    return _RECIPES.load(name)
