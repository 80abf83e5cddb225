"""The solution of a problem in parts. Each part is the problem with its own keys, answered by the same questions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import sympy as sp

from derive.analysis import kind_of
from derive.answers import Answers
from derive.errors import InputError, Unsupported
from derive.evaluation.settings import meets
from derive.model.parts import Part
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Numbers, Result, under
from derive.model.steps import Worked, WorkedPart
from derive.parsing import read_problem, values_with
from derive.parts.attained import widest_level
from derive.parts.requests import Request, is_under, refuse_unanswered, request
from derive.parts.solved import SolvedPart
from derive.parts.worded import POWER_FUNCTION, as_worded, repeating
from derive.solution import Solution

_MOST_KEPT = 64
_WORDED = ("binary", "multiclass", "composite")


class SolutionInParts(Solution):
    """The results of part (b) are named `b.neyman_pearson.pd` and so on. A problem whose observation follows its
    values is solved here too, since it also has to be read again for other values.
    """

    def __init__(self, problem: ProblemRecord, answer: Callable[[ProblemRecord], Answers]) -> None:
        """`answer` is the driver's, and takes the problem's `ask` as it stands."""
        if problem.source and problem.source.ask and not problem.ask:
            asking = replace(problem, ask=problem.source.ask)
            problem = replace(problem, ask=_requested(Part("", problem.source.task, asking), (), ())[0].questions)
        super().__init__(answer(_alone(problem)))
        self.problem = replace(self.problem, parts=problem.parts, source=problem.source)
        self._answer = answer
        self._kept: list[tuple[ProblemRecord, Answers]] = [(replace(_alone(problem), values={}), self.answers)]
        self._read: dict[tuple[Any, ...], tuple[ProblemRecord, list[SolvedPart]]] = {}
        for solved in self.parts():
            with _in_part(solved.part):
                self._refuse_unanswered(solved)
        if problem.source and any("." in word for word in problem.source.ask):
            self._refuse_unanswered(self._solved(self._task(self.problem), (), ()))

    def parts(self, values: Values | None = None) -> Sequence[SolvedPart]:
        return self._at(self.problem.values if values is None else values)[1]

    def part(self, letter: str) -> Solution:
        solved = next((one for one in self.parts() if one.part.letter == letter), None)
        if solved is None:
            return super().part(letter)
        return Solution(self._answer(replace(solved.part.problem, ask=solved.request.questions)))

    def _at(self, values: Values) -> tuple[ProblemRecord, list[SolvedPart]]:
        if (setting := tuple(values.items())) not in self._read:
            problem, source = self.problem, self.problem.source
            if source and source.keys and (changed := {k: v for k, v in values.items() if source.values.get(k) != v}):
                problem = replace(read_problem(source.keys, {**source.overrides, **changed}), ask=problem.ask)
            solved: list[SolvedPart] = []
            for place, part in enumerate(problem.parts):
                with _in_part(part):
                    solved.append(self._solved(part, solved, problem.parts[place + 1 :]))
            if len(self._read) == _MOST_KEPT:
                del self._read[next(iter(self._read))]
            self._read[setting] = problem, solved
        return self._read[setting]

    def _solved(self, part: Part, earlier: Sequence[SolvedPart], after: Sequence[Part]) -> SolvedPart:
        found, words = _requested(part, earlier, after)
        curves = [word for word in words if word.endswith(f".{POWER_FUNCTION}")]
        context = (*found.context, *["llr"] * ("rule.shortfall" in found.wanted))
        context += tuple(f"any_priors.{letter}" for letter in _for_any_priors(part, found, earlier)[-1:])
        asking = replace(part.problem, ask=(*found.questions, *context), given=part.problem.given | {"ask"})
        asking = replace(asking, false_alarm=widest_level(part, found.wanted))
        before = {word for one in earlier for word in one.request.wanted}
        by_roc = "roc" in before and not curves and {*found.wanted} <= {"neyman_pearson.pd", "neyman_pearson.pmiss"}
        valued = not curves or any(word.endswith((".pd", ".power")) for word in words)
        return SolvedPart(
            part, found, self._answers(asking) if found.wanted else self.answers, tuple(curves), valued, by_roc
        )

    def _answers(self, problem: ProblemRecord) -> Answers:
        """By an analysis that is at hand, if one holds for these keys and values."""
        keys = replace(problem, values={})
        for theirs, answers in self._kept:
            if theirs == keys and meets(problem, answers.analysis.assumptions, problem.values):
                return answers
        restated = problem.own == self.problem.own and self.analysis.restated(problem)
        found = Answers(restated, self.answers.questions) if restated else None
        if (
            not found
            or not meets(problem, found.analysis.assumptions, problem.values)
            or found.failure_at(problem.values)
        ):
            found = self._answer(problem)
        self._kept = [(keys, found), *self._kept[:_MOST_KEPT]]
        return found

    def _whole(self, values: Values) -> Answers:
        problem = self._at(values)[0]
        same = all(
            getattr(problem, data) == getattr(self.problem, data) for data in ("observed", "summaries", "composite")
        )
        return self.answers if same else self._answers(_alone(problem))

    def _refuse_unanswered(self, solved: SolvedPart) -> None:
        own = [*solved.numbers(), *solved.formulas()]
        for word in (word for word in solved.request.wanted if not any(is_under(name, word) for name in own)):
            known = [*solved.answers.numbers(solved.values), *solved.answers.formulas()]
            question = next((one for one in solved.answers.shown if one.owns(word) or one.name == word), None)
            refuse_unanswered(word, known, question, solved.part.problem)

    @cached_property
    def formulas(self) -> dict[str, sp.Basic]:
        found = {name: self._formula(name) for name in self.answers.formulas()}
        for solved in self.parts():
            theirs = Solution(solved.answers)
            found |= under(solved.part.letter, {name: theirs.formulas[name] for name in solved.formulas()})
        return found

    def estimates(self, values: Values) -> Numbers:
        found = {k: v for one in self.parts(values) for k, v in under(one.part.letter, one.numbers()).items()}
        return found | (
            self._whole(values).numbers(values) if found else Solution(self._whole(values)).estimates(values)
        )

    def results(self, /, **overrides: Any) -> dict[str, Result]:
        values = values_with(self.problem, overrides)
        found = {k: v for one in self.parts(values) for k, v in under(one.part.letter, one.results()).items()}
        return {name: replace(result, name=name) for name, result in found.items()} | self._whole(values).results(
            values
        )

    def findings(self, values: Values) -> dict[str, str]:
        found = {k: v for one in self.parts(values) for k, v in under(one.part.letter, one.findings()).items()}
        return found | self._whole(values).findings(values)

    def worked(self, values: Values, *, figures: bool = True) -> Worked:
        problem, solved = self._at(values)
        if not solved:
            whole = self._whole(values).worked(values, figures)
            task = self._worked_task(replace(problem, values=values), figures)
            return replace(whole, problem=replace(whole.problem, source=problem.source), task=task)
        parts = tuple(one.worked(figures) for one in solved)
        named = [(one.part.letter, part.worked, part.results) for one, part in zip(solved, parts, strict=True)]
        whole = self._whole(values).worked(values, figures)
        return replace(
            whole,
            problem=replace(problem, values=values),
            sections=(),
            formulas={**whole.formulas, **{k: v for at, one, _ in named for k, v in under(at, one.formulas).items()}},
            numbers={**whole.numbers, **{k: v for at, one, _ in named for k, v in under(at, one.numbers).items()}},
            provisos={**whole.provisos, **{k: v for at, one, _ in named for k, v in under(at, one.provisos).items()}},
            parts=_tailored(problem, parts),
        )

    def _task(self, problem: ProblemRecord) -> Part:
        """The one question of a problem that has no parts."""
        from derive.parts.tasks import asked_in_words  # Only documents need it.

        assert problem.source is not None
        part = Part("", problem.source.task, _alone(problem))
        known = self._whole(problem.values).numbers(problem.values)
        ask = problem.source.ask or asked_in_words(problem, kind_of(problem), part.words, known)
        return replace(part, problem=replace(part.problem, ask=ask))

    def _worked_task(self, problem: ProblemRecord, figures: bool) -> tuple[Part, WorkedPart] | None:
        """None where the words do not say what to work, so that the whole solution has to answer them."""
        if problem.source and (problem.source.task or problem.source.ask) and kind_of(problem) in _WORDED:
            with suppress(InputError, Unsupported):
                self._refuse_unanswered(solved := self._solved(part := self._task(problem), (), ()))
                (worked,) = _tailored(replace(problem, parts=(part,)), (solved.worked(figures),))
                return (part, worked) if any(one.steps for one in worked.worked.sections) else None
        return None


def _requested(part: Part, earlier: Sequence[SolvedPart], after: Sequence[Part]) -> tuple[Request, list[str]]:
    """What a part comes to, and the words that its `ask` and its text make together."""
    kind, later = kind_of(part.problem), [word for other in after for word in _left_to(other, part)]
    part = repeating(part, [one.part for one in earlier])
    words = as_worded(part, kind, [word for one in earlier for word in one.request.wanted], later)
    if kind == "binary":
        later = [word.replace(POWER_FUNCTION, "pd") if "." in word else word for word in later if "_needed" not in word]
    later += ["neyman_pearson.pd" if kind == "binary" else "glrt.pd"] * (POWER_FUNCTION in later)
    ask = tuple(dict.fromkeys(word.replace(f".{POWER_FUNCTION}", ".pd") for word in words))
    return request(replace(part.problem, ask=ask), kind, [one.request for one in earlier], later), words


def _for_any_priors(part: Part, found: Request, earlier: Sequence[SolvedPart]) -> list[str]:
    """The earlier parts that found this part's rule with the priors as symbols, where it has numbers for them."""
    tests, problem = {"map", "bayes"} & {*found.questions}, part.problem
    if not tests or problem.priors[0].free_symbols:
        return []
    same = (one for one in earlier if tests & {*one.request.questions} and one.part.problem.costs == problem.costs)
    return [one.part.letter for one in same if one.part.problem.priors[0].free_symbols and not one.numbers()]


def _left_to(later: Part, part: Part) -> Iterator[str]:
    """What a later part asks, but for the results of a test that has other priors, costs or level than this part's."""
    keys = {"map": ("priors",), "bayes": ("priors", "costs"), "neyman_pearson": ("false_alarm",)}
    for word in later.problem.ask:
        test, _, result = word.partition(".")
        own = keys.get(test, ()) if result in ("error", "risk", "pd") else ()
        if all(getattr(later.problem, key) == getattr(part.problem, key) for key in own):
            yield word


def _tailored(problem: ProblemRecord, parts: Sequence[WorkedPart]) -> tuple[WorkedPart, ...]:
    """With the working that is usual for this kind of problem."""
    from derive.analysis.classifier import classifier_parts  # Only documents need it.

    if problem.composite:
        from derive.analysis.composite.parts import tailored

        parts = tailored(problem.parts, parts)
    return classifier_parts(problem, parts) if problem.hypotheses else tuple(parts)


def _alone(problem: ProblemRecord) -> ProblemRecord:
    return replace(problem, parts=(), source=None)


@contextmanager
def _in_part(part: Part) -> Iterator[None]:
    try:
        yield
    except (InputError, Unsupported) as error:
        raise type(error)(f"part ({part.letter}): {error}") from None
