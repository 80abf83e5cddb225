"""Every shape of derivation gives a module that keeps the same promises."""

import inspect
import pickle
from functools import cache

import numpy as np
import pytest

from benchmarks.accuracy import worst_errors
from benchmarks.subjects import Subject
from derive import Problem
from derive.codegen.laws import numeric_laws

pytestmark = pytest.mark.filterwarnings("error")


def pair(h0, h1, assume=(), samples=None, index=None, **values):
    keys = {"samples": samples, "index": index}
    return {"h0": h0, "h1": h1, "assume": list(assume), "values": values} | {k: v for k, v in keys.items() if v}


SHAPES = {
    "no parameters": pair("N(0, 1)", "N(2, 1)"),
    "two cases": pair("Exponential(rate=a)", "Exponential(rate=b)", a=1, b=3),
    "fold": pair("N(0, 1)", "N(d, s^2)", ["0 < s < 1", "d > 0"], d=1, s=0.5),
    "root": pair("Rayleigh(scale=1)", "Rice(nu=A, scale=1)", A=3),
    "flat ratio": pair("Laplace(loc=0, scale=1)", "Laplace(loc=m, scale=1)", ["m > 0"], m=1.5),
    "ratio turns": pair("Cauchy(loc=0, scale=1)", "Cauchy(loc=m, scale=1)", ["m > 0"], m=2),
    "cosh": pair("N(0, 1)", "Mixture([1/2, 1/2], [N(-A, 1), N(A, 1)])", ["A > 0"], A=2),
    "flat start": pair("Exponential(rate=5)", "Exponential(rate=5) + Exponential(rate=1)"),
    "infinite ratio": pair("U(0, a)", "U(0, b)", ["b > a"], a=1, b=3),
    "supports overlap": pair("Exponential(rate=1)", "Density(1/2, -1, 1)"),
    "double root": pair("Density(1 - |x|, -1, 1)", "Density((3 - |x|)/9, -3, 3)"),
    "disjoint": pair("U(0, 1)", "U(2, 3)"),
    "identical": pair("N(0, 1)", "N(0, 1)"),
    "counts": pair("Poisson(a)", "Poisson(b)", ["b > a"], a=2, b=5),
    "falling counts": pair("Binomial(m, p)", "Binomial(m, q)", ["q < p"], m=12, p=0.6, q=0.3),
    "geometric": pair("Geometric(p)", "Geometric(q)", ["q > p"], p=0.2, q=0.5),
    "table": pair("Table({0: 1/2, 1/2: 1/4, 2: 1/4})", "Table({1/2: 1/2, 2: 1/4, 3: 1/4})"),
    "long table": pair("Mass(1/12, 1, 12)", "Mass((x - 5)^2/170, 1, 12)"),
    "samples": pair("Gamma(shape=2, rate=a)", "Gamma(shape=2, rate=b)", ["a > b"], "n", a=2, b=1, n=5),
    "sum of logs": pair("Beta(a, 1)", "Beta(b, 1)", ["b > a"], 3, a=1, b=2),
    "maximum": pair("U(0, a)", "U(0, b)", ["b > a"], "n", a=1, b=1.25, n=4),
    "signal": pair("N(0, 1)", "N(A*r^k, 1)", ["A > 0", "0 < r < 1"], "n", "k", A=1, r=0.8, n=6),
    "sinusoid": pair("N(0, 1)", "N(A*cos(w*k), 1)", ["A > 0"], "n", "k", A=1, w=0.8, n=6),
    "sequence": pair("N(0, v)", "N(s[k], v)", [], "n", "k", s=[1, -2, 3], v=2, n=3),
    "complex": pair("CN(0, v)", "CN(A, v + 1)", ["A > 0"], v=1, A=1),
    "complex samples": pair("CN(0, v)", "CN(0, v + 1)", [], "n", v=1, n=4),
    "vector": pair(
        "N([0, 0, 0], [[2, 1, 0], [1, 2, 1], [0, 1, 2]])", "N([a, 1, 2], [[2, 1, 0], [1, 2, 1], [0, 1, 2]])", a=1
    ),
    "vector samples": pair("N([0, 0], [[1, 0], [0, 2]])", "N([1, 2], [[1, 0], [0, 2]])", [], 3),
    "components": pair("Independent([Poisson(1), Poisson(2)])", "Independent([Poisson(2), Poisson(4)])"),
    "numeric law": pair("N([0, 0], [[1, 0], [0, 1]])", "N([m, 1], [[3, 1], [1, 2]])", m=2),
    "numeric ratio": pair("N(0, 1)", "Logistic(loc=0, scale=1) + U(0, a)", a=1),
    "our names": pair(
        "N(t, gamma^2)",
        "N(t + lambda*pfa, gamma^2)",
        ["lambda > 0", "pfa > 0"],
        **{"t": 1, "gamma": 2, "lambda": 3, "pfa": 1},
    ),
    "python's names": pair(
        "Poisson(np)", "Poisson(np + type + pd + out)", ["type > 0", "pd > 0", "out > 0"], np=1, type=1, pd=1, out=1
    ),
}
LEVELS = np.array([0, 1e-6, 0.05, 0.3, 0.8, 1])
GAMMAS = np.array([-np.inf, -1e300, -800, -1.3, 0, 0.4, 2.2, 800, 1e300, np.inf])


