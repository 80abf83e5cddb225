"""Shifts, scalings and sums of distributions, and which distributions can stand side by side."""

from collections.abc import Sequence

import sympy as sp

from derive.errors import InputError
from derive.model.distributions import (
    Affine,
    ComplexNormal,
    Distribution,
    GaussianVector,
    Independent,
    Mixture,
    Multinomial,
    SumOf,
)
from derive.parsing.printing import to_text


def scaled(law: Distribution, scale: sp.Expr) -> Distribution:
    match law:
        case _ if scale == 1:
            return law
        case Affine(base, inner, shift):
            return Affine(base, scale * inner, scale * shift)
        case ComplexNormal(mean, variance):
            return ComplexNormal(scale * mean, scale**2 * variance)
        case GaussianVector(means, covariance):
            rows = tuple(tuple(scale**2 * entry for entry in row) for row in covariance)
            return GaussianVector(tuple(scale * mean for mean in means), rows)
    return Affine(_real_scalar(law), scale, sp.S.Zero)


def shifted(law: Distribution, shift: sp.Expr | tuple[sp.Expr, ...]) -> Distribution:
    if isinstance(law, GaussianVector):
        shifts = shift if isinstance(shift, tuple) else (shift,) * law.dimension
        return GaussianVector(_added(law.mean, shifts), law.covariance)
    if isinstance(shift, tuple):
        raise InputError("a list can be added only to a Gaussian vector, N([..], [[..], ..])")
    if isinstance(law, ComplexNormal):
        return ComplexNormal(law.mean + shift, law.variance)
    if isinstance(law, Affine):
        return Affine(law.base, law.scale, law.shift + shift)
    return law if shift == 0 else Affine(_real_scalar(law), sp.S.One, shift)


def added(first: Distribution, second: Distribution) -> Distribution:
    """The law of the sum of two independent terms."""
    if isinstance(first, ComplexNormal) and isinstance(second, ComplexNormal):
        return ComplexNormal(first.mean + second.mean, first.variance + second.variance)
    if isinstance(first, GaussianVector) and isinstance(second, GaussianVector):
        return GaussianVector(_added(first.mean, second.mean), tuple(map(_added, first.covariance, second.covariance)))
    terms = (law.parts if isinstance(law, SumOf) else (_real_scalar(law),) for law in (first, second))
    return SumOf(tuple(part for parts in terms for part in parts))


def _added(left: tuple[sp.Expr, ...], right: tuple[sp.Expr, ...]) -> tuple[sp.Expr, ...]:
    if len(left) != len(right):
        raise InputError(f"vectors of {len(left)} and {len(right)} components cannot be added")
    return tuple(a + b for a, b in zip(left, right, strict=True))


def _real_scalar(law: Distribution) -> Distribution:
    if law.complex or law.dimension:
        raise InputError(
            "arithmetic works on real scalar distributions, on CN and on Gaussian vectors, each with its own kind. "
            "Shift or scale the components themselves."
        )
    return law


def check_same_space(members: Sequence[Distribution], labels: Sequence[str]) -> None:
    """Refuse distributions that describe different kinds of observation."""
    first = _space(members[0])
    for member, label in zip(members[1:], labels[1:], strict=True):
        if (space := _space(member)) != first:
            raise InputError(
                f"{labels[0]} is {first}, but {label} is {space}. They must describe the same observation."
            )


def _space(law: Distribution) -> str:
    if law.complex:
        return "complex"
    if isinstance(law, Mixture):
        return _space(law.parts[0])
    if isinstance(law, Multinomial):
        return f"the counts of {to_text(law.trials)} trials in {law.dimension} cells"
    if isinstance(law, Independent) and len({part.discrete for part in law.parts}) > 1:
        return f"a vector ({', '.join(map(_space, law.parts))})"
    kind = "discrete" if law.discrete else "continuous"
    return f"a {kind} vector of {law.dimension} components" if law.dimension else kind
