"""Inequalities as people write them: in chains, and with cases that do not overlap."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import sympy as sp

Chain = list[sp.Basic | str]
"""Expressions, with the sign of a relation between each two; or a condition by itself."""

_ORDERS = (sp.Lt, sp.Le, sp.Gt, sp.Ge)
_REVERSED = {"<": ">", "<=": ">="}


def chains(conditions: Iterable[sp.Basic], rising: bool = False) -> list[Chain]:
    """The conditions joined where one ends as another starts: `a > b > 0`, `0 < p < 1`."""
    links: list[Chain] = []
    others: list[Chain] = []
    for condition in dict.fromkeys(part for whole in conditions for part in sp.And.make_args(whole)):
        if not isinstance(condition, _ORDERS):
            others.append([condition])
        elif (link := _link(condition)) not in links:
            links.append(link)
    links = [link for link in links if not _follows(link, [other for other in links if other is not link])]
    joined: list[Chain] = []
    while links:
        chain = links.pop(0)
        while link := next((link for link in links if _meets(chain, link) or _meets(link, chain)), []):
            links.remove(link)
            chain = chain + link[1:] if _meets(chain, link) else link[:-1] + chain
        joined.append(chain)
    return [_facing(chain, rising) for chain in joined] + others


def _link(relation: sp.Rel) -> Chain:
    """The relation from its lesser side to its greater, with `b - a > 0` as `a < b`."""
    lesser, greater = relation.lts, relation.gts
    if lesser == 0 or greater == 0:
        terms = sp.Add.make_args(greater - lesser)
        below = [-term for term in terms if term.could_extract_minus_sign()]
        if 0 < len(below) < len(terms):
            lesser, greater = sp.Add(*below), greater - lesser + sp.Add(*below)
    return [lesser, "<=" if "=" in relation.rel_op else "<", greater]


def _meets(first: Chain, second: Chain) -> bool:
    return first[-1] == second[0] and not sp.sympify(first[-1]).is_number


def _follows(link: Chain, others: Sequence[Chain]) -> bool:
    """Whether a row of other links already says so."""
    reached = frontier = {(link[0], False)}
    while frontier:
        steps = {(hi, strict or sign == "<") for end, strict in frontier for lo, sign, hi in others if lo == end}
        frontier = steps - reached
        reached = reached | steps
    return (link[2], True) in reached or link[1] == "<=" and (link[2], False) in reached


def _facing(chain: Chain, rising: bool) -> Chain:
    """A chain that starts at a number and does not end at one is turned round: `σ > 0`, not `0 < σ`."""
    starts, ends = (sp.sympify(end).is_number for end in (chain[0], chain[-1]))
    if ends or rising and (len(chain) > 3 or not starts):
        return chain
    return [_REVERSED[link] if isinstance(link, str) else link for link in reversed(chain)]


def exclusive_conditions(conditions: Sequence[sp.Basic]) -> Sequence[sp.Basic]:
    """The conditions `t < 0`, `t < 1`, otherwise as `t < 0`, `0 <= t < 1`, `t >= 1`. Others stay as they are."""
    bounds = [condition for condition in conditions if condition != sp.true]
    if not bounds or not all(isinstance(bound, _ORDERS) for bound in bounds):
        return conditions
    if len({(bound.lhs, bound.rel_op[0]) for bound in bounds}) > 1:
        return conditions
    between = [
        sp.Eq(this.lhs, this.rhs, evaluate=False) if this.rhs == last.rhs else both(last.negated, this)
        for last, this in pairwise(bounds)
    ]
    return [bounds[0], *between, bounds[-1].negated][: len(conditions)]


def both(*conditions: sp.Basic) -> sp.And:
    """Their conjunction, which SymPy has not tried to simplify."""
    return sp.And._from_args(conditions)
