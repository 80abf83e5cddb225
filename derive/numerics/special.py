"""Tail probabilities and their inverses, accurate far into both tails. Scalars give a Python float."""

from typing import Any

import numpy as np
from scipy import special

from derive.numerics.gamma import gamma_p, gamma_p_inverse, gamma_q, gamma_q_inverse, plain
from derive.numerics.marcum import marcum_p, marcum_p_inverse, marcum_q, marcum_q_inverse

__all__ = [
    "gamma_p",
    "gamma_p_inverse",
    "gamma_q",
    "gamma_q_inverse",
    "marcum_p",
    "marcum_p_inverse",
    "marcum_q",
    "marcum_q_inverse",
    "q",
    "q_inverse",
]


def q(z: Any) -> Any:
    """The upper tail of the standard normal law."""
    return plain(special.ndtr(np.negative(z, dtype=float)))


def q_inverse(p: Any) -> Any:
    return plain(0.0 - special.ndtri(np.asarray(p, float)))
