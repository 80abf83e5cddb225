import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad
from sympy import stats

from derive import InputError, Problem
from derive.model.symbols import X
from derive.parsing import to_text


def both(law, **keys):
    return Problem(h0=law, h1=law, **keys)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r"H0: X \sim \mathcal{N}(0, 1)", "N(0, 1)"),
        ("x = A + N(0, 4)", "A + N(0, 4)"),
        ("gaussian(mu = 1, std = 3)", "N(1, 9)"),
        ("exp(2)", "Exponential(rate=2)"),
        ("EXPONENTIAL(mean=4)", "Exponential(rate=1/4)"),
        ("Exp(1) + exp(2)", "exp(2) + Exponential(rate=1)"),
        ("binomial(5, 0.5)", "Binomial(m=5, p=1/2)"),
        ("Gamma(2, scale=3)", "Gamma(shape=2, rate=1/3)"),
        ("U[0, 1]", "Uniform(a=0, b=1)"),
        ("χ²(3)", "ChiSquared(df=3)"),
        ("log-normal(mu=0, sigma=2)", "LogNormal(mu=0, sigma=2)"),
        ("Bernoulli(1)", "Table({1: 1})"),
        ("Poisson(0)", "Table({0: 1})"),
        ("Table({2: 0.75, 0: 25%, 1: 0})", "Table({0: 1/4, 2: 3/4})"),
        ("2(1 - U(0, 1))", "2 + (-2)*Uniform(a=0, b=1)"),
        ("Exp(1) - Exp(2)/2", "Exponential(rate=1) + (-1/2)*Exponential(rate=2)"),
        ("A + 2*CN(0, 1) + CN(0, 1)", "CN(A, 5)"),
        ("[1, 2] + N([0, 0], 2*diag(1, 3))", "N([1, 2], [[2, 0], [0, 6]])"),
        ("Mixture([1/4, 0, 3/4], [N(0, 1), N(1, 1), N(2, 1)])", "Mixture([1/4, 3/4], [N(0, 1), N(2, 1)])"),
        ("Independent([Exp(1), N(0, 1)])", "Independent([Exponential(rate=1), N(0, 1)])"),
        ("Density(c*exp(-a*x), 0, oo, normalise=c)", "Density(a*exp(-a*x), 0, oo)"),
        ("Density(x/c, 0, 1, normalize=c)", "Density(2*x, 0, 1)"),
        ("Density(c + x, 0, 1, normalise=c)", "Density(x + 1/2, 0, 1)"),
        ("Mass(c*x, 1, 4, normalise=c)", "Mass(x/10, 1, 4)"),
        ("Density(Piecewise((c, x < 2)), 0, 5, normalise=c)", "Density(Piecewise((1/2, x < 2), (0, True)), 0, 5)"),
    ],
)
def test_distributions_as_people_type_them(typed, meant):
    assert to_text(both(typed).hypotheses[0]) == meant
    assert both(meant).hypotheses == both(typed).hypotheses


@pytest.mark.parametrize(
    ("law", "implied"),
    [
        ("N(m, sigma^2/n)", {"sigma > 0", "n > 0"}),
        ("N(sqrt(E), sigma^2 + sigma_s^2)", {"E > 0", "sigma > 0", "sigma_s > 0"}),
        ("Normal(mean=m, sd=s)", {"s > 0"}),
        ("Uniform(a, b)", {"b > a"}),
        ("Binomial(m, p)", {"m > 0", "p > 0", "p < 1"}),
        ("Table({0: p, 1: q})", {"p > 0", "q > 0", "p + q = 1"}),
        ("a*Exp(1)", {"a != 0"}),
        ("N([0, 0], [[1, rho], [rho, 1]])", {"rho > -1", "rho < 1"}),
        pytest.param(f"N({[0] * 20}, v*{(np.eye(20) + 1).tolist()})", {"v > 0"}, id="a multiple of numbers"),
        ("Density(lambda*exp(-lambda*(x - m)), m, oo)", {"lambda > 0"}),
        ("Density((theta + 1)*x^theta, 0, 1)", {"theta > -1"}),
        ("Density((1 + theta*x/5)/2, -1, 1)", {"theta >= -5", "theta <= 5"}),
        ("Density(exp(-|x - m|/b)/(2b), -oo, oo)", {"b > 0"}),
        ("Density(x^(a - 1)*(1 - x)^(b - 1)/Beta(a, b), 0, 1)", {"a > 0", "b > 0"}),
        ("Mass(p*(1 - p)^x, 0, oo)", {"p > 0", "p < 1"}),
        ("Density(10^6*exp(-10^12*(x - 10^6)^2)/sqrt(pi), -oo, oo)", set()),
        ("Density(1/(pi*sqrt(x*(1 - x))), 0, 1)", set()),
        ("Density(exp(-x)/(1 + exp(-x))^2, -oo, oo)", set()),
        ("Mass(6/(pi*x)^2, 1, oo)", set()),
        ("Mass(binomial(1500, x)/2^1500, 0, 1500)", set()),
    ],
)
def test_implied_assumptions(law, implied):
    assert set(map(to_text, both(law).implied)) == implied


