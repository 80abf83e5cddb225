"""The parameters that hypotheses allow: as faces on which to seek a maximum, and as intervals of one quantity."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import sympy as sp

from derive.algebra import Facts, compact, invert, line_in, vanishes
from derive.derivation.laws import simplified
from derive.errors import InputError, Unsupported
from derive.model.composite import Composite
from derive.model.derivation import Span
from derive.model.distributions import Distribution
from derive.model.problem import ProblemRecord
from derive.parsing import to_text

FOCUS = sp.Symbol("tested quantity", real=True)
EVERYWHERE = Span(-sp.oo, sp.oo)
_MOST_INEQUALITIES = 5
Changes = Mapping[sp.Symbol, sp.Expr]


@dataclass(frozen=True)
class Face:
    """A part of a hypothesis on which some unknowns are set by the others. Its maximum counts if it meets `needs`."""

    changes: Changes
    needs: tuple[sp.Basic, ...] = ()
    on_edge: bool = False
    """Whether it comes from an inequality that holds as an equality."""


def conjunctions(condition: sp.Basic) -> list[list[sp.Rel]]:
    """The closure of a condition, as alternatives that are each a list of equalities and plain inequalities."""
    if isinstance(condition, sp.And):
        return [sum(parts, []) for parts in product(*map(conjunctions, sp.ordered(condition.args)))]
    if isinstance(condition, sp.Or):
        found = [one for part in sp.ordered(condition.args) for one in conjunctions(part)]
        return [[]] if [] in found else found
    if not isinstance(condition, sp.Rel) or isinstance(condition, sp.Ne):
        return [] if condition == sp.false else [[]]
    condition = condition.reversed if isinstance(condition.rhs, sp.Abs) else condition
    kind = {"<": sp.Le, ">": sp.Ge}.get(condition.rel_op, condition.func)
    if isinstance(condition.lhs, sp.Abs):
        sides = [kind(side * condition.lhs.args[0], condition.rhs) for side in (1, -1)]
        return conjunctions((sp.And if kind is sp.Le else sp.Or)(*sides))
    return [[kind(*condition.args, evaluate=False)]]


def solved_for(relation: sp.Rel, unknowns: Sequence[sp.Symbol], facts: Facts) -> dict[sp.Symbol, sp.Expr]:
    """One unknown in terms of the rest, where the relation holds as an equality."""
    gap = relation.lhs - relation.rhs
    for symbol in (symbol for symbol in reversed(unknowns) if gap.has(symbol)):
        if (line := line_in(gap, symbol)) and facts.sign(line[0]):
            return {symbol: compact(-line[1] / line[0])}
    for symbol in (symbol for symbol in unknowns if gap.has(symbol)):
        rest, moving = gap.as_independent(symbol, as_Add=True)
        known = facts.given(-rest > 0) if facts.sign(moving) == 1 and facts.sign(rest) is None else facts
        if (slope := known.sign(moving.diff(symbol))) and (
            root := invert(moving, symbol, -rest, known, slope)
        ) is not None:
            return {symbol: compact(known.tidy(root))}
    raise Unsupported(f"the condition {to_text(relation)} cannot be solved for an unknown. Write it as a = formula.")


def with_equalities(relations: Sequence[sp.Rel], unknowns: Sequence[sp.Symbol], facts: Facts) -> Changes | None:
    """The unknowns that these relations settle as equalities, or None if they contradict each other."""
    changes: dict[sp.Symbol, sp.Expr] = {}
    for relation in relations:
        sides = [side.xreplace(changes) for side in relation.args]
        if not (gap := compact(sides[0] - sides[1])).has(*unknowns):
            if not vanishes(gap):
                return None
            continue
        more = solved_for(sp.Eq(*sides, evaluate=False), unknowns, facts)
        changes = {symbol: compact(value.xreplace(more)) for symbol, value in changes.items()} | more
    return changes


def faces(relations: Sequence[sp.Rel], unknowns: Sequence[sp.Symbol], facts: Facts) -> Iterator[Face]:
    """The maximum lies where the inequalities are slack, or else where some of them hold as equalities."""
    equalities = [relation for relation in relations if isinstance(relation, sp.Eq)]
    bounds = [relation for relation in relations if relation not in equalities]
    if len(bounds) > _MOST_INEQUALITIES:
        raise Unsupported(f"a hypothesis may bound its unknowns by at most {_MOST_INEQUALITIES} inequalities")
    seen = []
    for count in range(len(bounds) + 1):
        for active in combinations(bounds, count):
            changes = with_equalities([*equalities, *active], unknowns, facts)
            if changes is None or changes in seen:
                continue
            seen.append(changes)
            needs = [
                bound.func(*(side.xreplace(changes) for side in bound.args)) for bound in bounds if bound not in active
            ]
            verdicts = [None if need.has(*unknowns) else facts.holds(need) for need in needs]
            if False not in verdicts:
                yield Face(
                    changes, tuple(need for need, held in zip(needs, verdicts, strict=True) if not held), bool(count)
                )


def span_of(symbol: sp.Expr, relations: Sequence[sp.Basic], unknowns: Sequence[sp.Symbol], facts: Facts) -> Span:
    """The interval to which those of the relations that name no other unknown confine one quantity."""
    lo, hi = EVERYWHERE
    others = [other for other in unknowns if other != symbol]
    for relation in (one for one in relations if isinstance(one, sp.Rel) and one.has(symbol) and not one.has(*others)):
        slope = facts.sign((relation.lhs - relation.rhs).diff(symbol))
        if isinstance(relation, sp.Ne) or not slope or relation.has(sp.Indexed):
            continue
        side = 0 if isinstance(relation, sp.Eq) else slope if relation.rel_op[0] == ">" else -slope
        try:
            end = solved_for(relation, [symbol], facts)[symbol]
        except Unsupported:
            # A monotone gap has one zero, which may be plain to see, as for the tail of a Poisson law.
            if not vanishes((relation.lhs - relation.rhs).xreplace({symbol: (end := sp.S.Zero)})):
                raise
        lo = facts.tidy(sp.Max(lo, end)) if side >= 0 else lo
        hi = facts.tidy(sp.Min(hi, end)) if side <= 0 else hi
    return Span(lo, hi)


@dataclass(frozen=True)
class Focus:
    """The one function of the unknowns that the conditions are about, and the closed intervals that each allows."""

    quantity: sp.Expr
    sets: tuple[tuple[Span, ...], tuple[Span, ...]]
    span: Span

    @property
    def cuts(self) -> list[sp.Expr]:
        """The ends of H0 at which H1 may begin."""
        return list(
            dict.fromkeys(end for span in self.sets[0] for end in span if end not in self.span or span.lo == span.hi)
        )


def focus_of(composite: Composite, assumptions: Sequence[sp.Basic], facts: Facts) -> Focus | None:
    unknowns, options = composite.unknowns, [conjunctions(condition) for condition in composite.conditions]
    relations = [relation for option in options for one in option for relation in one]
    named = [symbol for symbol in unknowns if any(relation.has(symbol) for relation in relations)]
    if not named:
        return None
    quantity, change = named[0], {named[0]: FOCUS}
    if len(named) > 1:
        quantity = (relations[0].lhs - relations[0].rhs).as_independent(*named, as_Add=True)[1]
        try:
            change = solved_for(sp.Eq(quantity, FOCUS), named, facts)
        except Unsupported:
            return None
        facts = facts.given(FOCUS > 0) if facts.sign(quantity) == 1 else facts

    def in_focus(relation: sp.Rel) -> sp.Basic:
        return relation.func(compact((relation.lhs - relation.rhs).xreplace(change)), 0, evaluate=False)

    if any(in_focus(relation).has(*unknowns) for relation in relations):
        return None
    whole = span_of(quantity, assumptions, unknowns, facts) if len(named) == 1 else EVERYWHERE
    whole = Span(sp.S.Zero, sp.oo) if len(named) > 1 and facts.sign(quantity) == 1 else whole
    limits = [*[whole.lo <= FOCUS] * (whole.lo != -sp.oo), *[whole.hi >= FOCUS] * (whole.hi != sp.oo)]
    inside = facts.within(FOCUS, *whole)
    first, second = (
        tuple(span_of(FOCUS, [*map(in_focus, one), *limits], (), inside) for one in option) for option in options
    )
    return Focus(quantity, (first, second), whole)


def nested(problem: ProblemRecord, facts: Facts) -> Composite:
    """Two laws as one model with conditions, where H1's law becomes H0's at some values of its own unknowns."""
    assert problem.composite is not None
    composite, sample = problem.composite, problem.composite.samples[0]
    if composite.has_model or composite.cells:
        return composite
    null, other = (simplified(law, facts) for law in sample.laws)
    own = [symbol for symbol in composite.unknowns if holds(other, symbol) and not holds(null, symbol)]

    def meet(changes: Changes) -> bool:
        law = other.map(lambda part: sp.piecewise_fold(part.xreplace(changes)))
        same = type(law) is type(null) and getattr(law, "family", None) is getattr(null, "family", None)
        pairs = zip(law.expressions(), null.expressions(), strict=False)
        return same and all(one == two or not one.has(sp.zoo, sp.nan) and vanishes(one - two) for one, two in pairs)

    for changes in _meetings(null, other, [symbol for symbol in own if symbol not in composite.choices], facts):
        if not any(value.has(problem.own.index, *composite.unknowns) for value in changes.values()) and meet(changes):
            condition = sp.And(*(sp.Eq(*pair) for pair in changes.items()))
            model = replace(sample, laws=(sample.laws[1], sample.laws[1]))
            return replace(
                composite, samples=(model,), conditions=(condition, sp.Not(condition).to_nnf(simplify=False))
            )
    return composite


def _meetings(null: Distribution, other: Distribution, own: Sequence[sp.Symbol], facts: Facts) -> Iterator[Changes]:
    """Values at which two laws may meet: gains of zero, as few as will do; or else those that match their arguments."""
    for count in range(1, len(own) + 1):
        if len(own) <= 4 or count == len(own):
            yield from (dict.fromkeys(chosen, sp.S.Zero) for chosen in combinations(own, count))
    pairs = zip(other.expressions(), null.expressions(), strict=False)
    try:
        found = with_equalities([sp.Eq(*pair, evaluate=False) for pair in pairs if pair[0] != pair[1]], own, facts)
    except Unsupported:
        return
    yield from [found] if found and own else ()


def holds(law: Distribution, symbol: sp.Basic) -> bool:
    return any(part.has(symbol) for part in law.expressions())


def refuse_overlap(focus: Focus, facts: Facts) -> None:
    for null, other in product(*focus.sets):
        lo, hi = facts.tidy(sp.Max(null.lo, other.lo)), facts.tidy(sp.Min(null.hi, other.hi))
        if lo == -sp.oo or hi == sp.oo or facts.sign(hi - lo) == 1:
            raise InputError(
                f"h1: it shares more than an edge with h0, for both allow {to_text(focus.quantity)} between "
                f"{to_text(lo)} and {to_text(hi)}. Leave h1 out to have it mean everything else."
            )
    if all(null == other for null, other in product(*focus.sets)):
        raise InputError("h1: it allows the same values as h0. Leave h1 out to have it mean everything else.")
