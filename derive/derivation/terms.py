"""L as `scale * statistic + offset`: the shape in which the ratios of independent observations add up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, factored, log_of, neat, terms_in
from derive.algebra.forms import common_factor
from derive.algebra.limits import INFINITIES
from derive.algebra.splitting import KINKED
from derive.derivation.cases import solution_of
from derive.derivation.laws import as_table, closed_sum, simplified, summed, total
from derive.derivation.line import Cell
from derive.derivation.recognising import law_of
from derive.derivation.scalar import note_densities, scalar_ratio
from derive.derivation.tables import outcomes_of, table_rows
from derive.derivation.work import Work
from derive.model.aggregates import FiniteSum
from derive.model.distributions import Affine, Distribution, Mass, Multinomial, Named, Table
from derive.model.families import BERNOULLI, BINOMIAL
from derive.model.measured import clears_to_long_integers
from derive.model.symbols import X

ZERO, ONE = sp.S.Zero, sp.S.One


@dataclass(frozen=True)
class Term:
    scale: sp.Expr
    statistic: sp.Expr
    offset: sp.Expr
    laws: tuple[Distribution, ...] = ()
    """The statistic's law under each hypothesis, if both are standard ones."""
    reason: str = "sum"
    """Why the statistic has those laws."""
    cells: tuple[Cell, ...] = ()
    """Those of a scalar observation."""

    @property
    def llr(self) -> sp.Expr:
        return self.scale * self.statistic + self.offset

    @property
    def is_llr(self) -> bool:
        """Whether nothing simpler than L itself was found."""
        return self.scale == 1 and self.offset == 0 and not self.laws

    def on(self, data: dict[sp.Basic, sp.Basic]) -> "Term":
        return replace(self, statistic=self.statistic.xreplace(data))


def _both(laws: Sequence[Distribution | None]) -> tuple[Distribution, ...]:
    found = tuple(law for law in laws if law is not None)
    return found if len(found) == len(laws) else ()


def _tabled(tables: list[Table], work: Work) -> Term:
    facts = work.facts
    if work.problem.samples is not None and _is_symbolic(tables):
        return _counted(tables, work)
    outcomes = outcomes_of(table_rows(tables), facts)
    work.note("ratio", "outcome_table", outcomes=outcomes)
    events = [sp.Or(*(sp.Eq(X, point) for point in outcome.points)) for outcome in outcomes]
    return _stepped([(event, *outcome[1:]) for event, outcome in zip(events, outcomes, strict=True)])


def scalar_term(laws: Sequence[Distribution], work: Work, **which: object) -> Term:
    """The term of one real observation, with the working noted."""
    facts = work.facts
    tables = [table for law in laws if (table := as_table(law))]
    if len(tables) == 2 and any(
        isinstance(law, Table) or isinstance(law, Mass) and law.formula.has(*KINKED) for law in laws
    ):
        note_densities(laws, work, **which)
        return _tabled(tables, work)
    cells, llr = scalar_ratio(laws, work, **which)
    live = [cell for cell in cells if cell.llr is not None]
    if llr.has(sp.Piecewise):
        if not llr.has(*INFINITIES) and all(cell.is_flat and cell.laws[0].upper is not None for cell in live):
            return _stepped(_flat_events(live, facts))
        return Term(ONE, llr, ZERO, cells=tuple(cells))
    term = _linear(llr, work)
    return replace(
        term, laws=() if term.is_llr and llr != X else _both([law_of(term.statistic, law, facts) for law in laws])
    )


def _is_symbolic(tables: Sequence[Table]) -> bool:
    """Whether they share their outcomes, with three ratios or more in several parameters, and so in no order."""
    rows = table_rows(tables)
    if any(0 in row[1:] for row in rows):
        return False
    ratios = {factored(mass1 / mass0) for _, mass0, mass1 in rows}
    return len(ratios) > 2 and len(sp.Tuple(*ratios).free_symbols) > 1


