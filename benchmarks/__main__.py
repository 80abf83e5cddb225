"""`python -m benchmarks [PART[:NAME,..]].. [--write]` prints each table, and `--write` puts it in the manual."""

import argparse
from importlib import import_module

PARTS = (
    "commands",
    "functions",
    "accuracy",
    "numeric",
    "swerling",
    "p_values",
    "derivation",
    "sweep",
    "sweep.narrow",
    "sweep.symbolic",
)
"""Commands come first, since a child process is charged with the memory of its parent."""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}. Default: all but the sweeps")
    parser.add_argument("--write", action="store_true", help="replace the tables in docs/measurements.md")
    options = parser.parse_args()
    chosen = sorted(options.parts or PARTS[:-3], key=lambda word: not word.startswith("commands"))
    for part, _, names in (word.partition(":") for word in chosen):
        if part not in PARTS or names and options.write:
            parser.error(f"choose from {', '.join(PARTS)}; only a whole part can be written")
        for table in import_module(f"benchmarks.{part}").measure(names.split(",") if names else ()):
            print(table.markdown(), end="\n\n", flush=True)
            if options.write:
                table.write()
