"""What the vector environments of warehouses and of railways share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from warehouse_env.support.jit import Array

MAX_SLOTS = 1 << 20


class FleetVectorEnv(VectorEnv[Any, Any, Any]):
    """Slot `fleet * fleet_size + agent` is that agent. The agents of a fleet end together."""

    fleets: int
    fleet_size: int
    message_size = 0
    route_length = 1
    ends_apart = True  # its fleets may end at different steps


def check_count(name: str, count: Any, most: int = MAX_SLOTS) -> int:
    if not isinstance(count, int | np.integer) or not 1 <= count <= most:
        raise ValueError(f"{name}: must be from 1 to {most}, not {count!r}")
    return int(count)


def check_autoreset(mode: Any) -> AutoresetMode:
    modes = (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)
    if mode not in (*modes, *(each.value for each in modes)):
        raise ValueError(f"autoreset_mode: must be NextStep or SameStep, not {mode!r}")
    return AutoresetMode(mode)


def seeds_of(
    seed: int | Sequence[int] | None, options: Mapping[str, Any] | None, count: int, kind: str
) -> Sequence[Any]:
    """A seed, or None, for each fleet."""
    seeds: Any = seed
    if isinstance(seed, int | np.integer):
        seeds = range(seed, seed + count)
    elif seed is None:
        seeds = [None] * count
    if np.shape(seeds) != (count,):
        raise ValueError(f"Give one seed, or one for each of the {count} {kind}.")
    if not np.all((options or {}).get("reset_mask", True)):
        raise ValueError(f"reset_mask: {kind} are reset together, and restart by themselves.")
    return seeds


def final_infos(observations: Any, infos: dict[str, Any], ended: Array) -> dict[str, Any]:
    """In the form that Gymnasium's own vector environments use."""
    final = np.full(len(ended), None, object)
    for slot in np.flatnonzero(ended):
        if isinstance(observations, dict):
            final[slot] = {name: part[slot] for name, part in observations.items()}
        else:
            final[slot] = observations[slot]
    final_info = infos | {name: ended.copy() for name in infos if name.startswith("_")}
    return {
        "final_obs": final,
        "_final_obs": ended,
        "final_info": final_info,
        "_final_info": ended.copy(),
    }
