"""Posteriors from the scores of several classes, which lie along the last axis.

A score is the logarithm of a posterior, up to a term that all the classes share.
"""

from typing import Any

import numpy as np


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


def normalised(scores: Any) -> Any:
    """The posteriors. At a pole, the classes that have it are level."""
    top = scores.max(axis=-1, keepdims=True)
    shares = np.exp(np.where((scores == top) & (top > -np.inf), 0.0, scores - top))
    return shares / shares.sum(axis=-1, keepdims=True)
