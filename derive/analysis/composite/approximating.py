"""The working of Wilks', Wald's and the score statistic: their formulas, and those with the numbers put in."""

from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.algebra import vanishes
from derive.analysis.composite.carrying_out import in_numbers, value_of
from derive.analysis.composite.information import information_formulas
from derive.analysis.composite.usual import Fraction
from derive.estimation.likelihood import hat
from derive.model.results import Estimate

if TYPE_CHECKING:
    from derive.questions.base import Page


def large_sample_working(name: str, page: "Page", statistic: Estimate | None) -> dict[str, Any]:
    """Nothing where there is no short formula, or where it does not give the checked statistic."""
    analysis = page.analysis
    if analysis.cells:
        if statistic is None:
            return {}
        seen = page.test.data[0][0]
        return {"pairs": list(zip(np.ravel(seen), np.ravel(page.test.call("expected", seen)), strict=True))}
    found = _wilks(page) if name == "wilks" else _standardised(name, page)
    if not found or statistic is None:
        return found
    value = value_of(found["formula"], page)
    if value is None or not np.isclose(value.value, statistic.value, rtol=1e-6, atol=1e-12):
        return {}
    if name == "wilks":
        return found | {"put_in": in_numbers(Fraction(found["formula"]), page)}
    gap, variance = (value_of(found["in_estimates"][at], page) for at in (0, 1))
    parts = [in_numbers(Fraction(one), page) for one in found["in_estimates"]]
    return found | {"gap": gap, "variance": variance, "put_in": parts} if gap and variance and all(parts) else {}


def _wilks(page: "Page") -> dict[str, Any]:
    analysis = page.analysis
    ratio = analysis.ratio_in_estimates
    if ratio is None and analysis.reduction:
        statistic, llr = analysis.in_names()
        ratio = llr.xreplace({analysis.problem.own.statistic: statistic})
    return {} if ratio is None or ratio.has(sp.Piecewise) else {"formula": 2 * ratio, "ratio": ratio}


def _standardised(name: str, page: "Page") -> dict[str, Any]:
    """One equality's gap at the free estimates, squared, over its variance at those estimates or at H0's."""
    analysis = page.analysis
    channels, (null, free) = analysis.hypotheses.channels[1], (one[0] for one in analysis.maxima)
    information = information_formulas(channels, analysis.unknowns)
    if len(analysis.equalities) != 1 or not information or free.searched or null.searched:
        return {}
    gap = analysis.equalities[0].lhs - analysis.equalities[0].rhs
    if name == "score":
        scores = {
            one: sp.Add(*(own.total(own.log_density.diff(one), [one]) for own in channels)) for one in information
        }
        estimates = {one: analysis.names.formulas.get(free.estimates[one], free.estimates[one]) for one in information}
        # Where each score is I (estimate - unknown), U²/I is Wald's statistic with H0's variance.
        linear = not any(gap.diff(one).has(*information) for one in information)
        if not (
            linear and all(vanishes(scores[one] - each * (estimates[one] - one)) for one, each in information.items())
        ):
            return _by_the_score(page, scores, information)
    variance = sp.Add(*(gap.diff(one) ** 2 / each for one, each in information.items()))
    point, mark = (free, "") if name == "wald" else (null, "_0")
    hats = {one: sp.Symbol(hat(one).name + mark) for one in information}
    if name == "score":
        hats |= {one: value.xreplace(hats) for one, value in null.face.changes.items()}
    pair = gap.xreplace(free.estimates), _at(variance, point.estimates)
    shown = gap.xreplace({one: hat(one) for one in information}), _at(variance, hats)
    return {"information": information, "shown": shown, "in_estimates": pair, "formula": pair[0] ** 2 / pair[1]}


def _at(variance: sp.Expr, point: Any) -> sp.Expr:
    """With each sample's term kept apart."""
    return sp.Add(*(term.xreplace(point) for term in sp.Add.make_args(variance)), evaluate=False)


def _by_the_score(page: "Page", scores: dict[sp.Symbol, sp.Expr], information: Any) -> dict[str, Any]:
    if len(scores) > 1:
        return {}
    ((unknown, score),), point = scores.items(), page.analysis.maxima[0][0].estimates
    pair = score.xreplace(point), information[unknown].xreplace(point)
    return {
        "information": information,
        "shown": pair,
        "in_estimates": pair,
        "formula": pair[0] ** 2 / pair[1],
        "score": score,
    }
