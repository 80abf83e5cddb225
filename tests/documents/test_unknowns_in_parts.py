"""A test with unknown parameters is derived or carried out, as its part asks."""

import re

import numpy as np
import pytest
from scipy import stats

import derive
from derive.documents import render

NORMAL = {"model": "N(mu, sigma^2)", "samples": 15, "false_alarm": 0.05}


def solved(keys, *parts):
    solution = derive.solve(
        derive.Problem(**keys, part=[{"text": text, "ask": ask, **more} for text, ask, more in parts])
    )
    text = render(solution.worked(solution.problem.values, figures=False), format="md")
    return solution, re.split(r"\*\*\([a-z]\)\*\*", text)[1:]


def answers(keys, *parts):
    solution, texts = solved(keys, *parts)
    return solution.numbers(), texts


def test_a_test_that_is_carried_out_is_not_derived():
    keys = {"model": {"x": "N(a, s^2)", "y": "N(b, s^2)"}, "h0": "a = b", "unknown": ["s"], "false_alarm": 0.05}
    data = {"x": [5, 7, 6, 9], "y": [3, 4, 6, 2, 4]}
    numbers, (test, interval) = answers(keys | {"observed": data}, ("Test it.", "glrt", {}), ("Interval?", "ci", {}))
    want = stats.ttest_ind(*data.values())
    assert "likelihood" not in test and "There is evidence" in test and "Weighting" not in interval
    assert all(f"{one:.4g}" in test for one in (want.statistic, stats.t.isf(0.025, 7)))
    assert "p-value" not in test and "does not contain $0$" in interval and "as in (a)" in interval
    assert (numbers["b.interval.lo"], numbers["b.interval.hi"]) == pytest.approx(want.confidence_interval())


def test_a_derivation_keeps_its_powers_whole_and_is_not_repeated():
    keys = {"model": "Exponential(1/theta)", "h0": "theta = 100", "h1": "theta < 100", "samples": 10}
    _, (test, error) = answers(
        keys | {"false_alarm": 0.05},
        ("Derive the test.", "glrt.rule", {}),
        ("Type II error?", "glrt.pmiss", {"values": {"theta": 50}}),
    )
    cut = stats.chi2.ppf(0.05, 20)
    assert r"\frac{T}{20}" in test and r"\min" not in test and f"{5 * cut:.4g}" in test
    assert f"{stats.chi2.sf(2 * cut, 20):.4g}" in error and "power" not in error and "likelihood" not in error


@pytest.mark.parametrize(
    ("keys", "ends"),
    [
        ({"h0": "sigma^2 = 4", "unknown": ["mu"]}, 14 * 9 / stats.chi2.isf([0.025, 0.975], 14)),
        ({"h0": "mu = 3", "h1": "mu > 3", "unknown": ["sigma"]}, stats.t.interval(0.95, 14, 2, 3 / 15**0.5)),
    ],
)
def test_an_interval_with_equal_tails(keys, ends):
    numbers, _ = answers(NORMAL | keys | {"observed": {"mean(x)": 2, "sd(x)": 3}}, ("Interval?", "interval", {}))
    assert [numbers[f"a.interval.equal_tails.{end}"] for end in ("lo", "hi")] == pytest.approx(list(ends))


def test_an_unknown_amplitude_of_a_listed_signal_has_an_exact_threshold():
    keys = {"h0": "N(0, 1)", "h1": "N(A*s[k], 1)", "index": "k", "unknown": ["A"], "samples": "N", "false_alarm": 0.01}
    numbers = derive.solve(derive.Problem(**keys, values={"N": 4, "s": [1, 2, -1, 1], "A": 1})).numbers()
    assert numbers["glrt.pd"] == pytest.approx(stats.ncx2.sf(stats.chi2.isf(0.01, 1), 1, 7))


def test_pearsons_sum_is_written_in_numbers():
    keys = {"h0": "Multinomial(60, [1/2, 1/3, 1/6])", "h1": "any", "observed": [25, 20, 15], "false_alarm": 0.05}
    _, (text,) = answers(keys, ("Test the fit.", "pearson", {}))
    want = stats.chisquare([25, 20, 15], np.array([30, 20, 10]))
    assert "(25 - 30)^2" in text and f"{want.statistic:.4g}" in text and "likelihood" not in text


