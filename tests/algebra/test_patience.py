import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded, integral, patience, timed
from derive.algebra.patience import count_step, rationed


def endless(limit):
    with limit:
        while True:
            try:  # noqa: SIM105
                sum(range(100))
            except Exception:
                pass


def steps_taken(limit):
    taken = 0
    with pytest.raises(NoClosedForm), limit:
        while True:
            count_step()
            taken += 1
    return taken


def test_an_endless_attempt_gives_way_in_any_thread():
    with pytest.raises(NoClosedForm):
        endless(timed(0.05))
    with ThreadPoolExecutor() as pool, pytest.raises(NoClosedForm):
        pool.submit(endless, timed(0.05)).result()


def test_a_step_that_stalls_gives_way(monkeypatch):
    monkeypatch.setattr(patience, "_STALL", 0.05)
    with pytest.raises(NoClosedForm, match="too long"):
        endless(bounded())


def test_an_attempt_that_keeps_stepping_outlasts_the_time_of_a_stall(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(patience, "_own_clock", lambda: lambda: now[0])
    with bounded():
        while now[0] < 5 * patience._STALL:
            count_step()
            now[0] += patience._STALL / 10
            time.sleep(0.02)
    assert now[0] >= 5 * patience._STALL


@pytest.mark.skipif(not hasattr(time, "pthread_getcpuclockid"), reason="threads have no clocks of their own here")
def test_the_work_of_other_threads_is_not_counted():
    entered, released = threading.Event(), threading.Event()

    def idle():
        with timed(0.02):
            entered.set()
            return released.wait()

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(idle)
        entered.wait()
        with pytest.raises(NoClosedForm):
            endless(timed(0.2))
        released.set()
        assert waiting.result()


def test_steps_are_counted_exactly_and_an_inner_ration_draws_on_the_outer_one():
    assert steps_taken(bounded()) == patience._STEPS
    with rationed(100):
        assert steps_taken(rationed(30)) == 30
        assert steps_taken(rationed(1000)) == 69
    assert steps_taken(rationed(1000)) == 1000


def test_an_integral_that_no_rule_finds_takes_little_of_an_attempt():
    p = sp.Symbol("p", real=True)
    hopeless = sp.log(1 + sp.log(sp.sqrt(p**2 + 4) + p) ** 2) * sp.exp(-(sp.log(sp.sqrt(p**2 + 4) - p) ** 2))
    with rationed(patience._STEPS) as meter:
        assert integral(hopeless, p, sp.S.Zero, sp.S.One, Facts()) is None
    assert 0 < meter.steps < patience._STEPS / 10


def test_work_after_the_block_is_left_alone():
    with timed(0.01):
        total = 1
    assert total + sum(number % 2 for number in range(2_000_000)) == 1_000_001
