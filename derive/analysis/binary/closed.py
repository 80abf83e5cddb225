"""The operations that criteria are written in, by substitution in the formulas of one case."""

from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property, lru_cache
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, exp_of, gather_logs, invert, log_of, neat, vanishes
from derive.algebra.forms import size
from derive.algebra.limits import INFINITIES
from derive.analysis.binary.envelope import Envelope, assumed_envelope, is_ordinary
from derive.derivation.sums import as_one_sum
from derive.evaluation.substitution import substituted, written_out
from derive.model.costs import Costs, conditional_risks, regrets
from derive.model.derivation import RatioTest
from derive.model.problem import ProblemRecord
from derive.model.results import Conditions, Formulas, known
from derive.model.special import Probability, Q

_LONGEST = 300
"""A formula longer than this is not worth tidying or showing."""
_LONGEST_NUMBER = 22
"""An exact number longer than this is shown in decimals, so it is not tidied."""


class ClosedTest:
    """Each operation gives the formulas that the rules reach, and leaves out the rest."""

    envelope: Envelope | None = None
    provisos: Conditions = ()

    def __init__(self, problem: ProblemRecord, case: RatioTest, facts: Facts) -> None:
        self.problem, self.case, self.own, self.facts = problem, case, problem.own, facts
        self.costs = problem.costs
        self._known: dict[sp.Expr, Formulas] = {}

    @cached_property
    def costed(self) -> "ClosedTest":
        """The test under the signs that the costs need to settle which action is best."""
        test = copy(self)
        test._known = {}
        with suppress(NoClosedForm):
            test.envelope, test.provisos = assumed_envelope(self.costs, self.facts, self.problem.values)
            test.facts = self.facts.given(*test.provisos) if test.provisos else self.facts
        return test

    @property
    def ordinary(self) -> bool:
        return is_ordinary(self.costs, self.envelope)

    def table(self, rows: Any) -> Costs:
        return rows

    def put(self, formula: sp.Expr | None, changes: Mapping[sp.Basic, sp.Expr | None]) -> sp.Expr | None:
        """The formula with these changes, tidied; None if either is missing, or if the result is unwieldy."""
        if formula is None or any(value is None or value.has(sp.Piecewise) for value in changes.values()):
            return None
        try:
            found = substituted(formula, changes)
            if found.is_number:
                found = written_out(found)
                return _neat_number(found) if size(found) <= _LONGEST_NUMBER else found
            if size(found) > _LONGEST:
                return None
            return neat(self.facts.tidy(as_one_sum(found)), self.facts)
        except NoClosedForm:
            return None

    def tidy(self, formula: sp.Expr) -> sp.Expr | None:
        return self.put(formula, {})

    def log(self, ratio: sp.Expr) -> sp.Expr:
        ratio = ratio if ratio.is_number else neat(ratio, self.facts)
        return gather_logs(log_of(ratio, self.facts)) if ratio.is_number and not ratio.is_Rational else sp.log(ratio)

    def risk(self, risks: tuple[sp.Expr, sp.Expr], priors: Any) -> sp.Expr | None:
        total = priors[0] * risks[0] + priors[1] * risks[1]
        if total.has(sp.Piecewise):
            return None
        tails = [risk.atoms(sp.Function) for risk in risks]
        alike = risks[0] == risks[1] or len(tails[0]) == 1 and tails[0] == tails[1]
        return compact(total) if alike or total.is_number and size(total) <= _LONGEST_NUMBER else total

    def risk_in_pieces(self, t: sp.Expr, costs: Costs, priors: Any) -> sp.Expr | None:
        """The risk of a threshold that leaves the statistic's range at some priors, with a row for each stretch."""

        def total(pfa: sp.Expr, pmiss: sp.Expr) -> sp.Expr:
            return sp.Add(*map(sp.Mul, priors, conditional_risks(costs, pfa, pmiss)))

        rows = []
        for end, when in t.args if isinstance(t, sp.Piecewise) else [(t, sp.true)]:
            if not {"pfa", "pmiss"} <= (rates := self.rates(end)).keys():
                return None
            alarms, misses = (
                one.args if isinstance(one, sp.Piecewise) else [(one, sp.true)]
                for one in (rates["pfa"], rates["pmiss"])
            )
            if [holds for _, holds in alarms] != [holds for _, holds in misses]:
                alarms, misses = [(rates["pfa"], sp.true)], [(rates["pmiss"], sp.true)]
            rows += [(total(pfa, pmiss), when & holds) for (pfa, holds), (pmiss, _) in zip(alarms, misses, strict=True)]
        return sp.Piecewise(*rows, evaluate=False) if len(rows) > 1 else rows[0][0]

    def prior_at(self, gamma: sp.Expr, odds: Any = sp.S.One) -> sp.Expr | None:
        alarm, miss = sp.fraction(odds)
        return None if gamma in INFINITIES else self.tidy(alarm / (alarm + miss * exp_of(gamma, self.facts)))

    def rates(self, t: sp.Expr | None) -> Formulas:
        if t is not None and t.is_number and size(t) > _LONGEST_NUMBER and not self.case.lattice:
            return {}
        found = known({name: self.put(getattr(self.case, name), {self.own.t: t}) for name in ("pfa", "pd")})
        if "pd" in found and found["pd"].is_number and not isinstance(found["pd"], Q):
            return found | {"pmiss": 1 - found["pd"]}
        return found | known({"pmiss": self.put(self.case.pmiss, {self.own.t: t})})

    def threshold(self, gamma: sp.Expr) -> sp.Expr | None:
        return self.put(self.case.threshold, {self.own.gamma: gamma})

    def with_gamma(self, gamma: sp.Expr) -> Formulas:
        if gamma not in self._known:
            t = self.threshold(gamma)
            self._known[gamma] = known({"gamma": gamma, "threshold": t}) | self.rates(t)
        return self._known[gamma]

    def with_actions(self, priors: Any) -> Formulas:
        gammas = [self.log(odds * priors[0] / priors[1]) for odds in (self.envelope.odds if self.envelope else ())]
        found = {f"gamma.{place}": gamma for place, gamma in enumerate(gammas, 1)}
        return found | known({f"threshold.{place}": self.threshold(gamma) for place, gamma in enumerate(gammas, 1)})

    def with_level(self, level: sp.Expr) -> Formulas:
        t, pd = (self.put(formula, {self.own.pfa: level}) for formula in (self.case.threshold_for, self.case.roc))
        gamma = None if self.case.flats else self.put(self.case.llr_of_statistic, {self.own.t: t})
        rates = {"pd": pd, "pmiss": 1 - pd} if pd is not None else self.rates(t)
        return known({"gamma": gamma, "threshold": t}) | rates | {"pfa": level}

    def unrandomised(self, level: sp.Expr) -> Formulas:
        return {}

    def with_equal_risks(self, near: float | None = None) -> Formulas:
        """`near` is the threshold in floating point, where the values are known; it picks the formulas' branch."""
        alarm, miss = regrets(self.costs)
        found = self.with_gamma(self.log(alarm / miss))
        if {"pfa", "pmiss"} <= found.keys() and vanishes(self.imbalance(found)):
            return found
        t = self.tidy(self._equalising_threshold(near))
        return known({"gamma": self.put(self.case.llr_of_statistic, {self.own.t: t}), "threshold": t}) | self.rates(t)

    def imbalance(self, rates: Mapping[str, sp.Expr]) -> sp.Expr:
        under0, under1 = conditional_risks(self.costs, rates["pfa"], rates["pmiss"])
        return under0 - under1

    def _equalising_threshold(self, near: float | None) -> sp.Expr | None:
        case, t = self.case, self.own.t
        if case.lattice or case.pfa is None or case.pmiss is None:
            return None
        if near is None and (case.flats or self.costs[0][0] != self.costs[1][1]):
            return None  # The equation may have no root.
        inside = self.facts.within(t, *case.span)
        rates = {"pfa": case.pfa, "pmiss": case.pmiss}
        if near is not None:
            rates = {name: branch_at(rate, t, near) for name, rate in rates.items()}
        with suppress(NoClosedForm):
            gap = inside.tidy(self.imbalance(rates))
            if gap.has(t) and not gap.has(sp.Piecewise):
                return invert(_without_tails(gap), t, sp.S.Zero, inside, -case.direction)
        return None

    def area(self) -> sp.Expr | None:
        return self.tidy(self.case.auc)

    def power_at(self, size: sp.Expr) -> sp.Expr | None:
        return self.put(self.case.roc, {self.own.pfa: size})


