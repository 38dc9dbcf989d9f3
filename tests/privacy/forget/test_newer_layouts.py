import hashlib
import html
import json

import pytest

from hermes_web.hermes import prompt
from hermes_web.hermes.version import LATEST
from hermes_web.privacy import forget
from hermes_web.text.scrub import PLACEHOLDER, Scrubber
from tests.support import cases, newer_database
from tests.support.database import add, sql
from tests.support.newer_database import script, share

KEY = "quokka7marmalade9lighthouse3velvet"


@pytest.fixture
def newer(home):
    add(newer_database.create(home), "a", f"The key is {KEY}.", "An apple.", f"Again {KEY}")
    return home


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def assert_clean(home):
    assert KEY[8:].encode() not in b"".join(file.read_bytes() for file in home.glob("state.db*"))
    assert sql(home, "PRAGMA integrity_check") == [("ok",)]
    assert sql(home, "PRAGMA foreign_key_check") == []


def matches(home, word):
    return [row[0] for row in sql(home, "SELECT rowid FROM messages_fts WHERE messages_fts MATCH ?", word)]


def test_shared_prompts_keep_their_hashes_and_counts(newer, workspace):
    def text(key):
        return f"Hello.\n\n{prompt.block('memory', [f'Door: {key}', 'Tea.'], 100, LATEST)}\n\nBye."

    add(newer, "b", "A pear.")
    share(newer, "a", "system_prompt_hash", text(KEY))
    share(newer, "b", "system_prompt_hash", text(PLACEHOLDER))
    share(newer, "a", "tool_names", json.dumps([{"description": KEY}]))

    assert forget.forget(workspace, [KEY]).is_complete

    kept = [text(PLACEHOLDER), json.dumps([{"description": PLACEHOLDER}])]
    assert dict(sql(newer, "SELECT * FROM system_prompts")) == {digest(each): each for each in kept}
    named = sql(newer, "SELECT system_prompt_hash, tool_names FROM sessions ORDER BY id")
    assert named == [(digest(kept[0]), digest(kept[1])), (digest(kept[0]), None)]
    assert_clean(newer)


def test_a_future_layout_is_cleaned_whole_and_never_called_damaged(newer, cli):
    script(
        newer,
        f"""
        CREATE TABLE "day dreams" (night, phrase, api_key, PRIMARY KEY (night, phrase)) WITHOUT ROWID;
        WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 250)
            INSERT INTO "day dreams" SELECT i / 2, i || ' {KEY}', '{KEY}' FROM n;
        CREATE TABLE audit (old_text);
        CREATE TRIGGER audited AFTER UPDATE ON messages BEGIN INSERT INTO audit VALUES (old.content); END;
        CREATE VIRTUAL TABLE notes USING fts5(body);
        CREATE TABLE notes_extra (body);
        INSERT INTO notes VALUES ('{KEY}');
        INSERT INTO notes_extra VALUES ('{KEY}');
        CREATE TABLE fts_v22_trash_messages_fts_data (block);
        INSERT INTO fts_v22_trash_messages_fts_data VALUES (CAST(char(0) || '{KEY[3:]}' AS BLOB));
        UPDATE sessions SET last_activity_description = 'Reading {KEY}';
        UPDATE messages SET display_metadata = json_object('note', '{KEY}');
        """,
    )
    assert cli.json("forget", "--yes", stdin=KEY)["complete"]
    assert_clean(newer)
    assert sql(newer, 'SELECT count(*), min(api_key) FROM "day dreams"') == [(250, PLACEHOLDER)]
    assert matches(newer, "apple") == [2]
    assert "damaged" not in cli("doctor", "--check", "sessions").stdout


@pytest.mark.parametrize(("has_triggers", "progress", "found"), [(True, "1", [1]), (False, "3", [1, 3])])
def test_a_half_built_index_stays_fit_to_be_finished(newer, workspace, has_triggers, progress, found):
    script(
        newer,
        """
        INSERT INTO messages_fts (messages_fts) VALUES ('delete-all');
        INSERT INTO messages_fts (rowid, content) SELECT id, content FROM messages WHERE id = 1;
        INSERT INTO state_meta VALUES ('fts_rebuild_high_water', 3), ('fts_rebuild_progress', 1);
        """
        + ("" if has_triggers else "DROP TRIGGER messages_fts_update"),
    )
    assert forget.forget(workspace, [KEY]).is_complete
    assert_clean(newer)
    assert matches(newer, "forgotten") == found
    assert dict(sql(newer, "SELECT * FROM state_meta"))["fts_rebuild_progress"] == progress
    rest = "INSERT INTO messages_fts (rowid, content) SELECT id, content FROM messages WHERE id > ?"
    sql(newer, rest, int(progress))
    sql(newer, "INSERT INTO messages_fts (messages_fts, rank) VALUES ('integrity-check', 1)")


