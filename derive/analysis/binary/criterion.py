"""The steps of a criterion for two hypotheses: its threshold, its rule on the data, and how well it does."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import NoClosedForm, bounded, gather_logs
from derive.algebra.inverting import Move
from derive.analysis.binary.asked import substitution
from derive.analysis.binary.balancing import Balanced
from derive.analysis.binary.boundary import solved_for_a_component
from derive.analysis.binary.chances import moments
from derive.analysis.binary.envelope import is_ordinary
from derive.analysis.binary.equalising import ratio_at_threshold, two_risks
from derive.analysis.binary.numeric import FloatTest
from derive.analysis.binary.operating import Point
from derive.analysis.binary.receivers import white_variance
from derive.analysis.binary.region import region, sizes_in
from derive.analysis.binary.working import Route, sums_first
from derive.codegen.laws import numeric_laws
from derive.evaluation.digits import precisely
from derive.evaluation.substitution import at_values, confirmed
from derive.model.costs import TOTALS
from derive.model.problem import Values, put_values
from derive.model.results import Closed, Estimate, Numbers, within
from derive.model.steps import Section, Step, step
from derive.model.symbols import X

_MOST_ROWS = 10
_OF_LAWS = ("sum_value", "term_law", "statistic_law", "extreme_law")


def sections(name: str, page: Any, closed: Closed, best: Balanced | None, **shared: Any) -> list[Section]:
    """`shared` is data for every step."""
    numbers = within(name, page.numbers)
    route: Route = page.analysis.route(page.values)
    formulas = route.in_this_case(within(name, closed.formulas))
    envelope = closed.working or page.test and page.test.envelope
    data: dict[str, Any] = {"criterion": name, "provisos": closed.provisos, "numbers": numbers, **shared}
    # With no parameters the formulas are the numbers, which are shown once.
    data["formulas"] = {key: found for key, found in formulas.items() if found.free_symbols or not numbers}
    data |= {"gamma": formulas.get("gamma"), "envelope": envelope}
    if name in ("bayes", "minimax") and not is_ordinary(page.problem.costs, envelope):
        confusion = within("confusion", page.numbers) if name == "bayes" else {}
        data |= page.lead() if numbers else {}
        results = [step("action_numbers", **data), step("action_errors", **data, confusion=confusion)] * bool(numbers)
        return [Section(name, (step(f"{name}_actions", **data, closed=formulas), *results))]
    if name in TOTALS and "general" not in (route.way, route.short_way):
        return _short_way(route, page, data)
    if name == "minimax" and "prior" in numbers:
        data["at_threshold"] = ratio_at_threshold(route, numbers)
    solving = {"normal": normal_moments(route), "inverse": page.analysis.formulas.get("threshold_for")}
    opening = step(f"{name}_rule", **data, **solving, equation=_equation(name, route, numbers))
    data |= substitution(data["formulas"].get("threshold"), page.values) | {"equation": opening.data["equation"]}
    results = list(_numeric_steps(page, best, data | page.lead())) if numbers else []
    limits = [step("prior_limits", **data)] if name == "map" and "roc" in page.problem.ask else []
    return [Section(name, (opening, *results, *limits))]


def normal_moments(route: Route) -> tuple[sp.Expr, sp.Expr] | None:
    """The statistic's mean and standard deviation under H0, if it is normal."""
    case, named = route.cases[0], route.noted("statistic_law")
    laws = named["laws"] if named else route.analysis.problem.hypotheses * (case.statistic == X)
    return moments(laws[0], route.closed.facts) if laws and len(route.cases) == 1 and not route.noted("fold") else None


