"""Hermes's own code makes, edits and runs the jobs."""

import pytest

from tests.cron.homes import read_jobs, write_script
from tests.support.hermes import LATEST

_CREATE = """
from cron import jobs
result = jobs.create_job(None, "every 1h", name="Probe", script="first.sh", no_agent=True)["id"]
"""
_EDIT = """
from cron import jobs
result = jobs.update_job(given, {"script": "second.sh", "schedule": jobs.parse_schedule("0 9 * * *")})["id"]
"""
_RUN = """
from cron import jobs, scheduler
jobs.get_due_jobs()
[listed] = jobs.list_jobs()
jobs.trigger_job(listed["id"])
scheduler.tick(verbose=False)
result = [listed["schedule_display"], bool(listed["next_run_at"]), jobs.list_jobs()[0]["last_status"]]
"""


def test_hermes_lists_and_runs_the_earlier_job_after_an_undo_and_after_a_wipe(hermes, home, cli):
    for name in ("first", "second"):
        write_script(home, f"{name}.sh", f"echo {name} >> '{home.parent}/ran'\n")
    key = hermes.call(home, _CREATE)
    cli("history", "list")
    hermes.call(home, _EDIT, key)
    edit = cli.json("history", "list")["changes"][0]
    assert hermes.call(home, _RUN) == ["0 9 * * *", True, "ok"]
    assert cli.json("history", "list", "--path", "cron")["changes"][0] == edit

    cli("history", "revert", edit["id"])
    assert hermes.call(home, _RUN) == ["every 60m", True, "ok"]
    assert read_jobs(home)[0]["repeat"]["completed"] == 2

    (home / "cron/jobs.json").unlink()
    cli("history", "revert", cli.json("history", "list")["changes"][0]["id"])
    assert hermes.call(home, _RUN) == ["every 60m", True, "ok"]
    assert (home.parent / "ran").read_text().split() == ["second", "first", "first"]


@pytest.mark.parametrize("with_plugin", [False, True])
def test_the_agent_is_named_as_the_author_of_a_job_and_its_script(home, cli, with_plugin):
    if with_plugin:
        cli("plugin", "install", "--yes")
        (home / "config.yaml").unlink()  # The scripted turn writes its own.
    cli("history", "list")
    steps = [
        {"tool": "write_file", "args": {"path": "{{home}}/scripts/tide.sh", "content": "echo low\n"}},
        {
            "tool": "cronjob",
            "args": {"action": "create", "name": "Tides", "prompt": "Tell.", "schedule": "every 2h"},
        },
        {"tool": "cronjob", "args": {"action": "update", "job_id": "Tides", "prompt": "Tell the tides."}},
    ]
    script = {"prompt": "Watch the tides.", "steps": steps, "answer": "Done.", "toolsets": "cronjob,file"}
    report = LATEST.turn(
        home, script | ({"config": {"plugins": {"enabled": ["hermes-web"]}}} if with_plugin else {})
    )
    found = [
        c
        for c in cli.json("history", "list")["changes"]
        if {"cron/jobs.json", "scripts/tide.sh"} & {*c["paths"]}
    ]
    assert {(c["actor"], c["session_id"]) for c in found} == {("agent", report["session_id"])}, report[
        "calls"
    ]
    assert len(found) == (3 if with_plugin else 2)
