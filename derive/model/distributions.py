"""A hypothesis as the user stated it: a small tree of frozen records."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import sympy as sp

from derive.model.families import Family


@dataclass(frozen=True)
class Distribution:
    """The law of one observation. Its expressions may hold the problem's sample index."""

    @property
    def discrete(self) -> bool:
        return any(part.discrete for part in self.children())

    @property
    def dimension(self) -> int | None:
        """The number of components, or None for a scalar."""
        return next((part.dimension for part in self.children()), None)

    @property
    def complex(self) -> bool:
        return any(part.complex for part in self.children())

    def children(self) -> Iterator["Distribution"]:
        return (leaf for leaf in _leaves(self) if isinstance(leaf, Distribution))

    def expressions(self) -> Iterator[sp.Basic]:
        """Every expression in the tree."""
        for leaf in _leaves(self):
            if isinstance(leaf, Distribution):
                yield from leaf.expressions()
            elif isinstance(leaf, sp.Basic):
                yield leaf

    def map(self, change: Callable[[sp.Expr], sp.Expr]) -> Self:
        """The same tree with `change` applied to every expression."""

        def changed(item: Any) -> Any:
            if isinstance(item, tuple):
                return tuple(changed(entry) for entry in item)
            if isinstance(item, Distribution):
                return item.map(change)
            return change(item) if isinstance(item, sp.Basic) else item

        return replace(self, **{field.name: changed(getattr(self, field.name)) for field in fields(self)})

    def replaced(self, changes: Mapping[sp.Basic, sp.Basic]) -> Self:
        return self.map(lambda expr: expr.xreplace(changes))


def _leaves(item: Any) -> Iterator[Any]:
    entries = item if isinstance(item, tuple) else [getattr(item, field.name) for field in fields(item)]
    for entry in entries:
        yield from _leaves(entry) if isinstance(entry, tuple) else [entry]


@dataclass(frozen=True)
class Named(Distribution):
    """A member of a family, with arguments in the order of `family.parameters`."""

    family: Family
    arguments: tuple[sp.Expr, ...]

    @property
    def discrete(self) -> bool:
        return self.family.discrete


@dataclass(frozen=True)
class Density(Distribution):
    """A density in `X` between `lo` and `hi`. It may hold `Abs`, `Min`, `Max` and `Piecewise`."""

    formula: sp.Expr
    lo: sp.Expr
    hi: sp.Expr


@dataclass(frozen=True)
class Mass(Distribution):
    """A mass function in `X` on the integers from `lo` to `hi`, both included."""

    formula: sp.Expr
    lo: sp.Expr
    hi: sp.Expr
    discrete = True


@dataclass(frozen=True)
class Table(Distribution):
    """Pairs (value, probability); the values are distinct numbers in rising order."""

    entries: tuple[tuple[sp.Expr, sp.Expr], ...]
    discrete = True


@dataclass(frozen=True)
class Mixture(Distribution):
    weights: tuple[sp.Expr, ...]
    parts: tuple[Distribution, ...]


@dataclass(frozen=True)
class Affine(Distribution):
    """`scale * base + shift` for a real scalar `base`. The scale is not zero, but may be negative."""

    base: Distribution
    scale: sp.Expr
    shift: sp.Expr


@dataclass(frozen=True)
class SumOf(Distribution):
    """A sum of independent real scalar terms. It is discrete only if they all are."""

    parts: tuple[Distribution, ...]

    @property
    def discrete(self) -> bool:
        return all(part.discrete for part in self.parts)


@dataclass(frozen=True)
class ComplexNormal(Distribution):
    """Circular complex Gaussian, with its total variance."""

    mean: sp.Expr
    variance: sp.Expr
    complex = True


@dataclass(frozen=True)
class GaussianVector(Distribution):
    mean: tuple[sp.Expr, ...]
    covariance: tuple[tuple[sp.Expr, ...], ...]
    discrete = complex = False

    @property
    def dimension(self) -> int:
        return len(self.mean)


@dataclass(frozen=True)
class Independent(Distribution):
    """A vector of independent real scalar components."""

    parts: tuple[Distribution, ...]

    @property
    def dimension(self) -> int:
        return len(self.parts)


@dataclass(frozen=True)
class Multinomial(Distribution):
    """How many of the trials fall in each cell."""

    trials: sp.Expr
    probabilities: tuple[sp.Expr, ...]
    discrete = True

    @property
    def dimension(self) -> int:
        return len(self.probabilities)


@dataclass(frozen=True)
class Draw(Distribution):
    """A random parameter and its law. It is drawn once, or for each sample if it is written as `phi[k]`."""

    symbol: sp.Expr
    law: Distribution
    spans: tuple[tuple[sp.Expr, sp.Expr], ...] = ()
    """The intervals to which a hypothesis confines the law, if it takes only a part of it."""

    @property
    def name(self) -> str:
        return str(self.symbol.base.name if self.symbol.is_Indexed else self.symbol.name)


@dataclass(frozen=True)
class Compound(Distribution):
    """A law given independent random parameters. Samples that share one of them are not independent."""

    base: Distribution
    draws: tuple[Draw, ...]

    def children(self) -> Iterator[Distribution]:
        yield self.base


@dataclass(frozen=True)
class Integrated(Distribution):
    """A density or mass from `lo` to `hi`: the integral of `joint` over `DRAWN`, whose `limits` may hold `X`."""

    joint: sp.Expr
    limits: tuple[sp.Expr, sp.Expr]
    lo: sp.Expr
    hi: sp.Expr
    counts: bool = False
    breaks: tuple[sp.Expr, ...] = ()
    weight: sp.Expr | None = None
    """For samples that share the parameter, its density. `joint` is then the density of one sample given it."""

    @property
    def discrete(self) -> bool:
        return self.counts
