"""Solve a condition on one real quantity, as a union of intervals."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import sympy as sp

from derive.algebra import Facts, NoClosedForm, invert, limit_at, neat, smooth_pieces
from derive.derivation.line import monotone_parts
from derive.model.derivation import Span
from derive.model.symbols import X

_MOST_RELATIONS = 6


class Interval(NamedTuple):
    lo: Any
    hi: Any
    strict: str = ""
    """The ends that are left out: "lo", "hi" or both."""


def solved_condition(condition: sp.Basic, facts: Facts, within: Span) -> dict[bool, list[Interval]]:
    """Where a condition on X holds, and where it fails. The outer intervals run on to infinity."""
    relations = list(sp.ordered(condition.atoms(sp.Rel)))
    if len(relations) > _MOST_RELATIONS or condition.has(sp.Piecewise):
        raise NoClosedForm("the region of the rule")
    span = Span(-sp.oo, sp.oo) if all(map(_is_defined_everywhere, relations)) else within
    stretches = {relation: list(_signs(relation.lhs - relation.rhs, span, facts)) for relation in relations}
    cuts = facts.ordered([*span, *(hi for rows in stretches.values() for hi, *_ in rows)])

    def holds(point: sp.Expr, on_it: bool) -> bool:
        """At a point, or just below it."""
        signs = {}
        for relation, rows in stretches.items():
            hi, sign, at_end = next(row for row in rows if facts.compare(point, row[0]) <= 0)
            signs[relation] = relation.func(at_end if on_it and facts.compare(point, hi) == 0 else sign, 0)
        return bool(condition.xreplace(signs))

    pieces = []
    for lo, hi in pairwise(cuts):
        pieces.append((holds(hi, False), -sp.oo if lo is cuts[0] else lo, sp.oo if hi is cuts[-1] else hi, True))
        pieces += [(holds(hi, True), hi, hi, False)] if hi is not cuts[-1] else []
    found: dict[bool, list[Interval]] = {True: [], False: []}
    for verdict, run in groupby(pieces, lambda piece: piece[0]):
        (_, lo, _, open_below), (_, _, hi, open_above) = (joined := list(run))[0], joined[-1]
        found[verdict].append(Interval(lo, hi, "lo " * open_below + "hi" * open_above))
    return found


def _is_defined_everywhere(relation: sp.Basic) -> bool:
    powers = (power for power in relation.atoms(sp.Pow) if power.base.has(X))
    return all(power.exp.is_Integer and power.exp > 0 for power in powers) and not any(
        part.has(X) for part in relation.atoms(sp.log, sp.tan, sp.factorial, sp.gamma)
    )


def _signs(margin: sp.Expr, span: Span, facts: Facts) -> Iterator[tuple[sp.Expr, int, int]]:
    """From the left: the end of a stretch, the margin's sign within it, and its sign at that end."""
    for start, end, smooth in smooth_pieces(margin, X, *span, facts):
        for lo, hi, slope in monotone_parts(smooth, start, end, facts) if smooth.has(X) else [(start, end, 0)]:
            inside = facts.within(X, lo, hi)
            first, last = (facts.compare(facts.tidy(limit_at(smooth, X, at, inside)), sp.S.Zero) for at in (lo, hi))
            if first * last < 0:
                root = invert(smooth, X, sp.S.Zero, inside, slope)
                if root is None:
                    raise NoClosedForm("the region of the rule")
                yield neat(facts.tidy(root), facts), first, 0
            yield hi, last or first, last
