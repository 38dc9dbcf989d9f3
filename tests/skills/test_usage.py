import pytest

from skills import usage


def test_a_patch_is_counted_and_leaves_nothing_to_record(workspace, shelf):
    shelf.note_usage({"water": {"pinned": True, "patch_count": 2}})
    last = shelf.record()
    usage.record_approval(workspace, "water", "patch")
    assert (shelf.usage()["water"]["patch_count"], shelf.record()) == (3, last)


def test_a_deletion_drops_the_counters_but_never_what_history_holds(workspace, shelf):
    shelf.note_usage({"water": {"use_count": 2}, "weed": {"pinned": True}})
    last = shelf.record()
    for name in ("water", "weed"):
        usage.record_approval(workspace, name, "delete")
    assert (shelf.usage(), shelf.record()) == ({"weed": {"pinned": True}}, last)


@pytest.mark.parametrize("text", ["{", "[]", '{"water": 3}', '{"water": {"patch_count": "many"}}'])
def test_a_damaged_file_stays_as_it_is(workspace, shelf, text):
    shelf.root.mkdir()
    (shelf.root / ".usage.json").write_text(text)
    usage.record_approval(workspace, "water", "patch")
    assert shelf.read(".usage.json") == text
