"""The plugin's hooks, called as Hermes calls them, against a recorder that races with them."""

import ast
import json
import shutil
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web import plugin
from hermes_web.hermes import entries
from hermes_web.history import spool
from hermes_web.plugin import calls, spooling
from hermes_web.plugin.witness import MAX_BULLETIN, Witness
from hermes_web.setup import plugin_install
from memory import pins, stores
from tests.timeline.scene import edit

IDS = {"task_id": "t", "session_id": "s1"}
RULE = "Never deploy on Fridays."


@pytest.fixture
def witness(workspace, home, monkeypatch):
    monkeypatch.setitem(sys.modules, "hermes_constants", SimpleNamespace(get_hermes_home=lambda: home))
    edit(home, RULE)
    plugin_install.install(workspace)
    return Witness()


@contextmanager
def calling(witness, tool, **arguments):
    assert witness.pre_tool_call(tool, arguments, tool_call_id="call_1", **IDS) is None
    yield
    witness.post_tool_call(tool, arguments, '{"success": true}', **IDS)


def add(witness, home, *texts):
    with calling(witness, "memory", action="add", content=texts[-1]):
        edit(home, RULE, *texts)


def actors(workspace):
    """Of the changes since the plugin was installed, oldest first."""
    workspace.ledger.catch_up()
    return [change.actor for change in workspace.log.changes()][-3::-1]


def test_the_plugin_imports_only_the_standard_library_and_itself():
    nodes = [
        node
        for file in Path(plugin.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
    ]
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names


@given(st.text(alphabet="a§ \n\r\ufeff"))
def test_the_plugin_reads_entries_as_the_rest_does(text):
    assert calls.parse_entries(text) == entries.parse(text)


def test_a_write_that_the_watcher_recorded_first_only_gains_its_author(witness, workspace, home):
    with calling(witness, "memory", action="add", content="tea"):
        edit(home, RULE, "tea")
        assert actors(workspace) == ["outside"]
    assert actors(workspace) == ["agent"]
    assert workspace.log.origin(workspace.log.latest().id).call_id == "call_1"


def test_a_save_by_hand_during_the_call_is_not_credited(witness, workspace, home):
    with calling(witness, "memory", action="add", content="tea"):
        edit(home, RULE, "by hand", "tea")
    assert actors(workspace) == ["outside"]


def test_edits_by_hand_between_writes_are_changes_of_their_own(witness, workspace, home):
    add(witness, home, "one")
    edit(home, RULE, "one", "by hand")
    add(witness, home, "one", "by hand", "two")
    edit(home, RULE)
    assert actors(workspace) == ["agent", "outside", "agent", "outside"]


def test_every_write_is_one_change_however_the_recorder_interleaves(witness, workspace, home):
    def write():
        for count in range(1, 31):
            texts = [f"entry {number}" for number in range(count)]
            with calling(witness, "memory", action="add", content=texts[-1]):
                (home / "memories/.new").write_text(entries.join([RULE, *texts]), encoding="utf-8")
                (home / "memories/.new").replace(home / stores.MEMORY)
                threading.Event().wait(count % 5 / 100)

    agent = threading.Thread(target=write)
    agent.start()
    while agent.is_alive():
        workspace.ledger.catch_up(["memory"])
    assert actors(workspace) == ["agent"] * 30


def test_a_record_that_is_met_twice_is_recorded_once(witness, workspace, home):
    add(witness, home, "one")
    add(witness, home, "one", "two")
    first = spool.list_records(home)[0]
    data = first.read_bytes()
    assert actors(workspace) == ["agent", "agent"]
    first.write_bytes(data)
    assert actors(workspace) == ["agent", "agent"]


def test_a_skill_that_was_never_recorded_survives_its_deletion(witness, workspace, home):
    folder = home / "skills/ops/deploy"
    folder.mkdir(parents=True)
    for name in ("SKILL.md", ".gitignore", ".env"):
        (folder / name).write_text(f"text of {name}", encoding="utf-8")
    with calling(witness, "skill_manage", action="delete", name="deploy"):
        shutil.rmtree(folder)
    assert b".env" not in spool.list_records(home)[0].read_bytes()
    assert actors(workspace) == ["outside", "agent"]
    kept = [workspace.log.read(file.before) for file in workspace.log.latest().files]
    assert kept == [b"text of .gitignore", b"text of SKILL.md"]


def test_the_curator_and_a_write_after_the_web_are_named(witness, workspace, home):
    witness.pre_llm_call(session_id="s1", platform="curator")
    witness.pre_tool_call("web_search", {}, **IDS)
    add(witness, home, "tea")
    assert actors(workspace) == ["curator"]
    assert workspace.log.origin(workspace.log.latest().id).after_web


def test_a_full_spool_stops_growing_and_the_disk_is_still_recorded(witness, workspace, home, monkeypatch):
    monkeypatch.setattr(spooling, "MAX_RECORDS", 2)
    for count in range(1, 5):
        add(witness, home, *"abcd"[:count])
    assert actors(workspace) == ["agent", "agent", "outside"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: "{",
        lambda record: json.dumps({**record, "format": 2}),
        lambda record: json.dumps({**record, "actor": "you"}),
        lambda record: json.dumps({**record, "files": [{**record["files"][0], "path": ".env"}]}),
    ],
)
def test_a_record_that_makes_no_sense_is_dropped(witness, workspace, home, damage):
    add(witness, home, "tea")
    (file,) = spool.list_records(home)
    file.write_text(damage(json.loads(file.read_bytes())), encoding="utf-8")
    assert (actors(workspace), spool.list_records(home)) == (["outside"], [])


