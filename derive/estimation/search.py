"""Numeric maximum likelihood, for parameters that have no closed form."""

import math
from collections.abc import Callable, Mapping
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from derive.errors import InputError

Floats = NDArray[np.float64]
LogDensity = Callable[[Floats, Mapping[str, float]], Floats]

PILOT_ROWS = 2000
"""The search starts on this many quantiles of the data, and only the last steps use every row."""
LARGEST_WHOLE = 10**7
_DIGITS = 7


class NoMaximum(InputError):
    """The likelihood does not fall as a parameter runs off to an end of its range."""

    def __init__(self, name: str, *, shrinks: bool) -> None:
        trend = "shrinks to 0" if shrinks else "grows"
        super().__init__(f"the likelihood has no maximum, for it keeps rising as {name} {trend}")
        self.name, self.shrinks = name, shrinks


def maximise_numerically(log_density: LogDensity, x: Floats, positive: Mapping[str, bool]) -> dict[str, float]:
    """The likeliest values of the parameters named in `positive`, which says whether each must be."""
    ordered = np.sort(x)
    pilot = ordered[((np.arange(size := min(len(x), PILOT_ROWS)) + 0.5) * len(x) / size).astype(int)]
    centre = float(np.median(pilot))
    spread = float(np.median(abs(pilot - centre)) or np.std(x) or 1.0)

    def values(point: Floats) -> dict[str, float]:
        """Coordinates are free of the data's units: logarithms, or spreads from the median."""
        pairs = zip(positive.items(), point, strict=True)
        return {name: float(np.exp(u) if is_positive else centre + spread * u) for (name, is_positive), u in pairs}

    def loss(point: Floats, rows: Floats) -> float:
        mean = -float(np.mean(log_density(rows, values(point))))
        return mean if math.isfinite(mean) else math.inf

    sizes = np.log([size for size in (1, spread, abs(centre), abs(centre) / spread) if size > 0])
    guesses = np.unique([0, *sizes, *-sizes, 2 * sizes[-1], 2 * sizes[-1] - sizes[-2]])
    starts = map(np.array, product(*(guesses if is_positive else [0.0] for is_positive in positive.values())))
    with np.errstate(all="ignore"):
        point = descend(lambda point: loss(point, pilot), min(starts, key=lambda start: loss(start, pilot)))
        if len(pilot) < len(x):
            scores = _slopes(lambda point: log_density(pilot, values(point)), point)
            point = _refine(lambda point: loss(point, x), point, scores)
        _require_maximum(lambda point: loss(point, x), point, list(positive))
    units = {name: value if positive[name] else spread for name, value in values(point).items()}
    return {name: round(value, _DIGITS - math.floor(math.log10(units[name]))) for name, value in values(point).items()}


def descend(loss: Callable[[Floats], float], point: Floats) -> Floats:
    for _ in range(2):  # A fresh simplex frees one that has collapsed early.
        simplex = point + np.vstack([np.zeros(len(point)), np.eye(len(point)) / 2])
        options = {"initial_simplex": simplex, "xatol": 1e-9, "fatol": np.inf, "maxiter": 500}
        point = optimize.minimize(loss, point, method="Nelder-Mead", options=options).x
    return point


def _slopes(function: Callable[[Floats], Floats], point: Floats) -> Floats:
    return np.array([(function(point + step) - function(point - step)) / 2e-6 for step in 1e-6 * np.eye(len(point))])


def _refine(loss: Callable[[Floats], float], point: Floats, scores: Floats) -> Floats:
    """Quasi-Newton steps, in coordinates where the information that the scores show is the identity."""
    information = scores @ scores.T / scores.shape[1]
    if np.isfinite(information).all() and (eigen := np.linalg.eigh(information))[0].min() > 1e-8:
        axes = eigen[1] / np.sqrt(eigen[0])
        found = optimize.minimize(
            lambda move: loss(point + axes @ move), np.zeros(len(point)), jac="3-point", options={"gtol": 1e-7}
        )
        if np.abs(found.jac).max() < 1e-6:
            return point + axes @ found.x
    return descend(loss, point)


def _require_maximum(loss: Callable[[Floats], float], point: Floats, names: list[str]) -> None:
    """Refuse a search that ran away, or that stopped where the likelihood had only grown flat."""
    least = loss(point)
    for name, position, step in zip(names, point, np.eye(len(point)), strict=True):
        if not min(loss(point + step), loss(point - step)) > least + 1e-9 or abs(position) > 200:
            raise NoMaximum(name, shrinks=position < 0)


def maximise_over_integers(log_likelihood: Callable[[int], float], name: str, lo: int, hi: int) -> int:
    """The maximiser of a function of a whole number from `lo` to `hi`, which rises and then falls."""
    reach = 1
    while lo + reach < hi and log_likelihood(min(lo + 2 * reach, hi)) > log_likelihood(lo + reach):
        reach *= 2
    if hi == LARGEST_WHOLE and reach > 1000 * lo:
        raise NoMaximum(name, shrinks=False)
    hi = min(lo + 2 * reach, hi)
    while lo < hi:
        middle = (lo + hi) // 2
        lo, hi = (middle + 1, hi) if log_likelihood(middle + 1) > log_likelihood(middle) else (lo, middle)
    return lo
