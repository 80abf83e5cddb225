"""`derive examples`."""

from typing import Annotated

import typer

from derive.cli.console import emit
from derive.cli.options import Force, Output
from derive.errors import InputError


def examples(
    name: Annotated[str | None, typer.Argument(help="The example to print.")] = None,
    output: Output = None,
    force: Force = False,
) -> None:
    """List the bundled examples, or print one to start from."""
    import tomllib
    from difflib import get_close_matches

    from derive.examples import names, text

    if name is None:
        width = max(map(len, names()))
        emit("\n".join(f"{each:{width}}  {tomllib.loads(text(each))['title']}" for each in names()), output, force)
    elif (stem := name.removesuffix(".toml")) in names():
        emit(text(stem), output, force)
    else:
        near = "".join(f"Did you mean {match}? " for match in get_close_matches(stem, names(), n=1))
        raise InputError(f"there is no example named {name}. {near}`derive examples` lists them.")
