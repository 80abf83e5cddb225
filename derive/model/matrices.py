"""Formulas in named vectors and matrices, evaluated on NumPy arrays."""

from collections.abc import Callable, Mapping
from functools import reduce
from random import Random
from typing import Any

import numpy as np
import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

MATRIX_SCALARS = (MatrixElement, sp.Trace, sp.Determinant)
"""The kinds of number that are made of matrices."""


def array_of(expr: Any, scope: Mapping[str, Any], scalar: Callable[[sp.Expr], Any], dtype: type = float) -> Any:
    """The matrix, with a vector as a column. `scalar` gives the value of a factor or a size."""

    def value(part: Any) -> Any:
        if not part.is_Matrix:
            return scalar(part)
        if isinstance(part, sp.MatrixSymbol):
            found: Any = np.array(scope[part.name], dtype)
            return found.reshape(len(found), -1)
        if isinstance(part, sp.Identity | sp.ZeroMatrix | sp.OneMatrix):
            rows, columns = (int(scalar(size)) for size in part.shape)
            found = np.eye(rows, dtype=int) if part.is_Identity else np.full((rows, columns), not part.is_ZeroMatrix)
            return found.astype(int).astype(dtype)
        if isinstance(part, sp.Inverse):
            return np.linalg.inv(value(part.arg))
        parts = [value(one) for one in part.args]
        return parts[0].T if isinstance(part, sp.Transpose) else reduce(np.add if part.is_MatAdd else np.dot, parts)

    return value(expr)


def matrix_scalar(expr: Any, scope: Mapping[str, Any], scalar: Callable[[sp.Expr], Any]) -> Any:
    """The value of one of `MATRIX_SCALARS`, in floats."""
    matrix = array_of(expr.args[0], scope, lambda part: float(scalar(part)))
    return np.linalg.det(matrix) if isinstance(expr, sp.Determinant) else np.trace(matrix)


def drawn_array(axes: int, size: int, random: Random) -> tuple[Any, ...]:
    """A vector, or a positive definite matrix, of short fractions."""
    entries = np.array([random.choice((-3, -2, -1, 1, 2, 3, 4)) for _ in range(size * size)]).reshape(size, size)
    if axes == 1:
        return tuple(sp.Rational(int(entry), 4) for entry in entries[0])
    return tuple(tuple(sp.Rational(int(entry), 8) for entry in row) for row in entries @ entries.T + 8 * np.eye(size))
