"""Notices. `hermes` is a stand-in that only writes down what it was given."""

import json
import sys
from datetime import UTC, datetime, timedelta

import pytest

from hermes_web.demo import state_db
from hermes_web.demo.state_db import Said, user
from hermes_web.inbox import notices
from hermes_web.saving import save
from hermes_web.upkeep.lessons import index, queries, service
from tests.support.cases import write
from tests.support.forms import submit
from tests.support.homes import KEY, record

_COMMAND = """#!{python}
import json, pathlib, sys
folder = pathlib.Path(__file__).parent
if (folder / "down").exists():
    sys.exit("No such chat")
with (folder / "sent").open("a") as log:
    print(json.dumps([sys.argv[1:], sys.stdin.buffer.read().decode()]), file=log)
"""
FOLDER = "hermes-agent/venv/bin"


@pytest.fixture
def sent(home, workspace, monkeypatch):
    """`sent(hours)` lets that much time pass, runs the worker's step, and returns all that was sent."""
    write(home, f"{FOLDER}/hermes", _COMMAND.format(python=sys.executable))
    (home / FOLDER / "hermes").chmod(0o700)
    (log := home / FOLDER / "sent").touch()

    def after(hours=0):
        now = notices.time.time() + hours * 3600
        monkeypatch.setattr(notices, "time", type("Clock", (), {"time": staticmethod(lambda: now)}))
        notices.send_due(workspace)
        return [json.loads(line) for line in log.read_text().splitlines()]

    return after


def test_only_what_is_new_and_urgent_is_sent_once_and_masked(cli, workspace, sent):
    record(workspace, "Keeps bees.", "Drinks oolong.")
    record(workspace, "Keeps bees.")
    assert sent() == []
    cli("inbox", "notices", "--to", "telegram", "--yes")
    record(workspace, "Keeps bees.", "Has a cat.")
    assert sent() == []
    record(workspace, "Keeps bees.", "Has a cat.", f"The key is {KEY}")
    ((arguments, text),) = sent()
    assert arguments == ["-p", "default", "send", "--to=telegram", "--file=-", "--quiet"]
    assert "Secret" in text
    assert KEY not in text
    record(workspace, f"The key is {KEY}")
    assert len(sent(0.5)) == 1
    assert "Lost text" in sent(0.6)[1][1]
    assert len(sent(2)) == 2


def test_a_failure_is_shown_and_the_notice_goes_later(cli, client, home, workspace, sent):
    record(workspace, "Never deploy on Fridays.")
    cli("memory", "pin", "Fridays")
    assert submit(client, client.get("/inbox/away/"), "Save the notices", target="--list").status_code == 400
    submit(client, client.get("/inbox/away/"), "Save the notices", target="discord:#ops")
    record(workspace, "Deploy at will.")
    (home / FOLDER / "down").touch()
    assert sent() == []
    assert "No such chat" in client.get("/inbox/away/").text
    (home / FOLDER / "down").unlink()
    assert "Broken pin" in sent(1.1)[0][1]


def test_the_weekly_report_cannot_attach_a_file(cli, workspace, sent, monkeypatch):
    record(workspace, "Keeps bees.")
    cli("inbox", "notices", "--to", "telegram", "--weekly", "--no-urgent", "--yes")
    record(workspace, "Keeps bees.", f"See MEDIA:/srv/passport.pdf with {KEY}")
    tomorrow = notices.weekly.parse_last_day("") + notices.timedelta(1)
    monkeypatch.setattr(notices.weekly, "parse_last_day", lambda _: tomorrow)
    assert sent(24) == []
    ((_, text),) = sent(6 * 24 + 1)
    assert "passport" in text
    assert "MEDIA:" not in text
    assert KEY not in text
    assert len(sent(24)) == 1


def test_a_lesson_leads_the_report_and_is_sent_once_when_it_comes_back(cli, client, workspace, sent):
    def correct(name, minutes):
        said = user("No, that's wrong. I told you to install packages with uv, not pip.")
        lines = [
            user("Add ruff."),
            Said("assistant", "Installed it with pip."),
            said,
            Said("assistant", "Sorry."),
        ]
        state_db.store(
            workspace, state_db.Chat(name, "cli", lines), name, datetime.now(UTC) + timedelta(minutes=minutes)
        )
        index.update_all(workspace)

    correct("first", -9)
    correct("second", -5)
    assert cli("report").output.split("## ")[1].startswith("Lessons")
    assert "not pip" in client.get("/report/").text
    cli("inbox", "notices", "--to", "telegram", "--yes")
    save(workspace, service.mark_fixed(workspace, queries.list_lessons(workspace)[0]))
    assert sent() == []
    correct("third", 5)
    assert "not pip" in sent()[0][1]
    correct("fourth", 9)
    assert len(sent(2)) == 1
