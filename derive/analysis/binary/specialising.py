"""Results in symbols, with the values of those parameters that have them, as in "for N = 2"."""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded
from derive.evaluation.substitution import at_values
from derive.model.derivation import RatioTest
from derive.model.problem import Values, names_in
from derive.model.results import Formulas
from derive.model.special import GammaQinv, Special
from derive.model.steps import Step, step


def _specialised(formula: sp.Expr, values: Values, facts: Facts) -> sp.Expr:
    """An exponential law's tail and its inverse come out as a power and a logarithm."""
    found = facts.tidy(at_values(formula, values))
    found = found.xreplace({one: -sp.log(one.args[1]) for one in found.atoms(GammaQinv) if one.args[0] == 1})
    if isinstance(found, sp.exp) and len(logs := found.atoms(sp.log)) == 1:
        log = logs.pop()
        return found if (found.exp / log).has(log) else log.args[0] ** (found.exp / log)
    return found


def roc_at_values(case: RatioTest, values: Values, facts: Facts) -> Step | None:
    """The ROC at values that free it of special functions, as two samples do for an energy detector."""
    formulas = [one for one in (case.pfa, case.pd, case.roc) if one is not None]
    if not values or len(formulas) < 3 or not formulas[2].has(Special):
        return None
    with suppress(NoClosedForm), bounded():
        inside = facts.given(*(t > 0 for t in formulas[0].free_symbols - formulas[2].free_symbols))
        pfa, pd, roc = (_specialised(one, values, inside) for one in formulas)
        if not sp.Tuple(pfa, pd, roc).has(Special, sp.Piecewise):
            return step("roc_at_values", values=values, rates=(pfa, pd), roc=roc)
    return None


def results_at_values(formulas: Formulas, keys: Sequence[str], values: Values, facts: Facts) -> list[Step]:
    """A closing step for those of a test's results that hold one of the values."""
    held = {key: formulas[key] for key in keys if key in formulas and names_in(formulas[key]) & values.keys()}
    if not held or sp.Tuple(*held.values()).has(sp.Sum, sp.Indexed, sp.Piecewise):
        return []
    used = {name: value for name, value in values.items() if name in names_in(*held.values())}
    with suppress(NoClosedForm), bounded():
        results = {key: _specialised(formula, used, facts) for key, formula in held.items()}
        return [step("results_at_values", values=used, results=results)]
    return []
