"""A decision with no observation: only a table of costs, which may be infinite, and the priors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import Facts, NoClosedForm, OpenSign, compact, line_in
from derive.analysis.base import Analysis
from derive.analysis.multiclass.module import sentences
from derive.analysis.multiclass.rules import least
from derive.codegen import ModuleWriter, render
from derive.errors import Unsupported, VerificationError
from derive.evaluation.calling import ModuleAt
from derive.evaluation.settings import values_where
from derive.model.costs import as_numbers, at_values
from derive.model.problem import ProblemRecord, Values


@dataclass(frozen=True)
class Choice:
    expected: tuple[sp.Expr, ...]
    """The expected cost of each action: NaN where it is undefined, as a sum of both infinities is."""
    best: tuple[int, ...] | None
    """The actions of least expected cost among those that have one, or None if the facts do not settle it."""


class TableAnalysis(Analysis[Choice]):
    def __init__(self, problem: ProblemRecord) -> None:
        super().__init__(problem)
        self.facts = Facts(problem.assumptions, problem.integers)
        try:
            self.choice = choose(problem, self.facts)
        except OpenSign as failure:
            raise Unsupported(
                f"an infinite cost needs to know whether {failure.quantity} > 0. Add that to `assume`."
            ) from failure
        self.method["expected costs"] = "closed form"
        if sp.nan in self.choice.expected:
            self.method["undefined"] = "an expected cost adds +oo to -oo, so the actions cannot be compared"

    def python(self) -> str:
        return table_source(self.problem, self.choice.expected)

    def verify(self) -> str:
        if (values := next(values_where(self.problem, ()), None)) is None:
            raise Unsupported("no values that meet the assumptions were found, so the answer cannot be checked")
        found = ModuleAt(self.module, self.problem.decision_parameters, values).call("expected_costs")
        summed, rounding = self.summed(values)
        if not np.allclose(found, summed, rtol=1e-9, atol=rounding, equal_nan=True):
            raise VerificationError(f"the expected costs are {summed}, not {found}")
        return "the expected costs were compared with the table's weighted sums in floating point"

    def summed(self, values: Values) -> tuple[Any, float]:
        """The expected costs in floats, straight from the table, and their rounding error."""
        values = next(values_where(replace(self.problem, values=values), ()))
        costs, (priors,) = as_numbers(self.problem.costs, values), as_numbers([self.problem.priors], values)
        with np.errstate(invalid="ignore"):
            return (costs * priors)[:, priors > 0].sum(axis=1), 1e-12 * abs(costs[np.isfinite(costs)]).max(initial=0)

    def evaluate(self, values: Values) -> Choice | None:
        expected = at_values([[cost] for cost in self.choice.expected], values)
        return None if expected is None else choose(replace(self.problem, costs=expected, priors=(sp.S.One,)), Facts())

    def when_best(self) -> list[list[sp.Basic] | None]:
        """For each action, the conditions under which no other costs less; None if some other always does."""
        expected, facts = self.choice.expected, self.facts
        finite = [cost for cost in expected if cost is not sp.nan and not cost.is_infinite]
        found: list[list[sp.Basic] | None] = []
        for cost in expected:
            savings = [other - cost for other in finite if cost in finite and not facts.holds(other >= cost)]
            conditions = [_solved(saving, facts) for saving in savings]
            found.append(None if cost not in finite or facts.given(*conditions).contradictory else conditions)
        return found


ROUTES = [TableAnalysis]


def choose(problem: ProblemRecord, facts: Facts) -> Choice:
    """Raises OpenSign if an infinite cost meets a prior that may or may not be zero."""
    expected = tuple(expected_cost(row, problem.priors, facts) for row in problem.costs)
    defined = [action for action, cost in enumerate(expected) if cost is not sp.nan]
    finite = [action for action in defined if not expected[action].is_infinite]
    boundless = [action for action in defined if expected[action] is -sp.oo]
    if boundless or not finite:
        return Choice(expected, tuple(boundless or defined))
    try:
        return Choice(expected, tuple(finite[place] for place in least([expected[a] for a in finite], facts)))
    except NoClosedForm:
        return Choice(expected, None)


def expected_cost(costs: Sequence[sp.Expr], priors: Sequence[sp.Expr], facts: Facts) -> sp.Expr:
    """A state of probability zero adds nothing, even at an infinite cost."""
    pairs = list(zip(costs, priors, strict=True))
    infinite = {cost for cost, prior in pairs if cost in (sp.oo, -sp.oo, sp.nan) and facts.settled_sign(prior)}
    if infinite:
        return sp.Add(*infinite)
    return compact(sp.Add(*(cost * prior for cost, prior in pairs if cost not in (sp.oo, -sp.oo))))


def _solved(saving: sp.Expr, facts: Facts) -> sp.Basic:
    """`saving >= 0`, as a bound on one parameter where it can be."""
    for symbol in sorted(saving.free_symbols, key=lambda symbol: (symbol.name[0] not in "pq", symbol.name)):
        if (line := line_in(saving, symbol)) and (side := facts.sign(line[0])):
            return (sp.Ge if side > 0 else sp.Le)(symbol, compact(-line[1] / line[0]))
    return saving >= 0


def table_source(problem: ProblemRecord, expected: tuple[sp.Expr, ...]) -> str:
    """The module of a cost table with no observation, given each action's expected cost."""
    words = sentences(problem)
    actions = [f" {number}: {label}" for number, label in enumerate(problem.actions)]
    about = [words["table_about"], *["\n".join(actions)] * bool(actions)]
    title, parameters = problem.title or words["table_title"], problem.decision_parameters
    writer = ModuleWriter(title, about, parameters, problem.assumptions, problem.integers, ["expected_costs"])
    writer.add("from derive.numerics.actions import least_index\nfrom derive.numerics.posteriors import along_last")
    entries = ", ".join("np.nan" if cost is sp.nan else writer.expression(cost) for cost in expected)
    passed = ", ".join(writer.passed())
    for name, returns in (("expected_costs", "Array"), ("decide", "Index"), ("risk", "Real")):
        body = render(
            "cost_table.py.j2", name=name, entries=entries, names=writer.names, passed=passed, count=len(expected)
        )
        writer.function(name, [], body, summary=words[f"table_{name}"], returns=returns)
    return writer.source()
