"""The lines that a derivation has no need of and a student does: how one law or probability leads to the next."""

import re
from contextlib import suppress
from functools import cmp_to_key
from itertools import pairwise
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded, compact, invert, line_in, neat
from derive.derivation.laws import members
from derive.derivation.pieces import density
from derive.model.derivation import RatioTest, Span
from derive.model.distributions import Distribution, SumOf
from derive.model.families import CHI_SQUARED, NORMAL
from derive.model.problem import ProblemRecord
from derive.model.steps import Step, step
from derive.model.symbols import DATA, X, parameter

_LINE = Span(-sp.oo, sp.oo)


def explained(one: Step, case: RatioTest, facts: Facts, problem: ProblemRecord) -> Step:
    """The step, with more data for its wording where there is any."""
    more = {"term_law": _change_of_variable, "statistic_law": _moments, "error_probabilities": _spreads}
    more |= dict.fromkeys(("densities", "log_ratio"), _indexed)
    more |= {"law_simplified": _convolution, "random_average": _average}
    if one.rule in more:
        with suppress(NoClosedForm), bounded():
            return Step(one.rule, {**one.data, **more[one.rule](one.data, case, facts, problem)})
    return one


def ratio_as_asked(case: RatioTest, facts: Facts) -> Step:
    """The ratio itself, and one sample's logarithm range by range, for a teacher who asks for those."""
    plain = None if case.llr is None or case.llr.has(sp.Piecewise) else _exponential(case.llr)
    rows, ratio = None, _noted(case, "log_ratio")
    with suppress(NoClosedForm), bounded():
        if ratio and not case.hypotheses[0].discrete and not _noted(case, "support_split"):
            rows = _between_kinks(ratio["result"], facts) if _noted(case, "densities")["supports"][0] == _LINE else None
    return step("ratio_as_asked", plain=plain, rows=rows)


def _between_kinks(llr: sp.Expr, facts: Facts) -> list[tuple[Span, sp.Expr]] | None:
    """The formula without its absolute values, on each range that they mark off."""
    lines = [line_in(size.args[0], X) for size in llr.atoms(sp.Abs) if size.has(X)]
    if not lines or None in lines:
        return None
    kinks = sorted({-line[1] / line[0] for line in lines if line}, key=cmp_to_key(facts.compare))
    spans = [Span(*ends) for ends in pairwise([-sp.oo, *kinks, sp.oo])]
    return [(span, neat(facts.within(X, *span).tidy(llr), facts, X)) for span in spans]


def _indexed(data: Any, case: RatioTest, facts: Facts, problem: ProblemRecord) -> dict[str, Any]:
    """A sample whose law moves with the index is written with that index."""
    moves = any(expr.has(problem.own.index) for law in case.hypotheses for expr in law.expressions())
    if not (moves and data.get("single")) or problem.hypotheses[0].dimension or problem.hypotheses[0].complex:
        return {}
    sample = DATA[problem.own.index]

    def moved(item: Any) -> Any:
        return tuple(map(moved, item)) if isinstance(item, tuple) else item and item.xreplace({X: sample})

    keys = data.keys() & {"densities", "numerator", "denominator", "result"}
    return {"x": sample, **{key: moved(data[key]) for key in keys}}


def _exponential(llr: sp.Expr) -> sp.Expr:
    """Each multiple of a logarithm as a power that is not worked out, as a product of densities would leave it."""
    powers, rest = [], sp.S.Zero
    for term in sp.Add.make_args(llr):
        factors = sp.Mul.make_args(term)
        log = next((one for one in factors if isinstance(one, sp.log)), None)
        logs: Any = next((one for one in factors if isinstance(one, sp.Sum) and isinstance(one.function, sp.log)), None)
        if log is None and logs is None:
            rest += term
            continue
        base = sp.Product(logs.function.args[0], *logs.limits) if log is None else log.args[0]
        power = term / (logs if log is None else log)
        powers.append(base if power == 1 else sp.Pow(base, power, evaluate=False))
    return sp.Mul(*powers, *[sp.exp(rest)] * (rest != 0), evaluate=False)


def _noted(case: RatioTest, rule: str) -> Any:
    return next((one.data for part in case.sections for one in part.steps if one.rule == rule), None)


def _are_normal(laws: tuple[Distribution, ...]) -> bool:
    return len(laws) == 2 and all(getattr(law, "family", None) is NORMAL for law in laws)