def test_a_complex_unknown_is_estimated_by_least_squares():
    signal, x = np.array([1 + 1j, -1j, -2, 1j]), np.array([1.9 + 0.2j, -0.4 - 1.3j, -1.5 + 2.2j, 0.3 + 1.1j])
    keys = {"h0": "CN(0, 2)", "h1": "CN(g*s[k], 2)", "unknown": ["g"], "index": "k", "samples": "n"}
    values = {"s": signal.tolist(), "g": "1 - 0.75i"}
    solution = derive.solve(derive.Problem(**keys, false_alarm=0.01, observed=x.tolist(), values=values))
    numbers, (gain,) = solution.numbers(), np.linalg.lstsq(signal[:, None], x, rcond=None)[0]
    assert complex(numbers["mle.g.re"], numbers["mle.g.im"]) == pytest.approx(gain)
    assert numbers["glrt.pd"] == pytest.approx(stats.ncx2.sf(stats.chi2.isf(0.01, 2), 2, 8 * 1.5625))
    assert f"{gain.real:.4g}" in solution.markdown()


def test_a_ratio_with_no_exact_law_is_referred_to_chi_square():
    table = [[30, 20, 10], [20, 30, 40]]
    _, (text,) = answers(
        {"h0": "independent", "h1": "any", "observed": table, "false_alarm": 0.05}, ("Test.", "glrt", {})
    )
    assert f"{stats.chi2_contingency(table, lambda_=0).statistic:.4g}" in text and "There is evidence" in text


@pytest.mark.parametrize(("h0", "side"), [("p <= 0.3", 1), ("p >= 0.3", -1)])
def test_a_proportion_has_a_one_sided_z_test_and_an_interval(h0, side):
    keys = {"model": "Binomial(200, p)", "h0": h0, "observed": 73, "false_alarm": 0.05}
    numbers, (test, _) = answers(keys, ("Use a z test.", "score", {}), ("Interval?", "interval", {}))
    z = (0.365 - 0.3) / np.sqrt(0.3 * 0.7 / 200)
    assert (numbers["a.score.statistic"], numbers["a.score.p_value"]) == pytest.approx((z, stats.norm.sf(side * z)))
    assert "0.365 - 0.3" in test and "chi" not in test and ("not enough" in test) == (side < 0)
    ends = stats.norm.interval(0.95, 0.365, np.sqrt(0.365 * 0.635 / 200))
    assert (numbers["b.interval.wald.lo"], numbers["b.interval.wald.hi"]) == pytest.approx(ends)


def test_two_variances_have_an_interval_for_their_ratio():
    keys = {"model": {"x": "N(0, a^2)", "y": "N(0, b^2)"}, "h0": "a^2 = b^2", "false_alarm": 0.1}
    numbers, _ = answers(keys | {"observed": {"x": [1, -3], "y": [1, 2, -1]}}, ("Interval?", "interval", {}))
    ends = [numbers[f"a.interval.equal_tails.{end}"] for end in ("lo", "hi")]
    assert ends == pytest.approx(list(2.5 / stats.f.isf([0.05, 0.95], 2, 3)))


def test_a_fit_gives_its_estimate_and_compares_its_statistics():
    keys = {"h0": "Multinomial(100, [(1 - t)^2, 2*t*(1 - t), t^2])", "h1": "any", "unknown": ["t"]}
    keys |= {"observed": [30, 52, 18], "false_alarm": 0.05}
    _, (fit, _, ratio) = answers(keys, ("Estimate.", "mle", {}), ("Test.", "pearson", {}), ("Compare.", "wilks", {}))
    want = stats.chisquare([30, 52, 18], 100 * stats.binom.pmf([0, 1, 2], 2, 0.44))
    assert r"\boxed{0.44}" in fit and f"${want.statistic:.4g}$ in (b)" in ratio


def test_a_detector_of_unknown_gain_is_a_correlator():
    keys = {"h0": "N(0, 4)", "h1": "N(A*s[k], 4)", "index": "k", "unknown": ["A"], "samples": "N", "false_alarm": 0.01}
    data = {"values": {"s": [1, 2, -1]}, "observed": [1.5, 3, 0.5]}
    _, (test, decision) = answers(keys | data, ("Derive the GLRT.", "glrt.rule", {}), ("Decide.", "observed", {}))
    assert "correlator" in test and "energy" in test and r"\frac{7}{2 \sqrt{6}}" in decision
    assert "p-value" not in decision


