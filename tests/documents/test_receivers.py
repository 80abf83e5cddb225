"""The working of a detection course: named receivers, a count's ROC, and later parts that work in numbers."""

import re

import numpy as np
import pytest
from scipy import stats

import derive
from derive.documents import render


def parts(*listed, **keys):
    """The text of each part's solution, with no spaces."""
    solution = derive.solve(derive.Problem(**keys, part=list(listed), notation="engineering"))
    worked = solution.worked(solution.problem.values, figures=False)
    text = re.sub(r"\s+|\\(left|right|thinspace|[,!])", "", render(worked, "solution", "md"))
    return re.split(r"\*\*\([a-z]\)\*\*", text)[1:]


def test_a_later_part_works_in_numbers_from_the_rule_before_it():
    values = {"sigma_1": 1, "sigma_2": 2}
    first, second, third = parts(
        {"text": "Find the rule.", "ask": "map.rule"},
        {"text": "Find its error.", "ask": "map.error", "values": values},
        {"text": "Find the Bayes rule.", "ask": "bayes.rule", "values": values, "costs": [[0, 3], [1, 0]]},
        h0="Rayleigh(sigma_1)",
        h1="Rayleigh(sigma_2)",
        assume=["sigma_1 < sigma_2"],
    )
    t = 4 * np.sqrt(np.log(2) / 3)
    error = (stats.rayleigh.sf(t) + stats.rayleigh.cdf(t, scale=2)) / 2
    assert first.count("boxed") == 1 and "cases" not in first
    assert r"\gamma" not in second and rf"\boxed{{{error:.4f}}}" in second and second.count("boxed") == 1
    assert r"\frac{3x^2}{8}" in third and r"\sigma_1^2" not in third


def test_the_generalised_matched_filter_keeps_its_own_scale():
    covariance, signal = [[1, 0.8], [0.8, 1]], [2, 1]
    first, second = parts(
        {"text": "Find the matched filter.", "ask": "statistic"},
        {"text": "Find the threshold.", "ask": "neyman_pearson.rule", "false_alarm": 0.05},
        h0=f"N([0, 0], {covariance})",
        h1=f"N({signal}, {covariance})",
    )
    threshold = stats.norm.isf(0.05, scale=np.sqrt(signal @ np.linalg.solve(covariance, signal)))
    assert r"T=\mathbf{s}" in first and "w_0" not in first and rf"\ge{threshold:.3f}" in second


def test_a_correlator_is_named_with_its_filter():
    ask = {"text": "Show that it is a matched filter.", "ask": "statistic"}
    (page,) = parts(ask, h0="N(0, 1)", h1="N(s[n], 1)", samples="N", index="n")
    assert "correlator" in page and "h[n]=" in page


def test_the_corners_of_a_counts_roc_are_listed():
    (page,) = parts({"text": "Find the ROC.", "ask": "roc"}, h0="Poisson(2)", h1="Poisson(8)")
    rows = re.findall(r"\|\$(\d+)\$\|\$([\d.]+)\$\|\$([\d.]+)\$\|", page)
    assert len(rows) > 5
    for t, *rates in rows:
        assert [*map(float, rates)] == pytest.approx(stats.poisson.sf(int(t) - 1, [2, 8]), rel=1e-3)


def test_the_ml_rule_is_scored_under_the_priors():
    (page,) = parts({"text": "Find its error.", "ask": "ml.error"}, h0="N(0, 1)", h1="N(0, 4)", priors=[0.75, 0.25])
    t = np.sqrt(8 * np.log(2) / 3)
    error = 0.75 * 2 * stats.norm.sf(t) + 0.25 * (1 - 2 * stats.norm.sf(t / 2))
    assert rf"\boxed{{{error:.4f}}}" in page and "1-2Q(" in page


def test_a_minimax_risk_in_symbols():
    (page,) = parts(
        {"text": "Find the rule and its risk.", "ask": "minimax"}, h0="N(0, 1)", h1="N(m, 1)", assume=["m > 0"]
    )
    assert r"R_1=\boxed{Q(\frac{m}{2})}" in page


def test_a_threshold_for_any_level_is_that_of_the_statistic_on_the_page():
    ask = {"text": "Find the test for any false-alarm probability.", "ask": "neyman_pearson.rule"}
    (page,) = parts(ask, h0="N(75, 100)", h1="N(78, 100)", samples="n")
    rule = page[page.rindex(r"\boxed") :]
    assert r"\bar{x}" in rule and r"\frac{10" in rule and "75n" not in rule


