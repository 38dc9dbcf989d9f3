import json
from datetime import UTC, datetime

from skills import curator, search
from tests.support.cases import write
from tests.support.shelf import days_ago, text_of


def learned(days, **more):
    return {"created_by": "agent", "use_count": 1, "last_used_at": days_ago(days), **more}


def stock(shelf):
    records = {
        "fresh": learned(3),
        "revived": learned(3, state="stale"),
        "idle": learned(40),
        "old": learned(100),
        "never": {"created_by": "agent", "created_at": days_ago(95)},
        "pinned": learned(100, pinned=True),
        "shipped": learned(100),
        "fetched": learned(100),
        "nightly": learned(100),
        "mine": learned(100, created_by=None),
    }
    for name in records:
        write(shelf.root, f"garden/{name}/SKILL.md", text_of(name))
    write(shelf.root, ".bundled_manifest", "shipped:0\n")
    write(shelf.root, ".hub/lock.json", json.dumps({"installed": {"fetched": {}}}))
    write(shelf.root, ".curator_state", json.dumps({"last_run_at": days_ago(8)}))
    write(shelf.root.parent, "cron/jobs.json", json.dumps({"jobs": [{"id": "j", "skills": ["nightly"]}]}))
    shelf.note_usage(records)


def test_curating_on_demand_follows_the_rules_and_deletes_nothing(workspace, shelf):
    stock(shelf)
    contents = sorted(shelf.tree().values())
    due = curator.due(workspace, shelf.library())
    expected = {"revived": "active", "idle": "stale", "old": "archived", "never": "archived"}
    assert {change.skill.name: change.to for change in due} == expected
    shelf.apply(curator.plan(workspace, due))
    assert {name: shelf[name].state for name in expected} == expected
    assert sorted(shelf.tree().values()) == contents
    assert [change.skill.name for change in curator.due(workspace, shelf.library(), yours=True)] == ["mine"]


def test_the_forecast_gives_the_run_at_which_each_step_falls(workspace, shelf):
    stock(shelf)
    forecast = curator.forecast(workspace, shelf.library())
    steps = [(t.to, (t.when - forecast.now).days) for t in forecast.transitions if t.skill.name == "fresh"]
    assert steps == [("stale", 28), ("archived", 91)]


def test_a_paused_curator_will_do_nothing(workspace, shelf):
    stock(shelf)
    shelf.write(".curator_state", json.dumps({"paused": True}))
    assert not curator.forecast(workspace, shelf.library()).transitions


def test_the_forecast_is_what_real_hermes_then_does(hermes, home, workspace, shelf):
    stock(shelf)
    hermes.call(home, "from hermes_state import SessionDB\nSessionDB().close()\nresult = None")
    before, now = shelf.library(), datetime.now(UTC)
    coming = curator.forecast(workspace, before, now).transitions
    hermes.call(home, "from agent.curator import apply_automatic_transitions as run\nresult = run()")
    done = {s.name: s.state for s in shelf.library().skills if s.state != "active"}
    assert done == {step.skill.name: step.to for step in coming if step.when == now}
    shelf.do("restore", "old")
    assert shelf["old"].path == "garden/old"


def test_overlapping_skills_are_paired_in_english_and_chinese(workspace, shelf):
    for name, description, body in [
        ("deploy", "Deploy the shop to production.", "Run migrations, tag the release, restart the workers."),
        (
            "ship",
            "Ship a release of the shop.",
            "Tag the release, run migrations on production, restart workers.",
        ),
        ("bread", "Bake sourdough.", "Feed the starter, fold the dough, bake in a hot oven."),
        ("weekly", "整理每周工作周报。", "汇总本周完成的任务，列出下周计划和风险。"),
        ("report", "撰寫工作週報。", "匯總本週完成的任務，列出風險和下週計劃。"),
    ]:
        shelf.put(name, text_of(name, body, description))
    pairs = {
        (pair.one.name, pair.other.name) for pair in search.find_overlaps(workspace, shelf.library().live)
    }
    assert pairs == {("deploy", "ship"), ("report", "weekly")}
