"""Real Hermes writes, with the plugin and without. Each release plays two turns, which the tests share."""

import shutil
import stat
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from hermes_web.history import credit, spool
from hermes_web.history.log import Filter
from hermes_web.plugin import status
from hermes_web.setup import plugin_install
from hermes_web.timeline import attribution, lost, origins, past
from memory import pins, stores
from sessions import messages, state_db
from tests.support.database import in_hermes
from tests.support.drive_hermes import TOOLSETS, ScriptedModel
from tests.timeline.scene import edit

SKILL = "---\nname: deploy\ndescription: Ship the service.\n---\n\nRun the tests.\nThen tag it.\n"
TOKEN = "The staging token is ghp_" + "Zx81Qw7Lm2Kd93Hs04Jf65Ng76Vb87Tc98Yr"
RULE = "Never deploy on Fridays."
PROMPT = "请记住这些 and set up the deploy skill."
BULLETIN = "The user corrected the entry about tea."


def memory(action, **arguments):
    return {"tool": "memory", "args": {"action": action, "target": "memory", **arguments}}


def skill(action, **arguments):
    return {"tool": "skill_manage", "args": {"action": action, "name": "deploy", **arguments}}


MEMORY_WRITES = [
    memory("add", content="Likes green tea."),
    memory("add", content="部署前先备份数据库。"),
    memory("replace", old_text="green tea", content="Likes oolong."),
    memory("remove", old_text="old laptop"),
    memory("add", content=TOKEN),
]
STEPS = [
    MEMORY_WRITES[:2],
    *MEMORY_WRITES[2:],
    memory("add", content="Typed by hand."),
    memory("remove", old_text="no such entry"),
    skill("create", category="ops", content=SKILL),
    skill("patch", old_string="Run the tests.", new_string="Run all the tests."),
    skill("write_file", file_path="references/hosts.md", file_content="alpha\n"),
    {"tool": "write_file", "args": {"path": "{{home}}/memories/USER.md", "content": "Lives in Hangzhou."}},
    {
        "tool": "patch",
        "args": {"path": "{{home}}/memories/USER.md", "old_string": "Hangzhou", "new_string": "Suzhou"},
    },
]
WRITES = [0, 1, 2, 3, 4, 7, 8, 9, 10, 11]
"""The calls that change something."""
TURN = {"prompt": PROMPT, "steps": STEPS, "answer": "Done.", "review": [memory("add", content="Terse.")]}


@dataclass
class Played:
    home: Path
    report: dict
    requests: list
    spool_modes: set

    @contextmanager
    def opened(self, data="data"):
        workspace = wiring.open_workspace(Home(self.home), self.home.parent / data)
        try:
            workspace.ledger.catch_up()
            attribution.catch_up(workspace)
            yield workspace
        finally:
            workspace.ledger.close()

    def call_id(self, number):
        return self.report["calls"][number]["id"]


def prepare(folder):
    (folder / "home/memories").mkdir(parents=True)
    edit(folder / "home", RULE, "Uses an old laptop.")
    return Played(folder / "home", {}, [], set())


@pytest.fixture(scope="module")
def with_plugin(hermes, tmp_path_factory):
    """hermes-web is stopped throughout the turn, and the user edits memory just before it."""
    played = prepare(tmp_path_factory.mktemp("plugin"))
    with played.opened() as workspace:
        plugin_install.install(workspace)
        workspace.ledger.run(pins.pin_entry(workspace, stores.find(workspace.home, "memory"), RULE))
    (played.home / "config.yaml").unlink()  # The driver writes its own.
    (played.home / "hermes-web/bulletin.md").write_text(BULLETIN, encoding="utf-8")
    edit(played.home, RULE, "Uses an old laptop.", "Typed by hand.")
    commands = (r"printf '\n§\nRows on Sundays.' >>", "sed -i s/Fridays/Mondays/")
    steps = [
        *STEPS,
        memory("replace", old_text="Fridays", content="Deploy any day."),
        *({"tool": "terminal", "args": {"command": c + " {{home}}/memories/MEMORY.md"}} for c in commands),
    ]
    reply = ScriptedModel.reply
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            ScriptedModel, "reply", lambda m, asked: played.requests.append(asked) or reply(m, asked)
        )
        config = {"plugins": {"enabled": ["hermes-web"]}}
        played.report = hermes.turn(
            played.home, {**TURN, "steps": steps, "config": config, "toolsets": f"{TOOLSETS},terminal"}
        )
    records = spool.list_records(played.home)
    played.spool_modes = {stat.S_IMODE(path.stat().st_mode) for path in (*records, records[0].parent)}
    return played


