"""Break an expression with |.|, Min, Max or Piecewise into smooth pieces."""

from itertools import pairwise

import sympy as sp

from derive.algebra.facts import Facts
from derive.algebra.failure import NoClosedForm
from derive.algebra.forms import coefficients, compact, factored, grouped

KINKED = (sp.Abs, sp.Min, sp.Max, sp.Piecewise)
_MOST_PIECES = 40

Piece = tuple[sp.Expr, sp.Expr, sp.Expr]


def smooth_pieces(
    expr: sp.Expr, variable: sp.Symbol, lo: sp.Expr, hi: sp.Expr, facts: Facts, lattice: bool = False
) -> list[Piece]:
    """Triples (lo, hi, smooth expression), from the left. On a lattice each includes `lo` but not `hi`."""
    kink = _innermost_kink(expr, variable)
    if kink is None:
        return [(lo, hi, expr)]
    cuts = [root for switch in _switches(kink, variable) for root in real_roots(switch, variable, facts)]
    if lattice:
        cuts = [cut for root in cuts for cut in _lattice_cuts(root, facts)]
    inside = [cut for cut in cuts if facts.compare(cut, lo) > 0 and facts.compare(cut, hi) < 0]
    pieces: list[Piece] = []
    for start, end in pairwise([lo, *facts.ordered(inside), hi]):
        branch = _branch(kink, variable, start if lattice and start.is_finite else inner_point(start, end), facts)
        for piece in smooth_pieces(expr.xreplace({kink: branch}), variable, start, end, facts, lattice):
            if pieces and _continues(pieces[-1], piece, variable, lattice):
                pieces[-1] = (pieces[-1][0], piece[1], pieces[-1][2])
            else:
                pieces.append(piece)
    if len(pieces) > _MOST_PIECES:
        raise NoClosedForm("too many pieces")
    return pieces


def _continues(left: Piece, right: Piece, variable: sp.Symbol, lattice: bool) -> bool:
    if lattice and right[1] - right[0] == 1:
        return bool((left[2] - right[2]).xreplace({variable: right[0]}) == 0)
    return bool(left[2] == right[2])


def inner_point(lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    """Some point strictly between the ends."""
    if lo is -sp.oo:
        return sp.S.Zero if hi is sp.oo else hi - 1
    return lo + 1 if hi is sp.oo else (lo + hi) / 2


def real_roots(expr: sp.Expr, variable: sp.Symbol, facts: Facts) -> list[sp.Expr]:
    """Every real zero and pole of a product of polynomials of degree 2 or less."""
    roots = []
    for factor in sp.Mul.make_args(factored(expr)):
        base = factor.as_base_exp()[0]
        if not base.has(variable) or facts.sign(base):
            continue
        found = coefficients(base, variable, most=2)
        if found is None:
            raise NoClosedForm("the roots", base)
        facts.settled_sign(found[-1])
        if len(found) == 2:
            roots.append(compact(-found[0] / found[1]))
        elif facts.settled_sign(discriminant := found[1] ** 2 - 4 * found[0] * found[2]) >= 0:
            centre = compact(-found[1] / (2 * found[2]))
            width = facts.tidy(sp.sqrt(grouped(discriminant / (2 * found[2]) ** 2)))
            roots += [centre - width, centre + width]
    return roots


def _lattice_cuts(root: sp.Expr, facts: Facts) -> list[sp.Expr]:
    if root.is_number:
        return [sp.ceiling(root), sp.floor(root) + 1]
    if not facts.is_whole(root):
        raise NoClosedForm("a break that may fall between integers")
    return [root, root + 1]


def _innermost_kink(expr: sp.Basic, variable: sp.Symbol) -> sp.Expr | None:
    parts = (part for part in sp.postorder_traversal(expr) if isinstance(part, KINKED))
    return next((part for part in parts if _switches(part, variable)), None) if expr.has(*KINKED) else None


def _switches(kink: sp.Expr, variable: sp.Symbol) -> list[sp.Expr]:
    """The expressions at whose zeros the kink may change branch."""
    if isinstance(kink, sp.Abs):
        found = list(kink.args)
    elif isinstance(kink, sp.Piecewise):
        relations = [relation for piece in kink.args for relation in sp.ordered(piece.cond.atoms(sp.Rel))]
        found = [relation.lhs - relation.rhs for relation in relations]
    else:
        found = [left - right for place, left in enumerate(kink.args) for right in kink.args[:place]]
    return [switch for switch in found if switch.has(variable)]


def _branch(kink: sp.Expr, variable: sp.Symbol, point: sp.Expr, facts: Facts) -> sp.Expr:
    """The branch that the kink takes at a point."""

    def sign(expr: sp.Expr) -> int:
        return facts.settled_sign(expr.xreplace({variable: point}))

    if isinstance(kink, sp.Abs):
        return kink.args[0] * (sign(kink.args[0]) or 1)
    if isinstance(kink, sp.Piecewise):
        for value, condition in kink.args:
            verdicts = {rel: rel.func(sign(rel.lhs - rel.rhs), 0) for rel in sp.ordered(condition.atoms(sp.Rel))}
            if condition.xreplace(verdicts):
                return value
        return sp.S.Zero
    best, side = kink.args[0], 1 if isinstance(kink, sp.Max) else -1
    for part in kink.args[1:]:
        best = part if sign(part - best) == side else best
    return best
