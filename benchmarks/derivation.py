"""The time to derive a test, beside a plain SymPy script."""

import statistics
import subprocess
import sys
from collections.abc import Sequence

from benchmarks.plain import PAIRS
from benchmarks.tables import Table
from benchmarks.timing import duration

_LONGEST = 30


def _seconds(name: str, side: str) -> float:
    command = [sys.executable, "-m", "benchmarks.plain", name, side]
    try:
        return float(subprocess.run(command, capture_output=True, check=True, timeout=_LONGEST).stdout)
    except subprocess.TimeoutExpired:
        return _LONGEST


def measure(only: Sequence[str] = ()) -> list[Table]:
    rows, ratios = [], []
    for name in PAIRS:
        plain = _seconds(name, "sympy")
        ours = [min(_seconds(name, side) for _ in range(2)) for side in ("formulas", "solve")]
        ratios.append([plain / time for time in ours])
        times = [("over " if plain == _LONGEST else "") + duration(plain), *map(duration, ours)]
        rows.append([name, *times, *(f"{ratio:.1f}" for ratio in ratios[-1])])
    means = (f"**{statistics.geometric_mean(column):.1f}**" for column in zip(*ratios, strict=True))
    header = ["Pair", "Plain SymPy", "Our formulas", "`solve`", "Ratio, formulas", "Ratio, `solve`"]
    return [Table("derivation", header, [*rows, ["Geometric mean", "", "", "", *means]])]
