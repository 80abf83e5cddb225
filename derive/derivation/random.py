"""A test with random parameters, as the ordinary test of a sufficient statistic whose laws are averaged over them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import sympy as sp

from derive.algebra import Facts, NoClosedForm
from derive.algebra.failure import MayVanish
from derive.derivation import derive, derive_numerically, derive_ratio
from derive.derivation.averaging import Averaging, weights, within_ranges
from derive.derivation.cases import facts_of, relation_of
from derive.derivation.laws import simplified
from derive.derivation.pieces import density
from derive.derivation.recognising import squared_normals
from derive.derivation.sufficient import Sufficient, of_complex, of_direction, of_quadratures, of_samples
from derive.errors import Unsupported
from derive.model.complex_parts import parts, squared_size
from derive.model.derivation import FORMULAS, Derivation, RatioTest, Reduced, Span
from derive.model.distributions import ComplexNormal, Compound, Distribution, Draw, GaussianVector, Integrated
from derive.model.problem import ProblemRecord, put_values
from derive.model.random import unpacked
from derive.model.special import Probability
from derive.model.steps import Section, step
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, DRAWN, X, parameter, sequence

ZERO, ONE = sp.S.Zero, sp.S.One
_BEYOND = (
    "random: these parameters could not be integrated out. Beyond the closed forms, one continuous parameter in each "
    "hypothesis is integrated numerically, where the data or a statistic of them are scalars."
)


class Reduction:
    """The data brought down to a statistic, step by step, with its laws given the parameters that are still in them."""

    def __init__(self, problem: ProblemRecord, adopted: tuple[sp.Basic, ...], closed: bool) -> None:
        self.problem, self.adopted = problem, adopted
        self.known, facts = facts_of(problem, adopted)
        self.averaging = Averaging(facts, closed)
        self.laws, self.once, self.each = map(list, zip(*map(unpacked, self.known.hypotheses), strict=True))
        self.samples, self.itself = self.known.samples, COMPLEX_X if self.laws[0].complex else X
        self.statistic: tuple[sp.Expr, ...] = (self.itself,)
        self.sums: dict[sp.Symbol, sp.Expr] = {}
        self.names: list[sp.Expr] = []
        """What the working calls the statistic's components."""
        self.letter = "x"
        self._letters = iter(word for word in (*"yzuvw", "xi", "zeta", "upsilon") if word not in problem.taken_names)
        self.shared = False
        """Whether no statistic was found, so that the samples stay tied by a parameter."""
        if self.samples is not None:
            self.averaging.name = DATA[problem.own.index]
        if any(draw.spans for draw in problem.draws) and len(set(problem.priors)) > 1 and "priors" not in problem.given:
            self.averaging.steps.append(step("random_priors", priors=problem.priors))
        self.laws = [simplified(law, self.facts) for law in self.laws]
        if self.samples is not None:
            self._average(self.each)
            if any(self.once):
                self._gather()
        if not self.shared:
            self._average(self.once)

    @property
    def facts(self) -> Facts:
        return within_ranges([draw for own in (*self.once, *self.each) for draw in own], self.averaging.facts)

    def _for_each(
        self, change: Callable[[Distribution, Sequence[Draw]], tuple[Distribution, list[Draw]]], draws: list[list[Draw]]
    ) -> None:
        for place in (0, 1):
            self.averaging.hypothesis = place
            self.laws[place], draws[place] = change(self.laws[place], draws[place])

    def _average(self, draws: list[list[Draw]]) -> None:
        averaging = self.averaging
        self._for_each(lambda law, own: averaging.by_structure(*averaging.in_quadrature(law, own)), draws)
        plain = self.statistic == (self.itself,) and not any(
            law.mean == 0 for law in self.laws[1:] if isinstance(law, ComplexNormal) and any(self.once)
        )
        if self.laws[0].complex and (any(draws) or not plain):
            self._from_complex(draws)
        elif self.samples is None:
            self._from_vector(draws)
        outer = averaging.facts
        averaging.facts = self.facts
        self._for_each(lambda law, own: (averaging.law(law, own), []), draws)
        averaging.facts = outer

    def _from_complex(self, draws: list[list[Draw]]) -> None:
        if found := of_complex(self.laws, draws, self.facts):
            for size in (size for size in found.positive if self.facts.signs(size) > {1, -1}):
                self.adopted += (sp.Ne(size, 0),)
                self.averaging.facts = self.averaging.facts.given(sp.Ne(size, 0))

            def of(z: Sequence[sp.Expr]) -> tuple[sp.Expr]:
                if len(z := parts(z[0]) if len(z) == 1 and z[0].has(sp.Sum) else z) > 1:
                    return (z[0] ** 2 + z[1] ** 2 if found.reason == "phase" else z[0],)
                return (sp.Abs(z[0], evaluate=False) ** 2 if found.reason == "phase" else sp.re(z[0], evaluate=False),)

            first = COMPLEX_X if self.samples is None else COMPLEX_DATA[self.problem.own.index]
            self._take(replace(found, statistic=of(self.names or [first])), of(self.statistic))
        elif len(self.statistic) > 1:
            raise NoClosedForm("the average over a part of the phases")

    def _from_vector(self, draws: list[list[Draw]]) -> None:
        if found := of_quadratures(self.laws, draws, self.facts) or of_direction(self.laws, draws, self.facts):
            shown, whole = (
                sp.Tuple(*found.statistic).xreplace({DATA[place]: part for place, part in enumerate(parts)})
                for parts in (self.names, self.statistic if self.names else ())
            )
            self._take(replace(found, statistic=tuple(shown)), tuple(whole))

    def _take(self, shown: Sufficient, statistic: tuple[sp.Expr, ...]) -> None:
        """Go over to a statistic. `shown` has it in terms of the one before."""
        self.statistic, self.laws, self.letter = statistic, list(shown.laws), next(self._letters, "chi")
        self.names = [
            parameter(f"{self.letter}_{place}")
            if len(statistic) > 1
            else parameter(self.letter, real=not shown.laws[0].complex)
            for place in range(len(statistic))
        ]
        if self.samples is not None:
            self.names = [sequence(self.letter)[self.problem.own.index]]
        self.averaging.name = self.names[0] if len(statistic) == 1 else sp.Tuple(*self.names)
        self.averaging.steps.append(
            step("random_statistic", found=shown, names=self.names, each=self.samples is not None)
        )
        if shown.products:
            self.averaging.steps.append(step("orthogonal_waveforms", found=shown, names=self.names))

    def _gather(self) -> None:
        """From samples that share parameters to one statistic of them all."""
        self._for_each(self.averaging.by_size, self.once)
        before = list(self.laws), [*map(list, self.once)], len(self.averaging.steps)
        self._for_each(self.averaging.in_quadrature, self.once)
        found = of_samples(self.laws, [*self.once[0], *self.once[1]], self.known, self.facts)
        if found is None or isinstance(found.laws[0], GaussianVector) and not self._can_be_averaged(found):
            self.laws, self.once = before[:2]
            del self.averaging.steps[before[2] :]
            return self._leave_shared()
        for quantity in found.positive:
            if self.facts.sign(quantity) != 1:
                self.adopted += (relation_of(quantity.xreplace(found.sums), sp.Gt),)
                self.averaging.facts = self.averaging.facts.given(quantity > 0)
        index = self.problem.own.index
        single = self.statistic[0].xreplace({X: DATA[index], COMPLEX_X: COMPLEX_DATA[index]})
        inner = {DATA[index]: single} if self.statistic != (self.itself,) else {}
        self.sums, self.samples = found.sums, None
        shown = tuple(part.xreplace(dict.fromkeys(inner, *self.names)) for part in found.statistic)
        return self._take(replace(found, statistic=shown), tuple(part.xreplace(inner) for part in found.statistic))

    def _can_be_averaged(self, found: Sufficient) -> bool:
        trial = Averaging(self.facts)
        left = (trial.by_structure(law, own)[1] for law, own in zip(found.laws, self.once, strict=True))
        return not any(left) or of_quadratures(found.laws, self.once, self.facts) is not None

    def _leave_shared(self) -> None:
        for place, (law, own) in enumerate(zip(self.laws, self.once, strict=True)):
            single, (lo, hi) = _density(law, self.facts)
            prior = weights(own[0], self.facts) if own else (ONE, [(ONE, ZERO, ONE)])
            if len(own) > 1 or prior is None or len(prior[1]) > 1:
                raise NoClosedForm("the average over several shared parameters")
            ends = [bound for end, bound in ((lo, lo <= X), (hi, hi >= X)) if not end.is_infinite]
            single = sp.Piecewise((single, sp.And(*ends)), (0, True)) if (lo, hi) != self._hull(place) else single
            mass, *limits = prior[1][0]
            joint = single.xreplace({draw.symbol: DRAWN for draw in own})
            self.laws[place] = Integrated(joint, tuple(limits), -sp.oo, sp.oo, weight=prior[0] / mass)
        self.shared = True
        self.averaging.steps.append(step("random_shared", draws=[draw for own in self.once for draw in own]))

    def _hull(self, place: int) -> tuple[sp.Expr, sp.Expr]:
        return (-sp.oo, sp.oo) if self.statistic == (self.itself,) else (ZERO, sp.oo)

    def ordinary(self) -> ProblemRecord:
        """The problem of the statistic. The sums over the signal are parameters of it."""
        problem, values = self.problem, self.problem.values
        sums = {name.name: put_values(value, values) for name, value in self.sums.items()}
        positive = [fact for fact in self.averaging.facts.assumptions if self.sums and fact.has(*self.sums)]
        return replace(
            problem,
            hypotheses=tuple(self.laws),
            samples=self.samples,
            parameters=(*problem.parameters, *self.sums),
            assume=(*problem.assume, *positive, *(fact for fact in self.adopted if not fact.has(sp.Sum))),
            values={**values, **{name: value for name, value in sums.items() if value.is_number}},
        )

    def lifted(self, case: RatioTest) -> RatioTest:
        """The test of the statistic, as one of the data."""
        index, z = self.problem.own.index, self.statistic
        if z == (self.itself,) and not self.shared:
            return replace(case, sections=(Section("random", tuple(self.averaging.steps)), *case.sections))
        data: Mapping[sp.Basic, sp.Expr] = {DATA[place]: part for place, part in enumerate(z)}
        if self.samples is not None:
            data = {DATA[index]: z[0].xreplace({X: DATA[index], COMPLEX_X: COMPLEX_DATA[index]})}
        elif len(z) == 1:
            data = {COMPLEX_X if self.laws[0].complex else X: z[0]}
        changes = {**self.sums, **data}

        def put(formula: sp.Basic | None) -> sp.Basic | None:
            return None if formula is None else formula.xreplace(changes)

        def span(ends: Span) -> Span:
            return Span(*(end.xreplace(self.sums) for end in ends))

        formulas = {name: put(getattr(case, name)) for name in (*FORMULAS, "llr_of_statistic")}
        sections = [Section("random", tuple(self.averaging.steps))]
        if not self.shared:
            about = replace(
                self.ordinary(), notation={"x": self.letter if len(self.letter) == 1 else f"\\{self.letter}"}
            )
            sections = [Section("random", (*self.averaging.steps, step("random_renamed", name=self.averaging.name)))]
            for one in case.sections:
                sections.append(replace(one, about=about, when=tuple(map(put, one.when))))
                if one.name == "threshold" and not case.statistic_is_llr:
                    back = step("random_in_data", statistic=formulas["statistic"], unnamed=case.statistic == X)
                    sections.append(Section("", (back,), sections[-1].when))
        return replace(
            case,
            **formulas,  # type: ignore[arg-type]
            hypotheses=self.problem.hypotheses,
            when=tuple(condition.xreplace(self.sums) for condition in case.when),
            span=span(case.span),
            levels=span(case.levels),
            flats=tuple(map(span, case.flats)),
            outcomes=(),
            laws=tuple(law.replaced(self.sums) for law in case.laws),
            sections=tuple(sections),
            reduced=Reduced(z, tuple(law.replaced(self.sums) for law in case.hypotheses), self.samples),
        )


