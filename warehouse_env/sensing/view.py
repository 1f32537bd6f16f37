"""All that the coordinator knows, and nothing else."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from warehouse_env.config.problem import CheckedProblem
from warehouse_env.config.settings import DeadZone
from warehouse_env.config.table_budget import TableBudget
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOBODY, NOWHERE, Layout
from warehouse_env.layout.motion import Access
from warehouse_env.sensing.own_tables import ViewTables
from warehouse_env.simulation.coordinator.book import Extent, extent_of
from warehouse_env.simulation.coordinator.state import SUMMARY, Lease
from warehouse_env.simulation.radio import NO_ORDER, Job
from warehouse_env.simulation.world import World
from warehouse_env.support.jit import Array, frozen, records

OPEN_ORDER = records(
    number=np.int64, created=np.int32, pickup=np.int32, dropoff=np.int32, robot=np.int32
)


def order_records(book: Array, base: int, numbers: Array) -> Array:
    """(orders,) OPEN_ORDER, held by nobody. Row 0 of the book is order `base`."""
    orders, rows = np.zeros(len(numbers), OPEN_ORDER), numbers - base
    orders["number"], orders["robot"] = numbers, NOBODY
    for field in ("created", "pickup", "dropoff"):
        orders[field] = book[field][rows]
    return orders


_WIDEST_REACH = SUMMARY.names.index("widest_reach")  # type: ignore[union-attr]


class MapState(NamedTuple):
    """What is shut. Views share one copy for as long as it holds."""

    version: int
    access: Array
    closed: Array
    closing: Array
    barred: Array
    moves: Array


def map_state(world: World) -> MapState:
    graph, closures = world.distances.graph, world.closures
    shut = closures.state == Access.CLOSED, closures.state == Access.CLOSING, closures.barred > 0
    return MapState(int(graph.version[0]), *map(frozen, (graph.access, *shut, graph.moves)))


def _nothing_shut(layout: Layout) -> MapState:
    none = frozen(np.zeros(layout.size, np.bool_))
    return MapState(0, frozen(np.zeros(layout.size, np.uint8)), none, none, none, layout.neighbours)


def _of_each_robot(field: str, meaning: str) -> Any:
    return property(lambda view: view.robots[field], doc=f"(robots,) {meaning}")


class View:
    """A read-only snapshot of one step. It stays as it is when the environment moves on.

    A cell is the number `row * layout.width + column`, and -1 is none. `layout.positions` turns
    cells into rows and columns.

    Attributes:
        step: Steps taken so far.
        layout: The floor plan.
        task, route_length, service_steps, heartbeat_timeout_steps, control, message_size,
            safety_stop_steps, dead_zones, observation, view_radius: As in the settings.
        agents: The robots' names, in the order of every array here.
        goal_weights: (cells,) How likely each cell is as a goal.
        action_masks: (robots, 5) The first moves that are allowed.
        robots: (robots,) Records of the per-robot fields below, for compiled policies.
    """

    def __init__(
        self,
        problem: CheckedProblem,
        agents: tuple[str, ...],
        world: World,
        shut: MapState,
        tables: ViewTables,
    ) -> None:
        settings, fleet = problem.settings, world.fleet
        vars(self).update(
            step=int(world.clock[0]),
            layout=problem.layout,
            task=settings.task,
            route_length=settings.route_length,
            service_steps=settings.service_steps,
            heartbeat_timeout_steps=settings.heartbeat_timeout_steps,
            control=settings.control,
            message_size=settings.message_size,
            safety_stop_steps=settings.safety_stop_steps,
            dead_zones=settings.dead_zones,
            view_radius=settings.view_radius,
            observation=settings.observation if isinstance(settings.observation, str) else None,
            agents=agents,
            goal_weights=problem.goal_weights,
            table_budget=problem.table_budget,
            action_masks=frozen(fleet.masks),
            robots=frozen(fleet.robots),
            padded_reach=frozen(fleet.reach[:, : fleet.summary.item()[_WIDEST_REACH]]),
            upcoming=frozen(fleet.upcoming),
            _shut=shut,
            _tables=tables,
            # Rows are only ever appended, or stamped with a later step: no need to copy a backlog.
            _book=world.book.orders,
            _extent=extent_of(world.book),
        )

    step: int
    layout: Layout
    task: str
    route_length: int
    service_steps: int
    heartbeat_timeout_steps: int
    control: str
    message_size: int
    safety_stop_steps: int
    dead_zones: tuple[DeadZone, ...]
    view_radius: int
    observation: str | None  # None for the user's own function
    agents: tuple[str, ...]
    goal_weights: Array
    table_budget: TableBudget  # for a policy that keeps distance tables of its own
    action_masks: Array
    robots: Array
    padded_reach: Array  # `reach` for compiled policies: only `reach_size` cells of a row count
    upcoming: Array  # (robots, goals_revealed - 1) `goals` without its first column
    _shut: MapState
    _tables: ViewTables
    _book: Array
    _extent: Extent

    cells = _of_each_robot("cell", "The last reported cell; -1 once taken away.")
    report_age = _of_each_robot("age", "Steps since the last report; 0 if heard this step.")
    move_counts = _of_each_robot("moves", "Moves made, as last reported.")
    pending_moves = _of_each_robot("pending", "The last first move sent since the last report.")
    goal = _of_each_robot("goal", "The cell to go to: a station, a goal, or home when idle.")
    jobs = _of_each_robot("job", "`Job`: idle, pickup, dropoff or goal.")
    order = _of_each_robot("order", "The number of the order held, or -1. Older is lower.")
    loaded = _of_each_robot("loaded", "Whether it carries its order.")
    service_left = _of_each_robot("service_left", "Steps of service left, as last reported.")
    lease = _of_each_robot("lease", "`Lease`: live, declared dead, or taken away.")
    homes = _of_each_robot("home", "Its own parking cell; without orders, its start.")

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A view is read-only.")

    def _replace(self, **parts: Any) -> View:
        """A copy with other parts, and without the cached properties that derive from them."""
        copy = object.__new__(View)
        vars(copy).update({k: v for k, v in vars(self).items() if k not in vars(View)}, **parts)
        return copy

    def map_only(self) -> View:
        """What an onboard policy is given: no robot, order or closure, only what never changes."""
        unseen = ("robots", "action_masks", "padded_reach", "upcoming")
        return self._replace(
            **{name: frozen(getattr(self, name)[:0]) for name in unseen},
            _shut=_nothing_shut(self.layout),
            _tables=ViewTables(self.layout, self.table_budget),
            _book=self._book[:0].copy(),
            _extent=Extent(*[0] * len(Extent._fields)),
        )

    def at_step(self, step: int) -> View:
        """Of a `map_only` view, whose clock is all that changes."""
        return self._replace(step=step)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"orders": self.orders, "_book": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        arrays = {name: frozen(part) for name, part in state.items() if type(part) is np.ndarray}
        version, *shut = state["_shut"]
        vars(self).update(state | arrays, _shut=MapState(version, *map(frozen, shut)))

    @cached_property
    def positions(self) -> Array:
        """(robots, 2) The row and column of each reported cell."""
        return frozen(self.layout.positions(self.cells))

    @cached_property
    def goals(self) -> Array:
        """(robots, goals_revealed) The goal, then those after it; -1 where there is none."""
        return frozen(np.column_stack([self.goal, self.upcoming]))

    @cached_property
    def reach(self) -> Array:
        """(robots, n) Each cell where a robot may be, or may go with no new command; then -1."""
        counted = np.arange(self.padded_reach.shape[1]) < self.robots["reach_size"][:, None]
        return frozen(np.where(counted, self.padded_reach, NOWHERE))

    @cached_property
    def free_robots(self) -> Array:
        """The robots that can take an order."""
        free = (self.jobs == Job.IDLE) & (self.lease == Lease.LIVE)
        return frozen(np.flatnonzero(free))

    @cached_property
    def orders(self) -> Array:
        """Open orders, oldest first: `number`, `created`, `pickup`, `dropoff`, `robot` (or -1)."""
        return self._open_orders(self._extent.total)

    @property
    def pending_orders(self) -> Array:
        """The open orders that no robot holds."""
        return frozen(self.orders[self.orders["robot"] == NOBODY])

    @property
    def backlog(self) -> int:
        """How many orders are pending."""
        return self._extent.pending

    def oldest_pending(self, count: int) -> Array:
        """The first `count` of `pending_orders`, at a cost that does not grow with the backlog."""
        if "orders" in vars(self):
            return self.pending_orders[:count]
        oldest, total = self._extent.oldest, self._extent.total
        span = max(count, 0) + len(self.agents)
        while True:
            orders = self._open_orders(min(oldest + span, total))
            orders = orders[orders["robot"] == NOBODY]
            if len(orders) >= count or oldest + span >= total:
                return frozen(orders[:count])
            span *= 2

    def _open_orders(self, end: int) -> Array:
        """Those with numbers below `end`."""
        book, base, oldest = self._book, self._extent.first, self._extent.oldest
        (places,) = np.nonzero(book["closed_step"][oldest - base : end - base] > self.step)
        orders = order_records(book, base, oldest + places)
        (busy,) = np.nonzero((self.order != NO_ORDER) & (self.order < end))
        orders["robot"][np.searchsorted(orders["number"], self.order[busy])] = busy
        return frozen(orders)

    @property
    def access(self) -> Array:
        """(cells,) `Access`: the next three in one, for compiled policies."""
        return self._shut.access

    @property
    def closed(self) -> Array:
        """(cells,) Closed by an event."""
        return self._shut.closed

    @property
    def closing(self) -> Array:
        """(cells,) Draining: a robot inside may drive out, and none may drive in."""
        return self._shut.closing

    @property
    def barred(self) -> Array:
        """(cells,) In the reach of a robot declared dead."""
        return self._shut.barred

    @property
    def moves(self) -> Array:
        """(cells, 5) Where each action leads now; -1 if it is invalid."""
        return self._shut.moves

    def distances(self, cells: Any, goals: Any) -> Any:
        """Steps from cells to goals, broadcast together; -1 where there is no way now."""
        cells, goals = np.broadcast_arrays(cells, goals)
        for part in (cells, goals):
            if part.size and (
                part.dtype.kind not in "iu"
                or not NOWHERE <= part.min() <= part.max() < self.layout.size
            ):
                raise ValueError(f"Cells are whole numbers from -1 to {self.layout.size - 1}.")
        real = (cells != NOWHERE) & (goals != NOWHERE)
        steps = np.full(cells.shape, -1, np.int64)
        pairs = cells[real].astype(np.int32), goals[real].astype(np.int32)
        steps[real] = self._tables.look_up(self.access, *pairs)
        return steps[()]

    def distances_to(self, goal: int) -> Array:
        """(cells,) Steps from every cell to one goal."""
        return self.distances(np.arange(self.layout.size), goal)

    def tables(self) -> Distances:
        """A cache of distances for compiled policies, to be read with `steps_between`.

        Each thread has its own. It shows this view's closures until another view is asked for it.
        """
        return self._tables.lend(self.access)
