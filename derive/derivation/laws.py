"""Work out shifts, scalings and sums of independent terms, where the result has a closed form."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import product

import sympy as sp

from derive.algebra import Facts, NoClosedForm, OpenSign, compact, vanishes
from derive.derivation.convolution import convolved
from derive.model.aggregates import FiniteSum
from derive.model.distributions import Affine, Distribution, Independent, Mass, Mixture, Named, SumOf, Table
from derive.model.families import CHI_SQUARED, FAMILIES, GAMMA, NONCENTRAL_CHI_SQUARED, NORMAL
from derive.model.symbols import X

MOST_POINTS = 64
"""The longest table that we work by hand."""


def simplified(law: Distribution, facts: Facts, splitting: bool = False) -> Distribution:
    """The same law in its simplest form. With `splitting`, a sum whose form turns on an open sign raises OpenSign."""
    match law:
        case Affine(base, scale, shift):
            return _scaled(simplified(base, facts), scale, shift, facts)
        case SumOf(parts):
            terms = (simplified(part, facts) for part in parts)
            return reduce(lambda left, right: _added(left, right, facts, splitting), terms)
        case Mixture(weights, parts):
            return _mixed(weights, [simplified(part, facts) for part in parts])
        case Independent(parts):
            return Independent(tuple(simplified(part, facts) for part in parts))
        case Named(family, (df, sp.S.Zero)) if family is NONCENTRAL_CHI_SQUARED:
            return Named(CHI_SQUARED, (df,))
    return law


def as_table(law: Distribution) -> Table | None:
    """A law on a few known points, as a table."""
    match law:
        case Table():
            return law if len(law.entries) <= MOST_POINTS else None
        case Named(family, arguments) if law.discrete:
            return as_table(Mass(family.density(X, *arguments), *map(sp.sympify, family.support(*arguments))))
        case Mass(formula, lo, hi) if lo.is_Integer and hi.is_Integer and hi - lo < MOST_POINTS:
            return _table([(sp.Integer(point), formula.subs(X, point)) for point in range(lo, hi + 1)])
    return None


def _table(entries: Sequence[tuple[sp.Expr, sp.Expr]]) -> Table:
    masses: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for value, mass in entries:
        masses[value] += mass
    return Table(tuple((value, compact(masses[value])) for value in sorted(masses)))


def _scaled(base: Distribution, scale: sp.Expr, shift: sp.Expr, facts: Facts) -> Distribution:
    if scale == 1 and shift == 0:
        return base
    match base:
        case Affine():
            return _scaled(base.base, compact(scale * base.scale), compact(scale * base.shift + shift), facts)
        case Mixture(weights, parts):
            return Mixture(weights, tuple(_scaled(part, scale, shift, facts) for part in parts))
        # The normal family's rule squares the scale, so it holds for either sign.
        case Named(family, arguments) if family.affine and (family is NORMAL or facts.sign(scale) == 1):
            if (found := family.affine(scale, shift, *arguments)) is not None:
                return Named(family, tuple(map(compact, found)))
    counts_on = scale == 1 and facts.is_whole(shift) and not isinstance(base, Table)
    if scale.is_number and shift.is_number and not counts_on and (table := as_table(base)):
        return _table([(scale * value + shift, mass) for value, mass in table.entries])
    return Affine(base, scale, shift)


def _mixed(weights: Sequence[sp.Expr], parts: Sequence[Distribution]) -> Distribution:
    shares: dict[Distribution, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for weight, part in zip(weights, parts, strict=True):
        inner = zip(part.weights, part.parts, strict=True) if isinstance(part, Mixture) else [(sp.S.One, part)]
        for share, law in inner if weight != 0 else ():
            shares[law] += weight * share
    if len(shares) == 1:
        return next(iter(shares))
    tables = [(weight, table) for law, weight in shares.items() if (table := as_table(law))]
    if len(tables) == len(shares):
        return _table([(value, weight * mass) for weight, table in tables for value, mass in table.entries])
    return Mixture(tuple(shares.values()), tuple(shares))


def _added_by_parts(left: Distribution, right: Distribution, facts: Facts) -> Distribution | None:
    """The sum where one side is a table or a small mixture, taken one outcome or part at a time."""
    tables = as_table(left), as_table(right)
    if tables[0] and tables[1]:
        return _table([(a + b, p * q) for (a, p), (b, q) in product(tables[0].entries, tables[1].entries)])
    for one, table, other in ((left, tables[0], right), (right, tables[1], left)):
        if table and not other.discrete and len(table.entries) <= 8:
            shifted = [_scaled(other, sp.S.One, value, facts) for value, _ in table.entries]
            return _mixed([mass for _, mass in table.entries], shifted)
        if isinstance(one, Mixture) and len(one.parts) <= 4 and not isinstance(other, SumOf):
            sums = [_added(part, other, facts) for part in one.parts]
            if not any(isinstance(part, SumOf) for part in sums):
                return _mixed(one.weights, sums)
    return None


def _added(left: Distribution, right: Distribution, facts: Facts, splitting: bool = False) -> Distribution:
    if (closed := closed_sum(left, right, facts)) is not None:
        return closed
    if (mixed := _added_by_parts(left, right, facts)) is not None:
        return mixed
    if not (left.discrete or right.discrete):
        try:
            return convolved(left, right, facts)
        except NoClosedForm as failure:
            if splitting and isinstance(failure, OpenSign):
                raise
    return SumOf((*(left.parts if isinstance(left, SumOf) else [left]), right))


Member = tuple[Named, sp.Expr, sp.Expr]
"""A named law, a scale and a shift."""


def members(law: Distribution) -> list[Member]:
    """Each way to see the law as a scaled and shifted member of a family, the narrowest first."""
    base, scale, shift = (law.base, law.scale, law.shift) if isinstance(law, Affine) else (law, sp.S.One, sp.S.Zero)
    if not isinstance(base, Named):
        return []
    found = [(base, scale, shift)]
    if base.family.special_case_of:
        name, arguments = base.family.special_case_of(*base.arguments)
        found += members(Affine(Named(FAMILIES[name], arguments), scale, shift))
    if base.family is GAMMA:
        shape, rate = base.arguments
        found += members(Affine(Named(CHI_SQUARED, (2 * shape,)), scale / (2 * rate), shift))
    return found


def closed_sum(left: Distribution, right: Distribution, facts: Facts) -> Distribution | None:
    """The sum of two independent terms, if some family is closed under it."""
    for (one, scale, shift), (other, other_scale, other_shift) in product(members(left), members(right)):
        family = one.family
        if other.family is not family or not family.additive or not vanishes(scale - other_scale):
            continue
        rows = list(zip(family.parameters, one.arguments, other.arguments, strict=True))
        if all(name in family.additive or vanishes(a - b) for name, a, b in rows):
            arguments = tuple(compact(a + b) if name in family.additive else a for name, a, b in rows)
            return simplified(Affine(Named(family, arguments), scale, shift + other_shift), facts)
    return None


def total(term: sp.Expr, index: sp.Symbol, count: sp.Expr, facts: Facts) -> sp.Expr:
    """The sum of a term as the index runs from 0 to count - 1."""
    term = facts.tidy(term) if term.has(index) else term
    fixed, moving = term.as_independent(index, as_Add=True)
    if moving == 0:
        return count * term
    factor, moving = compact(moving).as_independent(index, as_Add=False)
    return count * fixed + factor * FiniteSum(moving, (index, 0, count - 1))


def summed(law: Distribution, index: sp.Symbol, count: sp.Expr, facts: Facts) -> Distribution | None:
    """The law of the sum of `count` independent samples, if some family is closed under it."""
    for base, scale, shift in members(law):
        rows = list(zip(base.family.parameters, base.arguments, strict=True))
        shared = [scale, *(value for name, value in rows if name not in base.family.additive)]
        if base.family.additive and not any(value.has(index) for value in shared):
            arguments = tuple(
                total(value, index, count, facts) if name in base.family.additive else value for name, value in rows
            )
            return simplified(Affine(Named(base.family, arguments), scale, total(shift, index, count, facts)), facts)
    return None
