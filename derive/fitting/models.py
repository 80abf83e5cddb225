"""The fitted laws of the classes: Gaussian vectors, or independent features of one family."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp
from scipy import linalg

from derive.algebra import terms_in
from derive.errors import InputError
from derive.estimation import likelihood
from derive.estimation.search import NoMaximum
from derive.estimation.univariate import Arguments, estimate, generic, log_density
from derive.fitting.data import Data, Floats
from derive.model.families import NORMAL, Family
from derive.model.symbols import DATA, X

COVARIANCES = ("separate", "common", "diagonal")

LinearForm = tuple[tuple[sp.Expr, ...], Floats]
"""Terms in the features, of which the first is 1, and their weights in each class's log density, one class a row."""


def number(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


@np.vectorize
def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _row(values: Floats) -> str:
    return f"[{', '.join(map(number, values))}]"


def feature_symbols(count: int) -> list[sp.Expr]:
    return [X] if count == 1 else [DATA[place] for place in range(count)]


@dataclass(frozen=True, eq=False)
class GaussianClasses:
    means: Floats
    covariances: Floats
    common: bool

    def log_densities(self, x: Floats) -> Floats:
        columns = []
        for mean, covariance in zip(self.means, self.covariances, strict=True):
            root = np.linalg.cholesky(covariance)
            white = linalg.solve_triangular(root, (x - mean).T, lower=True, check_finite=False)
            scale = np.log(np.diag(root) * np.sqrt(2 * np.pi)).sum()
            columns.append(-np.einsum("jk,jk->k", white, white) / 2 - scale)
        return np.column_stack(columns)

    def rounded(self, digits: int) -> "GaussianClasses":
        return replace(self, means=_rounded(self.means, digits), covariances=_rounded(self.covariances, digits))

    def hypotheses(self) -> list[str]:
        pairs = zip(self.means, self.covariances, strict=True)
        if self.means.shape[1] == 1:
            return [f"N({number(mean.item())}, {number(variance.item())})" for mean, variance in pairs]
        between = ",\n   "
        return [f"N({_row(mean)},\n  [{between.join(map(_row, covariance))}])" for mean, covariance in pairs]

    def linear_form(self, most: int) -> LinearForm | None:
        size = self.means.shape[1]
        if size + (0 if self.common else size * (size + 1) // 2) > most:
            return None
        pairs = [] if self.common else list(combinations_with_replacement(range(size), 2))
        rows = []
        at_origin = self.log_densities(np.zeros((1, size)))[0]
        for constant, mean, precision in zip(at_origin, self.means, np.linalg.inv(self.covariances), strict=True):
            rows.append([constant, *precision @ mean, *(-precision[i, j] / (1 + (i == j)) for i, j in pairs)])
        x = feature_symbols(size)
        return (sp.S.One, *x, *(x[i] * x[j] for i, j in pairs)), np.array(rows)


@dataclass(frozen=True, eq=False)
class IndependentClasses:
    family: Family
    arguments: tuple[tuple[Arguments, ...], ...]
    """For each class, those of each feature."""
    known: frozenset[str]

    def log_densities(self, x: Floats) -> Floats:
        return np.column_stack(
            [sum(log_density(self.family, x[:, j], found) for j, found in enumerate(row)) for row in self.arguments]
        )

    def rounded(self, digits: int) -> "IndependentClasses":
        def short(found: Arguments) -> Arguments:
            exact = {*self.known, *self.family.whole}
            return {name: value if name in exact else float(_rounded(value, digits)) for name, value in found.items()}

        return replace(self, arguments=tuple(tuple(map(short, row)) for row in self.arguments))

    def hypotheses(self) -> list[str]:
        laws = [[self._text(found) for found in row] for row in self.arguments]
        between = ",\n  "
        return [row[0] if len(row) == 1 else f"Independent([\n  {between.join(row)}])" for row in laws]

    def _text(self, arguments: Arguments) -> str:
        return f"{self.family.name}({', '.join(f'{name}={number(value)}' for name, value in arguments.items())})"

    def linear_form(self, most: int) -> LinearForm | None:
        """It exists where the classes share a support, and differ only in the weights of fixed terms."""
        law, facts = generic(self.family)
        letters = dict(zip(self.family.parameters, law.arguments, strict=True))
        free = [letter for name, letter in letters.items() if name not in self.known]
        parts = terms_in(likelihood.log_density(law, facts), X)
        parts = {term: weight for term, weight in parts.items() if term.has(*free) or weight.has(*free)}
        constant = parts.pop(sp.S.One, sp.S.Zero)
        size = len(self.arguments[0])
        if any(part.has(*free) for part in (*parts, *self.family.support(*law.arguments))) or len(parts) * size > most:
            return None
        rows = []
        for row in self.arguments:
            values = [{letters[name]: sp.Float(value) for name, value in found.items()} for found in row]
            weights = [weight.subs(at) for weight in parts.values() for at in values]
            rows.append([sum(constant.subs(at) for at in values), *weights])
        terms = (term.subs(values[0]).xreplace({X: x}) for term in parts for x in feature_symbols(size))
        return (sp.S.One, *terms), np.array(rows, dtype=float)


Model = GaussianClasses | IndependentClasses


def shortened(model: Model, data: Data) -> Model:
    """The model in six figures, or in as many more as keep its densities at the data to a part in a thousand.

    More are needed where a mean dwarfs its spread, features are nearly collinear, or a row lies on a support's edge.
    """
    members = [data.x[data.y == index] for index in range(len(data.classes))]
    step = 1 + len(data.y) // 500
    rows = np.vstack([x[np.r_[0 : len(x) : step, x.argmin(axis=0), x.argmax(axis=0)]] for x in members])
    exact = model.log_densities(rows)
    for digits in range(6, 17):
        short = model.rounded(digits)
        with suppress(np.linalg.LinAlgError):
            if np.allclose(short.log_densities(rows), exact, rtol=1e-5, atol=1e-3):
                return short
    return model


def fit_model(data: Data, family: Family, covariance: str | None, known: Mapping[str, float]) -> Model:
    if covariance not in (None, *COVARIANCES):
        raise InputError(f"The covariance must be one of {', '.join(COVARIANCES)}, not {covariance!r}.")
    if family is NORMAL and not known and covariance != "diagonal":
        return _fit_gaussians(data, common=covariance == "common")
    if covariance == "common" or covariance == "separate" and family is NORMAL and len(data.features) > 1:
        raise InputError(f"A {covariance} covariance needs the Normal family, with no parameter known.")
    arguments = []
    for index, name in enumerate(data.classes):
        row = []
        for feature, column in zip(data.features, data.x[data.y == index].T, strict=True):
            try:
                row.append(estimate(family, np.ascontiguousarray(column), known))
            except InputError as error:
                mend = ""
                if isinstance(error, NoMaximum):
                    mend = f" Fix it with --known {error.name}=VALUE, or choose another family."
                raise InputError(f"Cannot fit {feature!r} in the class {name!r}: {error}.{mend}") from error
        arguments.append(tuple(row))
    return IndependentClasses(family, tuple(arguments), frozenset(known))


def _fit_gaussians(data: Data, *, common: bool) -> GaussianClasses:
    means, scatters = [], []
    with np.errstate(all="ignore"):
        for index in range(len(data.classes)):
            columns = np.ascontiguousarray(data.x[data.y == index].T)  # NumPy sums pairwise along this axis alone.
            means.append(columns.mean(axis=1))
            residuals = (columns - means[-1][:, None]) * (np.ptp(columns, axis=1, keepdims=True) > 0)
            scatters.append(residuals @ residuals.T)
    if common:
        covariances = np.array([sum(scatters) / len(data.y)] * len(means))
        _require_regular(covariances[0], data, "within each class", len(data.y) - len(means))
    else:
        covariances = np.array(scatters) / data.counts[:, None, None]
        for name, count, covariance in zip(data.classes, data.counts, covariances, strict=True):
            _require_regular(covariance, data, f"in the class {name!r}", count - 1)
    return GaussianClasses(np.array(means), covariances, common)


def _require_regular(covariance: Floats, data: Data, where: str, freedom: int) -> None:
    spreads = np.sqrt(np.diag(covariance))
    if not np.isfinite(covariance).all():
        raise InputError("The numbers are too large to square. Change their unit.")
    if not spreads.all():
        raise InputError(f"{data.features[spreads.argmin()]!r} never varies {where}. Leave it out with --features.")
    if freedom < len(spreads):
        raise InputError(
            f"There are too few rows {where} to fit the covariance of {len(spreads)} features. "
            "Use fewer --features, or another --covariance."
        )
    sizes, axes = np.linalg.eigh(covariance / np.outer(spreads, spreads))
    if sizes[0] < 1e-11:
        tied = ", ".join(repr(name) for name, part in zip(data.features, axes[:, 0], strict=True) if abs(part) > 1e-4)
        raise InputError(f"One of {tied} follows from the others {where}. Leave one out with --features.")
