"""A rule on one real observation: where the best action changes, and the chance of each region under each class."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from derive.algebra import Facts, NoClosedForm, coefficients, log_of, neat
from derive.analysis.classifier.classes import Classes, normal_moments, require_close
from derive.analysis.classifier.discriminants import Terms, in_decimals, in_fractions, terms_of
from derive.analysis.multiclass.rules import Region
from derive.analysis.multiclass.structure import rule_at_values
from derive.derivation.pieces import Piece, aligned, density, pieces
from derive.evaluation.substitution import confirmed
from derive.model.derivation import Span
from derive.model.distributions import Distribution
from derive.model.results import Estimate
from derive.model.special import Probability, Q
from derive.model.symbols import X
from derive.numerics.decisions import decision_intervals

_MOST_REGIONS = 8


class Meeting(NamedTuple):
    """The points at which one equation makes two actions equally good."""

    actions: tuple[int, ...]
    sides: tuple[Terms, ...]
    """Weights and densities. There are none where the best action changes because a density jumps."""
    simplified: tuple[Terms, sp.Expr] | None
    points: list[sp.Expr]
    span: tuple[sp.Expr, sp.Expr] | None
    """Where the densities have these formulas, if that is not everywhere."""

    @property
    def logarithms(self) -> bool:
        """Whether it is simplified by taking them."""
        return not all(density.is_rational_function(X) for side in self.sides for _, density in side)


class Line:
    """Raises NoClosedForm unless the regions have the chances that were checked."""

    def __init__(self, classes: Classes, criterion: str) -> None:
        self.classes, self.criterion, self.weights = classes, criterion, classes.weights(criterion)
        self.lattice = classes.laws[0].discrete
        self.pieces = [pieces(law, Facts()) for law in classes.laws]
        self.rows = [row for row in aligned(self.pieces, Facts()) if any(piece.density != 0 for piece in row)]
        self.crossings: list[tuple[sp.Expr, int, int]] = []
        self.exact: Any = None
        self.regions = self._solved() or self._searched()
        if len(self.regions) > _MOST_REGIONS:
            raise NoClosedForm("so many regions")
        for action, truth in np.ndindex(len(self.weights), classes.count):
            checked = classes.chance(criterion, [action], truth)
            found = sum(_mass(*part) for part in self._stretches([action], truth))
            require_close(found, checked.value, 1e-9 + 5 * checked.error)

    def _solved(self) -> list[Region]:
        # A tie goes to the first action, but between two to the second.
        problem = self.classes.as_bayes(self.criterion)
        order = [1, 0] if len(problem.costs) == 2 else [*range(len(problem.costs))]
        rule = rule_at_values(replace(problem, costs=tuple(problem.costs[i] for i in order)), "bayes", {})
        if not rule or len(rule.partitions) != 1 or rule.partitions[0].statistic.formula != X:
            return []
        self.exact = [rule.confusion[i] for i in order]
        self.crossings = [(one.point, order[one.left], order[one.right]) for one in rule.partitions[0].boundaries]
        regions = (one._replace(action=order[one.action]) for one in rule.partitions[0].regions)
        return [one for one in regions if one.lo <= one.hi]

    def _searched(self) -> list[Region]:
        edges = [end for row in self.rows for end in (row[0].lo, row[0].hi)]

        def end(value: float) -> sp.Expr:
            near = (edge for edge in edges if np.isclose(float(edge), value, rtol=1e-9, atol=1e-12))
            return sp.Integer(value) if self.lattice and np.isfinite(value) else next(near, sp.Float(value))

        try:
            found = decision_intervals(self.classes.numeric, np.array(self.weights, float))
        except ArithmeticError as failure:
            raise NoClosedForm("the regions") from failure
        regions = [Region(end(lo), end(hi), action) for lo, hi, action in found]
        self.crossings = [(b.lo, a.action, b.action) for a, b in pairwise(regions) if not self.lattice]
        return regions

    def meetings(self) -> list[Meeting]:
        found: dict[Any, Meeting] = {}
        for point, *actions in self.crossings:
            pair = tuple(sorted(actions))
            beside = [row for row in self.rows if row[0].lo <= point <= row[0].hi]
            row = next((row for row in beside if self._ties(row, pair, point)), None)
            if row is None:
                meeting = Meeting((), (), None, [], None)
            else:
                sides = self._sides(row, pair)
                span = (row[0].lo, row[0].hi) if len(self.rows) > 1 else None
                meeting = Meeting(pair, sides, _simplified(sides, Facts().within(X, row[0].lo, row[0].hi)), [], span)
            found.setdefault((meeting.actions, meeting.span), meeting).points.append(point)
        return list(found.values())

    def uncrossed(self) -> Iterator[tuple[Span, int, tuple[Terms, sp.Expr] | None]]:
        """Each interval of overlap that one of two classes wins, with its equation if that has no root there."""
        met = [*(one.span for one in self.meetings()), *(span for span, _ in self.tied())]
        for row, (span, _, actions) in zip(self.rows, self.compared([]), strict=True):
            sides = self._sides(row, (0, 1))
            if len(actions) == 1 and all(sides) and (span.lo, span.hi) not in met:
                equation = _simplified(sides, Facts().within(X, span.lo, span.hi))
                rootless = equation and not any(
                    abs(root.imag) < 1e-6 and span.lo - 1e-9 <= root.real <= span.hi + 1e-9
                    for root in np.roots([*map(float, _gap(equation).all_coeffs())])
                )
                yield span, actions[0], equation if rootless else None

    def without_roots(self) -> tuple[Terms, sp.Expr] | None:
        """The equation for a boundary between two actions, if it is a quadratic with no real root."""
        if self.crossings or len(self.rows) > 1 or len(self.weights) > 2:
            return None
        (row,) = self.rows
        found = _simplified(self._sides(row, (0, 1)), Facts().within(X, row[0].lo, row[0].hi))
        gap = found and _gap(found)
        return found if gap and gap.degree() == 2 and gap.discriminant() < 0 else None

    def _sides(self, row: Sequence[Piece], pair: Sequence[int]) -> tuple[Terms, ...]:
        """What each of two actions saves, against the other."""
        first, second = (self.weights[action] for action in pair)
        savings = [(b - a, piece.density) for a, b, piece in zip(first, second, row, strict=True) if piece.density != 0]
        return tuple([(sign * saving, density) for saving, density in savings if sign * saving > 0] for sign in (1, -1))

    def _ties(self, row: Sequence[Piece], pair: Sequence[int], point: sp.Expr) -> bool:
        totals = [sp.Add(*(weight * density for weight, density in side)) for side in self._sides(row, pair)]
        if sp.expand(totals[0] - totals[1]) == 0:  # They tie throughout, and do not cross.
            return False
        first, second = (total.xreplace({X: point}).evalf(20) for total in totals)
        return bool(first.is_positive and second.is_positive and first.is_finite and abs(first / second - 1) < 1e-7)

    def log_odds(self) -> Terms | None:
        """Of the second of two classes, given x, if that is one polynomial."""
        if len(self.rows) > 1 or self.classes.count > 2:
            return None
        inside, priors = Facts().within(X, self.rows[0][0].lo, self.rows[0][0].hi), self.classes.problem.priors
        first, second = (log_of(p * piece.density, inside) for p, piece in zip(priors, self.rows[0], strict=True))
        gap = sp.expand(second - first)
        return None if coefficients(gap, X, 2) is None else terms_of(gap, [X], decimals=not _has_fractions(gap))

    def tied(self) -> Iterator[tuple[tuple[sp.Expr, sp.Expr], list[int]]]:
        """Each interval throughout which several actions are best, and those actions."""
        for row in self.rows * (not self.lattice):
            lo, hi = row[0].lo, row[0].hi
            start, width = (lo, hi - lo) if (hi - lo).is_finite else (lo, 1) if lo.is_finite else (sp.Min(hi, 0), -1)
            logs = self.classes.log_likelihoods([start + share * width for share in (0.13, 0.57, 0.91)])
            risks = np.array(self.weights, float) @ np.exp(logs - logs.max(axis=0))
            best = np.flatnonzero(np.isclose(risks, risks.min(axis=0), rtol=1e-12, atol=0).all(axis=1)).tolist()
            if len(best) > 1:
                yield (lo, hi), best

    def compared(self, weights: Sequence[Sequence[sp.Expr]]) -> list[tuple[Span, list[sp.Expr], list[int]]]:
        """Each interval on which the densities are smooth, with these sums of them, and its actions from the left."""
        return [
            (
                Span(row[0].lo, row[0].hi),
                [sp.Add(*(weight * piece.density for weight, piece in zip(own, row, strict=True))) for own in weights],
                [action for lo, hi, action in self.regions if lo < row[0].hi and row[0].lo < hi],
            )
            for row in self.rows
        ]

    def spans(self, actions: Sequence[int]) -> list[tuple[sp.Expr, sp.Expr]]:
        """Where the rule takes one of these actions."""
        found: list[tuple[sp.Expr, sp.Expr]] = []
        for lo, hi, _ in (region for region in self.regions if region.action in actions):
            found.append((found.pop()[0] if found and found[-1][1] + int(self.lattice) == lo else lo, hi))
        return found

    def _stretches(self, actions: Sequence[int], truth: int) -> list[tuple[sp.Expr, sp.Expr, Piece]]:
        """The parts of those spans on which a class's density is one formula. The upper end is left out."""
        cut = (
            (max(lo, piece.lo), min(hi + int(self.lattice), piece.hi), piece)
            for lo, hi in self.spans(actions)
            for piece in self.pieces[truth]
        )
        return [(lo, hi, piece) for lo, hi, piece in cut if lo < hi]

    def chance(self, actions: Sequence[int], truth: int) -> dict[str, Any]:
        """The integrals that give the chance of one of these actions, what they come to, and its value."""
        parts, number = self._stretches(actions, truth), self.classes.chance(self.criterion, actions, truth)
        found: dict[str, Any] = {"number": number}
        moments = normal_moments(self.classes.laws[truth])

        def limit(end: sp.Expr) -> sp.Expr:
            return end if not moments and sp.count_ops(end) <= 2 and not end.is_Float else shown(end)

        found["integrals"] = [(limit(lo), limit(hi - int(self.lattice)), piece.density) for lo, hi, piece in parts]
        if self.lattice and len(parts) == 1 and sum(piece.density != 0 for piece in self.pieces[truth]) == 1:
            lo, hi, piece = parts[0]
            if hi == sp.oo and -sp.oo < piece.lo < lo:  # An endless sum is worked from the terms that it leaves out.
                found["others"] = (piece.lo, lo - 1)
        if moments:
            mean, sd = moments[0], sp.sqrt(moments[1])
            tails = sp.Add(*(normal_mass((lo - mean) / sd, (hi - mean) / sd) for lo, hi, _ in parts))
            bare = sd == 1 and (mean == 0 or all(end == 0 or end.is_infinite for *ends, _ in parts for end in ends))
            if not bare and len(parts) < 3 and (mean * 10**4).is_Integer:
                found["standardised"] = [(shown(lo), shown(hi), mean, sd) for lo, hi, _ in parts]
            number = Estimate(number.value, number.error)
            return found | {"tails": tails, "number": confirmed(number, tails) if tails.is_Integer else number}
        if parts and not self.lattice and all(piece.lower is not None for *_, piece in parts):
            found["primitives"] = [_without_constant(piece.lower) for *_, piece in parts]
        exact = self.exact and neat(sp.Add(*(self.exact[action][truth] for action in actions)), Facts())
        summed = self.lattice and exact and exact.has(Probability)
        rounded = any(end.is_Float for *ends, _ in found["integrals"] for end in ends)
        return found | {
            "number": Estimate(number.value, number.error) if summed or rounded else confirmed(number, exact)
        }


