"""The bridge with its observation, against Flatland alone with its depth-2 tree observation.

    FLEETGYM_DATA=... python benchmarks/rail_speed.py

Both replay the same actions of `sipp`, and are timed over the same steps, spread over the episode.
"""

from flatland.envs.observations import TreeObsForRailEnv
from flatland.envs.predictions import ShortestPathPredictorForRailEnv
from rail_scores import Stopwatch, data_folder

import flatland_bridge
from baselines import make
from flatland_bridge.official.installed import require_flatland
from flatland_bridge.official.scenario import LoadedScenario, attach

FILES = (
    "curriculum/08_scene_5_ll-2_a-25.pkl",
    "levels/storm_scene4_a118.pkl",
    "levels/L2_scene5_a532.pkl",
)
EVERY = 20  # steps; the tree is too slow to time on all of them


def main() -> None:
    print(f"Flatland {require_flatland()}, steps per CPU second")
    print("trains   bridge  Flatland with tree  ratio")
    for file in FILES:
        env = flatland_bridge.parallel_env(data_folder() / file, malfunctions="saved")
        alone = LoadedScenario(env.settings).episode(0)
        tree = TreeObsForRailEnv(max_depth=2, predictor=ShortestPathPredictorForRailEnv(30))
        attach(tree, alone)
        policy = make("sipp")
        observations, _ = env.reset(seed=0)
        policy.reset(env.view())
        ours, theirs, trees = Stopwatch(env.step), Stopwatch(alone.step), Stopwatch(tree.get_many)
        samples = 0
        while env.agents:
            actions = policy.act(observations, env.view())
            numbered = {int(agent.removeprefix("train_")): act for agent, act in actions.items()}
            if env.view().step % EVERY == EVERY - 1:
                observations, *_ = ours(actions)
                theirs(numbered)
                trees(alone.get_agent_handles())
                samples += 1
            else:
                observations, *_ = env.step(actions)
                alone.step(numbered)
        slow = theirs.seconds + trees.seconds
        print(
            f"{len(env.possible_agents):6} {samples / ours.seconds:8.0f} {samples / slow:19.1f} "
            f"{slow / ours.seconds:5.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    main()
