from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_web.errors import Invalid, OverLimit
from hermes_web.history.plan import UnresolvedConflicts
from hermes_web.history.revert import find_undone, restore, revert
from tests.support.cases import write
from tests.support.homes import MEMORY, USER, entries_on_disk, record, write_entries

SKILL = "skills/a/SKILL.md"


def undo(workspace, change, only=None, side=None):
    try:
        plan = revert(workspace.ledger, change, only)
        workspace.ledger.run(plan, dry_run=True)
    except UnresolvedConflicts as unresolved:
        if side is None:
            raise
        plan = revert(
            workspace.ledger, change, only, {conflict.key: side for conflict in unresolved.conflicts}
        )
    change_id = workspace.ledger.run(plan).change_id
    return change_id and workspace.log.get(change_id)


def test_undo_takes_back_one_change_and_keeps_the_later_ones(home, workspace):
    record(workspace, "a", "port 2222", "dropped", "z")
    change = record(workspace, "a", "port 2200", "z", "added")
    record(workspace, "A!", "port 2200", "z", "added", "later")

    undone = undo(workspace, change)

    assert entries_on_disk(home) == ["A!", "port 2222", "dropped", "z", "later"]
    assert (undone.actor, undone.action, undone.target) == ("you", "revert", change.id)
    assert find_undone(workspace.ledger, change.id).by == undone.id


def test_an_undo_can_be_undone_and_a_second_undo_changes_nothing(home, workspace):
    record(workspace, "a")
    change = record(workspace, "a", "b")
    undone = undo(workspace, change)
    assert undo(workspace, change) is None
    undo(workspace, undone)
    assert entries_on_disk(home) == ["a", "b"]
    assert find_undone(workspace.ledger, change.id) is None


def test_one_entry_of_a_change_can_be_undone(home, workspace):
    record(workspace, "a", "b", "c", "d")
    change = record(workspace, "a", "d", "e")
    undo(workspace, change, next(event for event in change.events if event.place.text == "c"))
    assert entries_on_disk(home) == ["a", "c", "d", "e"]


@pytest.mark.parametrize(
    ("side", "expected"), [("theirs", ["port 3"]), ("ours", ["port 1"]), ("both", ["port 3", "port 1"])]
)
def test_an_entry_that_changed_again_is_a_conflict_until_a_side_is_chosen(home, workspace, side, expected):
    record(workspace, "port 1")
    change = record(workspace, "port 2")
    record(workspace, "port 3")
    with pytest.raises(UnresolvedConflicts) as raised:
        undo(workspace, change)
    assert [(conflict.ours, conflict.theirs) for conflict in raised.value.conflicts] == [("port 1", "port 3")]
    assert entries_on_disk(home) == ["port 3"]
    undo(workspace, change, side=side)
    assert entries_on_disk(home) == expected


def test_undo_follows_an_entry_into_the_file_it_moved_to(home, workspace):
    record(workspace, "a", "lives in Hangzhou")
    change = record(workspace, "a", "lives in Suzhou")
    write_entries(home, "lives in Suzhou", path=USER)
    record(workspace, "a")
    undo(workspace, change)
    assert (entries_on_disk(home), entries_on_disk(home, USER)) == (["a"], ["lives in Hangzhou"])


def test_an_undo_past_the_limit_is_refused_until_the_user_says_so(home, workspace):
    record(workspace, "a", "x" * 1500)
    change = record(workspace, "a")
    record(workspace, "a", "y" * 1500)
    plan = revert(workspace.ledger, change)
    with pytest.raises(OverLimit) as raised:
        workspace.ledger.run(plan)
    assert raised.value.details["excess"] == 807
    workspace.ledger.run(replace(plan, past_limit=True))
    assert len(entries_on_disk(home)) == 3


def test_the_first_record_cannot_be_undone(workspace):
    with pytest.raises(Invalid, match="first record"):
        undo(workspace, record(workspace, "a"))


@pytest.mark.parametrize("messy", ["\ufeffa\r\n\r\n§\r\nb\r\n".encode(), "种子\n§\n订单".encode("gbk")])
def test_undoing_the_last_change_brings_back_even_a_messy_file_byte_for_byte(home, workspace, messy):
    write(home, MEMORY, messy)
    workspace.ledger.catch_up()
    undo(workspace, record(workspace, "clean"))
    assert (home / MEMORY).read_bytes() == messy


def test_undoing_the_creation_of_a_file_keeps_entries_added_since(home, workspace):
    workspace.ledger.catch_up()
    change = record(workspace, "first")
    record(workspace, "first", "second")
    undo(workspace, change)
    assert entries_on_disk(home) == ["second"]


def test_undo_of_a_skill_keeps_later_lines_and_follows_its_folder(home, workspace):
    for text in ("1\n2\n3\n4\n", "ONE\n2\n3\n4\n", "ONE\n2\n3\nFOUR\n"):
        write(home, SKILL, text)
        workspace.ledger.catch_up()
    change = workspace.log.changes()[1]
    (home / "skills/a").rename(home / "skills/b")
    undo(workspace, change)
    assert (home / "skills/b/SKILL.md").read_text() == "1\n2\n3\nFOUR\n"
    assert not (home / "skills/a").exists()


def test_restore_returns_one_file_and_leaves_the_others(home, workspace):
    first = record(workspace, "a")
    record(workspace, "b", "c")
    record(workspace, "mine", path=USER)
    restored = workspace.log.get(workspace.ledger.run(restore(workspace.ledger, first, MEMORY)).change_id)
    assert (entries_on_disk(home), entries_on_disk(home, USER)) == (["a"], ["mine"])
    undo(workspace, restored)
    assert entries_on_disk(home) == ["b", "c"]


def test_restore_keeps_what_the_agent_wrote_after_the_preview(home, workspace):
    first = record(workspace, "a")
    seen = record(workspace, "a", "b")
    record(workspace, "a", "b", "unseen")
    workspace.ledger.run(restore(workspace.ledger, first, MEMORY, seen))
    assert entries_on_disk(home) == ["a", "unseen"]


@settings(max_examples=15)
@given(states=st.lists(st.lists(st.sampled_from("abcdef"), unique=True), min_size=2, max_size=4))
def test_undoing_changes_from_last_to_first_passes_through_every_earlier_state(home, workspace, states):
    states = [["start"], *states]
    changes = [record(workspace, *state) for state in states]
    for number in reversed(range(1, len(states))):
        if changes[number] != changes[number - 1]:
            undo(workspace, changes[number])
        assert entries_on_disk(home) == states[number - 1]
