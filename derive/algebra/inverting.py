"""Solve `f(variable) >= target` for a monotone f, by peeling off one operation at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import sympy as sp

from derive.algebra.facts import Facts
from derive.algebra.failure import NoClosedForm
from derive.algebra.forms import collected, compact, factored, grouped, vanishes
from derive.algebra.kernels import KERNEL, as_fraction, joined_logs, kernel_forms
from derive.algebra.signs import half_turn
from derive.algebra.tidying import exp_of, log_of, power_of, raised
from derive.model.special import Probability, Quantile

_MOST_LAYERS = 16
_RISING = {sp.sinh: sp.asinh, sp.tanh: sp.atanh, sp.atan: sp.tan, sp.asin: sp.sin, sp.asinh: sp.sinh, sp.acosh: sp.cosh}


@dataclass(frozen=True)
class Layer:
    """The outermost operation of an expression."""

    kind: str
    inner: sp.Expr
    slope: int | None
    """None for a layer that turns, whose slope here follows from that of the whole."""
    undo: Callable[[sp.Expr, int], sp.Expr]
    """The value of `inner`, given the layer's value and slope."""
    operand: sp.Expr | str | None = None


@dataclass(frozen=True)
class Move:
    """One line of the solution of an inequality."""

    kind: str
    relation: sp.Rel
    operand: sp.Expr | str | None
    slope: int


def invert(
    expr: sp.Expr, variable: sp.Symbol, target: sp.Expr, facts: Facts, slope: int | None = None
) -> sp.Expr | None:
    """Where a strictly monotone expression equals a target within its range, or None if no rule applies."""
    try:
        moves = peel(expr, variable, target, facts, slope)
    except NoClosedForm:
        return None
    return moves[-1].relation.rhs if moves else target


def peel(expr: sp.Expr, variable: sp.Symbol, target: sp.Expr, facts: Facts, slope: int | None = None) -> list[Move]:
    """The lines from `expr >= target` to the variable alone. The facts must confine it to where `expr` is monotone."""
    layers: list[Layer] = []
    inner = expr
    while inner != variable:
        if len(layers) == _MOST_LAYERS or not inner.has(variable):
            raise NoClosedForm("the inverse", expr)
        layers.append(_outer_layer(inner, variable, facts))
        inner = layers[-1].inner
    turning = sum(layer.slope is None for layer in layers)
    if turning and slope is None:
        slope = facts.sign(expr.diff(variable))
    if turning > bool(slope):
        raise NoClosedForm("the branch of the inverse", expr)
    deduced = (slope or 1) * prod(layer.slope or 1 for layer in layers)
    moves, side = [], 1
    for layer in layers:
        own_slope = layer.slope or deduced
        target, side = layer.undo(target, own_slope), side * own_slope
        relation = (sp.Ge if side > 0 else sp.Le)(layer.inner, target, evaluate=False)
        moves.append(Move(layer.kind, relation, layer.operand, own_slope))
    return moves


def _outer_layer(expr: sp.Expr, variable: sp.Symbol, facts: Facts) -> Layer:
    holders = [part for part in expr.args if part.has(variable)]
    if (expr.is_Add or expr.is_Mul) and len(holders) < len(expr.args):
        inner = expr.func(*holders)
        rest = expr.func(*(part for part in expr.args if part not in holders))
        if expr.is_Add:
            return Layer("move", inner, 1, lambda y, _: y - rest, rest)
        return Layer("divide", inner, facts.settled_sign(rest), lambda y, _: _quotient(y, rest, facts), rest)
    return _single_layer(expr, variable, facts) if len(holders) == 1 else _regrouped(expr, variable, facts)


def _quotient(top: sp.Expr, bottom: sp.Expr, facts: Facts) -> sp.Expr:
    if facts.sign(bottom) == -1 and (top.is_Add or not bottom.is_Mul):
        return sp.Mul(-top, 1 / -bottom)
    return top / bottom


def _single_layer(expr: sp.Expr, variable: sp.Symbol, facts: Facts) -> Layer:
    inner = next(part for part in expr.args if part.has(variable))
    if isinstance(expr, sp.log):
        return Layer("exponentiate", inner, 1, lambda y, _: exp_of(y, facts))
    if isinstance(expr, sp.exp):
        return Layer("logarithm", inner, 1, lambda y, _: _positive_log(y, facts))
    if expr.is_Pow and inner == expr.exp:
        rate = log_of(expr.base, facts)
        return Layer("logarithm", rate * inner, 1, lambda y, _: _positive_log(y, facts))
    if expr.is_Pow:
        return _power_layer(inner, expr.exp, facts)
    name = expr.func.__name__
    if isinstance(expr, sp.cosh | sp.Abs):
        undo = sp.acosh if isinstance(expr, sp.cosh) else sp.Id
        return Layer("invert", inner, facts.sign(inner) or None, lambda y, side: side * undo(y), name)
    if expr.func in _RISING:
        return Layer("invert", inner, 1, lambda y, _: _RISING[expr.func](y), name)
    if isinstance(expr, Probability | Quantile) and hasattr(expr, "inverse") and inner == expr.args[-1]:
        return Layer("invert", inner, expr.slope, lambda y, _: expr.inverse(*expr.args[:-1], compact(y)), name)
    if isinstance(expr, sp.cos | sp.sin):
        return _wave_layer(expr, facts)
    raise NoClosedForm(f"the inverse of {name}")


