"""The steps of the worked solution for three classes or more."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import sympy as sp

from derive.algebra import neat
from derive.classes.analysis import Analysis, Cases, at_values, known_facts
from derive.classes.criteria import CRITERIA, all_parameters, as_numbers, costs_of, simplest_criterion, weights_of
from derive.classes.points import meets
from derive.classes.results import TOTALS, Evaluator
from derive.classes.rules import Boundary, Partition, Region, Rule, class_errors, mean_cost
from derive.codegen.laws import numeric_laws
from derive.derivation.laws import simplified
from derive.derivation.pieces import density
from derive.derivation.several import as_gaussian
from derive.model.aggregates import Extreme
from derive.model.derivation import Span
from derive.model.distributions import Table
from derive.model.problem import Values, put_values
from derive.model.steps import Estimate, Section, Step, step
from derive.model.symbols import DATA, X, parameter
from derive.numerics.decisions import decision_intervals

_MOST_SHOWN = 16
"""Classes whose formulas, or outcomes whose rows, are listed."""
_WIDEST_MATRIX = 10


class Working:
    def __init__(
        self,
        analysis: Analysis,
        evaluator: Evaluator,
        cases: Callable[[str], Cases],
        values: Values,
        numbers: Mapping[str, Estimate],
    ) -> None:
        self.analysis, self.evaluator, self.cases = analysis, evaluator, cases
        self.problem, self.values, self.numbers = analysis.problem, values, numbers
        self.facts = known_facts(self.problem)
        self.count = len(self.problem.hypotheses)
        self.weighted = len(set(self.problem.priors)) > 1
        asked = [name for name in CRITERIA if name in self.problem.ask] or ["bayes"]
        self.criteria: dict[str, list[str]] = {}
        """Each distinct rule that is asked for, with the other criteria that lead to it."""
        for name in asked:
            self.criteria.setdefault(simplest_criterion(self.problem, name), []).append(name)

    def sections(self) -> tuple[Section, ...]:
        sections = [
            Section("class_masses" if self.problem.hypotheses[0].discrete else "class_laws", tuple(self._laws())),
            Section("class_discriminants", tuple(self._discriminants())),
            Section("class_statistic", tuple(self._statistic())),
            *(section for criterion in self.criteria for section in self._rule(criterion)),
            Section("class_observed", tuple(self._observed())),
        ]
        return tuple(section for section in sections if section.steps)

    def _laws(self) -> Iterator[Step]:
        problem = self.problem
        laws = [simplified(law, self.facts) for law in problem.hypotheses]
        if all(vectors := [as_gaussian(law) for law in laws]):
            common = len({vector.covariance for vector in vectors if vector}) == 1
            yield step("class_gaussians", dimension=laws[0].dimension, common=common)
        elif not (laws[0].dimension or laws[0].complex or any(isinstance(law, Table) for law in laws)):
            found = [density(law, self.facts) for law in laws[: _MOST_SHOWN + 1]]
            if all(found) and self.count <= _MOST_SHOWN:
                single = problem.samples is not None
                x = DATA[problem.own.index] if single else X
                rows = [(row[0].xreplace({X: x}), row[1]) for row in found if row]
                yield step("class_densities", rows=rows, variable=x, discrete=laws[0].discrete, single=single)

    def _discriminants(self) -> Iterator[Step]:
        problem, found = self.problem, self.analysis.discriminants
        vectors = [as_gaussian(law) for law in problem.hypotheses]
        common = all(vectors) and len({vector.covariance for vector in vectors if vector}) == 1
        if found is None and not all(vectors):
            return
        formulas: list[sp.Expr] = []
        if found and self.count <= _MOST_SHOWN:
            priors = (sp.log(prior, evaluate=False) if self.weighted else sp.S.Zero for prior in problem.priors)
            formulas = [g + prior for g, prior in zip(found.expanded, priors, strict=True)]
        boundaries = []
        if found and found.degree and problem.hypotheses[0].dimension and self.count <= 4 and not self.analysis.rules:
            pairs = combinations(range(self.count), 2)
            boundaries = [(i, j, neat((formulas[j] - formulas[i]).doit(deep=False), self.facts)) for i, j in pairs]
        shown = {"formulas": formulas, "boundaries": boundaries, "degree": found and found.degree}
        yield step("class_discriminants", priors=self.weighted, common=common and problem.samples is None, **shown)

    def _symbols(self, formulas: Sequence[sp.Expr]) -> list[sp.Expr]:
        """What the working calls each statistic."""
        name = self.problem.own.statistic
        spare = [parameter(f"{name}_{place + 1}") for place in range(len(formulas))] if len(formulas) > 1 else [name]
        return [f if f.is_Symbol or f.is_Indexed else symbol for f, symbol in zip(formulas, spare, strict=True)]

    def _statistic(self) -> Iterator[Step]:
        found = self.analysis.statistics
        if found and found[0].formula != X and self.count <= _MOST_SHOWN:
            symbols = self._symbols([statistic.formula for statistic in found])
            extreme = X if isinstance(found[0].formula, Extreme) else None
            yield step("class_statistic", statistics=found, symbols=symbols, extreme=extreme)

    def _rule(self, criterion: str) -> Iterator[Section]:
        name, cases = f"class_{criterion}", self.cases(criterion)
        has_scores = any(True for _ in self._discriminants())
        opening = [
            step(
                "class_criterion",
                criterion=criterion,
                also=self.criteria[criterion],
                discriminants=has_scores,
                priors=self.weighted,
            )
        ]
        solved = [(when, rule) for when, rule in cases.rules if rule is not None]
        here = [rule for when, rule in solved if meets((*when, *cases.adopted), self.values)]
        numbered = TOTALS[criterion] in self.numbers
        if solved and cases.adopted:
            opening.append(step("class_assuming", relations=cases.adopted))
        if not all_parameters(self.problem) or not solved:
            rest = (
                self._all_in_numbers(criterion, here)
                if numbered
                else [step("class_no_regions", advice=not cases.rules)]
            )
            yield Section(name, (*opening, *rest))
            return
        if len(cases.rules) > 1:
            yield Section(name, tuple(opening))
            opening = []
        for when, rule in cases.rules:
            steps = self._closed(criterion, rule) if rule else [step("class_no_regions", advice=False)]
            yield Section(name, (*opening, *steps), when)
        if numbered:
            steps = self._put_in(criterion, here[0]) if here else self._all_in_numbers(criterion, [])
            yield Section("class_numbers", tuple(steps))

    def _closed(self, criterion: str, rule: Rule) -> Iterator[Step]:
        """The rule and its errors as formulas."""
        yield from self._regions(criterion, rule)
        errors: dict[sp.Expr, list[int]] = {}
        if criterion != "bayes":
            for j, error in enumerate(class_errors(rule.confusion)):
                errors.setdefault(error, []).append(j)
        yield step(
            "class_errors",
            criterion=criterion,
            confusion=rule.confusion if self.count <= 4 else None,
            errors=[(tuple(classes), error) for error, classes in errors.items()],
            total=mean_cost(rule.confusion, self.problem.priors, costs_of(self.problem, criterion)),
            grid=len(rule.partitions) > 1,
            table=bool(rule.outcomes),
        )

    def _regions(self, criterion: str, rule: Rule, numeric: bool = False, put: bool = False) -> Iterator[Step]:
        """With `put`, the values go into formulas that have been shown already."""
        if rule.outcomes and len(rule.outcomes) <= _MOST_SHOWN and not put:
            yield self._outcomes(criterion, rule)
        if len(rule.partitions) > 1 and not put:
            yield step("class_grid")
        symbols = (
            self._symbols([partition.statistic.formula for partition in rule.partitions]) if rule.partitions else []
        )
        first = 1
        for partition, symbol in zip(rule.partitions, symbols, strict=True):
            shown = self._partition(
                partition, first, put, grid=len(symbols) > 1, actions=len(weights_of(self.problem, criterion))
            )
            yield step(
                "class_region_values" if put else "class_regions",
                variable=symbol,
                criterion=criterion,
                numeric=numeric,
                **shown,
            )
            first += len(shown["boundaries"])

    def _partition(self, partition: Partition, first: int, put: bool, grid: bool, actions: int) -> dict[str, Any]:
        def value(point: Any) -> Any:
            return neat(put_values(point, self.values), self.facts) if put else point

        lattice = partition.statistic.laws[0].discrete
        boundaries = [boundary for boundary in partition.boundaries if boundary.crossing]
        symbols = {
            boundary.point: parameter(f"{self.problem.own.t}_{n}") for n, boundary in enumerate(boundaries, first)
        }
        spans: dict[int, list[Span]] = {}
        for lo, hi, action in partition.regions:
            ends = [value(end) if lattice or end not in symbols else symbols[end] for end in (lo, hi)]
            if not (lattice and (ends[1] - ends[0]).is_negative):
                spans.setdefault(action, []).append(
                    Span(*(end.xreplace(symbols) if lattice and not end.is_number else end for end in ends))
                )
        levels = partition.statistic.levels
        return {
            "boundaries": [(symbols[boundary.point], value(boundary.point), boundary) for boundary in boundaries],
            "regions": list(spans.items()),
            "never": [action for action in range(actions) if action not in spans],
            "lattice": lattice,
            "classes": {level: [j for j, at in enumerate(levels) if at == level] for level in spans} if grid else None,
        }

    def _outcomes(self, criterion: str, rule: Rule) -> Step:
        weights = weights_of(self.problem, criterion)
        if criterion != "bayes":
            weights = tuple(
                map(tuple, sp.diag(*(self.problem.priors if criterion == "map" else [1] * self.count)).tolist())
            )
        if (
            all(mass.is_number for row in rule.outcomes for mass in row.masses)
            and as_numbers(weights, self.values) is not None
        ):
            weights = tuple(tuple(put_values(weight, self.values) for weight in row) for row in weights)
        rows = [
            (point, [neat(sp.Add(*map(sp.Mul, row, masses)), self.facts) for row in weights], best)
            for point, masses, best in rule.outcomes
        ]
        return step("class_outcomes", rows=rows, criterion=criterion)

    def _put_in(self, criterion: str, rule: Rule) -> Iterator[Step]:
        yield step("class_values", values=self.values, criterion=criterion)
        yield from self._regions(criterion, rule, put=True)
        yield self._confusion(criterion, rule)

    def _all_in_numbers(self, criterion: str, known: Sequence[Rule]) -> Iterator[Step]:
        """The rule at the values, exactly if it can be, where no formula holds there."""
        rule = known[0] if known else at_values(self.problem, criterion, self.values)
        if rule and not known and not self.evaluator.confirms(rule, criterion, self.values):
            rule = None
        if all_parameters(self.problem):
            yield step("class_at_values", values=self.values)
        if rule:
            yield from self._regions(criterion, rule)
        elif line := self.analysis.line:
            laws = numeric_laws(replace(self.problem, samples=None, index=None), self.values, line.laws)
            found = decision_intervals(laws, as_numbers(weights_of(self.problem, criterion), self.values))
            regions = tuple(Region(_shown(lo), _shown(hi), int(action)) for lo, hi, action in found)
            pairs = () if line.laws[0].discrete else zip(regions[:-1], regions[1:], strict=True)
            boundaries = tuple(Boundary(b.lo, a.action, b.action, crossing=True) for a, b in pairs if a.hi == b.lo)
            yield from self._regions(criterion, Rule((), (Partition(line, boundaries, regions, ()),)), numeric=True)
        yield self._confusion(criterion, rule)

    def _confusion(self, criterion: str, rule: Rule | None) -> Step:
        start, total = (
            "confusion" if criterion == "bayes" else f"{criterion}.confusion",
            self.numbers[TOTALS[criterion]],
        )
        actions = range(len(weights_of(self.problem, criterion)))
        matrix: Any = [[self.numbers[f"{start}.{i}.{j}"] for j in range(self.count)] for i in actions]
        exact = False
        if rule:
            formula = mean_cost(rule.confusion, self.problem.priors, costs_of(self.problem, criterion))
            total = Estimate(total.value, exact=put_values(formula, self.values))
            entries = [[put_values(entry, self.values) for entry in row] for row in rule.confusion[:_WIDEST_MATRIX]]
            exact = all(entry.is_Rational and entry.q < 1000 for row in entries for entry in row)
            matrix = entries if exact else matrix
        matrix = matrix if len(actions) <= _WIDEST_MATRIX else None
        return step(
            "class_confusion", criterion=criterion, confusion=matrix, total=total, numeric=not rule, exact=exact
        )

    def _observed(self) -> Iterator[Step]:
        def listed(word: str) -> list[Estimate]:
            return [found for name, found in self.numbers.items() if name.startswith(f"observed.{word}.")]

        if "observed" in self.problem.ask and "observed.ml" in self.numbers:
            names = [name for name in self.criteria if f"observed.{name}" in self.numbers]
            yield step(
                "class_observed",
                observed=self.problem.observed,
                posteriors=listed("posterior"),
                costs=listed("cost") if "bayes" in names else [],
                decisions=[(name, int(self.numbers[f"observed.{name}"].value)) for name in names],
            )


def _shown(end: float) -> sp.Expr:
    return sp.Integer(end) if abs(end) < 1e15 and end == int(end) else sp.Float(end)
