"""The working of a classifier in numbers. Expected values come from SciPy's laws, or from Duda, Hart and Stork."""

import re

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import derive
from derive.documents import render

COMMON = [[1.1, 0.3], [0.3, 1.9]]


def answers(*asks, **keys):
    """The solution, and the Markdown of each part without its spaces."""
    parts = [{"text": "Question.", **(ask if isinstance(ask, dict) else {"ask": ask})} for ask in asks]
    solution = derive.solve(derive.Problem(**{"notation": "pattern_recognition", "statement": "S."} | keys, part=parts))
    text = render(solution.worked(solution.problem.values, figures=False), "solution", "md")
    return solution, re.split(r"\*\*\([a-z]\)\*\*", re.sub(r"\s|\\thinspace|\\left|\\right|[$&]", "", text))[1:]


def test_a_reject_option_has_three_regions_and_no_stray_threshold():
    rates = ["bayes.error", "bayes.rejection"]
    solution, (rule, chances) = answers(
        "bayes.rule", {"ask": rates}, h0="N(0, 1)", h1="N(2, 1)", costs=[[0, 1], [1, 0], [0.2, 0.2]]
    )
    lo, hi = 1 - np.log(2), 1 + np.log(2)
    error, rejection = stats.norm.sf(hi), stats.norm.cdf(hi) - stats.norm.cdf(lo)
    assert r"R(\alpha_{3}\midx)=0.2" in rule and f"**reject**when{{{lo:.4f}<x<{hi:.3f}}}" in rule
    assert rf"\int_{{{hi:.3f}}}^{{\infty}}" in chances and "Q(t" not in chances and r"\gamma" not in rule
    assert rf"\boxed{{{error:.5f}}}" in chances and rf"\boxed{{{rejection:.4f}}}" in chances
    assert [solution.numbers()[f"b.{name}"] for name in rates] == pytest.approx([error, rejection])


def test_a_reject_option_in_symbols_gives_the_levels_of_the_posterior():
    keys = {"h0": "N(-1, 1)", "h1": "N(1, 1)", "costs": [[0, 1], [1, 0], ["c", "c"]], "assume": ["0 < c < 1/2"]}
    _, (rule,) = answers("bayes.rule", **keys)
    assert r"c<{P(\omega_2\midx)}<1-c" in rule and r"\gtrless" not in rule


def test_a_common_covariance_gives_weights_a_line_and_distances():
    at = {"ask": "observed.distance", "observed": [1, 2.2]}
    keys = {"h0": f"N([0, 0], {COMMON})", "h1": f"N([3, 3], {COMMON})", "priors": [0.6, 0.4]}
    solution, (scores, boundary, error, distances) = answers("discriminant", "map.rule", "map.error", at, **keys)
    w, shift = np.linalg.solve(COMMON, [3, 3]), np.log(0.6 / 0.4)
    assert f"{w[0]:.1f}x_1+{w[1]:.1f}x_2-{w @ [1.5, 1.5] - np.log(0.4):.3f}" in scores and "0.95-0.15" in scores
    assert "straightline" in boundary and f"2x_1+x_2={(w @ [1.5, 1.5] + shift) / w[1]:.3f}" in boundary
    d = np.sqrt(w @ [3, 3])
    assert f"{0.6 * stats.norm.sf(d / 2 + shift / d) + 0.4 * stats.norm.sf(d / 2 - shift / d):.5f}" in error
    square = np.linalg.solve(COMMON, [1, 2.2]) @ [1, 2.2]
    assert f"{square:.3f}" in distances and solution.numbers()["d.observed.distance.0"] == pytest.approx(square**0.5)


@pytest.mark.parametrize(
    ("gap", "shape"),
    [
        ("3*a**2/4 - 9*a/2 - 4*b + 14", "parabola"),
        ("a**2 + b**2 - 2*a - 3", "circle"),
        ("a**2 + a*b + b**2 - 3", "ellipse"),
        ("a**2 - 2*b**2 - 3", "hyperbola"),
        ("a**2 - b**2", "crossing lines"),
        ("3 - a**2", "parallel lines"),
        ("a**2 + b**2 + 1", "none"),
    ],
)
def test_a_boundary_is_named_for_its_curve(gap, shape):
    import sympy

    from derive.analysis.classifier.discriminants import boundary

    assert boundary(sympy.sympify(gap), sympy.symbols("a b")).shape == shape


def test_densities_in_pieces_are_compared_on_each_interval():
    _, (rule, error) = answers("map.rule", "map.error", h0="U(0, 2)", h1="U(1, 3)", priors=[0.6, 0.4])
    assert r"|1<x<2|0.3|0.2|\omega_1|" in rule and r"\int_{1}^{2}0.5dx=0.5" in error and r"\boxed{0.2}" in error


def test_binary_features_multiply_their_likelihoods():
    laws = [f"Independent([Bernoulli({a}), Bernoulli({b})])" for a, b in ((0.8, 0.6), (0.5, 0.2))]
    _, (scores, seen) = answers("discriminant", {"ask": "observed.posterior", "observed": [1, 0]}, hypotheses=laws)
    assert f"{np.log(4):.3f}x_1+{np.log(1.5):.4f}x_2-{-np.log(0.08):.3f}" in scores
    assert r"0.5\cdot0.8\cdot0.4=0.16" in seen and f"{0.16 / 0.36:.4f}" in seen


