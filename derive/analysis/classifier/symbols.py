"""Two classes on a line whose parameters are symbols: set the weighted densities equal, and solve for the boundary."""

from collections.abc import Iterator, Sequence
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, neat
from derive.analysis.classifier.scoring import states_densities
from derive.analysis.classifier.working import Shown
from derive.derivation.pieces import density, pieces
from derive.model.costs import TOTALS, weights_of
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, Step, Worked, step
from derive.model.symbols import X

OF_A_RULE = ("rule", "boundary", "region", "threshold")
_RATES = ("pfa", "pmiss")


def formula_key(problem: ProblemRecord, criterion: str) -> tuple[Any, ...]:
    """What `Shown` holds once the reader has this rule in symbols."""
    if criterion not in TOTALS:
        return "formula", problem.hypotheses, criterion
    return "formula", problem.hypotheses, weights_of(problem, criterion)


def threshold_of(worked: Worked, criterion: str) -> dict[str, Any] | None:
    """The checked rule, if it compares one statistic with one formula."""
    names = {"threshold": f"{criterion}.threshold", "statistic": "statistic", "direction": "direction"}
    found: dict[str, Any] = {key: worked.formulas.get(name) for key, name in names.items()}
    if None in found.values() or found["threshold"].has(sp.Piecewise, sp.oo, -sp.oo, sp.Max, sp.Min):
        return None
    if not found["statistic"].replace(sp.Abs, sp.Id).is_polynomial(X):
        return None
    if found["direction"] not in (1, -1) or any(map(worked.provisos.get, names.values())):
        return None
    return found | {"number": worked.numbers.get(names["threshold"]), "values": worked.problem.values}


def _with_positive_logs(total: sp.Expr) -> sp.Expr:
    """ln(b/a) for -ln(a/b)."""

    def turned(term: sp.Expr) -> sp.Expr:
        logs = [one for one in sp.Mul.make_args(term) if isinstance(one, sp.log) and sp.denom(one.args[0]) != 1]
        if logs and logs[0].free_symbols and term.as_coeff_Mul()[0] < 0:
            return -term / logs[0] * sp.log(1 / logs[0].args[0])
        return term

    return sp.Add(*map(turned, sp.Add.make_args(total)))


