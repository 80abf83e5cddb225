"""The yes or no that a part's question calls for. Where the words leave any doubt, there is none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from derive.documents.comparing import Scores
from derive.documents.results import spelling
from derive.model.parts import Part
from derive.model.steps import Step, step

_QUESTION = re.compile(
    r"(?:^|[.?,;:] +(?:and )?)((?:is|are|do|does|can|would|should|will|was)\b(?:[^?.]|\.\d)*)\?", re.I
)
_DOUBT = re.compile(
    r"\b(not|no|or|fail\w*|never|wrong\w*|\w*correct\w*|also|same|always|and|both|if|had|were)\b|n't",
    re.I,
)
_NULL = r"(H_?\{?0\}?|the null( hypothesis)?)"
_EVIDENCE = re.compile(
    r"(evidence|\b(we|you|one) conclude|data (show|suggest|indicate))\b.*([<>]|\\ne|\b(differ|greater|more|less"
    r"|fewer|higher|lower|larger|smaller|longer|shorter|exceed|above|below"
    r"|increas|decreas|reduc|improv|chang|bias|loaded|associat))",
    re.I,
)
"""Of a departure, which only H1 can state. A claim or a fit may be either hypothesis."""
_REJECTS = re.compile(
    rf"\b(we|you|one|test|it) reject( {_NULL}| at\b|$)|^\w+ {_NULL} (be )?rejected|evidence (against|to reject) {_NULL}"
    r"|^is (the (result|difference)|this|it) (statistically )?significant\b",
    re.I,
)
_CLASS = re.compile(r"(?:H|\\omega)_\{?\d\}?")
_CHOOSES = re.compile(rf"\b(decide|choose|declare|assigned|classified)( to| as| for| in)?( class)? ({_CLASS.pattern})")
_QUANTITIES = {
    "error": r"(probability of |Bayes )?error( rate| probability)?|P_\{?e\}?",
    "risk": r"(Bayes )?risk",
    "pd": r"power|detection probability|probability of detection|P_\{?D\}?",
    "pfa": r"size|false.alarm (probability|rate)|P_\{?FA?\}?|\\alpha",
    "pmiss": r"miss probability|P_\{?M\}?",
}
_BELOW, _ABOVE = r"below|under|(?:less|smaller|lower) than", r"above|exceed|(?:more|greater|larger|higher) than"
_LIMIT = r"(?P<limit>\d*\.?\d+)(?P<percent> ?\\?%)?"
_AGAINST = rf"(?:(?P<below>{_BELOW}|at most)|{_ABOVE}|at least|reach) {_LIMIT}"
_DETECTS = re.compile(r"is (a|the) (target|signal) (declared|detected)( present)?", re.I)
_CHANGES = re.compile(
    r"\w+ (it|(the|your|our) (decision|conclusion|classification|answer)( (?:for|in|of|to) [^a-z]*\w?[^a-z]*)?) change",
    re.I,
)
_REQUEST = re.compile(r"\?|\b(classify|assign|decide|test|repeat|redo|carry|find|compute|give|state|determine)\b", re.I)
"""After one, the working may be for that request, and not for the "if" of a question."""
_STAYS = re.compile(
    r"\w+ ((the|your|our) (decision|conclusion|classification)( still| be| stay| remain)* the same"
    r"|.* still (assigned|classified) (to|as|in) the same (class|way))( as (before|in \(\w\)))?",
    re.I,
)
_AT_A_LEVEL = re.compile(r"( at (the )?\W*(alpha|α)?[\W\d]+(level)?)?", re.I)
_CONDITIONAL = r"\b(when|if|where|provided|probability|tie|as far as)\b"


@dataclass(frozen=True)
class Verdict:
    part: Part
    choice: str


def verdict_of(part: Part, answers: Sequence[str]) -> list[Verdict]:
    """Its one decision on the data, if it has one. `answers` are those that its working states, in lower case."""
    plain = spelling(" ".join(one for one in answers if not re.search(_CONDITIONAL, one)))
    choices = {"h_0" if kept else "h_1" for kept in re.findall(r"(not|failto)?rejecth_0", plain)}
    choices |= {*re.findall(r"(?<!not)decide((?:h|\\omega)_\d)", plain)}
    return [Verdict(part, one) for one in choices if len(choices) == 1]


def reply(part: Part, answers: Sequence[str], scores: Scores, earlier: Sequence[Verdict]) -> Iterator[Step]:
    """From the answers that the working states, or from the number that the part asks for."""
    words = " ".join(part.words.split())
    questions = _QUESTION.findall(words)
    if len(questions) != 1 or part.answer:
        return
    question = questions[0]
    verdicts = verdict_of(part, answers) if _is_at_its_level(question, part.problem.false_alarm) else []
    if changes := _CHANGES.match(question) or _STAYS.fullmatch(question):
        if _AT_A_LEVEL.fullmatch(question, changes.end()) or not _REQUEST.search(words.partition(question)[0]):
            yield from (one for verdict in verdicts for one in _changed(verdict, earlier))
    elif _DOUBT.search(question):
        return
    elif by_number := _by_number(question, scores):
        yield by_number
    else:
        found = {*_by_merit(question, answers, part.problem.rule is not None)}
        found |= {one.choice == asked for one in verdicts if (asked := _asked(question))[:1] == one.choice[:1]}
        yield from (step("yes_or_no", yes=yes) for yes in found if len(found) == 1)


def _changed(verdict: Verdict, earlier: Sequence[Verdict]) -> Iterator[Step]:
    """Against the part that is named, or else against all earlier decisions, if they agree."""
    before = [one for one in earlier if f"({one.part.letter})" in verdict.part.words] or earlier
    keys = ("false_alarm", "priors", "costs", "values", "observed", "summaries", "rule")
    if len({one.choice for one in before}) == 1:
        last = before[-1]
        if any(getattr(last.part.problem, key) != getattr(verdict.part.problem, key) for key in keys):
            yield step("decision_changes", yes=last.choice != verdict.choice, letter=last.part.letter)


def _is_at_its_level(question: str, level: Any) -> bool:
    """Not so with "Test at 5%. Would you reject at 1%?", whose working is for the first."""
    percents = [float(one) / 100 for one in re.findall(r"(\d*\.?\d+) ?\\?%", question)]
    decimals = re.findall(r"0?\.\d+", question) if re.search("level|alpha|α|significan|reject", question) else []
    named = [*percents, *map(float, decimals)]
    return not named or level is not None and level.is_number and any(abs(one - level) < 1e-12 for one in named)


def _by_number(question: str, scores: Scores) -> Step | None:
    for key in scores.keys() & _QUANTITIES.keys():
        subject = rf"(the |its )?({_QUANTITIES[key]})( of (the|this|that) (test|rule|detector)( in \(\w\))?)?"
        subject += "|it|this" * (len(scores) == 1)
        found = re.fullmatch(rf"(is|does) ({subject})( now| then)? {_AGAINST}", question, re.I)
        if key == "pd" and not found:
            found = re.match(
                rf"(can|is) (a )?({subject}) ?(=|of) ?{_LIMIT} (be )?(reached|achieved|met)", question, re.I
            )
        if found:
            number, limit = scores[key][1], float(found["limit"]) / (100 if found["percent"] else 1)
            if abs(number.value - limit) > 1e-3 * limit + number.error:  # The printed figures have to show it.
                yes = (number.value < limit) == bool(found.groupdict().get("below"))
                return step("yes_or_no", yes=yes, number=number, limit=limit)
    return None


def _by_merit(question: str, answers: Sequence[str], ruled: bool) -> Iterator[bool]:
    """Whether a test is most powerful, or uniformly so. `ruled`: whether "it" may be a given rule."""
    for answer in (one for one in answers if not re.search(_CONDITIONAL, one)):
        if re.search(r"\bUMP\b|uniformly most", question):
            one_side = not ruled and not re.search(r"\\ne|≠|!=|two.sided|against|\bfor\b", question)
            yield from [True] * (one_side and "the test is uniformly most powerful" in answer)
            yield from [False] * answer.startswith("no uniformly most powerful test exists")
        elif re.search(r"most powerful|\boptimal\b", question):
            yield from (not one for one in re.findall(r"the rule is (not )?most powerful", answer))


def _asked(question: str) -> str:
    """The decision that would make the answer yes."""
    evidence = _EVIDENCE.search(question) and not re.search("against|reject|claim", question)
    if _REJECTS.search(question) or evidence or _DETECTS.fullmatch(question):
        return "h_1"
    chosen = _CHOOSES.search(question)
    return spelling(chosen[4]).lower() if chosen and len(_CLASS.findall(question)) == 1 else ""