def test_two_signals_are_told_apart_at_half_the_difference_of_their_energies():
    ask = {"text": "Find the receiver, with the energies $E_0$ and $E_1$.", "ask": "map.rule"}
    (page,) = parts(ask, h0="N(s0[n], 2)", h1="N(s1[n], 2)", samples="N", index="n", priors=[0.5, 0.5])
    assert r"T\ge\frac{E_1-E_0}{2}" in page[page.rindex(r"\boxed") :]


def test_a_signals_sum_is_worked_out_before_the_moments():
    ask = {"text": "Find the ROC.", "ask": "roc"}
    (page,) = parts(ask, h0="N(0, 1)", h1="N(r^n, 1)", samples="N", index="n", assume=["0 < r < 1"])
    assert page.index("geometric") < page.index("Var")


def test_the_least_favourable_prior_comes_from_the_ratio_and_integrals_are_worked():
    first, second = parts(
        {"text": "Find the minimax rule and the least favourable prior.", "ask": "minimax"},
        {"text": "Find the error.", "ask": "map.error", "priors": [0.5, 0.5]},
        h0="Exponential(mean=1)",
        h1="Exponential(mean=2)",
    )
    ratio = 1 / (np.sqrt(5) - 1)  # At the threshold, u = exp(-t/2) solves u² = 1 - u.
    assert f"{ratio:.4f}" in first and rf"\boxed{{{1 / (1 + ratio):.4f}}}" in first and r"e^{\gamma}" not in first
    assert f"e^{{-{2 * np.log(2):.3f}}}" in second


def test_a_root_is_not_taken_unseen():
    (page,) = parts({"text": "Find the rule.", "ask": "ml.rule"}, h0="Uniform(0, 1)", h1="Density(3x^2, 0, 1)")
    assert r"x^2\ge\frac{1}{3}" in page and "squareroots" in page


def test_a_symmetric_region_is_stated_on_the_size():
    (page,) = parts({"text": "Find the rule.", "ask": "ml.rule"}, h0="N(0, 1)", h1="Laplace(0, 1)")
    near, far = 1 + np.array([-1, 1]) * np.sqrt(1 + np.log(2 / np.pi))
    assert rf"\rvert\le{near:.4f}" in page and rf"\rvert\ge{far:.3f}" in page


def test_the_roc_of_two_squared_samples_is_a_power():
    ask = {"text": "Find the ROC for two samples.", "ask": "roc", "values": {"N": 2}}
    (page,) = parts(ask, h0="N(0, 1)", h1="N(0, v)", samples="N", assume=["v > 1"])
    assert "^{1/v}" in page[page.rindex(r"\boxed") :]


def test_a_result_in_symbols_takes_the_values_that_it_has():
    ask = {"text": "Find the test and its power.", "ask": "neyman_pearson", "values": {"N": 1}, "false_alarm": "alpha"}
    (page,) = parts(ask, h0="Exponential(rate=2)", h1="Exponential(rate=1)", samples="N")
    assert r"\sqrt{\alpha}" in page[page.rindex(r"\boxed") :]


def test_the_ml_rule_has_an_error_without_priors_if_the_words_ask_for_it():
    ask = {"text": "The two are equally likely. Find its error.", "ask": "ml.error"}
    (page,) = parts(ask, h0="N(0, 1)", h1="N(2, 1)")
    assert "equalpriors" in page and rf"\boxed{{{stats.norm.sf(1):.4f}}}" in page


def test_a_variance_goes_in_as_the_question_gives_it():
    (text,) = parts(
        {"text": r"With $\sigma^2 = 2$ and $\sigma_s^2 = 3$, find $P_D$.", "ask": "neyman_pearson"},
        h0="N(0, sigma^2)",
        h1="N(0, sigma^2 + sigma_s^2)",
        samples="N",
        false_alarm=0.01,
        values={"N": 10, "sigma": "sqrt(2)", "sigma_s": "sqrt(3)"},
    )
    point = stats.chi2.isf(0.01, 10)
    assert rf"{point:.3f}\cdot2" in text and r"\sqrt{3}" not in text
    assert rf"\boxed{{{stats.chi2.sf(point * 2 / 5, 10):.4f}}}" in text


