"""The rules for Windows and macOS, as far as Linux can show them."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from hermes_web import fs
from hermes_web.history import disk, portability
from hermes_web.history.plan import Edit, Plan
from hermes_web.plugin import memory_files
from hermes_web.saving import save


@pytest.mark.parametrize(
    "name", ["a:b", "why?.md", "dot.", "space ", "CON", "nul.txt", "aux/x.md", "COM1.md"]
)
def test_a_name_that_windows_refuses_is_known(name):
    assert portability.illegal_names([f"skills/a/{name}"])


def test_ordinary_names_pass():
    paths = [f"skills/a/{name}" for name in ("console.md", "问题？.md", "com10", ".keep", "a b.md", "null")]
    assert portability.illegal_names(paths) == portability.case_clashes(paths, ()) == {}


def test_an_accent_clashes_with_its_other_spelling():
    assert portability.case_clashes(["skills/caf\u00e9/a"], ["skills/cafe\u0301/b"])


def test_a_rename_that_is_refused_once_is_tried_again(workspace, home, monkeypatch):
    workspace.ledger.catch_up()
    replace, refused = Path.replace, set()

    def held_open(source, target):
        if target not in refused:
            refused.add(target)
            raise PermissionError(13, "In use by another process")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", held_open)
    save(workspace, Plan([Edit("SOUL.md", None, b"Be brief.")]))
    assert home / "SOUL.md" in refused
    assert (home / "SOUL.md").read_text() == "Be brief."
    memory_files.replace_file(home / "USER.md", b"Written by the plugin")
    assert (home / "USER.md").read_text() == "Written by the plugin"


def test_a_junction_is_removed_like_a_link_and_never_emptied(home, monkeypatch):
    junction = home / "skills/data"
    junction.mkdir(parents=True)
    (junction / "private.txt").write_text("Not a skill")
    lstat = os.lstat

    def as_on_windows(path, **options):
        status = lstat(path, **options)
        is_junction = os.fspath(path) == str(junction)
        return SimpleNamespace(st_mode=status.st_mode, st_reparse_tag=0xA0000003) if is_junction else status

    monkeypatch.setattr(fs, "IS_WINDOWS", True)
    monkeypatch.setattr(os, "lstat", as_on_windows)
    assert "skills/data" in disk.find_linked_deletions(home, ["skills/data/private.txt"], [], []).unlinked


def test_sqlite_opens_a_unc_path(tmp_path):
    """Linux reads `//tmp/…` as `/tmp/…`, so the folder can play a server and its share."""
    share = PureWindowsPath(f"/{tmp_path}/a #1.db")
    assert not share.as_uri().startswith("file:///")
    with closing(sqlite3.connect(fs.sqlite_uri(share, "mode=rwc"), uri=True)) as database:
        database.execute("CREATE TABLE notes (text)")
    assert (tmp_path / "a #1.db").exists()
