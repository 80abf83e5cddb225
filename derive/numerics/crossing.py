"""Where a rising function reaches a target, for one target or many, at any scale."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special


def either(condition: Any, yes: Any, no: Any) -> Any:
    """`np.where` for scalars, at a twentieth of its cost."""
    return yes if condition else no


def midway(below: Any, above: Any, pick: Callable[..., Any]) -> Any:
    """A point between two others, geometrically; it moves out from 1 towards an end at 0 or infinity."""
    negative = above <= 0
    near, far = pick(negative, -above, below), pick(negative, -below, above)
    size = pick(near > 0, near**0.5, pick(far < 1, far, 1.0) / 2)
    size = size * pick(far < np.inf, far**0.5, 2 * pick(near > 1, near, 1.0))
    size = pick(size < 1e308, size, 1e308)
    return pick(near < 0, np.float64(0), pick(negative, -size, size))


def narrowed(f: Callable[[Any], Any], target: Any, bracket: tuple[Any, ...], whole: bool, slack: Any) -> Any:
    """Close a bracket (below, above, f - target at each) by regula falsi, with bisection as its safeguard."""
    below, above, short, over = bracket
    single = np.ndim(target) == 0
    pick: Callable[..., Any] = either if single else np.where
    width, last = np.inf, 0
    for step in range(400):
        point = midway(below, above, pick)
        if whole:
            point = pick(point < below + 1, below + 1, point // 1)
        else:
            chord = below + (above - below) * (short / (short - over))
            useful = (below < chord) & (chord < above) & (above - below <= abs(above + below))
            if step % 4 == 3:
                useful, width = useful & (above - below < width / 4), above - below
            point = pick(useful, chord, point)
        active = (below < point) & (point < above)
        if not (active if single else active.any()):
            break
        excess = f(float(point) if single else point) - target
        # A function that overflows gives NaN far out, which counts as being past the crossing.
        excess = pick(excess >= -np.inf, excess, point * np.inf)
        passed, found = excess >= 0, abs(excess) <= slack
        # Anderson and Bjorck's weight keeps one end from being left behind.
        weight = 1 - excess / pick(passed, over, short)
        side = pick(passed, 1, -1)
        weight = pick(side == last, pick(weight > 0, weight, 0.5), 1.0)
        short, over, last = pick(passed, short * weight, excess), pick(passed, excess, over * weight), side
        below = pick(active & (found | (passed ^ True)), point, below)  # ~ is no negation of a Python bool.
        above = pick(active & (found | passed), point, above)
    return below, above


def first_count(f: Callable[[Any], Any], target: float, lo: float, hi: float) -> tuple[float, float]:
    """`crossing` for one target among the integers from a finite `lo`: strides that double, then bisection."""
    if f(lo) >= target:
        return lo, lo
    below, stride = lo, 1.0
    while f(above := min(below + stride, hi)) < target:
        if above >= min(hi, 1e300):
            return np.inf, np.inf
        below, stride = above, 2 * stride
    while below < (point := (below + above) // 2) < above:
        below, above = (point, above) if f(point) < target else (below, point)
    return below, above


def between_ends(target: Any, lo: Any, hi: Any, ends: tuple[Any, Any]) -> tuple[Any, ...]:
    """The bracket from `lo` to `hi`, given f at these ends; it is closed where the target is not between them."""
    pick: Callable[..., Any] = either if np.ndim(target) == 0 else np.where
    short = pick(lo > -np.inf, ends[0], -np.inf) - target
    over = pick(hi < np.inf, ends[1], np.inf) - target
    at_once, never = (short >= 0) | (target == -np.inf), over < 0
    return pick(at_once, lo, pick(never, np.inf, lo)), pick(at_once, lo, pick(never, np.inf, hi)), short, over


@np.errstate(all="ignore")
def crossing(f: Callable[[Any], Any], target: Any, lo: Any, hi: Any, whole: bool = False, slack: Any = 0.0) -> Any:
    """Neighbours (below, above) with f(below) < target <= f(above), for a rising f between `lo` and `hi`.

    They are integers if `whole`. Both are `lo` if f starts at the target or over it, infinite if it never
    gets there, and the same point if f is within `slack` of the target at that point.
    """
    lo, hi, target = np.asarray(lo, float)[()], np.asarray(hi, float)[()], np.asarray(target, float)[()]
    start = f(lo if lo.ndim else float(lo))
    if np.any(np.isnan(start)) and not whole:  # A formula may be 0/0 at the very end of its range.
        start = np.where(np.isnan(start), f(lo + np.maximum(1e-15 * abs(lo), 1e-200)), start)[()]
    single = not (np.ndim(start) or hi.ndim)
    if single and whole and not target.ndim and lo > -np.inf:
        return first_count(f, float(target), float(lo), float(hi))
    ends = start, f(hi if hi.ndim else float(hi))
    if not single:
        target = np.broadcast_arrays(target, *ends)[0]
    elif target.size > 16 and np.isfinite(target).any():
        return tabulated(f, target, lo, hi, ends, whole, slack)
    return narrowed(f, target, between_ends(target, lo, hi, ends), whole, -1.0 if whole else slack)


def tabulated(f: Callable[[Any], Any], target: Any, lo: Any, hi: Any, ends: Any, whole: bool, slack: Any) -> Any:
    """`crossing` for many targets of one function, whose brackets start from a table."""
    least, most = target.min(), target.max()
    plain = ends[0] < least and np.isfinite(most - least)
    inner = target if plain else target[np.isfinite(target) & ~(target <= ends[0]) & ~(target > ends[1])]
    first, last = (
        (crossing(f, inner.min(), lo, hi, whole)[0], crossing(f, inner.max(), lo, hi, whole)[1])
        if inner.size
        else (lo, np.inf)
    )
    if not np.isfinite(last - first):
        return narrowed(f, target, between_ends(target, lo, hi, ends), whole, -1.0 if whole else slack)
    complete = whole and last - first < 4096
    grid = np.arange(first, last + 1) if complete else np.linspace(first, last, min(target.size, 4096))
    grid = np.unique(np.rint(grid)) if whole and not complete else grid
    table = np.maximum.accumulate(np.where(grid == lo, ends[0], f(grid)))
    cell = np.searchsorted(table, target)
    if complete and plain:
        return grid.take(cell - 1), grid.take(cell)
    below, above, short, over = between_ends(target, lo, hi, ends)
    left, right = (below < above) & (cell > 0), (below < above) & (cell < len(grid))
    below, above = np.where(left, grid.take(cell - 1), below), np.where(right, grid.take(cell, mode="clip"), above)
    short = np.where(left, table.take(cell - 1) - target, short)
    over = np.where(right, table.take(cell, mode="clip") - target, over)
    return narrowed(f, target, (below, above, short, over), whole, -1.0 if whole else slack)


@np.errstate(all="ignore")
def tail_quantile(tails: Callable[[Any, bool], Any], p: Any, upper: bool, least: float = 0.0) -> Any:
    """Where a tail of a law on (least, inf) is p. `tails(z, upper)` gives either tail."""

    def solved(side: bool, tail: Any) -> Any:
        sign = -1 if side else 1
        target = sign * special.ndtri(tail)
        return crossing(lambda z: sign * special.ndtri(tails(z, side)), target, least, np.inf, slack=1e-15)[1]

    # Each target is met on its smaller tail, which holds all the digits.
    p = np.asarray(p, float)
    small, z = p <= 0.5, np.array(np.nan)
    if small.any():
        z = np.where(small, solved(upper, np.where(small, p, 0.5)), z)
    if not small.all():
        z = np.where(small, z, solved(not upper, np.where(small, 0.5, 1 - p)))
    z = np.where((p >= 0) & (p <= 1), np.where(p == (0 if upper else 1), np.inf, z), np.nan)
    return z if z.ndim else float(z)
