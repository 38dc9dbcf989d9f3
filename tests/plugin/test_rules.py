"""A pin's patterns: what they match, when they are enforced, and that real Hermes is stopped."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from hermes_web.demo import state_db
from hermes_web.plugin.events import Call
from hermes_web.plugin.rules import Pattern, first_match, guard
from memory import pins
from tests.support.forms import submit
from tests.support.hermes import LATEST
from tests.support.homes import KEY, record

RULE = "不要改生产配置, and never force-push."


@pytest.fixture
def ruled(cli, workspace):
    record(workspace, RULE)
    cli("memory", "pin", "force-push", "--command", "git push --force", "--path", "prod/*.yaml")
    cli("plugin", "install")


def refusal(home, command):
    return guard(Call(home, "terminal", {"command": command}))


@pytest.mark.parametrize(
    ("kind", "pattern", "command", "matches"),
    [
        ("command", "git push --force", "cd x && git  push origin main --force", True),
        ("command", "git push --force", "git push --force-with-lease", False),
        ("command", "git push --force", "git push; echo --force", False),
        ("command", "git push --force", "git commit -m 'never; git push --force'", False),
        ("command", "git push --force", "cat > notes <<'EOF'\ngit push --force\nEOF", False),
        ("command", "git push --force", "bash -lc 'git push \\\n --force'", True),
        ("command", "pip install", "uv pip install ruff", False),
        ("command", "pip install", "A=1 sudo -u web /usr/bin/pip install ruff", True),
        ("command", "rm -rf", "# it's old\nrm -fr build", True),
        ("command", "rm -rf", "rm -f build", False),
        ("command", "sudo", "ls | sudo tee x", True),
        ("path", ".env", "echo A=1 >>.env", True),
        ("path", ".env", "cat .env 2>&1; cp .env .env.old", False),
        ("path", "/srv/生产", "cd /srv && sed -i s/a/b/ 生产/a.conf", True),
        ("path", "/srv/prod/", "rm /srv/production/a", False),
        ("path", "~/notes", "rm $HOME/notes/a", True),
        ("path", "/work/a[1]/**/*.py", "touch ../work/a[1]/x.py", True),
    ],
)
def test_what_a_pattern_matches(kind, pattern, command, matches):
    found = first_match([Pattern(kind, pattern)], "terminal", {"command": command}, Path("/work"))
    assert bool(found) == matches


def test_a_patch_is_matched_by_each_file_that_it_names():
    patch = "*** Begin Patch\n*** Update File: a.py\n+x\n*** Move File: b.py -> prod/b.py\n*** End Patch"
    assert first_match([Pattern("path", "prod")], "patch", {"patch": patch})
    assert not first_match([Pattern("path", "prod")], "read_file", {"path": "prod/b.py"})


@pytest.mark.usefixtures("ruled")
def test_a_rule_follows_its_entry_and_ends_with_its_pin(cli, home):
    cli("memory", "replace", "force-push", "No force-push, ever.")
    cli("memory", "pin", "force-push", "--put-back")
    assert "No force-push, ever." in refusal(home, "git push --force")
    change = cli.json("memory", "unpin", "force-push")["change"]
    assert refusal(home, "git push --force") is None
    cli("history", "revert", change)
    assert refusal(home, "git push --force")
    assert cli.json("memory", "pins")["pins"][0]["refused"] == 2


@pytest.mark.usefixtures("ruled")
@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_a_pattern_from_elsewhere_waits_in_the_inbox(cli, home, workspace, verb):
    file = home / pins.read_all(workspace)[0].file
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"commands": ["git push --force", "ls"]}))
    (item,) = (item for item in cli.json("inbox", "list")["items"] if item["kind"] == "rule")
    assert refusal(home, "ls") is None
    cli("inbox", verb, item["id"])
    assert bool(refusal(home, "ls")) == (verb == "approve")
    assert refusal(home, "git push --force")
    assert "rule" not in [item["kind"] for item in cli.json("inbox", "list")["items"]]


def test_the_page_saves_only_the_patterns_that_it_previewed(client, cli, workspace):
    record(workspace, RULE)
    calls = [state_db.terminal(f"git push --force --token {KEY}", ""), state_db.terminal("ls", "")]
    state_db.store(workspace, state_db.Chat("Talk", "cli", calls), "talk", datetime.now(UTC))
    address = f"/memory/memory/entries/{pins.entry_id('memories/MEMORY.md', RULE)}/rule/"
    assert "would refuse everything" in submit(client, client.get(address), "Try", paths="*").text
    assert "cannot hold a secret" in submit(client, client.get(address), "Try", commands=f"x {KEY}").text
    shown = submit(client, client.get(address), "Try", commands="git push --force\r\n")
    assert "refused 1 of" in shown.text
    assert KEY not in shown.text
    again = submit(client, shown, "Save", commands="ls")
    assert pins.read_all(workspace) == []
    submit(client, again, "Save", commands="ls")
    (pin,) = cli.json("memory", "pins")["pins"]
    assert (pin["commands"], pin["waiting"]) == (["ls"], [])


@pytest.mark.usefixtures("ruled")
def test_a_rule_stops_real_hermes_from_writing_a_file(cli, home, tmp_path):
    (home / "config.yaml").unlink()
    files = [tmp_path / "prod" / "app.yaml", tmp_path / "test" / "app.yaml"]
    script = {
        "prompt": "Change the settings.",
        "toolsets": "file",
        "config": {"plugins": {"enabled": ["hermes-web"]}},
        "steps": [{"tool": "write_file", "args": {"path": str(f), "content": "a: 1\n"}} for f in files],
        "answer": "Done.",
    }
    assert RULE in LATEST.turn(home, script)["calls"][0]["result"]
    assert [file.exists() for file in files] == [False, True]
    assert cli.json("memory", "pins")["pins"][0]["refused"] == 1
