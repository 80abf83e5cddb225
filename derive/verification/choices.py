"""The rule of least risk, worked out from the raw densities."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from derive.evaluation.floats import Scope, evaluate
from derive.verification.references import Label, Points, Reference


def best_actions(points: Points, weights: Any) -> Any:
    """The action of least weighted likelihood, or one past the last where rounding could change it."""
    likelihoods = np.exp(points.logs - points.logs.max(axis=0))
    risks = (weights - weights.min(axis=0)) @ likelihoods
    least, second = np.partition(risks, 1, axis=0)[:2]
    slack = 1e-10 + 4 * max(law.blur for law in points.laws)
    return np.where(second - least > slack * second, np.argmin(risks, axis=0), len(weights))


def confusion_bounds(reference: Reference, weights: Any) -> tuple[Any, Any]:
    """The least and the greatest that each P(action | class) can be, with a row for each action."""
    shares = reference.shares(lambda points: best_actions(points, weights), len(weights))
    low, high = reference.bounds(shares[:, :-1], shares[:, :-1] + shares[:, -1:])
    noise = reference.typical.noise.max(initial=0)
    return low.T - noise, high.T + noise


def mean_bounds(weights: Any, low: Any, high: Any) -> tuple[float, float]:
    """Bounds on the sum of weights times probabilities."""
    ends = np.array([weights * low, weights * high])
    return ends.min(axis=0).sum(), ends.max(axis=0).sum()


def crossings(weights: Any) -> tuple[Any, Any]:
    """Between two hypotheses: the values of L at which the best action changes, and the action on each stretch."""
    under0, under1 = (weights[:, None, place] - weights[None, :, place] for place in (0, 1))
    cuts = np.log(-under0 / under1)
    cuts = np.unique(cuts[np.isfinite(cuts)])
    cuts = cuts[np.diff(cuts, prepend=-np.inf) > 1e-11]
    inside = np.convolve(np.r_[cuts[:1] - 2, cuts, cuts[-1:] + 2], [0.5, 0.5], "valid") if len(cuts) else np.zeros(1)
    risks = (weights - weights.min(axis=0)) @ special.expit([-inside, inside])
    # Of two actions that cost the same, H1 is taken; with extra actions, the first.
    actions = 1 - risks[::-1].argmin(axis=0) if len(weights) == 2 else risks.argmin(axis=0)
    changes = np.flatnonzero(np.diff(actions))
    return cuts[changes], actions[np.r_[0, changes + 1]]


def ladder_bounds(rates: Callable[[Any], tuple[Any, Any]], weights: Any) -> tuple[Any, Any]:
    """`confusion_bounds` between two hypotheses, from bounds on P(L >= gamma) under each."""
    gammas, actions = crossings(weights)
    tails = rates(gammas) if len(gammas) else np.zeros((2, 2, 0))
    least, greatest = (np.column_stack([np.ones(2), tail, np.zeros(2)]).T for tail in tails)
    low, high = np.zeros((2, *weights.shape))
    low[actions], high[actions] = least[:-1] - greatest[1:], greatest[:-1] - least[1:]
    return low, high


def rule_bounds(reference: Reference, rule: Any, scope: Scope) -> tuple[Any, Any]:
    """The least and the greatest chance, under each hypothesis, that a given rule decides H1."""

    def label(points: Points) -> Any:
        """0 or 1, or 2 where rounding could change the rule's answer."""
        nudged = (evaluate(rule, {**scope, "x": points.x * (1 + step)}) for step in (-1e-13, 0, 1e-13))
        votes = sum(nudged, np.zeros(len(points.x), dtype=int))
        return np.where(votes % 3, 2, votes // 3)

    def borders(condition: Any) -> list[Label]:
        if not condition.is_Relational:
            return [border for part in condition.args for border in borders(part)]
        return [lambda points: evaluate(condition.lhs - condition.rhs, {**scope, "x": points.x})]

    shares = reference.shares_between(borders(rule), label, 2)
    low, high = reference.bounds(shares[:, 1:2], shares[:, 1:].sum(axis=1, keepdims=True))
    return low[:, 0], high[:, 0]
