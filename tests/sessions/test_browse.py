import json
from datetime import date, datetime, timedelta
from itertools import pairwise

import pytest

from hermes_web.errors import Ambiguous, NotFound
from hermes_web.text.query import parse
from sessions import details, export, queries, transcript
from sessions.messages import exchanges
from sessions.queries import Selection
from tests.support import cases
from tests.support.database import add, agent, exchange, ids, in_hermes, sql, user, write
from tests.support.hermes import LATEST

SUMMARY = user("[CONTEXT COMPACTION — REFERENCE ONLY] They talked about fruit.")
OPENING = [user("hello"), agent("hi")]
MIDDLE = [user("ok"), agent("apple"), user("ok"), agent("pear")]
LATELY = [user("list them"), *exchange("c1", "terminal", '{"command": "ls"}', "fig"), agent("done")]


def texts(workspace, name):
    return [message.content for message in transcript.read_page(workspace, name).messages]


def contents(*messages):
    return [message["content"] or "" for message in messages]


def listed(workspace, **selection):
    return [c.id for c in queries.list_conversations(workspace, Selection(**selection)).conversations]


def test_continuations_join_and_their_copies_show_once(hermes, home, workspace):
    write(
        hermes,
        home,
        {"id": "first", "messages": [*OPENING, *MIDDLE, *LATELY], "ended": "compression"},
        {"id": "next", "parent_session_id": "first", "messages": [*OPENING, SUMMARY, *LATELY, user("ok")]},
    )
    (conversation,) = queries.list_conversations(workspace, Selection()).conversations
    assert (conversation.sessions, conversation.title, conversation.messages) == (
        ["first", "next"],
        "hello",
        12,
    )
    assert texts(workspace, "next") == contents(*OPENING, *MIDDLE, *LATELY, SUMMARY, user("ok"))
    assert ids(workspace, "hello OR fig") == [1, 9]
    assert transcript.read_page(workspace, "next", at=16).focus == 9
    in_hermes(hermes, home, "db.delete_session('first')")
    assert ids(workspace, "hello OR fig") == [11, 16]


def test_compacting_in_place_twice_marks_the_old_messages_and_hides_the_copies(home, workspace):
    write(LATEST, home, {"id": "s", "messages": [*OPENING, *MIDDLE, *LATELY]})
    assert ids(workspace, "hello") == [1]
    code = """
db.archive_and_compact('s', given[0])
db.append_message('s', 'user', 'more')
db.archive_and_compact('s', given[1])
db.rewind_to_message('s', db.append_message('s', 'user', 'oops'))
"""
    in_hermes(
        LATEST, home, code, [[*OPENING, SUMMARY, *LATELY], [*OPENING, SUMMARY, agent("done"), user("more")]]
    )
    page = transcript.read_page(workspace, "s")
    expected = contents(*OPENING, *MIDDLE, *LATELY, SUMMARY, user("more"), SUMMARY, user("oops"))
    assert [message.content for message in page.messages] == expected
    assert [message.state for message in page.messages[-3:]] == ["compacted", "active", "undone"]
    assert ids(workspace, "hello OR done OR oops") == [1, 10]
    assert details.get_details(workspace, page.conversation, list(page.outline.originals)).tools == {
        "terminal": 1
    }


def test_saying_something_again_after_a_summary_is_no_copy(home, workspace):
    write(LATEST, home, {"id": "s", "messages": [*MIDDLE, *LATELY, SUMMARY, user("ok"), agent("apple")]})
    assert len(texts(workspace, "s")) == 11


