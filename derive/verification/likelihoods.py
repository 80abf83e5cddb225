"""The raw likelihood of a problem with unknown parameters, and a search of its own for parameters that raise it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp
from scipy import special

from derive.evaluation.floats import Scope, Unresolved, evaluate, log_size
from derive.model import distributions as stated
from derive.model.problem import ProblemRecord, names_in
from derive.verification.joint import law_of, observation_law

Points = dict[str, Any]
"""An array for each unknown, with an entry for each point."""

_SCALES = np.repeat([3, 1, 0.3, 0.1, 0.02, 3e-3, 3e-4, 3e-5], 24)
_MOST_NUMBERS = 2_000_000


class RawModel:
    """The hypotheses as they were stated, at given values of the known parameters."""

    def __init__(self, problem: ProblemRecord, scope: Scope) -> None:
        assert problem.composite is not None
        self.problem, self.composite = problem, problem.composite
        self.names = [symbol.name for symbol in self.composite.unknowns]
        self.known = {name: value for name, value in scope.items() if name not in self.names}
        self.random = np.random.default_rng(0)
        switches = {
            str(symbol)
            for part in self._parts(0, 1)
            for test in part.atoms(sp.Rel)
            if test.has(problem.own.index)
            for symbol in test.free_symbols
        }
        self.whole = switches.intersection(self.names)

    def _parts(self, *places: int) -> list[sp.Basic]:
        return [
            part for sample in self.composite.samples for place in places for part in sample.laws[place].expressions()
        ]

    def unknowns(self, place: int) -> list[str]:
        return [name for name in self.names if name in names_in(*self._parts(place))]

    def draw(self, place: int, point: Mapping[str, float], count: int) -> list[Any]:
        """Data sets, an array for each sample."""
        scope = {**self.known, **point}
        laws = (
            observation_law(replace(self.problem, samples=one.count), one.laws[place], scope)
            for one in self.composite.samples
        )
        return [law.draw(self.random, (count,)) for law in laws]

    def height(self, place: int, data: Sequence[Any], points: Points) -> Any:
        """The log-likelihood of one data set at each point."""
        count, total = len(next(iter(points.values()), [0])), 0.0
        for sample, x in zip(self.composite.samples, data, strict=True):
            x = x if sample.count is not None else np.asarray(x)[None]
            scope = {**self.known, self.problem.own.index.name: np.arange(float(len(x)))}
            law = sample.laws[place]
            if isinstance(law, stated.GaussianVector):
                rows = ({**scope, **{name: points[name][row] for name in points}} for row in range(count))
                total = total + np.array([_vector_height(law, at, x, self.problem.own.index.name) for at in rows])
            else:
                total = total + (
                    _log_density(law, {**scope, **{name: points[name][:, None] for name in points}}, x)
                    + np.zeros((count, 1))
                ).sum(axis=-1)
        return total

    def heights(self, place: int, data: Sequence[Any], point: Mapping[str, float]) -> Any:
        """The log-likelihood of many data sets at one point."""
        total = 0.0
        for sample, x in zip(self.composite.samples, data, strict=True):
            law, x = sample.laws[place], x if sample.count is not None else x[:, None]
            scope = {**self.known, **point, self.problem.own.index.name: np.arange(float(x.shape[1]))}
            total = total + _log_density(law, scope, x).sum(axis=-1)
        return total

    def allows(self, place: int, points: Points, slack: float = 1e-9, conditions: bool = True) -> Any:
        """Whether each point is in the closure of a hypothesis; with no slack, whether it meets the assumptions too."""
        scope, found = {**self.known, **points}, np.ones(len(next(iter(points.values()), [0])), bool)
        for fact in (*self.problem.assumptions, *[self.composite.conditions[place]] * conditions):
            if names_in(fact) & points.keys() and names_in(fact) <= scope.keys() and not fact.has(sp.Indexed):
                listed = fact.has(*self.composite.choices) and fact not in self.problem.assumptions
                found &= _holds(fact, scope, 0.0 if listed or fact in self.problem.implied and slack < 1e-10 else slack)
        return found

    def _edges(self, place: int, points: Points, count: int, edge: bool) -> list[tuple[Any, Any]]:
        """Each relation that some points are to meet exactly, and which points those are."""
        relations = [
            one for one in sp.ordered(self.composite.conditions[place].atoms(sp.Rel)) if not isinstance(one, sp.Ne)
        ]
        bounds = [one for one in (*relations, *self.problem.assume * (not edge)) if not isinstance(one, sp.Eq | sp.Ne)]
        bounds = [one for one in bounds if names_in(one) & points.keys() and names_in(one) <= {*self.known, *points}]
        chosen = self.random.integers(0, max(len(bounds), 1) * (1 if edge else 3), count)
        return [(one, True) for one in relations if isinstance(one, sp.Eq)] + [
            (one, chosen == at) for at, one in enumerate(bounds)
        ]

    def near(self, place: int, centre: Mapping[str, float], scales: Any, edge: bool = False) -> Points:
        """Points of a hypothesis round a centre. A third of them lie on its edges, or all that can with `edge`."""
        random, points = self.random, {}
        for name in (names := self.unknowns(place)):
            moves = scales * random.standard_normal(len(scales)) * (random.random(len(scales)) < 0.75)
            points[name] = np.where(
                random.random(len(scales)) < 0.6, centre[name] * np.exp(moves), centre[name] + moves
            )
            if choices := self.composite.choices.get(sp.Symbol(name, real=True)):
                points[name] = random.choice(np.array(choices, float), len(scales))
            points[name] = np.rint(points[name] + 3 * moves) if name in self.whole else points[name]
        rows = self._edges(place, points, len(scales), edge)
        free = [
            name
            for name in names
            if name not in self.whole and sp.Symbol(name, real=True) not in self.composite.choices
        ]
        points = self._projected(points, rows, free) if rows and free else points
        keep = self.allows(place, points, 1e-11)
        return {name: column[keep] for name, column in points.items()}

    def _projected(self, points: Points, rows: Sequence[tuple[sp.Rel, Any]], free: Sequence[str]) -> Points:
        """The points moved, by Newton's method, until each relation that is marked for them holds as an equality."""

        def gaps(at: Points) -> Any:
            scope = {**self.known, **at}
            return np.array(
                [np.where(marked, evaluate(one.lhs - one.rhs, scope), 0.0) + 0 * at[free[0]] for one, marked in rows]
            ).T

        for _ in range(12):
            if not np.any(np.abs(now := np.nan_to_num(gaps(points))) > 0):
                break
            units = {name: np.abs(points[name]) + 1e-3 for name in free}
            slopes = np.stack(
                [
                    (np.nan_to_num(gaps({**points, name: points[name] + 1e-7 * units[name]})) - now) / 1e-7
                    for name in free
                ],
                -1,
            )
            moves = np.einsum("pij,pj->ip", np.linalg.pinv(slopes.clip(-1e100, 1e100), 1e-9), now)
            points = points | {name: points[name] - move * units[name] for name, move in zip(free, moves, strict=True)}
            if np.abs(moves).max() < 1e-13:
                break
        return points

    def best_rival(
        self, place: int, data: Sequence[Any], centres: Sequence[Mapping[str, float]]
    ) -> tuple[float, dict[str, float]]:
        """The greatest log-likelihood that a search of the hypothesis finds, from these centres on."""
        best, size = (-np.inf, dict[str, float]()), sum(np.size(x) for x in data)
        slow = isinstance(self.composite.samples[0].laws[place], stated.GaussianVector)
        scales = _SCALES[:: max(1 + 5 * slow, size * len(_SCALES) // _MOST_NUMBERS)]
        for turn, centre in enumerate([*centres, None]):
            centre = centre or best[1]
            points = self.near(place, centre, scales) if centre else {}
            if points and len(next(iter(points.values()))):
                heights = np.nan_to_num(self.height(place, data, points), nan=-np.inf, neginf=-np.inf)
                if heights[at := int(heights.argmax())] > best[0] or not turn:
                    best = float(heights[at]), {name: float(column[at]) for name, column in points.items()}
        return best


def _holds(condition: sp.Basic, scope: Scope, slack: float) -> Any:
    if isinstance(condition, sp.And | sp.Or):
        return (np.all if isinstance(condition, sp.And) else np.any)(
            np.broadcast_arrays(*(_holds(part, scope, slack) for part in condition.args)), axis=0
        )
    if not slack or not condition.is_Relational:
        return evaluate(condition, scope)
    left, right = (evaluate(side, scope) for side in condition.args)
    room = (
        slack * (np.abs(left) + np.abs(right) + sum(np.abs(scope[name]) for name in names_in(condition)) * 1e-3)
        + 1e-300
    )
    return {"=": np.abs(left - right) <= room, "!": True, "<": left <= right + room, ">": left >= right - room}[
        condition.rel_op[0]
    ]


def _log_density(law: stated.Distribution, scope: Scope, x: Any) -> Any:
    """As `law_of(..).log_density`, for parameters that are columns."""
    if isinstance(law, stated.Density | stated.Mass):
        inside = (x >= evaluate(law.lo, scope)) & (x <= evaluate(law.hi, scope))
        return np.where(
            inside & (evaluate(law.formula, {**scope, "x": x}) >= 0), log_size(law.formula, {**scope, "x": x}), -np.inf
        )
    if isinstance(law, stated.Table):
        return np.log(sum((x == float(value)) * evaluate(mass, scope) for value, mass in law.entries))
    if isinstance(law, stated.Affine):
        scale, shift = evaluate(law.scale, scope), evaluate(law.shift, scope)
        return _log_density(law.base, scope, (x - shift) / scale) - np.log(np.abs(scale)) * (not law.discrete)
    if isinstance(law, stated.Mixture):
        parts = (
            np.log(evaluate(weight, scope)) + _log_density(part, scope, x)
            for weight, part in zip(law.weights, law.parts, strict=True)
        )
        return special.logsumexp(np.broadcast_arrays(*parts), axis=0)
    if isinstance(law, stated.Independent):
        return sum(_log_density(part, scope, x[..., place]) for place, part in enumerate(law.parts))
    if isinstance(law, stated.Multinomial):
        logs = sum(special.xlogy(x[..., place], evaluate(p, scope)) for place, p in enumerate(law.probabilities))
        return logs + special.gammaln(x.sum(axis=-1) + 1) - special.gammaln(x + 1).sum(axis=-1)
    if isinstance(law, stated.SumOf):
        raise Unresolved("a sum of laws has no density at many parameters at once")
    return law_of(law, scope).log_density(x)


def _vector_height(law: stated.GaussianVector, scope: Scope, x: Any, index: str) -> float:
    try:
        if not any(part.has(sp.Symbol(index, real=True)) for part in law.expressions()):
            return float(law_of(law, scope).log_density(x).sum())
        return float(sum(law_of(law, {**scope, index: np.float64(k)}).log_density(row) for k, row in enumerate(x)))
    except Unresolved:
        return -np.inf
