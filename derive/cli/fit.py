"""`derive fit`: a problem file from labelled data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from derive.cli.console import emit, say, working
from derive.cli.options import Encoding, Force, Output, Worksheet
from derive.cli.write import format_of, write_document
from derive.errors import InputError

if TYPE_CHECKING:
    from derive.fitting.summary import Table

Names = list[str] | None


def fit(
    data: Annotated[Path, typer.Argument(metavar="DATA.csv", help="One row an observation, under column names.")],
    label: Annotated[str, typer.Option(help="The column that names each row's class.")],
    family: Annotated[str, typer.Option(help="The family of each class's law, such as normal or gamma.")] = "normal",
    features: Annotated[Names, typer.Option(help="Columns to use, as a,b. Default: those with numbers.")] = None,
    classes: Annotated[Names, typer.Option(help="Classes to use, in order, H0 first. Default: all, sorted.")] = None,
    covariance: Annotated[str | None, typer.Option(help="separate (the default), common or diagonal.")] = None,
    known: Annotated[Names, typer.Option(metavar="NAME=VALUE", help="A parameter that is not to be fitted.")] = None,
    holdout: Annotated[float, typer.Option(help="The share of each class to test on; 0 for no test.")] = 0.25,
    seed: Annotated[int, typer.Option(help="Picks the rows to test on.")] = 0,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark, where the file leaves it open.")] = None,
    encoding: Encoding = None,
    sheet: Worksheet = None,
    drop_incomplete: Annotated[
        bool, typer.Option("--drop-incomplete", help="Leave out, and count, the rows that lack a number or a label.")
    ] = False,
    report: Annotated[Path | None, typer.Option(help="Write the working too: .tex, .pdf, .md or .html.")] = None,
    output: Output = None,
    force: Force = False,
) -> None:
    """Estimate each class's law from a CSV file or a workbook, and write the problem file."""
    from derive import fitting
    from derive.fitting.summary import remarks, tables

    if malformed := [entry for entry in known or () if "=" not in entry]:
        raise InputError(f"--known takes NAME=VALUE, not {malformed[0]!r}.")
    format = format_of(report)
    with working("Fitting"):
        found = fitting.fit(
            data,
            label,
            family,
            features=features or (),
            classes=classes or (),
            covariance=covariance,
            known={name.strip(): value for name, _, value in (entry.partition("=") for entry in known or ())},
            holdout=holdout,
            seed=seed,
            decimal=decimal,
            encoding=encoding,
            sheet=sheet,
            drop_incomplete=drop_incomplete,
        )
    emit(found.toml(), output, force)
    with working("Testing the rule"):
        summary = [*map(_laid_out, tables(found)), "\n".join(remarks(found))]
    say("\n" + "\n\n".join(summary))
    if report:
        from derive.fitting.report import worked

        write_document(worked(found), "solution", format, report, force)


def _laid_out(table: "Table") -> str:
    rows = [
        [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row] for row in (table.header, *table.rows)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join([table.title, *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)])