def _equation(criterion: str, route: Route, numbers: Numbers) -> tuple[sp.Expr, sp.Expr] | None:
    """The two sides of what the threshold of a minimax or Neyman-Pearson test solves."""
    problem, rates = route.analysis.problem, route.noted("error_probabilities")
    if "dimension" in problem.given:  # Its formulas are in the distance, and these rates are not.
        return None
    if not rates or len(route.cases) > 1 or route.noted("regions"):
        return None
    if (problem.hypotheses[0].discrete and not numbers) or numbers.get("randomisation", Estimate(1)).value < 1:
        return None
    rows = rates["rows"]
    if numbers and len(rows) > 1:
        at = numbers["threshold"].value
        rows = [row for row in rows if precisely(row[0].lo, route.values) < at < precisely(row[0].hi, route.values)]
    elif criterion == "neyman_pearson":
        rows = list({row[1]: row for row in rows if row[1].has(problem.own.t)}.values())
    if len(rows) != 1 or not rows[0][1].has(problem.own.t):
        return None
    t = problem.own.t
    pfa, pd = (rate.xreplace({sp.ceiling(t): t, sp.floor(t): t}) for rate in rows[0][1:])
    if criterion == "minimax":
        inside = not numbers or math.isfinite(numbers["gamma"].value)
        return two_risks(problem.costs, pfa, pd) if inside else None
    return None if problem.false_alarm is None else (pfa, problem.false_alarm)


def _short_way(route: Route, page: Any, data: dict[str, Any]) -> list[Section]:
    """The rule, with the criterion's own gamma put in first; and then its errors."""
    name, numbers = data["criterion"], data["numbers"]
    rule = rule_on_the_data(page.test, numbers) if numbers else None
    data = data | {"weights": route.weights(name), "rule": rule}
    of_errors, peel = sums_first(route.steps_of("errors")), route.noted("peel")

    def in_the_ratio(one: Step) -> bool:
        return one.rule == "sum_value" and bool(peel) and peel["start"].has(one.data["sum"])

    earlier = next((word.partition(".")[2] for word in route.ask if word.startswith("any_priors.")), None)
    if earlier and route.short_way != "table" and _has_a_threshold(route, data):
        working = [step("priors_put_in", letter=earlier, **data)]
    elif route.short_way == "table":
        working = [step("outcomes_compared", **data, rows=_compared(page.test, data["weights"]))]
    elif route.short_way == "densities":
        working = [step("densities_compared", **data, ratio=route.noted("log_ratio"), reduction=route.reduction)]
    else:
        found = list(_with_gamma_in(route, data))
        if page.wanted is not None:
            found = [_for_a_part(one, page, data) if one.rule == "peel" else one for one in found]
        working = sorted(
            [step("ratio_compared", **data), *found], key=lambda one: one.rule not in ("statistic", "fold")
        )
        working = [*filter(in_the_ratio, of_errors), *working]
        of_errors = [one for one in of_errors if not in_the_ratio(one)]
        if rule and rule["table"]:
            working.append(step("counts_table", rows=rule["table"]))
    reduction = route.reduction
    if reduction and (solved := reduction.solved) is not None:
        reduction = replace(reduction, solved=solved.func(solved.lhs, _upright(solved.rhs), evaluate=False))
    stated = step("rule_stated", **data, **(page.lead() if numbers else {}), reduction=reduction)
    laws = [one for one in of_errors if one.rule in _OF_LAWS]
    errors = [step("rule_errors", **data), *[step("score", **data)] * bool(numbers)]
    wanted = bool(numbers) or "pfa" in data["formulas"]
    variance = white_variance(page.problem) if data["weights"][0] == data["weights"][1] else None
    nearer = [step("nearer_signal", variance=variance)] * (variance is not None)
    return [Section(name, (*working, stated, *nearer)), Section(f"{name}_errors", (*laws, *errors) * wanted)]


def _has_a_threshold(route: Route, data: dict[str, Any]) -> bool:
    threshold = route.cases[0].threshold
    return threshold is not None and not threshold.has(sp.Piecewise) and not data["test"]["on_ratio"]


def _with_gamma_in(route: Route, data: dict[str, Any]) -> Iterator[Step]:
    """The threshold's own steps, where they hold at this gamma."""
    closed, gamma, rule = route.closed.costed, data["gamma"], data["rule"]
    steps, own = route.steps_of("threshold"), closed.own.gamma
    solvable = gamma is not None and not (rule and rule["always"] is not None)

    def put(relation: sp.Rel) -> sp.Rel:
        right = closed.put(relation.rhs, {own: gamma})
        return relation.func(relation.lhs, relation.rhs if right is None else _upright(right), evaluate=False)

    for one in steps:
        if one.rule == "peel" and solvable and (not route.noted("stretches") or _reaches(one, route, data["numbers"])):
            moves = [replace(move, relation=put(move.relation)) for move in one.data["moves"]]
            yield step("peel", start=put(one.data["start"]), moves=_with_plain_root(moves), known=True)
        elif one.rule in ("statistic", "fold", "monotone") or one.rule == "stretches" and one.data["monotone"]:
            yield step(one.rule, **one.data, known=True, level=data["numbers"].get("gamma"))


