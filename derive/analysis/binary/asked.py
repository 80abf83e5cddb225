"""A test's steps for a teacher's part: its rule first, and then only the errors that the part asks for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, OpenSign, bounded
from derive.analysis.binary.chances import Chance, Score, as_summed, chances, table_points, with_decimals
from derive.analysis.binary.given import GivenRule, given_rule
from derive.analysis.binary.given_power import in_figures, integrals_behind, tidied
from derive.analysis.binary.means import on_the_mean
from derive.analysis.binary.operating import RATES
from derive.analysis.binary.rates import with_values_in
from derive.analysis.binary.specialising import results_at_values
from derive.analysis.binary.uniformity import alternative_parameters
from derive.derivation.pieces import pieces
from derive.evaluation.substitution import agrees, at_values
from derive.model.distributions import Distribution, Named
from derive.model.families import NORMAL
from derive.model.problem import Values, names_in
from derive.model.results import Estimate, Numbers, within
from derive.model.special import Probability, Quantile, Special
from derive.model.steps import Section, Step, step
from derive.model.symbols import X

_OF_ERRORS = ("rule_errors", "score", "prior_limits")


def keys_of(name: str, wanted: Sequence[str]) -> list[str]:
    return [word.split(".")[1] for word in wanted if word.startswith(f"{name}.")]


def as_asked(name: str, sections: Sequence[Section], page: Any) -> list[Section]:
    """The steps of the rule hold nothing else, so that a later part can see that they have been shown."""
    first, *rest = sections
    keys = keys_of(name, page.wanted)
    if first.steps[0].rule.endswith("_actions"):
        scored = {"risk", "prior"} & {*keys} or any("confusion" in word for word in page.wanted)
        return [replace(first, steps=tuple(one for one in first.steps if scored or one.rule != "action_errors"))]
    data = {key: value for one in first.steps for key, value in one.data.items()}
    data |= {"rule": data.get("rule")}
    own: dict[str, Any] = {
        "formulas": {key: one for key, one in data["formulas"].items() if key in ("gamma", "threshold")}
    }
    if name == "neyman_pearson" and data["numbers"] and page.test.case.pfa is not None:
        case = page.test.case
        own["values"] = under_h0(page, case.pfa, case.statistic, own["formulas"].get("threshold"))
    rule = [step(one.rule, **{**one.data, **own}) for one in first.steps if one.rule not in _OF_ERRORS]
    cases = page.analysis.route(page.values).cases
    if (
        "by_roc" in page.wanted
        and all(case.roc is not None for case in cases)
        and (data["numbers"] or "pd" in data["formulas"])
    ):
        return [Section(f"{name}_errors", tuple(rate_steps(name, keys, page, None, data | {"by_roc": True})))]
    threshold = own["formulas"].get("threshold")
    if not data["numbers"] and name != "neyman_pearson" and rule[-1].rule == f"{name}_rule" and threshold is not None:
        rule.append(step("rule_on_the_statistic", test=data["test"], threshold=threshold))
    counts = page.problem.hypotheses[0].discrete
    if name == "neyman_pearson" and data["rule"] and (counts or data["rule"]["region"] and data["test"]["on_ratio"]):
        condition = _condition(page, data)
        if condition is not None and (
            size := chances(page.problem, page.values, condition, data["numbers"]).get("pfa")
        ):
            rule[0] = step(rule[0].rule, **{**rule[0].data, "equation": None})
            met = step("level_met", **data | own, chance=size)
            rule = [new for one in rule for new in ([one, met][counts:] if one.rule == "criterion_numbers" else [one])]
    if name == "neyman_pearson" and any(word.startswith("unrandomised") for word in page.wanted):
        if "wide" in data and not keys:
            return _unrandomised(page, data | own)
        rule[-1] = step(
            rule[-1].rule, **rule[-1].data, gives=("unrandomised.threshold", "unrandomised.pfa") * ("wide" not in data)
        )
        keys += [key for key in keys_of("unrandomised", page.wanted) if key != "pfa" and "wide" not in data]
    laws = [one for section in rest for one in section.steps if one.rule not in _OF_ERRORS]
    errors = _errors(name, keys, data, page)
    if not any(one.rule != "score" and not one.data.get("chance") for one in errors):
        weights = [one.data["weight"] for one in laws if one.data.get("weight") is not None]
        linear = [step(one.rule, **one.data, brief=True) for one in laws if one.data.get("reason") == "linear"]
        laws = [*linear, *(step("correlation_moments", weight=weight) for weight in weights)] if errors else []
    limits = [step("prior_limits", **data)] * any(key.startswith("prior_always") for key in keys)
    if not data["numbers"] and not data["test"]["lattice"]:
        results = ["threshold"] * ("rule" in keys) + [key for key in keys if key in (*RATES, "error", "risk")]
        errors += results_at_values(
            data["formulas"], results, page.values, page.analysis.route(page.values).closed.facts
        )
    return [replace(first, steps=tuple(rule)), Section(f"{name}_errors", (*laws, *errors, *limits))]


def under_h0(page: Any, *more: sp.Basic | None) -> Values:
    """The values that H0, the level and these formulas hold."""
    problem = page.problem
    parts = (*problem.hypotheses[0].expressions(), problem.samples, problem.false_alarm, *more)
    names = names_in(*(part for part in parts if part is not None))
    return {name: value for name, value in page.values.items() if name in names}


def _unrandomised(page: Any, data: dict[str, Any]) -> list[Section]:
    numbers = within("unrandomised", page.numbers)
    condition = beyond(page, numbers["threshold"]) if data["counted"] else None
    keys = keys_of("unrandomised", page.wanted)
    errors = rate_steps(
        "unrandomised", keys, page, condition, {**data, "numbers": numbers, "formulas": {}, "wide": None}
    )
    size = None if condition is None else chances(page.problem, page.values, condition, numbers).get("pfa")
    gives = ("unrandomised.pfa", "unrandomised.threshold")
    rule = step("unrandomised_rule", **data, attained=(numbers["pfa"], size), gives=gives)
    return [
        Section("neyman_pearson", (rule,)),
        Section("neyman_pearson_errors", tuple(e for e in errors if e.data.get("rate") != "pfa")),
    ]


def _errors(name: str, keys: Sequence[str], data: dict[str, Any], page: Any) -> list[Step]:
    total = bool({"error", "risk", "prior"} & {*keys})
    score = [step("score", **data, gives=(f"{name}.error", f"{name}.risk", f"{name}.prior"))] * bool(
        total and data["numbers"]
    )
    condition, named = _condition(page, data), page.analysis.route(page.values).noted("statistic_law")
    data = data | {"laws": named and "roc" not in page.problem.ask and named["laws"], "steps": _at_any_threshold(page)}
    if total and name != "minimax":
        data |= {"in_symbols": False}
        rates = list(rate_steps(name, ("pfa", "pmiss", *keys), page, condition, data, boxed=keys))
        worked = all(one.data["chance"] for one in rates)
        return [*(rates if worked else [step("rule_errors", **data)]), *score]
    if "risk" in keys and not score and "risk" in data["formulas"]:
        score = [step("minimax_risk", **data, gives=("minimax.risk",))]
    return [*rate_steps(name, [*keys, *["pfa"] * (total and not score)], page, condition, data), *score]


def _at_any_threshold(page: Any) -> dict[str, list[sp.Expr]]:
    """H1's rates as formulas in the threshold, where an earlier step has not shown them."""
    route = page.analysis.route(page.values)
    rates = route.noted("error_probabilities")
    if not rates or len(route.cases) > 1 or rates["lattice"] or "roc" in page.problem.ask:
        return {}
    power, *others = {row[2] for row in rates["rows"]}
    if others:
        return {}
    integrals = [] if power.has(Special) or len(rates["rows"]) > 1 else list(rates["integrals"] or ())[1:]
    return {"pd": [*integrals, power], "pmiss": [*(1 - one for one in integrals), 1 - power]}


