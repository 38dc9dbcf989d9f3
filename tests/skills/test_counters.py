import pytest

from skills import counters


def test_a_patch_is_counted_and_leaves_nothing_to_record(workspace, shelf):
    shelf.note_usage({"water": {"pinned": True, "patch_count": 2}})
    last = shelf.record()
    counters.update(workspace, "water", "patch")
    assert (shelf.usage()["water"]["patch_count"], shelf.record()) == (3, last)


def test_a_deletion_drops_the_counters_but_never_what_history_holds(workspace, shelf):
    shelf.note_usage({"water": {"use_count": 2}, "weed": {"pinned": True}})
    last = shelf.record()
    for name in ("water", "weed"):
        counters.update(workspace, name, "delete")
    assert (shelf.usage(), shelf.record()) == ({"weed": {"pinned": True}}, last)


@pytest.mark.parametrize("text", ["{", "[]", '{"water": 3}', '{"water": {"patch_count": "many"}}'])
def test_a_damaged_file_stays_as_it_is(workspace, shelf, text):
    shelf.root.mkdir()
    (shelf.root / ".usage.json").write_text(text)
    counters.update(workspace, "water", "patch")
    assert shelf.read(".usage.json") == text