def test_branches_and_subagents_stay_apart_and_are_related(home, workspace):
    write(
        LATEST,
        home,
        {"id": "main", "model": "large", "messages": [user("plan")], "ended": "compression"},
        {"id": "next", "parent_session_id": "main", "messages": [user("go on")]},
        {"id": "fork", "parent_session_id": "main", "model_config": {"_branched_from": "main"}},
        {"id": "worker", "parent_session_id": "main", "model_config": {"_delegate_from": "main"}},
        {"id": "unmarked", "parent_session_id": "next"},
        {"id": "job", "source": "cron"},
    )
    assert listed(workspace, kind="own") == ["fork", "main"]
    assert listed(workspace, kind="subagent") == ["unmarked", "worker"]
    assert listed(workspace, kind="cron") == listed(workspace, source="cron") == ["job"]
    assert listed(workspace, model="large") == ["main"]
    offshoots = details.get_details(workspace, queries.get_conversation(workspace, "next")).offshoots
    assert [(child.relation, child.conversation.id) for child in offshoots] == [
        ("branch", "fork"),
        ("subagent", "worker"),
        ("subagent", "unmarked"),
    ]
    assert details.get_details(workspace, offshoots[0].conversation).origin.conversation.id == "main"


def test_sessions_that_continue_each_other_in_a_circle_are_still_listed(empty, workspace):
    add(empty, "a", "one")
    add(empty, "b", "two")
    sql(empty, "UPDATE sessions SET end_reason = 'compression', parent_session_id = iif(id = 'a', 'b', 'a')")
    assert sorted(listed(workspace)) == ["a", "b"]


def test_the_list_is_paged_by_last_activity_and_filtered_by_date(empty, workspace):
    start = datetime(2026, 3, 1, 12).astimezone()
    for day in range(5):
        add(empty, f"day{day}", "text", time=(start + timedelta(day)).timestamp())
    add(empty, "day0", "resumed", time=(start + timedelta(9)).timestamp())
    sql(empty, "UPDATE sessions SET title = '備份 ' || id WHERE id < 'day2'")
    listing = queries.list_conversations(workspace, Selection(), limit=2, offset=1)
    assert (listing.total, [c.id for c in listing.conversations]) == (5, ["day4", "day3"])
    assert [period.count for period in listing.activity[-9:]] == [1, 1, 1, 1, 0, 0, 0, 0, 1]
    assert listed(workspace, after=start + timedelta(2), before=start + timedelta(4)) == ["day3", "day2"]
    assert [c.id for c in queries.search_titles(workspace, parse("备份"))] == ["day0", "day1"]


@pytest.mark.parametrize("span", [0, 69, 70, 482, 483, 2000])
def test_the_chart_counts_every_day_once(span):
    days = [date(2026, 12, 31) - timedelta(number) for number in range(span + 1)]
    periods = queries.count_by_period(days)
    assert sum(period.count for period in periods) == len(days)
    assert len(periods) <= 70
    assert periods[-1].last_day == max(days)
    assert all(one.end == other.start for one, other in pairwise(periods))


def test_a_conversation_is_named_by_its_id_or_a_unique_start(empty, workspace):
    for name in ("abc", "abcd", "a%x"):
        add(empty, name, "text")
    assert [queries.get_conversation(workspace, name).id for name in ("abc", "a%")] == ["abc", "a%x"]
    with pytest.raises(Ambiguous):
        queries.get_conversation(workspace, "ab")
    for name in ("", "_", "\ud800"):
        with pytest.raises(NotFound):
            queries.get_conversation(workspace, name)


def test_a_long_transcript_opens_at_any_message(empty, workspace):
    add(empty, "s", *map(str, range(1, 251)))
    page = transcript.read_page(workspace, "s", at=180)
    assert (page.start, len(page.messages), page.total, page.focus) == (100, 100, 250, 180)
    assert transcript.read_page(workspace, "s", page=99).start == 200
    assert transcript.read_page(workspace, "s", at=999).focus is None
    assert [m.id for m in transcript.read_context(workspace, "s", 101).messages] == list(range(96, 107))
    assert [m.id for m in transcript.read_context(workspace, "s", 2).messages] == list(range(1, 8))


