"""A classifier that is given in numbers, worked as a course on pattern recognition works it.

It has discriminants, boundaries and conditional risks where a test has a likelihood ratio and a threshold. Nothing here
is a result of its own: the working is shown only if it leads to the numbers that have been checked.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from derive.algebra import NoClosedForm, bounded
from derive.analysis.classifier import features
from derive.analysis.classifier.actions import with_spare_actions
from derive.analysis.classifier.answer import Answer
from derive.analysis.classifier.classes import Classes
from derive.analysis.classifier.earlier import Earlier
from derive.analysis.classifier.line import density_in_parts
from derive.analysis.classifier.matrices import InMatrices
from derive.analysis.classifier.scoring import Scoring
from derive.analysis.classifier.symbols import InSymbols, formula_key
from derive.analysis.classifier.worded import (
    is_about_patterns,
    is_on_the_posterior,
    leads_with_the_first,
    plain_text,
    spelt_out,
    wants_numbers,
)
from derive.analysis.classifier.working import REVERSED, Shown
from derive.analysis.multiclass.structure import with_values_in
from derive.model.costs import TOTALS
from derive.model.parts import PLACEHOLDER, Latex, Part
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, Worked, WorkedPart, step

_MOST_CLASSES, _MOST_FEATURES = 6, 6
_OF_THE_RATIO = {"llr", "statistic", "threshold", "pfa", "pd", "pmiss", "roc", "auc"}
"""A problem that asks for one of these is about the likelihood-ratio test."""
_SCORES = (".error", ".risk", ".pfa", ".pmiss", ".pd")
_BOUNDS = ("bounds", "chernoff", "bhattacharyya")


def classifier_parts(problem: ProblemRecord, parts: Sequence[WorkedPart]) -> tuple[WorkedPart, ...]:
    """The parts, with this working in place of the likelihood ratio's wherever it answers all that a part asks."""
    course = _Course(problem, {word for part in parts for word in part.wanted})
    return tuple(course.worked(question, part) for question, part in zip(problem.parts, parts, strict=True))


class _Course:
    """Works the parts in turn, and keeps what the reader has seen."""

    def __init__(self, problem: ProblemRecord, words: set[str]) -> None:
        self.stated = _stated(problem)
        self.patterns = is_about_patterns(problem) or "discriminant" in words
        self.by_ratio = bool(words & _OF_THE_RATIO - ({"llr"} if self.patterns and _has_one_ratio(problem) else set()))
        self.seen: Shown = {REVERSED: ""} if self.patterns and leads_with_the_first(problem) else {}
        self.rules: list[Scoring] = []

    def worked(self, question: Part, part: WorkedPart) -> WorkedPart:
        if part.wanted and not self.by_ratio:
            asked = spelt_out(part.wanted, question, part.worked.problem, self.patterns)
            if sections := self._own_sections(question, part, asked):
                return WorkedPart(replace(part.worked, sections=sections), _as_answered(part.wanted, asked))
        return self._trimmed(question, part)

    def _own_sections(self, question: Part, part: WorkedPart, asked: Sequence[str]) -> tuple[Section, ...]:
        """In numbers if the question gives them, and otherwise in symbols. Empty if neither answers it."""
        worked, problem, letter = part.worked, part.worked.problem, question.letter
        if self._wants_the_general_form(question, problem) and (found := _in_symbols(worked, asked, self.seen, letter)):
            return found
        known = self.stated | {*problem.values} if self.patterns and wants_numbers(question) else self.stated
        if _applies(problem, part.wanted, known, self.patterns):
            told = known if "=" in plain_text(question.text) and question.own_values else self.stated
            return _sections(worked, asked, self.seen, letter, told, Earlier(self.rules, question))
        return _in_symbols(worked, asked, self.seen, letter) if self.patterns else ()

    def _wants_the_general_form(self, question: Part, problem: ProblemRecord) -> bool:
        """Whether the weights of binary features have yet to be found in the question's symbols."""
        if not self.patterns or features.FORM in self.seen or wants_numbers(question):
            return False
        return bool(features.chances_of(problem)) and not {*map(str, problem.decision_parameters)} <= self.stated

    def _trimmed(self, question: Part, part: WorkedPart) -> WorkedPart:
        """The likelihood ratio's working, less what a classifier has no use for."""
        worked = part.worked
        for one in (one for section in worked.sections for one in section.steps if one.rule == "class_regions"):
            self.seen.setdefault(formula_key(worked.problem, one.data["criterion"]), question.letter)
        if self.seen.keys() - {REVERSED} and part.wanted and all(word.startswith(_BOUNDS) for word in part.wanted):
            sections = tuple(section for section in worked.sections if section.question)
            return replace(part, worked=replace(worked, sections=sections))
        if sections := with_spare_actions(worked, self.by_ratio, is_on_the_posterior(question)):
            self.seen.setdefault("risks", question.letter)
            results = tuple(name for name in part.results if not name.startswith(("confusion", "bayes")))
            return replace(part, worked=replace(worked, sections=sections), results=results)
        return part


def _stated(problem: ProblemRecord) -> set[str]:
    """The parameters whose values the question shows."""
    texts = [problem.statement, *(part.text for part in problem.parts)]
    runs = (run.tex if isinstance(run, Latex) else run for text in texts for run in text)
    return {name for run in runs if isinstance(run, str) for name in PLACEHOLDER.findall(run)}


