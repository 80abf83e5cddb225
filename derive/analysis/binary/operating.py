"""A derived test at given values of its parameters, evaluated by its generated module."""

import math
from functools import cached_property
from types import ModuleType
from typing import NamedTuple

import sympy as sp

from derive.errors import InputError
from derive.evaluation.calling import ModuleAt
from derive.evaluation.digits import precisely
from derive.model.derivation import Derivation
from derive.model.problem import Values, put_values
from derive.model.results import Estimate
from derive.numerics.ties import TIE, ceiling, tied

RATES = ("pfa", "pd", "pmiss")
ROOT_ERROR = 1e-12
"""The relative error of a result that rests on a numeric root of a closed form."""


class Point(NamedTuple):
    """A threshold, and the error rates of its test."""

    t: float
    pfa: float
    pd: float
    pmiss: float

    def mixed(self, other: "Point", share: float) -> "Point":
        """The test that is `other` with probability `share`, and otherwise this one."""
        rates = (ours + share * (theirs - ours) for ours, theirs in zip(self[1:], other[1:], strict=True))
        return other if share == 1 else Point(other.t, *rates)


class Operating(ModuleAt):
    """Thresholds are on the statistic T. Where `u` stands for one, it is direction * t, which rises with L."""

    def __init__(self, derivation: Derivation, module: ModuleType, values: Values) -> None:
        super().__init__(module, derivation.problem.parameters, values)
        self.derivation, self.problem = derivation, derivation.problem
        broken = [fact for fact in derivation.adopted if put_values(fact, values) == sp.false]
        case = derivation.case_at(values)
        if broken or case is None:
            raise InputError(
                f"this solution assumes {' and '.join(map(str, broken or derivation.assumptions))}. "
                "Put the new values in the problem, and solve it again."
            )
        self.case, self.direction = case, case.direction
        self.case_number = derivation.cases.index(case) + 1 if len(derivation.cases) > 1 else None
        self._points: dict[float, Point] = {}
        self.has_atoms = case.has_atoms and not case.lattice
        """Whether T may take single values with positive probability, though it is not a count."""

    @cached_property
    def error(self) -> float:
        """The relative error of a probability; 0 for closed forms."""
        return 0.0 if self.case.pfa is not None else max(self.call("error_bound"), ROOT_ERROR)

    def _rising(self, span: tuple[sp.Expr, sp.Expr]) -> tuple[float, float]:
        lo, hi = sorted(self.direction * float(put_values(end, self.values)) for end in span)
        return lo, hi

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The `u` of a test that always decides H1, and of one that does so only where H0 is impossible."""
        lo, hi = self._rising(self.case.span)
        return lo, math.inf if self.has_atoms else hi + self.case.lattice

    @cached_property
    def flats(self) -> list[tuple[float, float]]:
        """For each stretch where L is constant, the `u` that lets all of it through, and the next that does none."""
        return [(lo, hi + self.case.lattice) for lo, hi in map(self._rising, self.case.flats)]

    def at(self, t: float) -> Point:
        if t not in self._points:
            self._points[t] = Point(t, *(self.call(rate, t) for rate in RATES))
        return self._points[t]

    def past(self, t: float) -> Point:
        """The test that leaves out all that ties in L with this threshold."""
        u = self.direction * t
        for start, end in () if self.case.breaks_ties else self.flats:
            if start <= u < end or tied(u, start):
                return self.at_rising(end)
        return self._past(u, tied(u, ceiling(u)) if self.case.lattice and math.isfinite(u) else False)

    def _past(self, u: float, on_a_count: bool) -> Point:
        if self.case.lattice and math.isfinite(u):
            return self.at_rising(ceiling(u) + on_a_count)
        if self.has_atoms and math.isfinite(u):
            return self.at_rising(u + 4 * TIE * (self.case.statistic_is_llr + abs(u)) + 1e-300)
        return self.at_rising(max(u, -1e300) if self.case.statistic_is_llr else u)

    def is_inside(self, t: float) -> bool:
        """Whether a threshold lies strictly within the range of the statistic."""
        return self.ends[0] < self.direction * t < self.ends[1]

    def at_rising(self, u: float) -> Point:
        return self.at(self.direction * u + 0.0)

    def at_gamma(self, gamma: float) -> Point:
        """The test L >= gamma."""
        return self.at(self.call("threshold", gamma))

    def past_gamma(self, gamma: float) -> Point:
        """The test L > gamma, for a finite gamma."""
        u = self.direction * self.call("threshold", gamma)
        for start, end in self.flats:
            if tied(self.level_between(start, end), gamma):
                return self.at_rising(end)
        counted = self.case.lattice and math.isfinite(u)
        return self._past(u, counted and tied(self.level(self.direction * ceiling(u)), gamma))

    def level(self, t: float) -> float:
        """The value of L at a threshold."""
        lo, hi = self._rising(self.case.span)
        u = self.direction * t
        if math.isinf(u) or u > hi:
            return math.copysign(math.inf, u) if math.isinf(u) else math.inf
        return float(self.call("llr_of_statistic", self.direction * max(u, lo)))

    def level_between(self, start: float, end: float) -> float:
        """The value of L on one of `flats`, taken away from its ends, where L may jump."""
        if math.isinf(end - start):
            inside = 0.0 if start == -end else end - 1 - abs(end) if math.isinf(start) else start + 1 + abs(start)
        else:
            inside = (start + end) / 2
        return self.level(self.direction * (inside // 1 if self.case.lattice else inside))

    def slips(self, t: float) -> tuple[float, float]:
        """The absolute errors of P_FA and P_D at a threshold."""
        return (self.call("pfa_error", t), self.call("pd_error", t)) if self.error else (0.0, 0.0)

    def rates(self, point: Point, error: float = 0.0) -> dict[str, Estimate]:
        """The error rates, where `error` is a relative error beyond that of the probabilities themselves."""
        alarm, detection = self.slips(point.t)
        alarm = max(alarm, self.error * point.pfa) + error * point.pfa
        detection = max(detection, self.error * min(point.pd, point.pmiss)) + error * min(point.pd, point.pmiss)
        return {
            "pfa": Estimate(point.pfa, alarm),
            "pd": Estimate(point.pd, detection),
            "pmiss": Estimate(point.pmiss, detection),
        }

    def threshold(self, t: float) -> Estimate:
        """A threshold that the module found from a gamma."""
        return Estimate(t + 0.0, 0.0 if self.case.threshold is not None or math.isinf(t) else ROOT_ERROR * abs(t))

    @property
    def is_one_of_two_sides(self) -> bool:
        """Whether the assumptions also allow an H1 for which the same statistic is tested the other way."""
        cases = (case for case in self.derivation.cases if case.statistic == self.case.statistic and not case.is_blind)
        return not self.case.statistic_is_llr and len({case.direction for case in cases}) == 2

    def twice_the_smaller_tail(self, t: float) -> Estimate:
        """The two-sided p-value of the statistic. Each tail takes in the value that was seen."""
        own, beyond = self.at(t).pfa, self.past(t)
        other, error = 1 - beyond.pfa, self.error + 1e-15
        if self.case.pfa is not None and other < 1e-4:
            scope = {**self.values, self.problem.own.t.name: beyond.t}
            other, error = float(precisely(1 - self.case.pfa, scope, 350)), 0.0
        return Estimate(
            min(1.0, 2 * min(own, other)), 2 * (self.error * own if own < other else error * (error > 1e-15))
        )
