import shutil
from urllib.error import HTTPError

import pytest

from hermes_web.setup import autostart
from tests.support.forms import submit
from tests.support.fronts import eventually
from tests.support.traces import write_memory

SKILL = "---\nname: a\ndescription: Prune the apples.\n---\nCut.\n"


@pytest.fixture(autouse=True)
def _scratch_services(tmp_path, monkeypatch):
    """No service file of this user is looked at, and no service manager is spoken to."""
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user/.config"))
    monkeypatch.setattr(autostart, "_run", lambda *command: ("", ""))


@pytest.fixture
def lived_in(workspace):
    home = workspace.home.path
    (home / "skills/a").mkdir(parents=True)
    (home / "skills/a/SKILL.md").write_text(SKILL)
    (home / "config.yaml").write_text("# Mine.\nmemory:\n  memory_char_limit: 3000\n")
    (home / ".env").write_text("A=1\n")
    write_memory(workspace, "Likes tea.")
    return workspace


def contents(folder):
    return {
        file.relative_to(folder): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file() and file.suffix != ".lock"
    }


def test_erase_removes_all_of_ours_and_nothing_of_hermes(lived_in, cli, tmp_path):
    home = lived_in.home.path
    before = contents(home)
    for command in (["plugin", "install"], ["autostart", "install"], ["memory", "pin", "tea"]):
        cli(*command)
    (home / "hermes-web-spool").mkdir(exist_ok=True)
    everything = contents(tmp_path)

    assert cli.json("erase", status=1)["error"]["code"] == "not_confirmed"
    cli("erase", "--dry-run")
    assert contents(tmp_path) == everything
    answer = cli.json("erase", "--yes")

    assert [item["part"] for item in answer["removed"]] == ["autostart", "plugin", "spool", "notes", "data"]
    assert contents(home) == before
    assert contents(tmp_path / "user") == {}
    assert cli.json("erase")["removed"] == []
    assert list((tmp_path / "data").iterdir()) == []


def test_a_clone_of_this_project_in_the_home_is_not_erased(lived_in, cli):
    clone = lived_in.home.path / "hermes-web"
    (clone / "docs").mkdir(parents=True)
    for name in ("pyproject.toml", "docs/mine.md"):
        (clone / name).write_text("Mine.")
    before = contents(clone)
    cli("memory", "pin", "tea")

    cli("erase", "--yes")

    assert contents(clone) == before


def test_a_damaged_history_is_erased_and_another_homes_is_kept(lived_in, cli, tmp_path):
    (tmp_path / "other/memories").mkdir(parents=True)
    cli("--home", tmp_path / "other", "memory", "add", "Stays.")
    cli("plugin", "install")
    (lived_in.ledger.path / "refs/heads/main").write_text("broken")

    cli("erase", "--yes")

    assert [folder.name.partition("-")[0] for folder in (tmp_path / "data").iterdir()] == ["other"]
    assert not (lived_in.home.path / "plugins/hermes-web").exists()


def test_a_running_server_stops_recording_until_a_command_starts_a_new_history(
    lived_in, cli, serve, tmp_path
):
    server = serve()
    cli("erase", "--yes")
    (lived_in.home.memories / "MEMORY.md").write_text("Likes coffee.")
    for path in ("/", "/api/memory", "/secrets/", "/pulse"):
        with pytest.raises(HTTPError, match="410"):
            server.get(path)
    assert list((tmp_path / "data").iterdir()) == []

    assert len(cli.json("history", "list")["changes"]) == 1
    (lived_in.home.memories / "MEMORY.md").write_text("Likes cocoa.")
    eventually(lambda: len(lived_in.log.changes()) == 2)


def test_a_home_that_is_gone_is_pointed_out_and_comes_back_whole(lived_in, cli, tmp_path):
    home = lived_in.home.path
    shutil.rmtree(home / "skills")
    lived_in.ledger.catch_up()  # As a watcher would, half way through the deletion.
    shutil.rmtree(home)
    (tmp_path / "other/memories").mkdir(parents=True)

    said = cli.json("memory", "list", status=1)["error"]["message"]
    assert "hermes-web recover" in said
    assert "hermes-web erase" in said
    findings = cli.json("--home", tmp_path / "other", "doctor", "--check", "history")["findings"]
    [advice] = [finding["message"] for finding in findings if finding["code"] == "home_gone"]
    assert f"--home {home} " in advice
    assert str(tmp_path / "other") not in advice
    cli("recover", "--dry-run")
    assert not home.exists()
    cli("recover")

    assert (home / "skills/a/SKILL.md").read_text() == SKILL
    assert cli.json("memory", "list")["memory"]["limit"] == 3000
    assert (home / "memories/MEMORY.md").read_text() == "Likes tea."
    assert cli.json("recover", status=1)["error"]["code"] == "conflict"


def test_the_page_of_a_home_that_is_gone_offers_both_ways(lived_in, client):
    shutil.rmtree(lived_in.home.path)
    page = client.get("/").text
    assert "Bring back memory and skills" in page
    assert "Erase hermes-web’s copy" in page

    assert client.post("/settings/erase/").status_code == 200
    assert lived_in.folder.exists()
    assert "Erased" in submit(client, client.get("/settings/erase/"), "Erase", confirmed="on").text
    assert client.get("/history/").status_code == 410
    assert not lived_in.folder.exists()
    assert not lived_in.home.path.exists()


def test_the_button_brings_the_home_back(lived_in, client):
    shutil.rmtree(lived_in.home.path)
    assert "Likes tea." in client.post("/settings/erase/recover", follow=True).text
