import pickle
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from sympy import Rational

from derive import InputError, Problem, examples, limits, load, solve
from derive.model.parts import Latex
from derive.model.symbols import X, parameter, sequence
from derive.parsing import to_text, values_with, with_values

CLEAN = (
    'title = "Café"\nh0 = "N(0, sigma^2)"\nh1 = "N(A, sigma^2)"\nassume = ["A > 0"]\n\n[values]\nA = 0.1\nsigma = 2\n'
)


def shift(**keys):
    return Problem(**{"h0": "N(0, 1)", "h1": "N(A, 1)"} | keys)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "my problem.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("name", examples.names())
def test_every_example_has_a_title_and_values(name):
    problem = load(name)
    assert problem.name == name and problem.title
    assert problem.topic or all(symbol.name in problem.values for symbol in problem.parameters)


def test_defaults():
    problem = shift()
    assert problem.priors == (Rational(1, 2),) * 2 and problem.costs == ((0, 1), (1, 0))
    assert solve(problem).problem.ask == ("ml", "roc") and problem.samples is None
    assert solve(shift(priors=[0.2, 0.8], false_alarm="5%")).problem.ask == ("ml", "map", "neyman_pearson", "roc")


def test_a_misspelt_question_is_refused():
    with pytest.raises(InputError, match="Did you mean minimax"):
        solve(shift(ask=["minmax"]))


def test_a_problem_is_a_record():
    problem = load("matched_filter")
    assert problem.parameters == (parameter("n"), sequence("s"), parameter("sigma"))
    assert isinstance(replace(problem, title="Other"), Problem)
    assert pickle.loads(pickle.dumps(problem)) == problem


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("h0", "H0").replace("h1", "H_1").replace("[values]", "[Values]"),
        CLEAN.replace(" = ", "\u00a0=\u00a0"),
        CLEAN.replace("sigma^2", "σ²").replace("sigma =", '"σ" ='),
        CLEAN.replace('["A > 0"]', '"A > 0"').replace("0.1", '"1/10"'),
    ],
)
def test_files_as_people_save_them(saved, content):
    assert load(saved(content)) == load(saved(CLEAN))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "h0 and h1: missing"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        (CLEAN.replace('"Café"', "“Café”"), "straight quotes"),
        (CLEAN.replace("N(A", r"N(\mu"), "line 3.*single quotes"),
        (CLEAN.replace("0.1", "1/10"), "line 7.*in quotes"),
        (CLEAN.replace("0.1", "0,1"), "not a comma"),
        (CLEAN.replace("0.1", ".1"), "both sides"),
        (CLEAN.replace("sigma =", "σ ="), "in quotes"),
        (CLEAN + "A = 2", "twice"),
        (CLEAN + "false_alarm = 0.1", "false_alarm.*above"),
        pytest.param("h0 = " + "[" * 5000, "limit", id="nesting"),
        pytest.param("samples = " + "9" * 5000, "limit", id="digits"),
        pytest.param("#" * (limits.FILE_BYTES + 1), "limit", id="size"),
    ],
)
def test_bad_files(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        load(saved(content))


def test_a_missing_file_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean two_exponentials"):
        load("two_exponential")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"piors": [0.5, 0.5]}, "Did you mean priors"),
        ({"alpha": 0.1}, "Did you mean false_alarm"),
        ({"h1": "Poisson(1)"}, "h0 is continuous, but h1 is discrete"),
        ({"h1": "N([0, 0], diag(1, 1))"}, "vector of 2"),
        ({"h1": "N(a + b + ab, 1)"}, r"a\*b"),
        ({"h1": "N(Ak, 1)", "samples": 3, "index": "k"}, r"A\*k"),
        ({"priors": [0.5, 0.6]}, "^priors.*sum to 1.1"),
        ({"priors": [-0.5, 1.5]}, "^priors.*positive"),
        ({"priors": [1]}, "^priors: 2 are needed"),
        ({"costs": [0, 1, 1, 0]}, "^costs.*rows"),
        ({"costs": [[0, 1], [1]]}, "^costs.*2 entries"),
        ({"costs": [[0, "oo"], [1, 0]]}, "^costs.*finite"),
        ({"false_alarm": 5}, "^false_alarm.*5%"),
        ({"power": 0.9}, "^power.*false_alarm"),
        ({"samples": 2.5}, "^samples.*whole"),
        ({"samples": 0}, "^samples.*positive"),
        ({"assume": ["A > 1", "A < 1"]}, "^assume"),
        ({"assume": "a > 0"}, "Did you mean A"),
        ({"assume": "A > 1 or A < 0"}, "inequality of its own"),
        ({"h1": "Exp(A)", "assume": "A < 0"}, r"against the assumptions \(A < 0\)"),
        ({"assume": "A > 0", "values": {"A": -1}}, "A = -1 goes against the assumption A > 0"),
        ({"h1": "N(0, sigma^2)", "values": {"σ": -2}}, "sigma > 0"),
        ({"values": {"a": 1}}, "Did you mean A"),
        ({"values": {"A": "3 mV"}}, "holds the name mV"),
        ({"values": {"A": float("nan")}}, "not a number"),
        ({"values": {"A": [1, 2]}}, "not a list"),
        ({"samples": "n", "values": {"n": 2.5}}, "whole number"),
        ({"h1": "N(A^B, 1)", "values": {"A": 9, "B": 1e9}}, "limit"),
        ({"h1": "N(s[k], 1)", "samples": 3, "index": "k", "values": {"s": [1, 2]}}, "2 entries, but there are 3"),
        ({"h1": "Exp(1 + s[k])", "samples": 2, "index": "k", "values": {"s": [1, -2]}}, "k = 1"),
        ({"samples": 3, "rule": "x > 1"}, r"sum\(x\)"),
        ({"samples": 3, "rule": "x[3] > 1"}, r"no x\[3\]"),
        ({"rule": "A > 1"}, "condition on the observation"),
        ({"samples": 3, "observed": [1, 2]}, "3 samples"),
        ({"names": ["salmon"]}, "2 different labels"),
        ({"vary": {"A": {"from": 0, "to": 1e9}}}, "limit"),
        ({"h0": None, "h1": None, "hypotheses": ["N(0, 1)"] * (limits.CLASSES + 1)}, "limit"),
    ],
)
def test_bad_keys(keys, cause):
    with pytest.raises(InputError, match=cause):
        shift(**keys)


