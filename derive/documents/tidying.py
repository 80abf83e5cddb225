"""Identities that a textbook applies before it sets a formula. They change how it reads, and never its value."""

from functools import lru_cache

import sympy as sp

from derive.documents.notation import Notation
from derive.model.special import GammaP, GammaQ, Q, Quantile
from derive.model.terms import is_negative

_MOST_TERMS = 3
"""Of an incomplete gamma function that is written out."""


@lru_cache(maxsize=8192)
def tidied(expr: sp.Basic, notation: Notation) -> sp.Basic:
    if not isinstance(expr, sp.Expr) or not expr.has(Q, GammaP, GammaQ):
        return expr
    changes = {tail: _written_out(tail) for tail in expr.atoms(GammaP, GammaQ) if _is_elementary(tail)}
    if not notation.statistics and (isinstance(expr, Q) or expr.is_Add):
        tails = (term.as_coeff_Mul()[1] for term in sp.Add.make_args(expr))
        # Tables of Q hold positive arguments alone.
        changes |= {one: 1 - Q(-one.args[0]) for one in tails if isinstance(one, Q) and is_negative(one.args[0])}
    return expr.xreplace(changes)


def _is_elementary(tail: sp.Expr) -> bool:
    shape, z = tail.args
    return bool(shape.is_Integer and 0 < shape <= _MOST_TERMS and not z.has(Quantile) and sp.count_ops(z) <= 3)


def _written_out(tail: sp.Expr) -> sp.Expr:
    """α(1 - ln α) for Q_Γ(2, -ln α)."""
    shape, z = tail.args
    upper = sp.exp(-z) * sp.Add(*(z**k / sp.factorial(k) for k in range(shape)))
    return upper if isinstance(tail, GammaQ) else 1 - upper


def as_typed(power: sp.Expr, notation: Notation) -> sp.Expr:
    """0.02^x for 50^-x, since SymPy turns a power of 1/50 into one of 50."""
    if not (power.is_Pow and power.base.is_Integer and power.base > 1 and not power.exp.is_number):
        return power
    typed = 1 / power.base in notation.stated and power.base not in notation.stated
    if typed and any(map(is_negative, sp.Add.make_args(power.exp))):
        return sp.Pow(1 / power.base, -power.exp, evaluate=False)
    return power
