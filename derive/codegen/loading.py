"""Generated source as a module in memory, which lasts only as long as something uses it."""

import hashlib
import linecache
import re
import weakref
from collections import deque
from types import FunctionType, ModuleType
from typing import Any

_alive: weakref.WeakValueDictionary[str, ModuleType] = weakref.WeakValueDictionary()
_latest: deque[ModuleType] = deque(maxlen=8)
"""Kept alive, so that a worker does not compile a module anew for each function that it is sent."""


class _Home(str):
    """This module's name, as the `__module__` of generated functions. Unpickling it loads their source."""

    origin: tuple[str, str]

    def __reduce__(self) -> Any:
        return _loaded_home, self.origin


def _loaded_home(source: str, name: str) -> str:
    load_module(source, name)
    return __name__


def load_module(source: str, name: str) -> ModuleType:
    """Run the source. Its functions pickle as attributes of this module, and carry the source with them."""
    key = re.sub(r"\W", "_", name) + "_" + hashlib.sha256(source.encode()).hexdigest()[:12]
    if (module := _alive.get(key)) is None:
        home, file = _Home(__name__), f"<{key}>"
        home.origin = str(source), name
        module = ModuleType(home)
        vars(module).update(__file__=file, __self__=module)  # So each function keeps its module alive.
        linecache.cache[file] = (len(source), None, source.splitlines(True), file)
        weakref.finalize(module, linecache.cache.pop, file, None)
        exec(compile(source, file, "exec"), vars(module))
        for word, value in vars(module).items():
            if isinstance(value, FunctionType) and value.__module__ is home:
                value.__qualname__ = f"{key}.{word}"
        _alive[key] = module
    _latest.append(module)
    return module


def __getattr__(key: str) -> ModuleType:
    if (module := _alive.get(key)) is None:
        raise AttributeError(f"module {__name__!r} has no attribute {key!r}")
    return module
