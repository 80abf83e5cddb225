"""Expressions and distributions as text in the problem language, which reads back as the same thing."""

from decimal import MAX_EMAX, MIN_EMIN, Context
from typing import Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from derive import limits
from derive.errors import InputError
from derive.model import distributions as laws
from derive.model.families import NORMAL
from derive.model.general import MatrixNormal
from derive.model.symbols import OwnSymbols
from derive.model.terms import ordered_terms
from derive.parsing.functions import FUNCTIONS

_SPELLINGS = {function.build: name for name, function in FUNCTIONS.items()}
_USUAL_SYMBOLS = OwnSymbols.avoiding(())
_LONG = 10**20
_FIGURES = 17


def to_text(item: Any) -> str:
    """Text to show. A number too long to read is a decimal, with all the figures that floating point holds."""
    return _Abridged({"full_prec": False}).doprint(item)


def exact_text(item: Any) -> str:
    """Text to read back, with every digit."""
    try:
        return _Printer({"full_prec": False}).doprint(item)
    except ValueError:  # Python refuses to write an integer of thousands of digits.
        raise InputError(f"this number is too large to write exactly: the limit is {limits.DIGITS:,} digits") from None


class _Printer(StrPrinter):
    printmethod = "_derive_text"

    def _print(self, item: Any, **options: Any) -> str:
        return self._law(item) if isinstance(item, laws.Distribution) else super()._print(item, **options)

    def _call(self, name: str, *arguments: Any) -> str:
        return f"{name}({', '.join(map(self._print, arguments))})"

    def _print_Function(self, expr: sp.Expr) -> str:
        return self._call(_SPELLINGS.get(expr.func, expr.func.__name__), *expr.args)

    _print_Min = _print_Max = _print_Function

    def _as_ordered_terms(self, expr: sp.Add, order: str | None = None) -> list[sp.Expr]:
        return ordered_terms(expr, _USUAL_SYMBOLS)

    def _print_Exp1(self, expr: sp.Expr) -> str:
        return "e"

    def _print_ImaginaryUnit(self, expr: sp.Expr) -> str:
        return "1i"

    def _print_Mul(self, expr: sp.Mul) -> str:
        if sp.I not in expr.args:
            return str(super()._print_Mul(expr))
        # After a digit, i is imaginary whatever else is named i.
        number, rest = (expr / sp.I).as_coeff_Mul()
        top, bottom = abs(number).as_numer_denom()
        factors = sp.Symbol(f"{self._print(top)}i"), *(rest.as_ordered_factors() if rest != 1 else ())
        text = str(type(self)({"order": "none"})._print(sp.Mul(*factors, evaluate=False)))
        return "-" * bool(number < 0) + text + f"/{self._print(bottom)}" * (bottom != 1)

    def _print_Float(self, expr: sp.Float) -> str:
        return repr(float(expr))

    def _print_Dummy(self, expr: sp.Dummy) -> str:
        return str(expr.name)

    def _print_Pow(self, expr: sp.Pow, rational: bool = False) -> str:
        if expr.exp.is_Rational and expr.exp < 0 and expr.exp not in (-1, -sp.S.Half):
            return "1/" + self._print(sp.Pow(expr.base, -expr.exp, evaluate=False))
        return str(super()._print_Pow(expr, rational)).replace("**", "^")

    def _print_Indexed(self, expr: sp.Indexed) -> str:
        return f"{expr.base.name}[{self.stringify(expr.indices, ', ')}]"

    def _print_Sum(self, expr: sp.Sum) -> str:
        text = self._print(expr.function)
        for span in expr.limits:
            text = self._call("sum", text, *span)
        return text

    def _print_MatrixElement(self, expr: Any) -> str:
        return self._print(expr.parent)

    def parenthesize(self, item: Any, level: int, strict: bool = False) -> str:
        """A product of matrices that is one number keeps its brackets beside other factors."""
        is_form = isinstance(item, MatrixElement) and level >= PRECEDENCE["Mul"]
        return f"({self._print(item)})" if is_form else super().parenthesize(item, level, strict)

    def _print_MatAdd(self, expr: sp.MatAdd) -> str:
        return " + ".join(sorted(map(self._print, expr.args), key=lambda text: text[0] == "-")).replace("+ -", "- ")

    def _print_Transpose(self, expr: sp.Transpose) -> str:
        return f"{self.parenthesize(expr.arg, PRECEDENCE['Pow'])}'"

    def _print_Inverse(self, expr: sp.Inverse) -> str:
        return self._call("inv", expr.arg)

    def _print_Determinant(self, expr: sp.Determinant) -> str:
        return self._call("det", expr.arg)

    def _print_Trace(self, expr: sp.Trace) -> str:
        return self._call("trace", expr.arg)

    def _print_OneMatrix(self, expr: sp.OneMatrix) -> str:
        return "ones"

    def _print_Extreme(self, expr: Any) -> str:
        return self._call(expr.word, expr.args[0])

    def _print_Relational(self, expr: sp.Rel) -> str:
        return f"{self._print(expr.lhs)} {expr.rel_op.replace('==', '=')} {self._print(expr.rhs)}"

    def _joined(self, word: str, expr: sp.Basic) -> str:
        texts = (
            f"({self._print(part)})" if isinstance(part, sp.And | sp.Or) else self._print(part) for part in expr.args
        )
        return f" {word} ".join(texts)

    def _print_And(self, expr: sp.And) -> str:
        return self._joined("and", expr)

    def _print_Or(self, expr: sp.Or) -> str:
        return self._joined("or", expr)

    def _print_Not(self, expr: sp.Not) -> str:
        return f"not ({self._print(expr.args[0])})"

    def _print_ITE(self, expr: sp.ITE) -> str:
        return self._print(expr.to_nnf())

    def _listed(self, items: Any) -> str:
        return f"[{', '.join(map(self._listed, items))}]" if isinstance(items, tuple) else self._print(items)

    def _law(self, law: laws.Distribution) -> str:
        match law:
            case MatrixNormal(mean, covariance):
                return self._call("N", mean, covariance)
            case laws.Named(family, arguments) if family is NORMAL:
                return self._call("N", *arguments)
            case laws.Named(family, arguments):
                pairs = zip(family.parameters, arguments, strict=True)
                return self._call(family.name, *(f"{name}={self._print(value)}" for name, value in pairs))
            case laws.Density(formula, lo, hi) | laws.Mass(formula, lo, hi):
                return self._call(type(law).__name__, formula, lo, hi)
            case laws.Table(entries):
                return "Table({" + ", ".join(f"{self._print(at)}: {self._print(mass)}" for at, mass in entries) + "})"
            case laws.Mixture(weights, parts):
                return self._call("Mixture", self._listed(weights), self._listed(parts))
            case laws.Independent(parts):
                return self._call("Independent", self._listed(parts))
            case laws.GaussianVector(mean, covariance):
                return self._call("N", self._listed(mean), self._listed(covariance))
            case laws.Multinomial(trials, probabilities):
                return self._call("Multinomial", trials, self._listed(probabilities))
            case laws.ComplexNormal(mean, variance):
                return self._call("CN", mean, variance)
            case laws.Compound(base, draws):
                return f"{self._print(base)}, with {' and '.join(map(self._print, draws))}"
            case laws.Draw(symbol, drawn, spans):
                within = " or ".join(f"{self._print(lo)} to {self._print(hi)}" for lo, hi in spans)
                return f"{self._print(symbol)} ~ {self._print(drawn)}" + f" from {within}" * bool(spans)
            case laws.SumOf(parts):
                return " + ".join(map(self._print, parts))
            case laws.Affine(base, scale, shift):
                inner = f"({self._print(base)})" if isinstance(base, laws.SumOf | laws.Affine) else self._print(base)
                factor = "" if scale == 1 else self.parenthesize(scale, PRECEDENCE["Mul"]) + "*"
                return ("" if shift == 0 else f"{self._print(shift)} + ") + factor + inner
        raise TypeError(f"no text for {law!r}")


