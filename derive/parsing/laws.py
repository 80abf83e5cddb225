"""Trees into distributions, each checked as it is read."""

from collections.abc import Collection, Sequence
from functools import reduce

import sympy as sp

from derive import limits
from derive.errors import InputError
from derive.model import complex_parts
from derive.model import distributions as laws
from derive.model.complex_parts import is_complex
from derive.model.families import FAMILIES, NORMAL, Family
from derive.model.general import unit
from derive.model.symbols import X, parameter
from derive.parsing import combining
from derive.parsing.arrays import ArrayReader
from derive.parsing.assumptions import Assumptions
from derive.parsing.covariance import checked_covariance
from derive.parsing.densities import check_formula
from derive.parsing.expressions import Scope, signed_terms
from derive.parsing.functions import function_name
from derive.parsing.messages import brief, suggestion
from derive.parsing.normalisation import normalised
from derive.parsing.printing import to_text
from derive.parsing.syntax import Node, fault, parse_tree, parts
from derive.parsing.tokens import family_spellings

_SYNONYMS = {
    **dict.fromkeys(("std", "stdev", "stddev"), ("sd", "sigma")),
    "var": ("variance",),
    "cov": ("variance",),
    "covariance": ("variance",),
    "mu": ("mean", "loc"),
    "sigma": ("sd", "scale"),
    "loc": ("mean",),
    "location": ("loc",),
    "lambda": ("rate", "noncentrality"),
    "lam": ("rate",),
    "dof": ("df",),
    "df_1": ("df1",),
    "df_2": ("df2",),
    "dfn": ("df1",),
    "dfd": ("df2",),
    "n": ("trials",),
    "p": ("probabilities",),
    "nc": ("noncentrality",),
    "delta": ("noncentrality",),
    "normalize": ("normalise",),
}
"""Other keywords in common use, with ours for each. The first that a distribution has is meant."""


