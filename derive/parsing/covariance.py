"""Checks that a matrix is a covariance."""

import numpy as np
import sympy as sp
from sympy.polys.matrices import DomainMatrix

from derive import limits
from derive.algebra import vanishes
from derive.errors import InputError
from derive.parsing.assumptions import Assumptions

Matrix = tuple[tuple[sp.Expr, ...], ...]

_NOT_DEFINITE = "the covariance must be positive definite"
_LARGEST_EXACT = 12
_ROUNDING = 1e-13


def checked_covariance(rows: Matrix, size: int, assumptions: Assumptions) -> Matrix:
    """The matrix, with differences between its triangles that are mere rounding taken out."""
    if len(rows) != size or any(len(row) != size for row in rows):
        raise InputError(f"the mean has {size} components, so the covariance needs {size} rows of {size} entries")
    for i in range(size):
        assumptions.need_positive(rows[i][i], "the covariance must be positive definite, so a variance", spread=True)
        for j in range(i):
            if rows[i][j] != rows[j][i] and not _agree(rows[i][j], rows[j][i], rows[i][i] * rows[j][j]):
                raise InputError(f"the covariance must be symmetric, but its entries [{i}][{j}] and [{j}][{i}] differ")
    rows = tuple(tuple(rows[min(i, j)][max(i, j)] for j in range(size)) for i in range(size))
    _check_definite(rows, assumptions)
    return rows


def _check_definite(rows: Matrix, assumptions: Assumptions) -> None:
    size, entries = len(rows), {entry for row in rows for entry in row}
    symbols = {symbol for entry in entries for symbol in entry.free_symbols}
    if not symbols:
        _check_numbers(rows)
    elif all(rows[i][j] == 0 for i in range(size) for j in range(i)):
        return
    elif all((entry / rows[0][0]).is_number for entry in entries):
        _check_numbers(tuple(tuple(entry / rows[0][0] for entry in row) for row in rows))
    elif not any(size <= most and len(symbols) <= count for most, count in limits.SYMBOLIC_DIMENSION.items()):
        allowed = " or ".join(f"{most} rows with {count}" for most, count in limits.SYMBOLIC_DIMENSION.items())
        raise InputError(f"this covariance is too large to keep symbolic: the limit is {allowed} parameters")
    else:
        for minor in _leading_minors(rows):
            try:
                assumptions.need_positive(minor, "each leading minor")
            except InputError as error:
                raise InputError(f"{_NOT_DEFINITE}: {error}") from None


def _agree(left: sp.Expr, right: sp.Expr, variances: sp.Expr) -> bool:
    if left.is_Rational and right.is_Rational and variances.is_Rational:
        return bool((left - right) ** 2 < variances * _ROUNDING**2)
    return vanishes(left - right)


def _leading_minors(rows: Matrix) -> list[sp.Expr]:
    matrix = DomainMatrix.from_Matrix(sp.Matrix(rows))
    return [matrix.domain.to_sympy(matrix[:size, :size].det()) for size in range(2, len(rows) + 1)]


def _check_numbers(rows: Matrix) -> None:
    matrix = np.array([[entry.p / entry.q if entry.is_Rational else float(entry) for entry in row] for row in rows])
    deviations = np.sqrt(matrix.diagonal())
    with np.errstate(over="ignore"):
        correlations = np.clip(matrix / deviations / deviations[:, None], -2, 2)
    least = np.linalg.eigvalsh(correlations)[0]
    if least > _ROUNDING:
        return
    exact = least > -_ROUNDING and len(rows) <= _LARGEST_EXACT
    if not (exact and all(minor > 0 for minor in _leading_minors(rows))):
        cause = "it has a negative eigenvalue" if least < -_ROUNDING else "it is singular: drop a redundant component"
        raise InputError(f"{_NOT_DEFINITE}, but {cause}")
