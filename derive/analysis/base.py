"""What every kind of problem offers to the driver and to the questions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from types import ModuleType
from typing import Any, Generic, NamedTuple, TypeVar

from derive.codegen import load_module
from derive.codegen.header import header
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Conditions, Formulas, Numbers
from derive.model.steps import Section

Test = TypeVar("Test")
_MOST_KEPT = 16


class Compared(NamedTuple):
    """What a test's threshold is compared with, at given values."""

    statistic: Any
    """None for the log-likelihood ratio itself."""
    direction: int = 1
    """+1 if large values decide H1, and -1 if small ones do. 0 says that `statistic` is the whole condition."""
    whole: bool = False
    flat: bool = False
    """Whether several of its values may tie in the ratio."""


class Analysis(ABC, Generic[Test]):
    """A problem's statistic, its laws and its module. Nothing here is shown before the driver has called `verify`."""

    related: Callable[[ProblemRecord], Any]
    """Set by the driver: the verified analysis of another problem, such as this one with any number of samples."""
    adopted: Conditions = ()
    """Assumptions that the analysis added, such as the case that the values fall in. No result reaches beyond them."""

    def __init__(self, problem: ProblemRecord) -> None:
        self.problem = problem
        self.method: dict[str, str] = {}
        """How each result was found."""
        self.targets: dict[Any, Any] = {}
        """The searches that the questions have set up."""
        self._tests: dict[tuple[Any, ...], Test | None] = {}

    @property
    def assumptions(self) -> Conditions:
        return (*self.problem.assumptions, *self.adopted)

    @cached_property
    def formulas(self) -> Formulas:
        """The closed forms that belong to no question, each joined over the cases."""
        return {}

    @property
    def has_power(self) -> bool:
        """Whether H1 says enough for a test to have a power."""
        return True

    @abstractmethod
    def python(self) -> str:
        """The source of the generated module, as `ModuleWriter.source` gives it."""

    @cached_property
    def written(self) -> str:
        return self.python()

    @cached_property
    def source(self) -> str:
        return header(self.problem.origin) + self.written

    @cached_property
    def module(self) -> ModuleType:
        return load_module(self.source, self.problem.name)

    @abstractmethod
    def verify(self) -> str:
        """Compare `formulas` and `module` with the raw laws, and say what was checked. Raises VerificationError."""

    @abstractmethod
    def evaluate(self, values: Values) -> Test | None:
        """What the questions compute their numbers from, or None if the values leave the model open."""

    def at(self, values: Values) -> Test | None:
        """`evaluate`, kept for the questions that follow."""
        setting = tuple(values.items())
        if setting not in self._tests:
            if len(self._tests) == _MOST_KEPT:
                del self._tests[next(iter(self._tests))]
            self._tests[setting] = self.evaluate(values)
        return self._tests[setting]

    def instance(self, values: Values, question: Any = None) -> tuple["Analysis", Values]:
        """The analysis and the values that give the numbers. A problem in general form has one for each size."""
        return self, values

    def closed_forms(self, question: Any) -> Closed:
        """A question's formulas, before they are checked."""
        return question.formulas(self)

    def provisos_of(self, formula: Any) -> Conditions:
        """What the analysis takes for granted in a formula."""
        return self.adopted

    def abbreviated(self, formula: Any) -> Any:
        """The formula in the short names that the working defines."""
        return formula

    def restated(self, problem: ProblemRecord) -> "Analysis | None":
        """This analysis for the same laws under other keys, such as another level; None if it depends on those.

        Its problem keeps the values at which the module was verified, so that numbers at any others get the full check.
        """
        implied = tuple(dict.fromkeys((*self.problem.implied, *problem.implied)))
        twin = self.with_problem(replace(problem, values=self.problem.values, implied=implied))
        if twin is not None:
            twin.source, twin.module, twin.method, twin.related = self.source, self.module, self.method, self.related
        return twin

    def with_problem(self, problem: ProblemRecord) -> "Analysis | None":
        """What has been derived, under a problem with the same laws, if it holds there."""
        return None

    def taught(self) -> "Analysis":
        """The analysis that documents are written from, which may have a course's own statistic or ask for less."""
        return self

    def compared(self, values: Values) -> Compared | None:
        """None where results have no threshold, or the values leave it open."""
        return None

    def sections(self, values: Values, numbers: Numbers) -> Iterable[Section]:
        """The working that comes before the questions'."""
        return ()

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, Any]:
        """The figures by name. Those that a catalogue calls `usual` close the solution."""
        return {}
