"""The working of a confidence interval, and its ends as they are printed."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.analysis.composite.approximating import wald_interval
from derive.analysis.composite.carrying_out import null_law
from derive.analysis.composite.putting_in import in_numbers, value_of
from derive.analysis.composite.usual import fraction_of, is_tabled
from derive.model.problem import put_values
from derive.model.results import Estimate, Numbers, within
from derive.model.steps import Step, step

if TYPE_CHECKING:
    from derive.questions.base import Page


def interval_working(page: "Page", expression: sp.Expr, points: list[float]) -> dict[str, Any]:
    """An estimate and its standard error; or, for a scale, the pivot that lies between two points of a table."""
    analysis = page.analysis
    reduction, pivot = analysis.reduction, analysis.reduction.pivot
    law = null_law(page)
    data = {"law": law if is_tabled(law) else None, "points": [Estimate(one) for one in points]}
    if pivot.structure == "gaussian_contrast" and expression == analysis.focus.quantity:
        form = fraction_of(pivot, analysis.names)._replace(top=pivot.facts["estimate"])
        found = {name: value_of(pivot.facts[name], page) for name in ("estimate", "error")} if points else {}
        numbers = in_numbers(form, page) if found and all(found.values()) else {}
        return data | {"form": form, "put_in": numbers, **found}
    if pivot.structure not in ("gamma_sum", "gamma_ratio") or len(reduction.edges) > 1:
        return data
    pivotal = sp.factor_terms(pivot.statistic / pivot.truth)
    for power, inverse in product((2, 1), (False, True)):
        scale = sp.cancel(pivotal / expression**power if inverse else pivotal * expression**power)
        if not scale.has(*analysis.unknowns):
            value = value_of(scale, page) if points else None
            data |= {"scale": scale, "inverse": inverse, "value": value, "solved": expression**power}
    return data | {"pivotal": pivotal}


def rounded(ends: Numbers, centre: Estimate | None = None) -> dict[str, Any]:
    """To three figures of the width, which four of each end may not show. With a centre, that and the margin too."""
    width = ends["hi"].value - ends["lo"].value if len(ends) == 2 else np.inf
    if not 1e-5 < width < 1e6 or not centre and width > abs(ends["lo"].value) / 2:
        return dict(ends) | ({"centre": (centre, Estimate(width / 2))} if centre else {})
    places = max(0, 2 - int(np.floor(np.log10(width / 2 if centre else width))))
    found: dict[str, Any] = {name: f"{end.value:.{places}f}" for name, end in ends.items()}
    if centre:
        typed = f"{centre.value:.{places}f}"
        found["centre"] = (
            centre if centre.exact and float(typed) == float(centre.exact) else typed,
            f"{width / 2:.{places}f}",
        )
    return found


def holds(page: "Page", null: sp.Expr, ends: Numbers) -> dict[str, Any]:
    """H0's value, and whether the interval has it."""
    null = put_values(null, page.values)
    return (
        {"null": null, "inside": bool(ends["lo"].value <= null <= ends["hi"].value)}
        if len(ends) == 2 and null.is_number
        else {}
    )


def wald_step(page: "Page", expression: sp.Expr, null: sp.Expr) -> Step:
    ends = within("interval.wald", page.numbers)
    data = wald_interval(page, expression, ends)
    shown = rounded(ends, data.get("estimate"))
    data |= {"numbers": shown, "equal": {}, "centre": shown.get("centre"), **holds(page, null, ends)}
    return step("confidence_interval", expression=expression, large=True, **data)
