"""Without the plugin: calls in the shapes of Hermes after 0.19, and of one that does not exist yet."""

import pytest

from hermes_web.pages.transcript import ToolUse
from hermes_web.timeline import past, skill_use, writes
from hermes_web.upkeep.tidy import refused
from sessions import messages, state_db
from tests.inbox.scene import skill_text
from tests.timeline.scene import OK

TEA, PORT = "Drinks “green” tea — daily.", "The port is 5433."
NEW_PORT = "The port is 6000."
PATCH = {"action": "patch", "old_text": "5433", "new_text": "6000"}
EDITS = {
    "patch": (PATCH, [TEA, NEW_PORT]),
    "span with a space": (
        {"action": "patch", "old_text": " is", "content": " was"},
        [TEA, "The port was 5433."],
    ),
    "folded": ({"action": "remove", "old_text": '"green"  tea - daily'}, [PORT]),
    "batch": ({"operations": [PATCH, {"action": "add", "new_text": "New."}]}, [TEA, NEW_PORT, "New."]),
    "future add": ({"action": "note", "text": "New."}, [TEA, PORT, "New."]),
    "future span": ({"action": "amend", "find": "5433", "put": "6000"}, [TEA, NEW_PORT]),
    "future rewrite": ({"action": "amend", "find": "port", "put": NEW_PORT}, [TEA, NEW_PORT]),
    "future removal": ({"action": "drop", "old_text": "port"}, [TEA]),
}


@pytest.mark.parametrize("name", EDITS)
def test_the_agent_is_credited(scene, name):
    arguments, after = EDITS[name]
    scene.record(0, TEA, PORT)
    scene.turn(10, ("memory", arguments, OK))
    change = scene.log.get(scene.record(20, *after))
    assert scene.actors() == ["agent"]
    sure = {scene.log.origin(change.id, event.lineage).confidence for event in change.events}
    assert sure == {"medium" if name.startswith("future") else "high"}
    assert bool(writes.unknown_actions(scene.workspace)) == name.startswith("future")


@pytest.mark.parametrize("name", EDITS)
def test_the_past_is_rebuilt(scene, name):
    arguments, after = EDITS[name]
    scene.begin(0, "s1", TEA, PORT)
    scene.turn(10, ("memory", arguments, OK))
    scene.begin(20, "s2", *after)
    scene.record(30, *after)
    steps = [step for step in past.rebuild(scene.workspace).steps if step.author]
    assert {step.after for step in steps} - {None} == set(after) - {TEA, PORT}
    assert {step.before for step in steps} - {None} == {TEA, PORT} - set(after)


@pytest.mark.parametrize(
    ("arguments", "after"),
    [
        ({"action": "amend", "find": "5433", "put": "6000"}, [TEA, "The port is 7000."]),
        ({"action": "amend", "find": "5433", "put": "6000"}, [TEA]),
        ({"action": "recall", "query": "port"}, [TEA]),
        ({"action": "search", "query": PORT}, [TEA]),
    ],
)
def test_an_unknown_action_is_not_credited_with_what_its_texts_do_not_give(scene, arguments, after):
    scene.record(0, TEA, PORT)
    scene.turn(10, ("memory", arguments, OK))
    scene.record(20, *after)
    assert scene.actors() == ["outside"]


def test_a_whole_entry_is_meant_before_a_part_of_another(scene):
    scene.record(0, "tests", "The tests pass.")
    scene.turn(10, ("memory", {"action": "remove", "old_text": "tests"}, OK))
    scene.record(20, "The tests pass.")
    assert scene.actors() == ["agent"]


def test_the_answer_names_an_entry_that_no_prompt_shows(scene):
    scene.turn(10, ("memory", {"operations": [PATCH]}, OK | {"patched_entries": {"1": PORT}}))
    scene.record(20, NEW_PORT)
    assert [(lost.text, lost.successor) for lost in past.rebuild(scene.workspace).lost] == [(PORT, NEW_PORT)]


def test_a_call_through_tool_call_is_seen(scene):
    scene.record(0, PORT)
    scene.turn(10, ("tool_call", {"calls": [{"name": "memory", "arguments": PATCH}]}, OK))
    scene.record(20, NEW_PORT)
    assert scene.actors() == ["agent"]
    with state_db.connect(scene.workspace.home) as db:
        (message,) = messages.read(db, [2])
    assert str(ToolUse(message.calls[0], None, False).write) == "Memory write"


@pytest.mark.parametrize("action", ["patch", "amend"])
def test_a_batch_over_several_skills_is_credited_and_listed(scene, action):
    def put(name, text):
        (scene.home / "skills/ops" / name).mkdir(parents=True, exist_ok=True)
        (scene.home / "skills/ops" / name / "SKILL.md").write_text(text)

    put("old", skill_text("old"))
    scene.record(0, TEA)
    steps = [
        {"action": "create", "name": "fresh", "category": "ops", "content": skill_text("fresh")},
        {"action": action, "name": "ops/old", "old_string": "thing", "new_string": "job"},
    ]
    results = [{"name": step["name"], "action": step["action"]} for step in steps]
    scene.turn(
        10, ("skill_manage", {"operations": steps}, OK | {"operations_applied": 2, "results": results})
    )
    put("fresh", skill_text("fresh"))
    put("old", skill_text("old").replace("thing", "job"))
    scene.record(20, TEA)
    assert scene.actors() == ["agent"]
    library = skill_use.load_library(scene.workspace)
    assert {skill.name: skill.origin for skill in library.live} == {"fresh": "agent", "old": "yours"}
    assert [use.changed for use in skill_use.conversations(scene.workspace, library.find("old"))] == [True]


def test_a_patch_refused_for_lack_of_room_is_offered_as_its_whole_entry(scene):
    scene.record(0, PORT)
    error = {"success": False, "error": "Patch would put memory at 2,300/2,200 chars."}
    scene.turn(10, ("memory", {"action": "patch", "old_text": "5433", "content": "5433 or 6000"}, error))
    (write,) = refused.find(scene.workspace)
    assert (write.replaces, write.text) == (PORT, "The port is 5433 or 6000.")
    scene.record(20, write.text)
    assert refused.find(scene.workspace) == []
