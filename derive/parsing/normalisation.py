"""Checks that a formula is a density or a mass function, and finds what that needs of its parameters."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from sympy.printing.numpy import SciPyPrinter

from derive.algebra import Facts, compact, factored, integral, line_in, series_sum
from derive.errors import InputError, Unsupported
from derive.model.distributions import Density, Mass
from derive.model.symbols import X
from derive.parsing.assumptions import Assumptions
from derive.parsing.functions import substituted
from derive.parsing.messages import brief
from derive.parsing.printing import to_text

Point = dict[sp.Symbol, sp.Expr]

_WITNESSES = 16
_TOLERANCE = 1e-9
_STEP = 1 / 256
_MOST_TERMS = 200_000
_MOST_PRECISE_TERMS = 20_000
_MOST_OPEN_SIGNS = 4


def checked(law: Density | Mass, assumptions: Assumptions) -> None:
    """Refuse a law that is negative or whose total is not one, after implying what would mend that."""
    for base in _deviations(law.formula):
        if assumptions.facts.signs(base) >= {1, -1}:
            assumptions.need_positive(base, "a deviation")
    survey, facts = _Survey(law), assumptions.facts
    complaint = survey.complaint(facts)
    if complaint is None:
        return
    adopted: list[sp.Expr] = []
    for condition in _candidates(law):
        known = facts.given(*adopted)
        if known.holds(condition) is None and known.given(condition).witnesses((), 1):
            adopted.append(condition)
            if survey.complaint(facts.given(*adopted)) is None:
                break
    else:
        raise InputError(survey.complaint(facts.given(*adopted)) if "negative" in complaint else complaint)
    for condition in adopted[-2::-1]:
        others = [other for other in adopted if other != condition]
        if survey.complaint(facts.given(*others)) is None:
            adopted = others
    for condition in adopted:
        assumptions.need(assumptions.simplest(condition.lhs, strict=condition.rel_op == ">"), "the density needs more")


def normalised(law: Density | Mass, constant: sp.Symbol, assumptions: Assumptions) -> Density | Mass:
    """The law with the value of the constant that makes its total one."""
    line = line_in(
        law.formula.xreplace({piece: _opened(piece, constant) for piece in law.formula.atoms(sp.Piecewise)}), constant
    )
    if line is None or sp.Tuple(law.lo, law.hi).has(constant):
        raise InputError(f"{constant} must multiply the formula, or a term of it, for normalise= to find it")
    free = sp.Tuple(law.formula, law.lo, law.hi).free_symbols - {X, constant}
    open_signs = [symbol > 0 for symbol in sorted(free, key=str) if assumptions.facts.sign(symbol) is None]
    for size in range(min(len(open_signs), _MOST_OPEN_SIGNS) + 1):
        for extra in combinations(open_signs[:_MOST_OPEN_SIGNS], size):
            weight, rest = (_total(replace(law, formula=part), assumptions.facts.given(*extra)) for part in line)
            if (
                weight is not None
                and rest is not None
                and not (weight * rest + weight).has(sp.oo, -sp.oo, sp.nan)
                and weight != 0
            ):
                for condition in extra:
                    assumptions.need(condition, "the total must be finite")
                return replace(law, formula=law.formula.xreplace({constant: compact((1 - rest) / weight)}))
    if free:
        raise Unsupported(f"no formula was found for the constant {constant}. Write it out, or use numbers.")
    (weight, error), (rest, rest_error) = (_Survey(replace(law, formula=part)).total({}) for part in line)
    if not error + rest_error < 1e-11 * abs(weight):
        raise InputError(f"no value of {constant} was found that makes the total 1. The formula may not be integrable.")
    return replace(law, formula=law.formula.xreplace({constant: sp.Rational(repr((1 - rest) / weight))}))


def _opened(pieces: sp.Piecewise, constant: sp.Symbol) -> sp.Expr:
    """A piecewise formula that is linear in the constant, with the constant outside."""
    rest = pieces.xreplace({constant: sp.S.Zero})
    slope = sp.Piecewise(*((value.diff(constant), condition) for value, condition in pieces.args))
    return constant * slope + rest


def _total(law: Density | Mass, facts: Facts) -> sp.Expr | None:
    if law.formula == 0:
        return sp.S.Zero
    return (series_sum if law.discrete else integral)(law.formula, X, law.lo, law.hi, facts)


def _deviations(formula: sp.Expr) -> list[sp.Expr]:
    """Symbols that the formula divides by the square of, as it does by a variance."""
    powers = sp.ordered(formula.atoms(sp.Pow))
    return [power.base for power in powers if power.base.is_Symbol and power.base != X and power.exp == -2]


def _candidates(law: Density | Mass) -> Iterator[sp.Rel]:
    """Conditions that such formulas usually need, the surest first."""
    formula = law.formula
    inner = [power.base for power in sp.ordered(formula.atoms(sp.Pow)) if not power.exp.is_Integer]
    inner += [call.args[0] for call in sp.ordered(formula.atoms(sp.gamma, sp.log))]
    factors = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(formula)]
    for quantity in inner + factors:
        if quantity.free_symbols and not quantity.has(X):
            yield sp.Gt(quantity, 0, evaluate=False)
    for end in (law.lo, law.hi) if formula.is_polynomial(X) else ():
        if end.is_finite and (value := factored(formula.xreplace({X: end}))).free_symbols:
            yield sp.Ge(value, 0, evaluate=False)
    for symbol in sorted(formula.free_symbols - {X}, key=str):
        yield sp.Gt(symbol, 0, evaluate=False)


class _Survey:
    """Floating-point values of one formula over its range, at many values of its parameters."""

    def __init__(self, law: Density | Mass) -> None:
        entries = sp.Tuple(law.formula, law.lo, law.hi).atoms(sp.Indexed)
        self.law = law.map(lambda expr: expr.xreplace({entry: sp.Symbol(entry.name, real=True) for entry in entries}))
        self.symbols = sorted(sp.Tuple(*self.law.expressions()).free_symbols - {X}, key=str)
        printer = SciPyPrinter({"fully_qualified_modules": False, "inline": True, "allow_unknown_functions": True})
        floats = {
            number: sp.Float(number, 17)
            for number in self.law.formula.atoms(sp.Rational)
            if abs(number.p) + number.q > 2**53
        }
        self._values = sp.lambdify(
            [X, *self.symbols], self.law.formula.xreplace(floats), [{}], printer, dummify=True, docstring_limit=0
        )

    def complaint(self, facts: Facts) -> str | None:
        """What is wrong with the law at some admissible values, if anything is."""
        points = facts.witnesses(self.symbols, _WITNESSES if self.symbols else 1)
        for place, point in enumerate(points):
            if found := self._fault(point, exactly=place == 0):
                at = ", ".join(f"{symbol} = {brief(to_text(point[symbol]))}" for symbol in self.symbols)
                return found + (f" (with {at}). If it holds only for some values, say which in assume." if at else "")
        return None

    def _fault(self, point: Point, exactly: bool) -> str | None:
        noun, verb = ("mass function", "sums") if self.law.discrete else ("density", "integrates")
        places, _ = self._grid(point)
        values = self._at(places, point)
        floor = (
            -_TOLERANCE * np.median(np.abs(values[np.isfinite(values)]), overwrite_input=True)
            if np.isfinite(values).any()
            else 0
        )
        if (negative := np.flatnonzero(values < min(floor, 0) - 1e-14)).size:
            return f"this {noun} is negative at x = {places[negative[negative.size // 2]]:.4g}"
        total, error = self.total(point)
        if abs(total - 1) + error < _TOLERANCE or (abs(total - 1) < error < 1e-2 and not exactly):
            return None
        try:
            exact = _total(self.law.map(lambda expr: substituted(expr, point)), Facts())
        except InputError:
            exact = None
        if exact is not None and exact.is_comparable:
            total, error = float(exact), 0.0
        elif self.law.discrete and not np.isfinite(values).all():
            total = self._precise_sum(places, point)
        if abs(total - 1) < _TOLERANCE + error and error < 0.05:
            return None
        if error >= 0.05 or not np.isfinite(total):
            return f"this {noun} {verb} to no finite number that could be found. Check its range"
        return f"this {noun} {verb} to {total:.10g}, not 1. Mend it, or multiply by c and add normalise=c"

    def total(self, point: Point) -> tuple[float, float]:
        """The integral or sum, and a generous estimate of its error."""
        places, weights = self._grid(point)
        with np.errstate(all="ignore"):
            terms = np.nan_to_num(self._at(places, point) * weights, posinf=0, neginf=0)
            total = float(terms.sum())
            if not terms.size:
                return 0.0, 0.0
            if self.law.discrete:
                cut_short = terms.size >= _MOST_TERMS
                return total, float(
                    10 * terms.size * (abs(terms[0]) * (self.law.lo == -sp.oo) + abs(terms[-1])) * cut_short
                )
            coarser = max(
                abs(total - stride * terms[start::stride].sum()) for stride, start in ((2, 0), (3, 0), (3, 1))
            )
            return total, float(4 * coarser + (abs(terms[0]) + abs(terms[-1])) / _STEP)

    def _grid(self, point: Point) -> tuple[Any, Any]:
        """Integers, or the nodes and weights of a double-exponential rule."""
        lo, hi = (float(substituted(end, point)) for end in (self.law.lo, self.law.hi))
        if self.law.discrete:
            first = lo if lo > -np.inf else min(hi - _MOST_TERMS + 1, -_MOST_TERMS // 2)
            places = np.arange(first, min(hi + 1, first + _MOST_TERMS), dtype=float)
            return places, np.ones_like(places)
        steps = np.arange(-5, 5, _STEP)
        inner, slope = np.pi / 2 * np.sinh(steps), np.pi / 2 * np.cosh(steps) * _STEP
        with np.errstate(all="ignore"):
            if np.isfinite(lo) and np.isfinite(hi):
                near = (hi - lo) / (1 + np.exp(2 * np.abs(inner)))
                places, weights = np.where(inner < 0, lo + near, hi - near), (hi - lo) / 2 * slope / np.cosh(inner) ** 2
            elif np.isfinite(lo) or np.isfinite(hi):
                places, weights = lo + np.exp(inner) if np.isfinite(lo) else hi - np.exp(inner), np.exp(inner) * slope
            else:
                places, weights = np.sinh(inner), np.cosh(inner) * slope
        inside = (lo < places) & (places < hi)
        return places[inside], weights[inside]

    def _at(self, places: Any, point: Point) -> Any:
        with np.errstate(all="ignore"):
            values = self._values(places, *(np.float64(point[symbol]) for symbol in self.symbols))
        return np.broadcast_to(np.real(values), places.shape).astype(float)

    def _precise_sum(self, places: Any, point: Point) -> float:
        """The sum in mpmath, for a formula whose factors overflow."""
        formula = sp.lambdify(X, self.law.formula.xreplace(point), "mpmath", dummify=True, docstring_limit=0)
        return float(sum(formula(mpmath.mpf(place)) for place in places[:_MOST_PRECISE_TERMS]).real)
