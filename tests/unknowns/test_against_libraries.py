"""Tests derived from the likelihood agree with the named tests of SciPy and statsmodels, on random data."""

from importlib import import_module

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats import power, proportion, rates, weightstats

import derive
from benchmarks.sweep import trial

RANDOM = np.random.default_rng(15)
SIDES = {"two-sided": "=", "greater": "<=", "less": ">="}


def solved(**keys):
    return derive.solve(derive.Problem(**keys))


def generated(name):
    return import_module(f"derive.generated.{name}")


@pytest.mark.parametrize("kind", ["unknowns", "groups", "tables", "detectors"])
@pytest.mark.parametrize("seed", range(2, 6))
def test_a_random_problem_agrees_with_its_reference(kind, seed):
    outcome = trial(kind, seed)
    assert outcome.verdict == "right", outcome.detail


def test_the_bundled_modules_take_many_data_sets():
    x, y, z = RANDOM.normal(0.3, 2, (3, 50, 9)), RANDOM.normal(1, 1, (50, 6)), RANDOM.normal(size=9)
    assert np.allclose(generated("t_test").p_value(x, mu_0=0.1), stats.ttest_1samp(x, 0.1, axis=-1).pvalue)
    assert np.allclose(generated("regression_slope").p_value(x[0], z=z), stats.pearsonr(z, x[0], axis=-1).pvalue)
    ratio = stats.f(8, 5).cdf(x[0].var(axis=-1, ddof=1) / y.var(axis=-1, ddof=1))
    assert np.allclose(generated("two_variances").equal_tails_p_value(x[0], y), 2 * np.minimum(ratio, 1 - ratio))
    counts = RANDOM.multinomial(80, shares := np.array([9, 3, 3, 1]) / 16, 50)
    deviance = stats.power_divergence(counts, 80 * shares, axis=-1, lambda_=0).statistic
    assert np.allclose(2 * generated("goodness_of_fit").llr(counts, n=80), deviance)
    x = RANDOM.normal(0, 2, (50, 16))
    periodogram = np.abs(np.fft.fft(x)[:, 2]) ** 2 / 16
    assert np.allclose(generated("unknown_tone").p_value(x, sigma=2), np.exp(-periodogram / 4))


@pytest.mark.parametrize("side", SIDES)
def test_the_sample_size_of_students_test(side):
    size = -0.4 if side == "less" else 0.4
    keys = {"model": "N(mu, s^2)", "h0": f"mu {SIDES[side]} 0", "unknown": ["s"], "samples": "n"}
    needed = solved(**keys, false_alarm=0.05, power=0.9, values={"mu": 2 * size, "s": 2}).numbers()["samples_needed"]
    named = {"greater": "larger", "less": "smaller"}.get(side, side)
    assert needed == np.ceil(power.TTestPower().solve_power(size, alpha=0.05, power=0.9, alternative=named))


def test_two_means_and_their_interval():
    x, y = RANDOM.normal(3, 1, 7).round(3), RANDOM.normal(2, 1, 11).round(3)
    keys = {"model": {"x": "N(a, s^2)", "y": "N(b, s^2)"}, "h0": "a - b = 0.5", "unknown": ["s"], "false_alarm": 0.1}
    numbers = solved(**keys, observed={"x": x.tolist(), "y": y.tolist()}).numbers()
    assert numbers["glrt.p_value"] == pytest.approx(weightstats.ttest_ind(x, y, value=0.5)[1])
    interval = weightstats.CompareMeans.from_data(x, y).tconfint_diff(0.1)
    assert (numbers["interval.lo"], numbers["interval.hi"]) == pytest.approx(interval)