def test_a_density_may_hold_a_known_sequence():
    problem = both("Density(s[k]*exp(-s[k]*x), 0, oo)", samples=2, index="k")
    assert list(map(to_text, problem.implied)) == ["s[k] > 0"]


def test_a_stated_sign_replaces_the_conventional_one():
    assert both("N(a, a^2)", assume="a < 0").implied == ()


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        ("Normal(0, 2)", "variance=2 or sd=2"),
        ("Gamma(2, 3)", "rate=3 or scale=3"),
        ("Poison(2)", "Did you mean Poisson"),
        ("Geom(1/2)", "Did you mean Geometric"),
        ("Exponential(rat=1)", "Did you mean rate"),
        ("Exponential(rate=1, mean=1)", "second time"),
        ("N(0,5, 1)", "not a comma"),
        ("Laplace(loc=0)", "scale is missing"),
        ("3", "a distribution is needed"),
        ("N(0, 1)*N(0, 1)", "only by a number"),
        ("N(x, 1)", "x is the observation"),
        ("N(0, -1)", "must be positive"),
        ("Normal(mean=0, sd=-2)", "must be positive"),
        ("N(oo, 1)", "finite"),
        ("N(1e400, 1)", "too large"),
        ("Uniform(1, 0)", "must be positive"),
        ("Binomial(2.5, 0.5)", "whole number"),
        ("Bernoulli(1.5)", "must be positive"),
        ("Table({0: 0.333, 1: 0.333, 2: 0.333})", "sum to 0.999"),
        ("Table({0: 1.5, 1: -0.5})", "negative"),
        ("Table({0: 0.5, 0: 0.5})", "distinct"),
        ("Mixture([0.5, 0.6], [N(0, 1), N(1, 1)])", "sum to 1.1"),
        ("Mixture([0.5, 0.5], [N(0, 1), Poisson(1)])", "discrete"),
        ("Density(x, 0, 1)", "integrates to 0.5"),
        ("Density(0.3989*exp(-x^2/2), -oo, oo)", "integrates to 0.99989"),
        ("Density(c*x, 0, 1)", "normalise=c"),
        ("Density(2y, 0, 1)", "Write it in x"),
        ("Density(4x - 1, 0, 1)", "negative"),
        ("Density(1 + 1.001*cos(2*pi*x), 0, 1)", "negative at x = 0.5"),
        ("Density(3*sqrt(x)/2, -1, 1)", "not a real number"),
        ("Density(1/x, 1, oo)", "no finite number"),
        ("Density(c/x, 1, oo, normalise=c)", "infinite"),
        ("Mass(1/5, 0, 5)", "sums to 1.2"),
        ("Mass(1/x, 1, oo)", "no finite number"),
        ("N([0, 0], [[1, 2], [2, 1]])", "positive definite"),
        ("N([0, 0], [[1, 1], [1, 1]])", "singular"),
        ("N([0, 0], [[a, 2a], [2a, a]])", "positive definite"),
        ("N([0, 0], [[1, 0.5], [0.4, 1]])", "symmetric"),
        ("N([0, 0, 0], [[1, 0], [0, 1]])", "3 rows"),
        ("N(s[k], 1)", "index"),
    ],
)
def test_impossible_distributions(law, cause):
    with pytest.raises(InputError, match=f"^h0: .*{cause}"):
        both(law)


