"""Both dispatchers, judged by what Flatland does and charges."""

import functools

import numpy as np
import pytest

import flatland_bridge
from baselines import make
from flatland_bridge.dispatch.lns import LnsDispatcher
from flatland_bridge.engine.view import State
from flatland_bridge.settings import Recipe
from tests.flatland_bridge import fuzz

BOTH = pytest.mark.parametrize("name", ["sipp", "sipp_lns"])
EAST, WEST = ((1, 1, "E"), (1, 12)), ((1, 12, "W"), (1, 1))
ALONG_THE_LINE = ((0, 1, "E"), (0, 14))


@BOTH
@pytest.mark.parametrize(("speed", "steps"), [(1, 13), ("4/5", 17), ("3/5", 22), ("1/2", 26)])
def test_a_lone_train_runs_as_early_and_as_fast_as_it_can(railway, train, play, name, speed, steps):
    metrics = play(railway("fork", [train(*EAST, speed=speed, departs=4, due=0)]), name)
    assert (metrics["steps"], metrics["charged_halts"]) == (5 + steps, 0)


@BOTH
@pytest.mark.parametrize("map_name", ["siding", "fork"])
def test_opposing_trains_pass_each_other_for_free(railway, train, play, name, map_name):
    assert play(railway(map_name, [train(*EAST), train(*WEST, speed="4/5")]), name)["score"] == 1


@BOTH
@pytest.mark.parametrize(("map_name", "late"), [("bridge", 0), ("crossing", 1)])
def test_only_a_level_free_crossing_takes_two_at_once(railway, train, play, name, map_name, late):
    trains = [train((3, 1, "E"), (3, 5), due=6), train((1, 3, "S"), (4, 3), due=5)]
    metrics = play(railway(map_name, trains), name)
    assert (metrics["penalty_late"], metrics["charged_halts"]) == (late, 0)


@BOTH
def test_a_fast_train_leaves_late_rather_than_brake_behind_a_slow_one(railway, train, play, name):
    slow, fast = train(*ALONG_THE_LINE, speed="1/2", due=28), train(*ALONG_THE_LINE, departs=3)
    assert play(railway("line", [slow, fast]), name)["score"] == 1


def test_sipp_brakes_there_if_it_tries_only_the_first_departure(railway, train, play):
    slow, fast = train(*ALONG_THE_LINE, speed="1/2", due=28), train(*ALONG_THE_LINE, departs=3)
    moving = []
    env = railway("line", [slow, fast])
    play(
        env, "sipp(any_departure=False)", watch=lambda _, view: moving.append(view.trains[1].state)
    )
    assert State.STOPPED in moving


def test_lns_notices_when_its_actions_are_overruled(railway, train):
    env, policy = railway("line", [train(*ALONG_THE_LINE)] * 2), make("sipp_lns")
    policy.reset(env.view())
    for _ in range(2):
        observations, *_ = env.step({"train_1": 2})
    with pytest.raises(ValueError, match="train_1 is not where"):
        policy.act(observations, env.view())


@pytest.mark.parametrize(("speed", "pays_in_426"), [(1, False), ("1/10", True)])
def test_lns_serves_a_stop_when_that_pays(railway, train, play, speed, pays_in_426):
    off_the_direct_route = ([(0, 7, "E")], 150, 100)
    trains = [train(*EAST, speed=speed, due=300, stops=[off_the_direct_route])]
    metrics = play(railway("siding", trains, steps=400), "sipp_lns")
    assert metrics["stops_served"] == (pays_in_426 or metrics["flatland_version"] == "4.3.0")
    assert metrics["penalty_stops_early"] == metrics["penalty_stops_late"] == 0


def test_lns_skips_a_stop_for_which_it_is_far_too_late(railway, train, play):
    trains = [train(*EAST, departs=150, due=300, stops=[([(1, 7, "E")], 10, 12)])]
    assert play(railway("siding", trains, steps=400), "sipp_lns")["stops_served"] == 0


@pytest.mark.parametrize("serve", [False, True])
def test_sipp_serves_stops_only_when_told_to(railway, train, play, serve):
    trains = [train(*EAST, stops=[([(0, 7, "E")], 50, 0), ([(1, 11, "E")], 60, 0)])]
    assert (
        play(railway("siding", trains), f"sipp(serve_stops={serve})")["stops_served"] == 2 * serve
    )


@BOTH
def test_a_train_that_cannot_arrive_is_not_launched(railway, train, play, name):
    trains = [train(*ALONG_THE_LINE), train((0, 14, "W"), (0, 1))]
    metrics = play(railway("line", trains, steps=20), name)
    assert (metrics["delivered"], metrics["penalty_not_reached"]) == (1, 0)
    assert metrics["penalty_cancelled"] == 5 * 14


@BOTH
def test_a_train_with_no_route_stays_off_the_map(railway, train, play, name):
    trains = [train((3, 1, "E"), (1, 3)), train((3, 1, "E"), (3, 1)), train((3, 1, "E"), (3, 5))]
    metrics = play(railway("bridge", trains, steps=30), name)
    assert (metrics["delivered"], metrics["penalty_not_reached"]) == (2, 0)


@BOTH
def test_a_queue_behind_a_breakdown_brakes_once_each_and_gets_home(railway, train, play, name):
    env = railway("line", [train(*ALONG_THE_LINE)] * 4)
    metrics = play(env, name, failures={9: (0, 30)})
    assert metrics["delivered"] == 4
    assert metrics["charged_halts"] <= 3