def _convolution(data: Any, case: RatioTest, facts: Facts, problem: ProblemRecord) -> dict[str, Any]:
    """The integral for the sum of two positive variables."""
    found = [density(part, facts) for part in data["before"].parts] if isinstance(data["before"], SumOf) else []
    plain = [one[0] for one in found if one and one[1] == (0, sp.oo) and not one[0].has(sp.Piecewise)]
    if len(found) != 2 or len(plain) != 2 or "u" in problem.taken_names:
        return {}
    u = parameter("u")
    return {"factors": (plain[0].xreplace({X: u}), plain[1].xreplace({X: X - u}))}


def _average(data: Any, case: RatioTest, facts: Facts, problem: ProblemRecord) -> dict[str, Any]:
    """The integral over a random parameter, with both densities written in."""
    draw = data["draw"]
    if data["reason"] not in ("kernel", "numeric") or draw.spans or draw.law.discrete:
        return {}
    prior = density(draw.law, facts)
    given = prior and density(data["before"], facts.within(draw.symbol, *prior[1]))
    if not prior or not given or sp.Tuple(prior[0], given[0]).has(sp.Piecewise) or given[1].hi.has(draw.symbol):
        return {}
    factors = given[0].xreplace({X: data["name"]}), prior[0].xreplace({X: draw.symbol})
    return {} if given[1].lo.has(draw.symbol) else {"factors": factors, "span": prior[1]}


def _spreads(data: Any, case: RatioTest, facts: Facts, problem: ProblemRecord) -> dict[str, Any]:
    """The statistic's means, variances and standard deviations, where it is normal."""
    laws: Any = case.hypotheses if case.statistic == X else (_noted(case, "statistic_law") or {}).get("laws", ())
    moments = [law.arguments for law in laws] if _are_normal(laws) else []
    return {
        "normal": [(mean, variance, facts.tidy(sp.sqrt(variance))) for mean, variance in moments],
        "free": "roc" not in problem.ask or "steps" in problem.ask,
    }


def _moments(data: Any, case: RatioTest, facts: Facts, problem: ProblemRecord) -> dict[str, Any]:
    """The multiples of the statistic that are chi-square, or the weight of a sample in a correlation."""
    own, term = problem.own, _noted(case, "term_law")
    scaled = [
        (compact(1 / scale) * own.statistic, *base.arguments)
        for law in data["laws"]
        for base, scale, shift in members(law)
        if base.family is CHI_SQUARED and shift == 0
    ]
    weight = term["term"] / DATA[own.index] if term and _are_normal(case.hypotheses) and not problem.draws else None
    correlates = weight is not None and weight != 1 and not weight.has(DATA)
    size, linear = problem.hypotheses[0].dimension, _noted(case, "statistic")
    listed = data["reason"] == "linear" and linear and problem.samples is None and isinstance(size, int) and size <= 4
    weights = [compact(linear["statistic"].diff(DATA[place])) for place in range(size or 0)] if listed else ()
    found = {"scaled": scaled if len(scaled) == 2 else (), "weight": weight if correlates else None, "weights": weights}
    signals = [law.arguments[0] for law in case.hypotheses] if correlates else []  # type: ignore[attr-defined]
    return found | {"signals": signals if all(one.has(sp.Indexed) for one in signals) else ()}


def _change_of_variable(data: Any, case: RatioTest, facts: Facts, problem: ProblemRecord) -> dict[str, Any]:
    """What gives the law of a function of one sample."""
    laws = _noted(case, "densities")
    if laws is None or laws["discrete"] or None in (*laws["densities"], *laws["supports"]):
        return {}
    term = data["term"].replace(lambda part: isinstance(part, sp.Indexed) and part.base.name == "x", lambda _: X)
    taken = problem.taken_names | {*problem.notation.values(), *re.findall(r"\b([yvw])(?:\b|_)", problem.words.lower())}
    # Not u: where T is taken, the whole sum is U.
    y = parameter(next(name for name in ("y", "w", "v", "y_term") if name not in taken))
    support = laws["supports"][0]
    facts = facts.within(X, *support)
    slope = facts.sign(term.diff(X)) if term.diff(X).has(X) else None
    if not slope or support != laws["supports"][1] or not (x := invert(term, X, y, facts, slope)):
        return {}
    ends = [facts.tidy(sp.limit(term, X, end, side)) for end, side in zip(support, "+-", strict=True)]
    inside = facts.within(y, *ends[::slope])
    changed = (inside.tidy(slope * x.diff(y) * density.xreplace({X: x})) for density in laws["densities"])
    return {
        "change": {
            "y": y,
            "x": x,
            "term": term,
            "densities": [neat(sp.powsimp(density), inside) for density in changed],
        }
    }
