import httpx
import pytest

from tests.providers.homes import OURS, THEIRS, id_of, plugin, round_trip, texts
from tests.providers.servers import running
from tests.support.fronts import eventually
from tests.support.hermes import ALL


@pytest.fixture(scope="module")
def server(tmp_path_factory, models):
    with running.openviking(tmp_path_factory.mktemp("openviking"), models) as url:
        yield url


def test_it_is_shared_with_hermes(cli, home, server):
    cli("provider", "setup", "openviking", "--address", server)
    round_trip(
        cli,
        lambda text: plugin(home, "openviking", ("viking_remember", {"content": text})),
        lambda words: plugin(home, "openviking", ("viking_search", {"query": words})),
        eventually,
    )


def test_what_an_older_hermes_stored_is_listed_and_no_folder_can_be_deleted(cli, home, server):
    cli("provider", "setup", "openviking", "--address", server, "--scope", "older/helper")
    plugin(home, "openviking", ("viking_remember", {"content": THEIRS}), programs=ALL[1].bin)
    folder = id_of(cli, THEIRS).rpartition("/")[0]
    for wanted in (folder, f"{folder}/", f"{folder}/../x.md", "viking://"):
        assert cli.json("provider", "delete", wanted, "--yes", status=1)["error"]["code"] == "not_found"
    assert texts(cli) == [THEIRS]


def test_more_than_a_page_is_listed_and_a_move_is_undone(cli, server):
    cli("provider", "setup", "openviking", "--address", server, "--scope", "many/many")
    cli("memory", "add", OURS)
    cli("history", "revert", cli.json("provider", "push", "Staging")["change"])
    with httpx.Client(headers={"X-OpenViking-Account": "default", "X-OpenViking-User": "many"}) as client:
        for number in range(105):
            body = {
                "uri": f"viking://user/many/memories/events/{number}.md",
                "content": "Fact",
                "mode": "create",
            }
            client.post(f"{server}/api/v1/content/write", json=body, timeout=120).raise_for_status()
    assert texts(cli) == ["Fact"] * 105


def test_a_memory_in_a_deep_folder_is_listed(cli, server):
    cli("provider", "setup", "openviking", "--address", server, "--scope", "deep/deep")
    httpx.post(
        f"{server}/api/v1/content/write",
        json={
            "uri": "viking://user/deep/memories/events/2026/03/04/tea.md",
            "content": OURS,
            "mode": "create",
        },
        headers={"X-OpenViking-Account": "default", "X-OpenViking-User": "deep"},
        timeout=120,
    ).raise_for_status()
    assert texts(cli) == [OURS]
