"""The lock that newer Hermes keeps for each skill, in skills/.locks."""

import hashlib

import pytest

from hermes_web import fs
from hermes_web.app import wiring
from hermes_web.errors import Busy
from hermes_web.history import allowlist, revert
from hermes_web.history.plan import Edit, Move, Plan
from hermes_web.saving import save
from tests.support.cases import write
from tests.support.homes import recorded_paths
from tests.support.shelf import text_of

LOCK, MAIN = f"skills/.locks/{hashlib.sha256(b'water').hexdigest()}.lock", "skills/garden/water/SKILL.md"
NOTES = Plan([Edit("skills/garden/water/references/deep/notes.md", None, b"Notes.")])


@pytest.mark.parametrize("plan", [NOTES, Plan(moves=[Move("skills/garden/water", "skills/yard/hose")])])
def test_a_write_waits_for_hermes(workspace, home, monkeypatch, plan):
    monkeypatch.setattr(fs, "LOCK_TIMEOUT", 0.05)
    write(home, MAIN, text_of("water").encode())
    with fs.locked(home / LOCK), pytest.raises(Busy):
        save(workspace, plan)
    assert save(workspace, plan).change_id
    assert not any(".locks" in path for path in recorded_paths(workspace))


def test_an_older_hermes_gets_no_lock_folder(workspace, home):
    write(home, MAIN, text_of("water").encode())
    save(workspace, NOTES)
    assert not (home / "skills/.locks").exists()


def test_a_lock_that_was_recorded_before_is_never_deleted(workspace, home, monkeypatch):
    workspace.ledger.catch_up()
    write(home, MAIN, text_of("water").encode())
    write(home, LOCK, b"")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(allowlist, "SKILL_LOCKS", "elsewhere")
        earlier = wiring.open_workspace(workspace.home, workspace.folder.parent)  # It was another process.
        earlier.ledger.catch_up()
        earlier.ledger.close()
    created = workspace.log.latest()
    assert LOCK in created.paths
    save(workspace, revert.revert(workspace.ledger, created))
    workspace.ledger.catch_up()
    assert ((home / MAIN).exists(), (home / LOCK).exists()) == (False, True)
    assert workspace.log.version(LOCK)
