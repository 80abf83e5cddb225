"""The Kullback-Leibler divergences of two hypotheses."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import NoClosedForm, integral, neat
from derive.codegen.laws import numeric_laws
from derive.derivation.laws import total
from derive.derivation.pieces import aligned, pieces
from derive.derivation.ratio import log_ratio
from derive.errors import Unsupported
from derive.model.problem import Values
from derive.model.results import Closed, Estimate, Formulas, Numbers, within
from derive.model.steps import Section, step
from derive.model.symbols import X
from derive.questions.base import Page, Question
from derive.verification.numbers import Check

_DRAWS = 200_000


@dataclass(frozen=True)
class Bounds(Question):
    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if analysis.at(values) is None:
            return {}
        from scipy import integrate

        laws, count = numeric_laws(analysis.problem, values), 1
        if analysis.problem.samples is not None and not laws[0].columns:
            laws, count = [law.law_at() for law in laws], laws[0].count
        if not hasattr(laws[0], "marks") or laws[0].discrete or (laws[0].lo, laws[0].hi) != (laws[1].lo, laws[1].hi):
            raise Unsupported("divergences need continuous scalar laws with one support")

        def divergence(own: Any, other: Any) -> Estimate:
            def term(x: float) -> float:
                return np.exp(own.log_density(x)) * (own.log_density(x) - other.log_density(x))

            return count * Estimate(*integrate.quad(term, own.lo, own.hi))

        return {"kl.01": divergence(*laws), "kl.10": divergence(*laws[::-1])}

    def formulas(self, analysis: Any) -> Closed:
        return analysis.in_cases(_closed)

    def check(self, check: Check, analysis: Any) -> None:
        laws = check.trial.laws
        for name, (own, other) in {"kl.01": laws, "kl.10": laws[::-1]}.items() if check.numbers else ():
            x = own.draw(np.random.default_rng(0), (_DRAWS,))
            ratios = own.log_density(x) - other.log_density(x)
            check.equal(name, ratios.mean(), 6 * ratios.std() / _DRAWS**0.5)

    def steps(self, page: Page) -> Iterable[Section]:
        formulas, numbers = within("kl", page.closed(self).formulas), within("kl", page.numbers)
        return [Section("divergences", (step("divergences", formulas=formulas, numbers=numbers, **page.lead()),))]


def _closed(test: Any) -> Formulas:
    rows, facts, found = aligned([pieces(law, test.facts) for law in test.case.hypotheses], test.facts), test.facts, {}
    for name, side in (("kl.01", 1), ("kl.10", -1)):
        parts = []
        for own, other in (row[::side] for row in rows):
            ratio = log_ratio(own.density, other.density, facts.within(X, own.lo, own.hi))
            parts.append(integral(own.density * ratio, X, own.lo, own.hi, facts))
        if None in parts:
            raise NoClosedForm("a divergence")
        found[name] = total(neat(sp.Add(*parts), facts), test.own.index, test.problem.samples or 1, facts)
    return found


QUESTIONS = [Bounds("bounds", prefixes=("kl",), rank=70)]
