from datetime import UTC, datetime, timedelta

import pytest

from hermes_web.demo import state_db
from hermes_web.llm import endpoint
from tests.upkeep.assist.scripted import MODEL_KEY, Scripted


@pytest.fixture
def server():
    with Scripted() as running:
        yield running


@pytest.fixture
def model(server, workspace):
    """The server, set as the endpoint."""
    endpoint.save_settings(workspace, endpoint.Settings(server.url, "scripted", MODEL_KEY))
    return server


@pytest.fixture
def hold(workspace):
    """`hold(*lines)` stores a conversation and returns its id. The first one's messages count from 1."""
    held = []

    def store(*lines, title="A talk", source="cli"):
        held.append(f"talk-{len(held) + 1}")
        moment = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=len(held))
        state_db.store(workspace, state_db.Chat(title, source, lines), held[-1], moment)
        return held[-1]

    return store
