"""A trained network: its file, and running it without PyTorch."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from baselines.learned.tensors import read_tensors, write_tensors
from warehouse_env.support.files.reading import FileError, user_path
from warehouse_env.support.jit import Array

SUFFIX = ".safetensors"
SHIPPED = Path(__file__).with_name("weights")


@dataclass(frozen=True)
class Model:
    """Linear layers with a ReLU between each two."""

    name: str  # of the policy or allocator that it is for
    observation: Mapping[str, Any]  # the settings of its inputs, and their `size`
    layers: tuple[tuple[Array, Array], ...]  # float32 (inputs, outputs) weights, and biases
    command: str = ""  # that made it

    def __call__(self, rows: Array) -> Array:
        for depth, (weights, biases) in enumerate(self.layers):
            rows = (np.maximum(rows, 0, out=rows) if depth else rows) @ weights
            rows += biases
        return rows

    def save(self, path: Path) -> None:
        """In half precision."""
        tensors = {
            f"{depth}.{part}": array.astype(np.float16)
            for depth, layer in enumerate(self.layers)
            for part, array in zip(("weights", "biases"), layer, strict=True)
        }
        about = {"model": self.name, "observation": self.observation, "command": self.command}
        write_tensors(path, tensors, about)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        name: str,
        observation: Mapping[str, Any],
        *older: Mapping[str, Any],
    ) -> Self:
        """Refuses a file that is damaged, or made for another model or observation layout."""
        path = user_path(path)
        tensors, about = read_tensors(path)
        if "curve" in about:
            raise FileError(path, f"is a checkpoint of training; the weights end in {SUFFIX}")
        observation = next((each for each in older if each == about["observation"]), observation)
        check_made_for(path, about, name, observation)
        layers = tuple(
            (
                tensors[f"{depth}.weights"].astype(np.float32),
                tensors[f"{depth}.biases"].astype(np.float32),
            )
            for depth in range(len(tensors) // 2)
        )
        if not all(np.isfinite(array).all() for array in tensors.values()):
            raise FileError(path, "holds weights that are NaN or infinite")
        return cls(name, observation, layers, about["command"])


def check_made_for(
    path: Path, about: Mapping[str, Any], name: str, observation: Mapping[str, Any]
) -> None:
    if about["model"] != name:
        raise FileError(path, f"was made for {about['model']!r}, not for {name!r}")
    theirs = about["observation"]
    for key in (*observation, *theirs):
        if theirs.get(key) != observation.get(key):
            raise FileError(
                path,
                f"was made for another observation layout: its {key} is {theirs.get(key)!r},"
                f" and {name} now has {observation.get(key)!r}",
            )
