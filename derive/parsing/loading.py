"""Problem files."""

import os
import re
import tomllib
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from derive import examples, limits
from derive.errors import InputError
from derive.files import read_text
from derive.parsing.keys import known_keys
from derive.parsing.messages import brief, pointer, suggestion
from derive.parsing.problem import Problem

_MENDS = {
    r"^```": "Take out the lines of backticks.",
    r"[“”„‘’«»]": 'Use straight quotes, ", in place of typographic ones.',
    r'"[^"]*\\': "Put text that has backslashes in single quotes: 'N(\\mu, 1)'.",
    r"^\s*[^\s=\"']*[^\x00-\x7f][^=]*=": 'Put a name that is not plain ASCII in quotes: "σ" = 2.',
    r"^\s*\w+\s*:": "Write key = value, with an equals sign.",
    r"=\s*-?\d+,\d+\s*$": "A decimal has a point, not a comma.",
    r"[=,\[]\s*-?\.\d|\d\.(?!\d)": "A decimal has digits on both sides of its point: 0.5.",
    r"=[^\"']*$": 'Put anything but a plain number in quotes: "1/3", "N(0, 1)".',
}


def load(source: str | os.PathLike[str], /, **keys: Any) -> Problem:
    """The problem in a file, or a bundled example. Keywords replace the file's keys."""
    problem = Problem(**read_keys(source) | known_keys(keys))
    return problem if keys else replace(problem, origin=(short_name(source),))


def short_name(source: str | os.PathLike[str]) -> str:
    """How a command that is run in the file's own folder names it."""
    name = Path(source).name
    return "./" * name.startswith("-") + name


def read_keys(source: str | os.PathLike[str]) -> dict[str, Any]:
    path = _locate(source)
    return {"name": path.stem} | known_keys(_parse(read_text(path), path))


def _locate(source: str | os.PathLike[str]) -> Path:
    name = os.fspath(source)
    for path in (name, f"{name}.toml"):
        if os.path.exists(path) and not os.path.isdir(path):
            return Path(path)
    if name in examples.names():
        return examples.FOLDER / f"{name}.toml"
    hint = suggestion(Path(name).stem, examples.names(), "`derive examples` lists the examples.")
    raise InputError(f"there is no problem file or bundled example named {name}. {hint}")


def _parse(text: str, path: Path) -> dict[str, Any]:
    # Word processors and web pages leave no-break spaces around the equals sign.
    text = re.sub(r"(?m)^[\w\s\"]{1,60}?=\s*", lambda found: re.sub(r"[^\S\r\n]", " ", found[0]), text)
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        raise InputError(_explained(str(error), text, path)) from None
    except (ValueError, InvalidOperation):
        raise InputError(f"{path}: a number is too large: the limit is {limits.DIGITS:,} digits") from None
    except RecursionError:
        raise InputError(f"{path}: the brackets are nested too deeply: the limit is {limits.NESTING}") from None


def _explained(message: str, text: str, path: Path) -> str:
    cause, _, place = message.partition(" (at ")
    numbers = [int(number) for number in re.findall(r"\d+", place)]
    lines = text.rstrip().split("\n")
    row, column = numbers or (len(lines), len(lines[-1]) + 1)
    line = text.split("\n")[row - 1].rstrip()
    if "overwrite" in cause or "twice" in cause:
        mend = "This key is given twice."
    else:
        mend = next((mend for pattern, mend in _MENDS.items() if re.search(pattern, line[:1000])), "")
    shown = pointer(line, column - 1, column)
    return f"{path}, line {row}: this is not valid TOML ({brief(cause.lower())}). {mend}\n{shown}"
