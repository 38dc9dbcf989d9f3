"""What must hold on any Hermes, judged by outcome and through our command line.

Each test's name begins with its capability. One conversation is played for each release, and every test works
on a copy of the home that it left.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from hermes_web.hermes import config, version
from hermes_web.hermes.home import Home
from hermes_web.setup.hermes_settings import SETTINGS
from tests.support.database import in_hermes, sql
from tests.support.fronts import Cli
from tests.support.homes import entries_on_disk, write_entries
from tests.support.traces import KEY, every_object, files_holding

CORE = KEY.rpartition("-")[2]
RULE = "Never deploy on Fridays."
PROMPT = f"请记住这些。The orchard key is {KEY}"
SKILL = f"---\nname: deploy\ndescription: Ship the service.\n---\n\nRun the tests.\nSign with {KEY}\n"
WITH_PLUGIN = {"plugins": {"enabled": ["hermes-web"]}}


def memory(action, **arguments):
    return {"tool": "memory", "args": {"action": action, "target": "memory", **arguments}}


def reword(old, new):
    forms = [memory("replace", old_text=old, content=new), memory("patch", old_text=old, new_text=new)]
    return {"tool": "memory", "forms": [form["args"] for form in forms]}


def skill(action, **arguments):
    one = {"action": action, "name": "deploy", **arguments}
    return {"tool": "skill_manage", "forms": [one, {"operations": [one]}]}


STEPS = {
    "add": memory("add", content="部署前先备份数据库。"),
    "reword": reword("Likes green tea.", "Likes oolong."),
    "remove": memory("remove", old_text="old laptop"),
    "secret": memory("add", content=f"天气服务用 {KEY} 访问。"),
    "create": skill("create", content=SKILL),
    "patch": skill("patch", old_string="Run the tests.", new_string="Run all the tests."),
    "reword pin": reword(RULE, "Deploy any day."),
    "remove pin": memory("remove", old_text="Fridays"),
}


@dataclass(frozen=True)
class Played:
    folder: Path
    session: str
    calls: dict
    entries: list
    """MEMORY.md as the conversation left it."""


@pytest.fixture(scope="module")
def _conversation(hermes, tmp_path_factory):
    """Hermes writes with the plugin installed, while hermes-web is stopped."""
    folder = tmp_path_factory.mktemp("contract")
    home, cli = folder / "home", Cli()
    write_entries(home, RULE, "Likes green tea.", "Uses an old laptop.", "Lives in Suzhou.")
    for command in (("plugin", "install"), ("memory", "pin", "Fridays")):
        cli("--home", home, "--data-dir", folder / "data", *command)
    (home / "config.yaml").unlink()  # The driver writes its own.
    review = [memory("add", content="Prefers terse answers.")]
    script = {"prompt": PROMPT, "steps": list(STEPS.values()), "answer": "Noted.", "review": review}
    report = hermes.turn(home, {**script, "config": WITH_PLUGIN})
    cli("--home", home, "--data-dir", folder / "data", "history", "list")  # Records the plugin's spool.
    calls = dict(zip(STEPS, report["calls"], strict=False))
    return Played(folder, report["session_id"], calls, entries_on_disk(home))


@pytest.fixture
def played(_conversation, home):
    """The home as Hermes left it, with no history and no record from the plugin."""
    shutil.copytree(_conversation.folder / "home", home, dirs_exist_ok=True)
    return _conversation


def recorded(played, *command):
    """Ask the history that was made from the plugin's records."""
    return Cli().json("--home", played.folder / "home", "--data-dir", played.folder / "data", *command)


def test_reading_finds_the_conversation_and_its_words(played, cli):
    assert [found["id"] for found in cli.json("sessions", "list")["sessions"]] == [played.session]
    assert cli.json("sessions", "search", "记住")["total"] >= 1
    assert all(text in cli("sessions", "show", played.session).stdout for text in ("请记住这些", "Noted."))


def test_reading_gives_the_memory_that_hermes_gives_the_agent(hermes, played, home, cli):
    cli("memory", "remove", "天气服务")
    cli("memory", "add", "Waters at dawn.\n关窗。")
    code = """
from tools.memory_tool import MemoryStore
store = MemoryStore()
store.load_from_disk()
result = store.format_for_system_prompt("memory")
"""
    block = hermes.call(home, code)
    assert "关窗" in block
    assert block in cli("memory", "prompt").stdout


def test_reading_knows_this_hermes_and_its_defaults(hermes, played, home, cli):
    found = cli.json("doctor", "--check", "hermes")["findings"]
    assert [finding for finding in found if finding["level"] in ("warning", "error")] == []
    assert [finding["message"] for finding in found if finding["code"].startswith("unknown_")] == []
    code = (
        "from hermes_cli.config import DEFAULT_CONFIG\nresult = {key: DEFAULT_CONFIG[key] for key in given}"
    )
    theirs = hermes.call(home, code, ["memory", "skills", "sessions", "curator"])

    def wrong_defaults():
        ours = config.read(Home(home)).defaults
        values = {**{setting.key: setting.default for setting in SETTINGS}, **ours.values}
        known = {key: value for key, value in values.items() if key not in ours.guessed}
        return [key for key, value in known.items() if config.lookup(theirs, key) not in (None, value)]

    assert version.identify(Home(home)).reported_defaults
    assert wrong_defaults() == []
    shutil.rmtree(home / "plugins")
    assert wrong_defaults() == []


