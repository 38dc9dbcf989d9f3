import subprocess
import uuid

import httpx
import pytest

from scripts.prepare_providers import postgres_bin
from tests.providers.homes import OURS, THEIRS, activate, id_of, plugin, round_trip, texts
from tests.providers.servers import running

SECRET = "hunter2-kX9vQ4mZ7pLw"


@pytest.fixture(scope="module")
def server(tmp_path_factory, database, models):
    with running.hindsight(tmp_path_factory.mktemp("hindsight"), database, models) as url:
        yield url


@pytest.fixture
def bank(home, server):
    # Without a model it draws no observations, which are all that Hermes recalls by default.
    name = uuid.uuid4().hex
    config = {"mode": "local_external", "api_url": server, "bank_id": name, "recall_types": "world"}
    activate(home, "hindsight", files={"hindsight/config.json": config})
    return f"{server}/v1/default/banks/{name}"


def dump(database):
    """All but Hindsight's log of its model calls, which no client can prevent or clear."""
    command = [postgres_bin() / "pg_dump", "--data-only", "--exclude-table=llm_requests", database]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return sorted(line for line in lines if not line.startswith("\\"))


def test_it_is_shared_with_hermes(cli, home, bank, programs):
    round_trip(
        cli,
        lambda text: plugin(home, "hindsight", ("hindsight_retain", {"content": text}), programs=programs),
        lambda words: plugin(home, "hindsight", ("hindsight_recall", {"query": words}), programs=programs),
    )


def test_looking_leaves_its_database_as_it_is(cli, bank, database):
    cli("provider", "add", THEIRS)
    before = dump(database)
    for scope in ([], ["--scope", "no-such-bank"]):
        for command in (["list"], ["search", "tea"], ["export"]):
            cli("provider", *command, *scope)
    cli("provider", "reflect", "Who?", "--scope", "no-such-bank")
    cli("provider", "setup", "hindsight")
    assert dump(database) == before


def test_more_than_a_page_is_listed(cli, bank):
    httpx.post(
        f"{bank}/memories", json={"items": [{"content": f"Fact {n}"} for n in range(105)]}, timeout=600
    )
    assert len(texts(cli)) == 105
    assert len(texts(cli, "list", "--page", 2)) == 5


def test_a_fact_from_a_longer_text_is_hidden_and_comes_back_and_forget_reaches_the_text(cli, bank, database):
    content = "\n\n".join(f"Part {n}. " + f"Word{n} " * 400 for n in range(3)) + SECRET
    httpx.post(f"{bank}/memories", json={"items": [{"content": content}]}, timeout=600)
    before = texts(cli)
    assert len(before) > 1
    deleted = cli.json("provider", "delete", id_of(cli, before[0]), "--yes")
    assert "keeps the fact" in deleted["notes"][0]
    assert texts(cli) == before[1:]
    cli("history", "revert", deleted["change"])
    assert texts(cli) == before
    cli("provider", "delete", id_of(cli, next(text for text in before if SECRET in text)), "--yes")
    left = cli.json("forget", "--yes", stdin=SECRET)["unreached"]
    assert any("logs" in item["reason"] for item in left if item["place"] == "provider")
    assert "Part 1." in "".join(texts(cli))
    assert SECRET not in "".join(dump(database))


def test_a_move_is_undone_and_an_unknown_id_deletes_nothing(cli, bank):
    cli("memory", "add", OURS)
    change = cli.json("provider", "push", "Staging")["change"]
    for wanted in ("", "document:", "list", "x", str(uuid.uuid4())):
        assert cli.json("provider", "delete", wanted, "--yes", status=1)["error"]["code"] == "not_found"
    assert texts(cli) == [OURS]
    cli("history", "revert", change)
    assert texts(cli) == []


def test_it_reflects_once_it_has_a_model(cli, home, bank, database, models, tmp_path):
    cli("provider", "add", THEIRS)
    assert "error 400" in cli("provider", "reflect", "What do I drink?", status=1).stderr
    with running.hindsight(tmp_path, database, models, llm="openai") as url:
        cli("provider", "setup", "hindsight", "--address", url)
        assert "tea" in cli.json("provider", "reflect", "What do I drink?")["text"]
