"""Bounds on divergences and moments, from the raw laws: by matrices, on a mesh, by summing, or from seeded draws."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from derive.evaluation.floats import Unresolved
from derive.verification.joint import Gaussian, Product, Repeated
from derive.verification.laws import Law, distinct
from derive.verification.mesh import NODES, WEIGHTS, Mesh, spread
from derive.verification.trial import Trial

Range = Any
"""The least and the greatest that a number can be, as an array of two."""
Function = Callable[[Any, Any], Any]
"""Of the points and of the two log densities there."""
_MOST_PARTS = 12
_MOST_NUMBERS = 400_000
_ROUNDING = np.array([-1e-9, 1e-9])


def _log_ratio(true: int) -> Function:
    return lambda x, logs: logs[true] - logs[1 - true]


def _tilted(logs: Any, s: float) -> Any:
    return np.where(np.isfinite(logs).all(axis=0), (1 - s) * logs[0] + s * logs[1], -np.inf)


class Pair:
    """Two laws of the same independent part of the data."""

    def __init__(self, laws: Sequence[Law]) -> None:
        self.laws = laws

    def logs(self, x: Any) -> Any:
        return np.array([law.log_density(x) for law in self.laws])

    def mu(self, s: float) -> Range:
        raise NotImplementedError

    def mean(self, true: int, function: Function) -> Range:
        raise NotImplementedError

    def divergence(self, true: int) -> Range:
        return self.mean(true, _log_ratio(true))

    def variance(self, true: int, function: Function | None = None) -> Range:
        """Of a function, or else of the log ratio."""
        values = function or _log_ratio(true)
        low, high = self.mean(true, values)
        found = self.mean(true, lambda x, logs: (values(x, logs) - (low + high) / 2) ** 2)
        return found - [(high - low) ** 2, 0]


class _Gaussians(Pair):
    """By the textbook's formulas in matrices."""

    def __init__(self, laws: Sequence[Gaussian]) -> None:
        super().__init__(laws)
        self.step, self.covariances = laws[1].mean - laws[0].mean, [law.covariance for law in laws]
        self.slack = _ROUNDING * (1 + 1e9 * sum(law.blur for law in laws))

    def mu(self, s: float) -> Range:
        blend = s * self.covariances[0] + (1 - s) * self.covariances[1]
        sizes = np.linalg.slogdet([blend, *self.covariances])[1] @ [1, -s, s - 1]
        return -(s * (1 - s) * self.step @ np.linalg.solve(blend, self.step) + sizes) / 2 + self.slack

    def _relative(self, true: int) -> tuple[Any, Any]:
        other = self.covariances[1 - true]
        return np.linalg.solve(other, self.covariances[true]), np.linalg.solve(other, self.step)

    def divergence(self, true: int) -> Range:
        ratio, weights = self._relative(true)
        return (np.trace(ratio) - len(ratio) + weights @ self.step - np.linalg.slogdet(ratio)[1]) / 2 + self.slack

    def variance(self, true: int, function: Function | None = None) -> Range:
        ratio, weights = self._relative(true)
        excess = ratio - np.eye(len(ratio))
        return np.trace(excess @ excess) / 2 + weights @ self.covariances[true] @ weights + self.slack


