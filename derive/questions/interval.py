"""The confidence interval: the values that the generalised likelihood-ratio test would accept in place of H0's."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy as sp

from derive.evaluation.floats import evaluate
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Numbers, under, within
from derive.model.steps import Section, step
from derive.numerics.crossing import crossing
from derive.questions.base import Page
from derive.questions.unknowns import OfUnknowns, raw_check
from derive.verification.numbers import Check


def _sides(analysis: Any) -> tuple[sp.Expr, sp.Expr] | None:
    """H0's expression and its value, if the law of L is the same whatever that value is."""
    reduction, stated = analysis.reduction, analysis.hypotheses.stated.has_model
    if not (stated and reduction and reduction.pivot.at_value is not None) or analysis.hypotheses.bounds:
        return None
    if len(analysis.equalities) != 1:
        return None
    value, expression = sorted(analysis.equalities[0].args, key=lambda side: side.has(*analysis.unknowns))
    return None if value.has(*analysis.unknowns) else (expression, value)


def _rounded(ends: Numbers) -> dict[str, Any]:
    """To three figures of the width, which four figures of each end may not show."""
    width = ends["hi"].value - ends["lo"].value if len(ends) == 2 else np.inf
    if not ends or not 0 < width < abs(ends["lo"].value) / 2:
        return dict(ends)
    return {name: sp.Rational(str(round(end.value, 2 - int(np.floor(np.log10(width)))))) for name, end in ends.items()}


class Interval(OfUnknowns):
    def is_shown(self, problem: ProblemRecord) -> bool:
        return self.name in problem.ask or "ask" not in problem.given

    def answer(self, test: Any) -> Numbers:
        analysis = test.analysis
        if (sides := _sides(analysis)) is None or test.level is None or not 0 < test.level < 1 or not test.data:
            return {}
        from derive.analysis.composite.pivots import T, Z
        from derive.analysis.composite.spaces import FOCUS, solved_for

        pivot, focus, facts = analysis.reduction.pivot, analysis.focus, analysis.hypotheses.facts
        gamma = float(test.call("llr_of_statistic", test.threshold))
        fall = pivot.profile.xreplace({Z: pivot.peak}) - pivot.profile.xreplace({Z: pivot.at_value})
        typed = sides[0].xreplace(
            solved_for(sp.Eq(focus.quantity, FOCUS), analysis.unknowns, facts.within(FOCUS, *focus.span))
        )

        def ends(data: list[Any]) -> dict[str, float]:
            scope = test.scope(data)
            scope[T.name] = evaluate(pivot.statistic, scope)
            fixed = fall.xreplace({one: sp.Float(np.ravel(evaluate(one, scope))[0]) for one in fall.atoms(sp.Sum)})
            best, found = float(evaluate(focus.quantity, {**scope, **test.estimates(data, 1)})), []
            for side, end in zip((-1, 1), focus.span, strict=True):

                def drop(step: Any, side: int = side) -> Any:
                    return np.nan_to_num(
                        np.ravel(evaluate(fixed, {**scope, FOCUS.name: best + side * step}))[0], nan=np.inf
                    )

                room = 0.0 if pivot.barred == side else abs(float(evaluate(end, scope)) - best)
                found.append(best + side * min(crossing(drop, gamma, 0.0, min(room, 1e150))[1], room))
            # The expression may rise or fall with the tested quantity, and its other unknowns cancel.
            at = ({**scope, **test.estimates(data, 1), FOCUS.name: np.float64(end)} for end in found)
            return dict(zip(("lo", "hi"), sorted(float(evaluate(typed, one)) for one in at), strict=True))

        with np.errstate(all="ignore"):
            return under(self.name, {name: Estimate(end, 1e-12 * abs(end)) for name, end in test.on_data(ends).items()})

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        test, (expression, _) = analysis.at(check.values), _sides(analysis) or (None, None)
        data, gamma = test.data[0], float(test.call("llr_of_statistic", test.threshold))
        point, raw = test.estimates(data, 1), raw_check(check, analysis)
        best = float(evaluate(expression, {**raw.raw.known, **point}))
        for name, side in (("interval.lo", -1), ("interval.hi", 1)):
            check.between(name, *sorted((best, side * np.inf)))
            at_the_edge = bool(analysis.reduction.pivot.barred) and abs(check[name] - best) <= 1e-9 * abs(best)
            fall = raw.fall(data, point, expression, check[name] + side * 1e-7 * abs(best) * at_the_edge)
            check.require(
                name,
                fall == np.inf if at_the_edge else abs(fall - gamma) < 1e-3 * (1 + gamma),
                f"give L = {gamma:.6g}, not {fall:.6g}",
            )

    def steps(self, page: Page) -> Iterable[Section]:
        if self.name not in page.problem.ask and "interval.lo" not in page.numbers:
            return ()
        if (sides := _sides(page.analysis)) is None:
            return [Section(self.name, (step("no_interval", reason=self.finding(page.analysis, page.values)),))]
        data = {
            "expression": sides[0],
            "numbers": _rounded(within(self.name, page.numbers)),
            "pivot": page.analysis.reduction.pivot,
        }
        return [Section(self.name, (step("confidence_interval", **data),))]

    def finding(self, analysis: Any, values: Values) -> str:
        need = 'it needs h0 = "expression = value", and a continuous statistic whose exact law is the same at any value'
        return need * (_sides(analysis) is None and self.name in analysis.problem.ask)

    def meaning(self, name: str, analysis: Any) -> str:
        from derive.parsing import to_text

        return f"of the confidence interval for {to_text(sides[0])}" if (sides := _sides(analysis)) else ""


QUESTIONS = [Interval("interval", synonyms=("confidence_interval", "ci"), rank=40)]
