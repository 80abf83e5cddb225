"""Fisher's test of two counts: given their total, the first has a law that is free of the nuisance parameter."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy import special

from derive.algebra import compact, vanishes
from derive.errors import Unsupported
from derive.evaluation.floats import evaluate
from derive.model.distributions import Named
from derive.model.families import BERNOULLI, BINOMIAL, POISSON
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Numbers
from derive.model.steps import Section, step
from derive.questions.base import Page
from derive.questions.composite.base import OfUnknowns
from derive.verification.numbers import Check

_MOST_OUTCOMES = 10**7


class _Given(NamedTuple):
    """Two totals, and what each is out of: its trials, or for Poisson counts its share of the mean."""

    counts: tuple[sp.Expr, sp.Expr]
    sizes: tuple[sp.Expr, sp.Expr]
    poisson: bool


def _given(analysis: Any) -> _Given | None:
    from derive.model.symbols import X

    if analysis.model.cells == (2, 2):
        a, b, c, d = analysis.cells.counts
        return _Given((a, c), (a + b, c + d), False)
    if analysis.cells or not analysis.equalities or len(channels := analysis.maxima[0][0].channels) != 2:
        return None
    if not all(isinstance(one.law, Named) for one in channels) or len(analysis.unknowns) != 2:
        return None
    families, (first, second) = {one.law.family for one in channels}, (one.law.arguments[-1] for one in channels)
    counts = channels[0].total(X), channels[1].total(X)
    if families == {POISSON} and not (odds := compact(channels[0].total(first) / channels[1].total(second))).has(
        *analysis.unknowns
    ):
        return _Given(counts, sp.fraction(odds), True)
    if families <= {BERNOULLI, BINOMIAL} and first.is_Symbol and vanishes(first - second):
        sizes = [one.total(one.law.arguments[0] if one.law.family is BINOMIAL else sp.S.One) for one in channels]
        return _Given(counts, (sizes[0], sizes[1]), False)
    return None


def _numbers(given: _Given, test: Any, data: list[Any]) -> tuple[int, int, float, float]:
    first, second, *sizes = (
        float(np.ravel(evaluate(part, test.scope(data)))[0]) for part in (*given.counts, *given.sizes)
    )
    return round(first), round(second), sizes[0], sizes[1]


class Conditional(OfUnknowns):
    def is_shown(self, problem: ProblemRecord) -> bool:
        return self.name in problem.ask or "ask" not in problem.given

    def answer(self, test: Any) -> Numbers:
        if (given := _given(test.analysis)) is None:
            return {}

        def p_value(data: list[Any]) -> dict[str, float]:
            first, second, one, other = _numbers(given, test, data)
            if (total := first + second) > _MOST_OUTCOMES:
                raise Unsupported("the counts are too many to list")
            k = np.arange(total + 1.0)
            logs = -special.gammaln(k + 1) - special.gammaln(total - k + 1)
            if given.poisson:
                logs += k * np.log(one / other)
            else:
                logs -= special.gammaln(np.maximum(one - k, -1) + 1) + special.gammaln(
                    np.maximum(other - total + k, -1) + 1
                )
            masses = special.softmax(logs)
            return {"conditional.p_value": min(masses[logs <= logs[first] + 1e-7].sum(), 1.0)}

        return {name: Estimate(value) for name, value in test.on_data(p_value).items()}

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        from scipy import stats

        test, given = analysis.at(check.values), _given(analysis)
        assert given is not None
        first, second, one, other = _numbers(given, test, test.data[0])
        if given.poisson:
            want = stats.binomtest(first, first + second, one / (one + other)).pvalue if first + second else 1.0
        else:
            want = stats.fisher_exact([[first, round(one) - first], [second, round(other) - second]]).pvalue
        check.equal("conditional.p_value", want)

    def steps(self, page: Page) -> Iterable[Section]:
        if (given := _given(page.analysis)) is None:
            return [Section(self.name, (step("no_conditional_test"),))] * (self.name in page.problem.ask)
        seen = _numbers(given, page.test, page.test.data[0]) if "conditional.p_value" in page.numbers else None
        data = {"given": given, "seen": seen, "p_value": page.numbers.get("conditional.p_value")}
        return [Section(self.name, (step("conditional_test", **data, level=page.test and page.test.level),))]

    def finding(self, analysis: Any, values: Values) -> str:
        asked = self.name in analysis.problem.ask and _given(analysis) is None
        return "it needs two Poisson counts, two binomial counts or a 2 by 2 table, and a two-sided test" * asked

    def meaning(self, name: str, analysis: Any) -> str:
        return "exact, given the totals (Fisher)"


QUESTIONS = [Conditional("conditional", synonyms=("fisher",), rank=28)]
