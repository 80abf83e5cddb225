"""The Bhattacharyya and Chernoff bounds for two Gaussian classes, from their means and covariances."""

from collections.abc import Iterator
from typing import Any

import sympy as sp

from derive.algebra import NoClosedForm
from derive.analysis.classifier.classes import Classes, Gaussian, require_close
from derive.analysis.classifier.discriminants import in_decimals
from derive.analysis.classifier.scoring import Scoring
from derive.derivation.divergences import as_normal
from derive.model.steps import Step


def _gaussians(classes: Classes) -> list[Gaussian]:
    laws = [Gaussian.of(vector) for law in classes.laws if (vector := as_normal(law))]
    if len(laws) != 2 or classes.count != 2:
        raise NoClosedForm("the bound of Gaussian classes")
    return laws


def _true_error(working: Scoring) -> dict[str, Any]:
    """What a bound is compared with."""
    error = working.classes.numbers.get("map.error")
    return {"error": error, "known": working.has_shown("error"), "source": working.source("error")}


def bhattacharyya(working: Scoring) -> Iterator[Step]:
    classes = working.classes
    first, second = _gaussians(classes)
    covariance = (first.covariance + second.covariance) / 2
    mean = Gaussian(first.mean, covariance, covariance.inv(), covariance.det())
    square, determinants = mean.squared_distance(second.mean), [law.determinant for law in (mean, first, second)]
    distance = square / 8 + sp.log(determinants[0] ** 2 / (determinants[1] * determinants[2])) / 4
    checked, bound = classes.number("bhattacharyya.distance"), classes.number("bhattacharyya.bound")
    require_close(
        [distance, sp.sqrt(sp.Mul(*classes.problem.priors)) * sp.exp(-distance)], [checked.value, bound.value]
    )
    if classes.is_common:
        yield from working.distance(asked=False)
    data = {"gap": second.mean - first.mean, "covariance": covariance, "square": square, "determinants": determinants}
    data |= {"common": classes.is_common, "distance": in_decimals(distance)}
    working.is_new("bhattacharyya")
    yield working.step("gaussian_bound", **data, bound=bound, **_true_error(working))


def chernoff(working: Scoring) -> Iterator[Step]:
    classes, s = working.classes, sp.Symbol("s", positive=True)
    (first, second), priors = _gaussians(classes), classes.problem.priors
    gap, mixed = second.mean - first.mean, s * first.covariance + (1 - s) * second.covariance
    exponent = s * (1 - s) * sp.factor((gap.T * mixed.adjugate() * gap)[0] / mixed.det()) / 2
    if first.covariance != second.covariance:
        # At s = 0 the determinant is the second class's, so each factor is taken relative to its value there.
        factors = sp.factor_list(mixed.det(), s)[1]
        exponent += sum(power * sp.log(sp.expand(one / one.subs(s, 0))) / 2 for one, power in factors)
        exponent += s * sp.log(second.determinant / first.determinant) / 2
    best, bound = classes.number("chernoff.s"), classes.number("chernoff.bound")
    least = exponent.xreplace({s: sp.Float(best.value)})
    require_close(priors[0] ** (1 - best.value) * priors[1] ** best.value * sp.exp(-least), bound.value)
    data = {"exponent": exponent, "best": best, "least": least, "bound": bound, "common": classes.is_common}
    data["end"] = next((end for end in (0, 1) if abs(best.value - end) < 1e-9), None)
    if classes.is_common:
        yield from working.distance(asked=False)
        if square := first.squared_distance(second.mean):
            flat = sp.S.Half - sp.log(priors[1] / priors[0]) / square
            require_close(min(max(float(flat), 0), 1), best.value, 1e-4)
            data |= {"flat": in_decimals(flat), "least": in_decimals(flat * (1 - flat) * square / 2)}
    if working.has_shown("bhattacharyya") and "bhattacharyya.bound" in classes.numbers:
        data |= {"looser": classes.numbers["bhattacharyya.bound"], "looser_in": working.source("bhattacharyya")}
    yield working.step("gaussian_chernoff", **data, **_true_error(working))
