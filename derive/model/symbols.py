"""The symbols that formulas are written in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

X = sp.Symbol("x", real=True)
"""One real observation."""

DATA = sp.IndexedBase("x", real=True)
"""Several observations: sample `x[k]`, component `x[j]`, or component j of sample k, `x[k, j]`."""

DRAWN = sp.Symbol("_drawn", real=True)
"""A random parameter, while it is integrated out."""

COMPLEX_X = sp.Symbol("x", complex=True)
COMPLEX_DATA = sp.IndexedBase("x", complex=True)

ANY_COUNT = sp.Symbol("sample count", real=True)
"""Stands for a number of samples that has no name yet."""


def parameter(name: str, real: bool = True) -> sp.Symbol:
    """The symbol of a parameter. All else that is known of it is in the problem's assumptions."""
    return sp.Symbol(name, real=True) if real else sp.Symbol(name, complex=True)


def sequence(name: str, real: bool = True) -> sp.IndexedBase:
    """The symbol of a known sequence such as `s[k]`."""
    return sp.IndexedBase(name, real=True) if real else sp.IndexedBase(name, complex=True)


def by_symbol(values: Mapping[str, Any]) -> dict[sp.Basic, sp.Expr]:
    """The values that are single numbers, under both the real and the complex symbol of their name."""
    singles = [(name, value) for name, value in values.items() if not isinstance(value, tuple)]
    return {parameter(name, real): value for real in (True, False) for name, value in singles}


def data_point(observed: Any, circular: bool) -> dict[sp.Basic, sp.Expr]:
    """An exact observation, or nested lists of them, under the symbols that formulas use for it."""
    entries = np.array(observed, dtype=object)
    if not entries.ndim:
        return {COMPLEX_X if circular else X: entries[()]}
    return {(COMPLEX_DATA if circular else DATA)[place]: entry for place, entry in np.ndenumerate(entries)}


@dataclass(frozen=True)
class OwnSymbols:
    """The symbols that we introduce, named so that they clash with none of the user's."""

    t: sp.Symbol
    gamma: sp.Symbol
    pfa: sp.Symbol
    index: sp.Symbol
    statistic: sp.Symbol
    count: sp.Symbol

    @classmethod
    def avoiding(cls, names: Iterable[str], index: sp.Symbol | None = None) -> "OwnSymbols":
        taken = set(names) | ({index.name} if index else set())

        def free(*choices: str) -> sp.Symbol:
            spares = (f"{choices[0]}_{number}" for number in range(len(taken) + 1))
            name = next(name for name in (*choices, *spares) if name not in taken)
            taken.add(name)
            return parameter(name)

        return cls(
            t=free("t", "tau", "eta"),
            gamma=free("gamma", "eta", "zeta"),
            pfa=free("P_FA", "alpha"),
            index=index or free("k", "i", "l"),
            statistic=free("T", "U", "V"),
            count=free("j", "m", "l"),
        )
