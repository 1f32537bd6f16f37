"""Experiments that a paper can cite. A released version never changes: add the next instead.

Each spells out its settings, so that it does not follow the built-in scenarios.
"""

from typing import Any, NamedTuple

from baselines.compare.experiment.definition import Experiment
from warehouse_env.support.validation import unknown


class Suite(NamedTuple):
    description: str
    experiment: dict[str, Any]


_PLANNERS = ("pibt", "whca", "prioritized", "ecbs")
_HOUR = {"max_cycles": 3600, "warmup_steps": 600, "service_steps": 2, "allocator": "hungarian"}
_SINGLE_MOVES = {"control": "central", "route_length": 1}
_SMALL = {"map": "warehouse_small", "robots": 10, "order_rate": 0.1}
_BUSY = _SMALL | {"robots": 25, "order_rate": 0.2}
_LARGE = {"map": "warehouse_large", "order_rate": 0.5}

_AS_PUBLISHED = "station_turns=True, home_if_nearer=False"
# Orders an hour as published by janmesh-p/multi-robot-fleet-coordination, in _PLANNERS' order.
_PUBLISHED: dict[str, tuple[dict[str, Any], tuple[float, ...]]] = {
    "small, 10 robots": (_SMALL, (298.9, 346.8, 346.8, 348.2)),
    "small, 20% missed": (_SMALL | {"miss_probability": 0.2}, (229.0, 282.5, 284.2, 286.7)),
    "small, 20% lost": (_SMALL | {"message_loss": 0.2}, (181.3, 223.3, 223.4, 228.5)),
    "small, 25 robots": (_BUSY, (465.1, 602.2, 611.5, 653.3)),
    "large, 25 robots": (_LARGE | {"robots": 25}, (400.9, 437.5, 442.0, 433.2)),
    "large, 50 robots": (_LARGE | {"robots": 50}, (551.8, 649.6, 656.9, 642.4)),
    "large, 100 robots": (_LARGE | {"robots": 100}, (507.7, 578.0, 579.1, 554.4)),
}


def _closures(*rows: int) -> list[dict[str, Any]]:
    cells = [[row, column] for row in rows for column in range(16, 22)]
    return [{"step": 900, "block_cells": cells}, {"step": 2700, "unblock_cells": cells}]


def _zones(loss: float) -> list[dict[str, Any]]:
    """A quarter of `_RADIO_FLOOR`, in four patches."""
    corners = ((3, 8), (3, 30), (19, 14), (19, 34))
    return [{"rows": [r, r + 9], "columns": [c, c + 10], "loss": loss} for r, c in corners]


_RADIO_FLOOR = {"map": "kiva(block_rows=8, block_columns=4, block_width=9)", "robots": 160}
_LOSSES = (0, 0.1, 0.2, 0.3, 0.5, 0.7)

_RAIL = {
    "policies": ("sipp", "sipp_lns", "rail_learned"),
    "seeds": 10,
    "scenarios": ("rail_small", "rail_large", "rail_storm"),
}

SUITES = {
    "atlas-v1": Suite(
        "The published warehouse system's tables, with its figures beside ours",
        {
            "policies": {name: f"{name}({_AS_PUBLISHED})" for name in _PLANNERS},
            "metric": "orders_per_hour",
            "seeds": 10,
            "settings": _HOUR | _SINGLE_MOVES,
            "scenarios": [
                {"name": name, "published": dict(zip(_PLANNERS, figures, strict=True)), **settings}
                for name, (settings, figures) in _PUBLISHED.items()
            ],
        },
    ),
    "robustness-v1": Suite(
        "25 robots under missed steps, lost messages, closed aisles and deaths",
        {
            "policies": (*_PLANNERS, "flow", "learned", "learned_local"),
            "seeds": 10,
            "settings": _HOUR | _BUSY | _SINGLE_MOVES,
            "scenarios": [
                {"name": "delay", "sweep": {"miss_probability": (0, 0.1, 0.2, 0.3)}},
                {"name": "loss", "sweep": {"message_loss": (0, 0.1, 0.2, 0.3)}},
                {"name": "one aisle closed", "events": _closures(7)},
                {"name": "three aisles closed", "events": _closures(4, 7, 10)},
                {"name": "deaths", "repair_steps": 300, "sweep": {"fault_rate": (0, 5e-5, 2e-4)}},
            ],
        },
    ),
    "density-v1": Suite(
        "Ever larger fleets on the small floor and among rows of pods",
        {
            "policies": (*_PLANNERS, "flow", "learned", "learned_local"),
            "seeds": 10,
            "settings": _SINGLE_MOVES,
            "scenarios": [
                {
                    "name": "orders",
                    **_HOUR,
                    "map": "warehouse_small",
                    "order_rate": 0.5,
                    "sweep": {"robots": (10, 20, 40, 60)},
                },
                {
                    "name": "goals",
                    "map": "kiva",
                    "task": "goals",
                    "max_cycles": 1000,
                    "sweep": {"robots": (32, 64, 128, 192)},
                },
            ],
        },
    ),
    "radio-v1": Suite(
        "Central planners against robots that decide on board, as the radio fails",
        {
            "policies": ("flow", "learned", "right_of_way", "learned_local"),
            "seeds": 5,
            "settings": {"task": "goals", "max_cycles": 600, "safety_stop_steps": 5},
            "scenarios": [
                {"name": "independent loss", **_RADIO_FLOOR, "sweep": {"message_loss": _LOSSES}},
                {
                    "name": "bursts",
                    **_RADIO_FLOOR,
                    "burst_steps": 10,
                    "sweep": {"message_loss": _LOSSES},
                },
                *(
                    {
                        "name": f"dead zones, {loss:.0%} lost",
                        **_RADIO_FLOOR,
                        "dead_zones": _zones(loss),
                    }
                    for loss in (0.3, 0.5, 0.7, 0.9)
                ),
                {
                    "name": "sortation",
                    "map": "sortation(height=25, width=45)",
                    "robots": 200,
                    "sweep": {"message_loss": (0, 0.3, 0.5)},
                },
            ],
        },
    ),
    "rail-v1": Suite(
        "Three fixed railways, on Flatland's own generator and engine",
        _RAIL
        | {
            "settings": {
                "engine": "flatland",
                "generator": "flatland",
                "map_seed": 0,
                "branch_features": "always",
            }
        },
    ),
    "rail-v2": Suite(
        "Three kinds of railway, with the map, timetable and breakdowns drawn from the seed",
        _RAIL | {"settings": {"engine": "compiled", "rules": "4.3.0"}},
    ),
}


def load_suite(name: str) -> Experiment:
    """A name with no version means the latest."""
    latest = {full.rpartition("-v")[0]: full for full in SUITES}
    full = latest.get(name, name)
    if full not in SUITES:
        raise ValueError(unknown("suite", name, [*latest, *SUITES]))
    return Experiment(name=full, **SUITES[full].experiment)
