"""The `derive` command. Each subcommand is the function of its own name, in the module of that name."""

import gc
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from derive import __version__
from derive.cli.console import report, say

COMMANDS = (
    "build",
    "solve",
    "write",
    "code",
    "plot",
    "table",
    "homework",
    "check",
    "fit",
    "examples",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"derive {__version__}")
        raise typer.Exit


def _derive(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Derive a likelihood-ratio test, verify it, and write it out as documents and code.

    Start with `derive examples`, then `derive build two_exponentials`.
    """


def application() -> typer.Typer:
    app = typer.Typer(
        callback=_derive,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"derive.cli.{name}"), name))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 done, 1 a claim is false, 2 bad or unsupported input, 3 our own fault."""
    if arguments is None:
        gc.set_threshold(200_000)  # SymPy makes many objects and few cycles, so the usual pace wastes a tenth.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            typer.main.get_command(application())(arguments, prog_name="derive")
    except Exception as error:
        sys.exit(report(error))
    finally:
        if arguments is None:
            gc.freeze()  # The process is ending, so a last sweep would only delay it.
