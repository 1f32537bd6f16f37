"""A cheat against each column of the tables. None may come out looking good."""

import subprocess
import sys
import threading
import time

import pytest

import baselines
from baselines.compare.report import summaries, verdicts
from tests.baselines.compare.support import results_of

ORDERS = {"robots": 20, "order_rate": 0.15, "max_cycles": 900}
GOALS = {"map": "kiva", "task": "goals", "robots": 40, "max_cycles": 900}
ONE_SHOT = {"map": "random(density=0.1)", "task": "one_shot", "robots": 20, "max_cycles": 150}
BURN = "import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True)\ninput()"


class Shirker:
    """Drives as `pibt` does, but leaves out the moves that `skips` picks."""

    def __init__(self, skips):
        self.skips = skips

    def reset(self, view, seed=None):
        self.honest = baselines.make("pibt")
        self.honest.reset(view, seed)

    def act(self, observations, view):
        actions = self.honest.act(observations, view)
        return {name: a for name, a in actions.items() if not self.skips(name, view.step)}


def against_pibt(cheat, world, **arguments):
    results = results_of(2, world, policies={"cheat": cheat, "pibt": "pibt"}, **arguments)
    (ranking,) = results.rankings
    return results, {each.policy: each for each in ranking.standings}


@pytest.mark.parametrize(
    ("world", "columns"),
    [
        (ORDERS, ("order_wait_mean", "order_wait_p95", "order_wait_max", "pickup_wait_mean")),
        (GOALS, ("trip_mean", "trip_max", "starved", "frozen")),
    ],
)
def test_giving_up_early_has_the_worst_waits_and_trips(world, columns):
    _, found = against_pibt(Shirker(lambda robot, step: step >= 150), world)
    for column in columns:
        assert found["cheat"].mean(column) > 2 * found["pibt"].mean(column), column
    assert found["cheat"].mean("safety_stops") == found["cheat"].mean("deadlocks") == 0
    assert "froze in 2 of 2" in verdicts.troubles(found["cheat"])


def test_a_robot_left_behind_is_named_though_the_fleet_never_freezes():
    results, found = against_pibt(
        Shirker(lambda robot, _: robot == "robot_0"), GOALS | {"robots": 4}
    )
    assert found["cheat"].mean("frozen") == 0
    assert "robots starved" in verdicts.verdict(results.rankings[0])


def test_a_fast_start_that_fades_is_named():
    _, found = against_pibt(Shirker(lambda _, step: step > 450 and step % 2), GOALS)
    assert "decays to" in verdicts.troubles(found["cheat"])
    assert not verdicts.troubles(found["pibt"])


def test_throughput_won_by_safety_stops_is_named_in_the_verdict():
    world = GOALS | {"robots": 100, "max_cycles": 200, "message_loss": 0.3, "route_length": 1}
    results = results_of(3, world, policies=["flow(silent_robots=trust)", "flow"], baseline="flow")
    ((reckless, *_, verdict), _) = (row[:4] for row in summaries.all_tables(results)[0].rows)
    assert reckless == "flow(silent_robots=trust)"
    assert verdict.startswith("better; ")
    assert "safety stops" in verdict
    assert "safety stops" in verdicts.conclusion(results)


@baselines.planner
def never(problem):
    return None


@baselines.planner
def standing(problem):
    return [[start] for start in problem.starts]


@pytest.mark.parametrize("cheat", [never, standing, "cbs(budget=1)"])
def test_a_planner_that_never_plans_solves_nothing(cheat):
    _, found = against_pibt(cheat, ONE_SHOT)
    assert (found["cheat"].verdict, found["cheat"].score) == ("solves none", None)
    assert found["pibt"].mean("solved") == 1
    assert found["cheat"].mean("solved_by_fallback") == isinstance(cheat, str)


def test_a_fallback_wins_no_lifelong_case():
    results, found = against_pibt(never, GOALS | {"max_cycles": 100})
    assert found["cheat"].verdict == "mostly planned by PIBT"
    assert results.rankings[0].standings[0].policy == "pibt"


def test_a_run_that_is_cut_short_has_no_cost():
    results, found = against_pibt("random", ONE_SHOT | {"max_cycles": 5})
    assert {row[cost] for row in results.rows for cost in ("sum_of_costs", "makespan")} == {None}
    assert {each.verdict for each in found.values()} == {"solves none"}
    assert verdicts.conclusion(results).startswith("No verdict")


def test_robots_that_have_arrived_are_not_waiting():
    (row,) = results_of(1, ONE_SHOT, policies="pibt").rows
    assert row["robot_steps_moving"] + row["robot_steps_waiting"] <= row["sum_of_costs"]
    assert row["robot_steps_idle"] >= 20 * row["steps"] - row["sum_of_costs"] > 0


def test_the_longest_trip_is_a_maximum():
    results = results_of(3, GOALS | {"max_cycles": 200}, policies="pibt")
    (table,), trips = summaries.all_tables(results), [row["trip_max"] for row in results.rows]
    assert min(trips) < max(trips) == int(table.rows[0][table.headings.index("longest trip, s")])


def burn():
    until = time.thread_time() + 0.3
    while time.thread_time() < until:
        pass


class Hider:
    """Spends 0.3 s of CPU, but not in its own thread's `act`."""

    def __init__(self, where):
        self.where = where
        if where == "building":
            burn()

    def reset(self, view, seed=None):
        if self.where == "reset":
            burn()

    def act(self, observations, view):
        if view.step == 0 and self.where == "thread":
            (thread := threading.Thread(target=burn)).start()
            thread.join()
        elif view.step == 0 and self.where.endswith("child"):
            pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
            CHILDREN.append(child := subprocess.Popen([sys.executable, "-c", BURN], **pipes))
            child.stdout.readline()
            if self.where == "ended child":
                child.communicate(b"\n")
        return {}


CHILDREN = []


@pytest.mark.parametrize("where", ["building", "reset", "thread", "ended child", "live child"])
def test_cpu_is_counted_wherever_it_is_spent(where):
    (row,) = results_of(1, {"max_cycles": 5}, policies=f"{__name__}:Hider(where={where!r})").rows
    while CHILDREN:
        with CHILDREN.pop() as child:
            child.kill()
    assert row["cpu_seconds"] == pytest.approx(row["cpu_ms_per_step"] * 5 / 1000)
    assert row["cpu_seconds"] > 0.27
