"""Laws of one real number, known by their log density."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from derive.numerics.atoms import Atoms
from derive.numerics.cells import DISTANCES, apart, distinct_points
from derive.numerics.levels import level_points
from derive.numerics.line import Formula, formula_law


class ScalarLaw:
    """A law between `lo` and `hi`. It is smooth but at `breaks`, and `marks` adds the places of its peaks.

    A discrete one has `points`: all that have mass within the range `listed`.
    """

    discrete = False
    listed = (-np.inf, np.inf)
    lo: float
    hi: float
    breaks: Any
    marks: Any
    points: Any

    def log_near(self, x: Any, dx: Any) -> Any:
        """The log density at x + dx, with none of dx lost to rounding."""
        raise NotImplementedError

    @np.errstate(all="ignore")
    def log_density(self, x: Any) -> Any:
        return self.log_near(np.asarray(x, float), 0.0)

    @cached_property
    @np.errstate(all="ignore")
    def own_law(self) -> Atoms:
        return formula_law(self, Formula(np.add))

    def tails(self, x: Any) -> tuple[Any, Any]:
        """P(X < x) and P(X >= x)."""
        return self.own_law.tails(x)

    @cached_property
    @np.errstate(all="ignore")
    def mirrored_law(self) -> Atoms:
        return formula_law(self, Formula(lambda x, dx: -x - dx))

    @np.errstate(all="ignore")
    def quantile(self, p: Any, upper: bool = False) -> Any:
        """The point with the probability p below it, or above it."""
        law = self.own_law if upper else self.mirrored_law
        found = level_points(law, np.ravel(p).astype(float), 1e-11)[0].reshape(np.shape(p))
        found = law.next_atom(found) if self.discrete else found
        return np.clip(found if upper else 0.0 - found, self.lo, self.hi)

    def sample(self, rng: Any, count: int) -> Any:
        return self.quantile(rng.random(count))


def real_roots(*polynomials: Sequence[float]) -> list[float]:
    """The real parts of the roots of polynomials, whose coefficients are given from the highest power down."""
    return [root.real for row in polynomials if np.isfinite(row).all() for root in np.roots(row)]


class Continuous(ScalarLaw):
    """A density given by a formula for its logarithm at x + dx."""

    def __init__(self, formula: Callable[[Any, Any], Any], lo: float, hi: float, breaks: Sequence[float] = ()) -> None:
        self.formula, self.lo, self.hi = formula, float(lo), float(hi)
        points = distinct_points(breaks, [lo, hi])
        self.breaks = points[(lo <= points) & (points <= hi)]

    def log_near(self, x: Any, dx: Any) -> Any:
        inside = np.isfinite(x + dx)
        if self.lo > -np.inf:
            inside &= apart(x, self.lo, dx) >= 0
        if self.hi < np.inf:
            inside &= apart(x, self.hi, dx) <= 0
        return np.where(inside, np.fmax(self.formula(x, dx), -np.inf), -np.inf)

    @cached_property
    def marks(self) -> Any:
        anchors = self.breaks if len(self.breaks) else np.zeros(1)
        return distinct_points(anchors, highest_points(self.log_near, anchors))


def highest_points(log_near: Callable[[Any, Any], Any], anchors: Any) -> Any:
    """Peaks of a density that are much narrower than their distance from every anchor."""
    ladder = np.unique(np.append(DISTANCES, np.exp(np.arange(-30.0, 30.0, 0.5))))
    offsets = np.concatenate([-ladder[::-1], ladder])
    heights = log_near(anchors[:, None], offsets)
    rise, fall = heights[:, 1:-1] - heights[:, :-2], heights[:, 1:-1] - heights[:, 2:]
    which, place = np.nonzero((rise > 0) & (fall >= 0) & (rise + fall > 3) & (offsets[2:] * offsets[:-2] > 0))
    tallest = np.argsort(-heights[which, place + 1])[:16]
    x, lo, hi = anchors[which[tallest]], offsets[place[tallest]], offsets[place[tallest] + 2]
    for _ in range(24 * bool(len(x))):
        grid, columns = np.sign(lo) * np.geomspace(abs(lo), abs(hi), 33), np.arange(len(x))
        heights = log_near(x, grid)
        best = np.clip(heights.argmax(0), 1, 31)
        lo, hi = grid[best - 1, columns], grid[best + 1, columns]
        if not (np.ptp(heights, axis=0) > 0.1).any():
            break
    peaks = distinct_points(x + (lo + hi) / 2)
    # A peak is new if the density dips, or falls well away, towards each point that is already known.
    known = list(anchors)
    for peak in peaks:
        nearest = min(known, key=lambda point: abs(point - peak))
        if log_near(peak, 0.0) - log_near(peak, (nearest - peak) / 2) > 2:
            known.append(peak)
    return known


def snapped(law: Any, x: Any, size: Any) -> Any:
    """x, or the break or point of the law that it misses only by the rounding of a number of this size."""
    known = law.points if law.discrete else law.breaks
    if not len(known):
        return x
    nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, x)]
    return np.where(abs(x - nearest) <= 1e-15 * abs(size), nearest, x)


class AffineLaw(ScalarLaw):
    """The law of scale * X + shift."""

    def __init__(self, base: Any, scale: float, shift: float) -> None:
        self.base, self.scale, self.shift, self.discrete = base, scale, shift, base.discrete
        self.lo, self.hi = sorted(scale * end + shift for end in (base.lo, base.hi))

    @cached_property
    def breaks(self) -> Any:
        return distinct_points(self.scale * self.base.breaks + self.shift)

    @cached_property
    def marks(self) -> Any:
        return distinct_points(self.scale * self.base.marks + self.shift)

    @cached_property
    def points(self) -> Any:
        return distinct_points(self.scale * self.base.points + self.shift)

    def log_near(self, x: Any, dx: Any) -> Any:
        inner = snapped(self.base, (x - self.shift) / self.scale, x / self.scale)
        return self.base.log_near(inner, dx / self.scale) - (0.0 if self.discrete else np.log(abs(self.scale)))


class MixtureLaw(ScalarLaw):
    """A mixture of scalar laws."""

    def __init__(self, weights: Sequence[float], parts: Sequence[Any]) -> None:
        self.shares = [(weight, part) for weight, part in zip(weights, parts, strict=True) if weight > 0]
        self.parts = [part for _, part in self.shares]
        self.lo, self.hi = min(part.lo for part in self.parts), max(part.hi for part in self.parts)
        self.discrete = parts[0].discrete

    @cached_property
    def breaks(self) -> Any:
        return distinct_points(*(part.breaks for part in self.parts))

    @cached_property
    def marks(self) -> Any:
        return distinct_points(*(part.marks for part in self.parts))

    @cached_property
    def points(self) -> Any:
        return distinct_points(*(part.points for part in self.parts))

    @cached_property
    def listed(self) -> tuple[float, float]:  # type: ignore[override]
        return max(part.listed[0] for part in self.parts), min(part.listed[1] for part in self.parts)

    def log_near(self, x: Any, dx: Any) -> Any:
        return reduce(np.logaddexp, (np.log(weight) + part.log_near(x, dx) for weight, part in self.shares))
