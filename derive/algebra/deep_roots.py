"""Keeps SymPy from running on when a whole number is raised to a fraction with a large denominator.

SymPy writes 12^(p/q) as the q-th root of one integer, which has about q digits, in steps that no watchdog can stop.
Any product of powers may lead there, so SymPy's own method is wrapped. No value changes, nor any other power's form.
"""

from typing import Any

import sympy as sp

_DEEPEST = 100
_usual_power = sp.Integer._eval_power


def _power(base: sp.Integer, exponent: sp.Expr) -> Any:
    if exponent.is_Rational and exponent.q > _DEEPEST and base.p > 1:
        primes = sp.factorint(base.p, limit=2**15)
        if len(set(primes.values())) > 1:
            return sp.Mul(*(sp.Integer(prime) ** (count * exponent) for prime, count in primes.items()))
    return _usual_power(base, exponent)


def take_prime_by_prime() -> None:
    sp.Integer._eval_power = _power