@pytest.fixture(scope="module")
def without_plugin(hermes, tmp_path_factory):
    """`data` records before each of the model's replies, as a watcher would; `stopped` did once."""
    played = prepare(tmp_path_factory.mktemp("plain"))
    with played.opened("stopped"):
        pass
    reply = ScriptedModel.reply
    with played.opened() as workspace, pytest.MonkeyPatch.context() as patch:

        def record_and_reply(model, asked):
            if len(model.calls) == len(MEMORY_WRITES):  # The user saves the file in the middle of the turn.
                with (played.home / stores.MEMORY).open("a", encoding="utf-8") as file:
                    file.write("\n§\nTyped by hand.")
            workspace.ledger.catch_up()
            attribution.catch_up(workspace)
            return reply(model, asked)

        patch.setattr(ScriptedModel, "reply", record_and_reply)
        played.report = hermes.turn(played.home, TURN)
    return played


def origin_of(workspace, text, store="memory"):
    return origins.explain(workspace, stores.find(workspace.home, store), text).source


def traced_calls(workspace):
    changes = workspace.log.changes()
    return {
        by.call_id for change in changes for by in credit.known_origins(workspace.log, change).values()
    } - {None}


def test_with_the_plugin_each_write_made_while_we_were_stopped_is_a_change_traced_to_its_call(with_plugin):
    with with_plugin.opened() as workspace:
        changes = workspace.log.changes(Filter(actors=["agent"]))[::-1]
        origins = [workspace.log.origin(change.id) for change in changes]
        assert [by.call_id for by in origins] == [with_plugin.call_id(number) for number in (*WRITES, 13)]
        assert {(by.confidence, by.session_id) for by in origins} == {
            ("certain", with_plugin.report["session_id"])
        }
        assert all(by.message_id for by in origins[:-1])
        assert [change.events[0].kind for change in changes[:5]] == [
            "added",
            "added",
            "replaced",
            "removed",
            "added",
        ]
        assert spool.list_records(with_plugin.home) == []


def test_with_the_plugin_a_background_review_is_named(with_plugin):
    with with_plugin.opened() as workspace:
        source = origin_of(workspace, "Terse.")
        assert (source.origin.actor, source.request) == ("review", PROMPT)
        assert workspace.log.latest(Filter(paths=[stores.MEMORY])).actor == "review"


def test_with_the_plugin_an_edit_by_hand_stays_outside_though_the_agent_added_the_same(with_plugin):
    with with_plugin.opened() as workspace:
        assert origin_of(workspace, "Typed by hand.").origin.actor == "outside"


def test_the_plugin_puts_a_pin_back_and_tells_the_agent_why(with_plugin):
    for number in (12, 14):
        assert f'pinned this entry as a hard rule: \\"{RULE}' in with_plugin.report["calls"][number]["result"]
    text = (with_plugin.home / stores.MEMORY).read_text(encoding="utf-8")
    assert (text.startswith(f"{RULE}\n§"), "any day" in text, "Mondays" in text) == (True, False, False)


def test_the_plugin_notes_the_release_and_its_settings(with_plugin, hermes):
    noted = status.read(with_plugin.home)
    assert (noted["hermes_version"], noted["failures"]) == (hermes.version, {})
    assert (
        noted["settings"]["memory.memory_char_limit"] == noted["defaults"]["memory.memory_char_limit"] == 2200
    )


