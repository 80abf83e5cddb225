"""What a generated module promises beyond its values."""

import ast
import gc
import inspect
import math
import pickle
import subprocess
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
import sympy as sp
from scipy import stats

from derive import Problem
from derive.codegen import Argument, LeastIndex, ModuleWriter, load_module, module_source
from derive.derivation import derive

pytestmark = pytest.mark.filterwarnings("error")


def source_of(**keys):
    return module_source(derive(Problem(**keys)))


def module_of(**keys):
    return load_module(source_of(**keys), "test")


@pytest.fixture(scope="module")
def shift():
    return module_of(h0="N(0, sigma^2)", h1="N(A, sigma^2)", assume=["A > 0"])


@pytest.fixture(scope="module")
def counts():
    return module_of(h0="Poisson(a)", h1="Poisson(b)", assume=["b > a"])


def test_a_broken_assumption_is_named(shift, counts):
    for A in (-1.0, 0, [1.0, -1.0], np.append(np.ones(10**6), -1)):
        with pytest.raises(ValueError, match="A > 0"):
            shift.pd(0.0, A=A, sigma=1.0)
    with pytest.raises(ValueError, match="A > 0"):
        shift.pd([], A=-1.0, sigma=1.0)
    with pytest.raises(ValueError, match="b > a"):
        counts.auc(a=2, b=[3, 1])


def test_data_that_is_not_real_is_refused(shift):
    for x in (1j, ["1.5"], np.array([1 + 1j])):
        with pytest.raises(TypeError, match="real numbers"):
            shift.llr(x, A=1, sigma=1)


@pytest.mark.parametrize("kind", [np.float32, np.int8, np.uint8, np.int64, bool])
@pytest.mark.parametrize("size", [(), (5,), (200_000,)])
def test_other_number_types_are_worked_in_double_precision(shift, kind, size):
    x = np.ones(size, kind)
    found = shift.pd(x, A=kind(1), sigma=np.float32(0.25) if size else 0.25)
    assert np.all(found == 0.5) and np.asarray(found).dtype == float
    assert np.abs(shift.llr(x, A=100, sigma=3) - (100 - 5000) / 9).max() < 1e-12


@pytest.mark.parametrize("shapes", [((300_001,), ()), ((700, 1), (900,)), ((2, 3, 70_000), (3, 1)), ((), (300_000,))])
@pytest.mark.parametrize("threads", ["1", "2"])
def test_blocks_give_what_one_pass_gives(shift, shapes, threads, monkeypatch):
    monkeypatch.setenv("DERIVE_THREADS", threads)
    random = np.random.default_rng(0)
    t, A = random.normal(size=shapes[0]), random.uniform(1, 2, shapes[1])
    np.testing.assert_allclose(shift.pd(t, A=A, sigma=2), stats.norm.sf(t, A, 2), 1e-13)
    np.testing.assert_array_equal(shift.decide(t, 0.1, A=A, sigma=2), A * (t - A / 2) / 4 >= 0.1)


def test_a_bad_thread_count_and_a_nan_in_the_last_block_are_refused(shift, monkeypatch):
    with pytest.raises(ValueError, match="NaN"):
        shift.decide(np.append(np.zeros(10**6), np.nan), 0, A=1, sigma=1)
    monkeypatch.setenv("DERIVE_THREADS", "many")
    with pytest.raises(ValueError, match="DERIVE_THREADS"):
        shift.llr(np.zeros(10**6), A=1, sigma=1)


def test_memory_stays_under_twice_the_output(shift):
    x, A = np.zeros(10**7, np.float32), np.ones(10**7, np.int8)
    tracemalloc.start()
    size = shift.decide(x, 0.0, A=A, sigma=1).nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * size


@pytest.mark.parametrize("size", [3, 300_000])
def test_out_is_filled_even_where_it_is_the_data(counts, shift, size):
    x = np.resize([0.0, 3.0, -1.0], size)
    wanted = np.where(x < 0, np.nan, x * math.log(2) - 1)
    for out in (np.empty(size), np.empty(size, np.float32), np.empty(2 * size)[::2], x):
        assert counts.llr(x, a=1, b=2, out=out) is out
        np.testing.assert_allclose(out, wanted, rtol=1e-6)
    assert shift.pfa(0.0, sigma=1, out=np.empty(())) == 0.5
    for out, error in ((np.empty(4), ValueError), (np.empty(size, int), TypeError), ([0.0] * 3, TypeError)):
        with pytest.raises(error, match="out must"):
            shift.pfa(x, sigma=1, out=out)


