"""The teacher's LaTeX, and each course's symbols and tables."""

import math
import random
import re
import warnings

import pytest
import sympy as sp

import derive
from benchmarks.documents.equations import read_back
from benchmarks.documents.reading import Reader
from derive.documents import compile_pdf, render
from derive.documents.formula import parse
from derive.documents.notation import notation_of
from derive.documents.printer import TextbookPrinter
from derive.model import special
from derive.model.steps import Worked
from derive.parsing.latex import ARGUMENTS, SYMBOLS


def question(statement, format="tex", **keys):
    problem = derive.Problem(h0="N(0, 1)", h1="N(A, 1)", statement=statement, **keys)
    return render(Worked(problem, ()), "question", format)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        (r"$f(x | \theta) = \theta x^{\theta - 1}$", r"$f(x | \theta ) = \theta x^{\theta - 1}$"),
        ("$N(150, 20^2)$ and $s = 497.125$", "$N(150, 20^2)$ and $s = 497.125$"),
        ("$H_0: p <= 1/2$ for $X_1, ..., X_10$", r"$H_0: p \le 1/2$ for $X_1, \ldots, X_{10}$"),
        (r"\(\bar x \leq 3\) or $ y^2 $", r"$\bar{x} \le 3$ or $y^2$"),
        (r"$$\frac12 \text{ of 5% }$$", r"\[ \frac{1}{2} \text{ of 5\% } \]"),
        ("$sqrt(2)*A$", r"\sqrt{2}"),
        (r"$5 or $10, US$5 and CA$ 7, 5 $ or 6 $, \$2", r"\$5 or \$10, US\$5 and CA\$ 7, 5 \$ or 6 \$, \$2"),
        ("${{A}}$, {{ A }}, $x - {{A}}$, ${{A}}^2$", "$-1.5$, $-1.5$, $x - (-1.5)$, $(-1.5)^2$"),
    ],
)
def test_mathematics_is_set_as_typed(typed, shown):
    with warnings.catch_warnings(action="error"):
        assert shown.replace(" ", "") in question(typed, values={"A": -1.5}).replace(" ", "")


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        (r"$\input{secret}$", r"\\input is not a known"),
        (r"$x^^5cinput$", r"it holds \^"),
        (r"$\text{\input{secret}}$", r"\\text may hold only"),
        (r"$\frac{a}{b$", "do not balance"),
        (r"$\hat{x}_1_2$", "double script"),
        ("{{B}}", "B has no value"),
    ],
)
def test_anything_else_stays_text_with_a_warning(typed, reason):
    with pytest.warns(UserWarning, match=reason):
        tex = question(typed)
    assert r"\input" not in tex and "^^" not in tex and (r"\$" in tex or r"\{\{B" in tex)


def known_commands():
    return [rf"a \{name} b" for name in sorted(SYMBOLS)] + [rf"\{name}" + "{A}" * n for name, n in ARGUMENTS.items()]


def test_every_known_command_has_a_sign_in_html():
    page = question(" ".join(f"${tex}$" for tex in known_commands()), "html")
    assert page.count("<math") > len(SYMBOLS) and re.findall(r"\\\w+", page) == []


@pytest.mark.latex
def test_whatever_is_accepted_compiles():
    generator = random.Random(1)
    pieces = [*"x2_^'{}()[]|&~%", "{", "}", r"\frac", r"\sqrt", r"\hat", r"\left(", r"\right]", r"\rm", "\\\\", r"\,"]
    pieces += [r"\begin{cases}", r"\end{cases}", r"\text{a_b}", r"\sum", r"\Pr", r"\big", r"\mu", r"\mathbb", r"\boxed"]
    drawn = [" ".join(generator.choices(pieces, k=generator.randint(1, 6))) for _ in range(500)]
    whole = r"\begin{cases} 1 & x > 0 \\ 0 & \text{else} \\ \end{cases}"
    with warnings.catch_warnings(action="ignore"):
        tex = question("\n\n".join(f"${tex}$" for tex in [*known_commands(), whole, *drawn]))
    assert r"\begin{cases} 1" in tex and compile_pdf(tex).startswith(b"%PDF")


