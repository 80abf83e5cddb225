"""Where the ratio is constant over a stretch of a continuous statistic, the statistic breaks the tie."""

import numpy as np
import pytest
from scipy import optimize, stats

import derive

DATA = [0.48, 0.2, 0.31, 0.07]
# The keys, the law of the statistic under each hypothesis, the test's direction, and the observed statistic.
PROBLEMS = {
    "wider": (
        {"h0": "U(0, 1/2)", "h1": "U(0, 3/5)", "samples": 4, "observed": DATA},
        *(stats.powerlaw(4, scale=end) for end in (0.5, 0.6)),
        1,
        0.48,
    ),
    "narrower": (
        {"h0": "U(0, 1)", "h1": "U(0, 4/5)", "samples": 4, "observed": DATA},
        *(stats.powerlaw(4, scale=end) for end in (1, 0.8)),
        -1,
        0.48,
    ),
    "laplace": (
        {"h0": "Laplace(0, 1)", "h1": "Laplace(1, 1)", "observed": 2.5},
        stats.laplace(),
        stats.laplace(1),
        1,
        2.5,
    ),
    "delayed": ({"h0": "Exp(1)", "h1": "1 + Exp(1)", "observed": 3.5}, stats.expon(), stats.expon(1), 1, 3.5),
}


@pytest.mark.parametrize("level", [0.05, 0.7])
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_threshold_goes_inside_the_flat(name, level):
    keys, null, other, side, seen = PROBLEMS[name]
    pfa, pd = (law.sf if side > 0 else law.cdf for law in (null, other))
    solution = derive.solve(derive.Problem(**keys, false_alarm=level))
    found, t = solution.numbers(), null.isf(level) if side > 0 else null.ppf(level)
    assert not [key for key in found if key.endswith("randomisation")]
    for test in ("neyman_pearson", "unrandomised"):
        assert [found[f"{test}.{key}"] for key in ("threshold", "pfa", "pd")] == pytest.approx([t, level, pd(t)])
    assert found["observed.p_value"] == pytest.approx(pfa(seen))
    assert found["observed.neyman_pearson"] == (pfa(seen) <= level)
    assert solution.functions().threshold_for(level) == pytest.approx(t)
    balance = optimize.brentq(lambda t: pfa(t) + pd(t) - 1, 0, 5)
    assert (found["minimax.threshold"], found["minimax.risk"]) == pytest.approx((balance, pfa(balance)))
    assert np.isfinite(list(solution.errors().values())).all()


def test_the_document_gives_the_textbook_s_test():
    text = derive.solve(derive.Problem(**PROBLEMS["wider"][0], false_alarm=0.05)).markdown()
    assert "0.4936" in text and "no coin is needed" in text and r"\rho" not in text


def test_a_flat_ratio_on_counts_still_needs_a_coin():
    problem = derive.Problem(h0="Table({0: 1/2, 1: 1/2})", h1="Table({0: 1/3, 1: 1/3, 2: 1/3})", false_alarm=0.1)
    assert derive.solve(problem).numbers()["neyman_pearson.randomisation"] == pytest.approx(0.1)


def test_a_sum_of_clipped_terms_ties_on_continuous_data_and_needs_a_coin():
    # The ratio is at its greatest, e^2, whenever both samples are past 2.
    found = derive.solve(derive.Problem(h0="Laplace(0, 2)", h1="Laplace(2, 2)", samples=2, false_alarm=0.02)).numbers()
    assert found["neyman_pearson.pd"] == pytest.approx(0.02 * np.e**2, rel=1e-5)
    assert found["neyman_pearson.randomisation"] == pytest.approx(0.02 / stats.laplace.sf(1) ** 2, rel=1e-5)
    assert found["unrandomised.pfa"] == pytest.approx(0, abs=1e-9)
