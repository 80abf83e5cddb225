"""Powers whose exponent is a parameter."""

from typing import Any

import numpy as np


def power_into(out: Any, base: Any, exponent: Any) -> None:
    """`np.power`, which takes twice as long as `np.sqrt` or `np.square` to do the work of either."""
    if isinstance(exponent, float) and (exponent == 0.5 or exponent == 2):
        (np.sqrt if exponent == 0.5 else np.square)(base, out=out)
    else:
        np.power(base, exponent, out=out)
