"""The probability that a given rule decides H1, under numeric laws."""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from derive.codegen.laws import LawWriter, run_source, writer_for
from derive.model.aggregates import Extreme, SampleMin
from derive.model.complex_parts import is_complex
from derive.model.distributions import Distribution
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X
from derive.numerics.conditions import condition_chances, margin_cuts, ray_chances, stretch_masses, term_law
from derive.numerics.line import Formula
from derive.numerics.products import Components, Samples
from derive.numerics.scalars import ScalarLaw
from derive.numerics.sources import MOST_DIMENSIONS
from derive.numerics.sums import MOST_TERMS, summed

Chances = tuple[float, float, float]
"""The probabilities that the rule holds and that it fails, and the absolute error of each."""


class _Rule:
    """A rule at given values: a condition on the signs of margins, one for each of its relations."""

    def __init__(self, problem: ProblemRecord, values: Values) -> None:
        assert problem.rule is not None
        self.problem, self.values = problem, values
        self.writer = writer_for(problem, [problem.rule])
        self.rule = problem.rule.xreplace(
            {s: values[s.name] for s in problem.rule.atoms(sp.Symbol) if _is_number(values.get(s.name))}
        )
        relations = sorted(self.rule.atoms(Relational) - _inner_relations(self.rule), key=sp.default_sort_key)
        self.margins = [relation.lhs - relation.rhs for relation in relations]
        signs = [sp.Dummy(f"_margin_{place}", real=True) for place in range(len(relations))]
        by_signs = {relation: relation.func(sign, 0) for relation, sign in zip(relations, signs, strict=True)}
        self.holds = self.function(self.rule.xreplace(by_signs), [sign.name for sign in signs])
        self.formulas: dict[sp.Expr, Formula] = {}

    def function(self, formula: sp.Basic, arguments: Sequence[str] = ("x",)) -> Callable[..., Any]:
        body = f"return lambda {', '.join(arguments)}: {self.writer.expression(formula)}"
        return run_source(self.writer, ([], body), self.values)

    def formula(self, formula: sp.Expr) -> Formula:
        """A function of a real x."""
        if formula not in self.formulas:
            source = LawWriter(self.problem, self.problem.hypotheses, self.writer.expression)
            near, name = source.near(formula), source.fresh("statistic")
            source.lines += near.definition(name, self.writer.expression)
            last = f"return {name}, {near.roots(self.writer.expression)}"
            self.formulas[formula] = Formula(*run_source(self.writer, source.finished(last), self.values))
        return self.formulas[formula]

    def numeric(self, law: Distribution) -> Any:
        source = LawWriter(self.problem, [law], self.writer.expression, one_by_one=True)
        return run_source(self.writer, source.finished(f"return {source.observations()}"), self.values)[0]

    def chances(self, law: Any) -> Chances:
        if not self.margins:
            return float(bool(self.rule)), float(not self.rule), 0.0
        if isinstance(law, ScalarLaw):
            return condition_chances(law, [self.formula(margin) for margin in self.margins], self.holds)
        too_many = isinstance(law, Samples) and law.count > MOST_DIMENSIONS
        try:
            if isinstance(law, Samples | Components) and (found := self.by_aggregate(law) or self.by_entries(law)):
                return found
        except ArithmeticError:
            if too_many:
                raise
        if too_many:
            raise ArithmeticError(f"a rule of this form can be evaluated for at most {MOST_DIMENSIONS} samples")
        holds, *margins = (self.function(_written_out(part)) for part in (self.rule, *self.margins))
        return ray_chances(law, holds, margins)

    def by_entries(self, law: Any) -> Chances | None:
        """For a rule on one written-out sum, each of whose terms holds one sample or component."""
        parts = [sp.expand_mul(margin, deep=False).as_independent(DATA, as_Add=True) for margin in self.margins]
        total = parts[0][1] if parts else sp.S.Zero
        if total == 0 or total.has(sp.Sum, Extreme) or any(moving not in (total, -total) for _, moving in parts):
            return None
        laws = law.each(lambda part: part)
        if not all(isinstance(part, ScalarLaw) for part in laws):
            return None
        terms, rest = [], total
        for entry in sp.ordered(entry for entry in total.atoms(sp.Indexed) if entry.base == DATA):
            rest, term = rest.as_independent(entry, as_Add=True)
            if (term := term.xreplace({entry: X})).has(DATA) or not entry.indices[0].is_Integer:
                return None
            terms.append((laws[entry.indices[0]], put_values(term, self.values)))
        margins = [self.formula(fixed + (X if moving == total else -X)) for fixed, moving in parts]
        return self.by_sum([(term_law(part, self.formula(term)), 1) for part, term in terms], margins)

    def by_aggregate(self, law: Any) -> Chances | None:
        """For a rule on one sum over the samples, or on their least and greatest."""
        aggregates = [margin.atoms(sp.Sum, Extreme) for margin in self.margins]
        found = set().union(*aggregates)
        plain = [margin.xreplace(dict.fromkeys(found, X)) for margin in self.margins]
        alone = all(len(own) == 1 for own in aggregates) and not any(m.has(DATA, COMPLEX_DATA) for m in plain)
        if alone and not any(map(is_complex, found)):
            extremes = all(isinstance(part, Extreme) for part in found) and len({part.args for part in found}) == 1
            terms = self.term_laws(law, next(iter(found))) if extremes or len(found) == 1 else None
            if terms is not None:
                margins = [self.formula(margin) for margin in plain]
                least = [isinstance(next(iter(own)), SampleMin) for own in aggregates]
                return self.by_extremes(terms, margins, least) if extremes else self.by_sum(terms, margins)
        return None

    def term_laws(self, law: Any, aggregate: sp.Expr) -> list[tuple[Any, int]] | None:
        """The laws of an aggregate's terms, and how many have each. None unless there is a term for each factor."""
        term, index, count = _terms_of(aggregate)
        entries = [entry for entry in term.atoms(sp.Indexed) if entry.base in (DATA, COMPLEX_DATA)]
        size = law.count if isinstance(law, Samples) else len(law.parts)
        if count != size or any(entry.indices[0] != index for entry in entries):
            return None
        single = COMPLEX_X if self.problem.hypotheses[0].complex else X
        term = term.xreplace({e: e.base[e.indices[1:]] if len(e.indices) > 1 else single for e in entries})
        if term.has(index) and size > MOST_TERMS:
            raise ArithmeticError(f"more than {MOST_TERMS} samples have terms of their own")
        if term.has(index):
            pairs = [
                (part, put_values(term.subs(index, k), self.values), 1)
                for k, part in enumerate(law.each(lambda part: part))
            ]
        else:
            pairs = [(part, term, copies) for part, copies in law.factors()]
        if len(pairs) > MOST_TERMS:
            raise ArithmeticError(f"more than {MOST_TERMS} samples have laws of their own")
        return [
            (term_law(part, self.formula(own) if isinstance(part, ScalarLaw) else self.function(own)), copies)
            for part, own, copies in pairs
        ]

    def signs(self, margins: Sequence[Formula]) -> tuple[Any, Any]:
        """Where the margins may change sign; and their values below the first such cut, on it, after it and so on."""
        cuts = margin_cuts(margins)
        x = np.repeat(cuts, 2)
        dx = np.ravel([np.zeros(len(cuts)), np.append(np.diff(cuts) / 2, 1 + abs(cuts[-1]))], "F")
        x, dx = np.append(cuts[0], x), np.append(-1 - abs(cuts[0]), dx)
        rows = np.array([margin.at(x, dx) + 0 * x for margin in margins])
        nearby = np.array([abs(margin.at(x, dx + 1e-11 * x) - margin.at(x, dx)) + 0 * x for margin in margins])
        return cuts, np.where(abs(rows) < nearby, 0.0, rows)

    def by_sum(self, terms: list[tuple[Any, int]], margins: Sequence[Formula]) -> Chances:
        cuts, rows = self.signs(margins)
        law = summed(terms, max(law.unit for law, _ in terms))
        passes = np.broadcast_to(self.holds(*rows), len(rows[0]))
        masses = stretch_masses(law, cuts)
        chances = masses @ passes, masses @ ~passes
        changes = np.flatnonzero(np.diff(passes.astype(bool))) // 2
        return *chances, max(min(chances) * law.error, law.doubt(cuts[changes]).sum())

    def by_extremes(self, terms: list[tuple[Any, int]], margins: Sequence[Formula], least: Sequence[bool]) -> Chances:
        cuts, rows = self.signs(margins)
        totals = [mpmath.mpf(0)] * 2
        # The probability that the extremes lie in two given stretches is a difference of nearly equal ones.
        with mpmath.workdps(340):
            masses = [(list(map(mpmath.mpf, stretch_masses(law, cuts))), copies) for law, copies in terms]

            def within(first: int, last: int) -> Any:
                return mpmath.fprod((sum(row[first : last + 1]) / sum(row)) ** copies for row, copies in masses)

            for i, j in combinations_with_replacement(range(len(rows[0])), 2):
                chance = within(i, j) - within(i + 1, j) - within(i, j - 1) + within(i + 1, j - 1) * (j > i)
                totals[not self.holds(*(row[i if low else j] for row, low in zip(rows, least, strict=True)))] += chance
        holds, fails = (max(float(total), 0.0) for total in totals)
        error = max(law.error_down_to(min(holds, fails) / copies) for law, copies in terms)
        return holds, fails, min(holds, fails) * 10 * error


