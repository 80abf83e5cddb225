"""Random parameters as a course works them: the ratio averaged over a phase, and the envelope detector."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.algebra import Facts, compact
from derive.analysis.binary.keying import by_symmetry
from derive.derivation.averaging import is_of, is_phase
from derive.model.distributions import GaussianVector
from derive.model.families import NORMAL
from derive.model.steps import Section, Step, step

_MOST_ROWS = 3


def with_random_working(sections: Sequence[Section], page: Any) -> list[Section]:
    if not any(one.name == "random" for one in sections):
        return _with_estimator(sections, page.problem)
    if mirrored := by_symmetry(sections, page):
        return mirrored
    shown = [replace(one, steps=tuple(_shortened(one))) for one in sections]
    averaging = [one for section in shown if section.name == "random" for one in section.steps]
    phase = next((one.data for one in averaging if one.rule == "random_statistic" and one.data["found"].turned), None)
    cases = [case for case in page.analysis.cases if not case.is_blind]
    if (
        phase is None
        or phase["each"]
        or len(phase["names"]) > 1
        or len(cases) != 1
        or cases[0].statistic_is_llr
        or cases[0].direction < 0
    ):
        return shown
    square = phase["found"].statistic[0]
    if cases[0].reduced.statistic != (cases[0].statistic,):
        return shown
    return list(_by_the_envelope(shown, page.problem, square, phase["found"].turned, _sums(averaging)))


def _with_estimator(sections: Sequence[Section], problem: Any) -> list[Section]:
    """The test for a Gaussian signal in Gaussian noise, read as a correlation with the signal's estimate."""
    laws = problem.hypotheses
    if "estimat" not in problem.words.lower() or len(laws) != 2 or problem.in_matrices:
        return list(sections)
    if all(is_of(law, NORMAL) and law.arguments[0] == 0 for law in laws):
        noise, both = (law.arguments[1] for law in laws)
        gain = compact((both - noise) / both)
        added = Facts(problem.assumptions, problem.integers).signs(both - noise) <= {0, 1}
    elif all(isinstance(law, GaussianVector) and not any(law.mean) for law in laws) and problem.samples is None:
        noise, both = (sp.ImmutableMatrix(law.covariance) for law in laws)
        added = both.rows <= _MOST_ROWS and (both - noise).is_positive_semidefinite is not False
        gain = ((both - noise) * both.inv()).applyfunc(compact) if added else None
    else:
        return list(sections)
    reading = (step("estimator_correlator", gain=gain, noise=noise),) * added
    return [replace(one, steps=(*one.steps, *reading)) if one.name == "threshold" else one for one in sections]


def _sums(averaging: Sequence[Step]) -> list[sp.Symbol]:
    return [name for one in averaging if one.rule == "random_statistic" for name in one.data["found"].sums]


def _shortened(section: Section) -> Iterator[Step]:
    """Normal gains are averaged out in one step, and the ratio of a statistic is written in that statistic."""
    others: tuple[Any, ...] = ()
    for one, after in zip(section.steps, [*section.steps[1:], None], strict=False):
        if _is_gaussian(one) and after and _is_gaussian(after) and one.data["after"] == after.data["before"]:
            others += (one.data["draw"],)
        elif _is_gaussian(one):
            yield step(one.rule, **one.data, others=others)
            others = ()
        elif one.rule == "ratio_as_asked" and section.about is not None:
            ratio = next((own.data["result"] for own in section.steps if own.rule == "log_ratio"), None)
            whole = ratio is not None and section.about.samples is None and one.data["plain"] is not None
            yield step(one.rule, **{**one.data, "plain": sp.exp(ratio) if whole else None})
        else:
            yield one


def _is_gaussian(one: Step) -> bool:
    return one.rule == "random_average" and one.data["reason"] == "gaussian"


def _by_the_envelope(
    sections: Sequence[Section], problem: Any, square: sp.Expr, turned: Any, sums: Any
) -> Iterator[Section]:
    """`square` is the squared size of a complex statistic, whose mean is 0 under H0 and is `turned` under H1."""
    power, variance = turned
    facts = Facts(problem.assumptions, problem.integers).given(*(name > 0 for name in sums))
    if isinstance(square, sp.Add):
        first, second = sorted((term.base for term in square.args), key=str)
        y = first + sp.I * second
    else:
        y = square.base.args[0]
    size, amplitude = sp.sqrt(square) if square.is_Add else square.base, facts.tidy(sp.sqrt(power))
    bessel = sp.besseli(0, 2 * amplitude / variance * size, evaluate=False)
    data = {"y": y, "size": size, "amplitude": amplitude, "variance": variance}
    phase = next(draw.symbol for draw in problem.draws if not draw.law.complex and is_phase(draw))
    ratio = sp.Mul(sp.exp(-power / variance, evaluate=False), bessel, evaluate=False)
    for section in sections:
        if section.name == "random":
            kept = (one for one in section.steps if one.rule != "random_renamed" and not _is_of_phase(one))
            yield replace(section, steps=tuple(kept))
        elif section.name == "ratio":
            yield Section("ratio", (step("phase_average", phase=phase, ratio=ratio, gives=("llr",), **data),))
        elif section.name == "threshold":
            test = next((one.data for one in section.steps if one.rule == "test"), {})
            equation = None if test.get("free") else test.get("equation")
            shown = step("envelope_test", statistic=square, equation=equation, gives=("statistic",), **data)
            yield Section("threshold", (shown,))
        elif section.about is not None and section.name != "densities":
            yield from [Section("", (step("envelope_laws", **data),))] * (section.name == "errors")
            yield replace(section, about=replace(section.about, notation={"x": problem.own.statistic.name}))
        elif section.name != "densities" and not any(one.rule == "random_in_data" for one in section.steps):
            yield section


def _is_of_phase(one: Step) -> bool:
    return one.rule == "random_statistic" and bool(one.data["found"].turned)
