"""What `solve` returns: the checked results of any kind of problem, as formulas, numbers, code and documents."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.answers import Answers
from derive.errors import InputError, Unsupported
from derive.model.precision import kept_precision
from derive.model.problem import Values
from derive.model.results import Numbers, Result, where
from derive.model.steps import Worked
from derive.parsing import to_text, values_with
from derive.questions.power import POWER, needed
from derive.questions.uniformity import verdict_on

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from derive.analysis.binary.uniformity import Uniformity
    from derive.parts.solved import SolvedPart


class Solution:
    """A verified answer. A formula is None where the problem has no closed form for it."""

    def __init__(self, answers: Answers) -> None:
        self.answers, self.analysis, self.problem = answers, answers.analysis, answers.problem
        self.method = self.analysis.method
        """How each result was found, and under "verification" what was checked."""
        self._variants: dict[tuple[tuple[str, ...], str], tuple[str, ModuleType]] = {}

    @cached_property
    def formulas(self) -> dict[str, sp.Basic]:
        """Every closed form by name, in plain symbols, or in the user's own where they gave SymPy objects.

        One that takes something for granted is a Piecewise, which is undefined where that fails.
        """
        return {name: self._formula(name) for name in self.answers.formulas()}

    def _formula(self, name: str) -> Any:
        if (formula := self.answers.formula(name)) is None:
            return None
        formula, theirs = where(self.answers.provisos(name), formula), self.problem.user_symbols
        sequences = {base: theirs.get(base.name, sp.IndexedBase(base.name)) for base in formula.atoms(sp.IndexedBase)}
        symbols = {symbol: theirs.get(symbol.name, sp.Symbol(symbol.name)) for symbol in formula.atoms(sp.Symbol)}
        return formula.xreplace(symbols | sequences)

    llr = cached_property(lambda self: self._formula("llr"))
    statistic = cached_property(lambda self: self._formula("statistic"))
    direction = cached_property(lambda self: self._formula("direction"))
    threshold = cached_property(lambda self: self._formula("threshold"))
    pfa = cached_property(lambda self: self._formula("pfa"))
    pd = cached_property(lambda self: self._formula("pd"))
    pmiss = cached_property(lambda self: self._formula("pmiss"))
    roc = cached_property(lambda self: self._formula("roc"))
    auc = cached_property(lambda self: self._formula("auc"))

    def parts(self, values: Values | None = None) -> Sequence["SolvedPart"]:
        """The teacher's own parts, if the problem has any."""
        return ()

    def part(self, letter: str) -> "Solution":
        """One of them, as a problem of its own."""
        raise InputError(f"this problem has no part ({letter})")

    def estimates(self, values: Values) -> Numbers:
        """Every number that these values settle, with its error. Raises if all that they settle is withheld."""
        found = self.answers.numbers(values)
        if not found and (refusals := self.answers.refusals(values)):
            raise next(iter(refusals.values()))
        return found

    def numbers(self, /, **overrides: Any) -> dict[str, float]:
        """The results at the problem's values, which keyword arguments override."""
        values = values_with(self.problem, overrides)
        found = self.estimates(values)
        if not found and len(self.problem.hypotheses) == 2 and self.problem.topic is None:
            if not self.problem.composite and (unreachable := POWER.finding(*self.analysis.instance(values))):
                raise Unsupported(unreachable)
            self._test_at(self.analysis if self.problem.composite else self._pair(), values)
        return {name: number.value for name, number in found.items()}

    def errors(self, /, **overrides: Any) -> dict[str, float]:
        """The estimated absolute error of each of `numbers()`; 0 for an evaluated closed form."""
        return {name: found.error for name, found in self.estimates(values_with(self.problem, overrides)).items()}

    def results(self, /, **overrides: Any) -> dict[str, Result]:
        """Each result with its formula, number, provisos and status. One that is withheld says why."""
        return self.answers.results(values_with(self.problem, overrides))

    def findings(self, values: Values) -> dict[str, str]:
        """The answers that are words, by question."""
        return self.answers.findings(values)

    def ump(self, /, **overrides: Any) -> "Uniformity":
        """Whether the Neyman-Pearson test is uniformly most powerful over H1's own parameters, and why."""
        return verdict_on(self._pair(), values_with(self.problem, overrides))

    def needed(
        self, unknown: str = "samples", /, power: Any = None, false_alarm: Any = None, **overrides: Any
    ) -> float:
        """The least number of samples, or the value of a parameter, at which P_D reaches `power`."""
        values = values_with(self.problem, overrides)
        analysis, at = self._pair().instance(values)
        question = needed(analysis, unknown, false_alarm, power)
        checked = self.answers.checked(question, values)
        if checked.refusal:
            raise checked.refusal
        if unreachable := question.finding(analysis, at):
            raise Unsupported(unreachable)
        if not checked.numbers:
            raise InputError(f"every parameter but {unknown} needs a value")
        value = next(iter(checked.numbers.values())).value
        return int(value) if question.targets(analysis)[0].whole else value

    def risk(self, prior: "ArrayLike", /, **overrides: Any) -> Any:
        """The Bayes risk when H1 has this prior probability."""
        test = self._pair_at(values_with(self.problem, overrides))
        if not np.all((np.asarray(prior) >= 0) & (np.asarray(prior) <= 1)):
            raise InputError("a prior is between 0 and 1")
        if test.costs is None:
            raise InputError("the risk needs a value for every cost")
        return np.vectorize(test.least_risk, otypes=[float])(prior)[()]

    def _pair(self) -> Any:
        if self.answers.owner("neyman_pearson") is None:
            raise Unsupported("this needs a test between exactly two hypotheses")
        return self.analysis

    def _pair_at(self, values: Values) -> Any:
        return self._test_at(self._pair(), values)

    def _test_at(self, analysis: Any, values: Values) -> Any:
        if (test := analysis.at(values)) is None:
            names = ", ".join(self.problem.missing(values))
            raise InputError(f"numbers need values for {names}. Give them in [values], or as keywords.")
        return test

    def python(self, only: str | Iterable[str] | None = None, target: str = "numpy") -> str:
        """The source of the generated module, for "numpy", "plain" or "numba". `only` names the functions to keep."""
        return self._module(only, target)[0]

    def functions(self, only: str | Iterable[str] | None = None, target: str = "numpy") -> ModuleType:
        """The same module, in memory."""
        return self._module(only, target)[1]

    @kept_precision()
    def _module(self, only: str | Iterable[str] | None, target: str) -> tuple[str, ModuleType]:
        if only is None and target == "numpy":
            return self.analysis.source, self.analysis.module
        from derive.analysis.variants import variant

        listed = only if isinstance(only, str) else ",".join(map(str, only or ()))
        names = tuple(dict.fromkeys(listed.replace(",", " ").split()))
        if only is not None and not names:
            raise InputError("`only` needs the name of a function, such as llr")
        if (names, target) not in self._variants:
            self._variants[names, target] = variant(self.analysis, names, target)
        return self._variants[names, target]

    def worked(self, values: Values, *, figures: bool = True) -> Worked:
        """The working, with these values put in."""
        return self.answers.worked(values, figures)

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
        formulas = (f"\n  {name} = {to_text(formula)}" for name, formula in self.formulas.items())
        return f"Solution of {self.problem.name}" + "".join(formulas)

    def _repr_markdown_(self) -> str:
        return self.markdown()
