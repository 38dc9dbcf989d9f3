import json
import stat

import pytest

from hermes_web.app import wiring
from hermes_web.errors import Busy
from hermes_web.hermes.home import Home
from hermes_web.history.ledger import Ledger
from hermes_web.providers import connection, queries
from memory.providers import hindsight
from tests.providers import stand_ins
from tests.providers.homes import activate, mem0_library, plugin, snapshot
from tests.providers.loopback import Loopback, route
from tests.providers.stand_ins import KEY
from tests.support.cases import write
from tests.support.hermes import LATEST

CONFIG = "# Mine\nmodel:\n  default: m  # keep\nmemory:\n  provider: holographic\n"
ENV = b"# caf\xe9\r\nexport OTHER='a b'\r\nMEM0_API_KEY=old\r\nLAST=1"


@pytest.fixture
def server(home):
    (home / "config.yaml").write_text(CONFIG)
    (home / ".env").write_bytes(ENV)
    (home / ".env").chmod(0o644)
    with stand_ins.Mem0Server() as running:
        yield running


def set_up(cli, address, *more, key=KEY, status=0):
    return cli.json(
        "provider", "setup", "mem0", "--address", address, "--key-stdin", *more, stdin=key, status=status
    )


def test_set_up_saves_only_what_it_must_and_hermes_uses_it(cli, home, server):
    answer = set_up(cli, server.url, "--scope", "mei")
    assert (home / "config.yaml").read_text() == CONFIG.replace("holographic", "mem0")
    assert (
        home / ".env"
    ).read_bytes() == b"# caf\xe9\r\nexport OTHER='a b'\r\nLAST=1\r\nMEM0_API_KEY=%s\r\n" % KEY.encode()
    assert {stat.S_IMODE((home / name).stat().st_mode) for name in (".env", "mem0.json")} == {0o600}
    shown = [answer, cli.json("provider", "status"), cli("git", "log", "-p", "--all").stdout]
    assert KEY not in repr(shown)
    (home / ".env").write_bytes((home / ".env").read_bytes().replace(b"\xe9", b"e"))
    plugin(home, "mem0", ("mem0_add", {"content": "Hello"}))
    assert list(server.rows.values()) == [("mei", "Hello")]


def test_a_failed_or_dry_set_up_leaves_every_byte(cli, home, server, closed_address, monkeypatch):
    before = snapshot(home)
    assert "did not accept the key" in set_up(cli, server.url, key="wrong", status=1)["error"]["message"]
    assert "cannot be reached" in set_up(cli, closed_address, status=1)["error"]["message"]
    assert set_up(cli, "ftp://x", status=1)["error"]["code"] == "invalid"
    assert set_up(cli, server.url, key="two words", status=1)["error"]["code"] == "invalid"
    assert set_up(cli, server.url, "--recall", "tools", status=1)["error"]["code"] == "invalid"
    assert set_up(cli, server.url, "--dry-run")["dry_run"]
    assert "needs an API key" in cli("provider", "setup", "supermemory", status=1).stderr
    assert cli.json("provider", "setup", "nothing", status=1)["error"]["code"] == "not_found"

    def busy(*arguments, dry_run=False, **options):
        if not dry_run:
            raise Busy("The last step fails.")
        return run(*arguments, dry_run=True, **options)

    run = Ledger.run
    monkeypatch.setattr(Ledger, "run", busy)
    assert set_up(cli, server.url, status=1)["error"]["code"] == "busy"
    assert snapshot(home) == before


def test_what_hermes_saves_during_the_test_is_kept(cli, home, server):
    def hermes_saves(call):
        (home / "mem0.json").write_text('{"agent_id": "saved meanwhile"}')

    server.fault = hermes_saves
    set_up(cli, server.url)
    assert json.loads((home / "mem0.json").read_text())["agent_id"] == "saved meanwhile"


