"""The confidence interval: the values that the generalised likelihood-ratio test would accept in place of H0's."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp
from scipy import special

from derive.errors import Unsupported
from derive.evaluation.floats import evaluate
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Estimate, Numbers, under, within
from derive.model.steps import Section, step
from derive.numerics.crossing import crossing
from derive.questions.base import Page
from derive.questions.composite.base import OfUnknowns
from derive.questions.composite.large_sample import contrasts, free_point, regular, restriction_of, wald, why_not
from derive.verification.numbers import Check


def _expression(analysis: Any) -> Any:
    """What H0 compares with a value, or the difference of its sides, if the law of L is the same at any value."""
    reduction, null = analysis.reduction, analysis.model.conditions[0]
    if not (analysis.hypotheses.stated.has_model and reduction and reduction.pivot.at_value is not None):
        return None
    if analysis.hypotheses.bounds or not null.is_Relational or null.has(sp.Abs):
        return None
    value, expression = sorted(null.args, key=lambda side: side.has(*analysis.unknowns))
    return analysis.focus.quantity if value.has(*analysis.unknowns) else expression


@lru_cache(maxsize=4)
def _by_ratio(analysis: Any) -> Any:
    """Two scales that H0 compares have an interval for their ratio, so H0 is restated in that."""
    pivot, stated = analysis.reduction and analysis.reduction.pivot, analysis.problem.composite
    if (
        "interval" not in analysis.problem.ask
        or not pivot
        or pivot.structure != "gamma_ratio"
        or pivot.at_value is not None
    ):
        return analysis
    conditions = tuple(
        one.func(one.lhs / one.rhs, 1) if one.is_Relational and one.rhs != 0 else one for one in stated.conditions
    )
    return analysis.related(replace(analysis.problem, composite=replace(stated, conditions=conditions)))


def _tabled_law(test: Any) -> Any:
    """That of the statistic under H0, if the interval with equal tails is another than the test's own."""
    from derive.analysis.composite.usual import is_tabled

    reduction = test.analysis.reduction
    law = reduction.pivot.law(reduction.edges[0])
    return law.map(lambda part: put_values(part, test.values)) if is_tabled(law) and not reduction.folded else None


def _points(test: Any) -> list[float]:
    """The two that cut half the level from each tail."""
    from derive.analysis.composite.pivots import T
    from derive.numerics.glrt import point_with

    reduction, scope = test.analysis.reduction, test.scope(None)
    tails, span = (
        reduction.pivot.tails(reduction.edges[0]),
        (float(reduction.pivot.span.lo), float(reduction.pivot.span.hi)),
    )

    def tail(t: Any, side: int) -> Any:
        return evaluate(tails[side < 0], scope | {T.name: t}) + 0 * t

    return [float(point_with(tail, side, test.level / 2, span, False)) for side in (-1, 1)]


def _large_sample(analysis: Any) -> tuple[sp.Expr, sp.Expr] | None:
    """What H0 compares with a value, and that value, where Wald's interval stands in for an exact one."""
    if "interval" not in analysis.problem.ask or analysis.cells or _is_exact(analysis) or why_not(analysis, "wald"):
        return None
    found = restriction_of(analysis)
    if not found or len(found.gaps) > 1 or not analysis.hypotheses.stated.has_model:
        return None
    value, expression = found.gaps[0].as_independent(*analysis.unknowns, as_Add=True)
    return (expression, -value) if found.null and not analysis.hypotheses.maxima[1][0].searched else None


def _is_exact(analysis: Any) -> bool:
    from derive.analysis.composite.usual import is_tabled

    reduction = analysis.reduction
    return _expression(analysis) is not None and (
        bool(analysis.equalities) or is_tabled(reduction.pivot.law(reduction.edges[0]))
    )


def _wald_ends(test: Any, expression: sp.Expr, data: list[Any], information: Any = None) -> dict[str, float]:
    from derive.analysis.composite.information import score_and_information

    point = free_point(test, data)
    if information is None:
        information = score_and_information(test, data, point, regular(test.analysis))[1]
    centre = float(evaluate(expression, test.scope(data) | point))
    margin = -special.ndtri(test.level / 2) / np.sqrt(wald(np.ones(1), contrasts(test, data, point)[1], information))
    return {"lo": centre - margin, "hi": centre + margin} if np.isfinite(margin) else {}


def _unrestricted(check: Check, analysis: Any) -> Any:
    """The raw likelihood, with an H1 that allows every value."""
    from derive.verification.composite import CompositeCheck

    trial, stated = copy(check.trial), analysis.hypotheses.stated
    trial.problem = replace(trial.problem, composite=replace(stated, conditions=(stated.conditions[0], sp.true)))
    return CompositeCheck(trial, analysis.module)


