"""Reading and writing users' files, so that nothing is lost.

Each output folder holds a list of the digests of what we wrote there. A file whose content is on that list
is ours and unedited, so it may be replaced.
"""

import keyword
import math
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from derive import limits
from derive.errors import InputError

LEDGER = ".derive-written"
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
_LONGEST_NAME = 60


def read_bytes(path: str | Path, limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"{path} is too large: the limit is {limit:,} bytes")
    return content


def read_text(path: str | Path, limit: int = limits.FILE_BYTES, encoding: str = "", option: str = "") -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, or in `encoding`, which the user sets with `option`."""
    from charset_normalizer import from_bytes

    tried = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    # The library's own ranking can take UTF-8 that is rich in signs, such as σ² ≥ µ, for Windows-1252.
    readings = from_bytes(read_bytes(path, limit), cp_isolation=tried, threshold=math.inf, preemptive_behaviour=False)
    text = str(min(readings, key=lambda reading: reading.encoding == "cp1252", default="\0"))
    if "\0" in text:
        encoding = encoding or "UTF-8, UTF-16 or Windows-1252"
        other = f", or name its encoding with {option}" if option else ""
        raise InputError(f"{path} is not text in {encoding}. Save it as UTF-8{other}.")
    return text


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
    _check_writable(path, force, content, _entries(path))


def _check_writable(path: Path, force: bool, content: str | bytes | None, entries: set[str]) -> None:
    with _writing(path):
        if not path.exists():
            return
        if not path.is_file():
            raise InputError(f"cannot write {path}: it is a folder or a device. Name a file, or leave out -o.")
        present = b"" if force else path.read_bytes()
        if present in (b"", _encoded(content or "")) or _entry(path, present) in entries:
            return
    raise InputError(
        f"{path} was not written by derive, or has been edited since. "
        "Choose another name, or add --force to replace it."
    )


def write_file(path: str | Path, content: str | bytes, force: bool = False) -> None:
    """Write a file whole or not at all."""
    path, data = _target(path), _encoded(content)
    check_writable(path, force, data)
    draft = _beside(path, "tmp")
    with _writing(path):
        try:
            _write_draft(path, draft, data, _entries(path))
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def replace_set(files: Mapping[Path, str | bytes], earlier: Iterable[Path], force: bool = False) -> list[Path]:
    """Write all the files or none, in place of those `earlier` ones that are ours. Gives the earlier ones that stay.

    Every old file leaves before a new one comes, and the last of `files` is the first to go and the last to come.
    So even a power cut mixes no sets, and a folder that has that file is complete.
    """
    contents = {_target(path): _encoded(content) for path, content in files.items()}
    others = [path for path in earlier if path not in files and path.is_file()]
    ledgers = {path.parent: path for path in (*contents, *others)}
    entries = {folder: _entries(path) for folder, path in ledgers.items()}
    for path, data in contents.items():
        _check_writable(path, force, data, entries[path.parent])
    drafts = {path: _beside(path, "swap") for path in contents}
    with _writing(Path(os.path.commonpath([path.absolute() for path in files]))):
        stale = [path for path in others if _entry(path, path.read_bytes()) in entries[path.parent]]
        leaving = [(path, _beside(path, "swap")) for path in (*reversed(contents), *stale) if path.exists()]
        try:
            for path, draft in drafts.items():
                _write_draft(path, draft, contents[path], entries[path.parent])
            _rename_all([*leaving, *((draft, path) for path, draft in drafts.items())])
        finally:
            for draft in drafts.values():
                with suppress(OSError):
                    draft.unlink()
        for folder in ledgers:
            for old in folder.glob(".derive-*.swap"):
                old.unlink()
    return sorted({*others} - {*stale})


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or, after a failure or an interruption, take back those that were made."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            os.replace(source, target)
    except BaseException:
        for source, target in reversed(begun):
            if target.exists() and not source.exists():
                os.replace(target, source)
        raise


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


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(f".derive-{os.urandom(6).hex()}.{ending}")


def _write_draft(path: Path, draft: Path, data: bytes, entries: set[str]) -> None:
    """Write what is to become `path`, with the permissions that it has now."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Listed first, so that an interruption cannot leave our own file looking like the user's.
    if (entry := _entry(path, data)) not in entries:
        with open(path.with_name(LEDGER), "a", encoding="ascii") as ledger:
            print(entry, file=ledger)
    with open(draft, "xb") as file:
        if path.exists():
            with suppress(AttributeError, OSError):  # Windows has no groups, and we may not belong to this one.
                os.chown(draft, -1, path.stat().st_gid)
            shutil.copymode(path, draft)
        file.write(data)


def _entry(path: Path, data: bytes) -> str:
    return sha256(os.fsencode(path.name) + b"\0" + data).hexdigest()[:24]


def _entries(path: Path) -> set[str]:
    ledger = path.parent / LEDGER
    with _writing(path):
        return set(re.findall(r"\w{24}(?!\w)", ledger.read_text("ascii", "replace"))) if ledger.is_file() else set()
