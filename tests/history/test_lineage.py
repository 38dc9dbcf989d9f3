"""Which entry is which, and who wrote it, through unrelated changes, undo and repair."""

import shutil
from pathlib import Path

import pytest

from hermes_web.errors import Conflict
from hermes_web.history.revert import restore, revert
from hermes_web.saving import save
from hermes_web.sync.service import allow
from hermes_web.upkeep.graph.build import AnchorResolver
from hermes_web.upkeep.graph.model import Node
from memory import pins, service, stores
from tests.support.cases import write
from tests.support.homes import MEMORY, caught_up, entries_on_disk, every_object, record
from tests.sync.machines import Machine, git, sync_in_turn
from tests.sync.test_secrets import leaks_of

PASSWORD = "The router password is tulip-Kettle-93x"
FIRST_ALLERGY = "Lin's daughter is allergic to penicillin."
ALLERGY = "Lin's daughter is allergic to penicillin and nuts."
LIST = "- Waters at dawn\n- Orders seeds on Thursdays\n- 温室每周通风"


@pytest.fixture
def released(home, workspace, tmp_path):
    """A home and history that 0.1.0 wrote, in which FIRST_ALLERGY was linked to PASSWORD by its place.

    Before that the user rewrote a pinned entry. After it the allergy was extended and pinned, and a
    pinned port changed.
    """
    shutil.unpack_archive(Path(__file__).with_name("false-links-0.1.0.zip"), tmp_path / "sample")
    shutil.copytree(tmp_path / "sample/home", home, dirs_exist_ok=True)
    shutil.copytree(tmp_path / "sample/history.git", workspace.ledger.path, dirs_exist_ok=True)
    return workspace


def removal_of(workspace, text):
    events = ((change, event) for change in workspace.log.changes() for event in change.events)
    return next(pair for pair in events if pair[1].kind == "removed" and pair[1].place.text == text)


def lineage_of(workspace, text):
    return next(key for key, entry in workspace.log.entries(MEMORY).items() if entry == text)


def test_undoing_a_removal_keeps_the_entry_that_took_its_place(home, workspace):
    record(workspace, "a", PASSWORD)
    record(workspace, "a", ALLERGY)
    save(workspace, revert(workspace.ledger, *removal_of(workspace, PASSWORD)))
    assert sorted(entries_on_disk(home)) == sorted(["a", PASSWORD, ALLERGY])


def test_a_false_link_of_the_last_release_is_undone_as_a_removal(home, released):
    save(released, revert(released.ledger, *removal_of(released, PASSWORD)))
    assert {PASSWORD, ALLERGY} < set(entries_on_disk(home))
    save(released, pins.pin_entry(released, stores.find(released.home, "memory"), "router"))
    assert {PASSWORD, ALLERGY} < {pin.text for pin in pins.read_all(released)}

    before = released.log.entries(MEMORY)
    released.ledger._index.discard()
    assert released.log.entries(MEMORY) == before


@pytest.mark.parametrize(("forgotten", "kept"), [("tulip", "penicillin"), ("penicillin", "tulip")])
def test_forgetting_one_end_of_a_false_link_spares_the_other(released, cli, forgotten, kept):
    ids = {"tulip": removal_of(released, PASSWORD)[1].lineage, "penicillin": lineage_of(released, ALLERGY)}
    released.ledger.close()
    cli("forget", "--entry", ids[forgotten], "--yes")
    assert forgotten.encode() not in every_object(released)
    assert kept.encode() in every_object(released)


def test_true_links_of_the_last_release_keep_their_pins_links_and_origins(home, released):
    first = {
        text: released.log.first_event(key).after.text for key, text in released.log.entries(MEMORY).items()
    }
    assert list(first.values()) == ["Staging listens on port 5432.", "Drinks tea.", FIRST_ALLERGY]
    assert released.log.last_written(lineage_of(released, ALLERGY)).session_id == "s1"
    nodes = [
        Node("memory", key, "fact", text, MEMORY, key) for key, text in released.log.entries(MEMORY).items()
    ]
    anchor = {"kind": "memory", "lineage": removal_of(released, PASSWORD)[1].lineage, "text": FIRST_ALLERGY}
    assert AnchorResolver(released, nodes, None).find(anchor).text == ALLERGY

    record(released, "Staging listens on port 5433.", "只喝咖啡。", f"{ALLERGY} Mildly.")
    for pin in pins.broken(released):
        save(released, pins.put_back(released, pin))
    assert entries_on_disk(home) == ["Staging listens on port 5432.", "只喝咖啡。", ALLERGY]


