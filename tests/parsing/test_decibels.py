"""Values in decibels: read as power ratios, and shown as they were given."""

import pytest
import sympy as sp
from scipy import stats

from derive import InputError, Problem, check, solve
from derive.cli.answer import as_text
from derive.parsing import parse_number, read_problem

KEYS = {"h0": "N(0, 1)", "h1": "N(sqrt(S), 1)", "false_alarm": 1e-6, "power": 0.9, "find": "S"}


@pytest.mark.parametrize(
    "text, level",
    [("15 dB", 15), ("-3dB", -3), ("−174 db", -174), (" +0.5 DB ", 0.5), ("0 dB", 0), ("1.2345678 dB", 1.2345678)],
)
def test_a_level_is_a_power_ratio(text, level):
    assert float(parse_number(text)) == pytest.approx(10 ** (level / 10), rel=1e-14, abs=0)


@pytest.mark.parametrize("text", ["2*3 dB", "10 dBm", "dB", "1e9 dB"])
def test_what_is_no_plain_level_is_refused(text):
    with pytest.raises(InputError, match="level"):
        parse_number(text)


def test_a_range_steps_in_decibels():
    problem = Problem(**KEYS, vary={"S": {"from": "0 dB", "to": "20 dB", "step": "10 dB"}})
    assert problem.vary["S"] == (1, 10, 100) and problem.in_decibels("S", sp.Integer(100)) == 20
    with pytest.raises(InputError, match="both ends"):
        Problem(**KEYS, vary={"S": {"from": 1, "to": "20 dB"}})


def test_numbers_hold_the_ratio_and_every_view_shows_the_level():
    solution = solve(read_problem(KEYS, {"S": "12.5 dB"}))
    needed = (stats.norm.isf(1e-6) + stats.norm.isf(0.1)) ** 2
    assert solution.numbers()["strength_needed"] == pytest.approx(needed)
    assert solution.numbers(S="7 dB")["neyman_pearson.pd"] == pytest.approx(
        stats.norm.sf(stats.norm.isf(1e-6) - 10**0.35)
    )
    assert "S = 12.5 dB" in as_text(solution) and "15.61 dB" in as_text(solution)
    assert r"15.61 \, \text{dB}" in solution.latex()
    figure = solution.worked(solution.problem.values).figures["power"]
    curve = figure.layers[0]
    assert figure.x.label[-1] == " (dB)" and min(curve.y) < 0.02 and max(curve.y) > 0.99
    assert curve.y[5] == pytest.approx(stats.norm.sf(stats.norm.isf(1e-6) - 10 ** (curve.x[5] / 20)))
    verdicts = [check(solution.problem, f"strength_needed = {level} dB") for level in (15.6, 15.8)]
    assert [bool(verdict) for verdict in verdicts] == [True, False]
