"""Orthogonal signals: the ML rule picks the greatest of independent statistics, one for each class."""

from typing import Any

import numpy as np


def orthogonal_confusion(laws: Any, count: int) -> Any:
    """The confusion matrix and its errors. The true class's statistic has the second law, and the rest the first."""
    quiet, loud = laws
    shares = np.concatenate([np.logspace(-300, -20, 57), np.logspace(-19, -1, 37), np.linspace(0.15, 0.85, 15)])
    shares = np.concatenate([shares, 1 - shares[shares > 1e-15]])
    edges = np.concatenate([part for law in laws for part in (law.quantile(shares), law.breaks)])
    edges = np.unique(edges[np.isfinite(edges)])
    totals = []
    for order in (10, 20):
        nodes, weights = np.polynomial.legendre.leggauss(order)
        half = np.diff(edges)[:, None] / 2
        z = (edges[:-1, None] + half * (1 + nodes)).ravel()
        beaten = -np.expm1((count - 1) * np.log1p(-np.minimum(quiet.tails(z)[1], 1.0)))
        totals.append(np.nansum(np.exp(loud.log_density(z)) * beaten * (half * weights).ravel()))
    error, doubt = totals[1], abs(totals[1] - totals[0]) + 1e-10 * totals[1]
    right = np.eye(count, dtype=bool)
    return np.where(right, 1 - error, error / (count - 1)), np.where(right, doubt + 1e-16, doubt / (count - 1))