@pytest.mark.parametrize(
    ("name", "stand_in"), [("mem0", stand_ins.Mem0Server), ("supermemory", stand_ins.Supermemory)]
)
def test_an_own_server_is_refused_for_a_hermes_that_would_still_use_the_cloud(cli, home, name, stand_in):
    with stand_in() as running:
        command = ("provider", "setup", name, "--address", running.url, "--key-stdin")
        (home / "config.yaml").write_text("_config_version: 24\n")
        assert "Hermes 0.15" in cli(*command, stdin=KEY, status=1).stderr
        (home / "config.yaml").write_text("")
        cli(*command, stdin=KEY)
    (home / "config.yaml").write_text(f"_config_version: 24\nmemory:\n  provider: {name}\n")
    assert "provider_bypassed" in {finding["code"] for finding in cli.json("doctor")["findings"]}


def test_turning_off_keeps_the_settings_and_is_undone(cli, home, mem0):
    change = cli.json("provider", "off")["change"]
    assert cli.json("provider", "status") == {"provider": None}
    assert cli.json("provider", "list", status=1)["error"]["code"] == "no_provider"
    assert cli.json("provider", "off")["change"] is None
    cli("history", "revert", change)
    assert cli.json("provider", "status")["reachable"]


@pytest.mark.parametrize(
    "data",
    [b'\xef\xbb\xbf{"host": "x"}', b'{"api_key": "m0-private",}', b"[]", '{"user_id": "茶"}'.encode("gbk")],
)
def test_a_file_that_hermes_would_ignore_is_named_and_never_leads_to_the_cloud(cli, home, mem0, data):
    (home / "mem0.json").write_bytes(data)
    error = cli.json("provider", "list", status=1)["error"]
    assert (error["code"], "mem0.json" in error["message"], "private" in error["message"]) == (
        "unreadable",
        True,
        False,
    )


class Empty(Loopback):
    @route("GET", "/v1/default/banks")
    def banks(self, call):
        return {"banks": []}

    @route("POST", "/v3/workspaces/.*/conclusions/list")
    def conclusions(self, call):
        return {"items": [], "pages": 0, "total": 0}


_AS_HERMES_READS = """
from plugins.memory.hindsight import HindsightMemoryProvider
from plugins.memory.honcho.client import HonchoClientConfig
from plugins.memory.supermemory import _load_supermemory_config, _sanitize_tag
hindsight, honcho = HindsightMemoryProvider(), HonchoClientConfig.from_global_config()
hindsight.initialize("s", platform="cli", agent_identity=given, agent_workspace="hermes")
tag = _load_supermemory_config(os.environ["HERMES_HOME"])["container_tag"]
result = {
    "hindsight": [hindsight._api_url, hindsight._bank_id, hindsight._memory_mode],
    "honcho": [honcho.base_url, f"{honcho.workspace_id}/{honcho.peer_name}", honcho.recall_mode],
    "supermemory": _sanitize_tag(tag.replace("{identity}", given)),
}
"""


def test_hermes_reads_the_address_scope_and_recall_that_we_saved(cli, home):
    with Empty() as server:
        for name, scope in (("hindsight", "garden"), ("honcho", "garden/mei")):
            cli("provider", "setup", name, "--address", server.url, "--scope", scope, "--recall", "tools")
    read = LATEST.call(home, _AS_HERMES_READS, "default")
    assert read["hindsight"] == [server.url, "garden", "tools"]
    assert read["honcho"] == [server.url, "garden/mei", "tools"]


