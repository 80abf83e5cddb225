import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from derive.generated import high_dimensions, learning_densities, logistic_posterior, polynomial_fit
from scipy import integrate, optimize, stats

import derive
from derive.errors import InputError, Unsupported, VerificationError

SINE = {"n": 12, "sigma": 0.3, "a": 0.0, "b": 1.0}


def solved(**keys):
    return derive.solve(derive.Problem(**keys))


@pytest.mark.parametrize("degree", [0, 1, 3, 7])
def test_polynomial_errors_agree_with_simulated_fits(degree):
    generator, points, x = np.random.default_rng(0), (np.arange(12) + 0.5) / 12, (np.arange(400) + 0.5) / 400
    y = np.sin(2 * np.pi * points)[:, None] + 0.3 * generator.standard_normal((12, 10000))
    coefficients = np.polyfit(points, y, degree)
    fits, truth = np.vander(x, degree + 1) @ coefficients, np.sin(2 * np.pi * x)
    training = np.mean((np.vander(points, degree + 1) @ coefficients - y) ** 2)
    test = np.mean((truth[:, None] + 0.3 * generator.standard_normal(fits.shape) - fits) ** 2)
    assert polynomial_fit.predict(x, y[:, 0], degree, **SINE) == pytest.approx(fits[:, 0], abs=1e-9)
    assert polynomial_fit.bias(x, degree, **SINE) == pytest.approx(fits.mean(axis=1) - truth, abs=0.02)
    assert polynomial_fit.variance(x, degree, **SINE) == pytest.approx(fits.var(axis=1), rel=0.05)
    assert polynomial_fit.training_error(degree, **SINE) == pytest.approx(training, rel=0.02)
    assert polynomial_fit.test_error(degree, **SINE) == pytest.approx(test, rel=0.01)


@pytest.mark.parametrize("n", [5, 12, 400])
def test_the_best_degree_has_the_least_test_error(n):
    errors = polynomial_fit.test_error(np.arange(min(n, 12)), **SINE | {"n": n})
    assert polynomial_fit.best_degree(**SINE | {"n": n}) == errors.argmin()


def test_a_kinked_function_on_an_uneven_design():
    values = {"n": 15, "sigma": 0.1, "a": -1, "b": 1, "c": 0.3}
    found = solved(topic="polynomial", function="|x - c|", design="cos(pi*(k + 1/2)/n)", values=values).numbers()
    points = np.cos(np.pi * (np.arange(15) + 0.5) / 15)
    mean = np.polynomial.Polynomial.fit(points, abs(points - 0.3), int(found["best.degree"]))
    bias = integrate.quad(lambda x: (mean(x) - abs(x - 0.3)) ** 2, -1, 1, points=[0.3])[0] / 2
    assert found["best.squared_bias"] == pytest.approx(bias, rel=1e-9)


@pytest.mark.parametrize("size", [1, 2, 39, 40, 1000, 10**6])
def test_high_dimensional_functions_keep_their_digits(size):
    with mp.workdps(30):
        root, width = mp.sqrt(size), 0.5 / size**0.5
        scale = (1 - size / 2) * mp.log(2) - mp.loggamma(size / 2)

        def density(r):
            return mp.exp(scale + (size - 1) * mp.log(r) - r * r / 2)

        span = sorted({max(root + step, 0) for step in (-12, -4, 0, 4, 12)})
        mean = mp.quad(lambda r: r * density(r), span, method="gauss-legendre")
        mass = mp.quad(density, [root * (1 - mp.mpf(width)), root * (1 + mp.mpf(width))])
        expected = [mean, mp.sqrt(size - mean**2), density(mp.mpf(float(root) + 1)), mass, 1 - mass]
        expected.append(1 - (1 - mp.mpf(1e-15)) ** size)
    found = [
        high_dimensions.norm_mean(D=size),
        high_dimensions.norm_sd(D=size),
        high_dimensions.norm_density(float(root) + 1, D=size),
        high_dimensions.shell_mass(D=size, epsilon=width),
        high_dimensions.outside_mass(D=size, epsilon=width),
        high_dimensions.shell_fraction(D=size, epsilon=1e-15),
    ]
    assert found == pytest.approx(list(map(float, expected)), rel=1e-11, abs=0)


def test_high_dimensions_agree_with_simulation():
    generator = np.random.default_rng(0)
    lengths = np.linalg.norm(generator.standard_normal((20000, 50)), axis=1)
    inside = np.mean(abs(lengths / 50**0.5 - 1) <= 0.1)
    assert high_dimensions.shell_mass(D=50, epsilon=0.1) == pytest.approx(inside, abs=0.012)
    radii = np.linalg.norm(generator.uniform(-1, 1, (200000, 5)), axis=1)
    assert high_dimensions.ball_volume(1, D=5) == pytest.approx(32 * np.mean(radii <= 1), rel=0.02)
    assert high_dimensions.shell_fraction(D=5, epsilon=0.1) == pytest.approx(np.mean(radii[radii <= 1] > 0.9), abs=0.01)


