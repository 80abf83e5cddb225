"""The labels of classes, actions and criteria."""

from collections.abc import Iterable

import numpy as np
import sympy as sp

from derive.figures.record import Math, Run
from derive.model.problem import ProblemRecord, Values

CRITERIA = {
    "ml": "ML",
    "map": "MAP",
    "bayes": "Bayes",
    "minimax": "minimax",
    "neyman_pearson": "Neyman\N{EN DASH}Pearson",
}


def class_label(problem: ProblemRecord, number: int) -> Run:
    return problem.names[number] if problem.names else Math(f"<H{number}>")


def action_label(problem: ProblemRecord, number: int) -> Run:
    count = len(problem.hypotheses)
    if number < len(problem.actions):
        return problem.actions[number]
    if number < count:
        return class_label(problem, number)
    return "reject" if len(problem.costs) == count + 1 else f"action {number}"


def observed_point(problem: ProblemRecord) -> tuple[float, ...]:
    """The coordinates of a single observation, if there is one in numbers."""
    seen = problem.observed if "observed" in problem.ask else None
    entries = [] if seen is None or problem.samples is not None else list(seen) if np.iterable(seen) else [seen]
    try:
        points = [complex(entry) for entry in entries]
    except TypeError:
        return ()
    circular = problem.hypotheses[0].complex
    return tuple(part for point in points for part in (point.real, point.imag)[: 1 + circular])


def drawn_for(problem: ProblemRecord, values: Values, symbols: Iterable[sp.Symbol]) -> tuple[Run, ...]:
    """The end of a caption: the values of those of these parameters that are real numbers."""
    runs: list[Run] = []
    for symbol in symbols:
        if isinstance(value := values.get(str(symbol)), sp.Expr) and value.is_real:
            level = problem.in_decibels(symbol, float(value))
            short = (
                Math(digits) if "e" not in (digits := f"{float(value):g}") and sp.Rational(digits) == value else value
            )
            runs += [", ", symbol, Math("{} = {}"), *([short] if level is None else [Math(f"{level:.4g}"), " dB"])]
    return (" for ", *runs[1:], ".") if runs else (".",)
