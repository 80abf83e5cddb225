"""What can be asked of a problem. Each file here lists its records in `QUESTIONS`, and is found by that alone."""

import pkgutil
from functools import cache
from importlib import import_module

from derive.errors import InputError, Unsupported
from derive.model.problem import ProblemRecord
from derive.parsing.messages import brief, suggestion
from derive.questions.base import Question


@cache
def every_question() -> tuple[Question, ...]:
    files = (import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__))
    found = (question for file in files for question in getattr(file, "QUESTIONS", ()))
    return tuple(sorted(found, key=lambda question: (question.rank, question.name)))


def questions_for(kind: str) -> tuple[Question, ...]:
    return tuple(question for question in every_question() if kind in question.kinds)


def asked(problem: ProblemRecord, kind: str) -> tuple[str, ...]:
    """The names of the questions that a problem asks, in its order; by default, those that it gives data for."""
    if "ask" not in problem.given:
        return tuple(question.name for question in questions_for(kind) if question.is_default(problem))
    return tuple(dict.fromkeys(_named(word, problem, kind).name for word in problem.ask))


def _named(word: str, problem: ProblemRecord, kind: str) -> Question:
    matches = [question for question in every_question() if word in (question.name, *question.synonyms)]
    names = list(dict.fromkeys(question.name for question in questions_for(kind)))
    listed = f"The parts here are {', '.join(names)}."
    if not matches:
        raise InputError(f"ask: there is no part named {brief(word)}. {suggestion(word, names, listed)}")
    question = next((question for question in matches if kind in question.kinds), None)
    if question is None:
        need = "needs exactly two hypotheses" if "binary" in matches[0].kinds else "is for another kind of problem"
        raise Unsupported(f"ask: {word} {need}. {listed}")
    if question.needs_key and question.key not in problem.given:
        raise InputError(f"ask: the part {question.name} needs the key {question.key}")
    return question
