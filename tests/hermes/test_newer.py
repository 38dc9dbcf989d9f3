"""Homes in the shapes of Hermes after 0.19, made of rows and files of our own."""

import hashlib
import json
import shlex
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from hermes_web.hermes import config, install, version
from hermes_web.hermes.home import Home, find_home
from hermes_web.hermes.version import Release
from tests.support.cases import write
from tests.support.database import sql

DAY = 86_400


def database(home, schema, *conversations):
    """Each conversation is the days since its start and since its last message, and whether it is pinned."""
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.execute("CREATE TABLE schema_version AS SELECT ? AS version", [schema])
        db.execute("CREATE TABLE sessions (id, source, started_at, ended_at, pinned)")
        db.execute("CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, timestamp)")
        for key, (started, active, pinned) in enumerate(conversations):
            start, end = (time.time() - days * DAY for days in (started, active))
            db.execute("INSERT INTO sessions VALUES (?, 'cli', ?, ?, ?)", [str(key), start, end, pinned])
            db.execute("INSERT INTO messages VALUES (NULL, ?, 'user', 'Hello.', ?)", [str(key), end])


def report(home, hermes_version, schema, defaults):
    status = {"format": 1, "settings": {}, "failures": {}, "defaults": defaults, "schema": schema}
    write(home, "plugins/hermes-web/status.json", json.dumps({**status, "hermes_version": hermes_version}))