def _counted(tables: Sequence[Table], work: Work) -> Term:
    """Each sample adds the log ratio of its outcome. A mass that became 1 less the others gets its name back."""
    equalities = (solution_of(fact) for fact in work.problem.assumptions if isinstance(fact, sp.Eq))
    names = {value: name for solved in equalities for name, value in solved.items() if value.is_Add}
    pairs = zip(tables[0].entries, tables[1].entries, strict=True)
    levels = {point: sp.log(names.get(top, top) / names.get(bottom, bottom)) for (point, bottom), (_, top) in pairs}
    work.note("ratio", "counted_outcomes", levels=levels)
    *rows, last = ((level, sp.Eq(X, point)) for point, level in levels.items())
    return Term(ONE, sp.Piecewise(*rows, (last[0], True)), ZERO)


Event = tuple[sp.Basic, sp.Expr, sp.Expr, sp.Expr]
"""A condition on x, its chance under each hypothesis, and the value of L there."""


def _flat_events(cells: Sequence[Cell], facts: Facts) -> list[Event]:
    masses = [[law.tail_at(1, cell.lo, facts) - law.tail_at(1, cell.hi, facts) for law in cell.laws] for cell in cells]
    outcomes = outcomes_of([((sp.Integer(place),), mass0, mass1) for place, (mass0, mass1) in enumerate(masses)], facts)
    within = [
        sp.And(cell.lo <= X if cell is not cells[0] else True, cell.hi > X if cell is not cells[-1] else True)
        for cell in cells
    ]
    return [(sp.Or(*(within[place] for place in outcome.points)), *outcome[1:]) for outcome in outcomes]


def _stepped(events: Sequence[Event]) -> Term:
    """A ratio with few values. With two, the statistic counts the samples that fall on the higher one."""
    if len(events) != 2 or any(event[3] in INFINITIES for event in events):
        rows = [(level, event) for event, *_, level in events]
        return Term(ONE, sp.Piecewise(*rows[:-1], (rows[-1][0], True)), ZERO)
    if {event[0] for event in events} == {sp.Eq(X, 0), sp.Eq(X, 1)}:
        events, counted = sorted(events, key=lambda event: event[0] == sp.Eq(X, 0)), X
    else:
        counted = sp.Piecewise((1, events[0][0]), (0, True))
    (_, *chances, high), (*_, low) = events
    return Term(high - low, counted, low, tuple(Named(BERNOULLI, (chance,)) for chance in chances))


def _linear(llr: sp.Expr, work: Work) -> Term:
    terms = terms_in(work.facts.tidy(llr), X)
    offset = terms.pop(ONE, ZERO)
    for shifted in [term for term in terms if isinstance(term, sp.exp)]:
        shift, moving = sp.expand_mul(shifted.exp).as_independent(X, as_Add=True)
        if shift != 0 and sp.exp(moving) in terms:
            terms[sp.exp(moving)] += sp.exp(shift) * terms.pop(shifted)
    if not terms:
        return Term(ZERO, X, offset)
    for kernel, linear in terms.items():
        if len(terms) == 2 and (square := terms.get(kernel**2)) is not None and not square.has(work.own.index):
            work.facts.settled_sign(square)
            centre = work.neat(-linear / (2 * square))
            return Term(compact(square), (kernel - centre) ** 2, offset - square * centre**2)
    weights = list(terms.values())
    ratios = [ONE, *(factored(weight / weights[0]) for weight in weights[1:])]
    if not all(ratio.is_Rational for ratio in ratios):
        return Term(ONE, llr, ZERO)
    unit = sp.gcd_list(ratios) * (len(terms) > 1 and work.facts.sign(weights[0]) or 1)
    if clears_to_long_integers(ratios, unit):
        unit = sp.sign(unit)
    statistic = sp.Add(*(ratio / unit * term for ratio, term in zip(ratios, terms, strict=True)))
    return Term(compact(weights[0] * unit), work.neat(statistic) if len(terms) > 1 else statistic, offset)


