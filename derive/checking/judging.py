"""Hold a claim against the trials, and name the slip if it is a common one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import sympy as sp

from derive.checking.claims import Claim
from derive.checking.trials import Trial
from derive.parsing import to_text

_MOST_SLIPS = 24
_MEANINGS = {"pfa": "P_FA", "pd": "P_D", "pmiss": "the miss probability, 1 - P_D"}


def agrees(claim: Claim, trial: Trial) -> bool:
    def value(formula: sp.Basic) -> sp.Basic:
        return trial.setting.evaluate(formula, trial.point)

    claimed = value(claim.formula)
    if claimed == trial.right:
        return True
    if claim.is_rule:
        return any(value(formula) == trial.right for pair in claim.rounded for formula in pair)
    if not (claimed.is_real and trial.right.is_real):
        return False
    # A value that cancels to zero in floating point is judged on the scale of its point.
    slack = trial.error * (
        abs(trial.right) if abs(trial.right) > 1e-9 or trial.error < 1e-12 else min(1, abs(claimed)) ** 0.5
    )
    side = sp.sign(trial.right - claimed)
    for pair in claim.rounded:
        moves = [side * (end - claimed) for end in map(value, pair) if end.is_real]
        slack += max(0, *moves) if moves else 0
    return bool(abs(claimed - trial.right) <= slack + 1e-27 * (trial.right == 0 or claimed == 0))


def hint(claim: Claim, trials: Sequence[Trial]) -> str | None:
    """What would make the claim right."""

    def right_with(formula: sp.Basic) -> bool:
        changed = replace(claim, formula=formula, rounded=())
        return all(
            agrees(changed, replace(trial, error=max(trial.error, 5e-3 * bool(claim.rounded)))) for trial in trials
        )

    if all(trial.tie or agrees(claim, trial) for trial in trials):
        return "It differs only where the ratio equals its threshold, and such a tie goes to H1."
    for other in (other for other in trials[0].also if all(other in trial.also for trial in trials)):
        if all(agrees(claim, replace(trial, right=trial.also[other], error=1e-7)) for trial in trials):
            return f"This is {_MEANINGS.get(other, f'the density under {other.upper()}')}."
    for formula, advice in islice(_slips(claim), _MOST_SLIPS):
        if right_with(formula):
            return advice
    if claim.coarsely_rounded and all(
        agrees(replace(claim, rounded=claim.coarsely_rounded), trial) for trial in trials
    ):
        return "Inside a formula, a decimal of one or two figures is exact. If you rounded one, give three figures."
    first = trials[0].setting
    if first.values is first.problem.values and all(agrees(claim, one) for one in trials if one.setting is first):
        return "It holds at the problem's values, but not for all that the assumptions allow."
    return None


def _slips(claim: Claim) -> Iterator[tuple[sp.Basic, str]]:
    formula = claim.formula
    if claim.is_rule:
        yield ~formula, "The inequality is reversed."
    else:
        yield -formula, "The sign of the whole is wrong."
        yield 1 - formula, "This is the complement: the inequality is reversed, or the other tail was taken."
        yield 1 / formula, "The ratio is upside down."
        yield sp.log(formula), "The logarithm is missing."
        yield 2 * formula, "It is too small by a factor of 2."
        yield formula / 2, "It is too large by a factor of 2."
    totals = list(dict.fromkeys(part for part in sp.preorder_traversal(formula) if part.is_Add))
    for total in totals:
        for term in total.args:
            yield formula.xreplace({total: total - 2 * term}), f"The sign of the term {to_text(term)} is wrong."
    for total in totals:
        yield formula.xreplace({total: -total}), f"{to_text(total)} should be {to_text(-total)}."
        for one, other in ((a, b) for a in total.args for b in total.args if a.sort_key() < b.sort_key()):
            swapped = total - 2 * one - 2 * other
            yield formula.xreplace({total: swapped}), f"{to_text(one + other)} should be {to_text(-one - other)}."
    for logarithm in sp.ordered(formula.atoms(sp.log)):
        yield formula.xreplace({logarithm: -logarithm}), f"The ratio in {to_text(logarithm)} is upside down."
