"""The order in which a textbook writes the terms of a sum and the factors of a product."""

from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from derive.documents.digits import unwieldy
from derive.model.aggregates import Extreme
from derive.model.symbols import OwnSymbols

OPERATORS = (sp.Sum, sp.Product, sp.Integral, Extreme, sp.Derivative)
"""They reach to the end of the term that they stand in."""

_CONSTANT = 9
_LEADING = (sp.binomial, sp.gamma, sp.factorial)


@dataclass(frozen=True)
class Product:
    """A product as it is written: a sign, a fraction, and the factors that follow the fraction."""

    negative: bool
    above: list[sp.Expr]
    below: list[sp.Expr]
    after: list[sp.Expr]


@lru_cache(maxsize=20_000)
def rank(expr: sp.Basic, own: OwnSymbols) -> int:
    """How much the expression is what a formula is about: least for the data, greatest for a constant."""
    if isinstance(expr, sp.Symbol):
        names = ("x", own.statistic.name, own.count.name, own.t.name, own.gamma.name, own.pfa.name)
        return names.index(expr.name) if expr.name in names else _CONSTANT
    return min((rank(part, own) for part in expr.args), default=_CONSTANT)


def is_negative(term: sp.Expr) -> bool:
    """Whether the term is written with a minus sign."""
    return sum(bool(factor.is_Number and factor.is_extended_negative) for factor in _factors(term)) % 2 == 1


def _factors(expr: sp.Expr) -> list[sp.Expr]:
    return [inner for factor in expr.args for inner in _factors(factor)] if expr.is_Mul else [expr]


def ordered_terms(expr: sp.Expr, own: OwnSymbols) -> list[sp.Expr]:
    """Falling powers of the variable, then constants; but `1 - p` and `1 + e^x`, not `-p + 1` and `e^x + 1`."""

    def key(term: sp.Expr) -> tuple[object, ...]:
        varying = [factor for factor in _factors(term) if rank(factor, own) < _CONSTANT]
        degree = sum(_degree(factor) for factor in varying)
        functions = term.has(sp.Function)
        names = sorted(str(atom) for factor in varying or [term] for atom in factor.atoms(sp.Indexed) or _names(factor))
        plain = (functions, term.is_number, -_degree(term) if len(expr.free_symbols) == 1 else 0)
        return rank(term, own), -degree, is_negative(term) and not varying and not term.is_number, plain, names

    terms = sorted(sorted(expr.args, key=sp.default_sort_key), key=key)
    if len(terms) == 2 and terms[1] == 1 and not _is_linear(terms[0]):
        terms.reverse()
    polynomial = len(terms) > 2 and rank(terms[1], own) < _CONSTANT and 1 not in terms
    if is_negative(terms[0]) and not polynomial:
        first = next((term for term in terms if not is_negative(term)), terms[0])
        terms.remove(first)
        terms.insert(0, first)
    return terms


def _names(expr: sp.Basic) -> set[sp.Basic]:
    return expr.atoms(sp.Symbol)


def _degree(expr: sp.Expr) -> float:
    if expr.is_Mul:
        return sum(map(_degree, expr.args))
    if isinstance(expr, sp.Sum):
        return _degree(expr.function)
    if expr.is_Pow and expr.exp.is_Rational:
        return float(expr.exp) * _degree(expr.base)
    return 0 if expr.is_number else 0.1 if expr.is_Function and not isinstance(expr, sp.Abs) else 1


def _is_linear(term: sp.Expr) -> bool:
    return all(factor.is_Integer or factor.is_Symbol or factor.is_Indexed for factor in _factors(term))


def arranged(expr: sp.Expr, own: OwnSymbols) -> Product:
    """The factors above and below the line, with no root rationalised and with roots joined."""
    above: list[sp.Expr] = []
    below: list[sp.Expr] = []
    for factor in _factors(expr):
        if factor.is_Number:
            above.append(abs(factor))
        elif factor.is_Pow and factor.is_commutative and factor.exp.is_Rational and factor.exp < 0:
            below += _factors(factor.base) if factor.exp == -1 else [sp.Pow(factor.base, -factor.exp, evaluate=False)]
        else:
            above.append(factor)
    fractions = [factor for factor in above if factor.is_Rational and factor != 1]
    if len(fractions) == 1 and not _stays_decimal(fractions[0]) and not any(factor.is_Number for factor in below):
        above.remove(fractions[0])
        top, bottom = fractions[0].p, fractions[0].q
        for root in [factor for factor in above if _is_root(factor) and factor.base.is_Integer]:
            if bottom % root.base == 0:
                bottom //= int(root.base)
                above.remove(root)
                below.append(root)
        above.append(sp.Integer(top))
        below.append(sp.Integer(bottom))
    above, below = (_in_order(side, own) for side in (above, below))
    after = [factor for factor in above if below and _stands_apart(factor)]
    if len(above) == 1 and after and isinstance(after[0], sp.log) and not all(factor.is_Number for factor in below):
        after = []
    return Product(is_negative(expr), [factor for factor in above if factor not in after], below, after)


def _stays_decimal(number: sp.Rational) -> bool:
    return unwieldy(number) or number.q >= 100 and number.p > 1 and 10**6 % number.q == 0 and number.q % 25 == 0


def _is_root(factor: sp.Expr) -> bool:
    return bool(factor.is_Pow and factor.exp == sp.S.Half)


def _stands_apart(factor: sp.Expr) -> bool:
    """Whether a factor reads better after a fraction than on top of it."""
    base = factor.base if factor.is_Pow else factor
    if isinstance(base, OPERATORS) or base.has(sp.Piecewise, *OPERATORS) or not factor.is_commutative:
        return True
    return bool(base.is_Function and not isinstance(base, (sp.Abs, sp.re, sp.im, *_LEADING)))


def _in_order(factors: list[sp.Expr], own: OwnSymbols) -> list[sp.Expr]:
    def place(factor: sp.Expr) -> tuple[int, ...]:
        base = factor.base if factor.is_Pow else factor
        varying = rank(factor, own) < _CONSTANT
        if not factor.is_commutative:
            return (9,)
        if factor.is_Number:
            return (0,)
        if isinstance(base, sp.binomial):
            return (1,)
        if _stands_apart(factor):
            return 8, isinstance(base, OPERATORS), not isinstance(base, sp.exp), isinstance(base, sp.log)
        if factor.is_number:
            return (2,)
        if _is_root(factor):
            return (7,)
        counter = base.is_Symbol and base.name in ("n", "N", "m")
        return 3, varying, not (base.is_Atom or base.is_Indexed), rank(base, own) < _CONSTANT, not counter

    roots = [factor for factor in factors if _is_root(factor) and not factor.base.is_Add]
    if len(roots) > 1:
        joined = sp.Pow(sp.Mul(*(root.base for root in roots)), sp.S.Half, evaluate=False)
        factors = [joined, *(factor for factor in factors if factor not in roots)]
    return sorted((factor for factor in factors if factor is not sp.S.One), key=place)
