"""The hand-written part of `rail_learned`: what a train with a decision to make may answer."""

from typing import NamedTuple

import numpy as np

from flatland_bridge.engine.view import RailAction
from flatland_bridge.observations import BRANCH_FEATURES, LONG, OWN_FEATURES, Sheets, named
from warehouse_env.support.jit import Array

WAIT = 3  # the answer after left, forward and right
INPUTS = (*OWN_FEATURES, *BRANCH_FEATURES)
_LONGEST_WAIT = 60 / LONG  # on the map; after it, a train takes any way that the shield allows


class Questions(NamedTuple):
    trains: Array  # (asking,) their rows of the sheets
    inputs: Array  # (asking, 3, len(INPUTS)) a train's own features beside each branch's
    allowed: Array  # (asking, 4) answers; at least one of each row
    halts: Array  # (asking,) the action that waits

    def answer(self, answers: Array, actions: Array) -> None:
        actions[self.trains] = np.where(answers == WAIT, self.halts, RailAction.LEFT + answers)


def questions(sheets: Sheets) -> Questions:
    (asking,) = sheets.required.nonzero()
    rows = sheets.rows[asking]
    own, branches = named(rows)
    off_map, in_mid_cell = own["off_map"] > 0, (own["at_exit"] == 0) & (own["moving"] > 0)
    # A train is launched only if it could arrive, never to dodge the price of cancelling it.
    hopeless = off_map & (own["time_left"] < 0)
    allowed = np.empty((len(asking), 4), bool)
    free = branches["open"] > branches["blocked"] * ~in_mid_cell[:, None]
    allowed[:, :WAIT] = free & ~hopeless[:, None]
    allowed[:, :WAIT] &= sheets.masks[asking, RailAction.LEFT : RailAction.STOP] > 0
    can_wait = (sheets.masks[asking, RailAction.STOP] > 0) | (own["moving"] == 0)
    allowed[:, WAIT] = (can_wait & (own["waited"] < _LONGEST_WAIT)) | ~allowed[:, :WAIT].any(axis=1)

    inputs, split = np.empty((len(asking), 3, len(INPUTS)), np.float32), len(OWN_FEATURES)
    inputs[..., :split] = rows[:, None, :split]
    inputs[..., split:] = rows[:, split:].reshape(len(asking), 3, len(BRANCH_FEATURES))
    return Questions(
        asking, inputs, allowed, np.where(off_map, RailAction.NOTHING, RailAction.STOP)
    )
