"""Our policies under Flatland's own runner, `flatland-trajectory-generate-from-policy`.

Name `ViewBuilder` as its observation builder, and `Sipp`, `SippLns` or `RailLearned` as its policy.
For any other rail policy, subclass `FlatlandPolicy` and set `name`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from flatland.core.env_observation_builder import ObservationBuilder
from flatland.core.policy import Policy
from flatland.envs.rail_env_action import RailEnvActions

from baselines.policy.registry import make
from flatland_bridge.engine.view import RailAction, RailView, State
from flatland_bridge.observations import observe
from flatland_bridge.official.reader import first_view, next_view
from warehouse_env.support.jit import Array


class Sight(NamedTuple):
    """One train's observation, with the view that all share."""

    observation: Array
    view: RailView


class ViewBuilder(ObservationBuilder):
    """Gives a policy what `parallel_env` would, and never the `RailEnv` with its dice."""

    def __init__(self) -> None:
        super().__init__()
        self._view: RailView | None = None

    def reset(self, env: Any = None) -> None:
        # Flatland 4.3.0 passes the env here. 4.2.6 has set it, but may not have loaded it yet.
        if env is not None:
            self.env = env
        self._view = None

    def get_many(self, handles: Sequence[int] | None = None) -> dict[int, Sight]:
        self._view = next_view(self._view, self.env) if self._view else first_view(self.env)
        rows, _ = observe(self._view)
        return {handle: Sight(rows[handle], self._view) for handle in handles or ()}

    def get(self, handle: int = 0) -> Sight:
        return self.get_many([handle])[handle]


class FlatlandPolicy(Policy):
    """A fleetgym rail policy as a Flatland one. `name` is anything that `baselines.make` takes."""

    name = "sipp_lns"
    seed = 0

    def __init__(self, name: str | None = None, **options: Any) -> None:
        self._policy = make(name or self.name, **options)
        self._timetable: object = None

    def act_many(
        self, handles: Sequence[int], observations: Sequence[Any], **_keywords: Any
    ) -> dict[int, Any]:
        if not isinstance(observations[0], Sight):
            raise ValueError("This policy needs flatland_bridge.runner.ViewBuilder's observations.")
        view = observations[0].view
        if view.timetable is not self._timetable:  # each episode is read anew
            self._timetable = view.timetable
            self._policy.reset(view, seed=self.seed)
        live = [handle for handle in handles if view.trains[handle]["state"] != State.DONE]
        seen = {view.agents[handle]: observations[handle].observation for handle in live}
        actions = self._policy.act(seen, view)
        # Every train gets an action: the evaluator replays a missing one as "forward".
        return {
            handle: RailEnvActions.from_value(
                int(actions.get(view.agents[handle], RailAction.NOTHING))
            )
            for handle in handles
        }


class Sipp(FlatlandPolicy):
    name = "sipp"


class SippLns(FlatlandPolicy):
    name = "sipp_lns"


class RailLearned(FlatlandPolicy):
    name = "rail_learned"
