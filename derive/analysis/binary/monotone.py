"""A monotone likelihood ratio across a whole family, which carries a test over to a one-sided null hypothesis."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded, compact, line_in
from derive.analysis.binary.uniformity import Uniformity
from derive.derivation.pieces import pieces
from derive.errors import Unsupported
from derive.evaluation.settings import drawn_values
from derive.model.aggregates import Extreme, SampleMax
from derive.model.distributions import Named
from derive.model.problem import ProblemRecord, Values, names_in
from derive.model.symbols import X, parameter

ONE_SIDED_NULL = re.compile(r"H_?\{?0\}?\s*(:|\\colon)[^$=,]*?(\\[lg]eq?(?![a-z])|[<>]=|[≤≥])")
"""As in H_0: θ ≤ 2, for which the problem's own H0 is the edge."""


class Family(NamedTuple):
    """H1's law as a family with a monotone likelihood ratio, on both sides of the value that H0 gives its parameter."""

    edge: sp.Expr
    side: int
    """On which side of the edge H1 lies."""
    pair: tuple[sp.Symbol, sp.Symbol]
    slope: sp.Expr | None
    """The statistic's coefficient in the log ratio of the second value to the first. None for an end of the support."""
    rising: bool
    logged: bool = False
    """Whether the slope is that of the statistic's logarithm."""


def monotone_family(problem: ProblemRecord, found: Uniformity) -> Family | None:
    """What the theorem of Karlin and Rubin needs, where it can be proved."""
    if found.reason != "monotone" or len(found.parameters) != 1 or len(found.cases) != 1 or found.known:
        return None
    (theta,), (case,), law = found.parameters, found.cases, problem.hypotheses[1]
    ranges = [one for one in problem.assume if isinstance(one, sp.Rel) and theta in one.args and one.rel_op[0] in "<>"]
    needs = [one > 0 for one in law.family.positive(*law.arguments)] if isinstance(law, Named) else []
    needs += [theta > 0] * (law.replaced({theta: -theta}) == law)  # A standard deviation.
    others = [fact for fact in problem.assume if not fact.has(theta)]
    name, taken = theta.name.partition("_")[0], {*map(str, problem.symbols)}
    low, high = "12" if taken.isdisjoint({f"{name}_1", f"{name}_2"}) and name not in ("p", "pi") else "ab"  # Priors.
    pair = parameter(f"{name}_{low}"), parameter(f"{name}_{high}")
    t, llr = problem.own.t, case.llr_of_statistic
    if logged := llr.has(sp.log(t)) and not llr.xreplace({sp.log(t): 1}).has(t):
        llr = llr.xreplace({sp.log(t): t})
    with suppress(NoClosedForm), bounded():
        facts = Facts([*others, *problem.implied, *needs], problem.integers)
        for fact in (one if one.lhs == theta else one.reversed for one in ranges):
            side = 1 if fact.rel_op[0] == ">" else -1
            rising = case.direction == side
            if isinstance(case.statistic, Extreme):
                if rising and _ends_at(theta, fact.rhs, case.statistic, problem, facts):
                    return Family(fact.rhs, side, pair, None, rising)
            elif (line := line_in(llr, t)) and not case.flats:
                null = all(compact(one.subs(theta, fact.rhs)) == 0 for one in line)
                if null and facts.sign(compact(line[0].diff(theta))) == (1 if rising else -1):
                    slope = sp.expand(line[0].subs(theta, pair[1]) - line[0].subs(theta, pair[0]))
                    return Family(
                        fact.rhs, side, pair, sp.factor_terms(sp.logcombine(slope, force=True)), rising, logged
                    )
    return None


def _ends_at(theta: sp.Symbol, edge: sp.Expr, extreme: Extreme, problem: ProblemRecord, facts: Facts) -> bool:
    """Whether the parameter is an end of the support and otherwise only scales the density, and H0 is at the edge."""
    laws = [pieces(law, facts) for law in problem.hypotheses]
    if any(len(parts) != 1 for parts in laws):
        return False
    null, other = ((part.lo, part.hi, part.density) for (part,) in laws)
    ends = (null[0], theta) if isinstance(extreme, SampleMax) else (theta, null[1])
    same = all(a == b.subs(theta, edge) for a, b in zip(null, other, strict=True))
    return same and other[:2] == ends and compact((other[2].diff(theta) / other[2]).diff(X)) == 0


def has_the_best_form(analysis: Any, values: Values, found: Uniformity) -> bool | None:
    """Whether the given rule is the uniformly most powerful test of its size. None where its power does not tell."""
    problem = analysis.problem
    if problem.rule is None or not found.exists or problem.rule.has(*found.parameters):
        return None
    with suppress(Unsupported):
        at = next(drawn_values(problem, analysis.adopted, symbols=problem.parameters, held=values), None)
        if at is None or names_in(problem.rule) & (at.keys() - values.keys()) or not analysis.rule.is_settled(at):
            return None
        rates, test = analysis.rule.numbers(at), analysis.at(at)
        best, own = test.power_at(rates["pfa"]), rates["pd"]
        if (gap := best.value - own.value) > 1e-6 + 10 * (best.error + own.error):
            return False
        rule, case = problem.rule, found.cases[0]
        if isinstance(rule, sp.Rel) and rule.lhs == case.statistic and "x" not in names_in(rule.rhs):
            return True if rule.rel_op[0] == "><"[case.direction < 0] and rates["pfa"].value > 0 else None
        # A strictly monotone ratio leaves a most powerful test no choice of region.
        plain = not test.flats and rates["pfa"].value + 1e-4 < best.value < 1 - 1e-4
        return True if plain and abs(gap) + best.error + own.error < 1e-9 else None
    return None
