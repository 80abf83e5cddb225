"""From a claim to its verdict: choose the settings, look for a counter-example, and try a proof."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

import sympy as sp

from derive.algebra import Facts, NoClosedForm
from derive.checking.beyond import settings_beyond
from derive.checking.claims import Claim, refuse_unknown_names
from derive.checking.judging import agrees, hint
from derive.checking.proving import proves
from derive.checking.regions import rule_trials
from derive.checking.settings import Setting, own_setting, settings
from derive.checking.trials import RATES, Trial, densities, trials
from derive.checking.verdicts import Verdict
from derive.derivation.laws import simplified
from derive.derivation.pieces import density
from derive.errors import InputError, Unsupported
from derive.evaluation.calling import refusing
from derive.evaluation.settings import meets
from derive.model.derivation import RatioTest
from derive.model.problem import names_in
from derive.model.symbols import X
from derive.parsing import to_text
from derive.parsing.messages import suggestion
from derive.solution import Solution

_OF_DATA = ("llr", "statistic")
_OF_LEVEL = ("roc", "threshold_for")
_CRITERIA = ("ml", "map", "bayes", "minimax", "neyman_pearson")
_MOST_SHOWN = 8


class Examiner:
    def __init__(self, solution: Solution, statistic: sp.Expr | None, of_a_part: bool = False) -> None:
        self.of_a_part = of_a_part
        self.solution, self.problem, self.statistic = solution, solution.problem, statistic
        self.derivation = getattr(solution.analysis, "derivation", None)
        if statistic is not None and (self.derivation is None or not statistic.has(X, sp.Symbol("x", complex=True))):
            raise InputError("statistic: give a function of x, for a test between two hypotheses")
        if self.problem.topic is not None:
            raise Unsupported("claims can be checked for hypotheses and cost tables, but not for the other topics")
        self._within = cache(self._settings_under)
        self._beyond = cache(lambda provisos: list(settings_beyond(solution, provisos)))

    def verdict(self, claim: Claim) -> Verdict:
        provisos = self.solution.answers.provisos(claim.name)
        everywhere = self._within(provisos)
        self._refuse_unknown(claim.name, [own_setting(self.solution) or one for one in everywhere[:1]])
        formula, argument = self._right_formula(claim), self._argument(claim)
        extra = formula.atoms(sp.Symbol) if formula is not None and not claim.is_rule else set()
        refuse_unknown_names(claim, {*self.problem.symbols, *extra, *argument, self.problem.own.index})
        own = own_setting(self.solution) if self.problem.symbols and self._is_in_numbers(claim) else None
        with refusing():
            tried = [own] if own else [*everywhere, *self._beyond(provisos)]
            found = [one for setting in tried for one in self._trials(claim, setting)]
        if wrong := next((trial for trial in found if not agrees(claim, trial)), None):
            right, example = self._expected(claim, wrong.setting), _described(claim, wrong)
            advice = hint(claim, found) or ""
            return Verdict(claim.text, False, points=len(found), counterexample=example, expected=right, hint=advice)
        proved, scope = self._proof(claim, None if self._restates(claim) else formula, provisos, own)
        if not (found or proved):
            raise Unsupported(f"claim: no values were found at which to try {claim.name}. Give some in [values].")
        return Verdict(claim.text, True, proved, len(found), scope)

    def _is_in_numbers(self, claim: Claim) -> bool:
        """A plain number can only be meant for the given values, and so can a part's rule that has no parameter."""
        if claim.is_rule and self.of_a_part:
            return not names_in(claim.formula) - {"x", str(self.problem.samples)}
        return not self._argument(claim) and claim.formula.is_number

    def _proof(
        self, claim: Claim, formula: sp.Basic | None, provisos: tuple[sp.Basic, ...], own: Setting | None
    ) -> tuple[bool, str]:
        """Whether algebra shows the claim to be the formula, at `own` or else everywhere; and the verdict's scope."""
        if own:
            provable = formula is not None and meets(self.problem, provisos, own.values)
            return provable and proves(claim, formula, self.problem, (), None, own.values), "at the given values"
        proved = formula is not None and all(self._proves(claim, formula, provisos, case) for case in self._cases())
        return proved, self._scope(claim, formula if proved else None, provisos)

    def _expected(self, claim: Claim, setting: Setting) -> str:
        """The right formula at a counter-example, with the case that it is limited to."""
        solution = setting.solution
        formula = Examiner(solution, self.statistic)._right_formula(claim)
        holds = meets(self.problem, solution.answers.provisos(claim.name), setting.values)
        if formula is None or self._restates(claim) or not holds:
            return ""
        adopted = solution.analysis.adopted
        return to_text(formula) + (f", where {to_text(sp.And(*adopted))}" if adopted else "")

    def _scope(self, claim: Claim, proved: sp.Basic | None, provisos: tuple[sp.Basic, ...]) -> str:
        """What a pass is limited to. `proved` is the formula that the claim was shown to equal, if it was."""
        conditions = sp.And(*provisos)
        limits = [to_text(conditions)] if conditions != sp.true else []
        left_out = [case for case in self.derivation.cases if case not in self._cases()] if self.derivation else []
        if not all(proved is not None and self._proves(claim, proved, provisos, case) for case in left_out):
            limits.append("the hypotheses differ")
        return f"where {' and '.join(limits)}" if limits else ""

    def _cases(self) -> Sequence[RatioTest | None]:
        """A formula need not cover the borderline at which the hypotheses are the same."""
        if self.derivation is None:
            return [None]
        return [case for case in self.derivation.cases if not case.is_blind] or self.derivation.cases

    def _conditions(self, case: RatioTest | None, provisos: Sequence[sp.Basic]) -> tuple[sp.Basic, ...]:
        return (*self.solution.analysis.adopted, *(case.when if case else ()), *provisos)

    def _settings_under(self, provisos: tuple[sp.Basic, ...]) -> list[Setting]:
        return list(settings(self.solution, [self._conditions(case, provisos) for case in self._cases()]))

    def _refuse_unknown(self, name: str, everywhere: Sequence[Setting]) -> None:
        known = [f"h{place}" for place in range(len(self.problem.hypotheses))]
        if self.derivation is not None:
            known += [*_OF_DATA, "direction", "threshold", *RATES, *_OF_LEVEL, "auc", "rule"]
            known += [f"{criterion}.rule" for criterion in _CRITERIA]
        if self.problem.composite and "glrt" not in self.solution.findings(self.problem.values):
            known += [*_OF_DATA, *RATES, *_OF_LEVEL] if self.solution.analysis.has_power else ["pfa", "threshold_for"]
        if name not in known and self.solution.answers.formula(name) is None:
            known += [*self.solution.answers.formulas(), *(key for one in everywhere[:1] for key in one.numbers)]
            if name not in known:
                listed = f"It has {', '.join(dict.fromkeys(known))}."
                raise InputError(f"claim: this problem has no result named {name}. {suggestion(name, known, listed)}")

    def _argument(self, claim: Claim) -> set[sp.Symbol]:
        own, name = self.problem.own, claim.name
        if name in RATES or name in _OF_LEVEL or name == "threshold":
            return {own.t if name in RATES else own.pfa if name in _OF_LEVEL else own.gamma}
        of_data = claim.is_rule or name in _OF_DATA or _is_density(name)
        return {X, *[own.gamma] * (name == "rule")} if of_data else set()

    def _restates(self, claim: Claim) -> bool:
        """Whether the claim is about a threshold on its own statistic, so that our formula is not its formula."""
        return self.statistic is not None and (claim.name in RATES or "threshold" in claim.name)

    def _right_formula(self, claim: Claim) -> sp.Basic | None:
        formula, name = self.solution.answers.formula, claim.name
        if _is_density(name):
            facts, joint = Facts(self.problem.assumptions, self.problem.integers), self._is_joint(claim)
            law = self.problem.hypotheses[int(name[1:])]
            with suppress(NoClosedForm):
                found = None if joint or law.dimension or law.complex else density(simplified(law, facts), facts)
                return found and found[0]
            return None
        if not claim.is_rule:
            return formula(name)
        statistic, direction, t = formula("statistic"), formula("direction"), formula(name.replace("rule", "threshold"))
        if statistic is None or t is None or sp.Tuple(statistic, t).has(sp.Piecewise) or direction not in (1, -1):
            llr, gamma = formula("llr"), self.problem.own.gamma if name == "rule" else formula(name[:-4] + "gamma")
            return None if llr is None or gamma is None else sp.Ge(llr, gamma, evaluate=False)
        return (sp.Ge if direction == 1 else sp.Le)(statistic, t, evaluate=False)

    def _is_joint(self, claim: Claim) -> bool:
        data = (entry for entry in claim.formula.atoms(sp.Indexed) if entry.base.name == "x")
        return self.problem.samples is not None and any(data)

    def _trials(self, claim: Claim, setting: Setting) -> Iterator[Trial]:
        if claim.is_rule:
            return rule_trials(claim.name, setting)
        if _is_density(claim.name):
            return densities(int(claim.name[1:]), setting, self._is_joint(claim))
        return trials(claim.name, setting.formula(claim.name), setting, self.statistic)

    def _proves(self, claim: Claim, formula: sp.Basic, provisos: Sequence[sp.Basic], case: RatioTest | None) -> bool:
        return proves(claim, formula, self.problem, self._conditions(case, provisos), case.span if case else None, {})


