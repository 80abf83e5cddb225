"""SciPy's compiled special functions, as the numba target's kernels call them."""

import math
from typing import Any

from derive.numerics.gamma import HUGE_SHAPE, gamma_p, gamma_p_inverse, gamma_q, gamma_q_inverse
from derive.numerics.jit import from_scipy, inlined, interpreted
from derive.numerics.logarithms import small_log_bessel


def incomplete_gamma(name: str, general: Any) -> Any:
    """SciPy's function of this name, but for a shape too large for it."""
    quick, slow = from_scipy(name, 2), interpreted(general)
    return inlined(lambda shape, z: quick(shape, z, 0) if 0 < shape < HUGE_SHAPE else slow(shape, z))


gammainc = incomplete_gamma("gammainc", gamma_p)
gammaincc = incomplete_gamma("gammaincc", gamma_q)
gammaincinv = incomplete_gamma("gammaincinv", gamma_p_inverse)
gammainccinv = incomplete_gamma("gammainccinv", gamma_q_inverse)
i0e = from_scipy("i0e", 1)
near_zero = inlined(small_log_bessel)


@inlined
def log_i0(z: float) -> float:
    return math.log(i0e(min(abs(z), 1e300), 0)) + abs(z) if abs(z) > 0.03 else near_zero(0, z)
