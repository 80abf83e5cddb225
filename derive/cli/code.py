"""`derive code`."""

from typing import TYPE_CHECKING, Annotated

import typer

from derive.cli.console import emit
from derive.cli.options import Force, Output, solved, takes_problem

if TYPE_CHECKING:
    from derive.parsing import Problem

Only = Annotated[
    list[str] | None,
    typer.Option(metavar="NAMES", help='Keep these functions and what they need, such as "llr,decide".'),
]
Target = Annotated[
    str,
    typer.Option("--target", metavar="NAME", help="numpy (checked and fast), plain (to read) or numba (the fastest)."),
]


@takes_problem
def code(
    problem: "Problem", only: Only = None, target: Target = "numpy", output: Output = None, force: Force = False
) -> None:
    """Write the test's functions as one Python module."""
    emit(solved(problem).python(only=only, target=target), output, force)
