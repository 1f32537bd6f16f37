"""Slices of the fuzzers with every index checked: `python -m tests.bounds`.

numba's own checks let a negative index wrap round, and -1 is our word for no cell or no robot. Here
it is an error.
"""

import os

os.environ |= {"NUMBA_BOUNDSCHECK": "1", "FLEETGYM_CACHE": "off"}

import numpy as np
import pytest
from numba import types
from numba.np import arrayobj

import baselines
import flatland_bridge
from tests import fuzz
from tests.flatland_bridge import fuzz as rail_fuzz
from tests.support import EVERY_FAULT, drive, run
from warehouse_env.support.jit import kernel


def without_wrapping(context, builder, index_type, index, size):
    return context.cast(builder, index, index_type, types.intp)


@kernel
def write(array, index):
    array[index] = 1


def check_the_checks():
    for index in (-1, 3):
        with pytest.raises(IndexError):
            write(np.zeros(3), index)


def check_warehouses():
    found = {seed: found for seed in range(10_000, 10_150) if (found := fuzz.problems(seed))}
    assert found == {}
    for task in ("orders", "goals", "one_shot"):
        for radius in (1, 9):
            settings = {"task": task, "observation": "flat", "view_radius": radius}
            run("learned_local", allocator="learned", max_cycles=150, **settings, **EVERY_FAULT)
        policy = baselines.make("learned_local")
        run(policy, task=task, robots=40, max_cycles=150, **EVERY_FAULT, **policy.interface)


def check_railways():
    for seed in range(6):
        rail_fuzz.run(seed)
        env = flatland_bridge.parallel_env(rail_fuzz.draw(seed)[0], reward="shaped")
        for name in ("sipp", "rail_learned"):
            for _ in drive(env, baselines.make(name), seed):
                pass


if __name__ == "__main__":
    arrayobj.fix_integer_index = without_wrapping
    check_the_checks()
    check_railways()
    check_warehouses()
    print("No index was out of bounds.")
