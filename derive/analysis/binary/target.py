"""The question "what reaches this power?", set up for a problem: its unknown, its search and its formula."""

import math
from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive import limits
from derive.algebra import Facts, NoClosedForm, bounded, neat
from derive.algebra.inverting import Move, peel
from derive.analysis.binary.balancing import neyman_pearson
from derive.analysis.binary.needed import Needed, least_count, strength
from derive.analysis.binary.operating import Operating
from derive.errors import InputError, Unsupported
from derive.evaluation.calling import ModuleAt, python_name, refusing
from derive.evaluation.digits import precisely
from derive.evaluation.settings import drawn_values, meets
from derive.evaluation.substitution import substituted
from derive.model.derivation import RatioTest
from derive.model.distributions import Distribution, Named
from derive.model.problem import ProblemRecord, Values, names_in, put_values
from derive.model.results import Formulas
from derive.model.symbols import parameter

if TYPE_CHECKING:
    from derive.analysis.binary import PairAnalysis

_MOST_SUMMED = 2**20
"""Of samples whose terms are added up one by one."""


class Target:
    """`unknown` is a parameter, or None for the number of samples."""

    def __init__(self, analysis: "PairAnalysis", unknown: sp.Symbol | None) -> None:
        if unknown is None and not isinstance(analysis.problem.samples, sp.Symbol):
            analysis = analysis.related(_with_any_count(analysis.problem))
        self.analysis, self.problem = analysis, analysis.problem
        self.unknown: sp.Symbol = unknown or self.problem.samples
        self.name = "samples_needed" if unknown is None else "strength_needed"
        self.counts = self.unknown in self.problem.integers
        """Whether the laws take only whole values of it."""
        given = self.problem.values.get(str(self.unknown), sp.S.One)
        freedom = given.is_Integer and any(_counts_terms(law, self.unknown) for law in self.problem.hypotheses)
        self.whole = self.counts or freedom
        self._solved = lru_cache(16)(self._solve)

    def values_at(self, values: Values, value: float) -> Values:
        """The values with this one for the unknown. Fewer samples take the start of each known sequence."""
        cut = self.unknown == self.problem.samples
        lists = {name: entries[: int(value)] for name, entries in values.items() if cut and isinstance(entries, tuple)}
        return {**values, **lists, self.unknown.name: sp.Rational(value)}

    def power(self, values: Values, value: float, level: float, randomised: bool = True) -> float:
        """The power at a value of the unknown; NaN if that is not allowed."""
        try:
            test = Operating(self.analysis.derivation, self.analysis.module, self.values_at(values, value))
            return float(test.call("roc", level) if randomised else neyman_pearson(test, level).unrandomised.pd)
        except InputError:
            return math.nan

    def solve(self, values: Values, level: sp.Expr, power: sp.Expr) -> Needed | None:
        """None if the values leave the question open."""
        if {*self.problem.missing(values), *names_in(level, power) - values.keys()} - {self.unknown.name}:
            return None
        return self._solved(tuple(values.items()), *(float(precisely(aim, values)) for aim in (level, power)))

    def _solve(self, setting: tuple[tuple[str, Any], ...], level: float, target: float) -> Needed:
        with refusing("power: "):
            return (self._count if self.counts else self._strength)(dict(setting), level, target)

    def _count(self, values: Values, level: float, target: float) -> Needed:
        problem, derivation = self.problem, self.analysis.derivation
        test_at = cache(lambda n: Operating(derivation, self.analysis.module, self.values_at(values, n)))
        lengths = [
            len(value) for value in values.values() if isinstance(value, tuple) and self.unknown == problem.samples
        ]
        rates = [case.pfa for case in derivation.cases]
        summed = problem.index is not None and any(rate is None or rate.has(sp.Sum) for rate in rates)
        counts = range(1, min(lengths, default=_MOST_SUMMED if summed else limits.SAMPLES) + 1)
        counts = allowed = self._counts_where(problem.assumptions, counts, values)
        # A signal that starts with zeros has no test on its first samples, whose power is the level.
        counts = self._counts_where(derivation.adopted, counts, values)
        found = least_count(test_at, level, target, counts, "sequence" if lengths else "limit")
        if found.value == counts.start > allowed.start and (
            target <= level or not sp.Tuple(*derivation.adopted).has(sp.Sum)
        ):
            raise Unsupported(f"power: the least {self.unknown} may lie outside the case that this solution assumes")
        return found

    def _counts_where(self, conditions: tuple[sp.Basic, ...], counts: range, values: Values) -> range:
        """The run of counts that meet the conditions."""
        bounds = [condition for condition in conditions if condition.has(self.unknown)]

        def holds(n: int) -> bool:
            return meets(self.problem, bounds, self.values_at(values, n))

        tries = (
            *(counts.start - 1 + 2**power for power in range(40)),
            int(values.get(self.unknown.name, 0)),
            counts[-1],
        )
        if (inside := next((n for n in sorted(tries) if n in counts and holds(n)), None)) is None:
            raise Unsupported(f"power: no value of {self.unknown} was found that meets the assumptions")
        first = counts.start + bisect_left(range(counts.start, inside), True, key=holds)
        bounds = [condition for condition in bounds if not condition.has(sp.Sum)]
        return range(first, inside + bisect_left(range(inside, counts.stop), True, key=lambda n: not holds(n)))

    def _strength(self, values: Values, level: float, target: float) -> Needed:
        others = {name: value for name, value in values.items() if name != self.unknown.name}
        module, word = ModuleAt(self.analysis.module, self.problem.parameters, others), python_name(self.unknown.name)

        @cache
        def power(value: float) -> float:
            try:
                return float(module.call("roc", level, **{word: value}))
            except (InputError, Unsupported):
                return math.nan

        drawn = drawn_values(self.problem, self.analysis.adopted, 3, symbols=[self.unknown], held=others)
        tries = (
            float(found[self.unknown.name]) for group in ([{self.unknown.name: 1, **values}], drawn) for found in group
        )
        if (start := next((value for value in tries if not math.isnan(power(value))), None)) is None:
            raise Unsupported(f"find: no value of {self.unknown} was found at which the power can be worked out")
        stated = (put_values(part, others) for part in self.problem.hypotheses[0].expressions())
        marks = {0.0, *(float(part) for part in stated if part.is_number and part.is_finite)}
        found = strength(power, target, start, sorted(marks)[:8])
        if found.value is None:
            return found
        if self.whole:
            side = 1 if found.rising else -1
            value = side * math.ceil(side * found.value - 1e-9)
            return Needed(value, "", power(value), value - side, power(value - side), rising=found.rising)
        test = Operating(self.analysis.derivation, self.analysis.module, self.values_at(values, found.value))
        return replace(found, error=found.error * max(test.error, 1e-14) + 1e-13 * abs(found.value))

    def moves(self, case: RatioTest) -> tuple[Move, ...]:
        """The lines from "P_D >= target" to the unknown, where the ROC can be solved for it."""
        problem = self.problem
        if case.roc is None or case.roc.has(sp.Sum, sp.floor) or problem.power is None or self.provisos == (sp.false,):
            return ()
        level, target = problem.false_alarm, problem.power
        facts = Facts((*self.analysis.assumptions, *case.when, *self.provisos), problem.integers)
        with suppress(NoClosedForm), bounded():
            roc = facts.tidy(substituted(case.roc, {problem.own.pfa: level}))
            *first, last = peel(roc, self.unknown, target, facts)
            bound = neat(facts.tidy(last.relation.rhs), facts)
            return (*first, replace(last, relation=last.relation.func(self.unknown, bound, evaluate=False)))
        return ()

    def formulas(self, case: RatioTest) -> Formulas:
        moves = self.moves(case)
        if not moves or self.whole and not isinstance(moves[-1].relation, sp.Ge):
            return {}
        bound = moves[-1].relation.rhs
        return {self.name: sp.ceiling(bound, evaluate=False) if self.whole else bound}

    @cached_property
    def provisos(self) -> tuple[sp.Basic, ...]:
        """Guessing reaches a target that is no higher than the level."""
        level, power = self.problem.false_alarm, self.problem.power
        return () if level is None or power is None or (power > level) == sp.true else (power > level,)


def _counts_terms(law: Distribution, symbol: sp.Symbol) -> bool:
    """Whether a parameter counts the terms of a sum, as degrees of freedom do, or the n of a gamma law's shape."""
    words = ("df", "df1", "df2", *["shape"] * (symbol.name in "nNmMLK"))
    pairs = zip(law.family.parameters, law.arguments, strict=True) if isinstance(law, Named) else ()
    return any(word in words and argument.has(symbol) for word, argument in pairs) or any(
        _counts_terms(part, symbol) for part in law.children()
    )


def _with_any_count(problem: ProblemRecord) -> ProblemRecord:
    """The same hypotheses, on a symbolic number of samples."""
    count = parameter(next(name for name in ("n", "N", "n_s", "n_samples") if name not in problem.taken_names))
    return replace(
        problem,
        samples=count,
        parameters=(*problem.parameters, count),
        implied=(*problem.implied, count > 0),
        integers=problem.integers | {count},
        taken_names=problem.taken_names | {count.name},
        values={**problem.values, count.name: problem.samples or sp.S.One},
        rule=None,
        observed=None,
    )
