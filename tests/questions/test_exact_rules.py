"""Given rules whose statistic has a known law, and criteria at the edge of what floats can tell."""

import math

import mpmath as mp
import pytest
from scipy import stats

import derive


def solve(**keys):
    return derive.solve(derive.Problem(**keys))


CAUCHY, UNIFORM = ("Cauchy(0, 1)", "Cauchy(1, 1)"), ("U(0, 1)", "U(1/4, 5/4)")
CIRCULAR = ("CN(0, 1)", "CN(2, 1)")
POWERS = stats.chi2(2).sf(10), stats.ncx2(2, 8).sf(10)
RULES = [
    (CAUCHY, 5, "mean(x) > 1000", stats.cauchy.sf([1000, 999])),
    (CAUCHY, 3, "x[0] + 2 x[2] > 50", stats.cauchy.sf(50, [0, 3], 3)),
    (UNIFORM, 2, "x[0] + x[1] >= 1.8", (0.02, 0.245)),
    (UNIFORM, 3, "sum(x) > 2.5", stats.irwinhall(3).sf([2.5, 1.75])),
    (("Exp(1)", "Exp(1/2)"), 2, "x[0] - x[1] > 3", stats.laplace.sf([3, 1.5])),
    (CIRCULAR, None, "|x|^2 > 5", POWERS),
    (CIRCULAR, None, "|x| > sqrt(5)", POWERS),
    (CIRCULAR, None, "re(x) > 1", stats.norm.sf(1, [0, 2], 0.5**0.5)),
    (CIRCULAR, 4, "max(|x|^2) > 5", [1 - (1 - power) ** 4 for power in POWERS]),
    (CIRCULAR, 4, "|x[0]|^2 + |x[3]|^2 > 9", (stats.chi2(4).sf(18), stats.ncx2(4, 16).sf(18))),
]


@pytest.mark.parametrize(("laws", "n", "rule", "rates"), RULES, ids=[row[2] for row in RULES])
def test_a_rule_with_a_known_law_has_a_formula(laws, n, rule, rates):
    solution = solve(h0=laws[0], h1=laws[1], samples=n, rule=rule)
    assert [solution.numbers()[name] for name in ("rule.pfa", "rule.pd")] == pytest.approx(list(rates), rel=1e-10)
    assert float(solution.formulas["rule.pd"]) == pytest.approx(rates[1], rel=1e-10)


def test_a_rule_on_a_sum_of_uniforms_keeps_its_symbols():
    keys = {"h0": "U(0, 1)", "h1": "U(theta, theta + 1)", "assume": ["0 < theta < 1", "1 < c < 2"]}
    formula = solve(**keys, samples=2, rule="x[0] + x[1] >= c").formulas["rule.pfa"]
    assert float(formula.subs({"c": 1.8, "theta": 0.25})) == pytest.approx(0.02)


def test_the_energy_of_a_short_pulse_is_chi_square():
    keys = {"h0": "CN(0, 1)", "h1": "CN(s[k], 1)", "samples": "n", "index": "k", "values": {"s": [2, 2, 2, 0, 0]}}
    numbers = solve(**keys, rule="sum(|x[k]|^2) > 20").numbers()
    assert numbers["rule.pfa"] == pytest.approx(stats.chi2(10).sf(40), rel=1e-10)
    assert numbers["rule.pd"] == pytest.approx(stats.ncx2(10, 24).sf(40), rel=1e-10)


@pytest.mark.parametrize("level", [1e-7, 1e-9, 1e-10, 1e-14])
def test_a_smooth_peak_of_the_ratio_is_no_tie(level):
    solution = solve(h0=CAUCHY[0], h1=CAUCHY[1], false_alarm=level)
    numbers = solution.numbers()
    assert "withheld" not in solution.method
    assert solution.functions().roc(level) == pytest.approx(level * (3 + 5**0.5) / 2, rel=1e-4, abs=0)
    assert "neyman_pearson.randomisation" not in numbers
    for name in ("neyman_pearson.pd", "unrandomised.pd"):
        assert numbers[name] == pytest.approx(level * (3 + 5**0.5) / 2, rel=1e-7, abs=0)


def test_minimax_balances_rates_that_underflow():
    n = 14000
    root = mp.findroot(lambda t: mp.log(mp.gammainc(n, t) / mp.gammainc(n, 0, t / 2)), (19400, 19410))
    assert solve(h0="Exp(1)", h1="Exp(1/2)", samples=n).numbers()["minimax.threshold"] == pytest.approx(root, rel=1e-11)


def test_minimax_randomises_between_counts_whose_rates_underflow():
    numbers = solve(h0="Poisson(10)", h1="Poisson(4000)", ask=["minimax"]).numbers()
    t, share = int(numbers["minimax.threshold"]), numbers["minimax.randomisation"]

    def mass(rate, k):
        return mp.exp(k * mp.log(rate) - rate - mp.loggamma(k + 1))

    alarm = share * mass(10, t) + mp.fsum(mass(10, k) for k in range(t + 1, t + 50))
    miss = (1 - share) * mass(4000, t) + mp.fsum(mass(4000, k) for k in range(t))
    assert float(alarm / miss) == pytest.approx(1, rel=1e-8)


def test_a_numeric_minimax_threshold_past_underflow_owns_up_to_its_error():
    solution = solve(h0="N([0, 0], diag(1, 1))", h1="N([300, 0], diag(9, 2))", ask=["minimax"])
    # The saddle point of the first component puts the root near ln(1/3), or its mirror image.
    assert solution.errors()["minimax.gamma"] >= math.log(3) + abs(solution.numbers()["minimax.gamma"])
