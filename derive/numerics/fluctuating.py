"""The tails of a noncentral chi-square law whose noncentrality is gamma: Swerling's fluctuating targets."""

from typing import Any

import numpy as np
from scipy import special

from derive.numerics.gamma import plain


def fluctuating_tail(df: Any, shape: Any, scale: Any, x: Any, upper: bool) -> Any:
    """With a = df/2 and y = x/2, the law is gamma with shape a + J, where J is negative binomial. So the lower tail is
    the sum over j of y^(a + j) e^-y / Gamma(a + j + 1) times P(J <= j), and the upper is Q(a, y) plus that of P(J > j).
    """
    df, shape, scale, x = np.broadcast_arrays(df, shape, scale, x)
    found = np.where(x > 0, float(not upper), np.where(x <= 0, float(upper), np.nan))
    inside = (x > 0) & (x < np.inf)
    a, m, odds, y = df[inside] / 2, shape[inside] * 1.0, scale[inside] / 2, x[inside] / 2
    stay = odds / (1 + odds)
    # The terms peak where the Poisson weights do, or where the tail of J moves that to: at j (j + a) = y stay (j + m).
    gap = y * stay - a
    tilted = (gap + np.sqrt(gap * gap + 4 * y * stay * m)) / 2
    peak = (np.minimum if upper else np.maximum)(np.maximum(y - a, 0), tilted)
    reach = 9.5 * np.sqrt(np.maximum(np.minimum(peak + a, y), peak)) + 30
    first = np.floor(np.maximum(peak - reach, 0))
    length = int((peak + reach - first).max(initial=0)) + 1
    if length > 2_000_000:
        raise ArithmeticError("a tail of a fluctuating chi-square law has too many terms")
    total = np.zeros(len(y))
    for start in range(0, len(y), rows := 1 + 32768 // length):
        part = slice(start, start + rows)
        total[part] = fluctuating_sum(a[part], m[part], odds[part], y[part], first[part], length, upper)
    found[inside] = np.minimum(total + (special.gammaincc(a, y) if upper else 0), 1)
    return plain(found)


def running_products(start: Any, ratios: Any) -> Any:
    """Rows of numbers up to 1, from the logarithm of the first, which may underflow, and their ratios."""
    ratios[0] = np.exp(np.maximum(start, -690))
    found = np.cumprod(ratios, axis=0)
    if (start >= -690).all():
        return found
    if np.isfinite(found[-1]).all():
        root = np.exp(np.minimum(start + 690, 0) / 2)
        return found * root * root
    ratios[0] = 1
    return np.exp(start + np.cumsum(np.log(ratios), axis=0))


def fluctuating_sum(a: Any, m: Any, odds: Any, y: Any, first: Any, length: int, upper: bool) -> Any:
    """`length` terms from `first` on. Each factor follows from its neighbour's, so a term costs no special function."""
    stay, j = odds / (1 + odds), first + np.arange(length)[:, None]
    weights = running_products((a + first) * np.log(y) - y - special.gammaln(a + first + 1), y / (a + j))
    start = special.xlogy(first, stay) - m * np.log1p(odds) - special.betaln(m, first + 1) - np.log(m + first)
    masses = running_products(start, stay * (m - 1) / j + stay)
    if upper:
        last = first + length
        beyond = np.where(odds > 1, special.betaincc(m, last, 1 / (1 + odds)), special.betainc(last, m, stay))
        return np.einsum("ij,ij->j", weights[-2::-1], np.cumsum(masses[:0:-1], axis=0)) + beyond * weights.sum(axis=0)
    before = np.where(first > 0, special.betainc(m, np.maximum(first, 1), 1 / (1 + odds)), 0)
    return (weights * (before + np.cumsum(masses, axis=0))).sum(axis=0)


@np.errstate(all="ignore")
def fluctuating_q(df: Any, shape: Any, scale: Any, x: Any) -> Any:
    """The upper tail of a noncentral chi-square law whose noncentrality is gamma with this shape and scale."""
    return fluctuating_tail(df, shape, scale, x, True)


@np.errstate(all="ignore")
def fluctuating_p(df: Any, shape: Any, scale: Any, x: Any) -> Any:
    """Its lower tail."""
    return fluctuating_tail(df, shape, scale, x, False)
