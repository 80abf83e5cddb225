"""`python -m derive.generated` writes the module of each bundled example here, and removes any other."""

from pathlib import Path

import derive
from derive import examples

if __name__ == "__main__":
    folder = Path(__file__).parent
    sources = {f"{name}.py": derive.solve(derive.load(name)).python() for name in examples.names()}
    for path in folder.glob("[!_]*.py"):
        if path.name not in sources:
            path.unlink()
    for name, source in sources.items():
        (folder / name).write_text(source, encoding="utf-8", newline="\n")
    print(f"Wrote {len(sources)} modules to {folder}")
