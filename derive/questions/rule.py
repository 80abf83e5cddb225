"""A given rule: its free constant, its error rates, its risk, and its shortfall from the best test of its size."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from derive.algebra import Facts, NoClosedForm, bounded
from derive.analysis.base import Compared
from derive.errors import Unsupported
from derive.evaluation.digits import precisely
from derive.evaluation.floats import Unresolved, as_floats
from derive.evaluation.settings import values_where
from derive.evaluation.substitution import agrees
from derive.model.costs import as_numbers, conditional_risks, weights_of
from derive.model.problem import Values, names_in
from derive.model.results import Closed, Estimate, Formulas, Numbers, known, under, within
from derive.model.special import Special
from derive.model.steps import Section, Step, step
from derive.questions.base import Page, Question
from derive.verification.choices import rule_bounds
from derive.verification.numbers import Check

if TYPE_CHECKING:
    from derive.analysis.binary.design import RuleDesign
    from derive.analysis.binary.given import GivenRule

_RATES = ("pfa", "pd", "pmiss")
_MEANINGS = {"best_pd": "P_D of the most powerful test of the rule's size", "shortfall": "that, less the rule's P_D"}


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
        if "rule.best_pd" in check:
            check.equal("rule.best_pd", analysis.at(check.values).call("roc", min(max(pfa, 0.0), 1.0)))
            check.equal("rule.shortfall", check["rule.best_pd"] - pd, 1e-7)
        check_rule(check, analysis.rule)

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.binary.asked import keys_of, rate_steps, substitution  # Only documents need it.

        closed, numbers, design = page.closed(self), within("rule", page.numbers), page.analysis.rule
        numbers = numbers if "pfa" in numbers else {}
        formulas = within("rule", closed.formulas) if {"rule.pfa", "rule.pd"} <= closed.formulas.keys() else {}
        if numbers and not any(one.free_symbols for one in formulas.values()):
            formulas = {key: one for key, one in formulas.items() if key == "constant"}
        keys = keys_of("rule", page.wanted or ())
        whole = page.wanted is None or "rule" in page.wanted
        weighed = bool({"costs", "priors"} & page.problem.given)
        keys += ["pfa", "pd", "shortfall", *["risk"] * weighed] * whole
        integrals = _integrals(closed.working, page, closed.provisos) if formulas else {}
        constant, steps = page.problem.free_constant(page.values), []
        if constant is not None:
            steps += _constant_steps(page, constant, formulas, numbers, closed)
            steps[-1] = step(steps[-1].rule, **steps[-1].data, **substitution(formulas.get("constant"), page.values))
            keys = [key for key in keys if key != "pfa" or not whole or numbers and design.constant(page.values).jump]
        elif not numbers or page.wanted is None and "pfa" in formulas:
            rule = closed.working.on_the_mean(page.problem) if formulas and closed.working else None
            steps.append(
                step(
                    "given_rule",
                    rule=rule,
                    formulas=formulas,
                    provisos=closed.provisos,
                    rates=keys,
                    normal=_moments(rule, page),
                    steps=integrals,
                )
            )
        if not numbers:
            return [Section("rule", tuple(steps))]
        condition = page.problem.rule
        if constant is not None:
            condition = condition.xreplace({constant: design.completed(page.values)[constant.name]})
        data = {"criterion": "rule", "numbers": numbers, "formulas": formulas, "steps": integrals, **page.lead()}
        # With more than the number of samples in it, a rule's formulas are part of the answer.
        data["in_symbols"] = page.wanted is not None and bool(
            names_in(page.problem.rule) - {"x", str(page.problem.samples), str(constant)}
        )
        data["test"] = {"on_ratio": False, "lattice": design.steps, "closed": "rule.pfa" in closed.formulas}
        compared = ("pfa", "pd")[constant is not None :] * bool({"shortfall", "best_pd"} & {*keys})
        compared *= bool(numbers.get("shortfall", Estimate(0)).value)
        needed = [*keys, *("pfa", "pmiss") * ("risk" in keys and not whole), *compared]
        steps += rate_steps("rule", needed, page, condition, data, boxed=keys)
        if "risk" in keys and "risk" in numbers:
            least = page.numbers.get("bayes.risk") if whole else None
            steps.append(step("given_rule_risk", numbers=numbers, least=least, gives=("rule.risk",)))
        if "shortfall" in numbers and {"shortfall", "best_pd"} & {*keys}:
            steps.append(step("given_rule_shortfall", numbers=numbers, gives=("rule.shortfall", "rule.best_pd")))
        return [Section("rule", tuple(steps))]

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


def _constant_steps(page: Page, constant: Any, formulas: Formulas, numbers: Numbers, closed: Closed) -> list[Step]:
    """The size as a formula in the rule's free constant, and the constant that the level gives."""
    from derive.analysis.binary.asked import under_h0
    from derive.analysis.binary.chances import chances

    design, (rule, provisos) = page.analysis.rule, _in_its_constant(page, numbers)
    found = design.constant(page.values) if numbers else None
    formulas = {key: one for key, one in formulas.items() if key == "constant" or not numbers}
    data: dict[str, Any] = {"constant": constant, "formulas": formulas, "numbers": numbers, **page.lead()}
    data |= {"values": under_h0(page, page.problem.rule)} if page.wanted else {}
    if found and found.jump:
        tests = []
        for at in (design.completed(page.values, end) for end in (found.value, found.jump[1])):
            size = design.rates.rate("pfa", at)
            tests.append((size, chances(page.problem, at, page.problem.rule, {"pfa": size}, own=True).get("pfa")))
        return [step("constant_on_a_count", **data, tests=tests, gives=("rule.constant",))]
    size = step(
        "given_rule",
        rule=rule,
        formulas=rule and {"pfa": rule.rates["pfa"]},
        provisos=provisos,
        rates=["pfa"],
        boxed=False,
        steps=_integrals(rule, page, provisos),
        normal=_moments(rule, page),
    )
    own = tuple(sign for sign in closed.provisos if sign not in provisos)
    return [size] * (rule is not None) + [step("rule_constant", **data, provisos=own, gives=("rule.constant",))]


