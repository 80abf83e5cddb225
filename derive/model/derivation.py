"""The one shape that every answer for two hypotheses takes."""

from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from derive.model.distributions import Distribution
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.steps import Section


class Span(NamedTuple):
    """An interval of the real line."""

    lo: sp.Expr
    hi: sp.Expr


class Outcome(NamedTuple):
    """A row of a finite problem's table: the values of x that share one ratio, and their total masses."""

    points: tuple[sp.Expr, ...]
    mass0: sp.Expr
    mass1: sp.Expr
    llr: sp.Expr


class Reduced(NamedTuple):
    """What is left of data with random parameters: a sufficient statistic, and its laws once they are averaged out."""

    statistic: tuple[sp.Expr, ...]
    """Its components. With `samples`, it is taken of each sample, and is written in `X` or `COMPLEX_X`."""
    laws: tuple[Distribution, ...]
    samples: sp.Expr | None = None


@dataclass(frozen=True)
class RatioTest:
    """The test `direction * T >= direction * t` in one case of the parameters' signs.

    A formula is None where there is no closed form. Each one that is given holds for every real value
    of its argument (every P_FA in [0, 1]). What is missing is computed as follows:

    - `llr`: from the log densities of `hypotheses`.
    - `threshold`: the root of `llr_of_statistic = gamma` within `span`.
    - `pfa`, `pd`, `pmiss` (all or none): from the numeric law of L, at `llr_of_statistic(t)`.
      L is then strictly monotone in T over `span`.
    - `threshold_for`, `roc`, `auc`: by inverting `pfa`, randomising on ties.
    """

    hypotheses: tuple[Distribution, ...]
    """The problem's, with shifts, scalings and sums worked out where they have a closed form."""
    llr_of_statistic: sp.Expr
    """L as a monotone function of T, written in `t`, for `t` within `span`. It may be infinite."""
    when: tuple[sp.Basic, ...] = ()
    """The conditions of this case. Cases do not overlap, and together they cover the assumptions."""
    llr: sp.Expr | None = None
    """In the observation, wherever some hypothesis has support. It may be infinite."""
    statistic: sp.Expr | None = None
    statistic_is_llr: bool = True
    direction: int = 1
    span: Span = Span(-sp.oo, sp.oo)
    """The range of T."""
    levels: Span = Span(-sp.oo, sp.oo)
    """The least and the greatest L. An end that is not known is infinite."""
    lattice: bool = False
    """Whether T is an integer. A `t` within rounding of an integer is then that integer."""
    flats: tuple[Span, ...] = ()
    """The stretches of T over which L is constant (ends included), so that different T tie in L."""
    outcomes: tuple[Outcome, ...] = ()
    """For a small finite problem, its table, from the greatest ratio down."""
    threshold: sp.Expr | None = None
    pfa: sp.Expr | None = None
    pd: sp.Expr | None = None
    pmiss: sp.Expr | None = None
    threshold_for: sp.Expr | None = None
    """In P_FA. Given only where T has no atoms."""
    roc: sp.Expr | None = None
    auc: sp.Expr | None = None
    laws: tuple[Distribution, ...] = ()
    """The law of T under each hypothesis, where it is a standard one."""
    sections: tuple[Section, ...] = ()
    reduced: Reduced | None = None
    """Where `hypotheses` have random parameters, what the numeric law of L is found from."""

    @property
    def is_blind(self) -> bool:
        """Whether the hypotheses are the same, so that the data say nothing."""
        return self.levels == (0, 0)

    @property
    def has_only_ratio(self) -> bool:
        """Whether samples share a random parameter and no statistic carries L, so that its law is out of reach."""
        return self.reduced is not None and any(getattr(law, "weight", None) for law in self.reduced.laws)

    @property
    def has_atoms(self) -> bool:
        """Whether T may take single values with positive probability. A sum of clipped terms does, on any data."""
        clipped = (
            self.pfa is None and self.statistic is not None and self.statistic.has(sp.Abs, sp.Min, sp.Max, sp.Piecewise)
        )
        return self.threshold_for is None and (self.statistic_is_llr or self.hypotheses[0].discrete or clipped)

    @property
    def breaks_ties(self) -> bool:
        """Whether L has flats over a continuous T, so that a threshold inside a flat does the work of a coin."""
        return bool(self.flats) and not (self.lattice or self.hypotheses[0].discrete)


FORMULAS = ("llr", "statistic", "threshold", "pfa", "pd", "pmiss", "threshold_for", "roc", "auc")


@dataclass(frozen=True)
class Derivation:
    """The likelihood-ratio test of a problem with two hypotheses."""

    problem: ProblemRecord
    cases: tuple[RatioTest, ...]
    adopted: tuple[sp.Basic, ...] = ()
    """Assumptions that the derivation added, such as the case that the values fall in."""

    @property
    def assumptions(self) -> tuple[sp.Basic, ...]:
        return self.problem.assumptions + self.adopted

    def case_at(self, values: Values) -> RatioTest | None:
        """The case that these values fall in, or None if they do not settle it."""
        for case in self.cases:
            if all(put_values(condition, values) == sp.true for condition in case.when):
                return case
        return None