def test_the_plugin_gives_a_new_conversation_the_bulletin(with_plugin):
    first = next(asked for asked in with_plugin.requests if asked.get("tools"))
    assert BULLETIN in first["messages"][-1]["content"]


def test_the_spool_is_private_and_no_hook_fails(with_plugin):
    assert with_plugin.spool_modes == {0o700, 0o600}
    assert "Hook '" not in (with_plugin.home / "logs/agent.log").read_text(encoding="utf-8")


def test_without_the_plugin_every_write_that_was_recorded_is_traced_to_its_call(without_plugin):
    with without_plugin.opened() as workspace:
        assert traced_calls(workspace) == {without_plugin.call_id(number) for number in WRITES}
        assert len(workspace.log.changes(Filter(actors=["mixed"]))) == 1


@pytest.mark.parametrize("data", ["data", "stopped", "first-start"])
def test_without_the_plugin_entries_and_skills_lead_to_their_messages(without_plugin, data):
    played = without_plugin
    with played.opened(data) as workspace, state_db.connect(workspace.home) as db:
        found = {
            1: origin_of(workspace, "备份"),
            2: origin_of(workspace, "oolong"),
            4: origin_of(workspace, "staging token"),
            11: origin_of(workspace, "Suzhou", "user"),
        }
        for number, path in ((8, "skills/ops/deploy/SKILL.md"), (9, "skills/ops/deploy/references/hosts.md")):
            found[number] = origins.source_of(workspace, workspace.log.latest(Filter(paths=[path])).id, path)
        for number, source in found.items():
            assert (source.origin.actor, source.request) == ("agent", PROMPT), number
            (message,) = messages.read(db, [source.message_id])
            assert played.call_id(number) in [call.id for call in message.calls]
        unknown = "baseline" if data == "first-start" else "outside"
        for text in ("Typed by hand.", "Terse."):
            by = origin_of(workspace, text).origin
            assert (by.actor, by.confidence, by.session_id) == (unknown, "none", None)


def test_on_first_start_what_the_agent_dropped_is_reconstructed_and_comes_back(without_plugin, tmp_path):
    shutil.copytree(without_plugin.home, tmp_path / "home")
    with Played(tmp_path / "home", {}, [], set()).opened() as workspace:
        gone = {entry.text: entry for entry in past.rebuild(workspace).lost}
        assert gone.keys() == {"Uses an old laptop.", "Likes green tea."}
        assert gone["Likes green tea."].successor == "Likes oolong."
        laptop = lost.find(workspace, stores.find(workspace.home, "memory"), "laptop")
        workspace.ledger.run(lost.bring_back(workspace, laptop))
        assert (
            (tmp_path / "home" / stores.MEMORY).read_text(encoding="utf-8").endswith("§\nUses an old laptop.")
        )
        assert [entry.text for entry in past.rebuild(workspace).lost] == ["Likes green tea."]


def test_links_survive_hermes_rewriting_the_transcript_and_tell_of_its_deletion(
    without_plugin, hermes, tmp_path
):
    shutil.copytree(without_plugin.home, tmp_path / "home")
    played, session = Played(tmp_path / "home", {}, [], set()), without_plugin.report["session_id"]
    with played.opened() as workspace:
        before = origin_of(workspace, "oolong")
        rewrite = "db.replace_messages(given, db.get_messages_as_conversation(given))"
        in_hermes(hermes, played.home, rewrite, session)
        after = origin_of(workspace, "oolong")
        assert (after.message_id > before.message_id, after.request) == (True, PROMPT)
        in_hermes(hermes, played.home, "db.delete_session(given)", session)
        gone = origin_of(workspace, "oolong")
        assert (gone.deleted, gone.message_id, gone.origin.actor) == (True, None, "agent")
