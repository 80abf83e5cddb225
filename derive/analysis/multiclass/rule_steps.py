"""The steps that work out one criterion's rule: its regions, its errors, and their numbers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import sympy as sp

from derive.algebra import NoClosedForm, neat, vanishes
from derive.algebra.forms import size
from derive.analysis.multiclass.gains import log_priors
from derive.analysis.multiclass.numeric import Classifier
from derive.analysis.multiclass.rules import Boundary, Partition, Region, Rule, class_errors, mean_cost
from derive.analysis.multiclass.steps import MOST_SHOWN, has_discriminants, noise_variance, statistic_symbols
from derive.analysis.multiclass.structure import Cases, Structure, known_facts, rule_at_values
from derive.derivation.divergences import as_normal
from derive.evaluation.settings import meets
from derive.evaluation.substitution import at_values
from derive.model.costs import TOTALS, confusion_name, costs_of, weights_of
from derive.model.derivation import Span
from derive.model.problem import Values, put_values
from derive.model.results import Estimate
from derive.model.steps import Section, Step, step
from derive.model.symbols import X, parameter

_WIDEST_MATRIX = 10
_ROW_SIZE = 64
"""The most that a row of a matrix of formulas may hold."""


@dataclass
class RuleSteps:
    structure: Structure
    test: Classifier | None
    criterion: str
    values: Values
    numbers: Mapping[str, Estimate]

    def __post_init__(self) -> None:
        self.problem = problem = self.structure.problem
        self.facts, self.weights = known_facts(problem), weights_of(problem, self.criterion)
        self.count, self.weighted = len(problem.hypotheses), any(log_priors(problem))
        self.variance = noise_variance(self.structure)

    def sections(self, cases: Cases, also: Sequence[str]) -> Iterator[Section]:
        """`also` names the criteria that were asked for and that lead to this rule."""
        name, scores = f"class_{self.criterion}", has_discriminants(self.structure)
        opening = [self._step("class_criterion", also=also, discriminants=scores, priors=self.weighted)]
        if self.variance is not None:
            opening = [self._nearest()]
        solved = [(when, rule) for when, rule in cases.rules if rule is not None]
        here = next(
            (rule for when, rule in solved if self.test and meets(self.problem, (*when, *cases.adopted), self.values)),
            None,
        )
        numbered = TOTALS[self.criterion] in self.numbers
        if not (solved and self.problem.decision_parameters):
            integral = self._orthogonal()
            rest = self._in_numbers(here) if numbered else [step("class_no_regions", advice=not cases.rules)]
            yield Section(name, (*opening, *integral, *(rest if numbered or not integral else ())))
            return
        if cases.adopted:
            opening.append(step("class_assuming", relations=cases.adopted))
        if len(cases.rules) == 1:
            yield Section(name, (*opening, *self._in_formulas(solved[0][1])))
        else:
            yield Section(name, tuple(opening))
            for when, rule in cases.rules:
                steps = self._in_formulas(rule) if rule else [step("class_no_regions", advice=False)]
                yield Section("class_case", tuple(steps), when)
        if numbered:
            yield Section("class_numbers", tuple(self._put_in(here) if here else self._in_numbers(None)))

    def _step(self, rule: str, /, **data: Any) -> Step:
        return step(rule, criterion=self.criterion, **data)

    def _nearest(self) -> Step:
        problem, line = self.problem, self.structure.line
        variable = statistic_symbols(problem, [line.formula])[0] if line and problem.samples is not None else None
        own = self._has_own_components()
        data = {"own": own, "final": not self.structure.statistics, "circle": self._is_on_a_circle()}
        return step("class_nearest", variance=self.variance, variable=variable, **data)

    def _is_on_a_circle(self) -> bool:
        """Whether the means are points of a plane, all at one distance from its origin."""
        means = [law.mean for law in map(as_normal, self.problem.hypotheses) if law]
        if self.problem.samples is not None or {*map(len, means)} != {2}:
            return False
        first, *others = (sp.expand(a**2 + b**2) for a, b in means)
        return all(vanishes(other - first) for other in others)

    def _has_own_components(self) -> bool:
        """Whether each class raises the mean of one component, all by the same amount."""
        means = sp.Matrix([law.mean for law in map(as_normal, self.problem.hypotheses) if law])
        return means.is_square and means == means[0] * sp.eye(self.count) and self.facts.sign(means[0]) == 1

    def _orthogonal(self) -> list[Step]:
        """The error of equally distant Gaussian signals, as one integral."""
        signals = self.structure.orthogonal
        if not signals or signals.distance is None or self.criterion != "ml":
            return []
        lead = self.facts.tidy(sp.sqrt(signals.distance / 2))
        return [self._step("class_errors", lead=lead, own=self.variance is not None and self._has_own_components())]

    def _total(self, rule: Rule) -> sp.Expr:
        return mean_cost(rule.confusion, self.problem.priors, costs_of(self.problem, self.criterion))

    def _in_formulas(self, rule: Rule) -> Iterator[Step]:
        yield from self._regions(rule, {})
        # A rounded boundary is long, and has a name already.
        names = {
            rounding(point): rounding(symbol)
            for symbols in self._boundary_symbols(rule)
            for point, symbol in symbols.items()
            for rounding in (sp.floor, sp.ceiling)
            if not point.is_number
        }
        matrix = [[entry.xreplace(names) for entry in row] for row in rule.confusion]
        short = self.count * max(size(entry) for row in matrix for entry in row) <= _ROW_SIZE
        errors: dict[sp.Expr, list[int]] = {}
        for j, error in enumerate(class_errors(rule.confusion) if self.criterion != "bayes" else ()):
            error = 1 - rule.confusion[j][j] if len(rule.partitions) > 1 else error
            errors.setdefault(error.xreplace(names), []).append(j)
        yield self._step(
            "class_errors",
            confusion=matrix if self.count <= 5 else None,
            short=short,
            errors=[(tuple(classes), error) for error, classes in errors.items()],
            total=self._total(rule).xreplace(names),
            grid=len(rule.partitions) > 1,
            table=bool(rule.outcomes),
            margins=self._margins(rule),
        )

    def _margins(self, rule: Rule) -> list[tuple[sp.Expr, sp.Expr]]:
        """Where the nearest mean decides: each distance from a mean to a boundary, with the noise's variance."""
        found = []
        for partition in rule.partitions if self.variance is not None else ():
            statistic = partition.statistic
            if len(rule.partitions) == 1 and len(partition.regions) < self.count:  # Two classes share a mean.
                return []
            for boundary in partition.boundaries:
                level = boundary.left if len(rule.partitions) > 1 else statistic.levels[boundary.left]
                if (law := as_normal(statistic.laws[level])) is None:
                    return []
                found.append((neat(boundary.point - law.mean[0], self.facts), law.covariance[0][0]))
        return list(dict.fromkeys(found))

    def _put_in(self, rule: Rule) -> Iterator[Step]:
        for shown in self._partitions(rule, self.values) if len(rule.partitions) == 1 else ():
            yield step("class_region_values", **shown, values=self.values)
        yield self._confusion(rule, again=True)

    def _in_numbers(self, rule: Rule | None) -> Iterator[Step]:
        """The rule at the values, exactly if it can be, where no formula in the parameters is shown."""
        problem, line = self.problem, self.structure.line
        assert self.test is not None
        if problem.decision_parameters:
            yield from [step("class_at_values", values=self.values)] * bool(
                self.structure.statistics or problem.hypotheses[0].discrete
            )
            rule = rule_at_values(problem, self.criterion, self.values)
            confirmed = rule and self.test.confirms(rule, self.criterion)
            rule = rule if confirmed else None
        if rule and len(rule.partitions) > 1:
            yield from self._in_formulas(rule)
            yield self._confusion(rule, again=True)
            return
        if rule:
            yield from self._regions(rule, self.values)
        elif line:
            found = self.test.regions(self.criterion)
            regions = tuple(Region(_end(lo), _end(hi), int(action)) for lo, hi, action in found)
            meeting = (Boundary(b.lo, a.action, b.action, True) for a, b in pairwise(regions) if a.hi == b.lo)
            boundaries = tuple(boundary for boundary in meeting if boundary.point.is_Float)
            yield from self._regions(Rule((), (Partition(line, boundaries, regions, ()),)), {}, numeric=True)
        yield self._confusion(rule, again=False)

    def _regions(self, rule: Rule, values: Values, numeric: bool = False) -> Iterator[Step]:
        if 0 < len(rule.outcomes) <= MOST_SHOWN:
            yield self._outcomes(rule, values)
        elif rule.outcomes and (line := self.structure.line) and line.formula == X:
            runs = ([*run] for _, run in groupby(rule.outcomes, key=lambda outcome: outcome.best[0]))
            regions = tuple(Region(run[0].point[0], run[-1].point[0], run[0].best[0]) for run in runs)
            rule = Rule(rule.confusion, (Partition(line, (), regions, rule.confusion),))
        if len(rule.partitions) > 1:
            levels = zip(*(partition.statistic.levels for partition in rule.partitions), strict=True)
            axes = list(self._partitions(rule, {}))
            yield step("class_grid", axes=axes, cells=list(levels), nearest=self.variance is not None)
            return
        scores = self.structure.discriminants is not None and (self.criterion == "map" or not self.weighted)
        for shown in self._partitions(rule, {}):
            yield self._step(
                "class_regions", numeric=numeric, scores=scores, nearest=self.variance is not None, **shown
            )

    def _boundary_symbols(self, rule: Rule) -> list[dict[sp.Expr, sp.Symbol]]:
        found: list[dict[sp.Expr, sp.Symbol]] = []
        for partition in rule.partitions:
            points = (boundary.point for boundary in partition.boundaries if boundary.crossing)
            numbered = enumerate(points, 1 + sum(map(len, found)))
            found.append({point: parameter(f"{self.problem.own.t}_{number}") for number, point in numbered})
        return found

    def _partitions(self, rule: Rule, values: Values) -> Iterator[dict[str, Any]]:
        """What the wording needs of each partition, with these values put in."""
        variables = statistic_symbols(self.problem, [partition.statistic.formula for partition in rule.partitions])
        for partition, variable, symbols in zip(rule.partitions, variables, self._boundary_symbols(rule), strict=True):
            lattice = partition.statistic.laws[0].discrete
            spans = _spans(partition, symbols, values)
            boundaries = [
                (symbols[one.point], neat(put_values(one.point, values), self.facts) if values else one.point, one)
                for one in partition.boundaries
                if one.crossing
            ]
            yield {
                "variable": variable,
                "boundaries": boundaries,
                "regions": list(spans.items()),
                "never": [action for action in range(len(self.weights)) if action not in spans],
                "lattice": lattice,
                "changed": any(point.free_symbols for point in symbols),
            }

    def _outcomes(self, rule: Rule, values: Values) -> Step:
        factors = self.problem.priors if self.criterion == "map" else [1] * self.count
        weights = self.weights if self.criterion == "bayes" else sp.diag(*factors).tolist()
        weights = [[put_values(weight, values) for weight in row] for row in weights]
        rows = [
            (point, [neat(sp.Add(*map(sp.Mul, row, masses)), self.facts) for row in weights], best)
            for point, masses, best in rule.outcomes
        ]
        return self._step("class_outcomes", rows=rows, decimals=_are_decimals(row[1] for row in rows))

    def _confusion(self, rule: Rule | None, again: bool) -> Step:
        total, actions = self.numbers[TOTALS[self.criterion]], range(len(self.weights))
        matrix: Any = None
        exact = False
        if len(actions) <= _WIDEST_MATRIX:
            matrix = [[self.numbers[confusion_name(self.criterion, i, j)] for j in range(self.count)] for i in actions]
        if rule:
            total = Estimate(total.value, exact=_exactly(self._total(rule), self.values))
        if rule and matrix:
            entries = [[_exactly(entry, self.values) for entry in row] for row in rule.confusion]
            if all(isinstance(entry, sp.Rational) and entry.q <= 1000 for row in entries for entry in row):
                matrix, exact = entries, not _are_decimals(entries)
        errors = [
            sum((self.numbers[confusion_name(self.criterion, i, j)] for i in actions if i != j), Estimate(0.0))
            for j in range(self.count if matrix else 0)
        ]
        again |= bool(self._orthogonal())
        data = {"errors": errors, "total": total, "numeric": not rule, "exact": exact, "values": self.values}
        return self._step("class_confusion", confusion=matrix, again=again, **data)


def _spans(partition: Partition, symbols: Mapping[sp.Expr, sp.Symbol], values: Values) -> dict[int, list[Span]]:
    """Each action's intervals, with named ends. Those of a count are whole numbers where the values settle them."""
    lattice, spans = partition.statistic.laws[0].discrete, dict[int, list[Span]]()
    for *ends, action in sorted(partition.regions, key=lambda region: region.action):
        ends = [put_values(end, values) if lattice else symbols.get(end, end) for end in ends]
        if not (lattice and (ends[1] - ends[0]).is_negative):
            named = (end.xreplace(symbols) if lattice and not end.is_number else end for end in ends)
            spans.setdefault(action, []).append(Span(*named))
    return spans


def _exactly(formula: sp.Expr, values: Values) -> sp.Expr | None:
    """The formula at the values, or None where that has too many digits."""
    try:
        return at_values(formula, values)
    except NoClosedForm:
        return None


def _are_decimals(rows: Iterable[Sequence[sp.Expr]]) -> bool:
    return all(entry.is_Rational and (entry * 10**4).is_Integer for row in rows for entry in row)


def _end(value: float) -> sp.Expr:
    return sp.Integer(value) if abs(value) < 1e15 and value == int(value) else sp.Float(value)
