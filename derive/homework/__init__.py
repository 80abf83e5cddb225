"""Homework sets: each student's sheet and key, and a table of everyone's answers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from derive.documents import body, layout
from derive.homework.answers import answer_row, answer_table, as_text
from derive.homework.roster import Student, read_roster
from derive.homework.variants import Variant, Variants
from derive.model.steps import Worked
from derive.solution import Solution

__all__ = ["homework_files", "read_roster"]

DEFAULT_POINTS = 10


def homework_files(
    solutions: Sequence[Solution],
    students: Iterable[Student],
    seed: str,
    *,
    title: str = "Homework",
    notation: str | None = None,
    templates: Path | None = None,
) -> dict[str, str]:
    """The text of each file by its relative path."""
    repeats: Counter[str] = Counter()
    pools = []
    for solution in solutions:
        name = solution.problem.name
        repeats[name] += 1
        pools.append(Variants(solution, name if repeats[name] == 1 else f"{name} {repeats[name]}"))
    written: dict[Variant, dict[str, Any]] = {}
    files, rows = {}, []
    for student in students:
        questions = []
        for number, pool in enumerate(pools, 1):
            variant = pool.draw(seed, student.key)
            if variant not in written:
                written[variant] = _question(pool.solution, variant, notation=notation, templates=templates)
            questions.append(written[variant])
            who = {"student": as_text(student.name), "id": as_text(student.id)}
            which = {"question": str(number), "problem": as_text(pool.label)}
            rows.append(who | which | answer_row(pool.solution, variant.values, variant.numbers))
        # A sheet's template never sees the solutions, so a course's own cannot leak them either.
        blank = [question | {"solution": None} for question in questions]
        for folder, shown in (("sheets", blank), ("keys", questions)):
            context = {"title": title, "student": student, "questions": shown, "key": shown is questions}
            files[f"{folder}/{student.stem}.tex"] = layout("homework.tex.j2", templates, **context)
    return files | {"answers.csv": answer_table(rows)}


def _question(solution: Solution, variant: Variant, **options: Any) -> dict[str, Any]:
    worked = solution.worked(variant.values, figures=False)
    problem = worked.problem
    stated = Worked(problem, (), worked.assumptions)
    marks = [part.points for part in problem.parts if part.points is not None]
    return {
        "title": problem.title,
        "points": float(problem.points if problem.points is not None else sum(marks) if marks else DEFAULT_POINTS),
        "question": (question := body(stated, "question", **options)),
        "statement": body(stated, "statement", **options) if problem.parts else question,
        "solution": body(worked, "solution", width=410, **options),
    }
