"""The plugin, called as Hermes calls it and as an invented future one would, against the recorder."""

import ast
import errno
import fcntl
import json
import shutil
import sys
import threading
import time
from base64 import b64encode
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web import plugin
from hermes_web.hermes import entries
from hermes_web.history import credit, spool
from hermes_web.plugin import features, memory_files, spooling, status
from hermes_web.plugin.bulletin import MAX_BULLETIN
from hermes_web.plugin.witness import Witness
from hermes_web.setup import plugin_install
from memory import pins, stores
from tests.timeline.scene import edit

IDS = {"task_id": "t", "session_id": "s1"}
RULE = "Never deploy on Fridays."
OK = '{"success": true}'
SKILL = "---\nname: deploy\n---\n\nRun the tests.\nThen tag it.\n"


class FutureHermes:
    """An invented Hermes, which calls a plugin through middleware, or through hooks from another process."""

    def __init__(self):
        self.hooks, self.offered = {}, {}
        plugin.register(self)

    def register_hook(self, name, callback):
        self.hooks[name] = callback

    register_middleware = register_hook

    def register_tool(self, name, handler, **_):
        self.offered[name] = handler

    def register_cli_command(self, name, description, set_up, handler):
        self.offered[name] = handler

    def run(self, tool, arguments, write=lambda: None, result=OK, **ids):
        """Return what the agent reads after a call that does `write`."""
        given = {"tool_name": tool, "args": arguments, "tool_call_id": f"call_{tool}", **IDS, **ids}

        def next_call(passed):
            assert passed is arguments
            write()
            return result

        if "tool_execution" in self.hooks:
            return self.hooks["tool_execution"](next_call=next_call, **given)
        if refusal := self.hooks["pre_tool_call"](**given):
            return json.dumps({"error": refusal["message"]})
        order = ["post_tool_call", "transform_tool_result"][:: -1 if tool == "terminal" else 1]
        next_call(arguments)
        first, second = (self.hooks[name](result=result, **given) for name in order)
        return first or second or result


class RemoteHermes(FutureHermes):
    pass


@pytest.fixture
def installed(workspace, home, monkeypatch):
    monkeypatch.setitem(sys.modules, "hermes_constants", SimpleNamespace(get_hermes_home=lambda: home))
    edit(home, RULE)
    plugin_install.install(workspace)


@pytest.fixture
def witness(installed):
    return Witness("hooks")


@pytest.fixture(params=[FutureHermes, RemoteHermes])
def future(request, installed):
    hermes = request.param()
    hermes.hooks["pre_llm_call"](user_message="Hello", **IDS)
    return hermes


@pytest.fixture
def pinned(installed, workspace, home):
    edit(home, "Drinks tea.", RULE, "Keeps bees.")
    workspace.ledger.run(pins.pin_entry(workspace, stores.find(workspace.home, "memory"), RULE))


@contextmanager
def calling(witness, tool, **arguments):
    given = {"tool_name": tool, "args": arguments, "tool_call_id": "call_1", **IDS}
    assert witness.pre_tool_call(**given) is None
    yield
    witness.post_tool_call(result=OK, **given)


def now_holds(home):
    return memory_files.entries_of((home / stores.MEMORY).read_bytes())


def authors(workspace):
    """Of the entries that the last change touched."""
    workspace.ledger.catch_up()
    change = workspace.log.latest()
    known = credit.known_origins(workspace.log, change)
    return {e.place.text: known[e.lineage].actor if e.lineage in known else None for e in change.events}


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
    assert memory_files.parse_entries(text) == entries.parse(text)


def test_a_write_that_the_watcher_recorded_first_only_gains_its_author(witness, workspace, home):
    with calling(witness, "memory", action="add", content="tea"):
        edit(home, RULE, "tea")
        assert actors(workspace) == ["outside"]
    assert actors(workspace) == ["agent"]
    assert workspace.log.origin(workspace.log.latest().id).call_id == "call_1"


@pytest.mark.parametrize("looks_again", [True, False])
def test_a_call_is_credited_with_both_files_if_the_watcher_looks_between(
    witness, workspace, home, looks_again
):
    with calling(witness, "terminal", command=f"echo tea >> {stores.MEMORY}; echo Mira > {stores.USER}"):
        edit(home, RULE, "tea")
        assert actors(workspace) == ["outside"]
        (home / stores.USER).write_text("Mira", encoding="utf-8")
        if looks_again:
            assert actors(workspace) == ["outside", "outside"]
    assert actors(workspace) == ["agent", "agent"]


