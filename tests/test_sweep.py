"""A quick slice of the random sweep, and the problems in it that once went wrong."""

import pytest
import sympy as sp

from benchmarks.sweep import trial
from benchmarks.sweep.symbolic import symbolic_trial

SLICE = {"continuous": range(24), "discrete": range(30), "samples": range(8), "signals": range(4), "vectors": range(4)}
SLICE |= {"classes": range(5), "families": range(6), "cells": range(3), "complex": range(2, 6), "constellations": [4]}
MENDED = {
    "continuous": [36, 63, 127, 401],
    "discrete": [60, 71],
    "samples": [10, 31, 32, 60],
    "signals": [9],
    "vectors": [36],
    "complex": [6],
    "constellations": [10],
}
CASES = [(kind, seed) for table in (SLICE, MENDED) for kind, seeds in table.items() for seed in seeds]


@pytest.mark.parametrize(("kind", "seed"), CASES)
def test_a_random_problem_agrees_with_its_reference(kind, seed):
    outcome = trial(kind, seed)
    assert outcome.verdict == "right", outcome.detail


@pytest.mark.parametrize("seed", [*range(1, 13), 125, 154, 156, 564, 626, 772])
def test_every_printed_formula_holds_in_every_case_of_the_signs(seed):
    result = symbolic_trial(seed)
    assert result.verdict == "right" and result.formulas, result.detail


def test_the_sweep_sees_a_formula_that_is_joined_wrongly(monkeypatch):
    monkeypatch.setattr("derive.cli.answer.where", lambda _, formula: formula.replace(sp.Lt, sp.Gt))
    assert symbolic_trial(9).verdict == "wrong"
