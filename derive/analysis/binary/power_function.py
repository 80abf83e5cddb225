"""The steps to a test's power in the parameters that H1 alone has."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, OpenSign, bounded
from derive.analysis.binary.chances import Chance, Score, as_summed, chances
from derive.analysis.binary.edges import beyond
from derive.analysis.binary.given import GivenRule, given_rule
from derive.analysis.binary.given_power import in_figures, integrals_behind, tidied
from derive.analysis.binary.means import on_the_mean
from derive.analysis.binary.rates import with_values_in
from derive.analysis.binary.uniformity import alternative_parameters
from derive.derivation.pieces import pieces
from derive.evaluation.substitution import agrees, at_values
from derive.model.distributions import Distribution, Named
from derive.model.families import NORMAL
from derive.model.problem import Values
from derive.model.results import Estimate, Numbers
from derive.model.special import Special
from derive.model.steps import Step, step
from derive.model.symbols import X


def varied_parameters(name: str, page: Any) -> tuple[sp.Symbol, ...]:
    """H1's own parameters, but for those that the test itself is built on."""
    own = alternative_parameters(page.problem)
    if name == "rule":
        return tuple(symbol for symbol in own if not page.problem.rule.has(symbol))
    cases = page.analysis.route(page.values).cases
    built = [part for case in cases for part in (case.statistic, case.pfa) if not case.is_blind]
    return () if None in built else tuple(symbol for symbol in own if not sp.Tuple(*built).has(symbol))


def power_function(page: Any, condition: sp.Basic | None, data: dict[str, Any], own: Sequence[sp.Symbol]) -> Step:
    """The power in these parameters, with the values of the others put in."""
    numbers = data["numbers"]
    others = {name: value for name, value in page.values.items() if name not in map(str, own)}
    # A formula that takes something for granted of these parameters is only one piece of the function.
    formula = None if sp.Tuple(*data["provisos"]).has(*own) else data["formulas"].get("pd")
    coin = chance = None
    given, whole = data["criterion"] == "rule", False
    general = {} if numbers or given else {key: data.get(key) for key in ("test", "laws", "steps")}
    with suppress(NoClosedForm), bounded():
        if condition is not None and (
            worked := chances(page.problem, page.values, condition, numbers, given, whole=True).get("pfa")
        ):
            laws = _rule_of(condition, page, others).laws
            chance = _for_any_alternative(worked, laws[1] if laws else None)
    with suppress(NoClosedForm), bounded():
        if data.get("wide") and data["counted"]:
            formula, coin = None, numbers["randomisation"]
            edges = (Estimate(numbers["threshold"].value + past) for past in (data["test"]["direction"], 0))
            strict, wide = (_rule_of(beyond(page, edge), page, others).rates["pd"] for edge in edges)
            if agrees(data["strict"]["pd"], strict, page.values) and agrees(data["wide"]["pd"], wide, page.values):
                formula = sp.Tuple(strict, wide)
        elif not numbers and not given and data["test"]["lattice"] and (counted := _at_a_whole_threshold(page)):
            formula, whole = at_values(counted[0], others), True
        elif formula is not None and not formula.has(sp.Min, sp.floor):
            formula = at_values(formula, others)
        else:
            found = _rule_of(condition, page, others).rates["pd"]
            formula = found if "pd" in numbers and agrees(numbers["pd"], found, page.values) else None
    return step(
        "power_in_parameters",
        formula=formula if coin or not chance else as_summed(formula, chance, page.problem),
        coin=coin,
        chance=chance,
        varied=own,
        values=others,
        name=data["criterion"],
        general=general,
        whole=whole,
    )


def _at_a_whole_threshold(page: Any) -> list[sp.Expr]:
    """The power of a test on a count whose threshold has no formula, if one formula gives it at any threshold."""
    route = page.analysis.route(page.values)
    rates = route.noted("error_probabilities")
    t = page.problem.own.t
    whole = {sp.ceiling(t): t, sp.floor(t): t}
    moving = [row[2].xreplace(whole) for row in rates["rows"] if row[2].has(t)] if rates else []
    return moving if len(moving) == len(route.cases) == 1 else []


def _for_any_alternative(size: Chance, law: Distribution | None) -> Chance:
    """The same event under this law. Ends that lie equally far from H0's mean do not from its mean."""
    if not size.scores:
        return replace(size, law=law)
    if not isinstance(law, Named) or law.family is not NORMAL:
        return replace(size, law=law, scores=())
    mean, variance = law.arguments

    def moved(end: Score | None) -> Score | None:
        return end and end._replace(z=(end.end - mean) / sp.sqrt(variance))

    return replace(size, law=law, scores=tuple((moved(lo), moved(hi)) for lo, hi in size.scores))


def power_worked(found: Step, page: Any, numbers: Numbers, test: dict[str, Any]) -> Iterator[Step]:
    """The power function with its pieces in order, after the integrals behind them."""
    formula, varied, chance = (found.data[key] for key in ("formula", "varied", "chance"))
    if formula is not None and found.data["coin"]:
        law = None
        with suppress(NoClosedForm), bounded():
            law = next(iter(_rule_of(beyond(page, numbers["threshold"]), page, found.data["values"]).laws[1:]), None)
        yield step("power_with_a_coin", law=law, varied=varied, test=test, numbers=numbers)
    if formula is not None and len(varied) == 1 and not found.data["coin"]:
        problem = with_values_in(replace(page.problem, rule=sp.true), found.data["values"])
        facts = Facts(problem.assumptions)
        with suppress(NoClosedForm), bounded():
            tidy = tidied(formula, varied[0], facts)
            formula = in_figures(tidy) if "pd" in numbers and agrees(numbers["pd"], tidy, page.values) else formula
        rows = None
        with suppress(NoClosedForm, TypeError), bounded():
            if (
                chance
                and not (formula.has(Special) or problem.hypotheses[0].discrete)
                and formula.free_symbols == {*varied}
            ):
                parts = pieces(chance.law or problem.hypotheses[1], facts)
                rows = integrals_behind(formula, varied[0], facts, chance, parts)
        several = chance and chance.quantity != X and not isinstance(chance.law, Named)
        if rows and (several or isinstance(formula, sp.Piecewise)):
            yield step("power_by_integrals", chance=chance, varied=varied, rows=rows, parts=parts)
            chance = replace(chance, law=None)
        elif rows:
            found = step(found.rule, **found.data, integrals=[rows[0][0]])
    yield step(found.rule, **{**found.data, "formula": formula, "chance": chance})


def _rule_of(condition: sp.Basic | None, page: Any, values: Values) -> GivenRule:
    if condition is None:
        raise NoClosedForm("the power of a test that has no rule in numbers")
    problem = with_values_in(stated := replace(page.problem, rule=condition), values)
    try:
        rule = given_rule(problem, Facts(problem.assumptions))
    except OpenSign:
        rule = given_rule(problem, Facts(problem.assumptions), piecewise=True)
    return on_the_mean(rule, stated, values)
