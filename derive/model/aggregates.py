"""Expressions that run over an index: finite sums, and the least or greatest sample."""

from typing import Any

import sympy as sp

from derive import limits
from derive.model.complex_parts import is_complex
from derive.model.special import Special


class FiniteSum(sp.Sum):
    """A sum that is evaluated term by term. SymPy's own `evalf` stops at the first tiny term."""

    def _terms(self, digits: int | None = None) -> list[sp.Expr] | None:
        """With `digits`, tails inside Min and Max are evaluated once, where SymPy would do so for each comparison."""
        index, first, last = self.limits[-1]
        if not (first.is_number and last.is_number and (last - first).is_finite):
            return None
        inner = self.func(self.function, *self.limits[:-1]) if len(self.limits) > 1 else self.function
        compared = (tail for part in inner.atoms(sp.Min, sp.Max) for tail in part.atoms(Special))
        tails = {tail for tail in compared if digits and tail.free_symbols <= {index}}
        points = ({index: sp.Integer(value)} for value in range(int(first), int(last) + 1))
        return [inner.xreplace(at | {tail: tail.xreplace(at).evalf(digits) for tail in tails}) for at in points]

    def doit(self, **hints: Any) -> sp.Expr:
        span = self.limits[-1][2] - self.limits[-1][1]
        terms = None if self.free_symbols and span.is_number and span > limits.SEQUENCE_ENTRIES else self._terms()
        return self if terms is None else sp.Add(*(term.doit(**hints) for term in terms))

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        terms = None if self.free_symbols else self._terms(prec * 3 // 10 + 30)
        return None if terms is None else sp.Add(*(term.evalf(prec * 3 // 10 + 10) for term in terms))

    # SymPy would try to sum in closed form to answer these, which can take minutes.
    def _eval_is_zero(self) -> None:
        return None

    def _eval_is_extended_real(self) -> bool | None:
        return None if is_complex(self.function) else True

    def _eval_is_finite(self) -> bool:
        return True


class Extreme(sp.Expr):
    """The least or greatest of `term` as `index` runs from 0 to `count - 1`: arguments (term, index, count)."""

    is_commutative = True
    is_real = True
    word: str

    @property
    def free_symbols(self) -> set[sp.Basic]:
        term, index, count = self.args
        return (term.free_symbols - {index}) | count.free_symbols

    def doit(self, **hints: Any) -> sp.Expr:
        term, index, count = self.args
        if not count.is_Integer:
            return self
        return getattr(sp, self.word.title())(*(term.subs(index, value) for value in range(count)))

    def _latex(self, printer: Any) -> str:
        term, index, _ = self.args
        return rf"\{self.word}_{{{printer._print(index)}}} {printer.parenthesize(term, 50, strict=True)}"

    def _pythoncode(self, printer: Any) -> str:
        term, index, count = map(printer._print, self.args)
        return f"{printer._module_format('builtins.' + self.word)}({term} for {index} in range({count}))"

    _numpycode = _mpmathcode = _pythoncode


class SampleMin(Extreme):
    word = "min"


class SampleMax(Extreme):
    word = "max"


def indicator(condition: sp.Basic) -> sp.Expr:
    """1 where the condition holds, and 0 elsewhere. A sum of these counts samples."""
    return sp.Piecewise((1, condition), (0, True))


def counted(term: sp.Basic) -> sp.Basic | None:
    """The condition of an indicator; None for any other term."""
    return term.args[0][1] if isinstance(term, sp.Piecewise) and term == indicator(term.args[0][1]) else None
