"""A teacher's parts as plain text and as JSON: the words, the marks, and the results that each asks for."""

from collections.abc import Iterator
from typing import Any

from derive.cli.summary import decisions
from derive.model.parts import PLACEHOLDER, Latex, Story
from derive.model.problem import ProblemRecord
from derive.model.results import Result
from derive.parsing import to_text
from derive.parts.solved import SolvedPart


def plain(story: Story, problem: ProblemRecord) -> str:
    """On one line, with its mathematics between dollar signs."""

    def value(name: str) -> str:
        if (found := problem.shown_values.get(name)) is None:
            return name
        if (level := problem.in_decibels(name, found)) is not None:
            return f"{level:.10g} dB"
        short = not isinstance(found, tuple) and found.is_Rational and 10**7 % found.q == 0
        return f"{float(found):.12g}" if short else to_text(list(found) if isinstance(found, tuple) else found)

    runs = (
        run if isinstance(run, str) else f"${run.tex if isinstance(run, Latex) else to_text(run)}$" for run in story
    )
    return " ".join(PLACEHOLDER.sub(lambda found: value(found[1]), "".join(runs)).split())


def asked_results(solved: SolvedPart) -> dict[str, Result]:
    results = solved.results().items()
    return {name: one for name, one in results if solved.request.wants(name) or one.withheld or solved.is_whole(name)}


def described(solved: SolvedPart) -> dict[str, Any]:
    part = solved.part
    return {
        "letter": part.letter,
        "text": plain(part.text, part.problem),
        "points": None if part.points is None else float(part.points),
        "results": [f"{part.letter}.{name}" for name in asked_results(solved)],
        "rules": dict(rules(solved)),
        "answer": plain(part.answer, part.problem),
    }


def rules(solved: SolvedPart) -> Iterator[tuple[str, str]]:
    """Each threshold test that the part asks for, in words."""
    stated = decisions(solved.answers, solved.values)
    return (
        (word, stated[word[:-5]]) for word in solved.request.wanted if word.endswith(".rule") and word[:-5] in stated
    )
