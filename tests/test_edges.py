"""Inputs at which other libraries overflow, underflow or misread a name, against mpmath."""

import mpmath as mp
import pytest
import sympy as sp
from scipy import stats

import derive

pytestmark = pytest.mark.filterwarnings("error")


def solve(**keys):
    return derive.solve(derive.Problem(**keys))


def close(wanted):
    return pytest.approx(float(wanted), rel=1e-9, abs=0)


def test_a_far_gaussian_tail():
    assert solve(h0="N(0, 1)", h1="N(60, 1)").numbers()["ml.pmiss"] == close(mp.ncdf(-30))


@pytest.mark.parametrize("n", [200, 10**6])
def test_a_gamma_law_of_a_large_shape(n):
    found = solve(h0="Exp(1)", h1="Exp(0.99)", samples="n", values={"n": n}).numbers()
    assert found["ml.pfa"] == pytest.approx(stats.gamma.sf(n * float(mp.log(mp.mpf(100) / 99)) * 100, n), rel=1e-8)


def test_thousands_of_samples_do_not_underflow():
    module = solve(h0="N(0, 1)", h1="N(0.1, 1)", samples=2000).functions()
    assert module.llr([3.0] * 2000) == close(2000 * (0.3 - 0.005))


def test_a_tiny_miss_probability_under_a_noncentral_law():
    found = solve(h0="ChiSquared(2)", h1="NoncentralChiSquared(2, 900)", false_alarm=1e-6).numbers()
    edge = -2 * mp.log(mp.mpf(10) ** -6)
    wanted = mp.fsum(
        mp.exp(-450) * mp.mpf(450) ** k / mp.factorial(k) * mp.gammainc(k + 1, 0, edge / 2, True) for k in range(400)
    )
    assert found["neyman_pearson.pmiss"] == close(wanted)


def test_a_tiny_level_for_a_rare_count():
    found = solve(h0="Binomial(10000, 4e-5)", h1="Binomial(10000, 2e-3)", false_alarm=1e-20).numbers()
    p = mp.mpf(4) / 100_000
    tails = [mp.fsum(mp.binomial(10000, k) * p**k * (1 - p) ** (10000 - k) for k in range(t, 60)) for t in range(40)]
    first = next(t for t, tail in enumerate(tails) if tail <= 1e-20)
    assert found["unrandomised.threshold"] == first and found["unrandomised.pfa"] == close(tails[first])


def test_an_exact_tie_goes_to_h1():
    found = solve(h0="Binomial(30, 0.3)", h1="Binomial(30, 0.7)").numbers()
    assert found["ml.threshold"] == 15 and found["ml.pfa"] == close(stats.binom.sf(14, 30, 0.3))


@pytest.mark.parametrize("name", ["E", "I", "N", "Q", "S", "t", "gamma", "beta", "lambda"])
def test_any_name_is_a_parameter(name):
    solution = solve(h0="N(0, 1)", h1=f"N({name}, 1)", values={name: 2})
    assert solution.numbers()["ml.pd"] == close(mp.ncdf(1))
    assert float(solution.auc.subs(sp.Symbol(name), 2)) == close(mp.ncdf(mp.sqrt(2)))


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_numeric_route_at_any_scale(unit):
    def area(unit):
        return solve(h0=f"N(0, {unit}^2)", h1=f"Logistic({unit}, {unit}) + U(0, {unit})").numbers()["auc"]

    assert area(unit) == pytest.approx(area(1), rel=1e-7)


@pytest.mark.parametrize(
    ("h0", "h1", "values", "power"),
    [
        ("N(0, 1)", "Normal(mean=1, sd=|g|)", {"g": -1}, stats.norm.sf(stats.norm.isf(0.1) - 1)),
        ("Exp(1)", "Exp(a/b)", {"a": -1, "b": -2}, 0.1**0.5),
        ("Exp(1)", "Exp(1)/g", {"g": 0.5}, 0.1**0.5),
        ("N(0, 1)", "Normal(mean=1000, sd=0.05)", {}, 1),
        ("N(0, 1)", "Normal(mean=1e9, sd=0.05)", {}, 1),
        ("Exp(1)", "Gamma(shape=1e9, scale=1/2)", {}, 1),
        ("Poisson(2)", "1000 - Mass(1/9, 1, 9)", {}, 1),
        ("U(0, 1)", "sqrt(a)*U(0, 1)", {"a": 4}, 0.55),
        ("Beta(1/16, 1)", "Beta(1/8, 1)", {}, 1 - 0.9**2),
    ],
)
def test_negative_factors_poles_and_vast_numbers_are_worked_through(h0, h1, values, power):
    solution = derive.solve(derive.Problem(h0=h0, h1=h1, values=values, false_alarm=0.1))
    assert solution.numbers()["neyman_pearson.pd"] == pytest.approx(power)
    assert "withheld" not in solution.method
    assert "Neyman" in solution.latex()


