"""A question: what it is called, its answer, the check of that answer, and its steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from derive.algebra import NoClosedForm
from derive.analysis.base import Analysis, Compared
from derive.evaluation.substitution import at_values, confirmed
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Formulas, Numbers
from derive.model.steps import Section
from derive.verification.numbers import Check


@dataclass
class Page:
    """What the steps of one document are written from. All of it has been checked."""

    analysis: Any
    values: Values
    numbers: Numbers
    """With their exact forms, where those are short."""
    closed: Callable[["Question"], Closed]
    """A question's formulas, unless they take for granted something that these values break."""
    wanted: tuple[str, ...] | None = None
    """In a teacher's part, what it asks: results, their prefixes or whole questions."""
    values_stated: bool = False

    @property
    def problem(self) -> ProblemRecord:
        return self.analysis.problem

    @property
    def test(self) -> Any:
        return self.analysis.at(self.values)

    def with_exact_forms(self, question: "Question") -> Numbers:
        """The numbers, with the question's formulas at these values as the exact forms of its own."""
        found = dict(self.numbers)
        for name, formula in self.closed(question).formulas.items():
            with suppress(NoClosedForm):
                if name in found:
                    found[name] = confirmed(found[name], at_values(formula, self.values))
        return found

    def lead(self) -> dict[str, Any]:
        """What the macro `with_values` needs. The values are listed the first time that they are used."""
        first, self.values_stated = not self.values_stated, True
        return {"values": self.values, "first": first, "case": getattr(self.test, "case_number", None)}


@dataclass(frozen=True)
class Question(ABC):
    """The driver calls these methods, within its budget. It gives out no number that `check` has not compared."""

    name: str
    """What `ask` calls it."""
    kinds: tuple[str, ...] = ("binary",)
    """The kinds of problem that it applies to."""
    synonyms: tuple[str, ...] = ()
    preliminaries: tuple[str, ...] = field(default=(), kw_only=True)
    """Results that lead up to its answer, and do not by themselves answer it."""
    prefixes: tuple[str, ...] = ()
    """How the names of its results start, if not with its own."""
    key: str | None = None
    """The key of a problem file that asks it by default."""
    needs_key: bool = False
    always: bool = False
    """Whether `numbers()` holds its results even if it is not asked."""
    large_sample: bool = False
    """Whether its results are approximations that hold for many samples."""
    rank: int = 100
    """Its place among the others, where `ask` gives no order."""

    def is_default(self, problem: ProblemRecord) -> bool:
        """Whether it is asked where the problem has no key `ask`."""
        return self.key in problem.given

    def is_shown(self, problem: ProblemRecord) -> bool:
        """Whether its formulas, its finding and its steps are given out."""
        return self.name in problem.ask

    def owns(self, name: str) -> int:
        """The length of its longest prefix that the name of a result has; 0 if the result is not one of its own."""
        starts = self.prefixes or (self.name,)
        return max((len(start) for start in starts if f"{name}.".startswith(f"{start}.")), default=0)

    def answer(self, test: Any) -> dict[str, Any]:
        """The results by name, written once: `test` works in floats, in exact numbers or in symbols.

        `numbers`, `formulas` and `exact` each call it. A question that does not rest on the test overrides
        those that it has results for.
        """
        return {}

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        """Raises Unsupported for what is out of reach, and leaves out what the values do not settle."""
        test = analysis.at(values)
        return {} if test is None else self.answer(test)

    def formulas(self, analysis: Any) -> Closed:
        """May raise NoClosedForm. The driver compares each with the number of its name, in every case."""
        return analysis.in_cases(self.answer) if self._rests_on_the_test else Closed()

    def exact(self, analysis: Any, values: Values) -> Formulas:
        """The numbers in exact form, for documents. The driver keeps those that have the checked value."""
        exact = getattr(analysis.at(values), "exact", None) if self._rests_on_the_test else None
        return {} if exact is None else self.answer(exact)

    @property
    def _rests_on_the_test(self) -> bool:
        return type(self).answer is not Question.answer

    @abstractmethod
    def check(self, check: Check, analysis: Any) -> None:
        """Compare every one of the numbers with what defines it, by another route than that of `answer`."""

    def check_formula(self, name: str, formula: sp.Basic, analysis: Analysis, values: Values) -> bool:
        """Whether a formula that has no number of its own is right at these values."""
        return False

    @abstractmethod
    def steps(self, page: Page) -> Iterable[Section]:
        """The worked answer. Each step names a macro in `templates/steps`."""

    def figures(self, page: Page) -> Mapping[str, Callable[[], Any]]:
        """What draws each of its own figures, by name. A step with the rule "figure" places one."""
        return {}

    def finding(self, analysis: Any, values: Values) -> str:
        """The part of the answer that is words."""
        return ""

    def compared(self, prefix: str, analysis: Any, values: Values) -> Compared | None:
        """What the threshold among its results with this prefix is compared with."""
        return analysis.compared(values)

    def meaning(self, name: str, analysis: Any) -> str:
        """Which test a result belongs to, and its unit, where its name does not say."""
        return ""
