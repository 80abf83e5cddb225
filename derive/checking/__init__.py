"""Is a claimed result right? It is held against the verified solution, and then proved where algebra can."""

from collections.abc import Iterable

from derive.checking.claims import read_claim
from derive.checking.examining import Examiner
from derive.checking.verdicts import Report, Verdict
from derive.driver import solve
from derive.errors import InputError
from derive.model.problem import ProblemRecord
from derive.parsing import parse_expression
from derive.solution import Solution

__all__ = ["Report", "Verdict", "check"]


def check(problem: ProblemRecord | Solution, *claims: str | Iterable[str], statistic: str | None = None) -> Report:
    """A verdict on each claim, such as "pd = Q((t - A)/sigma)". The report is true if all are right.

    `statistic` is what the claims' threshold is compared with, such as "mean(x)", if that is not our statistic.
    """
    texts = [text for claim in claims for text in ([claim] if isinstance(claim, str) else claim)]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InputError('give at least one claim, as text such as "pd = Q((t - A)/sigma)"')
    solution = problem if isinstance(problem, Solution) else solve(problem)
    read = [read_claim(text, solution.problem) for text in texts]
    examiner = Examiner(solution, statistic and parse_expression(statistic, solution.problem, "statistic") or None)
    return Report(tuple(map(examiner.verdict, read)))
