import json
import signal
import subprocess
import sys
from base64 import b64encode

import pytest

from hermes_web.doctor import snapshot
from hermes_web.errors import Invalid
from hermes_web.hermes import prompt
from hermes_web.hermes.version import Release
from hermes_web.history.facts import Fact
from hermes_web.history.tombstones import Tombstones
from hermes_web.privacy import forget, forget_targets
from hermes_web.text.scrub import PLACEHOLDER
from memory import pins, stores
from tests.support.database import add, sql
from tests.support.traces import KEY, every_object, files_holding, write_memory

ENTRY = f"The forecast key is {KEY}."


@pytest.fixture
def leaked(workspace):
    write_memory(workspace, "Likes tea.")
    write_memory(workspace, "Likes tea.", ENTRY)
    return workspace


def memory_of(workspace):
    return (workspace.home.memories / "MEMORY.md").read_text(encoding="utf-8").split("\n§\n")


def assert_gone(workspace, text=KEY):
    assert files_holding(workspace.home.path, text) == files_holding(workspace.folder, text) == []
    assert text.encode() not in every_object(workspace.ledger.path)


def test_it_asks_first_and_neither_preview_nor_refusal_shows_the_text(leaked, cli):
    preview = cli("forget", "--dry-run", stdin=KEY)
    refused = cli("forget", "--json", stdin=KEY, status=1)
    misused = [cli("forget", argument, status=2) for argument in (KEY, f"--{KEY}")]

    assert f"The forecast key is {PLACEHOLDER}." in preview.stdout
    assert json.loads(refused.stdout)["error"]["code"] == "not_confirmed"
    assert not any(KEY in result.output for result in (preview, refused, *misused))
    assert ENTRY in memory_of(leaked)


def test_pins_reviews_notes_and_undo_still_work(leaked, cli):
    ledger, added = leaked.ledger, leaked.log.latest()
    ledger.run(pins.pin_entry(leaked, stores.find(leaked.home, "memory"), "forecast"))
    ledger.record_facts([Fact("mark", added.id, {"as": "kept"})])
    cli("note", "add", f"Rotate {KEY} soon")

    answer = cli.json("forget", "--yes", stdin=KEY)

    assert_gone(leaked)
    (pin,) = pins.read_all(leaked)
    assert (pin.lineage, pin.text) == (added.events[0].lineage, ENTRY.replace(KEY, PLACEHOLDER))
    assert pins.broken(leaked) == []
    assert ledger.log.facts("mark", [added.id])[added.id] == {"": {"as": "kept"}}
    assert snapshot.read_notes(leaked)[0].text == f"Rotate {PLACEHOLDER} soon"
    assert cli.json("history", "show", answer["change"])["summary"] == "You had a text forgotten"
    cli("history", "revert", added.id)
    assert memory_of(leaked) == ["Likes tea."]


def test_an_entry_goes_with_its_earlier_wordings_and_the_secret_in_them(leaked, cli):
    cli("memory", "replace", "forecast", "The forecast is paid for by Marisol.")
    cli("memory", "pin", "Marisol")
    (leaked.home.path / "SOUL.md").write_text(f"Be kind. {KEY}")
    entry = cli.json("memory", "list")["memory"]["entries"][1]

    cli("forget", "--entry", entry["id"], "--yes")

    for text in (KEY, "Marisol", "forecast"):
        assert_gone(leaked, text)
    assert memory_of(leaked) == ["Likes tea."]
    assert pins.read_all(leaked) == []


def test_a_text_that_only_history_holds_leaves_a_record_and_a_tombstone(leaked, cli):
    write_memory(leaked, "Likes tea.")
    answer = cli.json("forget", "--yes", stdin=f"\ufeff{KEY}\r\n".encode("utf-16-le"))

    assert answer["removed"] == [
        {"place": "history", "name": "memories/MEMORY.md", "count": 1, "unit": "versions"}
    ]
    assert (leaked.log.latest().id, leaked.log.latest().action) == (answer["change"], "forget")
    assert leaked.ledger.log.tombstones().scrubber().count(ENTRY) == 1
    assert_gone(leaked)


def test_a_skipped_place_is_left_alone_and_reported(leaked, cli):
    spare = leaked.home.memories / "MEMORY.md.bak.1750000000"
    spare.write_text(ENTRY)
    answer = cli.json("forget", "--yes", "--skip", "copies", "--skip", "history", stdin=KEY, status=1)

    assert spare.read_text() == ENTRY
    assert {item["place"] for item in answer["unreached"] if item["found"]} == {"copies", "history"}
    assert not leaked.ledger.log.tombstones()
    assert ENTRY not in memory_of(leaked)


def test_a_memory_file_in_gbk_is_cleaned_without_being_converted(workspace, cli):
    file = workspace.home.memories / "USER.md"
    file.write_bytes("喜欢喝茶\r\n§\r\n门禁密码是青瓷九七，别忘了".encode("gbk"))
    cli("forget", "--yes", stdin="青瓷九七")

    assert file.read_bytes() == f"喜欢喝茶\r\n§\r\n门禁密码是{PLACEHOLDER}，别忘了".encode("gbk")
    assert "青瓷九七".encode("gbk") not in every_object(workspace.ledger.path)


def test_settings_binary_files_and_names_are_left_as_they_are_and_listed(leaked, cli):
    kept = {
        ".env": f"KEY={KEY}",
        "config.yaml": f"model:\n  api_key: {KEY}\n",
        "skills/a/assets/data.bin": f"\0\1{KEY}",
        f"skills/a/{KEY}.md": "Named after it.",
        "backups/old.zip": "",
    }
    for path, text in kept.items():
        (leaked.home.path / path).parent.mkdir(parents=True, exist_ok=True)
        (leaked.home.path / path).write_text(text)

    answer = cli.json("forget", "--yes", stdin=KEY, status=1)

    assert {path: (leaked.home.path / path).read_text() for path in kept} == kept
    names = {item["name"] for item in answer["unreached"]}
    assert {path.replace(KEY, PLACEHOLDER).removesuffix("/old.zip") for path in kept} <= names
    assert KEY not in json.dumps(answer)


