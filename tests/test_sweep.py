"""A quick slice of the random sweep, and the problems in it that once went wrong."""

import pytest

from benchmarks.sweep import trial

SLICE = {"continuous": range(24), "discrete": range(30), "samples": range(8), "signals": range(4), "vectors": range(4)}
SLICE["classes"] = range(5)
MENDED = {
    "continuous": [36, 63, 127, 401],
    "discrete": [60, 71],
    "samples": [10, 31, 32, 60],
    "signals": [9],
    "vectors": [36],
}
CASES = [(kind, seed) for table in (SLICE, MENDED) for kind, seeds in table.items() for seed in seeds]


@pytest.mark.parametrize(("kind", "seed"), CASES)
def test_a_random_problem_agrees_with_its_reference(kind, seed):
    outcome = trial(kind, seed)
    assert outcome.verdict == "right", outcome.detail
