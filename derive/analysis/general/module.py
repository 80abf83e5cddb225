"""The generated module of a test between two Gaussian vectors of any dimension."""

import textwrap
from collections.abc import Mapping
from typing import Any

import sympy as sp

from derive.codegen import ModuleWriter
from derive.codegen.laws import laws_source
from derive.codegen.pair import WORDS, axes_in_words, described
from derive.codegen.signature import fresh
from derive.model.problem import ProblemRecord
from derive.parsing import to_text

_SIZES = "The dimension is that of the vectors and matrices, which lie along their own last axes."


def pair_source(problem: ProblemRecord, formulas: Mapping[str, sp.Basic], linear: bool) -> str:
    """With one covariance the statistic is w'x, and otherwise it is L."""
    own = problem.own
    words = {title: text.format(t=own.t, gamma=own.gamma) for title, text in WORDS.items()}
    listed = "\n".join(f" H{place}: {described(law)}" for place, law in enumerate(problem.hypotheses))
    about = [listed, words["test"] + axes_in_words(problem), _SIZES]
    writer = ModuleWriter(
        problem.title or words["title"], about, problem.parameters, problem.assumptions, problem.integers, ["llr"]
    )
    taken = {*writer.names, *writer.parameters.keywords}
    t, gamma, level, prior, data = (fresh(word, taken) for word in (own.t.name, own.gamma.name, "pfa", "prior", "data"))
    names, axes = ", ".join(writer.names), (1 + (problem.samples is not None), *writer.parameters.axes)
    imports, body = laws_source(problem, problem.hypotheses, writer.expression)
    test = "LinearTest(laws)" if linear else "Ratio(laws, gaussian_ratio)"
    writer.add(
        _HELPERS.format(
            imports="\n".join([*imports, _IMPORTS[linear]]),
            typed=", ".join(f"{name}: Any" for name in writer.names),
            body=textwrap.indent(body, "    "),
            test=test,
            axes=axes[1:],
        )
    )

    def call(method: str, argument: str = "") -> str:
        return f'_evaluated("{method}", {argument or None}, {axes[0] * (argument == "x")}, {names})'

    def define(title: str, arguments: list[str], value: str, **options: Any) -> None:
        formula = f" It is {to_text(formulas[title])}." if title in formulas and title != "direction" else ""
        writer.function(title, arguments, f"return {value}", summary=words[title] + formula, **options)

    define("llr", ["x"], call("llr", "x"))
    define("statistic", ["x"], call("statistic" if linear else "llr", "x"))
    if len(problem.costs) == 2:
        define("decide", ["x", gamma], f"_decided({call('llr', 'x')}, {gamma})", returns="Any")
    else:
        rows = [
            [writer.expression(cost * p) for cost, p in zip(row, problem.priors, strict=True)] for row in problem.costs
        ]
        scores = f"special.log_expit(np.multiply.outer({call('llr', 'x')}, [-1, 1]))"
        writer.add("from derive.numerics.actions import best_action")
        body = f"return best_action({scores}, np.array([{', '.join('[' + ', '.join(row) + ']' for row in rows)}]))"
        writer.function(
            "decide", ["x"], body, summary=words["choose"], returns="Any", parameters=problem.decision_parameters
        )
    define("posterior", ["x", prior], f"special.expit({call('llr', 'x')} + special.logit({prior}))")
    define("direction", [], "1", returns="int")
    define("bayes_gamma", ["prior", "costs: ArrayLike | None = None"], "least_risk_gamma(prior, costs)", parameters=[])
    for title, argument in (("threshold", gamma), ("llr_of_statistic", t)):
        define(title, [argument], call(title, argument) if linear else f"{argument} + 0.0")
    rates = ("pfa", "pd", "pmiss", *("pfa_error", "pd_error") * (not linear))
    for title, argument in (*((rate, t) for rate in rates), ("threshold_for", level), ("roc", level)):
        define(title, [argument], call(title, argument))
    define("auc", [], call("auc"))
    define("error_bound", [], call("error"))
    return writer.source()


_IMPORTS = {
    True: "from derive.numerics.discriminant import LinearTest",
    False: "from derive.numerics.gaussians import gaussian_ratio\nfrom derive.numerics.ratio import Ratio",
}
_HELPERS = '''
{imports}
from derive.numerics.criteria import least_risk_gamma
from derive.numerics.settings import per_setting, remembered


def _test({typed}) -> Any:
{body}
    return {test}


def _evaluated(method: str, argument: Any, axes: int, *parameters: Any) -> Any:
    """A method of the test, for each setting of the parameters in turn."""

    def at(data: Any, *setting: Any) -> Any:
        function = getattr(remembered(_test, *setting), method)
        return function() if argument is None else function(data)

    found = np.asarray(per_setting(at, (axes, *{axes}), 0.0 if argument is None else argument, *parameters))
    return found if found.ndim else float(found)


def _decided(ratio: Any, gamma: Any) -> Any:
    if np.isnan(ratio).any() or np.isnan(gamma).any():
        raise ValueError("data or a threshold that is NaN cannot be decided")
    found = np.greater_equal(ratio, gamma - np.nan_to_num(1e-12 * (1 + abs(gamma)), posinf=0))
    return found if found.ndim else bool(found)
'''
