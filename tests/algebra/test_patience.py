from concurrent.futures import ThreadPoolExecutor

import pytest

from derive.algebra import NoClosedForm, bounded


def endless():
    with bounded(0.05):
        while True:
            try:  # noqa: SIM105
                sum(range(100))
            except Exception:
                pass


def test_an_endless_attempt_gives_way_in_any_thread():
    with pytest.raises(NoClosedForm):
        endless()
    with ThreadPoolExecutor() as pool, pytest.raises(NoClosedForm):
        pool.submit(endless).result()


def test_work_after_the_block_is_left_alone():
    with bounded(0.01):
        total = 1
    assert total + sum(number % 2 for number in range(2_000_000)) == 1_000_001
