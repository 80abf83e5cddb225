"""Sums whose terms cancel, such as 1 - exp(z) and Q(a) - Q(b), rewritten so that a small result keeps its digits."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import sympy as sp

from derive.algebra import vanishes
from derive.codegen import overflow
from derive.codegen.markers import Turn, is_constant
from derive.codegen.nodes import ONE, ZERO, Node, number, select, text
from derive.codegen.scope import Scope
from derive.model.special import OTHER_TAIL, GammaP, GammaQ, MarcumP, MarcumQ, Probability, Q

_OTHER_TAIL = {**OTHER_TAIL, sp.erf: sp.erfc, sp.erfc: sp.erf}
_HELPERS = {GammaP: "gamma_p", GammaQ: "gamma_q", MarcumP: "marcum_p", MarcumQ: "marcum_q"}
_MOST_TERMS = 16


class Term(NamedTuple):
    """`scale * core`, where the core is 1, or something that may come close to 1 or to another core."""

    scale: sp.Expr
    core: sp.Expr


def rewritten(terms: Sequence[sp.Expr], lower: Scope) -> tuple[list[Node], list[sp.Expr]]:
    """Nodes for the terms that cancel, and the terms that are left."""
    if len(terms) > _MOST_TERMS:
        return [], list(terms)
    terms = _without_squares(terms, lower)
    parts = [part for term in terms for part in _split(term, lower)]
    if all(part.core == 1 for part in parts):
        return [], list(terms)
    nodes: list[Node] = []
    left = _without_differences(_without_complements(parts, nodes, lower), nodes, lower)
    return (nodes, [part.scale * part.core for part in left]) if nodes or left != parts else ([], list(terms))


def _is_core(factor: sp.Expr, lower: Scope) -> bool:
    if is_constant(factor):
        return False
    if factor.is_Pow:
        shifted = (
            factor.base.is_Add and lower.moves(factor.base) and (factor.exp != -1 or overflow.near_one(factor.base))
        )
        return bool(shifted) or not is_constant(factor.exp) or bool(abs(factor.exp) > 20)
    if isinstance(factor, sp.log):
        return isinstance(factor.args[0], sp.gamma | sp.factorial)
    return isinstance(factor, Probability | sp.exp | sp.atan | sp.erf | sp.erfc | sp.tanh | sp.cos | sp.loggamma)


def _split(term: sp.Expr, lower: Scope) -> list[Term]:
    factors = sp.Mul.make_args(term)
    cores = [factor for factor in factors if _is_core(factor, lower)]
    if not cores:
        return _opened(term, lower)
    scale, core = sp.Mul(*(factor for factor in factors if factor not in cores)), sp.Mul(*cores)
    if isinstance(core, sp.atan):
        return [Term(scale * sp.pi / 2, Turn(core.args[0]))]
    if core.is_Pow and core.base.is_Add and core.exp.is_Rational:
        # (4 - u)^(1/2) is 2 (1 - u/4)^(1/2), and the second factor is near 1.
        start = sp.Add(*(part for part in core.base.args if not lower.moves(part)))
        if start != 1 and is_constant(start) and start.is_positive:
            return [Term(scale * start**core.exp, (1 + (core.base - start) / start) ** core.exp)]
    return [Term(scale, core)]


def _opened(term: sp.Expr, lower: Scope) -> list[Term]:
    """A multiple of a short bracket, term by term, if the bracket holds a core."""
    sums = [factor for factor in sp.Mul.make_args(term) if factor.is_Add and lower.moves(factor)]
    if len(sums) == 1 and len(sums[0].args) <= 4 and not lower.moves(outer := term / sums[0]):
        parts = [part for inner in sums[0].args for part in _split(inner, lower)]
        if any(part.core != 1 for part in parts):
            return [Term(outer * part.scale, part.core) for part in parts]
    return [Term(term, sp.S.One)]


def _without_complements(parts: list[Term], nodes: list[Node], lower: Scope) -> list[Term]:
    """Rewrite c - c f as c (1 - f), with a form of 1 - f that keeps its digits: 1 - exp(z) is -expm1(z).

    Finished terms are added to `nodes`, and the others are returned.
    """
    constants = [part for part in parts if part.core == 1 and not lower.moves(part.scale)]
    constant = sp.Add(*(part.scale for part in constants))
    if constant == 0:
        return parts
    others = [_opposing(part, constant) for part in parts if part not in constants]
    cores = [part for part in others if part.core != 1 and not lower.moves(part.scale)]
    chosen, rewritings = _cancelling(constant, cores, lower)
    if not chosen or None in rewritings:
        return parts
    nodes += [part for part in rewritings if isinstance(part, Node)]
    left = [other for other in others if not any(other is part for part in chosen)]
    return left + [part for part in rewritings if isinstance(part, Term)]


def _opposes(part: Term, constant: sp.Expr) -> bool:
    return part.scale.could_extract_minus_sign() != constant.could_extract_minus_sign()


def _opposing(part: Term, constant: sp.Expr) -> Term:
    """The arctangent is odd, so its scale can always be given the sign that opposes the constant."""
    turned = isinstance(part.core, Turn) and not _opposes(part, constant)
    return Term(-part.scale, Turn(-part.core.args[0])) if turned else part


def _cancelling(constant: sp.Expr, cores: list[Term], lower: Scope) -> tuple[list[Term], list[Node | Term | None]]:
    """The terms that may cancel the constant, and terms that add up to them and the constant together."""
    for part in cores:
        if isinstance(part.core, Q) and part.scale == -2 * constant:
            return [part], [Term(constant, sp.erf(part.core.args[0] / sp.sqrt(2)))]
    opposed = [part for part in cores if _opposes(part, constant)]
    chosen = next(([part] for part in cores if part.scale + constant == 0), [])
    if not chosen and len(opposed) == 1 and (node := _shifted_exponential(constant, opposed[0], lower)):
        return opposed, [node]
    for group in (opposed, cores):
        if not chosen and len(group) > 1 and vanishes(constant + sp.Add(*(part.scale for part in group))):
            chosen = group
    return chosen, [_scaled(-part.scale, _complement(part.core, lower), lower) for part in chosen]


def _shifted_exponential(constant: sp.Expr, part: Term, lower: Scope) -> Node | None:
    """c - c r exp(z) as -c expm1(z + log(r)), for a positive number r."""
    ratio = -part.scale / constant
    if not (isinstance(part.core, sp.exp) and lower.moves(part.core) and is_constant(ratio) and ratio > 0):
        return None
    exponent = lower.total([lower(part.core.args[0]), lower(sp.log(ratio, evaluate=False))])
    return lower.product([lower(-constant), Node("expm1", exponent)])


def _scaled(scale: sp.Expr, core: Node | sp.Expr | None, lower: Scope) -> Node | Term | None:
    if isinstance(core, Node):
        return lower.product([lower(scale), core])
    return None if core is None else Term(scale, core)


def _complement(core: sp.Expr, lower: Scope) -> Node | sp.Expr | None:
    """1 - core: as a formula where it may yet cancel against another, else as a node."""
    args = core.args
    match core:
        case Probability():
            return core.complement()
        case sp.erf() | sp.erfc():
            return _OTHER_TAIL[core.func](*args, evaluate=False)
        case Turn():
            return lower(2 / sp.pi) * Node("atan2", ONE, lower(args[0]))
        case sp.tanh():
            return number(2) / (ONE + Node("exp", lower(2 * args[0])))
        case sp.cos():
            return number(2) * Node("square", Node("sin", lower(args[0] / 2)))
        case sp.Pow() if core.exp.is_Integer and 1 < core.exp <= 8:
            base, series = lower(core.base), ONE
            for _ in range(core.exp - 1):
                series = series * base + ONE
            return lower(1 - core.base) * series
        case sp.Pow() if core.exp == -1 and overflow.near_one(core.base):
            return ONE / (ONE + lower(1 / (core.base - 1)))
    factors = sp.Mul.make_args(core)
    if not all(factor.is_Pow or isinstance(factor, sp.exp) for factor in factors):
        return None
    node = -Node("expm1", lower.total([overflow.logarithm(factor, lower) for factor in factors]))
    for factor in factors:
        if factor.is_Pow and lower.whole(factor.exp) and not lower.positive(factor.base):
            plain = ONE - lower(core)
            node = select((Node(">", lower(factor.base), ZERO), node), otherwise=plain)
    return node


def _without_differences(parts: list[Term], nodes: list[Node], lower: Scope) -> list[Term]:
    """Pairs of like cores with opposite scales, each as one difference."""
    for (i, first), (j, second) in combinations(enumerate(parts), 2):
        if first.core != 1 and second.core != 1 and first.scale + second.scale == 0:
            if first.scale.could_extract_minus_sign():
                first, second = second, first
            if difference := _difference(first.core, second.core, lower):
                nodes.append(lower.product([lower(first.scale), difference]))
                return _without_differences([part for k, part in enumerate(parts) if k not in (i, j)], nodes, lower)
    return parts


def _difference(first: sp.Expr, second: sp.Expr, lower: Scope) -> Node | None:
    if first.func is not second.func:
        return None
    a, b = first.args[-1], second.args[-1]
    match first:
        case Q():
            return _normal_between(a, b, lower)
        case sp.erf() | sp.erfc():
            a, b = (b, a) if isinstance(first, sp.erf) else (a, b)
            return number(2) * _normal_between(sp.sqrt(2) * a, sp.sqrt(2) * b, lower)
        case sp.exp():
            return Node("exp_difference", lower(a), lower(b), _gap(b, a, lower))
        case Turn():
            return lower(2 / sp.pi) * Node("atan_difference", lower(a), lower(b))
        case sp.loggamma() | sp.log():
            if isinstance(first, sp.log):
                a, b = (z.args[0] + int(isinstance(z, sp.factorial)) for z in (a, b))
            return lower.total(overflow.log_gammas([a], [b], lower))
        case Probability() if first.func in _HELPERS and first.args[:-1] == second.args[:-1]:
            tails = (Node("helper", value=_HELPERS[tail]) for tail in (first.func, _OTHER_TAIL[first.func]))
            return Node("tail_difference", *tails, lower(a), lower(b), *map(lower, first.args[:-1]))
    return None


def _gap(a: sp.Expr, b: sp.Expr, lower: Scope) -> Node:
    """b - a, without the terms that they share."""
    terms: dict[sp.Expr, list[sp.Expr]] = {}
    for term in sp.Add.make_args(sp.expand_mul(b - a)):
        moving = sp.Mul(*filter(lower.moves, sp.Mul.make_args(term)))
        terms.setdefault(moving, []).append(term / moving)
    return lower(sp.Add(*(moving * sp.Add(*scales) for moving, scales in terms.items())))


def _normal_between(a: sp.Expr, b: sp.Expr, lower: Scope) -> Node:
    return Node("normal_between", lower(a), lower(b), _gap(a, b, lower))


def _without_squares(terms: Sequence[sp.Expr], lower: Scope) -> list[sp.Expr]:
    """The terms, with c a^2 - c b^2 as c (a - b)(a + b), which keeps the digits of two close parameters."""
    squares = [(term, part) for term in terms for part in sp.Mul.make_args(term) if part.is_Pow and part.exp == 2]
    for (first, a), (second, b) in combinations(squares, 2):
        if first is not second and not lower.moves(a * b) and first / a + second / b == 0:
            product = first / a * (a.base - b.base) * (a.base + b.base)
            return [product, *(term for term in terms if term not in (first, second))]
    return list(terms)


def flat_at_zero(terms: Sequence[sp.Expr], lower: Scope) -> Node | None:
    """A sum of terms c z^k exp(a z) that vanishes at z = 0 with its slope, such as 1 - (1 + z) exp(-z)."""
    exponents = [part.args[0] for term in terms for part in term.atoms(sp.exp) if lower.moves(part)]
    if not exponents or len(terms) > _MOST_TERMS:
        return None
    z = sp.Mul(*filter(lower.moves, sp.Mul.make_args(exponents[0])))
    rows = [row for term in terms for row in _exponential_terms(term, z, lower)]
    if len(rows) < 3 or None in rows:
        return None
    for order in range(_MOST_TERMS):
        parts = (c * a ** (order - k) / sp.factorial(order - k) for c, k, a in filter(None, rows) if k <= order)
        if not vanishes(sp.Add(*parts)):
            break
    if order < 2:
        return None
    triples = (Node("tuple", lower(c), text(str(k)), lower(a), value="plain") for c, k, a in filter(None, rows))
    return Node("exp_polynomial", lower(z), text(str(order)), *triples)


def _exponential_terms(term: sp.Expr, z: sp.Expr, lower: Scope) -> list[tuple[sp.Expr, int, sp.Expr] | None]:
    """The term multiplied out, as triples (c, k, a); None for a part that is not c z^k exp(a z)."""
    rows: list[Any] = [(sp.S.One, 0, sp.S.Zero)]
    for factor in sp.Mul.make_args(term):
        base, power = factor.as_base_exp()
        if not lower.moves(factor):
            parts: list[Any] = [(factor, 0, sp.S.Zero)]
        elif isinstance(factor, sp.exp) and not lower.moves(power / z):
            parts = [(sp.S.One, 0, power / z)]
        elif base == z.as_base_exp()[0] and (k := power / z.as_base_exp()[1]).is_Integer and k > 0:
            parts = [(sp.S.One, int(k), sp.S.Zero)]
        else:
            parts = (
                [row for inner in factor.args for row in _exponential_terms(inner, z, lower)] if factor.is_Add else []
            )
        if not parts or None in parts:
            return [None]
        rows = [(c * d, k + j, a + b) for c, k, a in rows for d, j, b in parts]
    return rows


def tangent(expr: sp.Expr, lower: Scope) -> Node:
    """The tangent or cotangent, with a quarter turn taken out of the angle: tan(pi/2 - small) is large and exact."""
    angle, inverted = expr.args[0], isinstance(expr, sp.cot)
    turns, rest = sp.expand_mul(angle / sp.pi).as_coeff_Add()
    if (2 * turns).is_odd:
        angle, inverted = -sp.pi * rest, not inverted
    node = Node("tan", lower(angle))
    return ONE / node if inverted else node
