import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hermes_web.providers import connection
from memory.providers.base import Provider
from tests.providers.homes import OURS, activate, mem0_library
from tests.providers.stand_ins import KEY
from tests.support.fronts import eventually


@pytest.fixture
def hanging(mem0):
    release = threading.Event()
    mem0.fault = lambda call: release.wait(120) and None
    yield release
    release.set()


@pytest.mark.parametrize(
    "answer",
    [
        b"<html>",
        b"",
        [1],
        {"results": [{"id": 1, "memory": None}]},
        (302, {}),
        (429, {}),
        (500, f"Bad {KEY}"),
    ],
)
def test_a_bad_answer_is_an_error_and_never_an_empty_list(cli, mem0, answer):
    mem0.fault = lambda call: answer
    error = cli.json("provider", "list", status=1)["error"]
    assert error["code"] == "unavailable"
    assert KEY not in error["message"]


def test_a_call_that_hangs_ends(cli, hanging, monkeypatch):
    monkeypatch.setattr(Provider, "timeout", 0.05)
    assert "did not answer within" in cli("provider", "list", status=1).stderr


def test_five_failures_in_a_row_pause_the_provider_for_two_minutes(cli, mem0, monkeypatch):
    clock = [1000.0]
    monkeypatch.setattr(connection, "now", lambda: clock[0])

    def fail(times):
        mem0.fault = lambda call: (500, {})
        for _ in range(times):
            cli("provider", "list", status=1)
        mem0.fault = None

    fail(4)
    cli("provider", "list")
    fail(5)
    clock[0] += 119
    assert cli.json("provider", "list", status=1)["error"]["retry_in"] == 1
    assert "provider_paused" in {finding["code"] for finding in cli.json("doctor")["findings"]}
    assert len(mem0.calls) == 10
    clock[0] += 1
    cli("provider", "list")


def test_no_other_page_asks_a_provider(client, cli, mem0):
    cli("memory", "add", OURS)
    for path in (
        "/",
        "/memory/",
        "/history/",
        "/doctor/",
        "/search/?q=staging",
        "/providers/compare/",
        "/secrets/",
    ):
        assert client.get(path).status_code == 200
    cli("doctor")
    assert mem0.calls == []


def test_a_hanging_provider_leaves_the_server_threads_for_other_pages(serve, mem0, hanging):
    server = serve()
    with ThreadPoolExecutor(12) as pool:
        pages = [pool.submit(server.get, "/providers/") for _ in range(12)]
        eventually(lambda: sum(page.done() for page in pages) == 8)
        assert "MEMORY.md" in server.get("/memory/")
        eventually(lambda: len(mem0.calls) == 4)
        hanging.set()


def test_the_doctor_connects_when_asked_by_name(cli, home, mem0, closed_address):
    assert cli.json("doctor", "--check", "provider")["findings"][-1]["code"] == "provider_answers"
    activate(home, "mem0", files={"mem0.json": {"host": closed_address}})
    assert cli.json("doctor", "--check", "provider", status=1)["findings"][-1]["code"] == "unavailable"
    assert cli.json("provider", "status")["reachable"] is False


def test_the_doctor_warns_before_hermes_erases_a_mem0_collection(cli, home):
    store = {"provider": "qdrant", "config": {"path": str(home / "qdrant")}}
    meta = {"collections": {"mem0": {"vectors": {"size": 1536}}}}
    activate(home, "mem0", files=mem0_library(store) | {"qdrant/meta.json": meta})
    assert "erases" in cli("doctor", status=1).stdout
    assert "erases" in cli("provider", "add", OURS, status=1).stderr


def test_the_one_search_asks_another_machine_only_when_told(cli, client, faraway):
    faraway.put("hermes-user", OURS)
    assert cli.json("search", "staging")["hits"] == client.get("/api/search?q=staging").json()["hits"] == []
    assert b"hx-trigger" not in client.get("/search/?q=staging").content.partition(b'id="provider-')[2][:300]
    client.get("/providers/hits?q=staging")
    assert faraway.calls == []
    (hit,) = cli.json("search", "staging", "--remote")["hits"]
    assert (hit["kind"], hit["title"], hit["text"]) == ("provider", "Mem0", OURS)


def test_the_one_search_does_not_send_a_secret_unasked(cli, client, mem0):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    cli("search", token)
    assert b"asked=1" in client.get(f"/search/?q={token}").content
    client.get(f"/providers/hits?q={token}")
    assert mem0.calls == []


def test_a_secret_is_kept_from_mem0s_library_too_if_its_store_is_a_server(cli, home, closed_address):
    model = {"provider": "openai"}
    oss = {"llm": model, "embedder": model, "vector_store": {"config": {"url": closed_address}}}
    activate(home, "mem0", files={"mem0.json": {"mode": "oss", "oss": oss}})
    assert cli.json("search", "staging")["problems"][0]["code"] == "unavailable"
    assert cli.json("search", "ghp_" + "a1B2c3D4e5F6" * 3)["problems"] == []


def test_the_one_search_goes_on_when_the_provider_fails(cli, mem0):
    cli("memory", "add", OURS)
    mem0.put("hermes-user", OURS)
    assert [hit["kind"] for hit in cli.json("search", "staging")["hits"]] == ["memory", "provider"]
    mem0.fault = lambda call: (500, {})
    found = cli.json("search", "staging")
    assert (len(found["hits"]), found["problems"][0]["code"]) == (1, "unavailable")
