"""Is a claimed result right? It is held against the verified solution, and then proved where algebra can."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from derive.answers import Answers
from derive.checking.claims import read_claim
from derive.checking.examining import Examiner
from derive.checking.symbols import respelt
from derive.checking.verdicts import Report, Verdict
from derive.driver import solve
from derive.errors import InputError, Unsupported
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

    @cache
    def examiner(letter: str) -> Examiner:
        theirs = solution.part(letter) if letter else solution
        theirs = _written_out(theirs) if theirs.problem.in_matrices else theirs
        own = statistic and parse_expression(respelt(statistic, theirs.problem), theirs.problem, "statistic")
        return Examiner(theirs, own or None, of_a_part=bool(letter))

    about = [_about_a_part(text, solution) for text in texts]
    read = [
        replace(read_claim(rest, examiner(letter).problem), text=text.strip())
        for text, (letter, rest) in zip(texts, about, strict=True)
    ]
    verdicts = (examiner(letter).verdict(claim) for (letter, _), claim in zip(about, read, strict=True))
    scope = "for the given vectors and matrices" * solution.problem.in_matrices
    return Report(tuple(replace(verdict, scope=verdict.scope or scope) for verdict in verdicts))


def _about_a_part(text: str, solution: Solution) -> tuple[str, str]:
    """The letter of the part that a claim names, if any, and the claim without it. `b = ..` is what (b) asks for."""
    found = re.fullmatch(r"\s*\(?([a-z])\)?(?:\.(.*)|\s*([=≈].*))", text, re.DOTALL)
    parts = {solved.part.letter: solved for solved in solution.parts()}
    if not (found and parts and (found[2] or found[1] in parts)):
        return "", text
    if found[2]:
        rules = [word for word in parts[found[1]].request.wanted if word.endswith(".rule")] if found[1] in parts else []
        return found[1], re.sub(r"^rule(?=\s*=)", rules[0] if len(rules) == 1 else "rule", found[2])
    if len(wanted := parts[found[1]].request.wanted) != 1:
        names = " or ".join(f"{found[1]}.{word}" for word in wanted)
        raise InputError(
            f"claim: part ({found[1]}) "
            + (f"asks for more than one thing. Name {names}." if wanted else "is answered in words")
        )
    return found[1], f"{wanted[0]} {found[3]}"


def _written_out(solution: Solution) -> Solution:
    """The problem with its values put in, since a claim cannot hold vectors and matrices."""
    analysis, _ = solution.analysis.instance(solution.problem.values)
    if analysis is solution.analysis:
        raise Unsupported("claims in matrices cannot be checked. Give the values, and claim a number.")
    return Solution(Answers(analysis, solution.answers.questions))