def test_only_the_parameters_that_are_used_are_demanded(shift):
    assert shift.statistic(2.0) == 2 and shift.pfa(np.zeros(10**6), sigma=1)[-1] == 0.5
    with pytest.raises(TypeError, match="sigma"):
        shift.pfa(0.0, A=1)
    with pytest.raises(ValueError, match="A > 0"):
        shift.pfa(0.0, A=-1, sigma=1)
    matched = module_of(h0="N(0, 1)", h1="N(s[k], 1)", samples="n", index="k")
    assert matched.llr([1, 2], s=[3, 4]) == -1.5
    with pytest.raises(ValueError, match="entries"):
        matched.llr([1, 2], s=[3])


def test_data_outside_every_support(counts):
    assert np.isnan(counts.llr([-1, 0.5, 0, 3], a=1, b=2)).tolist() == [True, True, False, False]
    with pytest.raises(ValueError, match="no hypothesis"):
        counts.decide(2.5, 0, a=1, b=2)
    gaps = module_of(h0="U(0, 1)", h1="Density(Piecewise((1, x < 1), (0, x < 2), (1/2, True)), 1/2, 3)")
    np.testing.assert_equal(gaps.llr([-1, 0.2, 0.7, 1.5, 2.5, 4]), [np.nan, -np.inf, 0, np.nan, np.inf, np.nan])
    samples = module_of(h0="U(0, 2)", h1="U(1, 3)", samples=2)
    np.testing.assert_equal(samples.llr([[0.5, 1.5], [1.5, 1.5], [1.5, 2.5], [0.5, 2.5]]), [-np.inf, 0, np.inf, np.nan])
    halves = module_of(h0="Poisson(1)/2", h1="Poisson(2)/2")
    np.testing.assert_allclose(halves.llr([0.25, 0.5]), [np.nan, math.log(2) - 1])


def test_limits_of_the_ratio():
    laplace = module_of(h0="Laplace(loc=0, scale=1)", h1="Laplace(loc=2, scale=1)")
    assert laplace.llr([-np.inf, np.inf]).tolist() == [-2, 2] and laplace.decide(np.inf, 1.0)
    power = module_of(h0="ChiSquared(df=6)", h1="NoncentralChiSquared(df=6, noncentrality=3)")
    assert power.llr(0.0) == pytest.approx(-1.5) and power.threshold(-2.0) == 0


def test_a_count_within_rounding_of_its_threshold_ties(counts):
    values = {"a": 1000.0, "b": 1000.01}
    gamma = counts.llr(1003, **values)
    for nudge, t in ((-3e-13, 1003), (3e-13, 1003), (1e-9, 1004)):
        found = counts.pfa(counts.threshold(gamma + nudge, **values), **values)
        assert found == pytest.approx(stats.poisson.sf(t - 1, 1000), rel=1e-12)
    assert counts.pfa(3 + 1e-13, a=2, b=3) == counts.pfa(3, a=2, b=3) > counts.pfa(3 + 1e-6, a=2, b=3)


def test_a_level_that_a_count_meets_exactly_is_met():
    coins = module_of(h0="Binomial(10, 1/2)", h1="Binomial(10, 4/5)")
    assert coins.threshold_for([11 / 1024, 11 / 1024 - 1e-9, 0]).tolist() == [9, 10, 11]


def test_the_area_for_large_counts(counts):
    k = np.arange(10**6 - 9000, 10**6 + 10000)
    wanted = stats.poisson.pmf(k, 1e6) @ (stats.poisson.sf(k, 1001000) + stats.poisson.pmf(k, 1001000) / 2)
    assert counts.auc(a=1e6, b=1001000) == pytest.approx(wanted, rel=1e-8)


def test_the_axes_of_samples_and_sequences_are_checked():
    matched = module_of(h0="N(0, 1)", h1="N(s[k], 1)", samples="n", index="k")
    assert matched.llr([1, 2], s=[3, 4], n=2) == matched.llr(np.array([1, 2]), s=np.array([3, 4]), n=2) == -1.5
    for x, s, n in (([1, 2, 3], [3, 4], 2), ([1, 2], [3, 4, 5], 2), (1.0, [3], 1), ([1, 2], [3, 4], 2.5)):
        with pytest.raises(ValueError):
            matched.llr(np.array(x), s=np.array(s), n=n)


def test_a_long_vector_is_a_matrix_product():
    size, random = 60, np.random.default_rng(0)
    mean, covariance = random.integers(-3, 4, size), np.eye(size, dtype=int) * 2 + 1
    source = source_of(h0=f"N({[0] * size}, {covariance.tolist()})", h1=f"N({mean.tolist()}, {covariance.tolist()})")
    x = random.normal(size=(4, size))
    wanted = stats.multivariate_normal.logpdf(x, mean, covariance) - stats.multivariate_normal.logpdf(x, cov=covariance)
    assert load_module(source, "vector").llr(x) == pytest.approx(wanted)
    assert "x[..., 5]" not in source


