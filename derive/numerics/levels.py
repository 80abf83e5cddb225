"""Where the upper tail of a value's law comes down to a level."""

from typing import Any

import numpy as np


def level_points(law: Any, level: Any, precision: float) -> tuple[Any, Any]:
    """Points `low` <= `high` such that the tail is above each level at the first, and within it at the second.

    They are equal where the tail meets the level to this relative precision; else `low` is an atom, or infinite.
    """
    grid, tail = law.upper_table(level[level > 0])
    grid = np.concatenate([[-np.inf], grid, [np.inf]])
    tail = np.concatenate([[1.0], tail, law.tails(grid[-1:])[1]])
    place = np.minimum(np.searchsorted(-tail, -level * (1 + 1e-12)), len(grid) - 1)
    low, high = grid[np.maximum(place - 1, 0)], grid[place]
    over, under = np.log(tail[np.maximum(place - 1, 0)] / level), np.log(tail[place] / level)
    low = np.where(abs(under) <= precision, high, low)
    rows, last = np.flatnonzero(np.isfinite(high - low)), np.zeros(len(level))
    for step in range(200):
        a, b = low[rows], high[rows]
        atom = law.next_atom(a)
        jumps = (b - a <= 3 * law.slack(a)) & (atom <= b)
        low[rows[jumps]] = atom[jumps]
        going = ~jumps & (b - a > 4e-16 * np.maximum(abs(a), abs(b))) & (b - a > 1e-6 * law.slack(a))
        rows, a, b, atom = rows[going], a[going], b[going], atom[going]
        if not len(rows):
            break
        # Regula falsi in the logarithm of the tail, with the Illinois weight; every fourth step halves the bracket.
        chord = a + (b - a) * over[rows] / (over[rows] - under[rows])
        point = np.where((a < chord) & (chord < b) & (step % 4 != 3), chord, a + (b - a) / 2)
        # An atom is tried from both sides, which finds a jump at once.
        beyond, first = law.next_atom(point), np.where(atom > a, atom, a + 2 * law.slack(a))
        point = np.where(beyond < b, beyond, np.where((atom < b) & (step % 2 == 0), first, point))
        excess = np.log(law.tails(point)[1] / level[rows])
        above, met = excess > 1e-12, abs(excess) <= precision
        low[rows], high[rows] = np.where(above | met, point, a), np.where(above & ~met, b, point)
        weight = np.where(last[rows] == np.where(above, 1, -1), 0.5, 1.0)
        over[rows], under[rows] = (
            np.where(above, excess, over[rows] * weight),
            np.where(above, under[rows] * weight, excess),
        )
        last[rows] = np.where(above, 1, -1)
    return low, high
