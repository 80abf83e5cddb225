"""Tests as a statistics course works them: p-values and conclusions, designs and power functions."""

import math
from functools import cache

import pytest
from scipy import stats

import derive
from derive.algebra import Facts
from derive.documents import render
from derive.model.symbols import parameter

_PROBLEMS = {
    "count": (
        {"h0": "Binomial(20, 0.8)", "h1": "Binomial(20, p)", "assume": ["p < 0.8"], "false_alarm": 0.05},
        {"text": "Find the p-value, and conclude.", "ask": "observed", "observed": 13},
        {"text": "Find the critical region at this level.", "ask": "neyman_pearson"},
        {"text": "Find its power.", "ask": "neyman_pearson.power", "values": {"p": 0.6}},
        {"text": "Find the power of this rule for every p.", "ask": "power_function", "rule": "x <= 3"},
    ),
    "two sides": (
        {"h0": "N(500, 16)", "h1": "N(mu, 16)", "assume": ["mu != 500"], "samples": 16, "false_alarm": 0.05},
        {"text": "Carry out the test.", "ask": "observed", "observed": {"mean(x)": 502.3}},
        {"text": "Find the p-value.", "ask": "p_value", "observed": {"mean(x)": 502.3}},
        {"text": "Find the power function.", "ask": "power_function", "rule": "abs(mean(x) - 500) > 2"},
    ),
    "maximum": (
        {"h0": "Uniform(0, 2)", "h1": "Uniform(0, theta)", "assume": ["theta < 2"], "samples": 5},
        {"text": "Find the power function.", "ask": "power_function", "rule": "max(x) <= 1.2"},
    ),
    "product": (
        {"h0": "Uniform(0, 1)", "h1": "Density(2x, 0, 1)", "samples": 2, "rule": "x[0]*x[1] >= 3/4"},
        {"text": "Find the size.", "ask": "rule.size"},
    ),
    "design": (
        {"h0": "N(75, 100)", "h1": "N(78, 100)", "samples": "n", "false_alarm": 0.05, "rule": "mean(x) >= c"},
        {"text": "Find n and c.", "ask": "design", "power": 0.9},
    ),
}
_WITH_A_RATIO = {
    "posterior": (
        {"h0": "Poisson(1)", "h1": "Poisson(3)", "priors": [0.8, 0.2], "costs": [[0, 5], [2, 0]], "observed": 3},
        {"text": "Find the posterior probability of $H_0$.", "ask": "observed.posterior.0"},
        {"text": "Find the expected loss of each decision.", "ask": "observed.cost"},
    ),
    "one-sided null": (
        {"h0": "Poisson(2)", "h1": "Poisson(m)", "assume": ["m < 2"], "samples": 3},
        {"text": r"Is there a UMP test of $H_0: m \ge 2$?", "ask": "ump"},
    ),
    "linear": (
        {"h0": "N(0, 4)", "h1": "N(3, 4)", "samples": 2, "rule": "x[0] + 2*x[1] > 7"},
        {"text": "Find the size.", "ask": "rule.size"},
        {"text": "Is it most powerful?", "ask": "rule.shortfall"},
    ),
}
_NULL = 0.8 * stats.poisson.pmf(3, 1) / (0.8 * stats.poisson.pmf(3, 1) + 0.2 * stats.poisson.pmf(3, 3))


@cache
def _page(name):
    keys, *parts = (_PROBLEMS | _WITH_A_RATIO)[name]
    solution = derive.solve(derive.Problem(**keys, part=parts, notation="statistics"))
    return " ".join(render(solution.worked(solution.problem.values, figures=False), "solution", "md").split())


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("count", f"Since ${stats.binom.cdf(13, 20, 0.8):.4g} > 0.05$, we **do not reject"),
        ("count", rf"X \le {stats.binom.ppf(0.05, 20, 0.8) - 1:.0f}}}"),
        ("count", rf"\boxed{{{stats.binom.cdf(12, 20, 0.6):.4g}}}"),
        ("count", r"\boxed{\sum_{j=0}^3"),
        ("two sides", r"\frac{498 - \mu}"),
        ("two sides", r"\frac{502 - \mu}"),
        ("two sides", r"{4/\sqrt{16}} = 2.3"),
        ("two sides", rf"\boxed{{{2 * stats.norm.sf(2.3):.4g}}}"),
        ("maximum", r"\left( \frac{1.2}{\theta} \right)^5, & 1.2 < \theta < 2"),
        ("maximum", r"\int_0^{1.2} \frac{1}{\theta}"),
        ("product", rf"e^{{-u}} \thinspace du \approx \boxed{{{0.25 + 0.75 * math.log(0.75):.4g}}}"),
        ("posterior", rf"\boxed{{{_NULL:.4g}}}"),
        ("posterior", rf"2 \cdot {_NULL:.4g} \approx \boxed{{{2 * _NULL:.4g}}}"),
        ("one-sided null", r"**uniformly most powerful** of its size for $m \ge 2$"),
        ("linear", r"4 + 2^2 \cdot 4 = 20"),
        ("linear", rf"{stats.norm.sf(7 / 20**0.5 - 6 / 8**0.5):.4g}. $$ This is more"),
        ("design", rf"\boxed{{{75 + 10 * stats.norm.isf(0.05) / 96**0.5:.4g}}}"),
    ],
)
def test_the_step_that_carries_the_marks(name, words):
    assert words in _page(name)