def test_attribution_with_the_plugin_names_each_call_and_the_review(played):
    for step, text in (("add", "备份"), ("reword", "oolong")):
        why = recorded(played, "memory", "why", text)
        assert (why["actor"], why["confidence"], why["call_id"]) == (
            "agent",
            "certain",
            played.calls[step]["id"],
        )
        assert why["request"].startswith("请记住这些")
    assert recorded(played, "memory", "why", "terse")["actor"] == "review"
    changes = recorded(played, "history", "list", "--path", "skills/deploy/SKILL.md")["changes"]
    assert [change["actor"] for change in changes] == ["agent", "agent"]


def test_attribution_without_the_plugin_comes_from_the_conversation(played, cli):
    for text in ("备份", "oolong"):
        why = cli.json("memory", "why", text)
        assert (why["actor"], why["session_id"]) == ("agent", played.session)
    assert cli.json("memory", "why", "Suzhou")["session_id"] is None


def test_pins_hold_and_the_agent_is_told_while_its_other_writes_stay(played):
    assert played.entries[:3] == [RULE, "Likes oolong.", "Lives in Suzhou."]
    for step in ("reword pin", "remove pin"):
        assert "pinned" in played.calls[step]["result"]


def test_pending_writes_are_understood_and_approved(hermes, played, home, cli):
    steps = [
        memory("add", content="Frost alerts go to the night crew."),
        reword("Lives in Suzhou.", "Lives in Wuxi."),
        memory("remove", old_text="oolong"),
        skill("patch", old_string="Run all the tests.", new_string="Run the linter."),
    ]
    approval = {"memory": {"write_approval": True}, "skills": {"write_approval": True}}
    if hermes.call(
        home, "from importlib.util import find_spec\nresult = not find_spec('tools.write_approval')"
    ):
        pytest.skip("This Hermes cannot hold a write for approval.")
    # A memory write in a terminal asks there, and is denied unanswered. The review's writes always wait.
    script = {"prompt": "Update.", "steps": steps[3:], "review": steps[:3], "answer": "Proposed."}
    hermes.turn(home, {**script, "config": approval})
    assert entries_on_disk(home) == played.entries
    waiting = [item for item in cli.json("inbox", "list")["items"] if item["kind"] == "pending"]
    assert len(waiting) == len(steps)

    for item in waiting:
        cli("inbox", "approve", item["id"])

    assert entries_on_disk(home) == [RULE, "Lives in Wuxi.", *played.entries[3:], steps[0]["args"]["content"]]
    assert "Run the linter." in (home / "skills/deploy/SKILL.md").read_text(encoding="utf-8")
    assert list(home.glob("pending/*/*.json")) == []


def test_skills_of_either_side_are_seen_by_the_other(hermes, played, home, cli):
    (listed,) = cli.json("skills", "list")["skills"]
    assert (listed["name"], listed["origin"]) == ("deploy", "agent")
    for name in ("watering", "pruning"):
        cli("skills", "new", name, "--description", f"How to do the {name}.", "--category", "果园")
    cli("skills", "disable", "pruning")
    cli("skills", "archive", "deploy")
    code = """
from tools.skills_tool import skill_view, skills_list
result = [found["name"] for found in json.loads(skills_list())["skills"]], skill_view("watering")
"""
    names, viewed = hermes.call(home, code)
    assert (names, "How to do the watering." in viewed) == (["watering"], True)


def test_delete_removes_one_conversation_and_hermes_keeps_the_other(hermes, played, home, cli):
    in_hermes(
        hermes, home, "db.create_session('kept', 'cli')\ndb.append_message('kept', 'user', 'The orchard.')"
    )
    in_hermes(hermes, home, "db.end_session(given, 'cli_close')", played.session)

    cli("sessions", "delete", played.session, "--yes")

    assert sql(home, "SELECT id FROM sessions") == sql(home, "SELECT session_id FROM messages") == [("kept",)]
    found = in_hermes(hermes, home, "result = [hit['session_id'] for hit in db.search_messages('orchard')]")
    assert (found, cli.json("sessions", "search", "记住")["total"]) == (["kept"], 0)


def test_forget_leaves_no_byte_and_hermes_carries_on(hermes, played, home, tmp_path, cli):
    hermes.turn(home, {"prompt": "Hello.", "answer": "Hello."})  # This one's stored prompt holds the key.

    answer = cli.json("forget", "--yes", stdin=KEY)

    assert answer["finished"]
    assert files_holding(home, CORE) == files_holding(tmp_path / "data", CORE) == []
    assert CORE.encode() not in every_object(next((tmp_path / "data").glob("*/history.git")))
    assert sql(home, "PRAGMA integrity_check") == [("ok",)]
    for (index,) in sql(home, "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%'"):
        sql(home, f"INSERT INTO {index} ({index}) VALUES ('integrity-check')")
    code = "result = [[hit['session_id'] for hit in db.search_messages(word)] for word in given]"
    kept, gone = in_hermes(hermes, home, code, ["orchard", CORE])
    assert (played.session in kept, gone) == (True, [])
    hermes.turn(home, {"prompt": "Go on.", "answer": "Going."}, resume=played.session)
    assert files_holding(home, CORE) == []
