"""What a part's text asks of a classifier, such as the one class whose posterior it wants."""

import re

from derive.model.parts import Part

_BY_LABEL = re.compile(
    r"(?:P[(\[]|posterior(?: probability)? (?:of|that) (?:class )?)(H|\\omega)_\{?(\d)\}?(?! *[})\]])"
)
_OF_EACH_CLASS = re.compile(r"each|both|two|type|false|miss\b|conditional|given|powerful|\bhit|sensitiv|specific")
_SEVERAL = re.compile(r"\b(posteriors|probabilities|each|both|all|no|not|wrong|incorrect|mistaken|false)\b")


def of_a_classifier(ask: list[str], part: Part) -> list[str]:
    """To classify by distances is to decide too. Bhattacharyya's bound comes first, for Chernoff's to improve on."""
    if "observed.distance" in ask and re.search(
        r"(?:^|[.,] |\b(?:and|to|then|hence) )(classify|assign)\b", part.words, re.IGNORECASE
    ):
        ask = [*ask, "observed"]
    if {"chernoff", "bhattacharyya"} <= {*ask}:
        ask = sorted(ask, key="chernoff".__eq__)
    if _asks_for_one_error(part):
        ask = ["rule.risk" if word == "rule" else word for word in ask]
    return _of_one_class(ask, part)


def _asks_for_one_error(part: Part) -> bool:
    """Whether a classifier is judged by its overall error, which is its risk where there are no costs."""
    problem = part.problem
    plain = problem.notation.get("preset") == "pattern_recognition" and not problem.given & {"costs", "false_alarm"}
    return plain and "error" in part.words and not _OF_EACH_CLASS.search(part.words)


def _of_one_class(ask: list[str], part: Part) -> list[str]:
    """`ask`, with the posterior narrowed to that class."""
    problem = part.problem
    if "observed" not in problem.given or problem.readings or _SEVERAL.search(part.words):
        return ask
    places = _by_label(part) or _by_name(part)
    if len(places) != 1:
        return ask
    own = f"observed.posterior.{places.pop()}"
    return [own if word == "observed.posterior" else word for word in ask] + [own] * ("observed" in ask)


def _by_label(part: Part) -> set[int]:
    """Only where the teacher numbers the classes as the solution will."""
    problem = part.problem
    first = int(problem.notation.get("preset") == "pattern_recognition")
    letter, count = r"\omega" if first else "H", len(problem.hypotheses)
    labels = {int(one) for one in re.findall(rf"{re.escape(letter)}_\{{?(\d)", problem.words)}
    renamed = problem.notation.keys() & {"first_class", "H_0", "H0"}
    if renamed or not labels <= {*range(first, first + count)} or not first and count > 2 and 0 not in labels:
        return set()
    return {int(number) - first for theirs, number in _BY_LABEL.findall(part.words) if theirs == letter}


def _by_name(part: Part) -> set[int]:
    asked = " ".join(re.findall(r"probability (?:that|of) (?!error)[^.?,]*", part.words))
    names = enumerate(part.problem.names or ())
    return {place for place, name in names if re.search(rf"(?<![\w-]){re.escape(name)}\b", asked, re.IGNORECASE)}
