"""The exact forms of a pair's numbers, for documents. Each is kept only if it has the value that was checked."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress

import sympy as sp

from derive.algebra import NoClosedForm, bounded, compact, exp_of
from derive.algebra.forms import size
from derive.questions.answers import Answers
from derive.questions.balancing import Balanced
from derive.questions.closed import RATES, Formulas, branch_at, imbalance, known
from derive.questions.costs import regrets
from derive.questions.criteria import Numbers
from derive.questions.observed import data_point
from derive.questions.operating import Point
from derive.questions.substitution import at_values, confirmed

_LONGEST_DATA = 24
_LONGEST_SHOWN = 30


class Exact:
    def __init__(self, answers: Answers) -> None:
        self.answers, self.closed, self.test = answers, answers.closed, answers.test
        self.own = answers.problem.own

    def numbers(self, parts: Iterable[str]) -> Numbers:
        """All the numbers, those of these parts with their exact forms."""
        found = dict(self.answers.numbers)
        for part in parts:
            if part == "auc" or any(name.startswith(f"{part}.") for name in found):
                with suppress(NoClosedForm), bounded():
                    forms = getattr(self, f"_{part}", None) or getattr(self.closed, part)
                    names = {(f"{part}.{name}" if name else part): form for name, form in forms().items()}
                    found |= {
                        name: confirmed(found[name], form)
                        for name, form in names.items()
                        if name in found and size(form) <= _LONGEST_SHOWN
                    }
        return found

    def _auc(self) -> Formulas:
        return known({"": self.closed.put(self.closed.case.auc, {})})

    def _neyman_pearson(self) -> Formulas:
        best, level = self.answers.criteria.most_powerful, self.closed.problem.false_alarm
        found = self.closed.neyman_pearson()
        if not best.ties:
            return self._at_corner(best.wide) | found
        return self._mixed(best, lambda rates: rates["pfa"] - level) | {"pfa": level}

    def _minimax(self) -> Formulas:
        criteria, costs = self.answers.criteria, self.closed.problem.costs
        if not criteria.ordinary:
            return {}
        if not criteria.equaliser.ties:
            point = criteria.equaliser.wide
            corner = self._at_corner(point)
            return (
                corner | {"risk": costs[0][0] + regrets(costs)[0] * corner["pfa"]}
                if corner
                else self.closed.minimax(point.t)
            )
        found = self._mixed(criteria.equaliser, lambda rates: imbalance(costs, rates))
        alarm, miss = regrets(costs)
        found |= {"risk": compact(costs[0][0] + alarm * found["pfa"])} if "pfa" in found else {}
        if "gamma" in found and found["gamma"].is_finite:
            found["prior"] = compact(alarm / (alarm + miss * exp_of(found["gamma"], self.closed.facts)))
        return found

    def _at_corner(self, point: Point) -> Formulas:
        """The test of a discrete problem that needs no randomising."""
        rates = self._rates(point) if self.answers.problem.hypotheses[0].discrete else {}
        return known({"threshold": self._point(point.t)}) | rates if "pfa" in rates else {}

    def _mixed(self, best: Balanced, gap: Callable[[Formulas], sp.Expr]) -> Formulas:
        """The test that closes the gap by randomising between the two tests on either side of a tie."""
        wide, strict, t = self._rates(best.wide), self._rates(best.strict), self._point(best.wide.t)
        gamma = self.closed.put(self._branch(self.closed.case.llr_of_statistic, best.wide.t, 1), {self.own.t: t})
        found = known({"threshold": t, "gamma": gamma})
        if len(wide) == len(strict) == len(RATES) and gap(wide) != gap(strict):
            share = found["randomisation"] = compact(gap(strict) / (gap(strict) - gap(wide)))
            found |= {name: compact(strict[name] + share * (wide[name] - strict[name])) for name in RATES}
        return found

    def _point(self, t: float) -> sp.Expr | None:
        """The whole number or the break in the formulas that a threshold stands for."""
        case = self.closed.case
        if math.isinf(t) or case.lattice:
            return sp.S(t) if math.isinf(t) else sp.Integer(round(t))
        breaks = (relation.rhs for rate in (case.pfa, case.pd) if rate is not None for relation in rate.atoms(sp.Rel))
        return next((point for point in breaks if point.is_number and abs(point - t) <= 1e-8 * (1 + abs(t))), None)

    def _branch(self, formula: sp.Expr | None, t: float, side: int) -> sp.Expr | None:
        """The formula's branch just above a threshold in L (+1), or just below it."""
        nudge = 0.0 if self.closed.case.lattice or math.isinf(t) else 1e-11 * (1 + abs(t))
        return None if formula is None else branch_at(formula, self.own.t, t + side * self.test.direction * nudge)

    def _rates(self, point: Point) -> Formulas:
        branches = {name: self._branch(getattr(self.closed.case, name), point.t, -1) for name in RATES}
        at = {self.own.t: self._point(point.t)}
        return known(
            {name: self.closed.put(f, at if f is not None and f.has(*at) else {}) for name, f in branches.items()}
        )

    def rates(self, point: Point) -> Numbers:
        """The error rates of one of the tests between which a criterion randomises."""
        forms = {}
        with suppress(NoClosedForm), bounded():
            forms = self._rates(point)
        return {name: confirmed(number, forms.get(name)) for name, number in self.test.rates(point).items()}

    def _rule(self) -> Formulas:
        rule, closed = self.answers.given_rule, self.closed
        if rule is None:
            return {}
        best = closed.put(closed.case.roc, {self.own.pfa: rule.rates["pfa"]})
        risk = closed.risk(rule.rates, closed.problem.costs)
        gap = best - rule.rates["pd"] if best is not None and best.is_Rational else None
        return rule.rates | known({"best_pd": best, "risk": risk, "shortfall": gap})

    def _observed(self) -> Formulas:
        problem, closed, case = self.answers.problem, self.closed, self.test.case
        point = data_point(problem)
        if len(point) > _LONGEST_DATA or case.llr is None or case.statistic is None:
            return {}
        llr, statistic = (closed.put(at_values(f, self.test.values).doit(), point) for f in (case.llr, case.statistic))
        found = known({"llr": llr, "statistic": statistic})
        if llr is not None and llr.is_finite:
            ratio = found["ratio"] = compact(exp_of(llr, closed.facts))
            weights = closed.problem.priors[0], closed.problem.priors[1] * ratio
            found |= {f"posterior.{place}": 1 / (1 + weights[1 - place] / weights[place]) for place in (0, 1)}
        return found | known({"p_value": closed.put(closed.case.pfa, {self.own.t: statistic})})
