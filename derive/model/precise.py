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


def _beta_tail(a: Number, b: Number, odds: Number, upper: bool) -> Number:
    """A tail of the beta law at odds/(1 + odds)."""
    if odds <= 0:
        return mp.mpf(upper)
    with mp.extradps(min(int(abs(mp.log10(odds))), 400)):  # Or a point near 1 would be rounded.
        return beta_lower(b, a, 1 / (1 + odds)) if upper else beta_lower(a, b, odds / (1 + odds))


def _beta_mixture(a: Number, b: Number, rate: Number, odds: Number, upper: bool, offset: float = 0) -> Number:
    """Poisson weights at j times tails of Beta(a + j, b), summed over j = offset, offset + 1, .. as the tails grow."""
    if rate == 0:
        return _beta_tail(a, b, odds, upper) * (offset == 0)
    if odds <= 0:
        return mp.mpf(upper) * (mp.erf(mp.sqrt(rate)) if offset else 1)
    y = odds / (1 + odds)
    half = (rate * y - a) / 2
    peak = (max if upper else min)(rate, half + mp.sqrt(half**2 + (a + b) * rate * y))
    margin = 30 + mp.mp.dps + 4 * mp.sqrt(mp.mp.dps * peak)
    first, last = int(max(0, peak - margin)), int(peak + margin)
    j = mp.mpf(offset) + (first if upper else last)
    weight = mp.exp(j * mp.log(rate) - rate - mp.loggamma(j + 1))
    constant = mp.loggamma(a + b + j) - mp.loggamma(a + j + 1) - mp.loggamma(b)
    step = mp.exp((a + j) * mp.log(y) - b * mp.log1p(odds) + constant)
    tail, total = _beta_tail(a + j, b, odds, upper), mp.mpf(0)
    for _ in range(first, last):
        total += weight * tail
        if upper:
            tail, step, weight, j = tail + step, step * y * (a + b + j) / (a + j + 1), weight * rate / (j + 1), j + 1
        else:
            step *= (a + j) / (y * (a + b + j - 1))
            tail, weight, j = tail + step, weight * j / rate, j - 1
    return total + weight * tail


def fisher_upper(df1: Number, df2: Number, f: Number) -> Number:
    return _beta_tail(df1 / 2, df2 / 2, f * df1 / df2, upper=True)


def fisher_lower(df1: Number, df2: Number, f: Number) -> Number:
    return _beta_tail(df1 / 2, df2 / 2, f * df1 / df2, upper=False)


def noncentral_fisher_upper(df1: Number, df2: Number, noncentrality: Number, f: Number) -> Number:
    return _beta_mixture(df1 / 2, df2 / 2, noncentrality / 2, f * df1 / df2, upper=True)


def noncentral_fisher_lower(df1: Number, df2: Number, noncentrality: Number, f: Number) -> Number:
    return _beta_mixture(df1 / 2, df2 / 2, noncentrality / 2, f * df1 / df2, upper=False)


def student_upper(df: Number, t: Number) -> Number:
    beyond = fisher_upper(mp.mpf(1), df, t * t) / 2
    return beyond if t >= 0 else 1 - beyond


def _tilted_chi_mean(df: Number, u: Number, function: Callable[[Number], Number]) -> Number:
    """The mean of function(R) exp(u R) for a chi variable R, by the trapezoid rule in a stretched ln(r)."""
    peak = mp.sqrt(df) * mp.exp(mp.asinh(u / (2 * mp.sqrt(df))))
    width, step, total = 1 / mp.sqrt(df + peak**2), mp.mpf(2) / mp.mp.dps, mp.mpf(0)
    for side in (1, -1):
        for place in count(side < 0):
            stretch = mp.exp(-side * place * step)
            s = width * (side * place * step + 1 - stretch) / 2
            gain = mp.expm1(s)
            term = mp.exp(df * (s - gain) - (peak * gain) ** 2 / 2) * (1 + stretch) * function(peak * (1 + gain))
            total += term
            if term <= mp.eps * total:
                break
    top = df * mp.log(peak) - peak**2 / 2 + u * peak - (df / 2 - 1) * mp.ln2 - mp.loggamma(df / 2)
    return mp.exp(top) * total * width * step / 2


def chi_mgf(df: Number, u: Number) -> Number:
    return _tilted_chi_mean(df, u, lambda r: 1)


def kummer(a: Number, b: Number, z: Number) -> Number:
    return mp.hyp1f1(a, b, z, maxterms=10**6)


def noncentral_student_upper(df: Number, delta: Number, t: Number) -> Number:
    odds, half = t * t / df, mp.mpf(0.5)
    if t * delta >= 0:
        upper = t > 0
        total = sum(_beta_mixture(half, df / 2, delta**2 / 2, odds, upper, offset) for offset in (0, 0.5)) / 2
        return total if upper else total + normal_tail(-delta)
    # Here that series alternates. The tail is the mean of Q(|t| R/sqrt(df) + |delta|), or one minus it.
    share = mp.sqrt(odds / (1 + odds))

    def scaled_tail(r: Number) -> Number:
        return normal_tail(z := r * share + abs(delta)) * mp.exp(z * z / 2)

    far = _tilted_chi_mean(df, -abs(delta) * share, scaled_tail) * mp.exp(-(delta**2) / 2 - df / 2 * mp.log1p(odds))
    return far if t > 0 else 1 - far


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