def test_raw_data_are_summed_and_the_formula_comes_before_the_numbers():
    keys = {"model": "N(mu, sigma^2)", "h0": "sigma = 0.5", "h1": "sigma > 0.5", "unknown": ["mu"], "false_alarm": 0.05}
    _, (text,) = answers(keys | {"observed": [1, 2, 6]}, ("Test.", "glrt", {}))
    assert all(one in text for one in (r"\frac{(n - 1) S^2}{\sigma_0^2}", r"\frac{9}{3}", r"\frac{14}{2}", "7}{0.25}"))


def test_an_unknown_level_has_its_ratio_its_size_and_raos_statistic():
    keys = {"h0": "N(0, sigma^2)", "h1": "N(A, sigma^2)", "unknown": ["A"], "samples": "N", "false_alarm": 0.01}
    parts = [("UMP?", "ump", {}), ("Threshold?", "glrt.threshold", {}), ("Derive Rao's test.", "rao", {})]
    _, (best, threshold, rao) = answers(keys | {"values": {"N": 4, "sigma": 1}}, *parts)
    assert r"\frac{N A^2}{2 \sigma^2}" in best and "Q(t)" in threshold and r"\frac{N \bar{x}^2}{\sigma^2}" in rao


def test_an_unknown_edge_has_its_likelihood_and_its_power_function():
    keys = {"model": "Uniform(0, theta)", "h0": "theta = 1", "samples": 8, "false_alarm": 0.05}
    parts = [("Derive the test.", "glrt.rule", {}), ("Power?", "glrt.pd", {"values": {"theta": 1.25}})]
    _, (test, power, curve) = answers(keys, *parts, ("Find the power function.", "power_function", {}))
    assert r"\prod" in test and "T > 1" in power and f"{1 - 0.95 * 0.8**8:.4g}" in power and "cases" in curve


def test_welchs_test_rounds_its_degrees_of_freedom_down():
    keys = {"model": {"x": "N(a, u^2)", "y": "N(b, v^2)"}, "h0": "b - a >= 1", "unknown": ["u", "v"]}
    data = {"x": [34, 46, 39, 42, 48, 37], "y": [30, 38, 35, 29, 41]}
    numbers, (text,) = answers(keys | {"observed": data, "false_alarm": 0.05}, ("Test.", "welch", {}))
    t = (41 - 34.6 + 1) / np.sqrt(28.8 / 6 + 26.3 / 5)
    assert (numbers["a.welch.df"], numbers["a.welch.p_value"]) == pytest.approx((8, stats.t.sf(t, 8)))
    assert "round down" in text and "There is evidence" in text


def test_the_ratio_is_one_where_the_estimate_is_out_of_range():
    keys = {"model": "N(0, 1 + v)", "assume": ["v >= 0"], "h0": "v = 0", "samples": 6, "false_alarm": 0.05}
    _, (text,) = answers(keys, ("Derive the LRT.", "glrt.rule", {}))
    assert r"1, & T \le 6" in text


def test_samples_are_numbered_as_the_teacher_numbers_them():
    keys = {"model": {"x": "N(a, v^2)", "y": "N(b, v^2)"}, "h0": "a = b", "unknown": ["v"], "false_alarm": 0.05}
    data = {"mean(x)": 35.2, "sd(x)": 4.9, "mean(y)": 31.1, "sd(y)": 4.1}
    keys |= {"samples": {"x": 9, "y": 11}, "observed": data}
    _, (test,) = answers(keys, ("Test it, with $s_1 = 4.9$ and $s_2 = 4.1$.", "glrt", {}))
    assert "(n_1 - 1) s_1^2" in test and "_x" not in test


def test_numbers_in_symbols_name_the_values_that_they_lack():
    with pytest.raises(derive.InputError, match="values for a, n"):
        derive.solve(derive.Problem(model="N(mu, 1)", h0="mu = a", samples="n")).numbers()


def test_a_ratio_ends_in_the_mean_that_the_question_names():
    keys = {"model": "Exponential(mean=theta)", "h0": "theta = theta_0", "samples": "n"}
    text = r"Derive the likelihood ratio, and show that it rejects when $\bar{X} \le c_1$ or $\bar{X} \ge c_2$."
    keys |= {"values": {"theta_0": 2, "n": 5}, "false_alarm": 0.05}
    _, (ratio,) = answers(keys, (text, "statistic", {}))
    assert r"\bar{X} \le c_1 \text{ or } \bar{X} \ge c_2" in ratio and r"\boxed{T" not in ratio


