"""The generated module of a problem with three classes or more."""

import textwrap
from dataclasses import replace

import sympy as sp

from derive.analysis.multiclass.gains import gains, log_priors, simplest_criterion
from derive.analysis.multiclass.reduction import is_scalar
from derive.analysis.multiclass.rules import Rule, mean_cost
from derive.analysis.multiclass.structure import Structure
from derive.codegen import LeastIndex, ModuleWriter, render
from derive.codegen.laws import laws_source
from derive.codegen.pair import axes_in_words, described
from derive.model.costs import TOTALS, costs_of, zero_one
from derive.model.problem import ProblemRecord

CONFUSIONS = {"ml": "ml_confusion", "map": "map_confusion", "bayes": "confusion"}
"""The function that gives each criterion's confusion matrix."""
_FUNCTIONS = ("log_likelihoods", "discriminants", *CONFUSIONS.values())
MOST_LISTED = 16
_MOST_ENTRY_BY_ENTRY = 64
"""Classes of a grid whose confusion matrix is written out whole."""


def sentences(problem: ProblemRecord) -> dict[str, str]:
    """The docstrings of a module, by the name of each function or paragraph."""
    text = render("classes.txt.j2", axes=axes_in_words(problem))
    return dict(line.split(": ", 1) for line in text.splitlines())


