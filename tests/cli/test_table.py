"""`derive table`, and plots against its ranges."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from derive.parsing.ranges import read_range

ENERGY = ("--h0", "CN(0, 1)", "--h1", "CN(0, 1 + snr)", "--assume", "snr > 0", "--samples", "n")


def columns(run):
    rows = list(csv.DictReader(io.StringIO(run.out)))
    return {name: np.array([float(row[name] or "nan") for row in rows]) for name in rows[0]}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("n=1,2,8", [1, 2, 8]),
        ("n=3..1, 10", [3, 2, 1, 10]),
        ("A=0..0.5", np.linspace(0, 0.5, 11)),
        ("A=-1..1 step 1/2", [-1, -0.5, 0, 0.5, 1]),
        ("p=1e-9..1e-3 times 1000", [1e-9, 1e-6, 1e-3]),
        ("S=-10 dB..10 dB step 10 dB", [0.1, 1, 10]),
    ],
)
def test_a_range_is_read(text, values):
    assert [float(value) for value in read_range(text).values] == pytest.approx(list(values), rel=1e-12, abs=0)


def test_a_formula_and_a_search_fill_a_grid(cli):
    over = ("--over", "n=1,4", "--over", "snr=0 dB..20 dB step 10 dB", "--over", "false_alarm=1e-9,0.1")
    found = columns(cli("table", *ENERGY, *over, "--show", "neyman_pearson.pmiss", "--format", "csv"))
    threshold = stats.gamma.isf(found["false_alarm"], found["n"])
    assert found["neyman_pearson.pmiss"] == pytest.approx(
        stats.gamma.cdf(threshold / (1 + found["snr"]), found["n"]), rel=1e-8
    )
    assert list(found["snr_dB"][:6:2]) == [0, 10, 20]
    aims = ("--false-alarm", 1e-6, "--power", 0.9, "--find", "snr", "--over", "n=1,8")
    found = columns(cli("table", *ENERGY, *aims, "--show", "strength_needed", "--format", "csv"))
    assert found["strength_needed"] == pytest.approx(stats.gamma.isf(1e-6, [1, 8]) / stats.gamma.isf(0.9, [1, 8]) - 1)


def test_a_cell_that_the_problem_does_not_allow_is_empty_and_says_why(cli):
    run = cli("table", "scalar_gaussian", "--set", "sigma=1", "--over", "A=2..-1", "--show", "auc", "--format", "csv")
    assert columns(run)["auc"] == pytest.approx(
        [*stats.norm.cdf(np.array([2, 1]) / 2**0.5), np.nan, np.nan], nan_ok=True
    )
    assert "goes against the assumption A > 0" in run.err


def test_one_result_over_two_ranges_is_laid_out_as_a_grid_and_drawn(cli):
    asked = (*ENERGY, "--over", "snr=1..3", "--over", "n=1,2", "--show", "auc")
    assert cli("table", *asked).out.split()[:10] == ["auc", "snr", "n", "=", "1", "n", "=", "2", "1", "0.666667"]
    assert cli("plot", *asked, "-o", "auc.tex").status == 0 and Path("auc.tex").read_text().count(r"\addplot") >= 2


@pytest.mark.parametrize(
    ("over", "show", "words"),
    [
        ("A=1,2", "ml.pdd", "Did you mean ml.pd?"),
        ("B=1,2", "auc", "no parameter named B"),
        ("A=0 dB..20", "auc", "both ends in decibels"),
        ("A=1..2 step 0", "auc", "positive"),
        ("A=1..1e9", "auc", "limit"),
        ("A", "auc", "n=1,2,4"),
    ],
)
def test_bad_ranges_and_names_are_refused(cli, over, show, words):
    run = cli("table", "scalar_gaussian", "--over", over, "--show", show)
    assert run.status == 2 and words in run.err
