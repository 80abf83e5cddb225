"""The order in which a textbook writes the terms of a sum. SymPy's own order changes from release to release."""

from functools import lru_cache

import sympy as sp

from derive.model.symbols import OwnSymbols

CONSTANT = 9
_LINEAR = (sp.Integer, sp.Symbol, sp.Indexed, sp.Abs, sp.floor, sp.ceiling)


@lru_cache(maxsize=20_000)
def rank(expr: sp.Basic, own: OwnSymbols) -> int:
    """How much the expression is what a formula is about: least for the data, greatest for a constant."""
    if isinstance(expr, sp.Symbol):
        names = ("x", own.statistic.name, own.count.name, own.t.name, own.gamma.name, own.pfa.name)
        return names.index(expr.name) if expr.name in names else CONSTANT
    return min((rank(part, own) for part in expr.args), default=CONSTANT)


def is_negative(term: sp.Expr) -> bool:
    """Whether the term is written with a minus sign."""
    return sum(bool(factor.is_Number and factor.is_extended_negative) for factor in factors_of(term)) % 2 == 1


def factors_of(expr: sp.Expr) -> list[sp.Expr]:
    return [inner for factor in expr.args for inner in factors_of(factor)] if expr.is_Mul else [expr]


def ordered_terms(expr: sp.Expr, own: OwnSymbols) -> list[sp.Expr]:
    """Falling powers of the variable, then constants; but `1 - p` and `1 + e^x`, not `-p + 1` and `e^x + 1`."""

    def key(term: sp.Expr) -> tuple[object, ...]:
        varying = [factor for factor in factors_of(term) if rank(factor, own) < CONSTANT]
        degree = sum(_degree(factor) for factor in varying)
        functions = term.has(sp.Function)
        names = sorted(str(atom) for atom in term.atoms(sp.Indexed) or term.atoms(sp.Symbol))
        plain = (functions, term.is_number, -_degree(term) if len(expr.free_symbols) == 1 else 0)
        return (
            rank(term, own),
            -degree,
            sp.I in factors_of(term),
            is_negative(term) and not varying and not term.is_number,
            plain,
            names,
        )

    terms = sorted(sorted(expr.args, key=sp.default_sort_key), key=key)
    functions = all(
        term.has(sp.Function) and not term.has(sp.log) and not is_linear(term) for term in terms if term != 1
    )
    if 1 in terms and (functions or len(terms) == 2 and (not is_linear(terms[0]) or _is_greek(terms[0], own))):
        terms.sort(key=lambda term: term != 1)
    polynomial = len(terms) > 2 and rank(terms[1], own) < CONSTANT and 1 not in terms
    polynomial = polynomial and not terms[0].has(sp.Function)
    if is_negative(terms[0]) and not polynomial and sp.I not in factors_of(terms[-1]):
        first = next((term for term in terms if not is_negative(term)), terms[0])
        terms.remove(first)
        terms.insert(0, first)
    return terms


def _degree(expr: sp.Expr) -> float:
    if expr.is_Mul:
        return sum(map(_degree, expr.args))
    if isinstance(expr, sp.Sum):
        return _degree(expr.function)
    if expr.is_Pow and expr.exp.is_Rational:
        return float(expr.exp) * _degree(expr.base)
    return 0 if expr.is_number else 0.1 if expr.is_Function and not isinstance(expr, sp.Abs) else 1


def is_linear(term: sp.Expr) -> bool:
    return all(isinstance(factor, _LINEAR) for factor in factors_of(term))


def _is_greek(term: sp.Expr, own: OwnSymbols) -> bool:
    return bool(term.is_Symbol) and rank(term, own) == CONSTANT and len(term.name.partition("_")[0]) > 1