@lru_cache(maxsize=4096)
def _neat_number(number: sp.Expr) -> sp.Expr:
    rooted = any(power.base.has(sp.log) and not power.exp.is_Integer for power in number.atoms(sp.Pow))
    if number.is_Atom or rooted or not number.has(sp.log, sp.Add):
        return number
    return gather_logs(Facts().tidy(number))


def _without_tails(gap: sp.Expr) -> sp.Expr:
    """An expression with the sign of c F(u) - c F(v), for a tail probability F."""
    terms = [term.as_independent(Probability, as_Add=False) for term in sp.Add.make_args(gap)]
    if len(terms) == 2 and all(isinstance(tail, Probability) for _, tail in terms):
        (weight, first), (other, second) = terms
        if weight == -other and first.func == second.func and first.args[:-1] == second.args[:-1]:
            return sp.expand_mul(weight * first.slope * (first.args[-1] - second.args[-1]))
    return gap


def branch_at(formula: sp.Expr, symbol: sp.Symbol, point: float) -> sp.Expr:
    """The formula of the branch that holds at a point."""
    while isinstance(formula, sp.Piecewise):
        at = {symbol: sp.Rational(point) if abs(point) < float("inf") else sp.S(point)}
        formula = next(value for value, condition in formula.args if substituted(condition, at) == sp.true)
    return formula
