"""Problems in general form: Gaussian vectors of any dimension, and any number of classes with one law."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.model.distributions import Distribution
from derive.model.symbols import parameter

CLASS_NUMBER = parameter("i")


class unit(sp.Function):  # noqa: N801 (as it is typed)
    """The unit vector of a class, while the number of classes is left open."""

    is_real = True

    def _latex(self, printer: Any) -> str:
        return rf"\mathbf{{e}}_{{{printer._print(self.args[0])}}}"


class VectorName(sp.Symbol):
    """A parameter whose value is a vector. Formulas hold a MatrixSymbol of the same name."""

    axes = 1


class MatrixName(sp.Symbol):
    axes = 2


@dataclass(frozen=True)
class MatrixNormal(Distribution):
    """A Gaussian vector whose mean and covariance are sums of multiples of named arrays."""

    mean: sp.MatrixExpr
    covariance: sp.MatrixExpr
    discrete = complex = False

    @property
    def dimension(self) -> Any:
        return self.mean.rows


@dataclass(frozen=True)
class AnyClasses:
    """The key `classes`. The problem's hypotheses are this law at each class number, for the given count."""

    count: sp.Expr
    law: Distribution
    """In `CLASS_NUMBER` and the count."""
    keys: Mapping[str, Any] = field(compare=False)
    """Those of the problem, from which it is read again for another count."""


def inner(left: sp.MatrixExpr, covariance: sp.MatrixExpr, right: sp.MatrixExpr) -> sp.Expr:
    """The number left' covariance^-1 right, with its brackets kept and its scalar factors outside."""
    if left.is_ZeroMatrix or right.is_ZeroMatrix:
        return sp.S.Zero
    (a, left), (c, covariance), (b, right) = map(scalar_apart, (left, covariance, right))
    middle = () if covariance.is_Identity else (sp.Inverse(covariance),)
    return a * b / c * MatrixElement(sp.MatMul(sp.Transpose(left), *middle, right), 0, 0)


def scalar_apart(matrix: sp.MatrixExpr) -> tuple[sp.Expr, sp.MatrixExpr]:
    factor, parts = matrix.as_coeff_matrices() if matrix.is_MatMul else (sp.S.One, [matrix])
    return factor, parts[0] if len(parts) == 1 else sp.MatMul(*parts)