def test_an_extra_action_is_chosen_by_least_risk():
    keys = {"h0": "N(-1, 1)", "h1": "N(1, 1)", "priors": ["p", "1 - p"], "costs": [[0, 1], [1, 0], ["c", "c"]]}
    decide = module_of(**keys).decide
    x = np.array([-np.inf, -900, -0.7, -0.6, 0.6, 0.7, 900])
    assert decide(x, p=0.5, c=0.2).tolist() == [0, 0, 0, 2, 2, 1, 1]
    assert decide(0.0, p=0.5, c=0.5) == 0 and type(decide(0.1, p=0.2, c=0.2)) is int
    with pytest.raises(ValueError, match="p"):
        decide(0.0, p=1.5, c=0.2)


def test_bayes_gamma(shift):
    assert shift.bayes_gamma(0.25) == pytest.approx(math.log(3))
    assert shift.bayes_gamma([0, 0.5, 1], [[0, 4], [1, 0]]).tolist() == [np.inf, pytest.approx(-math.log(4)), -np.inf]
    assert shift.bayes_gamma(0.5, [[0, 1], [0, 0]]) == -np.inf
    for prior, costs in ((1.5, None), (0.5, [[1, 0], [0, 1]]), (0.5, [1, 2])):
        with pytest.raises(ValueError):
            shift.bayes_gamma(prior, costs)


def test_the_users_text_stays_text():
    title = 'A """ title\\N \\" \nimport os # "'
    source = source_of(h0="N(0, 1)", h1="N(1, 1)", title=title, names=['a"""', "b\\"])
    assert ast.get_docstring(ast.parse(source)).split()[:6] == ["A", '"""', "title\\N", '\\"', "import", "os"]


def test_a_module_stands_alone_and_holds_no_idle_helper(tmp_path):
    source = source_of(h0="N(0, 1)", h1="Logistic(loc=0, scale=1) + U(0, 1)")
    (tmp_path / "alone.py").write_text(source, encoding="utf-8")
    script = "import sys, alone; alone.llr(0.5); assert not {'derive', 'sympy', 'scipy.stats'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    tree = ast.parse(source)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    assert [node.name for node in tree.body if getattr(node, "name", "x")[0] == "_" and node.name not in used] == []


def test_a_writer_gives_lists_choices_and_hand_written_bodies():
    x, a, math_ = sp.symbols("x a math", real=True)
    writer = ModuleWriter("Mine", [], [a, math_], [a > 0])
    writer.add("from derive.numerics.special import q")
    writer.formula("table", [[a, x], [x * math_, 2]], Argument(x, "x", x >= 0), summary="A table.")
    writer.formula("nearest", LeastIndex(abs(x), abs(x - a)), Argument(x, "x"), summary="A choice.", parameters=[a])
    writer.function("tail", ["z"], f"return q(z * ({writer.expression(a + math_)}))", summary="By hand.")
    module = load_module(writer.source(), "mine")
    np.testing.assert_equal(module.table([3, -1], a=1, math=2), [[[1, 3], [6, 2]], np.full((2, 2), np.nan)])
    assert module.nearest([0.9, 1, 1.1], a=2).tolist() == [0, 0, 1]
    assert module.tail(0.5, a=1, math=1) == pytest.approx(stats.norm.sf(1))
    assert "Assumes: a > 0." in inspect.getdoc(module.tail)
    with pytest.raises(ValueError, match="a > 0"):
        module.tail(0.5, a=-1, math=1)


@pytest.mark.parametrize("end", [0.0655, 0.37, 4.9])
def test_the_ratio_is_never_nan_where_a_density_falls_to_zero(end):
    module = load_module(source_of(h0=f"U(0, {end})", h1=f"Density(2({end} - x)/{end}^2, 0, {end})"), "ramp")
    assert module.llr(end) < -30 and module.llr([end])[0] < -30


def test_a_module_lasts_only_while_it_is_used():
    def numbered(number):
        return load_module(f"def f():\n    return {number}\n", "a module.v2")

    before, kept, dropped = set(sys.modules), numbered(-1).f, weakref.ref(numbered(-2))
    sent = pickle.dumps(dropped().f)
    for number in range(20):
        numbered(number)
    gc.collect()
    assert dropped() is None and set(sys.modules) == before
    assert pickle.loads(pickle.dumps(kept)) is kept and "return -1" in inspect.getsource(kept)
    assert pickle.loads(sent)() == -2


def test_a_function_can_be_sent_to_a_fresh_process(shift):
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(2.0, A=2, sigma=1))"
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(shift.pd), capture_output=True, check=True)
    assert float(done.stdout) == 0.5