def test_signals_are_decided_by_the_nearest_mean_with_no_confusion_matrix():
    laws = [f"N({level}*A, sigma^2)" for level in (-3, -1, 1, 3)]
    _, (rule, error, bound) = answers(
        "ml.rule", "ml.error", "union", hypotheses=laws, assume=["A > 0"], notation="engineering"
    )
    assert "nearest" in rule and r"-2A<x\le0" in rule and "g_" not in rule
    assert r"\frac{3}{2}Q(\frac{A}{\sigma})" in error.replace(r"\!", "") and "|" not in error
    assert "threepairshave" in bound


def test_orthogonal_signals_show_their_integral():
    laws = [f"N({[2 * (i == j) for j in range(3)]}, 1)" for i in range(3)]
    _, (error,) = answers("ml.error", hypotheses=laws, notation="engineering")
    right = integrate.quad(lambda u: stats.norm.pdf(u - 2) * stats.norm.cdf(u) ** 2, -10, 12)[0]
    assert "e^{-(u-2)^2/2}[1-Q(u)]^{2}" in error and f"{1 - right:.4f}" in error


def test_a_region_keeps_an_end_that_no_class_comes_near():
    _, (rule,) = answers("ml.rule", h0="N(-1.5, 0.64)", h1="N(2, 0.5)", notation="engineering")
    roots = np.roots([1 / 1.28 - 1, 3 / 1.28 + 4, 2.25 / 1.28 - 4 + np.log(0.64 / 0.5) / 2])
    assert rf"\lex\le{roots.max():.2f}" in rule


def test_the_posterior_that_is_boxed_is_the_one_asked_for():
    first = {"ask": "observed.posterior.0", "observed": 0.5}
    _, (_, seen) = answers("llr", first, h0="N(0, 1)", h1="N(2, 1)")
    densities = stats.norm.pdf(0.5, [0, 2])
    assert rf"\boxed{{{densities[0] / densities.sum():.4f}}}" in seen


def test_classes_in_symbols_are_set_equal_once_and_later_parts_put_numbers_in():
    later = {"ask": "map.error", "values": {"a": 1, "b": 2}}
    _, (rule, error) = answers("map.rule", later, h0="Rayleigh(a)", h1="Rayleigh(b)", assume=["a < b"])
    t = 4 * np.sqrt(np.log(2) / 3)
    assert "Takelogarithms" in rule and rule.count("boxed") == 1 and r"\gamma" not in rule + error
    assert error.count("By(a)") == 1 and rf"\int_{{{t:.3f}}}" in error
    assert rf"\boxed{{{(stats.rayleigh.sf(t) + stats.rayleigh.cdf(t, scale=2)) / 2:.4f}}}" in error


def test_the_posteriors_are_found_as_functions_and_give_the_regions():
    keys = {"h0": "Density(2*(1 - x), 0, 1)", "h1": "Density(2*x, 0, 1)", "priors": ["2/3", "1/3"]}
    part = {"text": "Find the posteriors, and the regions.", "ask": "bayes.rule"}
    _, (rule,) = answers(part, **keys, costs=[[0, 1], [1, 0], ["1/4", "1/4"]])
    assert r"\boxed{\frac{x}{2-x}}" in rule and r"\frac{x}{2-x}=\frac{3}{4}" in rule


def test_a_prior_that_overturns_the_nearer_mean_is_named_and_the_discriminants_stay_the_same():
    at = {"text": "Classify it by the Mahalanobis distances.", "ask": "observed", "observed": [2.5, 2]}
    covariance = [[2, 1], [1, 3]]
    keys = {"h0": f"N([1, 0], {covariance})", "h1": f"N([3, 3], {covariance})", "priors": [0.7, 0.3]}
    _, (_, decided, bounds) = answers("discriminant", at, ["map.error", "chernoff"], **keys)
    w = np.linalg.solve(covariance, [1, 0])
    assert f"{w @ [2.5, 2] - w[0] / 2 + np.log(0.7):.4f}" in decided and "nottheclasswiththenearermean" in decided
    s = np.linspace(0, 1, 10001)
    assert f"{min(0.7 ** (1 - s) * 0.3**s * np.exp(-s * (1 - s) * 1.8)):.4f}" in bounds and "theboundholds" in bounds


def test_binary_features_have_weights_and_their_error_comes_from_the_table():
    keys = {
        "h0": "Independent([Bernoulli(0.1), Bernoulli(0.3)])",
        "h1": "Independent([Bernoulli(0.8), Bernoulli(0.6)])",
    }
    _, (weights, error) = answers(
        {"text": "Find the weights and the bias.", "ask": "discriminant"}, "map.error", **keys
    )
    assert rf"\boxed{{{np.log(0.1 * 0.2 / (0.8 * 0.9)):.3f}}}" in weights
    assert r"0.04+0.06+0.035+0.015=\boxed{0.15}" in error and error.count("boxed") == 1


def test_a_given_threshold_has_one_probability_of_error():
    given = {"text": "What is the error?", "ask": "rule", "rule": "x > 1.5"}
    _, (_, error) = answers("map.error", given, h0="N(0, 1)", h1="N(2, 1)", priors=[0.6, 0.4])
    assert rf"\boxed{{{0.6 * stats.norm.sf(1.5) + 0.4 * stats.norm.sf(0.5):.4f}}}" in error and "Neyman" not in error


