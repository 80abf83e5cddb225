"""How a symbolic rule says that it does not apply."""

import sympy as sp


class NoClosedForm(Exception):
    """The rules ran out. The caller takes a more numeric route."""


class OpenSign(NoClosedForm):
    """The assumptions leave the sign of `quantity` open, and the next step depends on it."""

    def __init__(self, quantity: sp.Expr) -> None:
        super().__init__("an open sign", quantity)
        self.quantity = quantity


class MayVanish(OpenSign):
    """`quantity` is never negative, and is zero only where the problem is pointless."""
