"""While the history is indexed or the home is searched for secrets, pages show progress and nothing less."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_web.app.site import all_workers
from hermes_web.errors import HistoryDamaged
from hermes_web.history import index
from hermes_web.history.index import HistoryIndex
from hermes_web.jobs import running
from hermes_web.privacy import known_values
from tests.support.fronts import client_for, eventually
from tests.support.homes import MEMORY, entries_on_disk, record, write_entries

BROWSER = {"Accept": "text/html"}


@pytest.fixture
def changes(workspace):
    """A history without its index."""
    made = [record(workspace, f"Version {number}.") for number in range(4)]
    workspace.ledger._index.discard()
    return made


@pytest.fixture
def go_on(changes, monkeypatch):
    """The rebuild counts as long, and pauses half way until this is set."""
    event, add = threading.Event(), HistoryIndex._add

    def add_after_a_pause(self, db, commit_id, tree):
        assert commit_id != changes[2].commit or event.wait(120)
        return add(self, db, commit_id, tree)

    monkeypatch.setattr(index, "MANY_COMMITS", 2)
    monkeypatch.setattr(HistoryIndex, "_add", add_after_a_pause)
    yield event
    event.set()


def loaded(client, page):
    return eventually(lambda: (got := client.get(page, headers=BROWSER)).status_code != 202 and got)


def test_pages_show_progress_and_then_the_whole_history(workspace, changes, go_on):
    with client_for(workspace) as client:
        eventually(lambda: 'value="50"' in client.get("/history/", headers=BROWSER).text)
        for page in ("/", "/memory/", "/pulse"):
            response = client.get(page, headers={"X-Live-Update": "1"})
            assert (response.status_code, response["Refresh"]) == (202, "1")
            assert "Version" not in response.text
        go_on.set()
        assert all(change.id in loaded(client, "/history/").text for change in changes)


def test_a_save_and_a_script_wait_and_an_outside_edit_is_kept(workspace, home, changes, go_on):
    with client_for(workspace) as client, ThreadPoolExecutor() as pool:
        assert client.get("/", headers=BROWSER).status_code == 202
        write_entries(home, "Version 3.", "By the agent.")
        saving = pool.submit(client.post, "/memory/memory/new/", {"text": "By hand."}, headers=BROWSER)
        listing = pool.submit(client.get, "/api/history", headers=BROWSER)
        with workspace.ledger.exclusive():  # The rebuild does not hold the lock.
            go_on.set()
        assert saving.result().status_code == 302
        assert {c.id for c in changes} <= {c["id"] for c in listing.result().json()["changes"]}
    assert entries_on_disk(home) == ["Version 3.", "By the agent.", "By hand."]
    assert [change.actor for change in workspace.log.changes(limit=2)] == ["you", "outside"]


def test_recording_starts_without_waiting_and_catches_up_afterwards(workspace, home, go_on):
    write_entries(home, "Written while stopped.")
    with running(all_workers(workspace, not_before=threading.TIMEOUT_MAX)):
        assert workspace.ledger.indexing.done is not None
        go_on.set()
        eventually(lambda: [*workspace.log.entries(MEMORY).values()] == ["Written while stopped."])


def test_a_stopped_rebuild_leaves_no_half_index(workspace, changes, go_on):
    with ThreadPoolExecutor() as pool:
        counting = pool.submit(workspace.log.count)
        eventually(lambda: workspace.ledger.indexing.done == 0.5)
        workspace.ledger.indexing.stop()
        go_on.set()
        assert counting.exception().code == "busy"
    workspace.ledger.close()
    assert workspace.log.changes()[::-1] == changes


def test_a_rebuild_that_fails_ends_in_its_cause(workspace, go_on, monkeypatch):
    def fail(*_):
        raise HistoryDamaged("object 1234 is missing")

    monkeypatch.setattr(HistoryIndex, "_add", fail)
    with client_for(workspace) as client:
        assert "object 1234 is missing" in loaded(client, "/history/").text


def test_no_page_is_shown_before_the_home_is_searched_for_secrets(workspace, monkeypatch):
    record(workspace, "The password is Gr33n/Apple9")
    record(workspace, "Try Gr33n/Apple9 first.")
    go_on, search = threading.Event(), known_values._search
    monkeypatch.setattr(known_values, "MANY_TEXTS", 1)
    monkeypatch.setattr(known_values, "_search", lambda *given: go_on.wait(120) and search(*given))
    with client_for(workspace) as client:
        waiting = client.get("/memory/", headers=BROWSER)
        go_on.set()
        assert "Looking for secrets to hide" in waiting.text
        page = loaded(client, "/memory/").text
    assert "Try " in page
    assert "Gr33n" not in page