def multinomial_term(laws: Sequence[Multinomial], counts: Sequence[sp.Expr], work: Work) -> Term:
    """Each count times its cell's log ratio. With only two ratios, the count in the cells of one is binomial."""
    if any(0 in law.probabilities for law in laws):
        raise NoClosedForm("a ratio that is infinite on some cells")
    cells: dict[sp.Expr, list[int]] = {}
    for place, (share0, share1) in enumerate(zip(*(law.probabilities for law in laws), strict=True)):
        cells.setdefault(factored(share1 / share0), []).append(place)
    levels = [work.neat(log_of(ratio, work.facts)) for ratio in cells]
    totals = [sp.Add(*(counts[place] for place in places)) for places in cells.values()]
    llr, trials = sp.Add(*map(sp.Mul, levels, totals)), laws[0].trials
    work.note("densities", "multinomial_masses", trials=trials, cells=len(counts))
    work.note("ratio", "multinomial_ratio", result=llr)
    if len(cells) != 2:
        return Term(ONE, llr, ZERO)
    chances = (compact(sp.Add(*(law.probabilities[place] for place in list(cells.values())[0]))) for law in laws)
    parts = tuple(Named(BINOMIAL, (trials, chance)) for chance in chances)
    return Term(levels[0] - levels[1], totals[0], trials * levels[1], parts, "cells")


def rescaled(term: Term, scale: sp.Expr, facts: Facts) -> Term:
    """The same term, with all of its own scale but `scale` moved into the statistic."""
    weight = neat(compact(term.scale / scale), facts)
    laws = tuple(simplified(Affine(law, weight, ZERO), facts) for law in term.laws)
    return replace(term, scale=scale, statistic=weight * term.statistic, laws=laws)


def added(terms: Sequence[Term], facts: Facts) -> Term:
    """The term of several independent components."""
    offset = sp.Add(*(term.offset for term in terms))
    terms = [term for term in terms if term.scale != 0]
    if not terms or any(term.is_llr for term in terms):
        return Term(ONE, sp.Add(*(term.scale * term.statistic for term in terms), offset), ZERO)
    scale = common_factor([term.scale for term in terms])
    first, *others = (rescaled(term, scale, facts) for term in terms)
    laws = first.laws
    for term in others:
        laws = _both([closed_sum(a, b, facts) for a, b in zip(laws, term.laws, strict=False)])
    return Term(scale, sp.Add(first.statistic, *(term.statistic for term in others)), offset, laws)


def over_samples(term: Term, count: sp.Expr, work: Work) -> Term:
    """The term of `count` independent samples, from that of the sample with the problem's index."""
    index, facts = work.own.index, work.facts
    if term.scale.has(index):
        steady, moving = compact(term.scale).as_independent(index, as_Add=False)
        term = rescaled(term, steady * moving.primitive()[0], facts)
    if term.laws:
        work.note("errors", "term_law", term=term.statistic, laws=term.laws)
    laws = _both([summed(law, index, count, facts) for law in term.laws])
    statistic = FiniteSum(term.statistic, (index, 0, count - 1)) if term.statistic != 0 else ZERO
    return Term(term.scale, statistic, total(term.offset, index, count, facts), _by_difference(laws, term, count, work))


def _by_difference(laws: tuple[Distribution, ...], term: Term, count: sp.Expr, work: Work) -> tuple[Distribution, ...]:
    """H1's sums as H0's plus the sum of the differences, so that the deflection shows as one sum."""
    named = [law for law in (*laws, *term.laws) if isinstance(law, Named)]
    if len(named) < 4 or len({law.family for law in named}) > 1:
        return laws
    arguments = (
        sum0 + total(compact(one1 - one0), work.own.index, count, work.facts) if sum0.has(FiniteSum) else sum1
        for sum0, sum1, one0, one1 in zip(*(law.arguments for law in named), strict=True)
    )
    return laws[0], replace(named[1], arguments=tuple(arguments))
