"""Any number of classes with one law. The problem is worked for the count that it gives, and again for any other."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.algebra import line_in, neat, vanishes
from derive.analysis import Route
from derive.analysis.base import Analysis
from derive.analysis.multiclass import WAYS, ClassAnalysis
from derive.analysis.multiclass.structure import Structure, known_facts
from derive.derivation.divergences import as_normal, squared_distance
from derive.derivation.gaussians import inverse_of
from derive.derivation.laws import simplified, total
from derive.model.aggregates import FiniteSum
from derive.model.distributions import Named
from derive.model.general import CLASS_NUMBER, unit
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Conditions, Numbers
from derive.model.special import Q
from derive.model.steps import Section, step
from derive.parsing import read_problem

_SYMMETRIC = ("Laplace", "Cauchy", "Logistic")
"""Location families whose densities fall away alike on both sides."""
_MOST_KEPT = 8


def class_routes(problem: ProblemRecord) -> list[Route]:
    return [lambda problem, way=way: AnyClassAnalysis(way(with_its_count(problem, problem.values))) for way in WAYS]  # type: ignore[misc]


def with_its_count(problem: ProblemRecord, values: Values) -> ProblemRecord:
    """The problem with as many hypotheses as these values say."""
    assert problem.classes is not None
    name = str(problem.classes.count)
    if values.get(name, len(problem.hypotheses)) == len(problem.hypotheses):
        return problem
    other = read_problem(problem.classes.keys, {name: int(values[name])})
    return replace(other, values=values, ask=problem.ask, decibels=problem.decibels)


class AnyClassAnalysis(ClassAnalysis):
    def __init__(self, structure: Structure) -> None:
        super().__init__(structure)
        assert self.problem.classes is not None
        self.count, self.law = self.problem.classes.count, self.problem.classes.law
        self._others: dict[Any, Analysis] = {}

    def instance(self, values: Values, question: Any = None) -> tuple[Analysis, Values]:
        count = values.get(str(self.count), len(self.problem.hypotheses))
        if count == len(self.problem.hypotheses):
            return self, values
        if count not in self._others:
            if len(self._others) == _MOST_KEPT:
                del self._others[next(iter(self._others))]
            self._others[count] = self.related(with_its_count(self.problem, values))
        return self._others[count], values

    def provisos_of(self, formula: sp.Basic | None) -> Conditions:
        """A formula that does not hold the count was found for the given one."""
        general = not self.count.is_Symbol or formula is None or formula.has(self.count)
        return () if general else (sp.Eq(self.count, len(self.problem.hypotheses)),)

    def closed_forms(self, question: Any) -> Closed:
        name = {"bounds": "union.bound", "map": "map.error", "ml": "ml.error", "bayes": "bayes.risk"}.get(question.name)
        plain = "priors" not in self.problem.given and (name != "bayes.risk" or "costs" not in self.problem.given)
        formula = None
        if name and plain and self.count.is_Symbol:
            formula = self._union_bound() if name == "union.bound" else self._error()
        own = len(self.problem.hypotheses)
        if formula is None or name is None:
            found = question.formulas(self)
            fixed = (sp.Eq(self.count, own),) * self.count.is_Symbol
            return replace(found, cases=tuple((*when, *fixed) for when in found.cases))
        return Closed({name: formula}, tuple((sp.Eq(self.count, count),) for count in (own, 3 if own != 3 else 4)))

    def _half_distance(self, first: sp.Expr, second: sp.Expr) -> sp.Expr | None:
        """Half the Mahalanobis distance between two Gaussian classes, over all the samples."""
        problem, facts = self.problem, known_facts(self.problem)
        laws = [normal for at in (first, second) if (normal := as_normal(self.law.replaced({CLASS_NUMBER: at})))]
        if len(laws) < 2 or laws[0].covariance != laws[1].covariance:
            return None
        precision = inverse_of(sp.Matrix(laws[0].covariance))[0]
        if self._is_orthogonal():
            # Each class differs from the rest in its own component, so a pair differs in two.
            ends = [
                law.replaced({unit(at): value})
                for law, at, value in zip(laws, (first, second), (sp.S.One, sp.S.Zero), strict=True)
            ]
            square = 2 * squared_distance(ends, precision)
        else:
            square = squared_distance(laws, precision)
        square = sp.factor(sp.trigsimp(square)) if square.has(sp.sin, sp.cos) and problem.index is None else square
        square = square if problem.samples is None else total(square, problem.own.index, problem.samples, facts)
        return neat(facts.given(second > first).tidy(sp.sqrt(square / 4)), facts)

    def _is_orthogonal(self) -> bool:
        return any(expr.has(unit) for expr in self.law.expressions())

    def _spacing(self) -> sp.Expr | None:
        """Half the distance between classes k apart, if that is the same all along."""
        k, facts = self._lag(), known_facts(self.problem)
        if self._is_orthogonal() and any(
            expr.xreplace({unit(CLASS_NUMBER): 1}).has(CLASS_NUMBER, unit) for expr in self.law.expressions()
        ):
            return None
        first, any_other = self._half_distance(sp.S.Zero, k), self._half_distance(CLASS_NUMBER, CLASS_NUMBER + k)
        same = first is not None and any_other is not None and vanishes(facts.tidy(first**2 - any_other**2))
        return first if same else None

    def _lag(self) -> sp.Symbol:
        return self.problem.own.count

    def _union_bound(self) -> sp.Expr | None:
        count, k, half = self.count, self._lag(), self._spacing()
        if half is None:
            return None
        return 2 / count * FiniteSum((count - k) * Q(half), (k, 1, count - 1)) if half.has(k) else (count - 1) * Q(half)

    def _error(self) -> sp.Expr | None:
        """Evenly spaced along a line, an inner class errs on two sides and an outer class on one."""
        facts, share = known_facts(self.problem), (self.count - 1) / self.count
        law = simplified(self.law, facts)
        if isinstance(law, Named) and law.family.name in _SYMMETRIC and self.problem.samples is None:
            centre, scale = law.arguments
            if (line := line_in(centre, CLASS_NUMBER)) and not scale.has(CLASS_NUMBER):
                gap = facts.tidy(abs(line[0]))
                return share * neat(2 * facts.given(gap > 0).tidy(law.family.upper(gap / 2, 0, scale)), facts)
        half = None if self._is_orthogonal() else self._spacing()
        if half is None or not vanishes(half - self._lag() * (next_one := half.xreplace({self._lag(): 1}))):
            return None
        return share * (2 * Q(next_one))

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, Any]:
        return ClassAnalysis.figures(self.instance(values)[0], values, numbers)  # type: ignore[arg-type]

    def sections(self, values: Values, numbers: Numbers) -> Iterable[Section]:
        analysis: Any = self.instance(values)[0]
        first, *rest = [one for one in ClassAnalysis.sections(analysis, values, numbers) if one.steps] or [
            Section("class_laws", ())
        ]
        taken = step("given_count", count=self.count, value=len(analysis.problem.hypotheses))
        return [replace(first, steps=(*[taken] * self.count.is_Symbol, *first.steps)), *rest]
