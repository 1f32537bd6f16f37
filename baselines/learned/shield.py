"""The shield: any policy's move preferences, made into a joint move with no conflict."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper
from pydantic import Field

from baselines.execution.executor import Executor, executed
from baselines.execution.options import ExecutionOptions
from baselines.planners.stepwise import Stepwise
from baselines.policy.batched import BatchedPolicy
from baselines.policy.building import build, label_of
from baselines.policy.interface import interface_of, wrong_control
from baselines.policy.protocol import Policy, as_actions, check_warehouse
from baselines.search.query import Query
from warehouse_env import View
from warehouse_env.support.jit import Array

_ONE_HOT = np.eye(5, dtype=np.float32)


class ShieldOptions(ExecutionOptions):
    recovery: bool = Field(
        False, description="Take over from the policy where robots are stuck, as for the planners"
    )


class _GivenScores(Stepwise):
    """Prefers the `wishes` that it is handed before each step."""

    Options = ShieldOptions
    wishes: Array

    def steps_to_plan(self, query: Query) -> int:
        return 1

    def default_window(self, view: View) -> int:
        return 1

    def preferences(self, query: Query, cells: Array, view: View, ahead: int) -> Array:
        scores = self.wishes[query.robots]
        # A silent robot is planned from where its last command ends, not from where it wished.
        scores[cells != view.cells[query.robots]] = _ONE_HOT[0]
        return scores


class Shield:
    """Wraps a policy whose action for each robot is a move, or five scores, one for each move.

    PIBT tries a robot's moves from the highest score down, and those of equal score nearest its
    goal first. The result has no safety stop under any mix of faults.
    """

    controls = ("central",)

    def __init__(self, policy: Any, **options: Any) -> None:
        built = isinstance(policy, Policy) and not isinstance(policy, type)
        self.policy = policy if built else build(policy)
        self._given = _GivenScores(**options)
        self._executor = Executor(self._given)
        self.__name__ = f"shielded {label_of(policy)}"
        asked = interface_of(self.policy)
        self.interface = {
            name: asked[name] for name in ("observation", "view_radius") if name in asked
        }

    def reset(self, view: View, seed: int | None = None) -> None:
        check_warehouse(self, view)
        self._executor.reset(view, seed)
        self.policy.reset(view, seed)

    def act(self, observations: Mapping[str, Any], view: View) -> dict[str, Any]:
        wishes: Any = self.policy.act(observations, view)
        who = f"At step {view.step}, {self.__name__}"
        if isinstance(wishes, Mapping):
            if strangers := wishes.keys() - set(view.agents):
                raise ValueError(f"{who} named an unknown agent, {min(strangers, key=str)!r}.")
            if view.route_length > 1:
                wishes = {agent: _first_move(wish, view) for agent, wish in wishes.items()}
            scored = any(np.ndim(wish) for wish in wishes.values())
            wishes = [wishes.get(agent, _ONE_HOT[0] if scored else 0) for agent in view.agents]
        self._given.wishes = _as_scores(wishes, len(view.agents), who)
        return as_actions(view, self._executor.routes(view))

    def counters(self) -> dict[str, int]:
        return self._executor.counters() | getattr(self.policy, "counters", dict)()


class VectorShield(VectorWrapper):
    """A shielded vector environment: `step` takes a move, or five scores, for each slot."""

    def __init__(self, envs: Any, **options: Any) -> None:
        super().__init__(envs)
        if envs.unwrapped.settings.route_length > 1:
            raise ValueError("The shield takes one move a step: it needs route_length=1.")
        if envs.unwrapped.settings.control == "onboard":
            raise wrong_control(self, "onboard")
        self._options = options
        self._executors = BatchedPolicy(envs, executed(_GivenScores), **options)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        outputs = self.env.reset(seed=seed, options=options)
        self._executors = BatchedPolicy(self.env, executed(_GivenScores), seed, **self._options)
        return outputs

    def step(self, actions: Any) -> Any:
        executors: list[Any] = self._executors.policies
        who = f"At step {self.unwrapped.view().step}, the policy"  # type: ignore[attr-defined]
        scores = _as_scores(actions, self.num_envs, who).reshape(len(executors), -1, 5)
        for executor, wishes in zip(executors, scores, strict=True):
            executor.planner.wishes = wishes
        return self.env.step(self._executors.act())


def _first_move(wish: Any, view: View) -> Any:
    """Of a route; anything else stays as it is."""
    is_route = np.shape(wish) == (view.route_length,)
    return wish[0] if is_route and np.asarray(wish).dtype.kind in "iu" else wish


def _as_scores(wishes: Any, robots: int, who: str) -> Array:
    expected = f"a move from 0 to 4, or five float scores, for each of {robots} robots"
    try:
        given = np.asarray(wishes)
    except ValueError:
        raise ValueError(f"{who} gave actions of different shapes; expected {expected}.") from None
    if (
        given.shape == (robots,)
        and given.dtype.kind in "iu"
        and 0 <= given.min() <= given.max() < 5
    ):
        return _ONE_HOT[given]
    if given.dtype.kind == "f" and np.isnan(given).any():
        raise ValueError(f"{who} gave NaN for robot {np.argwhere(np.isnan(given))[0, 0]}.")
    if given.shape != (robots, 5) or given.dtype.kind != "f":  # whole numbers would be a route
        raise ValueError(f"{who} gave {given.dtype} of shape {given.shape}; expected {expected}.")
    return given.astype(np.float32)
