"""Plant secrets of each kind, then walk every route, command and MCP tool. A new one needs no listing."""

import json
import re
import socket
from html import unescape
from urllib.parse import quote

import click
import pytest
from click.testing import CliRunner
from django.urls import get_resolver

from hermes_web.app import wiring
from hermes_web.cli.root import root
from hermes_web.demo import build
from hermes_web.mcp import server
from scripts import reference
from tests.mcp.client import connect
from tests.pages.test_every_page import plant
from tests.support import database
from tests.support.cases import write
from tests.support.crawl import crawl
from tests.support.fronts import client_for
from tests.support.homes import KEY

SECRETS = {
    "shape": KEY,
    "prose": "Tuanzi@7391",
    ".env": "3f9a1c7e5b2d" + "48f6a0c9e1b7d3f5",
    "auth.json": "Vq8Lm2Zx" + "7Rt4Np9Kc3",
    "config.yaml": "Hw5Jd8Ys" + "2Gb6Fe1Ua4",
    "conversation": "Gr33n/Pear&Tree",
    "transcript": "Qu1nce" + "Jam4Toast",
}
BARE = list(SECRETS.values())[2:]
TEXT = (
    f"planted {KEY} {' '.join(BARE)} {quote(SECRETS['conversation'], safe='')} NAS 登录：admin / Tuanzi@7391"
)
# What the docs call raw.
RAW_ROUTES = {"api/memory"}
RAW_COMMANDS = {"memory list --json", "memory prompt", "memory prompt --json"}
NEVER_END_OR_ARE_RAW = {"serve", "demo", "watch", "mcp", "git", "model install"}
ARGUMENTS = {"skill": "planted", "name": "planted", "session_id": "planted", "match": "reworded"}


def no_network(*_arguments, **_options):
    raise OSError("This test has no network.")


@pytest.fixture
def planted(tmp_path, monkeypatch):
    workspace = wiring.open_workspace(*build.build(tmp_path, wiring.open_workspace))
    home = workspace.home.path
    write(home, ".env", f"MAPS_KEY={SECRETS['.env']}\n")
    write(home, "auth.json", json.dumps({"providers": {"nous": {"refresh_token": SECRETS["auth.json"]}}}))
    with workspace.home.config.open("a", encoding="utf-8") as config:
        config.write(f"\nmcp_servers:\n  maps:\n    env:\n      MAPS_TOKEN: {SECRETS['config.yaml']}\n")
    database.add(home, "elsewhere", f"The password is {SECRETS['conversation']}")
    write(home, "sessions/old.jsonl", json.dumps({"content": f"redis-cli -a {SECRETS['transcript']}"}))
    plant(workspace, TEXT, "planted")
    monkeypatch.setenv("HERMES_HOME", str(home))
    monkeypatch.setenv("HERMES_WEB_DATA", str(workspace.folder.parent))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    yield workspace
    workspace.ledger.close()


def leaked(text):
    """Either end of a value counts, since a cut may leave only that."""
    return [kind for kind, value in SECRETS.items() if value[3:11] in text or value[-8:] in text]


def routes():
    for area in get_resolver().url_patterns:
        yield from (str(route.pattern) for route in getattr(area, "url_patterns", [area]))


def test_no_page_or_json_route_shows_a_secret(planted):
    leaks, masked = {}, set()
    with client_for(planted) as client:
        plain = [f"/{route}" for route in routes() if "<" not in route]
        searches = [f"{path}?q={word}" for path in plain for word in ("planted", "7Rt4") if "search" in path]
        for route, address, response in crawl(client, [*plain, *searches, "/sessions/?q=planted"], 1):
            is_export = "attachment" in response.get("Content-Disposition", "")
            is_raw = is_export and route.startswith(("skills", "sessions")) and "redact" not in address
            if "reveal=1" in address or route in RAW_ROUTES or is_raw:
                continue
            body = b"".join(response.streaming_content) if response.streaming else response.content
            # An editor holds the real text.
            text = unescape(re.sub("(?s)<textarea.*?</textarea>|</?mark>", "", body.decode(errors="replace")))
            if found := leaked(text):
                leaks[address] = found
            if "••••" in text:
                masked.add(route.partition("/")[0])
    assert leaks == {}
    assert masked >= {"inbox", "memory", "sessions", "skills", "history", "search", "snapshot", "api"}


def test_no_command_prints_a_secret(planted):
    leaks, masked = {}, set()
    given = {**ARGUMENTS, "change": planted.log.latest().id, "change_id": planted.log.latest().id}
    for name, command in reference.commands():
        if name in NEVER_END_OR_ARE_RAW:
            continue
        options = {parameter.name for parameter in command.params}
        needed = [p for p in command.params if isinstance(p, click.Argument) and p.required]
        words = [*name.split(), *(given.get(argument.name, "planted") for argument in needed)]
        words += ["--dry-run"] * ("dry_run" in options) + ["--redact"] * ("redact" in options)
        for flags in ([], ["--json"]):
            printed = CliRunner().invoke(root, [*words, *flags], catch_exceptions=False).output
            if (label := " ".join([name, *flags])) not in RAW_COMMANDS and (found := leaked(printed)):
                leaks[label] = found
            if "••••" in printed:
                masked.add(name)
    assert leaks == {}
    assert masked >= {"memory list", "search", "snapshot", "sessions export", "skills show", "note list"}


def test_no_mcp_tool_answers_with_a_secret(planted):
    with connect(server.build(planted)) as agent:
        answers = {
            name: agent.raw(name, **dict.fromkeys(tool.input_schema.get("required", []), "planted"))
            for name, tool in agent.tools().items()
        }
    texts = {name: answer.content[0].text for name, answer in answers.items()}
    assert {name: found for name, text in texts.items() if (found := leaked(text))} == {}
    assert sum("••••" in text for text in texts.values()) >= 2
