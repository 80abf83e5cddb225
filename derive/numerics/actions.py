"""The choice among several actions."""

from typing import Any

import numpy as np

from derive.numerics.guards import UNDECIDABLE
from derive.numerics.posteriors import along_last


def least_index(*risks: Any) -> Any:
    """The index of the least argument; of those that tie within rounding, the first."""
    least = risks[0]
    for risk in risks[1:]:
        least = np.minimum(least, risk)
    if np.count_nonzero(np.isnan(least)):
        raise ValueError(UNDECIDABLE)
    limit = np.fmax(least + 1e-12 * abs(least), least)
    index, passed = np.zeros(np.shape(least), np.intp), True
    for risk in risks[:-1]:
        passed = passed & (risk > limit)
        index += passed
    return index


def relative_densities(log_densities: Any) -> Any:
    """The densities down the first axis, over the greatest of them. At a pole, the classes that have it are level."""
    top = log_densities.max(0)
    # A class that is all but ruled out must not underflow, since it may break a tie or have an infinite cost.
    shares = np.exp(np.fmax(log_densities - top, -600.0))
    return np.where(log_densities > -np.inf, np.where(log_densities == top, 1.0, shares), 0.0)


def least_risk(log_densities: Any, weights: Any) -> Any:
    """The action of least risk. The classes lie down the first axis, and `weights` ends in actions by classes."""
    weights, shares = np.clip(weights, -1e300, 1e300), relative_densities(log_densities)
    regrets = weights - weights.min(axis=-2, keepdims=True)
    risks = np.tensordot(regrets, shares, 1) if weights.ndim == 2 else np.einsum("...ij,j...->i...", regrets, shares)
    return least_index(*risks)


def best_action(scores: Any, costs: Any) -> Any:
    """`least_risk` for a caller's data, where the logarithms of the posteriors lie along the last axis."""
    scores = np.moveaxis(scores, -1, 0)
    if not np.all(scores.max(0) > -np.inf):
        raise ValueError(UNDECIDABLE)
    index = least_risk(scores, costs)
    return index if index.ndim else int(index)


def least_risk_action(llr: Any, *rows: tuple[Any, Any]) -> Any:
    """The same for two hypotheses. Each row holds an action's cost times the prior, under H0 and under H1."""
    weights = along_last(*(weight for row in rows for weight in row))
    scores = along_last(np.minimum(-llr, 0.0), np.minimum(llr, 0.0))
    return best_action(scores, weights.reshape(*weights.shape[:-1], len(rows), 2))


def outcome_confusion(log_densities: Any, masses: Any, weights: Any) -> Any:
    """Each class's mass on the outcomes that lead to each action."""
    actions = least_risk(log_densities, weights)
    return np.column_stack([np.bincount(actions, row, len(weights)) for row in masses])