class ClassModule:
    def __init__(self, structure: Structure) -> None:
        self.structure, self.problem = structure, structure.problem
        problem = self.problem
        self.words = words = sentences(problem)
        self.count = len(problem.hypotheses)
        labels = [f" ({label})" for label in problem.names] or [""] * self.count
        listed = [f" H{j}{labels[j]}: {described(law)}" for j, law in enumerate(problem.hypotheses[:MOST_LISTED])]
        about = ["\n".join(listed + [" ..."] * (self.count > MOST_LISTED)), words["layout"]]
        title, parameters = problem.title or words["title"], problem.decision_parameters
        self.writer = writer = ModuleWriter(title, about, parameters, problem.assumptions, problem.integers, _FUNCTIONS)
        self.x = writer.observation(problem)
        self.names = ", ".join(writer.names)
        self.passed = ", ".join(writer.passed())
        self.numeric = [name for name in TOTALS if simplest_criterion(problem, name) not in structure.rules]

    def source(self) -> str:
        self._decisions()
        for criterion in TOTALS:
            self._confusion(criterion)
        self._mean("error", "map")
        self._mean("risk", "bayes")
        self._error_bounds()
        self.writer.add(self._private())
        return self.writer.source()

    def _function(self, title: str, arguments: list[str], body: str) -> None:
        returns = {"decide": "Index", "error": "Real", "risk": "Real"}.get(title, "Array")
        self.writer.function(title, arguments, body, summary=self.words[title], returns=returns)

    def _decisions(self) -> None:
        problem, found, writer, words = self.problem, self.structure.discriminants, self.writer, self.words
        if found is None:
            self._function("log_likelihoods", ["x"], f"return _scores(x, {self.names})")
            prior = f" + np.log(_priors({self.names}))"
            self._function("discriminants", ["x"], f"return log_likelihoods(x, {self.passed}){prior}")
        else:
            scores = [g + prior for g, prior in zip(found.centred, log_priors(problem), strict=True)]
            writer.formula("log_likelihoods", list(found.centred), self.x, summary=words["log_likelihoods"])
            writer.formula("discriminants", scores, self.x, summary=words["discriminants"])
        self._function("posterior", ["x"], f"return normalised(discriminants(x, {self.passed}))")
        rewards = gains(problem.costs)
        if found and rewards and all(reward.is_positive for reward in rewards):
            risks = (-(score + sp.log(reward)) for score, reward in zip(scores, rewards, strict=True))
            writer.formula("decide", LeastIndex(*risks), self.x, summary=words["decide"])
        else:
            self._function(
                "decide", ["x"], f"return best_action(discriminants(x, {self.passed}), _costs({self.names}))"
            )

    def _confusion(self, criterion: str) -> None:
        title, same = CONFUSIONS[criterion], simplest_criterion(self.problem, criterion)
        if same != criterion:
            self._function(title, [], f"return {CONFUSIONS[same]}({self.passed})")
        elif (rule := self.structure.rules.get(criterion)) is None:
            self._function(title, [], f'return _integrated("{criterion}", {self.names})[..., 0, :, :]')
        elif len(rule.partitions) > 1 and self.count > _MOST_ENTRY_BY_ENTRY:
            self._function(title, [], self._product_over_axes(rule))
        else:
            self.writer.formula(title, [list(row) for row in rule.confusion], summary=self.words[title])

    def _product_over_axes(self, rule: Rule) -> str:
        """The body that gives a grid's confusion matrix from the small one of each axis."""
        self.writer.add("from derive.numerics.posteriors import grid_confusion")
        axes = []
        for partition in rule.partitions:
            entries = ", ".join(self.writer.expression(entry) for row in partition.confusion for entry in row)
            axes.append(f"    ([{entries}], {list(partition.statistic.levels)}),\n")
        return f"return grid_confusion(\n{''.join(axes)})"

    def _mean(self, title: str, criterion: str) -> None:
        if rule := self.structure.rules.get(simplest_criterion(self.problem, criterion)):
            self.writer.formula(
                title,
                mean_cost(rule.confusion, self.problem.priors, costs_of(self.problem, criterion)),
                summary=self.words[title],
            )
            return
        table = f"_costs({self.names})" if title == "risk" else f"(1 - np.eye({self.count}))"
        lines = [
            f"weights = {table} * _priors({self.names})[..., None, :]",
            f"total = (weights * {CONFUSIONS[criterion]}({self.passed})).sum(axis=(-2, -1))",
            "return total if total.ndim else float(total)",
        ]
        self._function(title, [], "\n".join(lines))

    def _error_bounds(self) -> None:
        same = {name: simplest_criterion(self.problem, name) for name in TOTALS}
        body = render(
            "classes_bounds.py.j2",
            same=same,
            numeric=self.numeric,
            names=self.names,
            passed=self.passed,
            titles=CONFUSIONS,
        )
        self._function("error_bounds", ['criterion: str = "bayes"'], body)

    def _private(self) -> str:
        """The source of the helpers that the public functions call: the priors, the costs and the numeric laws."""
        problem, writer, line = self.problem, self.writer, self.structure.line
        sources = {}
        if self.structure.discriminants is None or (self.numeric and (line is None or is_scalar(problem))):
            sources["_laws"] = laws_source(problem, problem.hypotheses, writer.expression)
        reduced = bool(self.numeric and line and not is_scalar(problem))
        if line and reduced:
            sources["_statistic_laws"] = laws_source(
                replace(problem, samples=None, index=None), line.laws, writer.expression
            )
        if orthogonal := "ml" in self.numeric and self.structure.orthogonal:
            sources["_orthogonal_laws"] = laws_source(
                replace(problem, samples=None), orthogonal.laws, writer.expression
            )
        return render(
            "classes.py.j2",
            orthogonal=bool(orthogonal),
            names=writer.names,
            scalars=[name for name, axes in zip(writer.names, writer.parameters.axes, strict=True) if not axes],
            axes=(self.x.axes, *writer.parameters.axes),
            count=self.count,
            priors=[writer.expression(prior) for prior in problem.priors],
            costs=None
            if problem.costs == zero_one(self.count)
            else [[*map(writer.expression, row)] for row in problem.costs],
            laws={title: (imports, textwrap.indent(body, "    ")) for title, (imports, body) in sources.items()},
            scores=self.structure.discriminants is None,
            integrated=bool(self.numeric) and ("_statistic_laws" if reduced else "_laws"),
            scalar=reduced or is_scalar(problem),
        )
