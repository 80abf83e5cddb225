"""Decision regions on a line: sweep from the left, and note each point where another action takes the lead."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cmp_to_key
from itertools import pairwise

import sympy as sp

from derive.algebra import Facts, NoClosedForm, OpenSign, coefficients, factored, invert, limit_at, log_of, terms_in
from derive.algebra.splitting import real_roots
from derive.analysis.multiclass.gains import is_likelihood_rule
from derive.derivation.pieces import Piece
from derive.model.costs import Costs
from derive.model.symbols import X

ONE = sp.S.One
_MOST_CURVED, _MOST_SYMBOLS = 5, 2
"""The most actions, and parameters in one comparison, where the boundaries are roots of quadratics."""
Row = Sequence[Piece]


@dataclass(frozen=True)
class Change:
    """From `point` on, `action` has the least risk."""

    point: sp.Expr
    action: int
    row: Row
    """Each class's law round the point."""
    crossing: bool
    """Whether two risks are equal there. Otherwise some density starts, ends or breaks there."""


def sweep(rows: Sequence[Row], weights: Costs, facts: Facts, lattice: bool) -> list[Change]:
    """Every change of the best action, the first at the start of the support. Ties go to the first action."""
    changes: list[Change] = []
    for row in (row for row in rows if any(piece.density != 0 for piece in row)):
        for place, (point, action) in enumerate(_leaders(row, weights, facts, lattice, alone=len(rows) == 1)):
            if not changes or changes[-1].action != action:
                changes.append(Change(point if place else row[0].lo, action, row, crossing=place > 0))
    return changes


def _leaders(row: Row, weights: Costs, facts: Facts, lattice: bool, alone: bool) -> list[tuple[sp.Expr, int]]:
    # Counts are swept from half a step before the first, so that a tie on it is met like any other.
    lo, hi = (end - sp.Rational(lattice, 2) for end in (row[0].lo, row[0].hi))
    inside = facts.within(X, lo, hi)
    known = facts.within(X, row[0].lo, row[0].hi - int(lattice)) if row[0].hi - row[0].lo != lattice else inside
    logs = {j: terms_in(log_of(piece.density, known), X) for j, piece in enumerate(row) if piece.density != 0}
    for kernel in [X] if lattice else _kernels(list(logs.values()), inside):
        risks = _Risks(row, logs, kernel, weights, inside)
        try:
            ends = [end if kernel == X else limit_at(kernel, X, end, inside) for end in (lo, hi)]
            found = risks.in_order_of_slope() if alone and risks.all_straight() else list(risks.leaders(*ends))
        except OpenSign:
            raise
        except NoClosedForm:
            continue
        return [(lo, found[0][1]), *((_in_x(point, kernel, inside), action) for point, action in found[1:])]
    raise NoClosedForm("the boundaries between the regions")


def _kernels(logs: Sequence[dict[sp.Expr, sp.Expr]], inside: Facts) -> Iterator[sp.Expr]:
    """Rising functions of x in which the log ratios may be polynomials."""
    varying = [term for term in sp.ordered({term for log in logs for term in log}) if term != 1]
    varying = [term for term in varying if len({log.get(term) for log in logs}) > 1]
    for term in varying:
        if term != X and set(varying) <= {term, term**2} and (slope := inside.sign(term.diff(X))):
            yield slope * term
    yield X


def _in_x(point: sp.Expr, kernel: sp.Expr, inside: Facts) -> sp.Expr:
    found = invert(kernel, X, point, inside, 1)
    if found is None:
        raise NoClosedForm("the inverse", kernel)
    return found


