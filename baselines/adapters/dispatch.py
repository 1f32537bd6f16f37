"""`fleetgym/Dispatch-v0`: the learner gives out orders, and a policy drives."""

import os
from typing import Any

import numpy as np
from gymnasium import spaces
from pydantic import Field

from baselines.adapters.driven import DrivenEnv
from baselines.policy.driver import Driver
from warehouse_env import Job, Lease, View
from warehouse_env.support.jit import Array
from warehouse_env.support.validation import Options

ROBOT_FIELDS = ("free", "row", "column", "loaded", "steps_to_goal", "report_age", "down")
ORDER_FIELDS = (
    *("offered", "age", "pickup_row", "pickup_column", "dropoff_row", "dropoff_column"),
    *("steps_to_deliver", "robots_bound"),
)
_HALF_AGE = 100  # the age that reads as 0.5


class _Choices(Options):
    offers: int = Field(ge=1, le=10_000)
    waiting_cost: float = Field(ge=0)


class DispatchEnv(DrivenEnv):
    """A step is one decision. The warehouse runs on whenever there is nothing to decide.

    Actions:
        `1 + robot * offers + slot` gives the order in that slot to that robot, and takes no time.
        0 gives out nothing for one step of the warehouse, and so does an action that is masked.
    Observations:
        All from 0 to 1. `robots` (robots, ROBOT_FIELDS) and `orders` (offers, ORDER_FIELDS);
        `walks` (robots, offers), the steps to each pickup, or 1 for a pair that is masked; and
        `backlog`, the pending orders n as n / (n + offers). Steps are over the map's height and
        width together. The slots hold the oldest order of each pickup, then the second oldest of
        each, and so on.
    Start:
        At step 0, whether or not an order is waiting.
    Rewards:
        The sum of the fleet's rewards until the next decision, by default 1 a delivery; less
        `waiting_cost` for each open order in each step.
    End:
        Truncated at `max_cycles` steps of the warehouse.
    Infos:
        `action_mask`: int8. `steps`: how many the warehouse took, for discounting by time.
    Arguments:
        `driver`: any policy. `offers`, `waiting_cost`. Then a scenario, and any settings.
    """

    def __init__(
        self,
        driver: Any = "flow",
        offers: int = 8,
        waiting_cost: float = 0.0,
        scenario: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        choices = _Choices(offers=offers, waiting_cost=waiting_cost)
        self.offers, self.waiting_cost = choices.offers, choices.waiting_cost
        if settings.get("allocator") is not None:
            raise ValueError("allocator: in this environment the learner allocates.")
        built = Driver(driver)
        unread = {"observation": "compact"} if built.view_only else {}
        super().__init__(built, scenario, unread | settings | {"allocator": None})
        if self.settings.task != "orders":
            raise ValueError(f"Dispatching needs the orders task, not {self.settings.task!r}.")
        robots = self.settings.robots
        shapes = {
            "robots": (robots, len(ROBOT_FIELDS)),
            "orders": (self.offers, len(ORDER_FIELDS)),
            "walks": (robots, self.offers),
            "backlog": (1,),
        }
        self.observation_space = spaces.Dict({k: spaces.Box(0, 1, v) for k, v in shapes.items()})
        self.action_space = spaces.Discrete(1 + robots * self.offers)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._begin(seed, options)
        self._offer()
        return self._seen(0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._check_running()
        if not self.action_space.contains(action):
            last = len(self._mask) - 1
            raise ValueError(f"The action is an integer from 0 to {last}, not {action!r:.80}.")
        began, reward, undecided = self.view().step, 0.0, False
        if action and self._mask[action]:
            robot, slot = divmod(int(action) - 1, self.offers)
            self._envs.assign([(robot, self.offered["number"][slot])])
            undecided = self._offer()
        if not (undecided or self._driver.view_only):
            self._observations, _ = self._envs.observe()  # with the goals just given out
        while not (undecided or self._truncated):
            reward += self._drive()
            # With no robot free there is nothing to decide, however long the backlog.
            if len(self.view().free_robots) or self._truncated:
                undecided = self._offer()
        observation, info = self._seen(self.view().step - began)
        return observation, reward, False, self._truncated, info

    def action_masks(self) -> Array:
        """As `MaskablePPO` takes them."""
        self.view()  # which refuses before the first reset
        return self._mask.astype(bool)

    def _drive(self) -> float:
        view = self.view()
        rewards = self._advance(*self._driver.decide(view, self._observations))
        earned = rewards[0] if self.settings.team_reward else rewards.sum()
        return float(earned - self.waiting_cost * (view.backlog + (view.order >= 0).sum()))

    def _offer(self) -> bool:
        """Fill the slots and the mask. Returns whether any order can be given out."""
        view = self.view()
        self._mask = np.zeros(1 + len(view.agents) * self.offers, np.int8)
        self._mask[0] = 1
        self._walks = np.full((len(view.agents), self.offers), -1)
        free = view.free_robots
        pending = self._envs.oldest_orders(self.offers)
        #: The orders in the slots, as in `view.pending_orders`.
        self.offered = pending
        if not len(pending):
            return False
        walks = view.distances(view.cells[free, None], view.layout.pickups)
        walks = walks[:, np.searchsorted(view.layout.pickups, pending["pickup"])]
        # Orders at a pickup that nobody can get to must not crowd the others out.
        order = np.lexsort((_places_in_line(pending["pickup"]), (walks < 0).all(axis=0)))
        self.offered = pending[order := order[: self.offers]]
        self._walks[free, : len(order)] = walks[:, order]
        self._mask[1:] = self._walks.ravel() >= 0
        return bool(self._mask[1:].any())

    def _seen(self, steps: int) -> tuple[dict[str, Array], dict[str, Any]]:
        view = self.view()
        orders = np.zeros((self.offers, len(ORDER_FIELDS)), np.float32)
        orders[: len(self.offered)] = _describe_orders(view, self.offered)
        observation = {
            "backlog": np.array([view.backlog / (view.backlog + self.offers)], np.float32),
            "orders": orders,
            "robots": _describe_robots(view).astype(np.float32),
            "walks": _scaled(view, self._walks).astype(np.float32),
        }
        return observation, {"action_mask": self._mask.copy(), "steps": steps}


def _places_in_line(pickups: Array) -> Array:
    """How many older orders wait at each order's pickup."""
    by_pickup = np.argsort(pickups, kind="stable")
    lines, places = pickups[by_pickup], np.empty(len(pickups), np.int64)
    places[by_pickup] = np.arange(len(lines)) - np.searchsorted(lines, lines)
    return places


def _scaled(view: View, steps: Array) -> Array:
    return np.where(steps < 0, 1, np.minimum(steps / (view.layout.height + view.layout.width), 1))


def _describe_robots(view: View) -> Array:
    free = np.zeros(len(view.agents))
    free[view.free_robots] = 1
    return np.column_stack(
        [
            free,
            view.layout.shares[view.cells] * (view.cells >= 0)[:, None],
            view.loaded,
            _scaled(view, view.distances(view.cells, view.goal)),
            np.minimum(view.report_age / (view.heartbeat_timeout_steps + 1), 1),
            view.lease != Lease.LIVE.value,
        ]
    )


def _describe_orders(view: View, orders: Array) -> Array:
    ages, fetching = view.step - orders["created"], view.goal[view.jobs == Job.PICKUP.value]
    return np.column_stack(
        [
            np.ones(len(orders)),
            ages / (ages + _HALF_AGE),
            view.layout.shares[orders["pickup"]],
            view.layout.shares[orders["dropoff"]],
            _scaled(view, view.distances(orders["pickup"], orders["dropoff"])),
            (orders["pickup"][:, None] == fetching).sum(axis=1) / len(view.agents),
        ]
    )
