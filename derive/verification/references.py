"""Probabilities of events under the raw laws: by integration, by enumeration or by simulation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from derive.evaluation.floats import Scope, Unresolved
from derive.model.problem import ProblemRecord
from derive.verification.joint import Product, observation_law, sample_count, sample_laws
from derive.verification.laws import Law, distinct
from derive.verification.mesh import NEGLIGIBLE, NODES, Mesh, approaches, changes, spread

_LEVELS = np.array([1.3e-6, 0.0011, 0.037, 0.17, 0.33, 0.47, 0.61, 0.79, 0.943, 0.9987, 1 - 1.7e-6])
_MOST_OUTCOMES = 400_000
_MOST_NUMBERS = 4_000_000


@dataclass(frozen=True)
class Points:
    """Observations, one a row."""

    x: Any
    laws: Sequence[Law]

    @cached_property
    def logs(self) -> Any:
        """The log densities, a row for each hypothesis."""
        return np.array([law.log_density(self.x) for law in self.laws])

    @property
    def ratio(self) -> Any:
        return self.logs[1] - self.logs[0]

    @cached_property
    def noise(self) -> Any:
        """How far a difference of log densities may be off through rounding, that of x included."""
        signs = np.random.default_rng(0).choice([-1, 1], self.x.shape)
        finite = np.isfinite(self.logs)
        noise = sum(law.blur for law in self.laws) + 1e-14 * np.abs(np.where(finite, self.logs, 0)).sum(axis=0)
        for step in (2e-15, -2e-15):
            moved = Points(self.x * (1 + step * signs), self.laws).logs
            noise = noise + np.where(moved == self.logs, 0, np.abs(moved - self.logs)).sum(axis=0)
        return noise


Label = Callable[[Points], Any]


class Reference(ABC):
    method: str
    missing: Any
    """For each hypothesis, the probability that is not accounted for."""
    faithful = True
    """Whether any event can be measured, and not only those that depend on the likelihood ratios."""

    def __init__(self, laws: Sequence[Law], x: Any) -> None:
        self.laws, self.points = laws, Points(x, laws)
        self.tails: dict[bytes, tuple[Any, Any]] = {}
        """The bounds on P(L >= gamma) that have been found. Several questions often ask for the same."""

    @abstractmethod
    def shares(self, label: Label, count: int) -> Any:
        """The probability of each label below `count`, a row for each hypothesis. `count` itself means unknown."""

    def consult(self, trial: Any) -> None:  # noqa: B027 (most references need nothing of the module)
        """A chance to take from the trial's module what is too costly to find here, once that is confirmed."""

    def shares_between(self, borders: Sequence[Label], label: Label, count: int) -> Any:
        """`shares`, for a label that changes only where one of the `borders` is 0, however close together."""
        return self.shares(label, count)

    @abstractmethod
    def _typical(self) -> Any: ...

    @cached_property
    def typical(self) -> Points:
        """A few observations from all over each law, at which the densities are well known."""
        points = Points(self._typical(), self.laws)
        return Points(points.x[points.noise < 1e-4 + 2 * sum(law.blur for law in self.laws)], self.laws)

    def bounds(self, low: Any, high: Any) -> tuple[Any, Any]:
        """The range in which a true probability lies, from the least and the greatest estimate."""
        blur = sum(law.blur for law in self.laws)
        error = 2 * self.missing[:, None] + 1e-12 + 1e-2 * blur
        rounding = 1e-7 + 2 * blur
        low, high = (low - rounding * np.minimum(low, 1), high + rounding * np.minimum(high, 1))
        return np.maximum(low - error, 0), np.minimum(high + error, 1)

    def above(self, score: Label, least: Any, greatest: Any) -> tuple[Any, Any]:
        """Bounds on P(score >= level) for levels that are known to lie between `least` and `greatest`."""
        levels, places = np.unique(np.concatenate([greatest, least]), return_inverse=True)

        def label(points: Points) -> Any:
            scores = score(points)
            return np.where(np.isnan(scores), len(levels) + 1, np.searchsorted(levels, scores, side="right"))

        shares = self.shares(label, len(levels) + 1)
        tails = np.cumsum(shares[:, -2:0:-1], axis=1)[:, ::-1]
        low, high = np.split(tails[:, places], 2, axis=1)
        return self.bounds(low, high + shares[:, -1:])


