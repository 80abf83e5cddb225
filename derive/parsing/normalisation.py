"""Finds the constant that makes a formula's total one."""

from dataclasses import replace
from itertools import combinations

import mpmath
import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, line_in, smooth_pieces
from derive.errors import InputError, Unsupported
from derive.model.distributions import Density, Mass
from derive.model.symbols import X
from derive.parsing.assumptions import Assumptions
from derive.parsing.densities import exact_total
from derive.parsing.survey import Survey, precise_function

_MOST_OPEN_SIGNS = 3


def normalised(law: Density | Mass, constant: sp.Symbol, assumptions: Assumptions) -> Density | Mass:
    """The law with the constant's value put in."""
    formula = law.formula if _line(law.formula, constant) else law.formula.xreplace({constant: 1 / constant})
    line = _line(formula, constant)
    if line is None or sp.Tuple(law.lo, law.hi).has(constant):
        raise InputError(f"{constant} must multiply or divide the formula, or a term of it, for normalise= to find it")
    terms = [replace(law, formula=part) for part in line]
    weight, rest = _exact_totals(terms, assumptions) or map(_numeric_total, terms)
    if weight == 0:
        raise InputError(f"no value of {constant} makes the total 1")
    value = compact((1 - rest) / weight)
    # A constant that was found numerically is a decimal of 15 digits, and so as exact as any other.
    value = sp.Rational(f"{float(value):.15g}") if value.is_Float else value
    return replace(law, formula=formula.xreplace({constant: value}))


def _line(formula: sp.Expr, constant: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """(a, b) with formula = a*constant + b."""
    opened = {
        pieces: constant * pieces.diff(constant) + pieces.xreplace({constant: sp.S.Zero})
        for pieces in formula.atoms(sp.Piecewise)
        if pieces.has(constant) and not any(condition.has(constant) for _, condition in pieces.args)
    }
    return line_in(formula.xreplace(opened), constant)


def _exact_totals(terms: list[Density | Mass], assumptions: Assumptions) -> list[sp.Expr] | None:
    """The totals as formulas, taking as few parameters to be positive as will make them finite."""
    symbols = sorted(sp.Tuple(*(expr for term in terms for expr in term.expressions())).free_symbols - {X}, key=str)
    open_signs = [symbol for symbol in symbols if assumptions.facts.sign(symbol) is None][:_MOST_OPEN_SIGNS]
    for size in range(len(open_signs) + 1):
        for chosen in combinations(open_signs, size):
            facts = assumptions.facts.given(*(symbol > 0 for symbol in chosen))
            totals = [exact_total(term, facts) for term in terms]
            if all(total is not None and not total.has(sp.oo, -sp.oo) for total in totals):
                for symbol in chosen:
                    assumptions.need_positive(symbol, str(symbol))
                return totals
    if symbols:
        raise Unsupported("no formula was found for the constant of normalise=. Write it out, or use numbers.")
    return None


def _numeric_total(law: Density | Mass) -> sp.Expr:
    try:
        pieces = [] if law.discrete else smooth_pieces(law.formula, X, law.lo, law.hi, Facts())
    except NoClosedForm:
        pieces = []
    looks = [Survey(Density(piece, lo, hi)).look({}) for lo, hi, piece in pieces] or [Survey(law).look({})]
    total, error = (sum(look[place] for look in looks) for place in (2, 3))
    if law.discrete and 1e-12 < error / abs(total or 1) < 0.05 and law.lo.is_finite and law.hi is sp.oo:
        term = precise_function(law.formula)
        extrapolated = float(mpmath.nsum(term, [int(law.lo), mpmath.inf], method="euler-maclaurin").real)
        total, error = extrapolated, error * (abs(extrapolated - total) > error)
    if not error <= 1e-11 * abs(total) < mpmath.inf:
        raise InputError("the total of this formula could not be found, and may be infinite. Check its range.")
    return sp.Float(total) if total else sp.S.Zero
