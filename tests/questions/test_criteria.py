"""Each criterion against SciPy and plain searches, and its formulas against its numbers."""

from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, stats

import derive


def solve(**keys):
    return derive.solve(derive.Problem(**keys))


def test_bayes_risk_is_the_least_over_all_thresholds():
    costs, priors = np.array([[1, 9], [4, 0]]), np.array([0.7, 0.3])
    found = solve(h0="N(0, 4)", h1="N(3, 4)", costs=costs.tolist(), priors=priors.tolist()).numbers()

    def risk(t):
        says_h1 = stats.norm.sf(t, [0, 3], 2)
        return priors @ (costs[0] * (1 - says_h1) + costs[1] * says_h1)

    best = optimize.minimize_scalar(risk, (-1, 3), tol=1e-12)
    assert found["bayes.risk"] == pytest.approx(best.fun) and found["bayes.threshold"] == pytest.approx(best.x, 1e-5)


def test_minimax_is_the_peak_of_the_risk_against_the_prior():
    solution = solve(h0="Exp(3)", h1="Exp(1)", costs=[[0, 2], [1, 0]])
    t = np.linspace(0, 10, 400_001)

    def least(prior):
        return np.min((1 - prior) * np.exp(-3 * t) + 2 * prior * (1 - np.exp(-t)))

    peak = optimize.minimize_scalar(lambda prior: -least(prior), bounds=(0, 1))
    found = solution.numbers()
    assert found["minimax.risk"] == pytest.approx(-peak.fun) and found["minimax.prior"] == pytest.approx(peak.x, 1e-3)
    assert solution.risk([0, 0.2, 0.9, 1]) == pytest.approx([least(prior) for prior in (0, 0.2, 0.9, 1)], abs=1e-8)


def test_a_count_is_randomised_in_exact_fractions():
    solution = solve(h0="Bernoulli(1/2)", h1="Bernoulli(3/4)", samples=10, false_alarm=0.05)
    share = (Fraction(1, 20) - Fraction(11, 1024)) / Fraction(45, 1024)
    found, later = solution.numbers(), stats.binom(10, 0.75)
    assert found["neyman_pearson.pd"] == pytest.approx(later.sf(8) + share * later.pmf(8))
    assert (found["unrandomised.threshold"], found["unrandomised.pd"]) == (9, pytest.approx(later.sf(8)))
    assert solution.worked({}).numbers["neyman_pearson.randomisation"].exact == share


def test_a_randomised_test_on_numeric_atoms_lies_on_the_roc():
    h0 = "Mixture([0.9, 0.1], [1 + Poisson(4.11), 1 + Poisson(9.88)])"
    found = solve(h0=h0, h1="1 + Poisson(0.336)", samples=3).numbers()
    k = np.arange(45)
    one = [0.9 * stats.poisson.pmf(k, 4.11) + 0.1 * stats.poisson.pmf(k, 9.88), stats.poisson.pmf(k, 0.336)]
    under0, under1 = (np.einsum("i,j,k", masses, masses, masses).ravel() for masses in one)
    order = np.argsort(-under1 / under0)
    size, power = np.cumsum(under0[order]), np.cumsum(under1[order])
    risk = optimize.brentq(lambda level: 1 - np.interp(level, size, power) - level, 0, 1)
    assert found["minimax.risk"] == pytest.approx(risk, 1e-7)


def test_a_reject_option_gives_two_thresholds():
    solution = solve(h0="N(-1, 1)", h1="N(1, 1)", costs=[[0, 1], [1, 0], ["d", "d"]], values={"d": 0.2})
    found, edge = solution.numbers(), np.log(4) / 2
    assert (found["bayes.threshold.1"], found["bayes.threshold.2"]) == pytest.approx((-edge, edge))
    rejected = stats.norm.cdf(edge, 1) - stats.norm.cdf(-edge, 1)
    assert found["bayes.risk"] == pytest.approx(stats.norm.cdf(-edge, 1) + 0.2 * rejected)
    assert solution.functions().decide([-2, 0, 2], d=0.2).tolist() == [0, 2, 1]


@pytest.mark.parametrize(("costs", "risk"), [([[1, 0], [0, 1]], stats.norm.sf(0.5)), ([[0, 0], [1, 1]], 0)])
def test_costs_need_not_favour_right_decisions(costs, risk):
    found = solve(h0="N(0, 1)", h1="N(1, 1)", costs=costs).numbers()
    assert found["bayes.risk"] == pytest.approx(risk) and found["minimax.risk"] == pytest.approx(risk)


def test_symbolic_costs_state_what_they_take_for_granted():
    solution = solve(h0="N(0, 1)", h1="N(1, 1)", costs=[[0, "b"], ["a", 0]])
    a, b = sp.symbols("a b")
    assert solution.formulas["bayes.threshold"].subs({a: 3, b: 2}).evalf() == pytest.approx(0.5 + np.log(1.5))
    assert "a > 0" in solution.findings({})["bayes"] and "We take it that" in solution.markdown()


def test_a_bounded_ratio_lets_the_prior_decide():
    solution = solve(h0="Laplace(0, 1)", h1="Laplace(1, 1)")
    found = solution.numbers()
    assert (found["map.prior_always_h0"], found["map.prior_always_h1"]) == pytest.approx(
        (1 / (1 + np.e), 1 / (1 + 1 / np.e))
    )
    for prior, pd in ((0.26, 0), (0.74, 1)):
        assert solve(h0="Laplace(0, 1)", h1="Laplace(1, 1)", priors=[f"1 - {prior}", prior]).numbers()["map.pd"] == pd
    assert "map.prior_always_h0" not in solve(h0="N(0, 1)", h1="N(1, 1)").numbers()


def test_the_formulas_of_the_criteria_hold_at_other_values():
    keys = {"h0": "N(m, s^2)", "h1": "N(m + A, s^2)", "assume": ["A > 0"], "samples": "n", "priors": ["1 - p", "p"]}
    formulas = solve(**keys, false_alarm="a", ask=["map", "minimax", "neyman_pearson"]).formulas
    random = np.random.default_rng(1)
    for _ in range(5):
        m, s, A, p, a, n = *random.uniform(0.1, 0.9, 5), int(random.integers(1, 30))
        values, d = {"m": m, "s": s, "A": A, "p": p, "a": a, "n": n}, A * np.sqrt(n) / s
        shift = np.log((1 - p) / p) / d
        wanted = {
            "map.error": (1 - p) * stats.norm.sf(d / 2 + shift) + p * stats.norm.sf(d / 2 - shift),
            "minimax.threshold": n * (m + A / 2),
            "minimax.risk": stats.norm.sf(d / 2),
            "neyman_pearson.pd": stats.norm.sf(stats.norm.isf(a) - d),
        }
        assert {name: float(formulas[name].subs(values)) for name in wanted} == pytest.approx(wanted)


def test_numbers_without_values_name_what_is_missing():
    with pytest.raises(derive.InputError, match="values for A"):
        solve(h0="N(0, 1)", h1="N(A, 1)").numbers()


@pytest.mark.parametrize(
    ("h0", "h1", "words"),
    [
        ("Cauchy(3, 1)", "Cauchy(5, 1)", r" x \ge 4}"),
        ("Cauchy(1, 1)", "Cauchy(-1, 1)", r" x \le 0}"),
        ("N(0, 1)", "N(0, 4)", rf" \lvert x \rvert \ge {np.sqrt(8 * np.log(2) / 3):.3f}}}"),
    ],
)
def test_the_region_is_spelt_out(h0, h1, words):
    assert words in solve(h0=h0, h1=h1).markdown()
