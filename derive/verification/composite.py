"""The check of a generalised likelihood-ratio test: its maxima on drawn data, and its size across H0 by simulation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from scipy import special

from derive.errors import InputError
from derive.evaluation.calling import python_name
from derive.evaluation.digits import precisely
from derive.evaluation.floats import Unresolved, evaluate
from derive.evaluation.settings import drawn_values
from derive.model.distributions import Multinomial
from derive.model.problem import ProblemRecord, names_in
from derive.model.results import Formulas
from derive.verification.likelihoods import RawModel
from derive.verification.trial import Coverage, Trial, run

_LEVELS = np.array([0.03, 0.2, 0.45])
_MOST_NUMBERS = 400_000


def verify_composite(problem: ProblemRecord, formulas: Formulas, module: ModuleType, sizes: bool) -> str:
    """Compare the module and formulas with the raw likelihood, and say what was checked. Raises VerificationError."""
    assert problem.composite is not None
    composite, coverage = problem.composite, Coverage()
    ample = [
        one.count > len(composite.unknowns) + 1
        for one in composite.samples
        if one.count is not None and one.count.is_Symbol
    ]
    settings = list(drawn_values(problem, ample, symbols=problem.parameters))
    if not problem.missing(problem.values):
        own = next(drawn_values(problem, symbols=problem.parameters, held=problem.values), None)
        settings += [] if own is None or own in settings else [problem.values if own == problem.values else own]

    def check(trial: Trial) -> None:
        CompositeCheck(trial, module).run(formulas, sizes)

    for values in settings:
        run(check, problem, values, coverage)
    return coverage.summary() or "Not checked: no admissible values were found."


class CompositeCheck:
    """At one setting of the known parameters. The values of the unknowns only say where to start looking."""

    def __init__(self, trial: Trial, module: ModuleType) -> None:
        self.trial, self.problem, self.module = trial, trial.problem, module
        self.raw = raw = RawModel(trial.problem, trial.scope)
        self.cells = raw.composite.cells
        known = [symbol for symbol in self.problem.parameters if symbol.name in raw.known]
        self.call: Callable[..., Any] = trial.caller(module, known)
        self.size = sum(
            evaluate(one.count or sp.S.One, raw.known) * (one.laws[0].dimension or 1) for one in raw.composite.samples
        )
        complete = next(drawn_values(self.problem, symbols=self.problem.parameters, held=trial.values), trial.values)
        self.centre = {name: float(complete.get(name, 0.75)) for name in raw.names}
        trial.coverage.methods["maximisation and simulation"] = None

    def run(self, formulas: Formulas, sizes: bool) -> None:
        if self.size > _MOST_NUMBERS:
            raise Unresolved("a data set is too large to draw")
        with self.trial.checking("llr", "the estimates", *[name for name in ("statistic",) if name in formulas]):
            drawn = [self._data(place, point, 2) for place in (0, 1) for point in self.points(place, 1)]
            if not drawn:
                raise Unresolved("no parameters were found that meet the conditions")
            data = [np.concatenate(parts) for parts in zip(*drawn, strict=True)]
            ratios = self.call("llr", *data)
            if np.isnan(ratios).all():
                raise InputError(
                    "the likelihood has no greatest value: it grows without bound, or the samples are too few"
                )
            for row in np.flatnonzero(~np.isnan(ratios))[[0, -1]]:
                self.maxima([x[row] for x in data], float(ratios[row]))
            self._of_data(formulas, data, ratios)
        if sizes:
            with self.trial.checking("pfa", "pd", "threshold_for", "p_value"):
                t = self.call("threshold_for", _LEVELS)
                self.trial.expect(
                    "pfa at threshold_for",
                    size := self.call("pfa", t),
                    0,
                    _LEVELS * (1 + 1e-6) + self.call("error_of", _LEVELS),
                )
                self.sizes(t, size)
                self._powers(formulas, t, size)

    def _data(self, place: int, point: Mapping[str, float], count: int) -> list[Any]:
        if len(self.cells) == 2:
            return [self.raw.random.poisson(4.0, (count, *self.cells)) + 1.0]
        return self.raw.draw(place, point, count)

    def points(self, place: int, count: int, edge: bool = False) -> Iterator[dict[str, float]]:
        """Moderate values of the unknowns in a hypothesis."""
        if not self.raw.unknowns(place):
            yield {}
            return
        for scales in (np.full(24, 0.3), np.full(48, 1.0), np.full(96, 3.0)):
            found = self.raw.near(place, self.centre, scales, edge)
            rows = np.flatnonzero(self.raw.allows(place, found, 0.0, conditions=False) | bool(edge or not place))
            if len(rows):
                yield from ({name: float(column[row]) for name, column in found.items()} for row in rows[:count])
                return

    def maxima(self, data: Sequence[Any], llr: float) -> list[dict[str, float]]:
        """The estimates are allowed, they give this L, and no search finds better. Returns them."""
        raw, heights, found = self.raw, [], []
        for place in (0, 1):
            if self.cells and (place or len(self.cells) == 2):
                heights.append(_cells_height(data[0], independent=not place))
                continue
            estimates = self.call("estimates", *data, place)[()]
            point = {name: float(estimates.get(python_name(name), np.nan)) for name in raw.unknowns(place)}
            found.append(point)
            # An estimate that the likeliest law leaves open, such as the phase of no signal, may be anything.
            point = {name: self.centre[name] if np.isnan(value) else value for name, value in point.items()}
            heights.append(height := self._height_at(place, data, point, llr))
            rival, where = raw.best_rival(place, data, [point, self.centre]) if point else (-np.inf, {})
            if rival > height + 1e-7 + 1e-11 * abs(height) and not (height == -np.inf == rival):
                self.trial.fail(
                    f"the greatest log-likelihood under H{place} is {height:.9g}", f"{where} gives {rival:.9g}"
                )
        want, noise = heights[1] - heights[0], 1e-7 + 1e-12 * np.nan_to_num(abs(heights[0]) + abs(heights[1]), posinf=0)
        self.trial.expect("llr", llr, want - noise, want + noise)
        return found

    def _height_at(self, place: int, data: Sequence[Any], point: Mapping[str, float], llr: float) -> float:
        """Rounding may put an estimate just past an edge of the support or of its range, so its neighbours count."""
        if np.isinf(llr) and (llr > 0) != place:
            return -np.inf
        nudges = np.r_[[np.zeros(len(point))], self.raw.random.choice([-1, 1], (16, len(point)))].T
        near = {
            name: value + (1e-15 * abs(value) + 1e-290) * 4 * row * (name not in self.raw.whole)
            for (name, value), row in zip(point.items(), nudges, strict=True)
        }
        if point and not self.raw.allows(place, {name: column[:1] for name, column in near.items()}, 1e-8)[0]:
            self.trial.fail(f"the estimates under H{place} are {point}", "they are not within it")
        inside = self.raw.allows(place, near, 1e-11, conditions=False)
        near = {name: column[inside] for name, column in near.items()} if inside.any() else near
        return float(np.nan_to_num(self.raw.height(place, data, near), nan=-np.inf, neginf=-np.inf).max())

    def _of_data(self, formulas: Formulas, data: Sequence[Any], ratios: Any) -> None:
        statistics, side = self.call("statistic", *data), self.call("direction")
        self._formula("direction", formulas, {}, side)
        close = 1e-9 * (1 + np.abs(np.nan_to_num(ratios, posinf=0, neginf=0)))
        self.trial.expect(
            "llr_of_statistic",
            np.nan_to_num(self.call("llr_of_statistic", statistics)),
            np.nan_to_num(ratios) - close,
            np.nan_to_num(ratios) + close,
        )
        order = np.argsort(side * statistics[~np.isnan(ratios)])
        self.trial.expect(
            "L, as the statistic rises",
            np.diff(ratios[~np.isnan(ratios)][order].clip(-1e300, 1e300)),
            -close.max(),
            np.inf,
        )
        named = {one.name: x for one, x in zip(self.raw.composite.samples, data, strict=True)}
        for name, want in (("llr", ratios), ("llr in the estimates", ratios), ("statistic", statistics)):
            self._formula(name, formulas, named, want)

    def _formula(self, name: str, formulas: Formulas, columns: Mapping[str, Any], want: Any, more: Any = ()) -> None:
        """A formula against the module: in floats, and in many digits where that disagrees."""
        if name not in formulas:
            return
        want = np.atleast_1d(want).astype(float)
        got = np.real(evaluate(formulas[name], {**self.raw.known, **dict(more), **columns})) + np.zeros(len(want))
        slack = np.nan_to_num(1e-7 * np.abs(want), posinf=0) + 1e-9
        for row in np.flatnonzero(~((got == want) | (np.abs(got - want) <= slack) | np.isnan(want)))[:2]:
            exact = precisely(
                formulas[name], {**self.trial.values, **dict(more), **{key: x[row] for key, x in columns.items()}}
            )
            self.trial.expect(f"the formula for {name}", float(exact), want[row] - slack[row], want[row] + slack[row])

    def share(self, place: int, point: Mapping[str, float], t: Any, draws: int) -> tuple[Any, Any]:
        """Clopper and Pearson's limits on the chance that the statistic passes each threshold."""
        return self._passing("statistic", self.call("direction"), place, point, t, draws)

    def tails(self, place: int, point: Mapping[str, float], ends: Any) -> tuple[Any, Any]:
        """The same for the lower tail of the usual statistic at one end, and its upper tail at the other."""
        return self._passing("usual_statistic", np.array([-1, 1]), place, point, ends, 6000)

    def _passing(self, name: str, side: Any, place: int, point: Mapping[str, float], t: Any, draws: int) -> Any:
        if self.size > _MOST_NUMBERS:
            raise Unresolved("a data set is too large to draw")
        draws, surprise = (
            int(min(draws, _MOST_NUMBERS / self.size) * (1 + 4 * self.trial.thorough)),
            30 if self.trial.thorough else 9,
        )
        seen = side * self.call(name, *self.raw.draw(place, point, draws))[:, None]
        hits = (seen >= side * t - np.nan_to_num(1e-10 * (1 + np.abs(t)), posinf=0)).sum(axis=0)
        least = [
            np.nan_to_num(special.betaincinv(count, len(seen) - count + 1, np.exp(-surprise)))
            for count in (hits, len(seen) - hits)
        ]
        return least[0] - 1e-3, 1 - least[1] + 1e-3

    def sizes(self, t: Any, size: Any, draws: int = 6000, error: Any = 0.0) -> None:
        """No point of H0 decides H1 more often than the size, and one on its edge does so as often."""
        edges = list(self.points(0, 24, edge=True))
        edges = [*{tuple(np.round([*point.values()], 9)): point for point in edges}.values()]
        listed = bool(self.raw.composite.choices or self.raw.whole)
        points = [
            *edges[: 16 if listed else 2],
            *self.points(
                0,
                1
                if self.raw.composite.conditions[0].atoms(sp.Rel) - self.raw.composite.conditions[0].atoms(sp.Eq)
                else 0,
            ),
        ]
        bounds = np.array([self.share(0, point, t, draws) for point in points])
        if len(bounds):
            reached = bounds[:, 1].max(axis=0) if len(edges) <= 2 or listed or self._one_edge() else np.inf
            self.trial.expect("the size", size, bounds[:, 0].max(axis=0) - error, reached + error, t=t)

    def _one_edge(self) -> bool:
        return len(self.raw.composite.conditions[0].atoms(sp.Rel)) <= 1 or not self.raw.composite.conditions[0].has(
            sp.Le, sp.Ge, sp.Lt, sp.Gt
        )

    def freedom(self) -> int:
        """How many more directions the parameters can take under H1 than under H0."""
        raw = self.raw
        if self.cells:
            return int(np.prod(self.cells)) - 1 - (sum(self.cells) - 2 if len(self.cells) == 2 else len(raw.names))
        gaps = [one.lhs - one.rhs for one in raw.composite.conditions[0].atoms(sp.Eq)]
        slopes = [
            [evaluate(gap.diff(one), {**raw.known, **self.centre}) for one in raw.composite.unknowns] for gap in gaps
        ]
        return int(np.linalg.matrix_rank(slopes)) if gaps else len(raw.unknowns(1)) - len(raw.unknowns(0))

    def pearson(self, data: Sequence[Any], point: Mapping[str, float]) -> float:
        from scipy import stats

        if len(self.cells) == 2:
            return float(stats.chi2_contingency(data[0], correction=False).statistic)
        law = self.problem.hypotheses[0]
        assert isinstance(law, Multinomial)
        shares = [evaluate(p, {**self.raw.known, **point}) for p in law.probabilities]
        return float(stats.chisquare(data[0], data[0].sum() * np.array(shares)).statistic)

    def slopes(self, data: Sequence[Any], point: Mapping[str, float], name: str, side: int = 0) -> Any:
        """Each data set's score in one unknown, by a difference of raw log-likelihoods: central, or to one side."""
        step = 1e-6 * (abs(point[name]) or 1.0)
        moves = (side * step, 0.0) if side else (step / 2, -step / 2)
        ahead, behind = (self.raw.heights(1, data, {**point, name: point[name] + move}) for move in moves)
        return (ahead - behind) / step

    def derivatives(self, data: Sequence[Any], point: Mapping[str, float], names: Sequence[str]) -> tuple[Any, Any]:
        """The score of the data, and the information as the covariance of the scores of drawn data."""
        draws = int(min(2000 * (1 + 9 * self.trial.thorough), 5 * _MOST_NUMBERS / self.size))
        if draws < 500:
            raise Unresolved("a data set is too large to draw")
        both = [
            np.concatenate([np.asarray(x)[None], more])
            for x, more in zip(data, self.raw.draw(1, point, draws), strict=True)
        ]
        scores = np.array([self.slopes(both, point, name) for name in names])
        return scores[:, 0], scores[:, 1:] @ scores[:, 1:].T / draws

    def fall(self, data: Sequence[Any], best: Mapping[str, float], expression: sp.Expr, value: float) -> float:
        """How far the greatest raw log-likelihood falls when an expression is held at a value."""
        composite = replace(self.raw.composite, conditions=(sp.Eq(expression, sp.Float(value, 17)), sp.true))
        held, top = (
            RawModel(replace(self.problem, composite=composite), self.raw.known),
            self._height_at(1, data, best, 0.0),
        )
        height, point = held.best_rival(0, data, [best])
        for _ in range(8 if point and len(best) > 1 else 0):
            before, (height, point) = (
                height,
                max((height, point), held.best_rival(0, data, [point]), key=lambda one: one[0]),
            )
            if height - before < 1e-5:
                break
        return top - height

    def _powers(self, formulas: Formulas, t: Any, size: Any) -> None:
        own = self.problem.own
        self._formula("pfa", formulas, {own.t.name: t}, size)
        self._formula("threshold_for", formulas, {own.pfa.name: _LEVELS}, t)
        for point in self.points(1, 1):
            point = {**self.centre, **point}
            given = {python_name(name): value for name, value in point.items()}
            pd, pmiss = (self.call(name, t, **given) for name in ("pd", "pmiss"))
            self.trial.expect("pd", pd, *self.share(1, point, t, 6000), t=t)
            self.trial.expect("pd + pmiss", pd + pmiss, 1 - 1e-8, 1 + 1e-8)
            for name, argument, at, want in (
                ("pd", own.t, t, pd),
                ("pmiss", own.t, t, pmiss),
                ("roc", own.pfa, _LEVELS, pd),
            ):
                if name in formulas and names_in(formulas[name]) <= {
                    *self.raw.known,
                    *point,
                    argument.name,
                    own.index.name,
                }:
                    self._formula(name, formulas, {argument.name: at}, want, point)


def _cells_height(x: Any, independent: bool) -> float:
    """The greatest multinomial log-likelihood: at the shares that were seen, or at the products of the margins'."""
    shares = np.outer(x.sum(axis=1), x.sum(axis=0)) / x.sum() ** 2 if independent else x / x.sum()
    return float(special.xlogy(x, shares).sum() + special.gammaln(x.sum() + 1) - special.gammaln(x + 1).sum())
