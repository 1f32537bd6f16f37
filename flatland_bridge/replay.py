"""The camera over a railway."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from baselines.replay import Frame, Stage, Swatch
from flatland_bridge.engine.network import HEADINGS, NO_NODE, edges
from flatland_bridge.engine.view import RailView, State, head_on_pairs
from flatland_bridge.render import COLOURS, PAPER, STOP, TARGET

_GROUNDS = tuple(
    Swatch(label, f"#{bytes(colour).hex()}")
    for label, colour in (("", PAPER), ("stop", STOP), ("target", TARGET))
)
_OFF_MAP = (139, 150, 165)  # never drawn


class RailCamera:
    def __init__(self, env: Any) -> None:
        self._env = env
        view: RailView = env.view()
        nodes, timetable = view.network.nodes, view.timetable
        self.ground = np.zeros(view.network.node_at.shape[:2], np.uint8)
        self._cells = nodes["row"] * self.ground.shape[1] + nodes["column"]
        platforms = timetable.distances == 0
        for kind, places in enumerate((timetable.stops["place"], timetable.services["target"]), 1):
            self.ground.flat[self._cells[platforms[places].any(axis=0)]] = kind
        self._targets = self._cells[platforms.argmax(axis=1)[timetable.services["target"]]]

        tails, heads = edges(view.network)
        centres = np.column_stack([nodes["column"], nodes["row"]])[tails] + 0.5
        ahead = HEADINGS[nodes["heading"], ::-1] / 2
        self.stage = Stage(
            agents=view.agents,
            grounds=list(_GROUNDS),
            looks=[
                Swatch(
                    each.name.lower().replace("_", " "),
                    f"#{bytes(COLOURS.get(each, _OFF_MAP)).hex()}",
                )
                for each in State
            ],
            score="arrived",
            details={"repair steps": [], "may leave at": [], "due at": []},
            tracks=np.hstack([centres - ahead[tails], centres, centres + ahead[heads]]).tolist(),
        )

    def frame(self) -> Frame:
        view: RailView = self._env.view()
        trains, services = view.trains, view.timetable.services
        on_map = trains["node"] != NO_NODE
        agents = {
            "cell": np.where(on_map, self._cells[trains["node"]], -1),
            "goal": self._targets,
            "look": trains["state"],
            "heading": np.where(on_map, view.network.nodes["heading"][trains["node"]], -1),
            "repair steps": trains["broken_steps"],
            "may leave at": services["earliest_departure"],
            "due at": services["latest_arrival"],
        }
        return Frame(agents, int(np.count_nonzero(trains["state"] == State.DONE)))

    def deadlocks(self) -> Iterator[tuple[int, tuple[int, int]]]:
        return iter(head_on_pairs(self._env.view()))
