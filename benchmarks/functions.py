"""Each generated function beside its fastest peer, on one scalar, 10^3 points and 10^7 points."""

import statistics
import sys
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.peers import FLOOR, Peer, least_risk_peer, peers
from benchmarks.subjects import Subject, bundled, observations
from benchmarks.tables import Table
from benchmarks.timing import duration, seconds
from derive.evaluation.calling import keywords
from derive.model.problem import ProblemRecord

FUNCTIONS = ("llr", "decide", "pd", "roc", "threshold_for")
SIZES = {"1": 1, "10^3": 10**3, "10^7": 10**7}
_LONGEST = 0.5
"""A call that would take more seconds than this is timed on fewer points, and scaled up."""


class Task(NamedTuple):
    problem: ProblemRecord
    name: str
    function: Callable[..., Any]
    arguments: Callable[[int], list[Any]]
    """For this many points."""
    peers: dict[str, Peer]


class Row(NamedTuple):
    task: Task
    size: str
    arrays: bool
    ours: float
    peer: str
    theirs: float
    floor: float | None
    memory: float | None
    """The peak, in units of the size of 10^7 results."""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def _levels(count: int) -> Any:
    return np.resize(10 ** np.random.default_rng(0).uniform(-6, -0.1, min(count, 10**5)), count) if count > 1 else 0.01


def _data(problem: ProblemRecord) -> Callable[[int], Any]:
    """Samples and components count as points, except that 10^3 means that many observations."""
    pool = observations(problem, 4096)

    def data(count: int) -> Any:
        rows = count // pool[0].size if count > 1000 else count
        return np.resize(pool, (rows, *pool.shape[1:])) if count > 1 else pool[0] if pool.ndim > 1 else pool[0].item()

    return data


def _tasks(only: Sequence[str]) -> Iterator[Task]:
    for problem, module in bundled():
        if only and problem.name not in only:
            continue
        data = _data(problem)
        if len(problem.hypotheses) > 2:
            yield Task(
                problem,
                "decide",
                module.decide,
                lambda count, data=data: [data(count)],
                {"scipy.stats": least_risk_peer(problem)},
            )
            continue
        subject = Subject.of(problem, module)
        thresholds = subject.call("threshold_for", _levels(4096))
        arguments = {
            "llr": lambda count, data=data: [data(count)],
            "decide": lambda count, data=data: [data(count), 0.3],
            "pd": lambda count, t=thresholds: [np.resize(t, count) if count > 1 else float(np.median(t))],
        }
        for name in FUNCTIONS:
            if found := peers(subject, name):
                yield Task(
                    problem, name, getattr(module, name), arguments.get(name, lambda count: [_levels(count)]), found
                )


def _inputs(task: Task, count: int, arrays: bool) -> tuple[list[Any], dict[str, Any]]:
    """With `arrays`, the first parameter that is a real number takes another value at each point."""
    arguments = task.arguments(count)
    values = keywords(task.problem.parameters, task.problem.values)
    whole = {"n", *(symbol.name for symbol in task.problem.integers)}
    real = [word for word, value in values.items() if word not in whole and not np.ndim(value)]
    values |= {word: float(values[word]) for word in real}
    if arrays:
        values[real[0]] = values[real[0]] * np.linspace(1, 1.1, len(arguments[0]))
    return arguments, values


def _agreeing(task: Task, arrays: bool) -> dict[str, Peer]:
    """The peers that take such input. One that gives other values stops the run."""
    arguments, values = _inputs(task, 1000, arrays)
    ours, able = task.function(*arguments, **values), {}
    for name, peer in task.peers.items():
        vector = task.problem.hypotheses[0].dimension is not None
        if not (arrays and (name == FLOOR or (vector and name == "scipy.stats" and task.name in ("llr", "decide")))):
            message = f"{task.problem.name}.{task.name} against {name}"
            np.testing.assert_allclose(peer(*arguments, *values.values()), ours, 1e-7, 1e-10, err_msg=message)
            able[name] = peer
    return able


