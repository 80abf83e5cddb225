"""A derived test at given values of its parameters, evaluated by its generated module."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import sympy as sp

from derive.codegen import keywords
from derive.errors import DeriveError, InputError, Unsupported
from derive.model.derivation import Derivation
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.steps import Estimate
from derive.numerics.ties import TIE, ceiling, tied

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


def missing(problem: ProblemRecord, values: Values) -> list[str]:
    """The parameters of the model that have no value."""
    return [symbol.name for symbol in problem.parameters if symbol.name not in values]


def value_of(formula: sp.Basic | None, values: Values) -> float | None:
    """The formula in floating point, or None if the values leave it open."""
    found = formula if formula is None or formula.is_Number else put_values(formula, values)
    return float(found) if found is not None and found.is_number else None


@contextmanager
def refusing(lead: str = "") -> Iterator[None]:
    """Turn the built-in errors that numeric code raises into ours."""
    try:
        yield
    except DeriveError:
        raise
    except ArithmeticError as error:
        raise Unsupported(f"{lead}{error}") from error


class Operating:
    """Thresholds are on the statistic T. Where `u` stands for one, it is direction * t, which rises with L."""

    def __init__(self, derivation: Derivation, module: ModuleType, values: Values) -> None:
        self.derivation, self.problem, self.module, self.values = derivation, derivation.problem, module, values
        broken = [fact for fact in derivation.adopted if put_values(fact, values) == sp.false]
        case = derivation.case_at(values)
        if broken or case is None:
            raise InputError(
                f"this solution assumes {' and '.join(map(str, broken or derivation.assumptions))}. "
                "Put the new values in the problem, and solve it again."
            )
        self.case, self.direction = case, case.direction
        self.parameters = keywords(self.problem.parameters, values)
        self.has_atoms = case.has_atoms and not case.lattice
        """Whether T may take single values with positive probability, though it is not a count."""

    def call(self, name: str, *arguments: Any) -> Any:
        with refusing():
            return getattr(self.module, name)(*arguments, **self.parameters)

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
        return Point(t, self.call("pfa", t), self.call("pd", t), self.call("pmiss", t))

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
        if self.case.lattice and math.isfinite(u):
            return self.at_rising(ceiling(u) + tied(self.level(self.direction * ceiling(u)), gamma))
        if self.has_atoms and math.isfinite(u):
            return self.at_rising(u + 4 * TIE * (self.case.statistic_is_llr + abs(u)) + 1e-300)
        return self.at_rising(u)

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
