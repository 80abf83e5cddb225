"""A teacher's parts on two known hypotheses: what each shows, against numbers from SciPy."""

import re
from functools import cache

import pytest
from scipy import stats

import derive
from derive.documents import render

_MEAN = {"h0": "N(100, 100)", "h1": "N(mu, 100)", "assume": ["mu > 100"], "samples": "n", "values": {"n": 25}}
_COIN = {"h0": "Bernoulli(0.5)", "h1": "Bernoulli(p)", "assume": ["p > 0.5"], "samples": "n", "values": {"n": 10}}
_PROBLEMS = {
    "mean": (
        _MEAN,
        ("Find the UMP test.", "ump", {}),
        ("Find its power function.", "neyman_pearson.pd", {}),
        ("Find the Type II error.", "neyman_pearson.beta", {"values": {"mu": 105}}),
        ("Conclude, with the p-value.", "observed", {"observed": {"mean(x)": 103.1}}),
        ("How many?", "samples_needed", {"values": {"mu": 105}, "power": 0.9}),
        ("Find the size.", "rule", {"rule": "mean(x) > 104"}),
        ("Conclude.", "observed", {"rule": "mean(x) > 104", "observed": {"mean(x)": 104.5}}),
    ),
    "coin": (
        _COIN,
        ("Find the best test without randomising.", "neyman_pearson", {}),
        ("Conclude.", "observed", {"observed": {"sum(x)": 8}}),
        ("Find the test and its Type II error.", "neyman_pearson", {"values": {"p": 0.8}}),
        ("Find beta.", "rule", {"rule": "sum(x) >= 8", "values": {"p": 0.8}}),
    ),
    "one draw": ({"h0": "Beta(1, 1)", "h1": "Beta(2, 1)"}, ("Find the size and power.", "rule", {"rule": "x > 0.8"})),
}
_Z = stats.norm.isf(0.05)
_EDGE = 100 + 2 * _Z
_SHARE = (0.05 - stats.binom.sf(8, 10, 0.5)) / stats.binom.pmf(8, 10, 0.5)
_MISS = stats.binom.cdf(8, 10, 0.8) - _SHARE * stats.binom.pmf(8, 10, 0.8)


@cache
def pages(name):
    keys, *parts = _PROBLEMS[name]
    parts = [{"text": text, "ask": ask, **own} for text, ask, own in parts]
    solution = derive.solve(derive.Problem(**keys, false_alarm=0.05, notation="statistics", part=parts))
    tex = render(solution.worked(solution.problem.values, figures=False))
    return dict(zip("abcdefg", re.split(r"\\textbf\{\([a-g]\)\}", " ".join(tex.split()))[1:], strict=False))


def boxed(number):
    return rf"\boxed{{{number:#.4g}}}"


@pytest.mark.parametrize(
    ("name", "letter", "shown", "absent"),
    [
        ("mean", "a", [rf"\bar{{X}} \ge {_EDGE:.2f}", f"{_Z:.3f}", "uniformly most powerful"], r"With \$\\mu"),
        ("mean", "b", [rf"\frac{{{_EDGE:.2f} - \mu}}{{10/\sqrt{{25}}}}"], r"lemma|\\mu = "),
        ("mean", "c", [rf"\Phi({(_EDGE - 105) / 2:.3f})", boxed(stats.norm.cdf(_EDGE, 105, 2))], "lemma|power"),
        ("mean", "d", [r"\Phi(1.55)", boxed(stats.norm.sf(1.55)), "do not reject"], "lemma"),
        ("mean", "e", [f"{4 * (_Z + stats.norm.isf(0.1)) ** 2:.2f}", r"\boxed{n = 35}"], "ratio|Standardis"),
        ("mean", "f", [r"\frac{104 - 100}{10/\sqrt{25}}", boxed(stats.norm.sf(2))], "power|ratio"),
        ("mean", "g", ["104.5 > 104", r"\textbf{reject"], "ratio"),
        ("coin", "a", [r"\ge 9", f"{stats.binom.sf(8, 10, 0.5):.5f}"], r"\\rho"),
        ("coin", "b", ["do not reject"], "with probability|p-value"),
        ("coin", "c", [f"{_SHARE:.4f}", boxed(_MISS)], "ln|power is"),
        ("coin", "d", [r"\sum_{j=0}^7", boxed(stats.binom.cdf(7, 10, 0.8))], "power|size"),
        ("one draw", "a", [r"\int_{0.8}^1 2 x", r"\boxed{0.36}"], "ratio"),
    ],
)
def test_a_part_shows_its_own_working_and_no_other(name, letter, shown, absent):
    page = pages(name)[letter]
    assert [one for one in shown if one not in page] == [] and re.findall(absent, page) == []


@pytest.mark.parametrize(("total", "decision"), [(7, 0), (8, 1), (9, 1)])
def test_a_given_rule_decides_on_a_summary_of_the_data(total, decision):
    keys = {**_COIN, "values": {"n": 10, "p": 0.8}, "rule": "sum(x) >= 8", "observed": {"sum(x)": total}}
    assert derive.solve(derive.Problem(**keys)).numbers()["observed.rule"] == decision
