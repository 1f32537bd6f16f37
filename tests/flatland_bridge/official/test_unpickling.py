import collections
import pickle
import pickletools
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

import flatland_bridge
from flatland_bridge.official.unpickling import unpickle

ENGINES = ("compiled", "flatland")


@pytest.fixture
def path(scenario_file, train):
    return scenario_file("line", [train((0, 1, "E"), (0, 14))], breakdowns=(0.01, 2, 5))


def rewritten(path, **changes):
    path.write_bytes(pickle.dumps(pickle.loads(path.read_bytes()) | changes))
    return path


def test_a_function_named_by_the_pickle_is_not_called(path, tmp_path):
    marker = tmp_path / "marker"

    class Toucher:
        def __reduce__(self):
            return open, (str(marker), "w")

    with pytest.raises(ValueError, match=r"Refusing .*io\.open"):
        flatland_bridge.parallel_env(rewritten(path, dev_obs_dict=Toucher()))
    assert not marker.exists()


@pytest.mark.parametrize("depth", [0, 2])
def test_a_class_named_as_a_string_is_not_imported(path, tmp_path, monkeypatch, depth):
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'marker')!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    effect = {"cls": "planted.Effect"}
    for _ in range(depth):
        many = "flatland.core.effects_generator.MultiEffectsGeneratorWrapped"
        effect = {"cls": many, "specs": {"args": [effect]}}
    with pytest.raises(ValueError, match=r"Refusing .*planted\.Effect"):
        flatland_bridge.parallel_env(rewritten(path, effects_generator=effect))
    assert not (tmp_path / "marker").exists()


def test_a_known_effect_gets_only_its_known_arguments(path):
    effect = pickle.loads(path.read_bytes())["effects_generator"]
    effect["specs"]["kwargs"]["condition"] = "planted.condition"
    with pytest.raises(ValueError, match="unknown arguments"):
        flatland_bridge.parallel_env(rewritten(path, effects_generator=effect))


def test_a_listed_class_cannot_be_modified(path):
    path.write_bytes(b"cfractions\nFraction\n(N}Vplanted\nI1\nstb.")
    with pytest.raises(ValueError, match="modify a class"):
        flatland_bridge.parallel_env(path)
    assert not hasattr(Fraction, "planted")


def test_arrays_of_numbers_load_and_arrays_of_objects_do_not(path):
    grid = np.array(pickle.loads(path.read_bytes())["grid"], ">u2")
    env = flatland_bridge.parallel_env(rewritten(path, grid=grid, max_episode_steps=np.int64(77)))
    assert (len(env.view().network.nodes), env.view().max_steps) == (30, 77)
    with pytest.raises(ValueError, match="not of numbers"):
        flatland_bridge.parallel_env(rewritten(path, distance_map=np.array([None])))


@pytest.mark.parametrize("protocol", [3, 4, 5])
@pytest.mark.parametrize("package", [b"numpy.core", b"numpy._core"], ids=["numpy_1", "numpy_2"])
def test_arrays_saved_under_either_numpy_load(path, protocol, package):
    cube = np.arange(24.0).reshape(2, 3, 4)
    arrays = [cube, cube.T, cube.transpose(1, 0, 2), cube[:, ::2], cube.astype(">i2"), np.int8(3)]
    content = pickle.dumps({"grid": arrays, "agents": []}, protocol)
    if protocol > 3:  # names carry their lengths, and so does the one frame, which may be left out
        content = content[:2] + content[11:]
        for module in (b".multiarray", b".numeric"):
            new, old = package + module, b"numpy._core" + module
            content = content.replace(bytes([len(old)]) + old, bytes([len(new)]) + new)
    saved = unpickle(content.replace(b"numpy._core", package), path)
    for loaded, array in zip(saved["grid"], arrays, strict=True):
        assert np.array_equal(loaded, array)


def test_a_file_cut_short_anywhere_is_reported(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), len(whole) // 40):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated"):
            flatland_bridge.parallel_env(path)


def damaged(whole, starts, rng):
    """A byte changed, an instruction lost or repeated, or plain noise."""
    first = rng.integers(len(starts) - 1)
    start, end = starts[first : first + 2]
    at = rng.integers(start, end)
    return (
        whole[:at] + rng.bytes(1) + whole[at + 1 :],
        whole[: end - 1] + rng.bytes(1) + whole[end:],
        whole[:start] + whole[end:],
        whole[:end] + whole[start:],
        rng.bytes(rng.integers(40)),
    )[rng.choice(5, p=(0.3, 0.4, 0.1, 0.1, 0.1))]


