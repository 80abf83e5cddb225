"""Marcum's Q-function, its complement and their inverses, for any order and far into both tails."""

import math
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.crossing import tail_quantile
from derive.numerics.gamma import gamma_q, plain
from derive.numerics.guards import everywhere


def marcum_series(m: Any, x: Any, y: Any, upper: bool) -> Any:
    """The smaller tail of a Poisson(x) mixture of gamma laws of shape m and up, at y, as a sum of positive terms."""
    product, outer = x * y, x if upper else y
    # Both sums run over (xy)^k / (k! (m + 1)..(m + k)), each term fed into a running total.
    pair, term = product * 0 + 1, product * 0 + (not upper)
    total = term + 0
    for k in range(1, 400):
        if upper:
            term += pair
        term *= outer
        term *= 1 / (k if upper else m + k)
        pair *= product
        pair *= 1 / (k * (m + k))
        if not upper:
            term += pair
        total += term
        if k % 6 == 0 and everywhere(term <= 1e-17 * total):
            break
    rest = np.exp(m * np.log(y) - y - x - special.gammaln(m + 1) + np.log(total))
    return rest + gamma_q(m, y) if upper else rest


def marcum_polynomial(m: float, x: float, y: Any, top: float, upper: bool) -> Any:
    """Either tail for many y up to `top` but one m and x, whose series is a polynomial in y."""
    peak = max(math.sqrt(x * top), 0.0 if upper else top)
    k = np.arange(peak + 10 * math.sqrt(peak) + 25)
    poisson = (special.gammainc if upper else special.gammaincc)(k + 1, x)
    logs = k * math.log(top) - special.gammaln(m + k + 1) + np.log(poisson)
    largest = logs.max()
    coefficients = np.exp(logs[: np.flatnonzero(logs > largest - 39)[-1] + 1] - largest).tolist()
    share, total = y / top, np.full(y.shape, coefficients.pop())
    for coefficient in reversed(coefficients):
        total *= share
        total += coefficient
    rest = np.exp(m * np.log(y) - y + largest + np.log(total))
    return np.minimum(rest + gamma_q(m, y) if upper else rest, 1.0)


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
    x: Any
    y: Any
    tail: Any
    m, a, b = np.asarray(m, float), np.asarray(a, float), np.asarray(b, float)
    if m.ndim == a.ndim == b.ndim == 0 and 0 < b < 1e150 and 0 <= a < 1e150:
        m, x, y = float(m), float(a * a) / 2, float(b * b) / 2
        high = y > m + x
        tail = 0.0 if y == 0 else (marcum_series if m * m + 4 * x * y < 1600 else marcum_contour)(m, x, y, high)
        return float(tail if high == upper else 1 - tail)
    if m.ndim == a.ndim == 0 and b.size > 32 and m <= 200 and 0.1 < a < 24:
        x, y = float(a * a) / 2, np.maximum(b, 0) ** 2 / 2
        top = max(y.max(), 1.0)
        if top * (x if upper else max(x, top)) < 150**2 and top < 400:
            return marcum_polynomial(float(m), x, y, top, upper)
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


def marcum_q_inverse(m: Any, a: Any, p: Any) -> Any:
    """The b at which marcum_q(m, a, b) is p."""
    return tail_quantile(lambda b, upper: marcum(m, a, b, upper), p, True)


def marcum_p_inverse(m: Any, a: Any, p: Any) -> Any:
    """The b at which marcum_p(m, a, b) is p."""
    return tail_quantile(lambda b, upper: marcum(m, a, b, upper), p, False)
