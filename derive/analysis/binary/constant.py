"""The constant that gives a rule the greatest size within a level."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import sympy as sp

from derive.errors import Unsupported
from derive.numerics.crossing import crossing
from derive.numerics.ties import TIE

Size = Callable[[float], float]
"""P_FA at a constant; NaN where that constant is not allowed."""

_PROBES = (1, 4, 1 / 4, 32, 1 / 32, 1e3, 1e-3, 1e6, 0, 1e-6, 1e12, 1e-12, 1e24, 1e-24, 1e60)
_BESIDE = 1e-8
"""How far from a jump in the size the tests on its two sides are taken."""


class Constant(NamedTuple):
    value: float
    jump: tuple[float, float] | None = None
    """Where the size cannot meet the level: a constant that gives the same test, and its neighbour that goes over."""
    slack: bool = False
    """Whether no constant goes over the level."""


def exactly(value: float) -> sp.Expr:
    """The simple fraction that a float stands for, or else the float itself."""
    near = Fraction(value).limit_denominator(10**6)
    return sp.Rational(near if math.isclose(near, value, rel_tol=4e-15) else value)


def constant_for(size: Size, level: float, steps: bool, near: float | None = None, accuracy: float = 1e-14) -> Constant:
    """`steps` says that the size may move in jumps. A search starts from `near`, the answer at neighbouring values."""
    size, most = cache(size), level * (1 + TIE)
    ends = _bracket(size, most, _probes(near, steps))
    if ends is None:
        return _greatest(size, level)
    side = math.copysign(1, ends[1] - ends[0])

    def strictness(u: float) -> float:
        """It rises with u = side * constant, and reaches 0 where the size comes within the level."""
        found = size(side * u + 0.0)
        return math.log((most if steps else level) / found) if found and level else -found if found else 1000.0

    lo, hi = side * ends[0], side * ends[1]
    if steps and hi - lo >= 1 and lo % 1 == hi % 1 == 0:
        lo, hi = map(float, crossing(strictness, 0.0, lo, hi, whole=True))
        for edge in (lo, hi):
            if (found := _beside(size, side * edge, side)) and size(found[0]) == size(side * hi) <= most < size(
                found[1]
            ):
                return Constant(side * hi + 0.0, found)
    if not steps and abs(strictness(hi)) <= accuracy:
        return Constant(side * hi + 0.0)
    root = side * float(crossing(strictness, 0.0, lo, hi, slack=0.0 if steps else accuracy)[1]) + 0.0
    within, over = _beside(size, root, side)
    if not steps or size(over) - size(within) <= 1e-4 * size(within):
        return Constant(root)
    return Constant(_simplest(size, within, side), (within, over))


def _probes(near: float | None, steps: bool) -> Iterator[float]:
    if near is not None:
        unit = max(1.0, abs(near) // 16) if near % 1 == 0 else abs(near) / 16
        yield from (near + unit * step for step in (0, 1, -1, 4, -4))
    # A smooth rule's formulas often turn on the constant's sign, and so fail at 0.
    yield from (sign * probe + 0.0 for probe in (0,) * steps + _PROBES for sign in (1, -1))


def _bracket(size: Size, most: float, probes: Iterator[float]) -> tuple[float, float] | None:
    """Neighbouring constants that go over the level and that do not. They never straddle 0, which may be a pole."""
    seen: list[float] = []
    for probe in (probe for probe in probes if not math.isnan(size(probe))):
        seen = sorted({*seen, probe}, reverse=True)
        for first, second in zip(seen, seen[1:], strict=False):
            if first * second >= 0 and (size(first) > most) != (size(second) > most):
                return (first, second) if size(first) > most else (second, first)
    return None


def _greatest(size: Size, level: float) -> Constant:
    """Where no constant crosses the level: the first of those at which the size has stopped growing."""
    allowed = [probe for probe in dict.fromkeys(_probes(None, True)) if not math.isnan(size(probe))]
    best = [probe for probe in allowed if size(probe) == max(map(size, allowed))]
    if len(best) < 2 or size(best[0]) > level:
        raise Unsupported(f"rule: no value of its constant was found that brings its size to the level {level:g}")
    return Constant(best[0], slack=True)


def _beside(size: Size, point: float, side: float) -> tuple[float, float]:
    step = side * _BESIDE * (abs(point) if abs(point) > 1e-40 else 1)
    return point + step, point - step


def _simplest(size: Size, within: float, side: float) -> float:
    """Of the constants that give the same test: the whole number, or one that an outcome ties with, or a short one."""

    def fall(u: float) -> float:
        return float(size(side * u) < size(within))

    far = side * float(crossing(fall, 0.5, side * within, math.inf)[0])
    ends = [
        float(Fraction(end).limit_denominator(10**6 if end is far else 10**4))
        for end in (within, far)
        if math.isfinite(end)
    ]
    ends = [
        end for end, near in zip(ends, (within, far), strict=False) if abs(end - near) <= 2 * _BESIDE * (abs(near) or 1)
    ]
    whole = [*(end for end in ends if end % 1 == 0), side * math.ceil(side * within)]
    short = (float(f"{(within + far) / 2:.{digits}g}") for digits in range(1, 17) if math.isfinite(far))
    return next(one for one in (*whole, *ends, *short, within) if size(one) == size(within)) + 0.0
