"""A given rule: its error rates, its risk, and how far it falls short of the best test of its size."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from derive.algebra import Facts, NoClosedForm, bounded
from derive.errors import Unsupported
from derive.evaluation.digits import precisely
from derive.evaluation.floats import Unresolved
from derive.evaluation.substitution import agrees, at_values
from derive.model.costs import as_numbers, conditional_risks, weights_of
from derive.model.problem import Values, names_in, put_values
from derive.model.results import Closed, Estimate, Formulas, Numbers, known, under, within
from derive.model.steps import Section, step
from derive.questions.base import Page, Question
from derive.verification.choices import rule_bounds
from derive.verification.numbers import Check

if TYPE_CHECKING:
    from derive.analysis.binary.given import GivenRule


class Rule(Question):
    def answer(self, test: Any, rates: dict[str, Any] | None = None) -> dict[str, Any]:
        """What follows from the rule's own error rates."""
        if not rates:
            return {}
        found, problem = dict(rates), test.problem
        priors, costs = test.table([problem.priors]), test.table(problem.costs)
        if priors is not None and costs is not None:
            found["risk"] = test.risk(conditional_risks(costs, rates["pfa"], rates["pmiss"]), priors[0])
        return under("rule", known(found))

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        test = analysis.at(values)
        if test is None or test.problem.rule is None or names_in(test.problem.rule) - {"x", *values}:
            return {}
        rates = _solved(test)[1]
        best, power = test.power_at(rates["pfa"]), rates["pd"]
        gap, error = best.value - power.value, best.error + power.error
        shortfall = Estimate(gap if gap > 1e-11 * best.value + error else 0.0, error)
        return self.answer(test, rates) | {"rule.best_pd": best, "rule.shortfall": shortfall}

    def formulas(self, analysis: Any) -> Closed:
        from derive.analysis.binary.given import given_rule
        from derive.analysis.binary.provisos import with_provisos

        problem = analysis.problem
        if problem.rule is None:
            return Closed()
        facts = Facts(analysis.assumptions, problem.integers)
        rule, provisos = with_provisos(
            partial(given_rule, problem), facts, problem.values, lambda found: found.rates["pfa"] not in (0, 1)
        )
        return Closed(self.answer(analysis.closed_tests[0], rule.rates), ((),), provisos, rule)

    def exact(self, analysis: Any, values: Values) -> Formulas:
        test = analysis.at(values)
        if (rule := _solved(test)[0]) is None:
            return {}
        best = test.exact.power_at(rule.rates["pfa"])
        gap = best - rule.rates["pd"] if best is not None and best.is_Rational else None
        return self.answer(test.exact, rule.rates) | known({"rule.best_pd": best, "rule.shortfall": gap})

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        test, (pfa, pd, pmiss) = analysis.at(check.values), (check[f"rule.{rate}"] for rate in ("pfa", "pd", "pmiss"))
        check.equal("rule.pmiss", 1 - pd, 1e-12 + check.slack("rule.pd"))
        if (weights := as_numbers(weights_of(check.problem, "bayes"), check.values)) is not None:
            check.equal("rule.risk", (weights[:2] * [[1 - pfa, pmiss], [pfa, pd]]).sum(), 1e-12 * abs(weights).max())
        check.equal("rule.best_pd", test.call("roc", min(max(pfa, 0.0), 1.0)))
        check.equal("rule.shortfall", check["rule.best_pd"] - pd, 1e-7)
        with suppress(Unsupported):
            for rate, integrated in _integrated(test).items():
                check.equal(f"rule.{rate}", integrated.value, 10 * integrated.error + 1e-13)
        if not check.reference.faithful:
            raise Unresolved("the outcomes are too many to list")
        check.rates("rule", *rule_bounds(check.reference, check.problem.rule, check.trial.scope))

    def steps(self, page: Page) -> Iterable[Section]:
        closed, numbers = page.closed(self), within("rule", page.numbers)
        formulas = within("rule", closed.formulas) if {"rule.pfa", "rule.pd"} <= closed.formulas.keys() else {}
        general = any(formula.free_symbols for formula in formulas.values())
        rule = closed.working if formulas else None
        rule = rule if general or not numbers else _solved(page.test)[0] or rule
        shown = formulas if general or not numbers else {}
        steps = [step("given_rule", rule=rule, formulas=shown, provisos=closed.provisos, numeric=bool(numbers))]
        if numbers:
            least = page.numbers.get("bayes.risk") if {"costs", "priors"} & page.problem.given else None
            steps.append(step("given_rule_numbers", numbers=numbers, least=least, **page.lead()))
        return [Section("rule", tuple(steps))]

    def meaning(self, name: str, analysis: Any) -> str:
        words = {
            "best_pd": "P_D of the most powerful test of the rule's size",
            "shortfall": "that, less the rule's P_D",
        }
        return words.get(name.removeprefix("rule."), "")


@lru_cache(maxsize=2)
def _integrated(test: Any) -> Numbers:
    from derive.codegen.rules import numeric_rule

    try:
        (pfa, _, slip0), (pd, pmiss, slip1) = numeric_rule(test.problem, test.values, test.case.hypotheses)
    except ArithmeticError as error:
        raise Unsupported(f"rule: {error}") from error
    return {"pfa": Estimate(pfa, slip0), "pd": Estimate(pd, slip1), "pmiss": Estimate(pmiss, slip1)}


@lru_cache(maxsize=2)
def _solved(test: Any) -> tuple["GivenRule | None", Numbers]:
    """The rule in closed form at these values, if numeric integration agrees or is out of reach; and its rates."""
    from derive.analysis.binary.given import given_rule

    problem, values = test.problem, test.values
    try:
        with bounded():
            count = problem.samples and put_values(problem.samples, values)
            laws = tuple(law.map(lambda part: put_values(part, values)) for law in problem.hypotheses)
            scalars = {name: value for name, value in values.items() if not isinstance(value, tuple)}
            rule = given_rule(
                replace(problem, hypotheses=laws, samples=count, rule=put_values(problem.rule, scalars)), Facts()
            )
            rule = replace(rule, rates={name: at_values(rate, values) for name, rate in rule.rates.items()})
    except NoClosedForm:
        return None, _integrated(test)
    with suppress(Unsupported):
        if not all(agrees(_integrated(test)[name], rate, values) for name, rate in rule.rates.items()):
            return None, _integrated(test)
    return rule, {name: Estimate(float(precisely(rate, values))) for name, rate in rule.rates.items()}


QUESTIONS = [Rule("rule", key="rule", needs_key=True, always=True, rank=70)]
