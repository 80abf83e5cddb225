"""The tests that meet an equation in their error rates, and break a tie in L by the statistic or else by a coin."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy as sp

from derive.analysis.binary.operating import ROOT_ERROR, Operating, Point
from derive.evaluation.digits import precisely
from derive.evaluation.floats import Unresolved
from derive.model.problem import put_values
from derive.numerics.crossing import crossing
from derive.numerics.ties import TIE, lowered

Sides = Callable[[Point], tuple[float, float]]
"""Two sides of an equation, neither negative. As the threshold on L rises, the first rises and the second falls."""

_JUMP = 1e-9
"""A relative step in P_FA or P_miss between neighbouring thresholds that is not rounding."""
_FAINT = 1e-280
"""A smaller rate may have lost digits to underflow."""


class Balanced(NamedTuple):
    """Decide H1 when L > gamma, and with probability `share` when L = gamma."""

    gamma: float
    wide: Point
    """The test L >= gamma."""
    strict: Point
    """The test L > gamma. It is the same unless L = gamma has a positive probability."""
    share: float = 1.0
    in_flat: bool = False
    """Whether the threshold lies where L is constant. Both tests are then the one on the statistic, with no coin."""
    doubt: float = 0.0
    """How far off the threshold may be, where floats could not solve for it."""

    @property
    def point(self) -> Point:
        return self.strict.mixed(self.wide, self.share)

    @property
    def ties(self) -> bool:
        return self.wide != self.strict

    @property
    def unrandomised(self) -> Point:
        """The most powerful test L >= gamma with no more false alarms."""
        return self.wide if self.share == 1 else self.strict


def neyman_pearson(test: Operating, level: float) -> Balanced:
    if level in (0, 1):
        gamma = math.inf if level == 0 else -math.inf
        point = test.at(test.call("threshold_for", level))
        return Balanced(gamma, point, point)

    def sides(point: Point) -> tuple[float, float]:
        return level, point.pfa

    within = test.at(test.call("threshold_for", level))
    u = test.direction * within.t
    if test.case.lattice:
        return _on_tie(test, sides, *((u, u + 1) if _equal(level, within.pfa, TIE) else (u - 1, u)))
    if test.has_atoms and not _equal(level, within.pfa, _JUMP):
        return _search(test, sides, test.ends[0], u)
    return _on_tie(test, sides, u, u)


def equaliser(test: Operating, right: tuple[float, float], alarm: float, miss: float) -> Balanced:
    """The test with the same risk under both hypotheses, or the nearest to it.

    `right` holds the costs of the right decisions; `alarm` and `miss` are what the errors add to them.
    """
    least = min(right)

    def sides(point: Point) -> tuple[float, float]:
        return right[1] - least + miss * point.pmiss, right[0] - least + alarm * point.pfa

    gamma = math.log(alarm / miss)
    first = test.at_gamma(gamma)
    if max(sides(first)) > _FAINT:
        return _equalised(test, sides, gamma)
    if test.case.pfa is not None and test.case.pmiss is not None:
        with suppress(Unresolved):
            found = _equalised(_Magnified(test, first.t), sides, gamma)
            return found._replace(wide=test.at(found.wide.t), strict=test.at(found.strict.t))
    # Far out, the rates at gamma are in a ratio that depends only on the Chernoff exponent, and is moderate.
    shifts = (abs(test.call("threshold", gamma + step) - first.t) for step in (-5, 5))
    return Balanced(gamma, first, first, doubt=max(filter(math.isfinite, shifts), default=0.0))


class _Magnified(Operating):
    """The same test, with both error rates multiplied by one factor that brings those near `t` within floats."""

    def __init__(self, test: Operating, t: float) -> None:
        super().__init__(test.derivation, test.module, test.values)
        self._unit = max(self._rate(name, t) for name in ("pfa", "pmiss")) or 1

    def _rate(self, name: str, t: float) -> Any:
        plain = super().call(name, t)
        if plain > _FAINT or math.isinf(t):
            return mpmath.mpf(plain)
        return precisely(getattr(self.case, name), {**self.values, self.problem.own.t.name: sp.Rational(t)})

    def call(self, name: str, /, *arguments: Any, **changes: Any) -> Any:
        if name not in ("pfa", "pmiss"):
            return super().call(name, *arguments)
        return float(min(self._rate(name, *arguments) / self._unit, 1e150))


def _equalised(test: Operating, sides: Sides, gamma: float) -> Balanced:
    # Tried first, this settles a symmetric problem exactly.
    first = test.at_gamma(gamma)
    under1, under0 = sides(first)
    if _equal(under1, under0, TIE):
        return Balanced(gamma, first, first)
    gamma = math.inf if under1 < under0 else -math.inf
    last = test.at_gamma(gamma)
    if (sides(last)[0] - sides(last)[1]) * (under1 - under0) >= 0:
        return Balanced(gamma, last, last)
    lo, hi = test.ends
    u = min(max(test.direction * first.t, lo), hi)
    u = math.ceil(u - 1e-9) if test.case.lattice and math.isfinite(u) else u
    return _search(test, sides, *((u, hi) if under1 < under0 else (lo, u)))


def _equal(a: float, b: float, tolerance: float) -> bool:
    return abs(a - b) <= tolerance * max(a, b)


def _search(test: Operating, sides: Sides, lo: float, hi: float) -> Balanced:
    def excess(u: float) -> float:
        t = test.direction * u
        rising, falling = sides(Point(t, test.call("pfa", t), math.nan, test.call("pmiss", t)))
        return 0.0 if rising == falling else float(np.log(rising) - np.log(falling))

    # A level that is met within rounding counts as met, so the test on the upper side is just past it.
    slack = 0.0 if test.case.lattice else max(1e-14, test.error / 10)
    below, above = map(float, crossing(excess, TIE * test.case.lattice, lo, hi, test.case.lattice, slack))
    return _on_tie(test, sides, below, above)


def _on_tie(test: Operating, sides: Sides, below: float, above: float) -> Balanced:
    """The solution, given that it lies between the tests at two neighbouring values of `u`."""
    gamma, steep = None, False
    for start, end in test.flats:
        if start <= above <= end and test.case.breaks_ties:
            point = test.at_rising(above)
            return Balanced(test.level_between(start, end), point, point, in_flat=True)
        if start <= below and above <= end:
            below, above, gamma = start, end, test.level_between(start, end)
            break
    wide, strict = test.at_rising(below), test.at_rising(above)
    if gamma is None and not test.case.lattice:
        if not test.has_atoms or (_equal(wide.pfa, strict.pfa, _JUMP) and _equal(wide.pmiss, strict.pmiss, _JUMP)):
            strict = _up_to_an_outcome(test, strict)
            return Balanced(test.level(strict.t), strict, strict)
        wide, strict = _at_atom(test, wide, strict)
        steep = not test.problem.hypotheses[0].discrete and _is_steep(test, wide.t)
    ends = [rising - falling for rising, falling in map(sides, (strict, wide))]
    share = 1.0 if _equal(*sides(wide), TIE) or ends[0] == ends[1] else min(max(ends[0] / (ends[0] - ends[1]), 0), 1)
    if steep:
        # The rates have lost digits there, but the slope of the ROC is known: it is the likelihood ratio.
        gamma, size = test.level(wide.t), strict.mixed(wide, float(share)).pfa
        gain = math.exp(gamma) * (size - strict.pfa)
        point = Point(wide.t, size, strict.pd + gain, strict.pmiss - gain)
        return Balanced(gamma, point, point, doubt=1000 * TIE * (1 + abs(wide.t)))
    return Balanced(test.level(wide.t) if gamma is None else gamma, wide, strict, float(share))


def _is_steep(test: Operating, t: float) -> bool:
    """Whether a step in the rates is only too steep for floats, as at a smooth peak of L.

    The mass near an atom stays as the window round it closes. Any other mass dwindles.
    """
    if math.isinf(t):
        return False

    def masses(reach: float) -> Any:
        below, above = (test.at(t + side * reach * (1 + abs(t))) for side in (-1, 1))
        return abs(np.subtract(below[1:], above[1:]))

    return bool((masses(10 * TIE) <= 0.7 * masses(1000 * TIE)).all())


def _up_to_an_outcome(test: Operating, point: Point) -> Point:
    """Every threshold between two outcomes gives one test, which is named by the last outcome that it takes."""
    outcomes = test.case.outcomes if test.case.statistic_is_llr else ()
    levels = (float(put_values(outcome.llr, test.values)) for outcome in outcomes)
    return point._replace(t=min((level for level in levels if level >= lowered(point.t)), default=point.t))


def _at_atom(test: Operating, wide: Point, strict: Point) -> tuple[Point, Point]:
    """The search stops where thresholds cease to tie with an atom. Move to the atom, and clear of it."""
    if math.isinf(wide.t):
        return wide, strict
    reach = TIE * (test.case.statistic_is_llr + abs(wide.t))
    atom = wide.t - test.direction * reach
    atom = 0.0 if abs(atom) <= max(reach, 1e-300) else atom
    clear = atom + test.direction * max(1000 * reach, 1e-300)
    return test.at(atom), test.at(clear)


def _reach_of_doubt(test: Operating, point: Point) -> float:
    """How far the threshold must move before P_FA is surely on either side of the one wanted.

    Where a rate's error is near its size, its slope is noise and tells nothing.
    """
    for step in 4.0 ** np.arange(-12, 8) * (abs(point.t) or 1.0):
        laxer, stricter = point.t - test.direction * step, point.t + test.direction * step
        least = test.call("pfa", laxer) - test.slips(laxer)[0]
        if least >= point.pfa >= test.call("pfa", stricter) + test.slips(stricter)[0]:
            break
    return float(step)


def root_error(test: Operating, found: Balanced) -> float:
    """The absolute error of the threshold, from that of the probabilities that it was solved from."""
    t = found.wide.t
    if test.error and math.isfinite(t) and test.slips(t)[0] > max(found.point.pfa / 100, _JUMP):
        return max(_reach_of_doubt(test, found.point), found.doubt)
    if found.doubt:
        return found.doubt
    if math.isinf(t) or (found.ties and not test.has_atoms):
        return 0.0
    if found.ties or not test.error:
        return ROOT_ERROR * abs(t)
    step = 1e-4 * (abs(t) or 1.0)
    change = abs(test.call("pfa", t + step) - test.call("pfa", t - step)) / 2
    return step * test.slips(t)[0] / change + ROOT_ERROR * (abs(t) + test.case.statistic_is_llr) if change else step
