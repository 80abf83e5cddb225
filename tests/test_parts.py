"""A teacher's own parts: their numbers, and their place in every output."""

import csv
import io
import json
import re
from functools import cache

import pytest
from scipy import stats

import derive
from derive import driver
from derive.cli.answer import as_json, as_text
from derive.documents import render
from derive.homework import homework_files, read_roster

MEAN = {"h0": "N(0, 16)", "h1": "N(mu, 16)", "assume": ["mu > 0"], "samples": "n", "false_alarm": 0.05}
MEAN |= {"statement": r"Let $X_1, \ldots, X_{{n}}$ be $N(\mu, 16)$.", "values": {"n": 25, "mu": 1}}
MEAN |= {"notation": "statistics"}
PARTS = [
    {"text": "Find the best test.", "ask": "neyman_pearson", "points": 4},
    {"text": r"What is $\beta$ at $\mu = {{mu}}$?", "ask": "neyman_pearson.pmiss", "values": {"mu": 2}, "points": 2.5},
    {"text": "And the power at the 1% level?", "ask": "np.pd", "false_alarm": 0.01},
    {"text": "Why?", "answer": r"By $\mathrm{Neyman}$ and Pearson."},
]


def power(mu=1, level=0.05, n=25):
    return stats.norm.sf(stats.norm.isf(level) - mu * n**0.5 / 4)


@cache
def solved():
    return derive.solve(derive.Problem(**MEAN, part=PARTS))


def test_a_part_has_its_own_keys_for_itself_alone():
    numbers = solved().numbers()
    assert numbers["a.neyman_pearson.pd"] == numbers["neyman_pearson.pd"] == pytest.approx(power())
    assert numbers["b.neyman_pearson.pmiss"] == pytest.approx(1 - power(mu=2))
    assert numbers["c.neyman_pearson.pd"] == pytest.approx(power(level=0.01))
    assert not any(name.startswith(("d.", "a.ml")) for name in numbers)
    others = solved().numbers(n=9, mu=3)
    assert others["b.neyman_pearson.pmiss"] == pytest.approx(1 - power(2, n=9))
    assert others["c.neyman_pearson.pd"] == pytest.approx(power(3, 0.01, 9))
    formula = solved().formulas["c.neyman_pearson.pd"]
    assert float(formula.subs({"n": 4, "mu": 1})) == pytest.approx(power(1, 0.01, 4))


def test_the_laws_are_analysed_once(monkeypatch):
    calls, verified = [], driver._verified
    monkeypatch.setattr(driver, "_verified", lambda *arguments: calls.append(1) or verified(*arguments))
    derive.solve(derive.Problem(**MEAN, part=PARTS)).numbers(n=9)
    assert len(calls) == 1


def test_a_part_in_another_case_of_the_signs_gets_its_own_test():
    parts = [{"text": "Power?", "ask": "np.pd", "values": {"a": a}} for a in (2, -2)]
    problem = derive.Problem(
        h0="N(0, 1)", h1="N(a*b*c, 1)", false_alarm=0.05, values=dict.fromkeys("abc", 1), part=parts
    )
    solution = derive.solve(problem)
    assert solution.numbers()["b.neyman_pearson.pd"] == pytest.approx(power(8, n=1))
    assert re.search(r"x \\ge 1.645.*x \\le -1.645", solution.latex(), re.DOTALL)


def test_an_open_sign_gives_no_rule_for_one_side_alone():
    parts = [{"text": "Rule?", "ask": "ml.rule"}, {"text": "Miss?", "ask": "ml.pmiss"}]
    laws = {"h0": "N(0, 1)", "h1": "N(A, 1)", "part": parts}
    either, above = (derive.solve(derive.Problem(**laws, assume=[sign])).latex() for sign in ("A != 0", "A > 0"))
    assert r"x \ge \frac{A}{2}}" in above and r"x \ge \frac{A}{2}}" not in either and "P(x < t" not in either


def test_the_question_is_the_teachers_words_and_nothing_else():
    text = solved().markdown("question")
    assert [line for line in text.splitlines()[1:] if line] == [
        r"Let $X_1, \ldots, X_{25}$ be $N(\mu, 16)$.",
        r"**(a)** Find the best test. \[4\]",
        r"**(b)** What is $\beta$ at $\mu = 2$? \[2.5\]",
        "**(c)** And the power at the 1% level?",
        "**(d)** Why?",
    ]