def test_neyman_pearson_and_minimax_only_move_the_threshold_and_the_map_rule_has_a_risk():
    level = {"ask": "neyman_pearson", "false_alarm": 0.05}
    keys = {"h0": "N(0, 1)", "h1": "N(3, 1)", "priors": [0.7, 0.3], "costs": [[0, 4], [1, 0]]}
    solution, (_, risk, fixed, minimax) = answers("bayes", "map.risk", level, "minimax", **keys)
    t = 1.5 + np.log(7 / 3) / 3
    expected = 0.7 * stats.norm.sf(t) + 1.2 * stats.norm.cdf(t - 3)
    assert solution.numbers()["b.map.risk"] == pytest.approx(expected) and rf"\boxed{{{expected:.4f}}}" in risk
    assert "asin(a)" in fixed and rf"\boxed{{{stats.norm.cdf(stats.norm.isf(0.05) - 3):.5f}}}" in fixed
    t = optimize.brentq(lambda t: stats.norm.sf(t) - 4 * stats.norm.cdf(t - 3), 0, 3)
    assert "Q(t)=4Q(3-t)" in minimax and f"x>{t:.3f}" in minimax and "FA" not in fixed + minimax


def test_binary_features_in_symbols_have_the_teachers_names():
    laws = [f"Independent([Bernoulli({name}_1), Bernoulli({name}_2)])" for name in "ab"]
    later = {"ask": "weights", "values": {"a_1": 0.8, "a_2": 0.7, "b_1": 0.3, "b_2": 0.4}}
    _, (form, numbers) = answers("discriminant", later, hypotheses=laws)
    assert r"w_i=\ln\frac{a_i(1-b_i)}{b_i(1-a_i)}" in form
    assert r"\prod" not in numbers and rf"\boxed{{{np.log(0.8 * 0.7 / (0.3 * 0.2)):.3f}}}" in numbers


def test_the_weights_follow_the_teachers_order_and_the_boundary_has_its_point():
    parts = {"text": "Find $g_1 - g_2$.", "ask": "weights"}, {"text": "Find $x_0$.", "ask": "map.rule"}
    _, (weights, boundary) = answers(*parts, h0="N([0, 0], 1)", h1="N([2, 0], 1)", priors=[0.8, 0.2])
    assert rf"\boxed{{{2 + np.log(4):.3f}}}" in weights and rf"\boxed{{({1 + np.log(4) / 2:.3f},0)" in boundary


def test_conditional_risks_have_the_costs_after_a_part_that_ignored_them():
    at = {"text": "Find the conditional risks and the best action.", "ask": "observed", "observed": 0.5}
    _, (_, risks) = answers("map.rule", at, h0="N(0, 1)", h1="N(2, 1)", costs=[[0, 5], [1, 0]])
    densities = stats.norm.pdf(0.5, [0, 2])
    assert rf"\boxed{{{5 * densities[1] / densities.sum():.3f}}}" in risks and r"decide}\omega_2" in risks


def test_the_likelihood_ratio_has_the_first_class_on_top_and_the_rule_compares_it():
    _, (ratio, rule) = answers("llr", "map.rule", h0="Exp(3)", h1="Exp(1)", priors=[0.6, 0.4])
    assert r"\boxed{3e^{-2x}}" in ratio and r"\frac{P(\omega_2)}{P(\omega_1)}=\frac{2}{3}" in rule


def test_gaussian_classes_in_any_dimension_have_the_textbook_weights():
    keys = {"dimension": "d", "h0": "N(mu_1, Sigma)", "h1": "N(mu_2, Sigma)"}
    _, (posterior, error) = answers("posterior", "map.error", **keys)
    assert "logisticsigmoid" in posterior and r"\boxed{P(\mathrm{error})=Q(\frac{\Delta}{2})}" in error.replace(
        r"\!", ""
    )


def test_features_that_are_alike_are_counted():
    keys = {"h0": "Bernoulli(p)", "h1": "Bernoulli(1 - p)", "samples": "d", "assume": ["p > 1/2"]}
    later = {"ask": "map.error", "values": {"p": 0.8, "d": 5}}
    _, (rule, error) = answers("map.rule", later, statement="The features are binary.", **keys)
    assert r"\sum_ix_i>\frac{d}{2}" in rule and rf"\boxed{{{stats.binom.cdf(2, 5, 0.8):.5f}}}" in error


def test_a_problem_without_parts_keeps_its_neyman_pearson_test():
    problem = derive.Problem(
        h0="Exp(2)", h1="Exp(1)", false_alarm=0.1, ask=["neyman_pearson"], notation="pattern_recognition"
    )
    assert f"{np.log(10) / 2:.3f}" in render(derive.solve(problem).worked({}, figures=False), "solution", "md")


def test_a_later_rule_says_how_its_threshold_moved_and_both_rules_decide():
    costs = [[0, 6], [1, 0]]
    moved = {"text": "Find the threshold. Which way has it moved?", "ask": "bayes.rule", "costs": costs}
    both = {"text": "Classify it with both rules. Do they agree?", "ask": "observed", "observed": 11.6}
    _, (_, shift, decisions) = answers("map.rule", moved, both, h0="N(10, 1)", h1="N(13, 1)", priors=[0.75, 0.25])
    old, new = (
        optimize.brentq(lambda x, c=cost: 3 * stats.norm.pdf(x, 10) - c * stats.norm.pdf(x, 13), 10, 13)
        for cost in (1, 6)
    )
    assert new < 11.6 < old and f"movestotheleft**,from{old:.2f}in(a)to{new:.2f}" in shift
    assert r"misclassifying\omega_2costs" in shift and "**disagree**" in decisions
    assert r"MAPruleof(a),decide}\omega_1" in decisions and r"Bayesruleof(b),decide}\omega_2" in decisions


