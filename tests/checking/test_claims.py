"""The lecture's misprints are rejected, their corrections pass in any form, and so do our own formulas."""

import json
from functools import cache

import pytest

import derive
from derive.cli.answer import as_json
from derive.examples import names

COSTS = {"priors": ["p_0", "p_1"], "costs": [["C_00", "C_01"], ["C_10", "C_11"]]}
PROBLEMS = {
    "shift": {"h0": "N(0, sigma^2)", "h1": "N(A, sigma^2)", "assume": ["A > 0"]},
    "costs": {"h0": "N(0, sigma^2)", "h1": "N(A, sigma^2)", "assume": ["A > 0"], **COSTS},
    "rates": {"h0": "Exp(lambda_0)", "h1": "Exp(lambda_1)", "assume": ["lambda_0 > lambda_1"]},
    "means": {"h0": "N(mu_0, sigma^2)", "h1": "N(mu_1, sigma^2)", "assume": ["mu_1 > mu_0"], "priors": ["p_0", "p_1"]},
    "samples": {"h0": "N(0, sigma^2)", "h1": "N(A, sigma^2)", "assume": ["A > 0"], "samples": "n"},
    "either": {"h0": "N(0, 1)", "h1": "N(A, 1)"},
    "spread": {"h0": "N(0, 1)", "h1": "N(0, 4)"},
    "coin": {"h0": "Binomial(4, 1/3)", "h1": "Binomial(4, 2/3)"},
    "valued": {"h0": "Exp(a)", "h1": "Exp(b)", "assume": ["a > b"], "values": {"a": 2, "b": 1}},
    "level": {"h0": "N(0, sigma^2)", "h1": "N(A, sigma^2)", "assume": ["A > 0"], "false_alarm": 0.05},
    "fine level": {
        "h0": "N(0, 1)",
        "h1": "N(A, 1)",
        "assume": ["A > 0"],
        "false_alarm": 0.01253,
        "values": {"A": 1.25},
    },
    "adopted": {"h0": "N(0, 1)", "h1": "N(a*b*c, 1)", "values": {"a": 1, "b": 1, "c": 1}},
    "aimed": {"h0": "N(0, 1)", "h1": "N(1, 1)", "samples": "n", "false_alarm": "alpha", "power": "beta"},
    "flat": {"h0": "U(0, 1)", "h1": "U(0, 2)", "false_alarm": 0.1},
    "numeric": {"h0": "N(0, 1)", "h1": "Logistic(1, 1)"},
}


@cache
def solved(name):
    return derive.solve(derive.Problem(**PROBLEMS[name]))


def verdict(name, claim, **options):
    return derive.check(solved(name), claim, **options)[0]


MISPRINTS = [
    (
        "shift",
        "h0 = exp(-x^2/(2 sigma^2))/sqrt(2 pi sigma)",
        ["exp(-x^2/(2 sigma^2))/(sqrt(2 pi) sigma)", "(2 pi sigma^2)^(-1/2) e^(-(x/sigma)^2/2)"],
    ),
    ("shift", "llr = (2A*x + A^2)/(2 sigma^2)", ["(2A*x - A^2)/(2 sigma^2)", "A/sigma^2*(x - A/2)"]),
    ("shift", "threshold = (2 sigma^2 gamma - A^2)/(2A)", ["(2σ²γ + A²)/(2A)", "sigma^2*gamma/A + A/2"]),
    ("shift", "pd = Q(t/sigma)", ["Q((t - A)/sigma)", "Phi((A - t)/sigma)", "erfc((t - A)/(sqrt(2) sigma))/2"]),
    (
        "costs",
        "bayes.gamma = ln((C_10 - C_00) p_0/((C_11 - C_01) p_1))",
        ["ln((C_10 - C_00) p_0/((C_01 - C_11) p_1))", "ln(p_0/p_1) + ln(C_10 - C_00) - ln(C_01 - C_11)"],
    ),
    (
        "costs",
        "bayes.rule = exp((2A*x - A^2)/(2 sigma^2)) >= (C_10 - C_00) p_0/((C_11 - C_01) p_1)",
        [
            "exp((2A*x - A^2)/(2 sigma^2)) >= (C_10 - C_00) p_0/((C_01 - C_11) p_1)",
            "x > A/2 + sigma^2/A*ln((C_10 - C_00) p_0/((C_01 - C_11) p_1))",
        ],
    ),
    (
        "rates",
        "ml.threshold = (1/lambda_0 - lambda_1) ln(lambda_0/lambda_1)",
        ["ln(lambda_0/lambda_1)/(lambda_0 - lambda_1)", "(ln(lambda_1) - ln(lambda_0))/(lambda_1 - lambda_0)"],
    ),
    (
        "means",
        "map.rule = (x - mu_0)^2 - (x - mu_1)^2 <= 2 sigma^2 ln(p_0/p_1)",
        [
            "(x - mu_0)^2 - (x - mu_1)^2 >= 2 sigma^2 ln(p_0/p_1)",
            "x >= (mu_0 + mu_1)/2 + sigma^2/(mu_1 - mu_0)*ln(p_0/p_1)",
        ],
    ),
    (
        "means",
        "map.rule = 2(mu_1 - mu_0)x + mu_1^2 - mu_0^2 >= 2 sigma^2 ln(p_0/p_1)",
        [
            "2(mu_1 - mu_0)x + mu_0^2 - mu_1^2 >= 2 sigma^2 ln(p_0/p_1)",
            "p_1 exp(-(x - mu_1)^2/(2 sigma^2)) > p_0 exp(-(x - mu_0)^2/(2 sigma^2))",
        ],
    ),
    ("rates", "auc = -lambda_0/(lambda_0 + lambda_1)", ["lambda_0/(lambda_0 + lambda_1)", "1/(1 + lambda_1/lambda_0)"]),
]


