"""The minimax test: the Bayes test for the least favourable prior, which has one risk under both hypotheses."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import expit

from derive.evaluation.settings import values_where
from derive.evaluation.substitution import agrees
from derive.model.costs import conditional_risks, regrets
from derive.model.problem import Values
from derive.model.results import Closed, Estimate, Formulas, Numbers, known, under
from derive.model.steps import Section
from derive.questions.base import Page, Question
from derive.questions.thresholds import (
    check_on_the_roc,
    check_rates,
    check_threshold,
    criterion_sections,
    prior_symbol,
    with_cost_provisos,
)
from derive.verification.choices import crossings, ladder_bounds, mean_bounds
from derive.verification.numbers import Check

_TRIED_PRIOR = sp.Rational(3, 10)


class Minimax(Question):
    def answer(self, test: Any, equalised: Formulas | None = None) -> dict[str, Any]:
        test = test.costed
        if not test.ordinary:
            return {}
        found = dict(equalised or test.with_equal_risks())
        if not {"pfa", "pmiss"} <= found.keys():
            return {}
        alarm, miss = regrets(test.costs)
        risks = conditional_risks(test.costs, found["pfa"], found["pmiss"])
        # A search may end with the risks unequal, where one hypothesis costs more under every test.
        found["risk"] = (
            max(risks, key=lambda risk: risk.value) if isinstance(risks[0], Estimate) else test.tidy(risks[0])
        )
        found["prior"] = test.prior_at(found["gamma"], alarm / miss) if "gamma" in found else None
        return under("minimax", known(found))

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        from derive.analysis.binary.actions import least_favourable

        test = analysis.at(values)
        if test is None or test.costs is None:
            return {}
        if test.ordinary:
            found = self.answer(test)
            # With no errors to balance, or none that a float can hold, no prior stands out.
            faultless = not (found["minimax.pfa"].value or found["minimax.pmiss"].value)
            return (
                known(found | {"minimax.prior": None}) if faultless and test.costs[0][0] == test.costs[1][1] else found
            )
        prior, rule = least_favourable(test, test.costs, test.envelope)
        error = max(test.error, 1e-11) * bool(rule.gammas)
        found = test.of_ladder(rule, float(rule.risks(test.costs).max()), error)
        return under("minimax", found | {"prior": Estimate(prior, 10 * error)})

    def formulas(self, analysis: Any) -> Closed:
        found = analysis.in_cases(lambda test: self._in_symbols(test.costed, analysis))
        return with_cost_provisos(found, analysis)

    def _in_symbols(self, test: Any, analysis: Any) -> Formulas:
        if not test.ordinary:
            return {}
        found, (alarm, miss) = self.answer(test), regrets(test.costs)
        if not (found or test.problem.parameters) and (alarm / miss).is_number and test.costs[0][0] == test.costs[1][1]:
            # Only the costs' scale is open, so the test is the one that any values give.
            for values in values_where(test.problem, test.provisos, count=1):
                found = self.answer(test, analysis.at(values).exact.with_equal_risks())
        prior = prior_symbol(test.problem)
        inside = type(test)(test.problem, test.case, test.facts.within(prior, sp.S.Zero, sp.S.One))
        rates = inside.with_gamma(sp.log(test.envelope.odds[0] * (1 - prior) / prior))
        if {"pfa", "pmiss"} <= rates.keys():
            risks = conditional_risks(test.costs, rates["pfa"], rates["pmiss"])
            found |= known({"minimax.risk_of_prior": inside.risk(risks, (1 - prior, prior))})
        return found

    def check_formula(self, name: str, formula: sp.Basic, analysis: Any, values: Values) -> bool:
        least = Estimate(analysis.at(values).least_risk(float(_TRIED_PRIOR)), 1e-12)
        scope = {**values, prior_symbol(analysis.problem).name: _TRIED_PRIOR}
        return name == "minimax.risk_of_prior" and agrees(least, formula, scope)

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        test = analysis.at(check.values)
        costs: Any = np.array(test.costs, float)
        if not test.ordinary:
            self._check_least_favourable(check, test, costs)
            return
        check_rates(check, "minimax", test)
        check_threshold(check, "minimax", test)
        alarm, miss = map(float, regrets(costs))
        risks = conditional_risks(costs, check["minimax.pfa"], check["minimax.pmiss"])
        check.equal("minimax.risk", max(risks), 1e-12 * abs(costs).max())
        check.equal("minimax.prior", expit(math.log(alarm / miss) - check["minimax.gamma"]))
        if math.isfinite(check["minimax.gamma"]):
            slack = alarm * check.slack("minimax.pfa") + miss * check.slack("minimax.pmiss")
            check.equal("minimax.risk", min(risks), slack + 1e-12 * abs(costs).max())
        check_on_the_roc(check, "minimax", test)

    def _check_least_favourable(self, check: Check, test: Any, costs: Any) -> None:
        """The rule is Bayes' for its prior, and no nearby prior has a greater least risk."""
        prior, scale = check["minimax.prior"], 1e-7 * abs(costs).max()
        check.between("minimax.prior", 0, 1)
        priors = np.clip(prior + np.array([-0.01, -1e-7, 1e-7, 0.01]), 1e-300, 1 - 1e-16)
        weights = [costs * [1 - one, one] for one in priors]
        gammas = np.sort([crossings(table)[0] for table in weights[1:3]], axis=0)
        for place, ends in enumerate(gammas.T if 0 < prior < 1 else (), 1):
            check.between(f"minimax.gamma.{place}", *ends)
        for suffix in (key.partition(".gamma")[2] for key in check.numbers if ".gamma" in key):
            check_threshold(check, "minimax", test, suffix)
        for rates in check.raw_rates(test):
            bounds = np.array([ladder_bounds(rates, table) for table in weights])
            risks = np.array([mean_bounds(table, *ends) for table, ends in zip(weights, bounds, strict=True)])
            check.between("minimax.risk", risks[:, 0].max(), risks[1:3, 1].max(), 10 * scale)
            low, high = bounds[1:3, 0].min(axis=0), bounds[1:3, 1].max(axis=0)
            for rate, entry in (("pfa", (1, 0)), ("pd", (1, 1)), ("pmiss", (0, 1))):
                check.between(f"minimax.{rate}", low[entry], high[entry], 1e-6)

    def steps(self, page: Page) -> Iterable[Section]:
        return criterion_sections(self, page, page.test.equaliser if page.test and page.test.ordinary else None)


QUESTIONS = [Minimax("minimax", preliminaries=("minimax.risk_of_prior",), always=True, rank=20)]
