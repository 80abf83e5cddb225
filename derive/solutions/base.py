"""What every solution offers, whatever the kind of problem."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from types import ModuleType
from typing import Any

import sympy as sp

from derive.codegen import load_module
from derive.model.problem import ProblemRecord, Values
from derive.model.steps import Estimate, Worked
from derive.parsing import to_text, values_with


class Solution(ABC):
    """A verified answer. A formula is None where the problem has no closed form for it."""

    def __init__(self, problem: ProblemRecord) -> None:
        self.problem = problem
        self.method: dict[str, str] = {}
        """How each result was found, and under "verification" what was checked."""

    @abstractmethod
    def working_formulas(self) -> Mapping[str, sp.Basic]:
        """Every closed form by name, in the symbols that the stages share."""

    @abstractmethod
    def estimates(self, values: Values) -> Mapping[str, Estimate]:
        """Every number that these values settle, with its error."""

    @abstractmethod
    def worked(self, values: Values, *, figures: bool = True) -> Worked:
        """The working, with these values put in."""

    @abstractmethod
    def python(self) -> str:
        """The source of the generated module."""

    def working_formula(self, name: str) -> sp.Basic | None:
        """One closed form, whether or not the problem asks for it."""
        return self.working_formulas().get(name)

    def provisos(self, name: str) -> tuple[sp.Basic, ...]:
        """What a formula takes for granted beyond the assumptions, such as that errors cost more."""
        return ()

    def findings(self, values: Values) -> dict[str, str]:
        """The answers that are words, by part."""
        return {}

    @cached_property
    def formulas(self) -> dict[str, sp.Basic]:
        """Every closed form by name, in plain symbols, or in the user's own where they gave SymPy objects."""
        return {name: self._public(formula) for name, formula in self.working_formulas().items()}

    def _public(self, formula: sp.Basic) -> sp.Basic:
        theirs = self.problem.user_symbols
        sequences = {base: theirs.get(base.name, sp.IndexedBase(base.name)) for base in formula.atoms(sp.IndexedBase)}
        symbols = {symbol: theirs.get(symbol.name, sp.Symbol(symbol.name)) for symbol in formula.atoms(sp.Symbol)}
        return formula.xreplace(symbols | sequences)

    def _formula(self, name: str) -> Any:
        formula = self.working_formula(name)
        return None if formula is None else self._public(formula)

    llr = cached_property(lambda self: self._formula("llr"))
    statistic = cached_property(lambda self: self._formula("statistic"))
    direction = cached_property(lambda self: self._formula("direction"))
    threshold = cached_property(lambda self: self._formula("threshold"))
    pfa = cached_property(lambda self: self._formula("pfa"))
    pd = cached_property(lambda self: self._formula("pd"))
    pmiss = cached_property(lambda self: self._formula("pmiss"))
    roc = cached_property(lambda self: self._formula("roc"))
    auc = cached_property(lambda self: self._formula("auc"))

    def numbers(self, /, **overrides: Any) -> dict[str, float]:
        """The results at the problem's values, which keyword arguments override."""
        return {name: found.value for name, found in self.estimates(values_with(self.problem, overrides)).items()}

    def errors(self, /, **overrides: Any) -> dict[str, float]:
        """The estimated absolute error of each of `numbers()`; 0 for an evaluated closed form."""
        return {name: found.error for name, found in self.estimates(values_with(self.problem, overrides)).items()}

    @cached_property
    def _module(self) -> ModuleType:
        return load_module(self.python(), self.problem.name)

    def functions(self) -> ModuleType:
        """The generated module, in memory."""
        return self._module

    def document(self, style: str, format: str, **options: Any) -> str:
        """The text of a document in the format "tex", "md" or "html"."""
        from derive.documents import render  # Engineers who only want functions never load this.

        return render(self.worked(self.problem.values), style, format, **options)

    def latex(self, style: str = "solution", **options: Any) -> str:
        return self.document(style, "tex", **options)

    def markdown(self, style: str = "solution", **options: Any) -> str:
        return self.document(style, "md", **options)

    def html(self, style: str = "solution", **options: Any) -> str:
        return self.document(style, "html", **options)

    def __repr__(self) -> str:
        formulas = (f"\n  {name} = {to_text(formula)}" for name, formula in self.working_formulas().items())
        return f"Solution of {self.problem.name}" + "".join(formulas)

    def _repr_markdown_(self) -> str:
        return self.markdown()
