"""The working for two known hypotheses: the teacher's symbols, the steps that earn marks, and nothing unasked."""

import re

import pytest
import sympy as sp
from scipy import stats

import derive
from benchmarks.documents.equations import read_back
from derive.documents.notation import notation_of

LEVEL = {"h0": "N(0, sigma^2)", "h1": "N(A, sigma^2)", "samples": "N", "assume": ["A > 0"]}


def page(*parts, **keys):
    listed = {"part": [{"text": text, "ask": ask.split()} for text, ask in parts]} if parts else {}
    solution = derive.solve(derive.Problem(**keys, **listed))
    worked = solution.worked(solution.problem.values, figures=any("sketch" in text for text, _ in parts))
    return re.sub(r"\s+|\\(left|right|[,!])", "", derive.documents.render(worked, "solution", "tex"))


@pytest.mark.parametrize(
    ("statement", "term", "symbol"),
    [
        (r"Show that the region is $\sum X_i \ge k$.", "threshold", "k"),
        (r"Compare the energy with a threshold $\gamma$.", "threshold", r"\gamma"),
        (r"Compare the energy with a threshold $\gamma$.", "gamma", r"\eta"),
        (r"Compare the likelihood ratio with a threshold $\eta$.", "threshold", "c"),
        (r"Show that the region is $\prod X_i \ge c$.", "threshold", "t"),
        (r"The density is $e^{-(x - \tau)}$ for $x > \tau$.", "threshold", "c"),
        (r"Find the power $\pi(\theta)$.", "pd", r"\pi"),
        (r"Let $Y_1, \ldots, Y_n$ be a sample.", "observation", r"\mathbf{Y}"),
    ],
)
def test_the_teachers_symbols(statement, term, symbol):
    problem = derive.Problem(h0="Exp(1)", h1="Exp(2)", samples="n", statement=statement, notation="statistics")
    assert notation_of(problem).term(term) == symbol


def test_the_rates_follow_the_teachers():
    notation = notation_of(derive.Problem(h0="Exp(1)", h1="Exp(2)", statement="Find $P_F$."))
    assert [notation.term(rate) for rate in ("pfa", "pd", "pmiss")] == ["P_F", "P_D", "P_M"]


def test_the_power_is_one_less_beta_and_keeps_its_brackets():
    notation = notation_of(derive.Problem(h0="Exp(1)", h1="Exp(2)", notation="statistics"))
    assert notation.expand(r"\PD = 0.9") == r"1 - \beta = 0.9"
    assert notation.expand(r"R_1 = 1 - \PD") == r"R_1 = \beta"
    assert notation.expand(r"\int_0^1 \PD \, dx") == r"\int_0^1 (1 - \beta) \, dx"


def test_a_correlator_shows_its_moments_and_no_area():
    keys = LEVEL | {"h1": "N(A*s[k], sigma^2)", "index": "k", "statement": "We see $x[k] = A s[k] + w[k]$."}
    text = page(("Find the detector.", "statistic"), ("Find the ROC.", "roc"), **keys)
    assert r"\mathrm{Var}(T)&=\sum_{k}s" in text
    assert not re.search(r"AUC|\\gamma|deflection|Here\$", text)


def test_a_gamma_sum_is_scaled_to_a_chi_square():
    keys = {"h0": "Exp(mean=4)", "h1": "Exp(mean=9)", "samples": 6, "false_alarm": 0.05, "notation": "statistics"}
    text = page(("Find the best test.", "neyman_pearson.rule"), **keys)
    assert r"\sim\chi^2_{12}" in text and f"{2 * stats.chi2.isf(0.05, 12):.2f}" in text


def test_equal_hypotheses_take_one_sentence():
    text = page(h0="N(0, 1)", h1="N(A, 1)")
    assert text.count("Case$") == 2 and text.count("Log-likelihoodratio") == 1 and "If$A=0$" in text


def test_the_ratio_is_sketched_range_by_range():
    text = page(("Find and sketch the log-likelihood ratio.", "llr"), h0="Laplace(0, 1)", h1="Laplace(2, 1)")
    assert "tikzpicture" in text and r"2x-2,&0<x\le2" in text


def test_working_on_a_sufficient_statistic_is_shown_once():
    keys = {"h0": "CN(0, 1)", "h1": "CN(2*exp(j*phi), 1)", "random": {"phi": "U(0, 2*pi)"}}
    text = page(("Find the detector.", "statistic"), ("Find its errors.", "pfa pd"), **keys)
    assert text.count(r"\int_0^{2\pi}") == 1


def test_a_part_gets_only_its_own_bound():
    text = page(("Bound the error.", "bhattacharyya.bound"), h0="N(0, 1)", h1="N(2, 1)")
    assert "Chernoffbound" not in text and "0.3033" in text  # exp(-1/2)/2


def test_a_complex_observation_with_a_random_gain_has_a_map_test():
    assert "2.012" in page(h0="CN(0, 1)", h1="CN(g, 1)", random={"g": "CN(0, 4)"}, ask=["map"])  # (5/4) ln 5


def test_normal_means_are_worked_on_the_mean_and_results_stay_on_the_sum():
    keys = {"h0": "N(500, 16)", "h1": "N(497, 16)", "samples": 9, "false_alarm": 0.05, "statement": "Find the test."}
    solution, edge = derive.solve(derive.Problem(**keys, notation="statistics")), stats.norm.ppf(0.05, 500, 4 / 3)
    assert solution.numbers()["neyman_pearson.threshold"] == pytest.approx(9 * edge)
    assert f"{edge:.1f}" in solution.latex() and f"{9 * edge:.0f}" not in solution.latex().split("tikzpicture")[0]
    assert f"{9 * edge:.0f}" in solution.latex("macros")
    assert not read_back(solution).false


def test_a_statement_that_sets_its_task_gets_no_stock_ones():
    text = page(h0="Rayleigh(1)", h1="Rayleigh(2)", false_alarm=0.1, statement="Find the Neyman-Pearson test.")
    assert "ROC" not in text and "ML" not in text and "2.146" in text  # sqrt(2 ln 10)


def test_two_signals_err_by_their_distance():
    keys = {"h0": "N(a[k], sigma^2)", "h1": "N(b[k], sigma^2)", "samples": "N", "index": "k", "ask": ["map"]}
    solution = derive.solve(derive.Problem(**keys))
    assert len(solution.formulas["map.error"].atoms(sp.Sum)) == 1
    assert solution.numbers(a=[1, 2], b=[4, -2], sigma=2)["map.error"] == pytest.approx(stats.norm.sf(5 / 4))


def test_a_convolution_is_written_out_and_a_threshold_comes_without_a_roc():
    text = page(("Find the threshold.", "threshold_for"), h0="Exp(3)", h1="Exp(1) + Exp(3)")
    assert r"\int_0^{x}" in text and r"\boxed{t=" in text and r"P_{\mathrm{D}}" not in text


def test_a_part_may_ask_for_the_statistics_distribution():
    text = page(("Find its distribution.", "distribution"), h0="Poisson(2)", h1="Poisson(3)", samples=5)
    assert r"\mathrm{Poisson}(10)" in text and r"\mathrm{Poisson}(15)" in text and "P(T" not in text
