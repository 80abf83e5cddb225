"""The one pipeline: analyse within a budget, verify, fall back if need be, and check each answer as it is asked for."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from derive.algebra import NoClosedForm, bounded
from derive.analysis import Analysis, kind_of, routes
from derive.answers import Answers
from derive.errors import InputError, Unsupported, VerificationError
from derive.model.precision import kept_precision
from derive.model.problem import ProblemRecord
from derive.questions import asked, questions_for
from derive.solution import Solution
from derive.stack import roomy

Progress = Callable[[str], None]


@roomy
@kept_precision()
def solve(problem: ProblemRecord, progress: Progress | None = None) -> Solution:
    """The verified solution of a problem. `progress` is told the name of each stage as it starts."""
    if not isinstance(problem, ProblemRecord):
        raise InputError("solve takes a problem: make one with derive.Problem(..) or derive.load(path).")
    problem = replace(problem, ask=asked(problem, kind_of(problem)))
    answer = partial(_answers, report=progress or (lambda stage: None))
    if problem.source is None:
        return Solution(answer(problem))
    from derive.parts.solution import SolutionInParts  # Most problems that a program solves have none.

    return SolutionInParts(problem, answer)


@roomy
@kept_precision()
def _answers(problem: ProblemRecord, report: Progress) -> Answers:
    analyses = _verified(problem, report)
    first = Answers(next(analyses), questions_for(kind_of(problem)))
    if failure := first.failure_at(problem.values):
        # A number that fails may come from a wrong formula, so the route without formulas gets its turn.
        with suppress(VerificationError, Unsupported):
            for analysis in analyses:
                if not (other := Answers(analysis, first.questions)).failure_at(problem.values):
                    analysis.method |= _withheld(failure)
                    return other
    return first


def _verified(problem: ProblemRecord, report: Progress) -> Iterator[Analysis]:
    """The analyses that finish within the budget and pass the check, the best first. Raises if there is none."""
    failure: Exception = Unsupported("the problem is too large to work out within the budget")
    for route in routes(problem):
        try:
            report("deriving")
            with bounded():
                analysis = route(problem)
            analysis.related = lambda other: next(_verified(other, lambda stage: None))
            report("generating code")
            analysis.module  # noqa: B018 (the first read writes and loads it)
            report("verifying")
            analysis.method["verification"] = analysis.verify()
        except NoClosedForm:
            continue
        except VerificationError as error:
            failure = error
            continue
        if isinstance(failure, VerificationError):
            analysis.method |= _withheld(failure)
        yield analysis
    raise failure


def _withheld(failure: Exception) -> dict[str, str]:
    return {"withheld": f"The formulas failed the check and are withheld: {failure}"}