@pytest.mark.parametrize("name", _PROBLEMS)
def test_no_ratio_and_no_coin_unless_asked(name):
    assert "log-likelihood" not in _page(name) and "with probability" not in _page(name)


def test_a_sign_is_seen_to_change_far_from_zero():
    assert Facts().seen_signs(parameter("mu") - 30000) == {-1, 1}


def _written(**keys):
    solution = derive.solve(derive.Problem(**keys, notation="statistics"))
    return render(solution.worked(solution.problem.values, figures=False), "solution", "md")


def test_an_approximate_p_value_needs_no_level():
    part = {"text": "Find the approximate p-value.", "ask": "clt.p_value"}
    text = _written(h0="Binomial(400, 0.5)", h1="Binomial(400, p)", assume=["p > 0.5"], observed=220, part=[part])
    assert f"{stats.norm.sf(2):.4g}" in text and "likelihood" not in text and "Since" not in text


def test_a_design_finds_the_power_function_before_it_uses_it():
    laws = {"h0": "N(30, 25)", "h1": "N(mu, 25)", "assume": ["mu > 30"], "values": {"mu": 35}, "samples": "n"}
    aims = {"rule": "mean(x) >= c", "false_alarm": 0.01, "power": 0.98}
    text = _written(**laws, **aims, statement="Determine $n$ and $c$ from the power function.")
    count = math.ceil((stats.norm.isf(0.01) + stats.norm.isf(0.02)) ** 2)
    assert text.index(r"\frac{c - \mu}") < text.index("We need a power") < text.index(f"n = {count}")


@pytest.mark.parametrize(
    ("ranged", "ends"),
    [
        ("Density(exp(a - x), x >= a)", "Density(exp(a - x), a, oo)"),
        ("Density(2*x, 1 > x > 0)", "Density(2*x, 0, 1)"),
        ("Density(exp(x), 0 > x)", "Density(exp(x), -oo, 0)"),
        ("Mass(x/6, 0 < x <= 3)", "Mass(x/6, 1, 3)"),
    ],
)
def test_a_range_stands_for_the_ends_of_a_density(ranged, ends):
    other = "Poisson(1)" if "Mass" in ends else "N(0, 1)"
    assert derive.Problem(h0=ranged, h1=other).hypotheses == derive.Problem(h0=ends, h1=other).hypotheses


@pytest.mark.parametrize("wrong", ["0 < x > 1", "x = 1", "x^2 < 1", "0 < 1 < x", "x < 2*x"])
def test_what_is_no_range_is_refused(wrong):
    with pytest.raises(derive.InputError):
        derive.Problem(h0=f"Density(2*x, {wrong})", h1="N(0, 1)")


@pytest.mark.parametrize(("words", "end"), [("", 59.5), (", without a continuity correction", 60)])
def test_a_rule_is_approximated_where_the_part_says_so(words, end):
    part = {"text": f"Find the size by the normal approximation{words}.", "ask": "size"}
    text = _written(h0="Binomial(100, 0.5)", h1="Binomial(100, 0.65)", rule="x >= 60", part=[part])
    assert rf"\boxed{{{stats.norm.sf(end, 50, 5):.4g}}}" in text and text.count("boxed") == 1
    assert f"exact value is ${stats.binom.sf(59, 100, 0.5):.4g}$" in text