@cache
def subject_of(shape):
    return Subject.of(Problem(**SHAPES[shape]))


@pytest.fixture(params=SHAPES)
def subject(request):
    return subject_of(request.param)


def calls(subject):
    """Each function with arguments that run along their first axis."""
    x, t = subject.observations(5), subject.call("threshold", GAMMAS)
    yield from ((name, x) for name in ("llr", "statistic"))
    yield "decide", x, np.linspace(-1, 1, 5)
    yield "posterior", x, np.linspace(0.1, 0.9, 5)
    yield "threshold", GAMMAS
    yield from ((name, t) for name in ("pfa", "pd", "pmiss"))
    yield from ((name, LEVELS) for name in ("threshold_for", "roc"))


def test_rates_agree_with_simulation(subject):
    random, gammas = np.random.default_rng(1), np.array([-0.7, 0.0, 0.9])
    laws = numeric_laws(subject.problem, subject.problem.values)
    count = 400 if subject.case.llr is None else 3000
    for law, name in zip(laws, ("pfa", "pd"), strict=True):
        x = law.sample(random, count)
        llr = laws[1].log_density(x) - laws[0].log_density(x)
        assert subject.call("llr", x) == pytest.approx(llr, rel=1e-7, abs=1e-9)
        decided = np.array([subject.call("decide", x, gamma) for gamma in gammas])
        assert (decided == (llr >= gammas[:, None] - 1e-10)).all()
        rates = subject.call(name, subject.call("threshold", gammas))
        assert rates == pytest.approx(decided.mean(1), abs=2.5 / count**0.5)


def test_closed_forms_keep_their_digits_in_the_tails(subject):
    assert {name: error for name, error in worst_errors(subject).items() if not error < 1e-11} == {}


def test_scalars_and_arrays_agree(subject):
    for name, *arguments in calls(subject):
        together = subject.call(name, *arguments)
        assert not np.isnan(together).any(), name
        for row, wanted in enumerate(together):
            found = subject.call(name, *(part[row] if part.ndim > 1 else part[row].item() for part in arguments))
            assert type(found) is (bool if name == "decide" else float), name
            assert found == pytest.approx(wanted, rel=1e-10, abs=1e-13 * name.startswith(("llr", "thr"))), (name, row)


def test_parameters_broadcast(subject):
    whole = {symbol.name for symbol in subject.problem.integers}
    other = {key: value if key in whole else value * 1.1 for key, value in subject.parameters.items()}
    both = {key: np.stack([subject.parameters[key], other[key]])[:, None] for key in other}
    for name, *arguments in [*calls(subject), ("auc",), ("direction",)]:
        function = getattr(subject.module, name)
        wanted = np.array([function(*arguments, **values) for values in (subject.parameters, other)])
        found = function(*arguments, **both)
        wanted = wanted.reshape(2, -1) if both else wanted[0]
        assert np.shape(found) == wanted.shape
        assert found == pytest.approx(wanted, rel=1e-9, abs=1e-14), name