def _fall_at(test: Any, t: float) -> float:
    """How far the likelihood at H0's edge is below its peak, where the statistic is `t`."""
    from derive.analysis.composite.pivots import T, Z

    reduction = test.analysis.reduction
    top, edge = (reduction.pivot.profile.xreplace({Z: z}) for z in (reduction.pivot.peak, reduction.edges[0]))
    return float(evaluate(top - edge, test.scope(None) | {T.name: t}))


def _ends(test: Any, points: list[float] | None, data: list[Any]) -> dict[str, float]:
    """The values of the tested quantity at which L comes to its threshold, or the statistic to these `points`."""
    from derive.analysis.composite.pivots import T, Z
    from derive.analysis.composite.spaces import FOCUS, solved_for

    analysis, scope = test.analysis, test.scope(data)
    pivot, focus, facts = analysis.reduction.pivot, analysis.focus, analysis.hypotheses.facts
    fall = pivot.profile.xreplace({Z: pivot.peak}) - pivot.profile.xreplace({Z: pivot.at_value})
    inverse = solved_for(sp.Eq(focus.quantity, FOCUS), analysis.unknowns, facts.within(FOCUS, *focus.span))
    estimates = free_point(test, data)
    scope[T.name] = evaluate(pivot.statistic, scope)
    sums = {one: sp.Float(np.ravel(evaluate(one, scope))[0]) for one in sp.Tuple(fall, pivot.at_value).atoms(sp.Sum)}
    best, found = float(np.ravel(evaluate(focus.quantity, scope | estimates))[0]), []

    def at(formula: sp.Expr, value: Any) -> Any:
        return np.ravel(evaluate(formula.xreplace(sums), scope | {FOCUS.name: value}))[0]

    if points is None:
        gamma = float(test.call("llr_of_statistic", test.threshold))
        for side, end in zip((-1, 1), focus.span, strict=True):

            def drop(step: Any, side: int = side) -> Any:
                return np.nan_to_num(at(fall, best + side * step), nan=np.inf)

            room = 0.0 if pivot.barred == side else abs(float(evaluate(end, scope)) - best)
            found.append(best + side * min(crossing(drop, gamma, 0.0, min(room, 1e150))[1], room))
    else:
        # A shift is taken from the statistic, and a scale divides it.
        sought = [scope[T.name] - one if pivot.span.lo == -sp.oo else scope[T.name] / one for one in points]
        named = pivot.at_value.free_symbols & analysis.names.formulas.keys()
        position = pivot.at_value.xreplace(sums | {one: sp.Float(np.ravel(scope[one.name])[0]) for one in named})
        inside = facts.within(FOCUS, *focus.span).within(Z, *pivot.reach)
        try:
            value = solved_for(sp.Eq(position, Z), [FOCUS], inside)[FOCUS]
        except Unsupported:
            return {}
        found = [np.ravel(evaluate(value, scope | {Z.name: one}))[0] for one in sought]
    # The expression may rise or fall with the tested quantity, and its other unknowns cancel.
    typed = _expression(analysis).xreplace(inverse)
    ends = (float(np.ravel(evaluate(typed, scope | estimates | {FOCUS.name: np.float64(end)}))[0]) for end in found)
    return dict(zip(("lo", "hi"), sorted(ends), strict=True))