def test_binary_features_list_the_vectors_of_a_region():
    p, q = [0.7, 0.4], [0.2, 0.9]
    laws = [f"Independent([Bernoulli({a}), Bernoulli({b})])" for a, b in (p, q)]
    which = {"text": "Which vectors go to each class?", "ask": "map.rule"}
    gap = {"ask": "observed.posterior.0", "observed": [1, "?"]}
    _, (_, listed, posterior) = answers("weights", which, gap, hypotheses=laws)
    (second,) = [x for x in np.ndindex(2, 2) if stats.bernoulli.pmf(x, q).prod() > stats.bernoulli.pmf(x, p).prod()]
    assert rf"**decide\omega_2**when\mathbf{{x}}is({second[0]},{second[1]})." in listed
    assert rf"\boxed{{{p[0] / (p[0] + q[0]):.4f}}}" in posterior and "decide" not in posterior


def test_a_tie_in_mahalanobis_distance_is_still_compared_with_the_euclidean():
    at = {"text": "Use Mahalanobis, then Euclidean distance.", "ask": "observed", "observed": [1.8, 0]}
    _, (decision,) = answers(at, hypotheses=[f"N({mean}, [[2, 0.5], [0.5, 1]])" for mean in ([0, 1], [3, 2])])
    assert "tie**" in decision and f"{np.hypot(1.8, 1):.3f}" in decision and r"classifierdecides\omega_1" in decision


def test_three_straight_boundaries_meet_at_the_circumcentre():
    meet = {"text": "Where do the boundaries meet?", "ask": "map.rule"}
    _, (rule,) = answers(meet, hypotheses=["N([0, 0], 1)", "N([4, 0], 1)", "N([0, 6], 1)"])
    assert "allthreeboundariesmeet**at(2,3)" in rule


def test_a_summary_keeps_the_equation_of_a_boundary():
    keys = {"h0": "N([0, 0], 1)", "h1": "N([4, 6], 1)", "notation": "pattern_recognition", "statement": "S."}
    solution = derive.solve(derive.Problem(**keys, part=[{"text": "Find the boundary.", "ask": "map.rule"}]))
    summary = render(solution.worked({}, figures=False), "slides", "tex").rpartition("Summary")[2]
    assert "2x_1+3x_2=13" in summary.replace(" ", "")


def test_a_figure_holds_the_whole_of_a_circular_boundary():
    problem = derive.Problem(h0="N([0, 0], 1)", h1="N([2, 1], 2)", ask=["map"])
    figure = derive.solve(problem).worked({}).figures["regions.map"]
    radius = np.sqrt(10 + 4 * np.log(2))  # About (-2, -1).
    assert figure.x.lo < -2 - radius and figure.y.lo < -1 - radius


def test_the_error_rate_among_the_accepted_is_conditional():
    among = {"text": "Find the error rate among the accepted points.", "ask": "bayes.error"}
    _, (rate,) = answers(among, h0="N(-1, 1)", h1="N(1, 1)", costs=[[0, 1], [1, 0], [0.2, 0.2]])
    wrong, right = stats.norm.sf(np.log(2), [-1, 1])
    assert rf"\boxed{{{wrong / (wrong + right):.5f}}}" in rate


def test_a_tilted_boundary_and_the_chance_that_a_decision_is_wrong():
    tilt = {"text": "Is the boundary orthogonal to the line joining the means?", "ask": "map.rule"}
    at = {"text": "Classify it. What is the probability that this is wrong?", "ask": "observed", "observed": [1, 1]}
    _, (rule, decision) = answers(tilt, at, h0=f"N([0, 0], {COMMON})", h1=f"N([3, 3], {COMMON})")
    first, second = (stats.multivariate_normal(mean, COMMON).pdf([1, 1]) for mean in ([0, 0], [3, 3]))
    assert "isnotorthogonal" in rule and rf"\boxed{{{second / (first + second):.4f}}}" in decision.split("iswrong")[-1]
    assert "**isorthogonal" in answers(tilt, h0="N([0, 0], 2)", h1="N([3, 1], 2)")[1][0]


def test_bounds_are_compared_with_each_other_and_with_a_later_error():
    exact = {"text": "Find the error and compare it with the bounds.", "ask": "map.error"}
    _, (_, chernoff, error) = answers("bhattacharyya", "chernoff", exact, h0="N(0, 1)", h1="N(2, 4)")
    bound = integrate.quad(lambda x: np.sqrt(stats.norm.pdf(x) * stats.norm.pdf(x, 2, 2)), -20, 20)[0] / 2
    assert f"tighterthantheBhattacharyyabound**of(a),{bound:.4f}" in chernoff
    assert f"belowthebounds**:{bound:.4f}in(a)" in error


def test_a_rule_with_no_boundary_shows_the_equation_that_has_no_root():
    _, (_, rule) = answers("llr", "map.rule", h0="N(0, 4)", h1="N(1, 1)", priors=[0.9, 0.1])
    x = np.linspace(-20, 20, 4001)
    assert (0.9 * stats.norm.pdf(x, 0, 2) > 0.1 * stats.norm.pdf(x, 1)).all() and "norealroot" in rule


def test_an_observation_is_scored_before_the_first_of_several_rules_decides():
    costs, laws = [[0, 3], [1, 0]], {"h0": "N([0, 0], 1)", "h1": "N([0, 0], 4)"}
    both = {"text": "Classify it under (a) and (b).", "ask": "observed", "observed": [1, 1], "costs": costs}
    *_, decisions = answers("map.rule", {"ask": "bayes.rule", "costs": costs}, both, **laws)[1]
    score = stats.multivariate_normal([0, 0], 4).logpdf([1, 1]) + np.log(2 * np.pi)
    assert decisions.index(f"{score:.3f}") < decisions.index("MAPruleof(a),decide")


