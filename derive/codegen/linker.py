"""Makes a module stand alone, by copying in the definitions from `derive.numerics` that it uses."""

import ast
import re
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple

from derive.codegen.names import claimed

PACKAGE = "derive.numerics"

Origin = tuple[str, str]
"""A module of that package, and a name in it."""

_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_HEAD = re.compile(r"(?:[#@].*\n)*(?:def|class) (\w+)")

_USUAL = {
    "math.": ("", "math"),
    "operator.": ("", "operator"),
    "np.": ("", "numpy as np"),
    "special.": ("scipy", "special"),
    "cython_special.": ("scipy.special", "cython_special"),
    "Any": ("typing", "Any"),
    "ArrayLike": ("numpy.typing", "ArrayLike"),
    "NDArray[": ("numpy.typing", "NDArray"),
}
_UNCHECKED = "  # type: ignore[import-untyped]"
_UNTYPED = ("scipy", "llvmlite")


def mentions(text: str, word: str) -> bool:
    """Whether the text holds the word, other than as a part of a longer name."""
    first, rest = re.escape(word), r"(?!\w)" * word[-1].isalnum()  # With the word first, the search is a plain scan.
    return bool(re.search(rf"{first}(?<!\w{first}){rest}" if word[0].isalpha() else first + rest, text))


class Use(NamedTuple):
    """Where a global name stands in a text; the column counts bytes."""

    line: int
    column: int
    name: str


def _global_uses(nodes: Iterable[Any], callees: bool = False) -> list[Use]:
    """The uses of names that no function within these nodes binds. With `callees`, a name that is called is global."""
    called: list[Use] = []

    def scope(stack: list[Any], binds: bool) -> list[Use]:
        uses, bound = [], set()
        while stack:
            node = stack.pop()
            kind = type(node)
            if kind is ast.Name:
                uses.append(Use(node.lineno, node.col_offset, node.id))
                bound.add(node.id if type(node.ctx) is not ast.Load else "")
            elif kind is list:
                stack += node
            elif kind in _SCOPES:
                bound.add(getattr(node, "name", ""))
                uses += scope([*vars(node).values()], True) + _quoted(getattr(node, "returns", None))
            elif kind is ast.arg or kind is ast.alias:
                bound.add(node.arg if kind is ast.arg else node.asname or node.name)
                uses += scope([annotation := getattr(node, "annotation", None)], False) + _quoted(annotation)
            elif callees and kind is ast.Call and type(node.func) is ast.Name:
                called.append(Use(node.func.lineno, node.func.col_offset, node.func.id))
                stack += (node.args, node.keywords)
            elif isinstance(node, ast.AST):
                stack += [getattr(node, field) for field in node._fields]
        return [use for use in uses if use.name not in bound] if binds else uses

    return scope(list(nodes), False) + called


def _quoted(annotation: Any) -> list[Use]:
    """The names in the parts of an annotation that are written as strings."""
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        words = re.finditer(r"(?<![\w.])\w+", annotation.value)
        return [Use(annotation.lineno, annotation.col_offset + 1 + word.start(), word.group()) for word in words]
    compound = isinstance(annotation, ast.Subscript | ast.Tuple | ast.List | ast.BinOp)
    return [use for part in ast.iter_child_nodes(annotation) for use in _quoted(part)] if compound else []


def _renamed(lines: list[str], uses: list[Use], rename: Callable[[str], str | None]) -> str:
    """These lines, with new names where `rename` gives one."""
    edited = [line.encode() for line in lines]
    for use, new in reversed([(use, rename(use.name)) for use in sorted(uses)]):
        if new:
            line = edited[use.line - 1]
            edited[use.line - 1] = line[: use.column] + new.encode() + line[use.column + len(use.name) :]
    return b"\n".join(edited).decode()


