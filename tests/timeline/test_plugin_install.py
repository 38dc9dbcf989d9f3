"""Installing the plugin and the login service. `systemctl` and `launchctl` are scripts that take notes."""

import plistlib
import shlex
import subprocess

import pytest

from hermes_web.app import wiring
from hermes_web.errors import Unavailable
from hermes_web.hermes.home import Home
from hermes_web.setup import autostart

MODEL = "# mine\nmodel:\n  api_key: sk-not-a-real-key-0123456789  # keep\n"


@pytest.mark.parametrize(
    "text",
    [
        MODEL,
        f"{MODEL}plugins:\n  enabled: []\n",
        f"plugins:\n  enabled:\n    - other  # why\n{MODEL}",
        MODEL.replace("\n", "\r\n"),
    ],
)
def test_the_plugin_installs_and_uninstalls_without_a_trace(cli, home, text):
    (home / "config.yaml").write_bytes(text.encode())
    cli("plugin", "install", "--dry-run")
    assert not (home / "plugins").exists()
    answer = cli.json("plugin", "install")
    assert (answer["installed"], answer["enabled"], answer["current"]) == (True, True, True)
    assert cli.json("plugin", "install")["change"] is None
    assert not cli.json("plugin", "uninstall")["installed"]
    assert (home / "config.yaml").read_bytes() == text.encode()
    assert sorted(path.name for path in home.iterdir()) == ["config.yaml", "memories"]


def test_installing_again_enables_and_updates_the_plugin(cli, home):
    cli("plugin", "install")
    (home / "config.yaml").write_text("plugins:\n  disabled: [hermes-web]\n", encoding="utf-8")
    (home / "plugins/hermes-web/pins.py").write_text("", encoding="utf-8")
    assert [cli.json("plugin", "status")[key] for key in ("enabled", "current")] == [False, False]
    cli("plugin", "install")
    assert "installed and enabled" in cli("plugin", "status").output


def test_every_page_offers_to_update_an_outdated_plugin(cli, client, home):
    cli("plugin", "install")
    assert "Update the plugin" not in client.get("/memory/").text
    for name in ("witness.py", "calls.py"):
        (home / "plugins/hermes-web" / name).write_text("# An earlier release's.", encoding="utf-8")
    assert "out of date" in cli("plugin", "status").output
    assert "Update the plugin" in client.get("/memory/").text
    page = client.post("/settings/recording/plugin", {"install": ""}, follow=True).text
    assert ("Update the plugin" in page, "Restart Hermes" in page) == (False, True)
    assert not (home / "plugins/hermes-web/calls.py").exists()


@pytest.mark.parametrize(
    "text", ["plugins: [", "plugins:\n  enabled: other\n", "plugins:\n  enabled: [{a: 1}]\n"]
)
def test_a_config_that_cannot_be_edited_safely_is_left_alone(cli, home, text):
    (home / "config.yaml").write_text(text, encoding="utf-8")
    assert "config.yaml" in cli.json("plugin", "install", status=1)["error"]["message"]
    assert ((home / "config.yaml").read_text(encoding="utf-8"), (home / "plugins").exists()) == (text, False)


def test_the_service_is_written_started_and_removed(cli, managers, workspace):
    file = autostart.manager(workspace).file
    cli("autostart", "install", "--dry-run")
    assert not file.exists()
    assert cli.json("autostart", "install")["path"] == str(file)
    assert (file.exists(), cli.json("autostart", "status")["installed"]) == (True, True)
    assert file.stem in managers.read_text(encoding="utf-8")
    cli("autostart", "uninstall")
    assert (file.exists(), cli.json("autostart", "status")["installed"]) == (False, False)


def test_a_service_that_will_not_start_says_why(cli, managers):
    managers.with_name("failing").touch()
    answer = cli.json("autostart", "install")
    assert (answer["installed"], answer["running"], "No bus" in answer["message"]) == (True, False, True)


def test_the_units_command_records_this_home_whatever_it_is_called(managers, tmp_path):
    home = tmp_path / '记 "100%" $HOME'
    home.mkdir()
    workspace = wiring.open_workspace(Home(home), tmp_path / "data")
    line = next(x for x in autostart.Systemd(workspace).content().decode().splitlines() if "ExecStart" in x)
    command = shlex.split(line.partition("=")[2].replace("%%", "%").replace("$$", "$"))
    assert command == plistlib.loads(autostart.Launchd(workspace).content())["ProgramArguments"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", cwd=tmp_path) as recorder:
        first = recorder.stdout.readline()
        recorder.terminate()
    assert first.startswith(f"Recording changes to {home} ")


def test_launchd_is_told_to_load_and_unload_the_agent(managers, workspace):
    service = autostart.manager(workspace, "darwin")
    autostart.install(service)
    assert service.file.parent.name == "LaunchAgents"
    autostart.uninstall(service)
    verbs = [line.split()[0] for line in managers.read_text(encoding="utf-8").splitlines()]
    assert (verbs, service.file.exists()) == (["bootout", "bootstrap", "bootout"], False)


def test_windows_is_told_what_to_do_instead(workspace):
    with pytest.raises(Unavailable, match="scheduled task"):
        autostart.manager(workspace, "win32")
