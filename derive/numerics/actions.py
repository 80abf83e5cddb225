"""The choice among several actions."""

from typing import Any

import numpy as np


def least_index(*risks: Any) -> Any:
    """The index of the least argument; of those that tie within rounding, the first."""
    least = risks[0]
    for risk in risks[1:]:
        least = np.minimum(least, risk)
    if np.count_nonzero(least != least):
        raise ValueError("cannot decide on a value that is NaN, or that no hypothesis can produce")
    limit = np.fmax(least + 1e-12 * abs(least), least)
    index, passed = np.zeros(np.shape(least), np.intp), True
    for risk in risks[:-1]:
        passed = passed & (risk > limit)
        index += passed
    return index


def least_risk_action(llr: Any, *rows: tuple[Any, Any]) -> Any:
    """The action of least risk. Each row holds an action's cost times the prior, under H0 and under H1."""
    # The densities, over the greater of them. One that underflows still makes an infinite cost count.
    densities = [np.where(side == np.inf, 0.0, np.exp(-np.clip(side, 0, 700))) for side in (llr, -llr)]
    return least_index(
        *(
            sum(np.where(density == 0, 0.0, weight * density) for weight, density in zip(row, densities, strict=True))
            for row in rows
        )
    )
