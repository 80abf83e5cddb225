"""What a solution displays is true as printed, at the problem's values."""

import re
from functools import cache

import pytest
import sympy as sp

import derive
from benchmarks.documents.equations import read_back
from derive.documents.notation import notation_of
from derive.documents.printer import TextbookPrinter
from derive.examples import names

OTHERS = {
    "weighted densities": {"h0": "N(150, 400)", "h1": "N(180, 100)", "priors": ["2/3", "1/3"], "observed": 175},
    "cleared denominators": {"h0": "Cauchy(a, b)", "h1": "Cauchy(c, b)", "assume": ["c > a"]},
    "a count": {"h0": "Poisson(2)", "h1": "Poisson(6)", "priors": [0.7, 0.3], "observed": 4},
    "a table": {"h0": "Bernoulli(0.02)", "h1": "Bernoulli(0.95)", "priors": [0.9, 0.1], "observed": 1},
    "a curved boundary": {"h0": "N([3, 6], [[1/2, 0], [0, 2]])", "h1": "N([3, -2], [[2, 0], [0, 2]])"},
    "one case": {"h0": "N(a, 4)", "h1": "N(b, 4)", "samples": 9, "priors": [0.8, 0.2], "values": {"a": 3, "b": 1}},
    "a shifted law": {"h0": "N(0, 4)", "h1": "3 + N(0, 4)"},
    "a small count": {"h0": "Binomial(m, 1/4)", "h1": "Binomial(m, 3/4)", "values": {"m": 5}, "ask": ["roc", "ml"]},
    "components": {"h0": "Independent([Exp(1), Exp(1)])", "h1": "Independent([Exp(1/3), Exp(1)])"},
    "many samples": {"h0": "Exp(1)", "h1": "Exp(0.999)", "samples": 10**4, "false_alarm": 0.05, "ask": ["np"]},
    "a rejection": {"h0": "N(0, 1)", "h1": "N(2, 1)", "costs": [[0, 1], [1, 0], [0.2, 0.2]], "ask": ["bayes"]},
    "a slope": {"h0": "Cauchy(0, 1)", "h1": "N(0, 1/2)", "ask": ["roc"]},
    "a minimum": {"h0": "Exp(2)", "h1": "1 + Exp(2)", "samples": 3, "false_alarm": 0.05, "ask": ["np", "roc"]},
    "moments": {"h0": "Bernoulli(0.2)", "h1": "Bernoulli(0.4)", "samples": 40, "false_alarm": 0.05, "ask": ["clt"]},
    "three classes": {"hypotheses": [f"N({mean}, [[2, 1], [1, 2]])" for mean in ([0, 0], [3, 1], [1, 4])]},
    "a rate": {
        "model": "Exp(lambda)",
        "h0": "lambda = 2",
        "h1": "lambda != 2",
        "false_alarm": 0.1,
        "observed": [0.3, 1.2, 0.8, 2.1, 0.6],
        "ask": ["glrt", "equal_tails", "ump"],
    },
    "minimax": {"h0": "Density(2/3*(x + 1), 0, 1)", "h1": "Uniform(0, 1)", "ask": ["minimax"]},
    "a change of variable": {
        "h0": "Uniform(0, 1)",
        "h1": "Beta(3, 1)",
        "samples": 4,
        "false_alarm": 0.05,
        "ask": ["np"],
    },
}


@cache
def solved(name):
    if name not in OTHERS:
        return derive.solve(derive.load(name))
    ask = ["map", "observed"][: 1 + ("observed" in OTHERS[name])]
    return derive.solve(derive.Problem(**{"ask": ask} | OTHERS[name]))


@pytest.mark.parametrize("name", [*names(), *OTHERS])
def test_every_display_is_true(name):
    report = read_back(solved(name))
    assert not report.false
    problem = solved(name).problem
    if problem.composite:
        assert report.true
    elif len(problem.hypotheses) == 2 and not (problem.topic or problem.hypotheses[0].dimension):
        assert report.true > 5 * len(report.unread)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("two_exponentials", r"\boxed{e^{-\lambda_0 t}}", r"\boxed{e^{-\lambda_1 t}}"),
        ("two_exponentials", r"x \ge 0.6931", r"x \ge 0.8931"),
        ("two_exponentials", r"x \ge \frac", r"x \le \frac"),
        ("weighted densities", "35700", "35600"),
        ("weighted densities", r"\boxed{0.1582}", r"\boxed{0.1584}"),
        ("a count", r"\text{ when } x \ge 5", r"\text{ when } x \ge 4"),
        ("minimax", "= 1 - t", "= t"),
        ("two_exponentials", r"P(x \ge t", r"P(x \le t"),
        ("a curved boundary", r"\boldsymbol{\Sigma}_1^{-1}", r"\boldsymbol{\Sigma}_1"),
        ("a shifted law", r"\mathcal{N}(3, 4)", r"\mathcal{N}(3, 5)"),
        ("a small count", r"(t + 1)}{2}", r"(t + 2)}{2}"),
        ("components", r"\frac{1}{3} e^{-x/3}", r"\frac{1}{2} e^{-x/2}"),
        ("many samples", "0.999 e^{-0.999 x}", "0.99 e^{-0.99 x}"),
        ("many samples", r"x_k \ge 1016", r"x_k \ge 1017"),
        ("a change of variable", "3 e^{3 y}", "3 e^{2 y}"),
        ("moments", r"H_1] = 0.4", r"H_1] = 0.6"),
        ("moments", r"H_0) = 0.16", r"H_0) = 0.2"),
        ("a rejection", r"x) = P(H_1", r"x) = P(H_0"),
        ("a slope", r"-\frac{2 x^2", r"-\frac{3 x^2"),
        ("a minimum", "H_j)^{3}", "H_j)^{2}"),
        ("three classes", "x_1 = 7", "x_1 = 7.1"),
        ("three classes", "H_0, H_2", "H_0, H_1"),
        ("a rate", r"\lambda^5 \,", r"\lambda^4 \,"),
        ("a rate", r"= 5 \ln \lambda -", r"= 1 + 5 \ln \lambda -"),
        ("a rate", r"\frac{5}{\lambda} -", r"\frac{4}{\lambda} -"),
        ("a rate", r"\frac{\sup_{H_0} L}{\sup L}", r"\frac{\sup L}{\sup_{H_0} L}"),
        ("a rate", r"\frac{2 - \lambda}{4}", r"\frac{2 - \lambda}{2}"),
        ("a rate", r"T \le c_1 \text{ or } T \ge c_2", r"T \ge c_1 \text{ or } T \le c_2"),
        ("a rate", r"T \le 4.258", r"T \le 4.858"),
        ("a rate", r"T \ge 19.45", r"T \ge 18.31"),
        ("a rate", r"0.05} \approx 18.31", r"0.025} \approx 20.48"),
        ("regression_slope", r"- \frac{n}{\sigma}", r"- \frac{n}{2 \sigma}"),
        ("regression_slope", r"\pm 0.292", r"\pm 0.296"),
        ("regression_slope", r"\hat{\sigma}^2 = \frac{1}{n}", r"\hat{\sigma}^2 = \frac{1}{n - 1}"),
        ("regression_slope", r"\frac{n}{2} \ln", r"\frac{n}{3} \ln"),
        ("regression_slope", "{n - 2} \\right)", "{n - 1} \\right)"),
    ],
)
def test_a_planted_fault_is_found(name, right, wrong):
    assert read_back(solved(name), lambda tex: tex.replace(right, wrong)).false


