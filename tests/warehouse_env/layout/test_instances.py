import json

import numpy as np
import pytest

import warehouse_env
from tests.support import random_actions, started

MAP = "type octile\nheight 2\nwidth 4\nmap\n....\n.@..\n"
SCEN = (
    "version 1\n"
    "0\t/else/where/my room.map\t4\t2\t3\t0\t0\t1\t4.4\n"
    "0\tmy room.map\t4\t2\t0\t0\t2\t1\t3\n"
)


@pytest.fixture
def scen(tmp_path):
    (tmp_path / "my room.map").write_text(MAP)
    (tmp_path / "a.scen").write_text(SCEN)
    return tmp_path / "a.scen"


def league(folder, agents="2\n0\n3\n", tasks="3\n1\n2\n7\n", **keys):
    (folder / "parts").mkdir()
    for name, text in {"m.map": MAP, "a.agents": agents, "t.tasks": tasks}.items():
        (folder / "parts" / name).write_text(text)
    problem = {"mapFile": "parts/m.map", "agentFile": "parts/a.agents", "taskFile": "parts/t.tasks"}
    (folder / "p.json").write_text(json.dumps(problem | {"teamSize": 2} | keys))
    return folder / "p.json"


@pytest.mark.parametrize("text", [SCEN, SCEN.replace("\t", "  ").replace("\n", " \r\n\r\n")])
def test_a_scenario_gives_x_as_the_column(scen, text):
    scen.write_bytes(text.encode())
    view = started(instance=scen).view()
    assert view.task == "one_shot"
    assert view.positions.tolist() == [[0, 3], [0, 0]]
    assert view.layout.positions(view.goal).tolist() == [[1, 0], [1, 2]]
    assert started(instance=str(scen), robots=1).agents == ["robot_0"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\t0\t0\t2\t1", "\t1\t1\t2\t1", r"line 3: the start at \[1, 1\] is a shelf"),
        ("\t0\t0\t2\t1", "\t0\t0\t4\t1", "line 3: the goal at .* is outside"),
        ("\t0\t0\t2\t1", "\t3\t0\t2\t1", "line 3: the same start as line 2"),
        ("\t4\t2\t0", "\t5\t2\t0", "line 3: is for a 2 x 5 map"),
        ("\t2\t1\t3\n", "\n", "line 3: expected"),
    ],
)
def test_bad_scenarios_name_the_line(scen, old, new, message):
    scen.write_text(SCEN.replace(old, new))
    with pytest.raises(ValueError, match=message):
        started(instance=scen)


def test_an_instance_is_not_silently_overridden(scen):
    with pytest.raises(ValueError, match="too many robots: it has 2 starts"):
        started(instance=scen, robots=3)
    with pytest.raises(ValueError, match="'one_shot' task, not 'goals'"):
        started(instance=scen, task="goals")


def test_league_goals_are_dealt_round_robin(tmp_path):
    view = started(instance=league(tmp_path), goals_revealed=4).view()
    assert view.task == "goals"
    assert view.cells.tolist() == [0, 3]
    assert view.goals.tolist() == [[1, 7, 2, 1], [2, 1, 7, 2]]
    assert view.goal_weights[[1, 2, 7]] == pytest.approx(1 / 3)


def test_league_tasks_keep_their_stops_together(tmp_path):
    path = league(
        tmp_path, "# 2024\n2\n0\n3\n", "# 2024\n3\n1,2\n7, 6,4\n3,0\n", numTasksReveal=1.5
    )
    goals = started(instance=path, goals_revealed=6).view().goals
    assert goals.tolist() == [[1, 2, 3, 0, 7, 6], [7, 6, 4, 1, 2, 3]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"agents": "2\n0\n5\n"}, "a.agents, line 3: the start .* shelf"),
        ({"tasks": "2\n1\n-1\n"}, "t.tasks, line 3: the goal .* outside"),
        ({"tasks": "5\n1\n2\n"}, "says 5 entries, but 2 follow"),
        ({"tasks": "1\nx\n"}, "line 2: expected a whole number"),
        ({"teamSize": 3}, "too many robots"),
        ({"taskAssignmentStrategy": "greedy"}, "roundrobin"),
        ({"mapFile": None}, "mapFile"),
    ],
)
def test_bad_league_files_name_the_cause(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        started(instance=league(tmp_path, **change))


def test_scenario_files_resolve_paths_from_their_folder(tmp_path):
    (tmp_path / "floor.txt").write_text("P..D\n#RR#\n")
    path = tmp_path / "day.yaml"
    path.write_text(
        "map: floor.txt\nrobots: 2\nfault_rate: 1e-4\nallocator: none\n"
        "events:\n- {step: 1, kill_robot: 1}\n"
    )
    settings = warehouse_env.parallel_env(path, max_cycles=9).settings
    assert (settings.robots, settings.fault_rate, settings.max_cycles) == (2, 1e-4, 9)
    assert settings.allocator is None
    assert settings.events[0].kill_robot == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("robots: 2\nrobots: 3\n", "line 2: 'robots' is given twice"),
        ("robots: [2\n", "line 2"),
        ("robot: 2\n", "day.yaml, line 1: Unknown setting 'robot'"),
        ("format: 2\n", "reads format 1"),
        ("", "name: value"),
    ],
)
def test_bad_scenario_files_name_the_cause(tmp_path, text, message):
    (tmp_path / "day.yaml").write_text(text)
    with pytest.raises(ValueError, match=message):
        warehouse_env.parallel_env(tmp_path / "day.yaml")


def test_every_outside_file_loads_and_steps(data):
    kinds = {".txt": "map", ".map": "map", ".yaml": "map", ".scen": "instance", ".json": "instance"}
    folders = ("atlas", "movingai", "league", "lifelong", "pogema")
    paths = [p for folder in folders for p in (data / folder).rglob("*") if p.suffix in kinds]
    paths = [path for path in paths if not path.stem.startswith("LICEN")]
    assert len(paths) > 50
    rng = np.random.default_rng(0)
    for path in paths:
        settings = {kinds[path.suffix]: path, "observation": "compact"}
        if path.suffix in (".map", ".yaml"):
            settings["task"] = "goals"
        env = started(**settings)
        for _ in range(3):
            env.step(random_actions(env, rng))
        assert (env.metrics()["steps"], env.metrics()["violations"]) == (3, 0), path
        assert env.metrics()["robot_steps_moving"] > 0, path
