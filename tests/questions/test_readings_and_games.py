"""Separate readings, missing features, a p-value with H1 left open, minimax games, and risks at any prior."""

import numpy as np
import pytest
from scipy import optimize, stats

import derive


def solved(**keys):
    solution = derive.solve(derive.Problem(**keys))
    assert not solution.answers.refusals(solution.problem.values)
    return solution


def test_separate_readings_are_each_classified():
    solution = solved(hypotheses=["N(0, 1)", "N(2, 1)", "N(5, 4)"], observed=[-1, 1.5, 9])
    found, densities = solution.numbers(), stats.norm.pdf(1.5, [0, 2, 5], [1, 1, 2])
    assert [found[f"observed.{place}.map"] for place in range(3)] == [0, 1, 2]
    assert found["observed.1.posterior.2"] == pytest.approx(densities[2] / densities.sum())
    assert r"\textbf{decide $H_2$} at $9$" in solution.latex()


@pytest.mark.parametrize("observed", [["?", 2], "[?, 2]", [float("nan"), 2]])
def test_a_missing_feature_is_integrated_out(observed):
    found = solved(h0="N([0, 1], [[2, 1], [1, 2]])", h1="N([1, 3], [[2, 1], [1, 4]])", observed=observed).numbers()
    assert found["observed.llr"] == pytest.approx(stats.norm.logpdf(2, 3, 2) - stats.norm.logpdf(2, 1, 2**0.5))


def test_a_p_value_needs_no_value_under_h1():
    laws = {"h0": "N(0, 1)", "h1": "N(A, 1)", "samples": 4, "observed": [1, 2, 0, 1]}
    solution = solved(**laws, assume=["A > 0"])
    assert solution.numbers() == pytest.approx({"observed.statistic": 4, "observed.p_value": stats.norm.sf(2)})
    assert "0.02275" in solution.latex()
    either = solved(**laws).numbers()
    assert "observed.p_value" not in either and either["observed.p_value_two_sided"] == pytest.approx(
        2 * stats.norm.sf(2)
    )


def test_a_table_s_minimax_choice_may_mix_its_actions():
    solution = solved(costs=[[0, 3], [1, 0], [2, 2]], ask=["minimax"])
    found = solution.numbers()
    assert [found[f"minimax.{name}"] for name in ("action", "risk", "chance.0", "prior.0")] == pytest.approx(
        [1, 0.75, 0.25, 0.75]
    )
    assert "least favourable" in solution.latex()


def test_minimax_among_classes_equalises_their_errors():
    found = solved(hypotheses=["N(-2, 1)", "N(0, 1)", "N(2, 1)"], ask=["minimax"]).numbers()
    edge = optimize.brentq(lambda t: 2 * stats.norm.sf(t) - stats.norm.cdf(t - 2), 0, 2)
    assert found["minimax.risk"] == pytest.approx(2 * stats.norm.sf(edge), rel=1e-7)
    assert found["minimax.prior.1"] == pytest.approx(1 / (1 + 2 * np.exp(2 - 2 * edge)), abs=1e-3)


@pytest.mark.parametrize(
    ("h0", "h1", "laws"),
    [
        ("Exponential(rate=2)", "Exponential(rate=1)", (stats.expon(scale=0.5), stats.expon())),
        ("N(0, 1)", "N(0, 4)", (stats.norm(), stats.norm(0, 2))),
        ("U(0, 1)", "U(0, 2)", (stats.uniform(), stats.uniform(0, 2))),
    ],
)
def test_the_error_has_a_formula_at_every_prior(h0, h1, laws):
    solution = solved(h0=h0, h1=h1, priors=["1 - p", "p"])
    x = (np.arange(-200_000, 200_000) + 0.5) * 1e-4
    for prior in (0.1, 0.5, 0.9):
        least = 1e-4 * np.minimum((1 - prior) * laws[0].pdf(x), prior * laws[1].pdf(x)).sum()
        assert float(solution.formulas["map.error"].subs("p", prior)) == pytest.approx(least, rel=1e-6)
    assert solution.latex()
