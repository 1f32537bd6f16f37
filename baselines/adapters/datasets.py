"""A policy's runs as a Minari dataset."""

import os
import shutil
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from baselines.policy.driver import Driver
from baselines.policy.rows import row_of, stacked
from warehouse_env import WarehouseVectorEnv
from warehouse_env.api.messages import joined


def export_minari(
    dataset_id: str,
    policy: Any = "flow",
    scenario: str | os.PathLike[str] | None = None,
    seeds: int | Iterable[int] = 1,
    **settings: Any,
) -> Any:
    """Run a policy under each seed, and store each robot's run as an episode. Returns the dataset.

    Episode `run * robots + robot` has that robot's observations, actions and rewards, and its
    `action_mask` in the infos. The dataset's metadata has the policy, the settings and each run's
    metrics, under `fleetgym`. It goes where Minari keeps datasets, and never replaces one.
    """
    try:
        import h5py  # noqa: F401  Minari would ask for it only after the first run
        import minari
    except ImportError:
        raise ValueError('Datasets need Minari: in a clone, pip install ".[datasets]"') from None
    from warehouse_env.config.values import plain

    seeds = _checked_seeds(seeds)
    driver, envs = Driver(policy), WarehouseVectorEnv(1, scenario, **settings)
    dataset, runs = _new_dataset(dataset_id, driver.name, envs), []
    try:
        for seed in seeds:
            dataset.update_dataset_from_buffer(
                [minari.data_collector.EpisodeBuffer(**e) for e in _episodes(envs, driver, seed)]
            )
            runs.append({"seed": seed} | envs.metrics()[0])
        about = {"policy": driver.name, "settings": dict(envs.settings), "runs": runs}
        dataset.storage.update_metadata({"fleetgym": plain(about)})
    except BaseException:  # half a dataset would load like a whole one, and block its name
        shutil.rmtree(dataset.storage.data_path.parent)
        raise
    return minari.load_dataset(dataset_id)


def _checked_seeds(seeds: Any) -> list[int]:
    listed = range(seeds) if isinstance(seeds, int | np.integer) else seeds
    listed = list(listed) if isinstance(listed, Iterable) else []
    if not listed or not all(isinstance(s, int | np.integer) and 0 <= s < 2**63 for s in listed):
        raise ValueError(f"seeds: give a count, or whole numbers from 0, not {seeds!r:.60}")
    return [int(seed) for seed in listed]


def _new_dataset(dataset_id: str, policy: str, envs: WarehouseVectorEnv) -> Any:
    import minari

    try:
        minari.dataset.minari_dataset.parse_dataset_id(dataset_id)
    except ValueError, TypeError:
        raise ValueError(
            f"A dataset's id is like 'fleetgym/flow-v0', with a version; not {dataset_id!r:.80}."
        ) from None
    with warnings.catch_warnings():
        # It asks for an author, and for an environment that one robot could replay alone.
        warnings.filterwarnings("ignore", category=UserWarning, module="minari")
        return minari.create_dataset_from_buffers(
            dataset_id,
            [],
            observation_space=envs.single_observation_space,
            action_space=envs.single_action_space,
            algorithm_name=policy,
            description=f"Each episode is one of {envs.robots} robots that {policy} drove.",
            data_format="hdf5",
        )


def _episodes(envs: WarehouseVectorEnv, driver: Driver, seed: int) -> Iterator[dict[str, Any]]:
    observations, infos = envs.reset(seed=seed)
    driver.reset(envs.view(), seed=seed)
    frames, steps, ended = [(observations, infos["action_mask"])], [], False
    while not ended:
        actions = joined(*driver.decide(envs.view(), observations))
        observations, rewards, terminated, truncated, infos = envs.step(actions)
        frames.append((observations, infos["action_mask"]))
        if isinstance(actions, dict):
            del actions["send"]  # not in the action space: a message of zeros stands for none
        steps.append((actions, rewards, terminated, truncated))
        ended = terminated[0] or truncated[0]
    columns = *zip(*frames, strict=True), *zip(*steps, strict=True)
    seen, masks, *parts = (stacked(column, axis=1) for column in columns)
    names = ("actions", "rewards", "terminations", "truncations")
    for robot in range(envs.robots):
        yield {
            "seed": seed,
            "observations": row_of(seen, robot),
            "infos": {"action_mask": masks[robot]},
            **{name: row_of(part, robot) for name, part in zip(names, parts, strict=True)},
        }
