"""The logarithm of a ratio of two densities, as a sum of terms in x."""

from itertools import product

import sympy as sp

from derive.algebra import Facts, collected, compact, log_of, terms_in
from derive.algebra.forms import size
from derive.model.symbols import X

_MOST_PIVOTS = 4
_MOST_FACTORS = 20
"""Binomial coefficients that are further apart than this cancel to a polynomial that nobody would write out."""


def log_ratio(numerator: sp.Expr, denominator: sp.Expr, facts: Facts) -> sp.Expr:
    """Both densities are positive where the facts confine x. The form that holds x least often wins."""
    counting = [
        [part for part in sp.Mul.make_args(side) if part.has(sp.factorial, sp.binomial)]
        for side in (numerator, denominator)
    ]
    tops = [part.args[0].as_coeff_Add()[0] for side in counting for one in side for part in one.atoms(sp.binomial)]
    if all(counting) and counting[0] != counting[1] and max(tops, default=0) - min(tops, default=0) <= _MOST_FACTORS:
        above, below = (sp.Mul(*parts) for parts in counting)
        cancelled = sp.combsimp(above / below)
        if not cancelled.has(sp.factorial, sp.binomial, sp.gamma) and cancelled.is_rational_function(X):
            numerator, denominator = numerator / above * cancelled, denominator / below
    top, bottom = _exponential_terms(numerator, facts), _exponential_terms(denominator, facts)
    pairs = product(_logarithms(top, bottom, facts), _logarithms(bottom, top, facts))
    return min((in_terms(above - below) for above, below in pairs), key=lambda form: (form.count(X), size(form)))


def in_terms(expr: sp.Expr) -> sp.Expr:
    """The expression as a sum of distinct terms in x, so that equal parts cancel."""
    return sp.Add(*((weight if term == 1 else compact(weight)) * term for term, weight in terms_in(expr, X).items()))


def _exponential_terms(density: sp.Expr, facts: Facts) -> dict[sp.Expr, sp.Expr]:
    """The density as a sum of weight * exp(exponent): each exponent in x, with its weight."""
    density = facts.tidy(density)
    sums = [factor for factor in sp.Mul.make_args(density) if factor.is_Add and factor.has(sp.exp)]
    parts = [term * (density / sums[0]) for term in sums[0].args] if len(sums) == 1 else [density]
    found: dict[sp.Expr, sp.Expr] = {}
    for part in parts:
        growing = [factor for factor in sp.Mul.make_args(part) if isinstance(factor, sp.exp) and factor.has(X)]
        terms = terms_in(sp.Add(*(factor.args[0] for factor in growing)), X)
        constant = terms.pop(sp.S.One, sp.S.Zero)
        exponent = sp.Add(*(compact(weight) * term for term, weight in terms.items()))
        rest = sp.Mul(*(factor for factor in sp.Mul.make_args(part) if factor not in growing))
        found[exponent] = found.get(exponent, sp.S.Zero) + rest * sp.exp(constant)
    return found


def _logarithms(terms: dict[sp.Expr, sp.Expr], other: dict[sp.Expr, sp.Expr], facts: Facts) -> list[sp.Expr]:
    """Forms of the logarithm of a sum of exponentials, each with another exponent taken outside."""
    if len(terms) == 1:
        return [exponent + log_of(weight, facts) for exponent, weight in terms.items()]
    forms = []
    for pivot in list(dict.fromkeys([*other, *terms]))[:_MOST_PIVOTS]:
        inside = sp.Add(*(weight * sp.exp(collected(exponent - pivot, X)) for exponent, weight in terms.items()))
        forms.append(pivot + log_of(inside, facts))
        if any(weight.has(X) for weight in terms.values()):  # One denominator may only make it longer.
            forms.append(pivot + sp.log(inside))
    (u, a), (v, b), *more = terms.items()
    if not more and not (a / b).has(X) and facts.sign(a) == facts.sign(b) == 1:
        u, v = u + log_of(a, facts), v + log_of(b, facts)
        forms.append((u + v) / 2 + sp.log(2) + sp.log(sp.cosh(collected((u - v) / 2, X))))
    return forms
