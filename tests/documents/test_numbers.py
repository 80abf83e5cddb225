"""Results read as an answer key has them: the exact form, what the tables give, and the figures."""

import re

import pytest
import sympy as sp

from derive.documents.digits import decimal
from derive.documents.notation import notation_of
from derive.documents.vocabulary import Vocabulary
from derive.model.problem import ProblemRecord
from derive.model.results import Estimate
from derive.parsing import parse_expression


def worded(function, value, preset=None):
    words = Vocabulary(ProblemRecord(), notation_of(ProblemRecord(), preset))
    markup = getattr(words, function)(parse_expression(value) if isinstance(value, str) else value)
    return re.sub(r"[\ue000\ue001 ]|\\[,!]|\\left|\\right", "", markup).replace(r"\approx", "≈")


# The figures are those of printed tables of the normal and chi-square laws.
@pytest.mark.parametrize(
    ("formula", "preset", "tex"),
    [
        ("4500 - 12*Qinv(0.05)", "statistics", r"=4500-12z_{0.05}≈4500-12\cdot1.645≈4480.3"),
        ("Qinv(0.05)", "statistics", "=z_{0.05}≈1.645"),
        ("Q(Qinv(0.05) - 9/4)", "statistics", r"=\Phi(2.25-z_{0.05})≈\Phi(0.6051)≈0.7275"),
        ("1 - Q(Qinv(0.05) - 9/4)", "statistics", r"=\Phi(z_{0.05}-2.25)≈1-\Phi(0.6051)≈0.2725"),
        ("8*GammaPinv(5, 0.05)", "statistics", r"=4\chi^2_{10,0.95}≈4\cdot3.940≈15.76"),
        ("Q(Qinv(0.01) - 3)", None, "=1-Q(3-Q^{-1}(0.01))≈1-Q(0.6737)≈0.7497"),
        ("Q(3/2)", None, "=Q(1.5)≈0.06681"),
        ("GammaQ(10, 15*ln(3))", None, r"≈Q_{\chi^2_{20}}(32.96)≈0.03410"),
        ("Q(sqrt(348657)/489)", None, "≈Q(1.208)≈0.1136"),
        ("ln(100000)", None, r"=5\ln10≈11.51"),
        ("10^(3/4)/10", None, "=10^{-0.25}≈0.5623"),
        ("0.05^(1/3)", None, "=0.05^{1/3}≈0.3684"),
        ("614/7735", None, "≈0.07938"),
        ("3/32", None, r"=\frac{3}{32}=0.09375"),
    ],
)
def test_a_result_leads_to_its_number(formula, preset, tex):
    assert worded("equals", formula, preset) == tex


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        ("(a - b)*sqrt(n)/s", r"\frac{\sqrt{n}(a-b)}{s}"),
        ("s^2*(n - 1)/v", r"\frac{(n-1)s^2}{v}"),
        ("A*sqrt(2*n)/sqrt(v)", r"A\sqrt{\frac{2n}{v}}"),
        ("r^(-m)*r^(-n)", "r^{-(m+n)}"),
        ("2*x/3 + 2/3", r"\frac{2(x+1)}{3}"),
        ("5*m/4 - 125/2", r"\frac{5(m-50)}{4}"),
        ("a/(2*b + 2*c)", r"\frac{a}{2(b+c)}"),
        ("-14/(a - 20)", r"\frac{14}{20-a}"),
        ("(2*n/a)^(-n)", r"(\frac{a}{2n})^n"),
        ("6*ln(2) + 6*ln(5)", r"6\ln10"),
        ("s*sqrt(n)/sqrt(2)", r"s\sqrt{\frac{n}{2}}"),
        ("0.01^(1/s)", "0.01^{1/s}"),
        ("sqrt(2)*10^(7/20)", r"\sqrt{2}\cdot10^{0.35}"),
        ("Q(a)^2", "Q^2(a)"),
        ("Q((a + s*Qinv(0.025) - b)/s)", r"Q(Q^{-1}(0.025)+\frac{a-b}{s})"),
        ("0.35*Q(A/(2*s)) + 0.65*Q(A)", r"0.65Q(A)+0.35Q(\frac{A}{2s})"),
    ],
)
def test_formulas_are_set_as_in_a_book(formula, tex):
    assert worded("written", formula) == tex


def test_a_square_has_positive_terms():
    assert worded("written", "(Qinv(1 - b) - Qinv(a))^2", "statistics") == "(z_{a}+z_{b})^2"


def test_numbers_settle_a_minimum():
    least = sp.Min(10, parse_expression("2*GammaPinv(5, 0.05)"), evaluate=False)
    assert worded("equals", least, "statistics") == r"=\chi^2_{10,0.95}≈3.940"


def test_an_exact_decimal_is_not_rounded():
    assert worded("equals", Estimate(4961 / 20)) == "=248.05"
    assert worded("equals", Estimate(0.05000000000000002, 1e-14)) == "=0.05"
    assert worded("equals", Estimate(0.05, 1e-3)) == "≈0.05"
    assert worded("equals", Estimate(1.0)) == "≈1"


def test_a_simulated_number_keeps_two_figures():
    assert decimal(4.37, 0.06) == "4.4"