def test_a_false_link_stays_split_on_the_machines_that_it_reaches(released, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    here, there = (Machine(folder, tmp_path / "remote.git") for folder in (tmp_path, tmp_path / "other"))
    allow(here.workspace, [leak.id for leak in leaks_of(here)])
    sync_in_turn(here, there)
    save(here.workspace, revert(here.ledger, *removal_of(here, PASSWORD)))
    there.record(*(text.replace("nuts", "eggs") for text in there.entries()))
    sync_in_turn(here, there, here)
    for machine in (here, there):
        allergy = lineage_of(machine, ALLERGY.replace("nuts", "eggs"))
        assert "penicillin" in machine.log.first_event(allergy).after.text
        assert machine.log.first_event(lineage_of(machine, PASSWORD)).after.text == PASSWORD
        machine.ledger.close()


@pytest.mark.parametrize("way", ["undo", "restore", "by hand"])
@pytest.mark.parametrize("after", [[], ["Staging listens on port 5433."]])
def test_text_that_returns_keeps_its_author(workspace, way, after):
    text = "Staging listens on port 5432."
    record(workspace, "a")
    store = stores.find(workspace.home, "memory")
    written = save(workspace, service.add_entry(workspace, store, text), actor="agent", session_id="s1")
    before = workspace.log.last_written(lineage_of(workspace, text))
    change = record(workspace, "a", *after)
    if way == "by hand":
        record(workspace, "a", text)
    elif way == "undo":
        save(workspace, revert(workspace.ledger, change))
    else:
        save(workspace, restore(workspace.ledger, workspace.log.get(written.change_id)))
    assert workspace.log.last_written(lineage_of(workspace, text)) == before
    assert (before.actor, before.session_id) == ("agent", "s1")


def test_text_that_the_user_types_again_is_theirs(workspace):
    record(workspace, "a", "b")
    record(workspace, "a")
    save(workspace, service.add_entry(workspace, stores.find(workspace.home, "memory"), "b"))
    assert workspace.log.last_written(lineage_of(workspace, "b")).actor == "you"


def repaired(workspace, data, encoding=None):
    workspace.ledger.catch_up()
    write(workspace.home.path, MEMORY, data)
    written = caught_up(workspace)
    plan = service.repair_file(workspace, stores.find(workspace.home, "memory"), encoding)
    return written, workspace.log.get(save(workspace, plan).change_id)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_repaired_entries_keep_the_change_that_wrote_them(workspace, encoding):
    written, _ = repaired(workspace, LIST.encode(encoding), encoding if encoding == "gbk" else None)
    found = [workspace.log.last_written(key).change_id for key in workspace.log.entries(MEMORY)]
    assert found == [written.id] * 3


@pytest.mark.parametrize("piece", range(3))
def test_undoing_one_piece_of_a_repair_joins_the_pieces_again(home, workspace, piece):
    _, repair = repaired(workspace, LIST.encode())
    record(workspace, *entries_on_disk(home), "later")
    save(workspace, revert(workspace.ledger, repair, [e for e in repair.events if e.after][piece]))
    assert entries_on_disk(home) == [LIST, "later"]


def test_a_conversion_is_undone_only_whole_and_only_while_nothing_came_later(home, workspace):
    _, repair = repaired(workspace, LIST.encode("gbk"), "gbk")
    with pytest.raises(Conflict, match="undone whole"):
        revert(workspace.ledger, repair, repair.events[0])
    later = record(workspace, *entries_on_disk(home), "later")
    with pytest.raises(Conflict, match="undone whole"):
        revert(workspace.ledger, repair)
    save(workspace, revert(workspace.ledger, later))
    save(workspace, revert(workspace.ledger, repair))
    assert (home / MEMORY).read_bytes() == LIST.encode("gbk")
