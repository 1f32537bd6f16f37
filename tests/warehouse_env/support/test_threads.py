import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from warehouse_env.support.jit.threads import share_out


def total(count, threads=2):
    return sum(share_out(lambda first, end: sum(range(first, end)), count, threads))


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_an_error_is_raised_only_once_every_part_has_ended(failing):
    ended = []

    def work(first, end):
        if first == failing:
            raise IndexError(first)
        time.sleep(0.02)
        ended.append(first)

    with pytest.raises(IndexError, match=str(failing)):
        share_out(work, 3, 3)
    assert sorted([*ended, failing]) == [0, 1, 2]
    assert total(9, 3) == 36


def test_callers_on_several_threads_each_get_their_own_results():
    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(total, range(2, 400))) == [n * (n - 1) // 2 for n in range(2, 400)]


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_starts_its_own_threads():
    assert total(10) == 45
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(total, (100,)).get(timeout=60) == 4950