def _as_answered(wanted: Sequence[str], asked: Sequence[str]) -> tuple[str, ...]:
    """What a part wants, by the names of this working, so that the ratio's wording adds no result of its own."""
    scores = [word for word in asked if word.endswith(_SCORES)]
    others = (word for word in wanted if not (scores and word.endswith(_SCORES)))
    renamed = (one.replace("discriminant", "scores").replace("llr", "ratio") for one in others)
    return *(one.replace(".threshold", ".rule") for one in renamed), *scores


def classifier_whole(worked: Worked) -> Worked:
    """The same for a problem that has no parts."""
    problem, words = worked.problem, list[str]()
    if problem.parts:
        return worked
    criteria = [name for name in problem.ask if name in TOTALS]
    for name in problem.ask:
        if name in TOTALS:
            same = name == "ml" and len(set(problem.priors)) == 1 and "map" in criteria
            words += [] if same else [f"{name}.rule", TOTALS[name]]
        else:
            words += [name, *(f"observed.{one}" for one in criteria or ["map"] if name == "observed")]
    ratio = bool(_OF_THE_RATIO & {*words})
    patterns, sections = is_about_patterns(problem), tuple[Section, ...]()
    if not ratio and _applies(problem, words, set(), patterns):
        sections = _sections(worked, words, {}, "", set(), Earlier([]))
    elif not ratio and patterns:
        sections = _in_symbols(worked, words, {}, "")
    return replace(worked, sections=sections or with_spare_actions(worked, ratio) or worked.sections)


def _is_plain(problem: ProblemRecord) -> bool:
    """Whether it has one real observation, or one vector, from a few classes with known laws."""
    laws = problem.hypotheses
    if not 2 <= len(laws) <= _MOST_CLASSES or problem.in_matrices or problem.samples is not None:
        return False
    return not (problem.composite or problem.draws or problem.classes or laws[0].complex or problem.conditions)


def _has_one_ratio(problem: ProblemRecord) -> bool:
    """Whether two densities in numbers are each one formula, on one interval."""
    laws = problem.hypotheses
    if not _is_plain(problem) or len(laws) != 2 or laws[0].dimension or laws[0].discrete or problem.decision_parameters:
        return False
    with suppress(NoClosedForm), bounded():
        first, second = map(density_in_parts, laws)
        return len(first) == len(second) == 1 and first[0][1] == second[0][1]
    return False


def _in_symbols(worked: Worked, words: Sequence[str], seen: Shown, letter: str) -> tuple[Section, ...]:
    """Empty if any of the words cannot be answered in this way."""
    problem, trial = worked.problem, dict(seen)
    if len(problem.costs) == 2 and not problem.composite and not problem.draws and features.chances_of(problem):
        with suppress(NoClosedForm):
            sections = tuple(features.in_symbols(worked, words, trial, letter))
            seen |= trial
            return sections
        trial = dict(seen)
    if problem.in_matrices and problem.samples is None and not problem.classes and not problem.values:
        with suppress(NoClosedForm):
            sections = tuple(InMatrices(problem, trial, letter).sections(words))
            seen |= trial
            return sections
    if not _is_plain(problem) or len(problem.costs) != 2 or problem.hypotheses[0].dimension:
        return ()
    with suppress(NoClosedForm), bounded():
        sections = tuple(InSymbols(worked, trial, letter).sections(words))
        seen |= trial
        return sections
    for name in (name for name in TOTALS if f"{name}.rule" in words):  # The likelihood ratio's working finds it.
        seen.setdefault(formula_key(problem, name), letter)
        seen.setdefault("densities", letter)
    return ()


def _applies(problem: ProblemRecord, words: Sequence[str], stated: set[str], patterns: bool) -> bool:
    """`stated` are the parameters that the question gives as numbers."""
    laws = problem.hypotheses
    if not _is_plain(problem):
        return False
    names, spare = {symbol.name for symbol in problem.decision_parameters}, len(problem.costs) > len(laws)
    if not names <= {*problem.values} or (laws[0].dimension or 1) > _MOST_FEATURES:
        return False
    # Where the question is put in symbols, its rule and its errors are wanted in symbols too.
    in_numbers = names <= stated or all(word.startswith("observed") for word in words)
    in_numbers |= patterns and bool(laws[0].dimension) or spare and (len(laws) > 2 or "bayes.rule" not in words)
    return in_numbers and (spare or patterns or len(laws) > 2)


def _sections(
    worked: Worked, words: Sequence[str], seen: Shown, letter: str, stated: set[str], earlier: Earlier
) -> tuple[Section, ...]:
    """Empty if any of the words cannot be answered in this way."""
    problem, trial = worked.problem, dict(seen)
    names = [symbol.name for symbol in problem.decision_parameters if symbol.name not in stated]
    with suppress(NoClosedForm), bounded():
        classes = Classes(with_values_in(problem, problem.values), worked.numbers)
        answer = Answer(worked, classes, words, trial, letter, earlier)
        sections = [one for one in answer.sections() if one.steps]
        fresh = {name: problem.values[name] for name in names if seen.get(name) != str(problem.values[name])}
        if sections and fresh:
            sections[0] = replace(sections[0], steps=(step("values_taken", values=fresh), *sections[0].steps))
        seen |= trial | {name: str(value) for name, value in problem.values.items()}
        earlier.rules.extend(answer.rules())
        return tuple(sections)
    return ()
