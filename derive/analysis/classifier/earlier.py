"""A rule beside those of earlier parts: how its boundary has moved, and what each makes of one observation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp
from scipy.special import softmax

from derive.analysis.classifier.discriminants import boundary
from derive.analysis.classifier.line import shown
from derive.analysis.classifier.observed import observation
from derive.analysis.classifier.scoring import Scoring
from derive.analysis.classifier.worded import asks_for_each_rule, asks_how_it_moves
from derive.model.parts import Part
from derive.model.results import Estimate
from derive.model.steps import Step, step


@dataclass(frozen=True)
class Earlier:
    """The rules that the parts before this one have found, and what its text wants of them."""

    rules: list[Scoring]
    question: Part | None = None

    def moved(self, own: Scoring) -> Iterator[Step]:
        if self.question and asks_how_it_moves(self.question) and own.is_new(("moved", own.letter)):
            yield from (one for old in self._others(own)[-1:] for one in _moved(old, own))

    def decisions(self, own: Scoring, steps: Iterator[Step]) -> Iterator[Step]:
        """`steps` lead to the decision of this part's own rule."""
        rules = self._others(own) if self.question and asks_for_each_rule(self.question) else []
        yield from _by_each(own, steps, rules) if rules else steps

    def _others(self, own: Scoring) -> list[Scoring]:
        """Those for the same classes that differ from this one: the ones that the text names, if it names any."""
        alike = [one for one in self.rules if one.classes.problem.hypotheses == own.classes.problem.hypotheses]
        different = {one.classes.weights(one.criterion): one for one in reversed(alike)}
        different.pop(own.classes.weights(own.criterion), None)
        found = sorted(different.values(), key=lambda one: one.letter)
        return [one for one in found if self.question and f"({one.letter})" in self.question.words] or found


def _moved(old: Scoring, new: Scoring) -> Iterator[Step]:
    """Of two classes, the one whose errors have come to weigh more gains ground."""
    if not (old.gains and new.gains and new.classes.count == 2):
        return
    priors, costs = [], []
    for rule in (old, new):
        chances, gains = rule.classes.priors(rule.criterion), rule.gains or ()
        priors.append(chances[1] / chances[0])
        costs.append(gains[1] / gains[0])
    factors = {"prior": priors[1] / priors[0], "cost": costs[1] / costs[0]}
    change = factors["prior"] * factors["cost"]
    if new.has_shown("gap") and new.classes.is_common and new.is_plain and priors[0] == costs[0] == 1:
        return  # The weights come with the shift from the midpoint.
    if change != 1 and (found := _difference(old, new)) is not None:
        causes = [name for name, factor in factors.items() if factor != 1 and (factor > 1) == (change > 1)]
        yield step("rule_moved", **found, grows=int(bool(change > 1)), causes=causes, source=old.letter)


def _difference(old: Scoring, new: Scoring) -> dict[str, object] | None:
    """The outcomes that change sides, or the two thresholds, where there are such. None if it cannot be told."""
    if new.classes.outcomes:
        rows = zip(old.table()["rows"], new.table()["rows"], strict=True)
        points = [after["point"] for before, after in rows if before["action"] != after["action"]]
        return {"points": points, "same": not points}
    if new.classes.laws[0].dimension:
        return {"same": False} if _has_a_boundary(old) or _has_a_boundary(new) else None
    if any(old.line.tied()) or any(new.line.tied()):
        return None
    ends = [[shown(region.lo) for region in rule.line.regions[1:]] for rule in (old, new)]
    actions = [[region.action for region in rule.line.regions] for rule in (old, new)]
    same = actions[0] == actions[1] and np.allclose(np.array(ends[0], float), np.array(ends[1], float), 1e-9, 0)
    single = actions[0] == actions[1] and len(ends[0]) == 1 and not new.line.lattice
    return {"same": same, "ends": [*ends[0], *ends[1]] * single}


def _has_a_boundary(rule: Scoring) -> bool:
    scores, gains = rule.scores, rule.gains
    if not (scores and gains and rule.classes.gaussians):
        return False
    gap = scores.formulas[1] - scores.formulas[0] + sp.log(gains[1] / gains[0])
    return boundary(gap, scores.features).shape != "none"


def _by_each(own: Scoring, own_steps: Iterator[Step], rules: Sequence[Scoring]) -> Iterator[Step]:
    """Each rule's decision, in the order of the parts. `own_steps` lead to that of this part's own rule."""
    workings = [_at_the_observation(rule, own) for rule in rules]
    found = [(one.source("rule"), observation(one, [], risks=False, decides=True)) for one in workings]
    found.append((own.source("rule") or own.letter, own_steps))
    tied = False
    for letter, steps in sorted(found, key=lambda pair: pair[0]):
        for one in steps:  # Worked in this order, as each leaves out what the one before has shown.
            tied |= one.rule == "decided_at" and len(one.data["best"]) > 1
            yield step(one.rule, **one.data, of_part=letter) if one.rule in ("region_at", "decided_at") else one
    actions = {one.classes.number(f"observed.{one.criterion}").value for one in (*workings, own)}
    if not tied:
        yield step("rules_agree", agree=len(actions) == 1)


def _at_the_observation(rule: Scoring, own: Scoring) -> Scoring:
    """An earlier rule at this part's observation, with numbers from the laws themselves for its working to reach."""
    classes, point = rule.classes, own.classes.problem.observed
    logs = classes.log_likelihoods([point])[:, 0]
    risks = np.array(classes.weights(rule.criterion), float) @ softmax(logs)
    posteriors = softmax(logs + np.log(np.array(classes.problem.priors, float)))
    numbers = {f"observed.posterior.{j}": Estimate(float(share)) for j, share in enumerate(posteriors)}
    numbers[f"observed.{rule.criterion}"] = Estimate(float(risks.argmin()))
    classes = replace(classes, problem=replace(classes.problem, observed=point), numbers={**classes.numbers, **numbers})
    return Scoring(classes, rule.criterion, own.seen, own.letter)
