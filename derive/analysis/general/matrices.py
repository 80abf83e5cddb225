"""The discriminants and the divergences of Gaussian vectors, in matrices."""

from collections.abc import Sequence

import sympy as sp

from derive.model.general import MatrixNormal, inner, scalar_apart
from derive.model.results import Formulas


def data_vector(law: MatrixNormal) -> sp.MatrixSymbol:
    return sp.MatrixSymbol("x", law.dimension, 1)


def difference(left: sp.MatrixExpr, right: sp.MatrixExpr) -> sp.MatrixExpr:
    return (left - right).doit().expand().doit()


def log_determinant(covariance: sp.MatrixExpr) -> sp.Expr:
    factor, matrix = scalar_apart(covariance)
    return matrix.rows * sp.log(factor) + (0 if matrix.is_Identity else sp.log(sp.Determinant(matrix)))


def discriminant(law: MatrixNormal, common: bool) -> sp.Expr:
    """The log density without what all classes share, which under a common covariance is its quadratic term too."""
    x, mean, covariance = data_vector(law), law.mean, law.covariance
    if common:
        return inner(mean, covariance, x) - inner(mean, covariance, mean) / 2
    return -inner(difference(x, mean), covariance, difference(x, mean)) / 2 - log_determinant(covariance) / 2


def weights(laws: Sequence[MatrixNormal]) -> sp.MatrixExpr:
    """The w of the linear discriminant."""
    (top, step), (bottom, covariance) = map(scalar_apart, (difference(laws[1].mean, laws[0].mean), laws[0].covariance))
    factors = [*[top / bottom] * (top != bottom), *[sp.Inverse(covariance)] * (not covariance.is_Identity), step]
    return sp.MatMul(*factors) if len(factors) > 1 else step


def _trace_of_ratio(top: sp.MatrixExpr, bottom: sp.MatrixExpr) -> sp.Expr:
    (a, top), (b, bottom) = scalar_apart(top), scalar_apart(bottom)
    factors = [*[sp.Inverse(bottom)] * (not bottom.is_Identity), *[top] * (not top.is_Identity)]
    return a / b * (top.rows if top == bottom else sp.Trace(sp.MatMul(*factors) if len(factors) > 1 else factors[0]))


def bounds(laws: Sequence[MatrixNormal], priors: Sequence[sp.Expr], count: sp.Expr, s: sp.Symbol) -> Formulas:
    """For `count` samples of two laws whose covariances differ."""
    step, covariances = difference(laws[1].mean, laws[0].mean), [law.covariance for law in laws]
    sizes = [log_determinant(covariance) for covariance in covariances]

    def mu(s: sp.Expr) -> sp.Expr:
        blend = (
            sp.MatMul(s, sp.MatAdd(*covariances))
            if s == sp.S.Half
            else sp.MatAdd(s * covariances[0], (1 - s) * covariances[1])
        )
        spread = sp.log(sp.Determinant(blend)) - s * sizes[0] - (1 - s) * sizes[1]
        return -s * (1 - s) * inner(step, blend, step) / 2 - spread / 2

    found = {}
    for name, own, other in (("kl.01", 0, 1), ("kl.10", 1, 0)):
        spread = _trace_of_ratio(covariances[own], covariances[other]) - step.rows + sizes[other] - sizes[own]
        found[name] = sp.Mul(count / 2, spread + inner(step, covariances[other], step), evaluate=False)
    found["bhattacharyya.distance"] = distance = -count * mu(sp.S.Half)
    found["bhattacharyya.bound"] = sp.sqrt(priors[0] * priors[1]) * sp.exp(-distance, evaluate=False)
    return found | {"chernoff.mu": count * mu(s)}
