"""What a question's own words bring into its solution, against numbers from SciPy."""

import math

import pytest
from scipy import stats

import derive
from derive.documents import render

_PAIR = {"h0": "N(0, 1)", "h1": "N(2, 1)", "priors": [0.5, 0.5]}
_ERROR = f"{stats.norm.sf(1):.4f}"


def _page(**keys):
    solution = derive.solve(derive.Problem(**keys))
    return solution, render(solution.worked(solution.problem.values, figures=False), "solution", "md")


@pytest.mark.parametrize(
    ("statement", "has_error"),
    [
        ("Find the minimum-error rule.", False),
        ("Find the rule that minimises the probability of error, and compute that probability.", True),
    ],
)
def test_a_statement_that_asks_is_printed_alone_and_answered_alone(statement, has_error):
    solution, page = _page(**_PAIR, statement=statement)
    assert page.partition(statement)[2].lstrip().startswith("## 1.")
    assert (_ERROR in page) == has_error and "ROC" not in page
    assert solution.numbers()["map.error"] == pytest.approx(stats.norm.sf(1))


def test_a_story_is_followed_by_the_laws_and_a_task():
    assert "Find the" in _page(**_PAIR, statement="A link sends one of two levels. Which was sent?")[1]


def test_a_problem_takes_the_names_of_a_part():
    solution, page = _page(**_PAIR, statement="Find it.", ask="map.rule")
    assert r"x \ge 1" in page and _ERROR not in page
    assert solution.numbers()["map.threshold"] == pytest.approx(1)
    with pytest.raises(derive.InputError, match="map.eror"):
        _page(**_PAIR, ask="map.eror")


def test_later_values_go_into_the_earlier_threshold_and_are_compared():
    parts = [
        {"text": "Find the rule.", "ask": "map"},
        {"text": "Find the error.", "ask": "map.error", "values": {"m": 2}},
        {"text": "Compare with (b).", "ask": "map.error", "values": {"m": 4}},
    ]
    later = _page(h0="N(0, 1)", h1="N(m, 1)", assume=["m > 0"], part=parts)[1].partition("**(b)**")[2]
    assert "By (a)" in later and "logarithms" not in later
    assert f"from ${_ERROR}$ in (b) to ${stats.norm.sf(2):.5f}$" in later


def test_a_part_that_asks_for_evidence_has_the_conclusion():
    parts = [{"text": "Is there evidence?", "ask": "glrt"}, {"text": "Find the p-value.", "ask": "glrt.p_value"}]
    keys = {"model": "N(mu, 1)", "h0": "mu = 0", "samples": 4, "observed": {"mean(x)": 1.5}, "false_alarm": 0.05}
    first, _, second = _page(**keys, part=parts)[1].partition("**(b)**")
    assert "we reject" in first and f"{2 * stats.norm.sf(1.5 * math.sqrt(4)):.6f}" in second


def test_a_rate_by_its_bare_name_is_that_of_the_given_rule():
    part = {"text": "Find both.", "ask": ["size", "power"], "rule": "x > 1.5"}
    numbers = derive.solve(derive.Problem(**_PAIR, part=[part])).numbers()
    assert (numbers["a.rule.pfa"], numbers["a.rule.pd"]) == pytest.approx(stats.norm.sf([1.5, -0.5]))