def _condition(page: Any, data: dict[str, Any]) -> sp.Basic | None:
    """Where a criterion's test decides H1, as a rule on the data."""
    if not (rule := data["rule"]) or rule["always"] is not None:
        return None
    if rule["outcomes"] and not page.problem.hypotheses[0].dimension and page.problem.samples is None:
        return sp.Or(*(sp.Eq(X, point) for point in rule["outcomes"]["all"]))
    if rule["region"]:
        ends = [exactly(end) for interval in rule["region"] for end in interval[:2]]
        laws = page.analysis.route(page.values).noted("densities")
        if laws and not laws["discrete"] and laws["supports"][0] == laws["supports"][1] is not None:
            lo, hi = laws["supports"][0]  # Nothing lies beyond these, so they are no ends of either region.
            ends = [-sp.oo if end == lo else sp.oo if end == hi else end for end in ends]
        return sp.Or(*(sp.And(lo <= X, hi >= X) for lo, hi in zip(ends[::2], ends[1::2], strict=True)))
    return beyond(page, rule["threshold"])


def exactly(number: Estimate | sp.Expr) -> sp.Expr:
    """A fraction that is the number, or as near to it as a float."""
    if not isinstance(number, Estimate):
        return number if number.is_Rational or number.is_infinite else sp.Rational(float(number))
    if number.exact is not None and (number.exact.is_Rational or number.exact.is_infinite):
        return number.exact
    return sp.Rational(f"{number.value:.13g}") if abs(number.value) < float("inf") else sp.S(number.value)


