"""A `RailScenario` as a file that Flatland 4.2.6 and 4.3.0 both load."""

import io
import pickle
from fractions import Fraction
from typing import Any

import numpy as np

from flatland_bridge.engine.scenario import Fault, RailScenario, RandomState
from flatland_bridge.official.loading import AGENT_FIELDS
from flatland_bridge.official.unpickling import (
    BREAKDOWNS,
    DELAYS,
    EFFECT_LIST,
    WAYPOINT,
    StandIn,
    stand_in,
)

_PARTS = "flatland.envs.step_utils."


def scenario_bytes(scenario: RailScenario) -> bytes:
    trains = range(len(scenario.timetable.services))
    effects = {"cls": EFFECT_LIST, "specs": {"args": list(map(_effect, scenario.faults))}}
    saved = {
        "grid": scenario.grid.tolist(),
        "level_free_positions": set(scenario.level_free),
        "agents": [_agent(scenario, number) for number in trains],
        "malfunction": None,
        "max_episode_steps": scenario.max_steps,
        "elapsed_steps": 0,
        "np_random_state": _plain(scenario.random_state),
        "dev_pred_dict": {},
        "dev_obs_dict": {},
        "effects_generator": effects,
    }
    file = io.BytesIO()
    _Pickler(file, protocol=4).dump(saved)
    return file.getvalue()


class _Pickler(pickle._Pickler):
    """Names Flatland's classes without importing them."""

    def save_global(self, kind: Any, name: str | None = None) -> None:
        if isinstance(kind, type) and issubclass(kind, StandIn):
            module, _, last = kind.name.rpartition(".")
            self.write(pickle.GLOBAL + f"{module}\n{last}\n".encode())  # type: ignore[attr-defined]
        else:
            super().save_global(kind, name)  # type: ignore[misc]


def _agent(scenario: RailScenario, number: int) -> StandIn:
    timetable, nodes = scenario.timetable, scenario.network.nodes
    origin, target, departure, due, speed, length, first, end = timetable.services[number].item()
    stops = timetable.stops[first:end]

    def places(which: Any) -> list[tuple[tuple[int, int], int]]:
        return [((row, column), heading) for row, column, heading, *_ in nodes[which].tolist()]

    (start,), ends = places([origin]), places(timetable.distances[target] == 0)
    if not ends:
        raise ValueError(f"Train {number} has a target off the rails.")
    whole_cell = np.count_nonzero(scenario.network.node_at[ends[0][0]] >= 0) == len(ends)
    last = [(ends[0][0], None)] if whole_cell and len({cell for cell, _ in ends}) == 1 else ends
    groups = [[start], *(places(timetable.distances[row] == 0) for row in stops["place"]), last]
    fields = {
        "initial_position": start[0],
        "initial_direction": start[1],
        "target": ends[0][0],
        "moving": False,
        "earliest_departure": departure,
        "latest_arrival": due,
        "handle": number,
        "speed_counter": stand_in(f"{_PARTS}speed_counter.SpeedCounter")(Fraction(speed, length)),
        "action_saver": stand_in(f"{_PARTS}action_saver.ActionSaver")(),
        "state_machine": stand_in(f"{_PARTS}state_machine.TrainStateMachine")(),
        "malfunction_handler": stand_in(f"{_PARTS}malfunction_handler.MalfunctionHandler")(),
        "waypoints": [[stand_in(WAYPOINT)(*place) for place in group] for group in groups],
        "waypoints_earliest_departure": [departure, *stops["earliest_departure"].tolist(), None],
        "waypoints_latest_arrival": [None, *stops["latest_arrival"].tolist(), due],
    }
    return stand_in("flatland.envs.agent_utils.Agent")(*map(fields.get, AGENT_FIELDS))


def _effect(fault: Fault) -> dict[str, Any]:
    odds = {"malfunction_rate": fault.rate, "min_duration": fault.least, "max_duration": fault.most}
    if fault.only_at_stops:
        return {
            "cls": DELAYS,
            "specs": {"kwargs": odds | {"earliest_malfunction": fault.from_step}},
        }
    dice = {
        "param_malfunction_gen": odds,
        "malfunction_cached_random_state": _plain(fault.rolled_from),
        "malfunction_rand_idx": fault.rolls_used,
    }
    return {"cls": BREAKDOWNS, "specs": {"kwargs": dice}}


def _plain(state: RandomState | None) -> RandomState | None:
    """With no array, which NumPy 1 could not read."""
    return state and (state[0], tuple(np.asarray(state[1]).tolist()), *state[2:])
