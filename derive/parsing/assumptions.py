"""What the user assumed, and what the distributions need beyond that."""

from dataclasses import dataclass, field

import sympy as sp

from derive.algebra import Facts, factored
from derive.errors import InputError
from derive.parsing.messages import brief
from derive.parsing.printing import to_text

ROUNDING = 1e-12
"""A difference this small comes from floating point, as in 1 - 0.7, and not from a slip."""


@dataclass
class Assumptions:
    """Gathers implied assumptions while a problem is read."""

    stated: tuple[sp.Rel, ...] = ()
    index: sp.Symbol | None = None
    integers: set[sp.Symbol] = field(default_factory=set)
    implied: list[sp.Rel] = field(default_factory=list)
    negative: frozenset[str] = frozenset()
    """The names that may be given a negative value, and so are not positive just for being factors."""
    _facts: Facts | None = None

    @property
    def facts(self) -> Facts:
        if self._facts is None:
            counted = (self.index >= 0,) if self.index else ()
            self._facts = Facts((*self.stated, *self.implied, *counted), self.integers)
        return self._facts

    def without_sequences(self) -> "Assumptions":
        """All that is known so far, with a single number for each sequence, so that values can be drawn."""
        return Assumptions(tuple(map(without_sequences, (*self.stated, *self.implied))), self.index, set(self.integers))

    def need(self, condition: sp.Basic, reason: str) -> None:
        """Imply a condition unless it is known already. `reason` is the message if it is impossible."""
        verdict = self.facts.holds(condition)
        if verdict is None:
            self.implied.append(condition)
            self._facts = None
        if verdict is False or self.facts.contradictory:
            assumed = [other for other in (*self.stated, *self.implied) if other.free_symbols & condition.free_symbols]
            listed = ", ".join(brief(to_text(other)) for other in assumed if other != condition)
            raise InputError(reason + (f", which goes against the assumptions ({listed})" if listed else ""))

    def forget(self, conditions: list[sp.Rel], integers: set[sp.Symbol]) -> None:
        self.implied = [condition for condition in self.implied if condition not in conditions]
        self.integers, self._facts = self.integers - integers, None

    def need_positive(self, quantity: sp.Expr, what: str, spread: bool = False) -> None:
        """Imply that a quantity is positive. In a `spread`, which is a variance, sigma^2 implies sigma > 0."""
        reason = f"{what} must be positive"
        if quantity.is_number:
            if self.facts.sign(quantity) != 1:
                raise InputError(f"{reason}, but it is {brief(to_text(quantity))}")
            return
        for root in self._roots(quantity, spread):
            self.prefer_positive(root)
        if 1 not in self.facts.signs(quantity):
            self.need(sp.Gt(quantity, 0, evaluate=False), reason)
        if self.facts.sign(quantity) != 1:
            for condition in self._simplest(quantity, sp.Gt):
                self.need(condition, reason)

    def need_nonnegative(self, quantity: sp.Expr, reason: str) -> None:
        if -1 in self.facts.signs(quantity):
            for condition in self._simplest(quantity, sp.Ge):
                self.need(condition, reason)

    def prefer_positive(self, symbol: sp.Expr) -> None:
        """Imply that a symbol is positive, as it is by convention, unless the user has said otherwise."""
        if self.facts.signs(symbol) > {1}:
            self.need(symbol > 0, f"{symbol} must be positive")

    def need_whole(self, quantity: sp.Expr, what: str) -> None:
        self.integers |= {symbol for symbol in quantity.free_symbols if symbol != self.index}
        self._facts = None
        whole = quantity.xreplace({symbol: sp.Dummy(integer=True) for symbol in quantity.free_symbols})
        if not whole.is_integer:
            raise InputError(f"{what} must be a whole number, but it is {brief(to_text(quantity))}")

    def need_total(self, shares: tuple[sp.Expr, ...], what: str) -> tuple[sp.Expr, ...]:
        """Imply that the shares sum to one. Numbers that miss only by a float's rounding come back scaled."""
        total = sp.Add(*shares)
        excess = total - 1 if total.is_Rational else factored(total - 1)
        if not excess.is_number:
            self.need(sp.Eq(total, 1), f"{what} must sum to 1")
        elif not abs(excess.evalf(chop=True)) < ROUNDING:
            close = ' Write fractions such as "1/3" to be exact.' * bool(abs(excess) < 0.02)
            raise InputError(f"{what} must sum to 1, but they sum to {float(excess + 1):.13g}.{close}")
        return tuple(share / total for share in shares) if total.is_Rational else shares

    def needed(self) -> tuple[sp.Rel, ...]:
        """The implied assumptions, without those that simpler ones prove."""
        kept = list(self.implied)
        for condition in self.implied:
            others = [other for other in kept if other != condition]
            bound = any(side.is_Symbol for side in condition.args) and any(side.is_number for side in condition.args)
            if not bound and Facts((*self.stated, *others), self.integers).holds(condition):
                kept = others
        return tuple(kept)

    def _roots(self, quantity: sp.Expr, spread: bool) -> list[sp.Expr]:
        """What is positive by convention: sigma in a variance sigma^2, r in r^k, E in sqrt(E), and both in a*T."""
        if bases := self._plain_factors(quantity):
            return bases
        roots = []
        for term in sp.Add.make_args(quantity):
            for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(term)):
                if not base.is_Symbol or base == self.index:
                    continue
                squared = spread and power.is_even and (term == quantity or base.name.startswith("sigma"))
                if squared or (term == quantity and not power.is_Integer):
                    roots.append(base)
        return roots

    def _plain_factors(self, quantity: sp.Expr) -> list[sp.Expr]:
        """The names in a product of two or more, if each may be positive."""
        bases = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(quantity) if not factor.is_positive]
        free = [one for one in bases if one.is_Symbol and one != self.index and one.name not in self.negative]
        return bases if len(bases) > 1 and free == bases and all(1 in self.facts.signs(one) for one in bases) else []

    def _simplest(self, quantity: sp.Expr, relation: type[sp.Rel]) -> list[sp.Basic]:
        """Conditions that together say `relation(quantity, 0)`, as one would write them."""
        sign, factors = 1, []
        for factor in sp.Mul.make_args(factored(quantity)):
            if (known := self.facts.sign(factor)) is not None:
                sign *= known
            else:
                factors.append(factor.base if factor.is_Pow and factor.exp.is_odd else factor)
        if len(factors) == 1 and factors[0].is_Pow and factors[0].exp.is_even and sign > 0:
            return [sp.Ne(factors[0].base, 0)]
        if len(factors) == 2:
            ways = [
                [_compared(side * factors[0], relation), _compared(side * sign * factors[1], relation)]
                for side in (1, -1)
            ]
            possible = [way for way in ways if not self.facts.given(*way).contradictory]
            if len(possible) == 1:
                return possible[0]
        return [_compared(sign * sp.Mul(*factors), relation)]


def without_sequences(expr: sp.Basic) -> sp.Basic:
    return expr.xreplace({entry: entry.base.label for entry in expr.atoms(sp.Indexed)})


def _compared(quantity: sp.Expr, relation: type[sp.Rel]) -> sp.Basic:
    """`relation(quantity, 0)` with few minus signs: b > a, p < 1 or rho > -1."""
    constant, rest = quantity.as_independent(*quantity.free_symbols, as_Add=True)
    if rest.is_Add or rest == 0:
        more = sp.Add(*(term for term in sp.Add.make_args(quantity) if not term.could_extract_minus_sign()))
        condition = relation(more, more - quantity)
        return condition.reversed if more.is_number and isinstance(condition, sp.Rel) else condition
    weight, rest = rest.as_coeff_Mul()
    condition = relation(rest, -constant / weight) if weight > 0 else relation(-constant / weight, rest)
    return condition.reversed if weight < 0 and isinstance(condition, sp.Rel) else condition
