"""Jobs and scripts in a history that is older than they are, in sync, and in backups."""

import json
import subprocess

import pytest

from hermes_web.history import allowlist, unreviewed
from tests.cron.homes import job, read_jobs, write_jobs, write_script


@pytest.fixture
def old_history(workspace, home, monkeypatch):
    """The first record of a release that knew neither jobs nor scripts."""
    (home / "memories/MEMORY.md").write_text("Likes tea.")
    with monkeypatch.context() as patched:
        patched.setattr(allowlist, "LOCAL_PARTS", {})
        workspace.ledger.catch_up()
    return workspace.log.latest()


def test_the_first_record_is_no_news_and_going_back_before_it_deletes_nothing(
    workspace, home, cli, old_history
):
    write_jobs(home, job())
    script = write_script(home)
    (home / "memories/MEMORY.md").write_text("Likes coffee.")
    workspace.ledger.catch_up()
    first = workspace.log.changes()[1]
    assert first.is_baseline
    assert first.paths == ["cron/jobs.json", "scripts/check.sh"]
    assert first.id not in unreviewed.ids(workspace.ledger)

    cli("history", "restore", old_history.id, "--yes")
    assert (home / "memories/MEMORY.md").read_text() == "Likes tea."
    assert script.exists()
    assert len(read_jobs(home)) == 1


def test_a_job_made_after_the_first_look_is_news(workspace, home, old_history):
    workspace.ledger.catch_up()
    write_jobs(home, job())
    workspace.ledger.catch_up()
    assert unreviewed.ids(workspace.ledger) == (workspace.log.latest().id,)


def test_going_back_to_a_time_known_to_have_no_jobs_removes_them(workspace, home, cli):
    workspace.ledger.catch_up()
    first = workspace.log.latest()
    write_jobs(home, job())
    cli("history", "restore", first.id, "--yes")
    assert read_jobs(home) == []


def test_neither_they_nor_their_removal_reach_a_remote(home, cli, tmp_path):
    remote = tmp_path / "remote.git"
    subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
    (home / "memories/MEMORY.md").write_text("Likes tea.")
    write_jobs(home, job())
    script = write_script(home)
    cli("sync", "setup", remote)
    cli("sync")
    script.unlink()
    write_jobs(home, job(prompt="Water the ferns."))
    assert cli.json("sync")["sent"] == []
    held = subprocess.check_output(["git", "-C", remote, "cat-file", "--batch-all-objects", "--batch"])
    assert b"Likes tea" in held
    assert [word for word in (b"ferns", b"Summarise", b"check.sh", b"jobs.json") if word in held] == []


def test_a_job_restored_elsewhere_arrives_paused_and_at_home_it_runs(home, cli, tmp_path):
    write_jobs(home, job())
    write_script(home)
    write_script(home, "token.json")
    cli("backup", "create", tmp_path / "b.zip")
    other = tmp_path / "other"
    other.mkdir()
    cli("--home", other, "backup", "restore", tmp_path / "b.zip", "--yes")
    assert [(j["enabled"], j["state"], j["prompt"]) for j in read_jobs(other)] == [
        (False, "paused", job()["prompt"])
    ]
    assert [file.name for file in (other / "scripts").iterdir()] == ["check.sh"]
    assert cli.json("--home", other, "inbox", "list")["items"] == []
    assert cli.json("--home", other, "history", "list")["changes"][0]["actor"] == "you"

    write_jobs(home)
    cli("backup", "restore", tmp_path / "b.zip", "--yes")
    assert read_jobs(home)[0]["enabled"]


def test_the_scan_and_forget_reach_them(home, cli, workspace):
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    write_jobs(home, job(prompt=f"Use {key} to fetch.", last_status="ok", last_error=f"401: {key}"))
    script = write_script(home, text=f"curl -H {key}\n")
    assert "cron/jobs.json" in json.dumps(cli.json("secrets", "scan"))
    cli("forget", "--yes", stdin=key)
    assert key not in script.read_text() + (home / "cron/jobs.json").read_text()
    assert read_jobs(home)[0]["last_status"] == "ok"
    assert not any(
        key.encode() in workspace.log.contents(b) for _, b, _ in workspace.log.all_plain_versions()
    )
