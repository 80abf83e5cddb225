"""The terms of Gaussian vectors and of complex Gaussians."""

from collections.abc import Sequence

import numpy as np
import sympy as sp
from sympy.polys.matrices import DomainMatrix

from derive.algebra import NoClosedForm, compact, log_of, vanishes
from derive.algebra.forms import common_factor, masked
from derive.derivation.recognising import squared_normals
from derive.derivation.terms import Term
from derive.derivation.work import Work
from derive.model.complex_parts import inner, is_complex, real_factor, rectangular, squared_size
from derive.model.distributions import ComplexNormal, GaussianVector, Named
from derive.model.families import NORMAL
from derive.model.measured import clears_to_long_integers
from derive.model.symbols import COMPLEX_X

ZERO, ONE = sp.S.Zero, sp.S.One
_LARGEST_EXACT = 8
"""Above this dimension, numeric matrices are worked in floating point."""
_MOST_SYMBOLS = 6
"""A covariance larger than 3 by 3 may hold this many symbols."""


def complex_term(laws: Sequence[ComplexNormal], work: Work) -> Term:
    sizes = [sp.Abs(COMPLEX_X - law.mean, evaluate=not is_complex(law.mean)) for law in laws]
    densities = [
        sp.exp(-(size**2) / law.variance) / (sp.pi * law.variance) for size, law in zip(sizes, laws, strict=True)
    ]
    which = {"single": work.problem.samples is not None, "component": None}
    work.note("densities", "densities", densities=tuple(densities), supports=(None, None), discrete=False, **which)
    square = compact(1 / laws[0].variance - 1 / laws[1].variance)
    term = _correlation(laws) if work.facts.settled_sign(square) == 0 else _distance(laws, square, work)
    result = work.neat(term.scale) * term.statistic + work.neat(term.offset)
    work.note("ratio", "log_ratio", numerator=densities[1], denominator=densities[0], result=result, **which)
    return term


def _correlation(laws: Sequence[ComplexNormal]) -> Term:
    """With one variance, only the part of x along the difference of the means matters."""
    (mean0, mean1), variance = (law.mean for law in laws), laws[0].variance
    length, direction = real_factor(mean1 - mean0)
    if direction.is_number:
        shorten, direction = real_factor(rectangular(direction))
        length *= shorten
    if direction.could_extract_minus_sign() and not direction.is_Add:
        length, direction = -length, -direction
    energy = squared_size(direction)
    offset = compact(squared_size(mean0) - squared_size(mean1)) / variance
    start = compact(inner(direction, mean0))
    parts = tuple(Named(NORMAL, (mean, energy * variance / 2)) for mean in (start, compact(start + length * energy)))
    return Term(compact(2 * length / variance), inner(direction, COMPLEX_X), offset, parts, "linear")


def _distance(laws: Sequence[ComplexNormal], square: sp.Expr, work: Work) -> Term:
    """With two variances, the contours of L are circles about one point."""
    (mean0, variance0), (mean1, variance1) = ((law.mean, law.variance) for law in laws)
    facts, gap = work.facts, compact(squared_size(sp.Mul(*real_factor(mean1 - mean0))))
    centre = compact((mean0 / variance0 - mean1 / variance1) / square)
    centre = centre if is_complex(centre) else work.neat(centre)
    offset = -gap / (variance1 - variance0) + log_of(variance0, facts) - log_of(variance1, facts)
    parts = tuple(
        squared_normals(sp.Integer(2), gap * (law.variance / (variance1 - variance0)) ** 2, law.variance / 2, facts)
        for law in laws
    )
    size = sp.Abs(COMPLEX_X - centre, evaluate=not is_complex(centre))
    return Term(square, size**2, offset, parts, "quadratic")


def vector_term(laws: Sequence[GaussianVector], components: Sequence[sp.Expr], work: Work) -> Term:
    work.note("densities", "gaussian_densities", laws=tuple(laws))
    if laws[0].covariance == laws[1].covariance:
        return _linear(laws, sp.Matrix(components), work)
    if len(components) > _LARGEST_EXACT:
        raise NoClosedForm("a quadratic form too long to read")
    return _quadratic(laws, sp.Matrix(components), work)


def inverse_of(covariance: sp.Matrix) -> tuple[sp.Matrix, sp.Expr]:
    """The inverse and the determinant."""
    if covariance.is_diagonal():
        return sp.diag(*(1 / entry for entry in covariance.diagonal())), sp.Mul(*covariance.diagonal())
    if covariance.rows > _LARGEST_EXACT or covariance.rows > 3 and len(covariance.free_symbols) > _MOST_SYMBOLS:
        raise NoClosedForm("the inverse of the covariance")
    # One masked sum gives all the entries' roots and functions the same stand-ins.
    marks = sp.symbols(f"entry:{len(covariance)}", cls=sp.Dummy)
    whole, parts = masked(sp.Add(*(mark * entry for mark, entry in zip(marks, covariance, strict=True))))
    rational = sp.Matrix(covariance.rows, covariance.cols, [whole.diff(mark) for mark in marks])
    adjugate, determinant = (matrix := DomainMatrix.from_Matrix(rational).to_field()).adj_det()
    determinant = plain(matrix.domain.to_sympy(determinant).xreplace(parts))
    return adjugate.to_Matrix().xreplace(parts).applyfunc(
        lambda entry: compact(plain(entry) / determinant)
    ), determinant


