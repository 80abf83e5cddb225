"""A model as independent channels of real scalars, and the named quantities that formulas about them are built of."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp

from derive.algebra import Facts, compact, log_of
from derive.derivation.laws import simplified, total
from derive.derivation.pieces import density
from derive.errors import Unsupported
from derive.model import complex_parts
from derive.model.aggregates import Extreme, FiniteSum
from derive.model.composite import Sample
from derive.model.derivation import Span
from derive.model.distributions import ComplexNormal, Distribution, GaussianVector, Independent, Multinomial, Named
from derive.model.families import LOG_NORMAL, NORMAL, POISSON
from derive.model.problem import ProblemRecord
from derive.model.symbols import X, parameter

_MOST_ADDED_UP = 256


class Definitions:
    """Quantities with names, such as a sample mean or an estimate. Each may be written in those before it."""

    def __init__(self, problem: ProblemRecord) -> None:
        assert problem.composite is not None
        self.formulas: dict[sp.Symbol, sp.Expr] = {}
        self.samples = {sample.name for sample in problem.composite.samples}
        self.index = problem.own.index
        own = (symbol.name for symbol in vars(problem.own).values())
        self._taken = {*problem.taken_names, *self.samples, *own, "np", "special", "rough"}

    def fresh(self, stem: str) -> sp.Symbol:
        name = next(name for place in range(1000) if (name := f"{stem}_{place}" if place else stem) not in self._taken)
        self._taken.add(name)
        return parameter(name)

    def name(self, stem: str, formula: sp.Expr) -> sp.Expr:
        """A symbol for the formula, unless it is as short as one."""
        if formula.is_Atom or formula.is_number and not formula.has(sp.Sum) or formula.is_Indexed:
            return formula
        if (known := next((symbol for symbol, one in self.formulas.items() if one == formula), None)) is None:
            self.formulas[known := self.fresh(stem)] = formula
        return known

    def used_by(self, *formulas: sp.Basic) -> list[sp.Symbol]:
        """The names that these formulas rest on, in the order of their definition."""
        wanted = set().union(*(formula.free_symbols for formula in formulas))
        for symbol, formula in reversed(self.formulas.items()):
            wanted |= formula.free_symbols if symbol in wanted else set()
        return [symbol for symbol in self.formulas if symbol in wanted]

    def rests_on(self, formula: sp.Basic) -> set[sp.Basic]:
        """The symbols in a formula, and in all that it is defined by."""
        return formula.free_symbols.union(*(self.formulas[symbol].free_symbols for symbol in self.used_by(formula)))

    def has_data(self, formula: sp.Basic) -> bool:
        return any(str(getattr(symbol, "base", symbol)) in self.samples for symbol in self.rests_on(formula))

    def written_out(self, formula: sp.Basic, depth: int = 0) -> sp.Basic:
        """The formula in the data alone. A sum within a sum gets an index of its own."""
        if formula in self.formulas:
            return self.written_out(self.formulas[formula], depth)
        if (
            formula.is_Atom
            or formula.is_Indexed
            or not (formula.has(*self.formulas) or formula.has(FiniteSum, Extreme))
        ):
            return formula
        if not isinstance(formula, FiniteSum | Extreme):
            parts = [self.written_out(part, depth) for part in formula.args]
            kept = isinstance(formula, sp.Piecewise | sp.Abs)
            return formula.func(*parts, evaluate=False) if kept else formula.func(*parts)
        spare = [name for name in ("j", "l", "u", "v", "w", "r", "q") if name not in self._taken]
        index = parameter(spare[depth - 1] if depth <= len(spare) else f"k_{depth}") if depth else self.index
        term = self.written_out(formula.args[0].xreplace({self.index: index}), depth + 1)
        if isinstance(formula, Extreme):
            return formula.func(term, index, formula.args[2])
        return FiniteSum(term, (index, *formula.limits[0][1:]))


@dataclass(frozen=True, eq=False)
class Channel:
    """`count` independent real observations `data` with one scalar law, which may hold the sample index."""

    data: sp.Expr
    law: Distribution
    count: sp.Expr | None
    label: str
    names: Definitions
    facts: Facts

    @property
    def size(self) -> sp.Expr:
        return self.count or sp.S.One

    @cached_property
    def _density(self) -> tuple[sp.Expr, Span]:
        if (found := density(self.law, self.facts)) is None:
            raise Unsupported("a law with an unknown parameter needs a density in closed form, and this one has none")
        return found

    @property
    def density(self) -> sp.Expr:
        """In `X`, within the support."""
        return self.facts.within(X, *self.support).tidy(self._density[0])

    @property
    def support(self) -> Span:
        return self._density[1]

    @cached_property
    def log_density(self) -> sp.Expr:
        """In `X`, within the support."""
        inside = self.facts.within(X, *self.support)
        formula = self.density
        return (
            sp.log(formula) if formula.has(sp.Piecewise) and not self.gaussian else inside.tidy(log_of(formula, inside))
        )

    @property
    def gaussian(self) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
        """The function of `X` that is normal, if there is one, and its mean and variance."""
        if isinstance(self.law, Named) and self.law.family in (NORMAL, LOG_NORMAL):
            mean, spread = self.law.arguments
            return (X, mean, spread) if self.law.family is NORMAL else (sp.log(X), mean, spread**2)
        return None

    @property
    def normal(self) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """`gaussian`, of a channel that is known to be."""
        assert self.gaussian is not None
        return self.gaussian

    def total(self, term: sp.Expr, opened: Any = ()) -> sp.Expr:
        """The sum over the channel of a term in `X`. Only brackets that hold a symbol `opened` are expanded."""
        index, found = self.names.index, sp.S.Zero
        for part in sp.Add.make_args(term):
            weight, moving = part.as_independent(X, index, as_Add=False)
            if moving.has(*opened) and (split := _multiplied_out(moving)) != moving:
                found += weight * self.total(split, opened)
            else:
                found += weight * (self.total(moving, opened) if moving.is_Add else self._sum(moving))
        return found

    def _sum(self, term: sp.Expr) -> sp.Expr:
        index, entry = self.names.index, term.xreplace({X: self.data})
        if self.count is None or term == 1:
            return self.size * entry
        whole = FiniteSum(entry, (index, 0, self.count - 1))
        if term == X or term.is_Indexed:
            return self.count * self.names.name(f"{self.label if term == X else term.base}_bar", whole / self.count)
        if term.has(X):
            return whole
        if term.free_symbols == {index} and self.count.is_Integer and self.count <= _MOST_ADDED_UP:
            value = sp.Add(*(term.xreplace({index: sp.Integer(k)}).evalf(40) for k in range(self.count)))
            if value.is_real and abs(value - (near := sp.Rational(value).limit_denominator(10**6))) < 1e-30:
                return near
        return total(term, index, self.count, self.facts)

    def ranked(self, kind: type[Extreme]) -> sp.Expr:
        """The least, the greatest or the middle observation."""
        if self.count is None:
            return self.data
        return self.names.name(f"{self.label}_{kind.word}", kind(self.data, self.names.index, self.count))


def _multiplied_out(term: sp.Expr) -> sp.Expr:
    return sp.expand(term, deep=False, power_base=True, force=True, log=False).replace(sp.exp, _split_exponential)


def _split_exponential(power: sp.Expr) -> sp.Expr:
    return sp.Mul(*map(sp.exp, sp.Add.make_args(sp.expand_mul(power))))


def channels_of(sample: Sample, law: Distribution, names: Definitions, facts: Facts) -> Iterator[Channel]:
    """The independent real scalars of a sample: its components, made uncorrelated, or its real and imaginary parts."""
    law = simplified(law, facts)
    base = sp.IndexedBase(sample.name, complex=True) if law.complex else sp.IndexedBase(sample.name, real=True)
    axes = [names.index] * (sample.count is not None)

    def channel(data: sp.Expr, part: Distribution, label: Any = "") -> Channel:
        return Channel(data, simplified(part, facts), sample.count, f"{sample.name}{label}", names, facts)

    if not law.dimension:
        data = base[axes[0]] if axes else base.label if law.complex else parameter(sample.name)
        if not law.complex:
            yield channel(data, law)
            return
        if not isinstance(law, ComplexNormal):
            raise Unsupported("a complex law with an unknown parameter must be one Gaussian")
        for part, mean in zip((sp.re, sp.im), complex_parts.parts(law.mean), strict=True):
            yield channel(part(data), Named(NORMAL, (mean, law.variance / 2)), f"_{part.__name__}")
        return
    entries = [base[(*axes, place)] for place in range(law.dimension)]
    if isinstance(law, GaussianVector):
        lower, variances = sp.Matrix(law.covariance).LDLdecomposition(hermitian=False)
        whitening = lower.inv().applyfunc(compact)
        rows = zip(whitening * sp.Matrix(entries), whitening * sp.Matrix(law.mean), variances.diagonal(), strict=True)
        parts: list[tuple[sp.Expr, Distribution]] = [
            (data, Named(NORMAL, (mean, compact(variance)))) for data, mean, variance in rows
        ]
    elif isinstance(law, Independent):
        parts = list(zip(entries, law.parts, strict=True))
    elif isinstance(law, Multinomial):
        # Counts in cells have the likelihood, and the information, of Poisson counts with the same means.
        parts = [
            (entry, Named(POISSON, (law.trials * p,))) for entry, p in zip(entries, law.probabilities, strict=True)
        ]
    else:
        raise Unsupported("a vector with an unknown parameter must be Gaussian, multinomial or of independent parts")
    yield from (channel(data, part, f"_{place}") for place, (data, part) in enumerate(parts))
