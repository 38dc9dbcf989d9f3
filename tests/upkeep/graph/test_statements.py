"""The user's own links and types."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.errors import Invalid
from hermes_web.history import revert
from hermes_web.privacy import forget
from hermes_web.upkeep.graph import build, model
from hermes_web.upkeep.graph.model import Node
from hermes_web.upkeep.graph.service import set_type, unlink
from memory import service as memory
from memory import stores
from skills import library, service
from skills import service as skills
from tests.support.cases import write
from tests.support.homes import every_object, record
from tests.sync.machines import Machine, git, sync_in_turn
from tests.upkeep.graph.scene import BACKUP, RELEASE, link, links, node, skill

LATER = BACKUP.replace("03", "04")


@pytest.fixture
def linked(workspace):
    record(workspace, BACKUP, RELEASE)
    return link(workspace, "Releases", "depends_on", "backup")


def test_a_link_and_a_type_survive_rewording_and_a_move(workspace, linked):
    workspace.ledger.run(set_type(workspace, node(workspace, "backup"), "decision"))
    record(workspace, reworded := "The database backup (快照) runs at 04:00 every night.", RELEASE)
    places = (stores.find(workspace.home, name) for name in ("memory", "archive"))
    workspace.ledger.run(memory.move_entry(workspace, next(places), "快照", next(places)))
    assert links(workspace, "you") == {(RELEASE, "depends_on", reworded)}
    assert node(workspace, "快照").type == "decision"


def test_a_link_to_a_deleted_entry_says_so_and_holds_again_after_undo(workspace, linked):
    removal = record(workspace, RELEASE)
    assert node(workspace, "backup").gone
    workspace.ledger.run(revert.revert(workspace.ledger, removal))
    assert build.load(workspace).dependents(node(workspace, "backup").key) == [node(workspace, "Releases")]
    assert not node(workspace, "backup").gone


def test_linking_twice_changes_nothing_and_undo_takes_the_link_away(workspace, linked):
    assert link(workspace, "Releases", "depends_on", "backup") is None
    workspace.ledger.run(revert.revert(workspace.ledger, workspace.log.get(linked)))
    assert links(workspace) == set()


def test_a_link_follows_a_skill_that_is_renamed_and_then_archived(workspace, home):
    skill(home, "ops/deploy")
    record(workspace, BACKUP)
    link(workspace, "backup", "depends_on", "deploy")
    workspace.ledger.run(skills.move(workspace, library.load(workspace).find("deploy"), "ship", "work"))
    assert links(workspace) == {(BACKUP, "depends_on", "ship")}
    workspace.ledger.run(service.archive(workspace, [library.load(workspace).find("ship")]))
    assert links(workspace) == {(BACKUP, "depends_on", "ship")}
    assert node(workspace, "ship").gone


def test_a_derived_link_that_was_removed_stays_away_until_it_is_linked_again(workspace, home):
    record(workspace, "Web is on port 80.", "Web is on port 81.")
    workspace.ledger.run(unlink(workspace, node(workspace, "port 81"), node(workspace, "port 80")))
    record(workspace, "Web is on port 80.", "Web is on port 82.")
    assert links(workspace, "wording") == set()
    link(workspace, "port 82", "contradicts", "port 80")
    assert len(links(workspace, "you")) == len(model.read_statements(workspace)) == 1


def test_a_name_that_the_user_gives_is_recognised_everywhere(workspace):
    record(workspace, BACKUP, "Ask Noor about invoices.")
    link(workspace, "backup", "relates_to", "person:Noor")
    assert links(workspace, "mention") == {("Noor", "relates_to", "Ask Noor about invoices.")}


def test_an_earlier_wording_can_be_neither_linked_nor_unlinked(workspace, linked):
    record(workspace, LATER, RELEASE)
    with pytest.raises(Invalid):
        link(workspace, "Releases", "relates_to", "03:00")
    with pytest.raises(Invalid):
        unlink(workspace, node(workspace, "04:00"), node(workspace, "03:00"))


def test_forgetting_reaches_the_text_in_a_statement_and_the_link_holds(workspace, home):
    record(workspace, 'The "vault" phrase is 青鸟 plum-walrus-42.', RELEASE)
    link(workspace, "Releases", "depends_on", "vault")
    forget.forget(workspace, ['"vault" phrase is 青鸟 plum-walrus-42'])
    assert b"plum-walrus" not in every_object(workspace) + model.read_statements(workspace)[0].data
    assert len(links(workspace, "you")) == 1


@pytest.fixture
def copies(tmp_path):
    """Two machines that began with the same entries, and so gave them different lineages."""
    git(tmp_path, "init", "--bare", "remote.git")
    pair = [Machine(tmp_path / name, tmp_path / "remote.git") for name in ("laptop", "desktop")]
    for machine in pair:
        machine.record(BACKUP, RELEASE)
    assert len({node(machine.workspace, "backup").lineage for machine in pair}) == 2
    yield pair
    for machine in pair:
        machine.ledger.close()


def test_two_machines_state_the_same_things_apart_and_agree_after_sync(copies):
    laptop, desktop = copies
    for machine, chosen in ((laptop, "rule"), (desktop, "decision")):
        link(machine.workspace, "Releases", "depends_on", "backup")
        machine.ledger.run(set_type(machine.workspace, node(machine.workspace, "backup"), chosen))
    sync_in_turn(laptop, desktop, laptop)
    desktop.record(LATER, RELEASE)
    sync_in_turn(desktop, laptop)
    for machine in copies:
        assert machine.held() == []
        assert links(machine.workspace, "you") == {(RELEASE, "depends_on", LATER)}
        assert node(machine.workspace, "backup").type == "decision"
    ends = (node(laptop.workspace, wanted) for wanted in ("backup", "Releases"))
    laptop.ledger.run(unlink(laptop.workspace, *ends))
    sync_in_turn(laptop, desktop)
    assert links(desktop.workspace, "you") == set()


def test_a_statement_finds_its_entry_in_a_history_that_never_saw_that_wording(copies, workspace, home):
    link(copies[0].workspace, "Releases", "depends_on", "backup")
    shutil.copytree(copies[0].home / model.STATEMENTS.folder, home / model.STATEMENTS.folder)
    record(workspace, RELEASE)
    assert links(workspace) == set()
    record(workspace, RELEASE, LATER)
    assert links(workspace) == {(RELEASE, "depends_on", LATER)}


def test_a_statement_saved_by_notepad_is_read_and_one_from_a_later_release_is_left(workspace, home, linked):
    (statement,) = model.read_statements(workspace)
    write(home, statement.file, b"\xef\xbb\xbf" + statement.data.replace(b"\n", b"\r\n"))
    write(home, f"{model.STATEMENTS.folder}/00.json", statement.data.replace(b'"format": 1', b'"format": 2'))
    assert [found.file for found in model.read_statements(workspace)] == [statement.file]


_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("kind"), inner),
)


@given(st.text(min_size=1).filter(str.strip), st.sampled_from(["source", "target", "type", "time"]), _JSON)
def test_a_statement_reads_back_and_a_damaged_one_is_passed_over(text, field, value):
    entry = Node("memory", "1", "fact", text, lineage="ab")
    data = model.add_statement(entry, "depends_on", entry).data
    assert model.parse_statement("file", data).target == model.anchor_of(entry)
    damaged = model.parse_statement("file", json.dumps({**json.loads(data), field: value}).encode())
    assert damaged is None or (field == "time" and damaged.time == float(value))
