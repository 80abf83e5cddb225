"""A decision with no observation: only a table of costs, which may be infinite, and the priors."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, line_in
from derive.classes.rules import least
from derive.model.problem import ProblemRecord


@dataclass(frozen=True)
class Choice:
    expected: tuple[sp.Expr, ...]
    """The expected cost of each action: NaN where it is undefined, as a sum of both infinities is."""
    best: tuple[int, ...] | None
    """The actions of least expected cost among those that have one, or None if the facts do not settle it."""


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


def when_best(expected: Sequence[sp.Expr], facts: Facts) -> list[list[sp.Basic] | None]:
    """For each action, the conditions under which no other costs less; None if some other always does."""
    finite = [cost for cost in expected if cost is not sp.nan and not cost.is_infinite]
    found: list[list[sp.Basic] | None] = []
    for cost in expected:
        savings = [other - cost for other in finite if cost in finite and not facts.holds(other >= cost)]
        conditions = [_solved(saving, facts) for saving in savings]
        found.append(None if cost not in finite or facts.given(*conditions).contradictory else conditions)
    return found


def _solved(saving: sp.Expr, facts: Facts) -> sp.Basic:
    """`saving >= 0`, as a bound on one parameter where it can be."""
    for symbol in sorted(saving.free_symbols, key=lambda symbol: (symbol.name[0] not in "pq", symbol.name)):
        if (line := line_in(saving, symbol)) and (side := facts.sign(line[0])):
            return (sp.Ge if side > 0 else sp.Le)(symbol, compact(-line[1] / line[0]))
    return saving >= 0
