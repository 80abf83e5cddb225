"""Each quantity of a test in one case of its parameters, as nodes: from its formula, or by the route that is left."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, limit_at, log_of, terms_in
from derive.codegen.arguments import hull
from derive.codegen.inspection import occurrences, within_unit
from derive.codegen.names import fresh
from derive.codegen.nodes import INF, NAN, ONE, TRUE, ZERO, Node, name, number, select, text
from derive.codegen.scope import Scope
from derive.codegen.series import steadied
from derive.codegen.writer import ModuleWriter
from derive.model.derivation import Derivation, RatioTest
from derive.model.distributions import Density
from derive.model.special import Probability
from derive.model.symbols import X

_MOST_PIECES = 8
"""A ROC of more pieces than this is quicker to find from P_FA and P_D than from its formula."""


class CaseNodes:
    """`numeric(method, data, axes)` calls a method of the numeric law of the ratio."""

    def __init__(
        self,
        case: RatioTest,
        derivation: Derivation,
        writer: ModuleWriter,
        lower: Scope,
        numeric: Callable[..., Node],
    ) -> None:
        self.case, self.derivation, self.writer, self.lower, self.numeric = case, derivation, writer, lower, numeric
        self.own, self.direction = derivation.problem.own, case.direction
        self.beyond = number(self.direction * math.inf)
        self.infinite = case.statistic_is_llr or case.llr_of_statistic.has(sp.oo, -sp.oo)
        """Whether L may be infinite with positive probability."""
        discrete = derivation.problem.hypotheses[0].discrete or case.lattice
        self.ties = bool(discrete or case.flats or self.infinite)
        """Whether L may take one value with positive probability."""
        self.atoms = case.threshold_for is None and (discrete or case.statistic_is_llr)
        """Whether T may."""

    def at(self, formula: Any, symbol: sp.Symbol, value: Node, **changes: Any) -> Node:
        """The formula at this value of its argument. `changes` are to the scope in which it is lowered."""
        varying = self.lower.varying | value.names - set(self.writer.names)
        return self.lower.but({symbol: value}, varying=varying, in_branch=formula.has(sp.Piecewise), **changes)(formula)

    def breaks(self, formula: Any, symbol: sp.Symbol) -> list[Node]:
        """The values of its argument at which a formula changes."""
        found = {holds.rhs for holds in formula.atoms(sp.Rel) if holds.lhs == symbol and not holds.rhs.has(symbol)}
        return [self.lower(point) for point in sp.ordered(found) if point not in (sp.oo, -sp.oo)]

    def at_tie(self, formula: Any, symbol: sp.Symbol, value: Node, side: int, unit: float) -> Node:
        """The formula, with an argument that is within rounding of a break, on that side of it, taken to be at it."""
        if isinstance(formula, sp.Piecewise) and not any(piece.has(symbol) for piece, _ in formula.args):
            eased = Node("lowered", number(side) * value, *[number(unit)] * (unit != 1))
            return self.at(formula, symbol, number(side) * eased)
        breaks = self.breaks(formula, symbol)
        return self.at(formula, symbol, Node("snapped", value, number(unit), *breaks) if breaks else value)

    def _keywords(self) -> list[Node]:
        return [Node("keyword", node, value=keyword) for keyword, node in self.writer.parameters.packed.items()]

    def bound(self, function: str) -> Node:
        """A public function of the module, at the parameters of the call."""
        return Node("bind", text(function), *self._keywords()) if self.writer.names else text(function)

    def call(self, function: str, argument: Node) -> Node:
        return Node("call", argument, *self._keywords(), value=function)

    @cached_property
    def span(self) -> Node:
        flags = [Node("keyword", TRUE, value=flag) for flag in ["whole"] * self.case.lattice + ["ties"] * self.ties]
        return Node("Range", *map(self.lower, self.case.span), text(str(self.direction)), *flags)

    def statistic(self) -> Node:
        return (
            self.llr
            if self.case.statistic is None or self.case.statistic == self.case.llr
            else self._real(self.case.statistic)
        )

    @cached_property
    def llr(self) -> Node:
        formula = self.case.llr
        if formula is None and self.case.statistic is None:
            return self.numeric("llr", name("x"), data=True)
        if formula is None:
            return self.level(Node("label", self.statistic(), value="statistic"))
        ends = [end for law in self.case.hypotheses if isinstance(law, Density) for end in (law.lo, law.hi)]
        node = self._real(steadied(formula, ends) if ends else formula)
        if not formula.has(X) or formula.has(sp.Indexed) or occurrences(node, "x") <= 1 or formula.is_polynomial(X):
            return node
        lo, hi = hull(self.derivation.problem.hypotheses, self.lower)
        singular = _may_be_singular(formula, X)
        ends = [end if singular and end.is_number else side for end, side in ((lo, -sp.oo), (hi, sp.oo))]
        limits = [
            self._limit(formula, X, end, side) if end in (lo, hi) else NAN
            for end, side in zip(ends, (-1, 1), strict=True)
        ]
        return Node("with_ends", node, name("x"), *map(self.lower, ends), *limits) if set(limits) != {NAN} else node

    def _limit(self, formula: Any, symbol: sp.Symbol, end: sp.Expr, side: int) -> Node:
        """The limit at the left end (-1) or the right; NaN if the formula needs no help there, or it is not known."""
        if isinstance(formula, sp.Piecewise):
            formula = formula.args[0 if side < 0 else -1].expr
        if not formula.has(symbol) or formula.has(sp.Piecewise):
            return NAN
        facts = Facts((*self.derivation.assumptions, *self.case.when), self.derivation.problem.integers)
        try:
            return self.lower(end_limit(formula, symbol, end, side, facts))
        except NoClosedForm:
            return NAN

    def _real(self, formula: Any) -> Node:
        node = self.lower(formula)
        return Node("real", node) if formula.has(sp.I, sp.conjugate) else node

    def level(self, t: Node) -> Node:
        return self.at(self.case.llr_of_statistic, self.own.t, t)

    def level_with_ends(self, t: Node) -> Node:
        """L at a value of the statistic."""
        formula, symbol, node = self.case.llr_of_statistic, self.own.t, self.level(t)
        if not _may_be_singular(formula, symbol) or self.case.lattice:
            return node
        ends = self.case.span
        limits = [self._limit(formula, symbol, end, side) for end, side in zip(ends, (-1, 1), strict=True)]
        return Node("with_ends", node, t, *map(self.lower, ends), *limits) if set(limits) != {NAN} else node

    def decide(self, gamma: Node) -> Node:
        case = self.case
        # At a jump of the ratio, T and L may disagree on the one point where it jumps.
        jumps = case.llr_of_statistic.has(sp.Piecewise, sp.Max, sp.Min) or not case.llr_of_statistic.has(self.own.t)
        if case.statistic is None or case.statistic_is_llr or jumps:
            return Node(">=", Node("label", self.llr, value="log_ratio"), Node("lowered", gamma))
        statistic = Node("label", self.statistic(), value="statistic")
        if case.threshold is None:
            direct = Node(">=", self.level(statistic), Node("lowered", gamma))
            return Node("passes", self.bound("llr_of_statistic"), statistic, gamma, self.span, value=direct)
        t = Node(
            "label",
            self._to_the_ends(self.at(case.threshold, self.own.gamma, Node("lowered", gamma)), gamma),
            value="t",
        )
        return Node(">=" if self.direction > 0 else "<=", statistic, t)

    def threshold(self, gamma: Node) -> Node:
        case = self.case
        if case.threshold is None:
            return Node("root_of", self.bound("llr_of_statistic"), gamma, self.span)
        formula, symbol = case.threshold, self.own.gamma
        t = self.at_tie(formula, symbol, gamma, 1, 1.0) if self.ties else self.at(formula, symbol, gamma)
        t = self._to_the_ends(t, gamma)
        if not case.lattice:
            return t
        t = Node("label", t, value="t")
        nearest = Node("rint", t)
        return select((Node("tied", self.level(nearest), gamma), nearest), otherwise=t)

    def _to_the_ends(self, t: Node, gamma: Node) -> Node:
        """A threshold's formula, made to hold for an infinite gamma too."""
        return (
            t if set(self._threshold_ends) == {NAN} else Node("with_ends", t, gamma, -INF, INF, *self._threshold_ends)
        )

    @cached_property
    def _threshold_ends(self) -> list[Node]:
        formula, symbol = self.case.threshold, self.own.gamma
        regular = occurrences(self.at(formula, symbol, name("_")), "_") <= 1
        ends = [NAN if regular else self._limit(formula, symbol, side * sp.oo, side) for side in (-1, 1)]
        return [-self.beyond, ends[1]] if self.case.llr_of_statistic.has(-sp.oo) else ends

    def rounded(self, t: Node) -> Node:
        """The first whole number that a threshold lets through."""
        return Node("ceiling", t) if self.direction > 0 else -Node("ceiling", -t)

    def rate(self, which: str, t: Node) -> Node:
        """P_FA, P_D or the chance of a miss at a threshold."""
        case, formula, symbol = self.case, getattr(self.case, which), self.own.t
        always, never = (ZERO, ONE) if which == "pmiss" else (ONE, ZERO)
        if formula is None:
            return self._numeric_rate(which, t, always, never)
        if case.lattice:
            value = self._rate_of_count(formula, t)
        elif self.atoms:
            value = within_unit(self.at_tie(formula, symbol, t, self.direction, float(case.statistic_is_llr)))
        else:
            value = within_unit(self.at(formula, symbol, t))
        if not (case.statistic_is_llr or case.lattice) and occurrences(value, t.value) <= 1:
            return value
        finite = case.llr is not None and not case.llr.has(sp.oo, sp.Indexed)
        if case.statistic_is_llr and which != "pfa" and not finite:
            never = self._limit(formula, symbol, sp.oo, 1)  # L may be infinite under H1.
        return Node("with_ends", value, t, -INF, INF, *(always, never)[:: self.direction])

    def _rate_of_count(self, formula: Any, t: Node) -> Node:
        symbol = self.own.t
        whole = formula.xreplace({sp.ceiling(symbol): symbol, sp.floor(symbol): symbol})
        count, wholes = Node("label", self.rounded(t), value="count"), {*self.lower.wholes, symbol}
        if not formula.has(Probability, sp.Sum, sp.gamma, sp.binomial, sp.factorial):
            return within_unit(self.at(whole, symbol, count, wholes=wholes))
        word = fresh("counts", self.writer.names)
        function = Node("lambda", within_unit(self.at(whole, symbol, name(word), wholes=wholes)), value=word)
        return Node("by_count", function, count, *map(name, sorted(function.names)))

    def rate_error(self, which: str, t: Node) -> Node:
        return ZERO if self.case.pfa is not None else self._numeric_rate(which, t, ZERO, ZERO)

    def _numeric_rate(self, which: str, t: Node, always: Node, never: Node) -> Node:
        if self.case.statistic_is_llr:
            return self.numeric(which, t)
        t = self.rounded(t) if self.case.lattice else t
        start, end = map(self.lower, self.case.span[:: self.direction])
        before, after = ("<=", ">") if self.direction > 0 else (">=", "<")
        after += "=" * (end == self.beyond)
        inside = self.numeric(which, self.level(t))
        return select((Node(before, t, start), always), (Node(after, t, end), never), otherwise=inside)

    @cached_property
    def _surest(self) -> Node:
        """The most powerful threshold that gives no false alarm."""
        if self.case.statistic_is_llr:
            return INF
        if self.case.llr_of_statistic.has(sp.oo):
            return self.call("threshold", INF)
        end = self.lower(self.case.span[self.direction > 0])
        return end + number(self.direction) if self.case.lattice else self.beyond if self.ties else end

    def _usable(self, formula: Any) -> bool:
        pieces = sum(len(part.args) for part in formula.atoms(sp.Piecewise, sp.Min, sp.Max))
        sums = any(total.has(self.own.pfa) for total in formula.atoms(sp.Sum))
        return self.case.pfa is None or not (sums or (pieces > _MOST_PIECES and self.case.lattice))

    def threshold_for(self, level: Node) -> Node:
        case = self.case
        if case.threshold_for is not None:
            value = self.at(case.threshold_for, self.own.pfa, level)
            if occurrences(value, level.value) <= 1 and not _divides_by_zero(case.threshold_for, self.own.pfa, 1):
                return value
            return Node("with_ends", value, level, ZERO, ONE, self._surest, self.lower(case.span[self.direction < 0]))
        if case.pfa is None:
            t = self.threshold(Node("label", self.numeric("threshold_for", level), value="gamma"))
            return self.rounded(t) if case.lattice else t
        atoms = self.breaks(case.pfa, self.own.t) if self.atoms and not case.lattice else []
        listed = [Node("tuple", *atoms)] if atoms else []
        return Node("level_threshold", self.bound("pfa"), level, self.span, self._surest, *listed)

    def roc(self, level: Node) -> Node:
        case = self.case
        if case.roc is not None and self._usable(case.roc):
            value = within_unit(self.at(case.roc, self.own.pfa, level))
            if occurrences(value, level.value) <= 1 and not _divides_by_zero(case.roc, self.own.pfa, 1):
                return value
            first = case.roc.args[0].expr if isinstance(case.roc, sp.Piecewise) else case.roc
            start = first.xreplace({self.own.pfa: 0}) if self.infinite else sp.S.Zero
            known = not start.has(sp.nan, sp.zoo, sp.oo, -sp.oo) and not (self.infinite and case.lattice)
            return Node(
                "with_ends", value, level, ZERO, ONE, self.lower(start) if known else self.call("pd", self._surest), ONE
            )
        if case.pfa is None:
            return self.numeric("roc", level)
        if case.threshold_for is not None:
            return self.call("pd", self.call("threshold_for", level))
        return Node("randomised_power", self.bound("pfa"), self.bound("pd"), level, self.span, self._surest)

    def auc(self, per_setting: Callable[[Node], Node]) -> Node:
        case = self.case
        if case.auc is not None and not (case.lattice and case.pfa is not None and case.auc.has(sp.Sum)):
            return self.lower(case.auc)
        if case.pfa is None:
            return self.numeric("auc")
        if case.lattice:
            functions = map(self.bound, ("pfa", "pd", "roc"))
            return per_setting(Node("area_of_counts", *functions, self.span))
        return per_setting(Node("area_under", self.bound("roc")))


