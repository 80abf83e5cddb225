"""Generated source as a module in memory."""

import hashlib
import linecache
import sys
from types import ModuleType


def load_module(source: str, name: str) -> ModuleType:
    """Run the source. The module is registered under a name of its own, so that its functions pickle."""
    unique = f"derive_{name.replace('.', '_')}_{hashlib.sha256(source.encode()).hexdigest()[:12]}"
    if unique not in sys.modules:
        module = ModuleType(unique)
        module.__file__ = f"<{unique}>"
        code = compile(source, module.__file__, "exec")
        linecache.cache[module.__file__] = (len(source), None, source.splitlines(True), module.__file__)
        sys.modules[unique] = module
        try:
            exec(code, module.__dict__)
        except BaseException:
            del sys.modules[unique]
            raise
    return sys.modules[unique]
