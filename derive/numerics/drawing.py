"""Many seeded draws at once. With one seed, a law that is only shifted or scaled gives draws that are too."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special


def named_draws(name: str, random: Any, shape: tuple[int, ...], **arguments: Any) -> Any:
    from scipy import stats

    whole = {
        word: np.rint(value).astype(int) for word, value in arguments.items() if word in ("n", "M", "N", "low", "high")
    }
    return getattr(stats, name).rvs(size=shape, random_state=random, **arguments | whole)


def mixed_draws(random: Any, weights: Any, parts: Sequence[Any]) -> Any:
    chosen = (random.random((*parts[0].shape, 1)) > np.cumsum(weights, axis=-1)[..., :-1]).sum(axis=-1)
    return np.take_along_axis(np.array(parts), chosen[None], 0)[0]


def tabulated_draws(law: Any, random: Any, shape: tuple[int, ...]) -> Any:
    """From a table of a numeric law's quantiles, which is far finer than any simulation can tell."""
    if law.discrete:
        masses = np.exp(law.log_density(law.points))
        return random.choice(law.points, shape, p=masses / masses.sum())
    odds = np.linspace(-16, 16, 1601)
    return np.interp(special.logit(random.random(shape)), odds, law.quantile(special.expit(odds)))