def test_a_real_turn_shows_its_tools_tokens_and_the_memory_it_started_with(hermes, home, workspace):
    cases.write(home, "memories/MEMORY.md", "Backups run nightly.\n§\n旧的条目")
    step = {
        "tool": "memory",
        "args": {"action": "replace", "target": "memory", "old_text": "旧的", "content": "新的条目"},
    }
    hermes.turn(home, {"prompt": "Update it", "steps": [step], "answer": "Done."})
    (conversation,) = queries.list_conversations(workspace, Selection()).conversations
    memory, profile = details.compare_with_today(workspace, conversation)
    assert [(entry.text, entry.fate) for entry in memory.entries] == [
        ("Backups run nightly.", "kept"),
        ("旧的条目", "gone"),
        ("新的条目", "new"),
    ]
    assert not profile.entries
    ((_, call, result),) = exchanges(transcript.read_whole(workspace, conversation))
    assert (call.arguments, result.tool) == (step["args"], "memory")
    assert "success: true" in result.body
    used = details.get_details(workspace, conversation)
    assert used.tools == {"memory": 1}
    assert used.tokens["input"] == sql(home, "SELECT input_tokens FROM sessions")[0][0]
    assert len(ids(workspace, "新的条目 role:assistant")) == 1


def test_a_later_layout_keeps_its_prompts_in_a_table(empty, workspace):
    rule = "═" * 46
    add(empty, "s", "text")
    conversation = queries.get_conversation(workspace, "s")
    assert details.compare_with_today(workspace, conversation) is None
    sql(empty, "ALTER TABLE sessions ADD COLUMN system_prompt_hash TEXT DEFAULT 'h'")
    sql(empty, "ALTER TABLE messages ADD COLUMN message_uid BLOB DEFAULT x'ff00'")
    prompt = f"{rule}\nUSER PROFILE (who the user is) [0% — 3/1,375 chars]\n{rule}\nTea"
    sql(empty, "CREATE TABLE system_prompts AS SELECT 'h' AS hash, ? AS prompt", prompt)
    cases.write(empty, "memories/USER.md", b"\xff")
    assert details.compare_with_today(workspace, conversation)[1].entries == [
        details.FrozenEntry("Tea", "unknown")
    ]
    kept = json.loads("".join(export.export(workspace, conversation, "json")))
    assert (kept["sessions"][0]["system_prompt"], kept["messages"][0]["message_uid"]) == (prompt, "ff00")


def test_exports_keep_everything_unless_asked_to_redact(hermes, home, workspace):
    picture = [
        {"type": "text", "text": "看"},
        {"type": "image_url", "image_url": {"url": "data:;base64,AAAA"}},
    ]
    calls = exchange("c1", "terminal", '{"password": "Zq7Xw9Kv!x"}', "```\nfence")
    write(hermes, home, {"id": "s", "title": "Shed", "messages": [user(picture), *calls]})
    conversation = queries.get_conversation(workspace, "s")
    kept, markdown = ("".join(export.export(workspace, conversation, form)) for form in ("json", "markdown"))
    assert json.loads(kept)["messages"][0]["content"] == picture
    assert json.loads(kept)["messages"][1]["tool_calls"] == calls[0]["tool_calls"]
    assert markdown.startswith("# Shed\n")
    assert all(
        part in markdown for part in ("看\n\n[image]", "password: Zq7Xw9Kv!x", "````\n```\nfence\n````")
    )
    for form in export.FORMATS:
        assert "Zq7X" not in "".join(export.export(workspace, conversation, form, redact=True))


def test_an_export_that_is_cut_short_leaves_no_file_to_pass_for_a_copy(empty, workspace, tmp_path):
    add(empty, "s", "text")

    def interrupted():
        yield queries.get_conversation(workspace, "s")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export.save_many(workspace, interrupted(), tmp_path / "kept.jsonl")
    assert not (tmp_path / "kept.jsonl").exists()