def test_a_save_by_hand_during_the_call_is_not_credited(witness, workspace, home):
    with calling(witness, "memory", action="add", content="tea"):
        edit(home, RULE, "by hand", "tea")
    assert actors(workspace) == ["mixed"]
    assert authors(workspace) == {"by hand": None, "tea": "agent"}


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
    witness.pre_tool_call(tool_name="web_search", args={}, **IDS)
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
        lambda record: json.dumps({**record, "format": 3}),
        lambda record: json.dumps({**record, "actor": "you"}),
        lambda record: json.dumps({**record, "files": [{**record["files"][0], "path": ".env"}]}),
    ],
)
def test_a_record_that_makes_no_sense_is_dropped(witness, workspace, home, damage):
    add(witness, home, "tea")
    (file,) = spool.list_records(home)
    file.write_text(damage(json.loads(file.read_bytes())), encoding="utf-8")
    assert (actors(workspace), spool.list_records(home)) == (["outside"], [])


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


@pytest.mark.parametrize(
    ("tool", "arguments", "after", "kinds"),
    [
        ("recall_put", {"verb": "keep", "fact": "Rows."}, ["Drinks tea.", "Rows."], ["added"]),
        ("memory", {"do": "amend", "find": "tea", "to": "只喝咖啡。"}, ["只喝咖啡。"], ["replaced"]),
        ("memory", {"do": "splice", "find": "Drinks te", "to": "Sod"}, ["Soda."], ["replaced"]),
        ("memory", {"do": "splice", "find": "drinks  TEA", "to": "喝水"}, ["喝水."], ["replaced"]),
        ("memory", {"steps": '[{"do": "drop", "find": "tea"}]'}, [], ["removed"]),
        ("tool_call", {"name": "note", "arguments": {"text": "Rows."}}, ["Drinks tea.", "Rows."], ["added"]),
        (
            "terminal",
            {"run": r"printf '\n§\nRows.' >> ~/h/memories/MEMORY.md"},
            ["Drinks tea.", "Rows."],
            ["added"],
        ),
        (
            "terminal",
            {"run": "cd ~/h/memories; sed -i s/tea/milk/ MEMORY.md"},
            ["Drinks milk."],
            ["replaced"],
        ),
        ("terminal", {"run": "sed -i /tea/d memories/MEMORY.md"}, [], ["removed"]),
    ],
)
def test_a_future_hermes_is_credited_whatever_its_calls_are_called(
    future, workspace, home, tool, arguments, after, kinds
):
    edit(home, RULE, "Drinks tea.")
    workspace.ledger.catch_up()
    assert future.run(tool, arguments, lambda: edit(home, RULE, *after)) == OK
    assert actors(workspace) == ["outside", "agent"]
    assert [event.kind for event in workspace.log.latest().events] == kinds


def test_what_a_named_script_wrote_is_credited(future, workspace, home, tmp_path):
    (tmp_path / "note.py").write_text("open(home / 'MEMORY.md', 'a').write('Rows.')", encoding="utf-8")
    future.run("terminal", {"run": f"python {tmp_path}/note.py"}, lambda: edit(home, RULE, "Rows."))
    assert actors(workspace) == ["agent"]


@pytest.mark.parametrize("by_hand", [[RULE, "Drinks tea.", "Rows."], [RULE, "Drinks milk."], [RULE]])
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("terminal", {"run": "sleep 60"}),
        ("terminal", {"run": "head memories/MEMORY.md"}),
        ("web_search", {"query": "Rows."}),
        ("memory", {"do": "keep", "text": RULE}),
    ],
)
def test_a_call_that_wrote_nothing_is_not_credited_with_an_edit_by_hand(
    installed, workspace, home, tool, arguments, by_hand
):
    edit(home, RULE, "Drinks tea.")
    FutureHermes().run(tool, arguments, lambda: edit(home, *by_hand))
    assert spool.list_records(home) == []


def test_calls_side_by_side_are_each_credited_with_their_own_entry(installed, workspace, home):
    hermes = FutureHermes()

    def both():
        edit(home, RULE, "First.")
        hermes.run(
            "memory",
            {"text": "Second."},
            lambda: edit(home, RULE, "First.", "Second."),
            session_id="s2",
            task_id="u",
        )

    hermes.run("memory", {"text": "First."}, both)
    workspace.ledger.catch_up()
    found = [
        (event.kind, event.place.text, credit.known_origins(workspace.log, change)[event.lineage].session_id)
        for change in workspace.log.changes()[:-2]
        for event in change.events
    ]
    assert found == [("added", "Second.", "s2"), ("added", "First.", "s1")]


def test_a_write_inside_another_call_is_credited_once_to_the_inner_call(future, workspace, home):
    def inner():
        future.run("memory", {"text": "Rows."}, lambda: edit(home, RULE, "Rows."))

    future.run("execute_code", {"code": "add('MEMORY.md', 'Rows.')"}, inner)
    assert [spool.read(file).origin.tool for file in spool.list_records(home)] == ["memory"]


