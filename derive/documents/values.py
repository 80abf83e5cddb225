"""From a result to its number: the exact form if it tells a reader something, what the tables give, and the figures."""

from collections.abc import Callable, Mapping
from typing import Any

import sympy as sp

from derive.documents import digits
from derive.documents.notation import Notation
from derive.documents.ordering import is_higher_root
from derive.documents.tables import looked_up
from derive.documents.tidying import tidied
from derive.evaluation.digits import precisely
from derive.evaluation.floats import Unresolved
from derive.model.measured import in_decimals
from derive.model.problem import names_in
from derive.model.results import Estimate
from derive.model.special import Probability, Quantile

_MOST_OPERATIONS = 6
"""In the argument of a tail that is shown exactly."""
_VISIBLE_SLIP = 3e-3
"""The relative error that shows in a result's third figure."""


def stated(value: Any, notation: Notation, tex: Callable[[sp.Expr], str], fits: Callable[[sp.Expr], bool]) -> str:
    """The members that follow a name, each with its sign: `= 4500 - 12 z ≈ 4500 - 12 · 1.645 ≈ 4480.3`."""
    exact = value if isinstance(value, sp.Expr) else getattr(value, "exact", None)
    if exact is None:
        return in_figures(value)
    if not exact.is_number or exact.is_infinite:
        return f"= {tex(exact)}"
    if exact.is_Rational and digits.terminating(exact):
        return _decimal_fraction(exact, tex(exact), notation)
    if exact.is_real is False or exact.is_finite is False:
        return f"= {tex(exact)}"
    # A probability too small for a float still has its figures in the exact form.
    estimate = isinstance(value, Estimate) and value.value != 0
    rounded = digits.decimal(value.value, value.error) if estimate else digits.decimal(digits.as_decimal(exact))
    exact = tidied(exact, notation)
    if exact.is_Rational and digits.terminating(exact):
        return _decimal_fraction(exact, tex(exact), notation)
    return " ".join([*_before_the_figures(exact, rounded, notation, tex, fits), rf"\approx {rounded}"])


def _before_the_figures(
    exact: sp.Expr, rounded: str, notation: Notation, tex: Callable[[sp.Expr], str], fits: Callable[[sp.Expr], bool]
) -> list[str]:
    members = [f"= {tex(exact)}"] if _is_telling(exact) and fits(exact) else []
    # Among measured numbers, the printer rounds a formula's constants.
    if notation.measured and members and in_decimals(exact, notation.measured) != exact:
        members = [rf"\approx {tex(exact)}"] * exact.has(Probability, Quantile)
    if exact.has(Quantile) or not members:
        read = looked_up(exact, notation)
        if read is not None and _is_telling(read) and fits(read) and tex(read) != rounded:
            members.append(rf"\approx {tex(read)}")
    return members


def in_figures(value: Any) -> str:
    """`= 3.75` or `≈ 3.333`. A probability of 0 or 1 may have been rounded already."""
    number, error = float(getattr(value, "value", value)), getattr(value, "error", 0.0)
    if number not in (0, 1) and (whole := digits.unrounded(number, error)):
        return f"= {whole}"
    return rf"\approx {digits.decimal(number, error)}"


def figures_needed(expr: sp.Basic, values: Mapping[str, Any], others: Mapping[str, Any]) -> int:
    """For the rounded values in a formula, so that a reader who works it out gets its result.

    Four figures will not do in exp(-8(20.58 - 20.4)). `others` are the values of the names that stay as letters.
    """
    floats = {name: value for name, value in values.items() if isinstance(value, sp.Float)}
    scope = {**others, **values}
    if not isinstance(expr, sp.Expr) or not floats.keys() & names_in(expr) or names_in(expr) - scope.keys():
        return digits.FIGURES
    try:
        result = precisely(expr, scope, 15)
    except Unresolved:
        return digits.FIGURES

    def slip(figures: int) -> float:
        rounded = {name: float(f"{float(value):.{figures}g}") for name, value in floats.items()}
        return float(abs(precisely(expr, scope | rounded, 15) / result - 1)) if result else 0.0

    if not slip(digits.FIGURES) > _VISIBLE_SLIP:
        return digits.FIGURES
    return next((count for count in range(digits.FIGURES + 1, 9) if slip(count) < _VISIBLE_SLIP / 5), 9)


def _decimal_fraction(exact: sp.Rational, fraction: str, notation: Notation) -> str:
    typed = notation.as_typed(digits.terminating(exact) or "")
    if exact.q > 1 and (exact.q == 5 or abs(exact) > 5):  # Nobody writes 22403/5 for 4480.6.
        return f"= {typed}"
    if exact.q in (128, 256, 512, 1024) and not digits.terminating(exact, 5):  # A count of equally likely ways.
        return rf"= \frac{{{exact.p}}}{{{exact.q}}} \approx {digits.decimal(float(exact))}"
    short = exact.q < 10 or fraction == typed
    return f"= {fraction}" if short else f"= {fraction} = {typed}" if exact.q <= 1024 else f"= {typed}"


def _is_telling(exact: sp.Expr) -> bool:
    """Whether a reader learns more from the exact form than from its figures."""
    roots = set(filter(is_higher_root, exact.atoms(sp.Pow)))
    if any(not digits.is_short(number) for number in exact.atoms(sp.Rational)) or digits.splintered(exact):
        return False
    if any(part.atoms(sp.Pow) & roots for part in exact.atoms(sp.Add)):
        return False
    arguments = [argument for tail in exact.atoms(Probability) for argument in tail.args]
    for argument in arguments:
        plain = argument.xreplace({point: sp.Dummy() for point in argument.atoms(Quantile)})
        if plain.has(sp.log, sp.acosh, *roots) or sp.count_ops(plain) > _MOST_OPERATIONS:
            return False
    return True
