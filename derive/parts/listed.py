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
from derive.model.problem import Values
from derive.model.results import Estimate
from derive.model.steps import Section, step

_NUMBER = r"-?(?:\d*\.\d+|\d+(?:/[1-9]\d*)?)(?![\d/^\\A-Za-z])"
_RATE = re.compile(r"(rule|neyman_pearson|unrandomised)\.(pd|pmiss|power_function)")
_MOST_VALUES = 8


def at_listed_values(part: Part, answers: Answers, wanted: Sequence[str]) -> Iterator[Section]:
    """Nothing, unless every value has a checked number."""
    asked = [found for found in map(_RATE.fullmatch, wanted) if found]
    if not asked or kind_of(part.problem) != "binary":
        return
    from derive.analysis.binary.uniformity import alternative_parameters

    varied = alternative_parameters(part.problem)
    points = _listed(varied[0].name, part.words) if len(varied) == 1 else []
    if not 1 < len(points) <= _MOST_VALUES:
        return
    test, rate = asked[-1][1], "pmiss" if asked[-1][2] == "pmiss" else "pd"
    found = _rates(part, answers, test, rate, [{**part.problem.values, varied[0].name: one} for one in points])
    if None not in found:
        yield Section("", (step("rate_at_values", rate=rate, varied=varied[0], points=points, found=found),))


def _listed(name: str, words: str) -> list[sp.Expr]:
    """The last list such as "p = 0.6, 0.5 and 0.4"."""
    plain = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", re.sub(r"\$|\\[, ]", " ", words))
    named = rf"(?<![A-Za-z_])\\?{re.escape(name)} *= *"
    lists = re.findall(rf"{named}{_NUMBER}(?: *(?:, *and|,|and) *(?:{named})?{_NUMBER})+", plain)
    return [sp.Rational(one) for one in re.findall(_NUMBER, re.sub(named, "", lists[-1]))] if lists else []


def _rates(part: Part, answers: Answers, test: str, rate: str, settings: Sequence[Values]) -> list[Any]:
    """At H0's own value, which H1 does not allow, the power is the size."""
    problem, allowed = part.problem, answers.analysis.assumptions
    numbers = [answers.numbers(at) if meets(problem, allowed, at) else {} for at in settings]
    size = next((one[f"{test}.pfa"] for one in numbers if f"{test}.pfa" in one), None)
    found = []
    for at, known in zip(settings, numbers, strict=True):
        null, other = (law.map(partial(at_values, values=at)) for law in problem.hypotheses)
        at_the_null = size and null == other and (size if rate == "pd" else Estimate(1 - size.value, size.error))
        found.append(known.get(f"{test}.{rate}") or at_the_null or None)
    return found