def test_a_profile_has_the_scopes_that_hermes_gives_it(home, tmp_path, closed_address):
    (profile := home / "profiles" / "work-2").mkdir(parents=True)
    hosts = {"hermes": {"workspace": "other"}, "hermes.work-2": {"peerName": "mei", "recallMode": "auto"}}
    (home / "honcho.json").write_text(json.dumps({"baseUrl": closed_address, "hosts": hosts}))
    template = {"mode": "local_external", "api_url": closed_address, "bank_id_template": "h-{user}-{profile}"}
    files = {"hindsight/config.json": template, "supermemory.json": {"container_tag": "me-{identity}"}}
    ours, workspace = {}, wiring.open_workspace(Home(profile), tmp_path / "data")
    for name in ("hindsight", "honcho", "supermemory"):
        activate(profile, name, files=files)
        status = queries.active(workspace)
        ours[name] = status.scope if name == "supermemory" else [status.address, status.scope, status.recall]
    assert ours == LATEST.call(profile, _AS_HERMES_READS, "work-2")


@pytest.fixture
def configured(home, tmp_path):
    """The adapter for a configuration. It is asked nothing."""

    def read(name, env=None, files=None):
        activate(home, name, env, files)
        return connection.configured(wiring.open_workspace(Home(home), tmp_path / "data"))

    return read


@pytest.mark.parametrize(
    ("host", "is_sent"),
    [("127.0.0.1", False), ("192.168.1.9", False), ("100.100.1.9", False), ("honcho.example", True)],
)
def test_honchos_cloud_key_goes_only_where_hermes_sends_it(configured, host, is_sent):
    honcho = configured("honcho", files={"honcho.json": {"baseUrl": f"http://{host}:8000", "apiKey": KEY}})
    assert (KEY in str(honcho.headers())) is is_sent


@pytest.mark.parametrize(
    ("name", "env", "files", "expected"),
    [
        ("openviking", {"OPENVIKING_ENDPOINT": "localhost"}, {}, {"address": "http://localhost:1933"}),
        ("openviking", {"OPENVIKING_ENDPOINT": "::1"}, {}, {"address": "http://[::1]:1933"}),
        ("openviking", {"OPENVIKING_ENDPOINT": "127.0.0.1:7"}, {}, {"address": "http://127.0.0.1:7"}),
        ("honcho", {}, {"honcho.json": {"hosts": None, "observation": None}}, {"scope": "hermes/"}),
        ("honcho", {"HONCHO_ENVIRONMENT": "local"}, {"honcho.json": {"apiKey": KEY}}, {"is_local": False}),
        ("hindsight", {}, {"hindsight/config.json": {"banks": None}}, {"scope": "hermes"}),
        ("hindsight", {}, {"hindsight/config.json": {"memory_mode": "auto"}}, {"recall": "hybrid"}),
        ("supermemory", {}, {"supermemory.json": {"auto_recall": "false"}}, {"recall": "tools"}),
        (
            "mem0",
            {},
            mem0_library({"provider": "pgvector", "config": {"host": "localhost"}}),
            {"address": "localhost", "is_local": True},
        ),
    ],
)
def test_settings_that_hermes_accepts_mean_the_same_here(configured, name, env, files, expected):
    provider = configured(name, env, files)
    assert {key: getattr(provider, key) for key in expected} == expected


def test_choosing_hindsights_cloud_drops_the_address_in_the_environment(
    cli, home, closed_address, monkeypatch
):
    activate(home, "hindsight", {"HINDSIGHT_API_URL": closed_address, "HINDSIGHT_API_KEY": KEY})
    with Empty() as cloud:
        monkeypatch.setattr(hindsight, "_CLOUD", cloud.url)
        cli("provider", "setup", "hindsight", "--mode", "cloud")
        assert cli.json("provider", "status")["address"] == cloud.url


OWN = "https://memory.example"