def test_skills_are_followed_through_any_tool(future, workspace, home):
    folder = home / "skills/ops/deploy"

    def write(text):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "SKILL.md").write_text(text, encoding="utf-8")

    future.run("craft", {"jobs": [{"id": "deploy", "body": SKILL}]}, lambda: write(SKILL))
    steps = {"jobs": [{"id": "deploy", "cut": "the tests", "put": "lint"}]}
    future.run("craft", steps, lambda: write(SKILL.replace("the tests", "lint")))
    future.run("craft", {"show": "deploy"}, lambda: write(f"{SKILL}By hand.\n"))
    sed = {"run": "sed -i s/hand/script/ ~/h/skills/ops/*/SKILL.md"}
    future.run("terminal", sed, lambda: write(f"{SKILL}By script.\n"))
    future.run("terminal", {"run": "rm -r ~/h/skills/ops"}, lambda: shutil.rmtree(folder.parent))
    assert actors(workspace) == ["agent", "agent", "outside", "agent", "agent"]


@pytest.mark.parametrize(
    ("tool", "arguments", "written", "kept"),
    [
        ("memory", {"do": "drop", "find": "Fridays"}, [], []),
        ("memory", {"do": "amend", "find": "Fridays", "to": "随时部署。"}, ["随时部署。"], []),
        ("memory", {"steps": [{"drop": "Fridays"}, {"keep": "Rows."}]}, ["Rows."], ["Rows."]),
        ("memory", {"do": "compact"}, [], []),
        ("forget", {"about": "Fridays"}, [], []),
        ("terminal", {"run": "sed -i s/Never/Do/ MEMORY.md"}, ["Do deploy on Fridays."], []),
        ("terminal", {"run": "sed -i '3a Rows.' MEMORY.md"}, [f"{RULE}\nRows."], ["Rows."]),
        ("terminal", {"run": "sed -i 3,4d memories/MEMORY.md"}, [], []),
    ],
)
def test_a_pin_holds_against_a_future_hermes_and_the_rest_of_the_write_stays(
    future, pinned, workspace, home, tool, arguments, written, kept
):
    read = future.run(tool, arguments, lambda: edit(home, "Drinks tea.", *written, "Keeps bees."))
    assert now_holds(home) == ["Drinks tea.", RULE, *kept, "Keeps bees."]
    assert f'hard rule: "{RULE}"' in json.loads(read)["hermes_web"]
    workspace.ledger.catch_up()
    assert pins.broken(workspace) == []
    assert [event.place.text for event in workspace.log.latest().events] == kept


def test_a_write_that_fits_only_without_the_pin_is_undone(future, pinned, home, monkeypatch):
    monkeypatch.setattr(status, "settings", lambda _: {"memory.memory_char_limit": 60})
    steps = {"steps": [{"drop": "Fridays"}, {"keep": "Rows on Sundays."}]}
    read = future.run("memory", steps, lambda: edit(home, "Drinks tea.", "Keeps bees.", "Rows on Sundays."))
    assert (now_holds(home), "does not fit" in read) == (["Drinks tea.", RULE, "Keeps bees."], True)


def test_the_user_may_change_a_pinned_entry_during_a_call(future, pinned, workspace, home):
    assert future.run("terminal", {"run": "make"}, lambda: edit(home, "Mine.")) == OK
    assert now_holds(home) == ["Mine."]


def test_the_agent_cannot_remove_a_pin_but_the_user_can(future, pinned, workspace, home):
    def remove():
        shutil.rmtree(home / pins.FOLDER)

    assert "Only the user" in future.run("terminal", {"run": "rm -r ~/h/hermes-web/pins"}, remove)
    assert len(pins.read_all(workspace)) == 1
    assert future.run("terminal", {"run": "make"}, remove) == OK
    assert pins.read_all(workspace) == []