class _Risks:
    """The actions' risks on one smooth piece. From here on, X stands for the kernel."""

    def __init__(
        self, row: Row, logs: dict[int, dict[sp.Expr, sp.Expr]], kernel: sp.Expr, weights: Costs, facts: Facts
    ) -> None:
        self.row, self.logs, self.kernel, self.weights, self.facts = row, logs, kernel, weights, facts
        self.actions = range(len(weights))
        self._margins: dict[tuple[int, int], sp.Expr] = {}

    def margin(self, a: int, b: int) -> sp.Expr:
        """A polynomial that is positive where action b is better than action a, and negative where it is worse."""
        if (a, b) not in self._margins:
            self._margins[a, b] = self._margin(a, b)
            self._margins[b, a] = -self._margins[a, b]
        return self._margins[a, b]

    def _margin(self, a: int, b: int) -> sp.Expr:
        savings = {j: self.weights[a][j] - self.weights[b][j] for j in self.logs}
        signs = {j: sign for j, saving in savings.items() if (sign := self.facts.settled_sign(saving))}
        if len(set(signs.values())) < 2:
            return sp.Integer(next(iter(signs.values()), 0))
        if len(signs) == 2:
            terms = {
                term: sum(signs[j] * self.logs[j].get(term, 0) for j in signs) for j in signs for term in self.logs[j]
            }
            level = sp.Add(*(signs[j] * log_of(signs[j] * savings[j], self.facts) for j in signs))
            powers = {ONE: ONE, self.kernel: X, -self.kernel: -X, self.kernel**2: X**2}
            with suppress(KeyError):
                return level + sp.Add(
                    *(weight * powers[term] for term, weight in terms.items() if factored(weight) != 0)
                )
        if self.kernel != X:
            raise NoClosedForm("the difference of two risks")
        factors = sp.Mul.make_args(factored(sp.Add(*(savings[j] * self.row[j].density for j in signs))))
        margin = sp.Mul(*(self.facts.sign(factor) or factor for factor in factors))
        if coefficients(margin, X) is None:
            raise NoClosedForm("the difference of two risks")
        return margin

    def all_straight(self) -> bool:
        """Whether this is the ML rule and all log ratios are linear in the kernel.

        Then every distinct law is chosen somewhere: at the kernel's mean under it, it leads by a Kullback-Leibler
        divergence. That spares comparisons that the assumptions could not settle.
        """
        kernels = {ONE, self.kernel, -self.kernel}
        curved = {term for log in self.logs.values() for term in log} - kernels
        shared = all(len({log.get(term) for log in self.logs.values()}) == 1 for term in curved)
        return shared and len(self.logs) == len(self.row) and is_likelihood_rule(self.weights)

    def in_order_of_slope(self) -> list[tuple[sp.Expr, int]]:
        def steeper(a: int, b: int) -> int:
            return self.facts.settled_sign(self.margin(b, a).diff(X))

        rising = sorted(self.actions, key=cmp_to_key(steeper))
        rising = [rising[0], *(b for a, b in pairwise(rising) if steeper(a, b))]
        return [(-sp.oo, rising[0]), *((self._overtaking(a, b, -sp.oo)[0], b) for a, b in pairwise(rising))]

    def leaders(self, lo: sp.Expr, hi: sp.Expr) -> Iterator[tuple[sp.Expr, int]]:
        point, leader = lo, self._best(self.actions, lo, level=False)
        while True:
            yield point, leader
            rivals = [(root, b) for b in self.actions if b != leader for root in self._overtaking(leader, b, point)]
            point = min((root for root, _ in rivals), key=cmp_to_key(self.facts.compare), default=hi)
            if self.facts.compare(point, hi) >= 0:
                return
            leader = self._best([b for root, b in rivals if not self.facts.compare(root, point)], point, level=True)

    def _best(self, actions: Sequence[int], point: sp.Expr, level: bool) -> int:
        best = actions[0]
        for action in actions[1:]:
            best = action if self._sign_after(self.margin(best, action), point, level) > 0 else best
        return best

    def _overtaking(self, a: int, b: int, after: sp.Expr) -> list[sp.Expr]:
        """Where action b overtakes action a, which leads just past `after`."""
        margin = self.margin(a, b)
        line = coefficients(margin, X, most=1)
        if line is not None:
            return [-line[0] / line[1]] if len(line) == 2 and self.facts.settled_sign(line[1]) > 0 else []
        self._check_length(margin)
        rising = (root for root in real_roots(margin, X, self.facts) if self._sign_after(margin, root, level=True) > 0)
        return [root for root in rising if self.facts.compare(root, after) > 0]

    def _check_length(self, curved: sp.Expr) -> None:
        if len(self.weights) > _MOST_CURVED or len(curved.free_symbols - {X}) > _MOST_SYMBOLS:
            raise NoClosedForm("too many roots, or roots too long, to put in order")

    def _sign_after(self, margin: sp.Expr, point: sp.Expr, level: bool) -> int:
        """The sign just past a point. With `level`, the margin is known to be zero at the point."""
        powers = coefficients(margin, X) or []
        if len(powers) > 2:
            self._check_length(margin)
        if point is -sp.oo:
            signs = (
                (-1) ** degree * self.facts.settled_sign(powers[degree]) for degree in reversed(range(len(powers)))
            )
        else:
            slopes = (margin.diff(X, order).xreplace({X: point}) for order in range(level, len(powers)))
            signs = (self.facts.settled_sign(slope) for slope in slopes)
        return next((sign for sign in signs if sign), 0)
