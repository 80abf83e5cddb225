"""The figures of a rule that chooses among several actions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from derive.codegen.laws import numeric_laws
from derive.figures.densities import density_figure
from derive.figures.naming import CRITERIA
from derive.figures.profiles import of_laws
from derive.figures.record import Array, Figure
from derive.model.costs import as_numbers
from derive.model.distributions import Distribution
from derive.model.problem import ProblemRecord, Values
from derive.numerics.decisions import decision_intervals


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
    priors = as_numbers([problem.priors], values)[0] if criterion != "ml" else [1.0]
    weighted = tuple(priors) if np.ptp(priors) > 0 else ()
    return density_figure(problem, profile, intervals, variable, f"the {CRITERIA[criterion]} rule", weights=weighted)
