"""A Stable-Baselines3 model as a policy that every robot shares."""

import glob
import importlib.util
import inspect
import pickle
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baselines.policy.rows import action_masks, stacked
from warehouse_env.config.settings import INTERFACE
from warehouse_env.support.files.reading import check_file, user_path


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


def load_model(
    path: Path,
    deterministic: bool = True,
    normalize: str | bool = True,
    control: str | None = None,
    route_length: int | None = None,
    observation: str | None = None,
    view_radius: int | None = None,
    message_size: int | None = None,
) -> SharedModel:
    """The network of any algorithm. The file holds pickles, so loading it can run code.

    Its interface is the model's `interface` attribute as it was saved, and then these settings.
    `normalize` names the file that `VecNormalize.save` wrote, if it is not beside the model.
    """
    from stable_baselines3.common.save_util import load_from_zip_file

    saved, weights, _ = load_from_zip_file(path, device="cpu")
    assert saved is not None
    spaces = saved["observation_space"], saved["action_space"]
    network = saved["policy_class"](*spaces, lambda _: 0.0, **saved["policy_kwargs"])
    network.load_state_dict(weights["policy"])
    stated = zip(
        INTERFACE, (control, route_length, observation, view_radius, message_size), strict=True
    )
    interface = saved.get("interface", {}) | {
        name: value for name, value in stated if value is not None
    }
    statistics = None
    if isinstance(normalize, str):
        statistics = _read_statistics(user_path(normalize))
    elif normalize and saved.get("_last_original_obs") is not None:  # set only by VecNormalize
        statistics = _read_statistics(_find_statistics(path))
    return SharedModel(network, deterministic, interface, statistics)


def _find_statistics(model: Path) -> Path:
    """By the names that the library's callback, its documentation and its zoo use."""
    stem = model.stem
    own = re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1", stem), f"{stem}_vecnormalize", stem
    for patterns in ([glob.escape(name) for name in own], ["vec*normalize", "*/vecnormalize"]):
        found = {path for each in patterns for path in model.parent.glob(f"{each}.pkl")}
        if len(found) == 1:
            return found.pop()
    raise ValueError(
        f"{model} was trained under VecNormalize, and no one file beside it has the statistics:"
        " add (normalize='FILE.pkl'), or (normalize=False) if only rewards were normalized."
    )


def _read_statistics(path: Path) -> bytes:
    check_file(path)
    if b"VecNormalize" not in (content := path.read_bytes()):
        raise ValueError(f"{path} was not saved by VecNormalize.")
    return content


def from_bits(actions: Any) -> dict[str, Any]:
    """Stable-Baselines3 has no dict actions, so a model chooses a move and then a bit a number."""
    return {"move": actions[:, 0], "message": 2 * actions[:, 1:].astype(np.float32) - 1}


class SharedModel:
    """One batch a step. A maskable model gets the view's masks; a recurrent one keeps its state."""

    def __init__(
        self,
        network: Any,
        deterministic: bool = True,
        interface: Mapping[str, Any] | None = None,
        statistics: bytes | None = None,
    ) -> None:
        self._statistics = statistics  # a pickled VecNormalize, which once loaded cannot be copied
        self.interface = dict(interface or {})
        self._network, self._deterministic = network, deterministic
        self._maskable = "action_masks" in inspect.signature(network.predict).parameters
        self._state = None

    def reset(self, view: Any, seed: int | None = None) -> None:
        self._state = None
        self._normalizer = pickle.loads(self._statistics) if self._statistics else None

    def act(self, observations: Mapping[str, Any], view: Any) -> dict[str, Any]:
        # Agents that have left keep their row, which a recurrent state relies on.
        filler = next(iter(observations.values()))
        rows = [observations.get(agent, filler) for agent in view.agents]
        extras = {}
        if self._maskable and hasattr(view, "action_masks"):
            later = int(np.sum(getattr(self._network.action_space, "nvec", 5))) - 5
            masks = np.pad(
                action_masks(observations, view), ((0, 0), (0, later)), constant_values=1
            )
            extras["action_masks"] = masks.astype(bool)
        actions, self._state = self._network.predict(
            self._batch(rows), state=self._state, deterministic=self._deterministic, **extras
        )
        chosen = actions.tolist()
        if getattr(view, "message_size", 0) and actions.ndim > 1:
            moves, messages = from_bits(actions).values()
            chosen = [{"move": a, "message": m} for a, m in zip(moves, messages, strict=True)]
        named = zip(view.agents, chosen, strict=True)
        return {agent: action for agent, action in named if agent in observations}

    def _batch(self, rows: list[Any]) -> Any:
        trained = self._network.observation_space.shape
        if not isinstance(rows[0], dict) and rows[0].shape != trained:
            raise ValueError(
                f"The model takes observations of shape {trained}, not {rows[0].shape}:"
                " set `observation` and `view_radius` as in training."
            )
        return self._normalizer.normalize_obs(stacked(rows)) if self._normalizer else stacked(rows)