def _terms_of(aggregate: sp.Expr) -> tuple[Any, ...]:
    """An aggregate's term and index, and how many terms it has; None for that unless they count from 0."""
    if isinstance(aggregate, Extreme):
        return aggregate.args
    index, first, last = aggregate.limits[0]
    return aggregate.function, index, last + 1 if first == 0 and len(aggregate.limits) == 1 else None


def _written_out(formula: sp.Basic) -> sp.Basic:
    return formula.replace(lambda part: isinstance(part, sp.Sum | Extreme), lambda part: part.doit(deep=False))


def _is_number(value: Any) -> bool:
    return value is not None and not isinstance(value, tuple)


def _inner_relations(rule: sp.Basic) -> set[sp.Basic]:
    """The conditions of piecewise formulas."""
    return {relation for part in rule.atoms(sp.Piecewise) for relation in part.atoms(Relational)}


@np.errstate(all="ignore")
def numeric_rule(problem: ProblemRecord, law: Distribution, values: Values) -> Chances:
    """The chances of the problem's rule under one hypothesis."""
    rule = _Rule(problem, values)
    holds, fails, error = map(float, rule.chances(rule.numeric(law)))
    return (holds, 1 - holds, error) if holds < fails else (1 - fails, fails, error)


@np.errstate(all="ignore")
def sum_law(problem: ProblemRecord, values: Values, law: Distribution) -> Any:
    """The numeric law of the left side of the problem's rule: a function of one observation, or a sum of such."""
    rule = _Rule(problem, values)
    numeric, (statistic,) = rule.numeric(law), rule.margins
    terms = (
        rule.term_laws(numeric, statistic)
        if problem.samples is not None
        else [(term_law(numeric, rule.formula(statistic)), 1)]
    )
    if terms is None:
        raise ArithmeticError("the statistic is not a sum over the samples")
    return summed(terms, max(term.unit for term, _ in terms))
