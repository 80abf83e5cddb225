"""The tests that a search can design: the most powerful, the best with no coin, the MAP rule, and a given rule."""

from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive import limits
from derive.algebra import Facts, NoClosedForm, bounded, neat
from derive.analysis.binary.balancing import Balanced, neyman_pearson
from derive.analysis.binary.design import RuleDesign
from derive.analysis.binary.operating import Operating
from derive.analysis.binary.target import Target, with_any_count
from derive.errors import InputError, Unsupported
from derive.evaluation.digits import precisely
from derive.evaluation.settings import meets
from derive.evaluation.substitution import substituted
from derive.model.problem import Values
from derive.model.results import Conditions
from derive.numerics.ties import TIE

if TYPE_CHECKING:
    from derive.analysis.binary import PairAnalysis

_NO_RATIO = -1e300
"""A gamma that every observation passes, unless H1 cannot give it."""
_MOST_INTEGRATED = 4096
"""Of samples, where a rule's rates have no formula."""


class _OfRatioTest(Target):
    def __init__(self, analysis: "PairAnalysis", unknown: sp.Symbol | None, aim: sp.Expr, *needs: sp.Expr) -> None:
        self.analysis = analysis.searched(unknown)
        super().__init__(self.analysis.problem, unknown, aim, *needs)
        self.adopted = self.analysis.adopted
        self._tests = lru_cache(8)(
            lambda setting: Operating(self.analysis.derivation, self.analysis.module, dict(setting))
        )

    def at(self, values: Values) -> Operating:
        return self._tests(tuple(values.items()))

    def error_at(self, values: Values) -> float:
        return self.at(values).error

    def most_counts(self, values: Values) -> range:
        summed = any(case.pfa is None or case.pfa.has(sp.Sum) for case in self.analysis.cases)
        return super().most_counts(values) if summed else range(1, limits.SAMPLES + 1)


class MostPowerful(_OfRatioTest):
    """The Neyman-Pearson test randomises and could ignore a sample, so its power never falls and bisection is safe."""

    test = ""

    def __init__(self, analysis: "PairAnalysis", unknown: sp.Symbol | None, level: sp.Expr, power: sp.Expr) -> None:
        super().__init__(analysis, unknown, power, level)
        self.level = level
        self.provisos = () if (power > level) == sp.true else (power > level,)  # Guessing reaches the level.

    def level_at(self, values: Values) -> float:
        return float(precisely(self.level, values))

    def power_at(self, values: Values) -> float:
        return float(self.at(values).call("roc", self.level_at(values)))

    def reaches(self, values: Values, aim: float) -> bool:
        test, level = self.at(values), self.level_at(values)
        if aim == 1:  # Rounding makes any high power 1, but only this makes it so exactly.
            return test.at_gamma(_NO_RATIO).pfa <= level * (1 + TIE)
        if aim > 1 - 1e-6 and level > 0:
            return neyman_pearson(test, level).point.pmiss <= (1 - aim) * (1 + 1e-9)
        return test.call("roc", level) >= aim * (1 - TIE)

    def hopeless(self, values: Values, aim: float) -> str:
        test = self.at(values)
        certain = aim == 1 and test.at_gamma(_NO_RATIO).pfa == 1
        blind = self.level_at(values) == 0 and test.call("roc", 0.0) == 0
        return super().hopeless(values, aim) or "certain" * certain or "level" * blind

    def may_skip(self, values: Values, aim: float) -> bool:
        return aim > self.level_at(values) and sp.Tuple(*self.adopted).has(sp.Sum)

    def curves(self) -> list[tuple[Conditions, sp.Expr | None]]:
        def curve(roc: sp.Expr | None) -> sp.Expr | None:
            with suppress(NoClosedForm):
                return None if roc is None else substituted(roc, {self.problem.own.pfa: self.level})
            return None

        return [(case.when, curve(case.roc)) for case in self.analysis.cases]


class Unrandomised(MostPowerful):
    """The most powerful likelihood-ratio test within the level that needs no coin."""

    test, zigzags = "unrandomised.", True

    def _best(self, values: Values) -> Balanced:
        return neyman_pearson(self.at(values), self.level_at(values))

    def power_at(self, values: Values) -> float:
        return self._best(values).unrandomised.pd

    def reaches(self, values: Values, aim: float) -> bool:
        return Target.reaches(self, values, aim)

    def may_reach(self, values: Values, aim: float) -> bool:
        return super().reaches(values, aim)

    def tooth(self, values: Values) -> Any:
        return self._best(values).unrandomised.t

    def curves(self) -> list[tuple[Conditions, sp.Expr | None]]:
        return [((), None)]


