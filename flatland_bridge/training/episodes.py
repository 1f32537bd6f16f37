"""Plays simulated episodes, and prices each decision for the train that made it."""

from typing import NamedTuple

import numpy as np

from baselines.learned.model import Model
from flatland_bridge.engine.network import NO_NODE
from flatland_bridge.engine.view import RailView, State, Timetable, deadlocked, steps_to_cover
from flatland_bridge.learned.driver import scores
from flatland_bridge.learned.rules import PATIENCE, questions
from flatland_bridge.training.simulator import advance
from warehouse_env.support.jit import Array, frozen, kernel

# Training pays two prices beside the reward's own.
_STRANDED = 1500.0  # for not arriving. It is high because a real wreck strands others too.
_HASTE = 0.1  # a step of arriving later, however early

_TOW_EVERY, _STANDOFF_STEPS = 8, 160
_BREAKDOWN_RATES = (0, 1 / 1000, 1 / 500, 1 / 300)  # each train has one of these
_BREAKDOWN_STEPS = (21, 52)  # the range that Flatland draws from when told 20 to 50


class Experience(NamedTuple):
    """Decisions, train by train and in order of time."""

    inputs: Array  # as in `Questions`
    allowed: Array
    answers: Array
    costs: Array  # that the train ran up from this decision to its next
    last: Array  # whether it had no next
    figures: dict[str, float]


def play(view: RailView, model: Model, rng: np.random.Generator) -> Experience:
    """One episode, in which answers are drawn from the softmax of their scores."""
    trains = len(view.trains)
    dice, whims = rng.spawn(2)
    rates = dice.choice(_BREAKDOWN_RATES, trains)
    halts, stops, arrivals, log = np.zeros(trains), np.zeros(trains), np.zeros(trains), []
    wrecked = np.zeros(trains, bool)
    due = view.timetable.services["latest_arrival"]
    while view.step < view.max_steps and (view.trains["state"] != State.DONE).any():
        asked = questions(view)
        table = scores(model, asked)
        answers = (table + whims.gumbel(size=table.shape)).argmax(axis=1)
        _project(view.timetable, view.trains, view.step, arrivals)
        free = asked.allowed.sum(axis=1) > 1
        who = asked.trains[free]
        owed = halts[who] + stops[who] + _time_price(arrivals[who], due[who])
        log.append((who, owed, asked.inputs[free], asked.allowed[free], answers[free]))

        failures, struck = np.zeros(trains, np.int64), dice.random(trains) < rates
        failures[struck] = dice.integers(*_BREAKDOWN_STEPS, struck.sum())
        before, (view, paid) = view, advance(view, asked.answered(answers), failures)
        halts += paid
        _credit_stops(before, view, stops)
        if view.step % _TOW_EVERY == 0:
            view = _towed(view, wrecked)

    who, owed, inputs, allowed, answers = map(np.concatenate, zip(*log, strict=True))
    order = np.argsort(who, kind="stable")
    who, owed = who[order], owed[order]
    last = np.append(who[1:] != who[:-1], True)
    home = (view.trains["state"] == State.DONE) & ~wrecked
    late = np.maximum(view.trains["entered"] - due, 0)
    total = halts + stops + _time_price(view.trains["entered"], due)
    costs = np.where(last, total[who], np.roll(owed, -1)) - owed
    costs[last & ~home[who]] = _STRANDED
    figures = {
        "cost a train": np.mean(halts + stops + np.where(home, late, _STRANDED)),
        "delivered share": home.mean(),
        "halts": halts.mean(),
        "lateness": late[home].sum() / trains,
        "stops": stops.mean(),
    }
    return Experience(inputs[order], allowed[order], answers[order], costs, last, figures)


def _towed(view: RailView, wrecked: Array) -> RailView:
    """Take away the trains that are stuck, and mark them as `wrecked`.

    Left in place, they would strand trains that did nothing wrong, and so teach all to set out
    before the jam does.
    """
    trains = view.trains.copy()
    wrecked[deadlocked(view)] = True
    wrecked |= (trains["node"] != NO_NODE) & (view.step - trains["entered"] > _STANDOFF_STEPS)
    trains["state"][wrecked], trains["node"][wrecked] = State.DONE, NO_NODE
    return view._replace(trains=frozen(trains))


def _time_price(arrivals: Array, due: Array) -> Array:
    return np.maximum(arrivals - due, 0) + _HASTE * arrivals


@kernel
def _project(timetable: Timetable, trains: Array, step: int, arrivals: Array) -> None:
    """When each train would arrive if it ran from now on, so that a delay is charged at once."""
    for number, train in enumerate(trains):
        service = timetable.services[number]
        node = service.origin if train.node == NO_NODE else train.node
        cells = timetable.distances[service.target, node]
        arrivals[number] = step + steps_to_cover(service, cells, train.progress)


def _credit_stops(before: RailView, view: RailView, accounts: Array) -> None:
    """What each stop just served saves, if the train leaves when it is next asked."""
    timetable, prices = view.timetable, view.penalties
    for index in np.flatnonzero(view.served & ~before.served):
        stop = timetable.stops[index]
        train = np.searchsorted(timetable.services["end_stop"], index, side="right")
        accounts[train] += (
            prices.late_at_stop * max(0, view.trains[train]["entered"] - stop["latest_arrival"])
            + prices.early_from_stop * max(0, stop["earliest_departure"] - view.step - PATIENCE)
            - prices.skipped_stop
        )