def test_the_gaussian_estimates_are_those_of_a_numeric_search():
    x = np.random.default_rng(0).normal(10, 2, (2, 60))
    found = learning_densities.estimate(x)
    for row, sample in enumerate(x):
        best = optimize.minimize(lambda at, rows: -stats.norm.logpdf(rows, *at).sum(), [9, 3], sample, "Nelder-Mead")
        assert [found["mu"][row], found["sigma"][row]] == pytest.approx(best.x, abs=1e-3)
        assert learning_densities.log_likelihood(x, **found)[row] == pytest.approx(-best.fun, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("Exponential(mean=theta)", {"theta": 3}),
        ("U(-c, c)", {"c": 2}),
        ("Laplace(loc=m, scale=s)", {"m": 1, "s": 2}),
        ("Pareto(scale=s, shape=alpha)", {"s": 2, "alpha": 3}),
        ("Poisson(lambda)", {"lambda": 4}),
        ("Binomial(10, p)", {"p": 0.3}),
        ("Beta(theta, 1)", {"theta": 2}),
    ],
)
def test_estimates_from_a_long_sample_are_near_the_truth(model, values):
    found = solved(topic="estimators", model=model, values=values | {"n": 20000}).numbers()
    assert found == pytest.approx({f"{name}_hat": value for name, value in values.items()}, rel=0.04)


def test_the_logistic_weights_agree_with_labelled_draws():
    generator, model = np.random.default_rng(0), {"mu_0": 0, "mu_1": 2, "sigma": 1.5, "p": 0.3}
    y = generator.random(200000) < 0.3
    x = generator.normal(2 * y, 1.5)
    assert logistic_posterior.fit_weights(x, y) == pytest.approx(logistic_posterior.weights(**model), rel=0.02)
    assert logistic_posterior.posterior(1.0, **model) == pytest.approx(y[abs(x - 1) < 0.1].mean(), abs=0.015)


def test_unequal_variances_add_a_square_term():
    found = solved(topic="logistic", h0="N(0, 1)", h1="N(1, 4)", values={"n": 100}).numbers()
    x = np.array([-1.0, 0, 2])
    expected = np.polyfit(x, stats.norm.logpdf(x, 1, 2) - stats.norm.logpdf(x), 2)[::-1]
    assert [found[f"w_{place}"] for place in range(3)] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("example", "right", "wrong"),
    [
        ("learning_densities", "np.sum, x)", "np.sum, x + 0.01)"),
        ("logistic_posterior", "expit(", "expit(-"),
        ("polynomial_fit", "signal - ", "signal + "),
        ("polynomial_fit", "return sigma**2 + ", "return sigma + "),
        ("high_dimensions", "gamma_q(", "gamma_p("),
    ],
)
def test_a_planted_slip_is_caught(monkeypatch, example, right, wrong):
    topic = derive.solve(derive.load(example))
    source = topic.python()
    assert right in source
    monkeypatch.setattr(type(topic.analysis), "python", lambda _: source.replace(right, wrong))
    with pytest.raises(VerificationError):
        derive.solve(derive.load(example))


@pytest.mark.parametrize(
    ("keys", "error", "cause"),
    [
        ({"topic": "clustering"}, InputError, "The topics are"),
        ({"topic": "high_dimensions", "values": {"D": 2.5}}, InputError, "whole"),
        ({"topic": "high_dimensions", "values": {"epsilon": 2}}, InputError, "epsilon < 1"),
        ({"topic": "high_dimensions", "values": {"A": 2}}, InputError, "not 'A'"),
        ({"topic": "polynomial"}, InputError, "function"),
        ({"topic": "polynomial", "function": "ln(x)", "values": SINE}, InputError, "finite"),
        ({"topic": "estimators", "model": "Gamma(shape=a, rate=b)"}, Unsupported, "no closed form"),
        ({"topic": "logistic", "h0": "U(0, 1)", "h1": "U(0, 2)"}, Unsupported, "supports differ"),
    ],
)
def test_refusals_name_the_cause(keys, error, cause):
    with pytest.raises(error, match=cause):
        solved(**keys)


def test_without_values_the_answer_is_symbolic():
    solution = solved(topic="high_dimensions")
    assert solution.numbers() == {}
    assert solution.formulas["shell_fraction"].subs({"D": 3, "epsilon": sp.S.Half}) == sp.Rational(7, 8)
    assert solution.numbers(D=2, epsilon=0.5, L=3, d=4)["unrestricted_parameters"] == 81
