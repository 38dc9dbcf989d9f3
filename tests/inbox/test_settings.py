import pytest

from hermes_web.hermes import config
from hermes_web.setup.hermes_settings import SETTINGS
from memory import service

CONFIG = """\
# 我的设置
model:
  api_key: "sk-test-0123456789abcdefghijABCD"   # keep this

memory:
  memory_char_limit: 3000  # raised in May
"""
OTHER_VALUES = {s.key: not s.default if s.is_switch else s.default + 1 for s in SETTINGS}


@pytest.fixture
def file(home):
    (home / "config.yaml").write_bytes(CONFIG.encode())
    return home / "config.yaml"


@pytest.mark.parametrize("saved", [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n")])
def test_a_setting_changes_and_nothing_else_does(cli, file, saved):
    file.write_bytes(saved.encode())
    cli("settings", "set", "memory.memory_char_limit", "４０００")
    assert file.read_bytes() == saved.replace("3000", "4000").encode()
    assert cli("settings", "get", "memory.memory_char_limit").stdout == "4000\n"


def test_an_undo_leaves_api_keys_as_they_are_now(cli, file, workspace):
    change = cli.json("settings", "set", "memory.write_approval", "on")["change"]
    file.write_bytes(file.read_bytes().replace(b"0123456789", b"9876543210"))
    cli("history", "revert", change)
    assert file.read_bytes() == CONFIG.replace("0123456789", "9876543210").encode()
    assert "sk-test" not in workspace.ledger._repo.run("log", "-p", "--all")


def test_hermes_has_our_defaults_and_reads_what_the_form_saves(hermes, client, file, home):
    code = (
        "from hermes_cli.config import DEFAULT_CONFIG, load_config\n"
        "result = [{key: found[key] for key in given} for found in (DEFAULT_CONFIG, load_config())]"
    )
    assert (
        client.post("/settings/", {key: str(value) for key, value in OTHER_VALUES.items()}).status_code == 302
    )
    defaults, loaded = hermes.call(home, code, ["memory", "skills", "sessions"])
    assert {key: config.lookup(loaded, key) for key in OTHER_VALUES} == OTHER_VALUES
    assert [s.key for s in SETTINGS if config.lookup(defaults, s.key) not in (None, s.default)] == []


def test_a_form_left_open_writes_only_what_was_touched(client, file):
    fields = {"memory.memory_char_limit": "2200", "was-memory.memory_char_limit": "2200"}
    client.post("/settings/", fields | {"memory.nudge_interval": "0", "was-memory.nudge_interval": "10"})
    assert file.read_text(encoding="utf-8") == CONFIG + "  nudge_interval: 0\n"


def test_a_refused_form_keeps_what_was_typed(client, file):
    response = client.post("/settings/", {"memory.nudge_interval": "7", "memory.user_char_limit": "lots"})
    assert (response.status_code, file.read_bytes()) == (400, CONFIG.encode())
    assert all(text in response.text for text in ('value="7"', 'value="lots"', "whole number"))


@pytest.mark.parametrize(
    ("key", "value", "code"),
    [
        ("model.api_key", "x", "not_found"),
        ("memory.memory_char_limit", "0", "invalid"),
        ("memory.memory_char_limit", "9" * 5000, "invalid"),
        ("sessions.auto_prune", "maybe", "invalid"),
    ],
    ids=["unknown", "zero", "huge", "word"],
)
def test_a_bad_setting_is_refused(cli, file, key, value, code):
    assert cli.json("settings", "set", key, value, status=1)["error"]["code"] == code
    assert file.read_bytes() == CONFIG.encode()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CONFIG.encode("gbk"), "not UTF-8"),
        (b"memory: [", "not valid YAML"),
        (b"memory:\n  memory_char_limit: ${LIMIT}\n", "variable"),
    ],
)
def test_what_could_not_be_undone_is_left_alone(cli, client, file, data, cause):
    file.write_bytes(data)
    assert cause in cli.json("settings", "set", "memory.memory_char_limit", "5", status=1)["error"]["message"]
    assert cause in client.get("/settings/").text
    assert file.read_bytes() == data


def test_a_key_that_the_administrator_sets_is_refused(cli, file, tmp_path, monkeypatch):
    monkeypatch.setattr(config, "ADMINISTRATOR_CONFIG", tmp_path / "managed.yaml")
    config.ADMINISTRATOR_CONFIG.write_text("memory:\n  nudge_interval: 3\n")
    assert "administrator" in cli("settings", "unset", "memory.nudge_interval", status=1).output


def test_a_limit_below_the_file_warns_and_cuts_nothing(cli, scene):
    (warning,) = cli.json("settings", "set", "memory.memory_char_limit", "10")["warnings"]
    assert (warning["code"], len(scene.entries())) == ("over_limit", 3)


def test_the_doctor_warns_while_pruning_will_cut_links(cli, scene):
    def warnings():
        return [f["message"] for f in cli.json("doctor")["findings"] if f["code"] == "sessions_auto_prune"]

    scene.ledger.run(service.add_entry(scene.workspace, scene.memory, "New."), "agent", "session-1")
    assert warnings() == []
    (told,) = cli.json("settings", "set", "sessions.auto_prune", "true")["warnings"]
    assert warnings() == [told["message"]]
    assert "after 90 days, for good. That will cut the link from 1 entry" in told["message"]
