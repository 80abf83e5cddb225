"""A formula that is joined from cases has each case's own value."""

import math
import random
from itertools import product

import pytest
import sympy as sp
from scipy import stats

import derive
from derive.algebra import NoClosedForm, branches
from derive.derivation.joining import by_cases
from derive.derivation.several import several_test
from derive.model.symbols import parameter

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


def test_a_formula_that_is_0_over_0_on_an_edge_does_not_stand_for_it():
    solution = derive.solve(derive.Problem(h0="Poisson(2*s)", h1="Poisson(2 + a)"))
    assert solution.formulas["ml.threshold"].subs({sp.Symbol("a"): 0, sp.Symbol("s"): 1}) == 0


@pytest.mark.parametrize(
    "keys", [{"h0": "U(0, s*r)", "h1": "U(0, 2 + a)"}, {"h0": "Geometric(q)", "h1": "Geometric(p^2)", "samples": 3}]
)
def test_a_case_s_own_condition_settles_its_sign(keys):
    solution = derive.solve(derive.Problem(**keys))
    assert solution.statistic is not None and solution.pfa is not None


@pytest.mark.parametrize("values", [{}, {"A": 1}, {"A": -1}])
def test_a_threshold_is_never_on_a_statistic_that_is_not_shown(monkeypatch, values):
    def only_above_zero(laws, work):
        if work.facts.settled_sign(parameter("A")) < 0:
            raise NoClosedForm("this case")
        return several_test(laws, work)

    monkeypatch.setattr("derive.derivation.several_test", only_above_zero)
    solution = derive.solve(derive.Problem(h0="N(0, 1)", h1="N(A, 1)", samples=2, values=values))
    assert (solution.statistic is not None) == (values == {"A": 1})
    assert solution.statistic is not None or solution.threshold == sp.Symbol("gamma")
