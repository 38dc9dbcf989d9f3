import pytest

from hermes_web.text.query import parse
from skills import search, signatures


@pytest.fixture
def found(workspace, shelf, monkeypatch):
    monkeypatch.setattr(signatures, "_SETTLED_NS", 0)
    shelf.put("water", files={"references/soil.md": "Loam.\n"})
    return lambda words: [match.file for match in search.search_skills(workspace, parse(words))]


@pytest.mark.parametrize("room", [search.MAX_BYTES, 0])
def test_a_search_sees_each_file_that_is_changed_added_or_removed(shelf, found, monkeypatch, room):
    monkeypatch.setattr(search, "MAX_BYTES", room)
    assert found("loam") == ["references/soil.md"]
    shelf.write("water/references/soil.md", "黏土。\n")
    assert (found("loam"), found("黏土")) == ([], ["references/soil.md"])
    shelf.write("water/references/deep/sand.md", "Sand.\n")
    assert found("sand") == ["references/deep/sand.md"]
    (shelf.root / "water/references/deep/sand.md").unlink()
    assert found("sand") == []


def test_a_file_that_stayed_the_same_is_not_folded_again(workspace, shelf, found):
    (first,), (second,) = (list(search.folded_texts(workspace, [shelf["water"]])) for _ in range(2))
    assert first[1] is second[1]
