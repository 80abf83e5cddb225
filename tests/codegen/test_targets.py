"""The plain and numba targets, parts of modules, and what a reviewer's tools make of them."""

import importlib.util
import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats

import derive
from benchmarks.accuracy import worst_errors
from derive.codegen import load_module, module_source
from derive.codegen.operations import VECTORISED
from tests.codegen.test_shapes import SHAPES, calls, subject_of

needs_numba = pytest.mark.skipif(not importlib.util.find_spec("numba"), reason="Numba is an extra")
COMPILED = list(SHAPES) if os.environ.get("DERIVE_ALL_SHAPES") else ["two cases"]
"""Compiling takes seconds for each shape, so all are tried only on request."""


@cache
def solved(name):
    return derive.solve(derive.load(name))


def printed(shape, target):
    return module_source(subject_of(shape).derivation).printed(target)


def agreed(shape, target):
    """Each call, with the default module's result, once the target has given the same."""
    subject, module = subject_of(shape), load_module(printed(shape, target), "variant")
    for name, *arguments in calls(subject):
        wanted = subject.call(name, *arguments)
        close = pytest.approx(wanted, rel=1e-10, abs=1e-13 * name.startswith(("llr", "thr", "stat")))
        assert getattr(module, name)(*arguments, **subject.parameters) == close, name
        yield module, name, arguments, wanted


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("shape", SHAPES)
def test_plain_functions_agree_with_the_default_and_keep_labels(shape):
    xarray, pandas, values = pytest.importorskip("xarray"), pytest.importorskip("pandas"), subject_of(shape).parameters
    for module, name, (first, *rest), wanted in agreed(shape, "plain"):
        function, close = getattr(module, name), pytest.approx(wanted, rel=1e-10, abs=1e-13)
        assert function(first[2].tolist(), *(part[2].item() for part in rest), **values) == pytest.approx(wanted[2])
        spoilt = np.concatenate([first[:1] * np.nan, first[1:]])
        assert name == "decide" or np.isnan(function(spoilt, *rest, **values)[0]), name
        if first.ndim > 2 or (first.ndim == 2 and f"def _{name}(" in printed(shape, "plain")):
            continue
        labelled = xarray.DataArray(first, dims=("trial", "k")[: first.ndim])
        found = function(labelled, *(xarray.DataArray(part, dims="trial") for part in rest), **values)
        assert found.dims == ("trial",) and found.values == close, name
        index = np.arange(len(first))[::-1]
        table = (pandas.Series if first.ndim == 1 else pandas.DataFrame)(first, index)
        found = function(table, *(pandas.Series(part, index) for part in rest), **values)
        assert (found.index == index).all() and found.to_numpy() == close, name
        hidden = np.ma.masked_where(np.isnan(spoilt), spoilt)
        assert function(hidden, *rest, **values).mask[0], name


@pytest.mark.parametrize("name", ["two_exponentials", "energy_detector", "envelope_detector", "photon_counting"])
def test_plain_functions_keep_single_precision(name):
    module, default = solved(name).functions(target="plain"), solved(name).functions()
    values = {word: float(value) for word, value in solved(name).problem.values.items() if word in module.PARAMETERS}
    x = np.ones((3, int(values["n"])) if "n" in values else 3, np.float32)
    for function, argument in (("llr", x), ("pd", np.float32([0, 2, 9])), ("roc", np.float32([1e-6, 0.1, 0.5]))):
        found = getattr(module, function)(argument, **values)
        assert found.dtype == np.float32
        assert found == pytest.approx(getattr(default, function)(argument, **values), rel=1e-4)


def test_plain_functions_take_whole_numbers():
    problem = derive.Problem(h0="Weibull(shape=k, scale=a)", h1="Weibull(shape=k, scale=b)", assume=["b > a"])
    found = derive.solve(problem).functions("llr", "plain").llr(np.uint8([200]), a=200, b=210, k=30)
    assert found == pytest.approx(stats.weibull_min.logpdf(200, 30, 0, 210) - stats.weibull_min.logpdf(200, 30, 0, 200))


def test_plain_functions_broadcast_by_label_and_keep_the_tails():
    xarray, module = pytest.importorskip("xarray"), solved("constant_in_noise").functions(target="plain")
    x, A = xarray.DataArray(np.arange(6).reshape(2, 3), dims=("trial", "k")), xarray.DataArray([1, 2, 4], dims="A")
    wanted = stats.norm.logpdf(x.values, A.values[:, None, None]).sum(-1) - stats.norm.logpdf(x.values).sum(-1)
    assert module.llr(x, A=A, sigma=1, n=3).transpose("A", "trial").values == pytest.approx(wanted)
    assert module.roc(1e-100, A=1, sigma=1, n=1) == pytest.approx(stats.norm.sf(stats.norm.isf(1e-100) - 1), abs=0)


@needs_numba
@pytest.mark.parametrize("shape", COMPILED)
def test_compiled_functions_and_kernels_agree_with_the_default(shape):
    values = subject_of(shape).parameters
    for module, name, arguments, wanted in agreed(shape, "numba"):
        if name in ("llr", "decide", "roc"):
            found = getattr(module.kernels, name)(*(part[2] for part in arguments), *values.values())
            assert found == pytest.approx(wanted[2], rel=1e-10), name


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("target", ["plain", pytest.param("numba", marks=needs_numba)])
def test_each_target_keeps_its_digits_in_the_tails(target):
    subject = replace(subject_of("no parameters"), module=load_module(printed("no parameters", target), "variant"))
    assert max(worst_errors(subject).values()) < 1e-11