def _peak(function: Callable[..., Any], arguments: list[Any], values: dict[str, Any]) -> float:
    tracemalloc.start()
    result = function(*arguments, **values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1 + (peak - result.nbytes) / (SIZES["10^7"] * result.itemsize)


def _rows(task: Task, arrays: bool) -> Iterator[Row]:
    able, at_1000 = _agreeing(task, arrays), {}
    for size, count in list(SIZES.items())[arrays:]:
        if count > 1000:
            best = min(time for name, time in at_1000.items() if name not in (FLOOR, ""))
            able = {name: peer for name, peer in able.items() if name == FLOOR or at_1000[name] < 8 * best}
        times, memory, inputs = {}, None, {}
        for name, call in {"": task.function, **able}.items():
            share = 1
            while (
                count > 1000
                and at_1000[name] * count / 1000 / share
                > _LONGEST * (4 if not name else 1) * task.arguments(1000)[0][0].size
            ):
                share *= 10
            if share not in inputs:
                inputs[share] = _inputs(task, count // share, arrays)
            arguments, values = inputs[share]
            time = seconds(call, [*arguments, *values.values()]) if name else seconds(call, arguments, values)
            times[name] = time * share
            if not name and count > 1000 and time < 0.1 and share == 1:
                memory = _peak(call, arguments, values)
        at_1000 = dict(times)
        ours, floor = times.pop(""), times.pop(FLOOR, None)
        peer = min(times, key=times.__getitem__)
        yield Row(task, size, arrays, ours, peer, times[peer], floor, memory)


def _mean(rows: Sequence[Row]) -> str:
    return f"{statistics.geometric_mean(row.ratio for row in rows):.2f}" if rows else ""


def _summary(rows: Sequence[Row]) -> Table:
    lines = []
    for size in SIZES:
        chosen = [row for row in rows if row.size == size]
        worst, loss = min(chosen, key=lambda row: row.ratio), max(row.ours - row.theirs for row in chosen)
        floors = [row.floor / row.ours for row in chosen if row.floor]
        means = [_mean([row for row in chosen if row.task.name == name]) for name in FUNCTIONS]
        lowest = f"{worst.ratio:.2f} (`{worst.task.problem.name}.{worst.task.name}`)"
        lines.append(
            [
                size,
                f"**{_mean(chosen)}**",
                *means,
                lowest,
                duration(loss) if loss > 0 else "none",
                f"{statistics.geometric_mean(floors):.2f}",
            ]
        )
    header = [
        "Points",
        "All rows",
        *(f"`{name}`" for name in FUNCTIONS),
        "Lowest row",
        "Largest loss",
        "Against the floor",
    ]
    return Table("speed-summary", header, lines)


def _details(rows: Sequence[Row]) -> Table:
    columns = [(size, arrays) for arrays in (False, True) for size in list(SIZES)[arrays:]]
    lines = []
    for task in {id(row.task): row.task for row in rows}.values():
        found = {(row.size, row.arrays): row for row in rows if row.task is task}
        ratios = [f"{found[column].ratio:.3g}" if column in found else "" for column in columns]
        one, large = found["1", False], found["10^7", False]
        memory = max((row.memory for row in found.values() if row.memory), default=None)
        times = [duration(one.ours), duration(large.ours), duration(large.floor) if large.floor else ""]
        lines.append(
            [f"`{task.problem.name}.{task.name}`", *ratios, large.peer, *times, f"{memory:.2f}" if memory else ""]
        )
    header = [size + ", arrays" * arrays for size, arrays in columns]
    return Table(
        "speed", ["Function", *header, "Peer at 10^7", "Ours, 1", "Ours, 10^7", "Floor, 10^7", "Memory"], lines
    )


def measure(only: Sequence[str] = ()) -> list[Table]:
    np.ones(3 * 10**8).sum()  # A virtual machine is slow to hand over memory that it has not used yet.
    rows: list[Row] = []
    for task in _tasks(only):
        print(f"timing {task.problem.name}.{task.name}", file=sys.stderr)
        varied = any(not np.ndim(value) and type(value) is float for value in _inputs(task, 1, False)[1].values())
        rows += [row for arrays in (False, True)[: 1 + varied] for row in _rows(task, arrays)]
    return [_summary(rows), _details(rows)]
