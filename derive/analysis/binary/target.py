"""The question "what reaches this target?", set up for a problem: its unknown, its search and its formula."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import Any

import sympy as sp

from derive import limits
from derive.algebra import Facts, NoClosedForm, bounded, neat
from derive.algebra.inverting import Move, peel
from derive.analysis.binary.needed import Needed, first_in_zigzag, least_count, strength
from derive.errors import InputError, Unsupported
from derive.evaluation.calling import refusing
from derive.evaluation.digits import precisely
from derive.evaluation.settings import drawn_values, meets
from derive.model.distributions import Distribution, Named
from derive.model.problem import ProblemRecord, Values, names_in, put_values
from derive.model.results import Conditions, Formulas
from derive.model.symbols import ANY_COUNT, parameter
from derive.numerics.ties import TIE

_MOST_SUMMED = 2**20
"""Of samples whose terms are added up one by one."""
_MOST_TEETH = 3000
_MOST_SLOW_TEETH = 12
_TEETH_AHEAD = 20
"""How far past the answer a relapse is looked for."""


class Target(ABC):
    """A test's power as a function of `unknown`, which is a parameter, or None for the number of samples."""

    test: str
    """How the names of its results start."""
    adopted: Conditions = ()
    provisos: Conditions = ()
    """What its formula takes for granted."""
    zigzags = False
    """Whether the power may fall and rise again as the count grows."""

    def __init__(self, problem: ProblemRecord, unknown: sp.Symbol | None, aim: sp.Expr, *needs: sp.Expr) -> None:
        """`needs` are the other formulas that must have values."""
        self.problem, self.aim, self._needs = problem, aim, needs
        self.unknown: sp.Symbol = unknown or problem.samples
        self.name = self.test + ("samples_needed" if unknown is None else "strength_needed")
        self.counts = self.unknown in problem.integers
        """Whether the laws take only whole values of it."""
        given = problem.values.get(str(self.unknown), sp.S.One)
        freedom = given.is_Integer and any(_counts_terms(law, self.unknown) for law in problem.hypotheses)
        self.whole = self.counts or freedom
        self._solved = lru_cache(16)(self._solve)

    @abstractmethod
    def power_at(self, values: Values) -> float:
        """Raises InputError for values that are not allowed."""

    @abstractmethod
    def error_at(self, values: Values) -> float:
        """The relative error of the power; 0 for a closed form."""

    def curves(self) -> list[tuple[Conditions, sp.Expr | None]]:
        """The power's formula in each case."""
        return [((), None)]

    def reaches(self, values: Values, aim: float) -> bool:
        return self.power_at(values) >= aim - TIE * abs(aim)

    def may_reach(self, values: Values, aim: float) -> bool:
        """Where the power zigzags: whether a smooth curve above it reaches the aim."""
        return self.reaches(values, aim)

    def tooth(self, values: Values) -> Any:
        """Where the power zigzags: what stays the same from one of its jumps to the next."""
        return values[self.unknown.name]

    def hopeless(self, values: Values, aim: float) -> str:
        """Why no count at all would do, where that can be proved."""
        return "same" * (len({law.map(lambda part: put_values(part, values)) for law in self.problem.hypotheses}) == 1)

    def scan_from(self, bound: int, values: Values) -> int:
        """Where the power zigzags: the first count to try, given the first at which `may_reach` holds."""
        return bound

    def values_at(self, values: Values, value: float) -> Values:
        """The values with this one for the unknown. Fewer samples take the start of each known sequence."""
        cut = self.unknown == self.problem.samples
        lists = {name: entries[: int(value)] for name, entries in values.items() if cut and isinstance(entries, tuple)}
        return {**values, **lists, self.unknown.name: sp.Rational(value)}

    def power(self, values: Values, value: float) -> float:
        """The power at a value of the unknown; NaN if that is not allowed."""
        try:
            return self.power_at(self.values_at(values, value))
        except InputError:
            return math.nan

    def is_settled(self, values: Values) -> bool:
        """Whether the values leave nothing open but the unknown."""
        return {*self.problem.missing(values), *names_in(self.aim, *self._needs) - values.keys()} <= {self.unknown.name}

    def solve(self, values: Values) -> Needed | None:
        """None if the values leave the question open."""
        return self._solved(tuple(values.items())) if self.is_settled(values) else None

    def _solve(self, setting: tuple[tuple[str, Any], ...]) -> Needed:
        values = dict(setting)
        with refusing("power: "):
            return (self._count if self.counts else self._strength)(values, float(precisely(self.aim, values)))

    def most_counts(self, values: Values) -> range:
        return range(1, (limits.SAMPLES if self.problem.index is None else _MOST_SUMMED) + 1)

    def _count(self, values: Values, aim: float) -> Needed:
        cut, counts = self.unknown == self.problem.samples, self.most_counts(values)
        lengths = [len(value) for value in values.values() if isinstance(value, tuple) and cut]
        allowed = self._counts_where(
            self.problem.assumptions, range(counts.start, min(lengths, default=counts[-1]) + 1), values
        )
        # A signal that starts with zeros has no test on its first samples, whose power is the level.
        counts = self._counts_where(self.adopted, allowed, values)
        at = cache(lambda n: self.values_at(values, n))
        early = counts[:64][-1]
        found = least_count(lambda n: self.may_reach(at(n), aim), counts[:64])
        if found is None and (why := self.hopeless(at(early), aim)):
            return Needed(None, why, self.power_at(at(early)), early)
        found = found or least_count(lambda n: n > early and self.may_reach(at(n), aim), counts)
        if found is None:
            return Needed(None, "sequence" if lengths else "limit", self.power_at(at(counts[-1])), counts[-1])
        if found == counts.start > allowed.start and not self.may_skip(values, aim):
            raise Unsupported(f"power: the least {self.unknown} may lie outside the case that this solution assumes")
        error, relapse = self.error_at(at(found)), None
        if self.zigzags:
            found, relapse = self._in_zigzag(
                at, aim, range(max(self.scan_from(found, values), counts.start), counts.stop), error
            )
        here, before = self.power_at(at(found)), self.power_at(at(found - 1)) if found - 1 in counts else math.nan
        if min(here - aim, aim - before) < 3 * error * min(abs(aim), 1 - aim) > 0:
            raise Unsupported(
                f"power: near {found:,} the numeric power is too close to the target to tell the least count"
            )
        return Needed(found, "", here, (found - 1) * (found - 1 in counts), before, relapse=relapse)

    def may_skip(self, values: Values, aim: float) -> bool:
        """Whether the counts below those of the adopted case are sure to fall short."""
        return False

    def _in_zigzag(self, at: Callable[[int], Values], aim: float, counts: range, slow: float) -> tuple[int, int | None]:
        """The first count that reaches the aim, and the next that does not."""
        reaches, tooth = cache(lambda n: self.reaches(at(n), aim)), cache(lambda n: self.tooth(at(n)))
        teeth = _MOST_SLOW_TEETH + 64 * (counts.start == 1) if slow else _MOST_TEETH
        if (first := first_in_zigzag(reaches, tooth, counts, teeth)) is None:
            raise Unsupported(f"power: that of a test on a count zigzags over too many values of {self.unknown} to try")
        later = range(first + 1, min(4 * first + _TEETH_AHEAD, counts.stop))
        return first, first_in_zigzag(lambda n: not reaches(n), tooth, later, min(teeth, _TEETH_AHEAD))

    def _counts_where(self, conditions: Conditions, counts: range, values: Values) -> range:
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

    def _strength(self, values: Values, aim: float) -> Needed:
        name = self.unknown.name
        others = {word: value for word, value in values.items() if word != name}

        @cache
        def power(value: float) -> float:
            with suppress(Unsupported):
                return self.power(values, value)
            return math.nan

        drawn = drawn_values(self.problem, self.adopted, 3, symbols=[self.unknown], held=others)
        tries = (float(found[name]) for group in ([{name: 1, **values}], drawn) for found in group)
        if (start := next((value for value in tries if not math.isnan(power(value))), None)) is None:
            raise Unsupported(f"find: no value of {self.unknown} was found at which the power can be worked out")
        stated = (put_values(part, others) for part in self.problem.hypotheses[0].expressions())
        marks = {0.0, *(float(part) for part in stated if part.is_number and part.is_finite)}
        slow = bool(self.error_at(self.values_at(values, start)))
        found = strength(power, aim, start, sorted(marks)[:8], slow)
        if found.value is None:
            return found
        side = 1 if found.rising else -1
        if self.whole:
            whole = side * math.ceil(side * found.value - 1e-9)
            return Needed(whole, "", power(whole), whole - side, power(whole - side), rising=found.rising)
        value = found.value
        if not math.isclose(power(value), aim, rel_tol=1e-6):  # The power jumps here, so the answer is just past that.
            value += side * 1e-10 * abs(value)
            return found._replace(value=value, power=power(value), error=2e-10 * abs(value))
        error = min(abs(aim), 1) * max(self.error_at(self.values_at(values, value)), 1e-14)
        return found._replace(error=found.error * error + (1e-9 if slow else 1e-13) * abs(value))

    def moves(self, when: Conditions, curve: sp.Expr | None) -> tuple[Move, ...]:
        """The lines from "power >= aim" to the unknown, where the power's formula can be solved for it."""
        if curve is None or curve.has(sp.Sum, sp.floor, sp.Piecewise) or sp.false in self.provisos:
            return ()
        facts = Facts((*self.problem.assumptions, *self.adopted, *when, *self.provisos), self.problem.integers)
        with suppress(NoClosedForm), bounded():
            if moves := peel(facts.tidy(curve), self.unknown, self.aim, facts):
                *first, last = moves
                bound = neat(facts.tidy(last.relation.rhs), facts)
                return (*first, replace(last, relation=last.relation.func(self.unknown, bound, evaluate=False)))
        return ()

    @cached_property
    def solved(self) -> dict[Conditions, tuple[sp.Expr | None, tuple[Move, ...]]]:
        """By case: the power's formula, and the lines that solve it."""
        return {when: (curve, self.moves(when, curve)) for when, curve in self.curves()}

    def formulas(self, when: Conditions) -> Formulas:
        moves = self.solved[when][1]
        if not moves or self.whole and not isinstance(moves[-1].relation, sp.Ge):
            return {}
        bound = moves[-1].relation.rhs
        return {self.name: sp.ceiling(bound, evaluate=False) if self.whole else bound}