def test_new_costs_reuse_the_marginals_and_say_whether_the_decision_is_the_same():
    again = {"text": "Find the risks. Is the decision the same?", "ask": "observed", "costs": [[0, 1], [5, 0]]}
    _, (_, risks) = answers("observed", again, h0="N([0, 0], 1)", h1="N([2, 1], 1)", observed=[1.5, "?"])
    first, second = stats.norm.pdf(1.5, [0, 2])
    assert rf"\boxed{{{5 * first / (first + second):.3f}}}" in risks and "**changes**" in risks
    assert "marginal" not in risks


def test_a_plane_is_not_pictured_by_a_statistic_that_was_never_defined():
    keys = {"h0": "N([0, 0, 0], 1)", "h1": "N([1, 1, 2], 1)", "notation": "pattern_recognition", "statement": "S."}
    solution = derive.solve(derive.Problem(**keys, part=[{"text": "Find the boundary.", "ask": "map.rule"}]))
    assert "densities of" not in render(solution.worked({}), "slides", "tex")


def test_a_threshold_in_numbers_has_the_name_that_its_part_gives_it():
    least = {"text": "Compute the threshold $x_0$.", "ask": "map.rule"}
    priced = {"text": r"Find the decision point $\hat{x}_0$.", "ask": "bayes.rule", "costs": [[0, 1], [0.5, 0]]}
    _, (first, second) = answers(least, priced, h0="N(0, 1/2)", h1="N(1, 1/2)")
    root = optimize.brentq(lambda x: stats.norm.pdf(x, 1, 0.5**0.5) - stats.norm.pdf(x, 0, 0.5**0.5) / 2, -1, 1)
    assert "thresholdisx_0=0.5" in first and rf"\hat{{x}}_0\approx{root:.4f}" in second


def test_a_feature_without_weight_is_pointed_out():
    laws = [f"Independent([Bernoulli({p}), Bernoulli(0.3), Bernoulli({q})])" for p, q in ((0.6, 0.1), (0.4, 0.8))]
    _, (weights,) = answers({"text": "Which feature matters most?", "ask": "weights"}, hypotheses=laws)
    assert "x_{2}hasnoeffect" in weights and "x_{3}countsmost" in weights


@pytest.mark.parametrize(("opening", "replied"), [("The priors are new.", True), ("Classify it again.", False)])
def test_a_change_of_decision_is_answered_unless_the_working_is_for_another_request(opening, replied):
    again = {"text": f"{opening} Would it change if these held?", "ask": "observed", "priors": [0.2, 0.8]}
    _, (_, second) = answers("observed", again, h0="N(0, 1)", h1="N(1, 1)", observed=0.4)
    assert ("**changes**" in second) == replied


def test_a_table_of_risks_does_not_repeat_the_posteriors():
    laws = ["Bernoulli(0.2)", "Bernoulli(0.5)", "Bernoulli(0.9)"]
    _, (_, rule) = answers("posterior", "bayes.rule", hypotheses=laws, costs=[[0, 2, 3], [1, 0, 1], [4, 1, 0]])
    assert (
        "posteriorsof(a)" in rule and r"|P(\omega_1\midx)|" not in rule and f"{(2 * 0.5 + 3 * 0.9) / 1.6:.2f}" in rule
    )


def test_the_constants_of_normal_densities_stay_under_one_root():
    _, (ratio,) = answers({"text": "Find the likelihood ratio.", "ask": "llr"}, h0="N(0, 10)", h1="N(1, 4)")
    assert r"\frac{1}{\sqrt{20\pi}}" in ratio and r"\sqrt{10}" not in ratio


def test_to_classify_by_distances_ends_in_a_decision_and_two_bounds_are_compared():
    near = {"text": "Classify it by Mahalanobis distance.", "ask": "observed.distance", "observed": [1, 2.2]}
    keys = {"h0": f"N([0, 0], {COMMON})", "h1": "N([3, 3], 4)"}
    _, (decision, bounds) = answers(near, {"ask": ["chernoff", "bhattacharyya"]}, **keys)
    assert r"\text{decide}" in decision and "tighterthantheBhattacharyya" in bounds


def test_two_rules_in_one_part_are_told_apart_and_compared():
    both = {
        "text": r"Find the errors $\epsilon_1$ and $\epsilon_2$. Which is better?",
        "ask": ["ml.error", "map.error"],
    }
    _, (errors,) = answers(both, h0="N(0, 1)", h1="N(2, 1)", priors=[0.75, 0.25])
    cut = 1 + np.log(3) / 2
    gain = stats.norm.sf(1) - 0.75 * stats.norm.sf(cut) - 0.25 * stats.norm.cdf(cut - 2)
    assert "wheretheMLrule" in errors and f"MAPrulehasthesmallererror**,by{gain:.5f}" in errors
    assert r"\epsilon_2=P(\mathrm{error}\mid\omega_2)" in errors


def test_what_errors_and_rejections_leave_is_correct():
    rates = {
        "text": "Find the probability of error and of a correct decision.",
        "ask": ["bayes.error", "bayes.rejection"],
    }
    _, (found,) = answers(rates, h0="N(0, 1)", h1="N(2, 1)", costs=[[0, 1], [1, 0], [0.2, 0.2]])
    assert rf"\boxed{{{stats.norm.cdf(1 - np.log(2)):.4f}}}" in found


@pytest.mark.parametrize("family", ["N({}, 1)", "Laplace({}, 1)"])
def test_a_rule_that_is_wanted_as_a_ratio_test_has_the_threshold_on_the_ratio(family):
    test = {"text": "Write the rule as a likelihood ratio test.", "ask": "bayes.rule"}
    _, (rule,) = answers(test, h0=family.format(0), h1=family.format(2), priors=[0.8, 0.2], costs=[[0, 2], [1, 0]])
    assert r"{\lambda_{12}P(\omega_2)}=\boxed{2}" in rule


