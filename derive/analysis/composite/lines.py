"""Formulas in the data as lines of NumPy. Each data set is a row, and each quantity of one is a column."""

from collections.abc import Mapping

import sympy as sp

from derive.analysis.composite.channels import Definitions
from derive.analysis.composite.formulas import by_logarithms
from derive.codegen import Call, ModuleWriter
from derive.model.aggregates import Extreme, FiniteSum
from derive.model.complex_parts import REAL_VALUED, in_real_terms


class Lines:
    """The body of one function. Each named quantity and each sum is worked out once, where it is first needed."""

    def __init__(
        self, writer: ModuleWriter, names: Definitions, samples: Mapping[str, str], counts: bool = False
    ) -> None:
        """`samples` gives each sample's name in the code. With `counts`, 0 ln 0 is 0."""
        self.writer, self.names, self.samples, self.counts = writer, names, samples, counts
        self.lines: list[str] = []
        self._local: dict[sp.Basic, sp.Symbol] = {}

    def text(self, formula: sp.Basic) -> str:
        if self.counts and isinstance(formula, sp.Expr) and formula.has(sp.log):
            formula = by_logarithms(formula, lambda weight, argument: Call("glrt:weighted_log", weight, argument))
        return self.writer.expression(self._plain(sp.S(formula)))

    def over_samples(self, term: sp.Expr, count: sp.Expr | None, full: bool = False) -> str:
        """A term that may hold the index. With `full` it is a vector even if it does not."""
        plain = self._plain(term)
        if not plain.has(self.names.index) and not full:
            return self.writer.expression(plain)
        index = self._index(count or sp.S.One)
        return self.writer.expression(plain.xreplace({self.names.index: index})) + f" + 0 * {index}" * full

    def _assigned(self, key: sp.Basic, stem: str, text: str) -> sp.Symbol:
        self._local[key] = sp.Symbol(
            f"_{stem}_{len(self._local)}" if key not in self.names.formulas else stem, real=True
        )
        self.lines.append(f"{self._local[key]} = {text}")
        return self._local[key]

    def _index(self, count: sp.Expr) -> sp.Symbol:
        key = sp.Tuple(count)
        return self._local.get(key) or self._assigned(
            key, "index", f"np.arange({self.writer.expression(count)}, dtype=float)"
        )

    def _plain(self, formula: sp.Basic) -> sp.Basic:
        if formula in self._local:
            return self._local[formula]
        if formula in self.names.formulas:
            return self._assigned(
                formula, formula.name, self.writer.expression(self._plain(self.names.formulas[formula]))
            )
        if isinstance(formula, FiniteSum | Extreme):
            return self._aggregate(formula)
        if isinstance(formula, REAL_VALUED) and formula.has(*(pairs := self.writer.parameters.pairs)):
            return self._plain(in_real_terms(formula, pairs))
        if isinstance(formula, sp.re | sp.im) and (formula.args[0].is_Indexed or formula.args[0].is_Symbol):
            return self._assigned(
                formula, "part", f"np.{'real' if formula.func is sp.re else 'imag'}({self._plain(formula.args[0])})"
            )
        if formula.is_Indexed:
            return self._entry(formula)
        if formula.is_Symbol and formula.name in self.samples:
            return sp.Symbol(self.samples[formula.name], real=True)
        parts = [self._plain(part) for part in formula.args]
        if tuple(parts) == formula.args:
            return formula
        return (
            formula.func(*parts, evaluate=False)
            if isinstance(formula, sp.Piecewise | sp.Min | sp.Max | sp.Rel)
            else formula.func(*parts)
        )

    def _entry(self, entry: sp.Indexed) -> sp.Symbol:
        name, fixed = entry.base.name, [place for place in entry.indices if place.is_Integer]
        if name not in self.samples:
            return sp.Symbol(self.writer.names[self.writer.parameters.symbols.index(entry.base)], real=True)
        if not fixed:
            return sp.Symbol(self.samples[name], real=True)
        rows = f"{fixed[0]}:{fixed[0] + 1}" if len(fixed) == 2 else ":"
        return self._assigned(entry, "entry", f"{self.samples[name]}[:, {rows}, {fixed[-1]}]")

    def _aggregate(self, whole: sp.Expr) -> sp.Symbol:
        term, count = whole.args[0], whole.args[2] if isinstance(whole, Extreme) else whole.limits[0][2] + 1
        term = self._plain(term)
        term = term.xreplace({self.names.index: self._index(count)}) if term.has(self.names.index) else term
        if isinstance(whole, Extreme):
            return self._assigned(
                whole, whole.word, f"np.{whole.word}({self.writer.expression(term)}, axis=-1, keepdims=True)"
            )
        if term.is_Pow and term.exp == 2:
            base = self._assigned(sp.Tuple(whole, 2), "terms", self.writer.expression(term.base))
            return self._assigned(whole, "sum", f"summed_up({self.writer.expression(count)}, {base}, {base})")
        return self._assigned(
            whole, "sum", f"summed_up({self.writer.expression(count)}, {self.writer.expression(term)})"
        )
