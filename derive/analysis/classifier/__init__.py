"""A classifier that is given in numbers, worked as a course on pattern recognition works it.

It has discriminants, boundaries and conditional risks where a test has a likelihood ratio and a threshold. Nothing here
is a result of its own: the working is shown only if it leads to the numbers that have been checked.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from derive.algebra import NoClosedForm, bounded
from derive.analysis.classifier.actions import with_spare_actions
from derive.analysis.classifier.bounds import bhattacharyya, chernoff
from derive.analysis.classifier.classes import Classes
from derive.analysis.classifier.errors import Errors
from derive.analysis.classifier.given import GivenErrors
from derive.analysis.classifier.observed import distances, likelihood_ratio, observation, readings
from derive.analysis.classifier.symbols import OF_A_RULE, InSymbols, formula_key, threshold_of
from derive.analysis.classifier.worded import plain_text, spelt_out, wants_numbers
from derive.analysis.classifier.working import Shown, Working
from derive.analysis.multiclass.structure import with_values_in
from derive.model.costs import TOTALS
from derive.model.parts import PLACEHOLDER, Latex
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, Step, Worked, WorkedPart, step
from derive.model.symbols import X

_MOST_CLASSES, _MOST_FEATURES = 6, 6
_OF_THE_RATIO = {"llr", "statistic", "threshold", "pfa", "pd", "pmiss", "roc", "auc"}
"""A problem that asks for one of these is about the likelihood-ratio test."""
_BOUNDS = ("bounds", "chernoff", "bhattacharyya")
_OF_THE_NEAREST_MEAN = ("class_nearest", "class_regions")


def classifier_parts(problem: ProblemRecord, parts: Sequence[WorkedPart]) -> tuple[WorkedPart, ...]:
    """The parts, with this working in place of the likelihood ratio's wherever it answers all that a part asks."""
    words = {word for part in parts for word in part.wanted}
    texts = [problem.statement, *(part.text for part in problem.parts)]
    runs = (run.tex if isinstance(run, Latex) else run for text in texts for run in text)
    stated = {name for run in runs if isinstance(run, str) for name in PLACEHOLDER.findall(run)}
    patterns = _is_about_patterns(problem) or "discriminant" in words
    seen: Shown = {}
    found = []
    for question, part in zip(problem.parts, parts, strict=True):
        worked, sections = part.worked, tuple[Section, ...]()
        if part.wanted and not words & _OF_THE_RATIO:
            known = stated | {*worked.problem.values} if patterns and wants_numbers(question) else stated
            told = known if "=" in plain_text(question.text) and question.own_values else stated
            asked = spelt_out(part.wanted, question, worked.problem, patterns)
            if _applies(worked.problem, part.wanted, known, patterns):
                sections = _sections(worked, asked, seen, question.letter, told)
            elif patterns:
                sections = _in_symbols(worked, asked, seen, question.letter)
        if sections:
            wanted = tuple(
                word.replace("discriminant", "scores").replace(".threshold", ".rule") for word in part.wanted
            )
            part = WorkedPart(replace(worked, sections=sections), wanted)
        elif seen and part.wanted and all(word.startswith(_BOUNDS) for word in part.wanted):  # They need no ratio.
            sections = tuple(section for section in worked.sections if section.question)
            part = replace(part, worked=replace(worked, sections=sections))
        elif sections := with_spare_actions(worked, bool(words & _OF_THE_RATIO)):
            seen.setdefault("risks", question.letter)
            results = tuple(name for name in part.results if not name.startswith(("confusion", "bayes")))
            part = replace(part, worked=replace(worked, sections=sections), results=results)
        found.append(part)
    return tuple(found)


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
    patterns, sections = _is_about_patterns(problem), tuple[Section, ...]()
    if not ratio and _applies(problem, words, set(), patterns):
        sections = _sections(worked, words, {}, "", set())
    elif not ratio and patterns:
        sections = _in_symbols(worked, words, {}, "")
    return replace(worked, sections=sections or with_spare_actions(worked, ratio) or worked.sections)


def _is_about_patterns(problem: ProblemRecord) -> bool:
    notation = problem.notation
    return notation.get("preset") == "pattern_recognition" or r"\omega" in notation.get("H_0", "")


def _is_plain(problem: ProblemRecord) -> bool:
    """Whether it has one real observation, or one vector, from a few classes with known laws."""
    laws = problem.hypotheses
    if not 2 <= len(laws) <= _MOST_CLASSES or problem.in_matrices or problem.samples is not None:
        return False
    return not (problem.composite or problem.draws or problem.classes or laws[0].complex or problem.conditions)


