"""Each target's functions beside their fastest peer, at parameters that are drawn at random."""

import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy import stats

import derive
from benchmarks.peers import Peer, least_risk_peer, peers
from benchmarks.subjects import Subject, observations
from benchmarks.tables import Table
from benchmarks.timing import duration, seconds
from derive.evaluation.calling import keywords
from derive.evaluation.settings import meets
from derive.model.problem import ProblemRecord
from derive.model.special import Q, Qinv, Special

FUNCTIONS = ("llr", "decide", "pd", "roc", "threshold_for")
TARGETS = ("numpy", "plain", "numba")
SIZES = {"1": 1, "10^3": 10**3, "10^5": 10**5, "10^7": 10**7, "10^5, arrays": 10**5}
GROUPS = ("Elementary and Gaussian", "Gamma, Marcum and others")
BUNDLED = "scalar_gaussian two_exponentials fish constant_in_noise matched_filter linear_discriminant energy_detector"
BUNDLED += " photon_counting envelope_detector three_levels"
OTHERS = {
    "rayleigh": ("Rayleigh(a)", "Rayleigh(b)", {"a": 1, "b": 2}),
    "pareto": ("Pareto(scale=1, shape=b)", "Pareto(scale=1, shape=a)", {"a": 2, "b": 4}),
    "weibull": ("Weibull(shape=k, scale=a)", "Weibull(shape=k, scale=b)", {"a": 1, "b": 2, "k": 2}),
    "lognormal": ("LogNormal(a, sigma=s)", "LogNormal(b, sigma=s)", {"a": 1, "b": 2, "s": 1}),
    "gamma": ("Gamma(shape=k, scale=a)", "Gamma(shape=k, scale=b)", {"a": 1, "b": 2, "k": 3}),
    "noncentral_t": ("StudentT(k)", "NoncentralT(k, b - a)", {"a": 1, "b": 3, "k": 8}),
}
"""Pairs that are not bundled. In each, b > a."""
_LONGEST = 0.5
"""A call that would take more seconds than this is timed on fewer points, and scaled up."""


class Task(NamedTuple):
    problem: ProblemRecord
    name: str
    group: str
    ours: dict[str, Callable[..., Any]]
    arguments: Callable[[int], list[Any]]
    """For this many points."""
    peers: dict[str, Peer]

    @property
    def title(self) -> str:
        return f"`{self.problem.name}.{self.name}`"


class Row(NamedTuple):
    task: Task
    size: str
    times: dict[str, float]

    @property
    def peer(self) -> str:
        return min(self.times.keys() - set(TARGETS), key=self.times.__getitem__)

    def ratio(self, target: str, peer: str | None = None) -> float:
        return self.times[peer or self.peer] / self.times[target]


def _drawn(problem: ProblemRecord) -> ProblemRecord:
    """The problem with each value times a random factor, so that none is a special case such as a square root."""
    random = np.random.default_rng(list(problem.name.encode()))
    fixed = any(isinstance(value, tuple) for value in problem.values.values())  # A sequence settles n.

    def varied(value: Any, whole: bool) -> Any:
        if isinstance(value, tuple):
            return tuple(varied(entry, False) for entry in value)
        scaled = value * sp.Rational(random.integers(700, 1400), 1009)
        return (value if fixed else sp.ceiling(scaled)) if whole else scaled

    while True:
        values = {one.name: varied(problem.values[one.name], one in problem.integers) for one in problem.parameters}
        if meets(problem, problem.assumptions, values := {**problem.values, **values}):
            return replace(problem, values=values)


def _problem(name: str) -> ProblemRecord:
    if name not in OTHERS:
        return _drawn(derive.load(name))
    h0, h1, values = OTHERS[name]
    return _drawn(derive.Problem(name=name, h0=h0, h1=h1, assume=["b > a"], values=values))


