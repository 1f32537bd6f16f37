"""Plays episodes side by side, and prices each decision for the train that made it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from baselines.learned.model import Model
from flatland_bridge.engine.episode import CompiledEpisode
from flatland_bridge.engine.network import NO_NODE
from flatland_bridge.engine.view import State, Timetable, steps_to_cover
from flatland_bridge.learned.driver import scores
from flatland_bridge.learned.interlocking import Interlocking
from flatland_bridge.learned.rules import questions
from flatland_bridge.observations import RailObserver, Sheets, new_sheets
from flatland_bridge.observations.forecast import NONE
from warehouse_env.support.jit import Array, kernel, records

# Costs are shares of the step limit, as in the score. Training pays more beside the reward's own.
_STRANDED = 0.5  # for not arriving
_HASTE = 0.1  # a step of arriving later, however early
_IN_THE_WAY = 0.6  # a step of standing on the map
_BLAME = 0.7  # of a halt's price, for the train that caused it, if that one set out later
_DEBT = records(paid=np.float64, blame=np.float64, set_out=np.int64, moved=np.bool_)


class Experience(NamedTuple):
    """Decisions, train by train and in order of time."""

    inputs: Array  # as in `Questions`
    allowed: Array
    answers: Array
    costs: Array  # that the train ran up from this decision to its next
    last: Array  # whether it had no next
    figures: dict[str, float]


class _Moment(NamedTuple):
    """Just after a step."""

    trains: Array
    served: Array
    step: int
    over: bool
    rewards: Array
    requests: Array  # as the interlocking judged them


class _Practice:
    """One episode, whose trains have some rows of the arrays that all share."""

    def __init__(
        self, episode: CompiledEpisode, rows: slice, sheets: Sheets, *shared: Array
    ) -> None:
        self.episode, view = episode, episode.first_view
        self._observer, self._interlocking = RailObserver(view), Interlocking(view)
        self._sheets = Sheets(*(part[rows] for part in sheets))
        self._actions, self._owed = (part[rows] for part in shared)
        self._debts, self._rewards = np.zeros(len(view.trains), _DEBT), np.zeros(len(view.trains))
        self._price()

    def observe(self) -> None:
        self._observer.fill(self.episode, False, self._sheets)
        self._interlocking.close_branches(self.episode, self._sheets)

    def step(self) -> None:
        self._interlocking.guard(self.episode, self._actions)
        self.episode.advance(self._actions, self._rewards)
        self._price()

    def _price(self) -> None:
        now, view = self.episode, self.episode.first_view
        moment = _Moment(
            now.trains, now.served, now.step, now.over, self._rewards, self._interlocking.requests
        )
        _note_payments(moment, self._debts)
        _reckon(
            view.timetable,
            view.max_steps,
            view.penalties.skipped_stop,
            moment,
            self._debts,
            self._owed,
        )


def play(episodes: Sequence[CompiledEpisode], model: Model, rng: np.random.Generator) -> Experience:
    """Answers are drawn from the softmax of their scores."""
    ends = np.cumsum([0, *(len(each.trains) for each in episodes)]).tolist()
    sheets, owed = new_sheets(ends[-1]), np.zeros(ends[-1])
    actions = np.zeros(ends[-1], np.int64)
    running = [
        _Practice(episode, slice(*ends[index : index + 2]), sheets, actions, owed)
        for index, episode in enumerate(episodes)
    ]
    log = []
    while running:
        for each in running:
            each.observe()
        asked = questions(sheets)
        answers = (scores(model, asked) + rng.gumbel(size=asked.allowed.shape)).argmax(axis=1)
        asked.answer(answers, actions)
        free = asked.allowed.sum(axis=1) > 1
        who = asked.trains[free]
        log.append((who, owed[who], asked.inputs[free], asked.allowed[free], answers[free]))
        for each in running:
            each.step()
        running = [each for each in running if not each.episode.over]
        # The observer writes into zeros. Rows that were not asked are never read.
        sheets.rows[asked.trains] = sheets.masks[:] = sheets.required[:] = actions[:] = 0

    who, before, inputs, allowed, answers = map(np.concatenate, zip(*log, strict=True))
    order = np.argsort(who, kind="stable")
    who, before = who[order], before[order]
    last = np.append(who[1:] != who[:-1], True)
    costs = np.where(last, owed[who], np.roll(before, -1)) - before
    metrics = [each.metrics() for each in episodes]
    figures = {
        name: float(np.mean([each[name.replace(" ", "_")] for each in metrics]))
        for name in ("score", "delivered share", "charged halts")
    }
    return Experience(inputs[order], allowed[order], answers[order], costs, last, figures)


@kernel
def _note_payments(moment: _Moment, debts: Array) -> None:
    trains, _, step, over, rewards, requests = moment
    for number, train in enumerate(trains):
        debt, blocker = debts[number], requests[number].blocker
        debt.paid -= rewards[number]
        debt.set_out = debt.set_out or step * (train.node != NO_NODE)
        halted = debt.moved and train.state == State.STOPPED and not over
        if halted and blocker != NONE and debts[blocker].set_out > debt.set_out:
            debts[blocker].blame -= _BLAME * rewards[number]
        debt.blame += _IN_THE_WAY * (train.state == State.STOPPED)
        debt.moved = train.state == State.MOVING


@kernel
def _reckon(
    timetable: Timetable,
    max_steps: int,
    skipped_stop: float,
    moment: _Moment,
    debts: Array,
    owed: Array,
) -> None:
    """What each train has paid, and would pay if it ran from now on: a delay is charged at once."""
    trains, served, step, over, _, _ = moment
    for number, train in enumerate(trains):
        service, debt, arrival, to_come = (
            timetable.services[number],
            debts[number],
            train.entered,
            0.0,
        )
        if train.state != State.DONE:
            node = service.origin if train.node == NO_NODE else train.node
            cells = timetable.distances[service.target, node]
            arrival = step + steps_to_cover(service, cells, train.progress)
            to_come = max(arrival - service.latest_arrival, 0)
            for stop in range(service.first_stop, service.end_stop):
                to_come += skipped_stop * (not served[stop])
        own = min(debt.paid + to_come * (not over), max_steps) + debt.blame + _HASTE * arrival
        owed[number] = own / max_steps + _STRANDED * (over and train.state != State.DONE)
