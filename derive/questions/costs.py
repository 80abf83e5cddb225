"""What a cost table for two hypotheses asks of a test."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import sympy as sp

from derive.algebra import Facts
from derive.model.problem import ProblemRecord, Values, put_values
from derive.questions.provisos import Provisos, with_provisos

Costs = Sequence[Sequence[sp.Expr]]

ERRORS: Costs = ((sp.S.Zero, sp.S.One), (sp.S.One, sp.S.Zero))
"""The table whose risk is the probability of error."""


class Envelope(NamedTuple):
    """The actions of least expected cost, as the posterior odds of H1 rise from 0."""

    actions: tuple[int, ...]
    odds: tuple[sp.Expr, ...]
    """Where each action gives way to the next."""


def regrets(costs: Costs, lower: int = 0, upper: int = 1) -> tuple[sp.Expr, sp.Expr]:
    """How much more the upper action costs under H0, and the lower one under H1."""
    return costs[upper][0] - costs[lower][0], costs[lower][1] - costs[upper][1]


def costs_at(problem: ProblemRecord, values: Values) -> Costs | None:
    """The table in exact numbers, or None if the values leave an entry open."""
    rows = [[cost if cost.is_Number else put_values(cost, values) for cost in row] for row in problem.costs]
    return rows if all(cost.is_number for row in rows for cost in row) else None


def envelope(costs: Costs, facts: Facts | None = None) -> Envelope:
    """The lower envelope of the lines C_i0 + C_i1 * odds. Raises OpenSign where the facts do not settle it."""

    def sign(quantity: sp.Expr) -> int:
        return int(sp.sign(quantity)) if quantity.is_Number else (facts or Facts()).settled_sign(quantity)

    # Of two actions that cost the same, H1 is taken, as on any tie; with extra actions, the first.
    order = [1, 0] if len(costs) == 2 else list(range(len(costs)))
    current = order[0]
    for action in order[1:]:
        under0, under1 = regrets(costs, current, action)
        if (sign(under0) or -sign(under1)) < 0:
            current = action
    actions, odds = [current], []
    while cheaper := [action for action in order if sign(regrets(costs, current, action)[1]) > 0]:
        meets = {action: sp.Mul(a, 1 / b) for action in cheaper for a, b in [regrets(costs, current, action)]}
        current = cheaper[0]
        for action in cheaper[1:]:
            if (sign(meets[action] - meets[current]) or -sign(regrets(costs, current, action)[1])) < 0:
                current = action
        actions.append(current)
        odds.append(meets[current])
    return Envelope(tuple(actions), tuple(odds))


def assumed_envelope(costs: Costs, facts: Facts, values: Values) -> tuple[Envelope, Provisos]:
    """The envelope, and the signs that it needs beyond the facts: those of the values, or else the usual ones."""
    return with_provisos(
        partial(envelope, costs), facts, values, lambda found: (len(found.actions), found.actions[0] == 0)
    )


def is_ordinary(costs: Costs, found: Envelope) -> bool:
    """Whether there are two actions, and errors cost more than right decisions."""
    return len(costs) == 2 and found.actions == (0, 1)
