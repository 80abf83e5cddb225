"""A part is answered as it is worded, and quotes what an earlier part has found. The numbers are from SciPy."""

import re
from functools import cache

import pytest
from scipy import stats

import derive
from derive.documents import render
from derive.documents.replies import Verdict, reply
from derive.model.parts import Part
from derive.model.results import Estimate
from derive.parsing import read_problem

_PAIR = {"h0": "N(0, 1)", "h1": "N(2, 1)"}
_PROBLEMS = {
    "map": (
        _PAIR | {"priors": [0.7, 0.3]},
        (r"Find $P(H_0 \mid x)$.", "posterior", {"observed": 1.2}),
        ("Find the MAP rule and its probability of error.", "map", {}),
        ("Does it decide $H_1$?", "observed", {"observed": 1.5}),
        ("Find its false-alarm probability.", "pfa", {}),
    ),
    "level": (
        _PAIR | {"notation": "statistics"},
        ("Show that the best critical region is of the form $x > c$.", "neyman_pearson", {}),
        (r"Find $\beta$ at the level $10^{-2}$.", "pmiss", {"false_alarm": 0.01}),
        ("Find the power.", "pd", {"false_alarm": 0.01}),
    ),
    "poll": (
        {"model": "Binomial(100, p)", "h0": "p <= 0.5", "observed": 60, "false_alarm": 0.05},
        ("Use the normal approximation to carry out the test.", "glrt", {}),
        ("Find the p-value.", "p_value", {}),
    ),
}
_EDGE = 1.423649  # 1 + ln(7/3)/2
_BETA = stats.norm.cdf(stats.norm.isf(0.01) - 2)


@cache
def pages(name):
    keys, *parts = _PROBLEMS[name]
    solution = derive.solve(
        derive.Problem(**keys, part=[{"text": text, "ask": ask, **own} for text, ask, own in parts])
    )
    tex = render(solution.worked(solution.problem.values, figures=False))
    return dict(zip("abcd", re.split(r"\\textbf\{\([a-d]\)\}", " ".join(tex.split()))[1:], strict=False))


@pytest.mark.parametrize(
    ("name", "letter", "number", "words"),
    [
        ("map", "a", 1 / (1 + 0.3 * stats.norm.pdf(1.2, 2) / (0.7 * stats.norm.pdf(1.2))), "H_0"),
        ("map", "d", stats.norm.sf(_EDGE), "found in (b)"),
        ("level", "b", _BETA, ""),
        ("level", "c", 1 - _BETA, "complement"),
        ("poll", "b", stats.norm.sf(2), ""),
    ],
)
def test_the_box_holds_what_is_asked(name, letter, number, words):
    page = pages(name)[letter]
    assert re.findall(r"\\boxed\{([\d.]+)\}", page) == [f"{number:#.4g}"]
    assert words in page


def test_a_decision_uses_the_rule_that_was_found():
    assert "1.5 > 1.424" in pages("map")["c"] and r"\textbf{yes}" in pages("map")["c"]


def test_the_form_of_a_test_stops_at_its_constant():
    assert "has this form" in pages("level")["a"] and r"\alpha" not in pages("level")["a"]


@pytest.mark.parametrize(
    ("question", "yes"),
    [
        ("Is H_0 rejected?", True),
        ("Is there evidence that the mean is greater?", True),
        ("Is the power at least 90%?", False),
        ("Does the conclusion change?", True),
        ("Should the lot be rejected?", None),
        ("Is there evidence that the coin is unbiased?", None),
        ("Test at 5%. Would you reject at 1%?", None),
        ("Do we fail to reject H_0?", None),
        ("Is the size below 0.9?", None),
    ],
)
def test_a_yes_or_no_is_given_only_where_it_is_sure(question, yes):
    before, part = (Part("a", (question,), read_problem(_PAIR | {"false_alarm": level}, {})) for level in (0.01, 0.05))
    found = reply(part, ["we reject h_0"], {"pd": ("rule.pd", Estimate(0.8))}, [Verdict(before, "h_0")])
    assert [one.data["yes"] for one in found] == [yes] * (yes is not None)


def test_a_size_that_was_rounded_down_names_its_test():
    part = {"text": "Find the best test of size 0.0107.", "ask": "neyman_pearson.rule", "false_alarm": 0.0107}
    problem = derive.Problem(h0="Binomial(10, 1/2)", h1="Binomial(10, 1/4)", part=[part], notation="statistics")
    assert derive.solve(problem).numbers()["a.unrandomised.pfa"] == pytest.approx(11 / 1024)
