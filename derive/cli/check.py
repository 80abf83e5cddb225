"""`derive check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from derive.cli.console import emit, working
from derive.cli.options import solved, takes_problem

if TYPE_CHECKING:
    from derive.parsing import Problem

FALSE_CLAIM = 1


@takes_problem
def check(
    problem: "Problem",
    claim: Annotated[list[str], typer.Option(metavar="NAME=..", help='Such as "pd = Q(t - A)". May be repeated.')],
    statistic: Annotated[str | None, typer.Option(help='What the claims compare with t, such as "mean(x)".')] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the verdicts as JSON.")] = False,
) -> None:
    """Say whether a claimed result is right, with a counter-example if it is not."""
    from dataclasses import asdict
    from json import dumps

    from derive import checking

    solution = solved(problem)
    with working("Checking"):
        report = checking.check(solution, claim, statistic=statistic)
    emit(dumps([asdict(verdict) for verdict in report], indent=2, ensure_ascii=False) if json else str(report))
    if not report:
        raise typer.Exit(FALSE_CLAIM)
