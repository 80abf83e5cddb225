"""The options that commands share, and the ways to name a problem."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from derive.cli.console import say, working
from derive.errors import InputError

if TYPE_CHECKING:
    from derive.parsing import Problem
    from derive.solution import Solution

Command = Callable[..., None]

Output = Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write here, not to the screen.")]
Encoding = Annotated[str | None, typer.Option(help="Of the table, if not UTF-8, UTF-16 or Windows-1252.")]
Worksheet = Annotated[str | None, typer.Option(help="The sheet to read, in a workbook that has several.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that are not derive's own, unedited output.")]
Notation = Annotated[str | None, typer.Option(metavar="PRESET", help="engineering, statistics or pattern_recognition.")]
Templates = Annotated[
    Path | None,
    typer.Option(metavar="DIR", exists=True, file_okay=False, help="Templates that replace the built-in ones."),
]
Handout = Annotated[bool, typer.Option("--handout", help="Slides with every step shown at once.")]


def _once(flag: str, metavar: str, text: str) -> Any:
    return Annotated[str | None, typer.Option(flag, metavar=metavar, help=text)]


def _repeated(flag: str, metavar: str, text: str) -> Any:
    return Annotated[list[str] | None, typer.Option(flag, metavar=metavar, help=f"{text} May be repeated.")]


_PROBLEM_OPTIONS = {
    "h0": _once("--h0", "LAW", 'The distribution under H0, such as "N(0, sigma^2)".'),
    "h1": _once("--h1", "LAW", "The distribution under H1."),
    "model": _once("--model", "LAW", 'One law for both hypotheses. --h0 is then a condition, such as "mu = 0".'),
    "unknown": _once("--unknown", "NAMES", 'Parameters that the test does not know, such as "A, sigma".'),
    "hypotheses": _repeated("--hypothesis", "LAW", "One class of three or more."),
    "assume": _repeated("--assume", "TEXT", 'An assumption, such as "A > 0", beside any in the file.'),
    "values": _repeated("--set", "NAME=VALUE", "A parameter's value."),
    "classes": _once("--classes", "M", "The number of classes, where one --hypothesis is a law in the class number i."),
    "dimension": _once("--dimension", "D", "The dimension, where the laws name vectors and matrices."),
    "samples": _once("--samples", "N", "The number of independent samples: a number or a name."),
    "index": _once("--index", "NAME", "The name of the sample index."),
    "priors": _once("--priors", "LIST", 'Such as "0.9, 0.1".'),
    "costs": _once("--costs", "ROWS", 'Such as "[[0, 10], [1, 0]]".'),
    "false_alarm": _once("--false-alarm", "LEVEL", "The Neyman-Pearson level."),
    "power": _once("--power", "TARGET", "A detection probability to reach."),
    "target_error": _once("--target-error", "P", "A probability of error to come down to."),
    "find": _once("--find", "NAME", "The parameter that is to reach a target. Default: the number of samples."),
    "rule": _once("--rule", "TEXT", 'A given test, such as "mean(x) > 2".'),
    "observed": _once("--observed", "DATA", "An observation to classify."),
    "ask": _once("--ask", "PARTS", 'The parts to work out, such as "map, minimax, roc".'),
}
_FLAGS = {"hypotheses": "--hypothesis", "values": "--set"}
"""Those that are not spelt as their keys."""
_HELP = "A problem file, or the name of a bundled example."
_PROBLEM = Annotated[str | None, typer.Argument(metavar="PROBLEM", help=_HELP)]


@dataclass(frozen=True)
class Source:
    """A problem as the command line named it."""

    path: str | None
    options: dict[str, Any]

    @property
    def label(self) -> str:
        return self.path or "the problem"

    def load(self) -> "Problem":
        from derive.parsing import read_keys, read_problem
        from derive.parsing.loading import short_name

        options = dict(self.options)
        settings = dict(map(_setting, options.pop("values", ())))
        if self.path is None and not options:
            raise InputError(
                "name a problem file or a bundled example, or give --h0 and --h1. `derive examples` lists the examples."
            )
        keys = read_keys(self.path) if self.path else {}
        if "assume" in options and (stated := keys.get("assume")):
            options["assume"] = [*(stated if isinstance(stated, list) else [stated]), *options["assume"]]
        words = [short_name(self.path)] if self.path else []
        for name, given in self.options.items():
            flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
            words += [word for value in (given if isinstance(given, list) else [given]) for word in (flag, str(value))]
        return replace(read_problem(keys | options, settings), origin=tuple(words))


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text}: write NAME=VALUE, such as --set A=2")
    return name.strip(), value


def takes_problem(command: Command) -> Command:
    """Give a command the argument PROBLEM and its options, and call it with the loaded problem."""
    return _with_problem_options(command, _PROBLEM, lambda path, options: Source(path, options).load())


def takes_source(command: Command) -> Command:
    """Likewise for a command that loads the problem itself, with changes of its own."""
    return _with_problem_options(command, _PROBLEM, Source)


def takes_problems(command: Command) -> Command:
    """Likewise for any number of problems. The command gets their sources, to load one by one."""

    def sources(paths: list[str] | None, options: dict[str, Any]) -> list[Source]:
        return [Source(path, options) for path in paths] if paths else [Source(None, options)] * bool(options)

    argument = Annotated[list[str] | None, typer.Argument(metavar="[PROBLEM]...", help=_HELP)]
    return _with_problem_options(command, argument, sources)


def _with_problem_options(command: Command, argument: Any, convert: Callable[[Any, dict[str, Any]], Any]) -> Command:
    first, *own = inspect.signature(command).parameters.values()
    # A command keeps an option of its own that has the same name.
    shared = {name: kind for name, kind in _PROBLEM_OPTIONS.items() if name not in {each.name for each in own}}

    @wraps(command)
    def run(**given: Any) -> None:
        options = {name: value for name in shared if (value := given.pop(name)) not in (None, [])}
        command(convert(given.pop(first.name), options), **given)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter(first.name, keyword, default=None, annotation=argument),
        *(parameter.replace(kind=keyword) for parameter in own),
        *(inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in shared.items()),
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def solved(problem: "Problem") -> "Solution":
    """The solution, with its stages shown on a terminal, and a warning if none of it could be checked."""
    with working("Solving") as progress:
        from derive.driver import solve

        solution = solve(problem, progress)
    if (coverage := solution.method["verification"]).startswith("Not checked"):
        say(f"warning: no result could be compared with the stated laws. {coverage}")
    return solution
