"""The steps that find what a classifier compares: its discriminants, their weights, and the posteriors."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import Facts, NoClosedForm, log_of
from derive.analysis.classifier.classes import require_close
from derive.analysis.classifier.discriminants import Scores, in_decimals
from derive.analysis.classifier.features import FORM, linear_form
from derive.analysis.classifier.line import density_in_parts
from derive.analysis.classifier.posteriors import posteriors_on
from derive.analysis.classifier.working import Working
from derive.derivation.several import normal_pair
from derive.model.problem import ProblemRecord
from derive.model.steps import Step, step
from derive.model.symbols import X


def states_densities(problem: ProblemRecord) -> bool:
    """Whether the teacher has written out their formulas, which then need no repeating."""
    return bool(re.search(r"[pf]\(x *(?:\\mid|\|)[^)]*\) *= *(?! |N|U|\\math|\\oper|\\text)", problem.words))


def _under_one_root(formula: sp.Expr) -> sp.Expr:
    """With its constant as the variances give it: √(2/5) for √10/5, and 1/√(20π) for 1/(2√(5π))."""
    weight, rest = formula.as_independent(X, as_Add=False)
    square = weight**2
    if weight.is_Mul and square.is_Rational:
        return sp.Mul(sp.Pow(square, sp.S.Half, evaluate=False), rest, evaluate=False)
    if (square * sp.pi).is_Rational and not sp.sqrt(2 * sp.pi * square).is_Rational:
        return sp.Mul(sp.Pow(1 / square, -sp.S.Half, evaluate=False), rest, evaluate=False)
    return formula


class Scoring(Working):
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
            if scores.kind in ("linear", "quadratic"):
                yield step(f"{scores.kind}_weights", **scores.working, weighted=scores.weighted, scores=scores.listed())
        elif not (fresh or asked):
            return
        yield step(
            "scores_listed",
            scores=scores.listed(),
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
            yield from [step("linear_gap", weighted=scores.weighted, lead=self.lead)] * (not again)
            yield from self.inverse()
            weights, offset = map(self.gap, (scores.working["weights"], scores.working["offsets"]))
            data = {
                "gap": self.gap([first.mean, second.mean]),
                "lead": self.lead,
                "weights": weights,
                "offset": offset,
                "odds": priors[self.lead] / priors[1 - self.lead],
                "plain": self.is_plain,
            }
            yield step("gap_weights", **data, inverse=first.inverse, decimals=scores.decimals, asked=asked, again=again)

    def _binary_weights(self, scores: Scores, asked: bool) -> Iterator[Step]:
        if self.is_new("gap") or asked:
            if (source := self.seen.get(FORM)) is None:
                self.seen[FORM] = self.letter
                yield linear_form(self.classes.problem, scores.weighted, asked=False)
            gap = self.gap(scores.formulas)
            weights = [in_decimals(gap.diff(x)) for x in scores.features]
            offset = in_decimals(gap.xreplace(dict.fromkeys(scores.features, sp.S.Zero)))
            data = {"chances": scores.working["chances"], "weighted": scores.weighted, "gap": scores.terms(gap)}
            yield self.step("binary_weights", **data, weights=weights, offset=offset, asked=asked, source=source)

    def distance(self, asked: bool) -> Iterator[Step]:
        if asked and (apart := normal_pair(self.classes.laws)):
            yield step("discriminability", **apart, number=self.classes.number("distance"))
            return
        if not self.classes.is_common or self.classes.count != 2 or not self.scores:
            raise NoClosedForm("the distance")
        first, second = self.classes.gaussians
        gap = second.mean - first.mean
        if self.is_new("distance") or asked:
            yield from self.inverse()
            data = {"gap": gap, "weights": first.inverse * gap, "square": first.squared_distance(second.mean)}
            yield step("means_apart", **data, inverse=first.inverse, decimals=self.scores.decimals, asked=asked)

    def densities(self) -> Iterator[Step]:
        law, problem = self.classes.laws[0], self.classes.problem
        if not law.dimension and self.is_new("densities") and not {"risks", "densities"} & self.seen.keys():
            rows = [[(_under_one_root(f), span) for f, span in density_in_parts(law)] for law in self.classes.laws]
            stated = states_densities(problem)
            yield from [step("densities_listed", rows=rows, lattice=law.discrete, stated=stated)] * all(rows)

    @cached_property
    def _quotient(self) -> list[sp.Expr]:
        """Two densities on a line, and their ratio."""
        top, bottom = (density_in_parts(self.classes.laws[i])[0][0] for i in (self.lead, 1 - self.lead))
        found = sp.factor(top / bottom) if (top / bottom).is_rational_function(X) else sp.powsimp(top / bottom)

        def collected(power: sp.Expr) -> sp.Expr:
            whole = sp.expand(power)
            return sp.exp(sp.together(whole) if len(sp.Add.make_args(whole)) > 2 else whole)

        return [_under_one_root(one) for one in (top, bottom, found.replace(sp.exp, collected))]

    def ratio(self, logarithm: bool) -> Iterator[Step]:
        classes, (top, bottom, found) = self.classes, self._quotient
        inside = Facts().within(X, *density_in_parts(classes.laws[0])[0][1])
        shown = sp.expand(log_of(found, inside)) if logarithm else found
        points = classes.numeric[0].sample(np.random.default_rng(0), 3)
        logs = self.gap(list(classes.log_likelihoods(points)))
        require_close([shown.xreplace({X: sp.Float(x)}) for x in points], logs if logarithm else np.exp(logs), 1e-9)
        yield from self.densities()
        self.is_new("ratio")
        yield step("ratio_found", lead=self.lead, top=top, bottom=bottom, ratio=shown, logarithm=logarithm)

    def posteriors(self, asked: bool) -> Iterator[Step]:
        """As functions of the observation."""
        classes = self.classes
        if not self.is_new("functions") and not asked:
            return
        if classes.outcomes:
            yield step("posteriors_tabled", **self.table())
            yield from [step("products_divided", **self.table())] * (classes.count > 2)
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

    def _difference(self) -> Iterator[Step]:
        """What is needed before the discriminants can be subtracted."""
        direct = self.classes.is_common and self.classes.count == 2 and not self.has_shown("form")
        direct |= self.has_shown("gap") or FORM in self.seen
        return self.weights(asked=False) if direct else self.discriminants(asked=False)

    def outcomes(self, asked: bool) -> Iterator[Step]:
        if self.classes.outcomes and (self.is_new("table") or asked):
            simple = self.is_plain and self.criterion != "ml"
            known = simple and (self.has_shown("functions") or bool(self.source("table")))
            if known and self.has_shown("functions"):  # The table of the posteriors has all that is compared.
                self.seen[self._key("table")] = self.seen[self._key("functions")]
            data = {"asked": asked, "known": known, "source": self.source("table"), "stated": self.has_shown("gap")}
            data["tabled"] = self.has_shown("functions") and not self.is_plain
            yield self.step("outcomes_decided", found_in=self.source("functions"), **self.table(), **data)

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
