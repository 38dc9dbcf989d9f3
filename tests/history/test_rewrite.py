import shutil
import time
from contextlib import closing

import pytest

from hermes_web.app import wiring
from hermes_web.history import rewrite, tombstones
from hermes_web.history.repo import Repo
from hermes_web.history.tombstones import Tombstones
from hermes_web.text.scrub import PLACEHOLDER
from tests.support.traces import KEY, OTHER_KEY, every_object, files_holding, git, write_memory

MEMORY = "memories/MEMORY.md"


@pytest.fixture
def past(workspace):
    write_memory(workspace, "Likes tea.")
    write_memory(workspace, "Likes tea.", f"The key is {KEY}.", "Lives by the sea.")
    write_memory(workspace, "Likes tea.", "Lives by the sea.")
    return workspace


def test_every_ref_and_leftover_loses_the_text_and_changes_keep_their_ids(past):
    repo, before = past.ledger._repo, past.log.changes()
    git(
        repo.path, "-c", "core.logAllRefUpdates=always", "update-ref", "refs/remotes/a/main", before[1].commit
    )
    git(repo.path, "tag", "-a", "-m", f"Before {KEY}", "old", before[1].commit)
    git(repo.path, "notes", "add", "-m", f"It was {KEY}", before[0].commit)
    git(repo.path, "commit-graph", "write", "--reachable")
    git(repo.path, "repack", "-d")
    past.ledger.save_edit_base(f"A draft with {KEY}".encode())

    past.ledger.rewrite(stones := Tombstones.of([KEY]))

    assert KEY.encode() not in every_object(repo.path)
    assert files_holding(past.folder, KEY) == []
    after = past.log.changes()
    assert [(c.id, c.time, c.actor) for c in after] == [(c.id, c.time, c.actor) for c in before]
    assert [e.lineage for c in after for e in c.events] == [e.lineage for c in before for e in c.events]
    assert after[0].events[0].before.text == f"The key is {PLACEHOLDER}."
    assert after[2].commit == before[2].commit
    assert repo.head("refs/remotes/a/main") == after[1].commit
    assert tombstones.load(repo) == stones


def test_entries_after_two_that_became_equal_keep_their_lineages(workspace):
    write_memory(workspace, f"Key: {KEY}", f"Key: {OTHER_KEY}", "Lives by the sea.")
    first, _, last = workspace.log.entries(MEMORY)
    write_memory(workspace, "Lives by the sea.")

    workspace.ledger.rewrite(Tombstones.of([KEY, OTHER_KEY]))

    assert workspace.log.entries(MEMORY, 1) == {first: f"Key: {PLACEHOLDER}", last: "Lives by the sea."}
    assert [(event.lineage, event.kind) for event in workspace.log.latest().events] == [(first, "removed")]


def test_another_machine_in_another_time_zone_arrives_at_the_same_commits(past, tmp_path, monkeypatch):
    copy = Repo(shutil.copytree(past.ledger.path, tmp_path / "copy.git"))
    past.ledger.rewrite(Tombstones.of([KEY]))
    with monkeypatch.context() as elsewhere, closing(copy):
        elsewhere.setenv("TZ", "CST-8")
        time.tzset()
        missing = past.ledger.log.tombstones() - tombstones.load(copy)
        rewrite.rewrite_copy(copy.path, past.ledger.formats, missing)
    time.tzset()

    assert copy.head() == past.ledger.log.head()
    assert KEY.encode() not in every_object(copy.path)


def test_a_second_ledger_on_the_same_folder_goes_on_recording(past):
    other = wiring.open_workspace(past.home, past.folder.parent)
    with closing(other.ledger):
        other.ledger.catch_up()
        assert len(other.log.changes()) == 3
        past.ledger.rewrite(Tombstones.of([KEY]))
        write_memory(other, "Likes coffee.")

        assert len(other.log.changes()) == 4
        assert files_holding(past.folder, KEY) == []
        assert KEY.encode() not in every_object(past.ledger.path)
