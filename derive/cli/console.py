"""Results go to standard output or a file; messages and progress go to standard error."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import typer

from derive.errors import DeriveError, InputError, VerificationError
from derive.files import write_file

Item = TypeVar("Item")

BAD_INPUT = 2
OUR_FAULT = 3


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def emit(content: str | bytes, output: Path | None = None, force: bool = False) -> None:
    if output is not None and str(output) != "-":
        write_file(output, content, force)
        say(f"Wrote {output}")
    elif isinstance(content, str):
        typer.echo(content.encode("utf-8"), nl=not content.endswith("\n"))
    elif sys.stdout.isatty():
        raise InputError("this result is not text. Name a file for it with -o.")
    else:
        typer.echo(content, nl=False)


def report(error: Exception, label: str = "") -> int:
    """Tell the user what went wrong, and return the exit status for it."""
    where = f"{label}: " if label and not str(error).startswith(label) else ""
    if isinstance(error, DeriveError) and not isinstance(error, VerificationError):
        say(f"error: {where}{error}")
        return BAD_INPUT
    import traceback
    from importlib.metadata import version

    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if Path(frame.filename).is_relative_to(Path(__file__).parents[1])]
    places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in ours[-4:])
    versions = ", ".join(f"{name} {version(name)}" for name in ("derive-lrt", "sympy", "numpy", "scipy"))
    say(
        f"internal error: {where}{type(error).__name__}: {error}\n"
        "This is a fault in derive. Please report it with the command, the problem and these lines:\n"
        f"    at {places}\n    {versions}, Python {sys.version.split()[0]}"
    )
    return OUR_FAULT


@contextmanager
def _display(bar: bool) -> Iterator[Any]:
    from rich import progress
    from rich.console import Console

    columns = [progress.SpinnerColumn("line"), progress.TextColumn("{task.description}", markup=False)]
    counts = [progress.BarColumn(), progress.MofNCompleteColumn()] if bar else []
    console = Console(stderr=True, soft_wrap=True)
    with progress.Progress(
        *columns, *counts, progress.TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    ) as display:
        yield display


@contextmanager
def working(title: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal. The function that it gives names the current stage."""
    if not sys.stderr.isatty():
        yield lambda stage: None
        return
    with _display(bar=False) as display:
        task = display.add_task(title)
        yield lambda stage: display.update(task, description=f"{title}: {stage}")


def track(items: Collection[Item], title: str) -> Iterator[Item]:
    """The items, behind a progress bar on a terminal, and a line for each tenth of a long job elsewhere."""
    if sys.stderr.isatty():
        with _display(bar=True) as display:
            yield from display.track(items, description=title)
        return
    for done, item in enumerate(items, 1):
        yield item
        if len(items) >= 50 and (done == len(items) or done % (len(items) // 10) == 0):
            say(f"{title}: {done}/{len(items)}")
