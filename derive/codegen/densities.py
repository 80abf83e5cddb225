"""Formulas in x as Python functions of x + dx, which keep their digits however near that is to one of their roots."""

from collections.abc import Callable

import sympy as sp

from derive.codegen.markers import Call
from derive.model.symbols import X

Printer = Callable[[sp.Basic], str]


def _degree(term: sp.Expr) -> int | None:
    """The power of x, if the term is a monomial."""
    coefficient, power = term.as_coeff_exponent(X)
    return int(power) if power.is_Integer and 0 <= power <= 8 and not coefficient.has(X) else None


class NearFormula:
    """Each polynomial in x becomes a local name for its value at x, to which its change over dx is added."""

    def __init__(self, formula: sp.Basic, fresh: Callable[[str], str], whole: bool = False) -> None:
        """For a `whole` x there is no such care to take, and only the roots are noted."""
        self.fresh, self.whole = fresh, whole
        self.offset = sp.Dummy(fresh("dx"), real=True)
        self.locals: dict[sp.Expr, sp.Symbol] = {}
        self.polynomials: dict[tuple[sp.Expr, ...], None] = {}
        self.signs: dict[sp.Symbol, sp.Expr] = {}
        self.formula = self._rewritten(formula)

    def _local(self, word: str, value: sp.Expr) -> sp.Symbol:
        if value not in self.locals:
            self.locals[value] = sp.Dummy(self.fresh(word), real=True)
        return self.locals[value]

    def _rewritten(self, part: sp.Basic) -> sp.Basic:
        if not part.has(X):
            return part
        if part == X:
            self.polynomials[sp.S.One, sp.S.Zero] = None
            return self._local("point", X + self.offset)
        if part.is_Relational:
            return part.func(self._rewritten(part.lhs - part.rhs), 0, evaluate=False)
        if part.is_Add and not self.whole:
            terms = [piece for term in part.args for piece in self._without_abs(term)]
        elif part.is_Add:
            terms = list(part.args)
        else:
            return part.func(*map(self._rewritten, part.args))
        monomials = [term for term in terms if _degree(term) is not None]
        if len(monomials) < 2 or not any(term.has(X) for term in monomials):
            return sp.Add(*map(self._rewritten, part.args))
        return self._polynomial(monomials) + sp.Add(*(self._rewritten(term) for term in terms if term not in monomials))

    def _without_abs(self, term: sp.Expr) -> tuple[sp.Expr, ...]:
        """A multiple of |a x + b| as two terms, with a name for the sign."""
        factor, size = term.as_independent(X, as_Add=False)
        if not isinstance(size, sp.Abs) or any(_degree(part) not in (0, 1) for part in sp.Add.make_args(size.args[0])):
            return (term,)
        sign = self._local("side", sp.Piecewise((-1, self._rewritten(size.args[0]) < 0), (1, True)))
        self.signs[sign] = size
        return tuple(factor * sign * part for part in sp.Add.make_args(size.args[0]))

    def _polynomial(self, monomials: list[sp.Expr]) -> sp.Expr:
        coefficients = [sp.S.Zero] * (1 + max(_degree(term) or 0 for term in monomials))
        for term in monomials:
            coefficients[_degree(term) or 0] += term.subs(X, 1)
        for side in (sp.S.One, sp.S.NegativeOne):
            signs = dict.fromkeys(self.signs, side)
            self.polynomials[tuple(coefficient.xreplace(signs) for coefficient in reversed(coefficients))] = None
        if self.whole:
            return sp.Add(*monomials).xreplace({X: self._local("point", X + self.offset)})
        constant, slope, *higher = coefficients
        if not higher and slope.is_number and slope != 0:
            return slope * self._local("gap", Call("cells:apart", X, -constant / slope, self.offset))
        derivative = varying = sp.Add(*monomials) - constant
        change = sp.S.Zero
        for order in range(1, len(coefficients)):
            derivative = derivative.diff(X) / order
            change += derivative * self.offset**order
        return self._local("gap", Call("cells:apart", varying, -constant, change))

    def definition(self, name: str, expression: Printer, logarithm: bool = False) -> list[str]:
        """The lines that define `name(x, dx)` as the formula, or as its logarithm."""
        result = sp.log(self.formula, evaluate=False) if logarithm else self.formula
        lines = [f"{symbol.name} = {expression(value)}" for value, symbol in self.locals.items()]
        return [
            f"def {name}(x, {self.offset.name}):",
            *(f"    {line}" for line in [*lines, f"return {expression(result)}"]),
        ]

    def roots(self, expression: Printer) -> str:
        """Source for the list of points near which the formula may change quickly."""
        simple = [row for row in self.polynomials if len(row) == 2 and row[0].is_number and row[0] != 0]
        items = list(dict.fromkeys(expression(-row[1] / row[0]) for row in simple))
        if others := [f"[{', '.join(map(expression, row))}]" for row in self.polynomials if row not in simple]:
            items.append(f"*real_roots({', '.join(others)})")
        return f"[{', '.join(items)}]"
