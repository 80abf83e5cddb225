"""The greatest log-likelihood of many data sets at once. Each data set is a row, and each estimate a column."""

from collections.abc import Callable, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np

Fit = tuple[Any, dict[str, Any]]
"""A log-likelihood, and the estimates that reach it."""
Range = tuple[float, float, bool]
"""A parameter's least and greatest value, and whether the likelihood swings with it, as with a frequency."""

GOLDEN = (5**0.5 - 1) / 2


def likeliest(fits: Sequence[Fit]) -> Fit:
    """Row by row, the first of the best fits. An estimate that the best one lacks is NaN."""
    best, estimates = fits[0]
    for height, others in fits[1:]:
        better = height > best + np.nan_to_num(1e-14 * np.abs(best), posinf=0)
        best = np.where(better | np.isnan(height), height, best)
        names = {**estimates, **others}
        estimates = {name: np.where(better, others.get(name, np.nan), estimates.get(name, np.nan)) for name in names}
    return best, estimates


def admitted(height: Any, holds: Any = True) -> Any:
    """A log-likelihood, which is -inf where the parameters are not allowed."""
    return np.where(holds & ~np.isnan(height), height, -np.inf)


def greatest(profile: Callable[..., Fit], choices: Sequence[Any], ranges: Sequence[Range], x: Any, rough: bool) -> Fit:
    """The best of `profile(*choices, *parameters)`. `x` is a sample, which gives the scale of the search."""
    fits: list[Fit] = []
    for chosen in product(*choices):

        def height(*point: Any, chosen: Any = chosen) -> Any:
            return profile(*chosen, *point)[0] + 0 * sum(point)

        point, unbounded = climbed(height, ranges, x.real, rough) if ranges else ((), False)
        top, estimates = profile(*chosen, *point)
        fits = [likeliest([*fits, (np.where(unbounded, np.nan, top), estimates)])]
    return fits[0]


def trial_values(lo: float, hi: float, swings: bool, x: Any, rough: bool) -> Any:
    """Rising values of one parameter along the first axis, for each data set."""
    ones = np.ones((len(x), 1))
    if np.isfinite(hi - lo):
        return np.linspace(lo, hi, 33 + 8 * x.shape[-1] * swings)[:, None, None] * ones
    sizes = 10.0 ** np.arange(-9, 9.1, 1.0 if rough else 0.5)[:, None, None] * ones
    marks = np.sort(x, axis=-1).T[np.unique(np.linspace(0, x.shape[-1] - 1, 12 if rough else 40).astype(int)), :, None]
    spread = [lo + sizes] if lo > -np.inf else [hi - sizes] if hi < np.inf else [-sizes, 0 * ones[None], sizes]
    grid = np.concatenate([*spread, marks])
    # A mark outside the range, or on an end of it where a law may be degenerate, repeats a value that is within it.
    return np.sort(np.where((lo < grid) & (grid < hi), grid, spread[0][:1]), axis=0)


