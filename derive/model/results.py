"""What a solution gives out: numbers with their errors, and formulas with what they take for granted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import sympy as sp

Conditions = tuple[sp.Basic, ...]
Formulas = dict[str, sp.Basic]


@dataclass(frozen=True)
class Estimate:
    """A number, with what is known of its accuracy. Sums and multiples carry the error along."""

    value: float
    error: float = 0.0
    """A bound on the absolute error of a numeric result; 0 for an evaluated closed form."""
    exact: sp.Expr | None = None

    def __add__(self, other: Any) -> "Estimate":
        other = other if isinstance(other, Estimate) else Estimate(float(other))
        return Estimate(self.value + other.value, self.error + other.error)

    def __mul__(self, factor: Any) -> "Estimate":
        return Estimate(float(factor) * self.value, abs(float(factor)) * self.error)

    __radd__, __rmul__ = __add__, __mul__


Numbers = dict[str, Estimate]


@dataclass(frozen=True)
class Closed:
    """A question's formulas, each joined over the cases of the parameters' signs."""

    formulas: Formulas = field(default_factory=dict)
    cases: tuple[Conditions, ...] = ((),)
    """They are checked in each of these."""
    provisos: Conditions = ()
    """What they take for granted beyond the assumptions, such as that errors cost more."""
    working: Any = None
    """How they were found, for the question's own steps."""


@dataclass(frozen=True)
class Result:
    """One named result after the check. It has a formula, a number or both, unless it is withheld."""

    name: str
    status: Literal["closed", "numeric", "large-sample", "withheld"]
    formula: sp.Basic | None = None
    number: Estimate | None = None
    provisos: Conditions = ()
    """The formula holds only where these do."""
    meaning: str = ""
    """Which test it belongs to, and its unit, where the name does not say."""
    withheld: str = ""
    """Why the formula or the number is not given."""


def where(provisos: Conditions, formula: sp.Basic) -> sp.Basic:
    """The formula, undefined outside its provisos. That a signal has some energy is stated, but not guarded."""
    provisos = tuple(sign for sign in provisos if not (isinstance(sign, sp.Gt) and _is_energy(sign.lhs - sign.rhs)))
    return sp.Piecewise((formula, sp.And(*provisos)), evaluate=False) if provisos else formula


def _is_energy(total: sp.Expr) -> bool:
    if total.is_Mul:
        return all(map(_is_energy, total.args))
    return (
        bool(total.function.is_nonnegative) if isinstance(total, sp.Sum) else isinstance(total.as_base_exp()[0], sp.Abs)
    )


def under(prefix: str, results: Mapping[str, Any]) -> dict[str, Any]:
    """`pd` as `ml.pd`, and so on."""
    return {f"{prefix}.{name}": found for name, found in results.items()}


def within(prefix: str, results: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the results that are under a prefix, without it."""
    return {name[len(prefix) + 1 :]: found for name, found in results.items() if name.startswith(f"{prefix}.")}


def known(results: Mapping[str, Any]) -> dict[str, Any]:
    """Without the formulas that are missing or undefined."""
    return {
        name: found
        for name, found in results.items()
        if found is not None and not (isinstance(found, sp.Basic) and found.has(sp.nan, sp.zoo))
    }