def test_an_approximation_is_a_result_of_its_part():
    parts = [{"text": f"By the central limit theorem{how}?", "ask": "beta"} for how in ("", ", with no correction")]
    coins = {"h0": "Bernoulli(0.5)", "h1": "Bernoulli(0.65)", "samples": 100, "rule": "sum(x) >= 60"}
    found, normal = derive.solve(derive.Problem(**coins, part=parts)).numbers(), stats.norm(65, math.sqrt(22.75))
    assert found["a.approximate.pmiss"] == pytest.approx(normal.cdf(59.5))
    assert found["b.uncorrected.pmiss"] == pytest.approx(normal.cdf(60))
    exact = _written(h0="N(0, 1)", h1="N(1, 1)", rule="x > 1", part=parts[:1])
    assert r"\boxed{\frac{1}{2}}" in exact and "approximately" not in exact


def test_a_type_ii_error_probability_brings_no_priors():
    text = _written(h0="Poisson(2)", h1="Poisson(5)", rule="x >= 4", statement="Find the type II error probability.")
    assert f"{stats.poisson.cdf(3, 5):.4g}" in text and "P_e" not in text


def test_a_power_function_is_given_at_each_listed_value():
    laws = {"h0": "Poisson(1/2)", "h1": "Poisson(theta)", "assume": ["theta < 1/2"], "samples": 12}
    task = r"Find the power function $\gamma(\theta)$ at $\theta = 1/2, 1/4$ and $1/12$."
    text = _written(**laws, rule="sum(x) <= 2", statement=task)
    assert " | ".join(f"${one:.4g}$" for one in stats.poisson.cdf(2, [6, 3, 1])) in text
    assert r"\gamma(\theta) =" in text


@pytest.mark.parametrize(
    ("rest", "is_listed"),
    [("and when $p = 0.4$", True), ("and also at $p = 0.4$", True), ("and for 20 seeds", False)],
)
def test_a_list_of_values_may_repeat_its_clause(rest, is_listed):
    laws = {"h0": "Binomial(20, 0.8)", "h1": "Binomial(20, p)", "assume": ["p < 0.8"], "values": {"p": 0.6}}
    text = _written(**laws, rule="x <= 12", part=[{"text": rf"Find $\beta$ when $p = 0.6$ {rest}.", "ask": "beta"}])
    assert (" | ".join(f"${one:.4g}$" for one in stats.binom.sf(12, 20, [0.6, 0.4])) in text) == is_listed


def test_draws_without_replacement_are_counted():
    urns = [f"Hypergeometric(population=10, successes={red}, draws=3)" for red in (5, 7)]
    text = _written(h0=urns[0], h1=urns[1], rule="x >= 3", statement="Find the size.")
    assert r"\binom{5}{3}" in text and f"{stats.hypergeom.pmf(3, 10, 5, 3):.4g}" in text


def test_a_sample_size_by_the_central_limit_theorem_works_no_exact_test():
    keys = {"h0": "Bernoulli(0.4)", "h1": "Bernoulli(0.6)", "samples": "n", "false_alarm": 0.01, "power": 0.99}
    text = _written(**keys, statement="Use the central limit theorem to find $n$.")
    assert f"{math.ceil(24 * stats.norm.isf(0.01) ** 2)}" in text and "randomis" not in text


def test_a_large_sample_test_of_a_mean_is_the_z_test():
    keys = {"model": "N(mu, sigma^2)", "h0": "mu <= 15", "unknown": ["sigma"], "samples": 36, "false_alarm": 0.05}
    task = "Use a large-sample test, and give the p-value."
    text = _written(**keys, observed={"mean(x)": 16, "var(x)": 9}, statement=task)
    assert f"{stats.norm.sf(2):.4g}" in text and "likelihood" not in text


def test_a_test_with_unknowns_has_its_power_at_each_listed_value():
    part = {"text": r"Find the power at $\mu = 1, 2$ and $3$.", "ask": "power", "values": {"mu": 1}}
    text = _written(model="N(mu, 9)", h0="mu <= 0", samples=9, false_alarm=0.05, part=[part])
    assert " | ".join(f"${one:.4g}$" for one in stats.norm.sf(stats.norm.isf(0.05), [1, 2, 3])) in text


def test_a_rule_that_is_shown_to_be_best_has_its_ratio_and_the_errors_asked():
    task = "Show that the rule is most powerful. Find the Type I and Type II error probabilities."
    text = _written(h0="Cauchy(0, 1)", h1="Cauchy(1, 1)", rule="1 < x < 3", statement=task)
    assert "log-likelihood ratio" in text and f"{1 - stats.cauchy.cdf(2) + 0.5:.4g}" in text