def test_the_spool_uploads_and_a_history_that_was_set_aside_are_cleaned(leaked, cli):
    aside = leaked.folder / "history-set-aside-1.git"
    subprocess.run(["git", "clone", "-q", "--mirror", "--no-local", leaked.ledger.path, aside], check=True)
    for file in (leaked.home.path / "hermes-web-spool/1.part", leaked.folder / "uploads/1.zip"):
        file.parent.mkdir()
        file.write_bytes(b64encode(KEY.encode()))

    cli("forget", "--yes", stdin=KEY)

    assert KEY.encode() not in every_object(aside)
    assert files_holding(leaked.home.path.parent, b64encode(KEY.encode())) == []


def test_the_memory_that_a_conversation_started_with_can_still_be_read(empty, workspace, cli):
    def frozen(entry):
        blocks = [
            prompt.block(store, [entry, "Likes tea."], 2200, Release.V0_19) for store in ("memory", "user")
        ]
        return "\n\n".join(["Be kind.", *blocks, "Tools follow."])

    add(empty, "a", "Hello")
    sql(empty, "UPDATE sessions SET system_prompt = ?", frozen(ENTRY))
    cli("forget", "--yes", stdin=KEY)

    stored = sql(empty, "SELECT system_prompt FROM sessions")[0][0]
    assert prompt.parse(stored) == prompt.parse(frozen(ENTRY.replace(KEY, PLACEHOLDER)))
    assert prompt.parse(stored).keys() == {"memory", "user"}


def test_a_copy_that_was_cut_short_goes_but_another_key_with_that_beginning_stays(empty, workspace, cli):
    others = [f"{KEY[:30]}zzzz", f"{KEY[:12]}..."]
    add(empty, "a", f"Use {KEY[:30]}... or {KEY[:25]}…", *others)
    assert cli.json("forget", "--dry-run", stdin=KEY)["removed"][0]["count"] == 1
    cli("forget", "--yes", stdin=KEY)

    stored = [text for (text,) in sql(empty, "SELECT content FROM messages")]
    assert stored == [f"Use {PLACEHOLDER} or {PLACEHOLDER}", *others]
    assert workspace.log.tombstones().scrubber().count(f"{KEY[:30]}...") == 1


def test_ids_are_never_changed(empty, cli):
    add(empty, "20260301_142233_a1b2c3", "See 142233_a1b2c3.")
    answer = cli.json("forget", "--yes", stdin="142233_a1b2c3", status=1)

    assert sql(empty, "SELECT session_id, content FROM messages") == [
        ("20260301_142233_a1b2c3", f"See {PLACEHOLDER}.")
    ]
    assert any(item["found"] and item["place"] == "conversations" for item in answer["unreached"])


def test_a_database_that_refuses_the_change_is_not_touched_and_can_be_given_up(empty, cli):
    add(empty, "a", ENTRY)
    sql(empty, "CREATE TRIGGER sealed BEFORE UPDATE ON messages BEGIN SELECT raise(ABORT, 'sealed'); END")

    assert not cli.json("forget", "--yes", stdin=KEY, status=1)["finished"]
    assert cli.json("forget", "--finish", "--skip", "conversations", "--yes", status=1)["finished"]
    assert sql(empty, "SELECT content FROM messages") == [(ENTRY,)]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ab1",
        "the",
        "of the",
        "password",
        "Description",
        "密码",
        "aaaaaaaaaa",
        "------1",
        "a1b\n§\nc2d",
        PLACEHOLDER,
    ],
)
def test_a_text_that_is_too_short_or_common_is_refused(leaked, text):
    with pytest.raises(Invalid):
        forget_targets.of_text(leaked, text)


def test_a_word_in_many_messages_is_refused_but_a_key_in_as_many_is_not(empty, workspace):
    add(empty, "a", *[f"greenhouse 温室大棚 {KEY} hunter2"] * (forget_targets.MAX_MESSAGES + 1))
    for word in ("greenhouse", "温室大棚"):
        with pytest.raises(Invalid, match="too common"):
            forget_targets.of_text(workspace, word)
    for text in (KEY, "hunter2", "884213", "王小明"):
        assert forget_targets.of_text(workspace, text) == [text]


@pytest.mark.parametrize("step", ["_move_refs", "_drop_unreachable", "tombstones.add"])
def test_a_run_that_was_killed_is_finished_without_the_text(leaked, cli, step):
    code = (
        "import os, signal; from hermes_web.history import rewrite; from hermes_web.cli import main\n"
        f"rewrite.{step} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)\nmain()"
    )
    killed = subprocess.run([sys.executable, "-c", code, "forget", "--yes"], input=KEY.encode(), check=False)
    assert killed.returncode == -signal.SIGKILL
    cli("memory", "add", "Written in between.")

    assert cli.json("forget", "--finish", "--yes")["finished"]
    assert_gone(leaked)
    assert memory_of(leaked) == ["Likes tea.", ENTRY.replace(KEY, PLACEHOLDER), "Written in between."]
    assert leaked.ledger.log.tombstones().epoch == 1


def test_another_machines_tombstones_clean_files_and_history(leaked):
    forget.adopt(leaked, Tombstones.decode(Tombstones.of([KEY]).encode()))

    assert_gone(leaked)
    assert (leaked.log.latest().actor, leaked.log.latest().action) == ("sync", "forget")
