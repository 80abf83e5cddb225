"""The parts of the lecture that are not tests between hypotheses."""

from importlib import import_module
from typing import TYPE_CHECKING

from derive.errors import InputError
from derive.model.problem import ProblemRecord

if TYPE_CHECKING:
    from derive.topics.base import Topic

TOPICS = {
    "estimators": "Estimators",
    "logistic": "LogisticPosterior",
    "polynomial": "PolynomialFit",
    "high_dimensions": "HighDimensions",
}
"""The module of each topic, and its class there."""


def solve_topic(problem: ProblemRecord) -> "Topic":
    """The topic, derived and verified."""
    if problem.topic not in TOPICS:
        raise InputError(f"topic: there is no topic {problem.topic!r}. The topics are: {', '.join(TOPICS)}.")
    topic = getattr(import_module(f"{__name__}.{problem.topic}"), TOPICS[problem.topic])(problem)
    topic.method["verification"] = topic.verify(problem.values if topic.settles(problem.values) else None)
    return topic
