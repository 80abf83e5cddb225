"""Complex signals and constellations, against direct arithmetic and quadrature."""

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

from derive import InputError, Problem, check, solve
from derive.numerics.constellations import constellation_confusion
from derive.numerics.gaussians import ComplexGaussian
from derive.parsing import parse_expression, to_text

K = np.arange(3)
S, X = np.array([1 + 1j, -1j, 2]), np.array([0.3 - 1j, 0.5j, 1.2 + 0.1j])
WRITTEN = ["1 + 1i", "-j", 2]
Q = stats.norm.sf


def log_density(mean, variance):
    return -(abs(X - mean) ** 2 / variance + np.log(variance)).sum()


@pytest.mark.parametrize(
    "h0, h1, values, mean0, mean1, variance1",
    [
        ("CN(0, 2)", "A*exp(j*(w*k + 1)) + CN(0, 2)", {"A": 1.5, "w": 0.7}, 0, 1.5 * np.exp(1j * (0.7 * K + 1)), 2),
        ("CN(-h*s[k], 2)", "CN(h*s[k], 2)", {"h": 0.5 - 0.2j, "s": WRITTEN}, (0.2j - 0.5) * S, (0.5 - 0.2j) * S, 2),
        ("CN(1i, 2)", "CN(conj(s[k])/g, 2)", {"g": "exp(j*pi/3)", "s": S}, 1j, S.conj() * np.exp(-1j * np.pi / 3), 2),
        ("CN(1 - i, 2)", "CN(j^k, 3)", {}, 1 - 1j, 1j**K, 3),
    ],
)
def test_a_complex_pair(h0, h1, values, mean0, mean1, variance1):
    solution = solve(Problem(h0=h0, h1=h1, samples=3, index="k", values=values, observed=X))
    numbers, llr = solution.numbers(), log_density(mean1, variance1) - log_density(mean0, 2)
    assert "withheld" not in solution.method and numbers["observed.llr"] == pytest.approx(llr)
    if variance1 == 2:
        assert numbers["map.error"] == pytest.approx(Q(np.linalg.norm(mean1 - mean0) / 2))
    for formula in (solution.llr, solution.pd):
        assert parse_expression(to_text(formula), solution.problem).has(sp.I) == formula.has(sp.I)


def test_a_module_and_a_claim_take_complex_parameters():
    keys = {"h0": "CN(0, 1)", "h1": "CN(h*s[k], 1)", "samples": "n", "index": "k"}
    solution = solve(Problem(**keys, values={"h": "1 + 0i", "s": WRITTEN}))
    gains = np.array([2j, 1, 0.5 - 1j])
    expected = [log_density(gain * S, 1) - log_density(0, 1) for gain in gains]
    assert solution.functions().llr(X, h=gains, s=list(S), n=3) == pytest.approx(expected)
    assert solution.numbers(h="2j")["map.error"] == pytest.approx(Q(np.linalg.norm(2 * S) / np.sqrt(2)))
    right, wrong = (f"llr = 2*sum(re({weight}*x)) - |h|^2*sum(|s[k]|^2)" for weight in ("conj(h*s[k])", "h*s[k]"))
    assert check(solution, right) and not check(solution, wrong)


def test_a_rule_on_the_size_of_a_complex_sum():
    keys = {"h0": "CN(0, 1)", "h1": "CN(exp(0.5j*k), 1)", "samples": 3, "index": "k"}
    numbers = solve(Problem(**keys, rule="abs(sum(x*exp(-0.8j*k)))^2 > 5")).numbers()
    assert numbers["rule.pd"] == pytest.approx(stats.ncx2.sf(10 / 3, 2, 2 / 3 * abs(np.exp(-0.3j * K).sum()) ** 2))


@pytest.mark.parametrize(
    "keys, mean",
    [
        ({"h1": "CN(j, 1)", "values": {"j": 2}}, "j"),
        ({"h1": "CN(i + 1i, 1)", "samples": 2, "index": "i"}, "i + 1i"),
        ({"h1": "CN(2j*pi/3, 1)"}, "2i*pi/3"),
    ],
)
def test_a_letter_that_names_something_is_not_the_unit(keys, mean):
    assert to_text(Problem(h0="CN(0, 1)", **keys).hypotheses[1].mean) == mean


@pytest.mark.parametrize(
    "keys, cause",
    [
        ({"h1": "CN(0, v)", "values": {"v": "1 + i"}}, "must be real"),
        ({"h1": "CN(h, 1)", "values": {"h": "1i"}, "assume": "h > 0"}, "only real numbers"),
        ({"h1": "CN(sqrt(h), 1)", "values": {"h": "1i"}}, "several roots"),
        ({"h1": "CN(1, 1)", "rule": "x > 1"}, "only real numbers"),
        ({"h0": "N(0, 1)", "h1": "N(h, 1)", "values": {"h": 1j}}, "must be real"),
    ],
)
def test_a_complex_number_is_refused_where_a_real_one_belongs(keys, cause):
    with pytest.raises(InputError, match=cause):
        Problem(**{"h0": "CN(0, 1)"} | keys)


