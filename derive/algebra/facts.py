"""What the assumptions prove.

Each assumption is solved for one symbol, which becomes a formula in a positive slack variable:
a > b gives a = b + d, and 0 < p < 1 gives p = 1/(1 + d). Signs then show in factored forms.
"""

from collections.abc import Iterable
from copy import copy
from functools import cmp_to_key
from itertools import chain

import numpy as np
import sympy as sp

from derive.algebra import signs as rules
from derive.algebra.failure import OpenSign
from derive.algebra.forms import factored, line_in, size
from derive.algebra.patience import count_step
from derive.algebra.sampling import sample
from derive.algebra.signs import ANY, NEGATIVE, NONNEGATIVE, POSITIVE, ZERO, Signs
from derive.algebra.tidying import tidy
from derive.algebra.witnesses import find_witnesses
from derive.model.complex_parts import is_complex

_PROOF_DEPTH = 4
_PROOF_EFFORT = 400
"""The total size of the sums that one proof may rearrange. A count, so that every machine gives up alike."""
_ALLOWED = {
    ">": POSITIVE,
    ">=": NONNEGATIVE,
    "<": NEGATIVE,
    "<=": NEGATIVE | ZERO,
    "==": ZERO,
    "!=": POSITIVE | NEGATIVE,
}


class _Slack(sp.Symbol):
    def _eval_is_polynomial(self, symbols: set[sp.Symbol]) -> None:
        """Left unknown, or SymPy would seek the roots of sums that hold it: at random moments, and for minutes."""


def _cofactor(expr: sp.Expr, divisor: sp.Expr) -> sp.Expr | None:
    """What is left of the expression without the divisor, if it has each of the divisor's factors."""
    if divisor.is_number or not divisor.free_symbols <= expr.free_symbols:
        return None
    whole, part = factored(expr), factored(divisor)
    held = {factor for factor in sp.Mul.make_args(part) if not factor.is_number}
    if held and held <= {*sp.Mul.make_args(whole)}:
        # Struck out, since SymPy does not cancel a Piecewise that it divides by.
        top, bottom = (sp.Mul(*(one for one in sp.Mul.make_args(side) if one not in held)) for side in (whole, part))
        return top / bottom
    return whole / part if (whole / part).is_number else None


def _unscaled(quantity: sp.Expr) -> sp.Expr:
    """mu - 100 for 25 mu / 36 - 625 / 9, which has the same sign."""
    constant, term = quantity.as_coeff_Add()
    slope, symbol = term.as_coeff_Mul()
    return quantity / abs(slope) if constant and symbol.is_Symbol else quantity


