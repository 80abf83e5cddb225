"""Each answer says which case, test and unit it belongs to, and what is not given says why."""

import json
import math

import numpy as np
import pytest
from scipy import optimize, stats

import derive

PRODUCT = (
    "--h0",
    "N(0, 1)",
    "--h1",
    "N(a*b*c, 1)",
    "--false-alarm",
    0.05,
    "--set",
    "a=1",
    "--set",
    "b=1",
    "--set",
    "c=1",
)
DEFLECTION = stats.norm.isf(0.05) + stats.norm.isf(0.1)
"""What a shift in normal noise needs for a power of 0.9 at the level 0.05."""


def solve(**keys):
    return derive.solve(derive.Problem(**keys))


def at(formula, **values):
    return float(formula.subs(values))


def test_a_value_does_not_settle_an_open_sign():
    solution = solve(h0="N(0, 1)", h1="N(A, 1)", false_alarm=0.05, values={"A": 1}, ask=["np", "ump"])
    assert solution.ump().exists is False
    assert at(solution.formulas["neyman_pearson.pd"], A=-2) == pytest.approx(stats.norm.sf(stats.norm.isf(0.05) - 2))


def test_an_adopted_case_bounds_the_formulas_and_the_verdict():
    solution = solve(h0="N(0, 1)", h1="N(a*b*c, 1)", false_alarm=0.05, values={"a": 1, "b": 1, "c": 1})
    assert at(solution.auc, a=1, b=2, c=1) == pytest.approx(stats.norm.cdf(2**0.5))
    assert math.isnan(at(solution.auc, a=-1, b=2, c=1)) and solution.results()["auc"].provisos
    assert solution.ump().exists is not True


def test_an_adopted_case_is_stated_in_the_terminal_and_in_json(cli):
    text = cli("solve", *PRODUCT).out
    assert "take it that a > 0 and b > 0 and c > 0" in text and "is uniformly most powerful" not in text
    found = json.loads(cli("solve", *PRODUCT, "--json").out)
    assert "> 0" in found["findings"]["case"] and found["formulas"]["roc"].startswith("Piecewise")


def test_a_sample_size_is_not_claimed_for_a_power_below_the_level():
    formula = solve(h0="N(0, 1)", h1="N(1/2, 1)", samples="n", false_alarm="alpha", power=0.9).formulas[
        "samples_needed"
    ]
    assert at(formula, alpha=0.05) == math.ceil(4 * DEFLECTION**2) and math.isnan(at(formula, alpha=0.95))


def test_a_sample_size_beside_a_rule_names_its_test(cli):
    pair = ("--h0", "N(0, 1)", "--h1", "N(1/2, 1)", "--samples", 4, "--false-alarm", 0.05, "--power", 0.9)
    found = json.loads(cli("solve", *pair, "--rule", "abs(mean(x)) > 1", "--json").out)
    assert found["numbers"]["samples_needed"] == math.ceil(4 * DEFLECTION**2)
    assert found["meanings"]["samples_needed"] == "samples, for the Neyman-Pearson test, not the given rule"


@pytest.mark.parametrize(("mean", "side"), [(1, "large"), (-1, "small")])
def test_a_p_value_names_its_side_and_has_the_two_sided_one_beside_it(mean, side):
    solution = solve(h0="N(0, 1)", h1="N(mu, 1)", assume=["mu != 0"], values={"mu": mean}, observed=1.5)
    numbers, finding = solution.numbers(), solution.findings(solution.problem.values)["observed"]
    assert numbers["observed.p_value"] == pytest.approx(stats.norm.sf(1.5 * mean))
    assert numbers["observed.p_value_two_sided"] == pytest.approx(2 * stats.norm.sf(1.5))
    assert "one-sided" in finding and side in finding


def test_pulses_are_whole_and_repeats_are_not_called_samples():
    pulses = np.arange(1, 100)
    powers = stats.ncx2.sf(stats.chi2.isf(0.001, 2 * pulses), 2 * pulses, 2 * pulses)
    found = derive.solve(derive.load("square_law_detector", power=0.9, find="n"))
    assert found.numbers()["strength_needed"] == found.needed("n") == pulses[powers >= 0.9][0]
    repeats = found.answers.owner("samples_needed").meaning("samples_needed", found.analysis)
    assert "repeats of the whole observation" in repeats


