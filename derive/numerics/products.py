"""Laws of several numbers that are built from simpler ones."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from derive.numerics.counts import TableLaw


class Components:
    """A vector of independent scalars."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts, self.discrete = parts, all(part.discrete for part in parts)

    def factors(self) -> list[tuple[Any, int]]:
        return [(part, 1) for part in self.parts]

    def each(self, function: Callable[[Any], Any]) -> list[Any]:
        return [function(part) for part in self.parts]

    def log_density(self, x: Any) -> Any:
        return sum(part.log_density(np.asarray(x)[..., place]) for place, part in enumerate(self.parts))

    def sample(self, rng: Any, count: int) -> Any:
        return np.stack([part.sample(rng, count) for part in self.parts], -1)


class CellCounts:
    """A multinomial law. Its likelihood ratio is that of the trials, each of which is a factor."""

    discrete = True

    def __init__(self, trials: float, shares: Sequence[float]) -> None:
        self.trials, self.shares = round(trials), np.array(shares, float)
        self.trial = TableLaw(range(len(shares)), shares)

    def factors(self) -> list[tuple[Any, int]]:
        return [(self.trial, self.trials)]

    def log_density(self, x: Any) -> Any:
        x = np.asarray(x, float)
        logs = special.gammaln(self.trials + 1) + (special.xlogy(x, self.shares) - special.gammaln(x + 1)).sum(-1)
        return np.where((x.sum(-1) == self.trials) & ((x >= 0) & (x == np.rint(x))).all(-1), logs, -np.inf)

    def sample(self, rng: Any, count: int) -> Any:
        return rng.multinomial(self.trials, self.shares, count).astype(float)

    def outcomes(self, most: int) -> Any:
        """Every way to share out the trials, or None if there are more than `most` numbers in them."""
        bars, places = len(self.shares) - 1, self.trials + len(self.shares) - 1
        if special.comb(places, bars) * bars > most:
            return None
        return np.diff(list(combinations(range(places), bars)), prepend=-1, append=places) - 1.0


class VectorMixture:
    """A mixture of vectors, or of complex numbers."""

    def __init__(self, weights: Sequence[float], parts: Sequence[Any]) -> None:
        self.shares = [(weight, part) for weight, part in zip(weights, parts, strict=True) if weight > 0]
        self.discrete = parts[0].discrete

    @np.errstate(all="ignore")
    def log_density(self, x: Any) -> Any:
        return reduce(np.logaddexp, (np.log(weight) + part.log_density(x) for weight, part in self.shares))

    def sample(self, rng: Any, count: int) -> Any:
        weights = np.array([weight for weight, _ in self.shares])
        draws = np.stack([part.sample(rng, count) for _, part in self.shares])
        return draws[rng.choice(len(weights), count, p=weights / weights.sum()), np.arange(count)]


class Samples:
    """Independent samples. The law of one is `law_at` of its entries in the `columns`.

    A sample lies along `axes` axes of its own, which come after the axis of samples.
    """

    def __init__(self, law_at: Callable[..., Any], count: float, columns: Sequence[Any] = (), axes: int = 0) -> None:
        self.law_at, self.count, self.axes = law_at, int(count), axes
        self.columns = [np.broadcast_to(column, self.count) for column in columns]

    @cached_property
    def groups(self) -> list[tuple[Any, Any]]:
        """Each distinct law, and the samples that have it."""
        if not self.columns:
            return [(self.law_at(), slice(None))]
        table = np.column_stack(self.columns)
        rounded = np.round(table / np.maximum(abs(table).max(0), 1e-300), 13)
        group = np.unique(rounded + 0.0, axis=0, return_inverse=True)[1].ravel()
        members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
        return [(self.law_at(*table[places[0]]), places) for places in members]

    @property
    def discrete(self) -> bool:
        return self.groups[0][0].discrete

    def counted(self) -> list[tuple[Any, int]]:
        """Each distinct law, and how many samples have it."""
        return [(law, len(places) if self.columns else self.count) for law, places in self.groups]

    def factors(self) -> list[tuple[Any, int]]:
        return self.counted()

    def each(self, function: Callable[[Any], Any]) -> list[Any]:
        """The function of each sample's law in turn."""
        results, group = [function(law) for law, _ in self.groups], np.zeros(self.count, int)
        for number, (_, places) in enumerate(self.groups):
            group[places] = number
        return [results[number] for number in group]

    def log_density(self, x: Any) -> Any:
        own = (slice(None),) * self.axes
        return sum(law.log_density(np.asarray(x)[..., places, *own]).sum(-1) for law, places in self.groups)

    def sample(self, rng: Any, count: int) -> Any:
        draws = [law.sample(rng, count * size) for law, size in self.counted()]
        joined = np.concatenate([draw.reshape(count, -1, *draw.shape[1:]) for draw in draws], axis=1)
        order = np.concatenate([np.arange(self.count)[places] for _, places in self.groups])
        return joined[:, np.argsort(order)]


class ComponentSamples(Samples):
    """Samples of a vector of independent scalars, where each component of each sample is a factor."""

    def factors(self) -> list[tuple[Any, int]]:
        return [(part, count * times) for law, count in self.counted() for part, times in law.factors()]