def test_a_positive_deviation_has_no_bars():
    (text,) = parts(
        {"text": "Find the threshold and $P_D$.", "ask": "neyman_pearson"},
        h0="N(0, sigma^2)",
        h1="N(r^n, sigma^2)",
        samples="N",
        index="n",
        assume=["0 < r < 1"],
        false_alarm=0.01,
        values={"N": 8, "r": 0.8, "sigma": 0.5},
    )
    pd = stats.norm.sf(stats.norm.isf(0.01) - np.linalg.norm(0.8 ** np.arange(8)) / 0.5)
    assert "lvert" not in text and rf"\boxed{{{pd:.4f}}}" in text


def test_levels_are_labelled_and_their_errors_are_derived():
    first, second = parts(
        {"text": "Find the regions.", "ask": "map.rule"},
        {"text": "Derive the error.", "ask": "map.error"},
        hypotheses=[f"N({level}*A, N_0/2)" for level in (-3, -1, 1, 3)],
        assume=["A > 0"],
        values={"A": 1, "N_0": 0.4},
    )
    assert "standforthesignals$-3A$,$-A$,$A$,$3A$" in first
    assert r"Q(\frac{A}{\sqrt{N_0/2}})" in second and f"{1.5 * stats.norm.sf(1, scale=0.2**0.5):.5f}" in second


def test_the_quadratures_of_a_carrier_are_shown_to_be_orthogonal():
    first, second = parts(
        {"text": "Derive the detector.", "ask": "statistic"},
        {"text": "Find the threshold.", "ask": "neyman_pearson.threshold", "false_alarm": 0.001},
        h0="N(0, sigma^2)",
        h1="N(cos(pi*n/2 + phi), sigma^2)",
        samples=20,
        index="n",
        random={"phi": "Uniform(0, 2*pi)"},
        values={"sigma": 1},
    )
    energy = np.sum(np.cos(np.pi * np.arange(20) / 2) ** 2)
    assert rf"\cos^2(\frac{{\pin}}{{2}})={energy:.0f}" in first and "orthogonal" in first
    assert r"t=-20\sigma^2\ln" in second and f"{energy * stats.chi2.isf(0.001, 2):.1f}" in second


def test_the_energy_at_a_random_phase_has_one_name():
    text = "".join(
        parts(
            {"text": "Derive the detector.", "ask": "statistic"},
            {"text": "Find the threshold and $P_D$.", "ask": "neyman_pearson", "false_alarm": 1e-4},
            h0="CN(0, N_0)",
            h1="CN(exp(j*phi)*s[k], N_0)",
            samples="n",
            index="k",
            random={"phi": "Uniform(0, 2*pi)"},
            values={"s": [1, 1, -1, 1], "N_0": 1},
        )
    )
    assert r"\mathcal{E}" not in text and text.count("Forshort") == 1
    assert f"{stats.expon.isf(1e-4, scale=4):.2f}" in text


def test_the_best_signal_has_its_filter_and_its_deflection():
    covariance = [[1, 0.6], [0.6, 1]]
    (text,) = parts(
        {"text": "Which signal of this energy is best in this noise?", "ask": "best_signal"},
        h0=f"N([0, 0], {covariance})",
        h1=f"N([2, 1], {covariance})",
    )
    assert "matchedfilter" in text and rf"\boxed{{{5 / np.linalg.eigvalsh(covariance)[0]:.1f}}}" in text


def test_a_given_energy_detector_is_named_once_and_keeps_its_noncentrality():
    (text,) = parts(
        {"text": "Find its two rates.", "ask": ["rule.pfa", "rule.pd"]},
        h0="N(0, 2)",
        h1="N(1, 2)",
        samples=4,
        rule="sum(x^2) > 16",
    )
    assert text.count(r"Y=\sum") == 1 and "(2)}(8)" in text
    assert rf"\boxed{{{stats.ncx2.sf(8, 4, 2):.4f}}}" in text


def test_a_power_curve_is_drawn_at_an_irrational_deviation():
    problem = derive.Problem(
        h0="N(0, sigma^2)",
        h1="N(A, sigma^2)",
        unknown=["A", "sigma"],
        samples=16,
        false_alarm=0.01,
        values={"A": 1, "sigma": "sqrt(2)"},
    )
    assert "1.414" in derive.solve(problem).latex("solution")


