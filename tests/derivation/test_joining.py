"""A formula that is joined from cases has each case's own value."""

import math
import random
from itertools import product

import pytest
import sympy as sp
from scipy import stats

import derive
from derive.algebra import branches
from derive.derivation.joining import by_cases

a, b, t = sp.symbols("a b t", real=True)


@pytest.mark.parametrize("seed", range(20))
def test_every_case_keeps_its_value_however_many_share_it(seed):
    rng = random.Random(seed)
    signs = {1: sp.Gt, -1: sp.Lt, 0: sp.Eq}
    values = {case: rng.choice([t, a * t, b + t, sp.S.Zero]) for case in product(signs, repeat=2)}
    rows = [(value, (signs[i](a, 0), signs[j](b, 0))) for (i, j), value in values.items()]
    for joined in (by_cases(rows), branches((value, sp.And(*when)) for value, when in rows)):
        for (i, j), value in values.items():
            point = {a: 2 * i, b: 3 * j, t: 7}
            assert joined.subs(point) == value.subs(point)


def test_a_case_that_is_left_out_gets_no_value():
    joined = by_cases([(t / a, (a > 0,)), (t / a, (a < 0,))], complete=False)
    assert joined.args == ((t / a, sp.Ne(a, 0)),)


@pytest.mark.parametrize("mean", [2, -2, 0])
def test_an_open_sign_gives_the_true_ratio_and_threshold(mean):
    solution = derive.solve(derive.Problem(h0="N(0, 1)", h1="N(A, 1)"))
    point = {sp.Symbol("A"): mean, sp.Symbol("x"): 0.7}
    assert float(solution.llr.subs(point)) == pytest.approx(stats.norm(mean).logpdf(0.7) - stats.norm.logpdf(0.7))
    assert float(solution.formulas["ml.threshold"].subs(point)) == (mean / 2 if mean else -math.inf)
    assert not solution.llr.has(sp.Piecewise)
