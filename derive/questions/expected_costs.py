"""A decision with no observation: the expected cost of each action, and the best one."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy as sp

from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Estimate, Formulas, Numbers, known
from derive.model.steps import Section, Step, step
from derive.questions.base import Page, Question
from derive.verification.numbers import Check


class ExpectedCosts(Question):
    def is_shown(self, problem: ProblemRecord) -> bool:
        return True

    def answer(self, test: Any) -> Formulas:
        """`test` is the choice among the actions, in symbols or in exact numbers."""
        found = {f"expected_cost.{i}": cost for i, cost in enumerate(test.expected)}
        if sp.nan not in test.expected:
            found["bayes.risk"] = test.expected[test.best[0]] if test.best else sp.Min(*test.expected, evaluate=False)
        return found

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if (choice := analysis.at(values)) is None:
            return {}
        found = {name: Estimate(float(cost), exact=cost) for name, cost in self.answer(choice).items()}
        return found | {"bayes.action": Estimate(choice.best[0])} if "bayes.risk" in found else found

    def formulas(self, analysis: Any) -> Closed:
        return Closed(known(self.answer(analysis.choice)))

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        summed, rounding = analysis.summed(check.values)
        for action, cost in enumerate(summed):
            check.equal(f"expected_cost.{action}", cost, rounding)
        if "bayes.action" in check:
            check.equal("bayes.risk", summed.min(), rounding)
            best = np.flatnonzero(summed <= summed.min() + rounding)
            check.require("bayes.action", check["bayes.action"] in best, "be an action of least expected cost")

    def steps(self, page: Page) -> Iterable[Section]:
        problem, choice, numeric = page.problem, page.analysis.choice, page.test
        infinite = [p for row in problem.costs for cost, p in zip(row, problem.priors, strict=True) if cost.is_infinite]
        costs = step("table_costs", expected=_defined(choice), infinite=any(infinite), impossible=not all(infinite))
        yield Section("table_costs", (costs,))
        yield Section("table_choice", (_decision(choice, page.analysis),))
        if numeric and numeric.expected != choice.expected:
            values = step("table_values", values=page.values, expected=_defined(numeric))
            yield Section("table_numbers", (values, *[_decision(numeric, page.analysis)] * (choice.best is None)))


def _decision(choice: Any, analysis: Any) -> Step:
    return step(
        "table_choice",
        best=choice.best,
        risk=choice.expected[choice.best[0]] if choice.best else None,
        undefined=[i for i, cost in enumerate(choice.expected) if cost is sp.nan],
        rows=analysis.when_best() if choice.best is None else (),
    )


def _defined(choice: Any) -> list[sp.Expr | None]:
    return [None if cost is sp.nan else cost for cost in choice.expected]


QUESTIONS = [
    ExpectedCosts("bayes", ("table",), ("ml", "map", "risk"), ("bayes", "expected_cost"), key="costs", always=True)
]
