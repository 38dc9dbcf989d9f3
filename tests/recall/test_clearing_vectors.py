"""A vector gives away much of its text, so it must go when the text does."""

import pytest

from hermes_web.history.tombstones import Tombstones
from hermes_web.llm import vectors
from hermes_web.privacy import forget
from hermes_web.recall import embeddings
from sessions import indexer
from tests.recall.scene import BACKUP, SEAT, TEA, TOOTH, build, found, lingers, say, stored
from tests.support import database
from tests.support.hermes import LATEST
from tests.support.homes import write_entries


@pytest.fixture
def built(home, workspace, model):
    write_entries(home, TEA, SEAT)
    say(workspace, "tooth", TOOTH)
    say(workspace, "photos", BACKUP)
    build(workspace)
    return workspace


def has_vector(workspace, text):
    (vector,) = embeddings.embedder_of(workspace).embed([text])
    return lingers(workspace.folder.parent, vector)


def test_deleting_a_conversation_clears_its_vectors_and_no_others(home, workspace, cli, model):
    chats = [{"id": name, "messages": [database.user(text)]} for name, text in [("a", TOOTH), ("b", BACKUP)]]
    database.write(LATEST, home, *chats)
    build(workspace)
    assert has_vector(workspace, TOOTH)
    cli("sessions", "delete", "a", "--yes")
    assert (has_vector(workspace, TOOTH), has_vector(workspace, BACKUP)) == (False, True)
    assert not embeddings.status(workspace).is_building


def test_what_hermes_deletes_or_edits_is_hidden_at_once_and_cleared_by_the_next_round(home, built):
    assert found(built, "牙疼看医生") == [TOOTH]
    write_entries(home, SEAT)
    database.sql(home, "DELETE FROM messages WHERE session_id = 'tooth'")
    database.sql(home, "UPDATE messages SET content = 'The gate is painted green.'")
    assert found(built, "牙疼看医生") == found(built, "afternoon tea") == found(built, "照片备份") == []
    build(built)
    assert [has_vector(built, text) for text in (TOOTH, TEA, BACKUP, SEAT)] == [False, False, False, True]


def test_forget_clears_the_vectors_and_the_rest_come_back(built, cli):
    cli("forget", "--yes", stdin="aisle seat on long flights")
    assert not has_vector(built, SEAT)
    build(built)
    assert not has_vector(built, SEAT)
    assert found(built, "afternoon tea") == [TEA]


def test_a_forget_from_another_machine_in_the_middle_of_a_build_leaves_no_vector(home, workspace, model):
    write_entries(home, *(f"Bed {number} holds leeks." for number in range(8)), SEAT)
    workspace.ledger.catch_up()
    steps = embeddings.update_steps(workspace)
    next(steps)
    forget.adopt(workspace, Tombstones.of(["aisle seat on long flights"]))
    assert list(steps) == [True]
    assert stored(workspace) == set()


def test_a_forget_just_after_the_entries_were_read_leaves_no_vector(home, workspace, model, monkeypatch):
    write_entries(home, SEAT)
    workspace.ledger.catch_up()

    def forget_meanwhile(_):
        forget.adopt(workspace, Tombstones.of(["aisle seat on long flights"]))
        return []

    monkeypatch.setattr(embeddings.texts, "skills", forget_meanwhile)
    list(embeddings.update_steps(workspace))
    assert stored(workspace) == set()


def test_erase_takes_the_vectors_and_leaves_the_model(built, cli):
    built.ledger.close()
    cli("erase", "--yes")
    assert not has_vector(built, TEA)
    assert embeddings.model_problem(built) is None


def test_a_search_index_that_starts_over_costs_no_vectors(built):
    before = stored(built)
    indexer.discard_index(built)
    assert list(embeddings.update_steps(built)) == []
    assert stored(built) == before


@pytest.mark.parametrize(
    "damage", [lambda data: b"not a database" * 99, lambda data: data[:6000], lambda _: b""]
)
def test_a_damaged_file_is_made_again(built, cli, damage):
    file = vectors.path(built.folder)
    file.write_bytes(damage(file.read_bytes()))
    assert [hit["text"] for hit in cli.json("search", "--semantic", "牙疼看医生")["hits"]] == [TOOTH]
