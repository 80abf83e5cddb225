"""The likelihood ratio of one real observation, or its logarithm, against that observation."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from derive.codegen.laws import numeric_laws
from derive.figures.catalogue import Catalogue
from derive.figures.profiles import of_laws
from derive.figures.record import Axis, Curve, Figure, Math, Points
from derive.model.problem import ProblemRecord
from derive.model.symbols import X

_HIGHEST = 12
"""Above this, a ratio that goes on growing would flatten the part of the curve that matters."""


def add_ratio_figures(figures: Catalogue, test: Any) -> Catalogue:
    if "laws" in figures or test is not None and _has_like_samples(test.problem):
        figures.makers |= {"llr": partial(_figure, test, True), "ratio": partial(_figure, test, False)}
    return figures


def _has_like_samples(problem: ProblemRecord) -> bool:
    moves = any(expr.has(problem.own.index) for law in problem.hypotheses for expr in law.expressions())
    return not (moves or problem.draws or problem.hypotheses[0].dimension or problem.hypotheses[0].complex)


def _figure(test: Any, logarithm: bool) -> Figure:
    laws = numeric_laws(replace(test.problem, samples=None, index=None), test.values, test.case.hypotheses)
    profile, several = of_laws(laws), test.problem.samples is not None
    with np.errstate(all="ignore"):
        llr = laws[1].log_density(profile.x) - laws[0].log_density(profile.x)
        heights = llr if logarithm else np.exp(llr)
    heights = np.where(np.isfinite(heights), heights, np.nan)
    if np.isnan(heights).all():
        raise ArithmeticError("the ratio is nowhere finite")
    counts = profile.kind == "mass"
    if logarithm:
        axis = Axis("log ratio" if several else (Math("<llr>("), X, Math(")")))
    else:
        axis = Axis("likelihood ratio", 0, _HIGHEST if np.nanmax(heights) > _HIGHEST and not counts else None)
    series = (Points if counts else Curve)(profile.x, heights)
    return Figure(
        Axis(X, integer=counts),
        axis,
        (series,),
        f"The {'log-' * logarithm}likelihood ratio{' of one sample' * several}.",
    )
