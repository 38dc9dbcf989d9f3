"""What must hold for every form, found by following the links of the demo home, and for every route."""

import hashlib
import re
import socket
from urllib.parse import unquote, urlsplit

import pytest
from django.urls import get_resolver, resolve

from hermes_web.app import wiring
from hermes_web.demo import build
from tests.support.crawl import crawl
from tests.support.database import sql
from tests.support.forms import buttons
from tests.support.fronts import client_for

# These start a download or call the machine's service manager, which no test may do by the way.
OUTSIDE = {"meaning:install", "origins:autostart"}


@pytest.fixture
def demo(tmp_path, monkeypatch):
    workspace = wiring.open_workspace(*build.build(tmp_path, wiring.open_workspace))
    monkeypatch.setenv("HOME", str(tmp_path))
    yield workspace
    workspace.ledger.close()


@pytest.fixture
def connections(monkeypatch):
    """Every attempt to reach the network is noted and refused."""
    attempts = []

    def refuse(*address, **_):
        attempts.append(address)
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    return attempts


def route_of(address):
    return resolve(unquote(urlsplit(address).path)).view_name


def every_button(client):
    """One of each kind, and an address for each route that was met."""
    found, addresses = {}, {}
    for _, address, response in crawl(client, each_route=1):
        addresses[route_of(address)] = address
        if response.status_code == 200 and not response.streaming and "html" in response["Content-Type"]:
            for button in buttons(response):
                addresses[route_of(button.address)] = button.address
                found.setdefault((route_of(button.address), re.sub(r"\d", "", button.label)), button)
    return [button for (route, _), button in found.items() if route not in OUTSIDE], addresses


def files_of(workspace):
    home = workspace.home.path
    files = [home / "SOUL.md", home / "config.yaml", *home.glob("memories/*.md"), *home.glob("skills/**/*")]
    return {file: file.read_bytes() for file in files if file.is_file()}


def beyond_undo(workspace):
    """What no Undo brings back: conversations, and the history as it began."""
    messages = sql(workspace.home.path, "SELECT session_id, content FROM messages")
    return hashlib.sha256(repr(messages).encode()).hexdigest(), workspace.log.began()


def test_no_form_deletes_for_good_or_exports_without_its_token(demo, connections):
    """A new route is judged by what it does, so it need not be listed here."""
    with client_for(demo) as client:
        found, _ = every_button(client)
        guarded = [button for button in found if "confirmation" in button.data()]
        assert {route_of(button.address) for button in guarded} >= {
            *("sessions:delete", "sessions:export_all", "snapshot:download", "erase:index", "inbox:decide"),
            *("doctor:fix", "skills:export", "providers:delete", "providers:export"),
        }
        # A tick that the form requires is no stand-in for the token.
        for button in [*guarded, *(button for button in found if button not in guarded)]:
            kept, files, changes = beyond_undo(demo), files_of(demo), set(demo.log.ids())
            response = client.post(button.address, button.data(confirmation=None, confirmed="on"))
            assert response.status_code != 500, button
            assert "attachment" not in response.get("Content-Disposition", ""), button
            assert beyond_undo(demo) == kept, button
            assert changes <= set(demo.log.ids()), button
            if button in guarded and not route_of(button.address).endswith("_note"):
                assert (files_of(demo), connections) == (files, []), button


def test_a_form_with_fields_missing_never_crashes_or_empties_a_file(demo, connections):
    with client_for(demo) as client:
        found, addresses = every_button(client)
        for area in (each for each in get_resolver().url_patterns if hasattr(each, "url_patterns")):
            for route in area.url_patterns:
                address = "/" + re.sub(r"<[^>]+>", "1", str(route.pattern))
                addresses.setdefault(f"{area.namespace}:{route.name}", address)
        posts = [(address, {}) for route, address in addresses.items() if route not in OUTSIDE]
        for button in found:
            names = [name for name in button.data() if name not in ("csrfmiddlewaretoken", "confirmation")]
            posts += [(button.address, button.data(confirmation=None, **{n: None})) for n in names[:4]]

        faults = []
        for address, fields in posts:
            before = files_of(demo)
            try:
                client.post(address, fields)
            except Exception as error:
                faults.append((address, list(fields), repr(error)))
            if emptied := [file for file, data in files_of(demo).items() if before.get(file) and not data]:
                faults.append((address, list(fields), emptied))
        assert faults == []
