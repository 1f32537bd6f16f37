"""One episode on the compiled engine."""

from typing import Any, Protocol, Self

import numpy as np

from flatland_bridge.engine.dice import new_dice
from flatland_bridge.engine.scenario import RailScenario, opening_view
from flatland_bridge.engine.scoring import KINDS, metrics_of, new_books
from flatland_bridge.engine.step import CLOCK, NO_TRAIN, RESOURCE, WISH, Railway, take_step
from flatland_bridge.engine.view import RailView, penalties_of
from warehouse_env.support.jit import Array, frozen, listed


class RailEpisode(Protocol):
    """What the environments need of either engine."""

    first_view: RailView
    over: bool
    step: int
    trains: Array  # read-only, and of the present step
    served: Array
    jams: Array  # (nodes,) steps that trains have stood there, though able to move

    def advance(self, actions: Array, rewards: Array) -> None:
        """One step, from an int64 action for each train. Fills `rewards`."""

    def view(self) -> RailView: ...

    def metrics(self) -> dict[str, Any]: ...


class CompiledEpisode:
    def __init__(self, scenario: RailScenario, rules: str) -> None:
        """The scenario's `random_state` decides the malfunctions."""
        assert scenario.random_state is not None
        _, _, network, timetable, max_steps, faults, _ = scenario
        self.first_view = first = opening_view(
            network, timetable, max_steps, penalties_of(rules), faults
        )
        self.scenario, self._rules, self.over, self.step = scenario, rules, False, 0
        resources = np.empty(network.resources, RESOURCE)
        resources["holder"] = resources["claimant"] = NO_TRAIN
        self._railway = Railway(
            network=network,
            timetable=timetable,
            max_steps=first.max_steps,
            trains=first.trains.copy(),
            wishes=np.zeros(len(first.trains), WISH),
            resources=resources,
            jams=np.zeros(len(network.nodes), np.int64),
            clock=np.zeros(1, CLOCK),
        )
        self._dice = new_dice(faults, scenario.random_state)
        self._books = new_books(timetable, first.penalties, rules)
        self._held = listed((self._railway, self._dice, self._books))
        self.trains, self.served = _read_only(self._railway.trains), _read_only(self._books.served)
        self.jams, self._view = self._railway.jams, first

    def __reduce__(self) -> tuple[Any, ...]:
        return _thawed, (self.scenario, self._rules), (self._changing(), self.over)

    def __setstate__(self, state: tuple[list[Array], bool]) -> None:
        for own, saved in zip(self._changing(), state[0], strict=True):
            own[...] = saved
        self.over, self.step = state[1], int(self._railway.clock["step"][0])

    def copy(self) -> Self:
        twin = type(self)(self.scenario, self._rules)
        twin.__setstate__((self._changing(), self.over))
        return twin

    def advance(self, actions: Array, rewards: Array) -> None:
        self.over = take_step(self._held, actions, rewards)
        self.step += 1

    def view(self) -> RailView:
        if self._view.step != self.step:
            trains, served = frozen(self.trains), frozen(self.served)
            self._view = self.first_view._replace(step=self.step, trains=trains, served=served)
        return self._view

    def metrics(self) -> dict[str, Any]:
        accounts = self._books.accounts
        by_kind = {kind: accounts[kind].sum() for kind in KINDS}
        halts = int(accounts["charged_halts"].sum())
        found = metrics_of(self.view(), accounts["paid"], by_kind, halts, self._rules)
        return found | {"trajectory_hash": f"{self._railway.clock['trajectory'][0]:016x}"}

    def _changing(self) -> list[Array]:
        parts = (*self._railway, *self._dice, *self._books)
        return [part for part in parts if isinstance(part, np.ndarray)]


def _read_only(array: Array) -> Array:
    shown = array.view()
    shown.flags.writeable = False
    return shown


def _thawed(scenario: RailScenario, rules: str) -> CompiledEpisode:
    """Pickling makes arrays writable."""
    network, timetable = _frozen_parts(scenario.network), _frozen_parts(scenario.timetable)
    return CompiledEpisode(scenario._replace(network=network, timetable=timetable), rules)


def _frozen_parts(parts: Any) -> Any:
    return parts._make(frozen(each) if isinstance(each, np.ndarray) else each for each in parts)
