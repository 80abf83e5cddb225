"""Reading and writing users' files, so that nothing is lost.

Each output folder holds a list of the digests of what we wrote there. A file whose content is on that list
is ours and unedited, so it may be replaced.
"""

import keyword
import os
import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from derive import limits
from derive.errors import InputError

LEDGER = ".derive-written"
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
_LONGEST_NAME = 60


def read_text(path: str | Path, limit: int = limits.FILE_BYTES) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark."""
    try:
        with open(path, "rb") as file:
            content = file.read(limit + 1)
        if len(content) > limit:
            raise InputError(f"{path} is too large: the limit is {limit:,} bytes")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text. Save the file with the encoding UTF-8."
        ) from None


def safe_name(text: str, fallback: str = "problem") -> str:
    """A file stem that stays in its folder on every system."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    name = "_".join(re.findall(r"[^\W_]+", plain))[:_LONGEST_NAME] or fallback
    return f"{name}_" if _DEVICES.fullmatch(name) else name


def module_name(name: str) -> str:
    """A stem that Python can import, and that hides no module which the generated code or its user needs."""
    taken = keyword.iskeyword(name) or name.casefold() in {*sys.stdlib_module_names, "derive", "numpy", "scipy"}
    return name if name.isidentifier() and not taken else f"detector_{name}"


def check_writable(path: str | Path, force: bool = False, content: str | bytes | None = None) -> None:
    """Refuse a path that holds the user's own work, unless that is the very content to be written."""
    path = _target(path)
    with _writing(path):
        if not path.exists():
            return
        if not path.is_file():
            raise InputError(f"cannot write {path}: it is a folder or a device. Name a file, or leave out -o.")
        present = b"" if force else path.read_bytes()
        if present in (b"", _encoded(content or "")) or _entry(path, present) in _entries(path):
            return
    raise InputError(
        f"{path} was not written by derive, or has been edited since. "
        "Choose another name, or add --force to replace it."
    )


def write_file(path: str | Path, content: str | bytes, force: bool = False) -> None:
    """Write a file whole or not at all."""
    path, data = _target(path), _encoded(content)
    check_writable(path, force, data)
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        # Listed first, so that an interruption cannot leave our own file looking like the user's.
        if (entry := _entry(path, data)) not in _entries(path):
            with open(path.with_name(LEDGER), "a", encoding="ascii") as ledger:
                print(entry, file=ledger)
        _replace(path, data)


def _target(path: str | Path) -> Path:
    return Path(os.path.realpath(path) if os.path.islink(path) else path)


def _encoded(content: str | bytes) -> bytes:
    return content.encode("utf-8") if isinstance(content, str) else content


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".derive-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(data)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _entry(path: Path, data: bytes) -> str:
    return sha256(os.fsencode(path.name) + b"\0" + data).hexdigest()[:24]


def _entries(path: Path) -> str:
    ledger = path.with_name(LEDGER)
    return ledger.read_text(encoding="ascii", errors="replace") if ledger.is_file() else ""
