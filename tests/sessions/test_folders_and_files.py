"""Conversations by project folder, and those that exist only as files in sessions/."""

import json

import pytest

from tests.support import database
from tests.support.hermes import ALL

KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
SAID = [
    {"role": "user", "content": f"备份 the walrus with {KEY}", "timestamp": "2026-03-01T09:30:00"},
    {"role": "assistant", "content": [{"type": "text", "text": "The walrus is safe."}]},
]


def write(home, name, text, encoding="utf-8"):
    (home / "sessions").mkdir(exist_ok=True)
    (home / "sessions" / name).write_bytes(text.encode(encoding))


def lines(*rows, ending="\n"):
    return "".join(json.dumps(row, ensure_ascii=False) + ending for row in rows)


def listed(cli, *options):
    return sorted(item["id"] for item in cli.json("sessions", "list", *options)["sessions"])


def test_a_folder_selects_its_own_conversations_and_those_below_it(empty, cli, client):
    folders = {"top": "/srv/app", "below": "/srv/app/api", "beside": "/srv/app2", "nowhere": None}
    for session, folder in folders.items():
        database.add(empty, session, f"walrus {session}")
        database.sql(empty, "UPDATE sessions SET cwd = ? WHERE id = ?", folder, session)
    assert listed(cli, "--folder", "/srv/app/") == ["below", "top"]
    assert cli.json("sessions", "search", "walrus", "--folder", "/srv/app")["total"] == 2
    for address in ("?", "?q=walrus&", "delete?"):
        page = client.get(f"/sessions/{address}folder=/srv/app").text
        assert "walrus below" in page
        assert "walrus beside" not in page
        assert 'value="/srv/app" selected' in page


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n\r\n")])
def test_a_file_is_listed_searched_and_read_without_a_database(home, cli, client, encoding, ending):
    facts = {"role": "session_meta", "platform": "telegram"}
    write(home, "lost.jsonl", lines(facts, *SAID, ending=ending) + '{"cut', encoding)
    before = (home / "sessions/lost.jsonl").read_bytes()
    [item] = cli.json("sessions", "list")["sessions"]
    assert (item["id"], item["kind"], item["source"], item["message_count"]) == (
        "lost",
        "file",
        "telegram",
        2,
    )
    assert cli.json("sessions", "search", "walrus role:user source:telegram before:2026-04")["total"] == 1
    assert cli.json("sessions", "search", "walrus -source:telegram")["total"] == 0
    [hit] = cli.json("search", "備份")["hits"]
    pages = (hit["url"], "/sessions/", "/sessions/?q=walrus", "/search/?q=walrus")
    for shown in (cli("sessions", "show", "lost").output, *(client.get(page).text for page in pages)):
        assert "备份" in shown
        assert KEY not in shown
    assert (home / "sessions/lost.jsonl").read_bytes() == before


def test_only_what_the_database_lacks_is_added_and_it_comes_last(empty, cli):
    database.add(empty, "kept", "walrus")
    review = {"role": "user", "content": "Review the conversation above and save."}
    write(empty, "session_kept.json", json.dumps({"messages": SAID}))
    write(empty, "session_review.json", json.dumps({"messages": [*SAID, review]}))
    write(empty, "request_dump_x_1.json", json.dumps({"messages": SAID}))
    write(empty, "session_damaged.json", '{"messages": [')
    write(empty, "session_twice.json", json.dumps({"messages": SAID}))
    write(empty, "twice.jsonl", lines(SAID[0]))
    assert listed(cli) == ["kept", "twice"]
    pages = [cli.json("sessions", "search", "walrus", "--limit", 1, "--offset", n) for n in range(4)]
    assert [[group["id"] for group in page["sessions"]] for page in pages] == [
        ["kept"],
        ["twice"],
        ["twice"],
        [],
    ]
    assert {page["total"] for page in pages} == {3}
    cli("sessions", "delete", "twice", "--yes", status=1)
    assert (empty / "sessions/twice.jsonl").exists()


@pytest.mark.parametrize("hermes", [ALL[0]], ids=["0.13"])
def test_the_file_that_real_hermes_wrote_outlives_its_database(hermes, home, cli):
    session = hermes.turn(home, {"prompt": "Feed the walrus", "answer": "Fed."})["session_id"]
    assert listed(cli, "--kind", "file") == []
    for file in home.glob("state.db*"):
        file.unlink()
    assert listed(cli, "--kind", "file") == [session]
    assert [hit["id"] for hit in cli.json("search", "walrus")["hits"]] == [session]
