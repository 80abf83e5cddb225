"""The steps that find how often a classifier errs or rejects, and its risk."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import NoClosedForm
from derive.analysis.binary.envelope import envelope
from derive.analysis.classifier.classes import require_close
from derive.analysis.classifier.discriminants import boundary, in_decimals
from derive.analysis.classifier.line import normal_mass
from derive.analysis.classifier.rules import Rules
from derive.analysis.multiclass.gains import gains
from derive.evaluation.substitution import confirmed
from derive.model.results import Estimate
from derive.model.steps import Step, step

_LONGEST_SUM = 8


class Errors(Rules):
    def chance(self, actions: Sequence[int], truth: int) -> dict[str, Any]:
        """What the macro `_chance` needs of the chance that the rule takes one of these actions under a class."""
        classes = self.classes
        number = classes.chance(self.criterion, actions, truth)
        found: dict[str, Any] = {"actions": actions, "truth": truth, "number": number}
        if classes.outcomes:
            terms = [row["masses"][truth] for row in self.table()["rows"] if row["action"] in actions]
            require_close(sum(terms), number.value)
            return found | {"terms": [term for term in terms if term], "number": confirmed(number, sp.Add(*terms))}
        if not classes.laws[0].dimension:
            return found | self.line.chance(actions, truth)
        if (radial := self._radial(actions, truth)) is not None:
            tail = sp.exp(-(radial["radius"] ** 2) / (2 * radial["variance"]))
            require_close(tail if radial["outside"] else 1 - tail, number.value, 5 * number.error)
            return found | {"radial": radial, "number": Estimate(number.value, number.error)}
        if self._has_a_band:
            first, second = classes.gaussians
            square, priors, ladder = first.squared_distance(second.mean), classes.problem.priors, envelope(self.costs)
            mean = sp.log(priors[1] / priors[0]) + (truth - sp.S.Half) * square
            ends = [(end - mean) / sp.sqrt(square) for end in (-sp.oo, *map(sp.log, ladder.odds), sp.oo)]
            found["tails"] = sp.Add(
                *(normal_mass(*ends[k : k + 2]) for k, i in enumerate(ladder.actions) if i in actions)
            )
            require_close(found["tails"].evalf(), number.value, 5 * number.error)
        return found

    def _radial(self, actions: Sequence[int], truth: int) -> dict[str, Any] | None:
        """For two round classes in the plane that share their mean: the circle, and the side of it that is meant."""
        laws = self.classes.gaussians
        if len(laws) != 2 or len(self.costs) != 2 or laws[0].mean != laws[1].mean or not (self.scores and self.gains):
            return None
        first, second = self.scores.formulas
        found = boundary(second - first - sp.log(self.gains[0] / self.gains[1]), self.scores.features)
        variance = laws[truth].covariance[0]
        if found.shape != "circle" or laws[truth].covariance != variance * sp.eye(2):
            return None
        return {"radius": found.radius, "variance": variance, "outside": (found.side > 0) == (actions[0] == 1)}

    @property
    def _has_a_band(self) -> bool:
        """Whether the regions are bands between parallel planes, in which the log odds are normal."""
        return self.classes.is_common and self.classes.count == 2 < len(self.costs)

    def _law_of_the_gap(self) -> Iterator[Step]:
        if self._has_a_band and self.is_new("law"):
            yield from self.distance(asked=False)
            first, second = self.classes.gaussians
            square, priors = first.squared_distance(second.mean), self.classes.problem.priors
            means = [in_decimals(sp.log(priors[1] / priors[0]) + side * square / 2) for side in (-1, 1)]
            yield step("law_of_the_gap", means=means, variance=square)

    def errors(self, truths: Sequence[int], asked: bool) -> Iterator[Step]:
        """The chance of a wrong class under each of these."""
        classes = self.classes
        truths = [truth for truth in truths if self.is_new(("error", truth)) or asked]
        rows = [self.chance(self._actions("error", truth), truth) for truth in truths]
        if rows and classes.is_common and len(self.costs) == 2:
            yield from self._projected(rows, asked)
        elif rows:
            yield from self.outcomes(asked=False)
            yield from self._law_of_the_gap()
            yield self.step("chances", event="error", rows=rows, asked=asked, source=self.source("rule"))

    def _projected(self, rows: list[dict[str, Any]], asked: bool) -> Iterator[Step]:
        """Two Gaussian vectors with one covariance: the difference of their discriminants is normal."""
        if not self.gains:
            raise NoClosedForm("the errors for these costs")
        yield from self.distance(asked=False)
        first, second = self.classes.gaussians
        distance = sp.sqrt(first.squared_distance(second.mean))
        weights = self.classes.weights(self.criterion)
        odds = (weights[1][0] - weights[0][0]) / (weights[0][1] - weights[1][1])
        for row in rows:
            row["z"] = in_decimals(distance / 2 + (-1) ** row["truth"] * sp.log(odds) / distance)
            require_close(sp.erfc(row["z"] / sp.sqrt(2)) / 2, row["number"].value)
        again = not self.is_new(("distance", "and the law of the ratio"))
        yield self.step("projected_errors", rows=rows, odds=odds, distance=distance, asked=asked, again=again)

    def rejections(self) -> Iterator[Step]:
        count = self.classes.count
        if self.is_new("rejections"):
            yield from self._law_of_the_gap()
            rows = [self.chance(self._actions("reject", truth), truth) for truth in range(count)]
            yield self.step("chances", event="reject", rows=rows, asked=False, source="")

    def total(self, event: str, asked: bool = True) -> Iterator[Step]:
        """The probability of an error, or of a rejection."""
        # The rule alone does not settle a total: the ML rule is the same under any priors.
        found = ("total", event, self.criterion, self.classes.problem.priors, self.classes.problem.rule)
        earlier = "" if self.is_new(found) else self.source(found)
        tabled = self.classes.outcomes and self.criterion != "ml" and self.is_plain
        if tabled and not self.has_shown(("error", 0)) and event == "error":
            yield from self._losing_entries(asked, earlier)
            return
        yield from self.errors(range(self.classes.count), asked=False) if event == "error" else self.rejections()
        if self.is_new(event) or asked:
            terms = self._by_class(event)
            total = weighted(terms)
            yield self.step("weighted_total", event=event, terms=terms, total=total, asked=asked, earlier=earlier)

    def probability(self, event: str) -> Estimate:
        return weighted(self._by_class(event))

    def if_accepted(self) -> Iterator[Step]:
        """The probability of an error, given that the rule does not reject."""
        yield from self.total("error", asked=False)
        yield from self.total("reject", asked=False)
        error, rejection = self.probability("error"), self.probability("reject")
        if (accepted := 1 - rejection.value) > 1e-3:
            share = Estimate(error.value / accepted, (error.error + rejection.error) / accepted)
            yield step("error_if_accepted", error=error, rejection=rejection, share=share)

    def _losing_entries(self, asked: bool, earlier: str) -> Iterator[Step]:
        yield from self.outcomes(asked=False)
        rows, total = self.table()["rows"], self.probability("error")
        terms = [one for row in rows for i, one in enumerate(row["joint"]) if one and i != row["action"]]
        require_close(sum(terms), total.value)
        # Among several classes, the entries that win make the shorter sum.
        if winning := len(terms) > max(len(rows), _LONGEST_SUM):
            terms = [row["joint"][row["action"]] for row in rows]
            require_close(1 - sum(terms), total.value)
        if self.is_new("error") or asked:
            data = {"terms": terms, "winning": winning, "total": total, "source": self.source("table")}
            yield step("losing_entries", **data, asked=asked, earlier=earlier)

    def _actions(self, event: str, truth: int) -> list[int]:
        count = self.classes.count
        return [i for i in range(len(self.costs)) if (i >= count if event == "reject" else truth != i < count)]

    def _by_class(self, event: str) -> list[tuple[tuple[sp.Expr, ...], Estimate]]:
        priors = enumerate(self.classes.problem.priors)
        return [((prior,), self.chance(self._actions(event, j), j)["number"]) for j, prior in priors]

    def confusion(self, asked: bool) -> Iterator[Step]:
        classes = self.classes
        if self.is_new("confusion") or asked:
            rows = [[self.chance([i], j) for j in range(classes.count)] for i in range(len(self.costs))]
            yield self.step("confusion_matrix", rows=rows)

    def risk(self) -> Iterator[Step]:
        """Under the problem's costs, whether or not the rule heeds them."""
        classes, count = self.classes, self.classes.count
        costs = classes.problem.costs[: len(self.costs)]
        if self.criterion == "bayes":
            self.is_new("risk")
        priors, wrong = classes.problem.priors, gains(costs[:count])
        free = wrong is not None and not any(costs[j][j] for j in range(count))
        if free and len(costs) == count + 1 and len({*wrong}) == len({*costs[-1]}) == 1:  # type: ignore[misc]
            yield from self.total("error", asked=False)
            yield from self.total("reject", asked=False)
            prices = {"error": costs[1][0], "reject": costs[-1][0]}
            terms: list[Any] = [((cost,), self.probability(event)) for event, cost in prices.items()]
            event = "risk of rejecting"
        elif free and len(costs) == count:
            yield from self.errors(range(count), asked=False)
            terms = [((costs[j - 1][j], *prior), chance) for j, (prior, chance) in enumerate(self._by_class("error"))]
            event = "risk of errors"
        elif classes.outcomes and self.criterion == "bayes":
            yield from self.outcomes(asked=False)
            least = ((sum(row["joint"]), min(row["risks"])) for row in self.table()["rows"])
            terms, event = [((p,), Estimate(float(risk), exact=risk)) for p, risk in least], "risk of outcomes"
        else:
            yield from self.confusion(asked=False)
            cells = ((i, j) for j in range(count) for i in range(len(costs)) if costs[i][j])
            terms, event = [((costs[i][j], priors[j]), self.chance([i], j)["number"]) for i, j in cells], "risk"
        total, checked = weighted(terms), classes.number(f"{self.criterion}.risk")
        require_close(total.value, checked.value, 5 * (checked.error + total.error))
        yield self.step("weighted_total", event=event, terms=terms, total=total, asked=True)


def weighted(terms: Sequence[tuple[Sequence[sp.Expr], Estimate]]) -> Estimate:
    weights, chances = [sp.Mul(*factors) for factors, _ in terms], [chance for _, chance in terms]
    value, error = np.array([(one.value, one.error) for one in chances]).reshape(-1, 2).T
    total = Estimate(float(np.array(weights, float) @ value), float(abs(np.array(weights, float)) @ error))
    exact = [chance.exact for chance in chances]
    return total if None in exact else confirmed(total, sp.Add(*map(sp.Mul, weights, exact)))
