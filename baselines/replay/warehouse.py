"""The camera over a warehouse."""

from collections.abc import Iterator
from typing import Any

from baselines.replay.recording import Frame, Mishap, Stage, Swatch
from warehouse_env import Kind, Lease, Outcome, WarehouseEnv
from warehouse_env.render.image import GROUND_COLOURS, ROBOT_COLOURS
from warehouse_env.render.scene import Look

_LOOK_LABELS = {Look.STOPPED: "safety stop"}
_LEASES = {Lease.DEAD: "declared dead"}


class WarehouseCamera:
    def __init__(self, env: WarehouseEnv) -> None:
        self._env, view = env, env.view()
        self._score = "delivered" if view.task == "orders" else "goals"
        self.ground = view.layout.kinds
        named = set(Kind) - {Kind.AISLE} & set(self.ground.ravel().tolist())
        self.stage = Stage(
            agents=view.agents,
            grounds=[
                Swatch(kind.name.lower() * (kind in named), f"#{GROUND_COLOURS[kind]}")
                for kind in Kind
            ],
            looks=[
                Swatch(_LOOK_LABELS.get(look, look.name.lower()), f"#{ROBOT_COLOURS[look]}")
                for look in Look
            ],
            score=self._score,
            details={
                "last step": [outcome.name.lower() for outcome in Outcome],
                "order": [],
                "report age": [],
                "lease": [_LEASES.get(each, each.name.lower().replace("_", " ")) for each in Lease],
            },
        )

    def frame(self) -> Frame:
        scene: Any = self._env.render("scene")
        view = self._env.view()
        agents = {
            "cell": scene.cells,
            "believed": view.cells,
            "goal": scene.goals,
            "look": scene.looks,
            "loaded": scene.loaded,
            "last step": self._env.outcomes(),
            "order": view.order,
            "report age": view.report_age,
            "lease": view.lease,
        }
        return Frame(agents, self._env.metrics()[self._score], scene.closure)

    def deadlocks(self) -> Iterator[tuple[int, tuple[int, ...]]]:
        return (
            (each.step, each.robots) for each in self._env.incidents() if each.kind == "deadlock"
        )

    def mishaps(self) -> Iterator[Mishap]:
        """Every robot that starved, the first safety stop and stall, and a freeze."""
        told = {"deadlock"}
        for each in self._env.incidents():
            if each.kind == "starvation" or each.kind not in told:
                told.add(each.kind)
                yield Mishap(each.step, each.kind.replace("_", " "), each.robots)
        if (step := self._env.metrics()["frozen_from"]) is not None:
            yield Mishap(step, "freeze", ())