def _in_symbols(worked: Worked, words: Sequence[str], seen: Shown, letter: str) -> tuple[Section, ...]:
    """Empty if any of the words cannot be answered in this way."""
    problem, trial = worked.problem, dict(seen)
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


def _sections(worked: Worked, words: Sequence[str], seen: Shown, letter: str, stated: set[str]) -> tuple[Section, ...]:
    """Empty if any of the words cannot be answered in this way."""
    problem, trial = worked.problem, dict(seen)
    names = [symbol.name for symbol in problem.decision_parameters if symbol.name not in stated]
    with suppress(NoClosedForm), bounded():
        classes = Classes(with_values_in(problem, problem.values), worked.numbers)
        sections = [one for one in _Answer(worked, classes, words, trial, letter).sections() if one.steps]
        fresh = {name: problem.values[name] for name in names if seen.get(name) != str(problem.values[name])}
        if sections and fresh:
            sections[0] = replace(sections[0], steps=(step("values_taken", values=fresh), *sections[0].steps))
        seen |= trial | {name: str(value) for name, value in problem.values.items()}
        return tuple(sections)
    return ()


class _Answer:
    """The sections that answer the words of one part."""

    def __init__(self, worked: Worked, classes: Classes, words: Sequence[str], seen: Shown, letter: str) -> None:
        self.worked, self.classes, self.words = worked, classes, words
        self.working = {name: Errors(classes, name, seen, letter) for name in TOTALS}
        for name, working in self.working.items():
            source = seen.get(formula_key(worked.problem, name))
            if source and (rule := threshold_of(worked, name)) and rule["number"]:
                working.formula = step("threshold_at_values", source=source, **rule)

    def sections(self) -> Iterator[Section]:
        rates = ["bayes.error", *["bayes.rejection"] * (len(self.classes.problem.costs) > self.classes.count)]
        for word in (one for asked in self.words for one in (rates if asked == "rejection" else [asked])):
            first, *rest = ["bayes", *word.split(".")] if word.startswith("confusion") else word.split(".")
            if first in TOTALS:
                yield from self._of_a_rule(self.working[first], rest)
            elif word == "rule.error":
                yield _section("map_errors", self._of_the_given_rule())
            elif first == "discriminant":
                yield _section("class_discriminants", self.working["map"].discriminants(asked=True))
            elif first == "posteriors":
                yield _section("class_posteriors", self.working["map"].posteriors(asked=True), self._posteriors_drawn())
            elif first == "weights":
                yield _section("class_discriminants", self.working["map"].weights(asked=True))
            elif word == "distances":
                yield _section("distance", distances(self.working["map"], asked=True))
            elif word == "distance":
                yield _section("distance", self.working["map"].distance(asked=True))
            elif first == "bhattacharyya":
                yield _section("gaussian_bound", bhattacharyya(self.working["map"]))
            elif word in ("chernoff", "chernoff.bound"):
                yield _section("gaussian_chernoff", chernoff(self.working["map"]))
            elif first != "observed":
                raise NoClosedForm(f"the working of {word}")
        if keys := [word.split(".")[1:] for word in self.words if word.startswith("observed")]:
            deciding = [name for name in TOTALS if [name] in keys][-1:]
            figures = [self._figure(name, beside=True, errors=False) for name in deciding]
            yield _section("class_observed", self._observed(keys), *figures)

    def _of_a_rule(self, working: Errors, keys: Sequence[str]) -> Iterator[Section]:
        name, asked = working.criterion, keys[0] in OF_A_RULE
        if keys[0] == "threshold" and self.worked.formulas.get("statistic") != X:
            raise NoClosedForm("a threshold on anything but the observation")
        fresh = asked or not working.has_shown("rule")
        if (kept := self._shorter_rule(working)) is not None:
            working.is_new("rule"), working.is_new("densities")
            yield from kept * fresh
        elif fresh and (asked or not (self.classes.is_common and len(working.costs) == 2)):
            yield _section(f"class_{name}", working.rule(asked), self._figure(name))
        if not asked:
            again = self._figure(name, beside=True)
            yield _section(f"{name}_errors", self._errors(working, keys), again)

    def _of_the_given_rule(self) -> Iterator[Step]:
        best, law = self.working["map"], self.classes.laws[0]
        if law.dimension or law.discrete or len(self.classes.problem.costs) != 2:
            raise NoClosedForm("the errors of this rule")
        yield from GivenErrors(self.classes, "rule", best.seen, best.letter).total("error")
        if best.source("error"):
            yield step("least_error", least=self.classes.number("map.error"), source=best.source("error"))

    def _shorter_rule(self, working: Working) -> list[Section] | None:
        """The sections that the rule has already, where it needs no discriminants."""
        sections, name = self.worked.sections, working.criterion
        rules = {one.rule for section in sections for one in section.steps}
        symbols = self.worked.problem.decision_parameters and not self.classes.laws[0].dimension
        if (
            working.has_shown("scores") or working.has_shown("functions") or symbols
        ):  # The question shows its parameters as numbers.
            return None
        if "densities_compared" in rules and len(working.costs) == 2:
            return [section for section in sections if section.name in ("densities", name)]
        if "class_nearest" in rules and not self.classes.laws[0].dimension:
            steps = (one for section in sections for one in section.steps if one.rule in _OF_THE_NEAREST_MEAN)
            return [_section(f"class_{name}", steps, self._figure(name))]
        if "class_grid" in rules or "class_nearest" in rules and not _is_about_patterns(self.worked.problem):
            raise NoClosedForm("a shorter way than the nearest mean's")
        return None

    def _errors(self, working: Errors, keys: Sequence[str]) -> Iterator[Step]:
        match keys:
            case ["error"]:
                yield from working.total("error")
            case ["rejection"]:
                yield from working.total("reject")
            case ["risk"]:
                yield from working.risk()
            case ["pfa" | "pmiss" as rate]:
                both = {f"{working.criterion}.{one}" for one in ("pfa", "pmiss")} <= {*self.words}
                yield from working.errors([0, 1] * (rate == "pfa") if both else [int(rate == "pmiss")], asked=True)
            case ["confusion"]:
                yield from working.confusion(asked=True)
            case ["confusion", action, truth]:
                rows = [working.chance([int(action)], int(truth))]
                yield working.step("chances", event="", rows=rows, asked=True, source=working.source("rule"))
            case _:
                raise NoClosedForm("the working of this result")

    def _observed(self, keys: Sequence[Sequence[str]]) -> Iterator[Step]:
        classes, kinds = self.classes, {key[0] for key in keys if key}
        criteria = [name for name in TOTALS if name in kinds]
        if classes.problem.readings:
            name = next(iter(criteria[::-1]), "map")
            yield from readings(self.working[name], posteriors=any("posterior" in key for key in keys))
            return
        if classes.problem.observed is None or kinds - {*TOTALS, "posterior", "cost", "distance", "likelihoods"}:
            raise NoClosedForm("the working of this observation")
        if "likelihoods" in kinds:
            yield likelihood_ratio(self.classes)
        if "distance" in kinds:
            yield from distances(self.working["map"], asked=True)
            if kinds == {"distance"}:
                return
        every = ["posterior"] in keys or [] in keys and "map" in criteria
        posteriors = [j for j in range(classes.count) if every or ["posterior", str(j)] in keys]
        criteria.sort(key="ml".__eq__)  # The posteriors lead to the others' decisions, and not to this one.
        if criteria == ["ml"] and (posteriors or "cost" in kinds):
            criteria = ["", *criteria]
        for place, name in enumerate(criteria or [""]):
            working = self.working[name or ("bayes" if "cost" in kinds else "map")]
            first = not place
            yield from observation(working, posteriors * first, "cost" in kinds and name != "ml", decides=bool(name))

    def _posteriors_drawn(self) -> Step:
        """The picture has the MAP rule's regions, which would mislead beside another rule."""
        other = any(word.startswith(("bayes", "ml")) for word in self.words)
        return step("posteriors_drawn", names=["posteriors"] * (not self.classes.outcomes), other=other)

    def _figure(self, criterion: str, beside: bool = False, errors: bool = True) -> Step:
        names = [f"{kind}.{criterion}" for kind in ("regions", "densities") if not self.classes.outcomes]
        drawn = [name for name in names if name in self.worked.figures][:1]
        return step(
            "classifier_figure", names=drawn, beside=beside, view="" if errors or self.classes.gaussians else "/rule"
        )


def _section(name: str, steps: Iterator[Step], *figures: Step) -> Section:
    found = tuple(steps)
    return Section(name, (*found, *figures) if found else (), question="classifier")
