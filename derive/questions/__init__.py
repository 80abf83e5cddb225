"""What can be asked of a problem. Each file here lists its records in `QUESTIONS`, and is found by that alone.

A folder is named for a kind of problem, and is loaded only when one of that kind comes.
"""

import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from derive.errors import InputError, Unsupported
from derive.model.problem import ProblemRecord
from derive.parsing.messages import brief, suggestion
from derive.questions.base import Question


def _listed(package: str, kind: str | None) -> Iterator[Question]:
    for entry in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
        if not entry.ispkg:
            yield from getattr(import_module(entry.name), "QUESTIONS", ())
        elif kind is None or entry.name.endswith(f".{kind}"):
            yield from _listed(entry.name, kind)


@cache
def questions_for(kind: str | None) -> tuple[Question, ...]:
    found = (question for question in _listed(__name__, kind) if kind is None or kind in question.kinds)
    return tuple(sorted(found, key=lambda question: (question.rank, question.name)))


def every_question() -> tuple[Question, ...]:
    return questions_for(None)


def asked(problem: ProblemRecord, kind: str) -> tuple[str, ...]:
    """The names of the questions that a problem asks, in its order; by default, those that it gives data for."""
    if "ask" not in problem.given:
        return tuple(question.name for question in questions_for(kind) if question.is_default(problem))
    return tuple(dict.fromkeys(_named(word, problem, kind).name for word in problem.ask))


def _named(word: str, problem: ProblemRecord, kind: str) -> Question:
    def first(questions: tuple[Question, ...]) -> Question | None:
        return next((question for question in questions if word in (question.name, *question.synonyms)), None)

    if (question := first(questions_for(kind))) is None:
        names = list(dict.fromkeys(question.name for question in questions_for(kind)))
        listed = f"The parts here are {', '.join(names)}."
        if (elsewhere := first(every_question())) is None:
            raise InputError(f"ask: there is no part named {brief(word)}. {suggestion(word, names, listed)}")
        need = "needs exactly two hypotheses" if "binary" in elsewhere.kinds else "is for another kind of problem"
        raise Unsupported(f"ask: {word} {need}. {listed}")
    has_a_p_value = question.key == "false_alarm" and "observed" in problem.given  # That needs no level.
    if question.needs_key and question.key not in problem.given and not has_a_p_value:
        raise InputError(f"ask: the part {question.name} needs the key {question.key}")
    return question
