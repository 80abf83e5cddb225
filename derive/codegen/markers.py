"""SymPy objects for what a module computes but mathematics does not write."""

from typing import Any

import sympy as sp
from sympy.core.symbol import Str


class LeastIndex(sp.Function):
    """The index of its least argument; of those that tie within rounding, the first."""


class Call(sp.Function):
    """`Call("module:name", ..)` calls that helper of `derive.numerics`; `Call("name", ..)`, one of the module's."""

    def __new__(cls, helper: Any, *arguments: Any, **options: Any) -> "Call":
        return super().__new__(cls, Str(str(helper)), *arguments, **options)


class Turn(sp.Function):
    """2 atan(z) / pi, which SymPy cannot take a sign out of."""


def is_constant(expr: sp.Basic) -> bool:
    """Whether it is a number that is worked out here, and not left to the module."""
    return bool(expr.is_number) and (expr.is_Atom or not expr.has(sp.Sum, Turn, Call, LeastIndex, sp.Piecewise))
