"""Checks that an installed derive holds every file of the checkout named on the command line."""

import sys
from pathlib import Path

from derive.generated import two_exponentials

import derive

assert "sympy" not in sys.modules, "a generated module must not load SymPy"
assert abs(two_exponentials.roc(0.01, lambda_0=2.0, lambda_1=1.0) - 0.1) < 1e-12

checkout, installed = Path(sys.argv[1]), Path(derive.__file__).parent
assert not installed.is_relative_to(checkout), "this is the checkout, not an installed copy"
homes = {"derive": installed, "generated": installed / "generated", "templates": installed / "templates"}
missing = [
    str(path)
    for folder, home in homes.items()
    for path in (checkout / folder).rglob("*.*")
    if "__pycache__" not in path.parts
    and not path.name.startswith(".")
    and not (home / path.relative_to(checkout / folder)).exists()
]
assert not missing, f"left out of the wheel: {missing}"
