"""Tail probabilities and their inverses in mpmath's arbitrary precision, for `evalf`."""

from collections.abc import Callable
from itertools import count
from typing import Any

import mpmath as mp

Number = Any

_MOST_WIDENINGS = 60
_LARGE_SHAPE = 10**7


def normal_tail(z: Number) -> Number:
    return mp.erfc(z / mp.sqrt(2)) / 2


def _series(ratio: Callable[[int], Number]) -> Number:
    """1 + r(0) + r(0) r(1) + .., for positive terms that end by falling."""
    term = total = mp.mpf(1)
    for k in count():
        term *= ratio(k)
        total += term
        if term <= mp.eps * total:
            break
    return total


def _gamma_integral(a: Number, z: Number, side: int) -> Number:
    """The tail on the side of z away from the mode, for a shape whose series would take about sqrt(a) terms."""
    with mp.extradps(int(mp.log10(a)) + 3):
        width = side * z / (mp.sqrt(a) + abs(z - a + 1))

        def relative(u: Number) -> Number:
            return mp.exp((a - 1) * mp.log1p(max(u * width / z, -1)) - u * width)

        # The density is log-concave, so it falls at least exponentially in these widths.
        ends = [0, *(2**power for power in range(int(mp.log(2 * mp.mp.prec, 2)) + 1))]
        return mp.exp((a - 1) * mp.log(z) - z - mp.loggamma(a)) * abs(width) * mp.quad(relative, ends)


def gamma_lower(a: Number, z: Number) -> Number:
    if z <= 0:
        return mp.mpf(0)
    if z > a + 1:
        return 1 - gamma_upper(a, z)
    if a > _LARGE_SHAPE and z > a / 2:
        return _gamma_integral(a, z, -1)
    return mp.exp(a * mp.log(z) - z - mp.loggamma(a + 1)) * _series(lambda k: z / (a + k + 1))


def gamma_upper(a: Number, z: Number) -> Number:
    if z <= a + 1:
        return 1 - gamma_lower(a, z)
    if a > _LARGE_SHAPE and z < 2 * a:
        return _gamma_integral(a, z, 1)
    if a < 100:
        return mp.gammainc(a, z, mp.inf, regularized=True)
    # mpmath's series can fail for a large shape, so step the shape down instead.
    term, total = mp.exp((a - 1) * mp.log(z) - z - mp.loggamma(a)), mp.mpf(0)
    while a >= 100 and term > mp.eps * total:
        total, term, a = total + term, term * (a - 1) / z, a - 1
    return total + (gamma_upper(a, z) if a < 100 else 0)


def beta_lower(a: Number, b: Number, z: Number) -> Number:
    if not 0 < z < 1:
        return mp.mpf(z >= 1)
    if z > (a + 1) / (a + b + 2):
        return 1 - beta_lower(b, a, 1 - z)
    front = a * mp.log(z) + b * mp.log1p(-z) + mp.loggamma(a + b) - mp.loggamma(a + 1) - mp.loggamma(b)
    return mp.exp(front) * _beta_fraction(a, b, z)


def _beta_fraction(a: Number, b: Number, z: Number) -> Number:
    """The continued fraction, by Lentz's method. The power series can take millions of terms where this takes tens."""
    upper, lower = mp.mpf(1), 1 / (1 - (a + b) * z / (a + 1))
    value = lower
    for m in count(1):
        even = m * (b - m) * z / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * z / ((a + 2 * m) * (a + 2 * m + 1))
        before = value
        for term in (even, odd):
            upper, lower = 1 + term / upper, 1 / (1 + term * lower)
            value *= upper * lower
        if abs(value - before) <= 16 * mp.eps * value:
            break
    return value


def _marcum(m: Number, a: Number, b: Number, upper: bool) -> Number:
    """A Poisson mixture of gamma tails, summed in the order in which the tails grow."""
    rate, z = a * a / 2, b * b / 2
    if rate == 0 or b <= 0:
        return gamma_upper(m, z * (b > 0)) if upper else gamma_lower(m, z * (b > 0))
    # The terms are log-concave, and their one peak is no wider than a Poisson law's.
    peak = (max if upper else min)(rate, mp.sqrt(m * m / 4 + rate * z) - m / 2)
    margin = 30 + mp.mp.dps + 4 * mp.sqrt(mp.mp.dps * peak)
    first, last = int(max(0, peak - margin)), int(peak + margin)
    j = first if upper else last
    weight = mp.exp(j * mp.log(rate) - rate - mp.loggamma(j + 1))
    step = mp.exp((m + j) * mp.log(z) - z - mp.loggamma(m + j + 1))
    tail, total = (gamma_upper if upper else gamma_lower)(m + j, z), mp.mpf(0)
    for j in range(first, last + 1) if upper else range(last, first - 1, -1):
        total += weight * tail
        if upper:
            tail, step, weight = tail + step, step * z / (m + j + 1), weight * rate / (j + 1)
        else:
            step *= (m + j) / z
            tail, weight = tail + step, weight * j / rate
    return total


def marcum_upper(m: Number, a: Number, b: Number) -> Number:
    return _marcum(m, a, b, upper=True)


def marcum_lower(m: Number, a: Number, b: Number) -> Number:
    return _marcum(m, a, b, upper=False)


def invert(tail: Callable[[Number], Number], p: Number, guess: float, slope: int, positive: bool) -> Number:
    """The z with `tail(z) = p`, from a floating-point guess; on a log scale where z is positive."""
    if not 0 < p < 1:
        return mp.nan
    expand = mp.exp if positive else mp.mpf
    start = mp.log(guess) if positive and guess > 0 else mp.mpf(guess)
    start = start if mp.isfinite(start) else mp.mpf(0)

    def excess(u: Number) -> Number:
        return slope * (mp.log(tail(expand(u))) - mp.log(p))

    def beyond(side: int) -> Number:
        width = mp.mpf(2) ** -40 * (1 + abs(start))
        for _ in range(_MOST_WIDENINGS):
            if side * excess(start + side * width) >= 0:
                return start + side * width
            width *= 4
        raise ArithmeticError("the tail never reaches this probability")

    return expand(mp.findroot(excess, (beyond(-1), beyond(1)), solver="anderson", verify=False))
