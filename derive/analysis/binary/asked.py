"""A test's steps for a teacher's part: its rule first, and then only the errors that the part asks for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.algebra import NoClosedForm, bounded
from derive.analysis.binary.chances import chances, table_points, with_decimals
from derive.analysis.binary.edges import beyond, exactly
from derive.analysis.binary.operating import RATES
from derive.analysis.binary.power_function import power_function, power_worked, varied_parameters
from derive.analysis.binary.specialising import results_at_values
from derive.analysis.binary.uniformity import alternative_parameters
from derive.evaluation.substitution import at_values
from derive.model.problem import Values, names_in
from derive.model.results import within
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
    data = {"rule": None} | {key: value for one in first.steps for key, value in one.data.items()}
    if _is_read_off_the_roc(page, data):
        return [Section(f"{name}_errors", tuple(rate_steps(name, keys, page, None, data | {"by_roc": True})))]
    own = _of_the_rule_alone(name, page, data)
    rule = [step(one.rule, **{**one.data, **own}) for one in first.steps if one.rule not in _OF_ERRORS]
    if name != "neyman_pearson":
        threshold = own["formulas"].get("threshold")
        if not data["numbers"] and rule[-1].rule == f"{name}_rule" and threshold is not None:
            rule.append(step("rule_on_the_statistic", test=data["test"], threshold=threshold))
    else:
        rule = _with_its_size(rule, page, data | own)
        if any(word.startswith("unrandomised") for word in page.wanted):
            needs_a_coin = "wide" in data
            if needs_a_coin and not keys:
                return _unrandomised(page, data | own)
            gives = () if needs_a_coin else ("unrandomised.threshold", "unrandomised.pfa")
            rule[-1] = step(rule[-1].rule, **rule[-1].data, gives=gives)
            keys += [key for key in keys_of("unrandomised", page.wanted) if key != "pfa" and not needs_a_coin]
    return [replace(first, steps=tuple(rule)), _how_well_it_does(name, keys, rest, page, data)]


def _is_read_off_the_roc(page: Any, data: dict[str, Any]) -> bool:
    if "by_roc" not in page.wanted or not (data["numbers"] or "pd" in data["formulas"]):
        return False
    return all(case.roc is not None for case in page.analysis.route(page.values).cases)


def _of_the_rule_alone(name: str, page: Any, data: dict[str, Any]) -> dict[str, Any]:
    """The formulas that a rule's steps may show. A test at a level names no value of H1's that it does not need."""
    formulas = {key: one for key, one in data["formulas"].items() if key in ("gamma", "threshold")}
    if name != "neyman_pearson" or not data["numbers"] or (case := page.test.case).pfa is None:
        return {"formulas": formulas}
    return {"formulas": formulas, "values": under_h0(page, case.pfa, case.statistic, formulas.get("threshold"))}


def _with_its_size(rule: list[Step], page: Any, data: dict[str, Any]) -> list[Step]:
    """On counts, and on a region with no equation in one threshold, the size is worked out to show that it is met."""
    counts = page.problem.hypotheses[0].discrete
    if not data["rule"] or not (counts or data["rule"]["region"] and data["test"]["on_ratio"]):
        return rule
    condition = _condition(page, data)
    if condition is None or not (size := chances(page.problem, page.values, condition, data["numbers"]).get("pfa")):
        return rule
    met = step("level_met", **data, chance=size)
    rule = [step(rule[0].rule, **{**rule[0].data, "equation": None}), *rule[1:]]
    return [new for one in rule for new in ([one, met][counts:] if one.rule == "criterion_numbers" else [one])]


def _how_well_it_does(
    name: str, keys: Sequence[str], sections: Sequence[Section], page: Any, data: dict[str, Any]
) -> Section:
    errors = _errors(name, keys, data, page)
    laws = [one for section in sections for one in section.steps if one.rule not in _OF_ERRORS]
    if all(one.rule == "score" or one.data.get("chance") for one in errors):
        laws = _beyond_their_own_laws(laws) if errors else []
    if not data["numbers"] and not data["test"]["lattice"]:
        results = ["threshold"] * ("rule" in keys) + [key for key in keys if key in (*RATES, "error", "risk")]
        facts = page.analysis.route(page.values).closed.facts
        errors += results_at_values(data["formulas"], results, page.values, facts)
    limits = [step("prior_limits", **data)] * any(key.startswith("prior_always") for key in keys)
    return Section(f"{name}_errors", (*laws, *errors, *limits))


def _beyond_their_own_laws(laws: Sequence[Step]) -> list[Step]:
    """What is left to say where each chance states the statistic's law itself: where its moments come from."""
    linear = [step(one.rule, **one.data, brief=True) for one in laws if one.data.get("reason") == "linear"]
    weights = [one.data["weight"] for one in laws if one.data.get("weight") is not None]
    return [*linear, *(step("correlation_moments", weight=weight) for weight in weights)]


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
    if "power_function" in keys and (varied := varied_parameters(name, page)):
        yield from power_worked(power_function(page, condition, data, varied), page, numbers, data["test"])
    elif "power_function" in keys:
        keys = [*keys, "pd"]
    # An approximation that was asked for ends with the exact rate.
    rates = [rate for rate in RATES if rate in keys and not (name == "rule" and f"approximate.{rate}" in page.numbers)]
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
