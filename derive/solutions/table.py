"""The solution of a cost table with no observation."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import sympy as sp

from derive.algebra import Facts, OpenSign
from derive.classes.criteria import all_parameters, as_numbers
from derive.classes.module import table_source
from derive.classes.points import completed
from derive.classes.table import Choice, choose, when_best
from derive.codegen import keywords
from derive.errors import Unsupported, VerificationError
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.steps import Estimate, Section, Step, Worked, step
from derive.solutions.base import Solution


class TableSolution(Solution):
    def __init__(self, problem: ProblemRecord) -> None:
        super().__init__(problem)
        self._facts = Facts(problem.assumptions, problem.integers)
        try:
            self._choice = choose(problem, self._facts)
        except OpenSign as failure:
            raise Unsupported(
                f"an infinite cost needs to know whether {failure.quantity} > 0. Add that to `assume`."
            ) from failure
        self.method |= {"expected costs": "closed form", "verification": self._verified()}
        if sp.nan in self._choice.expected:
            self.method["undefined"] = "an expected cost adds +oo to -oo, so the actions cannot be compared"

    def _verified(self) -> str:
        problem = self.problem
        values = completed(problem, problem.values)
        if values is None:
            raise Unsupported("no values that meet the assumptions were found, so the answer cannot be checked")
        costs, (priors,) = as_numbers(problem.costs, values), as_numbers([problem.priors], values)
        found = self.functions().expected_costs(**keywords(all_parameters(problem), values))
        with np.errstate(invalid="ignore"):
            summed = (costs * priors)[:, priors > 0].sum(axis=1)
        if not np.allclose(
            found, summed, rtol=1e-9, atol=1e-12 * abs(costs[np.isfinite(costs)]).max(initial=0), equal_nan=True
        ):
            raise VerificationError(f"the expected costs are {summed}, not {found}")
        return "the expected costs were compared with the table's weighted sums in floating point"

    def python(self) -> str:
        return table_source(self.problem, self._choice.expected)

    def working_formulas(self) -> Mapping[str, sp.Basic]:
        choice = self._choice
        formulas = {f"expected_cost.{i}": cost for i, cost in enumerate(choice.expected) if cost is not sp.nan}
        if sp.nan not in choice.expected:
            formulas["bayes.risk"] = (
                choice.expected[choice.best[0]] if choice.best else sp.Min(*choice.expected, evaluate=False)
            )
        return formulas

    def _at(self, values: Values) -> Choice | None:
        expected = tuple(put_values(cost, values) for cost in self._choice.expected)
        if not all(cost.is_number for cost in expected):
            return None
        return choose(replace(self.problem, costs=tuple((cost,) for cost in expected), priors=(sp.S.One,)), Facts())

    def estimates(self, values: Values) -> Mapping[str, Estimate]:
        choice = self._at(values)
        if choice is None:
            return {}
        numbers = {f"expected_cost.{i}": Estimate(float(cost), exact=cost) for i, cost in enumerate(choice.expected)}
        if choice.best and sp.nan not in choice.expected:
            numbers |= {
                "bayes.action": Estimate(choice.best[0]),
                "bayes.risk": numbers[f"expected_cost.{choice.best[0]}"],
            }
        return numbers

    def worked(self, values: Values, *, figures: bool = True) -> Worked:
        problem, choice, numeric = self.problem, self._choice, self._at(values)
        infinite = [
            prior for row in problem.costs for cost, prior in zip(row, problem.priors, strict=True) if cost.is_infinite
        ]
        costs = step("table_costs", expected=_defined(choice), infinite=any(infinite), impossible=not all(infinite))
        sections = [Section("table_costs", (costs,)), Section("table_choice", (self._decision(choice),))]
        if numeric and numeric.expected != choice.expected:
            steps = [step("table_values", values=values, expected=_defined(numeric))]
            sections.append(Section("table_numbers", (*steps, *[self._decision(numeric)] * (choice.best is None))))
        problem = replace(problem, values=values)
        return Worked(problem, tuple(sections), problem.assumptions, self.working_formulas(), self.estimates(values))

    def _decision(self, choice: Choice) -> Step:
        return step(
            "table_choice",
            best=choice.best,
            risk=choice.expected[choice.best[0]] if choice.best else None,
            undefined=[i for i, cost in enumerate(choice.expected) if cost is sp.nan],
            rows=when_best(choice.expected, self._facts) if choice.best is None else (),
        )


def _defined(choice: Choice) -> list[sp.Expr | None]:
    return [None if cost is sp.nan else cost for cost in choice.expected]