def _totals(labels: Any, masses: Any, count: int) -> Any:
    return np.array([np.bincount(labels, row, count + 1) for row in masses])


class Line(Reference):
    """One continuous observation. `laws` take it in the shape of the problem's data, `scalars` as a number."""

    method = "numeric integration"

    def __init__(self, laws: Sequence[Law], scalars: Sequence[Law], axes: int, thorough: bool) -> None:
        self._shape = (-1, *[1] * axes)
        edges = np.concatenate([law.edges() for law in scalars])
        self._mesh = Mesh(lambda x: Points(x, scalars).logs, edges, parts=48 if thorough else 1)
        if not self._mesh.masses.any(axis=1).all():
            raise Unresolved("a density could not be integrated")
        self.missing = self._mesh.missing
        super().__init__(laws, spread(self._mesh.lo, self._mesh.hi, NODES).reshape(self._shape))

    def shares(self, label: Label, count: int) -> Any:
        return self._shares_from(self.points, label, count)

    def shares_between(self, borders: Sequence[Label], label: Label, count: int) -> Any:
        x = self.points.x.ravel()
        x = np.unique(np.concatenate([x, *(approaches(self._on_the_line(border), x) for border in borders)]))
        return self._shares_from(Points(x.reshape(self._shape), self.laws), label, count)

    def within(self, ends: Any, slacks: Any) -> tuple[Any, Any]:
        """Bounds on the probability, under each law, of intervals whose rising ends are known to within `slacks`."""
        outward = slacks * (-1) ** np.arange(1, len(ends) + 1)
        low, high = (
            np.diff(self._mesh.below(ends + side * outward))[:, ::2].sum(axis=1, keepdims=True) for side in (-1, 1)
        )
        return tuple(bound[:, 0] for bound in self.bounds(low, high))

    def _on_the_line(self, label: Label) -> Callable[[Any], Any]:
        return lambda x: label(Points(x.reshape(self._shape), self.laws))

    def _shares_from(self, points: Points, label: Label, count: int) -> Any:
        labels = label(points)
        lo, hi, after = changes(self._on_the_line(label), points.x.ravel(), labels)
        # A change is known only to within its bracket, and to within the rounding of x.
        ends = np.column_stack([lo - 1e-15 * np.abs(lo), hi + 1e-15 * np.abs(hi)]).ravel()
        masses = np.diff(self._mesh.below(np.append(np.maximum.accumulate(ends), np.inf)), prepend=0)
        return _totals(np.append(labels[0], np.column_stack([np.full(len(lo), count), after])), masses, count)

    def _typical(self) -> Any:
        levels = _LEVELS if len(self.laws) < 5 else _LEVELS[2::3]
        return np.array([self._mesh.quantiles(levels, law) for law in range(len(self.laws))]).reshape(self._shape)


class Outcomes(Reference):
    """Every outcome of independent discrete factors. Those with the same likelihood ratios are kept as one."""

    method = "summation"

    def __init__(self, laws: Sequence[Law], factors: Sequence[Sequence[Law]], axes: int) -> None:
        x, masses, spent = np.empty((1, 0)), np.ones((len(laws), 1)), 0
        logs = np.zeros_like(masses)
        listed: dict[tuple[Law, ...], Points] = {}
        for place, factor in enumerate(map(tuple, factors)):
            if factor not in listed:
                listed[factor] = Points(distinct(np.concatenate([law.points() for law in factor])), factor)
            values = listed[factor]
            size = len(x) * len(values.x)
            if spent + size * (len(factors) - place) > _MOST_OUTCOMES:
                raise Unresolved("there are too many outcomes to list")
            spent += size
            masses = (masses[:, :, None] * np.nan_to_num(np.exp(values.logs))[:, None]).reshape(len(laws), -1)
            logs = (logs[:, :, None] + values.logs[:, None]).reshape(len(laws), -1)
            kept = np.flatnonzero((masses > NEGLIGIBLE).any(axis=0))
            masses = masses[:, kept]
            if size > 4000 and len(factors) > 1:
                kept, masses = self._merged(kept, logs[:, kept], masses)
            earlier, latest = np.divmod(kept, len(values.x))
            x, logs = np.column_stack([x[earlier], values.x[latest]]), logs[:, kept]
        self._masses, self.missing = masses, np.abs(1 - masses.sum(axis=1))
        if self.missing.max() > 0.01:
            raise Unresolved("a mass function could not be summed")
        super().__init__(laws, x if axes else x[:, 0])

    def _merged(self, kept: Any, logs: Any, masses: Any) -> tuple[Any, Any]:
        self.faithful = False
        relative = np.maximum(logs - logs.max(axis=0), -1e4)
        keys = np.round(np.cos(3.0 * np.arange(len(logs))) @ relative, 10)
        _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
        return kept[first], _totals(groups, masses, len(first) - 1)

    def shares(self, label: Label, count: int) -> Any:
        return _totals(label(self.points), self._masses, count)

    def _typical(self) -> Any:
        if len(self.points.x) <= 24:
            return self.points.x
        places = [np.searchsorted(np.cumsum(row), _LEVELS * row.sum()) for row in self._masses]
        return self.points.x[np.unique(places)]


