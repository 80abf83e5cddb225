"""The closed forms of each criterion in one case, by substitution in the formulas of the test."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, exp_of, gather_logs, invert, log_of, neat, vanishes
from derive.algebra.forms import size
from derive.algebra.limits import INFINITIES
from derive.model.derivation import RatioTest
from derive.model.problem import ProblemRecord
from derive.model.special import Probability, Q
from derive.model.symbols import parameter
from derive.questions.costs import ERRORS, Costs, Envelope, assumed_envelope, is_ordinary, regrets
from derive.questions.provisos import Provisos
from derive.questions.substitution import substituted, written_out

Formulas = dict[str, sp.Expr]
RATES = ("pfa", "pd", "pmiss")

_LONGEST = 300
"""A formula longer than this is not worth tidying or showing."""
_LONGEST_NUMBER = 22
"""An exact number longer than this is shown in decimals, so it is not tidied."""


def prior_symbol(problem: ProblemRecord) -> sp.Symbol:
    """What the prior of H1 is called where it varies."""
    plain = problem.priors[1].is_Symbol and problem.priors[1] not in problem.parameters
    spare = (name for name in ("p_1", "pi_1", "q_1", "p_H1") if name not in problem.taken_names)
    return problem.priors[1] if plain else parameter(next(spare))


class ClosedForms:
    """Each criterion's method gives the formulas that the rules reach, named as its numbers are."""

    def __init__(self, problem: ProblemRecord, case: RatioTest, facts: Facts) -> None:
        self.problem, self.case, self.own = problem, case, problem.own
        self.facts, self.provisos = facts, Provisos()
        self.envelope: Envelope | None = None
        with suppress(NoClosedForm):
            self.envelope, self.provisos = assumed_envelope(problem.costs, facts, problem.values)
            self.facts = facts.given(*self.provisos) if self.provisos else facts
        self.ordinary = self.envelope is not None and is_ordinary(problem.costs, self.envelope)
        self._known: dict[sp.Expr, Formulas] = {}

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
            return neat(self.facts.tidy(found), self.facts)
        except NoClosedForm:
            return None

    def log(self, ratio: sp.Expr) -> sp.Expr:
        ratio = ratio if ratio.is_number else neat(ratio, self.facts)
        return gather_logs(log_of(ratio, self.facts)) if ratio.is_number and not ratio.is_Rational else sp.log(ratio)

    def rates(self, t: sp.Expr | None) -> Formulas:
        if t is not None and t.is_number and size(t) > _LONGEST_NUMBER and not self.case.lattice:
            return {}
        found = known({name: self.put(getattr(self.case, name), {self.own.t: t}) for name in ("pfa", "pd")})
        if "pd" in found and found["pd"].is_number and not isinstance(found["pd"], Q):
            return found | {"pmiss": 1 - found["pd"]}
        return found | known({"pmiss": self.put(self.case.pmiss, {self.own.t: t})})

    def threshold(self, gamma: sp.Expr) -> sp.Expr | None:
        return self.put(self.case.threshold, {self.own.gamma: gamma})

    def at_gamma(self, gamma: sp.Expr) -> Formulas:
        if gamma not in self._known:
            t = self.threshold(gamma)
            self._known[gamma] = known({"gamma": gamma, "threshold": t}) | self.rates(t)
        return self._known[gamma]

    def risk(self, rates: Formulas, costs: Costs, priors: tuple[sp.Expr, ...] | None = None) -> sp.Expr | None:
        if not {"pfa", "pmiss"} <= rates.keys() or any(rates[name].has(sp.Piecewise) for name in ("pfa", "pmiss")):
            return None
        under = conditional_risks(costs, rates["pfa"], rates["pmiss"])
        total = sp.Add(*(prior * risk for prior, risk in zip(priors or self.problem.priors, under, strict=True)))
        return (
            compact(total)
            if total.is_number and size(total) <= _LONGEST_NUMBER or rates["pfa"] == rates["pmiss"]
            else total
        )

    def ml(self) -> Formulas:
        return self.at_gamma(sp.S.Zero)

    def map(self) -> Formulas:
        found = self.at_gamma(self.log(sp.Mul(self.problem.priors[0], 1 / self.problem.priors[1])))
        return found | known({"error": self.risk(found, ERRORS)}) | self.prior_limits

    @cached_property
    def prior_limits(self) -> Formulas:
        """The priors of H1 past which MAP ignores the data, where L is bounded."""
        ends = zip(("prior_always_h1", "prior_always_h0"), self.case.levels, strict=True)
        return known(
            {name: self.put(1 / (1 + exp_of(end, self.facts)), {}) for name, end in ends if end not in INFINITIES}
        )

    def bayes(self) -> Formulas:
        if self.envelope is None:
            return {}
        gammas = [self.log(odds * self.problem.priors[0] / self.problem.priors[1]) for odds in self.envelope.odds]
        if self.ordinary:
            found = self.at_gamma(gammas[0])
            return found | known({"risk": self.risk(found, self.problem.costs)})
        found = {f"gamma.{place}": gamma for place, gamma in enumerate(gammas, 1)}
        return found | known({f"threshold.{place}": self.threshold(gamma) for place, gamma in enumerate(gammas, 1)})

    def risk_of_prior(self) -> sp.Expr | None:
        """The least risk, as a function of the prior of H1."""
        if self.envelope is None or not self.ordinary:
            return None
        prior = prior_symbol(self.problem)
        inside = ClosedForms(self.problem, self.case, self.facts.within(prior, sp.S.Zero, sp.S.One))
        rates = inside.at_gamma(sp.log(self.envelope.odds[0] * (1 - prior) / prior))
        return inside.risk(rates, self.problem.costs, (1 - prior, prior))

    def neyman_pearson(self) -> Formulas:
        level = self.problem.false_alarm
        if level is None:
            return {}
        t, pd = (self.put(formula, {self.own.pfa: level}) for formula in (self.case.threshold_for, self.case.roc))
        gamma = None if self.case.flats else self.put(self.case.llr_of_statistic, {self.own.t: t})
        rates = {"pd": pd, "pmiss": 1 - pd} if pd is not None else self.rates(t)
        return known({"gamma": gamma, "threshold": t}) | rates | {"pfa": level}

    def minimax(self, near: float | None = None) -> Formulas:
        """`near` is the threshold in floating point, where the values are known; it picks the formulas' branch."""
        if not self.ordinary:
            return {}
        costs = self.problem.costs
        alarm, miss = regrets(costs)
        found = self.at_gamma(self.log(alarm / miss))
        if not {"pfa", "pmiss"} <= found.keys():
            return {}
        if not vanishes(imbalance(costs, found)):
            t = self.put(self._equalising_threshold(near), {})
            found = known({"gamma": self.put(self.case.llr_of_statistic, {self.own.t: t}), "threshold": t})
            found |= self.rates(t)
        if not {"gamma", "pfa"} <= found.keys():
            return {}
        prior = alarm / (alarm + miss * exp_of(found["gamma"], self.facts))
        return found | known({"risk": self.put(costs[0][0] + alarm * found["pfa"], {}), "prior": self.put(prior, {})})

    def _equalising_threshold(self, near: float | None) -> sp.Expr | None:
        case, costs, t = self.case, self.problem.costs, self.own.t
        if case.lattice or case.pfa is None or case.pmiss is None:
            return None
        if near is None and (case.flats or costs[0][0] != costs[1][1]):
            return None  # The equation may have no root.
        inside = self.facts.within(t, *case.span)
        rates = {"pfa": case.pfa, "pmiss": case.pmiss}
        if near is not None:
            rates = {name: branch_at(rate, t, near) for name, rate in rates.items()}
        with suppress(NoClosedForm):
            gap = inside.tidy(imbalance(costs, rates))
            if gap.has(t) and not gap.has(sp.Piecewise):
                return invert(_without_tails(gap), t, sp.S.Zero, inside, -case.direction)
        return None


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


def conditional_risks(costs: Costs, pfa: sp.Expr, pmiss: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The risk under each hypothesis."""
    alarm, miss = regrets(costs)
    return costs[0][0] + alarm * pfa, costs[1][1] + miss * pmiss


def imbalance(costs: Costs, rates: Mapping[str, sp.Expr]) -> sp.Expr:
    under0, under1 = conditional_risks(costs, rates["pfa"], rates["pmiss"])
    return under0 - under1


def known(formulas: Mapping[str, sp.Expr | None]) -> Formulas:
    return {name: found for name, found in formulas.items() if found is not None and not found.has(sp.nan, sp.zoo)}