@pytest.mark.parametrize("preset", ["engineering", "statistics"])
@pytest.mark.parametrize("law", ["N(0, 1)", "Poisson(1)"])
def test_a_function_from_the_tables_has_its_own_value(preset, law):
    printer = TextbookPrinter(notation_of(derive.Problem(h0=law, h1=law), preset))
    a, z, p = sp.Rational(9, 2), sp.Rational(7, 3), sp.Rational(1, 20)
    formulas = [special.Qinv(p), special.Qinv(1 - p), special.Q(special.Qinv(p) - z), special.BetaI(3, 8, sp.sqrt(p))]
    formulas += [f(shape, z) for f in (special.GammaP, special.GammaQ) for shape in (a, 7)]
    formulas += [3 * f(a, p) for f in (special.GammaPinv, special.GammaQinv)]
    formulas += [f(2, z, 3) for f in (special.MarcumP, special.MarcumQ)]
    for formula in formulas:
        tex = printer.doprint(formula)
        assert r"\Gamma" not in tex and math.isclose(Reader({}).value(parse(tex)), formula.evalf(), rel_tol=1e-9), tex


VOICES = {
    "a mean": (
        {"h0": "N(500, 16)", "h1": "N(497, 16)", "samples": 9, "false_alarm": 0.05, "observed": [498] * 9}
        | {"ask": ["np", "observed"], "notation": "statistics", "statement": r"At the level $\alpha$."},
        [r"\bar{X} \le 497.8", r"\sum_{i=1}^9 X_i", "z_{0.05}", r"\bar{x} = 498", "do not reject $H_0$"],
        r"FA|ROC|equally likely|posterior|k=0|deflection",
    ),
    "a variance": (
        {"h0": "N(0, 4)", "h1": "N(0, 1)", "samples": "n", "false_alarm": "alpha", "values": {"n": 10, "alpha": 0.05}}
        | {"ask": ["np"], "notation": "statistics"},
        [r"\chi^2_{n,\,1 - \alpha}", "$n = 10$"],
        r"Gamma|\\alpha = \\alpha",
    ),
    "energy": (
        {"h0": "N(0, 1)", "h1": "N(0, 4)", "samples": "N", "false_alarm": 0.01, "values": {"N": 9}, "ask": ["np"]},
        [r"Q_{\chi^2_{N}}^{-1}(0.01)", r"\sum_{k=0}^{N - 1}"],
        "Gamma",
    ),
    "two classes": (
        {"h0": "N([3, 6], [[1/2, 0], [0, 2]])", "h1": "N([3, -2], [[2, 0], [0, 2]])", "costs": [[0, 2], [1, 0]]}
        | {"ask": ["bayes"], "notation": "pattern_recognition"},
        [r"P(\omega_2 \mid", r"\lambda_{21}", "x_2 ", r"\boldsymbol{\Sigma}_{2}"],
        r"H_|p_[01]|x_0|C_|omega_0|\}_0|FA",
    ),
    "renamed classes": (
        {"h0": "N(0, 1)", "h1": "N(2, 1)", "priors": [0.7, 0.3], "notation": {"H0": r"\omega_1", "H1": r"\omega_2"}},
        ["p_2", r"\omega_i"],
        "H_|p_0",
    ),
    "three classes": (
        {"hypotheses": ["N(0, 1)", "N(2, 1)", "N(5, 1)"], "priors": [0.5, 0.3, 0.2], "ask": ["map"]}
        | {"notation": {"first_index": 1}},
        ["H_3", "g_{3}"],
        r"H_0|g_\{0|p_0",
    ),
}


@pytest.mark.parametrize("name", VOICES)
def test_each_course_has_its_own_voice(name):
    keys, shown, absent = VOICES[name]
    solution = derive.solve(derive.Problem(**keys))
    tex = render(solution.worked(solution.problem.values, figures=False))
    assert [part for part in shown if part not in tex] == [] and re.findall(absent, tex) == []
    assert not read_back(solution).false


@pytest.mark.parametrize("p", [0.6, 0.9])
def test_a_binomial_tail_is_the_sum_of_its_own_masses(p):
    solution = derive.solve(derive.Problem(h0="Binomial(20, 0.8)", h1=f"Binomial(20, {p})", notation="statistics"))
    assert (r"\sum_{j=0}^c" if p < 0.8 else r"\sum_{j=c}^{20}") in render(solution.worked({}, figures=False))
    assert not read_back(solution).false


def test_an_index_in_a_formula_still_counts_from_zero():
    keys = {"h0": "N(0, 1)", "h1": "N(cos(k), 1)", "samples": 5, "index": "k"}
    assert notation_of(derive.Problem(**keys), "statistics").first_sample == 0
    with pytest.raises(derive.InputError, match="first_index cannot be 1"):
        notation_of(derive.Problem(**keys, notation={"first_index": 1}))