def climbed(height: Callable[..., Any], ranges: Sequence[Range], x: Any, rough: bool) -> tuple[list[Any], Any]:
    """The highest point, and the rows on which the height still grows without bound at an edge."""
    grids = [trial_values(*one, x, rough) for one in ranges]
    middle, spread = np.median(x, axis=-1, keepdims=True), np.std(x, axis=-1, keepdims=True) + 1e-3
    starts = [[grid[len(grid) // 2] for grid in grids]]
    if len(ranges) > 1:
        pairs = zip(ranges, starts[0], strict=True)
        starts.append(
            [middle if lo == -hi == -np.inf else lo + spread if hi == np.inf else own for (lo, hi, _), own in pairs]
        )
    peaks = 1 if rough or len(ranges) > 1 else 3
    found = []
    for point, peak in product(starts, range(peaks)):
        point = list(point)
        for place in list(range(len(ranges))) * (1 if len(ranges) == 1 else 2):
            point[place] = along(height, point, place, grids[place], peak, 24 if rough or len(ranges) > 1 else 64)
        if len(ranges) > 1 or not rough:
            point = newton(height, point, ranges, 1e-7 if rough else 1e-15)
        for place in list(range(len(ranges))) * (len(ranges) > 1 and not rough) * 2:  # Newton's steps miss a kink.
            point[place] = along(height, point, place, grids[place], 0, 64)
        found.append((height(*point), dict(enumerate(point))))
    top, best = likeliest(found)  # type: ignore[arg-type]
    point, unbounded = list(best.values()), np.zeros(np.shape(top), bool)
    for place, (lo, hi, _) in enumerate(ranges):
        if lo > -np.inf and hi == np.inf:
            nearer = [lo + (value - lo) / 1000 if at == place else value for at, value in enumerate(point)]
            unbounded |= height(*nearer) > top + 1
    return point, unbounded


def along(height: Callable[..., Any], point: list[Any], place: int, grid: Any, peak: int, steps: int) -> Any:
    """The best value of one parameter: a golden-section search round the grid's highest peak, or a lower one."""

    def at(value: Any) -> Any:
        return height(*point[:place], value, *point[place + 1 :])

    grid = np.sort(np.concatenate([grid, point[place][None]]), axis=0)
    heights = np.array([at(value) for value in grid])
    padded = np.pad(heights, [(1, 1), (0, 0), (0, 0)], constant_values=-np.inf)
    tops = np.where((heights > padded[:-2]) & (heights >= padded[2:]), heights, -np.inf)
    best = np.argsort(-tops, axis=0, kind="stable")[peak : peak + 1]
    best = np.where(np.take_along_axis(tops, best, 0) > -np.inf, best, heights.argmax(axis=0))
    value, top = (np.take_along_axis(rows, best, 0)[0] for rows in (grid, heights))
    lo = np.where(grid < value, grid, grid[0]).max(axis=0)
    hi = np.where(grid > value, grid, grid[-1]).min(axis=0)
    for _ in range(steps):
        tried = np.where(hi - value > value - lo, hi - GOLDEN * (hi - value), lo + GOLDEN * (value - lo))
        better = (found := at(tried)) > top
        edge, above = np.where(better, value, tried), (tried > value) != better
        lo, hi = np.where(above, lo, edge), np.where(above, edge, hi)
        value, top = np.where(better, tried, value), np.where(better, found, top)
    return np.where(at(point[place]) >= top - 2e-15 * np.abs(top), point[place], value) if not peak else value


def newton(height: Callable[..., Any], start: list[Any], ranges: Sequence[Range], enough: float) -> list[Any]:
    """Damped Newton steps by central differences, in units that follow the curvature."""
    point, eye = np.array(start), np.eye(len(start))[..., None, None]
    lo, hi = (np.array([one[end] for one in ranges])[:, None, None] for end in (0, 1))
    unit, top = 1e-4 * np.abs(point) + 1e-9, height(*point)
    for turn in range(80):
        up, down = (np.array([height(*(point + side * step * unit)) for step in eye]) for side in (1, -1))
        slope, bends = (up - down) / 2, 2 * top - up - down
        usable = np.isfinite(bends) & ~((point <= lo) & (slope < 0) | (point >= hi) & (slope > 0))
        matrix = np.where(usable, bends, 1) * eye
        for i, j in combinations(range(len(point)), 2):
            pair = sum(height(*(point + side * (eye[i] + eye[j]) * unit)) for side in (1, -1))
            cross = (2 * top - pair - bends[i] - bends[j]) / 2
            matrix[i, j] = matrix[j, i] = np.where(usable[i] & usable[j] & np.isfinite(cross), cross, 0)
        sizes, axes = np.linalg.eigh(np.moveaxis(matrix[..., 0], -1, 0))
        moves = np.einsum(
            "rij,rj,rkj,kr->ir", axes, 1 / (np.abs(sizes) + 1e-15), axes, np.where(usable, slope, 0)[..., 0]
        )
        before, origin = top, point
        for share in (1, 0.3, 0.05, 3e-3, 1e-5):
            tried = np.clip(origin + share * moves[..., None] * unit, lo, hi)
            better = (found := height(*tried)) >= top - 2e-15 * np.abs(top) * (share == 1)
            point, top = np.where(better, tried, point), np.where(better, found, top)
            if better.all():
                break
        if turn > 1 and not np.any(top - before > enough * (1 + np.abs(top))):
            break
        unit = unit * np.where(np.isfinite(bends), (1e-7 / (np.abs(bends) + 1e-300)) ** 0.5, 0.01).clip(1e-3, 1e3)
    return list(point)