class LeastError(_OfRatioTest):
    """The MAP rule, whose error more samples never raise. Its "power" is that error with a minus sign."""

    test = "map."

    def __init__(self, analysis: "PairAnalysis", unknown: sp.Symbol | None, error: sp.Expr) -> None:
        super().__init__(analysis, unknown, -error, *analysis.problem.priors)
        guesses = dict.fromkeys(error < prior for prior in self.problem.priors)  # Guessing errs by the smaller prior.
        self.provisos = tuple(sign for sign in guesses if sign != sp.true)

    def power_at(self, values: Values) -> float:
        first, second = self.problem.priors
        point = self.at(values).at_gamma(float(precisely(sp.log(first / second), values)))
        return -float(precisely(first, values) * point.pfa + precisely(second, values) * point.pmiss)

    def curves(self) -> list[tuple[Conditions, sp.Expr | None]]:
        def curve(test: Any) -> sp.Expr | None:
            priors = self.problem.priors
            rates = test.with_gamma(test.log(priors[0] / priors[1]))
            error = test.risk((rates["pfa"], rates["pmiss"]), priors) if {"pfa", "pmiss"} <= rates.keys() else None
            return None if error is None else -error

        return [(test.case.when, curve(test)) for test in self.analysis.closed_tests]


class OfGivenRule(Target):
    """The problem's rule. A free constant is set anew at each trial."""

    test = "rule."

    def __init__(self, analysis: "PairAnalysis", unknown: sp.Symbol | None, power: sp.Expr) -> None:
        problem = analysis.problem if unknown is not None else with_any_count(analysis.problem)
        super().__init__(problem, unknown, power)
        self.rule = analysis.rule if problem is analysis.problem else RuleDesign(problem)
        self.zigzags = self.rule.steps or problem.free_constant(problem.values) is None

    def is_settled(self, values: Values) -> bool:
        return super().is_settled(values) and self.rule.is_settled({**values, self.unknown.name: sp.S.One})

    def _power(self, values: Values, name: str = "pd", constant: float | None = None) -> Any:
        if not meets(self.problem, self.problem.assumptions, values):
            raise InputError("these values go against the assumptions")
        return self.rule.rates.rate(name, self.rule.completed(values, constant))

    def power_at(self, values: Values) -> float:
        return self._power(values).value

    def error_at(self, values: Values) -> float:
        power = self._power(values)
        return power.error / max(min(power.value, 1 - power.value), power.error, 1e-300)

    def may_reach(self, values: Values, aim: float) -> bool:
        """With a coin between the tests on either side of the level."""
        found = self.rule.constant(values)
        if found is None or found.jump is None:
            return self.reaches(values, aim)
        (size, over), (power, more) = (
            [self._power(values, name, end).value for end in found.jump] for name in ("pfa", "pd")
        )
        share = (float(precisely(self.problem.false_alarm, values)) - size) / (over - size)
        return max(power, power + share * (more - power)) >= aim * (1 - TIE)

    def tooth(self, values: Values) -> Any:
        found = self.rule.constant(values)
        return found.value if found else super().tooth(values)

    def scan_from(self, bound: int, values: Values) -> int:
        """A rule need not be the best, so the smooth curve itself may waver. A fixed rule on a count has none."""
        if self.problem.free_constant(values) is not None:
            return bound - 8
        return 1 if self.rule.steps else bound

    def hopeless(self, values: Values, aim: float) -> str:
        return ""

    def most_counts(self, values: Values) -> range:
        counts = super().most_counts(values)
        if self.unknown != self.problem.samples:
            return counts
        read = [entry.indices[0] for entry in self.problem.rule.atoms(sp.Indexed) if entry.indices[0].is_Integer]
        first = int(max(read, default=0)) + 1
        with suppress(InputError, Unsupported, IndexError):
            if (
                not self.error_at(self.values_at(values, values.get(self.unknown.name, first + 7)))
                and self.rule.rates.is_general
            ):
                return range(first, counts.stop)
        return range(first, _MOST_INTEGRATED + 1)

    @cached_property
    def _closed(self) -> tuple[sp.Expr | None, Conditions]:
        with suppress(NoClosedForm), bounded():
            facts = Facts(self.problem.assumptions, self.problem.integers)
            formulas, provisos, _ = self.rule.closed(facts)
            if not sp.Tuple(*provisos).has(self.unknown):
                return neat(formulas["pd"], facts), (
                    *provisos,
                    *[self.aim > formulas["pfa"]] * ("constant" in formulas),
                )
        return None, ()

    @property
    def provisos(self) -> Conditions:  # type: ignore[override]
        return tuple(sign for sign in self._closed[1] if sign != sp.true)

    def curves(self) -> list[tuple[Conditions, sp.Expr | None]]:
        return [((), self._closed[0])]