class Interval(OfUnknowns):
    def is_shown(self, problem: ProblemRecord) -> bool:
        return self.name in problem.ask or "ask" not in problem.given

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        return super().numbers(_by_ratio(analysis), values)

    def answer(self, test: Any) -> Numbers:
        analysis = test.analysis
        if not analysis.equalities and self.name not in analysis.problem.ask:
            return {}
        if test.level is None or not 0 < test.level < 1 or not test.data:
            return {}
        if large := _large_sample(analysis):
            with np.errstate(all="ignore"):
                ends = test.on_data(partial(_wald_ends, test, large[0]))
            return under("interval.wald", {name: Estimate(end) for name, end in ends.items()})
        if _expression(analysis) is None:
            return {}
        with np.errstate(all="ignore"):
            found = test.on_data(partial(_ends, test, None)) if analysis.equalities else {}
            if self.name in analysis.problem.ask and _tabled_law(test) is not None:
                found |= under("equal_tails", test.on_data(partial(_ends, test, _points(test))))
        return under(self.name, {name: Estimate(end, 1e-12 * abs(end)) for name, end in found.items()})

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        from scipy import stats

        analysis = _by_ratio(analysis)
        test, expression = analysis.at(check.values), _expression(analysis)
        if large := _large_sample(analysis):
            data, names = test.data[0], [one.name for one in regular(analysis)]
            information = _unrestricted(check, analysis).derivatives(data, free_point(test, data), names)[1]
            wide, narrow = (_wald_ends(test, large[0], data, information * one) for one in (1 / 1.5, 1.5))
            for end, want in _wald_ends(test, large[0], data).items():
                check.equal(f"interval.wald.{end}", want)
                check.between(f"interval.wald.{end}", *sorted((wide[end], narrow[end])))
            return
        data, gamma = test.data[0], float(test.call("llr_of_statistic", test.threshold))
        point, raw = free_point(test, data), _unrestricted(check, analysis)
        best = float(evaluate(expression, {**raw.raw.known, **point}))
        for name, side in (("interval.lo", -1), ("interval.hi", 1)) * ("interval.lo" in check):
            check.between(name, *sorted((best, side * np.inf)))
            at_the_edge = bool(analysis.reduction.pivot.barred) and abs(check[name] - best) <= 1e-9 * abs(best)
            fall = raw.fall(data, point, expression, check[name] + side * 1e-7 * abs(best) * at_the_edge)
            check.require(
                name,
                fall == np.inf if at_the_edge else abs(fall - gamma) < 1e-3 * (1 + gamma),
                f"give L = {gamma:.6g}, not {fall:.6g}",
            )
        if "interval.equal_tails.lo" in check:
            law = _tabled_law(test)
            family, keywords = law.family.scipy(*law.arguments)
            table = getattr(stats, family)(**{word: float(value) for word, value in keywords.items()})
            wanted = sorted(_fall_at(test, one) for one in (table.ppf(test.level / 2), table.isf(test.level / 2)))
            names = [f"interval.equal_tails.{end}" for end in ("lo", "hi")]
            falls = sorted((raw.fall(data, point, expression, check[name]), name) for name in names)
            check.between(names[0], -np.inf, check[names[1]])
            for (fall, name), want in zip(falls, wanted, strict=True):
                check.require(name, abs(fall - want) < 1e-3 * (1 + want), f"give L = {want:.6g}, not {fall:.6g}")

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.composite.carrying_out import pooled
        from derive.analysis.composite.intervals import holds, interval_working, rounded, wald_step

        if self.name not in page.problem.ask and "interval.lo" not in page.numbers:
            return ()
        page = replace(page, analysis=_by_ratio(page.analysis))
        if large := _large_sample(page.analysis):
            return [Section(self.name, (wald_step(page, *large),))]
        if (expression := _expression(page.analysis)) is None or self.finding(page.analysis, page.values):
            return [Section(self.name, (step("no_interval", reason=self.finding(page.analysis, page.values)),))]
        own = {end: page.numbers[name] for end in ("lo", "hi") if (name := f"interval.{end}") in page.numbers}
        equal = within("interval.equal_tails", page.numbers)
        points = _points(page.test) if (own or equal) and not page.analysis.reduction.pivot.barred else []
        data = {"expression": expression, **interval_working(page, expression, points)}
        data |= {
            "numbers": rounded(own, data.get("estimate") if own else None),
            "equal": rounded(equal, data.get("estimate") if equal else None),
        }
        if data.get("solved") == data["expression"] ** 2:
            squares = {end: Estimate(one.value**2, 2 * one.value * one.error) for end, one in equal.items()}
            data |= {"squares": rounded(squares), "gives": [f"interval.equal_tails.{end}" for end in equal]}
        data["centre"] = (data["numbers"] or data["equal"]).get("centre")
        sides = [side for side in page.analysis.model.conditions[0].args if not side.has(*page.analysis.unknowns)]
        null = sides[0] if sides else page.analysis.focus.cuts[0]
        data |= holds(page, null, equal or own)
        before = pooled(page) if page.wanted and data.get("put_in") else []
        return [Section(self.name, (*before, step("confidence_interval", **data)))]

    def finding(self, analysis: Any, values: Values) -> str:
        need = 'it needs an h0 such as "mu = 5", and a continuous statistic whose exact law is the same at any value'
        found = _is_exact(_by_ratio(analysis)) or _large_sample(analysis)
        return need * (not found and self.name in analysis.problem.ask)

    def meaning(self, name: str, analysis: Any) -> str:
        from derive.parsing import to_text

        expression, kind = _expression(_by_ratio(analysis)), "two-sided " * ("equal_tails" in name)
        if large := _large_sample(_by_ratio(analysis)):
            expression, kind = large[0], "large-sample "
        return "" if expression is None else f"of the {kind}confidence interval for {to_text(expression)}"


QUESTIONS = [Interval("interval", synonyms=("confidence_interval", "ci"), rank=40)]
