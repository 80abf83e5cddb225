"""The sections that answer the words of one part, in numbers."""

from collections.abc import Iterator, Sequence

from derive.algebra import NoClosedForm
from derive.analysis.classifier.bounds import bhattacharyya, chernoff
from derive.analysis.classifier.classes import Classes
from derive.analysis.classifier.earlier import Earlier
from derive.analysis.classifier.errors import Errors
from derive.analysis.classifier.given import GivenErrors
from derive.analysis.classifier.observed import distances, likelihood_ratio, observation, readings
from derive.analysis.classifier.scoring import states_densities
from derive.analysis.classifier.symbols import OF_A_RULE, formula_key, threshold_of
from derive.analysis.classifier.thresholds import BY_THRESHOLD, Thresholds
from derive.analysis.classifier.worded import is_about_patterns
from derive.analysis.classifier.working import Shown, Working
from derive.model.costs import TOTALS
from derive.model.steps import Section, Step, Worked, step
from derive.model.symbols import X

_OF_THE_NEAREST_MEAN = ("class_nearest", "class_regions")


class Answer:
    def __init__(
        self, worked: Worked, classes: Classes, words: Sequence[str], seen: Shown, letter: str, earlier: Earlier
    ) -> None:
        self.worked, self.classes, self.words, self.earlier = worked, classes, words, earlier
        self.working = {name: Errors(classes, name, seen, letter) for name in TOTALS}
        self.balanced = {name: Thresholds(classes, name, seen, letter, worked=worked) for name in BY_THRESHOLD}
        for name, working in (self.working | self.balanced).items():
            working.in_symbols = source = seen.get(formula_key(worked.problem, name), "")
            if source and (rule := threshold_of(worked, name)) and rule["number"]:
                working.formula = step("threshold_at_values", source=source, **rule)

    def sections(self) -> Iterator[Section]:
        rates = ["bayes.error", *["bayes.rejection"] * (len(self.classes.problem.costs) > self.classes.count)]
        for word in (one for asked in self.words for one in (rates if asked == "rejection" else [asked])):
            first, *rest = ["bayes", *word.split(".")] if word.startswith("confusion") else word.split(".")
            if rest == ["outcomes"]:
                yield _section(f"class_{first}", self.working[first].listed())
            elif first in TOTALS:
                yield from self._of_a_rule(self.working[first], rest)
            elif first in BY_THRESHOLD and rest:
                yield from self._by_threshold(self.balanced[first], rest[0])
            elif word in ("rule.error", "rule.risk"):
                yield _section("map_errors" if rest == ["error"] else "class_risk", self._of_the_given_rule(rest[0]))
            elif word in ("llr", "ratio"):
                yield _section("class_ratio", self.working["map"].ratio(logarithm=word == "llr"))
            elif first == "discriminant":
                yield _section("class_discriminants", self.working["map"].discriminants(asked=True))
            elif first == "posteriors":
                yield _section("class_posteriors", self.working["map"].posteriors(asked=True), self._posteriors_drawn())
            elif first in ("weights", "linear"):
                yield _section("class_discriminants", self.working["map"].weights(asked=first == "weights"))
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
            if first in TOTALS and rest[0] in (*OF_A_RULE, "outcomes"):
                yield _section(f"class_{first}", self.earlier.moved(self.working[first]))
        if keys := [word.split(".")[1:] for word in self.words if word.startswith("observed")]:
            deciding = [name for name in TOTALS if [name] in keys][-1:]
            figures = [self._figure(name, beside=True, errors=False) for name in deciding]
            yield _section("class_observed", self._observed(keys), *figures)

    def rules(self) -> list[Errors]:
        """Those that the sections have found."""
        named = (working for name, working in self.working.items() if any(one.startswith(name) for one in self.words))
        return [working for working in named if working.has_shown("rule") and not working.source("rule")]

    def _of_a_rule(self, working: Errors, keys: Sequence[str]) -> Iterator[Section]:
        name, asked = working.criterion, keys[0] in OF_A_RULE
        if keys[0] == "threshold" and self.worked.formulas.get("statistic") != X:
            raise NoClosedForm("a threshold on anything but the observation")
        if not asked and working.has_shown("gap") and self.classes.outcomes and working.is_plain:
            working.is_new("rule")  # The weights have given it.
        fresh = asked or not working.has_shown("rule")
        if (kept := self._shorter_rule(working)) is not None:
            working.is_new("rule"), working.is_new("densities")
            yield from kept * fresh
        elif fresh and (asked or not (self.classes.is_common and len(working.costs) == 2)):
            yield _section(f"class_{name}", working.rule(asked), self._figure(name))
        if not asked:
            # Shaded errors would mislead beside the chance of rejecting. The step on the errors offers them itself.
            again = self._figure(name, beside=True, errors="rejection" not in keys)
            yield _section(f"{name}_errors", self._errors(working, keys), again)

    def _by_threshold(self, working: Thresholds, key: str) -> Iterator[Section]:
        name, asked = working.criterion, key in OF_A_RULE
        yield _section(f"class_{name}", working.rule(asked), self._figure(name))
        if not asked:
            yield _section(f"{name}_errors", working.result(key), self._figure(name, beside=True))

    def _of_the_given_rule(self, total: str) -> Iterator[Step]:
        best, law = self.working["map"], self.classes.laws[0]
        if law.dimension or law.discrete or len(self.classes.problem.costs) != 2:
            raise NoClosedForm("the errors of this rule")
        given = GivenErrors(self.classes, "rule", best.seen, best.letter)
        if total == "risk":
            yield from self._errors(given, ["risk"])
            return
        yield from given.total("error")
        if best.source("error"):
            least, own = self.classes.number("map.error"), given.probability("error")
            yield step("least_error", least=least, own=own, source=best.source("error"))

    def _shorter_rule(self, working: Working) -> list[Section] | None:
        """The sections that the rule has already, where it needs no discriminants."""
        sections, name = self.worked.sections, working.criterion
        rules = {one.rule for section in sections for one in section.steps}
        symbols = self.worked.problem.decision_parameters and not self.classes.laws[0].dimension
        if (
            any(map(working.has_shown, ("scores", "functions", "ratio"))) or symbols
        ):  # The question shows its parameters as numbers.
            return None
        if "densities_compared" in rules and len(working.costs) == 2:
            listed = not (states_densities(self.worked.problem) or working.has_shown("densities"))
            return [one for one in sections if one.name == name or one.name == "densities" and listed]
        if "class_nearest" in rules and not self.classes.laws[0].dimension:
            steps = (one for section in sections for one in section.steps if one.rule in _OF_THE_NEAREST_MEAN)
            return [_section(f"class_{name}", steps, self._figure(name))]
        if "class_grid" in rules or "class_nearest" in rules and not is_about_patterns(self.worked.problem):
            raise NoClosedForm("a shorter way than the nearest mean's")
        return None

    def _errors(self, working: Errors, keys: Sequence[str]) -> Iterator[Step]:
        match keys:
            case ["error"]:
                yield from working.total("error")
            case ["rejection"]:
                yield from working.total("reject")
            case ["accepted"]:
                yield from working.if_accepted()
            case ["risk"]:
                yield from working.risk()
                if working.criterion != "bayes" and (source := self.working["bayes"].source("risk")):
                    least, own = (self.classes.number(f"{name}.risk") for name in ("bayes", working.criterion))
                    yield step("least_risk_beside", least=least, own=own, source=source, criterion=working.criterion)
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
        if len(by := kinds & {*BY_THRESHOLD}) == len(kinds) == 1 and not classes.problem.readings:
            balanced = self.balanced[by.pop()]
            yield from balanced.rule(asked=False)
            yield balanced.observed()
            return
        every = ["posterior"] in keys or [] in keys and "map" in criteria
        posteriors = [j for j in range(classes.count) if every or ["posterior", str(j)] in keys]
        if classes.problem.readings:
            name, decides = (criteria or ["bayes" if "cost" in kinds else "map"])[-1], bool(criteria) or not posteriors
            yield from readings(self.working[name], posteriors, "cost" in kinds and name == "bayes", decides)
            return
        if classes.problem.observed is None or kinds - {*TOTALS, "posterior", "cost", "distance", "likelihoods"}:
            raise NoClosedForm("the working of this observation")
        if "likelihoods" in kinds:
            yield likelihood_ratio(self.classes)
        if "distance" in kinds:
            yield from distances(self.working["map"], asked=True)
            if kinds == {"distance"}:
                return
        criteria.sort(key="ml".__eq__)  # The posteriors lead to the others' decisions, and not to this one.
        # The risks are those of the problem's costs, which only the Bayes rule heeds.
        if not criteria or criteria == ["ml"] and posteriors or "cost" in kinds and "bayes" not in criteria:
            criteria = ["", *criteria]
        for place, name in enumerate(criteria):
            working = self.working[name or ("bayes" if "cost" in kinds else "map")]
            risks = "cost" in kinds and working.criterion == "bayes"
            steps = observation(working, posteriors * (not place), risks, decides=bool(name))
            yield from self.earlier.decisions(working, steps) if criteria == [name] != [""] else steps

    def _posteriors_drawn(self) -> Step:
        """With the MAP rule's regions only if the text speaks of them, and never beside another rule."""
        other = any(word.startswith(("bayes", "ml")) for word in self.words)
        return step("posteriors_drawn", names=["posteriors"] * (not self.classes.outcomes), other=other)

    def _figure(self, criterion: str, beside: bool = False, errors: bool = True) -> Step:
        # For a vector, the densities are those of a statistic that discriminants never bring in.
        kinds = ["regions"] if self.classes.laws[0].dimension and criterion in TOTALS else ["regions", "densities"]
        names = [f"{kind}.{criterion}" for kind in kinds if not self.classes.outcomes]
        drawn = [name for name in names if name in self.worked.figures][:1]
        return step(
            "classifier_figure", names=drawn, beside=beside, view="" if errors or self.classes.gaussians else "/rule"
        )


def _section(name: str, steps: Iterator[Step], *figures: Step) -> Section:
    found = tuple(steps)
    return Section(name, (*found, *figures) if found else (), question="classifier")
