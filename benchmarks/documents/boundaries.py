"""Boundaries between classes: the best class, by the stated laws, must change where the printed equation holds."""

from collections.abc import Callable, Sequence
from itertools import islice, product
from typing import Any

import numpy as np

from benchmarks.documents.events import either_side
from derive.model.problem import put_values


def separates(meanings: Any, margin: Callable[[Any], float], criterion: str, classes: Sequence[int]) -> bool | None:
    """`margin` is one side of the equation less the other, at an observation. No `classes` stands for all of them."""
    problem, laws = meanings.problem, meanings.laws
    among = list(classes or range(len(laws)))
    priors = np.array([1 if criterion == "ml" else put_values(one, meanings.values) for one in problem.priors], float)
    rows = problem.costs if criterion == "bayes" else ()
    costs = np.array([[put_values(one, meanings.values) for one in row] for row in rows], float)

    def best(points: Sequence[Any]) -> Any:
        logs = np.array([np.ravel(law.log_density(np.array(points))) for law in laws]) + np.log(priors)[:, None]
        scores = -costs @ np.exp(logs - logs.max(axis=0)) if criterion == "bayes" else logs
        return scores[among].argmax(axis=0)

    data = [meanings.data[at] for at in np.random.default_rng(0).permutation(len(meanings.data))]
    low, high = ([*islice((x for x in data if (margin(x) > 0) == side), 2)] for side in (False, True))
    crossings = [either_side(margin, *pair, reach=1e-3) for pair in product(low, high)]
    return bool(np.all(np.not_equal(*map(best, zip(*crossings, strict=True))))) if crossings else None
