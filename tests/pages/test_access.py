"""Another web page, or another user of the computer, can read and change nothing."""

import pytest
from django.test import Client

from hermes_web.pages import access
from hermes_web.pages.request import SITE_KEY
from tests.support.homes import MEMORY, write_entries

PAGES = [
    "/",
    "/memory/",
    "/history/",
    "/api/memory",
    "/api/history",
    "/pulse",
    "/nowhere",
    "/p/default/memory/",
]


@pytest.fixture
def stranger(client, home):
    write_entries(home, "private fact")
    return Client(enforce_csrf_checks=True, headers={"Host": "127.0.0.1"}, **{SITE_KEY: client.site})


@pytest.fixture
def browser(client, stranger):
    assert stranger.get(f"/memory/?token={client.site.token}&a=1").url == "/memory/?a=1"
    return stranger


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer 令牌"}])
def test_without_the_token_nothing_is_shown(stranger, home, headers):
    for path in PAGES:
        response = stranger.get(f"{path}?token=wrong", headers=headers)
        assert response.status_code == 401
        assert "private fact" not in response.text
        assert str(home) not in response.text


def test_static_files_and_the_health_check_are_open(stranger):
    assert stranger.get("/healthz").status_code == 200
    response = stranger.get("/static/css/base.css")
    response.close()
    assert response.status_code == 200


def test_the_token_is_traded_for_a_cookie_that_is_not_the_token(client, browser):
    assert "private fact" in browser.get("/memory/").text
    cookie = next(iter(browser.cookies.values()))
    assert cookie["httponly"]
    assert client.site.token not in cookie.value


def test_the_cookie_is_of_no_use_to_another_local_user(browser, monkeypatch):
    monkeypatch.setattr(access, "peer_user_id", lambda *_: "1001")
    assert browser.get("/memory/").status_code == 401


def test_a_foreign_host_name_is_refused_even_with_the_token(client):
    assert client.get("/memory/", headers={"Host": "rebound.example"}).status_code == 403


@pytest.mark.parametrize("site", ["cross-site", "same-site"])
def test_another_page_cannot_fetch_or_frame_ours(browser, site):
    for destination in ("empty", "script", "iframe", "image"):
        headers = {"Sec-Fetch-Site": site, "Sec-Fetch-Dest": destination}
        assert browser.get("/api/memory", headers=headers).status_code == 403


def test_a_form_needs_its_csrf_token_and_our_origin(browser, home):
    browser.get("/memory/")
    form = {"text": "planted", "csrfmiddlewaretoken": browser.cookies["hermes_web_csrf"].value}
    assert browser.post("/memory/memory/new/", {"text": "planted"}).status_code == 403
    assert (
        browser.post("/memory/memory/new/", form, headers={"Origin": "http://127.0.0.1:9"}).status_code == 403
    )
    assert "planted" not in (home / MEMORY).read_text()
    assert browser.post("/memory/memory/new/", form).status_code == 302


def test_every_answer_carries_a_strict_policy_and_is_not_cached(client):
    for path in PAGES:
        headers = client.get(path).headers
        assert "default-src 'self'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert (headers["X-Frame-Options"], headers["Cache-Control"]) == ("DENY", "no-store")


def test_trading_the_token_never_redirects_to_another_host(client, stranger):
    response = stranger.get("/", {"token": client.site.token}, PATH_INFO="//elsewhere.example/")
    assert not response.url.startswith("//")
