"""The posteriors of classes on a line, as functions of the observation."""

from typing import Any

import numpy as np
import sympy as sp
from scipy.special import softmax

from derive.analysis.classifier.classes import require_close
from derive.analysis.classifier.line import Line
from derive.model.derivation import Span
from derive.model.symbols import X


def posteriors_on(line: Line) -> list[dict[str, Any]]:
    """For each interval on which the densities are smooth: their weighted forms, and the posteriors."""
    classes, rows = line.classes, []
    priors = classes.problem.priors
    for row in line.rows:
        joint = [prior * piece.density for prior, piece in zip(priors, row, strict=True)]
        lo, hi = row[0].lo, row[0].hi
        start = lo if lo.is_finite else sp.Min(hi, 1) - 1
        points = [start] if line.lattice else [start + sp.Min(hi - start, 1) * share for share in (0.13, 0.57)]
        formulas = _shares(joint, points[-1])
        found = [[formula.xreplace({X: point}).evalf() for formula in formulas] for point in points]
        require_close(found, softmax(classes.log_likelihoods(points).T + np.log(np.array(priors, float)), axis=1))
        terms = [(prior, piece.density) for prior, piece in zip(priors, row, strict=True)]
        rows.append({"span": Span(lo, hi - int(line.lattice)), "terms": terms, "formulas": formulas})
    return rows


def _shares(joint: list[sp.Expr], inside: sp.Expr) -> list[sp.Expr]:
    """Each over their sum, without the factors that they all have."""
    if all(one.is_rational_function(X) for one in joint):
        shares = [sp.fraction(sp.cancel(one / sp.Add(*joint))) for one in joint]
        signs = [sp.sign(bottom.xreplace({X: inside})) for _, bottom in shares]
        return [
            sp.expand(sign * top) / sp.expand(sign * bottom) for sign, (top, bottom) in zip(signs, shares, strict=True)
        ]
    common = sp.Mul(*set.intersection(*({*sp.Mul.make_args(one)} for one in joint if one != 0)))
    return [(one / common) / sp.Add(*(other / common for other in joint)) for one in joint]
