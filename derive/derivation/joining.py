"""One formula from its forms in the separate cases of the parameters' signs."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import sympy as sp

from derive.algebra import vanishes
from derive.derivation.cases import Conditions, solution_of
from derive.model.derivation import RatioTest

_SIGNS = {sp.Gt: {1}, sp.Lt: {-1}, sp.Eq: {0}, sp.Ge: {0, 1}, sp.Le: {-1, 0}, sp.Ne: {-1, 1}}
_IRREGULAR = (sp.oo, -sp.oo, sp.zoo, sp.nan, sp.Piecewise, sp.Min, sp.Max)


def over_tests(cases: Sequence[RatioTest], forms: Sequence[sp.Expr | int | None]) -> sp.Expr | None:
    """The formula over all the cases, or None if one lacks it. Only the cases of equal hypotheses may go without."""
    rows = [(sp.sympify(form), case.when) for form, case in zip(forms, cases, strict=True) if form is not None]
    if not rows or any(form is None and not case.is_blind for form, case in zip(forms, cases, strict=True)):
        return None
    return by_cases(rows, complete=len(rows) == len(cases))


def by_cases(rows: Iterable[tuple[sp.Expr, Conditions]], complete: bool = True) -> sp.Expr:
    """Each value under the conditions of its own case. Cases do not overlap; those with one value share a row.

    If the cases are `complete`, the last row holds otherwise. If not, the formula has no value outside them.
    """
    rows = list(rows)
    groups: dict[sp.Expr, list[Conditions]] = {}
    for value, when in rows:
        shared = next((other for other in groups if _covers(other, value, when)), value)
        groups.setdefault(shared, []).append(when)
    pieces = [(value, _any_of(cases)) for value, cases in groups.items()]
    if complete:
        pieces[-1] = (pieces[-1][0], sp.true)
    return pieces[0][0] if pieces[0][1] == sp.true else sp.Piecewise(*pieces, evaluate=False)


def _covers(general: sp.Expr, value: sp.Expr, when: Conditions) -> bool:
    """Whether a formula turns into the value under a case's equalities, as A x - A^2/2 turns into 0 at A = 0."""
    if general == value or general.has(*_IRREGULAR) or value.has(*_IRREGULAR):
        return bool(general == value)
    for condition in when:
        change = solution_of(condition) if isinstance(condition, sp.Eq) else {}
        if _may_be_singular(general, change):
            return False
        general = general.xreplace(change)
    return not general.has(*_IRREGULAR) and vanishes(general - value)


def _may_be_singular(formula: sp.Expr, change: dict[sp.Basic, sp.Expr]) -> bool:
    """Whether the change may zero a divisor or a logarithm's argument. SymPy takes 0/ln((2a + 2)/(2(a + 1))) for 0."""
    parts = [power.base for power in formula.atoms(sp.Pow) if not power.exp.is_positive]
    parts += [logarithm.args[0] for logarithm in formula.atoms(sp.log)]
    for part in (part.xreplace(change) for part in parts if change and part.has(*change)):
        if part.has(sp.Indexed, sp.Sum):
            return True
        generic = {symbol: sp.Rational(7, 11 + 6 * k) for k, symbol in enumerate(sp.ordered(part.free_symbols))}
        if not abs(complex(part.xreplace(generic))) > 1e-9:
            return True
    return False


def _any_of(cases: list[Conditions]) -> sp.Basic:
    """The union of the cases, with `a > 0 or a = 0` as `a >= 0`."""
    for one, other in combinations(cases, 2):
        if (union := _union(one, other)) is not None:
            return _any_of([union, *(case for case in cases if case not in (one, other))])
    return sp.Or(*(sp.And(*case) for case in cases))


def _union(one: Conditions, other: Conditions) -> Conditions | None:
    """Two cases as one, if they differ only in how the same two sides compare."""
    ours, theirs = [part for part in one if part not in other], [part for part in other if part not in one]
    if len(ours) != 1 or len(theirs) != 1 or not {type(ours[0]), type(theirs[0])} <= _SIGNS.keys():
        return None
    first, second = ours[0], theirs[0] if theirs[0].args == ours[0].args else theirs[0].reversed
    if first.args != second.args:
        return None
    signs = _SIGNS[type(first)] | _SIGNS[type(second)]
    shared = tuple(part for part in one if part != first)
    return (*shared, *(kind(*first.args, evaluate=False) for kind in _SIGNS if _SIGNS[kind] == signs))