def _gap(equation: tuple[Terms, sp.Expr]) -> sp.Poly:
    return sp.Poly(sp.Add(*(weight * term for weight, term in equation[0])) - equation[1], X)


def _without_constant(primitive: sp.Expr) -> sp.Expr:
    terms = primitive.expand() if primitive.is_polynomial() else sp.expand_mul(primitive, deep=False)
    return sp.Add(*(term for term in sp.Add.make_args(terms) if term.has(X)))


def density_in_parts(law: Distribution) -> list[tuple[sp.Expr, Span]]:
    """Each formula of a density, with the interval on which it holds. Empty if it has none."""
    whole = density(law, Facts())
    if whole and whole[0].has(sp.Piecewise) and not law.discrete:
        return [(piece.density, Span(piece.lo, piece.hi)) for piece in pieces(law, Facts())]
    return [whole] if whole else []


def shown(end: sp.Expr) -> sp.Expr:
    """An end of a region: a short fraction, or else in decimals."""
    return end if end.is_infinite or in_fractions([end]) else in_decimals(end)


def _mass(lo: sp.Expr, hi: sp.Expr, piece: Piece) -> float:
    if piece.upper is None:
        return float(sp.Integral(piece.density, (X, lo, hi)).evalf(12))
    ends = (piece.tail_at(1, end if end.is_Rational or end.is_infinite else end.evalf(30), Facts()) for end in (lo, hi))
    return float((next(ends) - next(ends)).evalf(20))


