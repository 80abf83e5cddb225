"""The criteria of least risk, each as a table: the best action has the least weighted sum of likelihoods."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy as sp

from derive.model.problem import ProblemRecord, Values, put_values

Costs = tuple[tuple[sp.Expr, ...], ...]
"""A row for each action, and a column for each hypothesis."""

TOTALS = {"ml": "ml.error", "map": "map.error", "bayes": "bayes.risk"}
"""The criteria, and what each calls its mean cost."""


def confusion_name(criterion: str, action: int, truth: int) -> str:
    return f"{'' if criterion == 'bayes' else criterion + '.'}confusion.{action}.{truth}"


def zero_one(count: int) -> Costs:
    """The table whose risk is the probability of error."""
    return tuple(tuple(sp.Integer(i != j) for j in range(count)) for i in range(count))


def priors_of(problem: ProblemRecord, criterion: str) -> tuple[sp.Expr, ...]:
    """The priors that a criterion acts on. Maximum likelihood takes them as equal."""
    count = len(problem.priors)
    return (sp.Rational(1, count),) * count if criterion == "ml" else problem.priors


def costs_of(problem: ProblemRecord, criterion: str) -> Costs:
    """What a criterion's total counts: the costs, or errors."""
    return problem.costs if criterion == "bayes" else zero_one(len(problem.priors))


def weights_of(problem: ProblemRecord, criterion: str) -> Costs:
    priors = priors_of(problem, criterion)
    return tuple(tuple(map(sp.Mul, row, priors)) for row in costs_of(problem, criterion))


def at_values(table: Iterable[Iterable[sp.Expr]], values: Values) -> Costs | None:
    """The table in exact numbers, or None if the values leave an entry open."""
    rows = tuple(tuple(entry if entry.is_Number else put_values(entry, values) for entry in row) for row in table)
    return rows if all(entry.is_number for row in rows for entry in row) else None


def as_numbers(table: Iterable[Iterable[sp.Expr]], values: Values) -> Any:
    """The same in floating point."""
    rows = at_values(table, values)
    return None if rows is None else np.array(rows, dtype=float)


def regrets(costs: Costs, lower: int = 0, upper: int = 1) -> tuple[sp.Expr, sp.Expr]:
    """With two hypotheses: how much more the upper action costs under H0, and the lower one under H1."""
    return costs[upper][0] - costs[lower][0], costs[lower][1] - costs[upper][1]


def conditional_risks(costs: Costs, pfa: Any, pmiss: Any) -> tuple[Any, Any]:
    """The risk of a test under each of two hypotheses. The rates are formulas or numbers."""
    alarm, miss = regrets(costs)
    return costs[0][0] + alarm * pfa, costs[1][1] + miss * pmiss
