"""The outcomes of several discrete numbers, as each class's log probability of each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from derive.numerics.cells import distinct_points
from derive.numerics.products import CellCounts, Components, Samples, VectorMixture

MOST_OUTCOMES = 2**21
LOG_NEGLIGIBLE = -50.0


def likely_points(laws: Sequence[Any]) -> Any:
    """The values of a scalar that some law gives with a probability that counts."""
    points = distinct_points(*(law.points for law in laws))
    return points[np.max([law.log_density(points) for law in laws], axis=0) > LOG_NEGLIGIBLE]


def leaves_of(law: Any) -> list[Any]:
    return [leaf for _, part in law.shares for leaf in leaves_of(part)] if isinstance(law, VectorMixture) else [law]


def listed_data(laws: Sequence[Any]) -> Any:
    """Every observation that some law gives with a probability that counts; None if they are too many."""
    leaves = [leaf for law in laws for leaf in leaves_of(law)]
    if isinstance(leaves[0], CellCounts):
        return leaves[0].outcomes(2 * MOST_OUTCOMES)
    if not isinstance(leaves[0], Components | Samples):
        return likely_points(laws)
    axes = [listed_data(parts) for parts in zip(*(leaf.each(lambda part: part) for leaf in leaves), strict=True)]
    if any(axis is None for axis in axes) or np.log([len(axes), *map(len, axes)]).sum() > np.log(8 * MOST_OUTCOMES):
        return None
    places = np.indices([len(axis) for axis in axes]).reshape(len(axes), -1)
    return np.stack([axis[place] for axis, place in zip(axes, places, strict=True)], 1)


def pooled(rows: Any) -> Any:
    """The outcomes that are not negligible, with those of equal likelihood ratios as one."""
    rows = rows[:, rows.max(0) > LOG_NEGLIGIBLE]
    relative = np.maximum(rows - np.logaddexp.reduce(rows), -1e4)
    keys = np.sqrt(np.arange(len(rows)) + np.pi) @ relative
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-np.inf) > 1e-12 * (1 + abs(keys[order])))
    return np.log(np.add.reduceat(np.exp(rows[:, order]), starts, axis=1))


def joint_outcomes(laws: Sequence[Any]) -> Any:
    """Log probabilities, classes by outcomes; None if the outcomes are too many."""
    if all(isinstance(law, CellCounts | Components | Samples) for law in laws):
        total, work = np.zeros((len(laws), 1)), 0
        for factors in zip(*(law.factors() for law in laws), strict=True):
            step, left = joint_outcomes([part for part, _ in factors]), factors[0][1]
            while left:
                if step is None or (work := work + total.shape[1] * step.shape[1]) > 8 * MOST_OUTCOMES:
                    return None
                if left % 2 == 0 and step.shape[1] ** 2 < min(MOST_OUTCOMES, 400 * left * step.shape[1] ** 0.5):
                    step, left = pooled((step[:, :, None] + step[:, None]).reshape(len(laws), -1)), left // 2
                elif total.shape[1] * step.shape[1] > MOST_OUTCOMES:
                    return None
                else:
                    total, left = pooled((total[:, :, None] + step[:, None]).reshape(len(laws), -1)), left - 1
        return total
    x = listed_data(laws)
    return None if x is None else pooled(np.array([law.log_density(x) for law in laws]))
