import math

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, optimize, special, stats

import derive


def solved(h0, h1, ask=("bounds",), **keys):
    return derive.solve(derive.Problem(h0=h0, h1=h1, ask=list(ask), **keys))


def total(function, law):
    if hasattr(law, "pmf"):
        return function(np.arange(law.support()[0], min(law.support()[1], 200) + 1)).sum()
    return integrate.quad(function, *law.support(), epsabs=1e-12, limit=200)[0]


def log_density(law, x):
    return law.logpmf(x) if hasattr(law, "pmf") else law.logpdf(x)


PAIRS = {
    "counts": ("Poisson(a)", "Poisson(b)", stats.poisson(2), stats.poisson(3), True),
    "shapes": ("Gamma(shape=a, rate=1)", "Gamma(shape=b, rate=2)", stats.gamma(2), stats.gamma(3, scale=0.5), True),
    "normals": ("N(0, a)", "N(1, b)", stats.norm(0, 2**0.5), stats.norm(1, 3**0.5), True),
    "trials": ("Binomial(9, 1/b)", "Binomial(9, a/b)", stats.binom(9, 1 / 3), stats.binom(9, 2 / 3), True),
    "unlike": ("Logistic(0, a)", "N(1, b)", stats.logistic(0, 2), stats.norm(1, 3**0.5), False),
}


@pytest.mark.parametrize("name", PAIRS)
def test_divergences_and_bounds_agree_with_quadrature(name):
    h0, h1, first, second, closed = PAIRS[name]
    keys = {"samples": "n", "assume": ["b > a"], "values": {"a": 2, "b": 3, "n": 4}, "priors": [0.55, 0.45]}
    solution = solved(h0, h1, **keys)

    def divergence(p, q):
        return 4 * total(lambda x: np.exp(log_density(p, x)) * (log_density(p, x) - log_density(q, x)), p)

    def bound(s):
        overlap = total(lambda x: np.exp((1 - s) * log_density(first, x) + s * log_density(second, x)), first)
        return 0.55 ** (1 - s) * 0.45**s * overlap**4

    best = optimize.minimize_scalar(bound, bounds=(0, 1), options={"xatol": 1e-9})
    expected = {"kl.01": divergence(first, second), "kl.10": divergence(second, first)}
    expected |= {"bhattacharyya.bound": bound(0.5), "chernoff.bound": best.fun, "chernoff.s": best.x}
    found = solution.numbers()
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-6)
    assert found["map.error"] < found["chernoff.bound"] and not solution.answers.unconfirmed(solution.problem.values)
    for key in ("kl.01", "kl.10", "bhattacharyya.bound") if closed else ():
        assert float(solution.formulas[key].subs(keys["values"])) == pytest.approx(expected[key])


def test_a_divergence_is_infinite_where_the_supports_or_the_tails_differ():
    uniform = solved("U(0, 1)", "U(0, 2)", samples=3)
    assert uniform.formulas["kl.10"] == sp.oo and uniform.numbers()["kl.01"] == pytest.approx(3 * math.log(2))
    assert uniform.numbers()["chernoff.bound"] == pytest.approx(1 / 16)
    for h0, h1 in (
        ("Cauchy(0, 1)", "Laplace(0, 1)"),
        ("N(0, 1)", "U(-50, 50)"),
        ("Poisson(1)", "Binomial(30, 0.03)"),
    ):
        assert solved(h0, h1).numbers()["kl.01"] == math.inf


def test_counts_in_cells_are_trials():
    found = solved("Multinomial(6, [0.5, 0.3, 0.2])", "Multinomial(6, [0.2, 0.3, 0.5])").numbers()
    assert found["kl.01"] == pytest.approx(6 * stats.entropy([0.5, 0.3, 0.2], [0.2, 0.3, 0.5]))


def test_the_normal_approximation_takes_the_statistics_own_moments():
    keys = {"samples": "n", "values": {"n": 20}, "false_alarm": 0.05, "power": 0.9}
    found = solved("Exponential(mean=3)", "Exponential(mean=2)", ["clt"], **keys).numbers()

    def power(n):
        return stats.norm(2 * n, 2 * n**0.5).cdf(stats.norm(3 * n, 3 * n**0.5).ppf(0.05))

    assert found["clt.pd"] == pytest.approx(power(20))
    assert found["clt.samples_needed"] == next(n for n in range(1, 999) if power(n) >= 0.9)
    found = solved("ChiSquared(40)", "NoncentralChiSquared(40, 15)", ["clt"], false_alarm=0.01).numbers()
    assert found["clt.pd"] == pytest.approx(stats.norm(55, 140**0.5).sf(stats.norm(40, 80**0.5).isf(0.01)))


def test_there_is_no_normal_approximation_without_a_variance():
    solution = solved("U(0, 1)", "U(0, 2)", ["clt"], samples=3, false_alarm=0.1)
    assert "clt.pd" not in solution.numbers() and "no normal approximation" in solution.markdown()


def test_the_union_bound_adds_the_errors_of_the_pairs():
    laws, priors = [stats.expon(scale=mean) for mean in (1, 2, 5)], [0.5, 0.3, 0.2]
    hypotheses = [f"Exponential(mean={mean})" for mean in (1, 2, 5)]
    solution = derive.solve(derive.Problem(hypotheses=hypotheses, priors=priors, ask=["bounds"]))
    pairs = ((0, 1), (0, 2), (1, 2))
    expected = total(lambda x: sum(min(priors[k] * laws[k].pdf(x) for k in pair) for pair in pairs), laws[0])
    assert [solution.numbers()["union.bound"], float(solution.formulas["union.bound"])] == pytest.approx([expected] * 2)


def test_a_simulation_is_seeded_and_drawn_in_the_plane():
    keys = {"h0": "N([0, 0], diag(1, 1))", "h1": "N([2, 0], diag(1, 1))", "ask": ["map", "simulate"]}
    solution, exact = derive.solve(derive.Problem(**keys)), special.ndtr(-1)
    found = solution.numbers()
    assert found == derive.solve(derive.Problem(**keys)).numbers()
    assert found["simulation.map.error.se"] == pytest.approx((exact * (1 - exact) / 200_000) ** 0.5, rel=0.02)
    assert 0 < abs(found["simulation.map.error"] - exact) < 4 * found["simulation.map.error.se"]
    assert "draws of each class" in solution.latex()