@pytest.mark.parametrize(("second", "reply"), [("diag(1/2, 2)", "passesthroughit"), ("2", r"regionof\omega_1")])
def test_the_midpoint_of_the_means_is_tried_in_the_boundary(second, reply):
    asked = {"text": "Does the boundary pass through the midpoint?", "ask": "map.rule"}
    _, (rule,) = answers(asked, h0="N([3, 6], diag(1/2, 2))", h1=f"N([3, -2], {second})")
    assert reply in rule


def test_the_other_prior_is_a_decimal_too():
    _, (rule,) = answers(
        "map.rule", statement="The first prior is 0.75.", h0="N(0, 1)", h1="N(2, 1)", priors=[0.75, 0.25]
    )
    assert r"0.25\cdot" in rule and r"\frac{1}{4}" not in rule


def test_an_accuracy_quotes_the_earlier_error_under_the_teachers_name():
    error, accuracy = ({"text": text, "ask": "map.error"} for text in ("Compute $P_e$.", "What is the accuracy?"))
    _, (first, second) = answers(error, accuracy, h0="N(0, 1)", h1="N(3, 1)", priors=[0.7, 0.3])
    cut = 1.5 + np.log(7 / 3) / 3
    right = 0.7 * stats.norm.cdf(cut) + 0.3 * stats.norm.sf(cut, 3)
    assert r"P_e\approx0.7\cdot" in first and "Weighting" not in second
    assert rf"By(a),P_e\approx{1 - right:.5f}" in second and rf"1-P_e\approx\boxed{{{right:.4f}}}" in second


def test_the_posteriors_of_three_classes_come_from_their_products_which_are_shown_once():
    laws = ["Bernoulli(0.1)", "Bernoulli(0.5)", "Bernoulli(0.9)"]
    keys = {"statement": r"We know $P(x|\omega_i)$.", "hypotheses": laws, "priors": [0.5, 0.3, 0.2]}
    _, (posteriors, rule) = answers("posterior", "map.rule", **keys)
    joint = np.array([0.5, 0.3, 0.2]) * stats.bernoulli.pmf(1, [0.1, 0.5, 0.9])
    assert "|".join(f"{one:.2f}" for one in (*joint, joint.sum())) in posteriors
    assert "|".join(f"{one:.4f}" for one in joint / joint.sum()) in posteriors
    assert "p(x" not in posteriors and "greatestposteriorineachrow" in rule and "|" not in rule


@pytest.mark.parametrize(("x", "reply"), [(-5, "isnotfor"), (-1, "isfor")])
def test_a_question_about_the_nearer_mean_gets_the_distances(x, reply):
    asked = {"text": "Classify it. Is that the class with the nearer mean?", "ask": "observed", "observed": [x, 0]}
    _, (found,) = answers(asked, h0="N([0, 0], 1)", h1="N([3, 0], 4)")
    assert rf"\sqrt{{{(x - 3) ** 2}}}={3 - x}" in found and f"thedecision{reply}theclasswiththenearermean" in found


def test_the_costs_are_given_as_the_reason_for_deciding_the_less_probable_class():
    asked = {"text": "Classify it by the minimum-risk rule, and explain.", "ask": "observed.bayes"}
    keys = {"h0": "Bernoulli(0.2)", "h1": "Bernoulli(0.4)", "priors": [0.9, 0.1], "observed": 1}
    for cost in (4, 6):  # The posterior odds are 0.18 to 0.04.
        _, (found,) = answers(asked, **keys, costs=[[0, cost], [1, 0]])
        assert (r"\omega_1isthemoreprobableclass,but" in found) == (cost > 0.18 / 0.04)


def test_the_errors_with_and_without_rejection_are_compared():
    asked = {"text": "Compare the errors.", "ask": ["bayes.rejection", "bayes.error", "map.error"]}
    _, (found,) = answers(asked, h0="N(-1, 1)", h1="N(1, 1)", costs=[[0, 1], [1, 0], [0.2, 0.2]])
    assert f"lowerstheerror**from{stats.norm.sf(1):.4f}to{stats.norm.sf(1 + np.log(2)):.5f}" in found


def test_a_given_rule_has_its_excess_over_the_bayes_error():
    asked = {"text": "By how much does this rule's error exceed it?", "ask": "rule", "rule": "x > 2"}
    _, (_, found) = answers("map.error", asked, h0="N(0, 1)", h1="N(2, 1)")
    assert f"greaterby{(stats.norm.sf(2) + 0.5) / 2 - stats.norm.sf(1):.4f}" in found


def test_a_conic_that_falls_into_two_lines_names_them():
    _, (crossing,) = answers("map.rule", h0="N([0, 0], diag(1, 4))", h1="N([0, 0], diag(4, 1))")
    _, (parallel,) = answers("map.rule", h0="N([1, 0], diag(1, 4))", h1="N([2, 0], 4)")
    roots = (optimize.brentq(lambda x: stats.norm.pdf(x, 1) - stats.norm.pdf(x, 2, 2), 1, end) for end in (-3, 5))
    assert r"thelinesx_2=\pmx_1" in crossing and r"x_1\approx{:.4f}andx_1\approx{:.3f}".format(*roots) in parallel


def test_classes_that_are_given_in_tenths_are_worked_in_decimals():
    _, (rule,) = answers(
        "map.rule", h0="N([0, 0, 0], diag(0.8, 0.2, 0.2))", h1="N([0.5, 0.5, 0.5], diag(0.8, 0.2, 0.2))"
    )
    assert "x_1+4x_2+4x_3=2.25" in rule and r"\tfrac{45}" not in rule


