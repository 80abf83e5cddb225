"""`derive write`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from derive.cli.console import emit, working
from derive.cli.options import Force, Handout, Notation, Output, Templates, solved, takes_problem
from derive.errors import InputError
from derive.files import check_writable, safe_name

if TYPE_CHECKING:
    from derive.model.steps import Worked
    from derive.parsing import Problem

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
    write_document(worked, style.lower(), format, output, force, **options)


def format_of(output: Path | None, chosen: str | None = None, formats: Sequence[str] = ()) -> str:
    """The format that was chosen, or that the file's ending names. By default, that of a document."""
    from derive.documents import FORMATS

    formats = formats or ("pdf", *FORMATS)
    format = (chosen or (output.suffix if output and str(output) != "-" else "tex")).lower().lstrip(".")
    if format not in formats:
        raise InputError(f"{chosen or output} names no format that this command writes: .{', .'.join(formats)}")
    return format


def write_document(worked: "Worked", style: str, format: str, output: Path | None, force: bool, **options: Any) -> None:
    """A Markdown file gets its figures as pictures beside it, since GitHub shows no inline ones."""
    pictures: dict[Path, bytes] = {}

    def keep_picture(name: str, png: bytes) -> str:
        path = Path(output or "").with_name(f"{safe_name(Path(output or '').stem)}-{name}")
        pictures[path] = png
        return path.name

    beside = format == "md" and output is not None and str(output) != "-"
    content = document(worked, style, format, keep_picture=keep_picture if beside else None, **options)
    for path, png in pictures.items():
        check_writable(path, force, png)
    emit(content, output, force)
    for path, png in pictures.items():
        emit(png, path, force)


def document(worked: "Worked", style: str, format: str, **options: Any) -> str | bytes:
    from derive.documents import compile_pdf, render

    if format == "pdf" and style in _PIECES:
        raise InputError(f"the style {style} is a piece for \\input, so it has no PDF of its own. Write a .tex file.")
    with working("Writing"):
        text = render(worked, style, "tex" if format == "pdf" else format, **options)
        return compile_pdf(text, options.get("templates")) if format == "pdf" else text