@pytest.mark.parametrize(("problem", "misprint", "corrections"), MISPRINTS, ids=[row[1][:30] for row in MISPRINTS])
def test_a_misprint_is_rejected_and_its_corrections_pass(problem, misprint, corrections):
    found = verdict(problem, misprint)
    assert not found and found.counterexample.startswith("at ") and found.expected
    name = misprint.partition(" = ")[0]
    assert verdict(problem, f"{name} = {found.expected}")
    for correction in corrections:
        assert verdict(problem, f"{name} = {correction}"), correction


@pytest.mark.parametrize(
    ("problem", "claim", "words"),
    [
        ("shift", "pd = Q(t/sigma)", "This is P_FA"),
        ("shift", "pd = Phi((t - A)/sigma)", "miss probability"),
        ("shift", "llr = (2A*x + A^2)/(2 sigma^2)", "sign of the term"),
        ("shift", "ml.rule = x <= A/2", "reversed"),
        ("level", "neyman_pearson.threshold = 1.6*sigma", "give three figures"),
        ("coin", "ml.rule = x > 2", "tie goes to H1"),
        ("valued", "pfa = exp(-2t)", "at the problem's values"),
    ],
)
def test_a_common_slip_is_named(problem, claim, words):
    found = verdict(problem, claim)
    assert not found and words in found.hint


@pytest.mark.parametrize(
    ("problem", "claim", "right"),
    [
        ("valued", "auc = 0.667", True),
        ("valued", "auc = 0.67", True),
        ("valued", "auc = 0.666", False),
        ("valued", "auc = 0.6670", False),
        ("valued", "ml.threshold = 0.693", True),
        ("valued", "roc = P_FA^(b/a)", True),
        ("valued", "roc = P_FA^(a/b)", False),
        ("valued", "auc = 6.7e-1", True),
        ("valued", "auc = 67.0%", False),
        ("valued", "auc = 6.7*10^-1", True),
        ("level", "neyman_pearson.threshold = sigma*Qinv(0.05)", True),
        ("level", "neyman_pearson.threshold = 1.645*sigma", True),
        ("level", "neyman_pearson.threshold = sigma*Qinv(0.1)", False),
        ("level", "neyman_pearson.threshold = -sigma*Qinv(0.9)", False),
        ("level", "neyman_pearson.rule = x > sigma*Qinv(0.1)", False),
        ("level", "neyman_pearson.pfa = 0.1", False),
        ("level", "pfa = 0.5*erfc(t/(sqrt(2)*sigma))", True),
        ("level", "pfa = 0.5*erfc(t/(sqrt(2)*sigma))*11/10", False),
        ("fine level", "neyman_pearson.pd = Q(Qinv(0.01253) - 1.25)", True),
        ("fine level", "neyman_pearson.pd = Q(Qinv(0.01253) - 1.25 - 1/1000)", False),
        ("fine level", "neyman_pearson.threshold = Qinv(1.253%) + 1/10^5", False),
        ("adopted", "roc = Q(Qinv(P_FA) - a*b*c)", False),
        ("adopted", "roc = Q(Qinv(P_FA) - |a|*b*|c|)", False),
        ("adopted", "roc = Q(Qinv(P_FA) - |a*b*c|)", True),
        ("adopted", "ml.rule = x > a*b*c/2", False),
        ("flat", "neyman_pearson.rule = x > 0.9", True),
        ("flat", "neyman_pearson.rule = x >= 0", False),
        ("either", "llr = A*x - A^2/2", True),
        ("either", "ml.threshold = A/2", True),
        ("either", "pfa = Q(t)", False),
        ("either", "auc = Q(-|A|/sqrt(2))", True),
        ("either", "auc = Q(-A/sqrt(2))", False),
        ("spread", "ml.rule = x^2 >= 8 ln(2)/3", True),
        ("spread", "ml.rule = |x| > 1.36", True),
        ("spread", "ml.rule = x > 1.36", False),
        ("spread", "ml.rule = |x| > 1.37", False),
        ("coin", "ml.rule = x >= 2", True),
        ("coin", "ml.rule = x > 1.2", True),
        ("numeric", "llr = x^2/2 + ln(sqrt(2 pi)) - (x - 1) - 2 ln(1 + e^(1 - x))", True),
        ("samples", "llr = A*sum(x)/sigma^2 - n*A^2/(2 sigma^2)", True),
        ("samples", "llr = A*sum(x)/sigma^2 - A^2/(2 sigma^2)", False),
        ("samples", "ml.rule = mean(x) > A/2", True),
        ("samples", "ml.rule = sum(x) > A/2", False),
        ("samples", "h1 = exp(-sum((x - A)^2)/(2 sigma^2))/(2 pi sigma^2)^(n/2)", True),
    ],
)
def test_verdicts(problem, claim, right):
    assert verdict(problem, claim).right is right