def skill(home, folder, **usage):
    name = folder.rpartition("/")[2]
    write(home, f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: Does {name}.\n---\n\nSteps.\n")
    return {name: {"created_by": "agent", **usage}}


def findings(cli):
    return {found["code"]: found for found in cli.json("doctor", "--check", "hermes")["findings"]}


def pruning(cli):
    (setting,) = cli.json("settings", "get", "sessions.auto_prune")["settings"]
    return setting["value"], setting["default"]


@pytest.mark.parametrize(
    ("schema", "release", "prunes"),
    [(16, 19, False), (23, 20, False), (26, 20, False), (28, 22, None), (31, 22, True), (40, 22, None)],
)
def test_defaults_follow_the_shape_and_are_unknown_where_it_is_new(home, cli, schema, release, prunes):
    database(home, schema)
    assert version.detect(Home(home)) == release
    assert pruning(cli) == (prunes, prunes)
    assert ("hermes_defaults_unknown" in findings(cli)) == (prunes is None)


def test_an_update_that_has_only_reached_config_yaml_is_noticed_before_it_can_prune(home, cli):
    database(home, 22, (200, 200, 0))
    write(home, "config.yaml", "_config_version: 55\n")
    assert "unknown whether" in findings(cli)["sessions_auto_prune"]["message"]


def test_what_hermes_reports_beats_our_copy(home, cli):
    database(home, 40)
    report(home, "1.2.0", 40, {"sessions.auto_prune": False, "memory.memory_char_limit": 5000})
    assert pruning(cli) == (False, False)
    assert cli.json("memory", "list")["memory"]["limit"] == 5000
    found = findings(cli)
    assert "Hermes 1.2.0" in found["hermes_release"]["message"]
    assert found.keys() & {"hermes_unchecked", "hermes_checked"} == {"hermes_unchecked"}


@pytest.mark.parametrize(("said", "schema"), [("0.19.0", None), ("0.22.0", 29)])
def test_a_report_from_before_an_upgrade_is_ignored(home, cli, said, schema):
    database(home, 31)
    report(home, said, schema, {"sessions.auto_prune": False})
    assert pruning(cli) == (True, True)


def test_a_checkout_without_a_version_still_reports_its_defaults(home):
    database(home, 40)
    report(home, "0.0.0", 40, {"curator.archive_after_days": 7})
    assert version.identify(Home(home)).version is None
    assert config.read(Home(home)).get("curator.archive_after_days") == 7


def test_an_unknown_switch_is_shown_so_and_can_be_switched_off(home, client):
    database(home, 40)
    assert '<option value="unknown">' in client.get("/settings/").text
    client.post("/settings/", {"sessions.auto_prune": "unknown", "was-sessions.auto_prune": "unknown"})
    assert not (home / "config.yaml").exists()
    client.post("/settings/", {"sessions.auto_prune": "false", "was-sessions.auto_prune": "unknown"})
    assert config.read(Home(home)).written("sessions.auto_prune") is False


def test_a_healthy_home_gets_no_warning_and_the_fork_is_named(home, cli):
    database(home, 31, (5, 5, 0), (200, 200, 1), (200, 3, 0))
    found = findings(cli)
    assert {finding["level"] for finding in found.values()} == {"ok", "info"}
    assert "deletes conversations after 90 days" in found["sessions_auto_prune"]["message"]
    assert "fork" in found["hermes_checked"]["message"]


def test_what_a_future_hermes_adds_is_named_and_is_no_warning(home, cli):
    database(home, 40)
    sql(home, "CREATE TABLE dreams (text)")
    write(home, "pending/memory/ab12.json", json.dumps({"id": "ab12", "payload": {"action": "weave"}}))
    found = findings(cli)
    assert ": dreams." in found["unknown_tables"]["message"]
    assert "pending/memory/ab12.json" in found["unknown_pending"]["message"]
    assert {finding["level"] for finding in found.values()} == {"info"}


def test_pruning_is_announced_and_one_click_prevents_it(home, cli, client):
    database(home, 31, (70, 70, 0), (5, 5, 0))
    assert "1 conversation is that old" in findings(cli)["sessions_auto_prune"]["message"]
    assert "Keep all conversations" in client.get("/?all=1").text
    assert cli.json("doctor", "--check", "hermes", "--fix")["change"] is None
    for _ in range(2):
        client.post("/doctor/accept", {"code": "sessions_auto_prune", "path": "config.yaml"})
    assert pruning(cli) == (False, True)
    assert "sessions_auto_prune" not in findings(cli)
    (warning,) = cli.json("settings", "unset", "sessions.auto_prune")["warnings"]
    assert warning["code"] == "sessions_auto_prune"


@pytest.mark.parametrize(("schema", "warned"), [(22, []), (31, ["skills/used"])])
def test_a_used_skill_is_announced_by_this_hermess_days_and_one_click_pins_it(
    home, cli, client, schema, warned
):
    database(home, schema)
    then = (datetime.now(UTC) - timedelta(days=25)).isoformat()
    records = skill(home, "skills/used", use_count=4, last_used_at=then) | skill(
        home, "skills/idle", created_at=then
    )
    write(home, "skills/.usage.json", json.dumps(records))

    def due():
        found = cli.json("doctor", "--check", "hermes")["findings"]
        return [finding["path"] for finding in found if finding["level"] == "warning"]

    assert due() == warned
    client.post("/doctor/accept", {"code": "used_skill_due", "path": "skills/used"})
    assert due() == []


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize(
    ("schema", "copies", "limit"), [(22, True, 4000), (31, True, 2500), (31, False, 2200)]
)
def test_a_repeated_key_sends_newer_hermes_to_its_last_good_copy(home, cli, start, schema, copies, limit):
    database(home, schema)
    section = "memory:\r\n  memory_char_limit: {}\r\n".format
    write(home, "config.yaml", start + section(3000) + section(4000))
    for name, value in {"good.20260101-000000": 1, "good.20260901-000000": 2500, "setup.20261001": 2}.items():
        if copies:
            write(home, f"backups/config/config.yaml.{name}", section(value))
    (setting,) = cli.json("settings", "get", "memory.memory_char_limit")["settings"]
    assert setting["value"] == limit
    assert ("repeats a key (line 3)" in (setting["locked"] or "")) == (schema == 31)


def test_a_merged_key_that_is_overridden_is_no_repeat(home):
    database(home, 31)
    write(home, "config.yaml", "a: &a {nudge_interval: 1}\nmemory:\n  <<: *a\n  nudge_interval: 2\n")
    assert config.read(Home(home)).get("memory.nudge_interval") == 2


def test_variables_are_filled_in_either_form():
    assert config.expand("${A}/${env:A}/${ env: A }/${env:B}/$A", {"A": "x"}) == "x/x/x//$A"


@pytest.mark.parametrize(
    ("schema", "folder", "listed"), [(31, "brain", 1), (31, "skills/learned", 1), (22, "brain", 0)]
)
def test_skills_in_the_create_dir_are_listed_once(home, cli, schema, folder, listed):
    database(home, schema)
    write(home, "config.yaml", f"skills:\n  create_dir: {folder}\n")
    skill(home, f"{folder}/notes")
    assert len(cli.json("skills", "list")["skills"]) == listed


def test_variables_in_hermes_home_are_expanded(tmp_path):
    environ = {"HERMES_HOME": "$DISK/${WHO}/$UNSET", "DISK": str(tmp_path), "WHO": "me"}
    assert find_home(environ).path == tmp_path / "me/$UNSET"


def program(file, *words):
    write(file.parent, file.name, f'#!/bin/sh\n# It\'s generated.\nexec {shlex.join(map(str, words))} "$@"\n')
    file.chmod(0o755)
    return file


def test_the_python_behind_wrappers_is_the_selected_environments(home, tmp_path):
    checkout, bare = home / "hermes-agent", program(home / "tools/python-3.14/bin/python3")
    (checkout / "hermes_cli").mkdir(parents=True)
    command = program(checkout / ".hermes/bin/hermes", bare, "-I", "-c", "import sys\nprint('x')")
    on_path = program(tmp_path / "bin/hermes", command)
    program(tmp_path / "bin/python3")
    assert install.find_command(Home(home)) == command
    assert install.find_python(Home(home), on_path) == install.Python(bare, checkout)

    folder = home / "installs" / hashlib.sha256(bytes(checkout)).hexdigest()[:16]
    _, selected = (program(folder / f"environments/{name}/bin/python") for name in "ab")
    write(folder, "facts.json", json.dumps({"packages": {"venv": {"environment": str(selected.parents[1])}}}))
    assert install.find_python(Home(home), on_path) == install.Python(selected, checkout)
    assert install.find_python(Home(tmp_path / "other"), on_path) == install.Python(selected, checkout)


def test_a_wrapper_round_a_virtual_environment_leads_into_it(home, tmp_path):
    python = program(tmp_path / "venv/bin/python")
    write(tmp_path, "venv/bin/hermes", f"#!{python}\n")
    wrapper = program(tmp_path / "bin/hermes", tmp_path / "venv/bin/hermes")
    assert install.find_python(Home(home), wrapper) == install.Python(python)
    assert install.find_python(Home(home), program(wrapper, wrapper)) is None


def test_checked_releases_are_told_apart_by_their_numbers():
    for checked in version.CHECKED:
        assert version.Identity(checked.release, checked.schema, checked.config_version).checked == checked
    assert version.Identity(Release.V0_22, 22).checked is None
