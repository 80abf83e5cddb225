"""Estimates, likelihood ratios, chi-square tests and the normal approximation, as a statistics course works them."""

import math
import re

import numpy as np
import pytest
from scipy import optimize, stats

import derive
from derive.documents import render

POLL = {"h0": "Bernoulli(0.5)", "h1": "Bernoulli(p)", "assume": ["p > 0.5"], "samples": "n"}


def answers(keys, *parts):
    parts = [{"text": text, "ask": ask, **dict(*more)} for text, ask, *more in parts]
    solution = derive.solve(derive.Problem(**keys, false_alarm=0.05, notation="statistics", part=parts))
    text = render(solution.worked(solution.problem.values, figures=False), format="md")
    return solution.numbers(), re.split(r"\*\*\([a-z]\)\*\*", text)[1:]


def test_a_searched_estimate_has_its_likelihood_equation():
    law = "Multinomial(400, [(2 + t)/4, (1 - t)/4, (1 - t)/4, t/4])"
    keys = {"h0": law, "h1": "any", "unknown": ["t"], "observed": [236, 58, 72, 34]}
    _, (text,) = answers(keys, ("Estimate t.", "mle"))
    root = optimize.brentq(lambda t: 236 / (2 + t) - 130 / (1 - t) + 34 / t, 0.01, 0.99)
    assert np.polyval([200, 29, -34], root) == pytest.approx(0, abs=1e-9)
    assert "200 t^2 + 29 t - 34 = 0" in text and f"{root:.4f}" in text and "closed form" not in text


def test_grouped_poisson_counts_keep_the_whole_log_likelihood():
    law = "Multinomial(100, [exp(-m), m*exp(-m), 1 - exp(-m)*(1 + m)])"
    keys = {"h0": law, "h1": "any", "unknown": ["m"], "assume": ["m > 0"], "observed": [32, 34, 34]}
    numbers, (text,) = answers(keys, ("Estimate m.", "mle"))

    def cost(m):
        return -np.log([*stats.poisson.pmf([0, 1], m), stats.poisson.sf(1, m)]) @ keys["observed"]

    best = optimize.minimize_scalar(cost, bounds=(0.1, 5), options={"xatol": 1e-9}).x
    assert numbers["a.mle_h0.m"] == pytest.approx(best, rel=1e-5)
    assert "X_1" in text.partition("The derivative")[0]


def test_a_binomial_ratio_has_positive_brackets():
    keys = {"model": "Binomial(n, p)", "h0": "p = q", "values": {"n": 100, "q": 0.3}, "observed": 40}
    text = "".join(answers(keys, ("Derive the ratio.", "llr"), ("Test it.", "wilks"))[1])
    assert "q - 1" not in text and "x - n" not in text and "T - n" not in text
    assert f"{2 * (stats.binom.logpmf(40, 100, 0.4) - stats.binom.logpmf(40, 100, 0.3)):.4g}" in text


def test_an_extreme_is_boxed_once_and_its_power_function_has_plain_cases():
    keys = {"model": "U(0, theta)", "h0": "theta <= 1", "samples": 8}
    _, (ratio, power) = answers(keys, ("The MLE and the ratio?", ["mle", "statistic"]), ("Power?", "power_function"))
    assert ratio.count("boxed") == 2 and "size" not in ratio
    assert rf"\theta > {stats.beta.isf(0.05, 8, 1):.4g}" in power


def test_a_logarithm_that_multiplies_the_statistic_is_in_brackets():
    keys = {"model": "Poisson(m)", "h0": "m = 2", "samples": 10}
    assert r"\left( \ln \frac{m}{2} \right)" in answers(keys, ("Is there a UMP test?", "ump"))[1][0]


def test_an_estimator_is_a_formula_and_the_ratio_has_no_stray_minus():
    keys = {"model": "Geometric(p)", "h0": "p = 0.25", "samples": "n", "values": {"n": 60}}
    parts = ("Find the estimator.", "mle"), ("Derive the ratio.", "llr"), ("Test it.", "wilks")
    _, (estimator, ratio, test) = answers(keys | {"observed": {"sum(x)": 192}}, *parts)
    assert r"\boxed{\hat{p} =" in estimator and "0.3125" not in estimator
    assert r"{L(\hat{p})}" in ratio and r"( -\frac" not in ratio + test
    assert f"{2 * (stats.nbinom.logpmf(132, 60, 60 / 192) - stats.nbinom.logpmf(132, 60, 0.25)):.4g}" in test