@pytest.mark.parametrize("files", [150, pytest.param(2000, marks=pytest.mark.slow)])
@pytest.mark.filterwarnings("ignore")
def test_any_bytes_give_an_episode_or_an_error_that_names_the_file(
    scenario_file, train, play, files
):
    stop = ([(1, 7, "E")], 20, 5)
    trains = [train((1, 1, "E"), (1, 14), speed="4/5", stops=[stop]), train((1, 14, "W"), (1, 1))]
    path = scenario_file("siding", trains, steps=40, breakdowns=(0.05, 2, 5))
    saved = pickle.loads(path.read_bytes())
    # With no frame and no saved dice, most damage falls on what matters.
    whole = pickletools.optimize(pickle.dumps(saved | {"np_random_state": None}, protocol=4))
    whole = whole[:2] + whole[11:]
    starts, errors = [position for *_, position in pickletools.genops(whole)], []
    for seed in range(files):
        path.write_bytes(damaged(whole, starts, np.random.default_rng([files, seed])))
        try:
            env = flatland_bridge.parallel_env(
                path, malfunctions=("saved", "seeded")[seed % 2], engine=ENGINES[seed // 6 % 2]
            )
            play(env, ("sipp", "sipp_lns", "rail_learned")[seed % 3])
        except ValueError as error:
            errors.append(str(error))
    assert [error for error in errors if path.name not in error] == []
    assert files / 2 < len(errors) < files


def test_damage_that_only_a_step_reveals_is_reported(path):
    env = flatland_bridge.parallel_env(rewritten(path, dones={}), engine="flatland")
    env.reset(seed=0)
    with pytest.raises(ValueError, match=f"step 1 of .*{path.name}, which may be damaged"):
        env.step({})


def test_a_size_claimed_by_a_tiny_file_is_not_allocated(path):
    path.write_bytes(pickle.BYTEARRAY8 + (1 << 28).to_bytes(8, "little"))
    tracemalloc.start()
    with pytest.raises(ValueError, match="damaged"):
        flatland_bridge.parallel_env(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 27


def test_a_path_may_hold_spaces_and_accents_and_be_relative(path, tmp_path, monkeypatch, play):
    folder = tmp_path / "réseau d'été"
    folder.mkdir()
    (folder / "Zürich HB.PKL").write_bytes(path.read_bytes())
    monkeypatch.chdir(tmp_path)
    moved = flatland_bridge.parallel_env("réseau d'été/Zürich HB.PKL")
    assert play(moved, "sipp") == play(flatland_bridge.parallel_env(path), "sipp")
    with pytest.raises(ValueError, match=r"Cannot read .*réseau d'été"):
        flatland_bridge.parallel_env(folder)


def test_a_train_with_fields_from_a_newer_flatland_is_reported(path):
    path.write_bytes(b"cflatland.envs.agent_utils\nAgent\n(" + b"N" * 40 + b"tR.")
    with pytest.raises(ValueError, match="Flatland newer than"):
        flatland_bridge.parallel_env(path, engine="flatland")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"elapsed_steps": 12}, "saved at step 12"),
        ({"agents": []}, "no trains"),
        ({"max_episode_steps": None}, "step limit"),
        ({"agents": [None]}, "Cannot make a scenario"),
        ({"grid": [[0] * 16]}, "Cannot make a scenario"),
    ],
)
@pytest.mark.parametrize("engine", ENGINES)
def test_an_unusable_scenario_names_the_cause(path, changes, cause, engine):
    with pytest.raises(ValueError, match=cause):
        flatland_bridge.parallel_env(rewritten(path, **changes), engine=engine)


def test_another_kind_of_pickle_is_refused(path):
    path.write_bytes(pickle.dumps([1, 2]))
    with pytest.raises(ValueError, match="no Flatland scenario"):
        flatland_bridge.parallel_env(path)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_what_flatland_itself_saves_loads(tmp_path, flatland_version):
    from flatland.env_generation.env_generator import env_generator
    from flatland.envs.persistence import RailEnvPersister

    rail_env, *_ = env_generator(n_agents=3, seed=1)
    RailEnvPersister.save(rail_env, tmp_path / "own.pkl", save_distance_maps=True)
    assert len(flatland_bridge.parallel_env(tmp_path / "own.pkl").possible_agents) == 3


def test_the_old_msgpack_format_is_named(path):
    msgpack = pytest.importorskip("msgpack")
    path.write_bytes(msgpack.packb({"grid": [[0]], "agents_static": [], "agents": []}))
    with pytest.raises(ValueError, match="old msgpack format"):
        flatland_bridge.parallel_env(path)


@pytest.mark.parametrize("engine", ENGINES)
def test_waypoints_that_were_named_tuples_load(path, play, monkeypatch, engine):
    from flatland.envs import rail_trainrun_data_structures as structures

    expected = play(flatland_bridge.parallel_env(path, engine=engine), "sipp")
    old = collections.namedtuple("Waypoint", "position direction", module=structures.__name__)
    (agent,) = pickle.loads(path.read_bytes())["agents"]
    flat = [old(group[0].position, None if n else 1) for n, group in enumerate(agent.waypoints)]
    saved = pickle.loads(path.read_bytes()) | {"agents": [agent._replace(waypoints=flat)]}
    with monkeypatch.context() as patch:
        patch.setattr(structures, "Waypoint", old)
        path.write_bytes(pickle.dumps(saved))
    assert play(flatland_bridge.parallel_env(path, engine=engine), "sipp") == expected


def test_what_the_compiled_engine_lacks_is_refused_by_name(path, play):
    (agent,) = pickle.loads(path.read_bytes())["agents"]
    agent.malfunction_handler.malfunction_down_counter = 4
    with pytest.raises(ValueError, match=r'train 0 is broken from the start.*engine="flatland"'):
        flatland_bridge.parallel_env(rewritten(path, agents=[agent]))
    assert play(flatland_bridge.parallel_env(path, engine="flatland"), "sipp")["delivered"] == 1