def _counts_terms(law: Distribution, symbol: sp.Symbol) -> bool:
    """Whether a parameter counts the terms of a sum, as degrees of freedom do, or the n of a gamma law's shape."""
    words = ("df", "df1", "df2", *["shape"] * (symbol.name in "nNmMLK"))
    pairs = zip(law.family.parameters, law.arguments, strict=True) if isinstance(law, Named) else ()
    return any(word in words and argument.has(symbol) for word, argument in pairs) or any(
        _counts_terms(part, symbol) for part in law.children()
    )


def with_any_count(problem: ProblemRecord) -> ProblemRecord:
    """The same hypotheses, on a symbolic number of samples."""
    if isinstance(problem.samples, sp.Symbol):
        return problem
    # The teacher's own n is the number of samples, if there are several.
    taken = {*map(str, problem.symbols), str(problem.index)} if problem.samples is not None else problem.taken_names
    count = parameter(next(name for name in ("n", "N", "n_s", "n_samples") if name not in taken))
    return replace(
        problem,
        samples=count,
        parameters=(*problem.parameters, count),
        implied=(*problem.implied, count > 0),
        integers=problem.integers | {count},
        taken_names=problem.taken_names | {count.name},
        values={**problem.values, count.name: problem.samples or sp.S.One},
        rule=None if problem.rule_of_any_count is None else problem.rule_of_any_count.xreplace({ANY_COUNT: count}),
        observed=None,
    )