def plain(expr: sp.Expr) -> sp.Expr:
    """Compact, after products of roots have been multiplied out."""
    top, bottom = expr.as_numer_denom()
    return compact(sp.expand(top) / bottom)


def _product(*matrices: sp.Matrix) -> sp.Matrix:
    result = matrices[0]
    for matrix in matrices[1:]:
        result = (result * matrix).applyfunc(plain)
    return result


def _scale_of(weights: sp.Matrix, work: Work) -> sp.Expr:
    """The factor that is taken out of the weights, to leave the simplest statistic."""
    # The general form and the matched filter name their statistic, w'x, whatever the values.
    if "dimension" in work.problem.given or "matched" in work.problem.given and not weights.free_symbols:
        return ONE
    scale = common_factor([weight for weight in weights if weight != 0] or [ONE])
    if clears_to_long_integers(list(weights), scale):
        return ONE
    # Cases that differ only in the sign of a symbolic factor share one statistic.
    if work.facts.sign(scale) == -1 and (scale.is_number or (weights / scale).applyfunc(compact).free_symbols):
        return -scale
    return scale


def _linear(laws: Sequence[GaussianVector], data: sp.Matrix, work: Work) -> Term:
    mean0, mean1 = (sp.Matrix(law.mean) for law in laws)
    difference, precision = mean1 - mean0, None
    entries = laws[0].covariance
    if data.rows > _LARGEST_EXACT and not difference.free_symbols and all(e.is_number for row in entries for e in row):
        numbers = [[e.p / e.q if e.is_Rational else float(e) for e in row] for row in entries]
        weights = sp.Matrix(np.linalg.solve(numbers, np.array(difference, dtype=float)))
        scale, direction = ONE, weights
    else:
        precision = inverse_of(sp.Matrix(entries))[0]
        weights = _product(precision, difference)
        scale = _scale_of(weights, work)
        direction = (weights / scale).applyfunc(compact)
    if all(weight == 0 for weight in weights):
        return Term(ONE, ZERO, ZERO)
    start, gap = (plain(direction.dot(vector)) for vector in (mean0, difference))
    offset = compact(-scale * (start + gap / 2))
    shown = {"difference": difference, "precision": precision, "weights": weights, "offset": offset}
    work.note("ratio", "linear_discriminant", result=weights.dot(data) + offset, **shown)
    parts = tuple(Named(NORMAL, (mean, compact(gap / scale))) for mean in (start, compact(start + gap)))
    return Term(scale, direction.dot(data), offset, parts, "linear")


def _quadratic(laws: Sequence[GaussianVector], data: sp.Matrix, work: Work) -> Term:
    facts = work.facts
    means, covariances = [sp.Matrix(law.mean) for law in laws], [sp.Matrix(law.covariance) for law in laws]
    (precision0, determinant0), (precision1, determinant1) = map(inverse_of, covariances)
    matrix = (precision0 - precision1).applyfunc(plain)
    linear = (precision1 * means[1] - precision0 * means[0]).applyfunc(plain)
    distances = plain(means[0].dot(precision0 * means[0]) - means[1].dot(precision1 * means[1]))
    offset = (distances + log_of(determinant0, facts) - log_of(determinant1, facts)) / 2
    llr = _form(matrix / 2, data) + linear.dot(data) + work.neat(offset)
    work.note("ratio", "quadratic_discriminant", matrix=matrix, linear=linear, offset=work.neat(offset), result=llr)
    spreads = [_common_eigenvalue(matrix, covariance) for covariance in covariances]
    if spreads[0] is None or spreads[1] is None:
        return Term(ONE, llr, ZERO)
    centre = _product(covariances[0], linear / -spreads[0])
    if not all(map(vanishes, _product(matrix, centre) + linear)):
        return Term(ONE, llr, ZERO)
    # The form is a multiple of a chi-square. Its scale takes the sign that leaves the statistic positive.
    scale = common_factor([entry for entry in matrix if entry != 0])
    scale *= facts.settled_sign(compact(spreads[0] / scale))
    shape = (matrix / scale).applyfunc(compact)
    rank = plain((matrix * covariances[0]).trace() / spreads[0])
    parts = tuple(
        squared_normals(rank, plain(_form(shape, mean - centre)), compact(spread / scale), facts)
        for mean, spread in zip(means, spreads, strict=True)
    )
    statistic = _form(shape, data - centre)
    if rank == 1:
        row = next(row for row in range(shape.rows) if shape[row, row] != 0)
        statistic = shape[row, :].dot(data - centre) ** 2 / shape[row, row]
    return Term(scale / 2, statistic, offset + plain(linear.dot(centre)) / 2, parts, "quadratic")


def _form(matrix: sp.Matrix, vector: sp.Matrix) -> sp.Expr:
    pairs = ((i, j) for i in range(matrix.rows) for j in range(i + 1))
    return sp.Add(*(sp.Mul(1 + (i != j), matrix[i, j], vector[i], vector[j]) for i, j in pairs))


def _common_eigenvalue(matrix: sp.Matrix, covariance: sp.Matrix) -> sp.Expr | None:
    """The value that all the non-zero eigenvalues of `matrix * covariance` share, if they do."""
    twice = _product(matrix, covariance, matrix)
    value = next((compact(new / old) for new, old in zip(twice, matrix, strict=True) if old != 0), None)
    return value if value is not None and all(plain(entry) == 0 for entry in twice - value * matrix) else None
