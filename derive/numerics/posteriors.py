"""Posteriors and decisions from the scores of several classes, which lie along the last axis.

A score is the logarithm of a posterior, up to a term that all the classes share.
"""

from typing import Any

import numpy as np

from derive.numerics.actions import least_index


def along_last(*entries: Any) -> Any:
    return np.stack(np.broadcast_arrays(*entries), axis=-1).astype(float)


def grid_confusion(*axes: tuple[list[Any], list[int]]) -> Any:
    """The confusion matrix of a grid. Each axis gives the entries of its own, row by row, and each class's level."""
    matrix = 1.0
    for entries, levels in axes:
        matrix = matrix * along_last(*entries)[..., np.add.outer(np.multiply(levels, max(levels) + 1), levels)]
    return matrix


def possible(scores: Any) -> Any:
    """NaN where no class can give the data."""
    return np.where(scores.max(axis=-1, keepdims=True) > -np.inf, scores, np.nan)


def below_top(scores: Any) -> Any:
    """The scores less the greatest. At a pole, the classes that have it are level."""
    top = scores.max(axis=-1, keepdims=True)
    return np.where((scores == top) & (top > -np.inf), 0.0, scores - top)


def normalised(scores: Any) -> Any:
    shares = np.exp(below_top(scores))
    return shares / shares.sum(axis=-1, keepdims=True)


def best_action(scores: Any, costs: Any) -> Any:
    """The first row of `costs` with the least mean under the posterior."""
    # A class that is all but ruled out must not underflow, since it may break a tie between two actions.
    shares = np.where(scores == -np.inf, 0.0, np.exp(np.maximum(below_top(scores), -600)))
    risks = np.einsum("...ij,...j->i...", costs - costs.min(axis=-2, keepdims=True), shares)
    index = least_index(*np.where(shares.any(axis=-1), risks, np.nan))
    return index if index.ndim else int(index)
