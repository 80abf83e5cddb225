"""From a pivot and the hypotheses' intervals to the test: L as a function of the statistic, and its shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import sympy as sp

from derive.algebra import Facts, NoClosedForm, branches, compact, gather_logs, invert, log_of, neat, terms_in, vanishes
from derive.analysis.composite.pivots import HALF_LINE, Pivot, T, Tails, Z, centre_of, position_at
from derive.analysis.composite.spaces import Focus
from derive.errors import InputError
from derive.model.derivation import Span

TOO_FEW = "samples: there are too few to estimate the unknowns and still measure the spread"
Sets = Sequence[Sequence[Span]]


@dataclass(frozen=True)
class Reduction:
    """The test `L >= gamma` on a pivot's statistic, or on its absolute value where that is `folded`."""

    pivot: Pivot
    facts: Facts
    llr: sp.Expr
    """In T."""
    side: int
    """1 or -1 if L rises or falls with the statistic, and 0 if it does both."""
    edges: tuple[sp.Expr, ...]
    """The values of Z, in H0, at which the size is greatest."""
    flat: sp.Expr | None = None
    """Where L stops being constant, if it is so on the side of H0."""
    turn: sp.Expr | None = None
    """Where L turns, if it does so once and the point is known."""
    folded: bool = False

    @property
    def statistic(self) -> sp.Expr:
        return sp.Abs(self.pivot.statistic, evaluate=False) if self.folded else self.pivot.statistic

    @property
    def span(self) -> Span:
        return HALF_LINE if self.folded else self.pivot.span

    @cached_property
    def is_mirrored(self) -> bool:
        """Whether L is the same at equal distances either side of where it turns."""
        if self.turn is None or self.pivot.barred or not self.pivot.lattice or self.llr.has(sp.Piecewise):
            return False
        return vanishes(sp.expand(self.llr.xreplace({T: 2 * self.turn - T}) - self.llr))

    def tails(self, z: sp.Expr) -> Tails:
        upper, lower = self.pivot.tails(z)
        if not self.folded:
            return upper, lower
        positive = self.facts.given(T > 0)
        # |T| has the same law at -z. At a positive one, the chance within is a difference of small numbers.
        small = self.pivot.tails(abs(z) if z.is_number else sp.Abs(z, evaluate=False))[1]
        parts = (upper, lower.xreplace({T: -T}), small, small.xreplace({T: -T}))
        above, mirrored, below, beyond = map(positive.tidy, parts)
        rows = ((1, above + mirrored), (0, below - beyond))
        return tuple(sp.Piecewise((start, T <= 0), (tail, True), evaluate=False) for start, tail in rows)

    def rate(self, z: sp.Expr, decides_h1: bool = True) -> sp.Expr:
        """The chance that a one-sided test with the threshold T decides for a hypothesis."""
        upper, lower = self.tails(z)
        if decides_h1:
            return upper if self.side > 0 else lower
        last = self.side * (sp.ceiling(self.side * T) - 1) if self.pivot.lattice else T
        return (lower if self.side > 0 else upper).xreplace({T: last})

    @cached_property
    def threshold_for(self) -> sp.Expr | None:
        """In Z, which stands for the level."""
        if not self.side or self.pivot.lattice:
            return None
        size = self.rate(self.edges[0])
        moving = [value for value, _ in size.args if value.has(T)] if size.is_Piecewise else [size]
        inside = self.facts.within(T, *self.span).within(Z, sp.S.Zero, sp.S.One)
        found = (
            invert(moving[0], T, Z, inside, -self.side)
            if len(moving) == 1 and not moving[0].has(sp.Piecewise)
            else None
        )
        if found is None:
            return None
        found = neat(inside.tidy(found), inside)
        return found if self.flat is None else (sp.Max if self.side > 0 else sp.Min)(found, self.flat, evaluate=False)


def reduced(pivot: Pivot, focus: Focus | None, facts: Facts) -> Reduction:
    """With no focus, H0 is Z = 0 and H1 is the rest. Raises NoClosedForm."""
    for free in sp.Min.make_args(pivot.freedom) if pivot.freedom is not None else ():
        if facts.sign(free) in (0, -1):
            raise InputError(TOO_FEW)
        facts = facts.given(free > 0)
    sets: Sets = [[Span(sp.S.Zero, sp.S.Zero)], [pivot.reach]]
    if focus is not None:
        sets = [[_image(pivot, span, facts) for span in spans] for spans in focus.sets]
    cuts = facts.ordered(end for spans in sets for span in spans for end in span if end not in pivot.reach)
    if pivot.one_cut and len(cuts) > 1:
        raise NoClosedForm("a profile at more than one point")
    if pivot.structure != "gaussian_contrast" or not all(map(_is_mirrored, sets)):
        return _test(pivot, sets, cuts, facts, False)
    halves = [_upper_half(spans, facts) for spans in sets]
    return _test(replace(pivot, reach=HALF_LINE), halves, [cut for cut in cuts if facts.sign(cut) == 1], facts, True)


