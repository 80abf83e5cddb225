"""`python -m benchmarks.documents equations|boxes FOLDER_OR_FILE..` checks the documents of problem files."""

import argparse
import sys
from pathlib import Path
from typing import Any

import derive
from benchmarks.documents.equations import read_back
from derive.documents import LatexError, overfull_boxes

_MOST_POINTS = 5.0


def equations(solution: Any) -> tuple[str, list[str]]:
    report = read_back(solution)
    counts = f"{len(report.definitions)} definitions, {len(report.unread)} not read"
    return f"{report.true} true, {len(report.false)} false, {counts}", report.false


def boxes(solution: Any) -> tuple[str, list[str]]:
    faults = []
    for style in ("solution", "slides"):
        try:
            sizes = overfull_boxes(solution.latex(style, handout=True))
        except LatexError as error:
            faults.append(f"{style}: {error}")
        else:
            faults += [f"{style}: a box is overfull by {size:.0f} pt" for size in sizes if size > _MOST_POINTS]
    return f"{len(faults)} faults", faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.documents", description=__doc__)
    parser.add_argument("check", choices=["equations", "boxes"])
    parser.add_argument("places", nargs="+", type=Path, metavar="FOLDER_OR_FILE")
    options, failed = parser.parse_args(), False
    for file in (file for place in options.places for file in (sorted(place.glob("*.toml")) or [place])):
        try:
            summary, faults = {"equations": equations, "boxes": boxes}[options.check](derive.solve(derive.load(file)))
        except derive.DeriveError as error:
            summary, faults = f"not solved: {str(error).splitlines()[0]}", []
        except Exception as error:  # One fault of ours does not end the sweep.
            summary, faults = "failed", [repr(error)]
        print(f"{file.stem}: {summary}", *faults, sep="\n    ", flush=True)
        failed = failed or bool(faults)
    sys.exit(failed)
