"""Steps in which a fleet that ends restarts at once, as most libraries expect."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode

from baselines.policy.rows import row_of, stacked
from warehouse_env.api.fleets import FleetVectorEnv
from warehouse_env.support.jit import Array

_APART = 'These episodes end at different steps: make them with autoreset_mode="SameStep".'


class Observed(NamedTuple):
    observations: Any
    masks: Array  # (slots, 5), or with routes (slots, route_length, 5)


class Step(NamedTuple):
    frame: Observed  # to act on next; of the new episode where one ended
    rewards: Array
    terminated: Array
    truncated: Array
    final: Observed | None  # of the slots that ended, if any did


def fleets_of(envs: Any) -> FleetVectorEnv:
    """What is inside the wrappers, if `restarting_step` can drive it."""
    inner = getattr(envs, "unwrapped", envs)
    if not isinstance(inner, FleetVectorEnv):
        raise ValueError(
            f"Expected a vector_env, or a wrapper of one, not a {type(envs).__name__}."
        )
    if inner.ends_apart and inner.fleets > 1 and not _restarts_itself(inner):
        raise ValueError(_APART)
    return inner


def restarting_step(envs: Any, actions: Any) -> Step:
    observations, rewards, terminated, truncated, infos = envs.step(actions)
    frame, ended = Observed(observations, infos["action_mask"]), terminated | truncated
    if not ended.any():
        final = None
    elif _restarts_itself(envs.unwrapped):
        final = Observed(
            stacked(infos["final_obs"][ended]), infos["final_info"]["action_mask"][ended]
        )
    elif ended.all():
        # Copied, since a wrapper may reuse its buffer in the step that restarts them.
        final = Observed(row_of(observations, ended), frame.masks)
        observations, *_, infos = envs.step(
            {name: np.zeros_like(part) for name, part in actions.items()}
            if isinstance(actions, dict)
            else np.zeros_like(actions)
        )
        frame = Observed(observations, infos["action_mask"])
    else:
        raise ValueError(_APART)
    return Step(frame, rewards, terminated, truncated, final)


def _restarts_itself(envs: FleetVectorEnv) -> bool:
    return envs.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
