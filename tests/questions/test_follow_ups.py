"""Given rules, uniformity, target powers and observations, against SciPy and simulation."""

import json

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, stats

import derive

SHIFT = {"h0": "N(0, sigma^2)", "h1": "N(A, sigma^2)"}


def solve(**keys):
    return derive.solve(derive.Problem(**keys))


RULES = [
    ("N(0, 1)", "N(1, 1)", stats.norm(0), stats.norm(1), None, "|x - 1/2| < 1", lambda x: abs(x - 0.5) < 1),
    ("Exp(1)", "Exp(1/2)", stats.expon(), stats.expon(0, 2), 4, "max(x) > 3", lambda x: x.max(-1) > 3),
    ("Exp(1)", "Exp(1/2)", stats.expon(), stats.expon(0, 2), 4, "min(x) >= 1/4", lambda x: x.min(-1) >= 0.25),
    ("N(0, 1)", "N(0, 3)", stats.norm(), stats.norm(0, 3**0.5), 5, "sum(x^2) > 9", lambda x: (x**2).sum(-1) > 9),
    ("Poisson(1)", "Poisson(2)", stats.poisson(1), stats.poisson(2), 3, "mean(x) > 2", lambda x: x.sum(-1) > 6),
    (
        "Poisson(1)",
        "Poisson(2)",
        stats.poisson(1),
        stats.poisson(2),
        None,
        "x = 2 or x > 4",
        lambda x: (x == 2) | (x > 4),
    ),
    ("U(0, 1)", "Beta(2, 1)", stats.uniform(), stats.beta(2, 1), 2, "x[0]*x[1] >= 1/2", lambda x: x.prod(-1) >= 0.5),
    ("N(0, 1)", "N(1, 1)", stats.norm(0), stats.norm(1), 3, "x[0] - 2x[2] > 1", lambda x: x[:, 0] - 2 * x[:, 2] > 1),
    (
        "Cauchy(0, 1)",
        "Laplace(1, 1)",
        stats.cauchy(),
        stats.laplace(1),
        3,
        "sum(|x|) < 4",
        lambda x: abs(x).sum(-1) < 4,
    ),
]


@pytest.mark.parametrize(("h0", "h1", "law0", "law1", "n", "rule", "holds"), RULES, ids=[row[5] for row in RULES])
def test_a_given_rule_agrees_with_simulation(h0, h1, law0, law1, n, rule, holds):
    solution = solve(h0=h0, h1=h1, samples=n, rule=rule)
    found = solution.numbers()
    for name, law in (("pfa", law0), ("pd", law1)):
        share = holds(law.rvs((400_000, n) if n else 400_000, random_state=0)).mean()
        assert found[f"rule.{name}"] == pytest.approx(share, abs=4 * 0.5 / 400_000**0.5)
    assert found["rule.shortfall"] >= 0 and "The given rule" in solution.latex()


def test_a_rule_is_compared_with_the_best_of_its_size():
    found = solve(h0="N(0, 1)", h1="N(1, 1)", rule="|x| > 2").numbers()
    best = stats.norm.sf(stats.norm.isf(2 * stats.norm.sf(2)) - 1)
    assert found["rule.shortfall"] == pytest.approx(best - stats.norm.sf(1) - stats.norm.sf(3))
    assert solve(h0="N(0, 1)", h1="N(1, 1)", rule="x > 2").numbers()["rule.shortfall"] == 0


def test_a_symbolic_rule_has_a_formula():
    formula = solve(h0="Exp(1)", h1="Exp(r)", samples="n", rule="max(x) > c").formulas["rule.pd"]
    assert float(formula.subs({"r": 0.5, "n": 6, "c": 2})) == pytest.approx(1 - stats.expon.cdf(2, 0, 2) ** 6)


@pytest.mark.parametrize(
    ("keys", "exists"),
    [
        (SHIFT | {"assume": ["A > 0"], "samples": "n"}, True),
        (SHIFT | {"assume": ["A <= 0"]}, True),
        (SHIFT, False),
        ({"h0": "Poisson(1)", "h1": "Poisson(r)", "assume": ["r < 1"], "samples": 5}, True),
        ({"h0": "N(0, 1)", "h1": "N(0, v)", "samples": 3}, False),
        ({"h0": "Cauchy(0, 1)", "h1": "Cauchy(m, 1)", "assume": ["m > 0"]}, False),
        ({"h0": "N(0, 1)", "h1": "N(m, 4)", "assume": ["m > 0"]}, False),
        ({"h0": "U(0, 1)", "h1": "U(0, b)", "assume": ["b > 1"], "samples": 4}, True),
        # A two-sided UMP test exists here, by an argument that is beyond the rules.
        ({"h0": "U(0, 1)", "h1": "U(0, b)", "samples": 4}, None),
        ({"h0": "N(0, 1)", "h1": "N(1, 1)"}, None),
    ],
)
def test_uniformity_is_claimed_only_with_proof(keys, exists):
    solution = solve(**keys, false_alarm=0.1, ask=["neyman_pearson", "ump"])
    assert solution.ump().exists is exists
    text = solution.markdown()
    assert ("**uniformly most powerful**" in text, "**no uniformly most" in text) == (exists is True, exists is False)


