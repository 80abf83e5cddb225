"""Three known hypotheses or more: the discriminants, and the regions and confusion matrix of each rule."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from derive.algebra import NoClosedForm, bounded
from derive.analysis.base import Analysis
from derive.analysis.multiclass.discriminants import same_differences
from derive.analysis.multiclass.gains import asked_rules, log_priors, simplest_criterion
from derive.analysis.multiclass.module import MOST_LISTED, ClassModule
from derive.analysis.multiclass.numeric import Classifier
from derive.analysis.multiclass.rules import mean_cost
from derive.analysis.multiclass.structure import (
    Cases,
    Structure,
    rule_in_cases,
    split_on_boundaries,
    with_discriminants,
    with_rules,
    without_formulas,
)
from derive.derivation.joining import by_cases
from derive.errors import VerificationError
from derive.evaluation.settings import drawn_values, values_where
from derive.model.costs import TOTALS, costs_of
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Formulas, Numbers
from derive.model.steps import Section
from derive.verification import verify_classes


class ClassAnalysis(Analysis[Classifier]):
    def __init__(self, structure: Structure) -> None:
        super().__init__(structure.problem)
        self.structure, self.asked_rules = structure, asked_rules(self.problem)
        self._cases: dict[str, Cases] = {}
        for criterion in TOTALS:
            closed = simplest_criterion(self.problem, criterion) in structure.rules
            self.method[criterion] = "closed form" if closed else "numeric integration, with an error estimate"

    @cached_property
    def formulas(self) -> Formulas:
        problem, found, line = self.problem, self.structure.discriminants, self.structure.line
        listed = enumerate(found.expanded) if found and len(problem.hypotheses) <= MOST_LISTED else ()
        formulas = {f"discriminant.{j}": g + log_priors(problem)[j] for j, g in listed}
        return formulas | ({"statistic": line.formula} if line else {})

    def with_problem(self, problem: ProblemRecord) -> "ClassAnalysis | None":
        same = (problem.priors, problem.costs) == (self.problem.priors, self.problem.costs)
        return ClassAnalysis(replace(self.structure, problem=problem)) if same and type(self) is ClassAnalysis else None

    def python(self) -> str:
        return ClassModule(self.structure).source()

    def verify(self) -> str:
        # The textbook's form must differ from the module's by a term that is the same for every class.
        if self.structure.discriminants and not same_differences(self.structure.discriminants):
            raise VerificationError("the two forms of the discriminants disagree")
        line = self.structure.line
        return verify_classes(self.problem, self.formulas, self.module, line.laws if line else ())

    def evaluate(self, values: Values) -> Classifier | None:
        """The module takes every prior and cost, so those that have no value are given one, which no result uses."""
        if self.problem.missing(values):
            return None
        complete = next(drawn_values(self.problem, symbols=self.problem.decision_parameters, held=values), None)
        return None if complete is None else Classifier(self.structure, self.module, values, complete)

    def cases(self, criterion: str) -> Cases:
        """The closed forms of a rule. One that the module does not use is first compared with its integration."""
        problem, criterion = self.problem, simplest_criterion(self.problem, criterion)
        if criterion in self.structure.rules:
            return Cases((((), self.structure.rules[criterion]),))
        if criterion not in self._cases:
            found, checked = Cases(), []
            with suppress(NoClosedForm), bounded():
                found = rule_in_cases(problem, criterion) if "withheld" not in self.method else Cases((((), None),))
            for when, rule in found.rules:
                tests = map(self.at, values_where(problem, (*when, *found.adopted))) if rule else ()
                confirmed = rule and any(test and test.confirms(rule, criterion) for test in tests)
                checked.append((when, rule if confirmed else None))
            self._cases[criterion] = split_on_boundaries(problem, replace(found, rules=tuple(checked)))
        return self._cases[criterion]

    def closed(self, criterion: str) -> Closed:
        """A rule's mean cost, and its boundaries if it has one set of them."""
        problem, cases = self.problem, self.cases(criterion)
        rules = [(when, rule) for when, rule in cases.rules if rule]
        if not rules or cases.adopted or len(rules) < len(cases.rules):
            return Closed()
        costs = costs_of(problem, criterion)
        found = {
            TOTALS[criterion]: by_cases(
                (mean_cost(rule.confusion, problem.priors, costs), when) for when, rule in rules
            )
        }
        if len(rules) == len(rules[0][1].partitions) == 1 and criterion == simplest_criterion(problem, criterion):
            boundaries = enumerate(rules[0][1].partitions[0].boundaries, 1)
            found |= {f"{criterion}.boundary.{place}": boundary.point for place, boundary in boundaries}
        return Closed(found, tuple(when for when, _ in rules))

    def sections(self, values: Values, numbers: Numbers) -> Iterable[Section]:
        from derive.analysis.multiclass.steps import opening

        return opening(self.structure)

    def rule_sections(self, criterion: str, values: Values, numbers: Numbers) -> Iterable[Section]:
        """A rule is worked once, for the first of the criteria that lead to it."""
        from derive.analysis.multiclass.rule_steps import RuleSteps

        rule = simplest_criterion(self.problem, criterion)
        if self.asked_rules.get(rule, [None])[0] != criterion:
            return ()
        working = RuleSteps(self.structure, self.at(values), rule, values, numbers)
        return working.sections(self.cases(rule), self.asked_rules[rule])

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, Any]:
        from derive.analysis.multiclass.figures import ClassFigures

        return ClassFigures(self.structure, values)


WAYS = (with_rules, with_discriminants, without_formulas)
ROUTES = [lambda problem, way=way: ClassAnalysis(way(problem)) for way in WAYS]
