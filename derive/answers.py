"""The driver's second half: each question's numbers and formulas, computed on demand and checked before they leave."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import sympy as sp

from derive.algebra import NoClosedForm, bounded
from derive.algebra.forms import size
from derive.analysis import Analysis
from derive.errors import InputError, Unsupported, VerificationError
from derive.evaluation.calling import refusing
from derive.evaluation.settings import described, meets, values_where
from derive.evaluation.substitution import agrees, confirmed, is_left_out
from derive.model.precision import kept_precision
from derive.model.problem import Values
from derive.model.results import Closed, Numbers, Result
from derive.model.steps import Section, Worked, step, with_figures
from derive.parsing import to_text
from derive.questions.base import Page, Question
from derive.stack import roomy
from derive.verification.numbers import Check
from derive.verification.trial import Coverage, Trial, run

_MOST_KEPT = 256
_LONGEST_EXACT = 30


class _Checked(NamedTuple):
    """A question's numbers at one set of values, or the reason why it has none."""

    numbers: Numbers = {}
    refusal: Unsupported | VerificationError | None = None
    gaps: str = ""
    """What the raw laws could not confirm."""


class Answers:
    """Every output reads its results here."""

    def __init__(self, analysis: Analysis, questions: Sequence[Question]) -> None:
        self.analysis, self.problem, self.questions = analysis, analysis.problem, questions
        order = self.problem.ask if "ask" in self.problem.given else ()
        shown = (question for question in questions if question.is_shown(self.problem))
        self.shown = sorted(shown, key=lambda one: order.index(one.name) if one.name in order else len(order))
        """The questions whose formulas and steps are given out, in the order asked."""
        self.numbered = [question for question in questions if question.always or question in self.shown]
        """Those whose numbers are."""
        self._numbers: dict[tuple[Any, ...], _Checked] = {}
        self._closed: dict[Question, Closed] = {}
        self._failed_formulas: dict[str, str] = {}

    def owner(self, name: str) -> Question | None:
        """The question that gives a result. Of those that own `map` and `map.region`, the narrower has its own."""
        return max((one for one in self.questions if one.owns(name)), key=lambda one: one.owns(name), default=None)

    # Numbers.

    def checked(self, question: Question, values: Values) -> _Checked:
        setting = (question, *values.items())
        if setting not in self._numbers:
            if len(self._numbers) == _MOST_KEPT:
                del self._numbers[next(iter(self._numbers))]
            try:
                with refusing(), kept_precision():
                    self._numbers[setting] = self._check(question, values)
            except (Unsupported, VerificationError) as refusal:
                self._numbers[setting] = _Checked(refusal=refusal)
        return self._numbers[setting]

    def _check(self, question: Question, values: Values) -> _Checked:
        analysis, at = self.analysis.instance(values, question)
        numbers = question.numbers(analysis, at)

        def others(name: str) -> Numbers:
            return self.checked(next(one for one in self.questions if one.name == name), values).numbers

        def compare(trial: Trial) -> None:
            trial.module = self.analysis.module
            question.check(check := Check(trial, numbers, others), analysis)
            if check.unchecked:
                raise VerificationError(f"{min(check.unchecked)} has no check")

        coverage = Coverage()
        if numbers or question in self.shown and analysis.at(at) is not None:
            run(compare, analysis.problem, at, coverage)
        return _Checked(numbers, gaps="; ".join(coverage.gaps))

    @roomy
    def numbers(self, values: Values) -> Numbers:
        return {k: v for question in self.numbered for k, v in self.checked(question, values).numbers.items()}

    def refusals(self, values: Values) -> dict[str, Unsupported | VerificationError]:
        """Why each question that gives no numbers at these values does not."""
        return {one.name: refusal for one in self.numbered if (refusal := self.checked(one, values).refusal)}

    def failure_at(self, values: Values) -> VerificationError | None:
        """The first failed check among the numbers that the problem asks for."""
        refusals = (self.checked(question, values).refusal for question in self.shown)
        return next((refusal for refusal in refusals if isinstance(refusal, VerificationError)), None)

    # Formulas.

    @roomy
    @kept_precision()
    def closed(self, question: Question) -> Closed:
        """The question's formulas that agree with its checked numbers in every case."""
        if question not in self._closed:
            found = Closed()
            with suppress(NoClosedForm), bounded():
                found = self.analysis.closed_forms(question)
            failed: dict[str, str] = {}
            for when in found.cases if found.formulas else ():
                failed |= self._failures(question, found, when)
            self._failed_formulas |= failed
            kept = {name: formula for name, formula in found.formulas.items() if name not in failed}
            self._closed[question] = replace(found, formulas=kept)
        return self._closed[question]

    def _failures(self, question: Question, found: Closed, when: Sequence[sp.Basic]) -> dict[str, str]:
        """The formulas that are not confirmed in one case, each with the reason."""
        checked, values = _Checked(), None
        for values in values_where(self.problem, (*self.analysis.adopted, *when, *found.provisos), count=2):
            with suppress(InputError):  # A drawn setting may not be provably in its case.
                if (checked := self.checked(question, values)).numbers:
                    break
        if values is None:
            return dict.fromkeys(found.formulas, "no values were found at which to check the formula")
        failed, at = {}, f" at {described(values)}" * bool(values)
        for name, formula in found.formulas.items():
            if is_left_out(formula, values):
                continue
            if not checked.numbers:
                failed[name] = f"the formula could not be checked{at}: {checked.refusal or 'there is no number'}"
            elif not (
                agrees(checked.numbers[name], formula, values)
                if name in checked.numbers
                else question.check_formula(name, formula, self.analysis.instance(values)[0], values)
            ):
                failed[name] = f"the formula failed its check{at}"
        return failed

    def formulas(self) -> dict[str, sp.Basic]:
        """Those of the analysis and of the questions that are shown. Each holds only under its `provisos`."""
        return self.analysis.formulas | {k: v for one in self.shown for k, v in self.closed(one).formulas.items()}

    def formula(self, name: str) -> sp.Basic | None:
        """One closed form, whether or not the problem asks for it."""
        if name in self.analysis.formulas or (question := self.owner(name)) is None:
            return self.analysis.formulas.get(name)
        return self.closed(question).formulas.get(name)

    def provisos(self, name: str) -> tuple[sp.Basic, ...]:
        """All that a formula takes for granted beyond what the user assumed."""
        question = None if name in self.analysis.formulas else self.owner(name)
        adopted = self.analysis.provisos_of(self.formula(name))
        return tuple(dict.fromkeys((*adopted, *(self.closed(question).provisos if question else ()))))

    # What the outputs read.

    def findings(self, values: Values) -> dict[str, str]:
        """By question, the answers that are words, and what its formulas take for granted."""

        def granted(signs: Sequence[sp.Basic]) -> str:
            return f"the formulas take it that {' and '.join(map(to_text, signs))}" if signs else ""

        found = {"case": granted(self.analysis.adopted)}
        for question in (question for question in self.shown if not self.checked(question, values).refusal):
            closed = self.closed(question)
            words = question.finding(*self.analysis.instance(values)), granted(closed.provisos * bool(closed.formulas))
            found[question.name] = "; ".join(filter(None, words))
        return {name: words for name, words in found.items() if words}

    def withheld(self, values: Values) -> dict[str, str]:
        """Why each result or question that was asked for is not given."""
        formulas, numbers = self.formulas(), self.numbers(values)
        reasons = {name: str(refusal) for name, refusal in self.refusals(values).items()}
        reasons |= {name: why for name, why in self._failed_formulas.items() if self.owner(name) in self.shown}
        missing = ", ".join(symbol.name for symbol in self.problem.symbols if symbol.name not in values)
        for question in (question for question in self.shown if question.name in self.problem.ask):
            names = {*formulas, *numbers, *reasons}.difference(question.preliminaries)
            answered = any(map(question.owns, names)) or question.name in reasons
            if missing and not answered and not question.finding(*self.analysis.instance(values)):
                reasons[question.name] = f"it has no closed form here, and its numbers need values for {missing}"
        return reasons

    def results(self, values: Values) -> dict[str, Result]:
        formulas, numbers, withheld = self.formulas(), self.numbers(values), self.withheld(values)
        found = {}
        for name in {**formulas, **numbers, **withheld}:
            formula, number, question = formulas.get(name), numbers.get(name), self.owner(name)
            status: Any = "closed" if formula is not None or number and not number.error else "numeric"
            status = "large-sample" if question and question.large_sample else status
            found[name] = Result(
                name,
                status if name in formulas or name in numbers else "withheld",
                formula,
                number,
                () if formula is None else self.provisos(name),
                question.meaning(name, self.analysis) if question else "",
                withheld.get(name, ""),
            )
        return found

    def unconfirmed(self, values: Values) -> dict[str, str]:
        """The questions whose numbers only the module could confirm, and why."""
        return {one.name: gaps for one in self.numbered if (gaps := self.checked(one, values).gaps)}

    @roomy
    @kept_precision()
    def worked(self, values: Values, figures: bool, wanted: tuple[str, ...] | None = None) -> Worked:
        """What a document is written from: the analysis's sections, then each question's, then the figures."""
        from derive.analysis.binary.noncoherent import with_random_working  # Only documents need these.
        from derive.analysis.binary.priors import with_bayes_factor
        from derive.analysis.binary.theory import without_needless_theory
        from derive.analysis.classifier import classifier_whole

        def closed(question: Question) -> Closed:
            found = self.closed(question)
            short = {name: self.analysis.abbreviated(formula) for name, formula in found.formulas.items()}
            holding = {name: one for name, one in short.items() if meets(self.problem, self.provisos(name), values)}
            return replace(found, formulas=holding) if meets(self.problem, found.provisos, values) else Closed()

        analysis, numbers = self.analysis, self.numbers(values) | dict(self._with_exact_forms(values))
        formulas = self.formulas()
        provisos = {name: found for name in formulas if (found := self.provisos(name))}
        if self.taught and self.taught.refusals(values).keys() <= self.refusals(values).keys():
            taught = self.taught.worked(values, figures, wanted)
            return replace(taught, formulas=formulas, numbers=numbers, provisos=provisos, taught=taught)
        page, refusals = Page(*analysis.instance(values), numbers, closed, wanted), self.refusals(values)
        sections = list(analysis.sections(values, numbers))
        for question in self.shown:
            if refusal := refusals.get(question.name):
                own = [Section("withheld", (step("withheld", part=question.name, reason=str(refusal)),))]
            else:
                own = list(question.steps(page))
            sections += (replace(section, question=question.name) for section in own)
        sections = with_random_working(with_bayes_factor(without_needless_theory(sections, page), page), page)
        drawn = analysis.figures(values, numbers) if figures and analysis.at(values) is not None else {}
        if (makers := getattr(drawn, "makers", None)) is not None:
            makers |= {name: draw for one in self.shown for name, draw in one.figures(page).items()}
        sections = with_figures(sections, getattr(drawn, "places", {}), getattr(drawn, "usual", ()))
        shown = tuple(section for section in sections if section.steps)
        problem = replace(page.problem if self.problem.classes else self.problem, values=values)
        worked = Worked(problem, shown, analysis.assumptions, formulas, numbers, drawn, provisos)
        return classifier_whole(worked) if wanted is None else worked

    @cached_property
    def taught(self) -> "Answers | None":
        """Those that documents are written from, if they are not these."""
        analysis = self.analysis.taught()
        return None if analysis is self.analysis else Answers(analysis, self.questions)

    def _with_exact_forms(self, values: Values) -> Iterator[tuple[str, Any]]:
        for question in self.shown:
            numbers, forms = self.checked(question, values).numbers, {}
            with suppress(NoClosedForm), bounded():
                forms = question.exact(*self.analysis.instance(values)) if numbers else {}
            for name, form in forms.items():
                if name in numbers and size(form) <= _LONGEST_EXACT:
                    yield name, confirmed(numbers[name], form)