def _is_density(name: str) -> bool:
    return re.fullmatch(r"h\d+", name) is not None


def _described(claim: Claim, trial: Trial) -> str:
    def text(value: object) -> str:
        if isinstance(value, tuple):
            return f"[{', '.join(map(text, value[:_MOST_SHOWN]))}{', ..' * (len(value) > _MOST_SHOWN)}]"
        plain = isinstance(value, sp.Rational) and (value.q > 20 or value.q % 5 == 0)
        return f"{float(value):.10g}" if plain and isinstance(value, sp.Rational) else to_text(value)

    point = {to_text(symbol): value for symbol, value in trial.point.items() if not symbol.is_Indexed}
    data = tuple(value for symbol, value in trial.point.items() if symbol.is_Indexed)
    where = ", ".join(
        f"{k} = {text(v)}" for k, v in {**trial.setting.values, **point, **({"x": data} if data else {})}.items()
    )
    claimed, lead = trial.setting.evaluate(claim.formula, trial.point), f"at {where}, " if where else ""
    if claim.is_rule:
        theirs = f"decides H{int(bool(claimed))}" if claimed in (sp.true, sp.false) else "is undefined"
        return f"{lead}the claim {theirs}, but the test decides H{int(bool(trial.right))}."
    if not claimed.is_extended_real:
        return f"{lead}the claim is not a real number, but {claim.name} is {float(trial.right):.6g}."
    digits = next((n for n in (6, 10) if f"{float(claimed):.{n}g}" != f"{float(trial.right):.{n}g}"), 16)
    return f"{lead}the claim gives {float(claimed):.{digits}g}, but {claim.name} is {float(trial.right):.{digits}g}."