def _density(law: Distribution, facts: Facts) -> tuple[sp.Expr, Span]:
    if isinstance(law, ComplexNormal):
        return sp.exp(-squared_size(COMPLEX_X - law.mean) / law.variance) / (sp.pi * law.variance), Span(-sp.oo, sp.oo)
    if (found := density(law, facts)) is None:
        raise NoClosedForm("the density of one sample")
    return found


def reduction_of(problem: ProblemRecord, closed: bool) -> Reduction:
    """If waves are orthogonal only at the given frequency and length, the test holds for those."""
    found = _attempt(problem, (), closed)
    # A teacher's question is about its own carrier, whose quadratures are meant to be orthogonal.
    if found is None or found.shared or len(found.sums) > 1 and problem.words:
        waves = [
            wave for law in problem.hypotheses for part in law.expressions() for wave in part.atoms(sp.sin, sp.cos)
        ]
        names = sp.Tuple(*waves, problem.samples).atoms(sp.Symbol) if waves and problem.samples is not None else ()
        given = [name for name in sp.ordered(names) if name in problem.parameters and name.name in problem.values]
        pinned = tuple(sp.Eq(name, problem.values[name.name]) for name in given)
        if pinned and (special := _attempt(problem, pinned, closed)) and not special.shared:
            return special
    if found is None:
        raise Unsupported(_BEYOND)
    return found


