"""The three criteria, each as a table of weights: the best action has the least weighted sum of likelihoods."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import compact, vanishes
from derive.model.problem import ProblemRecord, Values, put_values

Weights = tuple[tuple[sp.Expr, ...], ...]
"""A row for each action, and a column for each class."""

CRITERIA = ("ml", "map", "bayes")


def zero_one(count: int) -> Weights:
    return tuple(tuple(sp.Integer(i != j) for j in range(count)) for i in range(count))


def costs_of(problem: ProblemRecord, criterion: str) -> Weights:
    """What a criterion's total counts: the costs, or errors."""
    return problem.costs if criterion == "bayes" else zero_one(len(problem.hypotheses))


def as_numbers(table: Iterable[Iterable[sp.Expr]], values: Values) -> Any:
    """The table in floating point, or None if the values leave an entry open."""
    rows = [[entry if entry.is_Number else put_values(entry, values) for entry in row] for row in table]
    return np.array(rows, dtype=float) if all(entry.is_number for row in rows for entry in row) else None


def weights_of(problem: ProblemRecord, criterion: str) -> Weights:
    count = len(problem.hypotheses)
    priors = (sp.Rational(1, count),) * count if criterion == "ml" else problem.priors
    return tuple(
        tuple(cost * prior for cost, prior in zip(row, priors, strict=True)) for row in costs_of(problem, criterion)
    )


def log_priors(problem: ProblemRecord) -> tuple[sp.Expr, ...]:
    """What the priors add to the discriminants: nothing if they are equal."""
    equal = len(set(problem.priors)) == 1
    return tuple(sp.S.Zero if equal else sp.log(prior) for prior in problem.priors)


def gains(weights: Weights) -> tuple[sp.Expr, ...] | None:
    """If all errors on a class weigh the same, what each class gains by a right decision.

    The best action then has the greatest gain times likelihood.
    """
    if len(weights) != len(weights[0]):
        return None
    columns = list(zip(*weights, strict=True))
    if not all(
        vanishes(entry - column[j - 1]) for j, column in enumerate(columns) for i, entry in enumerate(column) if i != j
    ):
        return None
    return tuple(compact(column[j - 1] - column[j]) for j, column in enumerate(columns))


def is_likelihood_rule(weights: Weights) -> bool:
    found = gains(weights)
    return found is not None and len(set(found)) == 1 and bool(found[0].is_positive)


def simplest_criterion(problem: ProblemRecord, criterion: str) -> str:
    """The first criterion that gives the same rule as this one."""
    if criterion == "bayes" and problem.costs != zero_one(len(problem.hypotheses)):
        return "bayes"
    return "map" if criterion != "ml" and len(set(problem.priors)) > 1 else "ml"


def asked_rules(problem: ProblemRecord) -> dict[str, list[str]]:
    """Each distinct rule that the problem asks for, with the criteria that lead to it."""
    rules: dict[str, list[str]] = {}
    for name in [name for name in CRITERIA if name in problem.ask] or ["bayes"]:
        rules.setdefault(simplest_criterion(problem, name), []).append(name)
    return rules


def all_parameters(problem: ProblemRecord) -> tuple[sp.Symbol | sp.IndexedBase, ...]:
    """The model's parameters, then those of the priors and the costs."""
    others = {symbol for row in (problem.priors, *problem.costs) for entry in row for symbol in entry.free_symbols}
    return (*problem.parameters, *sorted(others - set(problem.parameters), key=str))
