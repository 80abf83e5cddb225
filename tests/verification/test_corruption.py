"""Every number and every formula is corrupted in turn, and none gets past the check.

The keys come from the solutions themselves, and every question that applies is asked, so a new one is covered.
"""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache

import pytest
import sympy as sp

import derive
from derive.analysis import kind_of
from derive.answers import Answers
from derive.model.results import Estimate
from derive.questions import every_question, questions_for

DECISIONS = {"priors": [0.6, 0.4], "costs": [[0, 2], [1, 0]], "false_alarm": 0.1, "power": 0.9}
PROBLEMS = {
    "open sign": {"h0": "N(1, s^2)", "h1": "N(1 + A, s^2)", "values": {"A": 1, "s": 2}, "find": "s"}
    | DECISIONS
    | {"rule": "|x - 1| > 3", "observed": 2.5},
    "screening": {"h0": "N(1, 4)", "h1": "N(4, 4)", "rule": "x > 3", "statement": "Its specificity matters."},
    "counts": {"h0": "Poisson(2)", "h1": "Poisson(b)", "assume": ["b > 2"], "samples": "n", "values": {"b": 3}}
    | DECISIONS
    | {"rule": "sum(x) > 8", "observed": [4, 2, 4]},
    "table": {"h0": "Table({0: 1/2, 1: 3/10, 2: 1/5})", "h1": "Table({0: 1/10, 1: 3/10, 2: 3/5})", "observed": 2}
    | DECISIONS
    | {"false_alarm": 0.3},
    "numeric": {"h0": "Cauchy(0, 1)", "h1": "N(1, 1)", "false_alarm": 0.1, "rule": "x > 1", "observed": 0.4},
    "flat": {"h0": "U(0, 1)", "h1": "U(0, 2)", "samples": 2, "false_alarm": 0.1, "observed": [0.3, 0.9]},
    "vector": {"h0": "N([0, 1], [[2, 1], [1, 2]])", "h1": "N([1, 3], [[2, 1], [1, 2]])", "observed": [1, 1]}
    | {"false_alarm": 1e-6, "rule": "x[1] > 8"},
    "designed": {"h0": "N(0, 1)", "h1": "N(A, 1)", "assume": ["A > 0"], "samples": 4, "values": {"A": 1}, "find": "A"}
    | {"rule": "max(x) > c", "false_alarm": 0.1, "power": 0.8, "target_error": 0.1, "observed": [0, 1, 3, 2]},
    "plan": {"h0": "Bernoulli(0.1)", "h1": "Bernoulli(0.5)", "samples": 8, "rule": "sum(x) > c"}
    | {"false_alarm": 0.1, "power": 0.8},
    "error": {"h0": "Poisson(1)", "h1": "Poisson(3)", "priors": [0.7, 0.3], "target_error": 0.05},
    "readings": {
        "h0": "N([0, 1], [[2, 1], [1, 2]])",
        "h1": "N([1, 3], [[1, 0], [0, 2]])",
        "observed": [[1, "?"], [0, 2]],
    },
    "no alternative": {"h0": "N(0, 1)", "h1": "N(A, 1)", "assume": ["A > 0"], "observed": 1.2},
    "three actions": {"h0": "N(0, 1)", "h1": "N(2, 1)", "costs": [[0, 2], [1, 0], [0.2, 0.3]], "observed": 1},
    "classes": {"hypotheses": ["N(0, 1)", "N(a, 1)", "N(3*a, 1)"], "assume": ["a > 0"], "values": {"a": 1}}
    | {"priors": [0.5, 0.3, 0.2], "costs": [[0, 1, 2], [1, 0, 1], [2, 1, 0]], "observed": 1.2}
    | {"target_error": 0.05, "find": "a"},
    "unknown spread": {"model": "N(mu, s^2)", "h0": "mu = 1", "unknown": ["s"], "observed": [1.2, 2.9, 0.4, 2.2, 3.1]}
    | {"false_alarm": 0.1, "power": 0.9, "values": {"mu": 2, "s": 1.5}},
    "two means": {"model": {"x": "N(a, s^2)", "y": "N(b, s^2)"}, "h0": "a = b", "unknown": ["s"], "false_alarm": 0.1}
    | {"observed": {"x": [5, 7, 6, 9], "y": [3, 4, 6, 2, 4]}},
    "unknown rate": {"model": "Exponential(r)", "h0": "r = 1", "observed": [1.2, 2.9, 0.4, 2.2], "false_alarm": 0.1}
    | {"values": {"r": 0.4}},
    "one side": {"model": "N(a, 1)", "h0": "a <= 0", "observed": [0.3, 1.4], "false_alarm": 0.1, "values": {"a": 1}},
    "cells": {"h0": "independent", "h1": "any", "observed": [[9, 3], [4, 11]]},
    "any dimension": {"dimension": "d", "h0": "N(m, C)", "h1": "N(s, C)", "priors": [0.6, 0.4], "false_alarm": 0.1}
    | {"values": {"m": [0, 1], "s": [1, 3], "C": [[2, 1], [1, 3]]}},
    "any count": {"classes": "M", "hypotheses": "N(i*A, 1)", "assume": ["A > 0"], "values": {"M": 3, "A": 1}},
    "complex": {"h0": "CN(0, 1)", "h1": "CN(h*s[k], 1)", "samples": 2, "index": "k", "false_alarm": 0.1}
    | {"values": {"h": "1 - 0.5i", "s": ["1i", 1]}, "observed": ["1 + i", 0.4]},
    "multinomial": {"h0": "Multinomial(5, [.5, .3, .2])", "h1": "Multinomial(5, [.2, .3, .5])", "observed": [1, 2, 2]},
    "random gain": {"h0": "N(0, 1)", "h1": "N(A, 1)", "samples": 3, "random": {"A": "N(0, P)"}, "values": {"P": 2}}
    | {"false_alarm": 0.1, "rule": "mean(x) > 1", "observed": [0.3, 1.4, 2]},
    "prior": {"model": "Poisson(r)", "h0": "r <= 2", "random": {"r": "Gamma(3, rate=1)"}, "observed": [4, 2, 3]},
    "no data": {"costs": [[0, "c"], [3, 1]], "priors": [0.4, 0.6], "values": {"c": 2}},
}
TOPICS = ("learning_densities", "logistic_posterior", "polynomial_fit", "high_dimensions")


