"""What the redactor knows, how it stays current, and what stays raw."""

import json
import os
import sqlite3
from contextlib import closing, nullcontext
from urllib.parse import quote

import pytest

from hermes_web.app import wiring
from hermes_web.errors import Busy, Unreadable
from hermes_web.hermes.home import MAX_SMALL_FILE_BYTES
from hermes_web.privacy import known_values, secret_scan
from hermes_web.text.secrets import MASK
from tests.support import database
from tests.support.cases import write
from tests.support.homes import KEY, entries_on_disk, write_entries
from tests.support.shelf import text_of

VALUE = "Gr33n/Apple&9"


def masked_by_a_new_process(workspace, text):
    other = wiring.open_workspace(workspace.home, workspace.folder.parent)
    with closing(other.ledger):
        return other.redactor.mask(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"try {VALUE} now", f"try {MASK} now"),
        (f"?p={quote(VALUE, safe='')}", f"?p={MASK}"),
        (VALUE.replace("/", "\\/").replace("&", "\\u0026"), MASK),
        (VALUE.replace("&", "&amp;"), MASK),
        (f"try {VALUE[:8]}…", f"try {MASK}…"),
        (f"…{VALUE[4:]} now", f"…{MASK} now"),
        ("a sunflower", "a sunflower"),
    ],
)
def test_a_value_from_a_conversation_is_masked_in_any_spelling(workspace, empty, text, expected):
    database.add(empty, "s", f"The password is {VALUE}", "The password is sunflower.")
    assert workspace.redactor.mask(text) == expected


def test_a_known_value_with_spaces_is_masked_as_a_form_sends_it(workspace, empty):
    database.add(empty, "s", 'The password is "gr33n apple tree"')
    assert workspace.redactor.mask("?p=gr33n+apple+tree") == f"?p={MASK}"


def test_the_index_holds_no_value_and_follows_deletions(workspace, empty):
    first, second = database.add(empty, "s", f"The password is {VALUE}", f"Once more, 密码是{VALUE}")
    assert masked_by_a_new_process(workspace, VALUE) == MASK
    assert VALUE[:5] not in (workspace.folder / known_values.FILE).read_text()
    database.sql(empty, "DELETE FROM messages WHERE id = ?", first)
    assert masked_by_a_new_process(workspace, VALUE) == MASK
    database.sql(empty, "UPDATE messages SET content = 'gone' WHERE id = ?", second)
    assert masked_by_a_new_process(workspace, VALUE) == VALUE


@pytest.mark.parametrize(
    ("store", "text"), [(".env", f"NAS_PASSWORD='{VALUE}'"), ("auth.json", json.dumps({"password": VALUE}))]
)
@pytest.mark.parametrize("size", [0, MAX_SMALL_FILE_BYTES + 1], ids=["half saved", "unreadable"])
def test_a_store_that_gives_nothing_keeps_its_values_hidden(workspace, empty, store, text, size):
    write(empty, store, text)
    assert workspace.redactor.mask(VALUE) == MASK
    os.truncate(empty / store, size)
    assert workspace.redactor.mask(VALUE) == MASK
    write(empty, store, text.replace(VALUE, "An0ther/Pear&7"))
    assert workspace.redactor.mask(f"{VALUE} An0ther/Pear&7") == f"{VALUE} {MASK}"


def test_a_key_named_in_a_skill_is_reported_in_memory_until_dismissed(cli, home):
    value = "RVG16KFE" + "B1UDQ9ZT"
    write(home, "skills/sensor/SKILL.md", text_of("sensor", f"**API Key (read):** {value}"))
    write_entries(home, f"Feed 4471 reads with {value}.")
    (finding,) = cli.json("secrets", "scan")["findings"]
    assert {"memory", "skills"} <= set(finding["counts"])
    assert value not in cli("memory", "list").stdout
    assert value in cli("memory", "list", "--reveal").stdout
    cli("secrets", "dismiss", finding["id"])
    assert value in cli("memory", "list").stdout


