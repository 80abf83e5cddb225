"""`derive plot`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from derive.cli.console import emit, working
from derive.cli.options import Force, Notation, Output, Source, solved, takes_source
from derive.cli.table import Over, Show, tabulated
from derive.cli.write import format_of
from derive.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Mapping

    from derive.figures.record import Figure
    from derive.parsing import Problem

_FORMATS = ("tex", "pdf", "svg", "png")
_SYNONYMS = {
    "pd": "power",
    "family": "roc_family",
    "density": "densities",
    "masses": "densities",
    "boundary": "regions",
}


@takes_source
def plot(
    source: Source,
    figure: Annotated[
        str | None, typer.Option(help="densities, regions, roc, roc_family, power, risk, .. Default: the first.")
    ] = None,
    output: Output = None,
    format: Annotated[str | None, typer.Option(help="tex, pdf, svg or png. Default: the file's ending.")] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="NAME[=A,B,..]", help="The parameter of roc_family, or of power, and its values or ends."),
    ] = None,
    over: Over = None,
    show: Show = None,
    log: Annotated[
        bool, typer.Option("--log", help="A logarithmic axis for the false-alarm rate, or for what --show names.")
    ] = False,
    standalone: Annotated[bool, typer.Option("--standalone", help="A .tex file that compiles on its own.")] = False,
    notation: Notation = None,
    force: Force = False,
) -> None:
    """Draw one figure: densities and regions, the ROC, a power curve, the risk, or the numbers of a table."""
    from derive.documents import lettering
    from derive.figures.drawing import PAGE
    from derive.figures.pgf import pgfplots
    from derive.figures.picture import picture

    format = format_of(output, format, _FORMATS)
    if over or show:
        if figure or against:
            raise InputError("--over and --show draw a table's numbers, so they take no --figure or --against")
        from derive.figures.grid import grid_figure

        grid = tabulated(source, over, show)
        problem, chosen = grid.problem, grid_figure(grid, log)
    else:
        problem, chosen = _of_the_solution(source.load(), figure, against, log)
    with working("Drawing"):
        letters = lettering(problem, notation)
        drawn = (
            pgfplots(chosen, PAGE, letters, "standalone" if standalone else "pgfplots")
            if format == "tex"
            else picture(chosen, format, PAGE, letters)
        )
    emit(drawn.decode() if format == "svg" and isinstance(drawn, bytes) else drawn, output, force)


def _of_the_solution(problem: "Problem", name: str | None, against: str | None, log: bool) -> tuple[Any, "Figure"]:
    from derive.parsing import canonical_name

    if against and "db" in (given := against.partition("="))[2].lower():
        problem = replace(problem, decibels=problem.decibels | {canonical_name(given[0].strip())})
    figures = solved(problem).worked(problem.values).figures
    if not figures:
        missing = " ".join(f"--set {name}=.." for name in problem.missing(problem.values))
        raise InputError(
            f"a figure needs a value for every parameter: {missing}" if missing else "this problem has no figure"
        )
    with working("Drawing"):
        return problem, _chosen(figures, name, against, log)


def _chosen(figures: "Mapping[str, Figure]", name: str | None, against: str | None, log: bool) -> "Figure":
    from derive.figures.pair import PairFigures
    from derive.parsing import canonical_name, parse_number

    name = _figure_named(name or ("roc" if log else "power" if against else next(iter(figures))), figures)
    if not (against or log):
        return figures[name]
    word, _, listed = (against or "").partition("=")
    parameter = canonical_name(word.strip()) if word else None
    values = [float(parse_number(entry, "--against")) for entry in listed.split(",") if entry.strip()]
    if isinstance(figures, PairFigures):
        if name in ("roc", "roc_log", "roc_family"):
            return figures.roc_family(parameter, values, log) if against or name == "roc_family" else figures.roc(log)
        if name == "power" and not log:
            if len(values) not in (0, 2) or len(set(values)) == 1:
                raise InputError("--against: give the two ends of the parameter's range, as in A=0,3")
            return figures.power(parameter, (min(values), max(values)) if values else None)
    raise InputError(f"the figure {name} takes no {'--log' if log else '--against'}")


def _figure_named(name: str, figures: "Mapping[str, Figure]") -> str:
    name = name.lower().replace("-", "_")
    name = name if name in figures else _SYNONYMS.get(name, name)
    name = "power_curve" if name == "power" and name not in figures else name
    name = "densities" if name == "regions" and name not in figures else name
    if name not in figures:
        raise InputError(f"this problem has no figure named {name}. It has {', '.join(figures)}.")
    return name