def test_a_ratio_in_an_extreme_has_one_box():
    keys = {"model": "U(0, theta)", "h0": "theta = 2", "samples": 5}
    assert answers(keys, ("Find the ratio.", ["llr", "statistic"]))[1][0].count("boxed") == 1


def test_pearsons_statistic_is_summed_once_and_has_its_degrees_of_freedom():
    keys = {"h0": "Multinomial(60, [1/3, 1/3, 1/3])", "h1": "any", "observed": [15, 27, 18]}
    parts = ("The statistic?", "pearson.statistic"), ("Its freedom?", "pearson.df"), ("Test the fit.", "pearson")
    numbers, (_, freedom, test) = answers(keys, *parts)
    assert numbers["b.score.df"] == 2 and "3 - 1 = 2" in freedom and r"\sum" not in freedom + test
    assert f"{stats.chisquare([15, 27, 18]).statistic:.4g} < {stats.chi2.isf(0.05, 2):.4g}" in test


def test_the_power_of_a_variance_test_starts_from_the_pivot():
    keys = {"model": "N(mu, sigma^2)", "h0": "sigma <= 0.5", "unknown": ["mu"], "samples": 8}
    parts = ("Test it.", "glrt"), ("Power?", "glrt.pd", {"values": {"sigma": 1}})
    _, (_, power) = answers(keys | {"observed": {"sd(x)": 0.8}}, *parts)
    assert r"7 S^2/\sigma^2 \sim" in power and r"\frac{\sigma^2}{0.25}" in power
    assert f"{stats.chi2.sf(stats.chi2.isf(0.05, 7) / 4, 7):.4g}" in power


def test_a_sample_size_states_the_law_under_the_alternative():
    keys = {"h0": "Exponential(mean=1)", "h1": "Exponential(mean=m)", "assume": ["m > 1"], "samples": "n"}
    parts = ("The best test?", "neyman_pearson.rule"), ("How many?", "samples_needed", {"power": 0.95})
    _, (_, size) = answers(keys | {"values": {"n": 6, "m": 3}}, *parts)
    least = next(n for n in range(1, 99) if stats.chi2.sf(stats.chi2.isf(0.05, 2 * n) / 3, 2 * n) >= 0.95)
    assert r"2 T/m \sim \chi^2" in size and rf"\boxed{{n = {least}}}" in size


def test_an_approximate_sample_size_shows_its_bound():
    _, (text,) = answers(POLL | {"values": {"p": 0.6, "n": 9}}, ("How many?", "clt.samples_needed", {"power": 0.95}))
    least = (stats.norm.isf(0.05) * (0.5 + 0.24**0.5) / 0.1) ** 2
    assert f"{least:.1f}" in text and f" {math.ceil(least)} " in text and "likelihood" not in text


@pytest.mark.parametrize(("side", "values"), [(">", {"p": 0.6}), (">", {}), ("<", {})])
def test_an_approximate_p_value(side, values):
    keys = POLL | {"assume": [f"p {side} 0.5"], "values": {"n": 100} | values, "observed": {"sum(x)": 59}}
    numbers, (text,) = answers(keys, ("Find the p-value, and conclude.", "clt.p_value"))
    want = (stats.norm.sf if side == ">" else stats.norm.cdf)(59, 50, 5)
    assert numbers["a.clt.p_value"] == pytest.approx(want) and f"{want:.4g}" in text
    assert text.count("boxed") == 1 and ("do not reject" in text) == (want > 0.05)


def test_a_conclusion_changes_at_another_level():
    keys = {"model": "N(mu, 1)", "h0": "mu = 0", "samples": 4, "observed": {"mean(x)": 1.1}}
    again = r"Find the p-value. Would your conclusion change at $\alpha = 0.01$?", "p_value", {"false_alarm": 0.01}
    assert "**changes**" in answers(keys, ("Test it.", "glrt"), again)[1][1]