def _upright(product: sp.Expr) -> sp.Expr:
    """-c ln(a/b) as c ln(b/a)."""
    logs = [one for one in sp.Mul.make_args(product) if isinstance(one, sp.log) and sp.denom(one.args[0]) != 1]
    if len(logs) != 1 or not product.as_coeff_Mul()[0].is_negative:
        return product
    return -product / logs[0] * sp.log(1 / logs[0].args[0])


def _for_a_part(peel: Step, page: Any, data: dict[str, Any]) -> Step:
    """The moves as a step that is worked once for each rule, and the same moves with the values in them."""
    valued = None
    with suppress(NoClosedForm), bounded():
        if data["numbers"] and not peel.data["start"].has(sp.Sum, sp.Indexed):
            valued = _valued(peel.data["start"], peel.data["moves"], page.values)
    return step("solved_rule", **peel.data, criterion=data["criterion"], valued=valued, values=page.values)


def _valued(start: sp.Rel, moves: list[Move], values: Values) -> dict[str, Any]:
    def put(relation: sp.Rel) -> sp.Rel:
        left, right = (at_values(side, values) for side in relation.args)
        return relation.func(left, gather_logs(right), evaluate=False)

    found, before = [], put(start)
    for move in moves:
        if (relation := put(move.relation)) != before:
            operand = at_values(move.operand, values) if isinstance(move.operand, sp.Expr) else move.operand
            found.append(replace(move, relation=relation, operand=operand))
        before = relation
    return {"start": put(start), "moves": _with_plain_root(found)}


def _with_plain_root(moves: list[Move]) -> list[Move]:
    """Without a last line that takes the root of a logarithm of numbers. The rule gives that root in figures."""
    last = moves[-1].relation.rhs if len(moves) > 1 and moves[-1].kind == "root" else sp.S.One
    return moves[:-1] if last.is_number and last.has(sp.log) else moves


def _reaches(peel: Step, route: Route, numbers: Numbers) -> bool:
    """Whether these moves, which hold on one range of the statistic, are those that lead to the threshold."""
    if not numbers or not peel.data["moves"] or route.cases[0].lattice:
        return False
    scope = {**route.values, route.closed.own.gamma.name: numbers["gamma"].value}
    return _on(float(precisely(peel.data["moves"][-1].relation.rhs, scope)), numbers["threshold"].value)


def _compared(test: FloatTest, weights: tuple[sp.Expr, sp.Expr]) -> list[tuple[Any, ...]]:
    """For each outcome its points, its weighted masses, and the sign of H1's lead."""
    rows = sorted(test.case.outcomes, key=lambda outcome: sp.default_sort_key(outcome.points[0]))
    pairs = [(outcome.points, weights[0] * outcome.mass0, weights[1] * outcome.mass1) for outcome in rows]
    return [
        (points, under0, under1, np.sign(float(precisely(under1 - under0, {})))) for points, under0, under1 in pairs
    ]


def _numeric_steps(page: Any, best: Balanced | None, data: dict[str, Any]) -> Iterator[Step]:
    test, numbers = page.test, data["numbers"]
    if best is not None and best.ties and best.share < 1:
        counted = test.case.lattice and abs(best.strict.t - best.wide.t) == 1
        rows = {"wide": _rates(test, best.wide), "strict": _rates(test, best.strict)}
        above = None if counted else region(test, best.gamma + 1e-7, Estimate(best.gamma))
        table = _table_of_counts(test, best.gamma, region(test, best.gamma, Estimate(best.gamma))) if above else []
        yield from [step("counts_table", rows=table)] if table else ()
        outcomes = _outcomes(test, best.gamma) or {"above": [], "on": [row[0] for row in table if not row[-1]]}
        yield step("randomised_numbers", **data, **rows, counted=counted, outcomes=outcomes, above=above)
        return
    rule = rule_on_the_data(test, numbers, best is not None and best.in_flat)
    yield from [step("counts_table", rows=rule["table"])] if rule["table"] else ()
    yield from (step(name, **data, rule=rule) for name in ("criterion_numbers", "score", "criterion_answer"))


