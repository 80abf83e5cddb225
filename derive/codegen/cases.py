"""Each quantity of a test in one case of its parameters, as nodes: from its formula, or by the route that is left."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import sympy as sp

from derive.codegen.choices import Tie
from derive.codegen.functions import Branch, occurrences
from derive.codegen.lowering import Lowering
from derive.codegen.nodes import INF, NAN, ONE, TRUE, ZERO, Node, branches_of, name, number, select, text
from derive.codegen.writer import ModuleWriter
from derive.model.derivation import RatioTest
from derive.model.problem import ProblemRecord
from derive.model.special import Probability

_MOST_PIECES = 8
"""A ROC of more pieces than this is quicker to find from P_FA and P_D than from its formula."""


class CaseNodes:
    """`numeric(method, data, axes)` calls a method of the numeric law of the ratio."""

    def __init__(
        self,
        case: RatioTest,
        problem: ProblemRecord,
        writer: ModuleWriter,
        lower: Lowering,
        numeric: Callable[..., Node],
    ) -> None:
        self.case, self.own, self.writer, self.lower, self.numeric = case, problem.own, writer, lower, numeric
        self.direction = case.direction
        self.infinite = case.statistic_is_llr or case.llr_of_statistic.has(sp.oo, -sp.oo)
        """Whether the ratio may be infinite with positive probability."""
        discrete = case.hypotheses[0].discrete if case.hypotheses else problem.hypotheses[0].discrete
        self.ties = bool(discrete or case.lattice or case.flats or case.statistic_is_llr or self.infinite)
        self.beyond = number(self.direction * math.inf)

    def at(self, formula: Any, symbol: sp.Symbol, value: Node, **changes: Any) -> Node:
        return self.lower.but(
            {symbol: value}, varying=self.lower.varying | value.names - set(self.writer.names), **changes
        )(formula)

    def bound(self, function: str) -> Node:
        """A public function of the module, at the parameters of the call."""
        pairs = zip(self.writer.parameters.keywords, self.writer.names, strict=True)
        keywords = [Node("keyword", name(word), value=keyword) for keyword, word in pairs]
        return Node("bind", text(function), *keywords) if keywords else text(function)

    @cached_property
    def span(self) -> Node:
        flags = [Node("keyword", TRUE, value=flag) for flag in ["whole"] * self.case.lattice + ["ties"] * self.ties]
        return Node("Range", *map(self.lower, self.case.span), text(str(self.direction)), *flags)

    def statistic(self) -> Node:
        if self.case.statistic is not None:
            return self._real(self.case.statistic)
        return self.llr()

    def llr(self) -> Node:
        if self.case.llr is not None:
            return self._real(self.case.llr)
        if self.case.statistic is not None:
            return self.at(self.case.llr_of_statistic, self.own.t, Node("label", self.statistic(), value="statistic"))
        return self.numeric("llr", name("x"), data=True)

    def _real(self, formula: Any) -> Node:
        node = self.lower(formula)
        return Node("real", node) if formula.has(sp.I, sp.conjugate) else node

    def level(self, t: Node) -> Node:
        return self.at(self.case.llr_of_statistic, self.own.t, t)

    def decide(self, gamma: Node) -> Node:
        case = self.case
        # At a jump of the ratio, T and L may disagree on the one point where it jumps.
        jumps = case.llr_of_statistic.has(sp.Piecewise, sp.Max, sp.Min) or not case.llr_of_statistic.has(self.own.t)
        if case.statistic is None or case.statistic_is_llr or jumps:
            return Node(">=", Node("label", self.llr(), value="log_ratio"), Node("lowered", gamma))
        statistic = Node("label", self.statistic(), value="statistic")
        if case.threshold is None:
            return Node("passes", self.bound("llr_of_statistic"), statistic, gamma, self.span)
        t = Node("label", self.at(case.threshold, self.own.gamma, Node("lowered", gamma)), value="t")
        return Node(">=" if self.direction > 0 else "<=", statistic, t)

    def threshold(self, gamma: Node) -> Node:
        case = self.case
        if case.threshold is None:
            return Node("root_of", self.bound("llr_of_statistic"), gamma, self.span)
        tie = Tie(self.own.gamma, 1, 1.0) if self.ties else None
        t = self.at(case.threshold, self.own.gamma, gamma, tie=tie, in_branch=case.threshold.has(sp.Piecewise))
        if not case.lattice:
            return t
        t = Node("label", t, value="t")
        nearest = Node("rint", t)
        return select((Node("tied", self.level(nearest), gamma), nearest), otherwise=t)

    def threshold_branch(self, gamma: Node) -> Branch:
        value = self.threshold(gamma)
        if self.case.statistic_is_llr or self.case.threshold is None:
            return Branch(value)
        always = -self.beyond if self.case.llr_of_statistic.has(-sp.oo) else NAN
        plain = self.at(self.case.threshold, self.own.gamma, gamma)
        if occurrences(plain, gamma.value) > 1:
            start, end = (self.lower(end) for end in self.case.span[:: self.direction])
            return Branch(value, ends=(-INF, INF, start if always is NAN else always, end if not self.ties else NAN))
        return Branch(value, ends=() if always is NAN else (-INF, INF, always, NAN))

    def rounded(self, t: Node) -> Node:
        """The first whole number that a threshold lets through."""
        return Node("ceiling", t) if self.direction > 0 else -Node("ceiling", -t)

    def rate(self, which: str, t: Node) -> Branch:
        """P_FA, P_D or the chance of a miss at a threshold."""
        case, formula = self.case, getattr(self.case, which)
        always, never = (ZERO, ONE) if which == "pmiss" else (ONE, ZERO)
        if formula is None:
            return Branch(self._numeric_rate(which, t, always, never))
        if case.lattice:
            value = self._rate_of_count(formula, t)
        else:
            tie = Tie(self.own.t, self.direction, float(case.statistic_is_llr)) if self._atoms else None
            value = _within_unit(self.at(formula, self.own.t, t, tie=tie, in_branch=formula.has(sp.Piecewise)))
        if not case.statistic_is_llr and occurrences(value, t.value) <= 1 and not case.lattice:
            return Branch(value)
        if case.statistic_is_llr and which != "pfa" and occurrences(_last_branch(value), t.value) == 0:
            never = NAN  # The formula knows the chance that the ratio is infinite.
        return Branch(value, ends=(-INF, INF, *(always, never)[:: self.direction]))

    @property
    def _atoms(self) -> bool:
        """Whether T may take one value with positive probability."""
        return (
            self.ties
            and self.case.threshold_for is None
            and (self.case.statistic_is_llr or not self.case.flats or self.case.hypotheses[0].discrete)
        )

    def _rate_of_count(self, formula: Any, t: Node) -> Node:
        symbol = self.own.t
        whole = formula.xreplace({sp.ceiling(symbol): symbol, sp.floor(symbol): symbol})
        count = Node("label", self.rounded(t), value="count")
        if not formula.has(Probability, sp.Sum, sp.gamma, sp.binomial, sp.factorial):
            return _within_unit(self.at(whole, symbol, count))
        word = t.value + "_" * (1 + max(map(len, self.writer.names), default=0)) * (t.value in self.writer.names)
        function = Node("lambda", _within_unit(self.at(whole, symbol, name(word))), value=word)
        return Node("by_count", function, count, *map(name, sorted(function.names)))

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
            return Node("call", INF, *self.bound("threshold").args[1:], value="threshold")
        end = self.lower(self.case.span[self.direction > 0])
        return end + number(self.direction) if self.case.lattice else self.beyond if self.ties else end

    def _usable(self, formula: Any) -> bool:
        if formula is None:
            return False
        pieces = sum(len(part.args) for part in formula.atoms(sp.Piecewise, sp.Min, sp.Max))
        sums = any(total.has(self.own.pfa) for total in formula.atoms(sp.Sum))
        return self.case.pfa is None or not (sums or (pieces > _MOST_PIECES and self.case.lattice))

    def threshold_for(self, level: Node) -> Branch:
        case = self.case
        if case.threshold_for is not None:
            value = self.at(case.threshold_for, self.own.pfa, level, in_branch=case.threshold_for.has(sp.Piecewise))
            regular = occurrences(value, level.value) <= 1
            return Branch(
                value, ends=() if regular else (ZERO, ONE, self._surest, self.lower(case.span[self.direction < 0]))
            )
        if case.pfa is None:
            t = self.threshold(self.numeric("threshold_for", level))
            return Branch(self.rounded(t) if case.lattice else t)
        atoms = [Node("tuple", *self._breaks)] if self._atoms and not case.lattice and self._breaks else []
        return Branch(Node("level_threshold", self.bound("pfa"), level, self.span, self._surest, *atoms))

    @cached_property
    def _breaks(self) -> list[Node]:
        """The values of T at which P_FA changes its formula."""
        t = self.own.t
        found = [holds.rhs for holds in self.case.pfa.atoms(sp.Rel) if holds.lhs == t and not holds.rhs.has(t)]
        return [self.lower(point) for point in sp.ordered(set(found))]

    def roc(self, level: Node) -> Branch:
        case = self.case
        if self._usable(case.roc):
            value = _within_unit(self.at(case.roc, self.own.pfa, level, in_branch=case.roc.has(sp.Piecewise)))
            if occurrences(value, level.value) <= 1:
                return Branch(value)
            at_zero = Node("call", self._surest, *self.bound("pd").args[1:], value="pd") if self.infinite else ZERO
            return Branch(value, ends=(ZERO, ONE, at_zero, ONE))
        if case.pfa is None:
            return Branch(self.numeric("roc", level))
        if case.threshold_for is not None:
            t = Node("call", level, *self.bound("threshold_for").args[1:], value="threshold_for")
            return Branch(Node("call", t, *self.bound("pd").args[1:], value="pd"))
        return Branch(Node("randomised_power", self.bound("pfa"), self.bound("pd"), level, self.span, self._surest))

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


def _last_branch(value: Node) -> Node:
    return value.args[-1] if value.op == "select" else ZERO if value.op == "step" else value


def _within_unit(node: Node) -> Node:
    """A probability, kept between 0 and 1 where rounding in a difference could take it out."""
    if node.op == "select":
        rows = ((holds, _within_unit(value)) for holds, value in branches_of(node))
        return select(*rows, otherwise=_within_unit(node.args[-1]))
    return Node("minimum", Node("maximum", node, ZERO), ONE) if _is_sum(node) and node.names else node


def _is_sum(node: Node) -> bool:
    return node.op in ("+", "-", "series") or (
        node.op in ("*", "/") and any(map(_is_sum, node.args[: 1 + (node.op == "*")]))
    )
