"""The yes or no that a part's question calls for. Where the words leave any doubt, there is none."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from derive.documents.blocks import Block
from derive.documents.comparing import Scores
from derive.documents.results import answers_in, spelling
from derive.model.parts import Part
from derive.model.steps import Step, step

_QUESTION = re.compile(
    r"(?:^|[.?,;:] +(?:and )?)((?:is|are|do|does|can|would|should|will|was)\b(?:[^?.]|\.\d)*)\?", re.I
)
_DOUBT = re.compile(
    r"\b(not|no|or|fail\w*|never|wrong\w*|\w*correct\w*|also|still|same|always|and|both|if|had|were)\b|n't",
    re.I,
)
_NULL = r"(H_?\{?0\}?|the null( hypothesis)?)"
_OF_THE_NULL = re.compile(r"fair|fit|independen|consistent|equal|support|claim|unbiased|follow|\bfor\b|H_?\{?0", re.I)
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


def reply(part: Part, working: Sequence[Block], scores: Scores) -> Iterator[Step]:
    """From the answers that the working states, or from the number that the part asks for."""
    questions = _QUESTION.findall(" ".join(part.words.split()))
    if len(questions) != 1 or _DOUBT.search(question := questions[0]):
        return
    answers = ["".join(run.content for run in answer).lower() for answer in answers_in(working)]
    if by_number := _by_number(question, scores):
        yield by_number
    elif _is_at_its_level(question, part.problem.false_alarm):
        found = {*_by_verdict(question, answers, part.problem.rule is not None)}
        yield from (step("yes_or_no", yes=yes) for yes in found if len(found) == 1)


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


def _by_verdict(question: str, answers: Sequence[str], ruled: bool) -> Iterator[bool]:
    """What each stated answer says to the question. `ruled`: whether "it" may be a given rule."""
    for answer in answers:
        plain = not re.search(r"\b(when|if|provided|probability|tie|as far as)\b", answer)
        if re.search(r"\bUMP\b|uniformly most", question):
            one_side = not ruled and not re.search(r"\\ne|≠|!=|two.sided|against|\bfor\b", question)
            yield from [True] * (plain and one_side and "the test is uniformly most powerful" in answer)
            yield from [False] * answer.startswith("no uniformly most powerful test exists")
        elif re.search(r"most powerful|\boptimal\b", question):
            yield from (not one for one in re.findall(r"the rule is (not )?most powerful", answer * plain))
        elif _REJECTS.search(question) or "evidence" in question and not _OF_THE_NULL.search(question):
            yield from (not one for one in re.findall(r"(not |fail to )?reject h_\{?0", answer * plain))
        elif re.fullmatch(r"is (a|the) (target|signal) (declared|detected)( present)?", question, re.I):
            yield from (one == "1" for one in re.findall(r"(?<!not )decide h_\{?(\d)", answer * plain))
        elif (asked := _CHOOSES.search(question)) and len(_CLASS.findall(question)) == 1:
            label = spelling(asked[4]).lower()
            chosen = re.findall(r"(?<!not )decide ((?:h|\\omega)_\{?\d)", answer * plain)
            yield from (spelling(one) == label for one in chosen if one[0] == label[0])