@pytest.mark.parametrize(
    ("gap", "shown"),
    [(r"(\mu_2 - \mu_1)", r"\frac{d}{2}"), (r"|\mu_1 - \mu_2|", r"\frac{d}{2}"), (r"(\mu_1 + \mu_2)", r"\frac{\mu_2")],
)
def test_the_teachers_distance_between_two_means_stands_in_the_error(gap, shown):
    asked = {"text": rf"Let $d = {gap}/\sigma$. Find the error.", "ask": "map.error"}
    _, (error,) = answers(asked, h0="N(mu_1, sigma^2)", h1="N(mu_2, sigma^2)", assume=["mu_1 < mu_2"])
    assert rf"\boxed{{Q({shown}" in error


def test_the_distance_between_two_normal_classes_on_a_line_is_their_discriminability():
    asked = {"text": "Find $d'$.", "ask": "distance"}
    solution, (found,) = answers(asked, h0="N(-1, 4)", h1="N(2, 4)")
    gap = stats.norm.ppf(stats.norm.sf(0, 2, 2)) - stats.norm.ppf(stats.norm.sf(0, -1, 2))
    assert (
        solution.numbers()["a.distance"] == pytest.approx(gap) and "d'=" in found and rf"\boxed{{{gap:.1f}}}" in found
    )


def test_a_quadratic_discriminant_has_the_weights_that_the_text_names():
    asked = {"text": "Give $W_i$, $w_i$ and $w_{i0}$.", "ask": "discriminant"}
    _, (found,) = answers(asked, h0="N([3, 6], diag(1/2, 2))", h1="N([3, -2], 2)")
    constant = stats.multivariate_normal.logpdf([0, 0], [3, 6], [0.5, 2]) + np.log(2 * np.pi)
    assert r"=(6,3)^" in found and f"w_{{10}}={constant:.0f}" in found


def test_the_error_at_a_point_and_the_comparison_with_an_earlier_rule_are_given():
    moved = {"text": "Find the MAP rule. Compare it with (a).", "ask": "map.rule"}
    at = {"text": r"Find $P(\text{error}|x)$ there.", "ask": "observed", "observed": 1}
    _, (_, second, third) = answers("ml.rule", moved, at, h0="N(0, 1)", h1="N(2, 1)", priors=[0.8, 0.2])
    assert "movestotheright" in second and r"=1-P(\omega_1\midx)" in third and r"\boxed{0.2" in third


def test_a_given_rule_has_its_sensitivity_and_specificity():
    asked = {"text": "Find the sensitivity and the specificity.", "ask": "rule", "rule": "x > 1.5"}
    solution, (found,) = answers(asked, h0="N(0, 1)", h1="N(2, 1)")
    assert solution.numbers()["a.rule.specificity"] == pytest.approx(stats.norm.cdf(1.5))
    assert rf"\boxed{{{stats.norm.cdf(1.5):.4f}}}Thesensitivityis" in found and "Neyman" not in found
    assert rf"\boxed{{{stats.norm.sf(1.5, 2):.4f}}}" in found


def test_a_threshold_for_minimum_error_or_risk_comes_without_that_error():
    statement = "Find the threshold for minimum error probability and the threshold for minimum risk."
    keys = {"h0": "N(1, 1/2)", "h1": "N(2, 1/2)", "costs": [[0, 0.5], [1, 0]], "notation": "pattern_recognition"}
    text = derive.solve(derive.Problem(statement=statement, **keys)).markdown()
    assert f"{1.5 + np.log(2) / 2:.3f}" in text and r"\int" not in text


def test_the_summary_does_not_call_an_accuracy_an_error():
    parts = [{"text": text, "ask": "map.error"} for text in ("Find the error.", "Find the accuracy.")]
    problem = derive.Problem(h0="N(0, 1)", h1="N(2, 1)", part=parts, notation="pattern_recognition")
    summary = derive.solve(problem).latex("slides").rpartition("Summary")[2]
    assert summary.count("probability of error is") == summary.count("of a correct decision is") == 1


def test_a_divergence_has_the_numbers_of_the_classes():
    _, (found,) = answers("kl", h0="N(0, 1)", h1="N(4, 4)")
    first, second = stats.norm(0, 1), stats.norm(4, 2)
    divergence = first.expect(lambda x: first.logpdf(x) - second.logpdf(x))
    assert re.search(rf"D_\{{12\}}.*boxed\{{{divergence:.3f}\}}.*D_\{{21\}}", found) and "D_{01}" not in found


def test_a_given_rule_on_a_vector_is_judged_by_its_overall_error():
    asked = {"text": "Find the error of this rule.", "ask": "rule", "rule": "x[0] > 1"}
    _, (found,) = answers(asked, h0="N([0, 0], 1)", h1="N([3, 2], 1)")
    assert rf"\boxed{{{(stats.norm.sf(1) + stats.norm.sf(2)) / 2:.5f}}}" in found and "Neyman" not in found


def test_the_action_of_least_risk_is_compared_with_the_most_probable_class():
    asked = {"text": "Which action has the least risk? Is it the MAP class?", "ask": "observed", "observed": 1}
    keys = {"hypotheses": ["N(0, 1)", "N(2, 1)", "N(4, 1)"], "priors": [0.5, 0.3, 0.2]}
    _, (found,) = answers(asked, **keys, costs=[[0, 2, 4], [1, 0, 1], [3, 1, 0]])
    assert r"is\omega_1,so**thetworulesdisagree**" in found