@needs_numba
def test_compiled_loops_check_and_broadcast():
    module, random = solved("two_exponentials").functions("pd,decide,roc", "numba"), np.random.default_rng(0)
    t, rate = random.uniform(-1, 200, (600, 1)).astype(np.float32), random.uniform(0.5, 1.5, 2000)
    assert np.allclose(module.pd(t, lambda_1=rate), stats.expon.sf(t.astype(float), 0, 1 / rate), 1e-12, 0)
    levels = 10 ** random.uniform(-100, 0, 300_001)
    assert np.allclose(module.roc(levels, lambda_0=3.0, lambda_1=1.0), np.cbrt(levels), 1e-12, 0)
    assert module.pd(t[:0], lambda_1=rate).shape == (0, 2000)
    for points, bad in ((t, -rate), (t[:0], -rate), (np.ones(3), 3.0)):
        with pytest.raises(ValueError, match="assumption"):
            module.pd(points, lambda_0=2.0, lambda_1=bad)
    with pytest.raises(ValueError, match="no hypothesis"):
        module.decide(np.array([1.0, -1.0]), 0.0, lambda_0=2.0, lambda_1=1.0)


@needs_numba
def test_kernels_run_inside_compiled_code():
    import numba

    energy = solved("energy_detector").functions("llr,roc", "numba").kernels
    x = np.arange(4.0)
    llr, power, huge = numba.njit(
        lambda x: (energy.llr(x, 4, 1, 2), energy.roc(1e-100, 4, 1, 2), energy.roc(0.1, 1e6, 1, 0.03))
    )(x)
    assert llr == pytest.approx(stats.norm.logpdf(x, 0, 5**0.5).sum() - stats.norm.logpdf(x).sum())
    assert power == pytest.approx(stats.chi2.sf(stats.chi2.isf(1e-100, 4) / 5, 4), rel=1e-11, abs=0)
    assert huge == pytest.approx(stats.chi2.sf(stats.chi2.isf(0.1, 1e6) / 1.0009, 1e6))
    with pytest.raises(ValueError, match="4 samples|n samples"):
        energy.llr(x[:3], 4, 1, 2)


@needs_numba
def test_a_kernel_takes_a_complex_parameter_whole():
    problem = derive.Problem(h0="CN(0, 1)", h1="CN(g, 1)", values={"g": "1 + 2i"})
    kernel = derive.solve(problem).functions("llr", "numba").kernels.llr
    assert kernel(3 - 1j, 1 + 2j) == pytest.approx(abs(3 - 1j) ** 2 - abs(2 - 3j) ** 2)


def test_numba_is_asked_for_by_name(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(derive.Unsupported, match=r"derive-lrt\[numba\]"):
        solved("fish").python(target="numba")


def test_a_target_that_is_wrong_is_withheld(monkeypatch):
    monkeypatch.setitem(derive.codegen.operations.PLAIN, "ndtri", "special.ndtr")
    with pytest.raises(derive.VerificationError, match="plain"):
        derive.solve(derive.load("scalar_gaussian")).python(target="plain")
    if importlib.util.find_spec("numba"):
        monkeypatch.setitem(VECTORISED, "ndtr", "vectorised:erfc")
        for name in ("pd", "auc"):
            with pytest.raises(derive.VerificationError, match="numba"):
                derive.solve(derive.load("scalar_gaussian")).python(name, "numba")


def test_only_keeps_what_is_named_and_what_it_needs():
    assert len(solved("scalar_gaussian").python("llr", "plain").splitlines()) <= 40
    counts = solved("photon_counting").functions(only=["threshold_for"])
    assert counts.__all__ == ["PARAMETERS", "pfa", "threshold_for"] and not hasattr(counts, "_llr")
    assert counts.threshold_for(0.01, lambda_0=3) == stats.poisson.isf(0.01, 3) + 1
    for wrong in ({"only": "lr"}, {"only": []}, {"target": "c"}):
        with pytest.raises(derive.InputError):
            solved("photon_counting").python(**wrong)


def test_the_header_s_command_writes_the_same_module():
    words = ["--h0", "N(0, 1)", "--h1", "N(coding,\n1)", "--set", "coding=2", "--only", "llr,pd", "--target", "plain"]
    source = subprocess.run([sys.executable, "-m", "derive", "code", *words], capture_output=True, check=True).stdout
    first = source.decode().splitlines()[0]
    assert derive.__version__ in first and compile(source, "module", "exec")
    again = subprocess.run([sys.executable, "-m", *shlex.split(first.split("with: ")[1])], capture_output=True)
    assert again.stdout == source


def test_modules_pass_a_reviewer_s_tools(tmp_path):
    pytest.importorskip("mypy")
    shapes = ("two cases", "counts", "sequence", "numeric ratio", "python's names", "sum of logs")
    targets = ("numpy", "plain", *["numba"] * bool(importlib.util.find_spec("numba")))
    sources = [printed(shape, target) for shape in shapes for target in targets]
    sources += [solved(name).python() for name in ("three_levels", "pascals_wager", "logistic_posterior")]
    unknown = derive.Problem(model="N(mu, sigma^2)", h0="mu = mu_0", unknown=["sigma"], samples="n")
    sources.append(derive.solve(unknown).python())
    for place, source in enumerate(sources):
        assert not re.search(r"\b(square|total|product|gap|term|case)_\d", source)
        (tmp_path / f"module_{place}.py").write_text(source, encoding="utf-8")
    for tool in (["ruff", "check", "--isolated"], ["mypy"]):
        done = subprocess.run([sys.executable, "-m", *tool, "."], capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 0, done.stdout
