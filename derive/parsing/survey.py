"""A quick floating-point look at a density or a mass function: its values over its range, and its total."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from scipy import special
from sympy.printing.numpy import SciPyPrinter

from derive.algebra.arithmetic import substituted
from derive.model.distributions import Density, Mass
from derive.model.symbols import X

Point = dict[sp.Basic, sp.Expr]

_STEP = 1 / 256
_FEW_TERMS = 1_000
_MOST_TERMS = 100_000
_MOST_PRECISE_TERMS = 20_000
_MANY_DIGITS = 600
"""Enough for a zero of the fifth order at the node nearest to an end."""


class Survey:
    """One formula, ready to be looked at for many values of its parameters."""

    def __init__(self, law: Density | Mass) -> None:
        self.law = law
        self.symbols = sorted(sp.Tuple(*law.expressions()).free_symbols - {X}, key=str)
        # The printer would write these out as integers that no float can hold.
        huge = (number for number in law.formula.atoms(sp.Rational) if abs(number.p) + number.q > 2**53)
        formula = _printable(law.formula.xreplace({number: sp.Float(number, 17) for number in huge}))
        printer = SciPyPrinter({"fully_qualified_modules": False, "inline": True, "allow_unknown_functions": True})
        # Even with `dummify`, a parameter named Q would hide the function Q.
        nameless = {symbol: sp.Dummy(real=True) for symbol in (X, *self.symbols)}
        formula = formula.xreplace(nameless)
        self._formula, *self._sums = (
            sp.lambdify(list(nameless.values()), part, [{"binom": special.binom}], printer, docstring_limit=0)
            for part in (formula, *(list(total.args) for total in formula.atoms(sp.Add) if _may_cancel(total)))
        )

    def look(self, point: Point) -> tuple[Any, Any, float, float]:
        """Places, the values there, the total, and a generous estimate of its error."""
        lo, hi = (float(substituted(end, point)) for end in (self.law.lo, self.law.hi))
        with np.errstate(all="ignore"):
            if not self.law.discrete:
                return self._integrated(lo, hi, point)
            found = self._summed(lo, hi, point, _FEW_TERMS)
            return found if found[3] < 1e-12 and found[2] > 0.5 else self._summed(lo, hi, point, _MOST_TERMS)

    def precise_sum(self, places: Any, point: Point) -> float:
        """The sum in mpmath, for a formula whose factors overflow."""
        # In floats, since exact values can make a number of millions of digits.
        term = precise_function(self.law.formula.xreplace({name: value.evalf(30) for name, value in point.items()}))
        try:
            return float(mpmath.fsum(term(mpmath.mpf(place)) for place in places[:_MOST_PRECISE_TERMS]).real)
        except (ArithmeticError, ValueError, TypeError):  # mpmath raises these at poles and off the real line.
            return np.nan

    def _at(self, places: Any, point: Point) -> Any:
        # The printed `and` and `or` need all their sides in one shape.
        shape = places.shape if self.law.formula.has(sp.Piecewise) else ()
        try:
            values = self._formula(places, *(np.full(shape, float(point[symbol]))[()] for symbol in self.symbols))
        except ArithmeticError:  # From Python's own floats, in a constant.
            values = np.nan
        return np.broadcast_to(np.where(np.imag(values) == 0, np.real(values), np.nan), places.shape).astype(float)

    def _cancelled(self, places: Any, point: Point) -> Any:
        """Where some sum in the formula has lost many of its digits."""
        lost = np.zeros(places.shape, dtype=bool)
        for terms_at in self._sums:
            with suppress(ArithmeticError):
                terms = terms_at(places, *(np.full(places.shape, float(point[symbol])) for symbol in self.symbols))
                lost |= np.abs(sum(terms)) < 1e-5 * sum(map(np.abs, terms))
        return lost

    def _precisely_at(self, places: Any, point: Point) -> list[float]:
        exact = {name: value.evalf(_MANY_DIGITS) for name, value in point.items()}
        formula = precise_function(self.law.formula.xreplace(exact))
        with mpmath.workdps(_MANY_DIGITS):
            return [float(formula(mpmath.mpf(place))) for place in places]

    def _summed(self, lo: float, hi: float, point: Point, most: int) -> tuple[Any, Any, float, float]:
        first = lo if lo > -np.inf else min(hi - most + 1, -most // 2)
        places = first + np.arange(min(hi - first + 1, most), dtype=float)
        values = self._at(places, point)
        # Mostly one factor has overflowed in a tiny term, but the term itself may be huge.
        if (overflowed := places[np.isinf(values)]).size and abs(self.precise_sum(overflowed[:1], point)) > 1e300:
            return places, values, np.inf, np.inf
        terms = np.nan_to_num(values, posinf=0, neginf=0)
        cut = (first > lo) * abs(terms[:2]).sum() + (first + most <= hi) * abs(terms[-2:]).sum()
        return places, values, float(terms.sum()), float(5 * most * cut)

    def _integrated(self, lo: float, hi: float, point: Point) -> tuple[Any, Any, float, float]:
        places, weights = _double_exponential_rule(lo, hi)
        values = self._at(places, point)
        lost = self._cancelled(places, point)
        if np.nansum(np.abs(values * weights)[lost]) > 1e-10 or (values[lost] < -1e-14).any():
            with suppress(ArithmeticError, ValueError, TypeError, NameError):  # Past mpmath, so the floats stand.
                values[lost] = self._precisely_at(places[lost], point)
        terms = np.nan_to_num(values * weights, posinf=0, neginf=0)
        total = terms.sum()
        coarser = max(abs(total - stride * terms[start::stride].sum()) for stride, start in ((2, 0), (3, 0), (3, 1)))
        return places, values, float(total), float(4 * coarser + (abs(terms[:1]).sum() + abs(terms[-1:]).sum()) / _STEP)


def _may_cancel(total: sp.Expr) -> bool:
    """Whether rounding can swamp the sum. A line such as 1 - x is exact near its root."""
    return bool(total.atoms(sp.Function, sp.Pow))


def precise_function(formula: sp.Expr) -> Callable[[Any], Any]:
    """A formula in x alone, as a function on mpmath's numbers."""
    return sp.lambdify(X, _printable(formula), [{"binom": mpmath.binomial}, "mpmath"], docstring_limit=0)


def _printable(formula: sp.Expr) -> sp.Expr:
    """SymPy's printers would turn a binomial coefficient into factorials, which overflow, and fail on a pole."""
    return formula.replace(sp.binomial, sp.Function("binom")).xreplace({sp.zoo: sp.nan})


def _double_exponential_rule(lo: float, hi: float) -> tuple[Any, Any]:
    """Nodes and weights that cope with singular ends and cover many orders of magnitude."""
    steps = np.arange(-5, 5, _STEP)
    inner, slope = np.pi / 2 * np.sinh(steps), np.pi / 2 * np.cosh(steps) * _STEP
    if np.isfinite(lo) and np.isfinite(hi):
        near = (hi - lo) / (1 + np.exp(2 * np.abs(inner)))
        places, weights = np.where(inner < 0, lo + near, hi - near), (hi - lo) / 2 * slope / np.cosh(inner) ** 2
    elif np.isfinite(lo) or np.isfinite(hi):
        places, weights = lo + np.exp(inner) if np.isfinite(lo) else hi - np.exp(inner), np.exp(inner) * slope
    else:
        places, weights = np.sinh(inner), np.cosh(inner) * slope
    inside = (lo < places) & (places < hi)
    return places[inside], weights[inside]
