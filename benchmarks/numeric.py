"""A ROC of 1,000 points where there is no closed form, with the law of the ratio still to be found."""

import time
from collections.abc import Sequence

import numpy as np

import derive
from benchmarks.subjects import Subject
from benchmarks.tables import Table
from benchmarks.timing import duration

PROBLEMS = {
    "Normal against logistic": {"h0": "N(0, 1)", "h1": "Logistic(a, 1)"},
    "Normal against a mixture": {"h0": "N(0, 1)", "h1": "Mixture([0.3, 0.7], [N(-2, 1), Laplace(a, 1)])"},
    "Rice against gamma": {"h0": "Rice(a, 1)", "h1": "Gamma(3, scale=a)"},
    "A shift in Laplace noise, 10 samples": {"h0": "Laplace(0, 1)", "h1": "Laplace(a/2, 1)", "samples": 10},
    "A shift in Cauchy noise, 20 samples": {"h0": "Cauchy(0, 1)", "h1": "Cauchy(a/2, 1)", "samples": 20},
    "Unequal covariances": {"h0": "N([0, 0], [[1, 0], [0, 2]])", "h1": "N([a, 0], [[3, 1], [1, 1]])"},
    "A mixture of vectors": {
        "h0": "N([0, 0], [[1, 0], [0, 1]])",
        "h1": "Mixture([0.5, 0.5], [N([a, 0], [[1, 0], [0, 1]]), N([0, 2], [[2, 0], [0, 1]])])",
    },
}


def measure(only: Sequence[str] = ()) -> list[Table]:
    rows, levels = [], np.linspace(0, 1, 1000)
    for name, keys in PROBLEMS.items():
        module, times = Subject.of(derive.Problem(**keys, assume=["a > 0"])).module, []
        for value in (1.0, 1.1, 1.2):  # A module remembers the law at each value, so none is used twice.
            start = time.perf_counter()
            module.roc(levels, a=value)
            times.append(time.perf_counter() - start)
        rows.append([name, duration(min(times))])
    return [Table("numeric", ["Problem", "Time"], rows)]
