"""Rewards: a weighted sum of what happened to each robot on the floor."""

from typing import NamedTuple

from warehouse_env.compiled import Array, routine
from warehouse_env.floor.state import Outcome
from warehouse_env.radio import Job


class Weights(NamedTuple):
    goal: float
    pickup: float
    progress: float
    step: float
    safety_stop: float
    yielded: float
    invalid_move: float
    team: bool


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
