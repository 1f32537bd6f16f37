"""Messages between robots: each hears the nearest few that it can see."""

import functools
import math

import numpy as np

from warehouse_env.config.observation_layout import MESSAGE_HEADER, MESSAGES_HEARD
from warehouse_env.layout.grid import NOBODY
from warehouse_env.simulation.floor.outages import is_lost, loss_at
from warehouse_env.simulation.floor.state import Health
from warehouse_env.simulation.world import World
from warehouse_env.support.chance import scramble
from warehouse_env.support.jit import Array, inlined, routine

_HEADER = len(MESSAGE_HEADER)


@functools.cache
def cells_in_view(radius: int) -> Array:
    """(cells, 2) Rows down and columns right: the nearest first, then in reading order."""
    offsets = np.indices((2 * radius + 1,) * 2).reshape(2, -1).T - radius
    return offsets[np.argsort(abs(offsets).sum(axis=1), kind="stable")[1:]]


@routine
def write_messages(world: World, offsets: Array, radius: int, rows: Array) -> None:
    """Fill the end of each observation from what was broadcast in the last step."""
    floor, sent, width = world.floor, world.radio.broadcasts, world.rules.width
    slot_size, height = _HEADER + sent.shape[1], len(floor.occupant) // width
    for number, robot in enumerate(floor.robots):
        out = rows[number, rows.shape[1] - MESSAGES_HEARD * slot_size :]
        out.fill(0)
        at, (row, column) = 0, divmod(robot.cell, width)
        for place in range(len(offsets) * (robot.health == Health.ALIVE)):
            down, right = offsets[place, 0], offsets[place, 1]
            if not (0 <= row + down < height and 0 <= column + right < width):
                continue
            sender = floor.occupant[robot.cell + down * width + right]
            if sender != NOBODY and _arrives(world, sender, number):
                out[at], out[at + 1], out[at + 2] = 1, down / radius, right / radius
                for word in range(sent.shape[1]):
                    out[at + _HEADER + word] = sent[sender, word]
                at += slot_size
                if at == len(out):
                    break


@inlined
def _arrives(world: World, sender: int, listener: int) -> bool:
    """It meets the worse loss of the two places, and the outages of the sender's link."""
    floor, rules, streams = world.floor, world.rules, world.streams
    speaker = floor.robots[sender]
    if speaker.health != Health.ALIVE or math.isnan(world.radio.broadcasts[sender, 0]):
        return False
    loss = max(
        loss_at(floor, rules, speaker.cell), loss_at(floor, rules, floor.robots[listener].cell)
    )
    key = scramble(streams.lost_broadcasts, listener)
    return not is_lost(loss, rules, streams, key, world.clock[0], sender)
