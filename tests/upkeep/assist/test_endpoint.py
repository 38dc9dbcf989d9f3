"""Addresses here are only resolved. No test calls any but its own server."""

import pytest

from hermes_web.llm import endpoint
from hermes_web.llm.endpoint import NoEndpoint
from tests.support.cases import write
from tests.support.forms import submit
from tests.support.hermes import LATEST
from tests.support.homes import every_object, record
from tests.upkeep.assist.scripted import MODEL_KEY, raw

URL = "http://127.0.0.1:9/v1"
DOTENV = "OPENAI_API_KEY=openai-key\nOPENROUTER_API_KEY=router-key\nexport MINE='my-own-key' # ours\n"
HOMES = {
    "custom": (
        f"model: {{provider: custom, default: m, base_url: '{URL}/', api_key: inline-key}}",
        "inline-key",
    ),
    "no-vendor-key": (f"model: {{provider: custom, default: m, base_url: '{URL}'}}", ""),
    "alias": (
        f"model: {{provider: ollama, model: m, base_url: '{URL}', api_key: '${{MINE}}'}}",
        "my-own-key",
    ),
    "listed": (
        "model: {provider: 'custom:my-box', default: m}\n"
        f"custom_providers: [{{name: My Box, base_url: '{URL}', key_env: MINE}}]",
        "my-own-key",
    ),
    "keyed": (
        f"model: {{provider: box, default: m}}\nproviders: {{box: {{api: '{URL}', api_key: box-key}}}}",
        "box-key",
    ),
}
_RESOLVE = """
from hermes_cli.env_loader import load_hermes_dotenv
load_hermes_dotenv()
from hermes_cli.runtime_provider import resolve_runtime_provider
found = resolve_runtime_provider()
result = [found["base_url"], found["api_key"].replace("no-key-required", "")]
"""


@pytest.mark.parametrize("name", HOMES)
def test_the_homes_endpoint_is_the_one_that_hermes_resolves(workspace, home, name):
    config, key = HOMES[name]
    write(home, "config.yaml", config)
    write(home, ".env", DOTENV)
    assert endpoint.read_home_endpoint(workspace.home) == (URL, "m", key)
    assert LATEST.call(home, _RESOLVE) == [URL, key]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_dotenv_saved_on_windows_gives_the_same_key(workspace, home, encoding):
    write(home, "config.yaml", HOMES["alias"][0])
    (home / ".env").write_bytes(DOTENV.replace("\n", "\r\n").encode(encoding))
    assert endpoint.read_home_endpoint(workspace.home) == (URL, "m", "my-own-key")


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("", "name no model"),
        ("model: some/model", "name no model"),
        ("model: {provider: auto, default: m}", "name no model"),
        (f"model: {{provider: nous, default: m, base_url: '{URL}'}}", "can sign in"),
        ("model: {provider: deepseek, default: m}", "plugin install"),
        ("model: {provider: custom, default: m, base_url: 'http://127.0.0.1:9/anthropic'}", "protocol"),
        ("model: {provider: custom, default: m, base_url: 'http://me:hunter2@127.0.0.1:9'}", "password"),
        ("model: [", "not valid YAML"),
    ],
)
def test_no_endpoint_is_guessed(workspace, home, config, words):
    write(home, "config.yaml", config)
    write(home, ".env", DOTENV)
    with pytest.raises(NoEndpoint, match=words) as raised:
        endpoint.read_home_endpoint(workspace.home)
    assert "hunter2" not in str(raised.value)


def test_our_endpoint_wins_and_its_key_is_in_one_private_file(cli, workspace, home, server, tmp_path):
    write(home, "config.yaml", HOMES["custom"][0])
    record(workspace, "A fact.")
    said = cli(
        "endpoint", "set", server.url, "--model", "mine", "--key-stdin", stdin=f"{MODEL_KEY}\r\n"
    ).output
    server.says({"ready": "yes"})
    said += cli("endpoint", "test").output + cli("endpoint", "status", "--json").output
    cli("backup", "create", tmp_path / "backup.zip")
    assert (server.requests[0]["model"], server.requests[0]["key"]) == ("mine", f"Bearer {MODEL_KEY}")
    assert server.url in said
    assert MODEL_KEY not in said
    assert MODEL_KEY.encode() not in every_object(workspace)
    (file,) = (f for f in tmp_path.rglob("*") if f.is_file() and MODEL_KEY.encode() in f.read_bytes())
    assert (file, file.stat().st_mode & 0o777) == (workspace.folder / "endpoint.json", 0o600)
    assert cli.json("endpoint", "reset")["endpoint"]["url"] == URL
    assert not file.exists()


def test_a_key_does_not_follow_the_address_to_another_server(cli, model):
    assert cli.json("endpoint", "set", f"{model.url}/chat/completions", "--budget", 5000)["endpoint"][
        "has_key"
    ]
    moved = cli.json("endpoint", "set", URL)
    assert (moved["endpoint"]["has_key"], moved["budget"]) == (False, 5000)


@pytest.mark.parametrize(
    "arguments",
    [
        ["localhost:8080"],
        ["file:///tmp/x"],
        ["http://127.0.0.1:99999"],
        [f"{URL}?key=x"],
        ["--timeout", 0],
        ["--model", " "],
    ],
)
def test_a_bad_setting_is_refused_and_the_old_one_stays(cli, model, arguments):
    before = cli.json("endpoint", "status")
    assert cli.json("endpoint", "set", *arguments, status=1)["error"]["code"] == "invalid"
    assert cli.json("endpoint", "status") == before


def test_damaged_settings_do_not_fall_back_on_the_homes_endpoint(cli, workspace, home, server):
    write(home, "config.yaml", f"model: {{provider: custom, default: m, base_url: '{server.url}'}}")
    (workspace.folder / "endpoint.json").write_text('{"format": 1, "url": 5}')
    assert cli.json("endpoint", "test", status=1)["error"]["code"] == "unreadable"
    assert server.requests == []


def test_the_settings_page_never_shows_the_key(client, server):
    form = {"url": server.url, "model": "m", "key": MODEL_KEY, "timeout": 9, "budget": 9000, "threshold": 50}
    refused = client.post("/settings/model/", form | {"timeout": "soon"})
    saved = client.post("/settings/model/", form, follow=True)
    client.post("/settings/model/", form | {"key": ""})
    assert (refused.status_code, server.requests) == (400, [])
    server.says(raw(500, {"error": {"message": f"Sick of {MODEL_KEY}"}}))
    tried = submit(client, saved, "Send a test question", follow=True)
    assert server.requests[0]["key"] == f"Bearer {MODEL_KEY}"
    assert "Sick of" in tried.text
    assert all(server.url in page.text and MODEL_KEY not in page.text for page in (refused, saved, tried))


@pytest.mark.parametrize("setting", ["key_env: MINE", "api_key: '${env:MINE}'"])
def test_a_key_can_be_named_by_its_variable(workspace, home, setting):
    write(home, "config.yaml", f"model: {{provider: custom, default: m, base_url: '{URL}', {setting}}}")
    write(home, ".env", DOTENV)
    assert endpoint.read_home_endpoint(workspace.home) == (URL, "m", "my-own-key")


def test_a_named_key_does_not_follow_to_another_address(workspace, home):
    write(home, "config.yaml", f"model: {{provider: custom, default: m, base_url: '{URL}', key_env: MINE}}")
    write(home, ".env", f"{DOTENV}CUSTOM_BASE_URL=http://127.0.0.1:7/v1")
    assert endpoint.read_home_endpoint(workspace.home) == ("http://127.0.0.1:7/v1", "m", "")