def test_vector_signals_are_not_listed_as_levels():
    laws = [f"N({list(map(int, row))}, 1)" for row in 2 * np.eye(3)]
    (text,) = parts({"text": "Find the receiver.", "ask": "map.rule"}, hypotheses=laws)
    assert "standfor" not in text and "isthegreatest" in text


def test_a_tone_of_unknown_phase_is_worked_at_its_own_frequency():
    (text,) = parts(
        {"text": "Derive the GLRT and its $P_D$.", "ask": "glrt", "false_alarm": 0.001},
        h0="N(0, 1)",
        h1="N(A*cos(2*pi*f_0*n + phi), 1)",
        unknown=["A", "phi"],
        samples="N",
        index="n",
        values={"N": 32, "f_0": "1/8", "A": 1, "phi": 0},
    )
    assert r"\frac{1}{16}" in text and f"{stats.ncx2.sf(stats.chi2.isf(0.001, 2), 2, 16):.4f}" in text


def test_a_decision_among_levels_names_its_signal():
    laws = [f"N({level}, 1)" for level in (-3, 0, 3)]
    (text,) = parts({"text": "Which level is decided?", "ask": "observed", "observed": 1.7}, hypotheses=laws)
    assert r"\text{,thesignal}3" in text


def test_a_signal_in_coloured_noise_of_any_dimension_has_its_filter_and_deflection():
    covariance, signal = [[2, 0.6], [0.6, 1]], [2, 1]
    first, second = parts(
        {"text": "Find the matched filter, and its prewhitener.", "ask": "statistic"},
        {"text": "Find the deflection and the test.", "ask": ["distance", "neyman_pearson"], "false_alarm": 0.05},
        statement="A signal is in noise.",
        dimension="N",
        h0="N(0, C)",
        h1="N(s, C)",
        values={"s": signal, "C": covariance},
    )
    assert rf"\frac{{1}}{{{np.linalg.det(covariance):.2f}}}" in first and "whitens" in first
    assert rf"\boxed{{{signal @ np.linalg.solve(covariance, signal):.3f}}}" in second
    assert "410" not in second and "35x_0+20x_1" in second and "equalpriors" not in second


def test_samples_are_classified_by_the_regions_that_the_reader_has():
    data = [0.9, 0.2, 0.7, 0.6]
    _, second = parts(
        {"text": "Find the receiver.", "ask": "map.rule"},
        {"text": "Which level is decided?", "ask": "observed", "observed": data},
        hypotheses=["N(-1, 1/4)", "N(0, 1/4)", "N(1, 1/4)"],
        samples=4,
    )
    assert f"={np.sum(data):.1f}$" in second and "T>2" in second and "posterior" not in second


def test_the_glrt_of_a_tone_names_the_periodogram_and_ends_with_its_rule():
    (only,) = parts(
        {"text": "Derive the GLRT, for $Bn + w[n]$.", "ask": "statistic"},
        h0="N(0, 1)",
        h1="N(A*cos(pi*n/2 + phi), 1)",
        unknown=["A", "phi"],
        samples=16,
        index="n",
    )
    assert "periodogram" in only and r"\text{decide}H_1" in only and "$Bn+w[n]$" in only


def test_a_fading_carrier_needs_no_inverse_matrices_and_no_frequency():
    first, second = parts(
        {"text": "Derive the detector.", "ask": "statistic"},
        {"text": "Find $P_D$.", "ask": "neyman_pearson.pd", "false_alarm": 0.01},
        h0="N(0, sigma^2)",
        h1="N(A*cos(2*pi*f_0*n + phi), sigma^2)",
        random={"A": "Rayleigh(1)", "phi": "Uniform(0, 2*pi)"},
        samples=16,
        index="n",
        values={"f_0": 0.25, "sigma": 1},
    )
    assert r"\Sigma" not in first and "f_0" not in second
    assert rf"\boxed{{{stats.chi2.sf(stats.chi2.isf(0.01, 2) / 9, 2):.4f}}}" in second


