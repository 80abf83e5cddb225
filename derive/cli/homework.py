"""`derive homework`."""

from pathlib import Path
from typing import Annotated

import typer

from derive.cli.console import report, say, track
from derive.cli.options import Force, Notation, Source, Templates, solved, takes_problems
from derive.errors import InputError
from derive.files import check_writable, write_file


@takes_problems
def homework(
    sources: list[Source],
    students: Annotated[
        str, typer.Option(metavar="N-or-FILE", help="How many, or a roster: a text or CSV file.")
    ] = "1",
    seed: Annotated[str, typer.Option(help="The same seed gives each student the same values.")] = "0",
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to fill.")] = Path(
        "homework"
    ),
    title: Annotated[str, typer.Option(help="The heading of each sheet.")] = "Homework",
    pdf: Annotated[bool, typer.Option(help="Also compile each sheet and key, at about a second each.")] = False,
    notation: Notation = None,
    templates: Templates = None,
    force: Force = False,
) -> None:
    """Write a sheet and a key for each student, with values from [vary], and a table of answers."""
    from derive.homework import homework_files, read_students

    if not sources:
        raise InputError("name at least one problem file or bundled example")
    roster = read_students(students)
    solutions, statuses = [], []
    for source in sources:
        try:
            solutions.append(solved(source.load()))
        except Exception as error:
            statuses.append(report(error, source.label))
    if statuses:
        say("Nothing was written, since a sheet needs all of its problems.")
        raise typer.Exit(max(statuses))
    files = homework_files(
        solutions, track(roster, "Students"), seed, title=title, notation=notation, templates=templates
    )
    sources_of_pdfs = {name[:-3] + "pdf": text for name, text in files.items() if pdf and name.endswith(".tex")}
    for name in (*files, *sources_of_pdfs):
        check_writable(output / name, force, files.get(name))
    for name, text in files.items():
        write_file(output / name, text, force)
    _compile(sources_of_pdfs, output, templates, force)
    say(f"Wrote {output}: {len(roster)} in sheets/, {len(roster)} in keys/, and answers.csv.")
    if not pdf:
        say("Add --pdf to compile them.")


def _compile(sources: dict[str, str], folder: Path, templates: Path | None, force: bool) -> None:
    import os
    from concurrent.futures import ThreadPoolExecutor

    from derive.documents import compile_pdf

    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        jobs = {name: pool.submit(compile_pdf, text, templates) for name, text in sources.items()}
        for name in track(jobs, "PDFs"):
            write_file(folder / name, jobs[name].result(), force)
    finally:
        pool.shutdown(cancel_futures=True)