@pytest.mark.parametrize(
    "tenth", [0.1, "0.1", "1/10", "10%", Decimal("0.1"), Fraction(1, 10), np.float32(0.1), np.array(0.1)]
)
def test_values_are_exact(tenth):
    assert values_with(shift(), {"A": tenth}) == {"A": Rational(1, 10)}


def test_shares_may_carry_the_rounding_of_floats():
    assert shift(priors=[1 / 3, 2 / 3]).priors == (Rational(1, 3), Rational(2, 3))
    assert sum(shift(priors=np.array([0.7, 1 - 0.7])).priors) == 1
    assert values_with(load("map_gaussians"), {"p_0": 0.7, "p_1": 1 - 0.7})["p_1"] == Rational(3, 10)


def test_values_that_others_settle_follow_them():
    assert with_values(load("map_gaussians"), {"p0": 0.25}).values["p_1"] == Rational(3, 4)
    assert values_with(load("matched_filter"), {"s": np.array([1, -1])})["n"] == 2
    assert shift(samples="n", observed=[1, 2, 3]).values == {"n": 3}
    with pytest.raises(InputError, match="p_0 \\+ p_1 = 1"):
        values_with(load("map_gaussians"), {"p_0": 0.5, "p_1": 0.6})


def test_values_show_that_remote_assumptions_can_hold():
    assert shift(assume="|A| > 1000", values={"A": -2000}).values == {"A": -2000}


def test_our_symbols_step_aside():
    problem = shift(h1="N(t, gamma^2)", samples=4, rule="sum(x) > k")
    assert not {"t", "gamma", "k"} & {symbol.name for symbol in vars(problem.own).values()}
    assert to_text(problem.rule) == "sum(x[i], i, 0, 3) > k"


def test_a_cost_table_needs_no_hypotheses():
    problem = load("pascals_wager")
    assert problem.hypotheses == () and problem.costs == ((-sp.oo, 1), (sp.oo, -1))


def test_ranges_to_vary_are_exact():
    assert shift(vary={"A": {"from": 0.1, "to": 0.3, "step": 0.1}}).vary["A"] == tuple(
        Rational(i, 10) for i in (1, 2, 3)
    )


def test_a_complex_observation():
    assert Problem(h0="CN(0, 1)", h1="CN(1, 1)", samples=2, observed=["1 + 2i", 3j]).observed == (
        1 + 2 * sp.I,
        3 * sp.I,
    )


def test_a_statement_holds_text_and_mathematics():
    runs = shift(statement="For $5 or $10, test $x^2 > A$ when $P(H_1) = 0.25$; $a|b$ & 100%.").statement
    assert runs[:3] == ("For $5 or $10, test ", Latex("x^2 > A"), " when ")
    assert runs[3:] == (Latex("P(H_1) = 0.25"), "; ", Latex("a|b"), " & 100%.")
    assert shift(statement="$x**2 > 2*A$").statement == (sp.Gt(X**2, 2 * parameter("A")),)
