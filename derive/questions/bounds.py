"""The divergences of two hypotheses, and the bounds of Bhattacharyya and Chernoff on the MAP test's error."""

import math
from collections.abc import Callable, Iterable, Mapping
from operator import methodcaller
from typing import Any

import numpy as np
import sympy as sp

from derive.evaluation.substitution import agrees
from derive.model.costs import as_numbers
from derive.model.problem import Values
from derive.model.results import Closed, Estimate, Numbers
from derive.model.steps import Section
from derive.questions.base import Page, Question
from derive.verification.numbers import Check

_MEANINGS = {
    "kl.01": "nats, over all the samples; of H0's law from H1's",
    "kl.10": "nats, over all the samples; of H1's law from H0's",
    "bhattacharyya.distance": "over all the samples",
    "bhattacharyya.bound": "on map.error",
    "chernoff.bound": "on map.error",
    "chernoff.exponent": "nats for each sample",
}


class Bounds(Question):
    def numbers(self, analysis: Any, values: Values) -> Numbers:
        from derive.analysis.binary.bounds import bound_numbers, divergences_at

        if (test := analysis.at(values)) is None:
            return {}
        return bound_numbers(analysis.problem, values, divergences_at(analysis.problem, values, test.case))

    def formulas(self, analysis: Any) -> Closed:
        from derive.analysis.binary.bounds import ClosedBounds

        return analysis.in_cases(lambda test: ClosedBounds(test).bounds())

    def check_formula(self, name: str, formula: sp.Basic, analysis: Any, values: Values) -> bool:
        from derive.analysis.binary.bounds import divergences_at, tilt_symbol

        pair, s = divergences_at(analysis.problem, values, analysis.at(values).case), tilt_symbol(analysis.problem).name
        tilts = (sp.Rational(2, 7), sp.Rational(8, 11))
        return name == "chernoff.mu" and all(
            agrees(Estimate(*pair.mu(float(at))), formula, {**values, s: at}) for at in tilts
        )

    def check(self, check: Check, analysis: Any) -> None:
        from scipy.optimize import minimize_scalar

        from derive.analysis.binary.bounds import sample_count
        from derive.verification.divergences import adding

        if not check.numbers:
            return
        if "chernoff.bound" in check and (exact := check.others("map").get("map.error")):
            check.between("chernoff.bound", exact.value - 5 * exact.error, check["bhattacharyya.bound"], 1e-12)
        added, count = adding(check.trial), sample_count(check.problem, check.values)

        def mu(s: float) -> Any:
            return added(lambda part: part.mu(s))

        def least(slope: float) -> Any:
            """Bounds on the least of mu(s) + slope * s."""
            if mu(0.5)[1] == -math.inf:
                return mu(0.5)
            best = minimize_scalar(lambda s: mu(s)[1] + slope * s, bounds=(0, 1), options={"xatol": 1e-5}).x
            return np.min([mu(s) + slope * s for s in (0, best, 1)], axis=0)

        for true, name in enumerate(("kl.01", "kl.10")):
            check.between(name, *added(methodcaller("divergence", true)))
        check.between("bhattacharyya.distance", *-mu(0.5)[::-1])
        check.between("chernoff.exponent", *-least(0.0)[::-1] / count)
        if "chernoff.s" in check:
            first, second = np.log(as_numbers([check.problem.priors], check.values)[0])
            check.between("bhattacharyya.bound", *np.exp(mu(0.5) + (first + second) / 2))
            check.between("chernoff.bound", *np.exp(first + least(second - first)))
            check.between("chernoff.s", 0, 1)
            s = check["chernoff.s"]
            check.between("chernoff.bound", *np.exp((1 - s) * first + s * second + mu(s)))

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.binary.overlap import bound_sections  # Only documents need it.

        return bound_sections(page, page.closed(self).formulas, page.with_exact_forms(self))

    def figures(self, page: Page) -> Mapping[str, Callable[[], Any]]:
        from derive.analysis.binary.bounds import divergences_at, tilt_symbol
        from derive.figures.bounds import chernoff_figure

        def draw() -> Any:
            pair = divergences_at(page.problem, page.values, page.test.case)
            priors = as_numbers([page.problem.priors], page.values)
            return chernoff_figure(lambda s: pair.mu(s)[0], priors[0], tilt_symbol(page.problem), page.numbers)

        telling = "chernoff.bound" in page.numbers and page.numbers["chernoff.bound"].value > 1e-200
        return {"chernoff": draw} if telling else {}

    def meaning(self, name: str, analysis: Any) -> str:
        return _MEANINGS.get(name, "")


QUESTIONS = [
    Bounds(
        "bounds", synonyms=("kl", "chernoff", "bhattacharyya"), prefixes=("kl", "bhattacharyya", "chernoff"), rank=70
    )
]
