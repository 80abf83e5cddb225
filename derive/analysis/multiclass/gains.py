"""What the priors and the costs do to a rule among several classes, and which criteria then share one."""

import sympy as sp

from derive.algebra import compact, vanishes
from derive.model.costs import TOTALS, Costs, zero_one
from derive.model.problem import ProblemRecord


def log_priors(problem: ProblemRecord) -> tuple[sp.Expr, ...]:
    """What the priors add to the discriminants: nothing if they are equal."""
    equal = len(set(problem.priors)) == 1
    return tuple(sp.S.Zero if equal else sp.log(prior) for prior in problem.priors)


def gains(weights: Costs) -> tuple[sp.Expr, ...] | None:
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


def is_likelihood_rule(weights: Costs) -> bool:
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
    for name in [name for name in problem.ask if name in TOTALS] or ["bayes"]:
        rules.setdefault(simplest_criterion(problem, name), []).append(name)
    return rules
