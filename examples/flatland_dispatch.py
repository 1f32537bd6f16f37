"""Dispatch the trains of one scenario, print the score, and save a picture of the busiest step.

python examples/flatland_dispatch.py --scenario rail_storm --policy sipp_lns
"""

import argparse
from dataclasses import asdict, dataclass

from PIL import Image

import flatland_bridge
from baselines import make


@dataclass
class Arguments:
    scenario: str = "rail_small"  # or the path of a .pkl file
    policy: str = "sipp_lns"
    seed: int = 0
    picture: str = "railway.png"


def main(arguments: Arguments) -> None:
    env = flatland_bridge.parallel_env(arguments.scenario, render_mode="rgb_array")
    policy = make(arguments.policy)
    observations, _ = env.reset(seed=arguments.seed)
    policy.reset(env.view(), seed=arguments.seed)

    most_trains, frame = 0, env.render()
    while env.agents:
        observations, *_ = env.step(policy.act(observations, env.view()))
        on_map = (env.positions()[:, 0] >= 0).sum()
        if on_map > most_trains:
            most_trains, frame = on_map, env.render()

    Image.fromarray(frame).save(arguments.picture)
    for name, value in env.metrics().items():
        print(f"{name:22} {value}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in asdict(Arguments()).items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    main(Arguments(**vars(parser.parse_args())))
