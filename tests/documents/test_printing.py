"""Formulas look as a textbook sets them, and still mean what they meant, on one line or on several."""

import math
import random
import re

import pytest
import sympy as sp

import derive
from benchmarks.documents.reading import Reader
from derive.documents.breaking import aligned, aligned_width
from derive.documents.digits import decimal
from derive.documents.formula import parse
from derive.documents.notation import notation_of
from derive.documents.printer import TextbookPrinter
from derive.documents.vocabulary import Vocabulary
from derive.errors import InputError
from derive.model.problem import ProblemRecord
from derive.model.results import Estimate
from derive.model.special import Q, Qinv
from derive.parsing import parse_condition, parse_expression

PLAIN = ProblemRecord()


def printed(expr, preset=None, values=None):
    expr = parse_expression(expr) if isinstance(expr, str) else expr
    return TextbookPrinter(notation_of(PLAIN, preset), values).doprint(expr)


def worded(function, *arguments):
    markup = getattr(Vocabulary(PLAIN, notation_of(PLAIN)), function)(*arguments)
    return re.sub("[\ue000\ue001]", "", markup)


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        ("-mu + x", r"x - \mu"),
        ("-p + 1", "1 - p"),
        ("n - 1", "n - 1"),
        ("Q((t - A)/sigma)", r"Q\!\left( \frac{t - A}{\sigma} \right)"),
        ("sqrt(2)*t/2", r"\frac{t}{\sqrt{2}}"),
        ("sqrt(30)*t/15", r"\frac{t}{\sqrt{7.5}}"),
        ("1/(sqrt(2*pi)*sigma)", r"\frac{1}{\sqrt{2 \pi} \, \sigma}"),
        ("ln(a) - ln(b)", r"\ln \frac{a}{b}"),
        ("(gamma + ln(a/b))/(a - b)", r"\frac{\gamma + \ln(a/b)}{a - b}"),
        ("(2*sigma^2*gamma + A^2)/(2*A)", r"\frac{2 \sigma^2 \gamma + A^2}{2 A}"),
        ("mu_0/2 + mu_1/2", r"\frac{\mu_0 + \mu_1}{2}"),
        ("lambda*exp(-lambda*x)", r"\lambda e^{-\lambda x}"),
        ("|mu - x|", r"\lvert x - \mu \rvert"),
        ("SNR*C_10", r"C_{10} \, \mathrm{SNR}"),
        ("snr*x^2", r"\mathrm{snr} \, x^2"),
        ("1.96/sqrt(n)", r"\frac{1.96}{\sqrt{n}}"),
        ("(sqrt(37) - 5)*(sqrt(37) - 1)/12", r"\frac{7 - \sqrt{37}}{2}"),
        ("-2*sigma^2*(rho - 1)", r"2 \sigma^2 (1 - \rho)"),
        ("sqrt(2)*x/sqrt(pi)", r"\sqrt{\frac{2}{\pi}} \, x"),
        ("1 - Q(-1) - Q(3)", "Q(1) - Q(3)"),
        ("GammaQ(2, -ln(a))", r"a (1 - \ln a)"),
        ("ln(729)/2", r"3 \ln 3"),
        ("cos(w)^2", r"\cos^2 w"),
        ("1e-6", "10^{-6}"),
        ("0.3", "0.3"),
        ("1/3", r"\frac{1}{3}"),
    ],
)
def test_textbook_forms(formula, tex):
    assert printed(formula) == tex


def test_a_power_keeps_the_base_that_was_typed():
    tex = derive.solve(derive.Problem(h0="Bernoulli(0.02)", h1="Bernoulli(0.95)")).latex()
    assert "0.02^x" in tex and "0.05^{1 - x}" in tex and "50^" not in tex


def test_cases_do_not_overlap():
    tex = printed("Piecewise((1, t < 0), (1 - t, t < 1), (0, True))")
    assert tex == r"\begin{cases} 1, & t < 0 \\ 1 - t, & 0 \le t < 1 \\ 0, & t \ge 1 \end{cases}"


def test_assumptions_are_chained():
    relations = map(parse_condition, ["a > b", "a > 0", "b > 0", "p > 0", "1 - p > 0", "s > 0"])
    assert worded("conditions", list(relations)) == "a > b > 0, 0 < p < 1 and s > 0"


def test_statistics_writes_phi():
    z, a = sp.symbols("z a")
    assert [printed(expr, "statistics") for expr in (Q(z), 1 - Q(z), Qinv(a))] == [
        r"1 - \Phi(z)",
        r"\Phi(z)",
        "z_{a}",
    ]


def test_a_substituted_negative_is_bracketed():
    values = {"a": sp.Integer(-2), "b": sp.Integer(3), "c": sp.S.One}
    assert printed("b - a + a^2 + c*b", values=values).count("(-2)") == 2
    assert "1 \\cdot" not in printed("a*b*c", values=values)


def test_a_large_matrix_is_elided():
    tex = printed(sp.ImmutableMatrix(40, 40, lambda i, j: i + j))
    assert r"\ddots" in tex and tex.count(r"\\") == 3 and "78" in tex


@pytest.mark.parametrize(
    ("value", "error", "tex"),
    [
        (math.log(2), 0, "0.6931"),
        (1.23456e-6, 0, r"1.235 \times 10^{-6}"),
        (0.25, 0, "0.25"),
        (0.25000004, 0, "0.2500"),
        (1 - 2.7e-7, 0, "0.99999973"),
        (0.123456, 3e-3, "0.12"),
        (12345.678, 0, "12345.7"),
        (-math.inf, 0, r"-\infty"),
    ],
)
def test_significant_figures(value, error, tex):
    assert decimal(value, error) == tex


