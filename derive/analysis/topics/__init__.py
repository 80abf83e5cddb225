"""The parts of the lecture that are not tests between hypotheses."""

from importlib import import_module

from derive.analysis.base import Analysis
from derive.errors import InputError
from derive.model.problem import ProblemRecord

TOPICS = {
    "estimators": "Estimators",
    "logistic": "LogisticPosterior",
    "polynomial": "PolynomialFit",
    "high_dimensions": "HighDimensions",
}
"""The module of each topic, and its class there."""


def _topic(problem: ProblemRecord) -> Analysis:
    if problem.topic not in TOPICS:
        raise InputError(f"topic: there is no topic {problem.topic!r}. The topics are: {', '.join(TOPICS)}.")
    return getattr(import_module(f"{__name__}.{problem.topic}"), TOPICS[problem.topic])(problem)


ROUTES = [_topic]
