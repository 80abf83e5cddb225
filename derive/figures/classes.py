"""The figures of a rule that chooses among several actions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from derive.classes.analysis import Analysis
from derive.classes.criteria import as_numbers, asked_rules, weights_of
from derive.classes.working import statistic_symbols
from derive.codegen.laws import numeric_laws
from derive.figures.catalogue import Catalogue
from derive.figures.densities import density_figure
from derive.figures.naming import CRITERIA
from derive.figures.plane import is_planar, region_figure
from derive.figures.profiles import of_laws
from derive.figures.record import Array, Figure
from derive.model.distributions import Distribution
from derive.model.problem import ProblemRecord, Values
from derive.numerics.decisions import decision_intervals


class ClassFigures(Catalogue):
    """Those of three classes or more, for each criterion that the values settle."""

    def __init__(self, analysis: Analysis, values: Values) -> None:
        super().__init__()
        problem, line = analysis.problem, analysis.line
        tables = {name: as_numbers(weights_of(problem, name), values) for name in ("ml", "map", "bayes")}
        settled = {name: weights for name, weights in tables.items() if weights is not None}
        kinds: dict[str, Callable[[Array, str], Figure]] = {}
        if is_planar(problem):
            kinds["regions"] = partial(plane_figure, problem, values)
        if line:
            (variable,) = statistic_symbols(problem, [line.formula])
            kinds["densities"] = partial(line_figure, problem, values, line.laws, variable)
        asked = [name for name in asked_rules(problem) if name in settled] or ["ml"]
        self.makers |= {kind: partial(draw, settled[asked[-1]], asked[-1]) for kind, draw in kinds.items()}
        for kind, draw in kinds.items():
            self.makers |= {f"{kind}.{name}": partial(draw, weights, name) for name, weights in settled.items()}
        self.usual = tuple(f"{kind}.{name}" for kind in list(kinds)[:1] for name in asked[-2:])


def line_figure(
    problem: ProblemRecord,
    values: Values,
    laws: Sequence[Distribution],
    variable: sp.Basic,
    weights: Array,
    criterion: str,
) -> Figure:
    """The laws of a scalar, which is the observation or a sufficient statistic, and the rule's regions on it."""
    numeric = numeric_laws(replace(problem, samples=None, index=None), values, tuple(laws))
    intervals = decision_intervals(numeric, weights)
    profile = of_laws(numeric, [start for start, _, _ in intervals[1:]])
    priors = as_numbers([problem.priors], values)[0] if criterion != "ml" and len(laws) > 2 else [1.0]
    weighted = np.ptp(priors) > 0
    caption = f"The regions of the {CRITERIA[criterion]} rule, with its errors shaded."
    return density_figure(problem, profile, intervals, variable, caption, priors=tuple(priors) if weighted else ())


def plane_figure(problem: ProblemRecord, values: Values, weights: Array, criterion: str) -> Figure:
    caption = f"The regions of the {CRITERIA[criterion]} rule."
    return region_figure(problem, numeric_laws(problem, values), weights, caption)
