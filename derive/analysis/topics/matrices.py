"""Derivations in matrices: least squares, and the estimators and log-odds of Gaussian vectors."""

from dataclasses import dataclass
from functools import cache

import sympy as sp
from sympy import MatAdd, MatMul, MatrixExpr, MatrixSymbol, Trace

from derive.model.steps import Section, Step, step
from derive.model.symbols import parameter

COUNT, DEGREE, SIGMA = map(parameter, ("n", "d", "sigma"))
_ROWS, _TERMS = sp.symbols("n p", integer=True)

DESIGN, BASIS = MatrixSymbol("Phi", _ROWS, _TERMS), MatrixSymbol("phi", _TERMS, 1)
TARGETS, SIGNAL, _NOISE = (MatrixSymbol(name, _ROWS, 1) for name in "yfw")
GRAM = MatrixSymbol("G", _TERMS, _TERMS)


def _expanded(expr: MatrixExpr) -> MatrixExpr:
    return expr.doit().expand().doit()


def _with_gram(expr: MatrixExpr) -> MatrixExpr:
    """The expression multiplied out, with the symmetric G for each product of the design with itself."""

    def joined(product: MatrixExpr) -> MatrixExpr:
        factors: list[MatrixExpr] = []
        for factor in MatMul.make_args(product):
            factors[-1:] = [GRAM] if factors[-1:] == [DESIGN.T] and factor == DESIGN else [*factors[-1:], factor]
        return MatMul(*factors).doit()

    expr = _expanded(_expanded(expr).xreplace({GRAM.T: GRAM, GRAM.I.T: GRAM.I}))
    return MatAdd(*map(joined, MatAdd.make_args(expr))).doit()


def _split(expr: MatrixExpr, vector: MatrixSymbol) -> tuple[MatrixExpr, MatrixExpr]:
    """The a and B of an expression a + B v that is linear in the vector v."""
    terms = MatAdd.make_args(_expanded(expr))
    unit = sp.Identity(vector.rows)
    slopes = [MatMul(*MatMul.make_args(term)[:-1], unit) for term in terms if term.has(vector)]
    rest = MatAdd(sp.ZeroMatrix(*expr.shape), *(term for term in terms if not term.has(vector)))
    return rest.doit(), MatAdd(*slopes).doit()


def _root(expr: MatrixExpr, vector: MatrixSymbol) -> MatrixExpr:
    constant, slope = _split(expr, vector)
    return _expanded(-slope.inverse() * constant)


def _trace(expr: MatrixExpr) -> sp.Expr:
    """The trace of a sum of products, each turned round until its factors cancel."""
    total = sp.S.Zero
    for term in MatAdd.make_args(_with_gram(expr)):
        weight, product = term.as_coeff_mmul()
        total += weight * Trace(_with_gram(MatMul(*product.args[1:], product.args[0]))).doit()
    return total.xreplace({_ROWS: COUNT, _TERMS: DEGREE + 1})


@dataclass(frozen=True)
class LeastSquares:
    prediction: MatrixExpr
    """At a point whose basis functions are `BASIS`, from the `TARGETS`."""
    mean: MatrixExpr
    variance: MatrixExpr
    misfit: MatrixExpr
    """The mean of the residuals at the design points."""
    training_noise: sp.Expr
    """The part of the expected training error that is due to the noise."""
    design_variance: sp.Expr
    """The variance of the fit, averaged over the design points."""
    sections: tuple[Section, ...]


@cache
def least_squares() -> LeastSquares:
    """White noise w of variance s^2 gives a + B w the mean a and the total variance s^2 tr(B B')."""
    theta = MatrixSymbol("theta", _TERMS, 1)
    residual = TARGETS - DESIGN * theta
    gradient = _with_gram((residual.T * residual).diff(theta))
    estimator = _root(gradient, theta)
    noisy = estimator.xreplace({TARGETS: SIGNAL + _NOISE})
    mean, gain = _split(BASIS.T * noisy, _NOISE)
    variance = SIGMA**2 * _with_gram(gain * gain.T)
    misfit, leak = _split(SIGNAL + _NOISE - DESIGN * noisy, _NOISE)
    _, hat = _split(DESIGN * noisy, _NOISE)
    freedom, used = _trace(leak * leak.T), _trace(hat * hat.T)
    training, spread = SIGMA**2 * freedom / COUNT, SIGMA**2 * used / COUNT
    bias, noise, wobble = map(parameter, ("beta", "w", "e"))
    moments = {noise**2: SIGMA**2, wobble**2: parameter("V")}
    square = sp.expand((noise - bias - wobble) ** 2)
    expected = square.xreplace(moments).xreplace({noise: 0, wobble: 0})
    sections = (
        Section("least_squares", (step("normal_equations", gradient=gradient, estimator=estimator),)),
        Section("bias_variance", (step("fit_moments", mean=mean, gain=gain, variance=variance, spread=spread),)),
        Section("training_error", (step("training_error", hat=hat, freedom=freedom, noise=training),)),
        Section("test_error", (step("test_error", expected=expected, gap=_gap(spread, training)),)),
    )
    return LeastSquares(BASIS.T * estimator, mean, variance, misfit, training, spread, sections)


def _gap(variance: sp.Expr, training: sp.Expr) -> sp.Expr:
    """How far the error on new targets at the design points exceeds the training error."""
    return sp.factor(SIGMA**2 + variance - training)


_POINT, _MEAN, _GAP = (MatrixSymbol(name, _TERMS, 1) for name in ("x", "mu", "r"))
_PRECISION = MatrixSymbol("Lambda", _TERMS, _TERMS)


def _exponent(gap: MatrixExpr) -> MatrixExpr:
    return -gap.T * _PRECISION * gap / 2


def _symmetric(expr: MatrixExpr) -> MatrixExpr:
    return _expanded(_expanded(expr).xreplace({_PRECISION.T: _PRECISION}))


def gaussian_estimators(common: bool) -> Step:
    """Each score is linear in one unknown, so that its estimator is the average of one observation's root."""
    by_mean = _symmetric(-_exponent(_GAP).diff(_GAP))
    covariance = MatrixSymbol("Sigma", _TERMS, _TERMS)
    # By Jacobi's formula, the derivative of ln det of the precision is its inverse, the covariance.
    by_precision = covariance / 2 + _exponent(_GAP).diff(_PRECISION)
    mean = _root(by_mean.xreplace({_GAP: _POINT - _MEAN}), _MEAN)
    scatter = _root(by_precision, covariance)
    data = {"by_mean": by_mean, "by_precision": by_precision, "mean": mean, "scatter": scatter}
    return step("gaussian_estimators", common=common, **data)


def gaussian_weights() -> Step:
    """The gradient of the log-likelihood ratio, and its value at the origin, under a common covariance."""
    first, second = (MatrixSymbol(f"mu_{index}", _TERMS, 1) for index in range(2))
    ratio = _exponent(_POINT - second) - _exponent(_POINT - first)
    offset = _expanded(ratio.xreplace({_POINT: sp.ZeroMatrix(_TERMS, 1)}))
    return step("gaussian_weights", slope=_symmetric(ratio.diff(_POINT)), offset=offset)
