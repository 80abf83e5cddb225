"""`derive homework`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from derive.cli.console import report, say, track
from derive.cli.options import Encoding, Force, Notation, Source, Templates, Worksheet, solved, takes_problems
from derive.errors import InputError
from derive.files import check_writable, replace_set


@takes_problems
def homework(
    sources: list[Source],
    students: Annotated[
        str, typer.Option(metavar="N-or-FILE", help="How many, or a roster: a list, CSV or a workbook.")
    ] = "1",
    seed: Annotated[str, typer.Option(help="The same seed gives each student the same values.")] = "0",
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to fill.")] = Path(
        "homework"
    ),
    title: Annotated[str, typer.Option(help="The heading of each sheet.")] = "Homework",
    pdf: Annotated[bool, typer.Option(help="Also compile each sheet and key, at about a second each.")] = False,
    name: Annotated[str | None, typer.Option(metavar="COLUMNS", help="The roster's columns of names, as a,b.")] = None,
    id: Annotated[str | None, typer.Option(metavar="COLUMN", help="The roster's column that fixes the values.")] = None,
    encoding: Encoding = None,
    sheet: Worksheet = None,
    notation: Notation = None,
    templates: Templates = None,
    force: Force = False,
) -> None:
    """Write a sheet and a key for each student, with values from [vary], and a table of answers."""
    from derive.homework import homework_files, read_roster

    if not sources:
        raise InputError("name at least one problem file or bundled example")
    roster = read_roster(students, name=name, id=id, encoding=encoding, sheet=sheet)
    for note in roster.notes:
        say(note)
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
        solutions, track(roster.students, "Students"), seed, title=title, notation=notation, templates=templates
    )
    pdfs = _compiled(files, output, templates, force) if pdf else {}
    earlier = [
        path for part in ("sheets", "keys") for kind in ("tex", "pdf") for path in output.glob(f"{part}/*.{kind}")
    ]
    # As an exception, a request to stop lets the earlier set be put back.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        kept = replace_set({output / path: content for path, content in (pdfs | files).items()}, earlier, force)
    finally:
        signal.signal(signal.SIGTERM, usual)
    count = len(roster.students)
    say(f"Wrote {output}: {count} in sheets/, {count} in keys/, and answers.csv.")
    for path in kept:
        say(f"Kept {path}, which is yours or has been edited. It is no part of this set.")
    if not pdf:
        say("Add --pdf to compile them.")


def _compiled(files: dict[str, str], folder: Path, templates: Path | None, force: bool) -> dict[str, bytes]:
    import os
    from concurrent.futures import ThreadPoolExecutor

    from derive.documents import compile_pdf

    sources = {name[:-3] + "pdf": text for name, text in files.items() if name.endswith(".tex")}
    for name in (*files, *sources):  # Compiling takes minutes, so a refusal comes first.
        check_writable(folder / name, force, files.get(name))
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        jobs = {name: pool.submit(compile_pdf, text, templates) for name, text in sources.items()}
        return {name: jobs[name].result() for name in track(jobs, "PDFs")}
    finally:
        pool.shutdown(cancel_futures=True)
