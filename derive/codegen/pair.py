"""The module of a test between two hypotheses."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import sympy as sp

from derive.codegen.arguments import Argument, not_nan
from derive.codegen.cases import CaseNodes
from derive.codegen.choices import of_case
from derive.codegen.design import add_design_functions
from derive.codegen.functions import Branch
from derive.codegen.laws import numeric_source, reduced_source
from derive.codegen.names import fresh
from derive.codegen.nodes import ONE, TRUE, ZERO, Node, joined, name, number, text
from derive.codegen.printer import ArrayPrinter
from derive.codegen.writer import ModuleWriter, shown
from derive.model.derivation import Derivation, RatioTest
from derive.model.distributions import Distribution
from derive.model.problem import ProblemRecord
from derive.parsing import to_text

_CALLED = ("llr", "statistic", "direction", "llr_of_statistic", "threshold", "threshold_for", "pfa", "pd", "roc")
"""The public functions that others are built on."""
WORDS = {
    "title": "A likelihood-ratio test.",
    "test": "The test decides H1 when L(x) = ln p(x|H1)/p(x|H0) >= {gamma}, that is, when direction * T(x) >= "
    "direction * {t}.",
    "llr": "The log-likelihood ratio.",
    "statistic": "The statistic that the test compares with its threshold.",
    "decide": "True for H1: where L(x) >= {gamma}, ties within rounding included.",
    "choose": "The index of the action of least risk; of those that tie, the first.",
    "posterior": "P(H1 | x), where `prior` is P(H1).",
    "threshold": "The threshold on the statistic that matches {gamma}, the threshold on the log-likelihood ratio.",
    "direction": "+1 if a statistic at or above its threshold decides H1, and -1 if one at or below it does.",
    "threshold_for": "The most powerful threshold whose false-alarm rate does not exceed `pfa`. Compare "
    "`statistic(x)` with it.",
    "bayes_gamma": "The {gamma} of least risk. `prior` is P(H1); `costs[i][j]` is for deciding i when j is true, 0-1 "
    "if absent.",
    "pfa": "The probability of a false alarm: of deciding H1 at this threshold when H0 is true.",
    "pd": "The probability of detection: of deciding H1 at this threshold when H1 is true.",
    "pmiss": "The probability of a miss, 1 - P_D, with the digits of a small one kept.",
    "roc": "The best P_D at this false-alarm rate, with a tie in L broken by the statistic or else by a coin.",
    "auc": "The area under the ROC.",
    "llr_of_statistic": "The log-likelihood ratio at a value of the statistic that lies within its range.",
    "error_bound": "The estimated relative error of a probability that is found numerically, short of the far tails; "
    "0 where there are formulas.",
    "pfa_error": "The estimated absolute error of P_FA at this threshold.",
    "pd_error": "The estimated absolute error of P_D, and of the probability of a miss, at this threshold.",
}


def module_source(derivation: Derivation) -> str:
    """The source of a standalone module that evaluates the derivation's test."""
    return _PairModule(derivation).source()


def described(law: Distribution) -> str:
    """The hypothesis in the problem language, unless that is too long to read."""
    if isinstance(law.dimension, int) and law.dimension > 6:
        return f"a vector of {law.dimension} components"
    return textwrap.shorten(to_text(law), 400, placeholder=" ...")


def axes_in_words(problem: ProblemRecord) -> str:
    """A sentence on how x is laid out, after a space; nothing for one number."""
    samples, components = problem.samples is not None, bool(problem.hypotheses and problem.hypotheses[0].dimension)
    if samples and components:
        return " Samples lie along the axis before the last of x, and components along the last."
    return f" {'Samples' if samples else 'Components'} lie along the last axis of x." * (samples or components)