@pytest.mark.parametrize("floor", [1e-9, 10**-17.4, 1e12])
def test_a_strength_is_found_at_any_noise_floor(floor):
    solution = solve(h0="Exp(1/N)", h1="Exp(1/(N + S))", assume=["S > 0"], values={"N": floor}, false_alarm=0.05)
    wanted = floor * (math.log(0.05) / math.log(0.9) - 1)
    assert solution.needed("S", power=0.9) == pytest.approx(wanted, rel=1e-8, abs=0)


def test_samples_are_found_for_a_pulse_that_starts_with_0():
    pulse = [0, 0, 1, 2, 2, 1]
    solution = solve(h0="N(0, 1)", h1="N(s[k], 1)", samples="n", index="k", values={"s": pulse, "n": 6})
    wanted = 1 + np.searchsorted(np.cumsum(np.square(pulse)), DEFLECTION**2)
    assert solution.needed(power=0.9, false_alarm=0.05) == wanted


@pytest.mark.parametrize("least", [5, 50])
def test_a_count_is_searched_from_its_lower_bound(least):
    solution = solve(h0="N(0, 1)", h1="N(1/2, 1)", samples="n", assume=[f"n >= {least}"])
    assert solution.needed(power=0.9, false_alarm=0.05) == max(least, math.ceil(4 * DEFLECTION**2))


def test_minimax_with_a_symbolic_cost_says_what_it_needs():
    solution = solve(h0="N(0, 1)", h1="N(1, 1)", costs=[[0, "c"], [1, 0]], assume=["c > 0"], ask=["minimax"])
    assert solution.results()["minimax"].withheld.endswith("need values for c")
    wanted = optimize.brentq(lambda t: stats.norm.sf(t) - 3 * stats.norm.cdf(t - 1), -5, 5)
    assert solution.numbers(c=3)["minimax.threshold"] == pytest.approx(wanted)


def test_a_question_that_cannot_be_answered_says_why_and_leaves_the_others(cli):
    done = cli("solve", "--h0", "N(0, 1)", "--h1", "N(1, 1)", "--costs", "[[0, c], [1, 0]]", "--ask", "ml, minimax")
    assert done.status == 0 and "need values for c" in done.out.partition("Not given")[2]
    assert f"{stats.norm.sf(0.5):.6g}" in done.out


def test_samples_too_many_to_draw_are_never_called_checked(cli):
    pair = ("--h0", "Exp(1)", "--h1", "Exp(0.999)")
    assert "warning: no result could be compared" in cli("code", *pair, "--samples", 2_000_001).err
    done = cli("solve", *pair, "--samples", "n", "--set", "n=2000001", "--json")
    said = json.loads(done.out)["method"]["verification"]
    assert not done.err and said.startswith("Checked") and "Not checked: the given values" in said


def test_an_unknown_question_is_refused_at_solve():
    problem = derive.Problem(h0="N(0, 1)", h1="N(1, 1)", ask=["minimix"])
    with pytest.raises(derive.InputError, match="minimax"):
        derive.solve(problem)


def test_a_rule_with_no_formula_says_what_its_numbers_need():
    solution = solve(h0="N(0, 1)", h1="N(A, 1)", assume=["A > 0"], rule="sin(x) + x^3 > A")
    assert solution.results()["rule"].withheld.endswith("need values for A")
    edge = optimize.brentq(lambda x: math.sin(x) + x**3 - 2, 0, 2)
    assert solution.numbers(A=2)["rule.pfa"] == pytest.approx(stats.norm.sf(edge))


def test_a_document_says_why_a_figure_is_missing(monkeypatch):
    def refuse(*_, **__):
        raise derive.Unsupported("the curve is out of reach")

    monkeypatch.setattr("derive.figures.pair.PairFigures.__getitem__", refuse)
    assert "the curve is out of reach" in solve(h0="N(0, 1)", h1="N(1, 1)").latex()
