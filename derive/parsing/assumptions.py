"""What the user assumed, and what the distributions need beyond that."""

from dataclasses import dataclass, field

import sympy as sp

from derive.algebra import Facts, factored
from derive.errors import InputError
from derive.parsing.messages import brief
from derive.parsing.printing import to_text


@dataclass
class Assumptions:
    """Gathers implied assumptions while a problem is read."""

    stated: tuple[sp.Rel, ...] = ()
    index: sp.Symbol | None = None
    implied: list[sp.Rel] = field(default_factory=list)
    integers: set[sp.Symbol] = field(default_factory=set)
    _facts: Facts | None = None

    @property
    def facts(self) -> Facts:
        if self._facts is None:
            counted = (self.index >= 0,) if self.index else ()
            self._facts = Facts((*self.stated, *self.implied, *counted), self.integers)
        return self._facts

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

    def need_positive(self, quantity: sp.Expr, what: str, spread: bool = False) -> None:
        """Imply that a quantity is positive. In a `spread`, which is a variance, sigma^2 implies sigma > 0."""
        reason = f"{what} must be positive"
        if quantity.is_number:
            if self.facts.sign(quantity) != 1:
                raise InputError(f"{reason}, but it is {brief(to_text(quantity))}")
            return
        for root in self._roots(quantity, spread):
            if self.facts.signs(root) >= {1} and self.facts.sign(root) is None:
                self.need(root > 0, reason)
        if self.facts.sign(quantity) != 1:
            self.need(self.simplest(quantity), reason)

    def need_whole(self, quantity: sp.Expr, what: str) -> None:
        self.integers |= {symbol for symbol in quantity.free_symbols if symbol != self.index}
        self._facts = None
        whole = quantity.xreplace({symbol: sp.Dummy(integer=True) for symbol in quantity.free_symbols})
        if not whole.is_integer:
            raise InputError(f"{what} must be a whole number, but it is {brief(to_text(quantity))}")

    def need_total(self, shares: tuple[sp.Expr, ...], what: str) -> None:
        """Imply that the shares sum to one."""
        total = sp.Add(*shares)
        if (excess := factored(total - 1)).is_number:
            if self.facts.sign(excess) not in (0, None):
                close = ' Write fractions such as "1/3" to be exact.' * bool(abs(excess) < 0.02)
                shown = to_text(excess + 1 if len(str(excess)) < 9 else sp.N(excess + 1, 12))
                raise InputError(f"{what} must sum to 1, but they sum to {brief(shown)}.{close}")
        else:
            self.need(sp.Eq(total, 1), f"{what} must sum to 1")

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
        """Symbols that are positive by convention: sigma in a variance sigma^2, r in r^k, and E in sqrt(E)."""
        roots = []
        for term in sp.Add.make_args(quantity):
            for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(term)):
                if not base.is_Symbol or base == self.index:
                    continue
                squared = spread and power.is_even and (term == quantity or base.name.startswith("sigma"))
                if squared or (term == quantity and not power.is_Integer):
                    roots.append(base)
        return roots

    def simplest(self, quantity: sp.Expr, strict: bool = True) -> sp.Basic:
        """A condition that says that the quantity is positive, as one would write it."""
        sign, rest = 1, sp.S.One
        for factor in sp.Mul.make_args(factored(quantity)):
            known = self.facts.sign(factor)
            if known is None:
                rest *= factor.base if factor.is_Pow and factor.exp.is_odd else factor
            else:
                sign *= known
        if rest.is_Pow and rest.exp.is_even and sign > 0 and strict:
            return sp.Ne(rest.base, 0)
        terms = sp.Add.make_args(sign * rest)
        more = sp.Add(*(term for term in terms if not term.could_extract_minus_sign()))
        less = more - sign * rest
        condition = more > less if strict else more >= less
        return condition.reversed if more.is_number and isinstance(condition, sp.Rel) else condition
