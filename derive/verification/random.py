"""Data with random parameters, as stated: the parameters are drawn, and then the data given them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from derive.evaluation.floats import Scope, Unresolved, evaluate
from derive.model import distributions as stated
from derive.model.problem import ProblemRecord, Values
from derive.model.random import unpacked
from derive.numerics.averages import log_integrals, stretched
from derive.verification.joint import Circular, law_of, sample_count
from derive.verification.laws import Law, Moved
from derive.verification.references import Points, Simulation
from derive.verification.trial import Trial

_MOST_TERMS = 2e7
_USUAL_TERMS = 500_000
_NODES = 200
"""About how many an integral over one parameter takes."""

Given = Callable[[Scope], Any]
"""Logarithms of densities. Every array in the scope that differs between them has one row for each."""


class _Parameter:
    """A real random parameter, or one part of a complex one."""

    def __init__(self, name: str, law: Law, spans: Any = (), unit: complex = 1) -> None:
        self.name, self.law, self.unit, self.cut = name, law, unit, bool(len(spans))
        self.spans = spans if self.cut else [law.extent]
        self.mass = 1.0
        if self.cut:
            self.mass = float(np.exp(self.average(lambda scope: np.zeros(len(scope[name])), {}, 1)[0]))

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        if not self.cut:
            return self.unit * self.law.draw(random, shape)
        size = int(np.prod(shape))
        if not (tries := (size + 10 * size**0.5 + 30) / self.mass) < _MOST_TERMS:
            raise Unresolved("a hypothesis is too improbable to draw from")
        values = self.law.draw(random, (int(tries),))
        return values[np.any([(lo < values) & (values < hi) for lo, hi in self.spans], axis=0)][:size].reshape(shape)

    def average(self, given: Given, rows: Scope, count: int, rough: bool = False) -> Any:
        """The logarithm of the mean of each of `count` densities over this parameter."""

        def at(which: Any, values: Any) -> Any:
            scope = {name: np.repeat(column[which], values.shape[1], axis=0) for name, column in rows.items()}
            scope[self.name] = scope.get(self.name, 0) + self.unit * values.ravel()
            return given(scope).reshape(values.shape) + self.law.log_density(values)

        if self.law.discrete:
            points = self.law.points()
            return np.logaddexp.reduce(at(np.arange(count), np.tile(points, (count, 1))), axis=1)
        parts = [self._integral(at, count, lo, hi, rough) for lo, hi in self.spans]
        return np.logaddexp.reduce(parts) - np.log(self.mass)

    def _integral(self, at: Any, count: int, lo: float, hi: float, rough: bool) -> Any:
        first, middle, third = np.quantile(self.law.draw(np.random.default_rng(0), (99,)), [0.25, 0.5, 0.75])
        ends = np.array([lo, hi], float)
        flat = np.isfinite(ends).all() and np.isfinite(self.law.log_density(ends)).all()
        centre = ends[np.isfinite(ends)][0] if np.isfinite(ends).any() else middle
        spread, reach = third - first + abs(middle - centre), 3.6 if rough else 6.0

        def term(which: Any, z: Any) -> Any:
            if flat:
                return at(which, np.clip(lo + (hi - lo) * (z / reach + 1) / 2, lo, hi)) + np.log((hi - lo) / reach / 2)
            value, slope = stretched(z, *((ends - centre) / spread))
            return at(which, centre + spread * value) + slope + np.log(spread)

        return log_integrals(term, count, reach, *((16, 1e-5) if rough else ()))


def _parameters(draws: Sequence[stated.Draw], scope: Scope) -> list[_Parameter]:
    found = []
    for draw in draws:
        law = law_of(draw.law, scope)
        if isinstance(draw.law, stated.ComplexNormal) and isinstance(law, Circular):
            spread = np.sqrt(evaluate(draw.law.variance, scope) / 2)
            for unit, centre in ((1, np.real(law.mean)), (1j, np.imag(law.mean))):
                found.append(_Parameter(draw.name, Moved(_Normal(), spread, centre), unit=unit))
        else:
            found.append(_Parameter(draw.name, law, [[evaluate(end, scope) for end in span] for span in draw.spans]))
    return found


class _Normal(Law):
    def log_density(self, x: Any) -> Any:
        return -(x**2 + np.log(2 * np.pi)) / 2

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        return random.standard_normal(shape)


def _drawn(law: stated.Distribution, scope: Scope, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
    if isinstance(law, stated.SumOf):
        return sum(_drawn(part, scope, random, shape) for part in law.parts)
    if isinstance(law, stated.Affine):
        return evaluate(law.scale, scope) * _drawn(law.base, scope, random, shape) + evaluate(law.shift, scope)
    return law_of(law, scope).draw(random, shape)


class Hierarchy(Law):
    """The law of the whole observation. Its density is the raw one, integrated over every random parameter."""

    def __init__(self, problem: ProblemRecord, law: stated.Compound, scope: Scope) -> None:
        self._base, once, each = unpacked(law)
        self._count, self._sampled = sample_count(problem, scope), problem.samples is not None
        self._vector = () if law.dimension is None else (law.dimension,)
        self._scope, self._index, self.discrete = scope, problem.own.index.name, law.discrete
        if any(part.has(problem.own.index) for draw in each for part in draw.expressions()):
            raise Unresolved("a random parameter has a law of its own in each sample")
        self.once, self._each = _parameters(once, scope), _parameters(each, scope)
        self._depth = sum(not one.law.discrete for one in (*self.once, *self._each))
        self.cost = self._count * _NODES**self._depth
        """About how many terms the density of one observation takes."""
        self.blur = 5e-7 if self._depth > 1 else 1e-9 * self._count

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        scope = {**self._scope, self._index: np.arange(float(self._count))}
        for size, parameters in ((1, self.once), (self._count, self._each)):
            for one in parameters:
                scope[one.name] = scope.get(one.name, 0) + one.draw(random, (*shape, size))
        x = _drawn(self._base, scope, random, (*shape, self._count))
        return x if self._sampled else x.reshape(*shape, *self._vector)

    def log_density(self, x: Any) -> Any:
        rows = np.reshape(x, (-1, self._count, *self._vector))
        if len(rows) * self.cost > _MOST_TERMS / 8 or _has_a_sum(self._base):
            raise Unresolved("the integral over the random parameters is too large")
        found = self._averaged(self._of_samples, self.once, {"x": rows})
        return found.reshape(np.shape(x)[: np.ndim(x) - self._sampled - len(self._vector)])

    def mean_square(self, x: Any, centre: float) -> float:
        """Given the data, of the distance of the one random parameter from a point."""
        (parameter,), rows = self.once, {"x": np.reshape(x, (1, self._count))}

        def weighted(inner: Scope) -> Any:
            return self._of_samples(inner) + 2 * np.log(np.abs(inner[parameter.name] - centre))

        return float(np.exp(parameter.average(weighted, rows, 1) - parameter.average(self._of_samples, rows, 1))[0])

    def _averaged(self, given: Given, parameters: Sequence[_Parameter], rows: Scope) -> Any:
        if not parameters:
            return given(rows)
        first, *others = parameters
        return first.average(lambda inner: self._averaged(given, others, inner), rows, len(rows["x"]), self._depth > 1)

    def _of_samples(self, rows: Scope) -> Any:
        places, x = np.arange(float(self._count)), rows["x"]
        if not self._each:
            given = {name: column[:, None] for name, column in rows.items()}
            return self._of_one({**given, self._index: places, "x": x}).sum(axis=1)
        single = {name: np.repeat(column, self._count) for name, column in rows.items() if name != "x"}
        single |= {"x": x.reshape(-1, *self._vector), self._index: np.tile(places, len(x))}
        return self._averaged(self._of_one, self._each, single).reshape(x.shape[:2]).sum(axis=1)

    def _of_one(self, rows: Scope) -> Any:
        return law_of(self._base, {**self._scope, **rows}).log_density(rows["x"])


def _has_a_sum(law: stated.Distribution) -> bool:
    return isinstance(law, stated.SumOf) or any(map(_has_a_sum, law.children()))


class _ByRatio(Law):
    """A density up to a factor that both hypotheses share."""

    blur = 1e-9

    def __init__(self, llr: Callable[[Any], Any], side: int) -> None:
        self._llr, self._side = llr, side

    def log_density(self, x: Any) -> Any:
        return np.minimum(self._side * self._llr(x), 0.0)

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Any:
        raise NotImplementedError


class TwoStages(Simulation):
    """Draws from the raw model. To integrate at each of them would take minutes, so the module's L is compared with
    the integrals at a few, and then sorts them all.
    """

    method = "two-stage simulation and numeric integration"

    def __init__(self, laws: Sequence[Law], size: int, thorough: bool) -> None:
        super().__init__(laws, max(size, 60) if thorough else size, thorough)  # L itself may be an integral.
        each = self.points.x.reshape(2, self.draws, *self.points.x.shape[1:])
        cost = 4 * sum(getattr(law, "cost", 0) for law in laws)
        self._few = Points(np.concatenate(each[:, : int(np.clip(_USUAL_TERMS / cost, 1, 6))]), laws)
        self._trusted: Any = None
        self._gap = ""

    def consult(self, trial: Trial) -> None:
        if trial.module is not None and trial.module is not self._trusted:
            call, few, latest = trial.caller(trial.module, trial.problem.parameters), self._few, [None, None]
            try:
                error = 100 * sum(law.blur for law in few.laws) + 1e-7 * (1 + np.abs(few.ratio))
                error = np.where(np.isfinite(few.ratio), error, 0)
                trial.expect("llr", call("llr", few.x), few.ratio - error, few.ratio + error, x=few.x)
            except Unresolved as reason:
                self._gap = f"the value of llr, but for its law ({reason})"

            def llr(x: Any) -> Any:
                if x is not latest[0]:
                    latest[:] = x, call("llr", x)
                return latest[1]

            self.laws = [_ByRatio(llr, side) for side in (-1, 1)]
            self.points, self.tails, self._trusted = Points(self.points.x, self.laws), {}, trial.module
            vars(self).pop("typical", None)
        if self._gap:
            trial.coverage.gaps[self._gap] = None


def check_priors(trial: Trial) -> None:
    """Priors that were not given are the masses of the hypotheses' parts of the law, if it is cut."""
    cut = [[one.mass for one in getattr(law, "once", ()) if one.cut] for law in trial.laws]
    if all(cut) and "priors" not in trial.problem.given:
        want = np.ravel(cut) / np.sum(cut)
        got = [evaluate(prior, trial.scope) for prior in trial.problem.priors]
        trial.expect("a prior", got, want * (1 - 1e-6), want * (1 + 1e-6))


def drawn_data(problem: ProblemRecord, values: Values, count: int) -> Any:
    """Seeded observations, this many from each hypothesis."""
    random, laws = np.random.default_rng(0), Trial(problem, values).laws
    return np.concatenate([law.draw(random, (count,)) for law in laws])
