import os
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.providers.homes import OURS, THEIRS, activate, plugin, round_trip, snapshot, texts
from tests.providers.models import DIMENSIONS

_HOLD = "import sys, qdrant_client as q; held = q.QdrantClient(path=sys.argv[1]); print(flush=True); input()"


@pytest.fixture
def configure(home, models, programs, monkeypatch):
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.defpath}")

    def write(store=None, dimensions=DIMENSIONS):
        model = {"model": "words", "api_key": "none", "openai_base_url": f"{models.url}/v1"}
        oss = {
            "llm": {"provider": "openai", "config": model},
            "embedder": {"provider": "openai", "config": model | {"embedding_dims": dimensions}},
            "vector_store": store or {"provider": "qdrant", "config": {"path": str(home / "mem0_qdrant")}},
        }
        activate(home, "mem0", files={"mem0.json": {"mode": "oss", "oss": oss}})

    return write


@pytest.mark.parametrize("store", ["qdrant", "pgvector"])
def test_it_is_shared_with_hermes(cli, home, configure, programs, database, store):
    login = {"host": "127.0.0.1", "port": urlsplit(database).port, "user": "test", "password": "none"}
    configure({"provider": store, "config": login | {"dbname": "postgres"}} if store == "pgvector" else None)
    round_trip(
        cli,
        lambda text: plugin(home, "mem0", ("mem0_add", {"content": text}), programs=programs),
        lambda words: plugin(home, "mem0", ("mem0_search", {"query": words}), programs=programs),
    )


def test_it_is_read_but_not_written_while_hermes_holds_it(cli, home, configure, programs, models):
    configure()
    assert texts(cli) == []
    assert not (home / "mem0_qdrant").exists()
    key = cli.json("provider", "add", THEIRS)["items"][0]["id"]
    command = [programs / "python", "-c", _HOLD, home / "mem0_qdrant"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hermes:
        hermes.stdout.readline()
        before, asked = snapshot(home), len(models.calls)
        assert texts(cli) == texts(cli, "search", "乌龙茶") == [THEIRS]
        for write in (["add", OURS], ["delete", key, "--yes"]):
            assert cli.json("provider", *write, status=1)["error"]["code"] == "busy"
        assert (snapshot(home), len(models.calls)) == (before, asked)
        hermes.communicate(b"\n")


def test_another_embedding_size_erases_nothing(cli, configure):
    configure()
    cli("provider", "add", THEIRS)
    configure(dimensions=768)
    assert "erases" in cli("provider", "add", OURS, status=1).stderr
    assert texts(cli) == [THEIRS]
