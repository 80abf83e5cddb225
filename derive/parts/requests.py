"""What the `ask` of a teacher's part comes to: the questions that answer it, and the results that it wants."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from derive.analysis import kind_of
from derive.errors import InputError
from derive.model.derivation import FORMULAS
from derive.model.problem import ProblemRecord
from derive.parsing.messages import brief, suggestion
from derive.questions import asked, every_question, questions_for
from derive.questions.base import Question

_SCORES = {
    "ml": ("pfa", "pmiss"),
    "map": ("error",),
    "bayes": ("risk",),
    "minimax": ("risk",),
    "neyman_pearson": ("pd",),
}
"""The criteria, and how well each does, which a part that asks for the whole of one wants beside its rule."""
_OF_ANY_THRESHOLD = {*FORMULAS} - {"llr", "statistic"}
_ON_THE_DATA = ("glrt.p_value", "equal_tails.p_value", "wilks", "wald", "score")
"""These start from the statistic of the data."""
_OF_A_RULE = ("rule", "threshold", "gamma", "randomisation", "region", "boundary")


@dataclass(frozen=True)
class Request:
    wanted: tuple[str, ...]
    """Names of results or of questions, their prefixes, and `map.rule` and the like, all in lower case."""
    questions: tuple[str, ...]
    """Those whose working is shown."""
    context: tuple[str, ...] = ()
    """What else the way through the derivation is chosen for, such as the criterion that decides on an observation."""
    given: frozenset[str] = frozenset()
    """The keys that the part has, its own or the problem's."""

    @property
    def starts(self) -> list[str]:
        """How the names of the wanted results start. A rule is given by its threshold and its regions."""
        rules = (word.removesuffix("rule") for word in self.wanted if word.endswith(".rule"))
        return [*self.wanted, *(rule + key for rule in rules for key in _OF_A_RULE)]

    def wants(self, name: str) -> bool:
        return any(is_under(name, start) for start in self.starts)


def is_under(name: str, start: str) -> bool:
    return f"{name.lower()}.".startswith(f"{start}.")


def request(problem: ProblemRecord, kind: str, earlier: Sequence[Request], later: Iterable[str]) -> Request:
    """`earlier` are the requests of the parts before this one, and `later` the words that those after it ask."""
    questions = questions_for(kind)
    words, later = ([_usual(word, questions, kind) for word in group] for group in (problem.ask, later))
    wanted = [one for word in words for one in _spelt_out(word, later, problem)]
    owners = _owners(words, wanted, questions, "observed" in problem.given)
    context = _context(words, earlier) if kind == "binary" and set(owners) - {"approximate"} != {"rule"} else []
    # A part that asks for the ROC gets its area only if the teacher speaks of that, and no later part asks for it.
    area = "auc" in words or "auc" not in later and re.search("area|AUC", problem.words)
    context += ["curve"] * (kind == "binary" and "roc" in owners and not area)
    context += ["verdict"] * (kind == "binary" and "ump" in owners)  # It needs no error probabilities.
    if "observed" in owners and kind != "composite":
        deciding = _deciding(words, problem, earlier)
        wanted += [f"observed.{name}" for name in deciding] * ("observed" in words)
        # These decide by a threshold, which has to be found first.
        # A p-value is compared with the level itself.
        by_level = {"neyman_pearson"} if "observed.p_value" in words else set()
        owners = [*sorted({"minimax", "neyman_pearson"} & {*deciding} - by_level), *owners]
        context += deciding or ["neyman_pearson" if "p_value" in " ".join(words) else "map"]
    names = asked(replace(problem, ask=tuple(owners), given=problem.given | {"ask"}), kind)
    others = tuple(name for name in context if name not in names)
    return Request(tuple(dict.fromkeys(wanted)), names, others, problem.given)


def _owners(words: Sequence[str], wanted: Sequence[str], questions: Sequence[Question], data: bool) -> list[str]:
    """The questions that answer these words. Without `data`, an estimate is one of the analysis's formulas."""
    owners = [name for word in words if (data or not word.startswith("mle")) and (name := _owner(word, questions))]
    return ["observed"] * (data and any(is_under(word, start) for word in wanted for start in _ON_THE_DATA)) + owners


def _context(words: Sequence[str], earlier: Sequence[Request]) -> list[str]:
    """Once a part has found the ratio, or the errors at any threshold, those after it go on from there."""
    before = {word for one in earlier for word in one.wanted}
    asked_so_far = {*before, *words}
    context = ["llr"] * bool({"llr", "statistic"} & before) + ["roc"] * bool(_OF_ANY_THRESHOLD & asked_so_far)
    context += ["steps"] * (
        "roc" in context and not {"pfa", "pd", "pmiss"} & asked_so_far
    )  # The rates are not answers.
    context += ["laws"] * ("distribution" in words and not _OF_ANY_THRESHOLD & {*words})
    context += ["overlap"] * bool(words and all(word.startswith(("bhattacharyya", "chernoff")) for word in words))
    context += ["pmiss"] * ("pmiss" in words) + ["inverse"] * (list(words) == ["threshold_for"])
    # The threshold stays a free constant until some part asks how it depends on gamma.
    return context + ["free"] * ("roc" in context and "threshold" not in asked_so_far)


