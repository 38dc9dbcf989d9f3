import pytest

from hermes_web.timeline import attribution, origins, writes
from memory import stores
from tests.timeline.scene import OK, Scene, add, remove, replace

SKILL = "skills/ops/deploy/SKILL.md"


def explain(scene, text):
    attribution.catch_up(scene.workspace)
    return origins.explain(scene.workspace, stores.find(scene.workspace.home, "memory"), text).source


def save_skill(scene, at, text):
    (scene.home / SKILL).parent.mkdir(parents=True, exist_ok=True)
    (scene.home / SKILL).write_text(text, encoding="utf-8")
    scene.record(at)


def patch(old, new):
    return "skill_manage", {"action": "patch", "name": "deploy", "old_string": old, "new_string": new}, OK


def test_evidence_that_comes_minutes_after_the_write_is_filled_in(home, tmp_path):
    scene = Scene(home, tmp_path / "data", late=True)
    scene.record(0)
    scene.begin(90, "s1")
    scene.record(100, "tea")
    assert scene.actors() == ["outside"]
    scene.turn(700, add("tea"))
    assert scene.actors() == ["agent"]
    assert scene.log.latest().session_id == "s1"


def test_a_call_whose_result_is_stored_later_is_credited_then(scene):
    scene.start += 86_000
    scene.record(0)
    scene.turn(100, add("tea"))
    scene.sql(
        "CREATE TABLE held AS SELECT * FROM messages WHERE role = 'tool'; DELETE FROM messages WHERE id = 3"
    )
    scene.record(100, "tea")
    assert scene.actors() == ["outside"]
    scene.sql("INSERT INTO messages SELECT * FROM held")
    assert scene.actors() == ["agent"]


@pytest.mark.parametrize(
    "result",
    [
        {"success": False, "error": "Memory is full."},
        {"success": True, "staged": True},
        {"success": True, "message": "Entry already exists (no duplicate added)."},
        "Error: interrupted",
    ],
)
def test_a_call_that_wrote_nothing_explains_nothing(scene, result):
    scene.record(0)
    scene.turn(100, add("tea", result))
    scene.record(100, "tea")
    assert scene.actors() == ["outside"]


def test_typing_again_what_the_agent_once_wrote_is_not_the_agent(scene):
    scene.record(0)
    scene.turn(100, add("tea"))
    scene.record(100, "tea")
    assert scene.actors() == ["agent"]
    scene.record(100)
    scene.record(101, "tea")
    assert scene.actors() == ["agent", "outside", "outside"]


def test_a_call_that_fits_two_changes_is_credited_with_neither(home, tmp_path):
    scene = Scene(home, tmp_path / "data", late=True)
    scene.record(0)
    scene.begin(5, "s1")
    for at, texts in ((100, ["tea"]), (200, []), (300, ["tea"])):
        scene.record(at, *texts)
    scene.turn(400, add("tea"))
    assert scene.actors() == ["outside"] * 3


def test_a_call_made_after_the_change_does_not_explain_it(scene):
    scene.record(0)
    scene.record(100, "tea")
    scene.turn(200, add("tea"))
    assert scene.actors() == ["outside"]


def test_a_removal_by_hand_is_not_credited_to_a_call_that_names_two_entries(scene):
    scene.record(0, "green tea", "tea at four")
    scene.begin(5, "s1")
    scene.record(100, "tea at four")
    scene.turn(101, remove("tea"))
    scene.record(101)
    assert scene.actors() == ["outside", "agent"]


def test_one_change_by_two_authors_is_mixed_and_each_entry_keeps_its_own(scene):
    scene.record(0, "old")
    scene.turn(100, add("draft"), replace("draft", "final"), remove("old"))
    scene.record(200, "final", "by hand")
    assert scene.actors() == ["mixed"]
    assert [explain(scene, text).origin.actor for text in ("final", "by hand")] == ["agent", "outside"]


def test_an_entry_that_was_touched_up_by_hand_is_not_the_agents(scene):
    scene.record(0)
    scene.turn(100, add("Wait...then deploy."))
    scene.record(200, "Wait, then deploy.")
    assert scene.actors() == ["outside"]


def test_a_call_with_a_masked_secret_matches_with_less_confidence(scene):
    scene.record(0)
    scene.turn(100, add("The key is sk-abc...wxyz today."))
    scene.record(100, "The key is sk-abc0123456789012345wxyz today.")
    assert explain(scene, "key").origin.confidence == "medium"


def test_a_batch_is_one_call(scene):
    scene.record(0, "one", "two")
    steps = [{"action": "remove", "old_text": "one"}, {"action": "add", "content": "something else"}]
    scene.turn(100, ("memory", {"operations": steps}, OK))
    scene.record(100, "two", "something else")
    assert scene.actors() == ["agent"]


