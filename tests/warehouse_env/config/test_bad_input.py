import numpy as np
import pytest

import warehouse_env
from tests.support import started, step

ACROSS = [[row, 4] for row in (1, 4, 7, 10, 13)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"robot": 3}, "Unknown setting 'robot'. Did you mean 'robots'"),
        ({"robots": 0}, "robots: .* greater than or equal to 1"),
        ({"robots": 2.5}, "robots: .* integer"),
        ({"robots": True}, "robots: .* not True"),
        ({"robots": 77}, "Too many robots: 77, with only 76 parking"),
        ({"robots": 10**9}, "robots: .* 100000"),
        ({"task": "goals", "robots": 300}, "Too many robots"),
        ({"message_loss": 1.5}, "message_loss: .* less than or equal to 1"),
        ({"order_rate": float("nan")}, "order_rate: .* finite"),
        ({"task": "goal"}, "task: .*'one_shot'"),
        ({"allocator": "best"}, "Valid choices: cost_aware, hungarian, learned, nearest"),
        ({"reward_weights": {"gaol": 1}}, "Did you mean 'goal'"),
        ({"warmup_steps": 3600}, "below max_cycles"),
        ({"map": 7}, "map: must be"),
        ({"map": "kiva"}, "set task to 'goals'"),
        ({"map": "P..#D\n.R.##", "robots": 1}, r"dropoff cell \[0, 4\] .*line 1.* is unreachable"),
        ({"map": "P..D\n#R##\n#R##", "robots": 1}, r"parking cell \[2, 1\]"),
        (
            {"map": "..#.", "task": "goals", "robots": 1, "goal_cells": [[0, 0], [0, 3]]},
            "unreachable",
        ),
        ({"map": "##", "task": "goals"}, "Too many robots"),
        (
            {"task": "goals", "start_cells": [[2, 2]], "robots": 1},
            r"start_cells: \[2, 2\] is a shelf",
        ),
        ({"task": "goals", "start_cells": [[1, 1]] * 2, "robots": 2}, "comes twice"),
        ({"task": "goals", "goal_cells": [[-1, 0]]}, "goal_cells: .* outside"),
        ({"goal_cells": [[1, 1]]}, "orders go to stations"),
        ({"events": [{"step": 9, "block_cells": ACROSS}]}, "step 9: .* cuts the floor"),
        ({"events": [{"step": 5, "block_cells": [[1, 3]]}]}, r"parking cell \[0, 3\] unreachable"),
        ({"events": [{"step": 1, "block_cells": [[2, 0]]}]}, "only aisles close"),
        ({"events": [{"step": 1, "block_cells": [[2, 2]]}]}, "is a shelf"),
        ({"events": [{"step": 1, "unblock_cells": [[4, 4]]}]}, "is not blocked"),
        ({"events": [{"step": 1, "kill_robot": 10}]}, "the last robot is 9"),
        ({"events": [{"step": 1, "kill": 1}]}, "Unknown setting 'kill'"),
        ({"events": [{"step": 1}]}, "an event needs"),
        ({"events": [{"kill_robot": 1}]}, "step: Field required"),
        ({"events": [{"step": 1, "order": [[2, 37], [2, 0]]}]}, "from a pickup"),
        ({"scenario": "smal"}, "Did you mean 'small'"),
    ],
)
def test_bad_settings_name_the_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        warehouse_env.parallel_env(**settings)


def test_closures_are_tested_together():
    top, bottom = (
        {"step": at, "block_cells": [[row, 4] for row in rows]} for at, rows in ((1, [0]), (2, [2]))
    )
    floor = {"map": "P.......D\n#.#####.#\nR.......#", "robots": 1}
    for events in ([top], [bottom]):
        started(**floor, events=events)
    with pytest.raises(ValueError, match=r"step 2: .* cuts the floor"):
        started(**floor, events=[top, bottom])


def test_numpy_values_are_settings_too():
    env = started(
        robots=np.int64(2), order_rate=np.float32(0.5), start_cells=np.array([[1, 1], [1, 5]])
    )
    step(env, np.int32(4), np.array(3, np.uint8))
    assert env.positions().tolist() == [[1, 2], [1, 4]]


@pytest.mark.parametrize("route_length", [1, 3])
@pytest.mark.parametrize("action", [5, -1, 2**70, 1.5, float("nan"), "up", None, [1, 2], [0, 0, 9]])
def test_a_bad_action_is_named_and_changes_nothing(action, route_length):
    env = started(route_length=route_length)
    before = env.metrics(), env.state().tolist()
    with pytest.raises(ValueError, match=r"robot_1 .* outside the action space"):
        step(env, 2, action)
    assert (env.metrics(), env.state().tolist()) == before


