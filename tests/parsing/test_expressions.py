from random import Random

import pytest
import sympy as sp
from sympy import Abs, Rational, exp, log, pi, sqrt

from derive import InputError, Problem
from derive.model import special
from derive.model.aggregates import FiniteSum, SampleMax, SampleMin
from derive.model.special import Q, Qinv
from derive.model.symbols import COMPLEX_DATA, DATA, X, parameter, sequence
from derive.parsing import canonical_name, parse_condition, parse_expression, to_text

a, b, j, k, n, p, t, lam, mu, sigma = map(parameter, ["a", "b", "j", "k", "n", "p", "t", "lambda", "mu_0", "sigma"])
SAMPLES = Problem(h0="N(0, 1)", h1="N(s[k], 1)", samples="n", index="k")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2x + 3(x - 1)", 5 * X - 3),
        ("-x^2", -(X**2)),
        ("2^3^2", 512),
        ("a**-2", a**-2),
        ("a/b/2", a / b / 2),
        ("0.1 + 4e-5 + 1E-4", Rational(10014, 100000)),
        ("2e - 5", 2 * sp.E - 5),
        ("5%", Rational(1, 20)),
        ("1½ + ¾x", Rational(3, 2) + 3 * X / 4),
        ("p(1 - p)^2", p * (1 - p) ** 2),
        ("n(n + 1)/2", n * (n + 1) / 2),
        ("beta(1 - x)", parameter("beta") * (1 - X)),
        ("p^x(1 - p)^(1 - x)", p**X * (1 - p) ** (1 - X)),
        ("exp(x)^2", exp(2 * X)),
        ("2|x| - ||a| - 1|", 2 * Abs(X) - Abs(Abs(a) - 1)),
        ("x!", sp.factorial(X)),
        ("λe^(−λx)", lam * exp(-lam * X)),
        ("σ² × 10⁻³ + e⁻ˣ", sigma**2 / 1000 + exp(-X)),
        ("𝜇₀ + µ0 + mu_0", 3 * mu),
        ("√(2π)σ", sqrt(2 * pi) * sigma),
        (r"$\frac{1}{2\sigma^{2}} \cdot \exp\left[-\mu_{0}\right]$", exp(-mu) / (2 * sigma**2)),
        (r"\ln\frac{a}{b} + \frac12", log(a / b) + Rational(1, 2)),
        (r"Q^{-1}(P_\mathrm{FA})", Qinv(parameter("P_FA"))),
        ("\theta + \beta + \rho", sum(map(parameter, ["theta", "beta", "rho"]))),
        ("Phi(x) + SQRT(a) + log10(100)", Q(-X) + sqrt(a) + 2),
        ("gamma(a) + Γ(b)", sp.gamma(a) + sp.gamma(b)),
        ("E + I + N + Q + S + gamma", sum(map(parameter, ["E", "I", "N", "Q", "S", "gamma"]))),
        ("sigma_x + x_m", parameter("sigma_x") + parameter("x_m")),
        ("Piecewise((1, 0 < x ≤ 1), (0, otherwise))", sp.Piecewise((1, (X > 0) & (X <= 1)), (0, True))),
        ("-∞", -sp.oo),
    ],
)
def test_spellings(text, expected):
    assert parse_expression(text) == expected


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("a/2b", ["a/(2*b)", "(a/2)*b"]),
        ("1/2 x", ["1/(2*x)", "(1/2)*x"]),
        ("a/b(1 - p)", ["a/(b*(1 - p))", "(a/b)*(1 - p)"]),
        ("e^-2x", ["e^(-2*x)", "(e^-2)*x"]),
        ("√2π", ["√(2*π)", "(√2)*π"]),
        ("sin x/2", ["sin(x/2)", "(sin x)/2"]),
        ("Ax", ["A*x", "one parameter"]),
        ("lambda_0x", ["lambda_0*x"]),
        ("xe^(-x)", ["x*e^"]),
        ("gamma*gamma(a)", ["gamma*(a)", "Gamma(a)"]),
        ("|a|x|-1|", ["two ways"]),
    ],
)
def test_what_reads_two_ways_is_refused_with_both_readings(text, readings):
    with pytest.raises(InputError) as refusal:
        parse_expression(text)
    assert all(reading in str(refusal.value) for reading in readings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("(a + b", "never closed"),
        ("a + b)", "closes none"),
        ("a +", "missing at the end"),
        ("|a", r"closing \|"),
        ("a * / b", "not expected"),
        ("1,5", "not a comma"),
        ("1 000", "side by side"),
        ("sqr(2)", "Did you mean sqrt"),
        ("ln", "parentheses"),
        (r"\hat{x}", "LaTeX command"),
        (r"\sqrt[3]{x}", "as a power"),
        ("a.real", "no meaning"),
        ("1/0", "undefined"),
        ("sqrt(-1)", "not a real"),
        ("Qinv(2)", "domain"),
        ("exp(1, 2)", "takes 1 argument"),
        ("9^9^9", "limit"),
        ("10^5000", "limit"),
        ("1e999999999999", "limit"),
        ("(2x)^(10^9)", "limit"),
        ("exp(10^9*ln(2))", "limit"),
        ("exp(exp(exp(100)))", "limit"),
        ("12^0.123456789", "limit"),
        ("100000!", "limit"),
        pytest.param("^".join(["0.5"] * 20), "limit", id="tower"),
        ("binomial(10^9, 10^8)", "limit"),
        pytest.param("9" * 5000, "limit", id="digits"),
        pytest.param("(" * 500 + "1" + ")" * 500, "limit", id="brackets"),
        pytest.param("-" * 1500 + "1", "limit", id="signs"),
        pytest.param("1 + " * 50_000 + "1", "limit", id="length"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_expression(text)


def test_an_error_names_the_key_and_points_at_the_place():
    with pytest.raises(InputError) as refusal:
        parse_expression("σ² + sqr(2)", key="claim")
    message, line, carets = str(refusal.value).splitlines()
    assert message.startswith("claim: ")
    assert line[carets.index("^") :][: carets.count("^")] == "sqr"


def test_names_have_one_spelling():
    assert {canonical_name(name) for name in ["mu0", "mu_0", "μ₀", "μ0", r"\mu_{0}", r"\mu_0"]} == {"mu_0"}
    assert canonical_name("lambda_") == "lambda"


def test_aggregates_run_over_the_samples():
    total = FiniteSum(DATA[k] ** 2, (k, 0, n - 1))
    assert parse_expression("mean(x^2)", SAMPLES) == total / n
    assert parse_expression("sum(x[i]^2)", SAMPLES) == total
    assert parse_condition("max(|x|) >= 2", SAMPLES) == (SampleMax(Abs(DATA[k]), k, n) >= 2)


@pytest.mark.parametrize(
    "formula",
    [
        *(function(*[a + b, a, b, t][-min(function.nargs) :]) for function in special.FUNCTIONS.values()),
        sp.gamma(a) * parameter("gamma") * sp.besseli(0, X) / sp.factorial(X) / sp.binomial(n, X),
        sp.ceiling(t) + sp.floor(-t) + sp.acosh(a) + sp.asin(b) + sp.sign(a) + sp.Max(a, sp.Min(b, 1)),
        FiniteSum(sequence("s")[k] * DATA[k], (k, 0, n - 1)) ** 2 - SampleMin(DATA[k], k, n),
        FiniteSum(p**j * FiniteSum(DATA[k, j], (k, 0, 10**9)), (j, 0, sp.ceiling(t))),
        sp.Piecewise((-sp.oo, (t < 0) | ((a > 1) & sp.Ne(b, 0))), (sp.E, sp.Eq(t, 1)), (sp.oo, True)),
        (-a) ** b + a ** Rational(-3, 2) + Rational(1, 2) ** a + (a**b) ** t + 1 / sqrt(a) + a ** (-b),
    ],
    ids=str,
)
def test_printed_formulas_read_back(formula):
    assert parse_expression(to_text(formula), SAMPLES) == formula


def test_complex_data_reads_back():
    formula = FiniteSum(sp.re(COMPLEX_DATA[k]) + Abs(COMPLEX_DATA[k]) ** 2, (k, 0, n - 1))
    assert parse_expression(to_text(formula), Problem(h0="CN(0, 1)", h1="CN(1, 1)", samples="n")) == formula


def test_random_formulas_read_back_with_the_same_value():
    random = Random(0)

    def build(depth):
        if depth == 0:
            return random.choice([a, b, X, pi, sp.E, Rational(random.choice([-3, -1, 1, 2]), random.randint(1, 3))])
        left, right = build(depth - 1), build(random.randrange(depth))
        shapes = [left + right, left - right, left * right, left / (right**2 + 1), (left**2 + 1) ** sp.atan(right)]
        return random.choice([*shapes, Q(left), Abs(left), -left])

    point = {a: 0.7, b: -1.3, X: 0.4}
    for formula in (build(3) for _ in range(100)):
        assert float(parse_expression(to_text(formula)).xreplace(point)) == pytest.approx(
            float(formula.xreplace(point))
        )


@pytest.mark.parametrize("text", ["t - a", "1 - p", "a*x^2 + b*x + 1", "x*(b - a) + ln(a)", "1 + exp(x)"])
def test_terms_are_printed_in_a_textbooks_order(text):
    assert to_text(parse_expression(text)) == text
