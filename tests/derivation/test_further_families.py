"""Whole problems in the t, F, counting and other later families, against SciPy's laws."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from derive import InputError, Problem, solve
from derive.estimation.univariate import estimate
from derive.model.families import FAMILIES

LEVEL = 0.05


def lot(total, good, draws):
    return f"Hypergeometric(population={total}, successes={good}, draws={draws})"


def best_power(under0, under1):
    """The randomised Neyman-Pearson test, outcome by outcome."""
    order = np.argsort(-np.arctan2(under1, under0))
    return np.interp(LEVEL, np.append(0, np.cumsum(under0[order])), np.append(0, np.cumsum(under1[order])))


@pytest.mark.parametrize(
    "h0, h1, under0, under1",
    [
        ("F(3, 9)", "NoncentralF(3, 9, 7)", stats.f(3, 9), stats.ncf(3, 9, 7)),
        ("F(5, 8)", "3*F(5, 8)", stats.f(5, 8), stats.f(5, 8, scale=3)),
        ("StudentT(6)", "NoncentralT(6, 2)", stats.t(6), stats.nct(6, 2)),
        ("Gumbel(0, 2)", "Gumbel(3, 2)", stats.gumbel_r(0, 2), stats.gumbel_r(3, 2)),
        ("Triangular(0, 0, 1)", "Triangular(0, 0.7, 1)", stats.triang(0), stats.triang(0.7)),
        ("Nakagami(m=2, omega=1)", "Nakagami(m=2, omega=4)", stats.nakagami(2), stats.nakagami(2, scale=2)),
        ("InvGamma(shape=3, scale=1)", "InvGamma(shape=3, scale=2)", stats.invgamma(3), stats.invgamma(3, scale=2)),
    ],
)
def test_a_rising_ratio_gives_a_test_on_x_with_formulas(h0, h1, under0, under1):
    solution = solve(Problem(h0=h0, h1=h1, false_alarm=LEVEL))
    numbers = solution.numbers()
    assert str(solution.statistic) == "x" and solution.roc is not None
    assert numbers["neyman_pearson.threshold"] == pytest.approx(under0.isf(LEVEL))
    assert numbers["neyman_pearson.pd"] == pytest.approx(under1.sf(under0.isf(LEVEL)))


@pytest.mark.parametrize("null, alternative", [((30, 4, 8), (30, 12, 8)), ((5000, 20, 200), (5000, 70, 200))])
def test_a_lot_is_judged_by_its_count_however_large(null, alternative):
    solution = solve(Problem(h0=lot(*null), h1=lot(*alternative), false_alarm=LEVEL))
    masses = (stats.hypergeom(*law).pmf(np.arange(null[2] + 1)) for law in (null, alternative))
    assert str(solution.statistic) == "x" and "withheld" not in solution.method
    assert solution.numbers()["neyman_pearson.pd"] == pytest.approx(best_power(*masses))


@pytest.mark.parametrize("shares", [[0.1, 0.3, 0.6], [0.1, 0.54, 0.36], [0, 0.5, 0.5]])
def test_counts_in_cells(shares):
    solution = solve(Problem(h0="Multinomial(7, [.5, .3, .2])", h1=f"Multinomial(7, {shares})", false_alarm=LEVEL))
    counts = [row for row in product(range(8), repeat=3) if sum(row) == 7]
    masses = (stats.multinomial(7, law).pmf(counts) for law in ([0.5, 0.3, 0.2], shares))
    assert solution.numbers()["neyman_pearson.pd"] == pytest.approx(best_power(*masses))
    assert np.isnan(solution.functions().llr([1, 2, 3]))


def test_cells_may_hold_parameters_but_the_trials_must_agree():
    problem = Problem(h0="Multinomial(n, [p^2, 2p(1 - p), (1 - p)^2])", h1="Multinomial(n, [a, b, c])")
    assert [symbol.name for symbol in problem.parameters] == list("abcnp")
    with pytest.raises(InputError, match="same observation"):
        Problem(h0="Multinomial(4, [.5, .5])", h1="Multinomial(5, [.5, .5])")


def test_a_document_defines_the_tails_that_it_uses():
    text = solve(Problem(h0="F(a, b)", h1="NoncentralF(a, b, c)")).latex()
    assert "upper tail of the noncentral $F$ law" in text and "Kummer" in text


def test_f_before_a_bracket_is_still_a_factor():
    assert str(Problem(h0="N(0, 1)", h1="N(F(1 - p), 1)").hypotheses[1].arguments[0]) == "F*(1 - p)"


@pytest.mark.parametrize(
    "name, truth, known",
    [
        ("Triangular", (1, 1, 5), ()),
        ("Hypergeometric", (60, 15, 12), ("successes", "draws")),
    ],
)
def test_a_fit_is_near_the_truth_and_at_least_as_likely(name, truth, known):
    family = FAMILIES[name]

    def law(arguments):
        word, keywords = family.scipy(*arguments)
        return getattr(stats, word)(**keywords)

    def likelihood(arguments):
        return (law(arguments).logpmf if family.discrete else law(arguments).logpdf)(x).sum()

    x = law(truth).rvs(400, random_state=1).astype(float)
    found = list(estimate(family, x, {word: truth[family.parameters.index(word)] for word in known}).values())
    assert found == pytest.approx(truth, rel=0.15) and likelihood(found) >= likelihood(truth) - 1e-9