def test_a_bank_of_correlators_is_evaluated_on_the_data():
    signals, data = np.array([[1, 1, 1], [1, -1, 0], [-1, -1, -1]]), [0.8, -0.2, 0.5]
    _, second = parts(
        {"text": "Find the receiver.", "ask": "ml.rule"},
        {"text": "Decide.", "ask": "observed", "observed": data},
        hypotheses=[f"N(s_{i}[n], 1)" for i in range(3)],
        samples="N",
        index="n",
        values={f"s_{i}": signal.tolist() for i, signal in enumerate(signals)},
    )
    scores = signals @ data - (signals**2).sum(axis=1) / 2
    assert f"={scores[0]:.1f}," in second and f"={scores[2]:.1f}." in second and "posterior" not in second


def test_one_division_by_a_number_has_no_display():
    _, second = parts(
        {"text": "Find the log-likelihood ratio.", "ask": "llr"},
        {"text": "Find the rule.", "ask": "map.rule", "priors": ["2/3", "1/3"]},
        h0="Laplace(-1, 1)",
        h1="Laplace(1, 1)",
    )
    assert "divideby" not in second and rf"\ge{np.log(2) / 2:.4f}" in second


def test_an_observation_is_placed_in_regions_that_were_found_in_symbols():
    first, second = parts(
        {"text": "Find the regions.", "ask": "map.rule"},
        {"text": "Decide for $x = 1.05$.", "ask": "observed", "observed": 1.05},
        hypotheses=["N(-A, sigma^2)", "N(0, sigma^2)", "N(A, sigma^2)"],
        priors=["1/4", "1/2", "1/4"],
        assume=["A > 0"],
        values={"A": 2, "sigma": 0.5},
    )
    edge = 1 + np.log(2) / 8
    assert r"\boxed{t_2=" in first and f"-{edge:.3f}<x<{edge:.3f}" in second


def test_the_deflection_is_d_where_only_the_dimension_has_that_letter():
    asked = {"text": "Find the deflection $d^2$ in this noise, and $P_D$.", "ask": ["distance", "roc"]}
    values = {"s": [2, 1], "C": [[2, 1], [1, 3]]}
    (only,) = parts(asked, dimension="d", h0="N(0, C)", h1="N(s, C)", values=values)
    assert "d^2=" in only and "Delta" not in only


def test_the_glrt_works_out_the_energy_that_its_threshold_needs():
    _, second = parts(
        {"text": "Derive the GLRT.", "ask": "statistic"},
        {"text": "Find the threshold.", "ask": "glrt", "false_alarm": 0.01},
        h0="N(0, sigma^2)",
        h1="N(A*s[n], sigma^2)",
        unknown=["A"],
        samples="N",
        index="n",
        values={"s": [1, 2, -2, 1], "sigma": 1, "A": 1.2},
    )
    assert "+1^2=10" in second and rf"\approx{stats.norm.isf(0.005) / np.sqrt(10):.4f}" in second


def test_vectors_in_white_noise_have_a_minimum_distance_receiver():
    asked = {"text": "Find the minimum distance receiver.", "ask": "map.rule"}
    story = r"The signals are $\mathbf{s}_0 = [1, -1, 1]^T$ and $\mathbf{s}_1 = [1, 1, -1]^T$."
    (only,) = parts(asked, statement=story, h0="N([1, -1, 1], 2)", h1="N([1, 1, -1], 2)")
    (scaled,) = parts(asked, statement=story, h0="N([2, -2, 2], 2)", h1="N([2, 2, -2], 2)")
    assert r"\mu" not in only and r"\mu" in scaled
    assert r"\frac{d_i^2}{4}" in only and "1/2&0" not in only


def test_the_roc_of_a_random_level_is_boxed():
    laws = {"h0": "N(0, 1)", "h1": "N(A, 1)", "samples": "N", "random": {"A": "N(0, v)"}}
    _, second = parts({"text": "Find the test.", "ask": "statistic"}, {"text": "Find the ROC.", "ask": "roc"}, **laws)
    assert r"\boxed{P_" in second


def test_a_logarithm_keeps_its_decimals_inside_a_fraction():
    (only,) = parts({"text": "Find the rule.", "ask": "map.rule"}, h0="Poisson(2)", h1="Poisson(3)", priors=[0.6, 0.4])
    assert r"\ln1.5" in only and "3/2" not in only


def test_an_error_names_no_range_that_the_data_cannot_reach():
    asked = {"text": "Find the rule and its error.", "ask": "map"}
    (only,) = parts(asked, h0="Uniform(0, 2)", h1="Exponential(rate=1)")
    assert "x<0" not in only and f"{stats.expon.cdf(2) - stats.expon.cdf(np.log(2)):.4f}" in only