def normal_mass(lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    """In tails of positive arguments, as tables hold them."""

    def upper(z: sp.Expr) -> sp.Expr:
        if z.is_infinite or z == 0:
            return Q(z)
        tail = Q(in_decimals(abs(z)), evaluate=False)
        return tail if z > 0 else 1 - tail

    return upper(lo) - upper(hi)


def _simplified(sides: Sequence[Terms], facts: Facts) -> tuple[Terms, sp.Expr] | None:
    """The equation as a polynomial against a number, after taking logarithms or clearing denominators."""
    if any(len(side) != 1 for side in sides):
        return None
    (a, first), (b, second) = (side[0] for side in sides)
    gap, level = sp.expand(log_of(second, facts) - log_of(first, facts)), sp.log(a / b)
    if coefficients(gap, X, 2) is None:
        gap, level = sp.expand(sp.numer(sp.together(b * second - a * first))), sp.S.Zero
        if not gap.is_polynomial(X) or sp.degree(gap, X) < 2:
            return None
    constant, varying = gap.as_independent(X, as_Add=True)
    if (varying / X**2).is_Rational and (level != 0 or constant.has(sp.log)):  # A lone square keeps its exact form.
        sign = sp.sign(varying / X**2)
        return [(sign * varying / X**2, X**2)], neat(sp.logcombine(sign * (level - constant)), Facts())
    if sp.degree(gap, X) == 1 and (slope := sp.logcombine(gap.coeff(X))).has(sp.log):
        sign = sp.sign(slope)
        return [(sp.S.One, X * sp.logcombine(sign * slope))], neat(sp.logcombine(sign * (level - constant)), Facts())
    if sp.degree(gap, X) < 2:
        return (terms_of(gap, [X], decimals=False), level) if gap.coeff(X).is_Rational and gap.has(X) else None
    return _plainly(sp.expand((gap - level) / sp.LC(gap, X))), sp.S.Zero


def _has_fractions(polynomial: sp.Expr) -> bool:
    return in_fractions(weight for weight, _ in terms_of(polynomial, [X], decimals=False))


def _plainly(polynomial: sp.Expr) -> Terms:
    """In fractions if those are all that it holds, and otherwise in decimals."""
    plain = terms_of(polynomial, [X], decimals=False)
    rounded = not in_fractions(weight for weight, _ in plain) or any(term.has(sp.log) for _, term in plain)
    return terms_of(polynomial, [X], decimals=rounded)