@pytest.mark.parametrize(
    ("tool", "arguments", "refused"),
    [
        ("memory", {"action": "remove", "old_text": "Fridays"}, True),
        ("memory", {"operations": [{"action": "replace", "old_text": "Never", "content": "x"}]}, True),
        ("memory", {"action": "remove", "old_text": "Fridays", "target": "user"}, False),
        ("memory", {"action": "add", "content": "tea"}, False),
        ("write_file", {"path": stores.MEMORY, "content": f"{RULE}\nOr do."}, True),
        ("write_file", {"path": stores.MEMORY, "content": f"{RULE}\n§\ntea"}, False),
        ("patch", {"path": stores.MEMORY, "old_string": "Never", "new_string": "Do"}, True),
        ("patch", {"path": stores.MEMORY, "old_string": "never  deploy", "new_string": "Do"}, True),
        ("patch", {"mode": "patch", "patch": f"*** Delete File: {stores.MEMORY}"}, True),
        ("write_file", {"path": "hermes-web/pins/1.json", "content": ""}, True),
    ],
)
def test_only_a_write_that_would_alter_a_pin_is_refused(
    witness, workspace, monkeypatch, tool, arguments, refused
):
    monkeypatch.setenv("TERMINAL_CWD", str(workspace.home.path))
    workspace.ledger.run(pins.pin_entry(workspace, stores.find(workspace.home, "memory"), RULE))
    answer = witness.pre_tool_call(tool, arguments, **IDS)
    assert (answer or {}).get("action") == ("block" if refused else None)


def test_the_bulletin_is_bounded_and_given_once(witness, home):
    assert witness.pre_llm_call(is_first_turn=True) is None
    (home / "hermes-web").mkdir()
    (home / "hermes-web/bulletin.md").write_text("新" * 9000, encoding="utf-8-sig")
    assert witness.pre_llm_call(is_first_turn=True) == {"context": "新" * MAX_BULLETIN}
    assert witness.pre_llm_call(is_first_turn=False) is None


def test_uninstalling_records_what_waited_and_a_running_hermes_spools_no_more(witness, workspace, home):
    add(witness, home, "one")
    plugin_install.uninstall(workspace)
    add(witness, home, "one", "two")
    assert not (home / spooling.FOLDER).exists()
    assert workspace.log.actors().count("agent") == 1


def test_only_the_entry_that_a_call_replaces_is_continued(witness, workspace, home):
    add(witness, home, "Drinks tea.", "Keeps bees.")
    steps = [
        {"action": "replace", "old_text": "tea", "content": "只喝咖啡。"},
        {"action": "remove", "old_text": "bees"},
        {"action": "add", "content": "Rows on Sundays."},
    ]
    with calling(witness, "memory", operations=steps):
        edit(home, RULE, "只喝咖啡。", "Rows on Sundays.")
    workspace.ledger.catch_up()
    assert [(event.kind, event.place.text) for event in workspace.log.latest().events] == [
        ("replaced", "只喝咖啡。"),
        ("removed", "Keeps bees."),
        ("added", "Rows on Sundays."),
    ]
