import numpy as np
import pytest
from scipy import optimize, stats

from derive.errors import InputError
from derive.estimation.univariate import estimate, estimators
from derive.model.families import FAMILIES

TRUTH = {
    "Normal": (3, 4),
    "Exponential": (2,),
    "Gamma": (3, 0.5),
    "Uniform": (-1, 4),
    "Beta": (2, 5),
    "Rayleigh": (3,),
    "Rice": (4, 2),
    "Laplace": (-2, 3),
    "Cauchy": (5, 2),
    "Logistic": (-5, 2),
    "StudentT": (3,),
    "Pareto": (2, 3),
    "Weibull": (1.5, 20),
    "LogNormal": (1, 0.5),
    "ChiSquared": (4,),
    "NoncentralChiSquared": (2, 6),
    "Bernoulli": (0.3,),
    "Binomial": (8, 0.6),
    "Poisson": (4,),
    "Geometric": (0.2,),
    "NegativeBinomial": (3, 0.4),
    "NoncentralT": (6, -2),
    "F": (5, 12),
    "NoncentralF": (4, 12, 6),
    "InverseGamma": (3, 2),
    "Nakagami": (2, 3),
    "Gumbel": (10, 2),
    "Triangular": (1, 2, 5),
    "DiscreteUniform": (-3, 9),
    "Hypergeometric": (60, 15, 12),
}
KNOWN = {"NoncentralF": {"df1": 4}, "Hypergeometric": {"population": 60, "draws": 12}}


def law(family, arguments):
    name, keywords = family.scipy(*arguments)
    return getattr(stats, name)(**keywords)


def log_likelihood(family, arguments, x):
    name, keywords = family.scipy(*map(np.float64, arguments))
    return getattr(getattr(stats, name), "logpmf" if family.discrete else "logpdf")(x, **keywords).sum()


def sample(name, size=301, arguments=None):
    return law(FAMILIES[name], arguments or TRUTH[name]).rvs(size, random_state=1).astype(float)


@pytest.mark.parametrize("name", FAMILIES)
def test_no_neighbour_of_the_estimate_is_likelier(name):
    family, x = FAMILIES[name], sample(name)
    found = np.array(list(estimate(family, x, KNOWN.get(name, {})).values()))
    summit = log_likelihood(family, found, x)
    assert summit >= log_likelihood(family, TRUTH[name], x)
    for place, parameter in enumerate(family.parameters):
        moves = [-1, 1] if parameter in family.whole else found[place] * np.array([-1e-5, 1e-5])
        for move in () if parameter in KNOWN.get(name, ()) else moves:
            assert not log_likelihood(family, found + move * np.eye(len(found))[place], x) > summit


def test_closed_forms_are_found_wherever_textbooks_have_them():
    numeric = {name for name, family in FAMILIES.items() if estimators(family, frozenset()).unsolved}
    shapes = {"Gamma", "Beta", "Rice", "StudentT", "Weibull", "ChiSquared", "NoncentralChiSquared"}
    shapes |= {"NoncentralT", "F", "NoncentralF", "InverseGamma", "Nakagami"}
    assert numeric == shapes | {"Cauchy", "Logistic", "Gumbel", "Triangular"}
    assert not any(estimators(FAMILIES[name], frozenset({"shape"})).unsolved for name in ("Gamma", "Weibull"))


@pytest.mark.parametrize(("shape", "unit"), [(0.2, 1e-9), (3, 1), (5000, 1e9)])
def test_the_numeric_search_works_at_any_scale_and_past_the_pilot_rows(shape, unit):
    x = unit * sample("Gamma", 5000, (shape, 1))
    expected, _, scale = stats.gamma.fit(x, floc=0)
    assert estimate(FAMILIES["Gamma"], x, {}) == pytest.approx({"shape": expected, "rate": 1 / scale}, rel=1e-5)


def test_a_great_offset_costs_no_digits():
    x = sample("Cauchy")
    near, far = (estimate(FAMILIES["Cauchy"], x + offset, {}) for offset in (0, 1e6))
    assert (far["loc"] - 1e6, far["scale"]) == pytest.approx((near["loc"], near["scale"]), rel=1e-5)
    assert estimate(FAMILIES["Normal"], x + 1e9, {})["variance"] == pytest.approx(x.var(), rel=1e-7)


def test_a_known_parameter_is_kept():
    x = sample("Weibull")
    best = optimize.minimize_scalar(lambda s: -log_likelihood(FAMILIES["Weibull"], (2, s), x), bounds=(1, 99)).x
    assert estimate(FAMILIES["Weibull"], x, {"shape": 2}) == pytest.approx({"shape": 2, "scale": best}, rel=1e-5)


def test_a_parameter_may_end_at_zero_where_the_family_allows_it():
    x = sample("Exponential")
    assert estimate(FAMILIES["Rice"], x, {}) == pytest.approx({"nu": 0, "scale": np.sqrt(np.mean(x**2) / 2)})


@pytest.mark.parametrize(
    ("name", "x", "cause"),
    [
        ("Exponential", [1, -2], "-2 is one that"),
        ("LogNormal", [0, 1, 2], "0 is one that"),
        ("Gamma", [0, 1, 2], "0 is one that"),
        ("Beta", [0.2, 1], "1 is one that"),
        ("Pareto", [-1, 2], "-1 is one that"),
        ("Poisson", [1, 2.5], "2.5 is one that"),
        ("NegativeBinomial", [0, 2], "0 is one that"),
        ("Bernoulli", [0, 0], "p = 0"),
        ("Laplace", [3, 3], "every value is 3"),
        ("Gamma", [3, 3], "every value is 3"),
        ("StudentT", [-0.5, 0.1, 0.4], "as df grows"),
        ("Cauchy", [1, 1, 1, 2], "scale shrinks"),
        ("Binomial", [0, 0, 1, 9], "as m grows"),
    ],
)
def test_data_without_an_estimate_is_refused_with_the_cause(name, x, cause):
    with pytest.raises(InputError, match=cause):
        estimate(FAMILIES[name], np.array(x, dtype=float), {})
