"""Logarithms of functions that overflow. Callers silence NumPy's warnings."""

import math
from typing import Any

import numpy as np
from scipy import special
from scipy.special import cython_special


def log_cosh(z: Any) -> Any:
    size = abs(z)
    if type(size) is not np.ndarray:
        return math.log1p(2 * math.sinh(size / 2) ** 2) if size < 20 else size - math.log(2)
    moderate = np.minimum(size, 20.0)
    growth = np.expm1(moderate)
    return np.log1p(growth * growth / (2 * growth + 2)) + (size - moderate)


def acosh_of_exp(z: Any) -> Any:
    """acosh(exp(z)), which undoes `log_cosh`; 0 for a negative z."""
    if type(z) is float:
        return z + math.log1p(math.sqrt(-math.expm1(-2 * z))) if z > 0 else 0.0
    z = np.maximum(z, 0.0)
    return z + np.log1p(np.sqrt(-np.expm1(-2 * z)))


def log_add_exp(a: Any, b: Any) -> Any:
    """log(exp(a) + exp(b)); on arrays several times faster than `np.logaddexp`."""
    if type(a) is float and type(b) is float:
        return a + math.log1p(math.exp(b - a)) if a > b else b + math.log1p(math.exp(a - b))
    return np.maximum(a, b) + np.log1p(np.exp(np.fmin(-abs(a - b), 0.0)))


def log_sub_exp(a: Any, b: Any) -> Any:
    """log(exp(a) - exp(b))."""
    if type(a) is float and type(b) is float:
        return a + (math.log(-math.expm1(b - a)) if b - a > -0.7 else math.log1p(-math.exp(b - a)))
    gap = np.where(a == b, 0.0, b - a)
    return a + np.where(gap > -0.7, np.log(-np.expm1(gap)), np.log1p(-np.exp(gap)))


def log_sum_exp(*terms: tuple[Any, Any]) -> Any:
    """The logarithm of the sum of factor * exp(exponent) over pairs (factor, exponent), of any signs."""
    top: Any = -np.inf
    for factor, exponent in terms:
        top = np.maximum(top, np.where(factor == 0, -np.inf, exponent))
    total = sum(factor * np.exp(np.fmin(exponent - top, 0.0)) for factor, exponent in terms)
    return np.where(top == -np.inf, top, top + np.log(total))[()]


def log_bessel_i0(z: Any) -> Any:
    """The logarithm of the modified Bessel function of order 0."""
    size = abs(z)
    if type(size) is float:
        return math.log(cython_special.i0e(size)) + size if size > 0.03 else small_log_bessel(0, size)
    result = np.log(special.i0e(np.minimum(size, 1e300))) + size
    return np.where(size > 0.03, result, small_log_bessel(0, size))[()] if np.any(size <= 0.03) else result


def small_log_bessel(order: Any, z: Any) -> Any:
    """log(I(order, z) / its leading power of z), for z^2 far below the order plus 1."""
    u = z * z / (4 * (order + 1))
    return u * (1 - u / (order + 2) * (1 / 2 - 2 * u / (3 * (order + 3))))


def log_bessel_i(order: Any, z: Any) -> Any:
    """The logarithm of the modified Bessel function of the first kind, for z >= 0."""
    if type(z) is float and type(order) is not np.ndarray:
        plain = cython_special.iv(float(order), z)
        if 1e-290 < plain < 1e290:
            return math.log(plain)
        with np.errstate(all="ignore"):
            return float(log_bessel_i(order, np.float64(z)))
    # The unscaled function is twice as fast, where it does not overflow.
    moderate = np.size(z) and np.max(z) < 600
    scaled = special.iv(order, z) if moderate else special.ive(order, z)
    result = np.log(scaled) if moderate else np.log(scaled) + z
    lost = ~(scaled > 1e-290)
    if not np.any(lost):
        return result
    # Debye's expansion, for a large order or a huge z; else z is tiny, and the power series serves.
    radius = np.hypot(order, z)
    p = (order / radius) ** 2
    terms = (
        (3 - 5 * p) / 24,
        (81 + p * (-462 + 385 * p)) / 1152,
        (30375 + p * (-369603 + p * (765765 - 425425 * p))) / 414720,
        (4465125 + p * (-94121676 + p * (349922430 + p * (-446185740 + 185910725 * p)))) / 39813120,
    )
    series = sum(term / radius ** (power + 1) for power, term in enumerate(terms))
    debye = radius - order * np.arcsinh(order / z) - np.log(2 * np.pi * radius) / 2 + np.log1p(series)
    tiny = special.xlogy(order, z / 2) - special.gammaln(order + 1) + small_log_bessel(order, z)
    return np.where(lost, np.where(z * z < 1e-3 * (order + 1), tiny, np.where(z == np.inf, z, debye)), result)[()]


def log_gamma_ratio(a: Any, step: Any) -> Any:
    """log(gamma(a + step) / gamma(a)), without the cancellation of two large logarithms."""

    def stirling(z: Any) -> Any:
        w = 1 / (z * z)
        return (1 / 12 - w * (1 / 360 - w * (1 / 1260 - w / 1680))) / z

    a = np.asarray(a, float)
    b = a + step
    large = (a - 0.5) * np.log1p(step / a) + step * (np.log(b) - 1) + (stirling(b) - stirling(a))
    return np.where(np.minimum(a, b) > 30, large, special.gammaln(b) - special.gammaln(a))[()]


def log_binomial(n: Any, k: Any) -> Any:
    fewer = np.minimum(k, n - k)
    return log_gamma_ratio(n - fewer + 1, fewer) - special.gammaln(fewer + 1)


def times_log(factor: Any, logarithm: Any) -> Any:
    """A product in which 0 times an infinite logarithm is 0."""
    product = factor * logarithm
    lost = np.isnan(product)
    return np.where(lost & (factor == 0), 0.0, product)[()] if np.count_nonzero(lost) else product


def lambert_w(z: Any, branch: float) -> Any:
    """A real branch of Lambert's W. The two meet at -1/e, which rounding may overstep."""
    return np.where(z <= -1 / math.e, -1.0, special.lambertw(z, int(branch), tol=1e-15).real)[()]
