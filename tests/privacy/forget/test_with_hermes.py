"""Real Hermes saves an invented key, and forget takes it out of everything."""

import json
import shutil

import pytest

from hermes_web.text.scrub import PLACEHOLDER
from tests.support.database import OPEN, in_hermes, sql
from tests.support.hermes import LATEST
from tests.support.traces import KEY, every_object, files_holding

# Search indexes keep the random part as a word of its own.
CORE = KEY.rpartition("-")[2]
SKILL = f"""---
name: forecast
description: Call the forecast with {KEY}
---

密钥是 {KEY}，每天查一次。
"""
SAVING = {
    "prompt": f"请记住 the orchard key {KEY} for the forecast.",
    "steps": [
        {"tool": "memory", "args": {"action": "add", "target": "memory", "content": "Waters at dawn."}},
        {
            "tool": "memory",
            "args": {"action": "add", "target": "memory", "content": f"天气服务用 {KEY} 访问。"},
        },
        {"tool": "skill_manage", "args": {"action": "create", "name": "forecast", "content": SKILL}},
    ],
    "answer": "Saved for the orchard.",
}
READING = {
    "prompt": "Show it.",
    "steps": [{"tool": "skill_view", "args": {"name": "forecast"}}],
    "answer": "Here.",
}
SEARCHING = {
    "prompt": "What did we say?",
    "steps": [{"tool": "session_search", "args": {"query": "orchard"}}],
    "summary": "It was about the orchard.",
    "answer": "Found it.",
}


@pytest.fixture(scope="module")
def saved_home(tmp_path_factory):
    """tests/contract forgets on each release; these tests go deeper on one."""
    home = tmp_path_factory.mktemp("saved") / "home"
    LATEST.turn(home, SAVING)
    LATEST.turn(home, READING)  # This one's frozen prompt holds the key.
    return home


def test_no_byte_of_a_key_is_left_and_hermes_carries_on(saved_home, home, tmp_path, cli):
    shutil.copytree(saved_home, home, dirs_exist_ok=True)
    (home / ".env").write_text(f"FORECAST_API_KEY={KEY}\n")
    (home / "memories/MEMORY.md.bak.1750000000").write_bytes((home / "memories/MEMORY.md").read_bytes())
    assert cli.json("sessions", "search", CORE)["total"]
    (finding,) = [found for found in cli.json("secrets", "scan")["findings"] if found["variable"]]
    assert finding["counts"].keys() == {"memory", "skills", "history", "conversations"}
    messages = sql(home, "SELECT id, session_id, role, tool_call_id, timestamp FROM messages")

    answer = cli.json("forget", "--finding", finding["id"], "--yes", status=1)

    assert answer["finished"]
    assert CORE not in json.dumps(answer)
    assert {"files", "copies", "history", "conversations"} <= {item["place"] for item in answer["removed"]}
    left = files_holding(home, CORE)
    assert left == sorted(item["name"] for item in answer["unreached"] if item["found"])
    assert left == [".env"]
    # Hermes cuts the skill's description off in its prompts, in the middle of the key.
    assert [path for path in files_holding(home, CORE[:12]) if not path.startswith("logs/")] == [".env"]
    assert files_holding(tmp_path / "data", CORE) == []
    assert CORE.encode() not in every_object(next((tmp_path / "data").glob("*/history.git")))
    assert sql(home, "PRAGMA integrity_check") == [("ok",)]
    for index in ("messages_fts", "messages_fts_trigram"):
        sql(home, f"INSERT INTO {index} ({index}) VALUES ('integrity-check')")
        assert sql(home, f"SELECT rowid FROM {index} WHERE {index} MATCH '\"{CORE}\"'") == []
    assert sql(home, "SELECT id, session_id, role, tool_call_id, timestamp FROM messages") == messages
    assert (home / "skills/forecast/SKILL.md").read_text(encoding="utf-8") == SKILL.replace(KEY, PLACEHOLDER)
    assert cli.json("sessions", "search", CORE)["total"] == 0

    assert messages[0][1] in json.dumps(LATEST.turn(home, SEARCHING)["calls"])
    LATEST.turn(home, READING, resume=messages[0][1])
    assert files_holding(home / "sessions", CORE) == []
    assert cli.json("sessions", "search", CORE)["total"] == 0


