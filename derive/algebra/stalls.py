"""Keeps SymPy from running on in two places, each a single step on a long integer that no watchdog can stop.

Any formula may lead there, so SymPy's own class is extended. No value and no fact changes.
"""

from operator import ge, gt, le, lt, ne
from typing import Any

import sympy as sp

_DEEPEST = 100
_SIGNS = {"negative": lt, "positive": gt, "nonnegative": ge, "nonpositive": le, "nonzero": ne}
_usual_power = sp.Integer._eval_power


def _power(base: sp.Integer, exponent: sp.Expr) -> Any:
    """SymPy writes 12^(p/q) as the q-th root of one integer, which has about q digits. This takes it prime by prime."""
    if exponent.is_Rational and exponent.q > _DEEPEST and base.p > 1:
        primes = sp.factorint(base.p, limit=2**15)
        if len(set(primes.values())) > 1:
            return sp.Mul(*(sp.Integer(prime) ** (count * exponent) for prime, count in primes.items()))
    return _usual_power(base, exponent)


def prevent_stalls() -> None:
    sp.Integer._eval_power = _power
    # For a fact that has no handler, SymPy tries related ones in a random order, and one of them is a primality test.
    handlers = sp.Integer._prop_handler
    handlers["even"] = lambda number: number.p % 2 == 0
    for fact, holds in _SIGNS.items():
        handlers[fact] = handlers[f"extended_{fact}"] = lambda number, holds=holds: holds(number.p, 0)