@cache
def solved(name):
    if name in TOPICS:
        return derive.solve(derive.load(name))
    keys = PROBLEMS[name]
    questions = questions_for(kind_of(derive.Problem(**keys)))
    questions = [one for one in questions if one.name != "locally_best" or name == "one side"]
    questions = [one for one in questions if one.name not in ("bounds", "clt") or "random" not in keys]
    return derive.solve(derive.Problem(**keys, ask=[q.name for q in questions if not q.needs_key or q.key in keys]))


def wrong_numbers(value):
    """Slips that are made in practice: a flipped sign, the complement, a factor, and the other decision."""
    wrong = (-value, 1 - value, 3 * value, value + 1) if math.isfinite(value) else (-value, 0.3)
    return [one for one in wrong if not math.isclose(one, value, rel_tol=0.01, abs_tol=1e-9)]


def with_a_fault(solution, question, method, planted):
    """The same question, whose `method` gives a planted answer, and the answers that it is among."""
    faulty = type("Faulty", (type(question),), {method: lambda *_: planted})(**vars(question))
    return faulty, Answers(
        solution.analysis, [faulty if one is question else one for one in solution.answers.questions]
    )


def test_every_question_is_tried():
    tried = {question for name in (*PROBLEMS, *TOPICS) for question in solved(name).answers.shown}
    assert tried == set(every_question())


def test_results_that_few_problems_have_are_tried():
    assert {"rule.specificity", "distance"} <= set(solved("screening").numbers())


@pytest.mark.parametrize("name", [*PROBLEMS, *TOPICS])
def test_every_corrupted_number_is_withheld(name):
    solution, missed, tried = solved(name), [], set()
    values = solution.problem.values
    assert not solution.answers.refusals(values)
    for question in solution.answers.numbered:
        right = solution.answers.checked(question, values).numbers
        for key, number in right.items():
            tried.add(key)
            for wrong in wrong_numbers(number.value):
                faulty, answers = with_a_fault(
                    solution, question, "numbers", right | {key: Estimate(wrong, number.error)}
                )
                found = answers.checked(faulty, values)
                if not isinstance(found.refusal, derive.VerificationError):
                    missed.append((key, number.value, wrong))
    assert tried == set(solution.numbers()) and not missed


def wrong_formula(formula):
    return sp.S.One if formula.is_infinite else formula * sp.Rational(5, 4) + sp.Rational(1, 8)


@pytest.mark.parametrize("name", [*PROBLEMS, *TOPICS])
def test_every_corrupted_formula_is_withheld(name, monkeypatch):
    solution, missed = solved(name), []
    analysis, own = solution.analysis, dict(solution.analysis.formulas)
    for key in solution.formulas:
        if key in own:
            with monkeypatch.context() as patch, suppress(derive.VerificationError):
                patch.setitem(analysis.formulas, key, wrong_formula(own[key]))
                analysis.verify()
                missed.append(key)
            continue
        question = solution.answers.owner(key)
        right = solution.answers.closed(question)
        planted = replace(right, formulas={key: wrong_formula(right.formulas[key])})
        with monkeypatch.context() as patch:
            patch.setattr(analysis, "closed_forms", lambda _, planted=planted: planted)
            answers = Answers(analysis, solution.answers.questions)
            answers._numbers = solution.answers._numbers
            missed += answers.closed(question).formulas
    assert not missed


def test_a_withheld_result_says_why_in_every_output(monkeypatch):
    from derive.cli.answer import as_json, as_text

    (question,) = (one for one in every_question() if one.name == "neyman_pearson")
    right = type(question).numbers
    flipped = {"neyman_pearson.threshold": Estimate(-1.28)}
    monkeypatch.setattr(type(question), "numbers", lambda *arguments: right(*arguments) | flipped)
    solution = derive.solve(derive.Problem(h0="N(0, 1)", h1="N(1, 1)", false_alarm=0.1))
    assert "neyman_pearson.pd" not in solution.numbers() and "ml.pd" in solution.numbers()
    assert solution.results()["neyman_pearson"].status == "withheld" and solution.roc is not None
    assert all(
        "but the check gives" in " ".join(text.split())
        for text in (as_json(solution), as_text(solution), solution.latex())
    )
