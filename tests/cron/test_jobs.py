"""Scheduled jobs in history: what counts as a change, its words, undo, damage, and what jobs need."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web import fs
from hermes_web.cron.format import JobsFormat
from hermes_web.hermes.home import Home
from tests.cron.homes import job, read_jobs, write_jobs, write_script
from tests.support.traces import KEY

WEEKLY = job("0f0f0f0f0f0f", name="周报", prompt="写一份周报。")


def latest(cli):
    return cli.json("history", "list")["changes"][0]


def inbox(cli):
    return cli.json("inbox", "list")["items"]


@pytest.fixture
def two_jobs(home, cli):
    write_jobs(home, job(), WEEKLY)
    return latest(cli)


def test_a_run_is_no_change(home, cli, two_jobs):
    ran = job(last_run_at="2026-01-05T09:00:00+00:00", last_status="error", failure_streak=1, state="error")
    write_jobs(home, WEEKLY, ran | {"repeat": {"times": None, "completed": 4}, "next_run_at": None})
    assert latest(cli) == two_jobs


def test_a_job_that_ends_after_its_last_run_is_no_news(home, cli):
    write_jobs(home, job(repeat={"times": 1, "completed": 0}))
    latest(cli)
    (home / "cron/output" / job()["id"]).mkdir(parents=True)
    (home / "cron/output" / job()["id"] / "2026-01-05_09-00-00.md").write_text("Done.")
    write_jobs(home)
    assert latest(cli)["summary"] == "Hermes removed the scheduled job “Morning news” after the last run"
    assert inbox(cli) == []


def test_a_field_that_is_set_or_cleared_says_which(home, cli, two_jobs):
    write_jobs(home, job(skills=["news"]), WEEKLY)
    shown = cli("history", "show", latest(cli)["id"]).stdout
    assert "- Skills: Not set" in shown
    assert "+ Skills: news" in shown
    write_jobs(home, job(), WEEKLY)
    assert "+ Skills: Not set" in cli("history", "show", latest(cli)["id"]).stdout


def test_an_edit_is_shown_in_words_and_waits_in_the_inbox(home, cli, two_jobs, client):
    write_jobs(home, job(prompt="Summarise the <b>sport</b>."), WEEKLY)
    [item] = inbox(cli)
    assert item["summary"] == "Outside edit changed the scheduled job “Morning news”"
    shown = cli("history", "show", item["id"]).stdout
    assert "- Instructions: Summarise the news." in shown
    assert "周报" not in shown
    page = client.get(f"/history/{item['id']}/").content.decode()
    assert "<dt>Instructions</dt>" in page
    assert "<b>sport" not in page
    in_chinese = client.get(f"/history/{item['id']}/", headers={"Accept-Language": "zh-CN"}).text
    assert "<dt>指令</dt>" in in_chinese
    assert "Instructions" not in in_chinese


def test_undoing_one_job_keeps_the_other_later_edits_and_the_run_state(home, cli, two_jobs):
    weekly = WEEKLY | {"prompt": "写月报。"}
    write_jobs(home, job(prompt="Sport."), weekly)
    edit = latest(cli)["id"]
    later = job(prompt="Sport.", deliver="telegram", last_status="ok", repeat={"times": None, "completed": 7})
    write_jobs(home, later, weekly)
    cli("history", "revert", edit, "--job", "Morning news")
    assert read_jobs(home) == [later | {"prompt": job()["prompt"]}, weekly]
    assert edit in [item["id"] for item in inbox(cli)]
    cli("history", "revert", edit, "--job", WEEKLY["id"])
    assert edit not in [item["id"] for item in inbox(cli)]


def test_undoing_a_schedule_drops_the_next_run_that_went_with_it(home, cli, two_jobs):
    schedule = {"kind": "interval", "minutes": 1, "display": "every 1m"}
    write_jobs(home, job(schedule=schedule, schedule_display="every 1m"), WEEKLY)
    cli("history", "revert", latest(cli)["id"])
    assert read_jobs(home) == [job(next_run_at=None), WEEKLY]


def test_an_undo_waits_for_hermes_lock(home, cli, two_jobs, monkeypatch):
    write_jobs(home, WEEKLY)
    monkeypatch.setattr(fs, "LOCK_TIMEOUT", 0.05)
    with fs.locked(home / "cron/.jobs.lock"):
        assert ".jobs.lock" in cli("history", "revert", latest(cli)["id"], status=1).output
    assert read_jobs(home) == [WEEKLY]


@pytest.mark.parametrize("damage", [b"", b'{"jobs": [{"id"', b'{"jobs": 3}', "{}".encode("utf-16")])
def test_a_damaged_file_is_named_and_neither_read_as_empty_nor_saved_over(
    home, cli, two_jobs, client, damage
):
    write_jobs(home, WEEKLY)
    removal = latest(cli)
    (home / "cron/jobs.json").write_bytes(damage)
    assert latest(cli) == removal
    assert "cron/jobs.json" in cli("history", "revert", removal["id"], status=1).output
    assert b"cron/jobs.json) is damaged" in client.get("/skills/jobs/").content
    assert (home / "cron/jobs.json").read_bytes() == damage


def test_a_wiped_file_comes_back_beside_a_job_made_since(home, cli, two_jobs):
    shutil.rmtree(home / "cron")
    latest(cli)
    write_jobs(home, job("111111111111", name="New"))
    cli("recover", "--yes")
    assert sorted(found["name"] for found in read_jobs(home)) == ["Morning news", "New", "周报"]


@pytest.mark.parametrize(("runs", "state"), [(1, (True, "scheduled")), (2, (False, "completed"))])
def test_a_job_that_comes_back_runs_only_if_it_has_runs_left(home, cli, runs, state):
    write_jobs(home, job(repeat={"times": 2, "completed": 0}))
    before = latest(cli)["id"]
    (outputs := home / "cron/output" / job()["id"]).mkdir(parents=True)
    for run in range(runs):
        (outputs / f"{run}.md").write_text("Sent.")
    write_jobs(home)
    cli("history", "restore", before, "--yes")
    assert [(found["enabled"], found["state"]) for found in read_jobs(home)] == [state]
    assert latest(cli)["actor"] == "you"


def test_a_command_given_as_the_script_shows_no_secret_in_its_link(home, client):
    write_jobs(home, job(script=f"fetch.sh --key {KEY}"))
    page = client.get("/skills/jobs/").text
    assert "fetch.sh --key" in page
    assert KEY not in page


def test_search_finds_jobs_and_scripts(home, cli, two_jobs):
    write_script(home, text="echo 周报\n")
    hits = cli.json("search", "周报")["hits"]
    assert [(hit["kind"], hit["id"]) for hit in hits] == [("job", "scripts/check.sh"), ("job", WEEKLY["id"])]


def test_a_rename_warns_or_takes_the_job_along_in_one_change(home, cli):
    (home / "skills/news").mkdir(parents=True)
    (home / "skills/news/SKILL.md").write_text("---\nname: news\ndescription: Reads news.\n---\nRead.\n")
    write_jobs(home, job(skills=["news", "other"], skill="news"))
    assert "--update-jobs" in cli("skills", "move", "news", "--name", "press", "--dry-run").output
    assert "will run without" not in cli("skills", "move", "news", "--name", "press", "--update-jobs").output
    assert read_jobs(home) == [job(skills=["press", "other"], skill="press")]
    cli("history", "revert", latest(cli)["id"])
    assert read_jobs(home) == [job(skills=["news", "other"], skill="news")]


def test_taking_a_jobs_script_away_is_warned_of(home, cli, client):
    write_jobs(home, job(script=str(home / "scripts/check.sh")))
    latest(cli)
    script = write_script(home)
    assert "fails without it" in cli("history", "revert", latest(cli)["id"], "--dry-run").output
    script.unlink()
    assert "job_script" in json.dumps(inbox(cli))
    assert "fails without it" in cli("doctor", "--check", "skills").output
    assert b"Missing" in client.get("/skills/jobs/").content


_RECORDS = st.lists(
    st.builds(
        job,
        st.sampled_from(["a1", "b2", "c3"]),
        prompt=st.text(max_size=5),
        enabled=st.booleans(),
        skills=st.lists(st.sampled_from(["x", "y"]), max_size=2),
        repeat=st.sampled_from([None, {"times": 2, "completed": 1}]),
        unknown=st.sampled_from([None, 0, "new", {"a": 1}]),
    ),
    unique_by=lambda record: record["id"],
)


@given(_RECORDS, _RECORDS)
def test_any_list_can_be_given_any_other_lists_definitions(tmp_path, present, wanted):
    kind = JobsFormat(Home(tmp_path))
    disk, other = (json.dumps({"jobs": jobs}).encode() for jobs in (present, wanted))
    assert kind.project(kind.apply(disk, kind.project(other))) == kind.project(other)