def test_each_part_is_answered_once_and_ends_in_its_answer():
    _, a, b, c, d = re.split(r"\\textbf\{\([a-d]\)\}", render(solved().worked(solved().problem.values, figures=False)))
    assert r"\bar{X} \ge 1.316" in a and f"{power():.4f}" not in a + b and "ROC" not in a + b + c
    assert "the test of (a)" in b and "lemma" not in b and rf"\boxed{{{1 - power(2):.4f}}}" in b
    assert r"\bar{X} \ge 1.861" in c and "independent" not in c and "and Pearson." in d


def test_slides_keep_the_letters_and_end_in_the_answers():
    frames = re.findall(r"\\frametitle\{(.*?)\}\n(.*?)\\end\{frame\}", solved().latex("slides"), re.DOTALL)
    starts = [one[:3] for title, _ in frames for one in re.split(r"(?<=\(\w\)), (?=\(\w\))", title)]
    assert [*dict.fromkeys(starts)] == ["The", "(a)", "(b)", "(c)", "(d)", "Sum"]
    assert "1.316" in frames[-1][1] and f"{1 - power(2):.4f}" in frames[-1][1]


def test_the_terminal_and_json_give_what_is_asked():
    text, parts = as_text(solved()), json.loads(as_json(solved()))["parts"]
    assert r"(b) What is $\beta$ at $\mu = 2$? [2.5]" in text and f"{1 - power(2):.6g}" in text and "MAP" not in text
    assert parts[1]["results"] == ["b.neyman_pearson.pmiss"] and parts[1]["points"] == 2.5


def test_a_claim_may_name_a_part_and_use_the_courses_symbols():
    right = [f"b = {1 - power(2):.4f}", f"c.power = {power(level=0.01):.4f}", f"beta = {1 - power():.4f}"]
    assert derive.check(solved(), right, "a.rule = mean(X) >= 1.316")
    assert not derive.check(solved(), "a.rule = mean(X) >= 1.416")
    assert not any(derive.check(solved(), f"b = {1 - power():.4f}", f"c.power = {power():.4f}"))
    renamed = {"x": "y", "t": "c", "A": r"\theta"}
    problem = derive.Problem(h0="N(0, 1)", h1="N(A, 1)", assume=["A > 0"], notation=renamed)
    verdicts = derive.check(problem, "llr = theta*y - theta^2/2", "power = Q(c - theta)", "alpha = Q(c - theta)")
    assert list(map(bool, verdicts)) == [True, True, False]


def test_homework_varies_the_observation_and_a_parts_values():
    parts = [
        {"text": "Posterior at {{x_0}}?", "ask": "observed.posterior.1", "observed": "x_0", "points": 3},
        {"text": "Error if $A = {{A}}$?", "ask": "map.error", "vary": {"A": [3, 4, 5]}, "points": 4},
    ]
    keys = {"h0": "N(0, 1)", "h1": "N(A, 1)", "assume": ["A > 0"], "vary": {"A": [1, 2], "x_0": [0.5, 1.5, 2.5]}}
    files = homework_files([derive.solve(derive.Problem(**keys, part=parts))], read_roster("6").students, "1")
    rows = list(csv.DictReader(io.StringIO(files["answers.csv"])))
    assert len({row["value.x_0"] for row in rows}) > 1 and len({row["value.b.A"] for row in rows}) > 1
    for row, sheet in zip(rows, (text for name, text in files.items() if "sheets" in name), strict=True):
        a, x, b = (float(row[f"value.{name}"]) for name in ("A", "x_0", "b.A"))
        assert float(row["a.observed.posterior.1"]) == pytest.approx(stats.logistic.cdf(a * x - a * a / 2))
        assert float(row["b.map.error"]) == pytest.approx(stats.norm.sf(b / 2)) and row["b.points"] == "4"
        assert f"at ${x}$?" in sheet and f"$A = {b:g}$" in sheet and "7 points" in sheet


