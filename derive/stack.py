"""Room on the interpreter's stack for deep recursion.

CPython keeps its frames in blocks of 16 kB, and gives a block back to the system as soon as it is empty. Recursion that
goes to and fro across the end of one, as SymPy's does, then spends a seventh of its time mapping memory.
"""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def roomy(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The function, called from a frame so large that it gets a block with as much again to spare."""

    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return function(*arguments, **keywords)

    call.__code__ = call.__code__.replace(co_stacksize=2**16)
    return wraps(function)(call)
