"""Problems with measured numbers, such as fitted ones. Their exact fractions tell a reader nothing."""

from collections.abc import Callable, Sequence
from decimal import Context

import sympy as sp

from derive.model.problem import ProblemRecord

_FIGURES = 6


def measured_figures(problem: ProblemRecord) -> int:
    """The figures to show if a law has a number like 12.0167, which nobody chose for its arithmetic; otherwise 0."""
    numbers = (part for law in problem.hypotheses for expr in law.expressions() for part in expr.atoms(sp.Rational))
    likely = (number for number in numbers if number.q % 5 == 0 or abs(number.p) > 1000)
    long = [count for number in likely if (count := _figures(number)) >= (_FIGURES if number.q == 1 else 4)]
    # All the figures of a float say only that it was never rounded.
    return (max(_FIGURES, *long) if max(long) < 14 else _FIGURES) if long else 0


def clears_to_long_integers(weights: Sequence[sp.Expr], factor: sp.Expr) -> bool:
    """Whether taking the common factor out of the weights would leave integers that nobody could read."""
    cleared = [weight / factor for weight in weights]
    return all(one.is_Integer for one in cleared) and max(map(abs, cleared)) >= 10**_FIGURES


def _figures(number: sp.Rational) -> int:
    """The significant figures of a decimal that a float can hold, and otherwise 0."""
    if max(abs(number.p), number.q).bit_length() > 1100:
        return 0
    context = Context(prec=17)
    quotient = context.divide(number.p, number.q).normalize(context)
    return len(quotient.as_tuple().digits) if quotient.as_integer_ratio() == (number.p, number.q) else 0


def _decimal(expr: sp.Expr, figures: int, number: Callable[[str], sp.Expr]) -> sp.Expr:
    # A number that is rounded to a whole one would pass for exact.
    value = expr.evalf(30)
    places = len(str(int(abs(value)))) + 1 if number is sp.Rational and abs(value) < 10**12 else 0
    return number(str(value.evalf(max(figures, places))))


def in_decimals(expr: sp.Basic, figures: int, number: Callable[[str], sp.Expr] = sp.Rational) -> sp.Basic:
    """The formula for display, with each long constant worked out as a decimal of the type `number`."""
    if not _has_long_number(expr) or expr.is_Integer and (abs(expr) < 10**figures or number is sp.Rational):
        return expr
    if _is_constant(expr):
        return _decimal(expr, figures, number)
    parts = expr.args
    if expr.is_Add or expr.is_Mul:
        if expr.is_Mul and number is sp.Float:  # SymPy would take a float out of an exponent itself, unrounded.
            parts = tuple(factor for part in parts for factor in _split_exponential(part))
        constant = expr.func(*filter(_is_constant, parts))
        parts = tuple(part for part in parts if not _is_constant(part))
        if expr.is_Mul and len(parts) == 1 and parts[0].is_Add:
            return in_decimals(sp.Add(*(constant * term for term in parts[0].args)), figures, number)
        parts = parts if constant == expr.identity else (constant, *parts)
    rounded = [in_decimals(part, figures, number) for part in parts]
    as_written = isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Rel | sp.Function)
    return expr.func(*rounded, evaluate=False) if as_written else expr.func(*rounded)


def _has_long_number(expr: sp.Basic) -> bool:
    return any(max(abs(part.p), part.q) >= 100 or part.q % 5 == 0 for part in expr.atoms(sp.Rational))


def _split_exponential(factor: sp.Expr) -> tuple[sp.Expr, ...]:
    if not isinstance(factor, sp.exp):
        return (factor,)
    constant, rest = factor.exp.as_independent(*factor.free_symbols, as_Add=True)
    return (sp.exp(constant), sp.exp(rest)) if constant.is_real and abs(constant) < 500 else (factor,)


def _is_constant(expr: sp.Basic) -> bool:
    """Whether it is plain arithmetic. A tail such as Q(1.2) is a step of the working, and stays."""
    plain = sp.Rational | sp.NumberSymbol | sp.Add | sp.Mul | sp.Pow | sp.log | sp.exp
    return all(isinstance(part, plain) for part in sp.preorder_traversal(expr)) and bool(expr.is_real)
