"""SymPy formulas as nodes, with the terms in the parameters gathered so that each is computed once."""

import math
from collections.abc import Callable
from typing import Any

import sympy as sp

from derive.codegen import cancellation, choices, overflow, roots, sums
from derive.codegen.markers import Call, LeastIndex, Turn, is_constant
from derive.codegen.nodes import NAN, ONE, Node, number
from derive.codegen.scope import Scope
from derive.errors import Unsupported
from derive.model import special
from derive.model.aggregates import Extreme

_SAME_NAME = "exp sin cos sinh cosh tanh asin acos atan atan2 atanh erf erfc erfinv erfcinv"
_DIRECT: dict[Any, str] = {
    **{getattr(sp, op): op for op in _SAME_NAME.split()},
    sp.sign: "sign",
    sp.Abs: "abs",
    sp.Mod: "mod",
    sp.re: "real",
    sp.im: "imag",
    sp.conjugate: "conjugate",
    sp.gamma: "gamma",
    sp.loggamma: "gammaln",
    sp.besseli: "iv",
    sp.Ei: "expi",
    sp.ceiling: "ceiling",
    LeastIndex: "least_index",
}


class Lowering(Scope):
    """The rule for each kind of formula."""

    def _lowered(self, expr: Any) -> Node:
        if expr.is_Atom and is_constant(expr) and expr is not sp.I:
            return NAN if expr in (sp.nan, sp.zoo) else number(_rounded(expr))
        if expr.is_Relational or expr.is_Boolean:
            return choices.condition(expr, self)
        if isinstance(expr, sp.Indexed):
            return sums.entry(expr, self)
        if is_constant(expr) and not expr.has(sp.I):
            return number(_rounded(expr))
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Mul or isinstance(expr, sp.binomial):
            return overflow.product(expr, self)
        if expr.is_Pow:
            return self._power(expr.base, expr.exp)
        return self._function(expr)

    def _sum(self, expr: sp.Expr) -> Node:
        if surd := roots.as_surd(expr):
            return self.total([roots.conjugated(surd, self), self(surd.apart)])
        constant = sp.Add(*(term for term in expr.args if is_constant(term)))
        terms = [term for term in expr.args if not is_constant(term)]
        nodes, terms = sums.matrix_products(terms, self)
        terms = [*terms, constant] if constant != 0 else terms
        if flat := cancellation.flat_at_zero(terms, self):
            return flat
        safe, terms = cancellation.rewritten(terms, self)
        nested, terms = sums.horner(terms, self)
        return self.total([*nodes, *safe, *nested, *map(self, terms)])

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Node:
        if exponent.is_Rational and exponent < 0 and exponent.q <= 2 and exponent >= -2:
            return ONE / self._power(base, -exponent)
        if exponent == 1:
            return self(base)
        if exponent == 2:
            if isinstance(base, sp.Abs):
                return Node("square" if base.args[0].is_extended_real else "power", self(base.args[0]))
            return Node("square", self(base))
        if overflow.near_one(base) and not (exponent.is_Rational and abs(exponent) < 100):
            return overflow.power_near_one(base, exponent, self)
        node = self(base)
        if self.in_branch and base.is_Add and not self.whole(exponent) and self.varies(node):
            node = Node("maximum", node, number(0))
        return Node("sqrt", node) if exponent is sp.S.Half else Node("pow", node, self(exponent))

    def _function(self, expr: Any) -> Node:
        if expr is sp.I:
            return Node("text", value="1j")
        if rule := next((_RULES[kind] for kind in type(expr).__mro__ if kind in _RULES), None):
            return rule(expr, self)
        if isinstance(expr, special.Special):
            return self._simpler_tail(expr) or Node(expr.implementation.partition(":")[2], *map(self, expr.args))
        if expr.func in _DIRECT:
            return Node(_DIRECT[expr.func], *map(self, expr.args))
        if expr.func in _EQUIVALENTS:
            return self(_EQUIVALENTS[expr.func](*expr.args))
        if isinstance(expr, sp.polygamma) and expr.args[0] == 0:
            return Node("psi", self(expr.args[1]))
        what = f"the function {expr.func}" if expr.args else f"{expr}, which is not one of the model's parameters"
        raise Unsupported(f"cannot write Python for {what}")

    def _simpler_tail(self, expr: special.Special) -> Node | None:
        """A tail or a quantile by a function that is quicker, or that takes the complement of its argument."""
        *shape, z = expr.args
        complemented = z.is_Add and not (1 - z).is_Add
        match expr:
            case special.Q():
                return Node("ndtr", -self(z))
            case special.Qinv():
                return Node("ndtri", self(1 - z)) if complemented else -Node("ndtri", self(z))
            case special.GammaP() | special.GammaQ() if shape == [sp.S.Half]:
                return Node("erf" if expr.slope > 0 else "erfc", Node("sqrt", self(z)))
            case special.GammaPinv() | special.GammaQinv() if shape == [sp.S.Half]:
                return Node("square", Node("erfinv" if expr.slope > 0 else "erfcinv", self(z)))
            case special.BetaI() if complemented and not roots.as_surd(z):
                return Node("betaincc", *map(self, shape[::-1]), self(1 - z))
        return None


_RULES: dict[type, Callable[[Any, Scope], Node]] = {
    sp.log: lambda expr, lower: overflow.logarithm(expr.args[0], lower),
    sp.floor: lambda expr, lower: -Node("ceiling", -lower(expr.args[0])),
    sp.factorial: lambda expr, lower: Node("gamma", lower(expr.args[0] + 1)),
    sp.LambertW: lambda expr, lower: Node("lambertw", *map(lower, (*expr.args, sp.S.Zero)[:2])),
    sp.zeta: lambda expr, lower: Node("zeta", *map(lower, (*expr.args, sp.S.One)[:2])),
    sp.UnevaluatedExpr: lambda expr, lower: lower(expr.args[0]),
    Turn: lambda expr, lower: number(2 / math.pi) * Node("atan", lower(expr.args[0])),
    Call: lambda expr, lower: Node("call", *map(lower, expr.args[1:]), value=expr.args[0].name),
    sp.Piecewise: choices.piecewise,
    sp.Sum: sums.finite_sum,
    Extreme: sums.extreme,
    **dict.fromkeys((sp.Max, sp.Min), choices.extreme),
    **dict.fromkeys((sp.Heaviside, sp.KroneckerDelta), choices.indicator),
    **dict.fromkeys((sp.tan, sp.cot), cancellation.tangent),
    **dict.fromkeys((sp.acosh, sp.asinh), overflow.inverse_hyperbolic),
}

_EQUIVALENTS: dict[Any, Any] = {
    sp.uppergamma: lambda a, z: sp.gamma(a) * special.GammaQ(a, z),
    sp.lowergamma: lambda a, z: sp.gamma(a) * special.GammaP(a, z),
    sp.beta: lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b),
    sp.acot: lambda z: sp.atan(1 / z),
    sp.sec: lambda z: 1 / sp.cos(z),
    sp.csc: lambda z: 1 / sp.sin(z),
    sp.sech: lambda z: 1 / sp.cosh(z),
    sp.coth: lambda z: 1 / sp.tanh(z),
}


def _rounded(constant: sp.Expr) -> float:
    """The nearest float; NaN for a constant that is not real, as one in a branch that is never taken may be."""
    if constant.is_Rational and max(abs(constant.p), constant.q) < 10**300:
        return constant.p / constant.q
    value = constant if constant.is_Atom and not constant.is_NumberSymbol else constant.evalf(20, maxn=400)
    return float(value) if value.is_extended_real else math.nan
