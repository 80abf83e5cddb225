"""Two hypotheses with random parameters."""

from dataclasses import replace

from derive.analysis.binary import PairAnalysis
from derive.derivation import derive, derive_numerically, derive_ratio
from derive.derivation.random import derive_random
from derive.evaluation.settings import drawn_values
from derive.model.costs import TOTALS
from derive.model.derivation import Derivation
from derive.verification.random import check_priors
from derive.verification.trial import Coverage, Trial, run

_OF_THE_BEST_TEST = (*TOTALS, "minimax", "neyman_pearson", "roc", "power", "ump")


class RandomAnalysis(PairAnalysis):
    def __init__(self, derivation: Derivation) -> None:
        super().__init__(derivation)
        problem = self.problem
        within_reach = tuple(name for name in problem.ask if name not in _OF_THE_BEST_TEST)
        if self.cases[0].has_only_ratio and within_reach and "ask" not in problem.given:
            self.problem = replace(problem, ask=within_reach)

    def verify(self) -> str:
        problem, coverage = self.problem, Coverage()

        def check(trial: Trial) -> None:
            check_priors(trial)
            if self.cases[0].has_only_ratio:
                trial.module = self.module
                trial.coverage.methods[trial.reference.method] = trial.coverage.results["llr"] = None

        given = [] if problem.missing(problem.values) else [problem.values]
        for values in given or drawn_values(problem, self.adopted, 1, symbols=problem.parameters):
            run(check, problem, values, coverage)
        return coverage.summary() if self.cases[0].has_only_ratio else super().verify()


ROUTES = [
    lambda problem, way=way: RandomAnalysis(derive_random(problem, way))
    for way in (derive, derive_ratio, derive_numerically)
]
