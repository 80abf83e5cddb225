"""The formulas for one observation against brute force on the densities of scipy.stats."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats

from derive import Problem, Unsupported
from derive.derivation import derive
from derive.model.problem import put_values
from derive.model.symbols import X

ALL = "threshold pfa pd roc auc"


def mixture(*parts):
    return stats.Mixture([stats.Normal(mu=mean, sigma=1) for _, mean in parts], weights=[w for w, _ in parts])


def table(masses):
    return stats.rv_discrete(values=(list(masses), list(masses.values())))


# h0, h1, values, the same laws in scipy.stats, and the closed forms that must be found.
PAIRS = [
    ("N(0, s^2)", "N(A, s^2)", {"A": -2, "s": 1.5}, stats.norm(0, 1.5), stats.norm(-2, 1.5), ALL),
    ("Exp(a)", "Exp(b)", {"a": 3, "b": 2}, stats.expon(0, 1 / 3), stats.expon(0, 1 / 2), ALL),
    ("Rayleigh(scale=1)", "Rayleigh(scale=s)", {"s": 2}, stats.rayleigh(), stats.rayleigh(0, 2), ALL),
    ("Gamma(shape=k, rate=1)", "Gamma(shape=k, rate=2)", {"k": 2.5}, stats.gamma(2.5), stats.gamma(2.5, 0, 0.5), ALL),
    ("Gamma(shape=2, rate=1)", "Gamma(shape=3.5, rate=1)", {}, stats.gamma(2), stats.gamma(3.5), ALL),
    (
        "Pareto(scale=2, shape=a)",
        "Pareto(scale=2, shape=1)",
        {"a": 3},
        stats.pareto(3, 0, 2),
        stats.pareto(1, 0, 2),
        ALL,
    ),
    ("Pareto(scale=1, shape=2)", "Pareto(scale=3, shape=2)", {}, stats.pareto(2), stats.pareto(2, 0, 3), ALL),
    (
        "Weibull(shape=k, scale=1)",
        "Weibull(shape=k, scale=2)",
        {"k": 1.5},
        stats.weibull_min(1.5),
        stats.weibull_min(1.5, 0, 2),
        ALL,
    ),
    (
        "LogNormal(mu=0, sigma=1)",
        "LogNormal(mu=m, sigma=1)",
        {"m": 1},
        stats.lognorm(1),
        stats.lognorm(1, 0, np.e),
        ALL,
    ),
    (
        "LogNormal(mu=0, sigma=1)",
        "LogNormal(mu=0, sigma=2)",
        {},
        stats.lognorm(1),
        stats.lognorm(2),
        "threshold pfa pd",
    ),
    ("N(0, 4)", "N(0, 1)", {}, stats.norm(0, 2), stats.norm(), ALL),
    ("N(0, 1)", "N(1, 4)", {}, stats.norm(), stats.norm(1, 2), "threshold pfa pd"),
    ("N(0, 1)", "Laplace(loc=0, scale=2)", {}, stats.norm(), stats.laplace(0, 2), "threshold pfa pd"),
    ("Laplace(loc=0, scale=1)", "Laplace(loc=m, scale=1)", {"m": -1}, stats.laplace(), stats.laplace(-1), ALL),
    ("Laplace(loc=1, scale=1)", "Laplace(loc=1, scale=3)", {}, stats.laplace(1), stats.laplace(1, 3), ALL),
    (
        "Laplace(loc=0, scale=1)",
        "Laplace(loc=1, scale=2)",
        {},
        stats.laplace(),
        stats.laplace(1, 2),
        "threshold pfa pd",
    ),
    ("Logistic(loc=0, scale=1)", "Logistic(loc=2, scale=1)", {}, stats.logistic(), stats.logistic(2), ALL),
    ("Cauchy(loc=0, scale=1)", "Cauchy(loc=1, scale=1)", {}, stats.cauchy(), stats.cauchy(1), "threshold pfa pd"),
    (
        "Cauchy(loc=0, scale=1)",
        "Cauchy(loc=0, scale=3)",
        {},
        stats.cauchy(),
        stats.cauchy(0, 3),
        "threshold pfa pd roc",
    ),
    ("U(0, 1)", "U(0, b)", {"b": 3}, stats.uniform(), stats.uniform(0, 3), ALL),
    ("U(0, 2)", "U(1, 4)", {}, stats.uniform(0, 2), stats.uniform(1, 3), ALL),
    ("U(0, 1)", "U(2, 3)", {}, stats.uniform(), stats.uniform(2), ALL),
    ("U(0, 2)", "Exp(1)", {}, stats.uniform(0, 2), stats.expon(), ALL),
    ("U(-1, 1)", "N(0, 1)", {}, stats.uniform(-1, 2), stats.norm(), ALL),
    ("U(0, 1)", "Beta(2, 2)", {}, stats.uniform(), stats.beta(2, 2), ALL),
    ("Beta(1, 2)", "Beta(2, 1)", {}, stats.beta(1, 2), stats.beta(2, 1), ALL),
    ("U(0, 2)", "U(0, 1) + U(0, 1)", {}, stats.uniform(0, 2), stats.triang(0.5, 0, 2), ALL),
    ("Exp(1)", "Exp(1) + Exp(1)", {}, stats.expon(), stats.gamma(2), ALL),
    ("Rayleigh(scale=1)", "Rice(nu=2, scale=1)", {}, stats.rayleigh(), stats.rice(2), "pfa pd roc auc"),
    (
        "ChiSquared(df=4)",
        "NoncentralChiSquared(df=4, noncentrality=3)",
        {},
        stats.chi2(4),
        stats.ncx2(4, 3),
        "pfa pd roc",
    ),
    ("N(0, 1)", "Mixture([1/2, 1/2], [N(2, 1), N(-2, 1)])", {}, stats.norm(), mixture((0.5, 2), (0.5, -2)), ALL),
    ("N(0, 1)", "Mixture([0.7, 0.3], [N(0, 1), N(2, 1)])", {}, stats.norm(), mixture((0.7, 0), (0.3, 2)), ALL),
    ("N(0, 1)", "N(0, 1)", {}, stats.norm(), stats.norm(), ALL),
    ("Poisson(4)", "Poisson(1)", {}, stats.poisson(4), stats.poisson(1), "threshold pfa pd"),
    ("Geometric(1/2)", "Geometric(1/5)", {}, stats.geom(0.5), stats.geom(0.2), ALL),
    ("Geometric(1/5)", "Geometric(1/2)", {}, stats.geom(0.2), stats.geom(0.5), ALL),
    ("Binomial(20, 0.3)", "Binomial(20, 0.5)", {}, stats.binom(20, 0.3), stats.binom(20, 0.5), ALL),
    ("Binomial(3, 1/2)", "Binomial(5, 1/2)", {}, stats.binom(3, 0.5), stats.binom(5, 0.5), ALL),
    ("Bernoulli(p)", "Bernoulli(q)", {"p": 0.6, "q": 0.1}, stats.bernoulli(0.6), stats.bernoulli(0.1), ALL),
    (
        "Table({0: 0.2, 1: 0.6, 3: 0.2})",
        "Table({0: 0.4, 1: 0.1, 2: 0.1, 3: 0.4})",
        {},
        table({0: 0.2, 1: 0.6, 3: 0.2}),
        table({0: 0.4, 1: 0.1, 2: 0.1, 3: 0.4}),
        ALL,
    ),
]


def brute_force(law0, law1):
    """Under each law, points that carry its mass, their weights, and L there."""
    found = []
    for law in (law0, law1):
        if hasattr(law, "pmf") and not isinstance(law, stats.Mixture):
            x = np.arange(200.0)
            weights, logs = law.pmf(x), (law0.logpmf(x), law1.logpmf(x))
        else:
            grid = (np.arange(20_000) + 0.5) / 20_000
            fine = np.linspace(-12, 12, 40_001)
            x = law.ppf(grid) if hasattr(law, "ppf") else np.interp(grid, law.cdf(fine), fine)
            weights, logs = np.full(x.size, 1 / x.size), (law0.logpdf(x), law1.logpdf(x))
        kept = weights > 0
        found.append((x[kept], weights[kept], np.round(logs[1][kept] - logs[0][kept], 10)))
    return found


@pytest.mark.parametrize(("h0", "h1", "values", "law0", "law1", "closed"), PAIRS, ids=[f"{p[0]} {p[1]}" for p in PAIRS])
def test_formulas_agree_with_brute_force(h0, h1, values, law0, law1, closed):
    problem = Problem(h0=h0, h1=h1, values=values)
    test, own = derive(problem).case_at(problem.values), problem.own
    assert [name for name in closed.split() if getattr(test, name) is None] == []

    def value(formula, symbol=X, at=0):
        return float(put_values(formula, problem.values).subs(symbol, at).evalf(20))

    (x0, mass0, llr0), (_, mass1, llr1) = brute_force(law0, law1)
    for place in (x0.size // 40, x0.size // 3):
        assert value(test.llr, X, sp.Rational(x0[place])) == pytest.approx(llr0[place], abs=1e-8)
    for gamma in (-30, -1.03, -0.21, 0.33, 1.57, 30) if test.threshold is not None else ():
        t = sp.Float(value(test.threshold, own.gamma, gamma), 20)
        assert value(test.pfa, own.t, t) == pytest.approx(mass0[llr0 >= gamma].sum(), abs=2e-4)
        assert value(test.pd, own.t, t) == pytest.approx(mass1[llr1 >= gamma].sum(), abs=2e-4)
        assert value(test.pmiss, own.t, t) == pytest.approx(mass1[llr1 < gamma].sum(), abs=2e-4)
    levels, place = np.unique(-np.concatenate([llr0, llr1]), return_inverse=True)
    pfa = np.r_[0, np.bincount(place[: llr0.size], mass0, levels.size).cumsum()]
    pd = np.r_[0, np.bincount(place[llr0.size :], mass1, levels.size).cumsum()]
    for level in (0.07, 0.41, 0.93) if test.roc is not None else ():
        assert value(test.roc, own.pfa, sp.Rational(str(level))) == pytest.approx(np.interp(level, pfa, pd), abs=1e-3)
    if test.auc is not None:
        assert value(test.auc) == pytest.approx(np.trapezoid(pd, pfa), abs=2e-4)


def test_an_open_sign_splits_into_cases_that_cover_it():
    cases = derive(Problem(h0="Exp(a)", h1="Exp(b)")).cases
    for a, b, direction in ((2, 1, 1), (1, 2, -1), (1, 1, 1)):
        (case,) = (case for case in cases if put_values(sp.And(*case.when), {"a": sp.S(a), "b": sp.S(b)}))
        assert case.direction == direction


def test_too_many_cases_follow_the_values_or_ask_for_an_assumption():
    keys = {"h0": "U(a, b)", "h1": "U(c, d)"}
    with pytest.raises(Unsupported, match="assum"):
        derive(Problem(**keys))
    problem = Problem(**keys, values={"a": 0, "b": 2, "c": 1, "d": 5})
    derivation = derive(problem)
    assert len(derivation.cases) == 1 and derivation.adopted
    assert all(put_values(condition, problem.values) for condition in derivation.adopted)
