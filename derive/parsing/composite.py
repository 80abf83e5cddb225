"""The keys that leave parameters unknown: `unknown`, `model` with conditions, several samples, and counts in cells."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

from derive import limits
from derive.errors import InputError, Unsupported
from derive.model.composite import Composite, Sample
from derive.model.distributions import Independent, Multinomial, Named
from derive.model.families import POISSON
from derive.model.problem import ProblemRecord
from derive.model.symbols import parameter
from derive.parsing.assumptions import Assumptions
from derive.parsing.criteria import read_observed
from derive.parsing.entries import is_list, listed, parse_number, parsed, plain_text
from derive.parsing.expressions import Scope
from derive.parsing.hypotheses import hypothesis_texts, read_model
from derive.parsing.imaginary import is_written_complex
from derive.parsing.messages import brief, suggestion
from derive.parsing.names import canonical_name
from derive.parsing.printing import to_text
from derive.parsing.summaries import is_summaries, read_summaries

_CHOICES = re.compile(r"\s*(\S+?)\s*(?:\sin\s|∈|\\in\b)\s*(?:\\?\{(.*?)\\?\}|(\S+?)\s*\.\.+\s*(\S+))\s*")
_RUN = re.compile(r"([^,]+),(?:[^,]+,)?\s*(?:\.\.+|…|\\l?dots)\s*,([^,]+)")
_LABEL = re.compile(r"\s*H_?[01aA]\s*:")
_NOT_HERE = ("hypotheses", "priors", "costs", "rule")


def is_composite(keys: Mapping[str, Any]) -> bool:
    return "topic" not in keys and ("unknown" in keys or "model" in keys or _is_word(keys.get("h1"), "any"))


def _is_word(item: Any, word: str) -> bool:
    return isinstance(item, str) and item.strip().lower() == word


def _in_parts(values: Mapping[str, Any], name: str, parts: tuple[str, str]) -> dict[str, Any]:
    table = dict(values)
    if name in table:
        table |= dict(zip(parts, parse_number(table.pop(name), name, False).as_real_imag(), strict=True))
    return table


def with_real_unknowns(keys: dict[str, Any], overrides: Mapping[str, Any]) -> tuple[dict[str, Any], Mapping[str, Any]]:
    """An unknown `g` whose value is complex becomes `g_re + j*g_im`, in the laws and in the values."""
    unknown, values = keys.get("unknown"), keys.get("values", {})
    words = unknown.split(",") if isinstance(unknown, str) else unknown
    if "model" in keys or not isinstance(words, list | tuple) or not isinstance(values, Mapping):
        return keys, overrides
    words = [word.strip() if isinstance(word, str) else word for word in words]
    for name in [word for word in words if isinstance(word, str) and word.isidentifier()]:
        if not is_written_complex([one[name] for one in (values, overrides) if name in one]):
            continue
        parts = f"{name}_re", f"{name}_im"
        words = [one for word in words for one in (parts if word == name else [word])]
        pattern, whole = rf"(?<![A-Za-z_\\]){name}\b", f"({parts[0]} + 1j*{parts[1]})"
        laws = {key: re.sub(pattern, whole, keys[key]) for key in ("h0", "h1") if isinstance(keys.get(key), str)}
        values, overrides = _in_parts(values, name, parts), _in_parts(overrides, name, parts)
        keys = {**keys, **laws, "unknown": words, "values": values}
    return keys, overrides


def split_choices(item: Any) -> tuple[list[Any], dict[sp.Symbol, tuple[sp.Expr, ...]]]:
    """The assumptions, with each list of choices replaced by its bounds; and those lists."""
    plain, choices = [], {}
    for text in [item] if isinstance(item, str | sp.Basic) else listed(item, "assume", limits.ASSUMPTIONS):
        if not isinstance(text, str) or not (found := _CHOICES.fullmatch(text)):
            plain.append(text)
            continue
        name, entries, *ends = found.groups()
        if entries is not None and (run := _RUN.fullmatch(entries)):
            entries, ends = None, list(run.groups())
        if entries is None:
            first, last = (parse_number(end, "assume") for end in ends)
            if not (first.is_Integer and last.is_Integer and 0 <= last - first < limits.CHOICES):
                raise InputError(f"assume: {brief(text)} needs whole numbers, at most {limits.CHOICES:,} of them")
            values = tuple(map(sp.Integer, range(first, last + 1)))
        else:
            values = tuple(sorted({parse_number(one, "assume") for one in listed(entries, "assume", limits.CHOICES)}))
        choices[parameter(canonical_name(name))] = values
        plain.append(f"{to_text(values[0])} <= {name} <= {to_text(values[-1])}")
    return plain, choices


def _check_unknowns(unknowns: set[sp.Symbol], choices: Any, scope: Scope) -> None:
    if gains := sorted(scope.complex_names.intersection(map(str, unknowns))):
        raise Unsupported(
            f"unknown: {gains[0]} has a complex value. Write it as a + j*b, with the real unknowns a and b."
        )
    if stray := choices.keys() - unknowns:
        raise InputError(f"assume: only an unknown has a list of choices, and {min(map(str, stray))} is not one")


def _free_cells(samples: list[Sample]) -> tuple[int, ...]:
    """The shape of the counts, where H1 allows any probabilities."""
    first = samples[0]
    if len(samples) > 1 or first.count is not None or not isinstance(first.laws[0], Multinomial):
        raise InputError('h1: "any" needs one vector of counts, with h0 = "Multinomial(n, [..])" or "independent"')
    return (first.laws[0].dimension or 0,)


def read_composite(
    keys: Mapping[str, Any], scope: Scope, assumptions: Assumptions, symbols: dict[str, sp.Basic], choices: Any
) -> ProblemRecord:
    """A record whose `hypotheses`, `samples` and `observed` are those of the first sample."""
    for key in (key for key in _NOT_HERE if key in keys and "random" not in keys):
        raise Unsupported(
            f"{key}: this needs hypotheses with no unknown parameter. Give the unknown a law in [random]."
        )
    if _is_word(keys.get("h0"), "independent"):
        return _contingency_table(keys)
    texts, anything = _texts(keys, symbols), _is_word(keys.get("h1"), "any") and "model" not in keys
    observed: Any = keys.get("observed")
    counts = keys.get("samples")
    summaries = read_summaries(observed, list(texts), scope) if is_summaries(observed) else ()
    data = _by_sample(None if summaries else observed, texts, "observed")
    counts = _by_sample(counts, texts, "samples") if isinstance(counts, Mapping) else dict.fromkeys(texts, counts)
    samples, parameters = [], set()
    for name, laws in texts.items():
        model = read_model(laws, counts[name], scope, assumptions)
        samples.append(_sample(name, model, data[name], bool(summaries), scope))
        parameters |= set(model.parameters)
    modelled = {symbol for symbol in parameters if symbol.is_Symbol} - {sample.count for sample in samples}
    conditions = _conditions(keys, scope, modelled) if "model" in keys else (sp.true, sp.true)
    named = conditions[0].free_symbols | conditions[1].free_symbols
    unknowns = _unknowns(keys.get("unknown", []), modelled) | named & modelled
    _check_unknowns(unknowns, choices, scope)
    if clash := {symbol.name for symbol in parameters | named} & texts.keys():
        raise InputError(f"model: {min(clash)} names both a sample and a parameter")
    limits.check(len(unknowns), limits.UNKNOWNS, "unknown parameters")
    first = samples[0]
    cells = _free_cells(samples) if anything else ()
    return ProblemRecord(
        first.laws,
        parameters=tuple(sorted(parameters | named, key=lambda symbol: symbol.name)),
        samples=first.count,
        index=scope.index,
        observed=first.observed,
        summaries=summaries,
        composite=Composite(tuple(samples), tuple(sorted(unknowns, key=str)), conditions, choices, cells),
    )


def _texts(keys: Mapping[str, Any], symbols: dict[str, sp.Basic]) -> dict[str, dict[str, str]]:
    """For each sample, the text of its law or laws, by their keys."""
    if "model" not in keys:
        stated = {"model": keys.get("h0", "")} if _is_word(keys.get("h1"), "any") else keys
        return {"x": {key.replace("model", "h0"): text for key, text in hypothesis_texts(stated, symbols).items()}}
    if "h0" not in keys:
        raise InputError('h0: missing. With a model, give a condition on its parameters, such as h0 = "mu = 0".')
    models = keys["model"] if isinstance(keys["model"], Mapping) else {"x": keys["model"]}
    limits.check(len(models), limits.UNKNOWNS, "samples in the model")
    if not models or not all(re.fullmatch(r"[A-Za-z]\w{0,39}", str(name), re.ASCII) for name in models):
        raise InputError('model: name each sample with a plain word, as in {x = "N(mu_x, 1)", y = "N(mu_y, 1)"}')
    return {canonical_name(name): hypothesis_texts({"model": law}, symbols) for name, law in models.items()}


def _by_sample(item: Any, names: Mapping[str, Any], key: str) -> dict[str, Any]:
    if item is None or not isinstance(item, Mapping) and len(names) == 1:
        return dict.fromkeys(names, item)
    given = {canonical_name(str(name)): entry for name, entry in item.items()} if isinstance(item, Mapping) else {}
    if given.keys() != names.keys():
        raise InputError(f"{key}: a table is needed, with an entry for each of the samples {', '.join(names)}")
    return given


def _sample(name: str, model: ProblemRecord, data: Any, summarised: bool, scope: Scope) -> Sample:
    """A list of data gives the number of samples, if the key does not."""
    law, count = model.hypotheses[0], model.samples
    if count is None and is_list(data):
        entries = listed(data, "observed")
        count = sp.Integer(len(entries)) if not law.dimension or entries and is_list(entries[0]) else None
    if count is None and (summarised or any(part.has(scope.index) for part in law.expressions() if scope.index)):
        raise InputError(f'samples: missing. Give the size of the sample {name}, as a number or a name such as "n".')
    observed = None if data is None else read_observed(data, replace(model, samples=count))
    return Sample(name, (law, model.hypotheses[-1]), count, observed)


def _unknowns(item: Any, modelled: set[sp.Symbol]) -> set[sp.Symbol]:
    words = item.split(",") if isinstance(item, str) else listed(item, "unknown", limits.PARAMETERS)
    names, known = [canonical_name(plain_text(word, "unknown")) for word in words], sorted(map(str, modelled))
    names = [re.sub(r"(\^2|²)$", "", name) for name in names]  # To say that sigma^2 is unknown says so of sigma.
    for name in (name for name in names if name not in known):
        hint = suggestion(name, known, f"They have {', '.join(known) or 'none'}.")
        raise InputError(f"unknown: the laws have no parameter named {brief(name)}. {hint}")
    return set(map(parameter, names))


def _conditions(keys: Mapping[str, Any], scope: Scope, modelled: set[sp.Symbol]) -> tuple[sp.Basic, sp.Basic]:
    found: list[sp.Basic] = []
    for key in ("h0", "h1"):
        if key == "h1" and _is_word(keys.get(key, "any"), "any"):
            return found[0], sp.Not(found[0]).to_nnf(simplify=False) if found[0].is_Boolean else found[0].negated
        text = _LABEL.sub("", keys[key], 1) if isinstance(keys[key], str) else keys[key]
        with parsed(text, key, replace(scope, index=None)) as (reader, tree):
            condition = reader.condition(tree)
        for link in condition.atoms(sp.Rel) or [condition]:
            if not link.free_symbols & modelled:
                listed_names = ", ".join(sorted(map(str, modelled))) or "none"
                raise InputError(
                    f"{key}: {brief(to_text(link))} names no parameter of the model. It has {listed_names}."
                )
        found.append(condition.to_nnf(simplify=False) if condition.is_Boolean else condition)
    return found[0], found[1]


def _contingency_table(keys: Mapping[str, Any]) -> ProblemRecord:
    """Counts in rows and columns. Given their total they are multinomial, so each is written as a Poisson count."""
    shape = 'Give h1 = "any", and the counts as rows: observed = [[9, 3], [4, 11]].'
    rows = listed(keys["observed"], "observed", limits.CLASSES) if is_list(keys.get("observed")) else []
    if not _is_word(keys.get("h1"), "any") or len(rows) < 2 or not all(map(is_list, rows)):
        raise InputError(f"h0: a test of independence needs a table of at least two rows. {shape}")
    counts = tuple(
        tuple(parse_number(one, "observed") for one in listed(row, "observed", limits.CLASSES)) for row in rows
    )
    if len({*map(len, counts)}) > 1 or len(counts[0]) < 2:
        raise InputError(f"observed: every row needs the same number of counts, at least two. {shape}")
    for key in keys.keys() & {"unknown", "samples", "index", "model"}:
        raise InputError(f"{key}: a test of independence does not use this key. {shape}")
    law, count = Independent((Named(POISSON, (sp.S.One,)),) * len(counts[0])), sp.Integer(len(counts))
    composite = Composite((Sample("x", (law, law), count, counts),), (), cells=(len(counts), len(counts[0])))
    return ProblemRecord((law, law), samples=count, observed=counts, composite=composite)
