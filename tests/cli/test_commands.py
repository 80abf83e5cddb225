import json
import math
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from scipy.stats import norm

import derive.documents
import derive.driver
from derive import examples, load
from derive.model.symbols import parameter
from derive.parsing import parse_expression

SHIFT = ("--h0", "N(0, 1)", "--h1", "N(A, 1)")


def test_help_loads_no_heavy_library():
    script = "import sys, derive.cli; derive.cli.application(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sympy", "numpy", "rich", "jinja2"} & set(loaded)


def test_the_module_is_the_same_program():
    run = subprocess.run([sys.executable, "-m", "derive", "examples"], capture_output=True, text=True, check=True)
    assert [line.split()[0] for line in run.stdout.splitlines()] == examples.names()


def test_an_example_is_a_file_to_start_from(cli):
    assert cli("examples", "fish", "-o", "fish.toml").status == 0
    assert load("fish.toml").names == ("salmon", "sea bass")
    assert "Did you mean fish" in cli("examples", "fsh").err


def test_solve_shows_the_roc(cli):
    run = cli("solve", "two_exponentials")
    assert run.status == 0 and run.err == ""
    assert "P_D = P_FA^(λ1/λ0)" in run.out and "0.666667" in run.out


@pytest.mark.parametrize(("name", "shown"), [("three_levels", "decide"), ("pascals_wager", "inf"), ("fish", "salmon")])
def test_solve_lays_out_other_kinds(cli, name, shown):
    run = cli("solve", name)
    assert run.status == 0 and shown in run.out


def test_solve_leads_with_what_was_asked_and_keeps_the_rest_for_all(cli):
    laws = ("--h0", "N(10, 1)", "--h1", "N(8, 1)", "--false-alarm", 0.05)
    short, whole = cli("solve", *laws).out, cli("solve", *laws, "--all").out
    assert "decide H1 when x <= 8.35515" in short.splitlines()[0] and len(short.splitlines()) < 8
    assert "Minimax" in whole and "Method" in whole and "Minimax" not in short
    assert json.loads(cli("solve", *laws, "--json").out)["decisions"]["ml"] == "decide H1 when x <= 9"


def test_solve_shows_the_test_that_a_search_found(cli):
    laws = ("--h0", "Bernoulli(0.01)", "--h1", "Bernoulli(0.06)", "--samples", 20, "--rule", "sum(x) > c")
    out = cli("solve", *laws, "--false-alarm", 0.05, "--power", 0.9).out
    assert "decide H1 when sum(x) > 3" in out and "rule.samples_needed = 110" in out


def test_solve_says_which_values_are_missing(cli):
    assert "--set A=.." in cli("solve", *SHIFT).out


def test_json_holds_numbers_and_formulas_that_read_back(cli):
    run = cli("solve", *SHIFT, "--assume", "A > 0", "--set", "A=1/2", "--samples", 16, "--false-alarm", "1%", "--json")
    answer = json.loads(run.out)
    power = norm.sf(norm.isf(0.01) - 2)
    assert answer["numbers"]["neyman_pearson.pd"] == pytest.approx(power)
    roc = parse_expression(answer["formulas"]["roc"])
    assert float(roc.subs({parameter("A"): 0.5, parameter("P_FA"): 0.01})) == pytest.approx(power)
    assert answer["method"]["verification"]


def test_json_writes_infinity_as_text(cli):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    numbers = json.loads(cli("solve", "pascals_wager", "--json").out, parse_constant=refuse)["numbers"]
    assert "-inf" in numbers.values()


def test_options_change_a_file(cli):
    Path("p.toml").write_text('h0 = "Exp(a)"\nh1 = "Exp(b)"\nassume = "a > b"\n[values]\na = 1\nb = 2\n')
    assert cli("solve", "p.toml").status == 2
    numbers = json.loads(cli("solve", "p.toml", "--set", "a=6", "--priors", "1/4, 3/4", "--json").out)["numbers"]
    assert numbers["auc"] == pytest.approx(0.75) and numbers["ml.threshold"] == pytest.approx(math.log(3) / 4)
    assert "a > b" in cli("solve", "p.toml", "--assume", "b > 1").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["solve"], "--h0"),
        (["solve", "missing.toml"], "missing.toml"),
        (["solve", "--h0", "N(0, 1)"], "h1"),
        (["solve", "fish", "--set", "mu_0"], "NAME=VALUE"),
        (["solve", "fish", "--set", "nu=1"], "no parameter named nu"),
        (["solve", "fish", "--jsn"], "--json"),
        (["write", "two_exponentials", "-o", "a.docx"], ".html"),
        (["write", "two_exponentials", "--style", "poster"], "slides"),
        (["write", "two_exponentials", "--style", "fragment", "-o", "a.pdf"], ".tex"),
        (["code", "two_exponentials", "-o", "."], "folder"),
    ],
)
def test_bad_input_gives_status_2(cli, arguments, cause):
    run = cli(*arguments)
    assert (run.status, run.out) == (2, "") and cause in run.err and "Traceback" not in run.err