def test_an_index_that_lost_its_triggers_is_built_again(newer, workspace):
    sql(newer, "DROP TRIGGER messages_fts_update")
    assert forget.forget(workspace, [KEY]).is_complete
    assert_clean(newer)
    assert matches(newer, "forgotten") == [1, 3]


def test_with_an_index_that_needs_an_extension_it_cleans_the_rest_and_says_what_will_work(newer, cli):
    sql(newer, "UPDATE sessions SET title = ?", KEY)
    newer_database.add_index_that_needs_an_extension(newer)
    answer = cli.json("forget", "--yes", stdin=KEY, status=1)
    assert not answer["finished"]
    assert "Delete their conversations (a)" in answer["unreached"][0]["reason"]
    assert sql(newer, "SELECT title FROM sessions") == [(PLACEHOLDER,)]

    script(newer, "DROP TRIGGER messages_fts_cjk_delete; DELETE FROM messages")
    answer = cli.json("forget", "--finish", "--yes")
    assert "messages_fts_cjk" in [item["name"] for item in answer["unreached"]]


def test_nothing_is_committed_if_the_edit_loses_rows(newer, workspace):
    sql(newer, "CREATE TRIGGER greedy AFTER UPDATE ON messages BEGIN DELETE FROM messages WHERE id = 2; END")
    before = sql(newer, "SELECT * FROM messages")
    (waiting,) = forget.forget(workspace, [KEY]).waiting
    assert "nothing was changed" in str(waiting.reason)
    assert sql(newer, "SELECT * FROM messages") == before


def test_the_skill_ledger_is_cleaned_and_stays_valid(home, workspace):
    def entry(key):
        before, after = (
            [{"path": "/s/SKILL.md", "sha256": digest(text)}] for text in ("Plain.", f"Use {key}.")
        )
        return json.dumps({"id": "1", "evidence": {"note": key}, "before": before, "after": after}) + "\n"

    for text in ("Plain.", f"Use {KEY}."):
        cases.write(home, f".curator_backups/blobs/{digest(text)}", text)
    ledger = cases.write(home, "skills/.curator_ledger.jsonl", entry(KEY) + "not json\n")
    (home / "skills/.locks").mkdir()

    assert forget.forget(workspace, [KEY]).is_complete

    blobs = {file.name: file.read_text() for file in (home / ".curator_backups/blobs").iterdir()}
    assert blobs == {digest(text): text for text in ("Plain.", f"Use {PLACEHOLDER}.")}
    assert ledger.read_text() == entry(PLACEHOLDER) + "not json\n"


@pytest.mark.parametrize(("key", "filler"), [(KEY, PLACEHOLDER + "*" * 23), ("x7Kq92z", "*******")])
def test_a_log_is_cleaned_under_a_program_that_appends_to_it(home, workspace, key, filler):
    log = cases.write(home, "logs/agent.log", f"前 {key} after\n")
    with log.open("a") as hermes:
        assert forget.forget(workspace, [key]).is_complete
        hermes.write("next\n")
    assert log.read_text(encoding="utf-8") == f"前 {filler} after\nnext\n"


def test_it_fails_and_is_not_done_while_a_copy_is_known_to_remain(newer, cli):
    cases.write(newer, "skills/t/.env", f"KEY={KEY}")
    answer = cli.json("forget", "--yes", stdin=KEY, status=1)
    assert (answer["finished"], answer["complete"]) == (True, False)
    add(newer, "a", KEY)
    assert "Done" not in cli("forget", "--yes", stdin=KEY, status=1).stdout


@pytest.mark.parametrize(
    "spell",
    [
        html.escape,
        lambda text: json.dumps(html.escape(html.escape(text)))[1:-1],
        lambda text: "".join(f"&#{ord(character)};" for character in text),
        lambda text: "".join(f"&#x{ord(character):X};" for character in text),
    ],
)
def test_html_entities_are_decoded(spell):
    key, others = "Tz9/q+密x&77 <k'", "&lt; &notes; &#1; &#9999999;"
    assert Scrubber.of(key).text(f"{others}{spell(key)}{others}") == f"{others}{PLACEHOLDER}{others}"