def _attempt(problem: ProblemRecord, adopted: tuple[sp.Basic, ...], closed: bool) -> Reduction | None:
    for _ in range(4):
        try:
            return Reduction(problem, adopted, closed)
        except MayVanish as failure:
            adopted += (relation_of(failure.quantity, sp.Gt),)
        except NoClosedForm:
            break
    return None


def derive_random(problem: ProblemRecord, way: Callable[[ProblemRecord], Derivation]) -> Derivation:
    """`way` derives the test of the statistic."""
    reduction = reduction_of(problem, closed=way is not derive_numerically)
    law = reduction.laws[0]
    oblique = isinstance(law, GaussianVector) and not sp.Matrix(law.covariance).is_diagonal()
    # To rank a table of tail probabilities exactly takes seconds, and its formula would be no shorter.
    if (
        way is derive
        and law.discrete
        and any(part.has(Probability) for one in reduction.laws for part in one.expressions())
    ):
        way = derive_ratio
    found = (derive_numerically if reduction.shared or oblique else way)(reduction.ordinary())
    adopted = (*reduction.adopted, *(fact.xreplace(reduction.sums) for fact in found.adopted))
    return Derivation(problem, tuple(map(reduction.lifted, found.cases)), tuple(dict.fromkeys(adopted)))


