"""The rule of least risk, worked out from the raw densities."""

from typing import Any

import numpy as np

from derive.verification.floats import Scope, evaluate
from derive.verification.references import Points, Reference


def as_table(rows: Any, scope: Scope) -> Any:
    return np.array([[evaluate(entry, scope) for entry in row] for row in rows])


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
