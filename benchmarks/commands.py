"""Whole commands from a cold start, at the usual size and at ten times that."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.tables import Table
from benchmarks.timing import duration

_SET = ("two_exponentials", "scalar_gaussian", "photon_counting", "fish", "energy_detector")


def _run(*arguments: object, repeats: int = 1) -> tuple[float, float]:
    """The least seconds of a Python process, and its peak memory in MB."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        times.append(time.perf_counter() - start)
        child.returncode = status
        assert status == 0, arguments
    return min(times), usage.ru_maxrss / 1024


def _starts() -> Table:
    rows = [
        ("`derive --help`", ("-m", "derive", "--help"), ""),
        ("`derive solve two_exponentials`", ("-m", "derive", "solve", "two_exponentials"), "sympy, scipy.stats"),
        ("Import a generated module", ("-c", "import derive.generated.two_exponentials"), "scipy.special"),
        ("Import the longest one", ("-c", "import derive.generated.fluctuating_target"), "scipy.special"),
    ]
    lines = []
    for label, arguments, base in rows:
        ours = _run(*arguments, repeats=7)[0]
        ratio = f"{ours / _run('-c', f'import {base}', repeats=7)[0]:.2f} × `import {base}`" if base else ""
        lines.append([label, duration(ours), ratio])
    return Table("starts", ["From cold", "Time", "Ratio"], lines)


def _jobs(folder: Path, size: int) -> dict[str, list[object]]:
    """Commands by their description, with `size` as a multiple of the usual."""
    random = np.random.default_rng(0)

    def problem(name: str, text: str) -> Path:
        (path := folder / f"{name}{size}.toml").write_text(text, encoding="utf-8")
        return path

    dimension, entries, classes, rows = 20 * size, 100 * size, 8 * size, 100_000 * size
    covariance = (0.5 ** abs(np.subtract.outer(*[np.arange(dimension)] * 2))).round(6).tolist()
    vectors = "".join(f'h{i} = "N({[i / 10] * dimension}, {covariance})"\n' for i in (0, 1))
    weights = [random.multinomial(19 * entries, random.dirichlet(np.ones(entries))) + 1 for _ in range(2)]
    cells = (", ".join(f"{k}: {weight}/{20 * entries}" for k, weight in enumerate(row)) for row in weights)
    tables = "".join(f'h{i} = "Table({{{text}}})"\n' for i, text in enumerate(cells))
    levels = f"hypotheses = {[f'N({3 * place}, {1 + place % 3})' for place in range(classes)]}"
    entries_of_s = random.normal(0, 0.1, 1000 * size).round(3).tolist()
    signal = f'h0 = "N(0, 9)"\nh1 = "N(s[k], 9)"\nsamples = "n"\nindex = "k"\n[values]\ns = {entries_of_s}'
    labels = random.integers(2, size=rows)
    data = np.column_stack([random.normal(size=(rows, 4)) + labels[:, None], labels])
    np.savetxt(folder / f"data{size}.csv", data, "%.5g", ",", header="a,b,c,d,kind", comments="")
    return {
        "A covariance of 20 or 200 rows": ["solve", problem("vectors", vectors)],
        "A table of 100 or 1,000 values": ["solve", problem("tables", tables)],
        "8 or 80 classes": ["solve", problem("levels", levels)],
        "A known sequence of 1,000 or 10,000": ["solve", problem("signal", signal)],
        "10⁵ or 10⁶ samples": ["solve", "energy_detector", "--set", f"n={100_000 * size}", "--set", "sigma_s=0.1"],
        "Five problems for 200 or 2,000 students": [
            "homework",
            *_SET,
            "--students",
            200 * size,
            "-o",
            folder / f"set{size}",
        ],
        "`fit` on 10⁵ or 10⁶ rows of four features": ["fit", folder / f"data{size}.csv", "--label", "kind"],
    }


def _sizes() -> Table:
    with tempfile.TemporaryDirectory() as folder:
        usual, larger = (_jobs(Path(folder), size) for size in (1, 10))
        rows = [
            [
                label,
                *(
                    f"{duration(time)}, {peak:.0f} MB"
                    for time, peak in (_run("-m", "derive", *jobs[label]) for jobs in (usual, larger))
                ),
            ]
            for label in usual
        ]
    return Table("sizes", ["Job", "Usual size", "Ten times that"], rows)


def measure(only: Sequence[str] = ()) -> list[Table]:
    return [_starts(), _sizes()]
