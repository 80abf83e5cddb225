"""The question "what reaches this power?", set up for a problem: its unknown, its search and its formula."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from types import ModuleType

import sympy as sp

from derive import limits
from derive.algebra import Facts, NoClosedForm, bounded, neat
from derive.algebra.inverting import Move, peel
from derive.codegen import keywords, python_name
from derive.errors import Unsupported
from derive.model.derivation import Derivation, RatioTest
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.symbols import parameter
from derive.questions.needed import Needed, least_count, strength
from derive.questions.operating import Operating, missing, refusing, value_of
from derive.questions.substitution import substituted

Solve = Callable[[ProblemRecord], tuple[Derivation, ModuleType]]
"""Derives and verifies another problem."""

_MOST_SUMMED = 2**20
"""Of samples whose terms are added up one by one."""


class Target:
    """`unknown` is a parameter, or None for the number of samples."""

    def __init__(self, derivation: Derivation, module: ModuleType, unknown: sp.Symbol | None, solve: Solve) -> None:
        problem = derivation.problem
        if unknown is None and not isinstance(problem.samples, sp.Symbol):
            derivation, module = solve(_with_any_count(problem))
        self.derivation, self.module, self.problem = derivation, module, derivation.problem
        self.unknown: sp.Symbol = unknown or self.problem.samples
        self.name = "samples_needed" if unknown is None else "strength_needed"
        self.whole = self.unknown in self.problem.integers

    def solve(self, values: Values, level: sp.Expr | None, power: sp.Expr | None) -> Needed | None:
        """None if the values leave the question open."""
        size, target = value_of(level, values), value_of(power, values)
        if size is None or target is None or set(missing(self.problem, values)) - {self.unknown.name}:
            return None
        with refusing("power: "):
            return self._count(values, size, target) if self.whole else self._strength(values, size, target)

    def _count(self, values: Values, level: float, target: float) -> Needed:
        lists = {name: value for name, value in values.items() if isinstance(value, tuple)}
        lists = lists if self.unknown == self.problem.samples else {}

        @cache
        def test_at(n: int) -> Operating:
            changed = {name: entries[:n] for name, entries in lists.items()} | {self.unknown.name: sp.Integer(n)}
            return Operating(self.derivation, self.module, {**values, **changed})

        rates = [case.pfa for case in self.derivation.cases]
        summed = self.problem.index is not None and any(rate is None or rate.has(sp.Sum) for rate in rates)
        most = min(map(len, lists.values()), default=_MOST_SUMMED if summed else limits.SAMPLES)
        try:
            return least_count(test_at, level, target, most, "sequence" if lists else "limit")
        except ValueError as error:
            raise Unsupported(f"power: the search for {self.unknown} left the assumptions: {error}") from error

    def _strength(self, values: Values, level: float, target: float) -> Needed:
        others = {name: value for name, value in values.items() if name != self.unknown.name}
        given, word = keywords(self.problem.parameters, others), python_name(self.unknown.name)

        @cache
        def power(value: float) -> float:
            try:
                return float(self.module.roc(level, **given, **{word: value}))
            except ValueError:
                return math.nan

        start = values.get(self.unknown.name)
        if start is None:
            facts = Facts([put_values(fact, others) for fact in self.derivation.assumptions], self.problem.integers)
            tries = [sp.S.One, *(found[self.unknown] for found in facts.witnesses([self.unknown], 1))]
            start = next((value for value in tries if not math.isnan(power(float(value)))), None)
        if start is None:
            raise Unsupported(f"find: no value of {self.unknown} was found that meets the assumptions")
        stated = (put_values(part, others) for part in self.problem.hypotheses[0].expressions())
        marks = {0.0, *(float(part) for part in stated if part.is_number and part.is_finite)}
        found = strength(power, target, float(start), sorted(marks)[:8])
        if found.value is None:
            return found
        test = Operating(self.derivation, self.module, {**values, self.unknown.name: sp.Rational(found.value)})
        return replace(found, error=found.error * max(test.error, 1e-14) + 1e-13 * abs(found.value))

    def moves(self, case: RatioTest) -> tuple[Move, ...]:
        """The lines from "P_D >= target" to the unknown, where the ROC can be solved for it."""
        problem = self.problem
        if case.roc is None or case.roc.has(sp.Sum, sp.floor) or problem.power is None:
            return ()
        level, target = problem.false_alarm, problem.power
        facts = Facts((*self.derivation.assumptions, *case.when, *self.provisos), problem.integers)
        with suppress(NoClosedForm), bounded():
            roc = facts.tidy(substituted(case.roc, {problem.own.pfa: level}))
            *first, last = peel(roc, self.unknown, target, facts)
            bound = neat(facts.tidy(last.relation.rhs), facts)
            return (*first, replace(last, relation=last.relation.func(self.unknown, bound, evaluate=False)))
        return ()

    def formula(self, case: RatioTest) -> sp.Expr | None:
        moves = self.moves(case)
        if not moves or self.whole and not isinstance(moves[-1].relation, sp.Ge):
            return None
        bound = moves[-1].relation.rhs
        return sp.ceiling(bound, evaluate=False) if self.whole else bound

    @cached_property
    def provisos(self) -> tuple[sp.Basic, ...]:
        """Guessing reaches a target that is no higher than the level."""
        level, power = self.problem.false_alarm, self.problem.power
        return () if level is None or power is None or (power - level).is_number else (power > level,)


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