class LawReader(ArrayReader):
    def __init__(self, text: str, scope: Scope, assumptions: Assumptions) -> None:
        super().__init__(text, scope)
        self.assumptions = assumptions
        self.families = family_spellings()

    def law(self, node: Node) -> laws.Distribution:
        """A whole hypothesis or component, where `exp(..)` and `binomial(..)` are families."""
        with self.at(node):
            if node.data == "call" and (family := self.families.get(node.children[0].value.lower())):
                return self._member(family, parts(node))
            if not self._is_random(node):
                self.scalar(node)
                raise InputError("a distribution is needed here, such as N(0, 1) or Density(2*x, 0, 1)")
            if node.data == "group":
                return self.law(node.children[1])
            if node.data == "signed":
                return combining.scaled(self.law(node.children[1]), sp.Integer(f"{node.children[0].value}1"))
            return self._sum_of_laws(node) if node.data == "sum" else self._multiple(node)

    def _is_random(self, node: Node) -> bool:
        if node.data == "call":
            word, arguments = node.children[0].value, parts(node)
            gamma_function = function_name(word) == "Gamma" and len(arguments) == 1 and arguments[0].data != "keyword"
            return word.lower() in self.families and word not in ("exp", "binomial") and not gamma_function
        with self.at(node):
            return node.data in ("sum", "product", "signed", "group") and any(map(self._is_random, parts(node)))

    def _sum_of_laws(self, node: Node) -> laws.Distribution:
        terms = signed_terms(node)
        limits.check(len(terms), limits.CLASSES, "terms in a sum of distributions")
        random = [combining.scaled(self.law(term), sp.Integer(sign)) for sign, term in terms if self._is_random(term)]
        total = reduce(combining.added, random)
        for sign, term in terms:
            if self.is_vector(term):
                total = combining.shifted(total, tuple(sign * entry for entry in self.vector(term)))
            elif not self._is_random(term):
                with self.where(imaginary=isinstance(total, laws.ComplexNormal)):
                    total = combining.shifted(total, sign * self.finite(term))
        return total

    def _multiple(self, node: Node) -> laws.Distribution:
        factors = self.factors(node)
        random = [factor for factor in factors if self._is_random(factor[1])]
        if len(random) > 1 or random[0][0] < 0:
            raise InputError("a distribution can be multiplied or divided only by a number")
        scale = self.product_of([factor for factor in factors if factor is not random[0]])
        if scale.has(sp.oo, -sp.oo):
            raise InputError("the factor must be finite")
        self._need_real(scale, node)
        for symbol in sorted(scale.free_symbols, key=str):
            if symbol.name.startswith("sigma"):
                self.assumptions.prefer_positive(symbol)
        self.assumptions.need(sp.Ne(scale, 0), "the factor of a distribution must not be 0")
        return combining.scaled(self.law(random[0][1]), scale)

    def finite(self, node: Node) -> sp.Expr:
        value = super().finite(node)
        if not value.is_Atom:
            complex_parts.parts(value)  # Refuses functions of a complex number that we cannot work with.
            self._need_real(value, node)
        return value

    def _need_real(self, value: sp.Expr, node: Node) -> None:
        """Whatever the value takes a root, a real power or a logarithm of is implied to be positive."""
        roots = [power.base for power in value.atoms(sp.Pow) if power.exp.is_Rational and not power.exp.is_Integer]
        for power in sp.ordered(value.atoms(sp.Pow)):
            unknown = power.exp.free_symbols - self.assumptions.integers - {self.assumptions.index}
            if unknown and not power.exp.has(sp.Indexed) and not power.exp.is_integer:
                if power.base.is_negative:
                    raise fault(
                        f"{brief(to_text(power))} is real only for a whole exponent. "
                        f'If {min(map(str, unknown))} counts the samples, add index = "{min(map(str, unknown))}".',
                        node,
                    )
                roots.append(power.base)
        for inner in sp.ordered({*roots, *(log.args[0] for log in value.atoms(sp.log))}):
            if is_complex(inner):
                raise fault("a complex number has several roots and logarithms. Write it as r*exp(j*theta).", node)
            if -1 in self.assumptions.facts.signs(inner):
                with self.at(node):
                    self.assumptions.need_positive(inner, brief(to_text(inner)))

    def _bind(
        self, name: str, given: list[Node], slots: Sequence[str], optional: Sequence[str] = ()
    ) -> dict[str, Node]:
        """The arguments by keyword. Bare ones fill the slots in order."""
        known, bound = [*slots, *optional], {}
        usage = f"{name}({', '.join(slots)})"
        for place, node in enumerate(given):
            if node.data == "keyword":
                word = node.children[0].value.lower()
                keyword = next((choice for choice in (word, *_SYNONYMS.get(word, ())) if choice in known), None)
                if keyword is None:
                    hint = suggestion(word, known, f"It takes {', '.join(known)}.")
                    raise fault(f"{name} has no argument named {word}. {hint}", node.children[0])
            elif place < len(slots):
                keyword = slots[place]
            else:
                raise fault(f"too many arguments for {usage}. A decimal has a point, not a comma.", node)
            if keyword in bound:
                raise fault(f"{keyword} is given twice", node)
            bound[keyword] = node.children[2] if node.data == "keyword" else node
        if not bound.keys() & set(optional):
            _require(bound, name, slots)
        return bound

    def _member(self, name: str, given: list[Node]) -> laws.Distribution:
        if name in ("Density", "Mass"):
            ranged = len(given) > 1 and given[1].data == "comparison"
            slots = ("formula", "range") if ranged else ("formula", "lo", "hi")
            return self._formula(name, self._bind(name, given, slots, ("normalise",)))
        if name == "Table":
            return self._tabled(self._bind(name, given, ("entries",))["entries"])
        if name == "Mixture":
            return self._mixture(**self._bind(name, given, ("weights", "components")))
        if name == "Independent":
            return self._independent(self._bind(name, given, ("components",))["components"])
        if name == "Multinomial":
            return self._multinomial(**self._bind(name, given, ("trials", "probabilities")))
        family = FAMILIES.get(name, NORMAL)
        bound = self._bind(name, given, family.parameters, tuple(family.alternatives))
        if name == "CN" and "mean" in bound and self.is_vector(bound["mean"]):
            raise fault(
                'CN is one complex number. For several, write CN(s[k], ..) with samples and index = "k".', bound["mean"]
            )
        if family is NORMAL and name != "CN" and "mean" in bound and (mean := self._mean_vector(bound["mean"])):
            return self._gaussian_vector(mean, bound)
        if name in FAMILIES:
            self._refuse_bare(family, given)
        arguments = self._arguments(family, bound, circular=name == "CN")
        if (certain := _certain_value(family, arguments)) is not None:
            return laws.Table(((certain, sp.S.One),))
        self._need_member(family, arguments, f"{name}({', '.join(family.parameters)})")
        return laws.ComplexNormal(*arguments) if name == "CN" else laws.Named(family, arguments)

    def _need_member(self, family: Family, arguments: tuple[sp.Expr, ...], usage: str) -> None:
        """Imply what the family needs of its arguments. Between whole numbers, a + 1 > b is stated as a >= b."""
        general = family.positive(*(letters := sp.symbols(family.parameters)))
        meanings = {need.xreplace(dict(zip(letters, arguments, strict=True))): need for need in general[::-1]}
        for quantity in family.positive(*arguments):
            meaning = meanings.get(quantity, quantity)
            if meaning.as_coeff_Add()[0] == 1 and {symbol.name for symbol in meaning.free_symbols} <= {*family.whole}:
                self.assumptions.need_nonnegative(
                    quantity - 1, f"in {usage}, {to_text(meaning - 1)} cannot be negative"
                )
            else:
                self.assumptions.need_positive(quantity, f"in {usage}, {to_text(meaning)}")

    def _refuse_bare(self, family: Family, given: list[Node]) -> None:
        for slot, node in zip(family.parameters, given, strict=False):
            if slot in family.named_only and node.data != "keyword":
                others = [word for word, (target, _) in family.alternatives.items() if target == slot]
                words = [slot, *(others or [word for word in family.named_only if word != slot])]
                readings = " or ".join(f"{word}={brief(self.source(node))}" for word in words)
                raise fault(f"books differ on what this argument of {family.name} is. Write {readings}.", node)

    def _arguments(self, family: Family, bound: dict[str, Node], circular: bool) -> tuple[sp.Expr, ...]:
        values: dict[str, sp.Expr] = {}
        for keyword, node in bound.items():
            slot, convert = family.alternatives.get(keyword, (keyword, None))
            with self.at(node), self.where(imaginary=circular and slot == "mean"):
                if slot in values:
                    raise InputError(f"{keyword} gives the {slot} a second time")
                value = self.finite(node)
                if convert or keyword == "variance":
                    self.assumptions.need_positive(value, f"the {keyword}", spread=keyword == "variance")
                if slot in family.whole:
                    self.assumptions.need_whole(value, keyword)
                values[slot] = convert(value) if convert else value
        _require(values, family.name, family.parameters)
        return tuple(values[slot] for slot in family.parameters)

    def _mean_vector(self, node: Node) -> tuple[sp.Expr, ...]:
        """The components of a list, or of a formula in unit vectors; none for a number."""
        if self.is_vector(node):
            return self.vector(node)
        if not any(tree.data == "call" and tree.children[0].value == "unit" for tree in node.subtrees()):
            return ()
        mean, size = self.finite(node), self.scope.classes or 0
        if size == 1:
            return (mean,)
        if any(not (one.args[0].is_Integer and 0 <= one.args[0] < size) for one in mean.atoms(unit)):
            raise fault(f"the argument of unit must be a whole number from 0 to {size - 1}", node)
        return tuple(
            mean.xreplace({one: sp.Integer(int(one.args[0] == at)) for one in mean.atoms(unit)}) for at in range(size)
        )

    def _gaussian_vector(self, mean: tuple[sp.Expr, ...], bound: dict[str, Node]) -> laws.Distribution:
        """A variance that is one number is that multiple of the identity."""
        limits.check(len(mean), limits.DIMENSION, "components")
        trees = bound["variance"].subtrees() if "variance" in bound else ()
        if not any(
            self.is_vector(tree) or tree.data == "call" and function_name(tree.children[0].value) == "diag"
            for tree in trees
        ):
            spread = {word: node for word, node in bound.items() if word != "mean"}
            variance = self._arguments(NORMAL, {"mean": parse_tree("0"), **spread}, circular=False)[1]
            covariance = self._without_identity(variance) * sp.eye(len(mean))
            return laws.GaussianVector(mean, tuple(map(tuple, covariance.tolist())))
        with self.at(bound["variance"]):
            rows = checked_covariance(self.matrix(bound["variance"]), len(mean), self.assumptions)
        return laws.GaussianVector(mean, rows)

    def _without_identity(self, variance: sp.Expr) -> sp.Expr:
        """In a covariance such as sigma^2*I, an I with no value is the matrix, and no parameter."""
        identity = parameter("I")
        if "I" in self.scope.defined or identity not in sp.Mul.make_args(variance):
            return variance
        self.scope.names.discard("I")
        self.assumptions.forget([one for one in self.assumptions.implied if one.has(identity)], set())
        self.assumptions.need_positive(variance / identity, "the variance", spread=True)
        return variance / identity

    def _ends(self, node: Node, whole: bool) -> tuple[sp.Expr, sp.Expr]:
        """Those of a range such as 0 < x < 1 or x >= theta."""
        sides, signs = parts(node), [sign.value for sign in node.children[1::2]]
        places = [place for place, side in enumerate(sides) if self.source(side).strip() == "x"]
        ways = {sign[0] for sign in signs}
        if len(places) != 1 or ways not in ({"<"}, {">"}) or places[0] > 1 or len(sides) > places[0] + 2:
            raise fault("a range is needed here, such as 0 < x < 1 or x >= theta", node)
        ends = {-1: -sp.oo, 1: sp.oo}
        for place in {*range(len(sides))} - {*places}:
            side = (place - places[0]) * (1 if ways == {"<"} else -1)
            left_out = whole and "=" not in signs[min(place, places[0])]
            ends[side] = self.moderate(sides[place]) - side * int(left_out)
        return ends[-1], ends[1]

    def _formula(self, name: str, bound: dict[str, Node]) -> laws.Distribution:
        if "range" in bound:
            ends = self._ends(bound["range"], name == "Mass")
        else:
            _require(bound, name, ("formula", "lo", "hi"))
            ends = self.moderate(bound["lo"]), self.moderate(bound["hi"])
        with self.where(observation=X):
            formula = self.scalar(bound["formula"])
        if formula.has(sp.oo, -sp.oo) or any(entry.base.name == "x" for entry in formula.atoms(sp.Indexed)):
            raise fault("this must be a finite formula in x, the one observation", bound["formula"])
        formula = formula.replace(lambda part: isinstance(part, sp.Piecewise), _zero_elsewhere)
        lo, hi = ends
        if lo is sp.oo or hi is -sp.oo:
            raise InputError("the lower end must be below the upper end")
        for end in (lo, hi) if name == "Mass" else ():
            if end not in (sp.oo, -sp.oo):
                self.assumptions.need_whole(end, "each end of a Mass")
        if lo is not -sp.oo and hi is not sp.oo:
            self.assumptions.need_positive(hi - lo + int(name == "Mass"), "the length of the range, hi - lo,")
        law: laws.Density | laws.Mass = (laws.Mass if name == "Mass" else laws.Density)(formula, lo, hi)
        with self.at(bound["formula"]):
            if "normalise" in bound:
                constant = self.scalar(bound["normalise"])
                if not (constant.is_Symbol and formula.has(constant)):
                    raise fault(
                        "normalise= names a constant of the formula, as in Density(c*x, 0, 1, normalise=c)",
                        bound["normalise"],
                    )
                law = normalised(law, constant, self.assumptions)
            check_formula(law, self.assumptions)
        return law

    def _tabled(self, node: Node) -> laws.Distribution:
        if node.data != "table":
            raise fault("a table of values and probabilities is needed here, such as {0: 1/2, 1: 1/2}", node)
        limits.check(len(parts(node)), limits.TABLE_ENTRIES, "entries in a table")
        entries: dict[sp.Expr, sp.Expr] = {}
        for left, right in map(parts, parts(node)):
            value = self.finite(left)
            if not value.is_number or value in entries:
                raise fault("the values in a table must be distinct numbers. Number the outcomes: 0, 1, 2.", left)
            entries[value] = self._share(right, "a probability")
        masses = self.assumptions.need_total(tuple(entries.values()), "the probabilities")
        pairs = (pair for pair in zip(entries, masses, strict=True) if pair[1] != 0)
        return laws.Table(tuple(sorted(pairs, key=lambda pair: pair[0].evalf(50))))

    def _share(self, node: Node, what: str) -> sp.Expr:
        share = self.finite(node)
        with self.at(node):
            if share.is_number and share < 0:
                raise InputError(f"{what} cannot be negative")
            if not share.is_number:
                self.assumptions.need_positive(share, what)
        return share

    def _components(self, node: Node, limit: int) -> tuple[laws.Distribution, ...]:
        if node.data not in ("list", "tuple"):
            raise fault("a list of distributions is needed here, such as [N(0, 1), N(1, 1)]", node)
        limits.check(len(parts(node)), limit, "components")
        return tuple(map(self.law, parts(node)))

    def _mixture(self, weights: Node, components: Node) -> laws.Distribution:
        shares, members = self.vector(weights), self._components(components, limits.CLASSES)
        if len(shares) != len(members):
            raise InputError(f"there are {len(shares)} weights for {len(members)} components")
        combining.check_same_space(members, [f"component {place}" for place in range(len(members))])
        with self.at(weights):
            for share in filter(None, shares):
                self.assumptions.need_positive(share, "a weight")
            shares = self.assumptions.need_total(shares, "the weights")
        kept = [(share, member) for share, member in zip(shares, members, strict=True) if share != 0]
        return laws.Mixture(*zip(*kept, strict=True)) if len(kept) > 1 else kept[0][1]

    def _multinomial(self, trials: Node, probabilities: Node) -> laws.Distribution:
        count, shares = self.finite(trials), self.vector(probabilities)
        with self.at(trials):
            self.assumptions.need_whole(count, "the number of trials")
            self.assumptions.need_positive(count, "the number of trials")
        with self.at(probabilities):
            limits.check(len(shares), limits.DIMENSION, "cells")
            if len(shares) < 2:
                raise InputError("at least two cells are needed")
            for share in filter(None, shares):
                self.assumptions.need_positive(share, "a probability")
            return laws.Multinomial(count, self.assumptions.need_total(shares, "the probabilities"))

    def _independent(self, node: Node) -> laws.Distribution:
        members = self._components(node, limits.DIMENSION)
        if any(member.dimension or member.complex for member in members):
            raise InputError("each component of Independent must be a real scalar distribution")
        return laws.Independent(members)


def _require(given: Collection[str], name: str, slots: Sequence[str]) -> None:
    if missing := [slot for slot in slots if slot not in given]:
        raise InputError(f"{missing[0]} is missing from {name}({', '.join(slots)})")


def _certain_value(family: Family, arguments: tuple[sp.Expr, ...]) -> sp.Expr | None:
    """The only value of a count at the edge of its family, such as Bernoulli(0)."""
    needs = family.positive(*arguments)
    if not family.discrete or 0 not in needs or not all(need.is_number and need >= 0 for need in needs):
        return None
    ends = (end for end in family.support(*arguments) if end.is_finite)
    return next((end for end in ends if family.density(end, *arguments) == 1), None)


def _zero_elsewhere(pieces: sp.Piecewise) -> sp.Expr:
    return sp.Piecewise(*pieces.args, (0, True))
