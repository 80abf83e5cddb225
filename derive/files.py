"""Reading and writing users' files, so that nothing is lost.

Each output folder holds a list of the digests of what we wrote there. A file whose content is on that list
is ours and unedited, so it may be replaced.
"""

import os
import re
import unicodedata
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


def check_writable(path: str | Path, force: bool = False) -> None:
    """Refuse a path that holds the user's own work."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: it is a folder or a device. Name a file, or leave out -o.")
        if not force and path.exists() and _entry(path, path.read_bytes()) not in _entries(path):
            raise InputError(
                f"{path} was not written by derive, or has been edited since. "
                "Choose another name, or add --force to replace it."
            )
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def write_file(path: str | Path, content: str | bytes, force: bool = False) -> None:
    """Write a file whole or not at all."""
    path = Path(os.path.realpath(path)) if os.path.islink(path) else Path(path)
    data = content.encode("utf-8") if isinstance(content, str) else content
    try:
        if path.is_file() and path.read_bytes() == data:
            return
        check_writable(path, force)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Listed first, so that an interruption cannot leave our own file looking like the user's.
        with open(path.with_name(LEDGER), "a", encoding="ascii") as ledger:
            print(_entry(path, data), file=ledger)
        _replace(path, data)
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