class _PairModule:
    def __init__(self, derivation: Derivation) -> None:
        self.problem = problem = derivation.problem
        self.derivation = derivation
        self.own = own = problem.own
        self.words = {title: words.format(t=own.t, gamma=own.gamma) for title, words in WORDS.items()}
        labels = [f" ({label})" for label in problem.names] or ["", ""]
        hypotheses = [f" H{place}{labels[place]}: {described(law)}" for place, law in enumerate(problem.hypotheses)]
        about = ["\n".join(hypotheses), self.words["test"] + axes_in_words(problem)]
        title = problem.title or self.words["title"]
        self.writer = writer = ModuleWriter(
            title, about, problem.parameters, derivation.assumptions, problem.integers, _CALLED
        )
        taken = {*writer.names, *writer.parameters.keywords}
        self.x = writer.observation(problem, derivation.cases[0].hypotheses if len(derivation.cases) == 1 else ())
        self.t, self.gamma = (Argument(symbol, fresh(symbol.name, taken)) for symbol in (own.t, own.gamma))
        self.level = Argument(own.pfa, fresh("pfa", taken), sp.And(own.pfa >= 0, own.pfa <= 1))
        prior = sp.Dummy("prior", real=True)
        self.prior = Argument(prior, fresh("prior", taken), sp.And(prior >= 0, prior <= 1))
        lower = writer.lowering(self.x)
        self.laws: dict[tuple[Distribution, ...], str] = {}
        self.cases = [
            CaseNodes(case, derivation, writer, lower, partial(self._numeric, case)) for case in derivation.cases
        ]
        self.conditions = [joined("and", [of_case(holds, lower) for holds in case.when]) for case in derivation.cases]

    def source(self) -> str:
        x, t, gamma, level = self.x, self.t, self.gamma, self.level
        self._define("llr", [x], lambda case: case.llr, "L(x)")
        self._define("statistic", [x], CaseNodes.statistic, "T(x)")
        self._decide()
        self._define("posterior", [x, self.prior], self._posterior)
        self._define("threshold", [gamma], lambda case: case.threshold(name(gamma.name)), str(t.symbol))
        self._define("direction", [], lambda case: text(str(case.direction)), dtype="int")
        self._define("threshold_for", [level], lambda case: case.threshold_for(name(level.name)), str(t.symbol))
        self.writer.add("from derive.numerics.criteria import least_risk_gamma")
        arguments = ["prior", "costs=None"]
        body = "return least_risk_gamma(prior, costs)"
        self.writer.function("bayes_gamma", arguments, body, summary=self.words["bayes_gamma"], parameters=[])
        for which, left in (("pfa", str(self.own.pfa)), ("pd", "P_D"), ("pmiss", "P_M")):
            self._define(which, [t], partial(CaseNodes.rate, which=which, t=name(t.name)), left)
        self._define("roc", [level], lambda case: case.roc(name(level.name)), "P_D")
        self._define("auc", [], lambda case: case.auc(self._per_setting), "AUC")
        self._define("llr_of_statistic", [t], lambda case: case.level_with_ends(name(t.name)), "L")
        self._define("error_bound", [], lambda case: ZERO if case.case.pfa is not None else case.numeric("error"))
        for which in ("pfa_error", "pd_error") if any(case.case.pfa is None for case in self.cases) else ():
            self._define(which, [t], partial(CaseNodes.rate_error, which=which, t=name(t.name)))
        add_design_functions(self.writer, self.derivation)
        return self.writer.source()

    def _define(
        self,
        title: str,
        arguments: Sequence[Argument],
        build: Callable[[CaseNodes], Any],
        left: str = "",
        **options: Any,
    ) -> None:
        """The function whose value in each case `build` gives; `left` is what the docstring calls its formula."""
        branches = []
        lines: dict[str, list[str]] = {}
        for case, when in zip(self.cases, self.conditions, strict=True):
            built = build(case)
            branch = replace(built if isinstance(built, Branch) else Branch(built), when=when)
            branches.append(branch)
            formula = getattr(case.case, title) if left else None
            if formula is not None and (line := shown(left, formula, branch.value)):
                lines.setdefault(line, []).append(" and ".join(map(to_text, case.case.when)))
        formulas = [
            line if len(cases) == len(branches) else f"{line}, if {' or '.join(cases)}" for line, cases in lines.items()
        ]
        summary = self.words[options.pop("words", title)]
        self.writer.define(title, arguments, branches, [summary, "\n".join(formulas)], **options)

    def _decide(self) -> None:
        if len(self.problem.costs) <= 2:
            self._define("decide", [self.x, self.gamma], self._decision, dtype="bool")
            return
        weights = [
            [cost * prior for cost, prior in zip(row, self.problem.priors, strict=True)] for row in self.problem.costs
        ]
        symbols = set().union(*(weight.free_symbols for row in weights for weight in row))
        parameters = [*self.problem.parameters, *sorted(symbols - set(self.problem.parameters), key=str)]
        lower = self.writer.lowering(parameters=parameters)
        rows = [Node("tuple", *map(lower, row)) for row in weights]

        def action(case: CaseNodes) -> Node:
            return Node("least_risk_action", case.llr, *rows)

        self._define("decide", [self.x], action, dtype="int", parameters=parameters, words="choose")

    def _decision(self, case: CaseNodes) -> Branch:
        value = case.decide(name(self.gamma.name))
        # Only the numeric law knows where it has no support.
        return Branch(
            value, valid=not_nan(value.args[0]) if case.case.llr is None and case.case.statistic is None else TRUE
        )

    def _posterior(self, case: CaseNodes) -> Node:
        prior = name(self.prior.name)
        against = Node("log", (ONE - prior) / prior) - Node("label", case.llr, value="log_ratio")
        return ONE / (Node("exp", against) + number(1))

    def _per_setting(self, value: Node, data: Node = ZERO, axes: int = 0) -> Node:
        """A value that needs scalar parameters; it calls the data `data`."""
        names = self.writer.names
        function = f"lambda {', '.join([self._data, *names])}: {ArrayPrinter(self.writer.linker)(value)}"
        return Node(
            "per_setting", text(function), text(str((axes, *self.writer.parameters.axes))), data, *map(name, names)
        )

    @property
    def _data(self) -> str:
        return fresh("data", self.writer.names)

    def _numeric(self, case: RatioTest, method: str, argument: Node | None = None, data: bool = False) -> Node:
        """A call of the numeric law of the ratio."""
        hypotheses = case.reduced.laws if case.reduced else case.hypotheses or self.problem.hypotheses
        if hypotheses not in self.laws:
            self.laws[hypotheses] = title = self.writer.linker.claim("_ratio")
            imports, body = (
                reduced_source(self.problem, case.reduced, self.writer.expression)
                if case.reduced
                else numeric_source(self.problem, hypotheses, self.writer.expression)
            )
            head = f"def {title}({', '.join(f'{word}: Any' for word in self.writer.names)}) -> Any:"
            about = '"""The law of the log-likelihood ratio under each hypothesis, which is found numerically."""'
            self.writer.add("\n".join([*imports, head, textwrap.indent(f"{about}\n{body}", "    ")]))
        law = ", ".join([self.laws[hypotheses], *self.writer.names])
        call = (
            f"{self.writer.linker.helper('settings', 'remembered')}({law}).{method}({self._data if argument else ''})"
        )
        return self._per_setting(text(call), argument or ZERO, self.x.axes if data else 0)