@pytest.mark.parametrize(
    ("name", "env", "files", "yaml"),
    [
        ("honcho", {}, {"honcho.json": {"hosts": {"hermes": {"baseUrl": OWN}}}}, ""),
        ("honcho", {}, {"honcho.json": {"hosts": {"hermes": {"base_url": OWN}}}}, ""),
        ("honcho", {}, {"honcho.json": {"endpoint": {"baseUrl": f"{OWN}/v3"}}}, ""),
        ("honcho", {"HONCHO_URL": OWN}, {}, ""),
        ("retaindb", {"RETAINDB_API_KEY": KEY}, {}, f"  retaindb: {{base_url: '{OWN}', project: garden}}"),
        ("openviking", {}, {}, f"  openviking: {{endpoint: '{OWN}', user: garden}}"),
    ],
)
def test_an_address_is_read_wherever_a_newer_hermes_reads_it(home, workspace, name, env, files, yaml):
    activate(home, name, env, files)
    (home / "config.yaml").write_text(f"memory:\n  provider: {name}\n{yaml}")
    provider = connection.configured(workspace)
    assert (provider.address, provider.problems()) == (OWN, [])
    assert provider.scope.startswith("garden/") is bool(yaml)


@pytest.mark.parametrize(
    ("name", "line", "files", "setting"),
    [
        ("honcho", "", {"honcho.json": {"endpoint": OWN}}, "endpoint"),
        ("honcho", "", {"honcho.json": {"hosts": {"hermes_work": {"baseUrl": OWN}}}}, "baseUrl"),
        ("honcho", f"HONCHO_URL={OWN}", {"honcho.json": {"baseUrl": "https://api.honcho.dev"}}, "HONCHO_URL"),
        ("hindsight", "", {"hindsight/config.json": {"mode": "self_hosted"}}, "mode"),
        ("hindsight", "", {"hindsight/config.json": {"apiUrl": OWN}}, "apiUrl"),
        ("mem0", f"MEM0_BASE_URL={OWN}", {}, "MEM0_BASE_URL"),
        ("mem0", "MEM0_HOST=${SET_IN_ANOTHER_SHELL}", {}, "MEM0_HOST"),
        ("retaindb", f"RETAINDB_BASE_URL: {OWN}", {}, "RETAINDB_BASE_URL"),
        ("supermemory", "SUPERMEMORY_API_URL=https://supermemory.ai.example", {}, "SUPERMEMORY_API_URL"),
    ],
)
def test_nothing_goes_to_the_cloud_while_a_setting_points_elsewhere(cli, home, name, line, files, setting):
    activate(home, name, files=files)
    (home / ".env").write_text(f"{name.upper()}_API_KEY={KEY}\n{line}\n")
    assert f"the setting {setting} says" in cli("provider", "list", status=1).stderr


def test_the_address_of_a_model_raises_no_doubt(configured):
    env = {"HINDSIGHT_API_KEY": KEY, "HINDSIGHT_API_LLM_BASE_URL": OWN, "HINDSIGHT_API_URL": ""}
    files = {"hindsight/config.json": {"mode": "cloud", "llm_base_url": OWN}}
    assert configured("hindsight", env, files).problems() == []


def test_a_new_address_replaces_each_one_that_would_outrank_it(cli, home):
    config = {"endpoint": {"baseUrl": OWN}, "hosts": {"hermes": {"baseUrl": OWN}}}
    activate(home, "honcho", files={"honcho.json": config})
    with Empty() as server:
        cli("provider", "setup", "honcho", "--address", server.url)
        assert cli.json("provider", "status")["address"] == server.url


def test_a_provider_whose_plugin_is_not_installed_is_not_called_working(cli, home):
    venv = home / "hermes-agent/venv"
    for name in ("bin/hermes", "bin/python", "pyvenv.cfg", "../plugins/memory/retaindb/__init__.py"):
        write(venv, name, "")
    (venv / "bin/hermes").chmod(0o700)
    said = cli("provider", "setup", "holographic")
    assert "hermes plugins install holographic" in said.stdout + said.stderr
    assert "is not installed" in cli("doctor", status=1).stdout
    said = cli("provider", "status")
    assert "is not installed" in said.stdout + said.stderr
    write(home, "plugins/holographic/__init__.py", "")
    said = cli("provider", "status")
    assert "is not installed" not in said.stdout + said.stderr
