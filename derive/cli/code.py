"""`derive code`."""

from typing import TYPE_CHECKING

from derive.cli.console import emit
from derive.cli.options import Force, Output, solved, takes_problem

if TYPE_CHECKING:
    from derive.parsing import Problem


@takes_problem
def code(problem: "Problem", output: Output = None, force: Force = False) -> None:
    """Write the test's functions as one NumPy and SciPy module."""
    emit(solved(problem).python(), output, force)
