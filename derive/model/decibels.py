"""Power ratios in decibels."""

import math

import sympy as sp

_MOST_EXACT_STEPS = 1000
"""SymPy is slow with deeper roots of ten than this."""


def from_decibels(level: sp.Expr) -> sp.Expr:
    """The power ratio: exact for a level of up to two decimals, and otherwise to 17 figures."""
    exponent = level / 10
    if exponent.is_Rational and exponent.q <= _MOST_EXACT_STEPS:
        return sp.Integer(10) ** exponent
    return sp.Rational(str((10 ** exponent.evalf(30)).evalf(17)))


def to_decibels(ratio: sp.Expr | float) -> float:
    """The level of a positive ratio. It is rounded, so that a level that was typed comes back as it was."""
    return round(10 * math.log10(ratio), 11) + 0.0
