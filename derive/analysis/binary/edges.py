"""A threshold in numbers, as a condition on the data."""

from typing import Any

import sympy as sp

from derive.model.results import Estimate


def exactly(number: Estimate | sp.Expr) -> sp.Expr:
    """A fraction that is the number, or as near to it as a float."""
    if not isinstance(number, Estimate):
        return number if number.is_Rational or number.is_infinite else sp.Rational(float(number))
    if number.exact is not None and (number.exact.is_Rational or number.exact.is_infinite):
        return number.exact
    return sp.Rational(f"{number.value:.13g}") if abs(number.value) < float("inf") else sp.S(number.value)


def beyond(page: Any, edge: Estimate) -> sp.Basic | None:
    """The condition that the test's statistic reaches this value."""
    case = page.test.case
    if case.statistic is None or (at := exactly(edge)).is_infinite:
        return None
    return (sp.Ge if case.direction > 0 else sp.Le)(case.statistic, at, evaluate=False)
