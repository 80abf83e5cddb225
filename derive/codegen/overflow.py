"""Products and logarithms, rewritten so that no part overflows or underflows where the whole does not."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import sympy as sp

from derive.codegen import roots
from derive.codegen.markers import is_constant
from derive.codegen.nodes import NAN, ONE, ZERO, Node, number, select
from derive.codegen.scope import Scope
from derive.model.special import Q, Rising

_FACTORIAL = (sp.gamma, sp.factorial, sp.binomial)
_EXPONENTIAL = (sp.exp, sp.cosh, sp.besseli, Rising, Q, sp.erfc, *_FACTORIAL)


def _is_steep(factor: sp.Expr, lower: Scope) -> bool:
    """Whether a factor grows or falls exponentially. Apart from a power, one that does is positive."""
    if is_constant(factor):
        return not 1e-100 < abs(lower(factor).number or 0) < 1e100 and bool(factor.is_finite and factor.is_real)
    if isinstance(factor, _EXPONENTIAL):
        return True
    if factor.is_Pow:
        return not is_constant(factor.exp) or bool(abs(factor.exp) > 20) or _is_steep(factor.base, lower)
    return bool(factor.is_Add) and factor.has(sp.exp, sp.cosh) and lower.positive(factor)


def product(expr: sp.Expr, lower: Scope) -> Node:
    """A product. Where several factors are steep, they are multiplied as logarithms."""
    constants, others = sp.sift(sp.Mul.make_args(expr), lambda part: is_constant(part) and not part.has(sp.I), True)
    factors = [sp.Mul(*constants), *others]
    steep, gentle = sp.sift(factors, lambda factor: _is_steep(factor, lower), True)
    above: list[Node] = []
    if len(steep) > 1 or any(isinstance(factor, sp.binomial) for factor in steep):
        signs = [sign for factor in steep if (sign := _sign(factor, lower)) != ONE]
        above, factors = [*signs, Node("exp", lower.total(_logarithms(steep, lower)))], gentle
    below, plain = sp.sift(
        factors, lambda part: bool(part.is_Pow and part.exp.is_Rational and -20 <= part.exp < 0), True
    )
    moving, fixed = sp.sift(plain, lower.moves, True)
    logs, others = sp.sift(moving, lambda factor: isinstance(factor, sp.log), True)
    if len(logs) == 1 and others:
        above, plain = [*above, Node("times_log", lower(sp.Mul(*others)), lower(logs[0]))], fixed
    return lower.product([*above, *map(lower, plain)], [lower(factor.base**-factor.exp) for factor in below])


def _may_be_negative(factor: sp.Expr, lower: Scope) -> bool:
    """Whether it is a whole power of something that is not plainly positive."""
    base, exponent = factor.as_base_exp()
    steep = isinstance(base, _EXPONENTIAL)
    return bool(factor.is_Pow) and lower.whole(exponent) and not (steep or lower.positive(base))


def _sign(factor: sp.Expr, lower: Scope) -> Node:
    if is_constant(factor):
        return ONE if factor > 0 else -ONE
    if _may_be_negative(factor, lower):
        return Node("pow", Node("copysign", ONE, lower(factor.base)), lower(factor.exp))
    return ONE


def _logarithms(factors: Sequence[sp.Expr], lower: Scope) -> list[Node]:
    """The logarithm of each factor's size. A ratio of two gamma functions gives one term."""
    gammas: dict[int, list[sp.Expr]] = {1: [], -1: []}
    terms = []
    for factor in factors:
        base, exponent = factor.as_base_exp()
        if isinstance(base, sp.gamma | sp.factorial) and exponent in gammas and not is_constant(factor):
            gammas[int(exponent)].append(base.args[0] + int(isinstance(base, sp.factorial)))
        elif is_constant(factor):
            terms.append(lower(sp.log(abs(factor), evaluate=False)))
        elif _may_be_negative(factor, lower):
            size = Node("log", Node("abs", lower(base)))
            if near_one(base):
                size = select((Node(">", lower(base), ZERO), logarithm(base, lower)), otherwise=size)
            terms.append(Node("times_log", lower(exponent), size))
        else:
            terms.append(logarithm(factor, lower))
    return terms + log_gammas(gammas[1], gammas[-1], lower)


def log_gammas(above: Sequence[sp.Expr], below: Sequence[sp.Expr], lower: Scope) -> list[Node]:
    """Terms that add up to the log of gamma of each of `above` over gamma of each of `below`."""
    above, terms = list(above), []
    for bottom in below:
        steps = {top: top - bottom for top in above}
        close = [top for top, step in steps.items() if len(step.free_symbols) < len((top + bottom).free_symbols)]
        close = close or [top for top, step in steps.items() if step.count_ops() < top.count_ops()]
        if close:
            above.remove(close[0])
            terms.append(Node("log_gamma_ratio", lower(bottom), lower(steps[close[0]])))
        else:
            terms.append(-Node("gammaln", lower(bottom)))
    return terms + [Node("gammaln", lower(top)) for top in above]


def near_one(expr: sp.Expr) -> bool:
    return bool(expr.is_Add) and expr.args[0] == 1


def power_near_one(base: sp.Expr, exponent: sp.Expr, lower: Scope) -> Node:
    """(1 + small)^large, without rounding the base."""
    power = base**exponent
    node = Node(
        "exp",
        Node("times_log", lower(exponent), logarithm(base, lower)) if exponent.is_even else logarithm(power, lower),
    )
    if _may_be_negative(power, lower):
        return select((Node(">", lower(base), ZERO), node), otherwise=Node("pow", lower(base), lower(exponent)))
    return node


