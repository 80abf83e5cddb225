"""Two hypotheses with unknown parameters: the estimates under each, the ratio, and its reduction to a statistic."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import sympy as sp

from derive.algebra import NoClosedForm
from derive.analysis.base import Analysis, Compared
from derive.analysis.composite.carriers import with_carrier_pinned
from derive.analysis.composite.cells import cells_of
from derive.analysis.composite.formulas import formulas_of, ratio_of
from derive.analysis.composite.gamma_pivots import gamma_pivot
from derive.analysis.composite.gaussian_pivots import gaussian_pivot
from derive.analysis.composite.hypotheses import Hypotheses
from derive.analysis.composite.identifying import refuse_unidentified
from derive.analysis.composite.module import composite_source
from derive.analysis.composite.null_laws import null_law
from derive.analysis.composite.numeric import CompositeTest
from derive.analysis.composite.pivots import T
from derive.analysis.composite.reduction import Reduction, reduced
from derive.analysis.composite.spaces import Face, conjunctions, focus_of, refuse_overlap
from derive.analysis.composite.sufficient_pivots import sufficient_pivot
from derive.analysis.composite.usual import is_tabled
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Formulas, Numbers
from derive.model.steps import Section
from derive.model.symbols import X
from derive.verification.composite import verify_composite


class CompositeAnalysis(Analysis[CompositeTest]):
    def __init__(self, problem: ProblemRecord, pivots: bool) -> None:
        self.hypotheses = hypotheses = Hypotheses(with_carrier_pinned(problem))
        super().__init__(hypotheses.problem)
        self.names, self.model, self.adopted = hypotheses.names, hypotheses.model, hypotheses.adopted
        self.unknowns = hypotheses.unknowns
        refuse_unidentified(hypotheses)
        self.cells = cells_of(hypotheses) if self.model.cells else None
        listed = self.model.choices or hypotheses.onsets
        self.focus = None if listed else focus_of(self.model, self.problem.assumptions, hypotheses.facts)
        if self.focus and hypotheses.stated.has_model:
            refuse_overlap(self.focus, hypotheses.facts)
        self.maxima = (self.cells.null, ()) if self.cells else hypotheses.maxima
        self.reduction = self._reduction() if pivots and self.model.has_model and not listed else None
        self.problem = self._lettered(self.problem)
        self.null_law = None if self.reduction else null_law(hypotheses)
        self.side = self.reduction.side or 1 if self.reduction else 1
        how = (
            {"simulated": "seeded simulation", "": "out of reach"}.get(self.null_law.method, "numeric")
            if self.null_law
            else ""
        )
        self.method["llr"] = (
            "numeric maximisation" if any(one.searched for found in self.maxima for one in found) else "closed form"
        )
        self.method["law of the statistic"] = how or (
            "closed form" if self.is_one_sided else "exact, solved numerically"
        )
        self.formulas  # noqa: B018  (They belong within the budget.)

    @property
    def is_one_sided(self) -> bool:
        """Whether the test is a threshold on the usual statistic, which is then `statistic`, and not on L itself."""
        return bool(self.reduction and self.reduction.side)

    @property
    def has_unequal_tails(self) -> bool:
        """Whether the test is two-sided on a statistic whose law is not symmetric."""
        found = self.reduction
        return bool(found and not found.side and self.equalities and not found.folded and not found.pivot.barred)

    @cached_property
    def equalities(self) -> list[sp.Rel]:
        """H0's relations, if it only sets things equal and H1 is everything else."""
        null, other = map(conjunctions, self.model.conditions)
        plain = len(null) == 1 and other == [[]] and all(isinstance(relation, sp.Eq) for relation in null[0])
        return null[0] if plain else []

    def _lettered(self, problem: ProblemRecord) -> ProblemRecord:
        """Statisticians call a normal statistic Z, a ratio of variances F and one count X, if the letter is free."""
        law: Any = self.reduction and self.reduction.edges and self.reduction.pivot.law(self.reduction.edges[0])
        letter = {"Normal": "Z", "F": "F"}.get(law.family.name) if is_tabled(law) else None
        usual = "statistics" if self.hypotheses.stated.has_model else ""
        taken = {*problem.taken_names, *problem.notation.values(), *(one.name.upper() for one in self.model.samples)}
        if self.reduction and self.reduction.statistic == X and "X" not in map(str, problem.symbols):
            letter, taken = "X", taken - {"X"}
        if not letter or problem.notation.get("preset", usual) != "statistics" or {letter, "T"} & taken:
            return problem
        return (
            problem
            if {"T", "statistic"} & {*problem.notation}
            else replace(problem, notation={**problem.notation, "T": letter})
        )

    def _reduction(self) -> Reduction | None:
        hypotheses, focus = self.hypotheses, self.focus
        full = hypotheses.maximum(Face({}), 1)
        free = {*(full.projection.design.polar if full.projection else ())}
        if any(
            not bound.free_symbols & set(self.unknowns) <= {focus and focus.quantity, *free}
            for bound in hypotheses.bounds
        ):
            return None
        whole = bool(self.equalities) and all(
            hypotheses.span(one).lo in (0, -sp.oo) and hypotheses.span(one).hi == sp.oo for one in free
        )
        whole = whole and all(bound.has(*free) for bound in hypotheses.bounds)
        attempts = [partial(gaussian_pivot, full, self.maxima[0][0] if whole else None, focus)]
        attempts += [partial(way, full, focus) for way in (gamma_pivot, sufficient_pivot) if focus]
        # A signal with no energy would leave its gain unidentified, which is refused.
        facts = hypotheses.facts
        for energy in full.projection.energies if full.projection else ():
            facts = facts.given(energy > 0) if energy.has(sp.Sum) and facts.sign(energy) is None else facts
        for attempt in attempts:
            with suppress(NoClosedForm):
                if pivot := attempt(self.unknowns):
                    return reduced(pivot, None if pivot.structure == "gaussian_subspace" else focus, facts)
        return None

    @cached_property
    def ratio(self) -> sp.Expr | None:
        """L in the reduction's statistic, or else in the estimates, if it has a closed form."""
        if self.cells:
            (null, *others) = self.cells.null
            return None if others or null.searched else self.cells.llr.xreplace(null.estimates)
        return self.reduction.llr if self.reduction else self.ratio_in_estimates

    @cached_property
    def ratio_in_estimates(self) -> sp.Expr | None:
        """Beside a reduction, only a short one is worth showing."""
        if not self.reduction:
            return ratio_of(self.maxima)
        found = ratio_of(self.maxima) if self.equalities and not self.reduction.pivot.lattice else None
        squares = self.reduction.pivot.structure.startswith("gaussian")
        return None if found is None or found.has(sp.Piecewise) or found.has(sp.Sum) and not squares else found

    def compared(self, values: Values) -> Compared:
        return Compared(self.in_names()[0] if self.is_one_sided else None, self.side)

    def in_names(self) -> tuple[sp.Expr | None, sp.Expr | None]:
        """The usual statistic, and L in it, both in the names of the estimates."""
        if not self.reduction:
            return None, self.ratio
        return self.reduction.statistic, self.reduction.llr.xreplace({T: self.problem.own.statistic})

    @cached_property
    def formulas(self) -> Formulas:
        return formulas_of(self)

    @cached_property
    def true_values(self) -> list[sp.Symbol]:
        """The unknowns on which the power depends."""
        if self.reduction:
            return [one for one in self.unknowns if one in self.names.rests_on(self.reduction.pivot.truth)]
        return self.hypotheses.of(1)

    @property
    def has_power(self) -> bool:
        """Against any probabilities of the cells, there is no one alternative."""
        return not self.cells and (self.null_law is None or bool(self.null_law.method))

    def with_problem(self, problem: ProblemRecord) -> "CompositeAnalysis | None":
        """Lists of data are part of the model, but summaries are not."""
        if problem.composite != self.problem.composite:
            return None
        twin = copy(self)
        twin.problem, twin._tests = self._lettered(problem), {}
        return twin

    def python(self) -> str:
        return composite_source(self)

    def verify(self) -> str:
        simulated = self.null_law is not None and self.null_law.method in ("simulated", "")
        problem = replace(self.problem, implied=(*self.problem.implied, *self.adopted))
        shown = dict(self.formulas)
        if self.reduction and self.ratio_in_estimates is not None:
            shown["llr in the estimates"] = self.names.written_out(self.ratio_in_estimates)
        return verify_composite(problem, shown, self.module, sizes=not simulated and not self.cells)

    def evaluate(self, values: Values) -> CompositeTest | None:
        return None if self.problem.missing(values) else CompositeTest(self, values)

    def sections(self, values: Values, numbers: Numbers) -> Iterable[Section]:
        from derive.analysis.composite.working import derivation

        return derivation(self)

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, Any]:
        from derive.analysis.composite.figures import CompositeFigures

        return CompositeFigures(self, values, numbers)


ROUTES = [partial(CompositeAnalysis, pivots=pivots) for pivots in (True, False)]
