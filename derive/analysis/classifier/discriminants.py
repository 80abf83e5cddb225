"""Each class's discriminant function with its numbers, and the boundary between two classes in the features' space."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy.optimize import linprog

from derive.algebra import Facts, NoClosedForm
from derive.analysis.classifier.classes import Classes, normal_moments, require_close
from derive.analysis.multiclass.discriminants import discriminants
from derive.derivation.laws import as_table
from derive.model.distributions import Independent

_LARGEST_DENOMINATOR, _LARGEST_LOG = 60, 100
_NEAR = np.random.default_rng(0).normal(size=(4, 8))
Terms = list[tuple[sp.Expr, sp.Expr]]
"""A sum, as each term's coefficient and what that multiplies."""


@dataclass(frozen=True)
class Scores:
    """Discriminants: ln p(x | class) + ln P(class), less terms that all the classes share."""

    kind: str
    """Gaussian vectors have "linear" or "quadratic" ones, binary features "binary", and other laws "logs"."""
    formulas: tuple[sp.Expr, ...]
    features: tuple[sp.Expr, ...]
    weighted: bool
    """Whether the priors differ, and so are in them."""
    working: dict[str, Any]

    @property
    def decimals(self) -> bool:
        return self.working.get("decimals", self.kind == "binary")

    def terms(self, formula: sp.Expr) -> Terms:
        """The logarithm of a prior stays as it was typed."""
        priors = {sp.log(1 / prior): sp.log(prior, evaluate=False) for prior in self.working["priors"] if self.weighted}
        found = terms_of(formula, self.features, self.decimals)
        own = formula in self.formulas
        return [(-w, priors[term]) if own and w == -1 and term in priors else (w, term) for w, term in found]

    def listed(self) -> list[Terms]:
        """One that is not a polynomial in the features stays whole."""
        split = self.kind != "logs" or self.working["normal"] and self.working["degree"] == 1
        return [self.terms(g) if split else [(sp.S.One, g)] for g in self.formulas]

    def touch(self, first: int, second: int, gains: Sequence[sp.Expr]) -> bool:
        """Whether two linear discriminants, each with the logarithm of its gain, tie anywhere above all the others."""
        origin = dict.fromkeys(self.features, sp.S.Zero)
        offsets = np.array(
            [g.xreplace(origin) + sp.log(gain) for g, gain in zip(self.formulas, gains, strict=True)], float
        )
        slopes = np.array([[g.diff(x) for x in self.features] for g in self.formulas], float)
        slopes, offsets = slopes - slopes[first], offsets - offsets[first]
        others = [place for place in range(len(offsets)) if place not in (first, second)]
        free = [(None, None)] * len(self.features)
        ceiling = {"A_ub": slopes[others], "b_ub": -offsets[others] - 1e-5} if others else {}
        tie = {"A_eq": slopes[[second]], "b_eq": -offsets[[second]]}
        return bool(linprog(np.zeros(len(free)), **ceiling, **tie, bounds=free).success)

    def at(self, point: Sequence[Any]) -> list[sp.Expr]:
        return [g.xreplace(dict(zip(self.features, map(sp.S, point), strict=True))) for g in self.formulas]


def scores_of(classes: Classes, criterion: str) -> Scores | None:
    """None unless the classes share one support, on which each density is one formula."""
    priors = classes.priors(criterion)
    weighted = len(set(priors)) > 1
    found = _of_gaussians(classes) if classes.gaussians else _of_binary_features(classes) or _of_logs(classes)
    if found is None:
        return None
    kind, formulas, working = found
    formulas = [g + int(weighted) * sp.log(prior) for g, prior in zip(formulas, priors, strict=True)]
    if kind in ("linear", "quadratic") and not all(
        map(_has_a_plain_constant, formulas, [classes.features] * len(priors))
    ):
        working["decimals"] = True
    scores = Scores(kind, tuple(formulas), tuple(classes.features), weighted, working | {"priors": priors})
    _confirm(scores, classes, priors)
    return scores


def _has_a_plain_constant(formula: sp.Expr, features: Sequence[sp.Expr]) -> bool:
    terms = terms_of(sp.expand(formula), features, decimals=False)
    return not any(weight.is_Float for weight, _ in terms)


Found = tuple[str, list[sp.Expr], dict[str, Any]]


def _of_gaussians(classes: Classes) -> Found:
    x, laws = sp.Matrix(classes.features), classes.gaussians
    weights = [law.inverse * law.mean for law in laws]
    offsets = [-w.dot(law.mean) / 2 for w, law in zip(weights, laws, strict=True)]
    stated = [entry for law in laws for entry in (*law.mean, *law.covariance)]
    worked = [*offsets, *(entry for matrix in (*weights, *(law.inverse for law in laws)) for entry in matrix)]
    tenths = [prior for prior in classes.problem.priors if _in_tenths([prior])]
    decimals = not in_fractions(worked) or _in_tenths(stated) or _in_tenths([*stated, *worked, *tenths])
    working = {"weights": weights, "offsets": offsets, "laws": laws, "decimals": decimals}
    if classes.is_common:
        return "linear", [w.dot(x) + offset for w, offset in zip(weights, offsets, strict=True)], working
    return "quadratic", [-law.squared_distance(x) / 2 - sp.log(law.determinant) / 2 for law in laws], working