def beyond(page: Any, edge: Estimate) -> sp.Basic | None:
    """The condition that the test's statistic reaches this value."""
    case = page.test.case
    if case.statistic is None or (at := exactly(edge)).is_infinite:
        return None
    return (sp.Ge if case.direction > 0 else sp.Le)(case.statistic, at, evaluate=False)


def rate_steps(
    name: str,
    keys: Sequence[str],
    page: Any,
    condition: sp.Basic | None,
    data: dict[str, Any],
    boxed: Sequence[str] | None = None,
) -> Iterator[Step]:
    """A step for each rate among the keys. `condition` is where the test decides H1, if that is known in numbers."""
    numbers, formulas, problem = data["numbers"], data["formulas"], page.problem
    if "power_function" in keys and (varied := _varied(name, page)):
        yield from _power_worked(_power_function(page, condition, data, varied), page, numbers, data["test"])
    elif "power_function" in keys:
        keys = [*keys, "pd"]
    rates = [rate for rate in RATES if rate in keys]
    worked = (
        chances(problem, page.values, condition, numbers, name == "rule")
        if rates and numbers and condition is not None
        else {}
    )
    for rate in rates:
        own = {
            **data,
            "tabled": None,
            "points": (),
            "rate": rate,
            "gives": (f"{name}.{rate}", f"unrandomised.{rate}"),
            "box": boxed is None or rate in boxed,
        }
        own["values"] = under_h0(page, formulas.get(rate), condition) if rate == "pfa" and page.wanted else page.values
        own["first"] = data.get("first") and rate == rates[0]
        formula = formulas.get(rate)
        if formula is not None and (
            numbers
            and not formula.free_symbols
            or formula.has(sp.Piecewise, sp.Min, sp.floor)
            or data["test"]["lattice"]
            and numbers
        ):
            formula = None
        own |= {"formula": formula, "chance": worked.get(rate), "varied": alternative_parameters(problem)}
        own["looked_up"] = name == "neyman_pearson" and "threshold" in formulas and not data.get("by_roc")
        yield step("error_rate", **own | substitution(formula if numbers else None, page.values))


def substitution(formula: sp.Expr | None, values: Values) -> dict[str, Any]:
    """What the macro `substituted` needs, to put the values into a formula."""
    if formula is None or not names_in(formula) <= values.keys() or formula.has(sp.Sum, sp.Piecewise, sp.Indexed):
        return {}
    with suppress(NoClosedForm), bounded():
        tabled, points = table_points(formula, values)
        tabled = at_values(tabled, {name: value for name, value in values.items() if value == 1})
        shapes = names_in(*(shape for tail in tabled.atoms(Probability) for shape in tail.args[:-1]))
        tabled = at_values(tabled, {name: values[name] for name in shapes})
        reduced = with_decimals(at_values(formula, values)) if formula.has(Probability) else None
        return {
            "tabled": tabled,
            "points": points,
            "reduced": None if reduced is None or reduced.has(Quantile) else reduced,
        }
    return {}


def _varied(name: str, page: Any) -> tuple[sp.Symbol, ...]:
    """H1's own parameters, but for those that the test itself is built on."""
    own = alternative_parameters(page.problem)
    if name == "rule":
        return tuple(symbol for symbol in own if not page.problem.rule.has(symbol))
    cases = page.analysis.route(page.values).cases
    built = [part for case in cases for part in (case.statistic, case.pfa) if not case.is_blind]
    return () if None in built else tuple(symbol for symbol in own if not sp.Tuple(*built).has(symbol))


def _power_function(page: Any, condition: sp.Basic | None, data: dict[str, Any], own: Sequence[sp.Symbol]) -> Step:
    """The power in these parameters, with the values of the others put in."""
    numbers = data["numbers"]
    others = {name: value for name, value in page.values.items() if name not in map(str, own)}
    # A formula that takes something for granted of these parameters is only one piece of the function.
    formula = None if sp.Tuple(*data["provisos"]).has(*own) else data["formulas"].get("pd")
    coin = chance = None
    with suppress(NoClosedForm), bounded():
        given = data["criterion"] == "rule"
        if condition is not None and (
            worked := chances(page.problem, page.values, condition, numbers, given).get("pfa")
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
        elif formula is not None and not formula.has(sp.Min, sp.floor):
            formula = at_values(formula, others)
        else:
            found = _rule_of(condition, page, others).rates["pd"]
            formula = found if agrees(numbers["pd"], found, page.values) else None
    return step(
        "power_in_parameters",
        formula=formula if coin or not chance else as_summed(formula, chance, page.problem),
        coin=coin,
        chance=chance,
        varied=own,
        values=others,
        name=data["criterion"],
    )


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


def _power_worked(found: Step, page: Any, numbers: Numbers, test: dict[str, Any]) -> Iterator[Step]:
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
            formula = in_figures(tidy) if agrees(numbers["pd"], tidy, page.values) else formula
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
