"""Rewrite an expression that holds its variable several times as a function of one subexpression."""

from collections.abc import Iterator

import sympy as sp

from derive.algebra.forms import coefficients, factored, terms_in

KERNEL = sp.Symbol("kernel u", real=True)


def joined_logs(expr: sp.Expr, variable: sp.Symbol) -> sp.Expr | None:
    """A sum of logarithms with commensurable weights, as a multiple of one logarithm."""
    terms = terms_in(expr, variable)
    constant = terms.pop(sp.S.One, sp.S.Zero)
    if len(terms) < 2 or not any(isinstance(term, sp.log) for term in terms):
        return None
    logs = {term: weight for term, weight in terms.items() if isinstance(term, sp.log)}
    first = next(iter(logs.values()))
    ratios = [factored(weight / first) for weight in logs.values()]
    if not all(ratio.is_Rational for ratio in ratios):
        return None
    unit = sp.gcd_list(ratios) * (-1 if first.could_extract_minus_sign() else 1)
    if any(abs(ratio / unit) > 4 for ratio in ratios):
        return None
    others = sp.Add(*(factored(weight / first / unit) * term for term, weight in terms.items() if term not in logs))
    powers = (term.args[0] ** (ratio / unit) for term, ratio in zip(logs, ratios, strict=True))
    return first * unit * sp.log(sp.Mul(*powers, sp.exp(others)), evaluate=False) + constant


def kernel_forms(expr: sp.Expr, variable: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Pairs (outer, kernel): the expression is `outer` with the kernel in place of `KERNEL`."""
    leaves = list(dict.fromkeys(_leaves(expr, variable)))
    if len(leaves) == 1 and leaves[0] == variable:
        yield expr.xreplace({variable: KERNEL}), variable
        return
    if found := _common_power(leaves, variable):
        kernel, forms = found
        yield expr.xreplace(forms), kernel
    for part in sp.preorder_traversal(expr):
        if part is not expr and part != variable and isinstance(part, sp.Expr) and part.has(variable):
            outer = expr.xreplace({part: KERNEL})
            if not outer.has(variable):
                yield outer, part


def _leaves(expr: sp.Expr, variable: sp.Symbol) -> Iterator[sp.Expr]:
    """The parts in the variable of which the expression is a rational function."""
    if expr.is_Add or expr.is_Mul:
        for part in expr.args:
            yield from _leaves(part, variable)
    elif expr.is_Pow and expr.exp.is_Integer:
        yield from _leaves(expr.base, variable)
    elif expr.has(variable):
        yield expr


def _common_power(leaves: list[sp.Expr], variable: sp.Symbol) -> tuple[sp.Expr, dict[sp.Expr, sp.Expr]] | None:
    """A kernel of which each leaf is a multiple of a whole power, as e^x is for e^(2x + 1) and e^(-x)."""
    pairs = [leaf.as_base_exp() for leaf in leaves]
    base = pairs[0][0]
    if any(other != base for other, _ in pairs) or (base.has(variable) and any(p.has(variable) for _, p in pairs)):
        return None
    if base.has(variable):
        fixed, moving = [sp.S.Zero] * len(pairs), [power for _, power in pairs]
    else:
        fixed = [terms_in(power, variable).get(sp.S.One, sp.S.Zero) for _, power in pairs]
        moving = [power - constant for (_, power), constant in zip(pairs, fixed, strict=True)]
    ratios = [factored(power / moving[0]) for power in moving]
    if not all(ratio.is_Rational for ratio in ratios):
        return None
    unit = sp.gcd_list(ratios)
    forms = (base**constant * KERNEL ** (ratio / unit) for constant, ratio in zip(fixed, ratios, strict=True))
    return base ** factored(moving[0] * unit), dict(zip(leaves, forms, strict=True))


def as_fraction(outer: sp.Expr, most: int) -> tuple[list[sp.Expr], list[sp.Expr]] | None:
    """The coefficients of the numerator and the denominator, if both are polynomials in `KERNEL` of low degree."""
    top, bottom = (coefficients(part, KERNEL, most) for part in factored(outer).as_numer_denom())
    return (top, bottom) if top and bottom else None
