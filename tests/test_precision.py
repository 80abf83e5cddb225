"""mpmath's precision is the caller's, and is left as it was found."""

import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import pytest

import derive
from derive.algebra import NoClosedForm, timed


def test_an_attempt_that_is_stopped_leaves_the_precision_alone():
    with mpmath.workprec(100):
        with pytest.raises(NoClosedForm), timed(0.02):
            mpmath.mp.prec += 20  # As mpmath's own functions do, before their loops.
            while True:
                pass
        assert mpmath.mp.prec == 100


def test_solving_in_several_threads_leaves_the_precision_alone():
    def power(shift):
        problem = derive.Problem(h0="N(0, 1)", h1=f"N({shift}, 1)", false_alarm=0.5)
        return derive.solve(problem).numbers()["neyman_pearson.pd"]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with mpmath.workprec(100), ThreadPoolExecutor(4) as pool:
            found = list(pool.map(power, range(1, 5)))
            assert mpmath.mp.prec == 100
    finally:
        sys.setswitchinterval(interval)
    assert found == pytest.approx([float(mpmath.ncdf(shift)) for shift in range(1, 5)])
