"""A numeric result lies within ten times its stated error, where the problem has narrow or far features."""

import pytest
from scipy import integrate, stats

import derive
from benchmarks.sweep.narrow import trial

SLICE = {"line": [31, 57], "line-classes": [0], "plane": [2, 44], "plane-classes": [2, 41], "two-samples": [0]}
SLICE["rules"] = [3]


@pytest.mark.parametrize(("kind", "seed"), [(kind, seed) for kind, seeds in SLICE.items() for seed in seeds])
def test_a_stated_error_holds(kind, seed):
    outcome = trial(kind, seed)
    assert outcome.verdict == "held", outcome.detail


def test_a_level_below_the_error_of_the_rates_gives_no_wrong_threshold():
    outcome = trial("two-samples", 17)
    assert outcome.verdict in ("held", "refused"), outcome.detail


def found(name, **keys):
    solution = derive.solve(derive.Problem(**keys))
    return solution.numbers()[name], solution.errors()[name]


def test_tight_clusters_in_the_plane_are_not_missed():
    clusters = "Mixture([1/2, 1/2], [N([2, 0], diag(1e-4, 1e-4)), N([0, 3], diag(1e-4, 1e-4))])"
    value, error = found("ml.pfa", h0="N([0, 0], diag(1, 1))", h1=clusters)
    # By `benchmarks.sweep.slices`.
    assert abs(value - 1.56852243e-4) <= min(error, 1e-3 * value)


def test_a_rule_far_in_a_long_tail_states_its_error():
    law = stats.t(3)
    keys = {"h0": "StudentT(df=3)", "h1": "1 + StudentT(df=3)", "samples": 2, "rule": "sum(x) > 400"}
    lesser = integrate.quad(lambda x: law.pdf(x) * law.sf(400 - x), -1e4, 200, points=[-50, 0, 50], epsabs=0)[0]
    value, error = found("rule.pfa", **keys)
    assert abs(value - 2 * lesser - law.sf(200) ** 2) <= 10 * error + 1e-8 * value


def test_a_region_that_no_ray_meets_is_not_called_impossible():
    rule = "(x[0] - 1)^2 + (x[0] + x[1] - 2)^2 < 1e-10"
    value, error = found("rule.pfa", h0="N(0, 1)", h1="N(1, 1)", samples=2, rule=rule)
    assert abs(value - 3.14159e-10 * stats.norm.pdf(1) ** 2) <= error