def _is_long(number: sp.Basic) -> bool:
    return bool(number.is_Rational and max(abs(number.p), number.q) >= _LONG)


def _decimal(number: sp.Expr) -> str:
    context = Context(prec=_FIGURES, Emin=MIN_EMIN, Emax=MAX_EMAX)
    rounded = context.create_decimal(str(number.evalf(_FIGURES + 5))).normalize(context)
    return format(rounded, "f" if -5 < rounded.adjusted() < _FIGURES else "e").replace("+", "")


class _Abridged(_Printer):
    def _print_Rational(self, expr: sp.Rational) -> str:
        if not _is_long(expr):
            return str(super()._print_Rational(expr))
        # A probability such as 1 - 1e-30 must not read as 1.
        if abs(gap := expr - 1) < 1e-6:
            return f"(1 {'-' if gap < 0 else '+'} {_decimal(abs(gap))})"
        return _decimal(expr)

    _print_Integer = _print_Rational

    def _print_Mul(self, expr: sp.Mul) -> str:
        number, rest = expr.as_coeff_Mul()
        if not _is_long(number):
            return str(super()._print_Mul(expr))
        # As a symbol it stays whole, where a fraction would be split over the line.
        factors = sp.Symbol(self._print(abs(number))), *rest.as_ordered_factors()
        return "-" * bool(number < 0) + str(_Abridged({"order": "none"})._print(sp.Mul(*factors, evaluate=False)))

    def _print_log(self, expr: sp.log) -> str:
        (inner,) = expr.args
        if _is_long(inner) and inner > 0 and (value := sp.log(inner.evalf(2 * _FIGURES))) > 1:
            return _decimal(value)
        return self._print_Function(expr)
