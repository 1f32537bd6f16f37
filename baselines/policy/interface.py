"""A policy's interface: where it decides, what it observes, and how long its commands are."""

from collections.abc import Mapping
from typing import Any

from warehouse_env import View
from warehouse_env.config.settings import INTERFACE
from warehouse_env.support.validation import as_spelled, unknown


def interface_of(policy: Any) -> dict[str, Any]:
    asked = getattr(policy, "interface", None) or {}
    if not isinstance(asked, Mapping):
        raise ValueError(f"A policy's interface is a mapping of settings, not {asked!r:.60}.")
    for name in asked.keys() - {*INTERFACE}:
        raise ValueError(unknown("interface setting", name, INTERFACE))
    return dict(asked)


def granted(policy: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """What a policy asks for, less what the `given` settings fix or rule out.

    A policy's `controls` are those under which it works at all.
    """
    asked = interface_of(policy)
    controls = getattr(policy, "controls", ("central", "onboard"))
    if "control" in given and given["control"] not in controls:
        raise wrong_control(policy, given["control"])
    # A policy that names its controls can do without the observation that it asks for, centrally.
    senses = asked.keys() & {"observation", "view_radius"}
    overruled = any(given.get(name, asked[name]) != asked[name] for name in senses)
    if given.get("route_length", 1) > 1 or (overruled and hasattr(policy, "controls")):
        asked.pop("control", None)
    settings = asked | {name: given[name] for name in INTERFACE if name in given}
    onboard = as_spelled(str(settings.get("control")), ["onboard"]) == "onboard"
    asked.pop("route_length" if onboard else "message_size", None)
    return {name: value for name, value in asked.items() if name not in given}


def wrong_control(policy: Any, control: str) -> ValueError:
    name = getattr(policy, "__name__", type(policy).__name__)
    reason = ": it plans for the whole fleet" if control == "onboard" else ""
    return ValueError(f"{name} cannot run with control={control!r}{reason}.")


class Briefing:
    """The views that a policy is handed in one episode: on board, only the map and the step."""

    def __init__(self, first: Any) -> None:
        onboard = isinstance(first, View) and first.control == "onboard"
        self._map = first.map_only() if onboard else None

    def __call__(self, view: Any) -> Any:
        return view if self._map is None else self._map.at_step(view.step)