def _levels(count: int) -> Any:
    return np.resize(10 ** np.random.default_rng(0).uniform(-6, -0.1, min(count, 10**5)), count) if count > 1 else 0.01


def _data(problem: ProblemRecord) -> Callable[[int], Any]:
    """Samples and components count as points, except that 10^3 means that many observations."""
    pool = observations(problem, 4096)

    def data(count: int) -> Any:
        rows = count // pool[0].size if count > 1000 else count
        return np.resize(pool, (rows, *pool.shape[1:])) if count > 1 else pool[0] if pool.ndim > 1 else pool[0].item()

    return data


def _is_elementary(formula: Any) -> bool:
    special = () if formula is None else formula.atoms(Special, sp.besseli)
    return formula is not None and all(isinstance(part, Q | Qinv) for part in special)


def _t_test() -> Iterator[Task]:
    """A test with unknown parameters, on data sets of ten samples."""
    keys = {"model": "N(mu, sigma^2)", "h0": "mu = mu_0", "unknown": ["sigma"], "samples": 10}
    problem, pool = (
        derive.Problem(name="t_test", **keys, values={"mu_0": 0.3}),
        np.random.default_rng(0).normal(size=9999),
    )
    ours = {target: derive.solve(problem).functions("p_value", target).p_value for target in TARGETS}
    peer = {"scipy.stats": lambda x, mu_0: stats.ttest_1samp(x, mu_0, axis=-1).pvalue}

    def data(count: int) -> list[Any]:
        return [np.resize(pool, (count // 10 if count > 1000 else count, 10) if count > 1 else 10)]

    yield Task(problem, "p_value", GROUPS[1], ours, data, peer)


def _tasks(problem: ProblemRecord) -> Iterator[Task]:
    solution, data = derive.solve(problem), _data(problem)
    names = FUNCTIONS if len(problem.hypotheses) == 2 else ("decide",)
    modules = {target: solution.functions(names, target) for target in TARGETS}
    ours = {name: {target: getattr(module, name) for target, module in modules.items()} for name in names}
    if len(problem.hypotheses) > 2:
        peer = {"scipy.stats": least_risk_peer(problem)}
        yield Task(problem, "decide", GROUPS[1], ours["decide"], lambda count: [data(count)], peer)
        return
    subject = Subject(problem, solution.analysis.derivation, solution.functions())
    thresholds = subject.call("threshold_for", _levels(4096))
    arguments = {
        "llr": lambda count: [data(count)],
        "decide": lambda count: [data(count), 0.3],
        "pd": lambda count: [np.resize(thresholds, count) if count > 1 else float(np.median(thresholds))],
    }
    for name in names:
        group = GROUPS[not _is_elementary(getattr(subject.case, "llr" if name == "decide" else name))]
        if found := peers(subject, name):
            yield Task(problem, name, group, ours[name], arguments.get(name, lambda count: [_levels(count)]), found)


def _inputs(task: Task, count: int, arrays: bool = False) -> tuple[list[Any], dict[str, Any]]:
    """With `arrays`, every parameter that is a real number takes another value at each point."""
    arguments, values = task.arguments(count), keywords(task.problem.parameters, task.problem.values)
    whole = {symbol.name for symbol in task.problem.integers}
    factor = np.linspace(1, 1.01, len(arguments[0])) if arrays else 1.0
    return arguments, {word: v if word in whole or np.ndim(v) else v * factor for word, v in values.items()}


def _agreeing(task: Task, arrays: bool) -> dict[str, Callable[..., Any]]:
    """The targets, and the peers that take such input. One that gives other values stops the run."""
    arguments, values = _inputs(task, 1000, arrays)
    found = {target: function(*arguments, **values) for target, function in task.ours.items()}
    for name, peer in task.peers.items():
        with suppress(NameError, *(ValueError,) * arrays):  # JAX and SciPy's ufuncs lack some functions.
            found[name] = peer(*arguments, *values.values())
    for name, result in found.items():
        np.testing.assert_allclose(result, found["numpy"], 1e-7, 1e-10, err_msg=f"{task.title} by {name}")
    return {name: (task.ours | task.peers)[name] for name in found}


def _rows(task: Task, sizes: Sequence[str]) -> Iterator[Row]:
    able, known = _agreeing(task, False), {}
    for size in sizes:
        count, arrays, times, inputs = SIZES[size], "arrays" in size, {}, {}
        earlier = known.get(count // 100, {})
        for name, call in (_agreeing(task, True) if arrays else able).items():
            expected = earlier.get(name, 0) * 100
            if (
                expected
                and count > 10**5
                and name in task.peers
                and earlier[name] > 4 * min(map(earlier.get, able.keys() & task.peers))
            ):
                continue  # It is too far behind to be the fastest peer.
            share = next(share for share in (1, 10, 100, 1000) if expected < _LONGEST * share or share == 1000)
            if share not in inputs:
                inputs[share] = _inputs(task, count // share, arrays)
            arguments, values = inputs[share]
            passed = ([*arguments, *values.values()],) if name in task.peers else (arguments, values)
            times[name] = seconds(call, *passed) * share
        known[count] = times
        yield Row(task, size, times)


def _summary(rows: Sequence[Row]) -> Table:
    def mean(chosen: Sequence[Row], target: str, peer: str | None = None) -> str:
        ratios = [row.ratio(target, peer) for row in chosen if peer is None or peer in row.times]
        return f"{statistics.geometric_mean(ratios):.2f}" if ratios else ""

    lines = []
    for group, size in dict.fromkeys(sorted(((row.task.group, row.size) for row in rows), key=lambda key: key[0])):
        chosen = [row for row in rows if (row.task.group, row.size) == (group, size)]
        worst = min(chosen, key=lambda row: row.ratio("numba"))
        lowest = f"{worst.ratio('numba'):.2f} ({worst.task.title})"
        against = [mean(chosen, target, "lambdify") for target in ("numpy", "plain")]
        lines.append([group, size, mean(chosen, "numba"), lowest, mean(chosen, "numpy"), *against])
    header = [
        "Functions",
        "Points",
        "`numba`",
        "Its lowest row",
        "`numpy`",
        "`numpy` to `lambdify`",
        "`plain` to `lambdify`",
    ]
    return Table("speed-summary", header, lines)


def _details(rows: Sequence[Row]) -> Table:
    lines, sizes = [], list(dict.fromkeys(row.size for row in rows))
    for task in {row.task.title: row.task for row in rows}.values():
        own = [row for row in rows if row.task is task]
        ratios = [" / ".join(f"{row.ratio(target):.3g}" for target in TARGETS) for row in own]
        ratios += [""] * (len(sizes) - len(own))
        longest = max(own, key=lambda row: SIZES[row.size])
        lines.append(
            [task.title + " †" * (task.group == GROUPS[1]), *ratios, longest.peer, duration(longest.times["numba"])]
        )
    return Table(
        "speed",
        ["Function", *sizes, "Peer, most points", "`numba`, most points"],
        lines,
    )


def measure(only: Sequence[str] = ()) -> list[Table]:
    """`only` may name problems, and sizes such as 10^3."""
    sizes = [size for size in SIZES if size in only] or list(SIZES)
    np.ones(10**8 if "10^7" in sizes else 1).sum()  # A virtual machine is slow to hand over memory that is new.
    rows: list[Row] = []
    for name in [word for word in only if word not in SIZES] or [*BUNDLED.split(), *OTHERS, "t_test"]:
        print(f"timing {name}", file=sys.stderr)
        for task in _t_test() if name == "t_test" else _tasks(_problem(name)):
            # The known parameters of a test with unknowns are scalars.
            rows += _rows(task, [size for size in sizes if name != "t_test" or "arrays" not in size])
    return [_summary(rows), _details(rows)]