def test_exact_values_come_before_decimals():
    assert worded("equals", Estimate(math.log(2), exact=sp.log(2))) == r"= \ln 2 \approx 0.6931"
    assert worded("equals", Estimate(0.25, exact=sp.Rational(1, 4))) == r"= \frac{1}{4}"
    assert worded("equals", Estimate(0.0, exact=sp.exp(-1000))) == r"= e^{-1000} \approx 5.076 \times 10^{-435}"
    assert worded("equals", Estimate(0.3, 1e-9)).startswith(r"\approx")
    power = sp.Rational(5, 8) ** sp.Rational(50, 39)
    assert worded("equals", Estimate(float(power), exact=power)) == rf"\approx {0.625 ** (50 / 39):.4f}"


@pytest.mark.parametrize("tex", [r"\input{secret}", "a_{b", "50%", "a$b", "a^", ""])
def test_a_symbol_that_is_not_one_is_refused(tex):
    with pytest.raises(InputError, match="notation"):
        notation_of(PLAIN, {"pfa": tex})


def read_back(tex, point):
    tex = re.sub(r"\\bigg?[lr]|\{\}", "", tex)
    return Reader(point).value(parse(tex))


POINT = {"x": sp.Rational(7, 10), "t": sp.Rational(-5, 4), "a": sp.Rational(2, 3), "b": sp.Integer(3), "c": sp.S.One}


def random_formula(draw, depth):
    if depth == 0:
        numbers = [sp.Rational(draw.randint(-9, 9) or 1, draw.choice([1, 1, 2, 6, 10])), sp.sqrt(draw.choice([2, 6]))]
        return draw.choice([*sp.symbols(list(POINT), real=True), *numbers])
    one, other = random_formula(draw, depth - 1), random_formula(draw, draw.randrange(depth))
    forms = [
        lambda: one + other,
        lambda: one - other,
        lambda: one * other,
        lambda: one / other,
        lambda: one / 2 - other / 2,
        lambda: one ** draw.choice([2, 3, -1, -2]),
        lambda: other * sp.sqrt(1 + one**2),
        lambda: other * sp.exp(one / 8),
        lambda: other * sp.log(1 + one**2),
        lambda: sp.log(2 + one**2) - sp.log(3 + other**2),
        lambda: other * Q(one),
    ]
    return draw.choice(forms)()


def test_random_formulas_keep_their_value():
    draw, point, checked = random.Random(6), {name: float(value) for name, value in POINT.items()}, 0
    for _ in range(150):
        formula = random_formula(draw, draw.choice([2, 3, 4]))
        value = formula.xreplace({symbol: POINT[symbol.name] for symbol in formula.free_symbols}).evalf(20)
        if not value.is_Float or abs(value) > 1e6:
            continue
        tex = printed(formula)
        lines = aligned((f"y = {tex}",), 14.0)[0]
        broken = " ".join(f"{line.left} {line.right}" for line in lines).split("=")[1]
        for written in (
            tex,
            broken,
            printed(formula, {"preset": "statistics", "t": "t"}),
            printed(formula, values=POINT),
        ):
            assert read_back(written, point) == pytest.approx(float(value), rel=1e-4, abs=1e-9), (formula, written)
            assert not re.search(r"[+-] -|(?<![\d.^])1 \\cdot", written), written
        checked += 1
    assert checked > 100


def test_a_long_fraction_is_broken_to_the_width():
    x = sp.Symbol("x", real=True)
    long = sp.expand((x + sp.Symbol("a")) ** 12)
    lines = aligned((rf"L = {printed(sp.log(long / (1 + x)))} = \boxed{{{printed(sp.exp(long))}}}",), 25.0)[0]
    assert len(lines) > 3 and aligned_width(lines) <= 25


@pytest.mark.parametrize(
    ("laws", "words", "formula", "tex"),
    [
        (("Poisson(3)", "Poisson(4.5)"), "3 or 4.5", "9*n/2", "4.5 n"),
        (("Poisson(3)", "Poisson(4.5)"), "3 or 4.5", "x*log(3/2) - 3/2", r"x \ln 1.5 - 1.5"),
        (("Poisson(3)", "Poisson(9/2)"), "3 or 9/2", "9*n/2", r"\frac{9 n}{2}"),
        (("Exponential(rate=1.5)", "Exponential(rate=0.5)"), "1.5 or 0.5", "exp(-x/2)/2", "0.5 e^{-0.5 x}"),
        (("N(1.5, 1)", "N(4, 1)"), "1.5 or 4", "5*x/2 - 55/8", "2.5 x - 6.875"),
        (("N(1.5, 1)", "N(0.5, 1)"), "1.5 or 0.5", "exp(-x^2/2)", "e^{-x^2/2}"),
    ],
)
def test_the_working_is_in_decimals_where_the_laws_were_typed_in_them(laws, words, formula, tex):
    problem = derive.Problem(h0=laws[0], h1=laws[1], statement=f"The parameter is {words}.")
    assert TextbookPrinter(notation_of(problem)).doprint(parse_expression(formula)) == tex


def test_the_words_for_a_picture_hold_no_latex():
    problem = derive.Problem(h0="N(0, 1)", h1="N(1, 1)", samples=9, priors=[0.3, 0.7], ask=["map"])
    assert "![The weighted densities of x bar, " in derive.solve(problem).markdown()
