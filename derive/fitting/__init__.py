"""Learn the classes' densities from labelled data, and see how the rule that follows does."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

import sympy as sp

from derive.errors import InputError
from derive.fitting.data import read_data
from derive.fitting.result import FitResult
from derive.model.families import FAMILIES, Family
from derive.parsing import parse_number

__all__ = ["Fit", "fit"]


class Fit(FitResult):
    """The result of a fit, with its report."""

    def document(self, style: str = "solution", format: str = "md", **options: Any) -> str:
        """The worked report, in the format "tex", "md" or "html"."""
        from derive.documents import render
        from derive.fitting.report import worked

        return render(worked(self), style, format, **options)

    def _repr_markdown_(self) -> str:
        return self.document()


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
    encoding: str | None = None,
    sheet: str | None = None,
    drop_incomplete: bool = False,
) -> Fit:
    """Fit a family to each class of a data file by maximum likelihood. The keywords are the options of `derive fit`."""
    if not 0 <= holdout < 1:
        raise InputError(f"The share to hold out must be at least 0 and below 1, not {holdout}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    chosen = _family_named(family)
    fixed = _known_arguments(chosen, known or {})
    rows = read_data(
        Path(data),
        label,
        features=[features] if isinstance(features, str) else features,
        classes=[classes] if isinstance(classes, str) else [str(name) for name in classes],
        decimal=decimal,
        encoding=encoding,
        worksheet=sheet,
        drop_incomplete=drop_incomplete,
    )
    return Fit(Path(data).stem, rows, chosen, covariance, fixed, holdout, seed)


def _family_named(name: str) -> Family:
    spellings = {word.lower(): family for family in FAMILIES.values() for word in (family.name, *family.aliases)}
    word = "".join(filter(str.isalnum, name.lower()))
    if word not in spellings:
        near = "".join(f" Did you mean {spellings[near].name}?" for near in get_close_matches(word, spellings, 1))
        raise InputError(f"There is no family {name!r}.{near} The families are: {', '.join(FAMILIES)}.")
    return spellings[word]


def _known_arguments(family: Family, known: Mapping[str, float | str]) -> dict[str, float]:
    """The values of the parameters that are not to be fitted, under the family's own names."""
    arguments = {}
    for keyword, text in known.items():
        value = parse_number(text, key=f"--known {keyword}")
        name, convert = family.alternatives.get(keyword, (keyword, sp.sympify))
        if name not in family.parameters:
            raise InputError(f"The parameters of {family.name} are {', '.join(family.parameters)}, not {keyword!r}.")
        if not convert(value).is_real or name in family.whole and not value.is_Integer or name != keyword and value < 0:
            raise InputError(f"The {family.name} family does not allow {keyword} = {text}.")
        arguments[name] = float(convert(value))
    return arguments