def sample_by_sample(problem: ProblemRecord, facts: Facts) -> tuple[ProblemRecord, dict[sp.Basic, sp.Expr]]:
    """For a given rule: the problem with what is drawn anew for each sample averaged out, and what its data stand for.

    Complex data that the rule sees only the sizes of become their squared sizes. Raises NoClosedForm.
    """
    laws, once, each = map(list, zip(*map(unpacked, problem.hypotheses), strict=True))
    once, each = (each, once) if problem.samples is None else (once, each)
    facts, rule, back = within_ranges([*once[0], *once[1], *each[0], *each[1]], facts), problem.rule, {}
    averaging = Averaging(facts)
    laws, each = map(list, zip(*map(averaging.by_structure, laws, each), strict=True))
    entries = [
        one for one in rule.atoms(sp.Indexed, sp.Symbol) if one == COMPLEX_X or getattr(one, "base", 0) == COMPLEX_DATA
    ]
    real = {one: DATA[one.indices] if one.is_Indexed else X for one in entries}
    squared = rule.xreplace({sp.Abs(one): sp.sqrt(other) for one, other in real.items()})
    if any(each) and all(isinstance(law, ComplexNormal) for law in laws) and not squared.has(COMPLEX_X, COMPLEX_DATA):
        laws = [squared_normals(2 * ONE, squared_size(law.mean), law.variance / 2, facts) for law in laws]
        rule, back = squared, {other: sp.Abs(one) ** 2 for one, other in real.items()}
    laws = [averaging.law(law, own) for law, own in zip(laws, each, strict=True)]
    hypotheses = tuple(Compound(law, tuple(own)) if own else law for law, own in zip(laws, once, strict=True))
    return replace(problem, hypotheses=hypotheses, rule=rule), back
