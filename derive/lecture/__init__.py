"""One deck for the whole lecture, put together from the solved examples."""

from collections.abc import Mapping
from typing import Any

from derive.documents import render_deck
from derive.driver import solve
from derive.lecture.outline import EXAMPLES, TITLE, chapters
from derive.parsing import load
from derive.solution import Solution

__all__ = ["EXAMPLES", "lecture_deck"]


def lecture_deck(solutions: Mapping[str, Solution] | None = None, **options: Any) -> str:
    """The Beamer source. `solutions` holds the examples that are solved already, by name."""
    solved = {name: (solutions or {}).get(name) or solve(load(name)) for name in EXAMPLES}
    worked = {name: solution.worked(solution.problem.values) for name, solution in solved.items()}
    return render_deck(TITLE, chapters(worked), statements=False, **options)
