import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import serious_violations

ANSWER = "You keep coming back to **tea**."


class Reflecting(BaseHTTPRequestHandler):
    """The two calls of Hindsight's that a reflection takes: a list, and the question."""

    def do_GET(self):
        self._answer({"items": [{"id": "1", "text": "Likes tea."}], "total": 1})

    def do_POST(self):
        self._answer({"text": ANSWER})

    def _answer(self, value):
        self.server.calls.append((self.path, self.rfile.read(int(self.headers.get("Content-Length", 0)))))
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


@pytest.fixture
def provider(home, cli):
    with HTTPServer(("127.0.0.1", 0), Reflecting) as service:
        service.calls, service.status, service.url = [], 200, f"http://127.0.0.1:{service.server_port}"
        threading.Thread(target=service.serve_forever, args=[0.01], daemon=True).start()
        (home / "config.yaml").write_text("memory:\n  provider: hindsight\n")
        (home / "hindsight").mkdir()
        (home / "hindsight/config.json").write_text(
            json.dumps({"mode": "local_external", "api_url": service.url})
        )
        cli("memory", "add", "A private entry.")
        yield service
        service.shutdown()


def test_only_the_flag_asks_and_it_sends_nothing_of_the_report(provider, cli):
    assert cli.json("report")["reflection"] is None
    cli("report", "--reflect", "--dry-run")
    assert provider.calls == []
    assert cli.json("report", "--reflect")["reflection"] == ANSWER
    assert "private" not in str(provider.calls)


def test_only_a_click_asks_and_the_download_then_has_the_answer(provider, serve, browse):
    page = browse(serve(), "/")
    page.get_by_role("link", name="Weekly report").click()
    ask = page.get_by_role("button", name="Ask Hindsight")
    expect(ask).to_be_visible()
    assert provider.calls == []
    provider.status = 500
    ask.click()
    expect(page.locator("#reflection").get_by_role("alert")).to_be_visible()
    provider.status = 200
    ask.click()
    expect(page.locator("#reflection strong")).to_have_text("tea")
    assert serious_violations(page) == []
    asked = len(provider.calls)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as Markdown").click()
    assert "You keep coming back to" in Path(download.value.path()).read_text(encoding="utf-8")
    assert len(provider.calls) == asked
