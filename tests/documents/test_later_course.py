"""The working for bounds, random parameters and priors. Expected values are worked here by hand or by SciPy."""

import math
import re

from scipy import stats

import derive


def page(*parts, **keys):
    asked = [{"text": text, "ask": ask} for text, ask in parts]
    text = derive.solve(derive.Problem(part=asked, **keys)).document("solution", "md")
    return re.sub(r"\s|\\thinspace|\\left|\\right|\(data:[^)]*\)", "", str(text))


def test_chernoff_derives_its_function_and_its_best_exponent():
    text = page(("Find the Chernoff bound.", "chernoff.bound"), h0="Exp(1)", h1="Exp(3)")
    s = 1 / math.log(3) - 1 / 2
    assert r"=\frac{3^s}{2s+1}" in text and r"\mu'(s)=\ln3-\frac{2}{2s+1}=0" in text
    assert rf"\boxed{{{3**s / (2 * s + 1) / 2:.4f}}}" in text


def test_the_ratio_is_averaged_over_a_phase():
    keys = {"h0": "CN(0, 1)", "h1": "CN(2*exp(j*phi), 1)", "random": {"phi": "U(0, 2*pi)"}}
    text = page(("Find the likelihood ratio.", "llr"), **keys)
    assert r"=e^{-4}\exp(4\lvertx\rvert\cos\psi)" in text and r"\boxed{e^{-4}I_{0}(4\lvertx\rvert)}" in text


def test_the_normal_approximation_starts_from_one_term():
    text = page(("Approximate the power.", "clt.pd"), h0="N(0, 1)", h1="N(0, 2)", samples=50, false_alarm=0.1)
    assert "=12-4=8" in text
    assert rf"\boxed{{{stats.norm.sf((50 + 10 * stats.norm.isf(0.1) - 100) / 20):.4f}}}" in text


def test_an_approximate_sample_size_needs_no_value_of_its_own():
    keys = {"h0": "N(0, 1)", "h1": "N(0, 1.2)", "samples": "N", "false_alarm": 0.01, "power": 0.9}
    text = page(("How many samples, by the central limit theorem?", "clt.samples_needed"), **keys)
    least = 2 * ((stats.norm.isf(0.01) + 1.2 * stats.norm.isf(0.1)) / 0.2) ** 2
    assert f"about}}{math.ceil(least)}" in text


def test_a_part_that_asks_when_the_test_rejects_ends_with_the_rule():
    keys = {"model": "Density(exp(theta - x), theta, oo)", "h0": "theta = 0", "h1": "theta > 0", "samples": "n"}
    text = page(("Show that the test rejects when $X_{(1)} > c$.", "statistic"), **keys, notation="statistics")
    assert re.findall(r"boxed\{[^$]*", text)[-1].endswith(r"T\gec}")


def test_a_bayes_factor_is_for_the_hypothesis_that_is_asked():
    keys = {"model": "Binomial(20, p)", "h0": "p = 1/2", "observed": 15, "random": {"p": "Beta(1, 1)"}}
    text = page(("Find the Bayes factor in favour of $H_0$.", "observed.ratio"), **keys)
    assert "B_{01}" in text and rf"\boxed{{{21 * stats.binom.pmf(15, 20, 0.5):.4f}}}" in text


def test_one_sided_hypotheses_take_their_part_of_the_posterior():
    keys = {"model": "N(m, 100)", "h0": "m <= 100", "observed": 115, "random": {"m": "N(100, 225)"}}
    text = page(("Find the posterior.", "posterior"), ("How probable is it?", "observed.posterior.0"), **keys)
    assert text.count("completingthesquare") == 1 and "110.4,69.23" in text
    assert f"{stats.norm.cdf(100, 1435 / 13, math.sqrt(900 / 13)):.4f}" in text


def test_the_greater_envelope_decides_between_orthogonal_signals():
    keys = {"h0": "N([0, 0, 2*cos(u), 2*sin(u)], 1)", "h1": "N([2*cos(u), 2*sin(u), 0, 0], 1)"}
    text = page(("Find the best receiver and its error.", "map"), random={"u": "U(0, 2*pi)"}, **keys)
    assert r"x_0^2+x_1^2\gex_2^2+x_3^2" in text and f"{math.exp(-1) / 2:.4f}" in text
