"""What each kind of problem derives before any question is asked of it."""

from collections.abc import Callable, Sequence
from importlib import import_module

from derive.analysis.base import Analysis
from derive.model.problem import ProblemRecord

Route = Callable[[ProblemRecord], Analysis]

_HOMES = {
    "binary": "derive.analysis.binary",
    "composite": "derive.analysis.composite",
    "multiclass": "derive.analysis.multiclass",
    "table": "derive.analysis.table",
    "topic": "derive.analysis.topics",
}
"""Each is imported when a problem of its kind first comes."""


def kind_of(problem: ProblemRecord) -> str:
    if problem.topic is not None:
        return "topic"
    if problem.composite is not None:
        return "composite"
    if problem.classes is not None:
        return "multiclass"
    return {0: "table", 2: "binary"}.get(len(problem.hypotheses), "multiclass")


def routes(problem: ProblemRecord) -> Sequence[Route]:
    """The ways to analyse a problem, from the one with the most formulas to the one that needs no algebra."""
    if problem.classes is not None or problem.in_matrices:
        return import_module("derive.analysis.general").general_routes(problem)
    return import_module("derive.analysis.binary.random" if problem.draws else _HOMES[kind_of(problem)]).ROUTES
