"""Which messages are lost. A draw depends on the step, the robot and the loss, not on actions."""

from warehouse_env.simulation.floor.state import Floor
from warehouse_env.simulation.rules import Rules
from warehouse_env.simulation.streams import Streams
from warehouse_env.support.chance import strikes, uniform
from warehouse_env.support.jit import inlined, outlined


@inlined
def loss_at(floor: Floor, rules: Rules, cell: int) -> float:
    return floor.losses[cell] if len(floor.losses) else rules.message_loss


@inlined
def is_lost(loss: float, rules: Rules, streams: Streams, key: int, step: int, robot: int) -> bool:
    """Without bursts, each message is drawn from the stream `key`. With them, the link is."""
    if rules.burst_steps > 1:
        return _is_out(loss, rules.burst_steps, streams.links, streams.link_changes, step, robot)
    return strikes(loss, key, step, robot)


@outlined
def _is_out(loss: float, burst_steps: float, key: int, changes: int, step: int, robot: int) -> bool:
    """A two-state Markov chain (Gilbert, 1960): a link keeps its state until it is drawn afresh.

    Looking back for the last draw needs no memory, so a robot that drives into a dead zone finds
    the same outages there under every policy.
    """
    if not 0 < loss < 1:
        return loss > 0
    fresh = 1 / (burst_steps * (1 - loss))  # an outage ends at a draw that comes up good
    while step > 0 and uniform(changes, step, robot) >= fresh:
        step -= 1
    return uniform(key, step, robot) < loss
