"""What a generated function takes ahead of the parameters, and which of its values are valid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy as sp

from derive.codegen import sums
from derive.codegen.nodes import FALSE, NONE, TRUE, ZERO, Node, added, joined, name, select, table, text
from derive.codegen.scope import Scope
from derive.model.distributions import (
    Affine,
    Compound,
    Density,
    Distribution,
    Independent,
    Integrated,
    Mass,
    Mixture,
    Multinomial,
    Named,
    SumOf,
    Table,
)
from derive.model.problem import ProblemRecord
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X


class Length(NamedTuple):
    """How long an axis of an array must be."""

    name: str
    axis: int
    count: Node  # type: ignore[assignment]
    stated: str
    of_components: bool = False

    def written(self, printer: Callable[[Node], str]) -> str:
        return str(int(self.count.value)) if self.count.op == "number" else printer(self.count)


@dataclass(frozen=True)
class Argument:
    """A real positional argument. Where it is NaN, or where `valid` fails, so is the result."""

    symbol: sp.Basic
    name: str
    valid: Any = True

    axes = 0
    """How many of its last axes do not broadcast."""
    complex = False

    def bindings(self) -> dict[sp.Basic, Node]:
        return {self.symbol: name(self.name)}

    def validity(self, lower: Scope) -> Node:
        """Where it is valid; TRUE if only a NaN is not."""
        conditions = list(sp.And.make_args(sp.sympify(self.valid)))
        ends = {"lts": NONE, "gts": NONE}
        for holds in list(conditions):
            for side, other in (("lts", "gts"), ("gts", "lts")):
                if isinstance(holds, sp.Le | sp.Ge) and getattr(holds, other) == self.symbol and ends[side] == NONE:
                    ends[side] = lower(getattr(holds, side))
                    conditions.remove(holds)
        return joined("and", [within(name(self.name), ends["lts"], ends["gts"]), *map(lower, conditions)])

    def lengths(self, lower: Scope) -> list[Length]:
        """Those of the axes that do not broadcast."""
        return []


def within(data: Node, lo: Node, hi: Node, axes: int = 0) -> Node:
    if lo == hi == NONE:
        return TRUE
    return Node("within", data, lo, *([hi, text(str(axes))] if axes else [hi] * (hi != NONE)))


def not_nan(data: Node, axes: int = 0) -> Node:
    return Node("within", data, *[Node("keyword", text(str(axes)), value="axes")] * bool(axes))


class Observation(Argument):
    """The data of a problem, which is valid where some hypothesis has support."""

    problem: ProblemRecord
    laws: tuple[Distribution, ...]

    def __init__(self, problem: ProblemRecord, laws: tuple[Distribution, ...] = ()) -> None:
        super().__init__(X, "x")
        laws = laws or problem.hypotheses
        axes = (problem.samples is not None) + (laws[0].dimension is not None)
        vars(self).update(problem=problem, laws=laws, axes=axes, complex=laws[0].complex)

    def bindings(self) -> dict[sp.Basic, Node]:
        return dict.fromkeys((X, DATA, COMPLEX_X, COMPLEX_DATA), name("x"))

    def lengths(self, lower: Scope) -> list[Length]:
        counts = [(self.problem.samples, "samples"), (self.laws[0].dimension, "components")]
        axes = [(count, what) for count, what in counts if count is not None]
        return [
            Length(
                "x", place - len(axes), lower(sp.sympify(count)), f"x must have {count} {what}", what == "components"
            )
            for place, (count, what) in enumerate(axes)
        ]

    def validity(self, lower: Scope) -> Node:
        return joined("or", [self._support(law, lower) for law in self.laws])

    def _support(self, law: Distribution, lower: Scope) -> Node:
        sampled = self.problem.samples is not None
        if not sampled:
            return _support(law, name("x"), lower)
        inner = sums.sampling(self.problem.own.index, name("x"), -self.axes, lower)
        holds = _support(law, Node("sample", name("x")), inner)
        parts = [sums.spread(part) for part in (holds.args if holds.op == "and" else [holds]) if part != TRUE]
        quick = [part for part in parts if part.op == "within" and len(part.args) < 4]
        slow = [Node("every", part, text("1")) for part in parts if part not in quick]
        return joined("and", [*(within(part.args[0], part.args[1], (*part.args, NONE)[2], 1) for part in quick), *slow])


def _widest(law: Compound, lower: Scope) -> Distribution:
    """A law with the support of all draws together: an end that moves with a draw is left open."""
    drawn, line = [one.symbol for one in law.draws], (-sp.oo, sp.oo)
    ends = (side if end.has(*drawn) else end for end, side in zip(_ends(law.base, lower) or line, line, strict=True))
    return (Mass if _on_integers(law.base) else Density)(sp.S.One, *ends)


def _support(law: Distribution, x: Node, lower: Scope) -> Node:
    """Where one observation can come from the law. A continuous law's support includes its ends."""
    match law:
        case Compound():
            return _support(_widest(law, lower), x, lower)
        case Mixture(_, parts):
            return joined("or", [_support(part, x, lower) for part in parts])
        case Independent(parts):
            return _support_of_components(parts, x, lower)
        case Multinomial(trials, probabilities):
            counts = [Mass(sp.S.One, sp.S.Zero, trials if share != 0 else sp.S.Zero) for share in probabilities]
            total = added([Node("index", x, value=place) for place in range(len(counts))])
            return joined("and", [_support_of_components(counts, x, lower), Node("==", total, lower(trials))])
        case Table(entries):
            points = table(tuple(lower(point).value for point, _ in entries), "points")
            return Node("is_among", x, points)
        case Affine(base, scale, shift) if (
            law.discrete or _ends(law, lower) is None or isinstance(base, Mixture | Density)
        ):
            return _support(base, (x - lower(shift)) / lower(scale), lower)
    lo, hi = (NONE if end.is_infinite else lower(end) for end in _ends(law, lower) or (-sp.oo, sp.oo))
    conditions = [within(x, lo, hi), *[Node("is_whole", x)] * _on_integers(law)]
    if isinstance(law, Density | Mass):
        conditions.append(_not_zero(law.formula, law.discrete, lower.but({X: x})))
    return joined("and", conditions)


