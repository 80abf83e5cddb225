"""Show by algebra that two formulas are equal, or that two inequalities say the same."""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded, factored, vanishes
from derive.algebra.forms import size
from derive.checking.claims import Claim
from derive.evaluation.substitution import at_values
from derive.model.derivation import Span
from derive.model.problem import ProblemRecord, Values
from derive.model.special import GammaP, GammaQ, MarcumP, MarcumQ, Q, Qinv

_LONGEST = 400


def proves(
    claim: Claim,
    right: sp.Basic,
    problem: ProblemRecord,
    conditions: Sequence[sp.Basic],
    span: Span | None,
    values: Values,
) -> bool:
    """Whether the claim is the right formula under these conditions, with t within the statistic's `span`."""
    facts = Facts((*problem.assumptions, *conditions), problem.integers)
    if span is not None and claim.name in ("pfa", "pd", "pmiss"):
        facts = facts.within(problem.own.t, *span)
    if claim.name in ("roc", "threshold_for"):
        facts = facts.within(problem.own.pfa, sp.S.Zero, sp.S.One)
    with suppress(NoClosedForm), bounded():
        right = at_values(right, values)
        if claim.formula == right:
            return True
        if claim.is_rule:
            # Where a tie has a probability, `>` and `>=` are different regions, which only the trials tell apart.
            return not problem.hypotheses[0].discrete and _same_side(claim.formula, right.gts - right.lts, facts)
        return _equal(claim.formula, right, facts)
    return False


def _equal(left: sp.Expr, right: sp.Expr, facts: Facts) -> bool:
    return size(left) + size(right) <= _LONGEST and vanishes(_standard(left, facts) - _standard(right, facts))


def _same_side(condition: sp.Basic, margin: sp.Expr, facts: Facts) -> bool:
    """Whether the condition is `margin >= 0` multiplied by something positive, but for its boundary."""
    if not isinstance(condition, sp.Ge | sp.Gt | sp.Le | sp.Lt) or size(condition) + size(margin) > _LONGEST:
        return False
    theirs, ours = (_standard(side, facts) for side in (condition.gts - condition.lts, margin))
    return facts.sign(factored(theirs / ours)) == 1


def _standard(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """One spelling for each function, and one form for each argument."""
    return _respelt(facts.tidy(expr), facts)


def _respelt(expr: sp.Expr, facts: Facts) -> sp.Expr:
    if expr.is_Atom or isinstance(expr, sp.Indexed | sp.Sum | sp.Piecewise):
        return expr
    parts = [_respelt(part, facts) for part in expr.args]
    if expr.is_Add or expr.is_Mul or expr.is_Pow and expr.exp.is_Integer:
        return expr.func(*parts)
    parts = [sp.expand(factored(part), deep=False) if part.has(sp.Add) else part for part in parts]
    if isinstance(expr, sp.erf | sp.erfc):
        tail = 2 * _respelt(Q(sp.sqrt(2) * parts[0]), facts)
        return tail if isinstance(expr, sp.erfc) else 1 - tail
    if isinstance(expr, Q) and parts[0].could_extract_minus_sign():
        return 1 - Q(sp.expand(-parts[0], deep=False))
    if isinstance(expr, Qinv) and parts[0].is_Add and (1 - parts[0]).is_Symbol:
        return -Qinv(1 - parts[0])
    if isinstance(expr, GammaP | MarcumP):
        return 1 - (GammaQ if isinstance(expr, GammaP) else MarcumQ)(*parts)
    return expr.func(*parts)
