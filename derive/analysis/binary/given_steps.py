"""The steps for a given rule: its free constant, its error rates, its risk, and how it compares with the best test."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded
from derive.analysis.binary.asked import keys_of, rate_steps, substitution, under_h0
from derive.analysis.binary.balancing import neyman_pearson
from derive.analysis.binary.chances import chances, integral_over, moments
from derive.analysis.binary.edges import beyond
from derive.analysis.binary.given import CHANCES, GivenRule, given_rule
from derive.analysis.binary.given_working import convolved, in_logarithms, law_worked
from derive.analysis.binary.means import on_the_mean
from derive.analysis.binary.monotone import ONE_SIDED_NULL, has_the_best_form, monotone_family
from derive.analysis.binary.rates import with_values_in
from derive.analysis.binary.uniformity import alternative_parameters, uniformity
from derive.evaluation.settings import values_where
from derive.evaluation.substitution import agrees
from derive.model.problem import names_in, put_values
from derive.model.results import Closed, Conditions, Estimate, Formulas, Numbers, within
from derive.model.special import Special
from derive.model.steps import Step, step


def rule_steps(page: Any, closed: Closed) -> Iterator[Step]:
    problem, numbers = page.problem, within("rule", page.numbers)
    numbers = numbers if "pfa" in numbers else {}
    formulas = within("rule", closed.formulas) if {"rule.pfa", "rule.pd"} <= closed.formulas.keys() else {}
    if numbers and not any(one.free_symbols for one in formulas.values()):
        formulas = {key: one for key, one in formulas.items() if key == "constant"}
    keys, constant = keys_of("rule", page.wanted or ()), problem.free_constant(page.values)
    if page.wanted is None or "rule" in page.wanted:
        sized = constant is None or bool(numbers and page.analysis.rule.constant(page.values).jump)
        keys += [*["pfa"] * sized, "pd", "shortfall", *["risk"] * bool({"costs", "priors"} & problem.given)]
    rule = closed.working if "pfa" in formulas else None
    if page.wanted and {"pfa", "constant"} & {*keys} and ONE_SIDED_NULL.search(problem.words):
        yield from _at_the_edge(page)
    if constant is not None:
        yield from _constant_steps(page, constant, formulas, numbers, closed)
    elif not numbers or page.wanted is None and rule:
        yield _in_symbols(page, rule, closed.provisos, formulas=formulas, rates=keys)
    if numbers:
        data: dict[str, Any] = {"numbers": numbers, "formulas": formulas, "provisos": closed.provisos}
        data["steps"] = _integrals(rule, page, closed.provisos)
        yield from _in_numbers(page, keys, constant, data, "rule.pfa" in closed.formulas)


def _at_the_edge(page: Any) -> Iterator[Step]:
    """Why the size over a one-sided null hypothesis is the chance of rejecting at its edge."""
    if not page.problem.in_matrices:
        found = uniformity(page.analysis.derivation, page.analysis.module, page.values, search=False)
        if (family := monotone_family(page.problem, found)) and has_the_best_form(page.analysis, page.values, found):
            yield step("size_at_the_edge", theta=found.parameters[0], family=family)


def _in_numbers(page: Any, keys: Sequence[str], constant: Any, data: dict[str, Any], closed: bool) -> Iterator[Step]:
    problem, design, numbers = page.problem, page.analysis.rule, data["numbers"]
    condition = problem.rule
    if constant is not None:
        condition = condition.xreplace({constant: design.completed(page.values)[constant.name]})
    data |= {"criterion": "rule", "test": {"on_ratio": False, "lattice": design.steps, "closed": closed}, **page.lead()}
    # With a parameter of its own in it, a rule's formulas are part of the answer.
    own = names_in(problem.rule) - {"x", str(problem.samples), str(constant)}
    data["in_symbols"] = page.wanted is not None and bool(own)
    compared = "shortfall" in numbers and bool({"shortfall", "best_pd"} & {*keys})
    needed = [*keys, *("pfa", "pmiss") * ("risk" in keys)]
    needed += ("pfa", "pd")[constant is not None :] * bool(compared and numbers["shortfall"].value)
    steps = list(rate_steps("rule", needed, page, condition, data, boxed=keys))
    for one in sorted(steps, key=lambda one: one.data.get("rate") != "pfa"):
        if one.rule == "error_rate" and one.data["chance"]:
            place, chance = int(one.data["rate"] != "pfa"), one.data["chance"]
            yield from law_worked(place, chance, page, "pfa" in needed)
            one = step(one.rule, **one.data, named=bool(place) and "pfa" in needed and not data["in_symbols"])
            if convolution := list(convolved(place, chance.quantity, chance.law)):
                yield from convolution
                one = step("rate_of_a_sum", **one.data)
        if one.rule == "power_in_parameters" and (chance := one.data["chance"]) and chance.law is not None:
            yield from in_logarithms(1, chance, page, one.data["values"], True)
        yield one
    if "risk" in keys and "risk" in numbers:
        least = page.numbers.get("bayes.risk") if compared else None
        yield step("given_rule_risk", numbers=numbers, least=least, gives=("rule.risk",))
    if compared:
        best = _best_test(page, numbers) if numbers["shortfall"].value else {}
        ends = None if numbers["shortfall"].value else _level_ends(page, condition)
        yield step(
            "given_rule_shortfall", numbers=numbers, best=best, ends=ends, gives=("rule.shortfall", "rule.best_pd")
        )


def _level_ends(page: Any, rule: sp.Basic) -> tuple[sp.Expr, sp.Expr, float] | None:
    """The two ends of a rule on one observation, and the log ratio there, if that is the same at both."""
    law = page.problem.hypotheses[0]
    if page.problem.samples is None and not (law.discrete or law.dimension or law.complex or page.test.flats):
        with suppress(NoClosedForm), bounded():
            region = given_rule(with_values_in(replace(page.problem, rule=rule), page.values), Facts()).region
            if len(ends := [end for one in region for end in one[:2] if end.is_Rational]) == 2:
                low, high = (float(page.test.call("llr", float(end))) for end in ends)
                return (ends[0], ends[1], low) if abs(low - high) < 1e-9 else None
    return None


def _best_test(page: Any, numbers: Numbers) -> dict[str, Any]:
    """The working of the most powerful test of the rule's size, where it needs no coin."""
    best = neyman_pearson(page.test, numbers["pfa"].value)
    if best.share != 1 or page.test.case.statistic_is_llr or (region := beyond(page, Estimate(best.wide.t))) is None:
        return {}
    found = chances(page.problem, page.values, region, {"pfa": numbers["pfa"], "pd": numbers["best_pd"]})
    return found if len(found) == 2 else {}


