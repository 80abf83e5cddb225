"""A given rule: its free constant, its error rates, its risk, and its shortfall from the best test of its size."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from derive.algebra import Facts
from derive.analysis.base import Compared
from derive.errors import Unsupported
from derive.evaluation.digits import precisely
from derive.evaluation.floats import Unresolved, as_floats
from derive.model.costs import as_numbers, conditional_risks, weights_of
from derive.model.problem import Values
from derive.model.results import Closed, Estimate, Formulas, Numbers, known, under
from derive.model.steps import Section
from derive.questions.base import Page, Question
from derive.verification.choices import rule_bounds
from derive.verification.numbers import Check

if TYPE_CHECKING:
    from derive.analysis.binary.design import RuleDesign

_RATES = ("pfa", "pd", "pmiss")
_MEANINGS = {"best_pd": "P_D of the most powerful test of the rule's size", "shortfall": "that, less the rule's P_D"}


class Rule(Question):
    def answer(self, test: Any, rates: dict[str, Any] | None = None) -> dict[str, Any]:
        """What follows from the rule's own error rates."""
        if not rates:
            return {}
        found, problem = dict(rates), test.problem
        if "specificity" in problem.words.lower():
            found["specificity"] = -1 * rates["pfa"] + 1
        priors, costs = test.table([problem.priors]), test.table(problem.costs)
        if priors is not None and costs is not None:
            found["risk"] = test.risk(conditional_risks(costs, rates["pfa"], rates["pmiss"]), priors[0])
        return under("rule", known(found))

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if analysis.problem.rule is None or not analysis.rule.is_settled(values):
            return {}
        test, rates = analysis.at(values), analysis.rule.numbers(values)
        found = self.answer(test, rates)
        with suppress(Unsupported):  # The rule stands even where the best test is out of reach.
            best, power = test.power_at(rates["pfa"]), rates["pd"]
            gap, error = best.value - power.value, best.error + power.error
            found |= {
                "rule.best_pd": best,
                "rule.shortfall": Estimate(gap if gap > 1e-11 * best.value + error else 0.0, error),
            }
        return found

    def formulas(self, analysis: Any) -> Closed:
        if analysis.problem.rule is None:
            return Closed()
        rates, provisos, working = analysis.rule.closed(Facts(analysis.assumptions, analysis.problem.integers))
        return Closed(self.answer(analysis.closed_tests[0], rates), ((),), provisos, working)

    def exact(self, analysis: Any, values: Values) -> Formulas:
        test = analysis.at(values)
        if (rule := analysis.rule.in_numbers(values)) is None:
            return {}
        best = test.exact.power_at(rule.rates["pfa"])
        gap = best - rule.rates["pd"] if best is not None and best.is_Rational else None
        return self.answer(test.exact, rule.rates) | known({"rule.best_pd": best, "rule.shortfall": gap})

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        pfa, pd, pmiss = (check[f"rule.{rate}"] for rate in _RATES)
        if (weights := as_numbers(weights_of(check.problem, "bayes"), check.values)) is not None:
            check.equal("rule.risk", (weights[:2] * [[1 - pfa, pmiss], [pfa, pd]]).sum(), 1e-12 * abs(weights).max())
        if "rule.specificity" in check:
            check.equal("rule.specificity", 1 - pfa, 1e-12)
        if "rule.best_pd" in check:
            check.equal("rule.best_pd", analysis.at(check.values).call("roc", min(max(pfa, 0.0), 1.0)))
            check.equal("rule.shortfall", check["rule.best_pd"] - pd, 1e-7)
        check_rule(check, analysis.rule)

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.binary.given_steps import rule_steps  # Only documents need it.

        return [Section("rule", tuple(rule_steps(page, page.closed(self))))]

    def compared(self, prefix: str, analysis: Any, values: Values) -> Compared | None:
        return analysis.rule.compared(values)

    def meaning(self, name: str, analysis: Any) -> str:
        if name == "rule.constant":
            constant = analysis.problem.free_constant(analysis.problem.values) or "constant"
            return f"the {constant} that gives the rule the greatest size within the level"
        return _MEANINGS.get(name.removeprefix("rule."), "")


def check_rule(check: Check, design: "RuleDesign") -> None:
    """The rates are those of the rule with the stated constant, by integration and by the raw laws."""
    values = design.completed(check.values, check.numbers.get("rule.constant", Estimate(0)).value)
    check.equal("rule.pmiss", 1 - check["rule.pd"], 1e-12 + check.slack("rule.pd"))
    for rate in _RATES:
        found = design.rates.rate(rate, values, precise=True)
        with suppress(Unsupported):
            found = design.rates.integrated(rate, values)
        check.equal(
            f"rule.{rate}", found.value, 10 * found.error + 1e-13 * min(1e4 * check[f"rule.{rate}"] or 1, 1) + 1e-300
        )
    if "rule.constant" in check:
        _check_constant(check, design)
    if not check.reference.faithful:
        raise Unresolved("the outcomes are too many to list")
    check.rates("rule", *rule_bounds(check.reference, design.problem.rule, as_floats(values)))


def _check_constant(check: Check, design: "RuleDesign") -> None:
    """The size is the level; or it is less, and the very next test goes over."""
    found: Any = design.constant(check.values)
    level = float(precisely(design.problem.false_alarm, check.values))
    check.equal("rule.constant", found.value)
    check.between("rule.pfa", 0 if found.jump or found.slack else level, level)
    with suppress(Unsupported):
        if found.jump:
            same, over = (design.rates.integrated("pfa", design.completed(check.values, end)) for end in found.jump)
            check.equal("rule.pfa", same.value, 10 * same.error + 1e-300)
            check.require(
                "rule.constant", over.value + 10 * over.error > level, "be the last that keeps within the level"
            )


QUESTIONS = [Rule("rule", key="rule", needs_key=True, always=True, rank=70)]
