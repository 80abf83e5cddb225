"""Numbers in decimals: as many significant figures as are useful, and no more than are known."""

import math
from decimal import ROUND_HALF_UP, Context, Decimal

import sympy as sp

from derive.model.special import evaluated

FIGURES = 4
_MOST_FIGURES = 12
_TYPED_FIGURES = 7
_SHORT_FIGURES = 5
_SMALL_PRIMES = (2, 3, 5, 7)


def decimal(value: float | Decimal, error: float = 0.0, figures: int = FIGURES) -> str:
    """The LaTeX of a rounded number. One that is close to 1 keeps the figures that tell it from 1."""
    number = Decimal(value)
    if not number.is_finite():
        return r"\text{undefined}" if number.is_nan() else r"-\infty" if number < 0 else r"\infty"
    if number == 0 or error >= abs(number):
        return "0"
    if figures == FIGURES and (whole := unrounded(number, error)):
        return whole
    gap = abs(1 - number)
    if Decimal("1e-11") < gap < Decimal("0.01"):
        figures = max(figures, min(1 - gap.adjusted() + (number > 1), _MOST_FIGURES))
    elif 0 <= number.adjusted() < 6:
        figures = max(figures, number.adjusted() + 2)
    if error > 0:
        known = number.adjusted() - math.ceil(math.log10(2 * error)) + 1
        # One figure alone would add more error by rounding than the number has.
        figures = min(figures, max(known, 1 + (10 * error < abs(number))))
    rounded = Context(prec=figures, rounding=ROUND_HALF_UP).create_decimal(number)
    # Zeros at the end are significant, unless nothing was rounded away.
    return _written(rounded.normalize() if abs(rounded - number) <= abs(number) * Decimal("1e-13") else rounded)


def unrounded(value: float | Decimal, error: float = 0.0) -> str | None:
    """The number in full, if a few figures give it to the precision of its arithmetic: 248.05, and not 248.1."""
    number = Decimal(value)
    if not number.is_finite():
        return None if number.is_nan() else decimal(number)
    short = Context(prec=_SHORT_FIGURES if number.adjusted() < 1 else _SHORT_FIGURES + 1).create_decimal(number)
    slack = max(abs(number) * Decimal("1e-13"), Decimal(error))
    if abs(short - number) > slack or slack > abs(number) * Decimal("1e-9") or short == 1 and slack > 1e-11:
        return None
    return _written(short.normalize())


def _written(number: Decimal) -> str:
    power = number.adjusted()
    if -4 <= power < 6:
        return f"{number:f}"
    mantissa = f"{number.scaleb(-power):f}"
    return {"1": "", "-1": "-"}.get(mantissa, rf"{mantissa} \times ") + f"10^{{{power}}}"


def as_decimal(number: sp.Expr) -> Decimal:
    """A real number to more figures than are ever shown. Below 10^-999999 it is 0."""
    return Context(prec=20, traps=[]).create_decimal(str(sp.Float(evaluated(number, 20), 20)))


def terminating(number: sp.Rational, figures: int = _TYPED_FIGURES) -> str | None:
    """The number in decimals, if that many figures give it exactly."""
    if max(abs(number.p), number.q).bit_length() > 1100:
        return None
    context = Context(prec=figures)
    quotient = context.divide(number.p, number.q)
    return _written(quotient.normalize()) if quotient.as_integer_ratio() == (number.p, number.q) else None


def unwieldy(number: sp.Rational) -> bool:
    """Whether a fraction has more digits than anyone would read."""
    return abs(number.p) >= 10**12 if number.q == 1 else abs(number.p) * number.q >= 10**11


def in_powers(number: sp.Rational) -> str | None:
    """A number of hundreds of digits as the powers and the factorial that it came from: 2^-1024 / 1023!."""
    large, small = max(abs(number.p), number.q), min(abs(number.p), number.q)
    if large.bit_length() < 330 or number < 0 or _rough_part(small) > 1:
        return None
    rough, count, product = _rough_part(large), 0, 1
    while product < rough:
        count += 1
        product *= _rough_part(count)
    if product != rough:
        return None
    rest = sp.Rational(large, small) / sp.factorial(count)
    sides: tuple[list[str], list[str]] = ([], [])
    powers = {prime: sp.multiplicity(prime, rest) for prime in _SMALL_PRIMES}
    if powers[2] == powers[5] and not count:
        return None
    if number.p == 1 and number.q == 2 ** powers[2]:
        return f"0.5^{{{powers[2]}}}"
    for prime, power in powers.items():
        sides[power < 0].extend([f"{prime}^{{{abs(power)}}}" if abs(power) > 1 else str(prime)] * bool(power))
    sides[0].extend([f"{count}!"] * bool(count))
    above, below = (r" \cdot ".join(side) or "1" for side in (sides if number > 1 else sides[::-1]))
    return above if below == "1" else rf"\frac{{{above}}}{{{below}}}"


def _rough_part(whole: int) -> int:
    """What is left when the small primes are divided out."""
    for prime in _SMALL_PRIMES:
        whole //= prime ** sp.multiplicity(prime, whole)
    return whole


def is_short(number: sp.Rational) -> bool:
    """Whether a number is worth showing in an exact result: 11/1024 and 0.3125 are, and 614/7735 is not."""
    top = abs(number.p)
    if number.q == 1 or number.q % 5 == 0 and terminating(number):
        return bool(terminating(number, 5))
    return top < 1000 and number.q <= 1024 and min(top, number.q) < 100


def splintered(number: sp.Expr) -> bool:
    """Whether a power such as (5/8)^(50/39) has come apart into roots of primes, which tell a reader nothing."""
    for product in number.atoms(sp.Mul):
        roots = [part.exp.q for part in product.args if part.is_Pow and part.base.is_Rational and part.exp.is_Rational]
        if len(roots) > 1 and max(roots) > 2:
            return True
    return False


def in_tenths(number: sp.Expr) -> bool:
    """Whether a coefficient reads better as a decimal: 1.96 does, and 1/50 or 3/4 does not."""
    return bool(number.is_Rational and abs(number.p) > 1 and number.q % 5 == 0 and number.q > 5 and terminating(number))


def typed(number: sp.Rational, prefer: bool = False) -> str | None:
    """The decimal that a person would write for this number (0.3, 0.001), or None for a fraction (1/4, 2/3)."""
    if number.q == 1 and abs(number.p) < 10**6:
        return str(number.p)
    likely = prefer or number.q == 1 or number.q % 5 == 0 and number.q > 5
    if (likely or unwieldy(number)) and (exact := terminating(number, 3 if number.q == 1 else _TYPED_FIGURES)):
        return exact
    if unwieldy(number):
        return decimal(as_decimal(number), figures=6)
    return str(number.p) if number.q == 1 else None
