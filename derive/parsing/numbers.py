"""Written numbers as exact ones."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction

import sympy as sp

from derive import limits
from derive.errors import InputError
from derive.parsing.names import FRACTIONS

_LONGEST_EXPONENT = 9
_LEVEL = re.compile(r"\s*+([-+−–]?)\s*+((?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?)\s*+dB\s*+", re.IGNORECASE)


def from_decimal(number: Decimal) -> sp.Expr:
    if number.is_nan():
        raise InputError("nan is not a number")
    if number.is_infinite():
        return sp.oo if number > 0 else -sp.oo
    if abs(number.adjusted()) > limits.DIGITS:
        raise InputError(f"this number is too large or too small: the limit is {limits.DIGITS:,} digits")
    return sp.Rational(*number.as_integer_ratio())


def level_in(item: object) -> sp.Expr | None:
    """The 15 of "15 dB", or None for anything but a level in decibels."""
    if not (isinstance(item, str) and (found := _LEVEL.fullmatch(item))):
        return None
    if (size := from_text(found[2])) > 10 * limits.MAGNITUDE:
        raise InputError(f"this level is too far from 0 dB: the limit is {10 * limits.MAGNITUDE:,} dB")
    return size if found[1] in "+" else -size


def from_text(text: str) -> sp.Expr:
    """A decimal, a percentage or a plain fraction."""
    if len(text) > limits.DIGITS or len(text.lower().partition("e")[2].partition("/")[0].strip()) > _LONGEST_EXPONENT:
        raise InputError(f"this number is too large or too small: the limit is {limits.DIGITS:,} digits")
    if text[-1] == "%":
        return from_text(text.rstrip("%\\").strip()) / 100
    if text[-1] in FRACTIONS:
        return sp.Rational(int(text[:-1] or 0) + Fraction(unicodedata.numeric(text[-1])).limit_denominator(10))
    if text[0] == "\\":
        text = "/".join(filter(str.isdigit, text))
    top, _, bottom = text.partition("/")
    if bottom and not int(bottom):
        raise InputError("this divides by zero")
    return from_decimal(Decimal(top)) / int(bottom) if bottom else from_decimal(Decimal(top))