def test_a_part_that_speaks_of_the_enr_gets_it_in_decibels():
    asked = {"text": "What ENR, in dB, is needed?", "ask": "strength_needed", "power": 0.9, "find": "A"}
    (text,) = parts(asked, h0="N(0, 1)", h1="N(A, 1)", assume=["A > 0"], samples=20, false_alarm=1e-4)
    assert rf"{20 * np.log10(stats.norm.isf(1e-4) - stats.norm.isf(0.9)):.2f}\text{{dB}}" in text


def test_the_error_of_a_constellation_is_found_before_it_is_solved():
    asked = {"text": "What amplitude is needed?", "ask": "map.strength_needed", "target_error": 1e-4, "find": "A"}
    (text,) = parts(asked, hypotheses=["N(-3A, 1)", "N(-A, 1)", "N(A, 1)", "N(3A, 1)"], assume=["A > 0"])
    assert text.index("Averaging") < text.index(rf"\boxed{{{stats.norm.isf(1e-4 / 1.5):.3f}}}")


def test_an_error_is_given_under_the_name_that_the_question_has_for_it():
    first, second = parts(
        {"text": "Find the ML rule and its error.", "ask": "ml.error"},
        {"text": "Find the Bayes rule and the Bayes risk.", "ask": "map", "priors": [0.25, 0.75]},
        h0="N(0, 1)",
        h1="N(2, 1)",
    )
    assert rf"\boxed{{{stats.norm.sf(1):.4f}}}" in first
    assert "theBayesriskistheprobabilityoferror" in second


def test_the_best_test_leaves_a_rival_rule_its_letter():
    best, _ = parts(
        {"text": "Find the test.", "ask": "statistic"},
        {"text": "Find $c$ in $x_1 + x_2 > c$.", "ask": "rule.constant", "rule": "x[0] + x[1] > c"},
        h0="N([0, 0], diag(1, 4))",
        h1="N([2, 2], diag(1, 4))",
        false_alarm=0.05,
    )
    assert "threshold$t$" in best


@pytest.mark.parametrize("covariance", [[[2, 1], [1, 2]], [[5, -2], [-2, 2]]])
def test_the_best_signal_has_its_eigenvector(covariance):
    (text,) = parts(
        {"text": "Which signal of this energy is best in this noise?", "ask": "best_signal"},
        h0=f"N([0, 0], {covariance})",
        h1=f"N([2, 1], {covariance})",
    )
    variances, axes = np.linalg.eigh(covariance)
    assert rf"\lambda_{{\min}}={variances[0]:g}$" in text and f"direction$(1,{axes[1, 0] / axes[0, 0]:g})" in text


def test_a_square_root_is_given_exactly_before_its_figures():
    (text,) = parts({"text": "Find the rule.", "ask": "map.rule"}, h0="Uniform(0, 1)", h1="Density(3*x^2, 0, 1)")
    assert re.search(rf"threshold\$t=[^$]*\\sqrt\{{3\}}[^$]*\\approx{3**-0.5:.4f}", text)


def test_a_target_for_the_error_cites_the_part_with_its_formula():
    *_, text = parts(
        {"text": "Find the receiver.", "ask": "map.rule"},
        {"text": "Find its error.", "ask": "map.error"},
        {"text": "How many samples?", "ask": "map.samples_needed", "target_error": 0.001, "values": {"A": 0.5}},
        hypotheses=["N(-A, 1)", "N(0, 1)", "N(A, 1)"],
        samples="N",
        assume=["A > 0"],
    )
    assert "resultsof(b)" in text and f"N={np.ceil((4 * stats.norm.isf(0.00075)) ** 2):.0f}" in text


def test_the_slides_of_a_distribution_stand_by_themselves():
    asked = [{"text": "Find the detector.", "ask": "statistic"}, {"text": "Find its law.", "ask": "distribution"}]
    problem = derive.Problem(h0="N(0, 1)", h1="N(r^n, 1)", samples="N", index="n", assume=["0 < r < 1"], part=asked)
    working, _, summary = derive.solve(problem).latex("slides").rpartition("Summary")
    assert "Set up the calculation" not in working and r"T \sim" in summary and "So $" not in summary