def _divides_by_zero(formula: sp.Expr, symbol: sp.Symbol, point: int) -> bool:
    """Floats then give an infinity that has the sign of the zero, which may not be that of the limit."""
    divisors = (power.base for power in formula.atoms(sp.Pow) if power.exp.is_integer and power.exp.is_negative)
    return any(divisor.has(symbol) and divisor.xreplace({symbol: sp.Integer(point)}) == 0 for divisor in divisors)


def _may_be_singular(formula: sp.Expr, symbol: sp.Symbol) -> bool:
    """At a finite end, it takes two factors under logarithms to give infinity minus infinity."""
    return sum(factor.has(symbol) for part in formula.atoms(sp.log) for factor in sp.Mul.make_args(part.args[0])) > 1


def end_limit(formula: Any, symbol: sp.Symbol, end: sp.Expr, side: int, facts: Facts) -> sp.Expr:
    """The limit at an end of the symbol's range. Raises NoClosedForm."""
    facts = facts.given(side * symbol > 1 if end.is_infinite else side * symbol < side * end)
    # Near enough to the end, an absolute value has its limit's sign, and a Bessel function of 0 is its first term.
    for part in formula.atoms(sp.Abs, sp.besseli):
        z = part.args[-1]
        limit = limit_at(z, symbol, end, facts)
        if isinstance(part, sp.Abs):
            formula = formula.xreplace({part: z * (facts.settled_sign(limit) or facts.settled_sign(z))})
        elif limit == 0:
            formula = formula.xreplace({part: (z / 2) ** part.order / sp.gamma(part.order + 1)})
    if not end.is_infinite:
        logs = {part: log_of(facts.tidy(part.args[0]), facts) for part in formula.atoms(sp.log) if part.has(symbol)}
        formula = sp.Add(*(term * scale for term, scale in terms_in(formula.xreplace(logs), symbol).items()))
    return limit_at(formula, symbol, end, facts)