def test_a_skill_that_holds_a_value_of_dotenv_is_not_exported(cli, home, tmp_path):
    write(home, ".env", "MAPS_KEY=plumtreeorchard\n")
    write(home, "skills/maps/SKILL.md", text_of("maps", "Send ak=plumtreeorchard"))
    assert "secret" in cli("skills", "export", "maps", "-o", tmp_path / "x.zip", status=1).output


def test_forgetting_a_key_with_two_parts_leaves_neither(cli, home):
    write_entries(home, "Images: FAL_KEY=" + "fd20a220-f335-c461-f192-c3a33077378f:" + "132bcb8294e0c708")
    cli("forget", "--yes", "--finding", cli.json("secrets", "scan")["findings"][0]["id"])
    assert entries_on_disk(home) == ["Images: FAL_KEY=(forgotten)"]


@pytest.mark.parametrize("name", ["session_1.json", "1.jsonl"])
def test_the_scan_reads_transcript_files(cli, home, name):
    write(home, f"sessions/{name}", json.dumps({"messages": [{"content": f"密码为：\n{VALUE}"}]}))
    (finding,) = cli.json("secrets", "scan", "--reveal")["findings"]
    assert (finding["value"], finding["places"][0]["name"]) == (VALUE, f"sessions/{name}")


def test_a_scan_that_the_agent_overtook_says_so(client, home, monkeypatch):
    scan = secret_scan.scan
    monkeypatch.setattr(secret_scan, "scan", lambda *given: (scan(*given), write_entries(home, KEY))[0])
    assert "Something has changed since this scan" in client.get("/secrets/").text


def test_the_page_shows_a_key_that_came_after_the_last_scan(empty, serve, browse):
    database.add(empty, "s", *(f"Message {number} about the orchard." for number in range(500)))
    page = browse(serve(), "/secrets/")
    page.get_by_text("Nothing was found").wait_for()
    database.add(empty, "s", f"Use {KEY}")
    page.reload()
    page.get_by_role("heading", name="API key or token").wait_for()
    assert page.get_by_text("Scanned just now").is_visible()
    assert KEY not in page.content()


def test_nothing_is_passed_on_while_the_conversations_are_locked(workspace, empty):
    database.add(empty, "s", f"The password is {VALUE}")
    with closing(sqlite3.connect(empty / "state.db")) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        with pytest.raises(Busy):
            workspace.redactor.for_sending()
    assert workspace.redactor.for_sending()(VALUE) == MASK


def test_a_new_process_shows_nothing_while_a_known_secret_is_locked_away(workspace, empty, cli, client):
    database.add(empty, "s", f"The password is {VALUE}")
    write_entries(empty, f"The NAS takes {VALUE}")
    assert masked_by_a_new_process(workspace, VALUE) == MASK
    with closing(sqlite3.connect(empty / "state.db")) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        assert cli.json("search", "NAS", "--kind", "memory", status=1)["error"]["code"] == "busy"
        for address in ("/memory/", "/api/search?q=NAS&kind=memory"):
            answer = client.get(address)
            assert (answer.status_code, "Gr33n" in answer.text) == (503, False)
    assert f"The NAS takes {MASK}" in client.get("/memory/").text


@pytest.mark.parametrize("held_a_secret", [True, False])
def test_damaged_conversations_stop_sending_only_if_they_held_a_secret(workspace, empty, held_a_secret):
    database.add(empty, "s", f"The password is {VALUE}" if held_a_secret else "Hello")
    write_entries(empty, "The NAS is in the attic.")
    masked_by_a_new_process(workspace, VALUE)
    for file in empty.glob("state.db*"):
        file.unlink()
    write(empty, "state.db", b"not a database" * 500)
    assert workspace.redactor.mask("The NAS") == "The NAS"
    with pytest.raises(Unreadable) if held_a_secret else nullcontext():
        workspace.redactor.require_credentials()
