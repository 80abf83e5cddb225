"""Separate readings, each classified by itself. One that lacks some features is judged by the law of the rest."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from derive.errors import Unsupported
from derive.model.distributions import Distribution, GaussianVector, Independent, Mixture
from derive.model.problem import ProblemRecord


def marginal(law: Distribution, kept: list[int]) -> Distribution:
    """The law of some of a vector's components."""
    match law:
        case GaussianVector(mean, covariance):
            return GaussianVector(
                tuple(mean[i] for i in kept), tuple(tuple(covariance[i][j] for j in kept) for i in kept)
            )
        case Independent(parts):
            return Independent(tuple(parts[i] for i in kept))
        case Mixture(weights, parts):
            return Mixture(weights, tuple(marginal(part, kept) for part in parts))
    raise Unsupported("observed: a feature may be missing only from a normal vector or from independent components")


def scored(problem: ProblemRecord, laws_of: Callable[[ProblemRecord], Any]) -> Iterator[tuple[str, Any]]:
    """For each reading: the prefix of its results, and its log-likelihoods by the laws that `laws_of` builds."""
    built: dict[tuple[int, ...], Any] = {}
    for number, reading in enumerate(problem.readings):
        kept = [place for place, entry in enumerate(reading) if entry is not None] if isinstance(reading, tuple) else []
        if tuple(kept) not in built:
            whole = not kept or None not in reading
            laws = problem.hypotheses if whole else tuple(marginal(law, kept) for law in problem.hypotheses)
            built[tuple(kept)] = laws_of(replace(problem, hypotheses=laws))
        x = np.array(
            [[reading[place] for place in kept] if kept else reading],
            complex if problem.hypotheses[0].complex else float,
        )
        with np.errstate(all="ignore"):
            scores = np.array([np.ravel(law.log_density(x))[0] for law in built[tuple(kept)]])
        yield "observed" + f".{number}" * (len(problem.readings) > 1), scores
