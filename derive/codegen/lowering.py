"""SymPy formulas as nodes, with the terms in the parameters gathered so that each is computed once."""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any

import sympy as sp

from derive.codegen import cancellation, choices, overflow, roots, sums
from derive.codegen.markers import Call, LeastIndex, Turn, is_constant
from derive.codegen.nodes import NAN, ONE, Node, added, multiplied, number, select
from derive.errors import Unsupported
from derive.model import special
from derive.model.aggregates import Extreme

_SAME_NAME = "sin cos sinh cosh tanh asin acos atan atan2 atanh erf erfc erfinv erfcinv"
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
    special.GammaP: "gamma_p",
    special.GammaQ: "gamma_q",
    special.GammaPinv: "gamma_p_inverse",
    special.GammaQinv: "gamma_q_inverse",
    special.BetaIinv: "betaincinv",
    special.MarcumQ: "marcum_q",
    special.MarcumP: "marcum_p",
    special.MarcumQinv: "marcum_q_inverse",
    special.MarcumPinv: "marcum_p_inverse",
    LeastIndex: "least_index",
}


class Lowering:
    """Turns formulas into nodes. `varying` names the arguments, which are often long arrays."""

    def __init__(self, bindings: Mapping[sp.Basic, Node], positives: Iterable[sp.Expr], wholes: Iterable[sp.Basic]):
        self.bindings = dict(bindings)
        self.positives = frozenset(positives)
        self.wholes = frozenset(wholes)
        self.varying: frozenset[str] = frozenset()
        self.dimension: int | None = None
        self.in_branch = False
        """Whether a formula may be evaluated a rounding error outside the range that it was written for."""
        self._done: dict[sp.Basic, Node] = {}

    def but(self, bindings: Mapping[sp.Basic, Node] | None = None, **changes: Any) -> "Lowering":
        """A copy with more bindings, or with other attributes."""
        other = copy(self)
        vars(other).update(changes, bindings={**self.bindings, **(bindings or {})}, _done={})
        return other

    def __call__(self, expr: sp.Basic) -> Node:
        if expr in self.bindings:
            return self.bindings[expr]
        if expr not in self._done:
            self._done[expr] = self._lowered(expr)
        return self._done[expr]

    def varies(self, node: Node) -> bool:
        return not node.names.isdisjoint(self.varying)

    def moves(self, expr: sp.Basic) -> bool:
        """Whether the formula holds an argument."""
        return any(self.varies(self.bindings[atom]) for atom in expr.free_symbols if atom in self.bindings) or (
            expr.has(sp.Indexed) and any(self.varies(self(base)) for base in expr.atoms(sp.IndexedBase))
        )

    def positive(self, expr: sp.Expr) -> bool:
        """Whether it is plain from its form, and from the assumptions as they are written, that it is above 0."""
        if is_constant(expr):
            return bool(expr.is_extended_positive)
        if expr in self.positives or isinstance(expr, sp.exp | sp.cosh):
            return True
        if expr.is_Pow:
            return self.positive(expr.base)
        return bool(expr.is_Add or expr.is_Mul) and all(map(self.positive, expr.args))

    def whole(self, expr: sp.Expr) -> bool:
        """Whether it is plain from its form that it is an integer."""
        if expr.is_Add or expr.is_Mul:
            return all(map(self.whole, expr.args))
        return bool(expr.is_Integer) or expr in self.wholes or isinstance(expr, sp.ceiling | sp.floor)

    def total(self, terms: Sequence[Node]) -> Node:
        """The sum, with the terms that do not vary added up first."""
        ordered = sorted(terms, key=lambda term: term.negative)
        constant = math.fsum(term.value for term in ordered if term.op == "number" and math.isfinite(term.value))
        ordered = [term for term in ordered if term.op != "number" or not math.isfinite(term.value)]
        fixed = added([*(term for term in ordered if not self.varies(term)), number(constant)])
        return added([term for term in ordered if self.varies(term)]) + fixed

    def product(self, above: Sequence[Node], below: Sequence[Node] = ()) -> Node:
        """The product of `above` over that of `below`, with the factors that do not vary multiplied first."""
        sign = (-1) ** sum(factor.op == "neg" for factor in (*above, *below))
        above, below = ([-f if f.op == "neg" else f for f in side] for side in (above, below))
        constant = number(sign * math.prod(factor.value for factor in above if factor.op == "number"))
        above = [factor for factor in above if factor.op != "number"]
        top, bottom = (multiplied([factor for factor in side if not self.varies(factor)]) for side in (above, below))
        moving, divisor = (multiplied([factor for factor in side if self.varies(factor)]) for side in (above, below))
        if moving == ONE:
            return constant * top / bottom / divisor
        if constant.value == -1 and (flipped := -moving).size <= moving.size:
            constant, moving = ONE, flipped
        if top == ONE and constant.value in (1, -1):
            return moving / divisor / (constant * bottom) if bottom != ONE else constant * moving / divisor
        return constant * top / bottom * (moving / divisor)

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
        args = expr.args
        match expr:
            case sp.exp():
                return Node("exp", self(args[0]))
            case sp.log():
                return overflow.logarithm(args[0], self)
            case special.Q():
                return Node("ndtr", -self(args[0]))
            case special.Qinv():
                rest = 1 - args[0]
                return (
                    Node("ndtri", self(rest)) if args[0].is_Add and not rest.is_Add else -Node("ndtri", self(args[0]))
                )
            case special.GammaP() | special.GammaQ() if args[0] is sp.S.Half:
                return Node("erf" if expr.slope > 0 else "erfc", Node("sqrt", self(args[1])))
            case special.GammaPinv() | special.GammaQinv() if args[0] is sp.S.Half:
                return Node("square", Node("erfinv" if expr.slope > 0 else "erfcinv", self(args[1])))
            case special.BetaI():
                a, b, z = args
                if z.is_Add and not (1 - z).is_Add and not roots.as_surd(z):
                    return Node("betaincc", self(b), self(a), self(1 - z))
                return Node("betainc", *map(self, args))
            case sp.Piecewise():
                return choices.piecewise(expr, self)
            case sp.Max() | sp.Min():
                nodes = sorted(map(self, args), key=self.varies)
                for node in nodes[1:]:
                    nodes[0] = Node("maximum" if isinstance(expr, sp.Max) else "minimum", node, nodes[0])
                return nodes[0]
            case sp.Sum():
                return sums.finite_sum(expr, self)
            case Extreme():
                return sums.extreme(expr, self)
            case sp.floor():
                return -Node("ceiling", -self(args[0]))
            case sp.Heaviside():
                step = self(args[0])
                return select(
                    (Node(">", step, number(0)), ONE), (Node("<", step, number(0)), number(0)), otherwise=self(args[1])
                )
            case sp.KroneckerDelta():
                return select((Node("==", self(args[0]), self(args[1])), ONE), otherwise=number(0))
            case sp.factorial():
                return Node("gamma", self(args[0] + 1))
            case sp.tan() | sp.cot():
                return cancellation.tangent(expr, self)
            case sp.acosh() | sp.asinh():
                return overflow.inverse_hyperbolic(expr, self)
            case sp.LambertW():
                return Node("lambertw", self(args[0]), self(args[1]) if len(args) > 1 else number(0))
            case sp.polygamma() if args[0] == 0:
                return Node("psi", self(args[1]))
            case sp.zeta():
                return Node("zeta", self(args[0]), self(args[1]) if len(args) > 1 else ONE)
            case Turn():
                return number(2 / math.pi) * Node("atan", self(args[0]))
            case Call():
                return Node("call", *map(self, args[1:]), value=args[0].name)
            case sp.UnevaluatedExpr():
                return self(args[0])
        if expr is sp.I:
            return Node("text", value="1j")
        if expr.func in _DIRECT:
            return Node(_DIRECT[expr.func], *map(self, args))
        if expr.func in _EQUIVALENTS:
            return self(_EQUIVALENTS[expr.func](*args))
        what = f"the function {expr.func}" if args else f"{expr}, which is not one of the model's parameters"
        raise Unsupported(f"cannot write Python for {what}")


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
