"""The laws of a scalar under each class, sampled over the stretch that is worth drawing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from derive.figures.record import Array
from derive.numerics.crossing import crossing

POINTS = 500
MOST_STEMS = 45
_SHARES = np.r_[0.0005, 0.002, np.linspace(0.005, 0.995, 100), 0.998, 0.9995]
_FAINT = 0.008
"""The share of its usual height below which a density's tail is left out."""
_WIDER = 8
REACH = 2.5
"""A boundary more than this many widths from the bulk is left out, since the laws would shrink to a spike."""

Tail = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Profile:
    x: Array
    heights: Array
    """A row for each class."""
    kind: Literal["density", "mass", "tail"]
    top: float | None = None
    """Where to cut off a density that has a pole."""


def of_laws(laws: Sequence[Any], landmarks: Sequence[float] = ()) -> Profile:
    """From numeric laws. The stretch widens to take in landmarks that lie near it."""

    def heights(x: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.exp([law.log_density(x) for law in laws])

    bulk = [np.asarray(law.quantile(_SHARES), dtype=float) for law in laws]
    levels = [heights(x)[j] for j, x in enumerate(bulk)]
    lo, hi = _stretch(bulk, levels, landmarks)
    if laws[0].discrete:
        x = np.unique(np.concatenate([law.points for law in laws]))
        x = x if len(x) <= MOST_STEMS // 3 else x[(x >= lo) & (x <= hi)]
        x = x[:: len(x) // POINTS + 1]
        return Profile(x, heights(x), "mass")
    lo, hi = _to_ends(lo, hi, min(law.lo for law in laws), max(law.hi for law in laws))
    breaks = np.array([point for law in laws for point in (law.lo, law.hi, *law.breaks) if np.isfinite(point)])
    nudge = 1e-7 * (hi - lo)
    x = np.unique(np.concatenate([np.linspace(lo + nudge, hi - nudge, POINTS), *bulk, breaks - nudge, breaks + nudge]))
    x = x[(x >= lo) & (x <= hi) & ~np.isin(x, breaks)]
    found = heights(x)
    return Profile(x, found, "density", _top(found, levels))


def of_tails(tails: Sequence[Tail], span: tuple[float, float], lattice: bool, atoms: bool, mark: float) -> Profile:
    """From each class's P(T >= t). A law with atoms off the integers has no density, so its tail is kept."""
    bulk = [crossing(lambda t, tail=tail: -tail(t), -_SHARES[::-1], *span)[0] for tail in tails]  # type: ignore[misc]
    bulk = [x[abs(x) < 1e300] for x in bulk]
    with np.errstate(all="ignore"):
        levels = [np.gradient(_SHARES[: len(x)]) / np.gradient(x) if len(x) > 1 else x for x in bulk]
    lo, hi = _stretch(bulk, [np.ones_like(x) for x in bulk] if atoms or lattice else levels, [mark])
    if lattice:
        x = np.arange(np.floor(lo), np.ceil(hi) + 1, (hi - lo) // POINTS + 1)
        return Profile(x, np.array([tail(x) - tail(x + 1) for tail in tails]), "mass")
    if atoms or any(len(x) < len(_SHARES) or np.any(x[2:] == x[:-2]) for x in bulk):
        x = np.linspace(lo - (hi - lo) / 20, hi + (hi - lo) / 20, 2 * POINTS)
        return Profile(x, np.array([tail(x) for tail in tails]), "tail")
    lo, hi = _to_ends(lo, hi, *span)
    edges = np.unique(np.concatenate([np.linspace(lo, hi, POINTS), *(np.linspace(x[1], x[-2], 150) for x in bulk)]))
    edges = edges[(edges >= lo) & (edges <= hi)]
    edges = edges[np.diff(edges, prepend=-np.inf) > 1e-6 * (hi - lo)]
    found = np.array([-np.diff(tail(edges)) / np.diff(edges) for tail in tails])
    return Profile((edges[1:] + edges[:-1]) / 2, np.maximum(found, 0), "density", _top(found, levels))


@np.errstate(invalid="ignore")
def _stretch(bulk: Sequence[Array], levels: Sequence[Array], landmarks: Sequence[float]) -> tuple[float, float]:
    kept = [x[level >= _FAINT * np.quantile(level, 0.6)] for x, level in zip(bulk, levels, strict=True) if len(x)]
    seen = np.concatenate([*kept, []])
    lo, hi = (seen.min(), seen.max()) if len(seen) else (0.0, 0.0)
    narrow = min((x for x in kept if len(x) > 1), key=np.ptp, default=seen)
    if 0 < _WIDER * np.ptp([*narrow, *narrow[:1]] or [0]) < hi - lo and all(np.diff(narrow) > 0):
        # Beside a far wider law that overlaps it, a narrow one would be a spike. The wide one's tails give way.
        reach = 2 * np.ptp(narrow)
        if all(x.min() < narrow.max() and narrow.min() < x.max() for x in kept if len(x)):
            lo, hi = max(lo, narrow.min() - reach), min(hi, narrow.max() + reach)
    width = hi - lo or abs(hi) or 1.0
    near = [point for point in landmarks if lo - REACH * width < point < hi + REACH * width]
    return min([lo, *(point - width / 15 for point in near)]), max([hi, *(point + width / 15 for point in near)])


def _to_ends(lo: float, hi: float, first: float, last: float) -> tuple[float, float]:
    """An end of the support that is near is taken in, with a margin unless it is zero."""
    width = hi - lo
    lo = lo if lo - first > width / 5 else first - width / 25 * (first != 0)
    return lo, hi if last - hi > width / 5 else last + width / 25


@np.errstate(invalid="ignore")
def _top(heights: Array, levels: Sequence[Array]) -> float | None:
    usual = max(np.quantile(level, 0.75) for level in levels)
    return float(1.6 * usual) if heights.max() > 3 * usual else None
