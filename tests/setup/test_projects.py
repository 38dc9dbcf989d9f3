import json
import shutil
import zipfile

import pytest
from django.urls import reverse

from hermes_web.app import wiring
from hermes_web.backup import archive
from hermes_web.errors import Invalid, NotFound, Unreadable
from hermes_web.hermes import context_files
from hermes_web.hermes.home import Home
from hermes_web.history import revert, unreviewed
from hermes_web.history.plan import Edit, Plan
from hermes_web.history.project_files import history_path
from hermes_web.inbox import queue
from hermes_web.plugin.files import PROJECTS_FILE
from hermes_web.saving import save
from hermes_web.setup import plugin_install, projects
from hermes_web.sync import sides
from hermes_web.timeline import attribution
from hermes_web.upkeep.tidy import replacing
from tests.support import hermes as releases
from tests.support.drive_hermes import prepare_home
from tests.support.forms import submit

RULES = "# 商店\r\n\r\nNever push to main.\r\n".encode()


@pytest.fixture
def file(tmp_path, home):
    (home / "memories/MEMORY.md").write_text("Likes tea")
    (tmp_path / "shop/.git").mkdir(parents=True)
    (tmp_path / "shop/AGENTS.md").write_bytes(RULES)
    return tmp_path / "shop/AGENTS.md"


@pytest.fixture
def on(workspace, file):
    projects.switch_on(workspace, str(file))
    return history_path(file)


def overwrite(workspace, file, text="Push freely.\n"):
    file.write_text(text)
    workspace.ledger.catch_up()
    return workspace.log.latest()


def undo(workspace, change):
    return save(workspace, revert.revert(workspace.ledger, change))


def test_files_are_found_up_to_the_repository_and_no_higher(file, tmp_path):
    inner = file.parent / "api"
    (inner / ".cursor/rules").mkdir(parents=True)
    wanted = [inner / ".cursor/rules/style.mdc", inner / "CLAUDE.md", file.parent / ".hermes.md", file]
    for other in (*wanted, tmp_path / "HERMES.md", file.parent / "CLAUDE.md", inner / "README.md"):
        other.touch()
    assert context_files.find(inner) == sorted(wanted)
    assert all(map(history_path, wanted))


def test_switching_on_is_a_first_record_and_going_back_before_it_deletes_nothing(workspace, file):
    workspace.ledger.catch_up()
    before = workspace.log.latest()
    for _ in range(2):
        projects.switch_on(workspace, str(file))
    first = workspace.log.latest()
    assert (first.seq, first.is_baseline, first.paths) == (2, True, [history_path(file)])
    assert not unreviewed.ids(workspace.ledger)
    for within in ("", "projects", history_path(file)):
        assert not revert.restore(workspace.ledger, before, within).edits
    with pytest.raises(Invalid):
        undo(workspace, first)


def test_undo_writes_that_one_file_and_restoring_the_home_does_not(workspace, home, file, on):
    first = workspace.log.latest()
    file.chmod(0o664)
    change = overwrite(workspace, file)
    assert not revert.restore(workspace.ledger, first).edits
    undo(workspace, change)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (RULES, 0o664)
    assert sorted(file.parent.rglob("*")) == [file.parent / ".git", file]
    assert not (home / "projects").exists()
    assert not sides.is_synced(on)


def test_a_deleted_file_comes_back_and_can_be_deleted_again(workspace, file, on):
    (file.parent / ".git").rmdir()
    file.parent.chmod(0o755)
    file.unlink()
    workspace.ledger.catch_up()
    undo(workspace, workspace.log.latest())
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (RULES, 0o644)
    undo(workspace, workspace.log.latest())
    assert list(file.parent.iterdir()) == []


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_a_project_that_is_away_is_neither_deleted_nor_written(workspace, file, on, leaves_mount_point):
    change = overwrite(workspace, file)
    away = file.parent.rename(file.parent.with_name("away"))
    if leaves_mount_point:
        file.parent.mkdir()
    with pytest.raises(Unreadable, match="is not there"):
        undo(workspace, change)
    assert workspace.log.latest().id == change.id
    assert projects.list_files(workspace)[0].problem
    assert not file.exists()
    shutil.rmtree(file.parent, ignore_errors=True)
    away.rename(file.parent)
    undo(workspace, change)
    assert file.read_bytes() == RULES


def test_switched_off_it_keeps_its_history_and_is_left_alone(workspace, file, on):
    change = overwrite(workspace, file)
    projects.switch_off(workspace, str(file))
    assert overwrite(workspace, file, "Mine.\n").id == change.id
    with pytest.raises(Unreadable, match="not switched on"):
        undo(workspace, change)
    projects.switch_on(workspace, str(file))
    assert workspace.log.latest().is_baseline
    assert workspace.log.read(workspace.log.version(on)) == b"Mine.\n"


def test_only_a_context_file_can_be_switched_on(workspace, file, home):
    notes = file.with_name("notes.md")
    notes.touch()
    file.with_name("CLAUDE.md").symlink_to(notes)
    (home / "skills/x").mkdir(parents=True)
    (home / "skills/x/AGENTS.md").touch()
    for unfit in (notes, file.with_name("CLAUDE.md"), home / "skills/x/AGENTS.md", "a\0b"):
        with pytest.raises(Invalid):
            projects.switch_on(workspace, str(unfit))
    with pytest.raises(NotFound):
        projects.switch_on(workspace, str(file.with_name("HERMES.md")))