def _usual(word: str, questions: Sequence[Question], kind: str) -> str:
    """`neyman_pearson.pd` for `np.power`."""
    if word == "p_value":
        return "glrt.p_value" if kind == "composite" else "observed.p_value"
    first, *rest = word.split(".")
    rest = ["rule"] if rest == ["boundary"] and kind == "binary" else rest
    first = next((one.name for one in questions if first in one.synonyms and not one.owns(first)), first)
    rates = {"power": "pd", "beta": "pmiss", "size": "pfa", "alpha": "pfa"}
    return ".".join([first, *(rates.get(key, key) for key in rest)])


def _owner(word: str, questions: Sequence[Question]) -> str | None:
    """The question that answers a word. None stands for the analysis, which has formulas of its own."""
    first, *rest = word.split(".")
    if first in _SCORES and rest[:1] == ["region"]:
        word = first
    if owners := [one for one in questions if one.owns(word) or word == one.name]:
        starts = {start: one.name for one in owners for start in (*one.prefixes, one.name) if is_under(word, start)}
        return starts[max(starts, key=len)] if starts else owners[0].name
    return next((one.name for one in every_question() if one.owns(word) or word == one.name), None)


def _deciding(words: Sequence[str], problem: ProblemRecord, earlier: Sequence[Request]) -> list[str]:
    """The criteria whose decision on the observation is wanted: those named, or else the last that was worked."""
    if "observed" not in words:
        return [name for name in (*_SCORES, "rule") if f"observed.{name}" in words]
    keys = {"rule": "rule", "neyman_pearson": "false_alarm", "bayes": "costs", "map": "priors"}
    possible = [name for name in (*_SCORES, "rule") if keys.get(name, "observed") in problem.given or name == "map"]
    named = [name for name in possible if any(is_under(word, name) for word in words)]
    worked = [name for one in earlier for name in one.questions if name in possible]
    # A key that the part before did not have is this part's own, and so is meant to decide.
    fresh = [name for name, key in keys.items() for last in earlier[-1:] if key in problem.given - last.given]
    return (
        named or fresh[:1] or worked[-1:] or [name for name, key in keys.items() if key in problem.given][:1] or ["map"]
    )


def _spelt_out(word: str, later: Sequence[str], problem: ProblemRecord) -> list[str]:
    """A whole test is its rule, how well it does and what it says of the data, but for what a later part asks."""
    asked_later = {other.split(".")[1] for other in later if other.startswith(f"{word}.")} - {*_OF_A_RULE}
    if word == "glrt":
        true = any(one.name in problem.values for one in getattr(problem.composite, "unknowns", ()))
        seen = "observed" in problem.given and "p_value" not in asked_later
        return ["glrt.rule", *["glrt.p_value"] * seen, *["glrt.pd"] * (true and not asked_later - {"p_value"})]
    if word not in _SCORES or not problem.hypotheses:
        return [word]
    left = not asked_later & {*_SCORES[word], "pfa", "pd", "pmiss"}
    return [f"{word}.rule", *(f"{word}.{score}" for score in _SCORES[word] if left)]


def refuse_unanswered(word: str, known: Sequence[str], question: Question | None, problem: ProblemRecord) -> None:
    """Refuse a word that names none of the `known` results, unless it may only lack values or a closed form."""
    if word == "distribution" and kind_of(problem) == "binary":
        return  # The working is its answer.
    first, _, last = word.partition(".")
    _refuse_without_its_key(word, question, problem)
    if (
        first == "observed"
        and problem.readings
        and last.partition(".")[0] in (*_SCORES, "posterior", "cost", "distance")
    ):
        return  # Each reading has its own.
    usual = (*_OF_A_RULE, *_SCORES.get(first, ()), "pfa", "pd", "pmiss")
    if first in (*_SCORES, "glrt") and last in usual or word in (*FORMULAS, "mle", "mle_h0", "discriminant"):
        return
    unsettled = problem.missing(problem.values) or not any(is_under(name, first) for name in known)
    named = question is not None and (word == question.name or unsettled)
    if not named and not any(is_under(name, word) for name in known):
        choices = [*dict.fromkeys(name for name in known if not question or question.owns(name))]
        hint = suggestion(word, known, f"It has {', '.join(choices[:30])}.")
        raise InputError(f"ask: this problem has no result named {brief(word)}. {hint}")


def _refuse_without_its_key(word: str, question: Question | None, problem: ProblemRecord) -> None:
    first, _, last = word.partition(".")
    at_a_level = question and question.key == "false_alarm" and last not in ("rule", "p_value") and first != "glrt"
    if at_a_level and problem.false_alarm is None:
        raise InputError(f"ask: {word} needs a level, so give false_alarm too")
    if last == "p_value" and "observed" not in problem.given:
        raise InputError(f"ask: {word} needs the key observed")
