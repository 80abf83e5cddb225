"""Problems near the limits on input, and input that is easy to misread, against SciPy and mpmath."""

import json
import re

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

import derive
from derive.algebra import patience
from derive.errors import InputError, VerificationError
from derive.evaluation.floats import Unresolved
from derive.model import precise
from derive.model.results import Estimate
from derive.parsing import to_text
from derive.verification import formulas


def solve(**keys):
    solution = derive.solve(derive.Problem(**keys))
    assert "withheld" not in solution.method
    return solution


def binomial_power(count, p):
    """Of the randomised test of a fair coin, at the level 0.05."""
    fair, bent = stats.binom(count, 0.5), stats.binom(count, p)
    edge = fair.isf(0.05)
    return bent.sf(edge) + (0.05 - fair.sf(edge)) / fair.pmf(edge) * bent.pmf(edge)


def square_law_power(df, noncentrality):
    return stats.ncx2.sf(stats.chi2.isf(0.05, df), df, noncentrality)


@pytest.mark.parametrize(
    ("h0", "h1", "power"),
    [
        ("Binomial(1000, 1/2)", "Binomial(1000, 0.56)", binomial_power(1000, 0.56)),
        ("Binomial(20000, 0.5)", "Binomial(20000, 0.51)", binomial_power(20000, 0.51)),
        ("ChiSquared(2048)", "NoncentralChiSquared(2048, 200)", square_law_power(2048, 200)),
        ("ChiSquared(6800)", "NoncentralChiSquared(6800, 300)", square_law_power(6800, 300)),
    ],
)
def test_a_large_shape_is_solved_checked_and_written_in_short_numbers(cli, h0, h1, power):
    done = cli("solve", "--h0", h0, "--h1", h1, "--false-alarm", 0.05, "--json")
    found = json.loads(done.out)
    assert found["numbers"]["neyman_pearson.pd"] == pytest.approx(power, rel=1e-7)
    assert "Not checked" not in done.out and not found["withheld"]
    assert not re.search(r"\d{25}", done.out)


def test_a_long_number_is_shown_as_a_decimal_and_read_whole():
    x, tiny = sp.Symbol("x"), sp.Rational(1, 10**30)
    assert re.fullmatch(r"-6\.1298917239524\d*e-4772\*x", to_text(-x / 3**10000))
    assert to_text(1 - tiny) == "(1 - 1e-30)"
    assert float(to_text(sp.log(sp.factorial(5000) + 1))) == pytest.approx(float(mp.loggamma(5001)), rel=1e-15)
    long = sp.Rational(1, 3) + tiny
    assert derive.Problem(h0="N(0, 1)", h1="N(1, 1)", false_alarm=long).false_alarm == long


def test_a_symbolic_count_is_checked_at_thousands_of_trials():
    solution = solve(h0="Binomial(m, 0.5)", h1="Binomial(m, 0.51)", false_alarm=0.05, values={"m": 2000})
    assert solution.numbers()["neyman_pearson.pd"] == pytest.approx(binomial_power(2000, 0.51), rel=1e-7)
    assert "Not checked" not in solution.method["verification"]
    formula = solution.formulas["neyman_pearson.pd"]
    assert float(formula.subs({"m": 200}).evalf(30)) == pytest.approx(binomial_power(200, 0.51), rel=1e-10)


def test_ten_billion_samples():
    solution = solve(h0="Exp(1)", h1="Exp(0.99999)", samples=10**10, false_alarm=0.05)
    wanted = stats.gamma.sf(0.99999 * stats.gamma.isf(0.05, 1e10), 1e10)
    assert solution.numbers()["neyman_pearson.pd"] == pytest.approx(wanted, rel=1e-5)
    assert "ml.pd" in solution.formulas


@pytest.mark.parametrize("deviations", [-30, -1, 0, 0.5, 30])
def test_the_gamma_tails_of_a_large_shape_agree_with_their_series(monkeypatch, deviations):
    with mp.workdps(40):
        a = mp.mpf(20_000)
        z, tails = a + deviations * mp.sqrt(a), (precise.gamma_lower, precise.gamma_upper)
        series = [tail(a, z) for tail in tails]
        monkeypatch.setattr(precise, "_LARGE_SHAPE", 10_000)
        assert all(abs(tail(a, z) / wanted - 1) < 1e-32 for tail, wanted in zip(tails, series, strict=True))


