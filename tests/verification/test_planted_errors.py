"""The check can fail: a sign error in any kind of result is caught, and what fails is never shown."""

from dataclasses import replace

import pytest
import sympy as sp
from scipy import stats

import derive
from derive.analysis import binary
from derive.analysis.binary import PairAnalysis
from derive.derivation import derive as derived
from derive.verification import verify_classes

PROBLEMS = {
    "scalar": {"h0": "N(1, s^2)", "h1": "N(1 + A, s^2)", "assume": ["A > 0"], "values": {"A": 1, "s": 2}},
    "symbolic": {"h0": "Exp(a)", "h1": "Exp(b)", "assume": ["a > b"]},
    "count": {"h0": "Geometric(1/2)", "h1": "Geometric(1/5)"},
    "samples": {"h0": "N(1, 4)", "h1": "N(2, 4)", "samples": "n", "values": {"n": 1000}},
    "vector": {"h0": "N([0, 1], [[2, 1], [1, 2]])", "h1": "N([1, 3], [[2, 1], [1, 2]])"},
}


def with_a_sign_error(formula):
    """The sign of one term of the innermost sum is turned, or else that of the whole."""
    if isinstance(formula, sp.Piecewise):
        return sp.Piecewise(*((with_a_sign_error(f) if f.free_symbols else f, when) for f, when in formula.args))
    total = next((part for part in sp.postorder_traversal(formula) if part.is_Add and not formula.has(sp.Sum)), None)
    return -formula if total is None else formula.xreplace({total: total - 2 * total.args[0]})


def planted(name, result):
    derivation = derived(derive.Problem(**PROBLEMS[name]))
    (case,) = derivation.cases
    right = getattr(case, result)
    wrong = -right if result == "direction" else None if right is None else with_a_sign_error(right)
    return replace(derivation, cases=(replace(case, **{result: wrong}),)) if wrong != right else None


RESULTS = ("llr", "statistic", "direction", "threshold", "pfa", "pd", "pmiss", "threshold_for", "roc", "auc")


@pytest.mark.parametrize(
    ("name", "result"),
    [(name, result) for name in PROBLEMS for result in RESULTS if (name, result) != ("count", "threshold_for")],
)
def test_a_sign_error_is_caught(name, result):
    derivation = planted(name, result)
    with pytest.raises(derive.VerificationError):
        PairAnalysis(derivation).verify()


def test_a_module_for_other_classes_is_caught():
    problem, other = (derive.Problem(hypotheses=["N(0, 1)", f"N({m}, 1)", "N(4, 1)"]) for m in (1, -1))
    with pytest.raises(derive.VerificationError):
        verify_classes(problem, {}, derive.solve(other).functions())


def test_a_formula_that_fails_is_withheld_and_the_numbers_are_still_right(monkeypatch):
    monkeypatch.setattr(binary, "ROUTES", [lambda _: PairAnalysis(planted("scalar", "pd")), *binary.ROUTES[1:]])
    solution = derive.solve(derive.Problem(**PROBLEMS["scalar"]))
    assert solution.pd is None and "withheld" in solution.method
    assert solution.numbers()["ml.pd"] == pytest.approx(stats.norm.cdf(0.25), 1e-7)