class Scalars(Pair):
    def __init__(self, laws: Sequence[Law]) -> None:
        super().__init__(laws)
        self.slack = _ROUNDING * (100 + 1e10 * sum(law.blur for law in laws))
        if laws[0].discrete:
            x = distinct(np.concatenate([law.points() for law in laws]))
            whole = np.all(x == np.rint(x)) and np.ptp(x) < _MOST_NUMBERS
            self.x = np.arange(x[0] - 1, x[-1] + 2) if whole else x
        else:
            self.edges = np.unique(np.concatenate([law.edges() for law in laws]))
            self.x = spread(self.edges[:-1], self.edges[1:], NODES)
            widths = np.diff(self.edges)
            self.width = widths[np.nanargmax(laws[0].log_density(self.x[:, 4]) + np.log(widths))]
            """That of a cell in the bulk."""

    def _nodes(self, heights: Function) -> tuple[Any, Any, Any]:
        """Points and log weights that integrate exp of each row of heights, and which lie absurdly far out or in."""
        if self.laws[0].discrete:
            return self.x, np.zeros(len(self.x)), np.zeros(len(self.x), bool)

        def at(x: Any) -> Any:
            return np.fmax(np.atleast_2d(heights(x, self.logs(x))), -np.inf)

        coarse = np.fmax(np.atleast_2d(heights(self.x.ravel(), self._coarse_logs)), -np.inf)
        scales = (coarse + np.log(np.diff(self.edges)).repeat(len(NODES))).max(axis=1, keepdims=True)
        mesh = Mesh(lambda x: at(x) - np.where(np.isfinite(scales), scales, 0), self.edges)
        widths = mesh.hi - mesh.lo
        remote = abs(np.log10(widths / self.width)) > 25
        return (
            spread(mesh.lo, mesh.hi, NODES).ravel(),
            np.log(np.outer(widths, WEIGHTS)).ravel(),
            remote.repeat(len(NODES)),
        )

    @cached_property
    def _coarse_logs(self) -> Any:
        return self.logs(self.x.ravel())

    @cached_property
    def _tilted_nodes(self) -> tuple[Any, Any, Any]:
        x, weights, remote = self._nodes(lambda x, logs: [_tilted(logs, s) for s in np.linspace(0, 1, 9)])
        return self.logs(x), weights, remote

    def mu(self, s: float) -> Range:
        logs, weights, remote = self._tilted_nodes
        terms = _tilted(logs, s) + weights
        found = np.logaddexp.reduce(terms)
        if found < -300 and self._overlap() or np.exp(terms[remote] - found).sum() > 1e-8:
            raise Unresolved("the densities overlap too little, or too far out")
        return found + self.slack * (1 + abs(np.nan_to_num(found, neginf=0)))

    def _overlap(self) -> bool:
        return bool(max(law.extent[0] for law in self.laws) < min(law.extent[1] for law in self.laws))

    def divergence(self, true: int) -> Range:
        (lo, hi), (other_lo, other_hi) = self.laws[true].extent, self.laws[1 - true].extent
        if lo < other_lo - 1e-12 * abs(other_lo) or hi > other_hi + 1e-12 * abs(other_hi):
            return np.full(2, np.inf)
        return super().divergence(true)

    def mean(self, true: int, function: Function) -> Range:
        def heights(x: Any, logs: Any) -> Any:
            """The logs of the integrand's positive and negative parts, and of the density where it is infinite."""
            values = function(x, logs)
            finite = np.where(np.isfinite(values), values, 0)
            return np.fmax(logs[true] + np.log([finite, -finite, values == np.inf]), -np.inf)

        x, weights, remote = self._nodes(heights)
        terms = np.exp(heights(x, self.logs(x)) + weights)
        above, below, infinite = terms.sum(axis=1)
        found = above - below + self.slack * (above + below + 1e-4)
        # SciPy's log densities may underflow, so an infinite value shows only that the mean may be infinite.
        if infinite > 1e-25 or not terms[0, remote].sum() <= 1e-8 * above < np.inf:
            return np.array([min(found[0], 1e30) if np.isfinite(found[0]) else 0.0, np.inf])
        return found


class _Drawn(Pair):
    """Means over seeded draws, give or take six standard errors."""

    def __init__(self, laws: Sequence[Law], scoring: Sequence[Law] = ()) -> None:
        """The `scoring` laws give the densities, up to a factor that they share."""
        super().__init__(scoring or laws)
        random = np.random.default_rng(1)
        count = min(20_000, _MOST_NUMBERS // laws[0].draw(random, (1,)).size)
        if count < 400:
            raise Unresolved("an observation is too large to draw")
        self.x = [law.draw(random, (count,)) for law in laws]
        self.drawn_logs = [self.logs(x) for x in self.x]

    @staticmethod
    def _range(values: Any) -> Range:
        if not np.isfinite(values).all():
            return np.array([-np.inf, np.inf])
        return values.mean() + np.array([-1, 1]) * (
            6 * values.std() / len(values) ** 0.5 + 20 * np.ptp(values) / len(values) + 1e-9
        )

    def mu(self, s: float) -> Range:
        logs = np.hstack(self.drawn_logs)
        shares = np.nan_to_num(2 * np.exp((1 - s) * logs[0] + s * logs[1] - np.logaddexp(*logs)))
        return np.log(np.maximum(self._range(shares) + [0, 40 / len(shares)], 0))

    def mean(self, true: int, function: Function) -> Range:
        return self._range(function(self.x[true], self.drawn_logs[true]))


def _parts(laws: Sequence[Any], varying: bool) -> list[tuple[Pair, int]]:
    """`varying` says that the samples have laws of their own."""
    if all(isinstance(law, Gaussian) for law in laws):
        return [(_Gaussians(laws), 1)]
    if all(isinstance(law, Repeated) for law in laws) and not varying:
        return [(part, count * laws[0].count) for part, count in _parts([law.law for law in laws], False)]
    if all(isinstance(law, Product) for law in laws) and not varying and len(laws[0].parts) <= _MOST_PARTS:
        pairs = Counter(zip(*(law.parts for law in laws), strict=True))
        return [(part, count * times) for pair, times in pairs.items() for part, count in _parts(pair, False)]
    one = laws[0].draw(np.random.default_rng(0), (1,))
    return [(Scalars(laws) if one.ndim == 1 and np.isrealobj(one) else _Drawn(laws), 1)]


def adding(trial: Trial) -> Callable[[Callable[[Pair], Range]], Range]:
    """A function that adds up a quantity over the independent parts of the whole observation."""
    problem = trial.problem
    varying = any(expr.has(problem.index) for law in problem.hypotheses for expr in law.expressions() if problem.index)
    parts = [(_Drawn(trial.laws, trial.reference.laws), 1)] if problem.draws else _parts(trial.laws, varying)
    return lambda quantity: sum(count * quantity(part) for part, count in parts)
