"""What a test's formulas leave open, by inverting those that there are: thresholds, the ROC and its area."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from derive.numerics.crossing import crossing
from derive.numerics.guards import where
from derive.numerics.ties import TIE, lowered

Function = Callable[[Any], Any]


class Range(NamedTuple):
    """The values that a statistic takes, and the side of a threshold that decides H1."""

    lo: Any
    hi: Any
    direction: int
    whole: bool = False
    ties: bool = False
    """Whether the ratio may take one value with positive probability."""

    def rising(self) -> tuple[Any, Any]:
        """The ends of direction * T."""
        return (self.lo, self.hi) if self.direction > 0 else (-self.hi, -self.lo)


def bind(function: Callable[..., Any], /, **parameters: Any) -> Function:
    """The function at these parameters, with scalars as the Python numbers that its scalar path takes."""
    return partial(function, **{name: value if value.ndim else value.item() for name, value in parameters.items()})


def root_of(llr: Function, gamma: Any, span: Range) -> Any:
    """The threshold at which the ratio, a monotone function of the statistic, reaches gamma."""
    target, slack = (lowered(gamma), 0.0) if span.ties else (gamma, 4e-16 * np.minimum(abs(gamma), 1e300))
    below, above = crossing(lambda u: llr(span.direction * u), target, *span.rising(), span.whole, slack)
    above = where(below == -np.inf, below, above)
    return where(np.isnan(gamma), np.nan, span.direction * above + 0.0)


def passes(llr: Function, statistic: Any, gamma: Any, span: Range) -> Any:
    """Whether the ratio reaches gamma. For much data, one root costs less than the ratio of each."""
    if np.size(statistic) < 4000 or any(map(np.ndim, (gamma, *getattr(llr, "keywords", {}).values()))):
        return llr(statistic) >= lowered(gamma)
    t = root_of(llr, gamma, span._replace(ties=True))
    return statistic >= t if span.direction > 0 else statistic <= t


def level_bracket(pfa: Function, level: Any, span: Range) -> tuple[Any, Any]:
    """Neighbouring thresholds whose false-alarm rates are above the level, and within it. The level is not 0."""
    start, end = span.rising()
    if span.ties:  # There may be an atom at the very end.
        start, end = (start, end + 1) if span.whole else (start, np.inf)
    target = -np.log(where((level > 0) & (level <= 1), level, 0.5))
    slack = 4e-16 * (1 + target) * (not span.ties)
    below, above = crossing(
        lambda u: -np.log(pfa(span.direction * u)), target - TIE * span.ties, start, end, span.whole, slack
    )
    return span.direction * below + 0.0, span.direction * above + 0.0


def level_threshold(pfa: Function, level: Any, span: Range, at_zero: Any, atoms: Any = ()) -> Any:
    """The most powerful threshold whose false-alarm rate is within the level."""
    below, t = level_bracket(pfa, level, span)
    if span.ties and not span.whole:
        # Just past an atom, step clear of the tie, and on to the next atom if that changes nothing.
        size = pfa(t)
        jump = pfa(below) > size * (1 + 1e-9)
        t = where(jump, t + span.direction * 4 * TIE * abs(t), t)
        if len(atoms) and not any(map(np.ndim, atoms)):
            stops = np.append(np.sort(span.direction * np.array(atoms, float)), np.inf)
            stop = span.direction * stops[np.searchsorted(stops, span.direction * t)]
            t = where(jump & (pfa(stop) >= size), stop, t)
    return where(level == 0, at_zero, where(level == 1, span.direction * span.rising()[0], t))


def randomised_power(pfa: Function, pd: Function, level: Any, span: Range, at_zero: Any) -> Any:
    """The ROC: P_D at the level, on the straight line between two tests where no threshold meets it."""
    below, above = level_bracket(pfa, level, span)
    size, power = pfa(above), pd(above)
    short = level - size > 1e-13 * level
    if np.count_nonzero(short):
        share = np.clip((level - size) / (pfa(below) - size), 0, 1)
        power = where(short & (below != above), power + share * (pd(below) - power), power)
    return where(level == 0, pd(at_zero), where(level == 1, 1.0, power))


def area_under(roc: Function) -> float:
    """The integral of a ROC over [0, 1], by Lobatto's rule on panels that are split until their parts agree."""
    # Each panel's ends are sampled too: a corner between an end and the first node shows nowhere else.
    inner = np.polynomial.legendre.Legendre.basis(8).deriv().roots().real
    nodes = np.concatenate([[-1.0], inner, [1.0]])
    weights = 2 / (72 * np.polynomial.legendre.Legendre.basis(8)(nodes) ** 2)

    def areas(edges: Any) -> Any:
        half = np.diff(edges) / 2
        points = np.clip(edges[..., :-1, None] + half[..., None] * (1 + nodes), 0, 1)
        return half * (roc(points.ravel()).reshape(points.shape) @ weights)

    graded = 0.5 ** np.arange(44, 1, -1)
    cuts = np.concatenate([[0], graded, [0.5], 1 - graded[:-24:-1], [1]])
    panels, area = np.column_stack([cuts[:-1], cuts[1:]]), 0.0
    whole = areas(panels)[:, 0]
    while len(panels):
        edges = np.linspace(panels[:, 0], panels[:, 1], 5, axis=-1)
        parts = areas(edges)
        rough = abs(parts.sum(1) - whole) > 2e-15 * max(1, len(panels) / 20) ** 2
        area += parts[~rough].sum()
        panels, whole = np.column_stack([edges[rough, :-1].ravel(), edges[rough, 1:].ravel()]), parts[rough].ravel()
    return min(float(area), 1.0)


def area_of_counts(pfa: Function, pd: Function, roc: Function, span: Range) -> float:
    """The area under the ROC of a whole-number statistic: a trapezium for each count that H0 may give."""
    below, above = level_bracket(pfa, np.array([1 - 1e-14, 1e-17]), span._replace(ties=False))
    if not abs(above[1] - below[0]) < 1e6:
        return area_under(roc)
    t = span.direction * np.arange(span.direction * below[0], span.direction * above[1] + 2)
    size, power = np.append(1.0, pfa(t)), np.append(1.0, pd(t))
    return float(-np.diff(size) @ (power[1:] + power[:-1]) / 2)