def _support_of_components(parts: Sequence[Distribution], x: Node, lower: Scope) -> Node:
    supports = [_support(part, Node("index", x, value=place), lower) for place, part in enumerate(parts)]
    if len(parts) > 2 and len(set(parts)) == 1 and supports[0] != TRUE and x.op == "name":
        whole = _support(parts[0], x, lower)
        if whole.names == x.names:
            return Node("every", whole, text("1"))
    return joined("and", supports + [not_nan(x, 1)] * (TRUE in supports and set(supports) != {TRUE}))


def _ends(law: Distribution, lower: Scope) -> tuple[Any, ...] | None:
    """The least and the greatest value, unless the sign of a scale leaves them open."""
    match law:
        case Named(family, arguments):
            return tuple(map(sp.sympify, family.support(*arguments)))
        case Density(_, lo, hi) | Mass(_, lo, hi) | Integrated(_, _, lo, hi):
            return lo, hi
        case Table(entries):
            return entries[0][0], entries[-1][0]
        case Affine(base, scale, shift) if ends := _ends(base, lower):
            side = 1 if lower.positive(scale) else -1 if lower.positive(-scale) else 0
            return (
                tuple(side * end if end.is_infinite else scale * end + shift for end in ends)[::side] if side else None
            )
        case SumOf(parts) | Mixture(_, parts):
            each = [_ends(part, lower) or (-sp.oo, sp.oo) for part in parts]
            joins = (sp.Add, sp.Add) if isinstance(law, SumOf) else (sp.Min, sp.Max)
            return tuple(join(*ends) for join, ends in zip(joins, zip(*each, strict=True), strict=True))
    return None


def hull(laws: tuple[Distribution, ...], lower: Scope) -> tuple[Any, ...]:
    """The least and the greatest value that any of these scalar laws gives."""
    return _ends(Mixture((), laws), lower) or (-sp.oo, sp.oo)


def _on_integers(law: Distribution) -> bool:
    match law:
        case Table(entries):
            return all(point.is_Integer for point, _ in entries)
        case Affine(_, scale, shift) if not (scale.is_Integer and shift.is_Integer):
            return False
    return law.discrete and all(map(_on_integers, law.children()))


def _not_zero(formula: Any, discrete: bool, lower: Scope) -> Node:
    """Where a density is not 0 by its very definition, and where a mass is not 0."""
    if formula == 0:
        return FALSE
    if discrete and formula.has(X) and formula.is_polynomial(X):
        return Node("!=", lower(formula), ZERO)
    if isinstance(formula, sp.Piecewise):
        rows = [(lower(holds), _not_zero(value, discrete, lower)) for value, holds in formula.args]
        return TRUE if {rows[-1][0], *(value for _, value in rows)} == {TRUE} else select(*rows, otherwise=FALSE)
    if isinstance(formula, sp.Max) and 0 in formula.args:
        return joined("or", [Node(">" if discrete else ">=", lower(part), ZERO) for part in formula.args if part != 0])
    if formula.is_Add or formula.is_Mul:
        return joined("or" if formula.is_Add else "and", [_not_zero(part, discrete, lower) for part in formula.args])
    return _not_zero(formula.base, discrete, lower) if formula.is_Pow and formula.exp.is_positive else TRUE
