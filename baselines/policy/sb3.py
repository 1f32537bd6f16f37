"""A Stable-Baselines3 model as a policy that every robot shares."""

import importlib.util
import inspect
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baselines.policy.rows import stacked
from warehouse_env.support.files.reading import check_file


def check_model_file(path: Path) -> None:
    """Looks at the archive's index only: nothing in it runs."""
    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            archive.getinfo("policy.pth")
    except zipfile.BadZipFile, KeyError:
        raise ValueError(f"{path} is no saved Stable-Baselines3 model.") from None
    if importlib.util.find_spec("stable_baselines3") is None:
        raise ValueError(f"{path} needs Stable-Baselines3: pip install stable-baselines3")


def load_model(path: Path, deterministic: bool = True) -> SharedModel:
    """The network of any algorithm. The file holds pickles, so loading it can run code."""
    from stable_baselines3.common.save_util import load_from_zip_file

    saved, weights, _ = load_from_zip_file(path, device="cpu")
    assert saved is not None
    spaces = saved["observation_space"], saved["action_space"]
    network = saved["policy_factory"](*spaces, lambda _: 0.0, **saved["policy_kwargs"])
    network.load_state_dict(weights["policy"])
    return SharedModel(network, deterministic)


class SharedModel:
    """One batch a step. A maskable model gets the view's masks; a recurrent one keeps its state."""

    def __init__(self, network: Any, deterministic: bool = True) -> None:
        self._network, self._deterministic = network, deterministic
        self._maskable = "action_masks" in inspect.signature(network.predict).parameters
        self._state = None

    def reset(self, view: Any, seed: int | None = None) -> None:
        self._state = None

    def act(self, observations: Mapping[str, Any], view: Any) -> dict[str, Any]:
        # Agents that have left keep their row, which a recurrent state relies on.
        filler = next(iter(observations.values()))
        rows = [observations.get(agent, filler) for agent in view.agents]
        extras = {}
        if self._maskable and hasattr(view, "action_masks"):
            later_moves = 5 * (int(np.prod(self._network.action_space.shape)) - 1)
            masks = np.pad(view.action_masks, ((0, 0), (0, later_moves)), constant_values=1)
            extras["action_masks"] = masks.astype(bool)
        actions, self._state = self._network.predict(
            self._batch(rows), state=self._state, deterministic=self._deterministic, **extras
        )
        named = zip(view.agents, actions.tolist(), strict=True)
        return {agent: action for agent, action in named if agent in observations}

    def _batch(self, rows: list[Any]) -> Any:
        trained = self._network.observation_space.shape
        if not isinstance(rows[0], dict) and rows[0].shape != trained:
            raise ValueError(
                f"The model takes observations of shape {trained}, not {rows[0].shape}:"
                " set `observation` and `view_radius` as in training."
            )
        return stacked(rows)
