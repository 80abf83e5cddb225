"""Three classes or more, against SciPy."""

import numpy as np
import pytest
from scipy import integrate, stats

import derive


def solve(**keys):
    return derive.solve(derive.Problem(**keys))


@pytest.mark.parametrize("count", [3, 4, 8])
def test_evenly_spaced_levels_have_a_closed_form(count):
    solution = solve(hypotheses=[f"N({place}*d, s^2)" for place in range(count)], assume=["d > 0"])
    wanted = 2 * (count - 1) / count * stats.norm.sf(3 / (2 * 2))
    assert float(solution.formulas["map.error"].subs({"d": 3, "s": 2})) == pytest.approx(wanted)
    assert solution.numbers(d=3, s=2)["map.error"] == pytest.approx(wanted)


def test_the_least_risk_with_a_reject_action_is_the_integral_of_the_least_cost():
    laws, priors = [stats.norm(-1), stats.laplace(1, 0.5), stats.cauchy(3)], np.array([0.5, 0.3, 0.2])
    costs = np.array([[0, 1, 4], [2, 0, 1], [1, 3, 0], [0.4, 0.4, 0.4]])
    texts = ["N(-1, 1)", "Laplace(1, 0.5)", "Cauchy(3, 1)"]
    solution = solve(hypotheses=texts, priors=priors.tolist(), costs=costs.tolist(), observed=0.1)

    def weighed(x):
        return costs * priors @ [law.pdf(x) for law in laws]

    x = np.tan(np.linspace(-1.57, 1.57, 400_001))
    found = solution.numbers()
    assert found["bayes.risk"] == pytest.approx(integrate.trapezoid(weighed(x).min(0), x), rel=1e-6)
    assert found["observed.bayes"] == weighed(0.1).argmin()
    assert (solution.functions().decide(x[::4000]) == weighed(x[::4000]).argmin(0)).all()


def test_a_thin_region_is_within_its_error_estimate():
    laws = [
        "Independent([N(0, 1), N(0, 1)])",
        "Independent([U(0.3, 0.32), N(0, 1)])",
        "Independent([U(50, 51), N(0, 1)])",
    ]
    solution = solve(hypotheses=laws)
    found, error = solution.numbers()["confusion.1.0"], solution.errors()["confusion.1.0"]
    assert abs(found - (stats.norm.cdf(0.32) - stats.norm.cdf(0.3))) <= 2 * error + 1e-12 and error < 1e-3


def test_a_large_numeric_covariance():
    random = np.random.default_rng(0)
    root, mean = random.normal(size=(200, 200)), random.normal(size=200).round(2) / 10
    covariance = (root @ root.T / 200 + np.eye(200)).round(4)
    found = solve(
        h0=f"N({[0] * 200}, {covariance.tolist()})", h1=f"N({mean.tolist()}, {covariance.tolist()})"
    ).numbers()
    assert found["ml.pfa"] == pytest.approx(stats.norm.sf(np.sqrt(mean @ np.linalg.solve(covariance, mean)) / 2))
