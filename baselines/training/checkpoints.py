"""A run of training on disk, so that it can go on after an interruption."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import torch

from baselines.learned.model import check_made_for
from baselines.learned.tensors import read_tensors, write_tensors
from baselines.training.recipe import TrainingRecipe
from warehouse_env.support.files.reading import FileError

type Curve = list[dict[str, float]]  # the figures of each round


def save_checkpoint(path: Path, recipe: TrainingRecipe, command: str, curve: Curve) -> None:
    tensors = {f"networks/{name}": value for name, value in recipe.networks.state_dict().items()}
    for number, state in recipe.optimizer.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": value for name, value in state.items()}
    arrays = {name: value.numpy(force=True) for name, value in tensors.items()}
    arrays |= {f"memory/{name}": array for name, array in recipe.memory.items()}
    about = {"model": recipe.name, "observation": recipe.observation, "command": command}
    write_tensors(path, arrays, about | {"curve": curve})


def load_checkpoint(path: Path, recipe: TrainingRecipe, command: str) -> Curve:
    arrays, about = read_tensors(path)
    check_made_for(path, about, recipe.name, recipe.observation)
    if about["command"] != command:
        raise FileError(
            path, f"belongs to `{about['command']}`. Run that to go on, or give another --out"
        )
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, array in arrays.items():
        group, _, name = key.partition("/")
        groups[group][name] = array if group == "memory" else torch.tensor(array)
    recipe.memory = groups.pop("memory", {})
    try:
        recipe.networks.load_state_dict(groups.pop("networks", {}))
    except RuntimeError:
        raise FileError(path, "holds networks of another shape; give another --out") from None
    state = {int(number): values for number, values in groups.items()}
    recipe.optimizer.load_state_dict(recipe.optimizer.state_dict() | {"state": state})
    return list(about["curve"])
