import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.text.align import align
from hermes_web.text.merge import Referee, merge_entries, merge_lines

FACTS = [
    f"{subject} {verb}" for subject in ("the API", "Mira", "备份") for verb in ("a b c", "a b d", "x", "夜间")
]
ENTRIES = st.lists(st.sampled_from(FACTS), unique=True, max_size=7)
LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "d\n", "\n"]), max_size=8).map("".join)


def merged(base, ours, theirs, side=None, **more):
    referee = Referee("file")
    result = merge_entries(base, ours, theirs, referee, **more)
    if side:
        return merge_entries(base, ours, theirs, Referee("file", {c.key: side for c in referee.open}), **more)
    return result, [(conflict.ours, conflict.theirs) for conflict in referee.open]


@given(ENTRIES, ENTRIES)
def test_a_side_that_changed_nothing_yields_to_the_other(base, changed):
    assert merged(base, base, changed) == (changed, [])
    result, conflicts = merged(base, changed, base)
    assert (result, conflicts) == (changed, [])


@given(ENTRIES, ENTRIES)
def test_the_same_change_on_both_sides_is_made_once(base, changed):
    assert merged(base, changed, changed) == (changed, [])


@given(ENTRIES, ENTRIES, ENTRIES)
def test_new_text_is_kept_or_shown_in_a_conflict_and_none_is_invented(base, ours, theirs):
    result, conflicts = merged(base, ours, theirs)
    assert {*ours, *theirs} - {*base} <= {*result, *(text for conflict in conflicts for text in conflict)}
    assert {*ours} & {*theirs} <= {*result} <= {*ours, *theirs}
    assert len(set(result)) == len(result)


def test_adds_on_both_sides_are_both_kept():
    assert merged(["a"], ["a", "mine"], ["a", "its"]) == (["a", "mine", "its"], [])


@pytest.mark.parametrize(
    ("side", "expected"),
    [("ours", ["port 2200"]), ("theirs", ["port 22"]), ("both", ["port 22", "port 2200"])],
)
def test_two_rewordings_of_one_entry_conflict_until_a_side_is_chosen(side, expected):
    sides = (["port 2222"], ["port 2200"], ["port 22"])
    assert merged(*sides)[1] == [("port 2200", "port 22")]
    assert merged(*sides, side) == expected


def test_removing_an_entry_that_the_other_side_reworded_is_a_conflict():
    assert merged(["a", "port 2222"], ["a"], ["a", "port 22"])[1] == [(None, "port 22")]


def test_a_choice_does_not_carry_over_to_text_that_nobody_saw():
    first = Referee("file")
    merge_entries(["port 1"], ["port 2"], ["port 3"], first)
    second = Referee("file", {first.open[0].key: "ours"})
    assert merge_entries(["port 1"], ["port 2"], ["port 4"], second) == ["port 4"]
    assert second.open


@given(ENTRIES, ENTRIES)
def test_no_old_entry_is_continued_by_two_new_ones(old, new):
    found = align(old, new)
    assert len(set(found.values())) == len(found)
    assert all(found[text] == text for text in new if text in old)


@given(LINES, LINES)
def test_lines_changed_on_one_side_only_come_through_exactly(base, changed):
    referee = Referee("file")
    assert merge_lines(base, changed, base, referee) == changed
    assert merge_lines(base, base, changed, referee) == changed
    assert not referee.open


def test_changes_to_different_lines_merge_and_to_the_same_line_conflict():
    referee = Referee("file")
    assert merge_lines("a\nb\nc", "A\nb\nc", "a\nb\nC", referee) == "A\nb\nC"
    assert not referee.open
    merge_lines("a\nb", "a\nmine", "a\nits", referee)
    both = Referee("file", {referee.open[0].key: "both"})
    assert merge_lines("a\nb", "a\nmine", "a\nits", both) == "a\nits\nmine"
