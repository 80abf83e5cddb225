"""`derive write`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from derive.cli.console import emit, working
from derive.cli.options import Force, Handout, Notation, Output, Templates, solved, takes_problem
from derive.errors import InputError

if TYPE_CHECKING:
    from derive.model.steps import Worked
    from derive.parsing import Problem

_FORMATS = ("tex", "pdf", "md", "html")
_PIECES = ("fragment", "macros")


@takes_problem
def write(
    problem: "Problem",
    style: Annotated[str, typer.Option(help="solution, slides, question, fragment or macros.")] = "solution",
    output: Output = None,
    format: Annotated[str | None, typer.Option(help="tex, pdf, md or html. Default: the file's ending.")] = None,
    notation: Notation = None,
    templates: Templates = None,
    handout: Handout = False,
    prefix: Annotated[str | None, typer.Option(help="What the names of the macros start with.")] = None,
    force: Force = False,
) -> None:
    """Write one document: a solution, slides, a question or a piece for your own."""
    format = format_of(output, format)
    worked = solved(problem).worked(problem.values)
    options = {"notation": notation, "templates": templates, "handout": handout, "prefix": prefix}
    emit(document(worked, style.lower(), format, **options), output, force)


def format_of(output: Path | None, chosen: str | None = None) -> str:
    """The format that was chosen, or that the file's ending names."""
    format = (chosen or (output.suffix if output and str(output) != "-" else "tex")).lower().lstrip(".")
    if format not in _FORMATS:
        raise InputError(f"{chosen or output} names no format of document. The endings are .{', .'.join(_FORMATS)}.")
    return format


def document(worked: "Worked", style: str, format: str, **options: Any) -> str | bytes:
    from derive.documents import compile_pdf, render

    if format == "pdf" and style in _PIECES:
        raise InputError(f"the style {style} is a piece for \\input, so it has no PDF of its own. Write a .tex file.")
    with working("Writing"):
        text = render(worked, style, "tex" if format == "pdf" else format, **options)
        return compile_pdf(text) if format == "pdf" else text