def test_a_two_sided_rule_on_the_maximum_keeps_both_sides_and_the_teachers_name():
    parts = [
        {"text": "Find the size.", "ask": "rule.pfa"},
        {"text": "Find the power function.", "ask": "power_function"},
    ]
    keys = {"h0": "Uniform(0, 2)", "h1": "Uniform(0, theta)", "samples": 5, "rule": "max(x) <= 1 or max(x) > 2"}
    text = _written(**keys, statement="Let $Y_n$ be the largest of 5 observations.", part=parts)
    assert "X_{(" not in text and "0.5^5" in text and f"{stats.uniform.cdf(1, 0, 2) ** 5:.4g}" in text
    assert text.count(r"Y_n \le 1 \text{ or } Y_n > 2 \mid \theta") == 3 and r"\int_0^2" in text


def test_a_power_of_a_decimal_is_not_multiplied_out():
    keys = {"h0": "Uniform(0, 2)", "h1": "Uniform(0, theta)", "samples": 6, "rule": "max(x) >= 1.9"}
    text = _written(**keys, statement=r"Let $M = \max(X_1, \ldots, X_6)$. Find the power function.")
    assert r"1 - \left( \frac{1.9}{\theta} \right)^6" in text and r"M \ge 1.9" in text


def test_a_test_on_counts_in_symbols_says_how_its_threshold_is_chosen():
    keys = {"h0": "Poisson(a)", "h1": "Poisson(b)", "assume": ["b < a"], "samples": "n", "false_alarm": 0.05}
    text = _written(**keys, statement="Find the most powerful test.")
    assert r"greatest whole number with $P(T \le c \mid H_0) \le 0.05$" in text and r"\boxed{\text{reject" in text


def test_the_sizes_beside_the_level_are_those_of_the_rules():
    keys = {"h0": "Bernoulli(0.5)", "h1": "Bernoulli(0.25)", "samples": 20, "false_alarm": 0.05}
    text = _written(**keys, part=[{"text": "Find the most powerful test.", "ask": "unrandomised"}])
    assert rf"P(T \le 5 \mid H_0) \approx {stats.binom.cdf(5, 20, 0.5):.4g}" in text


def test_one_count_of_a_model_has_the_teachers_letter_and_one_estimate():
    keys = {"model": "Binomial(20, p)", "h0": "p = 0.5", "observed": 15, "part": [{"text": "Find it.", "ask": "mle"}]}
    text = _written(**keys, statement="Let $Y$ be the number of heads.")
    assert r"\frac{Y}{20}" in text and text.count(r"\boxed") == 1 and r"\boxed{0.75}" in text


def test_a_best_test_of_size_alpha_needs_no_level_for_its_power_function():
    keys = {"h0": "N(0, 1)", "h1": "N(0, sigma^2)", "assume": ["sigma > 1"], "samples": "n"}
    text = _written(**keys, statement=r"Find the UMP test of size $\alpha$, and its power function.")
    assert "power function is" in text and "uniformly most powerful" in text and "ROC" not in text


def test_a_rate_called_lambda_is_not_the_likelihood_ratio():
    keys = {"model": "Poisson(lambda)", "h0": "lambda <= 3", "observed": [3, 6, 4, 7, 5], "false_alarm": 0.05}
    text = _written(
        **keys, statement=r"We count 3, 6, 4, 7 and 5. Is there evidence at the 5% level that $\lambda > 3$?"
    )
    assert "likelihood" not in text and f"{stats.poisson.sf(22, 15):.4g}" in text


@pytest.mark.parametrize(("words", "power"), [(r"$\sigma^2$", 2), ("the variance", 2), (r"$\sigma$", 1)])
def test_an_interval_is_for_the_spread_that_the_part_names(words, power):
    data = [100.4, 99.1, 100.9, 99.6, 101.2, 100.0, 98.9, 100.7]
    part = {"text": f"Find a confidence interval for {words}.", "ask": "interval.equal_tails"}
    text = _written(
        model="N(mu, sigma^2)", h0="sigma <= 0.5", unknown=["mu"], observed=data, false_alarm=0.1, part=[part]
    )
    lo, hi = (7 * stats.tvar(data) / stats.chi2.isf([0.05, 0.95], 7)) ** (power / 2)
    assert rf"\boxed{{{lo:.4g} \le \sigma{'^2' * (power - 1)} \le {hi:.4g}" in text and text.count("boxed") == 1


def test_deriving_a_power_function_derives_no_ratio():
    laws = {"h0": "N(75, 81)", "h1": "N(mu, 81)", "assume": ["mu < 75"], "samples": 25, "false_alarm": 0.01}
    text = _written(**laws, part=[{"text": "Derive the power function of the test.", "ask": "power_function"}])
    assert "LLR" not in text and r"\Phi" in text