@pytest.mark.parametrize(("in_floats", "outcome"), [(0.3, VerificationError), (np.nan, Unresolved)])
def test_a_formula_that_outlasts_the_budget_is_never_called_checked(monkeypatch, in_floats, outcome):
    def endless(place):
        while True:
            pass

    monkeypatch.setattr(formulas, "_SECONDS", 0.02)
    with pytest.raises(outcome):
        formulas._settle_each("roc", endless, np.array([in_floats]), np.array([True]))


@pytest.mark.parametrize("rule", ["1.234 < x < 1.2341", "abs(x - 1.23405) < 0.00005", "(x - 1.23405)^2 < 25e-10"])
def test_the_check_sees_a_narrow_rule(monkeypatch, rule):
    problem, wanted = derive.Problem(h0="N(0, 1)", h1="N(1, 1)", rule=rule), np.diff(stats.norm.cdf([1.234, 1.2341]))[0]
    solution = derive.solve(problem)
    assert solution.numbers()["rule.pfa"] == pytest.approx(wanted, rel=1e-7)
    question = solution.answers.owner("rule.pfa")
    rates = {name: Estimate(solution.numbers()[name]) for name in ("rule.pd", "rule.pmiss")}
    for wrong in (0.0, 1.01 * wanted):
        monkeypatch.setattr(type(question), "numbers", lambda *_, wrong=wrong: rates | {"rule.pfa": Estimate(wrong)})
        assert "rule.pfa is" in derive.solve(problem).results()["rule"].withheld


def test_a_large_grid_of_signals_has_a_closed_form():
    cells = [(i, j) for j in range(8) for i in range(9)]
    solution = solve(hypotheses=[f"N([{2 * i}*d, {3 * j}*d], diag(1, 1))" for i, j in cells], assume=["d > 0"])
    across, up = 2 * 8 / 9 * stats.norm.sf(2), 2 * 7 / 8 * stats.norm.sf(3)
    assert solution.numbers(d=2)["map.error"] == pytest.approx(1 - (1 - across) * (1 - up))
    matrices = solution.functions().confusion(d=np.array([1.0, 2.0]))
    assert matrices[1, 1, 0] == pytest.approx((stats.norm.sf(2) - stats.norm.sf(6)) * stats.norm.cdf(3))
    assert solution.method["ml"] == "closed form"


def test_classes_are_solved_numerically_once_the_algebra_has_spent_its_budget(monkeypatch):
    monkeypatch.setattr(patience, "_STEPS", 1)
    solution = solve(hypotheses=["N(0, 1)", "N(2, 1)", "N(4, 1)"])
    assert solution.method["ml"] != "closed form"
    assert solution.numbers()["map.error"] == pytest.approx(4 / 3 * stats.norm.sf(1))


@pytest.mark.parametrize("at", [0, 2])
def test_a_density_may_cancel_at_its_end(at):
    """It is that of an exponential law whose rate is uniform, weighted by the rate."""

    def density(x):
        return integrate.quad(lambda rate: 2 * rate * np.exp(-rate * x), 0.5, 1)[0]

    formula = "2*((1 + y/2)*exp(-y/2) - (1 + y)*exp(-y))/y^2".replace("y", f"(x - {at})")
    solution = solve(h0=f"{at} + Exponential(1/2)", h1=f"Density({formula}, {at}, oo)", false_alarm=0.1)
    wanted = integrate.quad(density, 0, stats.expon.ppf(0.1, scale=2))[0]
    assert solution.numbers()["neyman_pearson.pd"] == pytest.approx(wanted, rel=1e-7)
    assert solution.functions().llr(at + 1e-9) == pytest.approx(np.log(density(1e-9) / 0.5), rel=1e-7)
    assert "Not checked" not in solution.method["verification"]


def test_a_density_that_cancels_and_is_negative_is_still_refused():
    with pytest.raises(InputError, match="negative"):
        derive.Problem(h0="Exp(1)", h1="Density((cos(x) - 1)/x^2, 0, 1)")