def test_data_that_the_null_cannot_give_have_a_ratio_of_zero():
    keys = {"model": "Uniform(0, theta)", "h0": "theta <= 2", "samples": 6, "false_alarm": 0.05}
    _, (test,) = answers(keys, ("Derive the likelihood-ratio test.", "glrt.rule", {}))
    assert "LLR" not in test and "0, & T > 2" in test and f"{2 * stats.beta.isf(0.05, 6, 1):.4g}" in test


def test_one_count_is_its_own_statistic():
    keys = {"model": "Binomial(20, p)", "h0": "p = 0.25", "false_alarm": 0.05}
    _, (test,) = answers(keys, ("Derive the likelihood-ratio test.", "glrt.rule", {}))
    assert "T" not in test.replace("The", "") and r"X \sim" in test and "0.75^" in test


def test_a_stated_level_goes_into_a_test_in_symbols():
    part = {"text": "Derive the test of size 0.05.", "ask": "glrt.rule"}
    solution = derive.solve(derive.Problem(model="N(mu, 4)", h0="mu = a", samples="n", false_alarm=0.05, part=[part]))
    assert rf"z_{{0.025}} \approx {stats.norm.isf(0.025):.3f}" in solution.markdown("solution")


def test_a_derived_test_ends_in_its_region():
    keys = {"model": "Exponential(mean=theta)", "h0": "theta = theta_0", "samples": "n"}
    _, (test,) = solved(keys, ("Derive the likelihood ratio test.", "statistic", {}))
    assert "e^{n - T/2}" in test and r"T \le c_1" in test


def test_the_usual_test_comes_with_its_distribution_and_the_split_of_the_squares():
    keys = {"model": "N(mu, sigma^2)", "h0": "mu <= mu_0", "samples": "n"}
    _, (test,) = solved(keys | {"unknown": ["sigma"]}, ("Show that the LRT is the t test.", "statistic", {}))
    assert r"\hat{\sigma}^2 + (\bar{X} - \mu_0)^2" in test and r"T \ge t_{n - 1," in test
    _, (test,) = solved(keys, ("Derive the LRT.", "statistic", {}))
    assert r"(X_i - \bar{X})^2 + n (\bar{X} - \mu_0)^2" in test


@pytest.mark.parametrize(("null", "mirrored"), [("1/2", True), ("1/3", False)])
def test_a_later_part_gives_only_the_form_of_the_test(null, mirrored):
    keys = {"model": "Binomial(n, p)", "h0": f"p = {null}"}
    _, (_, form) = solved(keys, ("Find the ratio.", "llr", {}), ("Show when it rejects.", "statistic", {}))
    assert ("X - n/2" in form) == mirrored != (r"X \le c_1" in form) and "uniformly" not in form


def test_a_proportion_has_one_name_for_its_null_value():
    keys = {"model": "Binomial(400, p)", "h0": "p = 0.5", "observed": 228, "false_alarm": 0.05}
    _, (test,) = solved(keys, ("Carry out the z test.", "z_test", {}))
    assert r"\hat{p} - p_0" in test and "= 2.8" in test


def test_a_gamma_mean_is_worked_on_the_mean():
    keys = {"h0": "Exponential(mean=100)", "h1": "Exponential(mean=theta)", "assume": ["theta < 100"], "samples": 10}
    _, (test, tail) = solved(
        keys | {"notation": "statistics", "false_alarm": 0.05},
        (r"Find the UMP test in terms of $\bar X$.", "neyman_pearson.rule", {}),
        ("Find the p-value.", "p_value", {"observed": {"mean(x)": 62}}),
    )
    assert "**uniformly most powerful**" in test
    assert r"\sum" not in tail and f"{stats.gamma.cdf(62, 10, scale=10):.4g}" in tail


def test_the_two_sides_of_an_alternative_share_one_ratio():
    keys = {"h0": "N(a, 1)", "h1": "N(b, 1)", "assume": ["b != a"], "samples": "n", "notation": "statistics"}
    _, (proof,) = solved(keys, ("Show that there is no UMP test.", "ump", {}))
    assert proof.count("For one observation") == proof.count("only through") == 1 and proof.count("**Case") == 2


