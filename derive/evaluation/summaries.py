"""The problem's data as arrays. Summaries become two different sets of data that both have them.

A result that is the same on both is one that the summaries settle, and the check can take either as raw data.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import Facts
from derive.derivation.laws import simplified
from derive.derivation.pieces import density
from derive.errors import InputError, Unsupported
from derive.evaluation.floats import as_floats, evaluate
from derive.model.composite import Sample, Summary
from derive.model.distributions import Compound
from derive.model.problem import ProblemRecord, Values, names_in
from derive.model.symbols import X

MOST_SUMMARISED = 5_000_000
_USUAL = (("mean", X), ("sd", X), ("min", X), ("max", X), ("sum", sp.log(X)))


def agree(one: float, other: float) -> bool:
    return bool(one == other or abs(one - other) <= 1e-9 * abs(one) + 1e-11)


def data_sets(problem: ProblemRecord, values: Values, ratio: Callable[[list[Any]], Any]) -> list[list[Any]]:
    """An array for each sample: once from data, twice from summaries, or not at all if the values give other sizes.

    `ratio` is L, which summaries must settle.
    """
    plain = Sample("x", problem.hypotheses, problem.samples, problem.observed)
    samples, scope = problem.composite.samples if problem.composite else (plain,), as_floats(values)
    if not problem.summaries:
        if any(
            one.observed is None or one.count is not None and evaluate(one.count, scope) != len(one.observed)
            for one in samples
        ):
            return []
        return [[np.array(one.observed, complex if one.laws[0].complex else float)[()] for one in samples]]
    makers = [_Maker.of(sample, problem, scope) for sample in samples]

    def made(summaries: Sequence[Summary]) -> list[list[Any]]:
        return [[maker.data(summaries, variant) for maker in makers] for variant in (0, 1)]

    def settle(summaries: Sequence[Summary]) -> bool:
        given = {(one.sample, one.kind) for one in summaries if one.term == X}
        ends = all((maker.name, kind) in given for maker in makers for kind in maker.edges)
        first, second = (float(ratio(data)) for data in made(summaries)) if ends else (0.0, 1.0)
        return agree(first, second) or bool(np.isnan(first))

    if settle(problem.summaries):
        return made(problem.summaries)
    raise InputError(f"observed: these summaries do not settle the ratio. {_wanted(problem, makers, made, settle)}")


def _wanted(problem: ProblemRecord, makers: Sequence["_Maker"], made: Any, settle: Any) -> str:
    """Which of the usual summaries would settle it."""
    spare = []
    for maker, x in zip(makers, made(problem.summaries)[0], strict=True):
        for kind, term in _USUAL:
            text = f"{kind}({'ln(' * (term != X)}{maker.name}{')' * (term != X)})"
            value = _measure(kind, maker.terms(term, x))
            if np.isfinite(value) and not any(one[:3] == (maker.name, kind, term) for one in problem.summaries):
                spare.append(Summary(maker.name, kind, term, sp.Float(value), text))
    for count in range(1, 2 + min(len(makers), 2)):
        for more in combinations(spare, count):
            try:
                if settle((*problem.summaries, *more)):
                    return f"Give {' and '.join(one.text for one in more)} too."
            except InputError:
                continue
    return "Give the data themselves, or each sum(f(x)) that the likelihood holds."


def _measure(kind: str, terms: Any) -> float:
    if kind in ("var", "sd"):
        return float(np.var(terms, ddof=1) ** (0.5 if kind == "sd" else 1)) if len(terms) > 1 else np.nan
    return float(getattr(np, kind)(terms))


@dataclass(frozen=True)
class _Maker:
    """Makes up one sample within a support. `edges` are the extremes that bear on a support which is not fixed."""

    name: str
    size: int
    lo: float
    hi: float
    whole: bool
    edges: tuple[str, ...]
    scope: dict[str, Any]

    @classmethod
    def of(cls, sample: Sample, problem: ProblemRecord, scope: dict[str, Any]) -> "_Maker":
        law, facts = sample.laws[0], Facts(problem.assumptions, problem.integers)
        if law.dimension or law.complex or sample.count is None:
            raise Unsupported("observed: summaries are for samples of one real number each. Give the data themselves.")
        if (size := int(evaluate(sample.count, scope))) > MOST_SUMMARISED:
            raise Unsupported(f"observed: summaries may stand for at most {MOST_SUMMARISED:,} samples")
        unknowns = problem.composite.unknowns if problem.composite else [draw.symbol for draw in problem.draws]
        given = (one.base if isinstance(one, Compound) else one for one in sample.laws)
        spans = [(density(simplified(one, facts), facts) or (None, (-sp.oo, sp.oo)))[1] for one in given]
        ends, edges = [], []
        for kind, side, (first, *others) in zip(("min", "max"), (-1, 1), zip(*spans, strict=True), strict=True):
            fixed = {first} == {*others} and not sp.S(first).has(*unknowns) and names_in(first) <= scope.keys()
            positive = all(end != side * sp.oo and facts.sign(-side * end) in (0, 1) for end in (first, *others))
            ends.append(float(evaluate(first, scope)) if fixed else 0.0 if positive else side * np.inf)
            edges += [] if fixed else [kind]
        return cls(
            sample.name,
            size,
            ends[0],
            ends[1],
            law.discrete,
            tuple(edges),
            {**scope, problem.own.index.name: np.arange(float(size))},
        )

    def terms(self, term: sp.Expr, x: Any) -> Any:
        with np.errstate(all="ignore"):
            return evaluate(term, {**self.scope, "x": x}) + 0 * x

    def _has(self, x: Any, sums: Sequence[Summary]) -> bool:
        scale = np.abs(x).max() * self.size
        return all(
            abs(_measure(one.kind, self.terms(one.term, x)) - float(one.value))
            <= 1e-11 * abs(one.value) + 1e-15 * scale
            for one in sums
        )

    def data(self, summaries: Sequence[Summary], variant: int) -> Any:
        own = [one for one in summaries if one.sample == self.name]
        if any(one.kind in ("min", "max") and one.term != X for one in own):
            raise Unsupported("observed: give the least or the greatest of the data themselves, as min(x) or max(x)")
        given = {one.kind: float(one.value) for one in own if one.term == X}
        lo, hi = given.get("min", self.lo), given.get("max", self.hi)
        pinned = [given[kind] for kind in ("min", "max") if kind in given][: self.size]
        sums = [
            one
            for one in own
            if one.kind not in ("min", "max") and (not self.whole or one.term == X and one.kind in ("sum", "mean"))
        ]
        x = np.r_[pinned, self._start(given, lo, hi, variant)[len(pinned) :]]
        x = self._fitted(x, sums, lo, hi, len(pinned)) if sums else x
        x = np.r_[pinned, _rounded(x[len(pinned) :])] if self.whole else x
        if not (self.lo <= lo <= hi <= self.hi and self._has(x, sums)):
            counts = " Counts have a whole sum." * self.whole
            raise InputError(
                f"observed: no {self.size} samples that the model allows have "
                f"{', '.join(one.text for one in own)} as given.{counts}"
            )
        return x

    def _start(self, given: dict[str, float], lo: float, hi: float, variant: int) -> Any:
        """Data of about the right place and spread. The two variants differ in all that is left open."""
        random = np.random.default_rng(variant)
        draws = random.standard_normal(self.size) if variant else random.standard_exponential(self.size) - 1
        inside = (lo + hi) / 2 if np.isfinite(hi - lo) else lo + abs(lo) / 4 + 1 if lo > -np.inf else min(hi - 1, 0.0)
        spread = given.get("sd") or given.get("var", 0) ** 0.5
        centre = given.get("mean", given.get("sum", np.nan) / self.size)
        centre = (
            centre
            if lo <= centre <= hi
            else inside + (0.3 - variant / 2) * min(spread or 1, (hi - lo) / 4, inside - lo, hi - inside)
        )
        spread = spread or (0.3 + 0.3 * variant) * min(centre - lo, hi - centre, abs(centre) + 1)
        spread = max(spread, min(0.4, centre - lo, hi - centre)) if self.whole else spread
        x = centre + spread * draws
        return np.clip(x, lo + 0.02 * min(centre - lo, spread), hi - 0.02 * min(hi - centre, spread))

    def _fitted(self, x: Any, sums: Sequence[Summary], lo: float, hi: float, pinned: int) -> Any:
        """Gauss and Newton's least change that meets the summaries. Data near an end of the support move less."""
        for _ in range(200):
            room = np.minimum(np.minimum(x - lo, hi - x), np.ptp(x) + 1e-3 * np.abs(x).max() + 1e-300) * (
                np.arange(self.size) >= pinned
            )
            slopes, gaps = [], []
            for one in sums:
                terms, slope = self.terms(one.term, x), self.terms(one.term.diff(X), x)
                spread = one.kind in ("var", "sd")
                weight = (
                    2 * (terms - terms.mean()) / max(self.size - 1, 1)
                    if spread
                    else 1 / self.size
                    if one.kind == "mean"
                    else 1
                )
                slopes.append(weight * slope * room)
                gaps.append(
                    float(one.value) ** (2 if one.kind == "sd" else 1) - _measure("var" if spread else one.kind, terms)
                )
            sizes = np.linalg.norm(slopes, axis=1) + 1e-300
            if not np.isfinite([*sizes, *gaps]).all():
                break
            move = np.linalg.lstsq(slopes / sizes[:, None], gaps / sizes, rcond=1e-10)[0]
            longest = np.abs(move).max()
            x = x + room * move / max(1, longest / 0.7)
            if longest < 1e-14:
                break
        return x


def _rounded(x: Any) -> Any:
    """Whole numbers with the nearest whole sum."""
    whole = np.floor(x + 1e-9)
    whole[np.argsort(whole - x, kind="stable")[: max(round(x.sum() - whole.sum()), 0)]] += 1
    return whole