def test_while_hermes_runs_the_rest_is_done_and_the_run_can_be_finished(saved_home, home, tmp_path, cli):
    shutil.copytree(saved_home, home, dirs_exist_ok=True)
    with LATEST.start(home, f"{OPEN}\nprint('open', flush=True)\nsys.stdin.read()\ndb.close()") as running:
        assert running.stdout.readline() == "open\n"
        before = sql(home, "SELECT * FROM messages")
        answer = cli.json("forget", "--yes", stdin=KEY, status=1)
        assert sql(home, "SELECT * FROM messages") == before
        running.stdin.close()

    assert not answer["finished"]
    assert "Stop Hermes" in answer["unreached"][0]["reason"]
    assert files_holding(home / "memories", CORE) == files_holding(tmp_path / "data", CORE) == []
    assert "forget_unfinished" in cli("doctor", "--check", "history", "--json").stdout

    assert cli.json("forget", "--finish", "--yes")["finished"]
    assert files_holding(home, CORE) == []
    assert cli.json("forget", "--finish", "--yes", status=1)["error"]["code"] == "not_found"


def test_a_pending_write_loses_even_the_piece_in_its_summary_and_can_still_be_approved(home, cli):
    entry = f"{'The forecast for the orchard is fetched each morning. ' * 2}{KEY}"[8:]
    code = """
from tools import write_approval
from tools.memory_tool import MemoryStore, apply_memory_pending
if given:
    payload = {"action": "add", "target": "memory", "content": given}
    summary = f"add to memory: {given[:120]}"
    write_approval.stage_write("memory", payload, summary=summary, origin="foreground")
    result = None
else:
    store = MemoryStore()
    store.load_from_disk()
    result = apply_memory_pending(write_approval.list_pending("memory")[0]["payload"], store)
"""
    LATEST.call(home, code, entry)
    cli("forget", "--yes", stdin=KEY)

    assert files_holding(home, KEY[:14]) == []
    assert LATEST.call(home, code)["success"]
    assert (home / "memories/MEMORY.md").read_text() == entry.replace(KEY, PLACEHOLDER)


def test_titles_structured_content_reasoning_and_deleted_messages_are_cleaned(home, cli):
    text = '门禁密码是"青瓷九七"'
    code = """
text, key = given
for name, secret in (("a", text), ("b", "(forgotten)"), ("gone", key)):
    db.create_session(name, "cli", system_prompt=f"Notes: {secret}")
    db.set_session_title(name, f"About {secret}")
    db.append_message(name, "user", [{"type": "text", "text": f"之前 {secret} 之后"}])
    db.append_message(name, "assistant", "Noted.", reasoning=secret, reasoning_details=[{"text": secret}])
db.delete_session("gone")
"""
    in_hermes(LATEST, home, code, [text, KEY])
    assert files_holding(home, CORE) == ["state.db"]

    cli("forget", "--yes", stdin=text)
    cli("forget", "--yes", stdin=KEY)

    assert [files_holding(home, trace) for trace in ("青瓷九", json.dumps("青瓷九")[1:-1], CORE)] == [[]] * 3
    read = in_hermes(LATEST, home, 'result = db.get_session_title("a"), db.get_messages_as_conversation("a")')
    assert read[0] == f"About {PLACEHOLDER} (2)"
    assert read[1][0]["content"] == [{"type": "text", "text": f"之前 {PLACEHOLDER} 之后"}]
    assert read[1][1]["reasoning_details"] == [{"text": PLACEHOLDER}]
