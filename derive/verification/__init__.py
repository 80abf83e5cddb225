"""The independent check that every result passes before anyone sees it.

It starts again from the hypotheses as the user stated them, and shares no mathematics with the derivation or the
numeric route. Every comparison is with a range that allows for the check's own error, so that a right answer passes.
"""

from functools import partial
from types import ModuleType

from derive.evaluation.settings import drawn_values, meets, too_many_samples
from derive.model.derivation import Derivation, RatioTest
from derive.model.results import Formulas
from derive.verification.classes import verify_classes
from derive.verification.pair import PairCheck
from derive.verification.trial import Coverage, Trial, run

__all__ = ["verify", "verify_classes"]


def verify(derivation: Derivation, formulas: Formulas, module: ModuleType) -> str:
    """Compare the module and the joined formulas with the raw laws in each case, and say what was checked."""
    problem, coverage = derivation.problem, Coverage()
    given = not problem.missing(problem.values)
    if given and too_many_samples(problem, problem.values):
        given, coverage.gaps["the given values (too many samples to simulate)"] = False, None

    def check(case: RatioTest, everything: bool, trial: Trial) -> None:
        PairCheck(trial, case, formulas, module, everything).run()

    own = next((case for case in derivation.cases if given and meets(problem, case.when, problem.values)), None)
    # The given values come last, so that their reference is still at hand when the numbers are checked.
    for case in derivation.cases if problem.parameters else ():
        if case is own and case.llr is None:
            continue
        count = 2 if problem.samples is not None or len(derivation.cases) == 1 else 1
        settings = list(drawn_values(problem, (*derivation.adopted, *case.when), count, symbols=problem.parameters))
        if not settings and case is not own:
            coverage.gaps[f"the case {' and '.join(map(str, case.when)) or 'assumed'} (no values were found)"] = None
        for place, values in enumerate(settings):
            run(partial(check, case, own is None and place == 0), problem, values, coverage)
    if own is not None:
        run(partial(check, own, True), problem, problem.values, coverage)
    return coverage.summary()