def _test(pivot: Pivot, sets: Sets, cuts: Sequence[sp.Expr], facts: Facts, folded: bool) -> Reduction:
    """`cuts` are the ends of the hypotheses' intervals of Z, in order."""
    inside = facts.within(T, *(HALF_LINE if folded else pivot.span))
    if not (slope := inside.sign(pivot.peak.diff(T))):
        raise NoClosedForm("the direction of the estimate")
    ratios = [_ratio(pivot, sets, Span(*ends), inside) for ends in pairwise([pivot.reach.lo, *cuts, pivot.reach.hi])]
    centres = [centre_of(pivot, cut, facts) for cut in cuts]
    closed = sp.Lt if pivot.barred * slope > 0 else sp.Le
    conditions = [*(closed(T, centre, evaluate=False) for centre in centres[::slope]), True]
    llr, way = branches(zip(ratios[::slope], conditions, strict=True)), _way(sets, facts)
    ends = [end for span in sets[0] for end in span if end not in pivot.reach or span.lo == span.hi]
    found = Reduction(pivot, facts, llr, 0, tuple(facts.ordered(ends)), folded=folded)
    if not way:
        return replace(found, turn=centres[0] if len(centres) == 1 else None)
    first, *others = map(is_flat, ratios[::way])
    if any(others) or not ends or first and not centres:
        return found
    return replace(found, side=way * slope, edges=found.edges[::-way][:1], flat=centres[::way][0] if first else None)


def is_flat(ratio: sp.Expr) -> bool:
    return not ratio.has(T) and ratio.is_finite is not False


def _is_mirrored(spans: Sequence[Span]) -> bool:
    return all(any(_same(span, (-other.hi, -other.lo)) for other in spans) for span in spans)


def _upper_half(spans: Sequence[Span], facts: Facts) -> list[Span]:
    return [Span(facts.tidy(sp.Max(lo, 0)), hi) for lo, hi in spans if facts.compare(hi, sp.S.Zero) >= 0]


def _same(span: Span, ends: tuple[sp.Expr, sp.Expr]) -> bool:
    return all(
        one == other or one.is_finite is not False and vanishes(one - other)
        for one, other in zip(span, ends, strict=True)
    )


def _image(pivot: Pivot, span: Span, facts: Facts) -> Span:
    ends = [position_at(pivot, end, facts) for end in span]
    return Span(*(ends if facts.compare(*ends) <= 0 else ends[::-1]))


def _way(sets: Sets, facts: Facts) -> int:
    """1 if H1 lies above H0, -1 if below, and 0 if on both sides or within."""
    for way in (1, -1):
        pairs = ((null[::way][1], other[::way][0]) for null in sets[0] for other in sets[1])
        if all(way * facts.compare(start, end) >= 0 for end, start in pairs):
            return way
    return 0


def _ratio(pivot: Pivot, sets: Sets, stretch: Span, facts: Facts) -> sp.Expr:
    """L while the likeliest Z is within a stretch. Under a hypothesis that does not hold it, a nearest end is best."""
    likeliest = []
    for spans in sets:
        below = [hi for _, hi in spans if facts.compare(hi, stretch.lo) <= 0]
        above = [lo for lo, _ in spans if facts.compare(lo, stretch.hi) >= 0]
        points = [*facts.ordered(below)[-1:] * (pivot.barred >= 0), *facts.ordered(above)[:1] * (pivot.barred <= 0)]
        likeliest.append([pivot.peak] if len(below) + len(above) < len(spans) else points)
    if not all(likeliest):
        return sp.oo if likeliest[1] else -sp.oo
    rises = [[_rise(pivot, null, other, facts) for null in likeliest[0]] for other in likeliest[1]]
    return sp.Max(*(sp.Min(*row, evaluate=False) for row in rises), evaluate=False)


def _rise(pivot: Pivot, start: sp.Expr, end: sp.Expr, facts: Facts) -> sp.Expr:
    """The profile at one value of Z, less that at another."""
    if pivot.lattice:
        # Each logarithm keeps its whole weight, which is 0 at the count that makes it infinite.
        terms = terms_in(sp.expand_mul(pivot.profile), Z)
        logs = {term.args[0]: weight for term, weight in terms.items() if isinstance(term, sp.log)}
        plain = sp.Add(*(term * weight for term, weight in terms.items() if not isinstance(term, sp.log)))
        ratios = (w * sp.log(compact(g.xreplace({Z: end}) / g.xreplace({Z: start}))) for g, w in logs.items())
        return sp.Add(*ratios, compact(plain.xreplace({Z: end}) - plain.xreplace({Z: start})))
    difference = pivot.profile.xreplace({Z: end}) - pivot.profile.xreplace({Z: start})
    opened = facts.tidy(difference).replace(
        sp.log, lambda inner: log_of(compact(inner), facts) if not inner.is_Add else sp.log(inner)
    )
    terms = sp.Add.make_args(sp.expand_mul(opened))
    logs, plain = (sp.Add(*(term for term in terms if term.has(sp.log) == wanted)) for wanted in (True, False))
    logs = gather_logs(logs) if len(sp.Add.make_args(logs)) > 1 else facts.tidy(logs)
    return logs.replace(sp.log, _in_powers) + compact(plain)


def _in_powers(argument: sp.Expr) -> sp.Expr:
    """Its logarithm, with sums in powers of the statistic: ln(1 + T^2/n), and not ln((T^2 + n)/n)."""
    top, bottom = sp.fraction(argument)
    for side, moving, still in ((1, top, bottom), (-1, bottom, top)):
        if not still.has(T) and len(terms := terms_in(sp.expand_mul(moving), T)) == 2 and terms.get(1) == still:
            return side * sp.log(sp.Add(*(term * compact(weight / still) for term, weight in terms.items())))
    return sp.log(argument.replace(lambda part: part.is_Add, lambda part: sp.collect(part, T)))