def test_a_parameter_that_was_solved_as_real_takes_no_complex_value():
    with pytest.raises(InputError, match="is real in this problem"):
        solve(Problem(h0="CN(0, 1)", h1="CN(A, 1)", values={"A": 1})).numbers(A="1i")


@pytest.mark.parametrize("mean", ["exp(j*pi*(2*{} + 1)/4)", "j^{}", "(3 + 4j)/5*j^{}"])
def test_qpsk_has_its_formula_however_it_is_turned(mean):
    laws = [f"CN(sqrt(E)*{mean.format(place)}, 1)" for place in range(4)]
    error = solve(Problem(hypotheses=laws, assume="E > 0")).formulas["map.error"]
    assert float(error.subs(dict.fromkeys(error.free_symbols, 9))) == pytest.approx(2 * Q(3) - Q(3) ** 2)


@pytest.mark.parametrize("count, level", [(8, 5), (6, 27)])
def test_phase_shift_keying_to_full_accuracy(count, level):
    laws = [f"CN(sqrt(E)*exp(2j*pi*{place}/{count}), 1)" for place in range(count)]
    found = solve(Problem(hypotheses=laws, values={"E": f"{level} dB"})).numbers()["map.error"]
    depth = 10 ** (level / 10) * np.sin(np.pi / count) ** 2
    craig = integrate.quad(lambda angle: np.exp(-depth / np.sin(angle) ** 2), 0, np.pi - np.pi / count, epsabs=0)[0]
    assert found == pytest.approx(craig / np.pi, rel=1e-9, abs=0)


def test_orthogonal_tones_to_full_accuracy():
    laws = [f"CN(exp(2j*pi*{place}*k/8), 1)" for place in range(5)]
    found = solve(Problem(hypotheses=laws, samples=8, index="k")).numbers()["map.error"]
    right = integrate.quad(lambda z: stats.norm.pdf(z, 4) * stats.norm.cdf(z) ** 4, -8, 14, epsabs=1e-14)[0]
    assert found == pytest.approx(1 - right, rel=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_any_constellation_with_any_priors_agrees_with_simulation(seed):
    random = np.random.default_rng(seed)
    # On a lattice, means often lie on the lines between other classes.
    points = np.unique(random.integers(-2, 3, 7) + 1j * random.integers(-2, 3, 7) * (seed > 0))
    priors = random.dirichlet(np.ones(len(points))) if seed % 2 else np.full(len(points), 1 / len(points))
    matrix, _ = constellation_confusion([ComplexGaussian(z, 2.0) for z in points], (1 - np.eye(len(points))) * priors)
    x = points[:, None] + random.standard_normal((20000, 2)) @ [1, 1j]
    decided = (np.log(priors)[:, None, None] - abs(x - points[:, None, None]) ** 2 / 2).argmax(0)
    assert matrix == pytest.approx((decided == np.arange(len(points))[:, None, None]).mean(2), abs=0.015)


@pytest.mark.parametrize(
    "signal, samples, energy",
    [("sin(2*pi*k/n + 1)", "n", 4), ("cos(pi*k/4)^2", 8, 3), ("cos(pi*k)", 8, 8), ("cos(pi*k/2) + sin(pi*k/4)", 8, 8)],
)
def test_a_sum_over_whole_periods_has_its_value(signal, samples, energy):
    values = {"n": 8} if samples == "n" else {}
    solution = solve(Problem(h0="N(0, 1)", h1=f"N({signal}, 1)", samples=samples, index="k", values=values))
    assert not solution.pd.has(sp.Sum) and solution.numbers()["map.error"] == pytest.approx(Q(np.sqrt(energy) / 2))


@pytest.mark.parametrize("target", ["plain", "numba"])
def test_every_target_takes_complex_parameters(target):
    if target == "numba":
        pytest.importorskip("numba")
    solution = solve(Problem(h0="CN(0, 1)", h1="CN(h, 1)", values={"h": "1i"}))
    llr = solution.functions(only=["llr"], target=target).llr(X, h=1 - 2j)
    assert llr == pytest.approx(abs(X) ** 2 - abs(X - 1 + 2j) ** 2)


def test_the_size_of_a_complex_gain_may_set_a_variance():
    solution = solve(Problem(h0="CN(0, 1)", h1="CN(0, 1 + |h|^2)", false_alarm=0.01, values={"h": "1 + j"}))
    assert "withheld" not in solution.method and solution.numbers()["neyman_pearson.pd"] == pytest.approx(
        0.01 ** (1 / 3)
    )
