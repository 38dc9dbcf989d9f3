"""The doctor does not examine again what is unchanged, and that never hides a new problem."""

import os
import time
from contextlib import closing

import pytest

from hermes_web.doctor import report
from hermes_web.errors import HistoryDamaged
from hermes_web.history import rewrite
from hermes_web.history.objects import Blob
from hermes_web.history.repo import Repo
from skills import content_checks, signatures
from tests.support.cases import write
from tests.support.shelf import text_of

SECRET = "password: Kq7vw#Lm29"


def problems(workspace):
    return [line.first.code for line in report.build(workspace).problems]


@pytest.fixture(autouse=True)
def _checked_once(workspace, shelf, monkeypatch):
    monkeypatch.setattr(signatures, "_SETTLED_NS", 0)
    shelf.put("water", text_of("water", "See [notes](notes.md).\n"), {"notes.md": "x" * len(SECRET)})
    assert problems(workspace) == []


def test_nothing_is_scanned_again_and_known_problems_are_still_reported(workspace, shelf, monkeypatch):
    shelf.put("leaky", text_of("leaky", SECRET))
    assert problems(workspace) == ["secret"]
    monkeypatch.setattr(content_checks, "_scan", lambda *_: pytest.fail("A skill was scanned again."))
    monkeypatch.setattr(Repo, "verify", lambda _: pytest.fail("The history was verified again."))
    monkeypatch.setattr(rewrite, "credential_files", lambda _: pytest.fail("The commits were read again."))
    assert problems(workspace) == ["secret"]
    assert "Kq7vw" not in (workspace.folder / content_checks.FILE).read_text("utf-8")


def test_an_edit_that_keeps_size_and_time_is_noticed(workspace, shelf):
    file = shelf.root / "water/notes.md"
    before = file.stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_text(SECRET, "utf-8")
        os.utime(file, ns=(time.time_ns(), before.st_mtime_ns))
    assert problems(workspace) == ["secret"]


def test_a_new_and_a_deleted_file_are_noticed(workspace, shelf):
    (shelf.root / "water/notes.md").unlink()
    write(shelf.root, "water/scripts/run.sh", SECRET)
    assert problems(workspace) == ["broken_link", "secret"]


@pytest.mark.parametrize("name", [content_checks.FILE, "history-verified.json", "history-clean.json"])
def test_a_damaged_record_is_made_again(workspace, shelf, name):
    (workspace.folder / name).write_text('{"format": 1', "utf-8")
    assert problems(workspace) == []


def test_a_credential_file_that_reaches_any_ref_is_noticed(workspace):
    with closing(Repo(workspace.ledger.path)) as repo:
        tree = repo.store_tree(None, {"skills/water/.netrc": Blob(repo.store(b"machine nas"), False)})
        repo.advance(repo.store_commit(tree, None, "Elsewhere"), None, "refs/heads/other")
    assert problems(workspace) == problems(workspace) == ["credential_file_in_history"]


def test_a_flipped_bit_in_the_history_is_noticed_every_time(workspace):
    file = max(workspace.ledger.path.glob("objects/??/*"), key=lambda file: file.stat().st_size)
    before, data = file.stat(), bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.chmod(0o600)
    file.write_bytes(data)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        with pytest.raises(HistoryDamaged):
            workspace.ledger.verify()