@pytest.mark.parametrize("letter", ["R", r"\mathcal{R}"])
def test_regions_that_are_asked_for_by_name_are_intervals_under_that_name(letter):
    asked = {"text": f"Find the regions ${letter}_1$ and ${letter}_2$.", "ask": "map.rule"}
    _, (found,) = answers(asked, h0="N(4, 1)", h1="N(7, 4)")
    lo, hi = (optimize.brentq(lambda x: stats.norm.pdf(x, 4) - stats.norm.pdf(x, 7, 2), 4, end) for end in (-2, 7))
    assert rf"{letter}_{{1}}=({lo:.4f},{hi:.3f})" in found and rf"{letter}_{{2}}=(-\infty,{lo:.4f})\cup" in found


@pytest.mark.parametrize(("subject", "named"), [("x", True), ("the likelihood ratio", False)])
def test_a_threshold_on_the_observation_may_be_called_theta(subject, named):
    asked = {"text": rf"Find the threshold $\theta$ on {subject}.", "ask": "map.rule"}
    _, (found,) = answers(asked, h0="N(0, 1)", h1="N(3, 1)", priors=[0.7, 0.3])
    assert (rf"\theta\approx{1.5 + np.log(7 / 3) / 3:.3f}" in found) == named


def test_a_threshold_outside_the_range_of_the_data_is_shown():
    asked = {"text": "Find the threshold.", "ask": "bayes.rule"}
    _, (found,) = answers(asked, h0="Exponential(3)", h1="Exponential(1)", costs=[[0, 4], [1, 0]])
    assert f"{np.log(3 / 4) / 2:.4f},whichleavesnothreshold" in found and "whateverthedata" in found


def test_classes_take_the_letter_that_stands_in_brackets_after_their_names():
    _, (found,) = answers("map.rule", statement="Sick ($C_1$) or well ($C_2$).", h0="N(0, 1)", h1="N(2, 1)")
    assert "C_2" in found and "omega" not in found


def test_an_interval_with_no_boundary_is_examined_too():
    _, (_, rule) = answers("llr", "map.rule", h0="Laplace(0, 1)", h1="Laplace(1, 2)")
    x = np.linspace(1, 30)
    assert (stats.laplace(1, 2).pdf(x) > stats.laplace.pdf(x)).all()
    assert re.search(r"Onx\\ge1,equalitywouldneed.*norootthere,and\\omega_2winsthroughout", rule)


def test_an_extra_action_keeps_its_name():
    keys = {"h0": "N(0, 1)", "h1": "N(2, 1)", "costs": [[0, 1], [1, 0], [0.2, 0.2]]}
    _, (chance,) = answers("bayes.rejection", **keys, actions=["sell", "discard", "inspect"])
    expected = stats.norm.cdf(1 + np.log(2)) - stats.norm.cdf(1 - np.log(2))
    assert rf"P(\text{{inspect}})\approx\boxed{{{expected:.4f}}}" in chance and "reject" not in chance


def test_a_long_sum_of_errors_is_taken_from_the_entries_that_win():
    rows = [[0.5, 0.2, 0.1, 0.1, 0.1], [0.1, 0.1, 0.6, 0.1, 0.1], [0.1, 0.1, 0.1, 0.3, 0.4]]
    priors = [0.5, 0.3, 0.2]
    _, (error,) = answers("map.error", hypotheses=[f"Table({dict(enumerate(row))})" for row in rows], priors=priors)
    best = (np.array(rows).T * priors).max(axis=1)
    assert "=1-" + "-".join(f"{one:g}" for one in best) + rf"=\boxed{{{1 - best.sum():g}}}" in error


def test_an_endless_sum_is_worked_from_its_complement():
    _, (error,) = answers("map.error", h0="Poisson(2)", h1="Poisson(5)", priors=[0.6, 0.4])
    assert rf"=1-\sum_{{x=0}}^{{3}}\frac{{2^xe^{{-2}}}}{{x!}}\approx{stats.poisson(2).sf(3):.4f}" in error


def test_a_bound_integrates_where_both_densities_are_positive():
    _, (bound,) = answers("bhattacharyya", h0="U(0, 2)", h1="U(1, 5)")
    overlap = integrate.quad(lambda x: np.sqrt(stats.uniform(0, 2).pdf(x) * stats.uniform(1, 4).pdf(x)), 1, 2)[0]
    assert r"\int_{1}^{2}" in bound and rf"\boxed{{{overlap / 2:.4f}}}" in bound


@pytest.mark.parametrize("prior", [0.25, 0.4, 0.75])
def test_the_chernoff_exponent_for_one_covariance_is_derived_and_kept_in_its_range(prior):
    _, (bound,) = answers("chernoff", h0="N([0, 0], 1)", h1="N([1, 1], 1)", priors=[prior, 1 - prior])
    s = optimize.minimize_scalar(lambda s: (1 - s) * np.log(prior) + s * np.log(1 - prior) - s * (1 - s)).x
    assert float(re.search(r"\{\\Delta\^2\}\\approx(-?\d\.\d+)", bound)[1]) == pytest.approx(s, rel=1e-3)
    assert (f"attheends={round(s)}," in bound) == (not 0 < s < 1)


def test_an_error_above_one_half_shows_the_argument_of_its_tail():
    _, (error,) = answers("map.error", h0="N([0, 0], 1)", h1="N([1, 1], 1)", priors=[0.25, 0.75])
    z = (1 - np.log(3)) / np.sqrt(2)
    assert rf"1-Q({-z:.5f})\approx{stats.norm.sf(z):.4f}" in error


def test_the_chernoff_bound_for_one_covariance_rests_on_the_distance():
    _, (bound,) = answers("chernoff", h0="N([0, 0], 1)", h1="N([1, 2], 1)")
    assert r"k(s)=\frac{s(1-s)}{2}\Delta^2" in bound and f"{np.exp(-5 / 8) / 2:.4f}" in bound