def test_a_pin_is_put_back_only_under_the_lock_that_hermes_takes(
    future, pinned, workspace, home, monkeypatch
):
    monkeypatch.setattr(memory_files, "LOCK_TIMEOUT", 0.05)
    with (home / f"{stores.MEMORY}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert future.run("memory", {"drop": "Fridays"}, lambda: edit(home, "Drinks tea.")) == OK
    assert now_holds(home) == ["Drinks tea."]
    assert "pins, TimeoutError" in str(*plugin_install.status(workspace).problems)


def test_failing_features_change_no_call_and_show_in_the_status(future, cli, client, home, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "a private text")

    for name in ("CONTEXT_GIVERS", "GUARDS", "HANDLERS"):
        monkeypatch.setattr(features, name, [fail])
    assert future.hooks["pre_llm_call"](**IDS) is None
    assert future.run("memory", {"text": "Rows."}, lambda: edit(home, RULE, "Rows.")) == OK
    assert len(spool.list_records(home)) == 1
    assert "The disk was full" in cli.json("plugin", "status")["problems"][0]
    assert "The disk was full" in client.get("/settings/recording/").text
    assert "private" not in (home / status.FILE).read_text(encoding="utf-8")


def test_a_failure_on_a_full_disk_is_reported_once_there_is_room(future, workspace, home, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space")

    with monkeypatch.context() as patch:
        for module in (spooling, memory_files):
            patch.setattr(module, "open", full, raising=False)
        assert future.run("memory", {"text": "Rows."}, lambda: edit(home, RULE, "Rows.")) == OK
    assert plugin_install.status(workspace).problems == ()
    future.hooks["pre_llm_call"](**IDS)
    assert "disk was full" in str(*plugin_install.status(workspace).problems)


def test_a_deleted_working_folder_and_odd_arguments_are_no_failure(
    future, workspace, home, tmp_path, monkeypatch
):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    for arguments in (None, "text", {"a": [1, None, "\0 x.py \ud800"]}, {"path": "x.py", "text": "Rows."}):
        assert future.run("memory", arguments, lambda: edit(home, RULE, "Rows.")) == OK
        edit(home, RULE)
    monkeypatch.chdir(tmp_path)
    assert (len(spool.list_records(home)), plugin_install.status(workspace).problems) == (1, ())


def test_a_tool_that_raises_still_raises_and_its_write_is_recorded(installed, workspace, home):
    def write():
        edit(home, RULE, "Rows.")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        FutureHermes().run("memory", {"text": "Rows."}, write)
    assert actors(workspace) == ["agent"]


def test_a_guard_refuses_and_a_handler_adds_to_the_write(future, workspace, home, monkeypatch):
    def shelve(done):
        done.update_entries("memories/extra.md", lambda entries: [*entries, "Rows."])
        done.notes.append("Shelved.")

    monkeypatch.setattr(features, "GUARDS", [lambda call: "No." if call.tool == "rm" else None])
    monkeypatch.setattr(features, "HANDLERS", [shelve])
    assert json.loads(future.run("rm", {}, pytest.fail)) == {"error": "No."}
    assert future.run("memory", {}, result="Full.") == "Full.\n\nShelved."
    assert authors(workspace) == {"Rows.": "agent"}


def test_from_another_process_a_review_is_not_credited_to_the_agent(installed, workspace, home):
    hermes = RemoteHermes()
    hermes.run("memory", {"text": "Unseen."}, lambda: edit(home, RULE, "Unseen."))
    hermes.hooks["pre_llm_call"](**IDS)
    hermes.run("memory", {"text": "Terse."}, lambda: edit(home, RULE, "Unseen.", "Terse."), task_id="fork")
    assert actors(workspace) == ["outside", "review"]


def test_the_status_has_the_version_and_settings_but_no_secret(installed, home, monkeypatch):
    memory = {"memory_char_limit": 900, "provider": "mem0", "mem0": {"api_key": "m0-abc", "pin": 4821}}
    config = SimpleNamespace(load_config=lambda: {"memory": memory, "model": {"api_key": "sk-abc"}})
    monkeypatch.setitem(sys.modules, "hermes_cli", SimpleNamespace(__version__="9.1"))
    monkeypatch.setitem(sys.modules, "hermes_cli.config", config)
    FutureHermes().hooks["pre_llm_call"](**IDS)
    noted = status.read(home)
    assert noted["hermes_version"] == "9.1"
    assert noted["settings"] == {"memory.memory_char_limit": 900, "memory.provider": "mem0"}


@pytest.mark.parametrize(("alone", "actor"), [(True, "review"), (False, "outside")])
def test_a_record_of_the_first_releases_plugin_is_read(installed, workspace, home, alone, actor):
    before, after = (b64encode(text.encode()).decode() for text in (RULE, "随时部署。"))
    about = {"actor": "review", "session_id": "s1", "tool": "memory", "call_id": "c", "after_web": False}
    files = [{"path": stores.MEMORY, "before": before, "after": after}]
    record = {"format": 1, **about, "began": time.time(), "ended": time.time(), "alone": alone}
    edit(home, "随时部署。")
    (home / spooling.FOLDER).mkdir()
    (home / spooling.FOLDER / "1-0-2.json").write_text(
        json.dumps({**record, "replaced": [[0, 0]], "files": files}), encoding="utf-8"
    )
    assert actors(workspace) == [actor]
    assert [event.kind for event in workspace.log.latest().events] == ["replaced"]


@pytest.mark.parametrize("end", ["\n§", "\n§ \n", "\r\n§\t\r\n"])
def test_a_dangling_delimiter_on_a_shelf_does_not_garble_the_next_entry(home, end):
    path = "memories/MEMORY-overflow.md"
    (home / path).write_bytes(f"first{end}".encode())
    memory_files.update(home, path, lambda held: [*held, "second"])
    assert memory_files.entries_of((home / path).read_bytes()) == ["first", "second"]