def _on_the_mean(page: Any, rule: GivenRule | None) -> dict[str, Any]:
    """The rule as it is shown, and the moments of its quantity where that is normal."""
    shown, facts = rule and on_the_mean(rule, page.problem), Facts(page.analysis.assumptions, page.problem.integers)
    return {"rule": shown, "normal": [moments(law, facts) for law in shown.laws] if shown else []}


def _in_symbols(
    page: Any, rule: GivenRule | None, provisos: Conditions, stated: Conditions | None = None, **data: Any
) -> Step:
    return step(
        "given_rule",
        **data,
        **_on_the_mean(page, rule),
        provisos=provisos if stated is None else stated,
        varied=alternative_parameters(page.problem),
        steps=_integrals(rule, page, provisos),
    )


def _constant_steps(
    page: Any, constant: sp.Symbol, formulas: Formulas, numbers: Numbers, closed: Closed
) -> Iterator[Step]:
    """The size as a formula in the rule's free constant, and the constant that the level gives."""
    design = page.analysis.rule
    formulas = {key: one for key, one in formulas.items() if key == "constant" or not numbers}
    data = {"constant": constant, "formulas": formulas, "numbers": numbers, "gives": ("rule.constant",), **page.lead()}
    data |= {"values": under_h0(page, page.problem.rule)} if page.wanted else {}
    if numbers and (found := design.constant(page.values)).jump:
        tests = []
        for at in (design.completed(page.values, end) for end in (found.value, found.jump[1])):
            size = design.rates.rate("pfa", at)
            tests.append((size, chances(page.problem, at, page.problem.rule, {"pfa": size}, own=True).get("pfa")))
        yield step("constant_on_a_count", **data, tests=tests, attained=tests[0])
        return
    rule, provisos = _in_its_constant(page, numbers, closed)
    if rule is not None:
        convolution = list(convolved(0, rule.quantity, rule.laws[0] if rule.laws else None))
        yield from convolution
        yield _in_symbols(
            page,
            rule,
            provisos,
            stated=_of_h0(provisos, page),
            formulas={"pfa": rule.rates["pfa"]},
            rates=["pfa"],
            boxed=False,
            convolved=bool(convolution),
        )
    own = tuple(sign for sign in closed.provisos if sign not in _of_h0(provisos, page) and not numbers)
    data["root"] = _as_one_root(formulas.get("constant"), page)
    yield step("rule_constant", **data, provisos=own, **substitution(formulas.get("constant"), page.values))
    wanted = {word.replace("power_function", "pd") for word in page.wanted or ("rule.pd",)}
    # A rate that rests on an unstated proviso is only one piece of the function.
    whole = {*provisos} <= {*_of_h0(provisos, page), *own}
    for rate in ("pd", "pmiss"):
        if rate in formulas and wanted & {f"rule.{rate}", "rule" * (rate == "pd")}:
            general = rule.rates[rate] if rule and whole else None
            formula = _led_by(formulas[rate], alternative_parameters(page.problem))
            found = {"formula": formula, "general": general, "gives": (f"rule.{rate}",)}
            found |= _on_the_mean(page, rule)
            yield step(
                "rate_at_the_constant",
                rate=rate,
                constant=constant,
                varied=alternative_parameters(page.problem),
                **found,
            )


