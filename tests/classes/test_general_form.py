from functools import cache

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats

import derive
from derive.errors import InputError

SMALL = {"mu_0": [0, 1], "mu_1": [1, 3], "Sigma": [[2, 1], [1, 3]]}


@cache
def linear():
    return derive.solve(derive.Problem(dimension="d", h0="N(mu_0, Sigma)", h1="N(mu_1, Sigma)", values=SMALL))


def drawn(size, seed=0):
    random = np.random.default_rng(seed)
    root = random.integers(-2, 3, (size, size))
    return random.integers(-3, 4, size), random.integers(-3, 4, size), root @ root.T + 4 * np.eye(size, dtype=int)


def at(formula, **arrays):
    formula = formula.subs("d", len(next(iter(arrays.values()))))
    return float(
        formula.xreplace({m: sp.ImmutableMatrix(arrays[m.name]) for m in formula.atoms(sp.MatrixSymbol)}).doit()
    )


@pytest.mark.parametrize("size", [1, 4, 12])
def test_one_solution_serves_every_dimension(size):
    first, second, covariance = drawn(size, 1)
    arrays, x = {"mu_0": first, "mu_1": second, "Sigma": covariance}, np.linspace(-1, 2, size)
    distance = ((second - first) @ np.linalg.solve(covariance, second - first)) ** 0.5
    ratio = stats.multivariate_normal(second, covariance).logpdf(x) - stats.multivariate_normal(
        first, covariance
    ).logpdf(x)
    module, numbers = linear().functions(), linear().numbers(**{name: one.tolist() for name, one in arrays.items()})
    assert [numbers["distance"], numbers["ml.pfa"]] == pytest.approx([distance, stats.norm.sf(distance / 2)])
    assert module.llr(x, **arrays) == pytest.approx(ratio)
    assert module.pfa(numbers["ml.threshold"], **arrays) == pytest.approx(numbers["ml.pfa"])
    if size < 5:
        assert at(linear().llr, **arrays, x=x) == pytest.approx(ratio)


def test_the_module_refuses_arrays_that_do_not_fit():
    llr = linear().functions().llr
    for x, changes in (
        ([0, 0, 0], {}),
        ([0, 0], {"mu_0": [1]}),
        ([0, 0], {"Sigma": [[1, 0], [1, 1]]}),
        ([0, 0], {"Sigma": [[1, 2], [2, 1]]}),
    ):
        with pytest.raises(ValueError):
            llr(x, **SMALL | changes)


def test_different_covariances_have_their_divergence_in_matrices():
    solution = derive.solve(derive.Problem(dimension="d", h0="N(0, C)", h1="N(s, C + S)", ask=["bounds"]))
    (mean, _, noise), signal = drawn(3), drawn(3, 1)[2]
    laws = stats.multivariate_normal(0 * mean, noise), stats.multivariate_normal(mean, noise + signal)
    x = laws[1].rvs(200_000, random_state=0)
    ratios, arrays = laws[1].logpdf(x) - laws[0].logpdf(x), {"s": mean, "C": noise, "S": signal}
    assert at(solution.formulas["kl.10"], **arrays) == pytest.approx(ratios.mean(), rel=0.02)
    assert solution.functions().pd(1.0, **arrays) == pytest.approx(np.mean(ratios >= 1), abs=0.005)
    assert r"\det" in solution.latex()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"values": SMALL | {"mu_0": [1, 2, 3]}}, "the dimension is"),
        ({"values": SMALL | {"Sigma": [[1, 2], [2, 1]]}}, "positive definite"),
        ({"values": SMALL | {"Sigma": [1, 2]}}, "as a matrix"),
        ({"values": SMALL, "observed": [1, 2, 3]}, "observed"),
        ({"values": SMALL, "h1": "N(Sigma*mu_1, Sigma)"}, "multiplied by a number"),
        ({"h1": "Laplace(mu_1, 1)"}, "Gaussian vector"),
    ],
)
def test_refusals_name_the_cause(keys, cause):
    with pytest.raises(InputError, match=cause):
        derive.Problem(**{"dimension": "d", "h0": "N(mu_0, Sigma)", "h1": "N(mu_1, Sigma)"} | keys)


def test_the_error_of_evenly_spaced_levels_is_in_their_number():
    keys = {"classes": "M", "hypotheses": "N(i*A, 1)", "assume": ["A > 0"], "values": {"M": 4, "A": 2}}
    solution = derive.solve(derive.Problem(**keys))
    for count in (2, 7):
        right = integrate.quad(
            lambda x, count=count: stats.norm.pdf(x - 2 * np.arange(count)).max(), -9, 22, points=range(13)
        )[0]
        assert solution.numbers(M=count)["map.error"] == pytest.approx(1 - right / count)
        assert float(solution.formulas["ml.error"].subs({"M": count, "A": 2})) == pytest.approx(1 - right / count)
    assert solution.formulas["discriminant.1"].subs("M", 5) is sp.nan


def test_orthogonal_signals_have_a_union_bound_in_their_number():
    keys = {"classes": "M", "hypotheses": "N(A*unit(i), 1)", "assume": ["A > 0"], "values": {"M": 3, "A": 3}}
    solution = derive.solve(derive.Problem(**keys, ask=["bounds"]))
    assert float(solution.formulas["union.bound"].subs({"M": 9, "A": 3})) == pytest.approx(
        8 * stats.norm.sf(3 / 2**0.5)
    )
    right = integrate.quad(lambda x: stats.norm.pdf(x - 3) * stats.norm.cdf(x) ** 4, -9, 12)[0]
    assert solution.numbers(M=5)["map.error"] == pytest.approx(1 - right)


def test_a_scalar_variance_is_a_multiple_of_the_identity():
    found = derive.solve(derive.Problem(h0="N([0, 0], 4)", h1="N([3, 4], sd=2)")).numbers()
    assert found["ml.pfa"] == pytest.approx(stats.norm.sf(5 / 4))


def test_a_symbolic_table_counts_its_outcomes():
    tables = {"h0": "Table({0: p_0, 1: p_1, 2: p_2})", "h1": "Table({0: q_0, 1: q_1, 2: q_2})"}
    solution = derive.solve(derive.Problem(**tables, samples="n"))
    masses, x = {"p_0": 0.2, "p_1": 0.3, "p_2": 0.5, "q_0": 0.5, "q_1": 0.4, "q_2": 0.1}, [0, 2, 2, 1]
    ratio = solution.llr.subs("n", 4).doit().subs(masses | {sp.IndexedBase("x")[k]: x[k] for k in range(4)})
    assert float(ratio) == pytest.approx(np.log(2.5 * 0.2**2 * 4 / 3)) and "N_{2}" in solution.latex()


def test_a_claim_is_judged_at_the_given_arrays():
    assert [verdict.right for verdict in derive.check(linear(), "distance = sqrt(7/5)", "auc = 0.5")] == [True, False]


def test_phases_have_a_union_bound_and_a_scatter_plot():
    keys = {"classes": "M", "hypotheses": "CN(sqrt(E)*exp(j*2*pi*i/M), 1)", "values": {"M": 4, "E": 4}}
    solution = derive.solve(derive.Problem(**keys, ask=["bounds", "simulate"]))
    expected = stats.norm.sf(8**0.5 * np.sin(np.pi * np.arange(1, 6) / 6)).sum()
    assert float(solution.formulas["union.bound"].subs({"M": 6, "E": 4})) == pytest.approx(expected)
    assert "draws of each class" in solution.latex()