class Facts:
    """A set of assumptions about real parameters. Every answer that it gives is proved."""

    def __init__(self, assumptions: Iterable[sp.Basic] = (), integers: Iterable[sp.Symbol] = ()) -> None:
        self.integers = frozenset(integers)
        self.assumptions: tuple[sp.Basic, ...] = ()
        self.contradictory = False
        """True if the assumptions were shown to be impossible."""
        self._slacks = self._effort = 0
        self._solved: dict[sp.Basic, sp.Expr] = {}
        self._unsolved: list[tuple[sp.Expr, Signs]] = []
        self._known: dict[tuple[sp.Expr, int], Signs] = {}
        self._assume_all(assumptions)

    def given(self, *conditions: sp.Basic) -> "Facts":
        """These facts and some more."""
        more = copy(self)
        more._solved, more._unsolved = dict(self._solved), list(self._unsolved)
        more._assume_all(conditions)
        return more

    def within(self, variable: sp.Symbol, lo: sp.Expr, hi: sp.Expr) -> "Facts":
        """These facts, with the variable strictly between ends that are known to be in order."""
        more = self.given()
        more._solved.pop(variable, None)
        slack, start, end = more._slack(strict=True), self._in_slacks(lo), self._in_slacks(hi)
        if lo is not -sp.oo:
            more._solved[variable] = start + slack if hi is sp.oo else (start + end * slack) / (1 + slack)
        elif hi is not sp.oo:
            more._solved[variable] = end - slack
        return more

    def signs(self, expr: sp.Expr) -> Signs:
        """The signs that are not ruled out."""
        self._effort = _PROOF_EFFORT
        return self._signs(sp.sympify(expr, strict=True), _PROOF_DEPTH)

    def plain_sign(self, expr: sp.Expr) -> int | None:
        """The sign, if it shows with next to no work. For choices that only affect how a formula looks."""
        self._effort = _PROOF_EFFORT // 10
        found = self._signs(expr, 2)
        return min(found) if len(found) == 1 else None

    def sign(self, expr: sp.Expr) -> int | None:
        found = self.signs(expr)
        return min(found) if len(found) == 1 else None

    def settled_sign(self, expr: sp.Expr) -> int:
        """The sign. If it is open, the error names the simplest quantity that would help to settle it."""
        sign = self.sign(expr)
        if sign is None:
            raise OpenSign(_unscaled(self.open_factors(expr)[1][0]))
        return sign

    def compare(self, left: sp.Expr, right: sp.Expr) -> int:
        """The sign of `left - right`, either of which may be infinite."""
        if left == right:
            return 0
        if left is sp.oo or right is -sp.oo:
            return 1
        return -1 if left is -sp.oo or right is sp.oo else self.settled_sign(left - right)

    def ordered(self, points: Iterable[sp.Expr]) -> list[sp.Expr]:
        """The distinct points, from the least up."""
        rising = sorted(dict.fromkeys(points), key=cmp_to_key(self.compare))
        return [point for place, point in enumerate(rising) if place == 0 or self.compare(rising[place - 1], point)]

    def holds(self, condition: sp.Basic) -> bool | None:
        if condition in (sp.true, sp.false):
            return bool(condition)
        if isinstance(condition, sp.And | sp.Or):
            verdicts, decisive = [self.holds(part) for part in condition.args], isinstance(condition, sp.Or)
            return decisive if decisive in verdicts else None if None in verdicts else not decisive
        if not isinstance(condition, sp.Rel):
            return None
        found, allowed = self.signs(condition.lhs - condition.rhs), _ALLOWED[condition.rel_op]
        return True if found <= allowed else None if found & allowed else False

    def is_whole(self, expr: sp.Expr) -> bool:
        """Whether the expression is always an integer."""
        if not expr.free_symbols <= self.integers:
            return False
        return expr.xreplace({symbol: sp.Dummy(integer=True) for symbol in expr.free_symbols}).is_integer is True

    def seen_signs(self, expr: sp.Expr) -> Signs:
        """The signs that the expression was seen to take at sampled admissible points."""
        inner = self._in_slacks(expr)
        # The points are of moderate size, and a sign may change far from them, as that of mu - 500 does.
        return frozenset().union(*(self._sampled_signs(inner, 10.0**k) for k in (0, 3, -3, 6, -6, 9)))

    def tidy(self, expr: sp.Expr) -> sp.Expr:
        """The expression with roots, |.|, logarithms, Min, Max and Piecewise resolved on known signs."""
        return tidy(expr, self)

    def witnesses(
        self, symbols: Iterable[sp.Symbol], count: int, seed: int = 0, spread: int = 1
    ) -> list[dict[sp.Symbol, sp.Expr]]:
        """Up to `count` sets of exact values that meet the assumptions: moderate ones, unless `spread` is above 1."""
        if self.contradictory:
            return []
        return find_witnesses(symbols, self._solved, self.assumptions, self.integers, count, seed, spread)

    def _assume_all(self, conditions: Iterable[sp.Basic]) -> None:
        parts = [part for condition in conditions for part in sp.And.make_args(condition)]
        self.assumptions += tuple(parts)
        self._known = {}
        # Bounds on single symbols come first, since the others are solved with their help.
        for condition in sorted(parts, key=lambda part: (len(part.free_symbols), sp.count_ops(part))):
            if isinstance(condition, sp.Rel):
                self._assume(condition.lhs - condition.rhs, _ALLOWED[condition.rel_op])
            self.contradictory |= condition == sp.false

    def _assume(self, quantity: sp.Expr, allowed: Signs) -> None:
        found = self.signs(quantity)
        if found <= allowed or not found & allowed:
            self.contradictory |= not found & allowed
            return
        if allowed in (POSITIVE, NEGATIVE) and self.is_whole(quantity):
            quantity, allowed = quantity - min(allowed), allowed | ZERO
        inner = self._in_slacks(quantity)
        sign, factors = self.open_factors(inner)
        wanted = rules.times(allowed, frozenset({sign}))
        if sign and len(factors) == 2 and wanted in (POSITIVE, NEGATIVE) and self._assume_each(factors, min(wanted)):
            return
        if len(factors) > 1 or not sign or not self._solve(factors[0], wanted):
            self._unsolved += [(quantity, allowed), (inner, allowed)]
        self._known = {}

    def _assume_each(self, factors: list[sp.Expr], product: int) -> bool:
        """If the two factors can give the product's sign in only one way, as in 1 - r^2 > 0, assume that way."""
        ways = [self.given(side * factors[0] > 0, side * product * factors[1] > 0) for side in (1, -1)]
        possible = [way for way in ways if not way.contradictory]
        if len(possible) == 1:
            self._solved, self._unsolved, self._slacks = possible[0]._solved, possible[0]._unsolved, possible[0]._slacks
            self._known = {}
        return len(possible) == 1

    def _solve(self, quantity: sp.Expr, allowed: Signs) -> bool:
        """Write one symbol in terms of a new slack, so that the quantity has an allowed sign."""
        if -1 in allowed:
            quantity, allowed = -quantity, rules.times(allowed, NEGATIVE)
        options: list[tuple[float, int, sp.Symbol, sp.Expr]] = []
        for symbol in sorted(quantity.free_symbols, key=str) if -1 not in allowed else []:
            line = line_in(quantity, symbol)
            slope = self.sign(line[0]) if line else None
            if line and slope and (value := self._beyond(symbol, -line[1] / line[0], slope, allowed)) is not None:
                options.append((bool(symbol.is_nonnegative) + (slope < 0) / 2, len(options), symbol, value))
        if options:
            *_, symbol, value = min(options)
            self._solved = {old: form.xreplace({symbol: value}) for old, form in self._solved.items()}
            self._solved[symbol] = value
            self._unsolved += [
                (old.xreplace({symbol: value}), signs) for old, signs in self._unsolved if old.has(symbol)
            ]
        return bool(options)

    def _beyond(self, symbol: sp.Symbol, root: sp.Expr, side: int, allowed: Signs) -> sp.Expr | None:
        """A formula that covers the symbol's values on one side of the root."""
        slack = sp.S.Zero if allowed == ZERO else self._slack(strict=0 not in allowed)
        if not symbol.is_nonnegative:
            return root + side * slack
        if side > 0 or allowed == ZERO:
            return root + slack if self.signs(root) <= NONNEGATIVE else None
        if self.sign(root) != 1:
            return None
        if symbol.is_positive:
            return root / (1 + slack)
        slack = self._slack(strict=False)
        return root * slack / (1 + slack) if allowed == POSITIVE else None

    def _in_slacks(self, expr: sp.Expr) -> sp.Expr:
        # A sum stays whole, since its index may be one of the solved symbols.
        return expr.xreplace({**self._solved, **{total: total for total in expr.atoms(sp.Sum)}})

    def _slack(self, strict: bool) -> sp.Symbol:
        # Named, not a Dummy, so that the order of terms is the same in every run.
        self._slacks += 1
        name = f"slack {self._slacks}"
        return _Slack(name, positive=True) if strict else _Slack(name, nonnegative=True)

    def open_factors(self, expr: sp.Expr, depth: int = _PROOF_DEPTH) -> tuple[int, list[sp.Expr]]:
        """The factors of open sign, simplified, and the sign of the rest: 0 if it is not their plain product."""
        sign = 1
        found: list[sp.Expr] = []
        for factor in sp.Mul.make_args(factored(expr)):
            if known := self.sign(factor):
                sign *= known
                continue
            base, power = factor.as_base_exp()
            simpler = None
            if isinstance(base, sp.log):
                simpler = base.args[0] - 1
            elif isinstance(base, sp.Abs) and is_complex(base.args[0]):
                pass  # A complex number has no sign.
            elif isinstance(base, sp.Abs) or power != 1:
                simpler, sign = (
                    base.args[0] if isinstance(base, sp.Abs) else base,
                    sign * bool(power.is_odd and power != 1),
                )
            elif base.is_Add:
                simpler = next(rules.same_signed(base, self.signs), None)
            inner_sign, inner = self.open_factors(simpler, depth - 1) if simpler is not None and depth else (1, [base])
            sign, found = sign * inner_sign, found + inner
        return (sign, found) if found else (1, [expr])

    def _signs(self, expr: sp.Expr, depth: int) -> Signs:
        if expr.is_number:
            return rules.number_signs(expr)
        if (expr, depth) not in self._known:
            count_step()
            self._known[expr, depth] = self._prove(expr, depth)
        return self._known[expr, depth]

    def _prove(self, expr: sp.Expr, depth: int) -> Signs:
        def signs(part: sp.Expr) -> Signs:
            return self._signs(part, depth)

        found = signs(self._solved[expr]) if expr in self._solved else rules.shape_signs(expr, signs)
        for quantity, allowed in self._unsolved if len(found) > 1 else ():
            if (rest := _cofactor(expr, quantity)) is not None:
                found &= rules.times(allowed, signs(rest))
        if len(found) == 1 or not expr.is_Add:
            return found
        inner = self._in_slacks(expr)
        found &= signs(inner) if inner != expr else ANY
        if len(found) == 1 or depth == 0 or size(expr) > self._effort:
            return found
        if (seen := self._sampled_signs(inner)) >= POSITIVE | NEGATIVE:
            return found
        self._effort -= size(expr)
        # A sum may show its sign in its own symbols, as a completed square does, where the slacks hide it.
        return found & self._prove_sum(expr, depth - 1 if inner == expr else 0, seen)

    def _prove_sum(self, total: sp.Expr, depth: int, seen: Signs) -> Signs:
        def signs(part: sp.Expr) -> Signs:
            return self._signs(part, depth)

        found = rules.polynomial_signs(total)
        if found != ANY:
            return found
        for source in (rules.rearranged(total), rules.same_signed(total, signs)):
            for other in source:
                found &= signs(other) if other != total else ANY
                if len(found) == 1:
                    return found
        # An assumption that could not be solved still bounds the sum from each side.
        assumed = [
            (side, total - side * max(allowed, key=abs) * quantity)
            for quantity, allowed in self._unsolved
            for side in seen - ZERO
            if quantity.free_symbols == total.free_symbols and not allowed >= POSITIVE | NEGATIVE
        ]
        for side, bound in chain(assumed, rules.bounds(total, signs)) if found == ANY else ():
            if -side not in seen and -side not in signs(bound):
                return signs(bound) | {side}
        return found

    def _sampled_signs(self, inner: sp.Expr, scale: float = 1.0) -> Signs:
        values = sample(inner, scale)
        admissible = np.isfinite(values)
        for quantity, allowed in self._unsolved:
            signs = np.sign(sample(self._in_slacks(quantity), scale))
            admissible = admissible & (np.isin(signs, list(allowed)) | np.isnan(signs))
        return frozenset(int(sign) for sign in np.unique(np.sign(values[admissible])))
