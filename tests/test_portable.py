"""Formulas leave derive: in SymPy's own functions, as derivatives, and as C and Octave."""

import math

import pytest
import sympy as sp
from scipy import special, stats

import derive
from derive.model import t_and_f  # noqa: F401
from derive.model.special import FUNCTIONS, Q, Qinv, Special

POINTS = {
    "Q": (-1.5,),
    "Qinv": (0.01,),
    "GammaP": (2.5, 1.5),
    "GammaQ": (2.5, 1.5),
    "GammaQinv": (2.5, 0.1),
    "BetaI": (2.5, 1.5, 0.3),
    "MarcumQ": (2, 1.5, 2.5),
    "MarcumP": (2, 1.5, 2.5),
    "StudentQ": (4.5, -0.7),
    "FisherQ": (3, 4.5, 1.5),
    "FisherP": (3, 4.5, 1.5),
    "Kummer": (1.5, 2.5, 3),
    "ChiMGF": (3, 0.7),
}


def at(formula, symbols, point):
    return float(formula.xreplace(dict(zip(symbols, map(sp.Rational, map(str, point)), strict=True))).evalf(10))


@pytest.mark.parametrize("name", [name for name in POINTS if name != "GammaQinv"])
def test_each_rewrites_to_sympy_s_own(name):
    function, symbols = FUNCTIONS[name], sp.symbols(f"a:{len(POINTS[name])}")
    rewritten = function(*symbols).rewrite("sympy")
    assert not rewritten.has(Special)
    assert at(rewritten.rewrite(sp.erfinv), symbols, POINTS[name]) == pytest.approx(function._imp_(*POINTS[name]))


def test_a_named_function_is_the_target():
    z = sp.Symbol("z")
    assert Q(Qinv(z) - 1).rewrite(sp.erfc).atoms(sp.Function) == {
        sp.erfcinv(2 * z),
        sp.erfc((sp.sqrt(2) * sp.erfcinv(2 * z) - 1) / sp.sqrt(2), evaluate=False),
    }
    assert Q(z).rewrite(sp.erf) == sp.S.Half - sp.erf(z / sp.sqrt(2)) / 2
    assert FUNCTIONS["GammaP"](z, 2).rewrite(sp.uppergamma).has(sp.uppergamma)


@pytest.mark.parametrize("name", ["Qinv", "GammaQ", "GammaQinv", "BetaI", "MarcumQ", "MarcumP"])
def test_each_argument_has_a_derivative(name):
    function, point = FUNCTIONS[name], POINTS[name]
    symbols = sp.symbols(f"a:{len(point)}")
    for place in range(name.startswith("Marcum"), len(point)):
        low, high = (function._imp_(*point[:place], point[place] + step, *point[place + 1 :]) for step in (-1e-6, 1e-6))
        found = at(function(*symbols).diff(symbols[place]), symbols, point)
        assert found == pytest.approx((high - low) / 2e-6, rel=1e-5), place


def test_c_and_octave_mean_the_same():
    gaussian, energy = (derive.solve(derive.load(name)) for name in ("scalar_gaussian", "energy_detector"))
    scope = {"A": 2.0, "sigma": 1.5, "sigma_s": 2.0, "n": 6, "t": 30.0, "P_FA": 1e-9, "sqrt": math.sqrt}
    scope |= {"erfc": special.erfc, "erfcinv": special.erfcinv}
    scope |= {"gammainc": lambda z, a, tail: special.gammaincc(a, z)}
    scope |= {"gammaincinv": lambda p, a, tail: special.gammainccinv(a, p)}

    def in_octave(formula):
        return eval(sp.octave_code(formula).replace(".^", "**").replace("./", "/").replace(".*", "*"), scope)

    assert eval(sp.ccode(1 / gaussian.pd), scope) == pytest.approx(1 / stats.norm.sf(30, 2, 1.5))
    assert in_octave(gaussian.roc) == pytest.approx(stats.norm.sf(stats.norm.isf(1e-9) - 2 / 1.5), abs=0)
    assert in_octave(energy.roc) == pytest.approx(stats.chi2.sf(stats.chi2.isf(1e-9, 6) * 2.25 / 6.25, 6))
    with pytest.raises(NotImplementedError, match="Qinv"):
        sp.ccode(gaussian.roc)


def test_a_formula_with_cases_prints():
    power = derive.solve(derive.Problem(h0="N(0, 1)", h1="N(A, 1)")).pd
    assert "erfc" in sp.ccode(power) and "erfc" in sp.octave_code(power)
