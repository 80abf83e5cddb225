"""Seeded random problems of every kind, each compared with a reference that shares no code with derive."""

import statistics
import sys
import time
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

import derive
from benchmarks.sweep.communications import complex_case, constellation_case
from benchmarks.sweep.further import cells_case, family_case
from benchmarks.sweep.hierarchies import prior_case, random_case
from benchmarks.sweep.scalar import scalar_case
from benchmarks.sweep.several import classes_case, samples_case, signal_case, vector_case
from benchmarks.sweep.unknowns import detector_case, groups_case, one_sample_case, table_case
from benchmarks.tables import Table

KINDS = {
    "continuous": (scalar_case, 450),
    "discrete": (partial(scalar_case, counting=True), 150),
    "samples": (samples_case, 80),
    "signals": (signal_case, 30),
    "vectors": (vector_case, 40),
    "classes": (classes_case, 50),
    "families": (family_case, 60),
    "cells": (cells_case, 20),
    "complex": (complex_case, 50),
    "constellations": (constellation_case, 30),
    "random": (random_case, 30),
    "priors": (prior_case, 20),
    "unknowns": (one_sample_case, 130),
    "groups": (groups_case, 80),
    "tables": (table_case, 50),
    "detectors": (detector_case, 50),
}
"""How to make a problem of each kind, and how many the whole sweep has."""


class Outcome(NamedTuple):
    verdict: str
    detail: str
    seconds: float = 0.0
    closed: bool = False


def trial(kind: str, seed: int) -> Outcome:
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        keys, faults = KINDS[kind][0](np.random.default_rng([seed, *kind.encode()]))
    start = time.perf_counter()
    try:
        solution = derive.solve(derive.Problem(**keys))
        solution.numbers()
        seconds = time.perf_counter() - start
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            found = faults(solution)
    except derive.Unsupported as refusal:
        return Outcome("refused", f"{keys}: {refusal}")
    except Exception as error:
        return Outcome("crashed", f"{keys}: {error!r}")
    verdict = "wrong" if found else "withheld" if "withheld" in solution.method else "right"
    detail = f"{keys}: {'; '.join(found) or solution.method.get('withheld', '')}"
    return Outcome(verdict, detail, seconds, solution.pfa is not None or "map.error" in solution.formulas)


def measure(only: Sequence[str] = ()) -> list[Table]:
    rows = []
    for kind, (_, count) in KINDS.items():
        if only and kind not in only:
            continue
        outcomes = []
        for seed in range(count):
            outcomes.append(found := trial(kind, seed))
            if found.verdict != "right" or found.seconds > 5:
                print(f"{kind} {seed}: {found.verdict} in {found.seconds:.1f} s: {found.detail}", file=sys.stderr)
        verdicts, times = Counter(found.verdict for found in outcomes), [found.seconds for found in outcomes]
        counts = [
            count,
            verdicts["right"] + verdicts["withheld"],
            *map(verdicts.__getitem__, ("wrong", "refused", "crashed")),
        ]
        closed = sum(found.closed for found in outcomes)
        rows.append([kind, *map(str, (*counts, closed)), f"{statistics.median(times):.2f} s", f"{max(times):.1f} s"])
    header = ["Kind", "Problems", "Right", "Wrong", "Refused", "Crashed", "In closed form", "Median", "Slowest"]
    return [Table("sweep", header, rows)]
