"""The intervals of one real observation on which a test decides H1."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def graded_grid(marks: Any, unit: float) -> Any:
    """Points that close in on the marks, and move away from them, geometrically."""
    steps = unit * 2.0 ** np.r_[-200:-16:8, -16:8:0.5, 8:100:4]
    around = np.add.outer(marks[:: 1 + len(marks) // 8], np.r_[-steps, steps])
    return np.unique(np.r_[around.ravel(), marks, (marks[1:] + marks[:-1]) / 2])


def hidden_turns(margin: Callable[[Any], Any], x: Any, seen: Any) -> Any:
    """Where the margin comes nearest to 0 between the points x. A narrow region may lie there."""
    before, here, after = (np.sign(seen[1:-1]) * part for part in (seen[:-2], seen[1:-1], seen[2:]))
    dips = np.flatnonzero((here <= np.minimum(before, after)) & (np.maximum(before, after) > here * (1 + 1e-9)))
    dips = dips[np.argsort(here[dips])[:64]]
    lo, hi, rows = x[dips], x[dips + 2], np.arange(len(dips))
    for _ in range(8 if len(dips) else 0):
        inner = np.linspace(lo, hi, 33, axis=1)
        best = np.nan_to_num(np.sign(seen[dips + 1, None]) * margin(inner), nan=np.inf).argmin(axis=1).clip(1, 31)
        lo, hi = inner[rows, best - 1], inner[rows, best + 1]
    return (lo + hi) / 2


def switches(holds: Callable[[Any], Any], lo: Any, hi: Any, first: Any) -> Any:
    """The place in each bracket where a condition stops being `first`."""
    rows = np.arange(len(lo))
    for _ in range(7 if len(lo) else 0):
        inner = np.linspace(lo, hi, 257, axis=1)
        kept = np.logical_and.accumulate(holds(inner[:, 1:-1]) == first[:, None], axis=1).sum(axis=1)
        lo, hi = inner[rows, kept], inner[rows, kept + 1]
    return hi


@np.errstate(all="ignore")
def passing_intervals(
    score: Callable[[Any], Any], least: Any, llr: Callable[[Any], Any], landmarks: Sequence[Any], ties: bool
) -> list[tuple[float, float]]:
    """Where `score` is at least `least` and `llr` is not NaN, from left to right.

    The landmarks hold the laws' places, scales and ends. With `ties`, the score may equal `least` over a stretch.
    """
    if np.ndim(least):
        raise ValueError("a region needs one number for the level and for each parameter")
    marks = np.unique([0.0, *filter(np.isfinite, map(float, landmarks))])
    unit, slack = np.ptp(marks) or 1.0, 1e-12 * (1 + abs(least)) if ties and np.isfinite(least) else 0.0

    def margin(x: Any) -> Any:
        found = score(x)
        return np.where(found == least, 0.0, found - least) + slack

    x = graded_grid(marks, unit)
    x = np.union1d(x, hidden_turns(margin, x, margin(x)))
    seen, possible = margin(x), ~np.isnan(llr(x))
    # Far out, where L tends to the threshold, only rounding is left of the margin.
    clear = ~possible | (abs(seen) > (0 if ties or np.isinf(least) else 1e-13 * (abs(least) or min(unit, 1))))
    clear |= (seen == 0) & (ties or np.isinf(least))
    x, possible, passes = x[clear], possible[clear], (possible & (seen >= 0))[clear]
    cuts = np.flatnonzero(passes[1:] != passes[:-1])
    edge, ends = possible[cuts] != possible[cuts + 1], np.empty(len(cuts))
    for these, holds in ((edge, lambda x: ~np.isnan(llr(x))), (~edge, lambda x: margin(x) >= 0)):
        ends[these] = switches(holds, x[cuts[these]], x[cuts[these] + 1], passes[cuts[these]])
    nearest = marks[abs(ends[:, None] - marks).argmin(axis=1)]
    at_zero = (x[cuts] <= 0) & (x[cuts + 1] >= 0) | edge
    on_mark = abs(ends - nearest) <= np.where(edge | ties, 1e-10, 1e-13) * abs(nearest) + 1e-14 * unit * at_zero
    # A support ends at a mark. Anywhere else, the densities have only run out of the range of floats.
    inside = np.flatnonzero(possible)
    ends = np.where(edge & ~on_mark & (cuts < inside[0]), -np.inf, np.where(on_mark, nearest, ends))
    ends = np.where(edge & ~on_mark & (cuts >= inside[-1]), np.inf, ends)
    listed = [*[-np.inf] * int(passes[0]), *ends.tolist(), *[np.inf] * int(passes[-1])]
    listed = [end for end in dict.fromkeys(listed) if listed.count(end) % 2]  # Touching intervals merge.
    return list(zip(listed[::2], listed[1::2], strict=True))
