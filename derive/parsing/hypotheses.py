"""The keys that state the model: the hypotheses, the samples and their index."""

import re
from collections.abc import Mapping
from typing import Any

import sympy as sp

from derive import limits
from derive.errors import InputError
from derive.model.distributions import Affine, ComplexNormal, Distribution, GaussianVector
from derive.model.general import unit
from derive.model.problem import ProblemRecord
from derive.model.symbols import X
from derive.parsing.assumptions import Assumptions
from derive.parsing.combining import check_same_space
from derive.parsing.entries import as_text, formula, listed
from derive.parsing.expressions import Scope
from derive.parsing.guard import guarded
from derive.parsing.imaginary import refuse_lookalikes
from derive.parsing.laws import LawReader
from derive.parsing.messages import reading
from derive.parsing.objects import law_text
from derive.parsing.printing import exact_text, to_text
from derive.parsing.syntax import parse_tree

# What may stand before a distribution: "x ~", "H0: X ~" or "x[k] =".
_LEAD_IN = re.compile(r"[^~∼(]{1,24}?(?:~|∼|\\sim\b)|\s*(?:H_?\d\s*:\s*)?[xX](?:\[\w\]|_\w)?\s*=")


def hypothesis_texts(keys: Mapping[str, Any], symbols: dict[str, sp.Basic]) -> dict[str, str]:
    """The text of each hypothesis, by its key. The symbols of any SymPy objects are added to `symbols`."""
    items = {key: keys[key] for key in ("model", "h0", "h1") if key in keys}
    if "hypotheses" in keys:
        if items:
            raise InputError("hypotheses: give either this list or h0 and h1, not both")
        given = listed(keys["hypotheses"], "hypotheses", limits.CLASSES)
        items = {f"hypotheses[{place}]": item for place, item in enumerate(given)}
        if len(items) < 2:
            raise InputError("hypotheses: at least two are needed")
    elif ("h0" in keys) != ("h1" in keys) or not (items or "costs" in keys or "topic" in keys):
        missing = " and ".join(key for key in ("h0", "h1") if key not in keys)
        raise InputError(f'{missing}: missing. Give two hypotheses, such as h0 = "N(0, 1)" and h1 = "N(1, 1)".')
    texts = {}
    for key, item in items.items():
        with reading(key):
            item = exact_text(item) if isinstance(item, Distribution) else item
            text = law_text(item, symbols) if isinstance(item, sp.Basic) else as_text(item)
        lead = _LEAD_IN.match(text)
        texts[key] = text[lead.end() :].strip() if lead else text
    return texts


def read_index(keys: Mapping[str, Any]) -> sp.Symbol | None:
    if "index" not in keys:
        return None
    index = formula(keys["index"], "index", Scope())
    if not isinstance(index, sp.Symbol):
        raise InputError('index: a name is needed, such as "k"')
    if "samples" not in keys:
        raise InputError('index: it counts the samples, so the key samples is needed too, such as samples = "n"')
    return index


def read_model(texts: Mapping[str, str], samples: Any, scope: Scope, assumptions: Assumptions) -> ProblemRecord:
    """A record with the hypotheses, the number of samples, and the parameters of both."""
    count = None if samples is None else _sample_count(samples, scope, assumptions)
    laws, found = [], set(count.free_symbols if count else ())
    for key, text in texts.items():
        with reading(key, text), guarded(len(text)):
            laws.append(LawReader(text, scope, assumptions).law(parse_tree(text)))
            found |= parameters_of(laws[-1], scope.index)
            if not isinstance(laws[-1], GaussianVector) and any(expr.has(unit) for expr in laws[-1].expressions()):
                raise InputError("unit(i) belongs in the mean of a Gaussian vector, as in N(A*unit(i), sigma^2)")
            if laws[-1].complex:
                refuse_lookalikes(_mean_names(laws[-1]) - scope.defined)
    if laws:
        check_same_space(laws, list(texts))
    names = sorted(symbol.name for symbol in found)
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]} is used both as a number and as a sequence {twice[0]}[{scope.index}]")
    parameters = tuple(sorted(found, key=lambda symbol: symbol.name))
    return ProblemRecord(tuple(laws), parameters=parameters, samples=count, index=scope.index)


def _mean_names(law: Distribution) -> set[str]:
    """The names in a complex law where a complex number could be meant. In a variance, I is a power."""
    if isinstance(law, ComplexNormal):
        return set(map(str, law.mean.free_symbols)) | set(map(str, law.variance.free_symbols)) & {"i", "j"}
    own = (symbol for expr in law.expressions() for symbol in expr.free_symbols) if isinstance(law, Affine) else ()
    return {*map(str, own)}.union(*map(_mean_names, law.children()))


def _sample_count(item: Any, scope: Scope, assumptions: Assumptions) -> sp.Expr:
    count = formula(item, "samples", scope)
    with reading("samples"):
        if not (count.is_Integer or isinstance(count, sp.Symbol)) or count == scope.index:
            raise InputError('a whole number or a name such as "n" is needed')
        assumptions.need_whole(count, "the number of samples")
        assumptions.need_positive(count, "the number of samples")
        limits.check(count if count.is_Integer else 0, limits.SAMPLES, "samples")
    return count


def parameters_of(law: Distribution, index: sp.Symbol | None) -> set[sp.Basic]:
    found: set[sp.Basic] = set()
    for expr in {expr for expr in law.expressions() if not expr.is_Number}:
        entries = expr.atoms(sp.Indexed)
        for entry in sp.ordered(entries):
            if entry.indices != (index,):
                raise InputError(
                    f"{to_text(entry)} is a known sequence only if its index is that of the samples, as in s[k] with "
                    'index = "k" and samples = "n"'
                )
        found |= {entry.base for entry in entries} | expr.xreplace(dict.fromkeys(entries, X)).free_symbols
    return found - {X, index}