def test_the_ends(subject):
    t = subject.call("threshold", GAMMAS)
    pfa, pd = subject.call("pfa", t), subject.call("pd", t)
    assert (pfa[0], pd[0], pfa[-1]) == (1, 1, 0)
    assert (np.diff(pfa) <= 1e-12).all() and (np.diff(pd) <= 1e-12).all()
    assert pd + subject.call("pmiss", t) == pytest.approx(1, abs=1e-7)
    assert subject.call("roc", [0, 1]).tolist() == pytest.approx([pd[-1], 1], abs=1e-12)
    assert subject.call("pfa", subject.call("threshold_for", [0, 1])).tolist() == [0, 1]
    assert subject.call("pd", subject.call("threshold_for", 0)) == pytest.approx(pd[-1], abs=1e-12)
    assert subject.call("decide", subject.observations(9), -np.inf).all()


def test_neyman_pearson_is_within_its_level_and_the_roc_has_its_area(subject):
    levels = np.linspace(0, 1, 401)
    t, roc = subject.call("threshold_for", levels), subject.call("roc", levels)
    assert (subject.call("pfa", t) <= levels * (1 + 1e-7)).all()
    assert (subject.call("pd", t) <= roc + 1e-7).all()
    assert (np.diff(roc, 2) <= 1e-7).all()
    assert subject.call("auc") == pytest.approx(np.trapezoid(roc, levels), abs=1.5e-3)


def test_a_ratio_ties_with_itself(subject):
    x = subject.observations(40)
    llr = subject.call("llr", x)
    assert subject.call("decide", x, llr).all()
    assert not subject.call("decide", x, llr + 1e-9 * (1 + abs(llr.clip(-1e9, 1e9))))[np.isfinite(llr)].any()


def test_nan_gives_nan_and_is_never_decided(subject):
    for name, first, *rest in calls(subject):
        spoilt = first.copy()
        spoilt[(1,) + (0,) * (first.ndim - 1)] = np.nan
        single = (spoilt[1] if first.ndim > 1 else spoilt[1].item(), *(float(part[1]) for part in rest))
        if name == "decide":
            for arguments in ((spoilt, *rest), single, (first, np.nan)):
                with pytest.raises(ValueError, match="NaN"):
                    subject.call(name, *arguments)
        else:
            assert np.flatnonzero(np.isnan(subject.call(name, spoilt, *rest))).tolist() == [1], name
            assert np.isnan(subject.call(name, *single)), name
    assert np.isnan([subject.call(name, level) for name in ("roc", "threshold_for") for level in (-0.1, 1.1)]).all()


def test_lists_empty_and_strided_arrays(subject):
    for name, *arguments in calls(subject):
        wanted = subject.call(name, *arguments)
        assert subject.call(name, *(part.tolist() for part in arguments)).tolist() == wanted.tolist()
        assert subject.call(name, *(np.repeat(part, 2, 0)[::2] for part in arguments)) == pytest.approx(wanted)
        assert subject.call(name, *(part[:0] for part in arguments)).shape == (0,)


def test_functions_take_every_parameter_by_keyword_and_pickle(subject):
    for name in set(subject.module.__all__) - {"PARAMETERS", "bayes_gamma"}:
        function = getattr(subject.module, name)
        taken = [
            word for word, part in inspect.signature(function).parameters.items() if part.kind is part.KEYWORD_ONLY
        ]
        # A region is a list of intervals, which no array can receive.
        assert taken == list(dict.fromkeys([*subject.parameters, *["out"] * (name != "region_for")]))
        assert pickle.loads(pickle.dumps(function)) is function


def test_a_parameter_that_is_not_used_may_be_left_out(subject):
    for name, *arguments in [*calls(subject), ("auc",)]:
        function = getattr(subject.module, name)
        taken = inspect.signature(function).parameters
        needed = {word: value for word, value in subject.parameters.items() if taken[word].default is not None}
        for given in (arguments, [part[1] if part.ndim > 1 else part[1].item() for part in arguments]):
            assert function(*given, **needed) == pytest.approx(subject.call(name, *given), rel=1e-10, abs=1e-13), name
    assert subject.module.bayes_gamma(0.5, **subject.parameters) == 0


def test_a_parameter_that_is_not_a_number_is_refused(subject):
    for word, value in subject.parameters.items():
        for spoilt in (value * np.nan, value * np.inf, np.stack([value, value * np.nan])):
            with pytest.raises(ValueError, match="assumption"):
                subject.module.pd(0.5, **subject.parameters | {word: spoilt})
