"""The compiled engine with its observation, against Flatland with its depth-2 tree observation.

    FLEETGYM_DATA=... python benchmarks/rail_speed.py

All replay the same actions of `sipp`. Ours are timed over the whole episode. Flatland's tree is too
slow for that, so it is timed on every 20th step.
"""

import time

import numpy as np
from flatland.envs.observations import TreeObsForRailEnv
from flatland.envs.predictions import ShortestPathPredictorForRailEnv
from rail_scores import Stopwatch, data_folder

import flatland_bridge
from baselines import make
from flatland_bridge.official.episode import attach
from flatland_bridge.settings import RECIPES, RailSettings
from flatland_bridge.sources import EpisodeSource

FILES = (
    "curriculum/08_scene_5_ll-2_a-25.pkl",
    "levels/storm_scene4_a118.pkl",
    "levels/L2_scene5_a532.pkl",
)
EVERY, RAILWAYS = 20, 8


def dispatched(settings: dict) -> list[dict[str, int]]:
    env, policy, script = flatland_bridge.parallel_env(**settings), make("sipp"), []
    observations, _ = env.reset(seed=0)
    policy.reset(env.view())
    while env.agents:
        script.append(policy.act(observations, env.view()))
        observations, *_ = env.step(script[-1])
    return script


def numbered(actions: dict[str, int]) -> dict[int, int]:
    return {int(agent.removeprefix("train_")): action for agent, action in actions.items()}


def flatland_rate(settings: dict, script: list) -> float:
    rail_env = EpisodeSource(RailSettings(**settings, engine="flatland")).episode(0).rail_env
    tree = TreeObsForRailEnv(max_depth=2, predictor=ShortestPathPredictorForRailEnv(30))
    attach(tree, rail_env)
    step, look = Stopwatch(rail_env.step), Stopwatch(tree.get_many)
    for count, actions in enumerate(script, 1):
        step(numbered(actions))
        if count % EVERY == 0:
            look(rail_env.get_agent_handles())
    return 1 / (step.seconds / len(script) + look.seconds / (len(script) // EVERY))


def rate(env, script: list) -> float:
    """The best of three."""
    seconds = []
    for _ in range(3):
        env.reset(seed=0)
        began = time.process_time()
        for actions in script:
            env.step(actions)
        seconds.append(time.process_time() - began)
    return len(script) / min(seconds)


def main() -> None:
    print(f"Steps a CPU second, beside Flatland {flatland_bridge.require_flatland()}")
    print("| Trains | Flatland | `parallel_env` | `vector_env` | With every branch feature |")
    for file in FILES:
        settings = {"scenario": data_folder() / file, "malfunctions": "saved"}
        script, envs = dispatched(settings), flatland_bridge.vector_env(RAILWAYS, **settings)
        table = np.zeros((len(script), envs.trains), np.int64)
        for row, actions in zip(table, map(numbered, script), strict=True):
            row[list(actions)] = list(actions.values())
        theirs = flatland_rate(settings, script)
        ours = (
            rate(flatland_bridge.parallel_env(**settings), script),
            RAILWAYS * rate(envs, list(np.tile(table, RAILWAYS))),
            rate(flatland_bridge.parallel_env(**settings, branch_features="always"), script),
        )
        cells = (f"{each:,.0f} ({each / theirs:.0f}x) |" for each in ours)
        print(f"| {envs.trains} | {theirs:.1f} |", *cells, flush=True)
    for name in RECIPES:
        reset = Stopwatch(flatland_bridge.parallel_env(name).reset)
        for seed in range(1, 21):
            reset(seed)
        print(f"{name}: a reset with a new railway takes {50 * reset.seconds:.1f} ms")


if __name__ == "__main__":
    main()
