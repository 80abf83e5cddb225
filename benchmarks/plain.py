"""The script that one would write with plain SymPy, and derive's way to the same results.

`python -m benchmarks.plain NAME SIDE` prints the seconds that one side takes in a fresh process, after its imports.
"""

import gc
import sys
import time

import scipy.stats  # noqa: F401
import sympy as sp
from sympy import stats

import derive.derivation
import derive.driver

m = sp.Symbol("m", real=True)
s, d, k = sp.symbols("s d k", positive=True)

PAIRS = {
    "Gaussian shift": ("N(0, s^2)", "N(d, s^2)", lambda: (stats.Normal("a", 0, s), stats.Normal("b", d, s))),
    "Two Gaussian means": (
        "N(m, s^2)",
        "N(m + d, s^2)",
        lambda: (stats.Normal("a", m, s), stats.Normal("b", m + d, s)),
    ),
    "Two exponentials": ("Exp(s + d)", "Exp(s)", lambda: (stats.Exponential("a", s + d), stats.Exponential("b", s))),
    "Two Rayleigh laws": (
        "Rayleigh(s)",
        "Rayleigh(s + d)",
        lambda: (stats.Rayleigh("a", s), stats.Rayleigh("b", s + d)),
    ),
    "Two gamma laws": (
        "Gamma(k, scale=s)",
        "Gamma(k, scale=s + d)",
        lambda: (stats.Gamma("a", k, s), stats.Gamma("b", k, s + d)),
    ),
    "Two Pareto laws": (
        "Pareto(scale=1, shape=k + d)",
        "Pareto(scale=1, shape=k)",
        lambda: (stats.Pareto("a", 1, k + d), stats.Pareto("b", 1, k)),
    ),
}


def with_sympy(name):
    """It is told the direction of the test, takes the last root on trust, and checks nothing."""
    x, t, level = sp.symbols("x t level", positive=True)
    gamma = sp.Symbol("gamma", real=True)
    null, other = (stats.density(variable)(x) for variable in PAIRS[name][2]())
    llr = sp.simplify(sp.expand_log(sp.log(other / null), force=True))
    threshold = sp.simplify(sp.solve(llr - gamma, x)[-1])
    pfa, pd = (sp.simplify(sp.integrate(density, (x, t, sp.oo))) for density in (null, other))
    results = [llr, threshold, pfa, pd]
    try:
        results.append(sp.simplify(pd.subs(t, sp.solve(pfa - level, t)[-1])))
        results.append(sp.simplify(sp.integrate(results[-1], (level, 0, 1))))
    except (NotImplementedError, IndexError):
        pass
    return [sp.lambdify(sorted(result.free_symbols, key=str), result, "mpmath") for result in results]


def problem_of(name):
    return derive.Problem(h0=PAIRS[name][0], h1=PAIRS[name][1], assume=["d > 0"])


if __name__ == "__main__":
    derive.Problem(h0="U(0, a)", h1="U(0, 1)")  # Builds the grammar, which is a part of starting up.
    sides = {
        "sympy": with_sympy,
        "formulas": lambda name: derive.derivation.derive(problem_of(name)),
        "solve": lambda name: derive.solve(problem_of(name)).functions(),
    }
    gc.freeze()  # Otherwise one sweep of the imported objects lands on whichever side it happens to.
    start = time.perf_counter()
    sides[sys.argv[2]](sys.argv[1])
    print(time.perf_counter() - start)
