"""A test's power, or its type II error, at each of the values that a part's text lists."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import sympy as sp

from derive.analysis import kind_of
from derive.answers import Answers
from derive.evaluation.settings import meets
from derive.evaluation.substitution import at_values
from derive.model.parts import Part
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate
from derive.model.steps import Section, step

_NUMBER = r"-?(?:\d*\.\d+|\d+(?:/[1-9]\d*)?)(?![\d/^\\A-Za-z])"
_AND = r" *(?:, *and|,|and) *"
# These count only before the parameter's name: "and for 20 trials" lists no value.
_AGAIN = r"(?:(?:also|again|then) +)?(?:when|at|for|if) +"
_RATE = re.compile(r"(rule|neyman_pearson|unrandomised|glrt)\.(pd|pmiss|power_function)")
_MOST_VALUES = 8


def at_listed_values(part: Part, answers: Answers, wanted: Sequence[str]) -> Iterator[Section]:
    """Nothing, unless every value has a checked number."""
    asked = [found for found in map(_RATE.fullmatch, wanted) if found]
    lists = [(one, typed) for one in _varied(part.problem) if (typed := _listed(one.name, part.words))] if asked else []
    if len(lists) != 1 or len(lists[0][1]) > _MOST_VALUES:
        return
    (varied, points), test, rate = lists[0], asked[-1][1], "pmiss" if asked[-1][2] == "pmiss" else "pd"
    settings = [{**part.problem.values, varied.name: sp.Rational(one)} for one in points]
    if None not in (found := _rates(part, answers, test, rate, settings)):
        data = {"rate": rate, "varied": varied, "points": points, "found": found}
        yield Section("", (step("rate_at_values", **data, gives=(f"{test}.{rate}",)),))


def _varied(problem: ProblemRecord) -> Sequence[sp.Symbol]:
    from derive.analysis.binary.uniformity import alternative_parameters  # Only documents need it.

    if problem.composite:
        return problem.composite.unknowns
    return alternative_parameters(problem) if kind_of(problem) == "binary" else ()


def _listed(name: str, words: str) -> list[str]:
    """The numbers in the last list such as "p = 0.6, 0.5 and 0.4", or "p = 0.6 and when p = 0.4"."""
    plain = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", re.sub(r"\$|\\[, ]", " ", words))
    named = rf"(?<![A-Za-z_])\\?{re.escape(name)} *= *"
    lists = re.findall(rf"{named}{_NUMBER}(?:(?:{_AND}(?:{_AGAIN})?{named}|{_AND}){_NUMBER})+", plain)
    return re.findall(_NUMBER, re.sub(named, "", lists[-1])) if lists else []


def _rates(part: Part, answers: Answers, test: str, rate: str, settings: Sequence[Values]) -> list[Any]:
    """At H0's own value, which H1 does not allow, the power is the size."""
    problem, allowed = part.problem, answers.analysis.assumptions
    numbers = [answers.numbers(at) if meets(problem, allowed, at) else {} for at in settings]
    size = next((one[f"{test}.pfa"] for one in numbers if f"{test}.pfa" in one), None)
    found = []
    for at, known in zip(settings, numbers, strict=True):
        null, other = (law.map(partial(at_values, values=at)) for law in problem.hypotheses)
        same = null == other and not problem.composite
        at_the_null = size and same and (size if rate == "pd" else Estimate(1 - size.value, size.error))
        found.append(known.get(f"{test}.{rate}") or at_the_null or None)
    return found