def test_a_two_sided_power_keeps_its_tails_apart():
    keys = {"model": "N(mu, 1)", "h0": "mu = 0", "samples": "n"}
    _, (power,) = solved(keys, ("Find the power function.", "power_function", {}))
    assert r"\Phi(-c - \delta)" in power and r"2 - \Phi" not in power


def test_one_count_has_one_letter():
    _, (ratio,) = solved({"model": "Binomial(n, p)", "h0": "p = 1/2"}, ("Find the ratio.", "llr", {}))
    assert r"\hat{p} = \frac{X}{n}" in ratio and "n - x" not in ratio


def test_a_monotone_ratio_is_shown_apart_from_the_test_that_rests_on_it():
    keys, level = {"model": "Exponential(mean=theta)", "h0": "theta <= 2", "samples": 5}, {"false_alarm": 0.05}
    _, (ratio, test, power) = solved(
        keys,
        ("Show that the family has MLR.", "ump", {}),
        ("Find the UMP test.", "glrt", level),
        ("Find its power function.", "power_function", level),
    )
    assert "**monotone likelihood ratio**" in ratio and "Karlin" not in ratio and r"X_i}{2}" not in ratio
    assert "Karlin" in test and r"\Lambda" not in test and f"{stats.chi2.isf(0.05, 10):.4g}" in test
    assert r"\beta(\theta)" in power


@pytest.mark.parametrize(("law", "working"), [("N({}, 1)", r"\Phi"), ("Poisson({})", "^{c - 1}")])
def test_a_power_function_in_symbols_is_worked_from_the_statistic(law, working):
    keys = {"h0": law.format("a"), "h1": law.format("b"), "assume": ["b > a"], "samples": "n", "false_alarm": "alpha"}
    _, (_, power) = solved(
        keys | {"notation": "statistics"},
        ("Find the best test.", "neyman_pearson", {}),
        ("Find its power function.", "power_function", {}),
    )
    assert "For any $b$" in power and r"\ge c \mid b" in power and working in power


def test_one_piece_of_a_power_function_is_not_given_as_the_whole():
    keys = {"h0": "U(0, 2)", "h1": "U(0, theta)", "assume": ["theta < 2"], "samples": "n", "rule": "max(x) <= c"}
    _, (constant, power) = solved(
        keys | {"notation": "statistics", "false_alarm": 0.05},
        ("Find $c$.", "rule.constant", {}),
        ("Find the power function.", "power_function", {}),
    )
    assert "0.05^{1/n}" in constant and r"\mid \theta) = \boxed" in power


def test_the_sample_size_of_a_rule_starts_from_its_size_and_power():
    keys = {"h0": "N(50, 100)", "h1": "N(mu, 100)", "assume": ["mu < 50"], "samples": "n", "rule": "mean(x) <= c"}
    keys |= {"notation": "statistics", "false_alarm": 0.05}
    needed = ("Find $n$.", "samples_needed", {"power": 0.9, "values": {"mu": 45}})
    _, (alone,) = solved(keys, needed)
    _, (_, after) = solved(keys, ("Find $c$.", "rule.constant", {}), needed)
    assert r"\mid H_0" in alone and r"\mid H_1" in after and r"\mid H_0" not in after
    assert f"n = {np.ceil(4 * stats.norm.isf([0.05, 0.1]).sum() ** 2):.0f}" in alone


def test_a_summary_takes_no_value_of_the_statistic_for_its_definition():
    solution, _ = solved({"model": "Binomial(n, p)", "h0": "p = 1/2"}, *[("Find the ratio.", "llr", {})] * 2)
    assert "where $X =" not in solution.latex("slides").partition("Summary")[2]


def test_a_statistic_that_has_been_found_is_only_recalled():
    keys = {"model": "N(mu, 1)", "h0": "mu = 0", "samples": "n"}
    _, (_, statistic, best) = solved(
        keys,
        ("Find the ratio.", "llr", {}),
        ("Show that it depends on the mean.", "statistic", {}),
        ("UMP?", "ump", {}),
    )
    assert "only through" in statistic and "power" not in statistic and "no test is uniformly" in best


def test_the_form_of_a_uniformly_best_test_is_shown_to_serve_every_alternative():
    keys = {"h0": "Bernoulli(q)", "h1": "Bernoulli(p)", "assume": ["p < q"], "samples": "n", "notation": "statistics"}
    _, (form,) = solved(keys, ("Find the form of the UMP test.", "neyman_pearson", {}))
    assert "For every $p < q$" in form