def test_an_observation_may_follow_a_value_without_parts():
    solution = derive.solve(derive.Problem(h0="N(0, 1)", h1="N(2, 1)", observed="2*u", values={"u": 1}))
    assert [solution.numbers(u=u)["observed.llr"] for u in (1, 3)] == pytest.approx([2, 10])
    assert "x = 2" in solution.latex("question") and "u =" not in solution.latex()


def test_a_part_may_vary_its_own_observation():
    part = {"text": "At {{u}}?", "ask": "observed.llr", "observed": "u", "vary": {"u": [1, 3]}}
    solution = derive.solve(derive.Problem(h0="N(0, 1)", h1="N(2, 1)", part=[part]))
    assert [solution.numbers(u_a=u)["a.observed.llr"] for u in (1, 3)] == pytest.approx([0, 4])
    assert "At $1$?" in solution.latex("question")


def test_the_parts_of_a_test_with_unknown_parameters():
    parts = [
        {"text": "Derive it.", "ask": "statistic"},
        {"text": "Carry it out, with its $p$ value.", "ask": "glrt", "observed": {"mean(x)": "m", "sd(x)": 2}},
        {"text": "Type II error?", "ask": "glrt.pmiss", "values": {"mu": 1, "sigma": 1.5}},
    ]
    keys = {"model": "N(mu, sigma^2)", "h0": "mu <= 0", "unknown": ["sigma"], "samples": 9, "false_alarm": 0.05}
    solution = derive.solve(derive.Problem(**keys, values={"m": 1}, part=parts))
    for m in (1, 2):
        assert solution.numbers(m=m)["b.glrt.p_value"] == pytest.approx(stats.t.sf(1.5 * m, 8))
    assert solution.numbers()["c.glrt.pmiss"] == pytest.approx(stats.nct.cdf(stats.t.isf(0.05, 8), 8, 2))
    _, a, b, c = re.split(
        r"\*\*\([a-c]\)\*\*", render(solution.worked(solution.problem.values, figures=False), format="md")
    )
    assert "power" not in a + b and "p-value" in b and "p-value" not in a + c and "1.860" in b and "reject" not in c


def test_a_part_of_another_kind_of_problem():
    parts = [{"text": "Error?", "ask": "map.error", "priors": [0.5, 0.25, 0.25]}, {"text": "ML?", "ask": "ml.rule"}]
    classes = derive.solve(derive.Problem(hypotheses=["N(0, 1)", "N(40, 1)", "N(42, 1)"], part=parts))
    assert classes.numbers()["a.map.error"] == pytest.approx(stats.norm.sf(1) / 2)
    parts = [{"text": "Best?", "ask": "bayes.risk", "priors": [0.5, 0.5]}]
    table = derive.solve(derive.Problem(costs=[[0, 8], [3, 1]], priors=[0.9, 0.1], part=parts))
    assert table.numbers()["a.bayes.risk"] == 2 and "(a)" in table.html() + classes.html()
    assert "(a)" in table.html(notation="pattern_recognition")
    keys = {"costs": [[0, 8], [3, 1]], "priors": [0.9, 0.1], "notation": "pattern_recognition"}
    assert "(a)" in derive.solve(derive.Problem(**keys, part=parts)).markdown()


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"text": "?", "ask": "map.eror"}, r"part \(a\): .*Did you mean map.error"),
        ({"text": "?", "ask": "everything"}, "no result named everything"),
        ({"text": "?", "ask": "neyman_pearson.pd"}, "give false_alarm"),
        ({"text": "?", "ask": "observed.llr"}, "needs the key observed"),
        ({"text": "?"}, "give ask"),
        ({"ask": "ml"}, "text is missing"),
        ({"text": "?", "ask": "ml", "h1": "N(3, 1)"}, "belongs to the whole problem"),
        ({"text": "?", "ask": "ml", "marks": 2}, "Did you mean points"),
        ({"text": "?", "ask": "ml", "values": {"B": 1}}, r"part \(a\): values: .* no parameter named B"),
    ],
)
def test_a_faulty_part_is_named(part, message):
    with pytest.raises(derive.InputError, match=message):
        derive.solve(derive.Problem(h0="N(0, 1)", h1="N(1, 1)", part=[part]))
