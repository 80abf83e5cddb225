"""Roots of quadratics, such as sqrt(v^2 + d) - v, rewritten so that a small root keeps its digits."""

from typing import NamedTuple

import sympy as sp

from derive.algebra.forms import expanded_length
from derive.codegen.markers import is_constant
from derive.codegen.nodes import ZERO, Node, select
from derive.codegen.scope import Scope

_MOST_TERMS = 16


class Surd(NamedTuple):
    """The sum `scale * root + rest`, and the terms that stand `apart` from it."""

    scale: sp.Expr
    root: sp.Expr
    rest: sp.Expr
    norm: sp.Expr
    """The sum times its conjugate, `scale * root - rest`."""
    apart: sp.Expr


def as_surd(total: sp.Expr) -> Surd | None:
    """The sum's parts, if it has one square root and some terms under that cancel against the square of others."""
    if not any(map(_is_root_of_sum, total.atoms(sp.Pow))):
        return None
    terms = [inner for term in total.args for inner in _opened(term)]
    found = [(term, part) for term in terms for part in sp.Mul.make_args(term) if _is_root_of_sum(part)]
    if len(found) != 1 or len(terms) > _MOST_TERMS or total.has(sp.Indexed, sp.I, sp.oo, -sp.oo):
        return None
    ((term, root),) = found
    others = [other for other in terms if other is not term]
    under, whole = _multiplied_out((term / root) ** 2 * root.base), sp.Add(*others)
    for rest in dict.fromkeys([whole, *others]) if under is not None else ():
        beside = _multiplied_out(rest**2)
        if beside is not None and len(sp.Add.make_args(under - beside)) < len(sp.Add.make_args(under)):
            return Surd(term / root, root, rest, under - beside, whole - rest)
    return None


def _opened(term: sp.Expr) -> list[sp.Expr]:
    """A constant times a bracket that holds a root, term by term."""
    constant, bracket = term.as_independent(*term.free_symbols, as_Add=False)
    rooted = bracket.is_Add and any(_is_root_of_sum(part) for inner in bracket.args for part in sp.Mul.make_args(inner))
    return [constant * inner for inner in bracket.args] if rooted else [term]


def _multiplied_out(square: sp.Expr) -> sp.Expr | None:
    if expanded_length(square) > _MOST_TERMS:
        return None
    return sp.expand(square, power_exp=False, power_base=False, log=False)


def _is_root_of_sum(factor: sp.Expr) -> bool:
    return bool(factor.is_Pow and factor.exp is sp.S.Half and factor.base.is_Add and not is_constant(factor))


def conjugated(surd: Surd, lower: Scope) -> Node:
    """The sum, as its norm over its conjugate wherever its two parts have opposite signs."""
    term, rest, agreement = lower(surd.scale * surd.root), lower(surd.rest), surd.scale * surd.rest
    if lower.positive(agreement):
        return lower.total([term, rest])
    quotient = lower(surd.norm) / (term - rest)
    if lower.positive(-agreement):
        return quotient
    return select((Node("<", lower(agreement), ZERO), quotient), otherwise=lower.total([term, rest]))


def logarithm_as_asinh(total: sp.Expr, lower: Scope) -> Node | None:
    """log(sqrt(v^2 + d) + v) is log(d)/2 + asinh(v/sqrt(d)), which neither cancels nor overflows."""
    surd = as_surd(total)
    if surd is None or surd.apart != 0 or not (lower.positive(surd.scale) and lower.positive(surd.norm)):
        return None
    return lower.total([lower(sp.log(surd.norm) / 2), lower(sp.asinh(surd.rest / sp.sqrt(surd.norm)))])
