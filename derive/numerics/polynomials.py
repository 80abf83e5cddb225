"""Many polynomials on [-1, 1] at once. Coefficients or values run down the first axis."""

from typing import Any

import numpy as np

DEGREE = 16
CELL_NODES = -np.cos(np.pi * np.arange(DEGREE + 1) / DEGREE)
TO_CHEBYSHEV = np.linalg.inv(np.polynomial.chebyshev.chebvander(CELL_NODES, DEGREE))
TO_POWERS = np.column_stack(
    [np.pad(np.polynomial.chebyshev.cheb2poly([0] * n + [1]), (0, DEGREE - n)) for n in range(17)]
)
CELL_WEIGHTS = np.array([0 if n % 2 else 2 / (1 - n * n) for n in range(DEGREE + 1)]) @ TO_CHEBYSHEV
GAUSS_NODES, GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(16)


def fitted(values: Any) -> Any:
    """The coefficients of the polynomials that take these values at the cell nodes."""
    middle = values[DEGREE // 2]
    coefficients = TO_POWERS @ (TO_CHEBYSHEV @ (values - middle))
    coefficients[0] += middle
    return coefficients


def misfit(values: Any) -> Any:
    """How far those polynomials may be from the functions that were sampled."""
    return abs(TO_CHEBYSHEV[-3:] @ (values - values[..., DEGREE // 2, None, :])).max(-2)


def polynomial_at(coefficients: Any, s: Any) -> Any:
    result = coefficients[-1] * s
    for coefficient in coefficients[-2:0:-1]:
        result += coefficient
        result *= s
    return result + coefficients[0]


def slopes_of(coefficients: Any) -> Any:
    return coefficients[1:] * np.arange(1, len(coefficients))[:, None]


def spread_over(nodes: Any, start: Any, end: Any) -> Any:
    """Nodes of [-1, 1], moved to each interval."""
    return start + (end - start) * ((nodes[:, None] + 1) / 2)


def ranges_of(counts: Any) -> tuple[Any, Any]:
    """Each index i `counts[i]` times, and beside it 0, 1, 2 and so on."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def divided(start: Any, end: Any, counts: Any) -> tuple[Any, Any, Any]:
    """Intervals cut into equal parts: the interval that each part is of, and its ends."""
    owner, part = ranges_of(counts)
    start, end, counts = start[owner], end[owner], counts[owner]
    step = (end - start) / counts
    return owner, start + part * step, np.where(part + 1 == counts, end, start + (part + 1) * step)


def polynomial_root(coefficients: Any, target: Any, below: Any, above: Any) -> Any:
    """Where each polynomial meets its target, given points at which it is below and above it."""
    roots, rows = np.empty(len(target)), np.arange(len(target))
    coefficients = np.vstack([coefficients[0] - target, coefficients[1:]])
    slopes, s = slopes_of(coefficients), (below + above) / 2 + np.zeros(len(target))
    for _ in range(60):
        powers = np.cumprod(np.broadcast_to(s, slopes.shape), axis=0)
        excess = coefficients[0] + np.einsum("ij,ij->j", coefficients[1:], powers)
        slope = slopes[0] + np.einsum("ij,ij->j", slopes[1:], powers[:-1])
        below, above = np.where(excess <= 0, s, below), np.where(excess >= 0, s, above)
        newton = s - excess / slope
        inside = (newton - below) * (newton - above) <= 0
        roots[rows] = moved = np.where(inside, newton, (below + above) / 2)
        going = abs(moved - s) > np.where(inside, 1e-10, 1e-15)
        if not going.any():
            break
        s = moved
        if 2 * np.count_nonzero(going) < len(s):
            rows, s, below, above = rows[going], s[going], below[going], above[going]
            coefficients, slopes = coefficients[:, going], slopes[:, going]
    return roots


def monotone_parts(coefficients: Any) -> tuple[Any, Any, Any]:
    """Each [-1, 1] cut where its polynomial turns: the polynomial that each part is of, and its ends."""
    slopes, grid = slopes_of(coefficients), np.linspace(-1, 1, 49)
    rising = np.vander(grid, len(slopes), increasing=True) @ slopes > 0
    step, cell = np.nonzero(rising[1:] != rising[:-1])
    was_rising = rising[step, cell]
    turns = polynomial_root(slopes[:, cell], np.zeros(len(cell)), grid[step + was_rising], grid[step + ~was_rising])
    inner = abs(turns) < 1 - 1e-9
    return cut_at(coefficients.shape[1], cell[inner], turns[inner])


def cut_at(count: int, cell: Any, cuts: Any) -> tuple[Any, Any, Any]:
    """So many copies of [-1, 1], cut at these points of them: the copy that each part is of, and its ends."""
    cell, start = np.append(np.arange(count), cell), np.append(np.full(count, -1.0), cuts)
    order = np.lexsort((start, cell))
    cell, start = cell[order], start[order]
    return cell, start, np.where(np.diff(cell, append=-1) == 0, np.roll(start, -1), 1.0)


def exp_integral(coefficients: Any, start: Any, end: Any) -> Any:
    """The integral of the exponential of each polynomial."""
    heights = np.exp(polynomial_at(coefficients, spread_over(GAUSS_NODES, start, end)))
    return GAUSS_WEIGHTS @ heights * ((end - start) / 2)
