"""Rules with a free constant, targets, and the test that a search finds. Expected values are from SciPy."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

import derive


def numbers(**keys):
    solution = derive.solve(derive.Problem(**keys))
    assert not solution.answers.refusals(solution.problem.values)
    return solution.numbers()


def plan(p0, p1, level, n):
    """The acceptance number for a level, and its power."""
    most = int(stats.binom.isf(level, n, p0))
    return most, stats.binom.sf(most, n, p1)


@pytest.mark.parametrize("seed", range(2))
def test_a_sampling_plan_is_the_first_that_a_scan_finds(seed):
    p0, gain, level, power = np.random.default_rng(seed).uniform([0.002, 3, 0.02, 0.7], [0.1, 8, 0.1, 0.95]).round(3)
    p1 = round(p0 * gain, 6)
    powers = [plan(p0, p1, level, n)[1] for n in range(1, 700)]
    first = next(n for n, found in enumerate(powers, 1) if found >= power)
    laws = {"h0": f"Bernoulli({p0})", "h1": f"Bernoulli({p1})", "samples": "n"}
    found = numbers(**laws, rule="sum(x) > c", false_alarm=level, power=power)
    assert found["rule.samples_needed"] == found["unrandomised.samples_needed"] == first
    assert [found["design.threshold"], found["design.pd"]] == pytest.approx(plan(p0, p1, level, first))


def test_a_larger_sample_that_falls_short_again_is_named():
    laws = {"h0": "Bernoulli(0.02)", "h1": "Bernoulli(0.09)", "samples": "n"}
    solution = derive.solve(derive.Problem(**laws, rule="sum(x) > c", false_alarm=0.05, power=0.9))
    again = next(n for n in range(87, 200) if plan(0.02, 0.09, 0.05, n)[1] < 0.9)
    assert f"falls short again at {again}" in solution.findings({})["rule_power"]
    assert f"falls short again at $n = {again}$" in solution.markdown()


@pytest.mark.parametrize(
    ("rule", "constant"),
    [("sum(x) > c", 0), ("sum(x) >= c", 1), ("mean(x) >= c", 0.05), ("20 - sum(x) < c", 20), ("sum(x) + c > 0", 0)],
)
def test_the_constant_of_a_count_is_the_one_that_a_reader_would_write(rule, constant):
    found = numbers(h0="Bernoulli(0.002)", h1="Bernoulli(0.1)", samples=20, rule=rule, false_alarm=0.05)
    assert found["rule.constant"] == constant and found["rule.pfa"] == pytest.approx(1 - 0.998**20)


def test_cell_averaging_has_its_formulas_far_in_the_tail():
    laws = {
        f"h{i}": f"Independent([Exponential(mean={mean}), Gamma(N, rate=1)])" for i, mean in enumerate((1, "1 + S"))
    }
    keys = {"assume": ["S > 0"], "false_alarm": 1e-9, "power": 0.9, "find": "S", "values": {"N": 16, "S": 100}}
    solution = derive.solve(derive.Problem(**laws, **keys, rule="x[0] > c*x[1]/N"))
    found, constant = solution.numbers(), stats.f.isf(1e-9, 2, 32)
    needed = constant / stats.f.isf(0.9, 2, 32) - 1
    assert [found["rule.constant"], found["rule.strength_needed"]] == pytest.approx([constant, needed], rel=1e-6)
    assert found["rule.loss"] == pytest.approx(needed / (math.log(1e-9) / math.log(0.9) - 1), rel=1e-6)
    assert {"rule.constant", "rule.pd"} <= solution.formulas.keys()


@pytest.mark.parametrize(("law", "size"), [("Exponential(mean={})", "x"), ("CN(0, {})", "|x|^2")])
def test_m_of_n_sets_its_first_threshold(law, size):
    found = numbers(h0=law.format(1), h1=law.format(9), samples=8, rule=f"sum({size} > c) >= 3", false_alarm=1e-9)
    constant = optimize.brentq(lambda c: stats.binom.logsf(2, 8, math.exp(-c)) - math.log(1e-9), 1, 20, xtol=1e-13)
    assert found["rule.constant"] == pytest.approx(constant, rel=1e-9)
    assert found["rule.pd"] == pytest.approx(stats.binom.sf(2, 8, math.exp(-constant / 9)), rel=1e-9)


def test_a_sign_test_counts_and_decides():
    data = [1, 2, -1, 3, 1, 1, 2, 2, 1, 1]
    found = numbers(h0="N(0, 1)", h1="N(1, 1)", samples=10, rule="sum(x > 0) >= m", false_alarm=0.05, observed=data)
    assert (found["rule.constant"], found["observed.rule"]) == (9, 1)
    assert found["rule.pd"] == pytest.approx(stats.binom.sf(8, 10, stats.norm.cdf(1)))


def test_a_mismatched_filter_has_weights_of_its_own():
    signal, weights = np.array([1, 2, 3, 2]), np.array([1, 1, 2, 0])
    laws = {"h0": "N(0, 1)", "h1": "N(A*s[k], 1)", "assume": ["A > 0"], "samples": 4, "index": "k", "find": "A"}
    values = {"A": 1, "s": signal.tolist(), "w": weights.tolist()}
    found = numbers(**laws, rule="sum(w[k]*x[k]) > c", false_alarm=1e-9, power=0.9, values=values)
    length = np.linalg.norm(weights)
    assert found["rule.constant"] == pytest.approx(length * stats.norm.isf(1e-9))
    assert found["rule.loss"] == pytest.approx(length * np.linalg.norm(signal) / (weights @ signal))


def test_a_fixed_rule_needs_no_level_and_its_mean_follows_the_count():
    found = numbers(h0="N(0, 1)", h1="N(1, 1)", samples=3, rule="mean(x) > 0.7", power=0.95)
    assert found["rule.samples_needed"] == (n := math.ceil((stats.norm.isf(0.05) / 0.3) ** 2))
    assert found["design.pfa"] == pytest.approx(stats.norm.sf(0.7 * n**0.5))


def test_a_target_error_gives_the_count_or_the_signal():
    laws = {"h0": "N(0, 1)", "h1": "N(A, 1)", "assume": ["A > 0"], "target_error": 1e-9}
    assert numbers(**laws, values={"A": 1})["map.samples_needed"] == math.ceil(4 * stats.norm.isf(1e-9) ** 2)
    found = numbers(**laws, find="A", priors=[0.3, 0.7])
    size, t = found["map.strength_needed"], found["design.threshold"]
    assert t == pytest.approx(size / 2 + math.log(3 / 7) / size)
    assert 0.3 * stats.norm.sf(t) + 0.7 * stats.norm.cdf(t - size) == pytest.approx(1e-9, rel=1e-8, abs=0)


def test_a_count_has_an_unrandomised_answer_to_find():
    found = numbers(h0="Poisson(2)", h1="Poisson(b)", assume=["b > 2"], false_alarm=0.05, power=0.9, find="b")
    assert found["design.unrandomised.threshold"] == 6
    assert stats.poisson.sf(5, found["unrandomised.strength_needed"]) == pytest.approx(0.9)


def test_a_level_that_no_constant_meets_is_refused():
    problem = derive.Problem(h0="N(0, 1)", h1="N(1, 1)", rule="x > c or x < 0", false_alarm=0.1)
    assert "no value of its constant" in derive.solve(problem).results()["rule"].withheld


def test_a_gamma_and_an_exponential_add_up_without_cancelling():
    found = numbers(h0="Gamma(10, rate=1)", h1="Gamma(9, rate=1) + Exponential(mean=100)", false_alarm=1e-6)
    t = stats.gamma.isf(1e-6, 10)
    miss = stats.gamma.expect(lambda y: stats.expon.cdf(t - y, scale=100), (9,), ub=t)
    assert found["neyman_pearson.pmiss"] == pytest.approx(miss, rel=1e-7)


def test_a_target_error_among_several_classes():
    levels = {"hypotheses": ["N(-A, 4)", "N(0, 4)", "N(A, 4)"], "assume": ["A > 0"], "target_error": 0.01}
    size = 4 * stats.norm.isf(0.0075)
    assert numbers(**levels, find="A")["map.strength_needed"] == pytest.approx(size)
    assert numbers(**levels, values={"A": 1})["map.samples_needed"] == math.ceil(size**2)
    counts = {"hypotheses": ["Poisson(b)", "Poisson(3b)", "Poisson(9b)"], "priors": [0.5, 0.3, 0.2]}
    rate = numbers(**counts, target_error=0.01, find="b")["map.strength_needed"]
    weighted = stats.poisson.pmf(np.arange(400)[:, None], rate * np.array([1, 3, 9])) * counts["priors"]
    assert 1 - weighted.max(axis=1).sum() == pytest.approx(0.01)


def test_the_energy_to_noise_ratio_that_is_needed():
    laws = {"h0": "N(0, 3)", "h1": "N(A*0.9^k, 3)", "samples": 6, "index": "k", "assume": ["A > 0"]}
    found = numbers(**laws, false_alarm=1e-4, power=0.9, find="A")
    ratio = (stats.norm.isf(1e-4) - stats.norm.isf(0.9)) ** 2
    assert (found["enr_needed"], found["enr_needed_db"]) == pytest.approx((ratio, 10 * math.log10(ratio)))
