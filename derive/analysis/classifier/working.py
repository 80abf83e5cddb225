"""The steps that find a classifier's discriminants and its rule."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import sympy as sp

from derive.algebra import NoClosedForm
from derive.analysis.binary.envelope import envelope
from derive.analysis.classifier.classes import Classes
from derive.analysis.classifier.discriminants import Scores, boundary, in_decimals, scores_of, terms_of
from derive.analysis.classifier.line import Line, density_in_parts, shown
from derive.analysis.classifier.posteriors import posteriors_on
from derive.analysis.multiclass.gains import gains
from derive.model.costs import Costs, costs_of
from derive.model.problem import ProblemRecord
from derive.model.steps import Step, step

_MOST_PAIRS = 6
_OF_THE_LAWS = ("inverse", "densities", "distance", "distances", "form", "direction")
_OF_THE_PRIORS = ("scores", "gap", "observed", "posteriors", "functions")
Shown = dict[Any, str]
"""What the reader has seen, each with the letter of its part."""


def states_densities(problem: ProblemRecord) -> bool:
    """Whether the teacher has written out their formulas, which then need no repeating."""
    return bool(re.search(r"[pf]\(x *(?:\\mid|\|)[^)]*\) *= *(?! |N|U|\\math|\\oper|\\text)", problem.words))


@dataclass
class Working:
    """One criterion's. Its methods raise NoClosedForm for what they cannot work."""

    classes: Classes
    criterion: str
    seen: Shown
    letter: str
    formula: Step | None = None
    """Gives the threshold by an earlier part's formula."""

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
            if self.classes.outcomes:
                yield step("joint_scores")
                yield from self.outcomes(asked=False)
                return
            if self.classes.laws[0].dimension or self.classes.laws[0].discrete:
                raise NoClosedForm("the discriminants")
            rows = [density_in_parts(law) for law in self.classes.laws]
            weighted = zip(self.classes.problem.priors, rows, strict=True)
            self.is_new("densities")
            yield step("weighted_scores", rows=[[(p * f, span) for f, span in parts] for p, parts in weighted])
            return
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
        if self.classes.count != 2 or not (scores := self.scores) or scores.kind not in ("linear", "binary"):
            raise NoClosedForm("the weights")
        if scores.kind == "binary":
            yield from self._binary_weights(scores, asked)
            return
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
                "plain": self.is_plain,
            }
            yield step("gap_weights", **data, inverse=first.inverse, decimals=scores.decimals, asked=asked, again=again)

    def _binary_weights(self, scores: Scores, asked: bool) -> Iterator[Step]:
        if self.is_new("gap") or asked:
            yield from [step("binary_scores", weighted=scores.weighted)] * self.is_new("form")
            gap = scores.formulas[1] - scores.formulas[0]
            weights = [in_decimals(gap.diff(x)) for x in scores.features]
            offset = in_decimals(gap.xreplace(dict.fromkeys(scores.features, sp.S.Zero)))
            data = {"chances": scores.working["chances"], "weighted": scores.weighted, "gap": scores.terms(gap)}
            yield self.step("binary_weights", **data, weights=weights, offset=offset, asked=asked)

    def densities(self) -> Iterator[Step]:
        law, problem = self.classes.laws[0], self.classes.problem
        if not law.dimension and self.is_new("densities") and not {"risks", "densities"} & self.seen.keys():
            rows = [density_in_parts(law) for law in self.classes.laws]
            stated = states_densities(problem)
            yield from [step("densities_listed", rows=rows, lattice=law.discrete, stated=stated)] * all(rows)

    def posteriors(self, asked: bool) -> Iterator[Step]:
        """As functions of the observation."""
        classes = self.classes
        if not self.is_new("functions") and not asked:
            return
        if classes.outcomes:
            yield step("posteriors_tabled", **self.table())
        elif classes.laws[0].dimension:
            if classes.count > 2 or not (scores := self.scores):
                raise NoClosedForm("the posteriors")
            yield from self._difference()
            gap = scores.terms(scores.formulas[1] - scores.formulas[0])
            yield step("posterior_functions", odds=gap, decimals=scores.decimals)
        else:
            yield from self.densities()
            rows, odds = posteriors_on(self.line), self.line.log_odds()
            data = {"odds": odds} if odds else rows[0] if len(rows) == 1 else {"rows": rows}
            yield step("posterior_functions", **data, lattice=self.line.lattice, asked=asked)

    def rule(self, asked: bool) -> Iterator[Step]:
        classes = self.classes
        if not self.is_new("rule") and not asked:
            return
        linear = asked and (self.has_shown("scores") or self.has_shown("gap"))
        if self.gains and classes.laws[0].dimension and (linear or not classes.outcomes):
            yield from self._boundaries(asked)
        elif classes.outcomes:
            yield from self._costs_compared()
            yield from self.outcomes(asked)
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
        direct |= self.has_shown("gap")
        return self.weights(asked=False) if direct else self.discriminants(asked=False)

    def _boundaries(self, asked: bool) -> Iterator[Step]:
        yield from self._difference()
        scores, gained = self.scores, self.gains
        assert scores and gained
        pairs = list(combinations(range(self.classes.count), 2))
        if scores.kind == "logs" or len(pairs) > _MOST_PAIRS:
            raise NoClosedForm("the boundaries")
        rows: list[dict[str, Any]] = []
        for i, j in pairs:
            gap, level = scores.formulas[j] - scores.formulas[i], sp.log(gained[i] / gained[j])
            row = {"pair": (i, j), "gap": scores.terms(gap), "level": level}
            touch = scores.kind == "quadratic" or scores.touch(i, j, gained)
            rows.append(row | {"boundary": boundary(gap - level, scores.features), "touch": touch})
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
        if asked and len(rows) == 3 and all(row["boundary"].shape != "none" for row in rows):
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

    def _levels(self) -> dict[tuple[int, ...], sp.Expr]:
        """The second of two classes' posterior at which one action gives way to the next."""
        found = envelope(self.costs) if self.classes.count == 2 and self.criterion != "ml" else None
        changes = zip(found.actions, found.actions[1:], found.odds, strict=False) if found else ()
        return {tuple(sorted(pair)): odds / (1 + odds) for *pair, odds in changes}

    def _by_posterior(self, levels: dict[tuple[int, ...], sp.Expr]) -> Iterator[Step]:
        line, plain = self.line, self.is_plain
        rows = [(levels[one.actions], one.points) for one in line.meetings()]
        yield from self._costs_compared()
        if odds := line.log_odds():
            yield self.step("levels_on_the_line", odds=odds, rows=rows, plain=plain, known=self.has_shown("functions"))
        else:
            yield from self.posteriors(asked=False)
            yield self.step("posterior_levels", formula=posteriors_on(line)[0]["formulas"][1], rows=rows, plain=plain)

    def _crossings(self) -> Iterator[Step]:
        """The equations whose roots are the ends of the regions."""
        line, plain = self.line, self.is_plain
        scores = self.scores if plain and (self.has_shown("scores") or self.classes.count > 2) else None
        yield from self.discriminants(asked=False) if scores else self.densities()
        meetings, spare = line.meetings(), len(self.costs) > 2
        levels = self._levels() if spare or self.has_shown("functions") and not scores else {}
        if meetings and len(line.rows) == 1 and all(one.actions in levels for one in meetings):
            yield from self._by_posterior(levels)
            return
        tabled = not line.lattice and 1 < len(line.rows) <= _MOST_PAIRS and not all(one.sides for one in meetings)
        yield from self._costs_compared() if spare or tabled else ()
        if tabled:
            priors = [1] * self.classes.count if self.criterion == "ml" else self.classes.problem.priors
            rows = line.compared(sp.diag(*priors).tolist() if plain else line.weights)
            yield self.step("intervals_compared", rows=rows, plain=plain, tied=dict(line.tied()))
            meetings = [one for one in meetings if one.sides]
        data = {"scores": scores and scores.formulas, "plain": plain, "levels": levels if spare else {}}
        yield self.step("regions_meet", meetings=meetings, source=self.source("scores"), tabled=tabled, **data)

    def _regions(self, asked: bool) -> Iterator[Step]:
        line = self.line
        yield from [self.formula] if self.formula else self._crossings()
        actions = dict.fromkeys(region.action for region in line.regions)
        regions = [(action, [(shown(lo), shown(hi)) for lo, hi in line.spans([action])]) for action in actions]
        never = [action for action in range(len(self.costs)) if action not in actions]
        data = {"lattice": line.lattice, "never": never, "tied": list(line.tied()), "asked": asked}
        yield self.step("regions_stated", regions=regions, **data)

    def outcomes(self, asked: bool) -> Iterator[Step]:
        if self.classes.outcomes and (self.is_new("table") or asked):
            known = self.has_shown("functions") and self.is_plain and self.classes.count == 2 and self.criterion != "ml"
            if known:  # The table of the posteriors has all that is compared.
                self.seen[self._key("table")] = self.seen[self._key("functions")]
            yield self.step("outcomes_decided", **self.table(), asked=asked, known=known, source=self.source("table"))

    def table(self) -> dict[str, Any]:
        """Each outcome with the quantities that are compared there, and its best actions."""
        weights, rows = self.classes.weights(self.criterion), []
        priors = (1,) * self.classes.count if self.criterion == "ml" else self.classes.problem.priors
        for point, masses in self.classes.outcomes.items():
            risks = [sp.Add(*map(sp.Mul, row, masses)) for row in weights]
            joint = list(map(sp.Mul, priors, masses))
            if not any(joint):
                continue
            best = [action for action, risk in enumerate(risks) if risk == min(risks)]
            row: dict[str, Any] = {"point": point, "masses": masses, "joint": joint, "best": best}
            row["action"] = best[-1 if len(risks) == 2 else 0]
            row["posteriors"] = [share / sum(joint) for share in joint]
            rows.append(row | {"risks": [risk / sum(joint) for risk in risks]})
        return {"rows": rows, "plain": self.is_plain}

    def distance(self, asked: bool) -> Iterator[Step]:
        if not self.classes.is_common or self.classes.count != 2 or not self.scores:
            raise NoClosedForm("the distance")
        first, second = self.classes.gaussians
        gap = second.mean - first.mean
        if self.is_new("distance") or asked:
            yield from self.inverse()
            data = {"gap": gap, "weights": first.inverse * gap, "square": first.squared_distance(second.mean)}
            yield step("means_apart", **data, inverse=first.inverse, decimals=self.scores.decimals, asked=asked)