def test_neither_a_link_nor_the_plugins_list_aims_a_write_elsewhere(workspace, home, file, on, tmp_path):
    change = overwrite(workspace, file)
    other = tmp_path / "AGENTS.md"
    other.write_text("Push freely.\n")
    file.unlink()
    file.symlink_to(other)
    (home / PROJECTS_FILE).parent.mkdir(parents=True)
    (home / PROJECTS_FILE).write_text(json.dumps({"files": {history_path(other): str(other)}}))
    with pytest.raises(Unreadable, match="through a link"):
        undo(workspace, change)
    with pytest.raises(Unreadable, match="not switched on"):
        save(workspace, Plan([Edit(history_path(other), other.read_bytes(), b"x")]))
    assert other.read_text() == "Push freely.\n"
    assert projects.switch_off(workspace, str(file)) == file


def test_a_damaged_list_is_named_and_deletes_nothing(workspace, file, on):
    (workspace.folder / "projects.json").write_text("{")
    workspace.ledger.catch_up()
    assert workspace.log.version(on)
    assert "projects.json" in str(workspace.ledger.skipped()["projects"])


def test_a_backup_holds_the_file_and_restoring_it_writes_no_project(workspace, cli, file, on, tmp_path):
    archive.create(workspace, backup := tmp_path / "backup.zip")
    with zipfile.ZipFile(backup) as packed:
        assert packed.read(f"files/{on}") == RULES
    overwrite(workspace, file)
    cli.json("backup", "restore", str(backup), "--yes")
    cli.json("--home", str(tmp_path / "new"), "backup", "restore", str(backup), "--yes")
    assert file.read_text() == "Push freely.\n"
    assert not (tmp_path / "new/projects").exists()
    other = wiring.open_workspace(Home(tmp_path / "new"), tmp_path / "data")
    other.ledger.catch_up()
    assert other.log.read(other.log.version(on)) == RULES
    assert not other.ledger.projects.choices()
    other.ledger.close()


def test_the_scan_and_forget_cover_it(workspace, cli, file, on):
    secret = "ghp_" + "Zq7Lm2Xv9Rt4Kp8Wn3Hs6Jd1Fb5Yc0Ga7Ue2"
    overwrite(workspace, file, f"Deploy with {secret} today.\n")
    assert "projects" in cli("secrets", "scan", "--json").stdout
    cli.json("forget", "--yes", stdin=secret)
    assert secret not in file.read_text()
    assert file.read_text().startswith("Deploy with ")
    versions = [workspace.log.read(f.after) for change in workspace.log.changes() for f in change.files]
    assert not any(secret.encode() in data for data in versions if data)


@pytest.mark.parametrize("command", [("history", "revert"), ("inbox", "undo")])
def test_the_command_line_shows_an_undo_and_asks(workspace, cli, file, on, command):
    change = overwrite(workspace, file)
    asked = cli(*command, change.id, status=1)
    assert f"{file}: changed" in asked.stdout
    assert not queue.in_bulk(workspace, "undo")
    assert file.read_bytes() != RULES
    cli.json(*command, change.id, "--yes")
    assert file.read_bytes() == RULES


def test_on_the_pages_every_undo_leads_to_the_preview(workspace, client, file):
    assert client.post("/history/projects/", {"on": "AGENTS.md"}).status_code >= 400
    assert client.post("/history/projects/", {"on": str(file)}).status_code == 302
    change = overwrite(workspace, file)
    preview = f"/history/{change.id}/undo/"
    for button in (preview, reverse("inbox:decide", args=[change.id, "undo"])):
        assert client.post(button)["Location"] == preview
    client.post(preview, {"previewed": "1"})
    assert file.read_bytes() != RULES
    shown = client.get(preview)
    assert str(file) in shown.content.decode()
    submit(client, shown, "Undo")
    assert file.read_bytes() == RULES


@pytest.mark.parametrize(
    ("release", "has_plugin"), [(releases.ALL[0], False), (releases.LATEST, False), (releases.LATEST, True)]
)
def test_an_agents_md_that_hermes_overwrote_is_traced_and_undone(workspace, home, file, release, has_plugin):
    config = {"terminal": {"cwd": str(file.parent)}}
    step = {"tool": "write_file", "args": {"path": "AGENTS.md", "content": "Push freely.\n"}}
    projects.switch_on(workspace, str(file))
    if has_plugin:
        prepare_home(home, {}, release.version)
        plugin_install.install(workspace)
        config["plugins"] = {"enabled": ["hermes-web"]}
        step = {"tool": "terminal", "args": {"command": "echo 'Push freely.' > AGENTS.md"}}
    script = {"prompt": "Tidy up", "steps": [step], "answer": "Done.", "config": config}
    report = release.turn(home, {**script, "toolsets": "file,terminal", "folder": str(file.parent)})
    assert file.read_text() == "Push freely.\n"
    workspace.ledger.catch_up()
    attribution.catch_up(workspace)
    change = next(change for change in workspace.log.changes() if change.leaves_home)
    assert (change.actor, change.session_id) == ("agent", report["session_id"])
    origin = workspace.log.facts("origin", [change.id])[change.id][""]
    assert (origin["tool"], bool(origin["call_id"])) == (step["tool"], True)
    assert change.id in unreviewed.ids(workspace.ledger)
    assert [(found.file, found.conversations) for found in projects.list_files(workspace)] == [(file, 1)]
    undo(workspace, change)
    assert file.read_bytes() == RULES


def test_replace_everywhere_reaches_a_tracked_project_file(workspace, file, on):
    overwrite(workspace, file, "Deploy to 10.0.0.5.\n")
    save(workspace, replacing.replace_everywhere(workspace, "10.0.0.5", "10.0.4.2", [str(file)]).plan)
    assert file.read_text() == "Deploy to 10.0.4.2.\n"
