"""A solution keeps to the teacher's letters, words and numbers."""

import math

import pytest
import sympy as sp

import derive
from derive.documents.markup import END_TEXT, TEXT, _rows, read_prose
from derive.documents.naming import _folded
from derive.documents.notation import notation_of
from derive.documents.printer import TextbookPrinter
from derive.documents.vocabulary import Vocabulary
from derive.model.special import Q

n, theta, T, a, b = sp.symbols("n theta T a b", real=True)


def notation(statement="", h0="N(0, 1)", h1="N(1, 1)", **keys):
    return notation_of(derive.Problem(h0=h0, h1=h1, statement=statement, **keys))


@pytest.mark.parametrize(
    ("statement", "wording", "shown"),
    [
        ("The likelihood ratio $L(x)$", r"\LLR", r"\ell"),
        ("The log-likelihood ratio $L(x)$", r"\LLR", "L"),
        ("A pulse $s(t)$ lasts $T$ seconds", r"\stat \ge \thr", r"U \ge \tau"),
        (r"Find the statistic $T(\mathbf{x})$", r"\stat \ge \thr", r"T \ge t"),
        (r"The noise $\mathbf{w}$ has covariance $C$", r"\mathbf{w}, \boldsymbol{\Sigma}", r"\mathbf{h}, C"),
        (r"Normal laws $N(\mathbf{m}_k, S)$", r"\boldsymbol{\mu}_1, \boldsymbol{\Sigma}", r"\mathbf{m}_1, S"),
        (r"Observe \(y_1, \ldots, y_n\)", r"\int p(x) \exp x \,dx", r"\int p(y) \exp y \,dy"),
        (r"Compare the sum with a threshold \(\eta\)", r"\thr", r"\eta"),
        ("Decide when $x[0] > x[1]$", "x_0 + x_1", "x[0] + x[1]"),
    ],
)
def test_our_letters_give_way(statement, wording, shown):
    assert read_prose(f"${wording}$", notation(statement, samples=2))[0].content == shown


@pytest.mark.parametrize(
    ("preset", "ours", "shown"),
    [
        ("statistics", "Each sample of the samples", "Each observation of the observations"),
        ("statistics", f"{TEXT}Ten samples{END_TEXT}", "Ten samples"),
        ("pattern_recognition", "The MAP test picks a hypothesis", "The MAP rule picks a class"),
        ("engineering", "the rejection region", "the detection region"),
    ],
)
def test_our_words_are_the_course_s(preset, ours, shown):
    assert read_prose(ours, notation(notation=preset))[0].content == shown


@pytest.mark.parametrize(
    ("keys", "formula", "shown"),
    [
        ({"h0": "N(0, 5000^2)"}, a / 50_000_000, r"\frac{a}{2 \cdot 5000^2}"),
        ({}, sp.exp(a / 50_000_000), r"e^{a/(5 \times 10^{7})}"),
        ({"h0": "N(0, 0.0002)"}, sp.sqrt(2) / 100, r"\sqrt{0.0002}"),
        ({"statement": "Is it 12.5?"}, a - sp.Rational(25, 2), "a - 12.5"),
        ({"priors": [0.8, 0.2]}, a - sp.log(5), r"a + \ln 0.2"),
        ({}, sp.exp(n * theta - n * T), r"e^{-n (T - \theta)}"),
        ({}, -n * sp.log(a / b), r"n \ln \frac{b}{a}"),
    ],
)
def test_numbers_and_algebra_read_as_typed(keys, formula, shown):
    assert TextbookPrinter(notation(**keys)).doprint(formula) == shown


def test_a_display_has_one_way_to_write_a_long_exponential():
    (row,) = _rows(r"e^{-x^2/(2 v)} + \exp(y)", notation())
    assert r"\exp\!\left( -\frac{x^2}{2 v} \right)" in row.tex


def test_a_closed_form_that_a_root_has_split_goes_back_under_its_name():
    split = sp.sqrt(1 - a ** (2 * n)) / sp.sqrt(1 - a) / sp.sqrt(1 + a)
    assert _folded(split, (1 - a ** (2 * n)) / (1 - a**2), b) == sp.sqrt(b)


@pytest.mark.parametrize(
    ("statement", "number", "shown"),
    [
        ("$P_F = 10^{-4}$", "0.0001", "10^{-4}"),
        (r"$2 \times 10^{-3}$", "0.002", r"2 \times 10^{-3}"),
        ("A power of 0.90", "0.9", "0.90"),
        ("A power of 0.90", "0.1", "0.10"),
        ("Both 0.90 and 0.9", "0.9", "0.9"),
        ("A gain of 2.0", "2", "2"),
    ],
)
def test_a_decimal_keeps_the_teacher_s_spelling(statement, number, shown):
    assert TextbookPrinter(notation(statement)).doprint(sp.Rational(number)) == shown


def test_a_count_and_its_mean_are_written_as_the_teacher_has_them():
    counts = notation(r"It counts $k$ photons, with mean $\theta T$.", "Poisson(theta*T)", "Poisson(2*theta*T)")
    x = sp.Symbol("x", real=True)
    assert TextbookPrinter(counts).doprint(T**x * theta**x) == r"(\theta T)^k"


def test_each_factor_of_a_rate_is_positive():
    assert {*map(str, derive.Problem(h0="Poisson(a*T)", h1="Poisson(1)").assumptions)} == {"a > 0", "T > 0"}


@pytest.mark.parametrize(("stated", "shown"), [("C_{10} = 5", "C_{10}"), ("C_{01} = 5", "C_{01}")])
def test_a_cost_has_its_subscripts_in_the_teacher_s_order(stated, shown):
    assert read_prose("$C_{10}$", notation(f"${stated}$", costs=[[0, 2], [5, 0]]))[0].content == shown


@pytest.mark.parametrize(
    ("statement", "shown"),
    [("Let $d = a/b$.", "Q(d/2)"), ("Let $d^2 = a^2/b^2$.", "Q(d/2)"), ("Let $d = a^2/b$.", "Q(a/(2 b))")],
)
def test_a_tail_has_the_teacher_s_name_for_its_argument(statement, shown):
    named = notation(statement, "N(0, b^2)", "N(a, b^2)", assume=["a > 0"])
    assert TextbookPrinter(named, cramped=True).doprint(Q(a / b / 2)) == shown


def test_letters_after_a_display_are_still_the_teachers():
    found = notation(r"Let $$f(x) = e^{-x}$$ be the density. The engineer tests $H_0$ against $H_a$.")
    assert (found.term("H1"), found.terms["threshold"]) == ("H_a", "t")


def test_a_first_threshold_on_each_sample_is_not_the_tests_own():
    parts = [
        {"text": "Find the best test.", "ask": "neyman_pearson"},
        {"text": "Count the samples above a threshold $c$.", "ask": "rule.constant", "rule": "sum(x > c) >= 2"},
    ]
    assert notation(samples=4, false_alarm=0.1, part=parts).terms["threshold"] == "t"


def test_a_rounded_value_keeps_the_figures_that_its_formula_needs():
    problem = derive.Problem(h0="N(0, 1)", h1="N(1, 1)")
    words, cut = Vocabulary(problem, notation_of(problem)), 20 - math.log(0.01) / 8
    assert "20.5756" in words.put(sp.exp(-8 * (a - b)), {"a": cut, "b": sp.Rational("20.4")})
    assert math.exp(-8 * (20.5756 - 20.4)) == pytest.approx(math.exp(-8 * (cut - 20.4)), abs=1e-4)
    assert "20.58" in words.put(a * b, {"a": cut, "b": 2})