class Simulation(Reference):
    """Seeded draws from each law."""

    method = "simulation"

    def __init__(self, laws: Sequence[Law], size: int, thorough: bool) -> None:
        if size > _MOST_NUMBERS / 2:
            raise Unresolved("an observation is too large to draw")
        cost = size * len(laws) ** 2 / 4
        self.draws = int(np.clip(60_000 / cost, min(200, max(1, 400_000 / cost)), 8000))
        # A first look may raise a false alarm once in 1e5 tries, the thorough one that confirms it once in 1e13.
        self.surprise = 30 if thorough else 10
        self.draws = max(self.draws, min(30 * self.draws, int(_MOST_NUMBERS / cost))) if thorough else self.draws
        random = np.random.default_rng(thorough)
        self.missing = np.array([law.missing for law in laws])
        super().__init__(laws, np.concatenate([law.draw(random, (self.draws,)) for law in laws]))

    def shares(self, label: Label, count: int) -> Any:
        labels = label(self.points).reshape(len(self.laws), -1)
        return np.array([np.bincount(row, minlength=count + 1) for row in labels]) / self.draws

    def bounds(self, low: Any, high: Any) -> tuple[Any, Any]:
        """Clopper and Pearson's limits."""
        draws, chance = self.draws, np.exp(-self.surprise)

        def least(share: Any) -> Any:
            hits = np.rint(share * draws)
            return np.nan_to_num(special.betaincinv(hits, draws - hits + 1, chance))

        return super().bounds(least(low), 1 - least(1 - high))

    def _typical(self) -> Any:
        each = self.points.x.reshape(len(self.laws), self.draws, *self.points.x.shape[1:])
        return np.concatenate(each[:, : max(2, 20 // len(self.laws))])


def reference_for(problem: ProblemRecord, scope: Scope, thorough: bool = False) -> Reference:
    """The most exact reference that is cheap at these values."""
    first, count = problem.hypotheses[0], sample_count(problem, scope)
    size = count * (first.dimension or 1)
    if size > _MOST_NUMBERS:
        raise Unresolved("an observation is too large to draw")
    laws = [observation_law(problem, law, scope) for law in problem.hypotheses]
    if problem.draws:
        from derive.verification.random import TwoStages

        return TwoStages(laws, size, thorough)
    axes = problem.samples is not None
    with suppress(Unresolved):
        if first.dimension is None and not first.complex and count <= (100 if first.discrete else 1):
            each = [
                sample_laws(problem, law, scope) if axes else [whole]
                for law, whole in zip(problem.hypotheses, laws, strict=True)
            ]
            factors = list(zip(*each, strict=True))
            return Outcomes(laws, factors, axes) if first.discrete else Line(laws, factors[0], axes, thorough)
        products = [law.parts for law in laws if isinstance(law, Product) and law.discrete and not axes]
        if len(products) == len(laws):
            return Outcomes(laws, list(zip(*products, strict=True)), axes=1)
    return Simulation(laws, size, thorough)