@pytest.mark.parametrize("fault", [ZeroDivisionError("planted"), derive.VerificationError("planted")])
def test_our_own_fault_gives_status_3(cli, monkeypatch, fault):
    def fail(*arguments):
        raise fault

    monkeypatch.setattr(derive.driver, "solve", fail)
    run = cli("solve", "fish")
    assert run.status == 3 and "planted" in run.err and "report" in run.err and "Traceback" not in run.err


def test_code_writes_a_module_and_keeps_edits(cli):
    assert cli("code", "two_exponentials", "-o", "test.py").status == 0
    assert runpy.run_path("test.py")["roc"](0.01, lambda_0=2, lambda_1=1) == pytest.approx(0.1)
    Path("test.py").write_text("# mine\n")
    assert cli("code", "two_exponentials", "-o", "test.py").status == 2
    assert Path("test.py").read_text() == "# mine\n"
    assert cli("code", "two_exponentials", "-o", "test.py", "--force").status == 0


def test_the_ending_picks_the_format(cli):
    assert r"\documentclass" in cli("write", "two_exponentials").out
    assert cli("write", "two_exponentials", "-o", "notes/a b.md").status == 0
    pictures = list(Path("notes").glob("*.png"))
    assert pictures and all(f"({picture.name})" in Path("notes/a b.md").read_text("utf-8") for picture in pictures)


def test_one_bad_problem_does_not_stop_a_batch(cli, monkeypatch):
    monkeypatch.setattr(derive.documents, "latex_available", lambda: False)
    Path("bad.toml").write_text('h0 = "N(0, -1)"\nh1 = "N(0, 1)"\n')
    Path("a").mkdir()
    for path in ("a/same.toml", "same.toml"):
        Path(path).write_text('h0 = "Exp(a)"\nh1 = "Exp(2a)"\n')
    run = cli("build", "a/same.toml", "bad.toml", "same.toml", "-o", "built")
    assert run.status == 2 and "bad.toml: h0" in run.err and "left out" in run.err
    for folder in ("same", "same_2"):
        names = {path.name for path in Path("built", folder).glob("[!.]*")}
        assert names == {"solution.tex", "solution.html", "slides.tex", "same.py"}


def test_a_name_cannot_lead_out_of_the_folder(cli):
    Path("p.toml").write_text('name = "../../up"\nh0 = "Exp(a)"\nh1 = "Exp(2a)"\n')
    assert cli("build", "p.toml", "--no-pdf").status == 0
    assert Path("out/up/up.py").exists()


def test_build_joins_the_slides_in_a_deck(cli):
    assert cli("build", "two_exponentials", "three_levels", "--no-pdf", "--deck", "R&D week").status == 0
    deck = Path("out/deck.tex").read_text(encoding="utf-8")
    assert deck.index(r"R\&D week") < deck.index("Two exponentials") < deck.index("Three signal levels")


@pytest.mark.parametrize("name", ["signal", "3_lamps", "class"])
def test_a_built_module_can_be_imported_and_hides_no_other(cli, name):
    Path(f"{name}.toml").write_text('h0 = "Exp(2)"\nh1 = "Exp(1)"\n', encoding="utf-8")
    assert cli("build", f"{name}.toml", "--no-pdf").status == 0
    assert [path.name for path in Path("out", name).glob("*.py")] == [f"detector_{name}.py"]


@pytest.mark.latex
def test_build_compiles_pdfs(cli):
    assert cli("build", "two_exponentials").status == 0
    for name in ("solution.pdf", "slides.pdf"):
        assert Path("out/two_exponentials", name).read_bytes().startswith(b"%PDF")