def two_conditions(page: Any, closed: Closed) -> Iterator[Step]:
    """The size and the power in a rule's free constant, from which a sample size starts."""
    if (constant := page.problem.free_constant(page.values)) is None or "rule.constant" not in closed.formulas:
        return
    rule, provisos = _in_its_constant(page, {}, closed)
    if rule is not None and not provisos:
        rates = _in_symbols(page, rule, (), formulas=rule.rates, rates=["pfa", "pd"], boxed=False)
        yield step("two_conditions", rates=rates.data, constant=constant, formula=closed.formulas["rule.constant"])


def _as_one_root(constant: sp.Expr | None, page: Any) -> sp.Expr | None:
    """A product of surds as the root of the level, or of 1 less it, that it comes from."""
    level, count = page.problem.false_alarm, put_values(page.problem.samples or sp.S.One, page.values)
    if constant is None or not constant.is_number or constant.is_Rational or not level.is_Rational or count == 1:
        return None
    for base in (level, 1 - level) if count.is_Integer else ():
        near = sp.Rational(f"{float(constant / base ** (1 / count)):.6g}")
        if abs((constant - near * base ** (1 / count)).evalf(30)) < 1e-25:
            root = sp.Pow(base, 1 / count, evaluate=False)
            return root if near == 1 else sp.Mul(near, root, evaluate=False)
    return None


def _led_by(formula: sp.Expr, varied: Sequence[sp.Symbol]) -> sp.Expr:
    """With the parameter first in the condition of each piece."""
    if not isinstance(formula, sp.Piecewise):
        return formula
    rows = (
        (value, when.reversed if when.is_Relational and when.rhs in varied else when) for value, when in formula.args
    )
    return sp.Piecewise(*rows, evaluate=False)


def _of_h0(provisos: Conditions, page: Any) -> Conditions:
    """The size does not rest on how the constant compares with H1's parameters."""
    return tuple(sign for sign in provisos if not sign.has(*alternative_parameters(page.problem)))


def _integrals(rule: GivenRule | None, page: Any, provisos: Conditions) -> dict[str, list[sp.Expr]]:
    """The integral behind each of the rule's formulas, where that is not a tail from a table."""
    found = {}
    with suppress(NoClosedForm), bounded():
        facts = Facts((*page.analysis.assumptions, *provisos), page.problem.integers)
        for rate, (truth, holds) in CHANCES.items():
            if rule and rule.laws and not rule.laws[0].discrete and not rule.rates[rate].has(Special):
                integral = integral_over(rule.region if holds else rule.outside, rule.laws[truth], facts, rule.quantity)
                found[rate] = [] if integral is None else [integral]
    return found


def _in_its_constant(page: Any, numbers: Numbers, closed: Closed) -> tuple[GivenRule | None, Conditions]:
    """The rates as formulas in the free constant, and their provisos, if they give the checked numbers."""
    analysis, design, values = page.analysis, page.analysis.rule, page.values
    if not numbers and "rule.pd" in closed.formulas:
        values = next(values_where(page.problem, (*analysis.adopted, *closed.provisos)))  # Where that was checked.
        numbers = design.numbers(values)
    with suppress(NoClosedForm), bounded():
        if numbers:
            values = design.completed(values)
            rule, provisos = design.in_symbols(Facts(analysis.assumptions, page.problem.integers), values)
            if all(agrees(numbers[name], rule.rates[name], values) for name in CHANCES):
                return rule, provisos
    return None, ()
