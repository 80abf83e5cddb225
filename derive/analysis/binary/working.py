"""Which of a derivation's steps a solution shows: the shortest way to what the problem asks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from math import prod
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded, vanishes
from derive.analysis.binary.boundary import Reduction, reduction
from derive.analysis.binary.closed import ClosedTest
from derive.analysis.binary.reasons import explained, ratio_as_asked
from derive.analysis.binary.receivers import corners, factor_out, inverse_by_hand, receiver
from derive.analysis.binary.specialising import roc_at_values
from derive.derivation.joining import over_tests
from derive.model.costs import TOTALS, costs_of, priors_of, regrets
from derive.model.derivation import RatioTest
from derive.model.problem import Values
from derive.model.results import Conditions, Formulas
from derive.model.steps import Section, Step, step

_CRITERIA = (*TOTALS, "minimax", "neyman_pearson")
_MOST_OUTCOMES = 12
_OF_CORNERS = ("roc_corners", "roc_pieces")


@dataclass(frozen=True)
class Route:
    """The way through one problem at its values."""

    analysis: Any
    values: Values
    ask: tuple[str, ...]

    @cached_property
    def criteria(self) -> list[str]:
        return [name for name in _CRITERIA if name in self.ask]

    @cached_property
    def cases(self) -> Sequence[RatioTest]:
        """Only the case that the values fall in, unless the question is about all values."""
        test, cases = self.analysis.at(self.values), self.analysis.cases
        whole = "ump" in self.ask or "roc" in self.ask and "free" not in self.ask
        if test is not None and (test.case.is_blind or not whole):
            return [test.case]
        return [case for case in cases if not case.is_blind] or cases

    @property
    def closed(self) -> ClosedTest:
        return self.analysis.closed_tests[self.analysis.cases.index(self.cases[0])]

    @cached_property
    def way(self) -> str:
        """How the threshold is reached.

        "general": as a function of gamma. "free": as a constant that a level will fix. Otherwise a criterion's own
        gamma goes in first, in a "table" of the outcomes, in the weighted "densities", or in the "ratio".
        """
        fixed = [name for name in self.criteria if name in TOTALS]
        if "dimension" in self.analysis.problem.given or fixed and self.cases[0].reduced:
            return "general"
        if "roc" in self.ask or not fixed:
            free = "free" in self.ask and (not fixed or self.short_way != "general")
            return "free" if free or "roc" not in self.ask else "general"
        return self.short_way

    @cached_property
    def short_way(self) -> str:
        """The way of the criteria of least risk, if nothing else needed the threshold as a function of gamma."""
        fixed = [name for name in self.criteria if name in TOTALS]
        alone = fixed == self.criteria and not {"ump", "power"} & {*self.ask} and len(self.cases) == 1
        if not fixed or not alone or self.cases[0].is_blind or "bayes" in fixed and not self.closed.costed.ordinary:
            return "general"
        if self._is_small_table():
            return "table"
        return self._way_of_one(fixed[0]) if len(fixed) == 1 else "general"

    def _is_small_table(self) -> bool:
        problem, outcomes = self.analysis.problem, self.cases[0].outcomes
        listed = 0 < len(outcomes) <= _MOST_OUTCOMES and all(outcome.points for outcome in outcomes)
        return listed and not problem.decision_parameters

    def _way_of_one(self, criterion: str) -> str:
        if self.reduction is not None:
            return "densities"
        settled = self.analysis.at(self.values) is not None and all(
            symbol.name in self.values for symbol in self.analysis.problem.decision_parameters
        )
        return "ratio" if settled or self._solves_for(criterion) else "general"

    def _solves_for(self, criterion: str) -> bool:
        """Whether one run of moves leads to this criterion's threshold, whatever the values."""
        threshold, peel = self.cases[0].threshold, self.noted("peel")
        if threshold is None or self.noted("regions"):
            return False
        if not threshold.has(sp.Piecewise):
            return True
        stretches = self.noted("stretches")
        stepped = bool(stretches) and stretches["monotone"] and not any(row[2] for row in stretches["rows"])
        if not stepped and (not peel or not peel["moves"] or stretches):
            return False
        with suppress(NoClosedForm), bounded():
            closed, weights = self.closed.costed, self.weights(criterion)
            gamma = {closed.own.gamma: closed.log(weights[0] / weights[1])}
            own = closed.put(threshold, gamma)
            solved = own if stepped else closed.put(peel["moves"][-1].relation.rhs, gamma)
            return own is not None and solved is not None and not own.has(sp.Piecewise) and vanishes(own - solved)
        return False

    def weights(self, criterion: str) -> tuple[sp.Expr, sp.Expr]:
        """What a criterion multiplies each likelihood by."""
        problem = self.analysis.problem
        if criterion == "ml":
            return sp.S.One, sp.S.One
        (alarm, miss), priors = regrets(costs_of(problem, criterion)), priors_of(problem, criterion)
        return alarm * priors[0], miss * priors[1]

    @cached_property
    def reduction(self) -> Reduction | None:
        """The comparison of one real observation's weighted densities, where it comes to a polynomial."""
        problem, ratio = self.analysis.problem, self.noted("log_ratio")
        if "llr" in self.ask and self.noted("peel"):  # An earlier part has found a ratio that can be solved.
            return None
        if not ratio or ratio["single"] or ratio["numerator"] is None or self.noted("support_split"):
            return None
        with suppress(NoClosedForm), bounded():
            support = self.noted("densities")["supports"][0]
            if not problem.hypotheses[0].discrete and support is not None and not self.cases[0].reduced:
                return reduction(self.closed.costed, self.weights(self.criteria[0]), support, self.values)
        return None

    def noted(self, rule: str) -> Any:
        """The data of the first case's step with this rule, if it has one."""
        return next((one.data for part in self.cases[0].sections for one in part.steps if one.rule == rule), None)

    def steps_of(self, section: str) -> list[Step]:
        found = (one for part in self.cases[0].sections if part.name == section for one in part.steps)
        return [self._explained(one, self.cases[0]) for one in found]

    def in_this_case(self, formulas: Formulas) -> Formulas:
        """Formulas that were joined over all the cases, without those that are not shown."""
        if len(self.cases) == len(self.analysis.cases):
            return formulas
        with suppress(NoClosedForm), bounded():
            return {name: self._in_these_cases(formula) for name, formula in formulas.items()}
        return formulas

    def _in_these_cases(self, formula: Any) -> Any:
        if not isinstance(formula, sp.Piecewise):
            return formula
        return over_tests(self.cases, [self._facts(case).tidy(formula) for case in self.cases])

    def _facts(self, case: RatioTest) -> Facts:
        return self.analysis.closed_tests[self.analysis.cases.index(case)].facts

    def sections(self) -> Iterator[Section]:
        """The working before the questions. What the cases have in common comes once, before them."""
        names = (*self._names(), "random", *[""] * ("threshold" in self._names()))
        shown = [[self._shown(one, case) for one in case.sections if one.name in names] for case in self.cases]
        if all(shown):
            shown = [[replace(first, steps=(*first.steps, *self._left_aside())), *rest] for first, *rest in shown]
        while all(shown) and len({part[0].name for part in shown}) == 1:
            if not _are_alike([part[0].steps for part in shown]):
                break
            yield replace(shown[0][0], when=())
            shown = [part[1:] for part in shown]
        leads = [
            part[0].steps[:1] for part in shown if part and [one.rule for one in part[0].steps[:1]] == ["statistic"]
        ]
        if len(leads) == len(shown) > 1 and self.way == "free" and _are_alike(leads):
            yield Section("", leads[0])
            shown = [[replace(first, steps=first.steps[1:]), *rest] for first, *rest in shown]
        yield from (section for part in shown for section in part)

    def _left_aside(self) -> list[Step]:
        """What accounts for the cases that are not worked."""
        others = [case for case in self.analysis.cases if case not in self.cases]
        if all(case.is_blind for case in others):
            return [step("blind_case", when=case.when) for case in others]
        return [step("one_case", when=self.cases[0].when)]

    def _names(self) -> tuple[str, ...]:
        names = ("densities", "ratio", "threshold", "errors", "roc")
        if "laws" in self.ask and not self.criteria:
            return names[:4]
        if self.way == "free":
            curve = "ump" in self.ask and len(self.cases) == 1 and "verdict" not in self.ask
            rates = self.criteria or "power" in self.ask or curve
            bounds = {*self.ask} - {"llr"} == {"bounds"}
            if "overlap" in self.ask:  # A bound on the error needs only the densities.
                return names[:1]
            return names[: 5 if "roc" in self.ask else 4 if rates else 0 if self.ask == ("rule",) else 3 - bounds]
        if self.way == "table":
            return ()
        return names[: {"densities": 1, "ratio": 2, "general": 4 + ("roc" in self.ask)}[self.way]]

    def _explained(self, one: Step, case: RatioTest) -> Step:
        if one.rule == "linear_discriminant":
            matrices = {key: factor_out(one.data[key], self._facts(case)) for key in ("precision", "weights")}
            return step(one.rule, **one.data, factored=matrices, by_hand=inverse_by_hand(one.data["precision"]))
        return explained(one, case, self._facts(case), self.analysis.problem)

    def _shown(self, section: Section, case: RatioTest) -> Section:
        steps = sums_first([self._explained(one, case) for one in section.steps])
        if self.way == "free" and section.name == "threshold":
            steps = list(_without_gamma(steps, case.when))
        if self.way == "free" and "roc" not in self.ask and self.noted("regions") and self.analysis.at(self.values):
            # The region at every threshold is no help where one is to be found numerically.
            kept = (one for one in steps if one.rule != "error_probabilities")
            steps = [step("region_by_roots") if one.rule == "regions" else one for one in kept]
        if "laws" in self.ask and not self.criteria and self.noted("statistic_law"):
            steps = [one for one in steps if one.rule != "error_probabilities"]
        if section.name == "errors" and "pmiss" in self.ask:
            steps += [step("miss_probability", **one.data) for one in steps if one.rule == "error_probabilities"]
        if section.name == "roc" and "inverse" in self.ask and case.threshold_for is not None:
            steps = [step("threshold_for_level", formula=case.threshold_for)]
        if "curve" in self.ask or "inverse" in self.ask:
            steps = [one for one in steps if one.rule not in ("auc", "numeric_auc")]
        return replace(section, steps=tuple(self._for_a_reader(section.name, steps, case)))

    def _for_a_reader(self, section: str, steps: list[Step], case: RatioTest) -> list[Step]:
        """With what a teacher's words may ask of a section, and with the corners of a count's ROC in numbers."""
        problem, test = self.analysis.problem, self.analysis.at(self.values)
        if section == "ratio" and problem.words:
            return [*steps, ratio_as_asked(case, self._facts(case))]
        if section == "threshold" and problem.words:
            return [*steps, *receiver(case, problem)]
        if section == "roc" and test is None and (simpler := roc_at_values(case, self.values, self._facts(case))):
            return [simpler if one.rule == "roc_eliminate" else one for one in steps]
        if section == "roc" and case.lattice and test is not None and test.case is case:
            points = {"corners": corners(test), "direction": case.direction, "values": self.values}
            return [step(one.rule, **one.data, **points) if one.rule in _OF_CORNERS else one for one in steps]
        return steps


