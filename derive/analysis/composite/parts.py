"""Which steps of a test with unknown parameters each of a teacher's parts shows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from derive.analysis.composite.carriers import periodogram
from derive.analysis.composite.verdicts import VERDICTS, Verdicts
from derive.model.parts import Latex, Part, Story
from derive.model.steps import Section, Step, WorkedPart, step

_DERIVE = re.compile(
    r"\b(deriv(e|ation)|prove|reduce|(show|justify|verify|explain) (that|why|how)"
    r"|(construct|obtain)[^.]*\b(ratio|G?LRT))",
    re.IGNORECASE,
)
_RATIO = re.compile(r"likelihood|\bG?LRT?\b|\bG?LR test|\\Lambda|Λ|\bdetector\b", re.IGNORECASE)
_APPLY = re.compile(r"\b(carry|perform|apply|conduct|use|compute|calculate|evaluate)\b", re.IGNORECASE)
_DRAW = re.compile(r"\b(sketch|plot|draw|graph)", re.IGNORECASE)
_REGION = re.compile(r"region|critical|threshold|\brule\b", re.IGNORECASE)
_TEST = re.compile(r"\btest\b(?! stat)|conclu|evidence|reject|compar", re.IGNORECASE)
_BY_NAME = re.compile(r"wald|score|rao|chi\b|χ|information", re.IGNORECASE)
_BOTH = re.compile(r"\b(each|both|either|null)\b[^.]*hypothes|H_?\{?0|\brestricted", re.IGNORECASE)
_LAW = re.compile(
    r"distribut|\bsize|\blevel|region|critical|threshold|\\(sim|chi|alpha)|\b([tzF]|chi.squared?)\W+test", re.IGNORECASE
)
_A_TEST = re.compile(r"(\bG?LRT|\btest|detector)\b(?! stat)", re.IGNORECASE)
_WANTS_A_RULE = re.compile(
    r"\b(rejects?|decides|(rejection|critical) region|(derive|find|determine|construct|obtain) (the|a) "
    r"(general\w+ )?(G?LRT|likelihood.ratio test|detector)(?! stat))\b",
    re.IGNORECASE,
)
_IN_NUMBERS = re.compile(r"\b(estimates?|values?|data|compute|calculate|evaluate|numerical\w*)\b|= *\d", re.IGNORECASE)
_MONOTONE = re.compile(r"monotone( likelihood ratio)?|\bMLR\b", re.IGNORECASE)
_ESTIMATION = ("model_log_likelihood", "maximum", "estimate_or_edge", "cell_likelihood")
_RATIOS = ("reduced_ratio", "ratio_of_maxima", "cell_ratio")
_STATE_THE_STATISTIC = ("reduced_ratio", "reduced_before", "form_of_the_test", "test_statistic", "size_equation")
_ON_THE_DATA = ("statistic_on_the_data", "analysis_of_variance", "ratio_on_the_data")
_POWER = ("pd", "pmiss", "roc")
_UNPOOLED = ("welch", "z_of_means")
_LARGE_SAMPLE = ("wilks", "wald", "score")


def tailored(questions: Sequence[Part], parts: Sequence[WorkedPart]) -> tuple[WorkedPart, ...]:
    """A test is derived where a part says so, and otherwise carried out. Nothing is worked twice."""
    shown: list[Any] = []
    found, verdicts = [], Verdicts()
    for place, (question, part) in enumerate(zip(questions, parts, strict=True)):
        later = {word for one in parts[place + 1 :] for word in one.wanted}
        answer = _Answer(part, _words(question.text), shown, verdicts, question.letter, question.problem.ask, later)
        sections = list(answer.sections())
        if any(one.rule == "unpooled_interval" for section in sections for one in section.steps):
            part = replace(part, results=tuple(name for name in part.results if "interval" not in name))
        if answer.in_symbols:
            part = replace(part, results=tuple(name for name in part.results if not name.startswith("mle")))
        if not any("p_value" in word for word in question.problem.ask):  # Its verdict gives that, if it is wanted.
            part = replace(part, results=tuple(name for name in part.results if "p_value" not in name))
        # What has all been shown before is left for the document to refer back to.
        sections = sections if any(one.steps for one in sections) else list(part.worked.sections)
        ratios = (one for section in sections for one in section.steps if one.rule == "reduced_ratio")
        part = replace(part, results=tuple(name for name in part.results if name != "llr")) if any(ratios) else part
        if any(one.rule in _STATE_THE_STATISTIC for section in sections for one in section.steps):
            part = replace(part, results=tuple(name for name in part.results if name not in ("statistic", "pfa")))
        found.append(replace(part, worked=replace(part.worked, sections=tuple(one for one in sections if one.steps))))
    return tuple(found)


def _words(story: Story) -> str:
    return " ".join(run.tex if isinstance(run, Latex) else str(run) for run in story)


@dataclass
class _Answer:
    part: WorkedPart
    words: str
    shown: list[Any]
    """What this part and those before it have shown."""
    verdicts: Verdicts
    letter: str
    typed: Sequence[str]
    """Its `ask`, as the teacher wrote it."""
    later: set[str]
    """What the parts after it want."""
    steps: dict[str, Step] = field(init=False)

    def __post_init__(self) -> None:
        self.steps = {one.rule: one for section in self.part.worked.sections for one in section.steps}

    def asks(self, *keys: str) -> bool:
        return any(key in word.split(".") for word in self.part.wanted for key in keys)

    @property
    def tests(self) -> bool:
        """Whether it asks for the exact test itself, and not only for something that follows from it."""
        wanted = self.part.wanted
        return self.asks("statistic", "llr", "threshold", "threshold_for", "pfa", "rule", "equal_tails") or any(
            word in ("observed", "glrt.p_value") for word in wanted
        )

    @property
    def _names_the_ratio(self) -> bool:
        """Some courses write it as a small λ, which in others is a rate."""
        rate = any(name.startswith("lambda") for name in map(str, self.part.worked.problem.symbols))
        return any(not (rate and one in (r"\lambda", "λ")) for one in _RATIO.findall(_MONOTONE.sub("", self.words)))

    @property
    def derives(self) -> bool:
        if self.asks("wald", "score", "locally_best", *_UNPOOLED) and not (
            self.cells or self.asks("llr", "wilks", "glrt")
        ):
            return False  # They do not rest on the ratio.
        if (
            self.asks("llr")
            or _DERIVE.search(self.words)
            and not (self.asks(*_POWER, "interval", "ump") and self._has_one_tail)
        ):
            return True
        named = self._names_the_ratio and not _APPLY.search(self.words)
        if self.asks("ump") and not named and self._has_one_tail:
            return False  # The best test comes from the monotone ratio.
        if self.asks(*_LARGE_SAMPLE):
            return not self.cells and self.asks("wilks")
        region = self.steps.get("critical_region")
        # Without a statistic whose one tail rejects, or without numbers, the derivation is all the test that there is.
        reduction = "reduced_ratio" in self.steps and self.steps["reduced_ratio"].data["reduction"]
        plain = reduction and (reduction.side or self.asks("equal_tails") or not region or self.by_tail)
        numbers = {"glrt.threshold", "observed.llr"} & self.part.worked.numbers.keys()
        return (self.tests or bool(region)) and (named and self.tests or not plain or not numbers)

    @property
    def decides(self) -> bool:
        """A whole test comes to its decision, though a later part may ask for the p-value."""
        if "glrt.p_value" in self.part.wanted or self.asks("observed") and not self.asks(*_LARGE_SAMPLE):
            return True
        whole = "glrt.rule" in self.part.wanted and not any(word.endswith(".rule") for word in self.typed)
        only_derived = self.derives and not _APPLY.search(self.words)
        return whole and "glrt_verdict" in self.steps and "observed" not in self.later and not only_derived

    @property
    def in_symbols(self) -> bool:
        """Whether it wants the estimators' formulas, and not their values on the data."""
        if "observed.llr" not in self.part.worked.numbers:
            return True
        closed = "maximum" in self.steps and not (self.steps["maximum"].data["searched"] or self.cells)
        return closed and "estimator" in self.words and not _IN_NUMBERS.search(self.words)

    @property
    def by_tail(self) -> bool:
        """Whether it decides by the p-value alone."""
        wanted = {*self.part.wanted} - {"observed"}
        return bool(wanted) and all(word.endswith("p_value") for word in wanted) and not _REGION.search(self.words)

    @property
    def by_z(self) -> bool:
        """A course that does not name Wald's or the score test knows them as z tests."""
        test = self.steps.get("score_test") or self.steps.get("wald_test")
        spoken = re.search(r"\bz\b", self.words, re.IGNORECASE) or not _BY_NAME.search(self.words)
        spoken = spoken and not (self.by_tail and ("chi-square",) in self.shown)
        return "z_test" in self.steps or bool(
            test and test.data.get("standard") and spoken and not self.asks("statistic", "wilks")
        )

    @property
    def _has_one_tail(self) -> bool:
        ratio = self.steps.get("reduced_ratio")
        return bool(ratio and (ratio.data["reduction"].side or self.asks("interval", "ump")))

    @property
    def _only_reduces(self) -> bool:
        """Whether it stops short of the statistic's distribution."""
        return {*self.part.wanted} <= {"mle", "statistic", "llr"} and not _LAW.search(self.words)

    @property
    def _only_monotone(self) -> bool:
        """Whether it asks to show that the ratio is monotone, and for no test."""
        return self.part.wanted == ("ump",) and bool(_MONOTONE.search(self.words)) and not _A_TEST.search(self.words)

    @property
    def _differentiates(self) -> bool:
        return "locally_best_test" in self.steps or "fisher_information" in self.steps and not self.by_z

    @property
    def cells(self) -> bool:
        return bool(getattr(self.part.worked.problem.composite, "cells", ()))

    def is_new(self, *key: Any) -> bool:
        if key in self.shown:
            return False
        self.shown.append(key)
        return True

    def sections(self) -> Iterator[Section]:
        for section in self._in_order():
            # What answers a question keeps its boxes.
            answers = section.name == "estimation" and self.asks("mle", "mle_h0")
            section = replace(section, question="observed") if answers else section
            curve = section.name == "null_law" and self.asks(*_POWER) and "power_at" not in self.steps
            section = replace(section, question="glrt") if curve else section
            yield replace(section, steps=tuple(kept for one in section.steps if (kept := self._kept(one))))

    def _in_order(self) -> Sequence[Section]:
        """The monotone ratio comes before the test that it shows to be best."""
        sections = list(self.part.worked.sections)
        names = [one.name for one in sections]
        if "ump" not in names or "null_law" not in names or self.derives:
            return sections
        best, at = sections.pop(names.index("ump")), names.index("null_law")
        law = sections[at]
        sections[at : at + 1] = replace(law, steps=law.steps[:1]), best, replace(law, steps=law.steps[1:])
        return sections

    def _kept(self, one: Step) -> Step | None:
        if (
            self.asks(*_UNPOOLED)
            and not self.asks("glrt", "mle")
            and one.rule.startswith(("law_from", "glrt", "statistic_on", "critical"))
        ):
            return None
        if one.rule.startswith("unpooled") and not self.is_new(
            one.rule,
            one.data["name"],
            one.data["rows"],
            one.data["null"],
            one.data["found"] if one.rule == "unpooled_interval" else None,
        ):
            return None
        if one.rule == "figure":
            return self._figure(one)
        if {*self.part.wanted} <= {"score.df", "wilks.df"} and not _TEST.search(self.words):
            if one.rule not in ("score_test", "wilks_test"):
                return None
            self.is_new("df")
            return step("degrees_of_freedom", free=one.data["free"])
        if self._only_reduces and self.derives and one.rule.startswith(("law_from", "size_equation", "test_of_size")):
            return None
        if one.rule == "uniformity_with_unknowns" and self.asks("ump"):
            return step(one.rule, **one.data, proves=self.is_new("monotone"), applies=not self._only_monotone)
        if self._only_monotone and one.rule in ("size_equation", "test_of_size"):
            return None
        if one.rule == "size_equation":
            return self._size(one)
        if one.rule in (*_ESTIMATION, *_RATIOS, "test_of_size", "law_of_the_ratio") or one.rule.startswith("law_from"):
            return self._of_the_derivation(one)
        if self.by_z and one.rule in ("score_test", "wald_test", "large_sample_verdict"):
            one = replace(one, rule="z_verdict" if one.rule in VERDICTS else "z_test")
        return self._fitted(one) if self._serves(one) else None

    def _size(self, one: Step) -> Step | None:
        """Before the first threshold, and wherever it is asked for."""
        asked, region = "pfa" in self.part.wanted, "critical_region" in self.steps and not self.by_tail
        if not ((self.derives or region) and self.is_new(one.rule) or asked):
            return None
        self.is_new(one.rule)
        return step(one.rule, **one.data, boxed=asked, solves=region, derived=self.derives)

    def _fitted(self, one: Step) -> Step:
        """With what its wording needs to know of this part and the others."""
        problem = self.part.worked.problem
        data = self.part.worked.numbers.get("observed.llr")
        if one.rule in ("score_test", "wilks_test") and self.cells:
            found = one.data["numbers"].get("statistic")
            if found and not self.is_new("summed", one.rule, found) and not self.asks("statistic"):
                return step("degrees_of_freedom", free=one.data["free"], found=found, counted=("df",) in self.shown)
        if one.rule in ("score_test", "wald_test") and one.data.get("rows"):
            one = step(one.rule, **{**one.data, "rows": [row for row in one.data["rows"] if self.is_new("row", row)]})
        if one.rule in VERDICTS:
            self.is_new("chi-square" if one.rule == "large_sample_verdict" else "verdict")
            named = any("p_value" in word for word in self.typed)
            ends = one.data["numbers"].get("lo") if one.rule == "equal_tails_test" and not self.by_tail else None
            stated = (
                bool(ends)
                and not self.is_new("tails", ends)
                and len(one.data["numbers"].keys() - {"lo", "hi", "pfa"}) > 0
            )
            one = step(one.rule, **one.data, alone=True, stated=stated)
            return self.verdicts.ending(one, self.letter, self.words, named, self.by_tail, data)
        if one.rule == "confidence_interval":
            level = problem.false_alarm
            return self.verdicts.interval(one, self.words, float(level) if level and level.is_number else None, data)
        flags = {
            "critical_region": lambda: {
                "leads_on": self.decides and not _REGION.search(self.words) or not self.asks("rule", "threshold")
            },
            "power_function": lambda: {"stated": any(key[0] == "critical_region" for key in self.shown)},
            **dict.fromkeys(
                ("sample_summaries", "unpooled_error"),
                lambda: {"hypotheses": not self.asks("interval") and self._states_hypotheses()},
            ),
            "z_test": lambda: {"hypotheses": self._states_hypotheses()},
        }
        return step(one.rule, **one.data, **flags.get(one.rule, dict)())

    def _states_hypotheses(self) -> bool:
        problem = self.part.worked.problem
        unstated = not re.search(r"H_?\{?0", problem.words)
        wanted = unstated or re.search("hypotheses", self.words)
        return bool(wanted and getattr(problem.composite, "has_model", False) and self.is_new("hypotheses"))

    def _of_the_derivation(self, one: Step) -> Step | None:
        if one.rule in _ESTIMATION:
            return self._of_the_estimates(one)
        wilks = self.steps.get("wilks_test")
        if one.rule in _RATIOS and wilks and "ratio" in wilks.data and not self.tests:
            return None
        if one.rule == "test_of_size" and "critical_region" in self.steps and not self.derives:
            return None
        if one.rule == "test_of_size" and self.asks("ump") and not self.derives:
            stated = any(key[0] == "critical_region" for key in self.shown)
            stated = stated or one.data["reduction"].folded
            one = step(one.rule, **{**one.data, "solved": False, "on_edge": False})
            return one if one.data["reduction"].side and not stated and self.is_new(one.rule) else None
        if one.rule == "law_of_the_ratio" and wilks:
            return None
        if self.derives or one.rule == "cell_ratio" and "wilks_test" in self.steps:
            if one.rule in _RATIOS:
                self.is_new("statistic")
            numbers = one.rule in ("test_of_size", "law_of_the_ratio") and "critical_region" in self.steps
            more: dict[str, Any] = {}
            if one.rule == "reduced_ratio":
                more = {"concludes": self._concludes(one.data["reduction"]), "tone": periodogram(one.data["all_rows"])}
            if self.is_new(one.rule):
                return step(one.rule, **one.data, **more, leads_on=numbers)
            if one.rule != "reduced_ratio" or not self._only_reduces or self.asks("llr") and not more["concludes"]:
                return None
            return step("form_of_the_test" if more["concludes"] else "reduced_before", **one.data)
        ratio = self.steps.get("reduced_ratio")
        needed = self.tests or self.asks(*_POWER, "ump") or "critical_region" in self.steps
        if ratio and one.rule.startswith("law_from") and self._only_monotone:
            unlawed = {**one.data, **ratio.data, "law": None, "chance": None, "rows": ratio.data["all_rows"]}
            return step("test_statistic", **unlawed) if self.is_new("statistic") else None
        if ratio and one.rule.startswith("law_from") and needed and self.is_new(one.rule, "named"):
            if not self.is_new("statistic"):  # Its distribution may be all that is new.
                return one if self.is_new(one.rule) else None
            rows = [row for row in ratio.data["all_rows"] if ("row", row) not in self.shown]
            own = {"rows": rows, "hypotheses": self._states_hypotheses(), "boxed": "statistic" in self.part.wanted}
            return step("test_statistic", **{**one.data, **ratio.data, **own})
        return None

    def _concludes(self, reduction: Any) -> bool:
        """A part that asks for the test, and stops at the ratio, ends with the form of the region."""
        shaped = reduction.side or reduction.turn is not None and self.steps["reduced_ratio"].data["nested"]
        asked = {"llr": _A_TEST, "statistic": _WANTS_A_RULE}.get(
            " ".join(one for one in self.part.wanted if one != "mle")
        )
        return bool(shaped and asked and "statistic" not in self.later and asked.search(self.words))

    def _of_the_estimates(self, one: Step) -> Step | None:
        restricted = one.rule == "estimate_or_edge" or bool(one.data.get("restriction"))
        if one.rule == "cell_likelihood":
            wanted = self.derives
        elif one.rule == "model_log_likelihood" and self._differentiates:
            wanted = True
        elif self.asks("mle", "mle_h0") and not self.derives:
            wanted = not restricted or self.asks("mle_h0") or bool(_BOTH.search(self.words))
        else:
            wanted = self.derives or self.cells and self.asks(*_LARGE_SAMPLE)
        wanted = wanted and not (restricted and self.part.wanted == ("mle",) and not _BOTH.search(self.words))
        if not (wanted and self.is_new(one.rule, *map(one.data.get, ("label", "place", "restriction")))):
            return None
        if one.data.get("information") and "information" in self.words and self.asks("mle"):
            one = step(one.rule, **one.data, informs=self.is_new("fisher_information", one.data["information"]))
        self.shown += [("row", row) for row in one.data.get("rows", ())]
        return step(one.rule, **one.data, boxed=self.asks("mle", "mle_h0") and self.in_symbols)

    def _serves(self, one: Step) -> bool:
        numbers, data = self.part.worked.numbers, one.data
        if one.rule == "estimates_on_the_data":
            used = self.asks(*_LARGE_SAMPLE) or "ratio_on_the_data" in self.steps
            used = self.asks("mle", "mle_h0") and not self.in_symbols or used and not self.by_z
            return used and (self.is_new(one.rule, data["free"], data["null"]) or self.asks("mle", "mle_h0"))
        if one.rule == "ratio_on_the_data" and "wilks_test" in self.steps:
            return False
        if one.rule in (*_ON_THE_DATA, "expected_counts"):
            used = (
                self.decides or self.asks("equal_tails") or one.rule == "expected_counts" and self.asks(*_LARGE_SAMPLE)
            )
            return used and (self.is_new(one.rule, numbers["observed.llr"]) or self.asks("statistic"))
        if one.rule in ("sample_summaries", "pooled_variance", "fisher_information"):
            used = (
                not self.by_z
                if one.rule == "fisher_information"
                else self.decides or self.asks("interval", "equal_tails", *_UNPOOLED)
            )
            return used and self.is_new(one.rule, data.get("information", data))
        if one.rule in ("z_test", "score_test", "wald_test", "wilks_test") and self.asks(*_LARGE_SAMPLE):
            return self.is_new("found", data["name"], data["numbers"].get("statistic")) or not self.by_tail
        if one.rule in ("wilks_test", "large_sample_verdict") and not self.asks(*_LARGE_SAMPLE):
            return self.is_new(one.rule, data["numbers"], data["level"])
        if one.rule == "critical_region":
            if self.by_tail:
                return False
            alone = all(word.endswith((".rule", ".threshold", ".pfa", ".gamma")) for word in self.part.wanted)
            return self.is_new(one.rule, data["numbers"]["threshold"].value, data["level"]) or alone
        if one.rule == "power_function":
            at_a_value = "power_at" in self.steps or "equal_tails.pd" in self.part.worked.numbers
            return self.asks(*_POWER) and (not at_a_value or "function" in self.words)
        wishes = {"power_at": _POWER, "uniformity_with_unknowns": ("ump",)}
        if one.rule == "glrt_verdict":
            return self.decides
        if one.rule in VERDICTS and all(word.endswith((".statistic", ".df")) for word in self.part.wanted):
            return bool(_TEST.search(self.words))
        return one.rule not in wishes or self.asks(*wishes[one.rule])

    def _figure(self, one: Step) -> Step | None:
        drawn = _DRAW.search(self.words)
        names = [name for name in one.data["names"] if self.is_new("figure", name) or drawn]
        return step("figure", names=names) if names else None
