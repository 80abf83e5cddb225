"""Exact arithmetic on what users type, which refuses numbers too large to hold before it works them out."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import sympy as sp

from derive import limits
from derive.errors import InputError
from derive.model import special
from derive.model.complex_parts import is_complex

_LARGEST_ROOT_DIGITS = 400
_LARGEST_FACTORIAL = 800
_DEEPEST_ROOT = 10**5
_LARGEST_SHAPE = 10**7
_LARGEST_AMPLITUDE = 10**3
_HARMLESS_EXPONENTS = frozenset(sp.Rational(halves, 2) for halves in range(-20, 21))
_MARCUM = (special.MarcumQ, special.MarcumP, special.MarcumQinv, special.MarcumPinv)


def beta(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    return sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b)


def apply(build: Callable[..., sp.Expr], *arguments: sp.Expr) -> sp.Expr:
    """`build(*arguments)`, unless SymPy would work out a number past the limits or one that is not real."""
    if build not in (sp.Add, sp.Mul, sp.Min, sp.Max, sp.exp, special.Q) and sp.Tuple(*arguments).has(sp.oo, -sp.oo):
        raise InputError("this needs finite numbers")
    if build is sp.Pow:
        _check_power(*arguments)
    elif build not in (sp.Add, sp.Mul):
        _check_call(build, arguments)
    elif sum(map(_digits, arguments)) > 50 * limits.DIGITS:
        raise _too_large()
    try:
        result = build(*arguments)
    except (ValueError, TypeError, ArithmeticError):
        raise InputError("this has no real value") from None
    if _digits(result) > limits.DIGITS:
        raise _too_large()
    if result.has(sp.nan, sp.zoo, sp.AccumBounds):
        raise InputError("this is undefined, as 1/0 and ln(0) are")
    if any(map(is_complex, arguments)):
        return result
    if is_complex(result) or (result.is_number and not result.is_Number and not _is_real(result)):
        raise InputError("this is not a real number")
    return result


def substituted(expr: sp.Basic, values: Mapping[sp.Basic, sp.Expr]) -> Any:
    """The expression at these values, within the same limits as one that was typed."""
    if expr in values or not expr.args or not expr.has(*values):
        return values.get(expr, expr)
    if not isinstance(expr, sp.Expr) or isinstance(expr, sp.Piecewise | sp.Sum | sp.Indexed):
        return expr.xreplace(values)
    return apply(expr.func, *(substituted(part, values) for part in expr.args))


def affordable(expr: sp.Basic, values: Mapping[sp.Basic, sp.Expr]) -> bool:
    """Whether the values can be put in without harm. SymPy itself would set about (9!)! without a thought."""
    if all(part.is_Pow and part.exp in _HARMLESS_EXPONENTS for part in expr.atoms(sp.Pow, sp.Function)):
        return True
    try:
        for side in expr.args if expr.is_Relational else [expr]:
            substituted(side, values)
    except InputError:
        return False
    return True


def power_runs_on(base: sp.Expr, exponent: sp.Expr) -> bool:
    """Whether a power that a rule has reached is a number so long that no watchdog could stop the work on it."""
    if not (base.is_number and exponent.is_Rational):
        return False
    return _digits(base) * abs(exponent) > 10**6 or not exponent.is_Integer and _digits(base) > 100


def check_magnitude(number: sp.Expr) -> None:
    """Refuse a number that floating point cannot hold."""
    if number.is_Rational:
        size = math.log10(abs(number.p) or 1) - math.log10(number.q)
    elif number.is_number and number not in (sp.oo, -sp.oo):
        size = float(sp.log(abs(number.evalf(15, maxn=30)) or 1, 10))
    else:
        return
    if abs(size) > limits.MAGNITUDE + 1e-9:
        kind = "large" if size > 0 else "small"
        raise InputError(f"this number is too {kind}: the limits are 1e-{limits.MAGNITUDE} and 1e{limits.MAGNITUDE}")


def check_root(exponent: sp.Expr) -> None:
    """To raise a number to the power p/q, SymPy may raise it to a power near q."""
    if exponent.is_Rational and exponent.q > _DEEPEST_ROOT:
        raise InputError("this exponent has too many digits: the limit is 5 decimals")


def _too_large() -> InputError:
    return InputError(f"this number is too large to write exactly: the limit is {limits.DIGITS:,} digits")


def _digits(expr: sp.Expr) -> float:
    numbers = [expr] if expr.is_Rational else expr.atoms(sp.Rational)
    return max((math.log10(max(abs(number.p), number.q)) for number in numbers), default=0)


def _size(number: sp.Expr) -> float:
    """The absolute value of a finite number, and 0 for anything else."""
    return abs(complex(number)) if number.is_number and number not in (sp.oo, -sp.oo) else 0.0


def _height(expr: sp.Basic) -> int:
    heights = [_height(part) for part in expr.args]
    return max(heights[0], heights[1] + 1) if expr.is_Pow else max(heights, default=0)


def _is_real(number: sp.Expr) -> bool:
    try:
        return bool(number.evalf(15, maxn=30, chop=number.has(sp.I)).is_extended_real)
    except (ValueError, TypeError, ArithmeticError):
        return False


def _check_power(base: sp.Expr, exponent: sp.Expr) -> None:
    limits.check(_height(exponent) + 1, limits.TOWER, "exponents one inside another")
    if base is sp.E:
        return _check_call(sp.exp, (exponent,))
    for cases in exponent.atoms(sp.Piecewise):
        for branch, _ in cases.args:
            _check_power(base, branch)
    # SymPy multiplies the exponents of a power of a power, and later stages split 2^(x + 5) in two.
    size = max(_size(term.as_coeff_Mul()[0] if term.free_symbols else term) for term in sp.Add.make_args(exponent))
    inner = max((_size(power.exp) for power in base.atoms(sp.Pow)), default=1)
    if size * max(inner, 1) > limits.EXPONENT:
        raise InputError(f"this exponent is too large: the limit is {limits.EXPONENT:,}")
    coefficient = base if base.is_number else base.as_coeff_Mul()[0]
    if size * _digits(coefficient) > limits.DIGITS:
        raise _too_large()
    if coefficient.is_Rational and abs(coefficient) not in (0, 1):
        check_root(exponent)
    if not exponent.is_Integer and _digits(base) + _digits(exponent) > _LARGEST_ROOT_DIGITS:
        raise InputError(f"a root of so large a number is past the limit of {_LARGEST_ROOT_DIGITS} digits")


def _check_call(build: Callable[..., sp.Expr], arguments: tuple[sp.Expr, ...]) -> None:
    sizes = [_size(argument) for argument in arguments]
    if build is sp.sqrt:
        _check_power(arguments[0], sp.S.Half)
    elif build is sp.exp:
        for term in sp.Add.make_args(arguments[0]):
            weight, rest = term.as_coeff_Mul()
            if isinstance(rest, sp.log):
                _check_power(rest.args[0], weight)
    elif build is sp.besseli or (isinstance(build, type) and issubclass(build, special.Special)):
        _check_special(build, arguments)
    elif build is sp.binomial:
        if min(sizes[1], abs(sizes[0] - sizes[1]) if arguments[0].is_Integer else math.inf) > 3 * limits.DIGITS:
            raise _too_large()
        if arguments[1].is_number and not arguments[1].is_Integer:
            _check_call(sp.gamma, arguments)
    elif build in (sp.factorial, sp.gamma, sp.loggamma, beta) and sum(sizes) > _LARGEST_FACTORIAL:
        raise _too_large()
    if build not in (sp.log, sp.Abs) and max(sizes) > 10.0**limits.MAGNITUDE:
        raise InputError(f"this argument is too large: the limit is 1e{limits.MAGNITUDE}")


def _check_special(function: Any, arguments: tuple[sp.Expr, ...]) -> None:
    largest = _LARGEST_AMPLITUDE if function in _MARCUM else _LARGEST_SHAPE
    if function not in (special.Q, special.Qinv) and max(map(_size, arguments)) > largest:
        raise InputError(f"an argument of this function is too large: the limit is {largest:,}")
    *shape, last = arguments
    if function is sp.besseli and last.could_extract_minus_sign():
        _check_power(last, shape[0])  # SymPy takes the sign out as a power.
    lo, hi = (0, 1) if issubclass(function, special.Quantile) else getattr(function, "domain", (-sp.oo, sp.oo))
    if (
        any(part.is_negative for part in arguments[: getattr(function, "shapes", 0)])
        or last.is_number
        and not lo <= last <= hi
    ):
        raise InputError("this is outside the function's domain")