def rule_on_the_data(test: FloatTest, numbers: Numbers, in_flat: bool = False) -> dict[str, Any]:
    """What the macro `rule_in_words` needs: each way to say where a test decides H1, or None where it is no help."""
    t, gamma, rates = numbers["threshold"], numbers["gamma"], [numbers[rate].value for rate in ("pfa", "pd", "pmiss")]
    always = next((place for place in (0, 1) if rates == [place, place, 1 - place]), None)
    counted = test.case.lattice and math.isfinite(t.value)
    broken = in_flat and always is None
    intervals = None if broken else region(test, gamma.value, t)
    return {
        "always": always,
        "broken": broken,
        "threshold": t,
        "count": test.direction * math.ceil(test.direction * t.value - 1e-9) if counted else None,
        "outcomes": _outcomes(test, gamma.value),
        "region": intervals,
        "sizes": None if test.problem.hypotheses[0].discrete else sizes_in(intervals or ()),
        "table": _table_of_counts(test, gamma.value, intervals),
        "boundary": None if broken else _boundary(test, gamma),
    }


def _boundary(test: FloatTest, gamma: Estimate) -> sp.Rel | None:
    law, case = test.problem.hypotheses[0], test.case
    if not law.dimension or law.discrete or test.problem.samples is not None or case.llr is None:
        return None
    with suppress(NoClosedForm), bounded():
        if case.statistic_is_llr and math.isfinite(gamma.value):
            level = sp.Float(gamma.value) if gamma.exact is None else gamma.exact
            return solved_for_a_component(at_values(case.llr, test.values), level, law.dimension)
    return None


def _table_of_counts(test: FloatTest, gamma: float, intervals: Any) -> list[tuple[Any, ...]]:
    """For one count whose ratio turns: the outcomes round the region's ends, each with its masses, L and L's side."""
    if not intervals or not test.problem.hypotheses[0].discrete or not test.case.statistic_is_llr:
        return []
    laws = numeric_laws(test.problem, test.values, test.case.hypotheses)
    ends = [end for interval in intervals for end in interval[:2] if isinstance(end, sp.Integer)]
    near = {int(end) + offset for end in ends for offset in (-1, 0, 1)}
    points = range(min(near), max(near) + 1) if near and max(near) - min(near) < _MOST_ROWS else sorted(near)
    rows = []
    for x in points:
        masses = [math.exp(law.log_density(np.array([float(x)]))[0]) for law in laws]
        if any(masses):
            llr = float(test.call("llr", float(x)))
            rows.append((x, *masses, llr, 0 if _on(llr, gamma) else int(np.sign(llr - gamma))))
    return rows if len(rows) <= _MOST_ROWS + 2 else []


def _on(level: float, gamma: float) -> bool:
    return math.isclose(level, gamma, rel_tol=1e-9, abs_tol=1e-9)


def _rates(test: FloatTest, point: Point) -> dict[str, Any]:
    """The error rates of one of the tests between which a criterion randomises."""
    forms = {}
    with suppress(NoClosedForm), bounded():
        forms = test.exact.rates_of(point)
    return {name: confirmed(number, forms.get(name)) for name, number in test.rates(point).items()}


def _outcomes(test: FloatTest, gamma: float) -> dict[str, list[sp.Expr]] | None:
    """The listed outcomes whose ratio is above gamma, and those on it."""
    case = test.case
    if not case.outcomes or not all(outcome.points for outcome in case.outcomes):
        return None
    if not case.statistic_is_llr and len(case.outcomes) > 2:
        return None
    found: dict[str, list[sp.Expr]] = {"above": [], "on": []}
    for outcome in case.outcomes:
        level = float(put_values(outcome.llr, test.values))
        found["on" if _on(level, gamma) else "above"] += outcome.points if _on(level, gamma) or level > gamma else ()
    found["all"] = found["above"] + found["on"]
    return {side: sorted(points, key=sp.default_sort_key) for side, points in found.items()}
