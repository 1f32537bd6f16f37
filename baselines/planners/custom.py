"""Your own planner, on the same execution layer as ours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from baselines.execution.executor import Executor, executed
from baselines.execution.planner import Planner
from baselines.search.query import NO_WINDOW, Query
from warehouse_env import View
from warehouse_env.layout.distances import Distances
from warehouse_env.layout.grid import NOWHERE
from warehouse_env.support.jit import Array


@dataclass(frozen=True)
class Problem:
    """One call to a planner. Cells are numbers, as in the view."""

    starts: list[int]  # in priority order: oldest order first, idle robots last
    goals: list[int]  # each can be reached, if the obstacles allow
    obstacles: frozenset[int]  # where other robots stand, and will not move for this plan
    window: int | None  # steps that must be free of conflicts; None for all
    view: View
    budget: int | None = None  # expansions that the built-in planners would allow themselves
    endpoint_rule: bool = True

    def successors(self, cell: int, goal: int) -> list[int]:
        """Where a robot bound for a goal can be one step later; staying comes first."""
        moves = [beside for beside in self.view.moves[cell, 1:].tolist() if beside != NOWHERE]
        if self.endpoint_rule:
            moves = [c for c in moves if c == goal or not self.view.layout.is_bay[c]]
        return [cell, *(c for c in moves if c not in self.obstacles)]


type Paths = Sequence[Sequence[int]]


def planner(function: Callable[[Problem], Paths | None]) -> Callable[..., Executor]:
    """Turn a function from a `Problem` to timed paths into a maker of policies.

    A path lists a robot's cell at each step, from its start; the robot then stays. `None` means
    that no plan was found. The maker takes all the options of the built-in planners.
    """

    class Custom(Planner):
        looks_past_goal = falls_back_on_one_shot = False

        def plan(self, query: Query, distances: Distances, view: View) -> Array | None:
            problem = Problem(
                starts=query.starts.tolist(),
                goals=query.goals[:, 0].tolist(),
                obstacles=frozenset(query.fixed[:, -1].tolist()),
                window=None if query.window == NO_WINDOW else query.window,
                view=view,
                budget=query.budget,
                endpoint_rule=self.setup.endpoint_rule,
            )
            if (paths := function(problem)) is None:
                return None
            try:
                return _checked(problem, paths)
            except ValueError as error:
                raise ValueError(f"{function.__name__}, at step {view.step}: {error}") from None

    Custom.__name__ = Custom.__qualname__ = function.__name__
    Custom.__module__, Custom.__doc__ = function.__module__, function.__doc__
    return executed(Custom)


def _checked(problem: Problem, paths: Paths) -> Array:
    if len(paths) != len(problem.starts) or not all(len(path) for path in paths):
        raise ValueError(f"expected {len(problem.starts)} paths, each of at least one cell")
    steps = max(map(len, paths))
    table = np.array([[*path, *[path[-1]] * (steps - len(path))] for path in paths])
    table = table[:, : None if problem.window is None else problem.window + 1]
    moves = problem.view.moves
    if (
        table.ndim != 2
        or table.dtype.kind not in "iu"
        or not 0 <= table.min() <= table.max() < len(moves)
    ):
        raise ValueError(f"cells are whole numbers from 0 to {len(moves) - 1}")
    if table[:, 0].tolist() != problem.starts:
        raise ValueError("each path must begin on its start")
    for step in range(1, table.shape[1]):
        _check_step(problem, table[:, step - 1].tolist(), table[:, step].tolist(), step)
    return table.astype(np.int32)


def _check_step(problem: Problem, sources: list[int], cells: list[int], step: int) -> None:
    entered: dict[int, int] = {}
    made = set(zip(sources, cells, strict=True))
    for path, (source, cell) in enumerate(zip(sources, cells, strict=True)):
        if cell != source and (cell not in problem.view.moves[source] or cell in problem.obstacles):
            raise ValueError(f"path {path} cannot move from {source} to {cell}, at its step {step}")
        if entered.setdefault(cell, path) != path:
            raise ValueError(
                f"paths {entered[cell]} and {path} share cell {cell} at their step {step}"
            )
        if cell != source and (cell, source) in made:
            raise ValueError(f"path {path} swaps places with another at its step {step}")