def _integrals(rule: "GivenRule | None", page: Page, provisos: Any) -> dict[str, list[Any]]:
    """The integral behind each of the rule's formulas, where that is not a tail from a table."""
    from derive.analysis.binary.chances import integral_over
    from derive.analysis.binary.given import CHANCES

    found = {}
    with suppress(NoClosedForm), bounded():
        facts = Facts((*page.analysis.assumptions, *provisos), page.problem.integers)
        for rate, (truth, holds) in CHANCES.items():
            if rule and rule.laws and not rule.laws[0].discrete and not rule.rates[rate].has(Special):
                integral = integral_over(rule.region if holds else rule.outside, rule.laws[truth], facts, rule.quantity)
                found[rate] = [] if integral is None else [integral]
    return found


def _moments(rule: "GivenRule | None", page: Page) -> list[Any]:
    from derive.analysis.binary.chances import moments

    facts = Facts(page.analysis.assumptions, page.problem.integers)
    return [moments(law, facts) for law in rule.laws] if rule else []


def _confirmed(rule: "GivenRule | None", numbers: Numbers, values: Values) -> "GivenRule | None":
    return rule if rule and all(agrees(numbers[name], rule.rates[name], values) for name in _RATES) else None


def _in_its_constant(page: Page, numbers: Numbers) -> tuple["GivenRule | None", Any]:
    """The rates as formulas in the free constant, and their provisos, if they give the checked numbers."""
    analysis, design = page.analysis, page.analysis.rule
    values = page.values
    if not numbers and "rule.pd" in (closed := page.closed(QUESTIONS[0])).formulas:
        values = next(values_where(page.problem, (*analysis.adopted, *closed.provisos)))  # Where that was checked.
        numbers = design.numbers(values)
    with suppress(NoClosedForm), bounded():
        if numbers:
            values = design.completed(values)
            rule, provisos = design.in_symbols(Facts(analysis.assumptions, page.problem.integers), values)
            return (rule.on_the_mean(page.problem), provisos) if _confirmed(rule, numbers, values) else (None, ())
    return None, ()


QUESTIONS = [Rule("rule", key="rule", needs_key=True, always=True, rank=70)]
