"""Pairs that textbooks set, with the power at the level 0.1 as one would work it out by hand."""

import numpy as np
import pytest
from scipy import optimize, stats

import derive

LEVEL = 0.1


def upper(null, alternative):
    return alternative.sf(null.isf(LEVEL))


def lower(null, alternative):
    return alternative.cdf(null.ppf(LEVEL))


def randomised(null, alternative):
    edge = null.isf(LEVEL)
    return alternative.sf(edge) + alternative.pmf(edge) * (LEVEL - null.sf(edge)) / null.pmf(edge)


def about_one():
    """A half-normal law against an exponential one wins on an interval round 1."""
    half = optimize.brentq(lambda d: stats.expon.cdf(1 + d) - stats.expon.cdf(1 - d) - LEVEL, 0, 1)
    return stats.halfnorm.cdf(1 + half) - stats.halfnorm.cdf(1 - half)


def exponential_against_normal(mean, centre, sd):
    """L is a parabola over x > 0, so H1's region is an interval round its top, and all of x < 0."""
    null, alternative, top = stats.expon(0, mean), stats.norm(centre, sd), centre + sd**2 / mean
    half = optimize.brentq(lambda d: null.cdf(top + d) - null.cdf(top - d) - LEVEL, 0, 1e4, xtol=1e-14)
    return alternative.cdf(0) + alternative.cdf(top + half) - alternative.cdf(max(top - half, 0))


ROOT_3 = 3**0.5
PAIRS = {
    "Laplace scale": ("Laplace(0, 1)", "Laplace(0, 2)", 6, upper(stats.gamma(6), stats.gamma(6, 0, 2))),
    "Pareto shape": (
        "Pareto(scale=2, shape=1)",
        "Pareto(scale=2, shape=3)",
        5,
        lower(stats.gamma(5), stats.gamma(5, 0, 1 / 3)),
    ),
    "uniform end": ("U(0, 1)", "U(0, 5/4)", 7, 1 - (1 - LEVEL) * 0.8**7),
    "binomial batches": (
        "Binomial(5, 0.2)",
        "Binomial(5, 0.4)",
        4,
        randomised(stats.binom(20, 0.2), stats.binom(20, 0.4)),
    ),
    "Weibull scale": (
        "Weibull(shape=3, scale=1)",
        "Weibull(shape=3, scale=1.5)",
        4,
        upper(stats.gamma(4), stats.gamma(4, 0, 1.5**3)),
    ),
    "uniform of equal variance": (
        "N(0, 1)",
        "U(-sqrt(3), sqrt(3))",
        None,
        1 - stats.norm.isf(LEVEL / 2 + stats.norm.sf(ROOT_3)) / ROOT_3,
    ),
    "logistic shift": ("Logistic(0, 1)", "Logistic(2, 1)", None, upper(stats.logistic(), stats.logistic(2))),
    "half-normal": ("Exp(1)", "Density(sqrt(2/pi)*exp(-x^2/2), 0, oo)", None, about_one()),
    "complex energy": ("CN(0, 1)", "CN(0, 3)", 8, upper(stats.gamma(8), stats.gamma(8, 0, 3))),
    "Cauchy scale": ("Cauchy(0, 1)", "Cauchy(0, 4)", None, upper(stats.halfcauchy(), stats.halfcauchy(0, 4))),
}


@pytest.mark.parametrize("name", PAIRS)
def test_the_power_is_right_and_the_rates_have_formulas(name):
    h0, h1, samples, power = PAIRS[name]
    solution = derive.solve(derive.Problem(h0=h0, h1=h1, samples=samples, false_alarm=LEVEL))
    assert solution.numbers()["neyman_pearson.pd"] == pytest.approx(power, rel=1e-9)
    assert solution.pfa is not None and solution.pd is not None and "withheld" not in solution.method


@pytest.mark.parametrize(("mean", "centre", "sd"), [(0.284, -2, 1.15), (1.338, -0.35, 1.862), (2.773, 0.52, 2.679)])
def test_awkward_decimals_keep_their_formulas(mean, centre, sd):
    solution = derive.solve(derive.Problem(h0=f"Exponential(mean={mean})", h1=f"Normal(mean={centre}, sd={sd})"))
    assert solution.roc is not None
    assert solution.functions().roc(LEVEL) == pytest.approx(exponential_against_normal(mean, centre, sd), rel=1e-9)


PARABOLA = "Density(3/4*(1 - x^2), -1, 1)"


@pytest.mark.parametrize(
    ("h0", "h1"),
    [
        ("Density(2x, 0, 1)", PARABOLA),
        (PARABOLA, "U(0, 2)"),
        (PARABOLA, "Cauchy(0, 1)"),
        (PARABOLA, "Beta(2, 3)"),
        (PARABOLA, "U(0, 1) + U(0, 1)"),
        ("Density(3/2*x^2, -1, 1)", "Density((1 + x)/2, -1, 1)"),
        ("Density((1 + x)/2, -1, 1)", "Density(3/2*x^2, -1, 1)"),
        ("Density(|x|, -1, 1)", "Density(3/32*(4 - x^2), -2, 2)"),
        ("U(-2, 1)", "Density(1/(pi*sqrt(1 - x^2)), -1, 1)"),
        ("Exp(5)", "N(-1, 3)"),
        ("Exp(rate=a)", "N(0, s^2)"),
    ],
)
def test_roots_of_quadratics_pass_the_check(h0, h1):
    solution = derive.solve(derive.Problem(h0=h0, h1=h1))
    assert solution.pfa is not None and "withheld" not in solution.method


@pytest.mark.parametrize("sd", [0.5, 5, 20, 40])
def test_the_roc_holds_where_a_term_of_it_would_overflow(sd):
    module = derive.solve(derive.Problem(h0="Exp(rate=1)", h1="N(0, s^2)")).functions()
    expected = exponential_against_normal(1, 0, sd)
    assert module.roc(LEVEL, s=sd) == pytest.approx(expected, rel=1e-9)


def test_a_roc_from_an_array_is_the_roc_of_each_level():
    module = derive.solve(derive.Problem(h0="Cauchy(a, 1)", h1="Cauchy(b, 1)", assume=["b > a"])).functions()
    levels = np.logspace(-14, 0, 60)
    together = module.roc(levels, a=3, b=5)
    assert together == pytest.approx([module.roc(float(level), a=3, b=5) for level in levels], abs=1e-11)
    assert together.min() >= 0