def _wave_layer(wave: sp.Expr, facts: Facts) -> Layer:
    (angle,), name = wave.args, wave.func.__name__
    turn = half_turn(angle + sp.pi / 2 * int(isinstance(wave, sp.sin)), facts.signs)
    if turn is None:
        raise NoClosedForm(f"the inverse of {name}")
    side = -1 if turn % 2 else 1
    if isinstance(wave, sp.sin):
        return Layer("invert", angle, side, lambda y, _: turn * sp.pi + side * sp.asin(y), name)
    return Layer("invert", angle, -side, lambda y, _: (turn + turn % 2) * sp.pi + side * sp.acos(y), name)


def _positive_log(value: sp.Expr, facts: Facts) -> sp.Expr:
    return sp.log(value) if value.is_Add else log_of(value, facts)


def _power_layer(base: sp.Expr, power: sp.Expr, facts: Facts) -> Layer:
    rise = facts.settled_sign(power)
    side = facts.sign(base) if power.is_Integer else 1

    def root(value: sp.Expr) -> sp.Expr:
        if power == -1:
            return 1 / value
        return raised(value, 1 / power) if value.is_Add else power_of(value, 1 / power, facts)

    if power.is_even:
        return Layer("root", base, side and side * rise, lambda y, slope: slope * rise * root(y), power)
    if side is None and power != -1:
        return Layer("root", base, rise, lambda y, _: sp.sign(y) * sp.Abs(y) ** (1 / power), power)
    return Layer("root", base, rise, lambda y, _: (side or 1) * root((side or 1) * y), power)


def _regrouped(expr: sp.Expr, variable: sp.Symbol, facts: Facts) -> Layer:
    """A step towards an expression that holds the variable once."""
    for other in (collected(expr, variable), factored(expr)):
        if other.count(variable) < expr.count(variable):
            return Layer("combine", other, 1, lambda y, _: y)
    if (joined := joined_logs(expr, variable)) is not None:
        return Layer("combine", joined, 1, lambda y, _: y)
    for outer, kernel in kernel_forms(expr, variable):
        if fraction := as_fraction(outer, most=2):
            return _fraction_layer(*fraction, kernel, facts)
        if (squared := _in_squares(outer)) is not None and (fraction := as_fraction(squared, most=2)):
            return _fraction_layer(*fraction, kernel**2, facts)
    raise NoClosedForm("the inverse", expr)


def _in_squares(outer: sp.Expr) -> sp.Expr | None:
    fraction = as_fraction(outer, most=4)
    if fraction is None or any(odd != 0 for side in fraction for odd in side[1::2]):
        return None
    top, bottom = (sp.Add(*(c * KERNEL**power for power, c in enumerate(side[::2]))) for side in fraction)
    return top / bottom


def _fraction_layer(top: list[sp.Expr], bottom: list[sp.Expr], kernel: sp.Expr, facts: Facts) -> Layer:
    """A ratio of polynomials of degree 2 or less in the kernel."""
    (n0, n1, n2), (d0, d1, d2) = ([*side, sp.S.Zero, sp.S.Zero][:3] for side in (top, bottom))
    if n2 == 0 and d2 == 0:
        slope = facts.settled_sign(n1 * d0 - n0 * d1)
        return Layer("solve", kernel, slope, lambda y, _: compact((d0 * y - n0) / (n1 - d1 * y)))
    if len(bottom) == 1:
        square = compact(n2 / d0) * (kernel + compact(n1 / (2 * n2))) ** 2
        return Layer("square", square + compact((n0 - n1**2 / (4 * n2)) / d0), 1, lambda y, _: y)
    rootless = facts.sign(4 * d0 * d2 - d1**2) == 1
    side = facts.settled_sign(d2 if rootless else d2 * kernel**2 + d1 * kernel + d0)
    # Measured from the denominator's vertex, the linear coefficient is free of y and the root keeps its digits.
    vertex = compact(-d1 / (2 * d2)) if d2 != 0 else sp.S.Zero
    n0, n1, d0, d1 = n0 + n1 * vertex + n2 * vertex**2, n1 + 2 * n2 * vertex, d0 + d1 * vertex / 2, d1 + 2 * d2 * vertex

    def undo(y: sp.Expr, slope: int) -> sp.Expr:
        a, b, c = (grouped(n - y * d) for n, d in ((n2, d2), (n1, d1), (n0, d0)))
        if vanishes(b):
            return vertex + slope * facts.settled_sign(n2 * d0 - n0 * d2) * sp.sqrt(compact(-c / a))
        half = compact(b / 2)
        root = slope * side * sp.sqrt(grouped(half**2 - a * c))
        if d2 != 0 and facts.settled_sign(b) == slope * side:
            return vertex - c / (half + root)
        return vertex + (root - half) / a

    return Layer("solve", kernel, None, undo)
