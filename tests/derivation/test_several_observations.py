"""The formulas for samples, signals and vectors against seeded simulation."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats

from derive import Problem
from derive.derivation import derive
from derive.model.problem import put_values
from derive.model.symbols import DATA

DRAWS = 40_000
K = np.arange(4)


def iid(h0, h1, law0, law1, **keys):
    return {"h0": h0, "h1": h1, "samples": "n", **keys, "values": {"n": 4, **keys.get("values", {})}}, law0, law1


def vectors(mean0, covariance0, mean1, covariance1):
    keys = {"h0": f"N({mean0}, {covariance0})", "h1": f"N({mean1}, {covariance1})"}
    return keys, stats.multivariate_normal(mean0, covariance0), stats.multivariate_normal(mean1, covariance1)


PROBLEMS = [
    iid("N(0, 1)", "N(m, 1)", stats.norm(), stats.norm(-0.5), values={"m": -0.5}),
    iid("N(1, 1)", "N(0, 3)", stats.norm(1), stats.norm(0, 3**0.5)),
    iid("Exp(2)", "Exp(1)", stats.expon(0, 0.5), stats.expon()),
    iid("Rayleigh(scale=2)", "Rayleigh(scale=1.5)", stats.rayleigh(0, 2), stats.rayleigh(0, 1.5)),
    iid("Laplace(loc=1, scale=1)", "Laplace(loc=1, scale=2)", stats.laplace(1), stats.laplace(1, 2)),
    iid("Pareto(scale=2, shape=3)", "Pareto(scale=2, shape=2)", stats.pareto(3, 0, 2), stats.pareto(2, 0, 2)),
    iid("Weibull(shape=3, scale=1)", "Weibull(shape=3, scale=1.2)", stats.weibull_min(3), stats.weibull_min(3, 0, 1.2)),
    iid("LogNormal(mu=0, sigma=1)", "LogNormal(mu=0, sigma=2)", stats.lognorm(1), stats.lognorm(2)),
    iid("Beta(1, 2)", "Beta(1, 4)", stats.beta(1, 2), stats.beta(1, 4)),
    iid("Density(2x, 0, 1)", "Density(3x^2, 0, 1)", stats.beta(2, 1), stats.beta(3, 1)),
    iid("U(0, 1)", "U(0, 1.2)", stats.uniform(), stats.uniform(0, 1.2)),
    iid("U(-1.2, 1.2)", "U(-1, 1)", stats.uniform(-1.2, 2.4), stats.uniform(-1, 2)),
    iid("U(0, 1)", "U(0.1, 1.1)", stats.uniform(), stats.uniform(0.1)),
    iid("0.2 + Exp(1)", "Exp(1)", stats.expon(0.2), stats.expon()),
    iid("Poisson(2)", "Poisson(1)", stats.poisson(2), stats.poisson(1)),
    iid("Mass(2^x exp(-2)/factorial(x), 0, oo)", "Poisson(3)", stats.poisson(2), stats.poisson(3)),
    iid("Mass((1/2)^(x + 1), 0, oo)", "Mass((2/3)^x/3, 0, oo)", stats.geom(1 / 2, -1), stats.geom(1 / 3, -1)),
    iid("Table({0: 0.7, 1: 0.3})", "Table({0: 0.4, 1: 0.6})", stats.bernoulli(0.3), stats.bernoulli(0.6)),
    iid(
        "N(0, 2)",
        "N(A*0.8^k, 2)",
        stats.norm(0, 2**0.5),
        stats.norm(1.5 * 0.8**K, 2**0.5),
        index="k",
        values={"A": 1.5},
    ),
    iid("N(k/3, 1)", "N(cos(k), 1)", stats.norm(K / 3), stats.norm(np.cos(K)), index="k"),
    iid("N(0, 1 + k)", "N(1, 1 + k)", stats.norm(0, (1 + K) ** 0.5), stats.norm(1, (1 + K) ** 0.5), index="k"),
    iid("Poisson(1 + k)", "Poisson(1.5(1 + k))", stats.poisson(1 + K), stats.poisson(1.5 * (1 + K)), index="k"),
    vectors([0, 0], [[2, 1], [1, 2]], [1, -1], [[2, 1], [1, 2]]),
    vectors([0, 0], [[4, 2], [2, 4]], [1, -1], [[2, 1], [1, 2]]),
    vectors([0, 0], [[1, 0], [0, 1]], [0, 0], [[2, 1], [1, 2]]),
]


def simulated(law, law0, law1):
    vector = hasattr(law, "cov")
    data = law.rvs(DRAWS if vector else (DRAWS, 4), random_state=7)
    logs = [(one.logpmf if hasattr(one, "pmf") else one.logpdf)(data) for one in (law0, law1)]
    return data, np.round(logs[1] - logs[0] if vector else (logs[1] - logs[0]).sum(axis=1), 10)


@pytest.mark.parametrize(("keys", "law0", "law1"), PROBLEMS, ids=[f"{p[0]['h0']} {p[0]['h1']}" for p in PROBLEMS])
def test_formulas_agree_with_simulation(keys, law0, law1):
    problem = Problem(**keys)
    test, own = derive(problem).case_at(problem.values), problem.own

    def value(formula, at):
        return float(put_values(formula, problem.values).doit().subs(at).evalf(20))

    (data, llr0), (_, llr1) = (simulated(law, law0, law1) for law in (law0, law1))
    observed = {DATA[place]: sp.Rational(float(entry)) for place, entry in enumerate(data[0])}
    assert value(test.llr, observed) == pytest.approx(llr0[0], abs=1e-8)
    for gamma in (-1.03, 0.11, 0.93):
        t = sp.Float(value(test.threshold, {own.gamma: gamma}), 20)
        assert (test.direction * (value(test.statistic, observed) - t) >= 0) == (llr0[0] >= gamma)
        assert value(test.pfa, {own.t: t}) == pytest.approx(np.mean(llr0 >= gamma), abs=0.01)
        assert value(test.pd, {own.t: t}) == pytest.approx(np.mean(llr1 >= gamma), abs=0.01)
    if test.auc is not None:
        assert value(test.auc, {}) == pytest.approx(stats.mannwhitneyu(llr1, llr0).statistic / DRAWS**2, abs=0.01)


def test_a_known_signal_is_assumed_not_to_vanish():
    derivation = derive(Problem(h0="N(0, 1)", h1="N(s[k], 1)", samples="n", index="k"))
    (condition,) = derivation.adopted
    assert put_values(condition, {"n": sp.S(2), "s": (sp.S(0), sp.S(1))})
    assert not put_values(condition, {"n": sp.S(2), "s": (sp.S(0), sp.S(0))})