def test_a_linear_model():
    u, v = RANDOM.normal(size=(2, 12)).round(2)
    x = RANDOM.normal(1 + u / 2, 1).round(3)
    keys = {"model": "N(a + b*u[k] + c*v[k], s^2)", "h0": "b = 0 and c = 0", "unknown": ["a", "s"], "index": "k"}
    numbers = solved(**keys, samples=12, observed=x.tolist(), values={"u": u.tolist(), "v": v.tolist()}).numbers()
    fit = sm.OLS(x, sm.add_constant(np.c_[u, v])).fit()
    assert numbers["glrt.p_value"] == pytest.approx(fit.f_pvalue)
    assert [numbers[f"mle.{name}"] for name in "abc"] == pytest.approx(fit.params)
    assert numbers["wilks.p_value"] == pytest.approx(fit.compare_lr_test(sm.OLS(x, np.ones(12)).fit())[1])


def test_a_trend_in_counts():
    x = RANDOM.poisson(np.exp(1 + np.arange(8) / 8))
    keys = {"model": "Poisson(exp(a + b*k))", "h0": "b = 0", "unknown": ["a"], "index": "k", "samples": 8}
    numbers = solved(**keys, observed=x.tolist()).numbers()
    fit = sm.GLM(x, sm.add_constant(np.arange(8.0)), sm.families.Poisson()).fit()
    assert numbers["mle.b"] == pytest.approx(fit.params[1], 1e-5)
    assert numbers["wilks.statistic"] == pytest.approx(fit.null_deviance - fit.deviance)
    assert numbers["wald.p_value"] == pytest.approx(fit.pvalues[1], 1e-4)


def test_two_proportions_and_two_rates():
    model = {"x": "Binomial(30, p)", "y": "Binomial(45, q)"}
    numbers = solved(model=model, h0="p = q", observed={"x": 19, "y": 17}).numbers()
    assert numbers["score.p_value"] == pytest.approx(proportion.proportions_ztest([19, 17], [30, 45])[1])
    assert numbers["conditional.p_value"] == pytest.approx(stats.fisher_exact([[19, 11], [17, 28]]).pvalue)
    numbers = solved(
        model={"x": "Poisson(3*a)", "y": "Poisson(5*b)"}, h0="a = b", observed={"x": 21, "y": 18}
    ).numbers()
    assert numbers["score.p_value"] == pytest.approx(rates.test_poisson_2indep(21, 3, 18, 5, method="score").pvalue)


@pytest.mark.parametrize("count", [0, 15, 36])
def test_the_least_and_greatest_counts_belong_to_the_region(count):
    numbers = solved(model="Binomial(36, p)", h0="p = 0.6", observed=count).numbers()
    k, law = np.arange(37), stats.binom(36, 0.6)
    ratios = stats.binom.logpmf(k, 36, k / 36) - law.logpmf(k)
    assert numbers["glrt.p_value"] == pytest.approx(law.pmf(k[ratios >= ratios[count]]).sum(), rel=1e-10, abs=0)


def test_a_gamma_term_is_known_by_the_normaliser():
    x = stats.invgauss.rvs(0.4, scale=5, size=6, random_state=RANDOM).round(3)
    model = "Density(sqrt(c/(2*pi*x^3))*exp(-c*(x - 2)^2/(8*x)), 0, oo)"
    numbers = solved(model=model, assume=["c > 0"], h0="c >= 8", observed=x.tolist()).numbers()
    assert numbers["glrt.p_value"] == pytest.approx(stats.chi2.sf(8 * np.sum((x - 2) ** 2 / (4 * x)), 6))


@pytest.mark.parametrize("mu", [-9, 9])
def test_a_tiny_miss_probability_keeps_its_digits_on_both_sides(mu):
    numbers = solved(model="N(mu, 1)", h0="mu = 0", samples=4, false_alarm=0.05, values={"mu": mu}).numbers()
    assert numbers["glrt.pmiss"] == pytest.approx(stats.norm.cdf(stats.norm.isf(0.025) - 18), rel=1e-9, abs=0)


@pytest.mark.parametrize("n", [2, 3, 4, 21, 100, 101])
def test_students_tail_is_the_same_for_many_data_sets(n):
    t = np.r_[np.geomspace(1e-2, 1e200, 2000), np.linspace(0, 6, 1000), np.inf]
    assert generated("t_test").pfa(t, mu_0=0, n=n) == pytest.approx(2 * stats.t.sf(t, n - 1), rel=1e-12, abs=0)
