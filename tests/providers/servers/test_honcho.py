import uuid

import httpx
import pytest

from tests.providers.homes import OURS, THEIRS, plugin, round_trip, texts
from tests.providers.servers import running


@pytest.fixture(scope="module")
def server(tmp_path_factory, models):
    with (
        running.postgres() as database,
        running.honcho(tmp_path_factory.mktemp("honcho"), database, models) as url,
    ):
        yield url


def test_it_is_shared_with_hermes(cli, home, server, programs):
    scope = f"{uuid.uuid4().hex}/mei"
    answer = cli.json(
        "provider", "setup", "honcho", "--address", server, "--scope", scope, "--recall", "tools"
    )
    assert "MEMORY.md" in answer["notes"][0]

    def conclude(**arguments):
        return plugin(home, "honcho", ("honcho_conclude", arguments), programs=programs)

    round_trip(cli, lambda text: conclude(conclusion=text), lambda words: conclude(list=True, query=words))
    assert OURS in "".join(cli.json("provider", "profile")["facts"])
    assert cli.json("provider", "reflect", "What do I drink?")["text"]


def test_looking_creates_no_workspace_and_an_unnamed_peer_lists_everyone(cli, server):
    name = uuid.uuid4().hex
    cli("provider", "setup", "honcho", "--address", server, "--scope", f"{name}/")
    for command in (["list"], ["search", "tea"], ["profile"], ["reflect", "Who?"]):
        cli("provider", *command, "--scope", "mei")
    assert httpx.post(f"{server}/v3/workspaces/list", json={"filters": {"id": name}}).json()["total"] == 0
    assert "does not say whose memories" in cli("provider", "add", OURS, status=1).stderr
    cli("provider", "add", OURS, "--scope", "mei")
    cli("provider", "add", THEIRS, "--scope", "guest")
    assert texts(cli) == sorted([OURS, THEIRS])
    assert texts(cli, "search", "乌龙茶") == [THEIRS]
    batch = [{"content": f"Fact {n}", "observer_id": "hermes", "observed_id": "mei"} for n in range(100)]
    httpx.post(f"{server}/v3/workspaces/{name}/conclusions", json={"conclusions": batch}, timeout=120)
    assert len(texts(cli, "list", "--scope", "mei")) == 101


def test_conclusions_of_the_same_moment_are_all_listed(cli, server):
    name = uuid.uuid4().hex
    cli("provider", "setup", "honcho", "--address", server, "--scope", f"{name}/mei")
    cli("provider", "add", OURS)
    for start in range(0, 600, 60):
        peers = {"observer_id": "hermes", "observed_id": "mei"}
        batch = [{"content": f"Fact {n}", **peers} for n in range(start, start + 60)]
        httpx.post(f"{server}/v3/workspaces/{name}/conclusions", json={"conclusions": batch}, timeout=120)
    listed = cli.json("provider", "list")
    assert (len(listed["items"]), listed["complete"]) == (601, True)