def test_the_copy_that_compaction_makes_of_a_call_is_no_second_call(scene):
    scene.record(0)
    scene.turn(100, add("tea"), call_id="call_" + "a" * 20)
    scene.record(100, "tea")
    scene.record(200)
    scene.turn(300, add("tea"), call_id="call_" + "a" * 20, session="continued")
    scene.record(300, "tea")
    assert scene.actors() == ["agent", "outside", "outside"]


def test_a_model_that_reuses_call_ids_still_leads_to_the_right_words(scene):
    scene.record(0)
    scene.turn(100, add("tea"), said="I like tea.", call_id="call_0")
    scene.turn(200, add("rain"), said="It rains.", call_id="call_0")
    scene.record(200, "tea", "rain")
    assert [explain(scene, text).request for text in ("tea", "rain")] == ["I like tea.", "It rains."]
    assert [found.request for found in origins.of_change(scene.workspace, scene.log.latest().id)] == [
        "I like tea.",
        "It rains.",
    ]
    scene.sql("UPDATE messages SET id = id + 100")
    assert (explain(scene, "rain").message_id, explain(scene, "rain").deleted) == (None, False)


def test_only_a_write_in_the_turn_that_read_the_web_is_marked(scene):
    scene.record(0)
    scene.turn(100, add("before"), ("web_extract", {"urls": []}, OK), add("after"))
    scene.turn(200, add("next turn"))
    scene.record(200, "before", "after", "next turn")
    assert [explain(scene, t).origin.after_web for t in ("before", "after", "next")] == [False, True, False]


@pytest.mark.parametrize(
    ("old", "saved", "actor", "confidence"),
    [
        ("run tests", "run all tests\nthen ship\n", "agent", "high"),
        ("run   tests", "run all tests\nthen ship\n", "agent", "medium"),
        ("run tests", "run all tests\nthen ship by hand\n", "mixed", "medium"),
        ("run tests", "run tests\nthen ship by hand\n", "outside", "none"),
    ],
)
def test_a_skill_is_credited_as_far_as_the_patch_accounts_for_it(scene, old, saved, actor, confidence):
    save_skill(scene, 0, "run tests\nthen ship\n")
    scene.turn(100, patch(old, "run all tests"))
    save_skill(scene, 200, saved)
    assert scene.actors() == [actor]
    assert scene.log.origin(scene.log.latest().id).confidence == confidence


@pytest.mark.parametrize(("name", "actor"), [("deploy", "agent"), ("ops", "outside")])
def test_a_deleted_skill_is_not_mistaken_for_its_category(scene, name, actor):
    save_skill(scene, 0, "text")
    scene.turn(100, ("skill_manage", {"action": "delete", "name": name}, OK))
    (scene.home / SKILL).unlink()
    scene.record(100)
    assert scene.actors() == [actor]


def test_a_patch_of_several_files_is_traced_and_one_outside_the_home_is_not(scene, tmp_path):
    save_skill(scene, 0, "one\ntwo\n")
    text = f"*** Begin Patch\n*** Update File: {scene.home / SKILL}\n@@\n one\n-two\n+three\n*** End Patch"
    scene.turn(100, ("patch", {"mode": "patch", "patch": text}, OK))
    save_skill(scene, 100, "one\nthree\n")
    scene.turn(200, ("write_file", {"path": str(tmp_path / SKILL), "content": "copy"}, {"bytes_written": 4}))
    save_skill(scene, 200, "copy")
    assert scene.actors() == ["agent", "outside"]


def test_a_replaced_database_is_read_again_and_the_cache_holds_no_text(scene):
    scene.record(0)
    scene.turn(50, add("never saved"))
    scene.record(100, "tea")
    assert scene.actors() == ["outside"]
    scene.sql("DELETE FROM messages; DELETE FROM sqlite_sequence")
    scene.turn(100, add("tea"))
    assert scene.actors() == ["agent"]
    assert "tea" not in (scene.workspace.folder / writes.FILE).read_text(encoding="utf-8")


def test_a_long_first_reading_can_be_put_off_and_goes_on_where_it_stopped(scene):
    scene.turn(10, add("tea"))
    scene.sql("UPDATE sqlite_sequence SET seq = 9000")
    scene.turn(20, add("rain"))
    scene.record(100, "tea", "rain")
    assert len(attribution.catch_up(scene.workspace, lambda share: False).stored_calls) == 1
    assert [explain(scene, text).origin.actor for text in ("tea", "rain")] == ["agent", "agent"]
    assert scene.log.latest().actor == "baseline"