def _of_binary_features(classes: Classes) -> Found | None:
    if not all(isinstance(law, Independent) for law in classes.laws):
        return None
    tables = [[as_table(part) for part in law.parts] for law in classes.laws]  # type: ignore[attr-defined]
    masses = [[dict(table.entries) if table else {} for table in row] for row in tables]
    if not all({*one} == {0, 1} and 0 < one[1] < 1 for row in masses for one in row):
        return None
    chances = [[one[1] for one in row] for row in masses]
    formulas = [
        sp.Add(*(x * sp.log(p / (1 - p)) + sp.log(1 - p) for x, p in zip(classes.features, row, strict=True)))
        for row in chances
    ]
    return "binary", formulas, {"chances": chances}


def _of_logs(classes: Classes) -> Found | None:
    found = discriminants(classes.problem, Facts())
    normal = all(map(normal_moments, classes.laws))
    return None if found is None else ("logs", list(found.expanded), {"normal": normal, "degree": found.degree})


def _confirm(scores: Scores, classes: Classes, priors: Sequence[sp.Expr]) -> None:
    """They differ from one another as the logarithms of the weighted densities do, at a few points."""
    generator, first = np.random.default_rng(0), classes.numeric[0]
    if classes.laws[0].dimension:
        points = np.concatenate([law.sample(generator, 2) for law in classes.numeric])
    else:
        start = first.lo if np.isfinite(first.lo) else min(first.hi - 4, -1)
        points = start + (np.arange(4) if first.discrete else generator.random(4) * min(first.hi - start, 4))
        points = points[points <= first.hi]
    logs = classes.log_likelihoods(points).T + np.log(np.array(priors, float))
    found = np.array([scores.at(np.atleast_1d(point).tolist()) for point in points], float)
    require_close(np.diff(found), np.diff(logs), 1e-9 * (1 + abs(found).max()))


def in_fractions(numbers: Iterable[sp.Expr]) -> bool:
    return all(number.is_Rational and number.q <= _LARGEST_DENOMINATOR for number in numbers)


def _in_tenths(numbers: Sequence[sp.Expr]) -> bool:
    """Whether they are short decimals, and not all halves and quarters."""
    return all((number * 10**4).is_Integer for number in numbers) and any(number.q % 5 == 0 for number in numbers)


def terms_of(polynomial: sp.Expr, features: Sequence[sp.Expr], decimals: bool) -> Terms:
    """The highest powers first. Among fractions the logarithms stay, as one short one; or else all is in decimals."""
    varying = [(powers, weight) for powers, weight in sp.Poly(polynomial, *features).terms("grlex") if any(powers)]
    constant = sp.S(polynomial.xreplace(dict.fromkeys(features, sp.S.Zero)))
    terms = [(weight, sp.Mul(*map(sp.Pow, features, powers))) for powers, weight in varying]
    if decimals:
        terms.append((constant, sp.S.One))
        return [(in_decimals(weight), term) for weight, term in terms if not is_zero(weight)]
    number, logs = constant.as_coeff_Add()
    if (log := _one_log(logs)) is None:
        return terms_of(polynomial, features, decimals=True)
    return [(weight, term) for weight, term in (*terms, (number, sp.S.One), *log) if weight != 0]


def _one_log(logs: sp.Expr) -> Terms | None:
    for share in (sp.S.One, sp.S.Half):
        if (number := sp.exp(sp.expand(logs / share))).is_Rational and number.p * number.q <= _LARGEST_LOG:
            return [] if number == 1 else [(share if number > 1 else -share, sp.log(max(number, 1 / number)))]
    return None


def is_zero(number: sp.Expr) -> bool:
    return bool(abs(number.evalf(40)) < 1e-30)


def in_decimals(number: sp.Expr) -> sp.Expr:
    """A fraction that four decimals give exactly stays as it is, so that it is known not to be rounded."""
    return sp.S.Zero if is_zero(number) else number if (number * 10**4).is_Integer else number.evalf(20)


class Boundary(NamedTuple):
    """Where a polynomial in the features is zero, as an equation."""

    shape: str
    left: Terms
    right: Terms
    side: int
    """1 if the polynomial is positive where the left side is the greater, and otherwise -1."""
    centre: Sequence[sp.Expr] = ()
    radius: sp.Expr | None = None