def logarithm(expr: Any, lower: Scope) -> Node:
    """The logarithm of a formula that is not negative."""
    if is_constant(expr):
        return lower(sp.log(expr, evaluate=False)) if expr != 0 else number(-math.inf)
    if expr.is_Add:
        return roots.logarithm_as_asinh(expr, lower) or _logarithm_of_sum(expr, lower)
    rule = _logarithm_of_product if expr.is_Mul else _logarithm_of_power if expr.is_Pow else _logarithm_of_function
    return rule(expr, lower) or Node("log", lower(expr))


def _logarithm_of_function(expr: Any, lower: Scope) -> Node | None:
    args = expr.args
    match expr:
        case sp.exp():
            return lower(args[0])
        case sp.cosh():
            return Node("log_cosh", lower(args[0]))
        case sp.sinh():
            return lower(args[0]) + Node("log", number(-0.5) * Node("expm1", lower(-2 * args[0])))
        case sp.besseli():
            return Node("log_bessel_i0", lower(args[1])) if args[0] == 0 else Node("log_bessel_i", *map(lower, args))
        case Rising():
            return Node(f"log_{expr.implementation.partition(':')[2]}", *map(lower, args))
        case sp.gamma() | sp.factorial():
            return Node("gammaln", lower(args[0] + int(isinstance(expr, sp.factorial))))
        case sp.binomial():
            return Node("log_binomial", *map(lower, args))
        case Q():
            return Node("log_ndtr", -lower(args[0]))
        case sp.erfc():
            return Node("log_ndtr", lower(-sp.sqrt(2) * args[0])) + number(math.log(2))
        case sp.Piecewise():
            return select(*((lower(holds), logarithm(value, lower)) for value, holds in args), otherwise=NAN)
    return None


def _logarithm_of_power(expr: sp.Pow, lower: Scope) -> Node | None:
    base, exponent = expr.args
    if exponent.is_Integer and exponent.is_even and _may_be_negative(expr, lower):
        return None
    if lower.positive(base) or lower.positive(exponent) or lower.positive(-exponent):
        return lower.product([lower(exponent), logarithm(base, lower)])
    return Node("times_log", lower(exponent), logarithm(base, lower))


def _logarithm_of_product(expr: sp.Mul, lower: Scope) -> Node | None:
    steep, rest = sp.sift(expr.args, lambda factor: _is_steep(factor, lower) or isinstance(factor, sp.sinh), True)
    if not steep:
        return None
    size = sp.Mul(*rest) if all(_sign(factor, lower) == ONE for factor in steep) else abs(sp.Mul(*rest))
    return lower.total([*_logarithms(steep, lower), logarithm(size, lower)])


def _logarithm_of_sum(expr: sp.Expr, lower: Scope) -> Node:
    parts = [_gentle_and_steep(term, lower) for term in expr.args]
    if all(steep == 1 for _, steep in parts):
        name, shift = ("log1p", 1) if near_one(expr) else ("log", 0)
        node = lower(expr - shift)
        # Where a density falls to 0 at the end of its support, rounding may take it just below.
        if lower.varies(node) and not (lower.positive(expr) or expr.is_nonnegative):
            node = Node("maximum", node, number(-shift))
        return Node(name, node)
    if all(lower.positive(factor) for factor, _ in parts):
        terms = (lower.total([logarithm(steep, lower), logarithm(factor, lower)]) for factor, steep in parts)
        return reduce(partial(Node, "log_add_exp"), terms)
    if len(parts) == 2 and (difference := _logarithm_of_difference(expr, parts[0][0], parts[1][0], lower)):
        return difference
    return Node("log_sum_exp", *(Node("tuple", lower(factor), logarithm(steep, lower)) for factor, steep in parts))


def _gentle_and_steep(term: sp.Expr, lower: Scope) -> tuple[sp.Expr, sp.Expr]:
    """The term as two factors, of which the second is steep and positive."""
    factors = sp.Mul.make_args(term)
    steep, gentle = sp.sift(factors, lambda part: _is_steep(part, lower) and _sign(part, lower) == ONE, True)
    return sp.Mul(*gentle), sp.Mul(*steep)


def _logarithm_of_difference(expr: sp.Expr, first: sp.Expr, second: sp.Expr, lower: Scope) -> Node | None:
    """For a sum of two terms, whose gentle factors `first` and `second` have opposite signs."""
    if first == -second not in (1, -1) and is_constant(first):
        scale = abs(first)  # Taken out first, since it would round the difference of the exponents.
        return logarithm(scale, lower) + logarithm(sp.Add(*(term / scale for term in expr.args)), lower)
    for factor, (larger, smaller) in ((first, expr.args), (second, expr.args[::-1])):
        if lower.positive(factor) and lower.positive(-first / second):
            return Node("log_sub_exp", logarithm(larger, lower), logarithm(-smaller, lower))
    return None


def inverse_hyperbolic(expr: sp.Expr, lower: Scope) -> Node:
    (z,) = expr.args
    growth = sp.Mul(*(factor for factor in sp.Mul.make_args(z) if isinstance(factor, sp.exp)))
    steep = not is_constant(growth)
    if isinstance(expr, sp.asinh):
        if not steep:
            return Node("asinh", lower(z))
        signed = not lower.positive(z)
        size = logarithm(growth * abs(z / growth) if signed else z, lower)
        node = Node("log_add_exp", size, number(0.5) * Node("log_add_exp", number(2) * size, ZERO))
        return Node("copysign", node, lower(z / growth)) if signed else node
    if steep or (z.is_Add and z.has(sp.exp)):
        return Node("acosh_of_exp", logarithm(z, lower))
    return Node("acosh", Node("maximum", lower(z), ONE) if lower.in_branch else lower(z))