@pytest.mark.parametrize(
    ("name", "shown", "absent"),
    [
        ("weighted densities", [r"x^2 - 380 x + 35700 \le 0", r"170 \le x \le 210", "Q(1) - Q(3)"], r"\\gamma|ROC"),
        ("cleared denominators", [r"x \ge \frac{a + c}{2}"], r"\\gamma|cases"),
        ("a count", [r"\rceil = 5", r"x \ge 5"], "ROC"),
        ("a table", ["$0.018$ & $0.095$", "x = 1"], r"\\ln"),
        ("a curved boundary", ["0.1875 x_0^2 - 1.125 x_0 + 3.514"], "no closed form"),
        ("one case", ["we work out that case"], "Case"),
        ("minimax", [r"\frac{t (t + 2)}{3} = 1 - t", r"\frac{7 - \sqrt{37}}{2}"], "ROC"),
        ("a change of variable", ["3 e^{3 y}"], r"\\gamma"),
    ],
)
def test_one_criterion_takes_the_short_way(name, shown, absent):
    tex = solved(name).latex()
    assert [part for part in shown if part not in tex] == [] and not re.search(absent, tex)


def test_a_repeated_sum_is_named_once():
    problem = derive.Problem(h0="N(0, 1)", h1="N(A*cos(w*k), 1)", samples="N", index="k", assume=["A > 0"])
    tex = derive.solve(problem).latex()
    assert r"\mathcal{E}" in tex and tex.count(r"\sum_{k=0}^{N - 1} \cos^2") == 2


def test_a_tie_is_called_one():
    laws = ["N([0, 0], [[1, 0], [0, 1]])", "N([3, 0], [[1, 0], [0, 1]])", "N([0, 3], [[1, 0], [0, 1]])"]
    classes = derive.solve(derive.Problem(hypotheses=laws, observed=[1.5, 1.5]))
    assert " tie}" in derive.documents.render(classes.worked({}, figures=False))
    assert "is a tie" in derive.solve(derive.Problem(h0="N(0, 1)", h1="N(2, 1)", observed=1)).latex()


@pytest.mark.parametrize("name", ["weighted densities", "fish", "matched_filter", "three_levels"])
def test_slides_are_made_as_slides(name):
    frames = re.findall(r"\\frametitle\{(.*?)\}\n(.*?)\\end\{frame\}", solved(name).latex("slides"), re.DOTALL)
    assert frames[-1][0] == "Summary" and r"\item" in frames[-1][1]
    assert any(r"\column" in body for _, body in frames[1:])
    for title, body in frames:
        text = re.sub(r"\\begin\{columns\}.*\n.*\n", "", body)
        assert "continued" not in title and not text[0].islower() and not text.startswith(r"\[ \boxed")


@pytest.mark.parametrize(
    ("stated", "shown"),
    [
        ({"h0": "Binomial(400, 0.5)", "h1": "Binomial(400, 0.6)"}, r"0.5^{400} \binom{400}{x}"),
        ({"h0": "ChiSquared(200)", "h1": "2*ChiSquared(200)"}, r"2^{100} \cdot 99!"),
        # scipy.stats.gamma.isf(0.05, 1e8) is 100016449.1.
        ({"h0": "Exp(1)", "h1": "Exp(0.9999)", "samples": 10**8}, r"x_k \ge 1.000164"),
    ],
)
def test_large_numbers_keep_their_meaning(stated, shown):
    solution = derive.solve(derive.Problem(**stated, false_alarm=0.05, ask=["np", "roc"]))
    assert shown in solution.latex() and not read_back(solution).false


def test_a_power_is_not_multiplied_out_of_its_bracket():
    c = sp.Symbol("c", positive=True)
    printer = TextbookPrinter(notation_of(solved("a count").problem))
    assert printer.doprint(8**8 / (c + 8) ** 8) == r"\frac{1}{(1 + c/8)^8}"