def test_a_flat_ratio_of_samples_keeps_its_formulas():
    solution = derive.solve(derive.Problem(h0="1/2 + Exp(1)", h1="1/a + Exp(1)", samples=3, values={"a": 2.5}))
    assert solution.auc is not None
    # H1 is certain if the least sample is below 1/2, and otherwise the ranking is a guess.
    assert solution.numbers()["auc"] == pytest.approx(1 - stats.expon.sf(0.1) ** 3 / 2)


def test_a_large_rate_beside_a_gamma_constant_keeps_its_formulas():
    solution = derive.solve(derive.Problem(h0="Gamma(shape=1/3, rate=2e6)", h1="Gamma(shape=1/3, rate=1e6)"))
    (t,) = solution.pfa.free_symbols
    assert float(solution.pfa.subs(t, 1e-6)) == pytest.approx(stats.gamma.sf(1e-6, 1 / 3, scale=5e-7))


def test_a_million_samples_of_a_noncentral_statistic_keep_their_formulas():
    n, mean, variance = 10**6, 0.001, 1.001
    solution = derive.solve(derive.Problem(h0="N(0, 1)", h1=f"N({mean}, {variance})", samples=n, false_alarm=0.1))
    centre = mean / (variance - 1)
    t = stats.ncx2.isf(0.1, n, n * centre**2)
    power = stats.ncx2.sf(t / variance, n, n * (centre + mean) ** 2 / variance)
    assert solution.method["pd"] == "closed form"
    assert solution.numbers()["neyman_pearson.pd"] == pytest.approx(power)


def test_the_best_threshold_lets_through_outcomes_that_h0_all_but_rules_out():
    module = solve(h0="Poisson(2)", h1="1000 - Mass(1/9, 1, 9)").functions()
    assert module.threshold_for(0.1) == close(-mp.log(9) - stats.poisson.logpmf(991, 2))


def test_a_whole_power_of_a_negative_parameter():
    module = solve(h0="Bernoulli(p^2)", h1="Bernoulli(1/2)").functions()
    assert module.pfa(0, p=-0.9) == close(1 - 0.81) and module.pfa([0, 1], p=-0.9)[0] == close(1 - 0.81)


def test_values_that_round_off_an_edge_between_cases_stay_on_it():
    module = solve(h0="Normal(mean=1, sd=2 + a)", h1="Normal(mean=a, sd=s + r)").functions()
    values = {"a": 1 / 7, "r": 29 / 7, "s": -2}
    assert values["r"] + values["s"] > 2 + values["a"] and module.direction(**values) == -1
    wanted = stats.norm.logpdf(0.7, 1 / 7, 15 / 7) - stats.norm.logpdf(0.7, 1, 15 / 7)
    assert module.llr(0.7, **values) == close(wanted) and module.llr([0.7], **values)[0] == close(wanted)


def test_a_roc_with_a_pole_at_its_end_reaches_1():
    module = solve(h0="Pareto(scale=2, shape=2)", h1="Rayleigh(scale=1)").functions()
    assert module.roc(1.0) == 1 and module.roc(0.75) == close(stats.rayleigh.cdf(4))


def test_measured_exponents_keep_their_formulas():
    solution = solve(h0="Pareto(scale=2, shape=2.23957)", h1="Pareto(scale=3, shape=1.25907)")
    wanted = stats.pareto.sf(stats.pareto.isf(0.1, 2.23957, scale=2), 1.25907, scale=3)
    assert float(solution.roc.subs("P_FA", 0.1)) == close(wanted)


@pytest.mark.parametrize("base", [12, sp.Rational(2, 45), 360, sp.Rational(50, 3)])
@pytest.mark.parametrize("top", [125907, -125907, 500001])
def test_a_deep_root_is_short_and_keeps_its_value(base, top):
    power = base ** sp.Rational(top, 223957)
    assert len(str(power)) < 100 and float(power) == close(float(base) ** (top / 223957))