def test_the_least_sample_size_has_a_formula():
    solution = solve(**SHIFT, samples="n", false_alarm=0.01, power=0.95, values={"A": -0.3, "sigma": 2})
    powers = stats.norm.sf(stats.norm.isf(0.01) - 0.15 * np.sqrt(np.arange(1, 2000)))
    least = 1 + np.argmax(powers >= 0.95)
    assert solution.numbers()["samples_needed"] == least
    assert solution.formulas["samples_needed"].subs({"A": sp.Rational(-3, 10), "sigma": 2}) == least


def test_counts_need_more_samples_without_randomising_and_may_fall_short_again():
    solution = solve(h0="Bernoulli(0.5)", h1="Bernoulli(0.75)", false_alarm=0.05, power=0.85)
    n = np.arange(1, 80)
    edge = stats.binom.isf(0.05, n, 0.5)
    plain = stats.binom.sf(edge, n, 0.75)
    share = (0.05 - stats.binom.sf(edge, n, 0.5)) / stats.binom.pmf(edge, n, 0.5)
    found = solution.numbers()
    assert found["samples_needed"] == n[plain + share * stats.binom.pmf(edge, n, 0.75) >= 0.85][0]
    assert found["unrandomised.samples_needed"] == n[plain >= 0.85][0]
    assert f"missed again at $n = {n[(plain < 0.85) & (n > n[plain >= 0.85][0])][0]}$" in solution.markdown()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"h0": "N(0, 1)", "h1": "N(0, 1)"}, "the same"),
        ({"h0": "N(0, 1)", "h1": "N(1, 1)", "power": 1}, "miss is never impossible"),
        ({"h0": "N(0, 1)", "h1": "N(1, 1)", "false_alarm": 0}, "never detects"),
        ({"h0": "N(0, 1)", "h1": "N(0.5^k, 1)", "index": "k", "samples": 3}, "still 0.312"),
        ({"h0": "N(0, 1)", "h1": "N(s[k], 1)", "index": "k", "samples": "n", "values": {"s": [1, 1]}}, "ends after 2"),
    ],
)
def test_an_unreachable_power_says_why(keys, words):
    solution = solve(**{"false_alarm": 0.05, "power": 0.9} | keys)
    assert words in solution.findings(solution.problem.values)["power"] and "out of reach" in solution.latex()
    with pytest.raises(derive.Unsupported, match=words):
        solution.needed()


def test_certain_detection_can_be_reached_where_supports_differ():
    assert solve(h0="U(0, 2)", h1="U(0, 1)", false_alarm=0.01, power=1).needed() == 7


def test_signal_strength_through_the_api_and_the_command(cli):
    solution = derive.solve(derive.load("envelope_detector"))
    sigma, level = (float(value) for value in (solution.problem.values["sigma"], solution.problem.false_alarm))
    edge = stats.rayleigh.isf(level)
    wanted = sigma * optimize.brentq(lambda a: stats.rice.sf(edge, a) - 0.9, 0.1, 9)
    assert solution.needed("A", power=0.9) == pytest.approx(wanted, 1e-9)
    printed = cli("solve", "envelope_detector", "--power", "0.9", "--find", "A", "--json")
    assert json.loads(printed.out)["numbers"]["strength_needed"] == pytest.approx(wanted, 1e-9)


@pytest.mark.parametrize("start", [-50, -0.01, 0.01, 3, 4000])
def test_the_strength_is_found_from_any_start_on_its_own_side(start):
    found = solve(**SHIFT, values={"A": start, "sigma": 2}).needed("A", power=0.6, false_alarm=0.2)
    assert abs(found) == pytest.approx(2 * (stats.norm.isf(0.2) - stats.norm.isf(0.6))) and found * start > 0


def test_a_strength_beyond_the_assumptions_is_refused():
    with pytest.raises(derive.Unsupported, match="nearest power"):
        solve(**SHIFT, assume=["0 < A < 1"], values={"sigma": 1}).needed("A", power=0.9, false_alarm=0.01)


def test_an_observation_is_classified_by_every_criterion():
    keys = {"h0": "Poisson(1)", "h1": "Poisson(2)", "samples": 3, "observed": [1, 2, 3], "rule": "max(x) >= 4"}
    found = solve(**keys, priors=[0.9, 0.1], costs=[[0, 20], [1, 0]], false_alarm=0.05).numbers()
    ratio = np.prod(stats.poisson.pmf([1, 2, 3], 2) / stats.poisson.pmf([1, 2, 3], 1))
    tie = (0.05 - stats.poisson.sf(6, 3)) / stats.poisson.pmf(6, 3)
    wanted = {"ratio": ratio, "posterior.1": ratio / (9 + ratio), "p_value": stats.poisson.sf(5, 3)}
    wanted |= {"ml": 1, "map": 0, "bayes": 1, "neyman_pearson": tie, "rule": 0}
    assert {name: found[f"observed.{name}"] for name in wanted} == pytest.approx(wanted)


def test_an_impossible_observation_is_refused():
    with pytest.raises(derive.InputError, match="neither hypothesis"):
        solve(h0="Exp(1)", h1="Exp(2)", observed=-1).numbers()


def test_pascals_wager_and_an_undefined_cost():
    assert derive.solve(derive.load("pascals_wager")).numbers()["bayes.risk"] == -np.inf
    undefined = solve(costs=[["inf", "-inf"], [1, 0]])
    assert np.isnan(undefined.numbers()["expected_cost.0"]) and "undefined" in undefined.markdown()