def test_values_must_give_a_density():
    law = "Density(1 + a*cos(2*pi*x)/9, 0, 1)"
    assert both(law, values={"a": 9}).values == {"a": 9}
    with pytest.raises(InputError, match="negative"):
        both(law, values={"a": 10})


def test_a_constant_with_no_formula_is_found_numerically():
    (law, _) = both("Density(c*exp(-x^4 + |x - 1|), -oo, oo, normalise=c)").hypotheses
    assert quad(sp.lambdify(X, law.formula, "math"), -5, 5, points=[1])[0] == pytest.approx(1, abs=1e-10)
    (law, _) = both("Mass(c/x^2, 1, oo, normalise=c)").hypotheses
    assert float(law.formula.subs(X, 1)) == pytest.approx(6 / np.pi**2, rel=1e-13)


def test_a_large_covariance_keeps_its_digits():
    covariance = np.cov(np.random.default_rng(0).normal(size=(60, 200)))
    (law, _) = both(f"N({[0] * 60}, {covariance.tolist()})").hypotheses
    assert np.array_equal(np.array(law.covariance, dtype=float), covariance)


@pytest.mark.parametrize(
    "variable",
    [
        stats.Normal("v", 1, 3),
        stats.Exponential("v", 2),
        stats.Gamma("v", 2, 3),
        stats.Weibull("v", 2, 3),
        stats.Pareto("v", 1, 3),
        stats.LogNormal("v", 1, 2),
        stats.Laplace("v", 1, 2),
        stats.Logistic("v", 1, 2),
        stats.Cauchy("v", 1, 2),
        stats.Rayleigh("v", 2),
        stats.Uniform("v", 1, 4),
        stats.StudentT("v", 3),
        stats.ChiSquared("v", 3),
        stats.Maxwell("v", 2),
        stats.Poisson("v", 3),
        stats.Geometric("v", sp.Rational(1, 3)),
        stats.Binomial("v", 5, sp.Rational(1, 3)),
    ],
    ids=lambda variable: type(variable.pspace.distribution).__name__,
)
def test_sympy_variables_keep_their_density(variable):
    (law, _) = both(variable).hypotheses
    ours = law.family.density(sp.Integer(2), *law.arguments) if hasattr(law, "family") else law.formula.subs(X, 2)
    assert float(ours) == pytest.approx(float(stats.density(variable)(2)))


def test_sympy_symbols_bring_their_assumptions():
    x, mean, rate = sp.Symbol("x"), sp.Symbol("μ0"), sp.Symbol("r", positive=True)
    density = sp.Piecewise((rate * sp.exp(-rate * x), x >= 0), (0, True))
    problem = Problem(h0=density, h1=mean + 2 * stats.Exponential("w", rate))
    assert to_text(problem.hypotheses[1]) == "mu_0 + 2*Exponential(rate=r)"
    assert list(map(to_text, problem.assume)) == ["r > 0"]
    assert problem.user_symbols == {"x": x, "mu_0": mean, "r": rate}


@pytest.mark.parametrize(
    "item",
    [stats.Normal("v", 0, 1) ** 2, stats.Normal("v", stats.Normal("w", 0, 1), 1), stats.Normal("v", sp.Symbol("e"), 1)],
)
def test_other_sympy_objects_are_refused(item):
    with pytest.raises(InputError):
        both(item)


@pytest.mark.parametrize(("typed", "plain"), [("N_0/2*I", "N_0/2"), ("sigma^2*I", "sigma^2"), ("I", "1")])
def test_i_in_a_covariance_is_the_identity(typed, plain):
    first, second = (Problem(h0=f"N([0, 0], {one})", h1=f"N([1, 2], {one})") for one in (typed, plain))
    assert (first.hypotheses, first.parameters, first.implied) == (second.hypotheses, second.parameters, second.implied)
