"""Rewards: a weighted sum of what happened to each robot on the floor."""

from warehouse_env.config.problem import Weights
from warehouse_env.simulation.floor.state import Outcome
from warehouse_env.simulation.radio import Job
from warehouse_env.support.jit import Array, routine


@routine
def write_rewards(
    weights: Weights, robots: Array, watches: Array, knowns: Array, rewards: Array
) -> None:
    total = 0.0
    for number in range(len(robots)):
        outcome, watch = robots[number].outcome, watches[number]
        rewards[number] = (
            weights.goal * ((watch.earned == Job.DROPOFF) | (watch.earned == Job.GOAL))
            + weights.pickup * (watch.earned == Job.PICKUP)
            + weights.progress * watch.gain
            + weights.step * watch.working
            + weights.safety_stop * (outcome == Outcome.STOPPED)
            + weights.yielded * (outcome == Outcome.YIELDED)
            + weights.invalid_move * knowns[number].invalid
        )
        total += rewards[number]
    if weights.team:
        rewards.fill(total)
