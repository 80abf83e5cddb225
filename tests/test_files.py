import os

import pytest

from derive import InputError
from derive.files import LEDGER, read_text, safe_name, write_file


def test_our_own_unedited_file_is_replaced(tmp_path):
    path = tmp_path / "new" / "solution.tex"
    write_file(path, "first")
    write_file(path, "second")
    assert path.read_text() == "second"


@pytest.mark.parametrize("ours_at_first", [True, False])
def test_the_users_work_needs_force(tmp_path, ours_at_first):
    path = tmp_path / "solution.tex"
    if ours_at_first:
        write_file(path, "ours")
    path.write_text("theirs")
    with pytest.raises(InputError, match="--force"):
        write_file(path, "new")
    assert path.read_text() == "theirs"
    write_file(path, "new", force=True)
    assert path.read_text() == "new"


def test_a_copy_that_the_user_keeps_is_theirs(tmp_path):
    write_file(tmp_path / "a.tex", "ours")
    (tmp_path / "kept.tex").write_text("ours")
    with pytest.raises(InputError):
        write_file(tmp_path / "kept.tex", "new")


def test_an_interrupted_write_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def interrupt(*paths):
        raise KeyboardInterrupt

    path = tmp_path / "solution.tex"
    write_file(path, "old")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", interrupt)
        write_file(path, "new")
    assert path.read_text() == "old" and sorted(os.listdir(tmp_path)) == [LEDGER, "solution.tex"]
    write_file(path, "newer")
    assert path.read_text() == "newer"


def test_a_folder_is_never_replaced(tmp_path):
    with pytest.raises(InputError, match="folder"):
        write_file(tmp_path, "text", force=True)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("../../etc/x", "etc_x"),
        ("C:\\a b", "C_a_b"),
        ("Café", "Cafe"),
        ("..", "problem"),
        ("NUL", "NUL_"),
        ("信号", "信号"),
    ],
)
def test_safe_names(text, name):
    assert safe_name(text) == name


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("name\nσ² ≥ µ\nLi\nŠimon\n", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        ("José Müller\nÉLÈVE Éé\n", "cp1252"),
        ("# coding: cp1252\né", "utf-8"),
    ],
)
def test_short_and_unusual_text_is_read_as_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "saved").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "saved") == text