class InSymbols:
    """The working of one part. It raises NoClosedForm unless both densities are one formula on one interval."""

    def __init__(self, worked: Worked, seen: Shown, letter: str) -> None:
        self.worked, self.problem, self.seen, self.letter = worked, worked.problem, seen, letter
        self.facts, self.llr = Facts(worked.assumptions), worked.formulas.get("llr", sp.nan)
        self.rows = [one for law in self.problem.hypotheses if (one := density(law, self.facts))]
        if len(self.rows) != 2 or self.rows[0][1] != self.rows[1][1] or any(one.when for one in worked.sections):
            raise NoClosedForm("densities on one interval")
        if not self.llr.has(X) or self.llr.has(sp.Piecewise) or any(f.has(sp.Piecewise) for f, _ in self.rows):
            raise NoClosedForm("one formula for each density")

    def sections(self, words: Sequence[str]) -> Iterator[Section]:
        for word in words:
            criterion, _, key = word.partition(".")
            if word == "posteriors":
                yield Section("class_posteriors", (*self._densities(), self._posteriors()), question="classifier")
                continue
            if word == "distance":
                yield from (section for section in self.worked.sections if section.name == word)
                continue
            if criterion == "neyman_pearson" and key in (*OF_A_RULE, "pmiss"):
                yield from self._at_the_level(key)
                continue
            if criterion not in TOTALS or key not in (*OF_A_RULE, *_RATES) and word != TOTALS[criterion]:
                raise NoClosedForm(f"the working of {word}")
            if formula_key(self.problem, criterion) not in self.seen:
                steps = tuple(self._rule(criterion, asked=key in OF_A_RULE))
                yield Section(f"class_{criterion}", steps, question="classifier")
            elif key in OF_A_RULE and self.seen[formula_key(self.problem, criterion)] != self.letter:
                raise NoClosedForm("a rule that has been found already")
            if key not in OF_A_RULE:
                errors = self._errors(criterion, key, self.seen[formula_key(self.problem, criterion)])
                yield Section(f"{criterion}_errors", (errors,), question="classifier")

    def _densities(self) -> Iterator[Step]:
        if "densities" not in self.seen:
            self.seen["densities"] = self.letter
            rows, stated = [[row] for row in self.rows], states_densities(self.problem)
            yield step("densities_listed", rows=rows, lattice=self._lattice, stated=stated, in_symbols=True)

    @property
    def _lattice(self) -> bool:
        return self.problem.hypotheses[0].discrete

    def _posteriors(self) -> Step:
        first, second = self.problem.priors
        if (ratio := sp.exp(self.llr)).is_rational_function(X):
            top, bottom = sp.fraction(sp.together(ratio * second / first))
            return step("posterior_functions", formulas=[bottom / (top + bottom), top / (top + bottom)])
        constant, varying = self.llr.as_independent(X, as_Add=True)
        return step("posterior_functions", odds=varying + constant + sp.log(second / first))

    def _rule(self, criterion: str, asked: bool) -> Iterator[Step]:
        constant, varying = self.llr.as_independent(X, as_Add=True)
        rule, gamma = threshold_of(self.worked, criterion), self.worked.formulas.get(f"{criterion}.gamma")
        if rule is None or gamma is None or varying.is_Add:
            raise NoClosedForm("a boundary that one line of algebra gives")
        weights = weights_of(self.problem, criterion)
        savings = weights[1][0] - weights[0][0], weights[0][1] - weights[1][1]
        yield from self._densities()
        earlier = self.seen.setdefault(("equated", self.problem.hypotheses), self.letter).replace(self.letter, "")
        self.seen[formula_key(self.problem, criterion)] = self.letter
        sides = [varying, neat(gamma - constant, self.facts)]
        if self.facts.sign(varying.as_independent(X, as_Add=False)[0]) == -1:
            sides = [neat(-side, self.facts) for side in sides]
        data = {
            "sides": [*map(_with_positive_logs, sides)],
            "earlier": earlier,
            "savings": savings,
            "densities": [f for f, _ in self.rows],
        }
        yield step("densities_equated", criterion=criterion, **data, **rule, asked=asked)
        yield step("classifier_figure", names=[f"densities.{criterion}"] * asked, beside=False, view="")

    def _at_the_level(self, key: str) -> Iterator[Section]:
        name, t = "neyman_pearson", self.problem.own.t
        rule, own = threshold_of(self.worked, name), pieces(self.problem.hypotheses[0], self.facts)
        if rule is None or rule["statistic"] != X or self._lattice or len(own) != 1:
            raise NoClosedForm("a threshold on the observation")
        level, side = self.problem.false_alarm, rule["direction"]
        if (found := formula_key(self.problem, name), level) not in self.seen:
            self.seen[found, level] = self.letter
            if isinstance(level, sp.Symbol):  # Later parts may put any level into it.
                self.seen[found] = self.letter
            source = self.seen.get(("equated", self.problem.hypotheses), "").replace(self.letter, "")
            data = {"criterion": name, "llr": self.llr, "source": source, "variable": X, "side": side}
            fixed = step("level_in_symbols", tail=own[0].tail(side).xreplace({X: t}), level=level, **rule)
            steps = (*self._densities(), step("ratio_monotone", **data), fixed)
            yield Section(f"class_{name}", steps, question="classifier")
        elif key in OF_A_RULE:
            raise NoClosedForm("a rule that has been found already")
        if key not in OF_A_RULE:
            errors = self._errors(name, key, self.seen[found, level])
            yield Section(f"{name}_errors", (errors,), question="classifier")

    def _errors(self, criterion: str, key: str, source: str) -> Step:
        formulas, numbers, rule = self.worked.formulas, self.worked.numbers, threshold_of(self.worked, criterion)
        names = [f"{criterion}.{one}" for one in ([key] if key in _RATES else [*_RATES, key])]
        if rule is None or any(name not in formulas or formulas[name].has(sp.Piecewise) for name in names):
            raise NoClosedForm("the errors in symbols")
        rows = []
        for truth, name in enumerate(f"{criterion}.{rate}" for rate in _RATES):
            above, (formula, span) = (rule["direction"] > 0) != bool(truth), self.rows[truth]
            row = {"truth": truth, "above": above, "formula": formulas.get(name), "number": numbers.get(name)}
            if rule["statistic"] == X and not self._lattice:
                own = pieces(self.problem.hypotheses[truth], self.facts)
                tail = (own[0].upper if above else own[0].lower) if len(own) == 1 else None
                row |= {
                    "density": formula,
                    "span": span,
                    "tail": tail and tail.xreplace({X: self.problem.own.t}),
                }
            rows += [row] * (name in names)
        total = None if key in _RATES else {"formula": formulas[names[-1]], "number": numbers.get(names[-1])}
        source = source.replace(self.letter, "")
        return step("errors_in_symbols", criterion=criterion, rows=rows, total=total, source=source, **rule)