class Definition:
    """The lines of one top-level statement, with the comment above it. They are parsed when first needed."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines

    @cached_property
    def uses(self) -> list[Use]:
        """The globals in it, its own name included."""
        node: Any = ast.parse("\n".join(self.lines)).body[0]
        uses = _global_uses([node])
        if isinstance(node, ast.ClassDef):  # What it assigns are its fields.
            fields = _global_uses(part.target for part in node.body if isinstance(part, ast.AnnAssign))
            fields += _global_uses(part.targets for part in node.body if isinstance(part, ast.Assign))
            uses = [use for use in uses if use not in fields]
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            uses.append(Use(node.lineno, len("def " if isinstance(node, ast.FunctionDef) else "class "), node.name))
        return sorted(uses)


class Source:
    """The top level of some texts: what they import, and what they define."""

    def __init__(self, *texts: str) -> None:
        self.imports: dict[str, tuple[str, str]] = {}
        """For each name, the module that it is from ("" for a plain import), and how the import names it."""
        self.definitions: dict[str, Definition] = {}
        for text in texts:
            lines = text.split("\n")
            for node in ast.parse(text).body:
                self._note(node, lines)

    def _note(self, node: Any, lines: list[str]) -> None:
        names: Iterable[str] = ()
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                written = alias.name + f" as {alias.asname}" * bool(alias.asname)
                self.imports[alias.asname or alias.name.split(".")[0]] = getattr(node, "module", ""), written
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names = [node.name]
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = (part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name))
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        while first > 1 and lines[first - 2].startswith("#"):
            first -= 1
        self.definitions.update(dict.fromkeys(names, Definition(lines[first - 1 : node.end_lineno])))


@cache
def _library(module: str) -> Source:
    """Its formatter sets each function and class between two blank lines, so only the rest need be parsed."""
    blocks = files(PACKAGE).joinpath(f"{module}.py").read_text(encoding="utf-8").strip().split("\n\n\n")
    heads = {block: _HEAD.match(block) for block in blocks}
    source = Source(*(block for block, head in heads.items() if not head))
    source.definitions |= {head[1]: Definition(block.split("\n")) for block, head in heads.items() if head}
    return source


def reachable(groups: Sequence[Sequence[str]], roots: Iterable[str]) -> tuple[list[list[str]], set[str]]:
    """Each group of texts with only the definitions that the roots need, and all the names that those use."""
    sources = [[Source(text) for text in group] for group in groups]
    homes = {word: definition for group in sources for one in group for word, definition in one.definitions.items()}
    used, waiting = set(), list(roots)
    while waiting:
        if (word := waiting.pop()) not in used:
            used.add(word)
            waiting += [use.name for use in homes[word].uses] if word in homes else []

    def needed(source: Source) -> list[str]:
        kept = dict.fromkeys(definition for word, definition in source.definitions.items() if word in used)
        return ["\n".join(definition.lines) for definition in kept]

    return [[text for source in group for text in needed(source)] for group in sources], used


class Linker:
    """Collects the imports, helpers and tables of one module. Each helper's name gets a leading underscore."""

    def __init__(self) -> None:
        self.taken: set[str] = set()
        self.aliases: dict[Origin, str] = {}
        self.tables: dict[Any, str] = {}
        self.imports: set[tuple[str, str]] = set()
        self.declared = Source()
        """Holds the imports of the hand-written parts."""

    def copy(self) -> "Linker":
        other = Linker()
        other.restore(self)
        return other

    def restore(self, other: "Linker") -> None:
        """Go back to a copy, so that an attempt that fails leaves no helper behind."""
        self.taken, self.aliases, self.tables = set(other.taken), dict(other.aliases), dict(other.tables)
        self.imports, self.declared = set(other.imports), other.declared

    def keep_imports(self, used: Collection[str]) -> None:
        self.imports = {(home, alias) for home, alias in self.imports if alias.split()[-1].split(".")[0] in used}

    def claim(self, name: str) -> str:
        """A top-level name like this one that nothing else has."""
        return claimed(name, self.taken)

    def helper(self, module: str, name: str) -> str:
        """The name that a definition of `derive.numerics` has in this module."""
        origin = self._origin(_library(module), name, module)
        if origin is None:
            raise LookupError(f"{PACKAGE}.{module} has no {name}")
        if origin not in self.aliases:
            self.aliases[origin] = self.claim("_" + origin[1].lstrip("_"))
        return self.aliases[origin]

    def _origin(self, source: Source, name: str, module: str) -> Origin | None:
        if module and name in source.definitions:
            return module, name
        home, alias = source.imports.get(name, ("", ""))
        if not home.startswith(PACKAGE):
            return None
        home = home.removeprefix(PACKAGE + ".")
        return self._origin(_library(home), alias.split()[0], home)

    def spell(self, spelling: str) -> str:
        """A function's name in this module, from its own or from `module:helper`."""
        if ":" in spelling:
            return self.helper(*spelling.split(":"))
        return self._resolver(self.declared, "")(spelling) or spelling

    def constant(self, label: str, values: Any) -> str:
        if values not in self.tables:
            self.tables[values] = self.claim(f"_{label.upper()}")
        return self.tables[values]

    def _resolver(self, source: Source, module: str) -> Callable[[str], str | None]:
        def rename(name: str) -> str | None:
            if origin := self._origin(source, name, module):
                return self.helper(*origin)
            if name in source.imports:
                self.imports.add(source.imports[name])
            return None

        return rename

    def declare(self, text: str) -> str:
        """Note the imports and names of hand-written top-level source, and return the rest of it."""
        source = Source(text)
        self.declared.imports.update(source.imports)
        self.taken.update(source.definitions)
        lines = text.split("\n")
        for node in reversed(ast.parse(text).body):
            if isinstance(node, ast.Import | ast.ImportFrom):
                del lines[node.lineno - 1 : node.end_lineno]
        return "\n".join(lines).strip()

    def adopt(self, text: str) -> str:
        """Hand-written source, with the declared helpers that it uses renamed and noted."""
        if not self.declared.imports:
            return text
        uses = _global_uses([ast.parse(text)], callees=True)
        return _renamed(text.split("\n"), uses, self._resolver(self.declared, ""))

    def helpers(self) -> list[str]:
        """The source of each helper in use, and of those that they use, each after what it needs."""
        texts: dict[Definition, str] = {}
        seen: set[Definition] = set()

        def copy(module: str, name: str) -> None:
            source = _library(module)
            definition = source.definitions[name]
            if definition not in seen:
                seen.add(definition)
                for use in definition.uses:
                    if origin := self._origin(source, use.name, module):
                        copy(*origin)
                texts[definition] = _renamed(definition.lines, definition.uses, self._resolver(source, module))

        for origin in list(self.aliases):
            copy(*origin)
        return [
            re.sub(r"(?m)^ +from scipy.*", rf"\g<0>{_UNCHECKED}", text) if "from scipy" in text else text
            for text in texts.values()
        ]

    def import_lines(self, text: str) -> list[str]:
        """The imports of the helpers, and the usual ones that the module's own code uses, sorted as isort does."""
        imports = self.imports | {entry for word, entry in _USUAL.items() if mentions(text, word)}
        names: dict[str, list[str]] = {}
        for home, alias in sorted(imports, key=lambda entry: (not entry[1].isupper(), entry[1].islower(), entry[1])):
            names.setdefault(home, []).append(alias)
        lines = [f"import {alias}" for alias in sorted(names.pop("", []))]
        lines += [f"from {home} import {', '.join(names[home])}" for home in sorted(names)]
        standard = [line for line in lines if line.split()[1].split(".")[0] in sys.stdlib_module_names]
        others = [line + _UNCHECKED * line.split()[1].startswith(_UNTYPED) for line in lines if line not in standard]
        return standard + [""] * bool(standard and others) + others
