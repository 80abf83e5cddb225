"""Pairs with parameters: each formula that `derive solve --json` prints, in each case and on its edges."""

import io
import json
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np

from benchmarks.sweep.comparing import Comparison
from benchmarks.sweep.open_pairs import EXTRAS, open_pair, pick
from benchmarks.sweep.reading import comparisons, is_claimed
from benchmarks.tables import Table
from derive.cli import main

PROBLEMS = 1200


class Result(NamedTuple):
    verdict: str
    detail: str
    settings: int = 0
    formulas: int = 0
    """Each is counted once for every setting at which it was compared."""
    cased: bool = False
    """Whether some formula depends on a sign of the parameters."""


def _command(arguments):
    """The exit status and the output of `derive solve --json`."""
    out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with redirect_stdout(out), redirect_stderr(io.StringIO()) as errors:
        try:
            main(["solve", "--json", *arguments])
        except SystemExit as end:
            status = end.code
    return status, errors.getvalue() if status else out.buffer.getvalue().decode()


@np.errstate(all="ignore")
def symbolic_trial(seed):
    random = np.random.default_rng([seed, *b"symbolic"])
    pair = open_pair(random)
    points, arguments = pair.points(), pair.arguments()
    given = [f"--set={name}={value}" for name, value in pick(random, points).items()]
    status, text = _command(arguments := arguments + given * (random.random() < 0.1))
    if status == 2 and "give the parameters values" in text:
        status, text = _command(arguments := [*pair.arguments(), *given])
    typed = " ".join(f'"{argument}"' for argument in arguments)
    if status:
        return Result("refused" if status == 2 else "crashed", f"{typed}: {text.strip()[-300:]}")
    answer = json.loads(text)
    formulas = answer["formulas"]
    signs = {sides for formula in formulas.values() for sides in comparisons(formula, pair.parameters)}
    counts = []
    for point in pair.one_in_each_case(points, signs, random):
        values = point | {name: float(pick(random, EXTRAS[name])) for name in pair.extras}
        stated = {name: text for name, text in formulas.items() if is_claimed(text, values)}
        if "direction" in stated:  # Outside an adopted case, nothing is claimed.
            if faults := Comparison(pair, stated, values, random).run():
                return Result("wrong", f"{typed} at {values}: {'; '.join(faults[:4])}")
            counts.append(len(stated))
    if not counts:
        return Result("wrong", f"{typed}: its formulas hold at no setting")
    failure = "; ".join(why for why in (*answer["withheld"].values(), *answer["method"].values()) if "fail" in why)
    return Result("withheld" if failure else "right", f"{typed}: {failure}", len(counts), sum(counts), bool(signs))


def table(results: Sequence[Result]) -> Table:
    verdicts = Counter(found.verdict for found in results)
    counts = {"Problems": len(results)}
    counts |= {name.title(): verdicts[name] for name in ("right", "wrong", "withheld", "refused", "crashed")}
    counts["With cases"] = sum(found.cased for found in results)
    counts["Settings"] = sum(found.settings for found in results)
    counts["Formulas compared"] = sum(found.formulas for found in results)
    return Table("symbolic", list(counts), [[f"{count:,}" for count in counts.values()]])


def measure(only: Sequence[str] = ()) -> list[Table]:
    """`only` lists seeds."""
    results = []
    for seed in map(int, only or range(PROBLEMS)):
        results.append(found := symbolic_trial(seed))
        if found.verdict != "right":
            print(f"{seed}: {found.verdict}: {found.detail}", file=sys.stderr)
    return [table(results)]
