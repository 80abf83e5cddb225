"""The steps that answer each thing that is asked of a classifier."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import NoClosedForm
from derive.analysis.binary.envelope import envelope
from derive.analysis.classifier.classes import Classes, require_close
from derive.analysis.classifier.discriminants import Scores, boundary, in_decimals, scores_of, terms_of
from derive.analysis.classifier.line import Line, density_in_parts, normal_mass, shown
from derive.analysis.multiclass.gains import gains
from derive.evaluation.substitution import confirmed
from derive.model.costs import TOTALS, Costs, costs_of
from derive.model.results import Estimate
from derive.model.steps import Step, step

_MOST_PAIRS = 6
_OF_THE_LAWS = ("inverse", "densities", "distance", "distances", "form", "direction")
_OF_THE_PRIORS = ("scores", "gap", "observed", "posteriors")
Shown = dict[Any, str]
"""What the reader has seen, each with the letter of its part."""


@dataclass
class Working:
    """One criterion's. Its methods raise NoClosedForm for what they cannot work."""

    classes: Classes
    criterion: str
    seen: Shown
    letter: str

    def _key(self, what: Any) -> Any:
        """With all that it depends on, so that a part with other priors or costs works it again."""
        name, criterion = what[0] if isinstance(what, tuple) else what, self.criterion
        depends = self.classes.priors(criterion) if name in _OF_THE_PRIORS else self.classes.weights(criterion)
        return what, self.classes.problem.hypotheses, () if name in _OF_THE_LAWS else depends

    def has_shown(self, what: Any) -> bool:
        return self._key(what) in self.seen

    def is_new(self, what: Any) -> bool:
        """Whether the reader has yet to see it. From here on they have."""
        new = not self.has_shown(what)
        self.seen.setdefault(self._key(what), self.letter)
        return new

    def source(self, what: Any) -> str:
        """The letter of the earlier part that showed it, if any."""
        return self.seen.get(self._key(what), "").replace(self.letter, "")

    def step(self, rule: str, /, **data: Any) -> Step:
        return step(rule, criterion=self.criterion, priors=self.classes.priors(self.criterion), **data)

    @cached_property
    def costs(self) -> Costs:
        return costs_of(self.classes.problem, self.criterion)

    @cached_property
    def gains(self) -> Sequence[sp.Expr] | None:
        """What a right decision saves on each class, if the best action has the greatest gain times posterior."""
        found = gains(self.costs)
        return found if found and min(found) > 0 else None

    @property
    def is_plain(self) -> bool:
        """Whether all errors cost the same, so that the best class is the most probable."""
        return self.gains is not None and len(set(self.gains)) == 1

    @cached_property
    def scores(self) -> Scores | None:
        return scores_of(self.classes, self.criterion)

    @cached_property
    def line(self) -> Line:
        return Line(self.classes, self.criterion)

    def inverse(self) -> Iterator[Step]:
        if self.scores and self.classes.gaussians and self.is_new("inverse"):
            laws = self.classes.gaussians[: 1 if self.classes.is_common else None]
            yield step("covariance_inverted", laws=laws, decimals=self.scores.decimals)

    def discriminants(self, asked: bool) -> Iterator[Step]:
        if (scores := self.scores) is None:
            raise NoClosedForm("the discriminants")
        fresh, again = self.is_new("scores"), not self.is_new("form")
        if fresh and not again:
            yield from self.densities() if scores.kind == "logs" and not scores.working["normal"] else ()
            yield step(f"{scores.kind}_scores", **scores.working, weighted=scores.weighted)
            yield from self.inverse()
            yield from [step("linear_weights", **scores.working, weighted=scores.weighted)] * (scores.kind == "linear")
        elif not (fresh or asked):
            return
        listed = [[(sp.S.One, g)] if scores.kind == "logs" else scores.terms(g) for g in scores.formulas]
        yield step(
            "scores_listed",
            scores=listed,
            decimals=scores.decimals,
            asked=asked,
            kind=scores.kind,
            again=fresh and again,
        )

    def weights(self, asked: bool) -> Iterator[Step]:
        """Of the difference of two linear discriminants."""
        if not self.classes.is_common or self.classes.count != 2 or not (scores := self.scores):
            raise NoClosedForm("the weights")
        (first, second), priors = self.classes.gaussians, self.classes.priors(self.criterion)
        if self.is_new("gap") or asked:
            again = not self.is_new("direction") and not asked
            yield from [step("linear_gap", weighted=scores.weighted)] * (not again)
            yield from self.inverse()
            weights, offset = (own[1] - own[0] for own in (scores.working["weights"], scores.working["offsets"]))
            data = {
                "gap": second.mean - first.mean,
                "weights": weights,
                "offset": offset,
                "odds": priors[1] / priors[0],
            }
            yield step("gap_weights", **data, inverse=first.inverse, decimals=scores.decimals, asked=asked, again=again)

    def densities(self) -> Iterator[Step]:
        if not self.classes.laws[0].dimension and self.is_new("densities") and "risks" not in self.seen:
            rows = [density_in_parts(law) for law in self.classes.laws]
            yield from [step("densities_listed", rows=rows, lattice=self.classes.laws[0].discrete)] * all(rows)

    def rule(self, asked: bool) -> Iterator[Step]:
        classes = self.classes
        if not self.is_new("rule") and not asked:
            return
        if self.gains and classes.laws[0].dimension and (self.has_shown("scores") or not classes.outcomes):
            yield from self._boundaries(asked)
        elif classes.outcomes:
            yield from self._costs_compared()
            yield from self._outcomes(asked)
        elif classes.laws[0].dimension:
            yield from self._costs_compared()
            yield from self._levels_of_the_ratio(asked)
        else:
            yield from self._regions(asked)

    def _costs_compared(self) -> Iterator[Step]:
        """The conditional risks, and for two classes the posteriors at which the best action changes."""
        if self.criterion == "bayes" and not self.is_plain and "risks" not in self.seen and self.is_new("risks"):
            found = envelope(self.costs) if self.classes.count == 2 else None
            levels = found and [odds / (1 + odds) for odds in found.odds]
            yield step("risks_compared", costs=self.costs, actions=found and found.actions, levels=levels)

    def _difference(self) -> Iterator[Step]:
        """What is needed before the discriminants can be subtracted."""
        direct = self.classes.is_common and self.classes.count == 2 and not self.has_shown("form")
        return self.weights(asked=False) if direct else self.discriminants(asked=False)

    def _boundaries(self, asked: bool) -> Iterator[Step]:
        yield from self._difference()
        scores, gained = self.scores, self.gains
        assert scores and gained
        pairs = list(combinations(range(self.classes.count), 2))
        if scores.kind == "logs" or len(pairs) > _MOST_PAIRS:
            raise NoClosedForm("the boundaries")
        rows = []
        for i, j in pairs:
            gap, level = scores.formulas[j] - scores.formulas[i], sp.log(gained[i] / gained[j])
            found = None if scores.kind == "binary" else boundary(gap - level, scores.features)
            rows.append({"pair": (i, j), "gap": scores.terms(gap), "level": level, "boundary": found})
        data = {
            "decimals": scores.decimals,
            "source": self.source("scores") or self.source("gap"),
            "asked": asked,
            "gains": gained,
        }
        if len(rows) == 1:
            yield self.step("one_boundary", **rows[0], **data)
            return
        yield self.step("boundaries", rows=rows, **data)
        if asked and len(rows) == 3 and all(row["boundary"] and row["boundary"].shape != "none" for row in rows):
            yield step("three_regions", rows=rows, decimals=scores.decimals)

    def _levels_of_the_ratio(self, asked: bool) -> Iterator[Step]:
        """Two classes in several features, with an action to spare: the posterior's levels, on g_2 - g_1."""
        if self.classes.count > 2:
            return
        yield from self._difference()
        scores, found = self.scores, envelope(self.costs)
        assert scores
        ends = [-sp.oo, *(in_decimals(sp.log(odds)) for odds in found.odds), sp.oo]
        gap = terms_of(scores.formulas[1] - scores.formulas[0], scores.features, decimals=True)
        regions = [(action, [tuple(ends[place : place + 2])]) for place, action in enumerate(found.actions)]
        yield step("levels_of_the_gap", gap=gap, odds=found.odds, regions=regions, asked=asked)

    def _regions(self, asked: bool) -> Iterator[Step]:
        line, plain = self.line, self.is_plain
        scores = self.scores if plain and (self.has_shown("scores") or self.classes.count > 2) else None
        yield from self.discriminants(asked=False) if scores else self.densities()
        yield from self._costs_compared()
        meetings, found = line.meetings(), envelope(self.costs) if self.classes.count == 2 else None
        changes = zip(found.actions, found.actions[1:], found.odds, strict=False) if found and not plain else ()
        levels = {tuple(sorted(pair)): odds / (1 + odds) for *pair, odds in changes}
        data = {"scores": scores and scores.formulas, "plain": plain, "levels": levels, "lattice": line.lattice}
        if levels and meetings and all(one.actions in levels for one in meetings) and (odds := line.log_odds()):
            yield step("levels_on_the_line", odds=odds, rows=[(levels[one.actions], one.points) for one in meetings])
        else:
            yield self.step("regions_meet", meetings=meetings, source=self.source("scores"), **data)
        actions = dict.fromkeys(region.action for region in line.regions)
        regions = [(action, [(shown(lo), shown(hi)) for lo, hi in line.spans([action])]) for action in actions]
        never = [action for action in range(len(self.costs)) if action not in actions]
        data = {"lattice": line.lattice, "never": never, "tied": list(line.tied()), "asked": asked}
        yield self.step("regions_stated", regions=regions, **data)

    def _outcomes(self, asked: bool) -> Iterator[Step]:
        if self.classes.outcomes and (self.is_new("table") or asked):
            yield self.step("outcomes_decided", **self._table(), asked=asked)

    def _table(self) -> dict[str, Any]:
        """Each outcome with the quantities that are compared there, and its best actions."""
        weights, rows = self.classes.weights(self.criterion), []
        priors = (1,) * self.classes.count if self.criterion == "ml" else self.classes.problem.priors
        for point, masses in self.classes.outcomes.items():
            risks = [sp.Add(*map(sp.Mul, row, masses)) for row in weights]
            joint = list(map(sp.Mul, priors, masses))
            if not any(joint):
                continue
            best = [action for action, risk in enumerate(risks) if risk == min(risks)]
            row = {"point": point, "masses": masses, "joint": joint, "best": best}
            row["action"] = best[-1 if len(risks) == 2 else 0]
            row["posteriors"] = [share / sum(joint) for share in joint]
            rows.append(row | {"risks": [risk / sum(joint) for risk in risks]})
        return {"rows": rows, "plain": self.is_plain}

    def chance(self, actions: Sequence[int], truth: int) -> dict[str, Any]:
        """What the macro `_chance` needs of the chance that the rule takes one of these actions under a class."""
        classes = self.classes
        number = classes.chance(self.criterion, actions, truth)
        found: dict[str, Any] = {"actions": actions, "truth": truth, "number": number}
        if classes.outcomes:
            terms = [row["masses"][truth] for row in self._table()["rows"] if row["action"] in actions]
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
            yield from self._outcomes(asked=False)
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
        yield self.step("projected_errors", rows=rows, odds=odds, distance=distance, asked=asked)

    def rejections(self) -> Iterator[Step]:
        count = self.classes.count
        if self.is_new("rejections"):
            yield from self._law_of_the_gap()
            rows = [self.chance(self._actions("reject", truth), truth) for truth in range(count)]
            yield self.step("chances", event="reject", rows=rows, asked=False, source="")

    def total(self, event: str, asked: bool = True) -> Iterator[Step]:
        """The probability of an error, or of a rejection."""
        yield from self.errors(range(self.classes.count), asked=False) if event == "error" else self.rejections()
        if self.is_new(event) or asked:
            terms = self._by_class(event)
            yield self.step("weighted_total", event=event, terms=terms, total=_weighted(terms), asked=asked)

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
        classes, costs, count = self.classes, self.costs, self.classes.count
        priors, wrong = classes.problem.priors, gains(costs[:count])
        free = wrong is not None and not any(costs[j][j] for j in range(count))
        if free and len(costs) == count + 1 and len({*wrong}) == len({*costs[-1]}) == 1:  # type: ignore[misc]
            yield from self.total("error", asked=False)
            yield from self.total("reject", asked=False)
            prices = {"error": costs[1][0], "reject": costs[-1][0]}
            terms: list[Any] = [((cost,), _weighted(self._by_class(event))) for event, cost in prices.items()]
            event = "risk of rejecting"
        elif free and len(costs) == count:
            yield from self.errors(range(count), asked=False)
            terms = [((costs[j - 1][j], *prior), chance) for j, (prior, chance) in enumerate(self._by_class("error"))]
            event = "risk of errors"
        elif classes.outcomes:
            yield from self._outcomes(asked=False)
            least = ((sum(row["joint"]), min(row["risks"])) for row in self._table()["rows"])
            terms, event = [((p,), Estimate(float(risk), exact=risk)) for p, risk in least], "risk of outcomes"
        else:
            yield from self.confusion(asked=False)
            cells = ((i, j) for j in range(count) for i in range(len(costs)) if costs[i][j])
            terms, event = [((costs[i][j], priors[j]), self.chance([i], j)["number"]) for i, j in cells], "risk"
        total, checked = _weighted(terms), classes.number(TOTALS["bayes"])
        require_close(total.value, checked.value, 5 * (checked.error + total.error))
        yield self.step("weighted_total", event=event, terms=terms, total=total, asked=True)

    def distance(self, asked: bool) -> Iterator[Step]:
        if not self.classes.is_common or self.classes.count != 2 or not self.scores:
            raise NoClosedForm("the distance")
        first, second = self.classes.gaussians
        gap = second.mean - first.mean
        if self.is_new("distance") or asked:
            yield from self.inverse()
            data = {"gap": gap, "weights": first.inverse * gap, "square": first.squared_distance(second.mean)}
            yield step("means_apart", **data, inverse=first.inverse, decimals=self.scores.decimals, asked=asked)


def _weighted(terms: Sequence[tuple[Sequence[sp.Expr], Estimate]]) -> Estimate:
    weights, chances = [sp.Mul(*factors) for factors, _ in terms], [chance for _, chance in terms]
    value, error = np.array([(one.value, one.error) for one in chances]).reshape(-1, 2).T
    total = Estimate(float(np.array(weights, float) @ value), float(abs(np.array(weights, float)) @ error))
    exact = [chance.exact for chance in chances]
    return total if None in exact else confirmed(total, sp.Add(*map(sp.Mul, weights, exact)))
