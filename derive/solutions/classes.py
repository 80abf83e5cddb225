"""Solutions for three classes or more."""

from collections.abc import Mapping
from dataclasses import replace

import sympy as sp

from derive.classes.analysis import Analysis, Cases, analyse, in_cases, reworded, without_formulas
from derive.classes.criteria import (
    CRITERIA,
    asked_rules,
    costs_of,
    log_priors,
    simplest_criterion,
)
from derive.classes.discriminants import same_differences
from derive.classes.module import class_source
from derive.classes.points import points_where
from derive.classes.results import TOTALS, Evaluator
from derive.classes.rules import mean_cost
from derive.derivation.joining import by_cases
from derive.errors import InputError, Unsupported, VerificationError
from derive.model.problem import ProblemRecord, Values
from derive.model.steps import Estimate, Section, Worked, step
from derive.solutions.base import Solution
from derive.solutions.table import TableSolution
from derive.verification import verify_classes

_MOST_LISTED = 16
_FOR_PAIRS = ("false_alarm", "power", "rule")


def solve_classes(problem: ProblemRecord) -> Solution:
    """The verified solution of a problem with three classes or more, or with a cost table alone."""
    for key in _FOR_PAIRS:
        if getattr(problem, key) is not None:
            raise InputError(f"{key}: this needs exactly two hypotheses, but there are {len(problem.hypotheses)}")
    for part in problem.ask if "ask" in problem.given else ():
        if part not in (*CRITERIA, "observed"):
            raise Unsupported(
                f"ask: {part} needs exactly two hypotheses. The parts here are ml, map, bayes and observed."
            )
    if not problem.hypotheses:
        return TableSolution(problem)
    try:
        return ClassSolution(analyse(problem))
    except VerificationError as failure:
        solution = ClassSolution(without_formulas(problem))
        solution.method["withheld"] = f"The formulas failed the check and are withheld: {failure}"
        return solution


class ClassSolution(Solution):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis.problem)
        self._analysis, self._source = analysis, class_source(analysis)
        self._evaluator = Evaluator(self.problem, self.functions())
        self._checked: set[object] = set()
        self._cases: dict[str, Cases] = {}
        for criterion in CRITERIA:
            closed = simplest_criterion(self.problem, criterion) in analysis.rules
            self.method[criterion] = "closed form" if closed else "numeric integration, with an error estimate"
        self.method["verification"] = verify_classes(self.problem, self.functions())
        self._check_discriminants()

    def _check_discriminants(self) -> None:
        """The textbook's form must differ from the module's by a term that is the same for every class."""
        found = self._analysis.discriminants
        if found and not same_differences(found):
            raise VerificationError("the two forms of the discriminants disagree")

    def python(self) -> str:
        return self._source

    def estimates(self, values: Values) -> Mapping[str, Estimate]:
        found = self._evaluator.estimates(values)
        if found and values != self.problem.values and tuple(values.items()) not in self._checked:
            verify_classes(replace(self.problem, values=values), self.functions(), sample=False)
            self._checked.add(tuple(values.items()))
        return found

    def cases(self, criterion: str) -> Cases:
        """The closed forms of a rule. One that the module does not use is first compared with its integration."""
        problem, criterion = self.problem, simplest_criterion(self.problem, criterion)
        if criterion in self._analysis.rules:
            return Cases((((), self._analysis.rules[criterion]),))
        if criterion not in self._cases:
            found = in_cases(problem, criterion) if "withheld" not in self.method else Cases((((), None),))
            checked = []
            for when, rule in found.rules:
                point = next(points_where(problem, (*when, *found.adopted)), None) if rule else None
                checked.append((when, rule if rule and self._evaluator.confirms(rule, criterion, point) else None))
            self._cases[criterion] = reworded(problem, replace(found, rules=tuple(checked)))
        return self._cases[criterion]

    def working_formulas(self) -> Mapping[str, sp.Basic]:
        problem, found = self.problem, self._analysis.discriminants
        formulas: dict[str, sp.Basic] = {}
        if found and len(problem.hypotheses) <= _MOST_LISTED:
            priors = log_priors(problem)
            formulas |= {f"discriminant.{j}": g + priors[j] for j, g in enumerate(found.expanded)}
        if line := self._analysis.line:
            formulas["statistic"] = line.formula
        for criterion in CRITERIA:
            cases = self.cases(criterion)
            rules = [(when, rule) for when, rule in cases.rules if rule]
            if not rules or cases.adopted or len(rules) < len(cases.rules):
                continue
            costs = costs_of(problem, criterion)
            totals = [(mean_cost(rule.confusion, problem.priors, costs), when) for when, rule in rules]
            formulas[TOTALS[criterion]] = by_cases(totals)
            if len(rules) == len(rules[0][1].partitions) == 1 and criterion == simplest_criterion(problem, criterion):
                boundaries = enumerate(rules[0][1].partitions[0].boundaries, 1)
                formulas |= {f"{criterion}.boundary.{n}": boundary.point for n, boundary in boundaries}
        return formulas

    def worked(self, values: Values, *, figures: bool = True) -> Worked:
        from derive.classes.rule_working import RuleWorking
        from derive.classes.working import observation, opening

        problem, numbers, asked = self.problem, self.estimates(values), asked_rules(self.problem)
        sections = opening(self._analysis)
        for criterion, also in asked.items():
            working = RuleWorking(self._analysis, self._evaluator, criterion, values, numbers)
            sections += working.sections(self.cases(criterion), also)
        sections.append(observation(problem, numbers, [*asked]))
        drawn: Mapping[str, object] = {}
        if figures and numbers:
            from derive.figures.classes import ClassFigures

            drawn = catalogue = ClassFigures(self._analysis, values)
            sections.append(Section("", (step("figure", names=catalogue.usual),) if catalogue.usual else ()))
        shown = tuple(section for section in sections if section.steps)
        return Worked(
            replace(problem, values=values), shown, problem.assumptions, self.working_formulas(), numbers, drawn
        )