def test_strangers_and_absentees():
    env = started()
    with pytest.raises(ValueError, match="Unknown agent 'robot_10'"):
        env.step({"robot_0": 2, "robot_10": 0})
    with pytest.raises(ValueError, match="not a list"):
        env.step([0] * 10)
    env.step({"robot_3": 2, "robot_1": 2})
    assert np.flatnonzero(env.positions()[:, 0]).tolist() == [1, 3]


def test_steps_need_a_running_episode():
    env = warehouse_env.parallel_env(max_cycles=1)
    for call in (lambda: env.step({}), env.view, env.state, env.metrics, env.positions):
        with pytest.raises(warehouse_env.EpisodeError, match=r"call reset\(\) first"):
            call()
    env.reset()
    env.step({})
    with pytest.raises(warehouse_env.EpisodeError, match="has ended"):
        env.step({})
    assert env.metrics()["steps"] == 1


@pytest.mark.parametrize(
    "bad", [{"seed": -1}, {"seed": 1.5}, {"options": {"settings": {"robots": 99}}}]
)
def test_a_bad_reset_leaves_the_episode_running(bad):
    env = started()
    step(env, 2)
    with pytest.raises(ValueError, match=r"seed|robots"):
        env.reset(**bad)
    step(env, 4)
    assert env.positions()[0].tolist() == [1, 1]


def test_the_vector_face_checks_its_input():
    with pytest.raises(ValueError, match="warehouses"):
        warehouse_env.vector_env(warehouses=0)
    vector = warehouse_env.vector_env(warehouses=2, robots=2)
    with pytest.raises(warehouse_env.EpisodeError):
        vector.step([0] * 4)
    vector.reset(seed=0)
    for actions, message in [
        ([0] * 3, "4 actions"),
        (0, "4 actions"),
        ([0, 0, 7, 0], "slot 2"),
        (np.zeros(4), "slot 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            vector.step(actions)
    with pytest.raises(ValueError, match="numbered 0 to 1"):
        vector.view(2)
    assert vector.metrics()[0]["steps"] == 0


def scenario_file(folder, text):
    (path := folder / "day.yaml").write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Events: [{Step: 9, Kill-Robot: 1}]", {"events": [{"step": 9, "kill_robot": 1}]}),
        ("Reward_Weights: {Goal: 2}", {"reward_weights": {"goal": 2}}),
        ("instance: none\nevents: none\nreward_weights: None", {}),
        ("allocator: null", {"allocator": None}),
    ],
)
def test_a_scenario_file_as_people_type_it(tmp_path, typed, meant):
    read = warehouse_env.load_settings(scenario_file(tmp_path, typed))
    assert read.model_dump() == warehouse_env.load_settings(**meant).model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Message-Loss: 7", "line 2: message_loss: .* less than"),
        ("robbots: 7", "line 2: Unknown setting 'robbots'"),
        ("allocator:", "line 2: allocator: has no value"),
        ("allocator: mine:cost", "line 2: .* only a flag or an experiment file"),
        ("map: warehouse_smal", "line 2: .* Did you mean 'warehouse_small'"),
        ("events: [{step: 1, kill_robot: 0}, {step: x}]", r"line 2: events: step: .*\(item 2\)"),
        ("events: [{step: 1, block_cells: [7, 16]}]", "line 2: .* a list of cells, even if of one"),
    ],
)
def test_a_bad_value_in_a_scenario_file_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        warehouse_env.parallel_env(scenario_file(tmp_path, f"robots: 3\n{text}\n"))


def test_settings_in_the_wrong_place_are_refused():
    with pytest.raises(ValueError, match="give settings as keywords"):
        warehouse_env.parallel_env({"robots": 5})
    for env in (warehouse_env.parallel_env(), warehouse_env.vector_env(2)):
        for options in ({"robots": 5}, {"setting": {"robots": 5}}, {"settings": ["robots"]}):
            with pytest.raises(ValueError, match="options: "):
                env.reset(options=options)
    with pytest.raises(ValueError, match="reset together"):
        env.reset(options={"reset_mask": np.arange(20) < 10})


def test_a_scen_file_is_for_one_map(tmp_path):
    (tmp_path / "a.map").write_text("type octile\nheight 1\nwidth 4\nmap\n....\n")
    (tmp_path / "x.scen").write_text("0 a.map 4 1 0 0 1 0 1\n0 b.map 4 1 2 0 3 0 1\n")
    with pytest.raises(ValueError, match=r"line 2: is for map b\.map, not a\.map"):
        warehouse_env.parallel_env(instance=tmp_path / "x.scen")
