"""The likelihood ratio of one real observation, or its logarithm, against that observation."""

from functools import partial
from typing import Any

import numpy as np

from derive.codegen.laws import numeric_laws
from derive.figures.catalogue import Catalogue
from derive.figures.profiles import of_laws
from derive.figures.record import Axis, Curve, Figure, Math, Points
from derive.model.symbols import X

_HIGHEST = 12
"""Above this, a ratio that goes on growing would flatten the part of the curve that matters."""


def add_ratio_figures(figures: Catalogue, test: Any) -> Catalogue:
    if "laws" in figures:
        figures.makers |= {"llr": partial(_figure, test, True), "ratio": partial(_figure, test, False)}
    return figures


def _figure(test: Any, logarithm: bool) -> Figure:
    profile = of_laws(numeric_laws(test.problem, test.values, test.case.hypotheses))
    with np.errstate(all="ignore"):
        llr = np.asarray(test.call("llr", profile.x), dtype=float)
        heights = llr if logarithm else np.exp(llr)
    heights = np.where(np.isfinite(heights), heights, np.nan)
    if np.isnan(heights).all():
        raise ArithmeticError("the ratio is nowhere finite")
    counts = profile.kind == "mass"
    if logarithm:
        axis = Axis((Math("<llr>("), X, Math(")")))
    else:
        axis = Axis("likelihood ratio", 0, _HIGHEST if np.nanmax(heights) > _HIGHEST and not counts else None)
    series = (Points if counts else Curve)(profile.x, heights)
    return Figure(Axis(X, integer=counts), axis, (series,), f"The {'log-' * logarithm}likelihood ratio.")
