"""What a cost table for two hypotheses asks of a test."""

from functools import partial
from typing import NamedTuple

import sympy as sp

from derive.algebra import Facts
from derive.analysis.binary.provisos import with_provisos
from derive.model.costs import Costs, regrets
from derive.model.problem import Values
from derive.model.results import Conditions


class Envelope(NamedTuple):
    """The actions of least expected cost, as the posterior odds of H1 rise from 0."""

    actions: tuple[int, ...]
    odds: tuple[sp.Expr, ...]
    """Where each action gives way to the next."""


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


def assumed_envelope(costs: Costs, facts: Facts, values: Values) -> tuple[Envelope, Conditions]:
    """The envelope, and the signs that it needs beyond the facts: those of the values, or else the usual ones."""
    return with_provisos(
        partial(envelope, costs), facts, values, lambda found: (len(found.actions), found.actions[0] == 0)
    )


def is_ordinary(costs: Costs, found: Envelope | None) -> bool:
    """Whether there are two actions, and errors cost more than right decisions."""
    return len(costs) == 2 and found is not None and found.actions == (0, 1)
