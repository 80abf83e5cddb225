"""Orthogonal signals need one integral, however many they are."""

import numpy as np
import pytest
from scipy import integrate, stats

import derive


def test_the_error_of_orthogonal_signals_is_exact():
    count = 6
    laws = [
        f"N({['A' if i == j else 0 for i in range(count)]}, {np.eye(count, dtype=int).tolist()})" for j in range(count)
    ]
    problem = derive.Problem(hypotheses=[law.replace("'", "") for law in laws], assume=["A > 0"], values={"A": 3})
    right = integrate.quad(lambda z: stats.norm.pdf(z - 3) * stats.norm.cdf(z) ** (count - 1), -9, 15)[0]
    assert derive.solve(problem).numbers()["map.error"] == pytest.approx(1 - right, rel=1e-8)