def test_overstay_spares_a_broken_train_from_failed_searches(railway, train, play):
    env = railway("line", [train(*ALONG_THE_LINE)] * 4)
    with_it, without = (
        play(env, f"sipp(overstay={overstay})", failures={9: (0, 30)}) for overstay in (True, False)
    )
    assert with_it["failed_searches"] < without["failed_searches"]


def test_sipp_gives_up_on_a_head_on_pair(railway, train):
    env = railway("line", [train((0, 1, "E"), (0, 14)), train((0, 14, "W"), (0, 1))])
    for _ in range(10):
        observations, *_ = env.step(dict.fromkeys(env.agents, 2))
    policy = make("sipp")
    policy.reset(env.view())
    while env.agents:
        observations, *_ = env.step(policy.act(observations, env.view()))
    assert (policy.counters()["dead_trains"], policy.counters()["searches"]) == (2, 0)


@pytest.mark.parametrize("limit", ["total_expansions=0", "time_limit=1e-9"])
def test_the_governor_spreads_replanning_over_more_steps(railway, train, play, limit):
    env = railway("corridor", [train((1, 2, "E"), (1, 31))] * 12, steps=400)

    def most_in_a_step(name):
        spent = []

        def note(policy, _view):
            spent.append(policy.counters()["expansions"])

        assert play(env, name, failures={20: (0, 30)}, watch=note)["delivered"] == 12
        return np.diff(spent).max()

    # The search that crosses the step's budget still runs, on a budget of the same size.
    governed = most_in_a_step(f"sipp(step_expansions=1000, {limit})")
    assert governed <= 2 * (1000 / 8 + 1) < most_in_a_step("sipp(step_expansions=1000)")


def test_lns_spends_slack_on_gaps_only_where_breakdowns_threaten(railway, train, play):
    def last_arrival(name, rate):
        trains = [train(*ALONG_THE_LINE, due=900)] * 2
        env = railway("line", trains, steps=1500, breakdowns=(rate, 20, 50))
        metrics = play(env, name, seed=1)
        assert (metrics["retimings"], metrics["score"]) == (0, 1)
        return metrics["steps"]

    assert last_arrival("sipp_lns", 0.0) == last_arrival("sipp_lns(caution=0)", 0.001) == 16
    assert last_arrival("sipp_lns", 0.001) > 16 + 30


def test_neighbourhood_search_improves_on_the_first_plans(play):
    env = flatland_bridge.parallel_env(Recipe(trains=30, stops=0), malfunctions="off")
    first, improved = play(env, "sipp_lns(effort=0)"), play(env, "sipp_lns")
    assert first["neighbourhoods"] == improved["retimings"] == 0
    assert improved["score"] > first["score"]


def savings_of_halting_trains(env):
    """What each train that halts would gain if it were planned again, all else being equal."""
    policy = make("sipp_lns(effort=0)")
    policy.reset(env.view(), seed=0)
    policy.act({}, env.view())
    schedule = policy._dispatcher.schedule
    for number in range(len(env.agents)):
        path = schedule.path(number)
        if (path["leave"] > path["ready"]).any():
            price, _ = schedule.replace(number, path[:0])
            yield price - schedule.replace(number, schedule.search(number))[1]
            schedule.replace(number, path)


def test_without_malfunctions_no_train_could_save_by_braking_less(railway, train, monkeypatch):
    def crowd(rng):
        """Late trains, so slow that a brake can be cheaper than leaving later."""
        ways, speeds = rng.integers(2, size=12), rng.integers(5, 12, size=12)
        trains = [
            train(*(EAST, WEST)[way], speed=f"1/{pace}", departs=int(rng.integers(200)), due=0)
            for way, pace in zip(ways, speeds, strict=True)
        ]
        return railway("siding", trains, steps=3000)

    def admit_hastily(self, admit=LnsDispatcher._admit):
        """First plans with needless brakes, such as moving other trains can leave behind."""
        self.schedule.search = functools.partial(self.schedule.search, any_departure=False)
        admit(self)
        del self.schedule.search

    envs = [crowd(np.random.default_rng(seed)) for seed in range(3)]
    monkeypatch.setattr(LnsDispatcher, "_admit", admit_hastily)
    assert max(saving for env in envs for saving in savings_of_halting_trains(env)) <= 1
    monkeypatch.setattr(LnsDispatcher, "_spare_brakes", lambda _: None)
    assert max(saving for env in envs for saving in savings_of_halting_trains(env)) > 1


@pytest.mark.parametrize("seed", range(3))
def test_lns_keeps_a_whole_schedule_without_conflicts_through_breakdowns(busy, play, seed):
    metrics = play(busy, "sipp_lns(effort=0.2)", seed, watch=fuzz.check_schedule)
    assert metrics["retimings"] > 0
    assert metrics["deadlocked"] == 0


@BOTH
def test_a_policy_repeats_itself_and_notices_a_missing_reset(busy, play, name):
    assert play(busy, name, seed=4) == play(busy, name, seed=4)
    policy = make(name)
    policy.reset(busy.view())
    observations, _ = busy.reset(seed=0)
    with pytest.raises(ValueError, match="reset"):
        policy.act(observations, busy.view())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_lns_never_deadlocks_on_generated_railways(seed):
    fuzz.run(seed)
