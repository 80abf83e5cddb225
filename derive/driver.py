"""The stages of solving, in order: derive, generate code, verify."""

from collections.abc import Callable
from contextlib import suppress
from types import ModuleType

from derive.codegen import load_module, module_source
from derive.derivation import derive, derive_numerically
from derive.errors import InputError, Unsupported, VerificationError
from derive.model.derivation import Derivation
from derive.model.problem import ProblemRecord
from derive.solutions.base import Solution
from derive.solutions.pair import PairSolution
from derive.verification import verify

Progress = Callable[[str], None]


def solve(problem: ProblemRecord, progress: Progress | None = None) -> Solution:
    """The verified solution of a problem. `progress` is told the name of each stage as it starts."""
    if not isinstance(problem, ProblemRecord):
        raise InputError("solve takes a problem: make one with derive.Problem(..) or derive.load(path).")
    report = progress or (lambda stage: None)
    report("deriving")
    if problem.topic is not None:
        from derive.topics import solve_topic

        return solve_topic(problem)
    if len(problem.hypotheses) != 2:
        from derive.solutions.classes import solve_classes

        return solve_classes(problem)
    return _solve_pair(problem, report)


def _solve_pair(problem: ProblemRecord, report: Progress) -> PairSolution:
    try:
        return _verified(derive(problem), report)
    except VerificationError as failure:
        # A formula that fails the check is never shown, but the numeric route may still pass it.
        solution = _verified(derive_numerically(problem), report)
        solution.method["withheld"] = f"The formulas failed the check and are withheld: {failure}"
        return solution


def _verified(derivation: Derivation, report: Progress) -> PairSolution:
    report("generating code")
    source = module_source(derivation)
    module = load_module(source, derivation.problem.name)
    report("verifying")
    checked = verify(derivation, module)
    solution = PairSolution(derivation, source, module, _related)
    solution.method["verification"] = checked
    # Numbers that are out of reach are refused when they are asked for, and the formulas stand without them.
    with suppress(Unsupported):
        if answers := solution.answers(derivation.problem.values):
            answers.checked  # noqa: B018
    return solution


def _related(problem: ProblemRecord) -> tuple[Derivation, ModuleType]:
    solution = _solve_pair(problem, lambda stage: None)
    return solution.derivation, solution.functions()
