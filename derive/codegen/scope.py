"""What the symbols of a formula stand for and what is known of them, for the rules that turn it into nodes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from itertools import filterfalse
from typing import Any, Self

import sympy as sp

from derive.codegen.markers import is_constant
from derive.codegen.nodes import ONE, Node, added, multiplied, number
from derive.model.complex_parts import REAL_VALUED, in_real_terms


class Scope(ABC):
    """Turns formulas into nodes when it is called. `varying` names the arguments, which are often long arrays."""

    def __init__(self, bindings: Mapping[sp.Basic, Node], positives: Iterable[sp.Expr], wholes: Iterable[sp.Basic]):
        self.bindings = dict(bindings)
        self.positives = frozenset(positives)
        self.wholes = frozenset(wholes)
        self.varying: frozenset[str] = frozenset()
        self.dimension: int | None = None
        self.pairs: Mapping[sp.Basic, Any] = {}
        """The two real parameters that stand for each complex one."""
        self.in_branch = False
        """Whether a formula may be evaluated a rounding error outside the range that it was written for."""
        self._done: dict[sp.Basic, Node] = {}

    def but(self, bindings: Mapping[sp.Basic, Node] | None = None, **changes: Any) -> Self:
        """A copy with more bindings, or with other attributes."""
        other = copy(self)
        vars(other).update(changes, bindings={**self.bindings, **(bindings or {})}, _done={})
        return other

    def __call__(self, expr: sp.Basic) -> Node:
        if expr in self.bindings:
            return self.bindings[expr]
        if expr not in self._done:
            to_split = self.pairs or isinstance(expr.base if expr.is_Pow else expr, REAL_VALUED)
            real = in_real_terms(expr, self.pairs) if to_split else expr
            self._done[expr] = self._lowered(expr) if real == expr else self(real)
        return self._done[expr]

    @abstractmethod
    def _lowered(self, expr: Any) -> Node: ...

    def varies(self, node: Node) -> bool:
        return not node.names.isdisjoint(self.varying)

    def moves(self, expr: sp.Basic) -> bool:
        """Whether the formula holds an argument."""
        return any(self.varies(self.bindings[atom]) for atom in expr.free_symbols if atom in self.bindings) or (
            expr.has(sp.Indexed) and any(self.varies(self(base)) for base in expr.atoms(sp.IndexedBase))
        )

    def positive(self, expr: sp.Expr) -> bool:
        """Whether it is plain from its form, and from the assumptions as they are written, that it is above 0."""
        if is_constant(expr):
            return bool(expr.is_extended_positive)
        if expr in self.positives or isinstance(expr, sp.exp | sp.cosh):
            return True
        if expr.is_Pow:
            return self.positive(expr.base)
        return bool(expr.is_Add or expr.is_Mul) and all(map(self.positive, expr.args))

    def whole(self, expr: sp.Expr) -> bool:
        """Whether it is plain from its form that it is an integer."""
        if expr.is_Add or expr.is_Mul:
            return all(map(self.whole, expr.args))
        return bool(expr.is_Integer) or expr in self.wholes or isinstance(expr, sp.ceiling | sp.floor)

    def total(self, terms: Sequence[Node]) -> Node:
        """The sum, with the terms that do not vary added up first."""
        ordered = sorted(terms, key=lambda term: term.negative)
        constant = math.fsum(term.value for term in ordered if term.op == "number" and math.isfinite(term.value))
        ordered = [term for term in ordered if term.op != "number" or not math.isfinite(term.value)]
        fixed = added([*(term for term in ordered if not self.varies(term)), number(constant)])
        return added([term for term in ordered if self.varies(term)]) + fixed

    def product(self, above: Sequence[Node], below: Sequence[Node] = ()) -> Node:
        """The product of `above` over that of `below`, with the factors that do not vary multiplied first."""
        sign = (-1) ** sum(factor.op == "neg" for factor in (*above, *below))
        above, below = ([-f if f.op == "neg" else f for f in side] for side in (above, below))
        constant = number(sign * math.prod(factor.value for factor in above if factor.op == "number"))
        above = [factor for factor in above if factor.op != "number"]
        (top, moving), (bottom, divisor) = self._fixed_and_varying(above), self._fixed_and_varying(below)
        if moving == ONE:
            return constant * top / bottom / divisor
        if constant.value == -1 and (flipped := -moving).size <= moving.size:
            constant, moving = ONE, flipped
        if top == ONE and constant.value in (1, -1):
            return moving / divisor / (constant * bottom) if bottom != ONE else constant * moving / divisor
        return constant * top / bottom * (moving / divisor)

    def _fixed_and_varying(self, factors: Sequence[Node]) -> tuple[Node, Node]:
        return multiplied([*filterfalse(self.varies, factors)]), multiplied([*filter(self.varies, factors)])
