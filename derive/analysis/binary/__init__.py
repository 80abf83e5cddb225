"""Two known hypotheses: the likelihood-ratio test, in each case of the parameters' signs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from derive.algebra import Facts, NoClosedForm
from derive.analysis.base import Analysis, Compared
from derive.analysis.binary.closed import ClosedTest
from derive.analysis.binary.numeric import FloatTest
from derive.codegen import module_source
from derive.derivation import derive, derive_numerically, derive_ratio
from derive.derivation.joining import over_tests
from derive.errors import DeriveError
from derive.model.derivation import FORMULAS, Derivation
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Closed, Formulas, Numbers, known
from derive.model.steps import Section, step
from derive.verification import verify

if TYPE_CHECKING:
    from derive.analysis.binary.design import RuleDesign


class PairAnalysis(Analysis[FloatTest]):
    def __init__(self, derivation: Derivation) -> None:
        super().__init__(derivation.problem)
        self.derivation, self.cases, self.adopted = derivation, derivation.cases, derivation.adopted
        self.method |= {name: "closed form" if name in self.formulas else "numeric" for name in FORMULAS}
        self._route: Any = None
        self._taught: list[Analysis] = []
        """The same test on the statistic that a course uses, once it is derived. The parts of a problem share it."""

    @cached_property
    def formulas(self) -> Formulas:
        names = (*FORMULAS, "direction")
        joined = {name: over_tests(self.cases, [getattr(case, name) for case in self.cases]) for name in names}
        return {name: formula for name, formula in joined.items() if formula is not None}

    def with_problem(self, problem: ProblemRecord) -> "PairAnalysis | None":
        """With more than two actions, the costs are written into the module."""
        same = type(self) is PairAnalysis and len(problem.costs) == len(self.problem.costs) == 2
        if not same:
            return None
        twin = PairAnalysis(replace(self.derivation, problem=problem))
        twin._taught = self._taught
        return twin

    def taught(self) -> Analysis:
        from derive.analysis.binary.receivers import as_matched  # Only documents need these.
        from derive.analysis.binary.taught import as_asked, on_the_mean

        if (ask := as_asked(self.problem)) != self.problem.ask:
            return asking.taught() if (asking := self.restated(replace(self.problem, ask=ask))) else self
        if type(self) is not PairAnalysis:
            return self
        if (problem := on_the_mean(self.derivation) or as_matched(self.derivation)) is None:
            return self
        with suppress(DeriveError):
            if not self._taught:
                self._taught.append(self.related(problem))
            found = self._taught[0].restated(problem) or self.related(problem)
            return found if found.adopted == self.adopted and found.formulas.keys() == self.formulas.keys() else self
        return self

    def python(self) -> str:
        return module_source(self.derivation)

    def verify(self) -> str:
        return verify(self.derivation, self.formulas, self.module)

    def evaluate(self, values: Values) -> FloatTest | None:
        return None if self.problem.missing(values) else FloatTest(self.derivation, self.module, values)

    @cached_property
    def closed_tests(self) -> list[ClosedTest]:
        facts = (Facts((*self.assumptions, *case.when), self.problem.integers) for case in self.cases)
        return [ClosedTest(self.problem, case, given) for case, given in zip(self.cases, facts, strict=True)]

    def in_cases(self, answer: Callable[[ClosedTest], Formulas]) -> Closed:
        """A question's formulas: its answer in each case, joined."""
        found: list[Formulas] = [{} for _ in self.cases]
        for forms, test in zip(found, self.closed_tests, strict=True):
            with suppress(NoClosedForm):
                forms |= answer(test)
        names = dict.fromkeys(name for forms in found for name in forms)
        joined = known({name: over_tests(self.cases, [forms.get(name) for forms in found]) for name in names})
        return Closed(joined, tuple(case.when for case in self.cases))

    @cached_property
    def rule(self) -> "RuleDesign":
        """The problem's given rule, which does not rest on the likelihood-ratio test."""
        from derive.analysis.binary.design import RuleDesign

        return RuleDesign(self.problem)

    def searched(self, unknown: Any) -> "PairAnalysis":
        """The analysis in which a search moves a parameter, or for None the number of samples."""
        return self if unknown is not None else self._of_any_count

    @cached_property
    def _of_any_count(self) -> "PairAnalysis":
        from derive.analysis.binary.target import with_any_count

        problem = with_any_count(self.problem)
        return self if problem is self.problem else self.related(problem)

    def compared(self, values: Values) -> Compared | None:
        if (test := self.at(values)) is None:
            return None
        case = test.case
        statistic = (
            None
            if case.statistic_is_llr or case.statistic is None
            else put_values(case.statistic, {k: v for k, v in values.items() if not isinstance(v, tuple)})
        )
        return Compared(statistic, case.direction, case.lattice, bool(case.flats))

    def sections(self, values: Values, numbers: Numbers) -> Iterator[Section]:
        """The derivation, with the area's value at the end of the case that the values fall in."""
        problem = self.problem
        test: Any = self.at(values)
        given = {symbol.name: values[symbol.name] for symbol in problem.parameters if symbol.name in values}
        for section in self.route(values).sections():
            own = (
                section.name == "roc"
                and not {"curve", "inverse"} & {*problem.ask}
                and test
                and section.when in ((), test.case.when)
            )
            if own and "auc" in numbers and (test.case.auc is None or given):
                section = replace(section, steps=(*section.steps, step("auc_value", values=given, area=numbers["auc"])))
            yield section

    def route(self, values: Values) -> Any:
        """The way that a document takes through the derivation."""
        from derive.analysis.binary.working import Route  # Only documents need it.

        if self._route is None or (self._route.values, self._route.ask) != (values, self.problem.ask):
            self._route = Route(self, values, self.problem.ask)
        return self._route

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, Any]:
        from derive.figures.pair import PairFigures
        from derive.figures.ratio import add_ratio_figures

        return add_ratio_figures(PairFigures(self.derivation, self.module, values, numbers), self.at(values))


ROUTES = [lambda problem, way=way: PairAnalysis(way(problem)) for way in (derive, derive_ratio, derive_numerically)]
