"""The steps that find a classifier's rule: its boundaries in the plane, or its regions on a line."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import NoClosedForm
from derive.analysis.binary.envelope import envelope
from derive.analysis.classifier.classes import require_close
from derive.analysis.classifier.discriminants import boundary, in_decimals, terms_of
from derive.analysis.classifier.features import FORM
from derive.analysis.classifier.line import shown
from derive.analysis.classifier.posteriors import posteriors_on
from derive.analysis.classifier.scoring import Scoring
from derive.model.steps import Step, step

_MOST_PAIRS = 6


class Rules(Scoring):
    def rule(self, asked: bool) -> Iterator[Step]:
        classes = self.classes
        if not self.is_new("rule") and not asked:
            return
        linear = asked and (self.has_shown("scores") or self.has_shown("gap") or FORM in self.seen)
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

    def listed(self) -> Iterator[Step]:
        """The rule outcome by outcome, if they are few, even where a linear one is at hand. On a line, its regions."""
        if not self.classes.laws[0].dimension:
            spans = (self.line.spans([action]) for action in range(len(self.costs)))
            yield step("regions_named", regions=[[(shown(lo), shown(hi)) for lo, hi in own] for own in spans])
        elif not self.classes.outcomes:
            yield from self.rule(asked=True) if self.source("rule") or not self.has_shown("rule") else ()
        elif self.source("table") or not self.has_shown("table"):
            self.is_new("rule")
            yield from self._costs_compared()
            yield from self.outcomes(asked=True)

    def _costs_compared(self) -> Iterator[Step]:
        """The conditional risks, and for two classes the posteriors at which the best action changes."""
        if self.criterion == "bayes" and not self.is_plain and "risks" not in self.seen and self.is_new("risks"):
            found = envelope(self.costs) if self.classes.count == 2 else None
            levels = found and [odds / (1 + odds) for odds in found.odds]
            yield step("risks_compared", costs=self.costs, actions=found and found.actions, levels=levels)

    def _boundaries(self, asked: bool) -> Iterator[Step]:
        yield from self._difference()
        scores, gained = self.scores, self.gains
        assert scores and gained
        pairs = list(combinations(range(self.classes.count), 2))
        if scores.kind == "logs" or len(pairs) > _MOST_PAIRS:
            raise NoClosedForm("the boundaries")
        if len(pairs) == 1 and not self.lead:
            pairs = [(1, 0)]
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
            yield from self._point_on_the_boundary(rows[0]["level"]) if asked and self.classes.is_common else ()
            yield self.step("one_boundary", **rows[0], **data)
            if asked and self.classes.gaussians:
                middle = (self.classes.gaussians[0].mean + self.classes.gaussians[1].mean) / 2
                excess = (gap - level).xreplace(dict(zip(scores.features, middle, strict=True)))
                yield step(
                    "midpoint_tried", middle=middle, side=None if abs(excess) < 1e-12 else pairs[0][bool(excess > 0)]
                )
            if asked and self.classes.is_common:
                first, second = self.classes.gaussians
                gap = second.mean - first.mean
                along = gap.row_join(first.inverse * gap).rank() == 1
                yield step("boundary_tilt", along=along, gap=gap * (2 * self.lead - 1), lead=self.lead)
            return
        yield self.step("boundaries", rows=rows, **data)
        if asked and len(rows) == 3 and all(row["boundary"].shape != "none" for row in rows):
            yield step("three_regions", rows=rows, decimals=scores.decimals, corner=self._corner(rows))

    def _corner(self, rows: list[dict[str, Any]]) -> list[sp.Expr]:
        """The point in the plane where three straight boundaries meet, unless they are parallel."""
        scores, gains = self.scores, self.gains
        if not (scores and gains) or {row["boundary"].shape for row in rows} != {"line"} or scores.kind != "linear":
            return []
        first, *others = (g + sp.log(gain) for g, gain in zip(scores.formulas, gains, strict=True))
        slopes, offsets = sp.linear_eq_to_matrix([sp.expand(g - first) for g in others], list(scores.features))
        if slopes.det() == 0:
            return []
        point = list(slopes.inv() * offsets)
        weights = np.array([*map(sp.Mul, self.classes.priors(self.criterion), gains)], float)
        require_close(np.diff(self.classes.log_likelihoods([point])[:, 0] + np.log(weights)), 0, 1e-8)
        return [*map(shown, point)]

    def _point_on_the_boundary(self, level: sp.Expr) -> Iterator[Step]:
        """Where a straight boundary cuts the line through the two means."""
        laws, priors, scores = self.classes.gaussians, self.classes.priors(self.criterion), self.scores
        if scores and level == 0:
            gap, square = self.gap([law.mean for law in laws]), laws[0].squared_distance(laws[1].mean)
            odds, middle = priors[self.lead] / priors[1 - self.lead], (laws[0].mean + laws[1].mean) / 2
            point = middle - sp.log(odds) / square * gap
            require_close(self.gap(scores.at(list(point))), 0, 1e-9)
            data = {"gap": gap, "square": square, "odds": odds, "middle": middle, "lead": self.lead}
            yield step("point_on_boundary", point=[*map(in_decimals, point)], **data)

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
        data: dict[str, Any] = {"scores": scores and scores.listed(), "plain": plain, "levels": levels if spare else {}}
        if self.has_shown("ratio") and self.gains and not (scores or tabled):
            weights = line.weights
            savings = weights[1][0] - weights[0][0], weights[0][1] - weights[1][1]
            level = savings[1 - self.lead] / savings[self.lead]
            data["ratio"] = {"lead": self.lead, "level": level, "source": self.source("ratio")}
            data["quotient"] = self._quotient[-1] if len(line.rows) == 1 else None
        yield self.step("regions_meet", meetings=meetings, source=self.source("scores"), tabled=tabled, **data)
        if len(line.rows) > 1 and not (spare or tabled or line.lattice) and (rows_left := [*line.uncrossed()]):
            yield step("intervals_uncrossed", rows=rows_left)
        if not meetings and (equation := line.without_roots()):
            yield step("no_crossing", left=equation[0], right=equation[1])

    def _regions(self, asked: bool) -> Iterator[Step]:
        line = self.line
        if not self.source("rule"):
            yield from [self.formula] if self.formula else self._crossings()
        actions = dict.fromkeys(region.action for region in line.regions)
        regions = [(action, [(shown(lo), shown(hi)) for lo, hi in line.spans([action])]) for action in actions]
        never = [action for action in range(len(self.costs)) if action not in actions]
        data: dict[str, Any] = {"lattice": line.lattice, "never": never, "tied": list(line.tied()), "asked": asked}
        data["source"] = self.source("rule")
        yield self.step("regions_stated", regions=regions, **data)