def test_a_threshold_may_be_on_the_claims_own_statistic():
    on_mean = ["pfa = Q(t sqrt(n)/sigma)", "threshold = sigma^2 gamma/(n*A) + A/2", "ml.threshold = A/2"]
    assert derive.check(solved("samples"), on_mean, statistic="mean(x)")
    assert not any(derive.check(solved("samples"), on_mean))
    assert not verdict("samples", "pfa = Q(t/(sigma sqrt(n)))", statistic="mean(x)")


def test_a_pass_says_whether_it_was_proved():
    assert verdict("shift", "pd = 1 - Phi((t - A)/sigma)").proved
    assert verdict("means", "map.rule = (x - mu_0)^2 - (x - mu_1)^2 >= 2 sigma^2 ln(p_0/p_1)").proved
    rounded = verdict("valued", "auc = 0.667")
    assert not rounded.proved and "not proved" in str(rounded) and "given values" in str(rounded)


@pytest.mark.parametrize(
    ("problem", "claim", "scope"),
    [
        ("either", "llr = A*x - A^2/2", ""),
        ("either", "ml.pfa = Q(|A|/2)", "where the hypotheses differ"),
        ("adopted", "auc = Phi(|a*b*c|/sqrt(2))", "where a > 0 and b > 0 and c > 0"),
        ("aimed", "samples_needed = ceiling((Qinv(alpha) - Qinv(beta))^2)", "where beta > alpha"),
    ],
)
def test_a_proof_names_the_case_that_it_holds_in(problem, claim, scope):
    found = verdict(problem, claim)
    assert (found.proved, found.scope) == (True, scope)


def test_a_formula_is_not_trusted_at_values_that_break_its_proviso():
    # Guessing already gives a power of 0.5, so one sample will do, where the formula asks for two.
    problem = derive.Problem(**PROBLEMS["aimed"], values={"alpha": 0.5, "beta": 0.1, "n": 3})
    assert [found.right for found in derive.check(problem, "samples_needed = 1", "samples_needed = 2")] == [True, False]


@pytest.mark.parametrize(
    ("claim", "words"),
    [("pdd = 1", "pd"), ("pd = Q(u)", "cannot depend on u"), ("Q(t)", "NAME = expression"), ("pd = (", "claim")],
)
def test_a_malformed_claim_is_refused(claim, words):
    with pytest.raises(derive.InputError, match=words):
        verdict("shift", claim)


@pytest.mark.parametrize("name", [name for name in names() if derive.load(name).topic is None])
def test_every_formula_that_we_print_passes(name):
    solution = derive.solve(derive.load(name))
    formulas = json.loads(as_json(solution))["formulas"]
    if solution.problem.composite and len(solution.problem.composite.samples) > 1:
        for key in ("llr", "statistic"):
            with pytest.raises(derive.Unsupported, match="only on one sample"):
                derive.check(solution, [f"{key} = {formulas.pop(key)}"])
    report = derive.check(solution, [f"{key} = {text}" for key, text in formulas.items()])
    assert report, str(report)


def test_the_command_exits_with_1_for_a_false_claim(cli):
    right = cli("check", "two_exponentials", "--claim", "pfa = exp(-lambda_0 t)")
    assert right.status == 0 and "Proved" in right.out
    mixed = cli("check", "two_exponentials", "--claim", "pfa = exp(-lambda_0 t)", "--claim", "pd = exp(-lambda_0 t)")
    assert mixed.status == 1 and "Right: pfa" in mixed.out and "Counter-example" in mixed.out
    assert cli("check", "two_exponentials", "--claim", "pd").status == 2
