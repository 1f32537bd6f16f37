"""The action dependency graph (ADG; Hönig et al., 2019): the plans in force, without their times.

A node is one robot's visit to one cell. It depends on the robot's previous node, and on the visit
that was planned before it on that cell. Nodes are numbered by the robot's count of moves, which
reports confirm:

    first ... done ....... released ....... last
              ^ reported   ^ sent to it     ^ planned

The nodes from `done` to `released` are committed: the robot may be on any of them. A new plan
starts where they end, and queues behind them in every cell.
"""

from typing import NamedTuple

import numpy as np

from warehouse_env.layout.grid import NOBODY, NOWHERE
from warehouse_env.support.jit import Array, Record, inlined, kernel, records, routine

NODE = records(
    serial=np.int64,  # rises with the order of visits to the cell
    cell=np.int32,
    step=np.int32,  # of its planned arrival
    before=np.int32,  # the robot that visits the cell before it
    before_node=np.int32,
)
CURSOR = records(
    first=np.int32,  # the node in column 0
    done=np.int32,
    released=np.int32,
    last=np.int32,
    late=np.int32,  # steps behind its plan
    planned_for=np.int32,  # the target that its plan was made for
    stranded=np.bool_,  # its route runs into a dead robot, or into another such route
    retreating=np.bool_,  # its route is being taken back
)
VISIT = records(robot=np.int32, node=np.int32)


class Adg(NamedTuple):
    nodes: Array  # (robots, capacity) NODE
    cursors: Array  # (robots,) CURSOR
    visits: Array  # (cells,) VISIT, scratch: NOBODY between uses
    marks: Array  # (cells,) scratch: NOBODY between uses
    serial: Array  # (1,) of the newest node


def new_adg(cells: int, robots: int, capacity: int) -> Adg:
    cursors, visits = np.zeros(robots, CURSOR), np.zeros(cells, VISIT)
    cursors["last"] = cursors["planned_for"] = NOWHERE
    visits["robot"] = NOBODY
    marks = np.full(cells, NOBODY, np.int32)
    return Adg(np.zeros((robots, capacity), NODE), cursors, visits, marks, np.zeros(1, np.int64))


def with_capacity(adg: Adg, nodes: int) -> Adg:
    robots, capacity = adg.nodes.shape
    if nodes <= capacity:
        return adg
    larger = np.zeros((robots, nodes + nodes // 2), NODE)
    larger[:, :capacity] = adg.nodes
    return adg._replace(nodes=larger)


@inlined
def node(adg: Adg, robot: int, number: int) -> Record:
    return adg.nodes[robot, number - adg.cursors[robot].first]


@inlined
def stand_still(adg: Adg, robot: int, known: Record, step: int) -> None:
    """Replace a robot's plan by its reported cell."""
    cursor, only = adg.cursors[robot], adg.nodes[robot, 0]
    cursor.first = cursor.done = cursor.released = cursor.last = known.moves
    cursor.planned_for = NOWHERE
    cursor.retreating = False
    only.cell = known.cell
    only.step = step
    only.before = NOBODY
    adg.serial[0] += 1
    only.serial = adg.serial[0]


@routine
def note_last_visits(adg: Adg) -> None:
    """Fill `visits` with the last committed node on each cell."""
    for robot in range(len(adg.cursors)):
        for number in range(adg.cursors[robot].done, adg.cursors[robot].released + 1):
            this = node(adg, robot, number)
            if this.cell != NOWHERE:
                visit = adg.visits[this.cell]
                if visit.robot == NOBODY or node(adg, visit.robot, visit.node).serial < this.serial:
                    visit.robot = robot
                    visit.node = number


@routine
def forget_visits(adg: Adg) -> None:
    for robot in range(len(adg.cursors)):
        for number in range(adg.cursors[robot].done, adg.cursors[robot].last + 1):
            cell = node(adg, robot, number).cell
            if cell != NOWHERE:
                adg.visits[cell].robot = NOBODY


@kernel
def commit(
    adg: Adg, robots: Array, paths: Array, targets: Array, everyone: bool, step: int
) -> None:
    """Put timed paths in force. With `everyone`, robots without a path lose their plans."""
    if everyone:
        for robot in range(len(adg.cursors)):
            _cut_to_committed(adg, robot, targets[robot].target, step)
    else:
        for robot in robots:
            _cut_to_committed(adg, robot, targets[robot].target, step)
    _append(adg, robots, paths, step)


@routine
def _cut_to_committed(adg: Adg, robot: int, target: int, step: int) -> None:
    cursor = adg.cursors[robot]
    for number in range(cursor.done, cursor.released + 1):
        adg.nodes[robot, number - cursor.done] = node(adg, robot, number)
    cursor.first = cursor.done
    cursor.last = cursor.released
    cursor.planned_for = target
    cursor.late = 0
    node(adg, robot, cursor.last).step = step


@routine
def _append(adg: Adg, robots: Array, paths: Array, step: int) -> None:
    """Step by step, so that each node finds the one before it in its cell."""
    note_last_visits(adg)
    for later in range(1, paths.shape[1]):
        for agent in range(len(robots)):
            cell = paths[agent, later]
            if cell == paths[agent, later - 1]:
                continue
            robot, visit = robots[agent], adg.visits[cell]
            adg.cursors[robot].last += 1
            adg.serial[0] += 1
            new = node(adg, robot, adg.cursors[robot].last)
            new.serial = adg.serial[0]
            new.cell = cell
            new.step = step + later
            new.before = visit.robot
            new.before_node = visit.node
            visit.robot = robot
            visit.node = adg.cursors[robot].last
    forget_visits(adg)


@kernel
def remaining_paths(adg: Adg, robots: Array, step: int) -> Array:
    """(robots, steps) What is left of their plans, if from now on nobody is held up."""
    steps = 1
    for robot in robots:
        cursor = adg.cursors[robot]
        steps = max(steps, node(adg, robot, cursor.last).step + cursor.late - step + 2)
    paths = np.empty((len(robots), steps), np.int32)
    for row, robot in enumerate(robots):
        cursor = adg.cursors[robot]
        number = cursor.released
        for later in range(steps):
            if later and number < cursor.last:
                number += node(adg, robot, number + 1).step + cursor.late <= step + later
            paths[row, later] = node(adg, robot, number).cell
    return paths


@kernel
def released_trails(adg: Adg, robots: Array, known: Array, delays: Array, trails: Array) -> None:
    """Fill a query's `delays` and `trails`. A silent robot has most likely driven on."""
    for agent, robot in enumerate(robots):
        cursor = adg.cursors[robot]
        left = cursor.released - cursor.done - known[robot].age
        delay = delays[agent] = min(max(left, 0), trails.shape[1])
        for later in range(trails.shape[1]):
            number = cursor.released - delay + later
            trails[agent, later] = node(adg, robot, number).cell if later < delay else NOWHERE
