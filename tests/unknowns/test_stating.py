"""Problems with unknown parameters as people state them: bad input, summaries, verdicts and documents."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import derive


def solved(**keys):
    return derive.solve(derive.Problem(**keys))


NORMAL = {"model": "N(mu, s^2)", "unknown": ["s"]}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (NORMAL | {"h0": "theta = 0", "samples": 5}, "names no parameter of the model"),
        (NORMAL | {"h0": "mu <= 1", "h1": "mu >= 0", "samples": 5}, "share|overlap"),
        (NORMAL | {"h0": "mu = 0", "observed": [2, 2, 2]}, "no greatest value"),
        (NORMAL | {"h0": "mu = 0", "observed": [2]}, "too few"),
        (NORMAL | {"h0": "mu = 0", "samples": 9, "observed": {"mean(x)": 1}}, r"Give sd\(x\)"),
        ({"model": "N(a + b, 1)", "h0": "a = 0", "unknown": ["b"], "samples": 5}, "cannot be told apart"),
        ({"h0": "N(0, 1)", "h1": "N(a*cos(k + b), 1)", "unknown": ["a", "b"], "samples": 8}, 'index = "k"'),
        ({"model": "Poisson(r)", "h0": "r = 2", "observed": [1, 2.5]}, "whole"),
        ({"model": "Bernoulli(p)", "h0": "p = 2", "samples": 4}, "outside"),
    ],
)
def test_bad_input_is_refused_with_its_cause(keys, cause):
    with pytest.raises(derive.InputError, match=cause):
        solved(**keys).numbers()


def test_summaries_serve_known_hypotheses_too():
    keys = {"h0": "N(0, 4)", "h1": "N(1, 4)", "samples": 9, "false_alarm": 0.05}
    solution = solved(**keys, observed={"mean(x)": 1.2})
    assert solution.numbers()["observed.p_value"] == pytest.approx(stats.norm.sf(1.2 * 3 / 2))
    assert r"\bar{x} = 1.2" in solution.markdown()
    with pytest.raises(derive.InputError, match="do not settle"):
        solved(**keys | {"h1": "N(1, 9)"}, observed={"mean(x)": 1.2}).numbers()
    classes = solved(hypotheses=["N(0, 1)", "N(1, 1)", "N(2, 1)"], samples=4, observed={"sum(x)": 3}).numbers()
    likelihoods = stats.norm.pdf(0.75, [0, 1, 2], 0.5)
    assert classes["observed.posterior.1"] == pytest.approx(likelihoods[1] / np.sum(likelihoods))


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"model": "Poisson(r)", "h0": "r <= 2"}, "uniformly most powerful of its size"),
        ({"model": "Exponential(r)", "h0": "r = 2"}, "no uniformly most powerful test exists"),
        ({"model": "U(0, a)", "h0": "a = 2"}, "no claim"),
        (NORMAL | {"h0": "mu <= 0"}, "no claim"),
    ],
)
def test_uniformity_is_claimed_only_where_the_theorem_holds(keys, verdict):
    solution = solved(**keys, samples=5, false_alarm=0.05, ask=["ump"])
    assert solution.findings(solution.problem.values)["ump"].startswith(verdict)


def test_students_solution_has_each_step_and_number():
    text = derive.solve(derive.load("t_test")).markdown()
    t = 0.06 / 0.08 * 10**0.5
    numbers = f"{t:.4g}", f"{stats.t.isf(0.025, 9):.4g}", f"{2 * stats.t.sf(t, 9):.4g}"
    steps = r"\ell(\mu, \sigma)", r"\hat{\sigma}^2", r"\Lambda", r"\chi^2_{n - 1}", "reject"
    assert [part for part in (*steps, *numbers) if part not in text] == []


def test_a_detector_is_said_to_have_a_constant_false_alarm_rate():
    keys = {"h0": "N(0, s^2)", "h1": "N(a, s^2)", "samples": "n", "false_alarm": 0.01}
    assert "constant false-alarm rate" in solved(**keys, unknown=["a", "s"]).markdown()
    assert "constant false-alarm rate" not in solved(**keys, unknown=["a"]).markdown()


def test_no_two_steps_share_a_name():
    files = (Path(__file__).parents[2] / "templates" / "steps").glob("*.j2")
    names = Counter(name for file in files for name in re.findall(r"macro ([a-zA-Z]\w*)", file.read_text("utf-8")))
    assert [name for name, count in names.items() if count > 1] == []


def test_a_list_may_have_the_thresholds_letter():
    keys = {"model": "N(b*t[k], 1)", "h0": "b = 0", "index": "k", "observed": [1, 3], "values": {"t": [1, 2]}}
    assert derive.solve(derive.Problem(**keys)).numbers()["mle.b"] == pytest.approx(7 / 5)
