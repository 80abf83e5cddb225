"""Seeded samples and reference densities from SciPy, which share nothing with the derivations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from derive.model.distributions import Named
from derive.model.problem import Values, put_values

MOST_DRAWS = 10**6


def reference_law(law: Named, values: Values) -> Any:
    from scipy import stats

    name, keywords = law.family.scipy(*(np.float64(put_values(argument, values)) for argument in law.arguments))
    return getattr(stats, name)(**keywords)


def reference_log_density(law: Named, values: Values, x: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(all="ignore"):
        reference = reference_law(law, values)
        return reference.logpmf(x) if law.discrete else reference.logpdf(x)


def draw(law: Named, values: Values, count: int, seed: int = 0) -> NDArray[np.float64]:
    """By the inverse distribution function, so that a longer sample begins with a shorter one."""
    return reference_law(law, values).ppf(np.random.default_rng(seed).random(count))
