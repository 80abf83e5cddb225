"""The size, threshold and power of a test `L >= gamma` that never randomises, from the law of its statistic.

A law is a function `tail(t, side)`: the chance of a statistic at or above t for the side 1, at or below it for -1.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.crossing import crossing
from derive.numerics.maximising import likeliest

Tail = Callable[[Any, int], Any]

SAME_RATIO = 1e-10
"""Values of L that are this close, in relative terms, are one value."""
MOST_OUTCOMES = 2_000_000
BLOCK = 1 << 16


def data_sets(x: Any, size: Any, dimension: int | None, circular: bool = False) -> Any:
    """The data, with an axis for the samples even if there is one observation, for which `size` is 0."""
    if np.ma.is_masked(x) or (x := np.asarray(x)).dtype.kind not in "fiub" + "c" * circular:
        raise TypeError("the data must be plain numbers, with none masked, and complex only if the law is")
    wanted = [size] * bool(size != 0) + [dimension] * bool(dimension)
    found = x.shape[max(x.ndim - len(wanted), 0) :] if wanted else ()
    if len(found) < len(wanted) or any(
        not have or want not in (None, have) for want, have in zip(wanted, found, strict=True)
    ):
        raise ValueError(
            f"the last axes of the data must have the sizes {wanted}, where None is any, but the shape is {x.shape}"
        )
    x = x.astype(complex if circular else float, copy=False)
    return x if size != 0 else np.expand_dims(x, -1 - bool(dimension))


def probability(level: Any) -> Any:
    if not np.all((np.asarray(level) >= 0) & (np.asarray(level) <= 1)):
        raise ValueError("a level is between 0 and 1")
    return level


def error_in(chance: Any, test: Any) -> Any:
    """A bound on the error of a probability: three standard errors, where it is simulated."""
    smaller = np.minimum(chance, 1 - chance)
    return 3 * np.sqrt((smaller + 1 / test.draws) / test.draws) if test.draws else test.error * smaller


def estimated(fits: Callable[..., Any], samples: Sequence[Any], axes: Sequence[int], under: Any) -> dict[str, Any]:
    """The estimates under one hypothesis, or under the likelier, which is H1 on a tie."""
    if under not in (None, 0, 1):
        raise ValueError("under is 0, 1 or None")
    names: list[str] = []

    def columns(*data: Any) -> Any:
        (null, first), (other, second) = fits(*data)
        found = (first, second)[under] if under is not None else likeliest([(other, second), (null - 1e-11, first)])[1]
        names[:] = found
        return np.hstack(
            [
                np.where(np.isnan(other - null), np.nan, one) + np.zeros((len(data[0]), 1))
                for one in (0.0, *found.values())
            ]
        )

    table = in_blocks(columns, samples, axes, several=True)
    return {name: table[..., place][()] for place, name in enumerate(names, 1)}


def in_blocks(function: Callable[..., Any], samples: Sequence[Any], axes: Sequence[int], several: bool = False) -> Any:
    """A function of data sets, in blocks that stay in the cache. It gives one column, or `several`."""
    inner = [x.shape[x.ndim - own :] for x, own in zip(samples, axes, strict=True)]
    shape = np.broadcast_shapes(*(x.shape[: x.ndim - own] for x, own in zip(samples, axes, strict=True)))
    rows = [np.broadcast_to(x, shape + last).reshape(-1, *last) for x, last in zip(samples, inner, strict=True)]
    step = max(1, BLOCK // max(int(np.prod(last)) for last in inner))
    starts = range(0, max(len(rows[0]), 1), step)
    blocks = ([x[at : at + step] for x in rows] for at in starts)
    found = np.concatenate([function(*block) + np.zeros((len(block[0]), 1)) for block in blocks])
    return found.reshape(*shape, found.shape[-1]) if several else found.reshape(shape)[()]


def summed_up(count: Any, terms: Any, weights: Any = None) -> Any:
    """The sum over the last axis of the terms, or of their products with weights, as a column."""
    if weights is not None and np.ndim(terms) > 1 and np.shape(terms) == np.shape(weights):
        return np.einsum("...k,...k->...", terms, weights)[..., None]
    terms = terms if weights is None else terms * weights
    if np.shape(terms)[-1:] in ((), (1,)):
        return (terms.item() if np.ndim(terms) == 1 else terms) * count
    return terms.sum() if terms.ndim == 1 else (terms @ np.ones(terms.shape[-1]))[..., None]


def weighted_log(weight: Any, value: Any) -> Any:
    """0 where the weight is, whatever the value."""
    return np.where(weight == 0, 0.0, weight * np.log(value))[()]


def point_with(tail: Tail, side: int, level: Any, span: tuple[float, float], whole: bool) -> Any:
    """The least extreme point whose tail on this side is within the level."""
    lo, hi = sorted(side * end for end in span)
    target = -np.asarray(level, float) * (1 + 1e-12 * whole)
    return side * crossing(lambda u: -tail(side * u, side), target, lo, hi + whole, whole)[1] + 0.0


class OneTail:
    """L rises with `side` times the statistic, but is constant up to `flat`, so that no threshold lies there."""

    error, draws = 0.0, 0

    def __init__(self, null: Tail, side: int, span: tuple[float, float], whole: bool, flat: float) -> None:
        self.null, self.side, self.span, self.whole, self.flat = null, side, span, whole, flat

    def pfa(self, t: Any) -> Any:
        return self.null(t, self.side)

    def p_value(self, t: Any) -> Any:
        found = self.pfa(t)
        return found if np.isinf(self.flat) else np.where(self.side * t <= self._last_flat, 1.0, found)[()]

    @property
    def _last_flat(self) -> float:
        return self.side * self.flat + 1e-13 * abs(self.flat)

    def threshold_for(self, level: Any) -> Any:
        found = self.side * point_with(self.null, self.side, level, self.span, self.whole)
        if np.isfinite(self.flat):
            past = np.floor(self._last_flat) + 1 if self.whole else self.side * self.flat
            found = np.where(np.less(level, 1), np.maximum(found, past), found)[()]
        return self.side * found + 0.0

    def chances(self, t: Any, law: Tail) -> tuple[Any, Any]:
        """Those of deciding H1 and H0."""
        last = self.side * (np.ceil(self.side * t - 1e-9) - 1) if self.whole else t
        return law(t, self.side), law(last, -self.side)


class Weighted:
    """L takes listed values, with a row of probabilities for each point of H0 at which the size may be greatest."""

    def __init__(self, ratios: Any, weights: Any, draws: int = 0) -> None:
        order = np.argsort(-ratios, kind="stable")
        self.ratios, self.draws = ratios[order], draws
        self.sizes = np.r_[0, np.cumsum(np.atleast_2d(weights)[:, order], axis=1).max(axis=0)].clip(max=1)
        self.error = 0.0

    def pfa(self, gamma: Any) -> Any:
        found = self.sizes[np.searchsorted(-self.ratios, -tying(gamma), "right")]
        return np.where(np.isnan(gamma), np.nan, found)[()]

    p_value = pfa

    def threshold_for(self, level: Any) -> Any:
        if self.draws and np.any(np.multiply(level, self.draws) < 20):
            raise ArithmeticError(f"a simulation of {self.draws:,} data sets cannot set so small a level")
        count = np.searchsorted(self.pfa(self.ratios), np.multiply(level, 1 + 1e-12), "right")
        return np.r_[np.inf, self.ratios][count]

    def chances(self, gamma: Any, law: tuple[Any, Any]) -> tuple[Any, Any]:
        """`law` lists values of L, and their probabilities."""
        order = np.argsort(law[0])
        place, weights = np.searchsorted(law[0][order], tying(gamma)), law[1][order]
        return np.r_[np.cumsum(weights[::-1])[::-1], 0][place].clip(max=1), np.r_[0, np.cumsum(weights)][place].clip(
            max=1
        )


def tying(gamma: Any) -> Any:
    """The least value of L that counts as reaching gamma."""
    return gamma - np.nan_to_num(SAME_RATIO * (1 + np.abs(gamma)), posinf=0)


def count_masses(tail: Tail, counts: Any) -> Any:
    """The probabilities of a run of counts, whose ends take all that lies beyond them."""
    above, below = np.r_[1, tail(counts[1:], 1), 0], np.r_[0, tail(counts[:-1], -1), 1]
    return np.where(above[:-1] < below[1:], -np.diff(above), np.diff(below)).clip(0)


class Counted(Weighted):
    """L is any function of a count."""

    def __init__(self, ratio: Callable[[Any], Any], nulls: Sequence[Tail], span: tuple[float, float]) -> None:
        first = max(span[0], min(point_with(null, -1, 1e-290, span, True) for null in nulls))
        last = min(span[1], max(point_with(null, 1, 1e-290, span, True) for null in nulls))
        if not last - first < MOST_OUTCOMES:
            raise ArithmeticError("the counts are too many to list")
        self.nulls, self.span = nulls, span
        self.counts = np.arange(first, last + 1)
        ratios, masses = ratio(self.counts) + 0 * self.counts, [count_masses(null, self.counts) for null in nulls]
        if any(row[np.isnan(ratios)].any() for row in masses):
            raise ArithmeticError("the ratio has no value at a count that H0 can give")
        self.listed = np.where(np.isnan(ratios), -np.inf, ratios)
        super().__init__(self.listed, masses)

    def chances(self, gamma: Any, law: Any) -> tuple[Any, Any]:
        return super().chances(gamma, (self.listed, count_masses(law, self.counts)))

    def critical_values(self, gamma: float) -> Any:
        """The counts in the region that have a neighbour outside it."""
        inside = self.listed >= tying(gamma)
        return self.counts[inside & ~(np.r_[True, inside[:-1]] & np.r_[inside[1:], True])]


class Stretches:
    """L is a function of a continuous statistic that rises and falls, so that its regions are unions of intervals."""

    error, draws = 1e-10, 0

    def __init__(
        self, ratio: Callable[[Any], Any], nulls: Sequence[Tail], span: tuple[float, float], turns: Any
    ) -> None:
        """`turns` holds points at which L is known to turn. Without it they are searched for."""
        self.ratio, self.nulls, self.span = ratio, nulls, span
        turns = self._turns(span) if turns is None else turns
        self.ends = np.unique(np.clip([span[0], *turns, span[1]], *span))

    def _turns(self, span: tuple[float, float]) -> Any:
        levels = special.expit(np.linspace(-35, 0, 150))
        grid = np.unique([point_with(null, side, levels, span, False) for null in self.nulls for side in (1, -1)])
        grid = grid[np.isfinite(grid)]
        grid = np.unique(np.r_[grid, grid[0] - np.ptp(grid) * levels**-0.5, grid[-1] + np.ptp(grid) * levels**-0.5])
        grid = grid[(span[0] < grid) & (grid < span[1])]
        steps = np.diff(ratios := self._at(grid).clip(-1e300, 1e300))
        moving = np.flatnonzero(abs(steps) > SAME_RATIO * (1 + abs(ratios[1:]).clip(max=1e3)))
        turning = np.flatnonzero(np.diff(np.sign(steps[moving])))
        lo, hi, sides = grid[moving[turning]], grid[moving[turning + 1] + 1], np.sign(steps[moving[turning]])
        for _ in range(60):
            points = np.linspace(lo, hi, 9)
            best, columns = np.argmax(sides * self._at(points), axis=0).clip(1, 7), np.arange(len(lo))
            lo, hi = points[best - 1, columns], points[best + 1, columns]
        return (lo + hi) / 2

    def _at(self, t: Any) -> Any:
        return np.nan_to_num(self.ratio(t) + 0 * t, nan=np.inf, posinf=np.inf, neginf=-np.inf)

    def _towards(self, side: int, u: Any) -> Any:
        return self._at(side * u)

    def regions(self, gamma: Any) -> list[tuple[Any, Any, Any, Any]]:
        """For each stretch: the ends of the part in which L reaches gamma, and those of the rest."""
        found = []
        for lo, hi in zip(self.ends[:-1], self.ends[1:], strict=True):
            reach = 1e6 * (1 + np.abs(np.nan_to_num([lo, hi], posinf=0, neginf=0)).max())
            width = min(hi - lo, reach)
            first, last = (
                (lo + 1e-14 * abs(lo) + 1e-300 if lo > -np.inf else -reach * 1e100),
                hi - 1e-14 * abs(hi) if hi < np.inf else reach * 1e100,
            )
            probes = self._at(
                np.array([max(first, min(hi, reach) - width * 0.999999), min(last, max(lo, -reach) + width * 0.999999)])
            )
            side = 1 if probes[1] > probes[0] or probes[0] == probes[1] and lo > self.ends[0] else -1
            ends = sorted((side * first, side * last))
            cut = crossing(partial(self._towards, side), gamma, *ends)[1]
            cut = side * np.where(cut <= ends[0], min(side * lo, side * hi), np.minimum(cut, max(side * lo, side * hi)))
            found.append((cut, hi, lo, cut) if side > 0 else (lo, cut, cut, hi))
        return found

    def critical_values(self, gamma: float) -> Any:
        """The values of the statistic at which the decision changes."""
        ends = [float(end) for row in self.regions(gamma) if row[0] < row[1] for end in row[:2]]
        return np.array([end for end in ends if ends.count(end) == 1 and end not in self.span])

    def chances(self, gamma: Any, law: Tail) -> tuple[Any, Any]:
        return self._chances(self.regions(gamma), law)

    def _chances(self, regions: Any, law: Tail) -> tuple[Any, Any]:
        def between(lo: Any, hi: Any) -> Any:
            def tail(t: Any, side: int) -> Any:
                return np.where(np.isinf(t), side * t < 0, law(np.nan_to_num(t, posinf=0, neginf=0), side))

            above, below = tail(lo, 1), tail(hi, -1)
            return np.where(above < below, above - tail(hi, 1), below - tail(lo, -1)).clip(0) * (lo < hi)

        return np.sum([between(*row[:2]) for row in regions], 0), np.sum([between(*row[2:]) for row in regions], 0)

    def pfa(self, gamma: Any) -> Any:
        regions = self.regions(gamma)
        found = np.max([self._chances(regions, null)[0] for null in self.nulls], axis=0)
        return np.where(np.isnan(gamma), np.nan, found.clip(max=1))[()]

    def p_value(self, gamma: Any) -> Any:
        return self.pfa(gamma - np.nan_to_num(1e-13 * (1 + np.abs(gamma)), posinf=0))

    def threshold_for(self, level: Any) -> Any:
        return np.vectorize(self._threshold, otypes=[float])(level)[()]

    def _threshold(self, level: float) -> float:
        """Tables of thresholds close in on it, since each value of `pfa` costs a search."""
        grid = np.sinh(np.linspace(-8, 8, 33))
        for _ in range(12):
            sizes = self.pfa(grid)
            place = int(np.searchsorted(-sizes, -level))
            if place in (0, len(grid)):
                return np.inf if place else -np.inf
            lo, hi = grid[place - 1 : place + 1]
            if sizes[place - 1] - sizes[place] < 1e-12 * level or hi - lo < 1e-14 * abs(hi):
                break
            share = np.nan_to_num(np.log(sizes[place - 1] / level) / np.log(sizes[place - 1] / sizes[place]))
            near = share + np.outer([-1, 1], 10.0 ** -np.arange(1, 12))
            grid = np.unique(lo + (hi - lo) * np.r_[np.linspace(0, 1, 9), near.ravel()].clip(0, 1))
        return float(hi)


def equal_tails(test: Any, level: Any) -> tuple[Any, Any]:
    """The two critical values of the usual statistic, each of whose tails is as large as half the level allows."""
    return tuple(point_with(test.nulls[0], side, level / 2, test.span, isinstance(test, Counted)) for side in (-1, 1))


def in_tails(law: Tail, ends: tuple[Any, Any]) -> Any:
    lo, hi = (
        np.where(np.isinf(end), 0, law(np.nan_to_num(end, posinf=0, neginf=0), side))
        for end, side in zip(ends, (-1, 1), strict=True)
    )
    return (lo + hi)[()]


def twice_the_smaller_tail(test: Any, t: Any) -> Any:
    return np.minimum(1, 2 * np.minimum(test.nulls[0](t, 1), test.nulls[0](t, -1)))


def compositions(total: int, cells: int) -> Any:
    """Every way to put a total into cells, a row each."""
    if special.comb(total + cells - 1, cells - 1) * cells > MOST_OUTCOMES:
        raise ArithmeticError("the tables of counts are too many to list")
    rows = np.zeros((1, 0))
    for _ in range(cells - 1):
        room = (total - rows.sum(axis=1) + 1).astype(int)
        rows = np.column_stack([rows.repeat(room, axis=0), np.arange(room.sum()) - (room.cumsum() - room).repeat(room)])
    return np.column_stack([rows, total - rows.sum(axis=1)])


def multinomial_masses(tables: Any, expected: Any) -> Any:
    """The probability of each row of counts, given their expected values."""
    total = tables[0].sum()
    logs = special.xlogy(tables, np.divide(expected, total)) - special.gammaln(tables + 1)
    return np.exp(logs.sum(axis=-1) + special.gammaln(total + 1))


def simulated(ratios: Callable[[int, int], Any], points: int, nuisances: int, draws: int) -> Weighted:
    """The law of L at each of some points of H0. `ratios(point, count)` gives it on seeded data.

    The points come in groups that differ only in nuisance parameters, on which L must not depend.
    """
    for point in range(0, points, nuisances) if nuisances > 1 else ():
        first, *others = (ratios(point + step, 40) for step in range(nuisances))
        if not all(np.allclose(first, other, 1e-4, 1e-4) for other in others):
            raise ArithmeticError("the law of L under H0 depends on a nuisance parameter")
    # One more draw, at infinity, keeps a simulated p-value from being too small.
    found = [np.r_[ratios(point, draws - 1), np.inf] for point in range(0, points, nuisances)]
    if np.isnan(found).any():
        raise ArithmeticError("the likelihood has no maximum on some of the simulated data")
    return Weighted(np.concatenate(found), np.repeat(np.eye(len(found)), draws, axis=1) / draws, draws)
