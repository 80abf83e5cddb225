"""Learn the classes' densities from labelled data, and see how the rule that follows does."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from derive.errors import InputError
from derive.fitting.data import read_data
from derive.fitting.result import Fit
from derive.fitting.scalar import find_family, known_arguments

__all__ = ["Fit", "fit"]


def fit(
    data: str | PathLike[str],
    label: str,
    family: str = "normal",
    *,
    features: str | Sequence[str] = (),
    classes: str | Sequence[str] = (),
    covariance: str | None = None,
    known: Mapping[str, float | str] | None = None,
    holdout: float = 0.25,
    seed: int = 0,
    decimal: str | None = None,
    encoding: str = "utf-8",
    drop_incomplete: bool = False,
) -> Fit:
    """Fit a family to each class of a CSV file by maximum likelihood. The keywords are the options of `derive fit`."""
    if not 0 <= holdout < 1:
        raise InputError(f"The share to hold out must be at least 0 and below 1, not {holdout}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    chosen = find_family(family)
    fixed = known_arguments(chosen, known or {})
    rows = read_data(
        Path(data),
        label,
        features=[features] if isinstance(features, str) else features,
        classes=[classes] if isinstance(classes, str) else [str(name) for name in classes],
        decimal=decimal,
        encoding=encoding,
        drop_incomplete=drop_incomplete,
    )
    return Fit(Path(data).stem, rows, chosen, covariance, fixed, holdout, seed)
