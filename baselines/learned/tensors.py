"""Named arrays with a description, in a safetensors file: a format that cannot run code."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from warehouse_env.support.files.reading import FileError, check_file
from warehouse_env.support.files.saving import write_whole
from warehouse_env.support.jit import Array

FORMAT = 1
MAX_BYTES = 2 << 30


def write_tensors(path: Path, tensors: Mapping[str, Array], about: Mapping[str, Any]) -> None:
    arrays = {name: np.require(array, requirements="C") for name, array in tensors.items()}
    signed = {"format": FORMAT, "about": about, "sha256": _checksum(arrays, about)}
    write_whole(path, safetensors.numpy.save(arrays, {"fleetgym": json.dumps(signed)}))


def read_tensors(path: Path) -> tuple[dict[str, Array], dict[str, Any]]:
    """What `write_tensors` was given, or a `FileError` that says what is wrong."""
    check_file(path, MAX_BYTES)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            signed = json.loads((file.metadata() or {})["fleetgym"])
            version, about, checksum = signed["format"], signed["about"], signed["sha256"]
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except KeyError:
        raise FileError(path, "damaged, or not written by `fleetgym train`") from None
    except (safetensors.SafetensorError, ValueError, TypeError, RecursionError) as error:
        raise FileError(path, f"damaged, or no safetensors file ({error})") from None
    if version != FORMAT:
        raise FileError(path, f"has format {version!r}; this fleetgym reads format {FORMAT}")
    if checksum != _checksum(arrays, about):
        raise FileError(path, "damaged: its content does not match its checksum")
    return arrays, about


def _checksum(arrays: Mapping[str, Array], about: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(about).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