def test_a_mixture_may_have_as_many_parts_as_the_limit():
    means = 1 + np.arange(256) / 100
    parts = ", ".join(f"N({mean:.2f}, 1)" for mean in means)
    solution = solve(h0="N(0, 1)", h1=f"Mixture([{', '.join(['1/256'] * 256)}], [{parts}])")
    assert solution.numbers()["auc"] == pytest.approx(stats.norm.cdf(means / 2**0.5).mean(), rel=1e-6)


def test_a_real_power_needs_a_positive_base():
    solution = solve(h0="N(0, 1)", h1="N(r^k, 1)", samples=5)
    assert solution.numbers(r=2, k=-1)["auc"] == pytest.approx(stats.norm.cdf(0.5 * 2.5**0.5))
    with pytest.raises(InputError, match='add index = "k"'):
        derive.Problem(h0="N(0, 1)", h1="N((-1)^k, 1)", samples=5)
    assert not derive.Problem(h0="N(0, 1)", h1="N(r^k*(-1)^k, 1)", samples=5, index="k").implied


@pytest.mark.parametrize("rule", ["x[3] > 1", "sum(x - x[2]) > 1", "sum(x[i]*x[i + 1]) > 1"])
@pytest.mark.parametrize("count", [{"samples": 2}, {"samples": "n", "values": {"n": 2}}])
def test_a_rule_on_a_missing_sample_is_refused(rule, count):
    with pytest.raises(InputError, match=r"there is no x\["):
        derive.Problem(h0="N(0, 1)", h1="N(1, 1)", rule=rule, **count)


def test_a_rule_on_a_late_sample_is_solved_where_there_is_one():
    solution = solve(h0="N(0, 1)", h1="N(1, 1)", samples="n", rule="x[7] > 1")
    assert solution.numbers(n=8)["rule.pfa"] == pytest.approx(stats.norm.sf(1))
    assert "rule.pfa" in solution.formulas
    with pytest.raises(InputError, match=r"there is no x\[7\]"):
        solution.numbers(n=7)


@pytest.mark.parametrize("law", ["CN(1, 1 + j)", "CN(1 + j2, 1)", "CN(a + jb, 1)", "2*I + CN(0, 1)", "i*CN(1, 1)"])
def test_the_imaginary_unit_is_not_taken_for_a_parameter(law):
    with pytest.raises(InputError, match="imaginary"):
        derive.Problem(h0="CN(0, 1)", h1=law)


def test_beside_complex_data_an_index_and_a_power_keep_their_names():
    problem = derive.Problem(h0="CN(0, 1 + I)", h1="CN(s[i], 1 + I)", samples="n", index="i")
    assert [*map(str, problem.parameters)] == ["I", "n", "s"]
    with pytest.raises(InputError, match="imaginary"):
        derive.Problem(h0="CN(0, 1)", h1="CN(1, 1)", rule="abs(x - j2) < 1")


def test_classes_with_a_wholly_symbolic_covariance_are_solved():
    covariance, means = "[[u, r, s], [r, v, t], [s, t, w]]", ("a, b, c", "b, c, a", "c, a, b")
    module = solve(hypotheses=[f"N([{mean}], {covariance})" for mean in means]).functions()
    x, matrix = [0.3, 1.0, 2.0], [[2, 0.1, 0.2], [0.1, 3, 0.3], [0.2, 0.3, 4]]
    densities = np.array([stats.multivariate_normal.pdf(x, np.roll([0, 1, 2], -k), matrix) for k in range(3)])
    found = module.posterior(x, a=0, b=1, c=2, u=2, v=3, w=4, r=0.1, s=0.2, t=0.3)
    assert found == pytest.approx(densities / densities.sum())


def test_no_fact_of_sign_or_parity_tests_a_long_integer_for_primality(monkeypatch):
    def refuse(number):
        raise AssertionError("a primality test")

    monkeypatch.setitem(sp.Integer._prop_handler, "prime", refuse)
    facts = {"negative": False, "nonnegative": True, "nonpositive": False, "nonzero": True, "zero": False}
    facts |= {"positive": True, "extended_nonpositive": False, "even": False, "odd": True}
    for place, (fact, holds) in enumerate(list(facts.items()) * 40):
        assert getattr(sp.Integer(10**50 + 2 * place + 1), f"is_{fact}") is holds
