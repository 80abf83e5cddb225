"""`derive solve`."""

from typing import TYPE_CHECKING, Annotated

import typer

from derive.cli.console import emit, working
from derive.cli.options import Force, Output, solved, takes_problem

if TYPE_CHECKING:
    from derive.parsing import Problem


@takes_problem
def solve(
    problem: "Problem",
    json: Annotated[bool, typer.Option("--json", help="Print formulas, numbers and method as JSON.")] = False,
    all: Annotated[bool, typer.Option("--all", help="Print every formula and number, and the method.")] = False,
    output: Output = None,
    force: Force = False,
) -> None:
    """Print what the problem asks: the test, which side decides H1, and its numbers."""
    from derive.cli.answer import as_json, as_text

    solution = solved(problem)
    with working("Working out the numbers"):
        answer = as_json(solution) if json else as_text(solution, everything=all)
    emit(answer, output, force)