def boundary(gap: sp.Expr, features: Sequence[sp.Expr]) -> Boundary:
    """Its shape is "none" where the polynomial has one sign, which is then its side."""
    found = _boundary(gap, features)
    sides = sp.Add(*(w * term for w, term in found.left), *(-w * term for w, term in found.right))
    points = [dict(zip(features, map(sp.Float, row), strict=True)) for row in _NEAR[:, : len(features)]]
    if found.shape != "none":  # The equation is the polynomial times a number that has the sign of `side`.
        ratios = np.array([(sides / gap).xreplace(point) for point in points], float)
        require_close(ratios / abs(ratios[0]), found.side)
    return found


def _boundary(gap: sp.Expr, features: Sequence[sp.Expr]) -> Boundary:
    gap, origin = sp.expand(gap), dict.fromkeys(features, sp.S.Zero)
    curvature = sp.hessian(gap, features) / 2
    slope, constant = sp.Matrix([gap.diff(x).xreplace(origin) for x in features]), gap.xreplace(origin)
    if not curvature.is_zero_matrix:
        return _quadric(gap, features, curvature, slope)
    if slope.is_zero_matrix:
        raise NoClosedForm("a boundary between classes that are alike")
    scale = _scale([entry for entry in slope if not is_zero(entry)])
    shape = {2: "line", 3: "plane"}.get(len(features), "hyperplane")
    return _equation(shape, (gap - constant) / scale, -constant / scale, scale, features)


def _scale(weights: Sequence[sp.Expr]) -> sp.Expr:
    """What to divide by, to leave small whole numbers or else a first coefficient of 1."""
    ratios = [weight / weights[0] for weight in weights]
    common = sp.ilcm(1, *(ratio.q for ratio in ratios)) if in_fractions(ratios) else 1
    return weights[0] / common if max(abs(ratio * common) for ratio in ratios) < 100 else weights[0]


def _equation(shape: str, left: sp.Expr, right: sp.Expr, scale: sp.Expr, features: Sequence[sp.Expr]) -> Boundary:
    sides = [terms_of(sp.expand(side), features, decimals=False) for side in (left, right)]
    if not all(in_fractions([weight]) and not term.has(sp.log) for side in sides for weight, term in side):
        sides = [terms_of(sp.expand(side), features, decimals=True) for side in (left, right)]
    return Boundary(shape, sides[0], sides[1], int(sp.sign(scale)))


def _quadric(gap: sp.Expr, features: Sequence[sp.Expr], curvature: sp.Matrix, slope: sp.Matrix) -> Boundary:
    flat = len(features) == 2
    constant = gap.xreplace(dict.fromkeys(features, sp.S.Zero))
    scale = _scale([weight for weight, term in terms_of(gap - constant, features, decimals=False)])
    if curvature.row_join(slope).rank() > curvature.rank():
        shape = "parabola" if flat else "quadric"
        if straight := [x for x in features if gap.diff(x).is_number and gap.has(x)]:
            scale = gap.diff(straight[-1])
            return _equation(shape, straight[-1], straight[-1] - gap / scale, scale, features)
        return _equation(shape, (gap - constant) / scale, -constant / scale, scale, features)
    centre = -curvature.pinv() * slope / 2
    level = -sp.expand(gap.xreplace(dict(zip(features, centre, strict=True))))
    definite = 1 if curvature.is_positive_semidefinite else -1 if curvature.is_negative_semidefinite else 0
    if definite and (is_zero(level) or definite * level < 0):
        return Boundary("none", [], [], definite)
    shape = _central_shape(curvature, bool(definite), is_zero(level))
    if not curvature.is_diagonal():
        return _equation(shape, (gap - constant) / scale, -constant / scale, scale, features)
    scale = _scale([entry for entry in curvature.diagonal() if entry != 0])
    tidy = (lambda number: number) if in_fractions([level / scale]) else in_decimals
    squares = zip(curvature.diagonal(), features, centre, strict=True)
    left = [(tidy(weight / scale), (x - tidy(middle)) ** 2) for weight, x, middle in squares if weight != 0]
    radius = sp.sqrt(level / scale) if shape in ("circle", "sphere") else None
    right = [(tidy(level / scale), sp.S.One)] * (not is_zero(level))
    middle = [*map(tidy, centre)] if curvature.det() != 0 else []
    return Boundary(shape, left, right, int(sp.sign(scale)), middle, radius)


def _central_shape(curvature: sp.Matrix, definite: bool, degenerate: bool) -> str:
    size, whole = curvature.rows, curvature.det() != 0
    if curvature == curvature[0] * sp.eye(size):
        return "circle" if size == 2 else "sphere"
    if size > 2:
        return "ellipsoid" if definite and whole else "quadric"
    return "parallel lines" if not whole else "ellipse" if definite else "crossing lines" if degenerate else "hyperbola"
