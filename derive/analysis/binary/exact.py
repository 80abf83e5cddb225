"""The formulas with the values put in. The search in floats says at which tie or corner a criterion's test lies."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.algebra import Facts, compact
from derive.analysis.binary.balancing import Balanced
from derive.analysis.binary.closed import ClosedTest, branch_at
from derive.analysis.binary.operating import RATES, Point
from derive.evaluation.substitution import valued
from derive.model.costs import Costs
from derive.model.problem import put_values
from derive.model.results import Formulas, known

if TYPE_CHECKING:
    from derive.analysis.binary.numeric import FloatTest


class ExactTest(ClosedTest):
    def __init__(self, floats: "FloatTest") -> None:
        self.floats, problem = floats, floats.problem
        facts = Facts([put_values(fact, floats.values) for fact in problem.assumptions], problem.integers)
        super().__init__(replace(problem, costs=self.table(problem.costs)), valued(floats.case, floats.values), facts)

    def table(self, rows: Any) -> Costs:
        return tuple(tuple(put_values(entry, self.floats.values) for entry in row) for row in rows)

    def with_level(self, level: sp.Expr) -> Formulas:
        best = self.floats.most_powerful
        if not best.ties:
            return self._at_corner(best.wide) | super().with_level(level)
        return self._mixed(best, lambda rates: rates["pfa"] - level) | {"pfa": level}

    def with_equal_risks(self, near: float | None = None) -> Formulas:
        best = self.floats.equaliser
        if best.ties:
            return self._mixed(best, self.imbalance)
        return self._at_corner(best.wide) or super().with_equal_risks(best.wide.t)

    def _at_corner(self, point: Point) -> Formulas:
        """The test of a discrete problem that needs no randomising."""
        rates = self.rates_of(point) if self.problem.hypotheses[0].discrete else {}
        return known({"threshold": self._point(point.t)}) | rates if "pfa" in rates else {}

    def _mixed(self, best: Balanced, gap: Callable[[Formulas], sp.Expr]) -> Formulas:
        """The test that closes the gap by randomising between the two tests on either side of a tie."""
        wide, strict, t = self.rates_of(best.wide), self.rates_of(best.strict), self._point(best.wide.t)
        gamma = self.put(self._branch(self.case.llr_of_statistic, best.wide.t, 1), {self.own.t: t})
        found = known({"threshold": t, "gamma": gamma})
        if len(wide) == len(strict) == len(RATES) and gap(wide) != gap(strict):
            share = found["randomisation"] = compact(gap(strict) / (gap(strict) - gap(wide)))
            found |= {name: compact(strict[name] + share * (wide[name] - strict[name])) for name in RATES}
        return found

    def _point(self, t: float) -> sp.Expr | None:
        """The whole number or the break in the formulas that a threshold stands for."""
        case = self.case
        if math.isinf(t) or case.lattice:
            return sp.S(t) if math.isinf(t) else sp.Integer(round(t))
        breaks = (relation.rhs for rate in (case.pfa, case.pd) if rate is not None for relation in rate.atoms(sp.Rel))
        return next((point for point in breaks if point.is_number and abs(point - t) <= 1e-8 * (1 + abs(t))), None)

    def _branch(self, formula: sp.Expr | None, t: float, side: int) -> sp.Expr | None:
        """The formula's branch just above a threshold in L (+1), or just below it."""
        nudge = 0.0 if self.case.lattice or math.isinf(t) else 1e-11 * (1 + abs(t))
        return None if formula is None else branch_at(formula, self.own.t, t + side * self.case.direction * nudge)

    def rates_of(self, point: Point) -> Formulas:
        """The error rates of a test that was found in floats."""
        branches = {name: self._branch(getattr(self.case, name), point.t, -1) for name in RATES}
        at = {self.own.t: self._point(point.t)}
        return known({name: self.put(f, at if f is not None and f.has(*at) else {}) for name, f in branches.items()})
