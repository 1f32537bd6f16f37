import pickle

import numpy as np
import pytest

import warehouse_env
from warehouse_env import Kind, load_layout
from warehouse_env.layout import kiva, random_obstacles, sortation, warehouse

MOVINGAI = "type octile\nheight 2\nwidth 4\nmap\n.@.T\nE..S\n"


@pytest.mark.parametrize(
    ("name", "shape", "free", "stations", "parking"),
    [("warehouse_small", (15, 38), 330, 4, 76), ("warehouse_large", (33, 75), 1195, 10, 150)],
)
def test_named_warehouses_have_the_published_counts(name, shape, free, stations, parking):
    layout = load_layout(name)
    assert (layout.kinds.shape, np.count_nonzero(layout.kinds)) == (shape, free)
    assert (len(layout.pickups), len(layout.dropoffs)) == (stations, stations)
    assert len(layout.parking) == parking


@pytest.mark.parametrize("name", ["warehouse_small", "warehouse_large"])
def test_named_warehouses_match_the_published_maps(data, name):
    rows = (data / "atlas" / f"{name}.txt").read_text().splitlines()[1:]
    assert load_layout(name).text().splitlines() == rows


def test_kiva_matches_pogemas_warehouse(data):
    theirs, ours = load_layout(data / "pogema" / "warehouse-maps.yaml"), kiva()
    assert ours.text() == theirs.text()
    assert (len(ours.start_marks), len(ours.goal_marks)) == (192, 480)


@pytest.mark.parametrize(
    "layout",
    [warehouse(1, 1, 1), warehouse(7, 2, 9, 11), kiva(1, 1, 1), kiva(3, 5, 2), sortation(9, 14)],
)
def test_generated_floors_are_connected_at_any_size(layout):
    assert len(layout.largest_part) == np.count_nonzero(layout.kinds == Kind.AISLE)
    assert load_layout(layout.text()).text() == layout.text()
    warehouse_env.parallel_env(map=layout, task="goals", robots=2).reset(seed=0)


def test_random_obstacles_follow_density_and_seed():
    first, again, other = (random_obstacles(20, 50, 0.25, seed).kinds for seed in (1, 1, 2))
    assert np.count_nonzero(first == Kind.SHELF) == 250
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.array_equal(
        load_layout("random(height=20, width=50, density=0.25, seed=1)").kinds, first
    )


def test_movingai_and_league_letters():
    assert load_layout(MOVINGAI).text() == ".#.#\n$..$\n"


def test_pogema_letters_and_map_choice(tmp_path):
    path = tmp_path / "maps.yaml"
    path.write_text('"a": |-\n  @!#\n  .$!\nb: |-\n  ..\n  .#\n')
    assert load_layout(path, "a").text() == "^.#\n*$.\n"
    assert load_layout(path, "b").text() == "..\n.#\n"
    with pytest.raises(ValueError, match="set map_name to one of a, b"):
        load_layout(path)


@pytest.mark.parametrize("clean", [MOVINGAI, "; a comment\nP..D\n#RR#\n"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "  \n\n  "),
        str.lower,
        str.upper,
        str.rstrip,
    ],
)
def test_maps_as_people_save_them(tmp_path, clean, save):
    path = tmp_path / "Étage 1 (new).map"
    path.write_bytes(save(clean).encode())
    assert load_layout(str(path)).text() == load_layout(clean).text()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("; note\n....\n...\n....", "line 3: ragged map"),
        ("....\n.?..", r"line 2: '\?' is no cell"),
        ("..@.\n....", "line 1: '@' is no cell"),
        ("\n; only a comment\n", "no rows"),
        (MOVINGAI.replace("height 2", "height 3"), "height 3, but 2 rows"),
        (MOVINGAI.replace("width 4", "width 5"), "line 5: ragged"),
        (MOVINGAI.replace("width 4", "width four"), "line 3: expected a whole number"),
        ("warehouse_smal", "Did you mean 'warehouse_small'"),
        ("missing.map", "no such file"),
        ("kiva(rows=3)", "block_rows"),
        ("kiva(block_rows=0)", "at least 1"),
        ("kiva(3)", r"name\(key=value"),
        ("random(height=100000, width=100000)", "4,194,304 cells"),
    ],
)
def test_bad_maps_name_the_cause(source, message):
    with pytest.raises(ValueError, match=message):
        load_layout(source)


def test_a_layout_stays_read_only_through_pickling():
    layout = pickle.loads(pickle.dumps(kiva()))
    assert not layout.kinds.flags.writeable
    assert not layout.neighbours.flags.writeable


@pytest.mark.parametrize("seed", range(5))
def test_a_maze_with_no_loops_is_a_tree_and_rooms_are_all_joined(seed):
    tree, looped, rooms = (
        warehouse_env.load_layout(f"{name}, rows=5, columns=7, seed={seed})")
        for name in ("maze(loops=0", "maze(loops=1", "rooms(loops=0, size=4")
    )
    assert tree.kinds.shape == (9, 13)
    assert (tree.neighbours[:, 1:] >= 0).sum() // 2 == tree.kinds.sum() - 1
    assert looped.kinds.sum() == 9 * 13 - 4 * 6
    assert rooms.kinds.sum() == 35 * 16 + 34
    assert tree.parts().max() == rooms.parts().max() == 1


def test_a_comb():
    assert warehouse_env.load_layout("comb(aisles=2, length=1, width=1)").text() == ".#.\n...\n"
