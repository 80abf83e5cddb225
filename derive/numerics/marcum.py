"""Marcum's Q-function, its complement and their inverses, for any order and far into both tails."""

from typing import Any

import numpy as np
from scipy import special

from derive.numerics.crossing import crossing
from derive.numerics.gamma import gamma_q, plain


def marcum_series(m: Any, x: Any, y: Any, upper: bool) -> Any:
    """The smaller tail of a Poisson(x) mixture of gamma laws of shape m and up, at y, as a sum of positive terms."""
    single = type(x) is float
    product, outer = x * y, x if upper else y
    # Both sums run over (xy)^k / (k! (m + 1)..(m + k)), each term fed into a running total.
    pair = 1.0
    term = total = 0.0 if upper else 1.0
    for k in range(1, 400):
        if upper:
            term = (term + pair) * outer / k
            pair = pair * product / (k * (m + k))
        else:
            pair = pair * product / (k * (m + k))
            term = term * outer / (m + k) + pair
        total = total + term
        if k % 4 == 0 and (term <= 1e-17 * total if single else (term <= 1e-17 * total).all()):
            break
    rest = np.exp(m * np.log(y) - y - x - special.gammaln(m + 1) + np.log(total))
    return rest + gamma_q(m, y) if upper else rest


def marcum_contour(m: Any, x: Any, y: Any, upper: bool) -> Any:
    """The same tail by the midpoint rule round a circle through the saddle point, with the pole's share added."""
    size = np.hypot(m, 2 * np.sqrt(x) * np.sqrt(y))
    w = 2 * (y - m - x) / (size + m + 2 * x)
    log_radius = -np.where(w > -0.5, np.log1p(w), np.log(2 * y / (m + size)))
    step = 0.55 / np.sqrt(size)
    angle = np.multiply.outer(np.arange(0.5, 19), step)
    sine, versine = np.sin(angle), 2 * np.sin(angle / 2) ** 2
    phase = m * (sine - angle) + angle
    ratio = ((w + versine) * np.cos(phase) - sine * np.sin(phase)) / ((w + versine) ** 2 + sine**2)
    integral = step / np.pi * (np.exp(-size * versine) * ratio).sum(axis=0)
    distance = np.abs(log_radius)
    pole = np.where(distance * step * size < 2 * np.pi, special.expit(-2 * np.pi * distance / step), 0.0)
    return (1 if upper else -1) * np.exp(-x * w**2 - m * (w + log_radius)) * integral + pole


@np.errstate(all="ignore")
def marcum(m: Any, a: Any, b: Any, upper: bool) -> Any:
    m, a, b = np.asarray(m, float), np.asarray(a, float), np.asarray(b, float)
    if m.ndim == a.ndim == b.ndim == 0 and 0 < b < 1e150 and 0 <= a < 1e150:
        m, x, y = float(m), float(a * a) / 2, float(b * b) / 2
        high = y > m + x
        tail = 0.0 if y == 0 else (marcum_series if m * m + 4 * x * y < 1600 else marcum_contour)(m, x, y, high)
        return float(tail if high == upper else 1 - tail)
    order = m
    m, x, y = np.broadcast_arrays(m, a * a / 2, np.maximum(b, 0) ** 2 / 2)
    high, small = y > m + x, m * m + 4 * x * y < 1600
    tail = np.where(np.isnan(m + x + y), np.nan, 0.0)
    usual = (y > 0) & np.isfinite(m + x + y)
    for method, part in ((marcum_series, usual & small), (marcum_contour, usual & ~small)):
        for side, chosen in ((True, part & high), (False, part & ~high)):
            if chosen.any():
                tail[chosen] = method(m[chosen] if order.ndim else float(order), x[chosen], y[chosen], side)
    return plain(np.where(high == upper, tail, 1 - tail))


def marcum_q(m: Any, a: Any, b: Any) -> Any:
    """Marcum's Q-function of order m."""
    return marcum(m, a, b, True)


def marcum_p(m: Any, a: Any, b: Any) -> Any:
    """1 - marcum_q(m, a, b), with the digits of small values kept."""
    return marcum(m, a, b, False)


@np.errstate(all="ignore")
def marcum_quantile(m: Any, a: Any, p: Any, upper: bool) -> Any:
    m, a, p = np.asarray(m, float), np.asarray(a, float), np.asarray(p, float)

    def solved(side: bool, tail: Any) -> Any:
        sign = -1 if side else 1
        target = sign * special.ndtri(tail)
        return crossing(lambda b: sign * special.ndtri(marcum(m, a, b, side)), target, 0.0, np.inf, slack=1e-15)[1]

    # Each target is met on its smaller tail, which holds all the digits.
    small, b = p <= 0.5, np.nan
    if small.any():
        b = np.where(small, solved(upper, np.where(small, p, 0.5)), b)
    if not small.all():
        b = np.where(small, b, solved(not upper, np.where(small, 0.5, 1 - p)))
    return plain(np.where((p >= 0) & (p <= 1), np.where(p == (0 if upper else 1), np.inf, b), np.nan))


def marcum_q_inverse(m: Any, a: Any, p: Any) -> Any:
    """The b at which marcum_q(m, a, b) is p."""
    return marcum_quantile(m, a, p, True)


def marcum_p_inverse(m: Any, a: Any, p: Any) -> Any:
    """The b at which marcum_p(m, a, b) is p."""
    return marcum_quantile(m, a, p, False)