def _are_alike(runs: Sequence[Sequence[Step]]) -> bool:
    """Whether the cases have the same steps, though each turns its brackets to be positive."""

    def opened(value: Any) -> Any:
        return sp.expand_mul(value) if isinstance(value, sp.Expr) else value

    first, *others = ([(one.rule, {key: opened(one.data[key]) for key in one.data}) for one in run] for run in runs)
    return all(other == first for other in others)


def sums_first(steps: Sequence[Step]) -> list[Step]:
    """A sum over the signal is worked out before the moments that need it."""
    sums = [one for one in steps if one.rule == "sum_value"]
    terms = [sp.expand(one.data["term"]) for one in sums]
    found = (
        step(one.rule, **one.data, likewise=place > 0, repeated=terms[place] in terms[:place])
        for place, one in enumerate(sums)
    )
    return [*found, *(one for one in steps if one.rule != "sum_value")]


def _without_gamma(steps: Sequence[Step], when: Conditions) -> Iterator[Step]:
    """The threshold's steps where a level will fix it, so that how it depends on gamma is of no interest."""
    rules = {one.rule for one in steps}
    for one in steps:
        if one.rule == "peel" and "test" in rules and "stretches" not in rules:
            moves, shape = one.data["moves"], next(other.data for other in steps if other.rule == "test")
            linear = list(takewhile(lambda move: move.kind in ("move", "divide"), moves))
            slope = sp.Mul(*(move.operand for move in linear if move.kind == "divide"))
            inner = (linear[-1].relation if linear else one.data["start"]).lhs if len(linear) < len(moves) else None
            growth = shape["direction"] * prod(move.slope for move in linear)
            data = {"variable": shape["variable"], "direction": shape["direction"]}
            yield step("linear_ratio", slope=slope, inner=inner, growth=growth, when=when, **data)
        elif one.rule != "peel":
            yield step(one.rule, **one.data, free=True, known=True)
