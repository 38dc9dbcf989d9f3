import subprocess
from datetime import datetime

from tests.support.fronts import COMMAND, eventually
from tests.support.homes import KEY, MEMORY, USER, entries_on_disk, record, write_entries


def ids(cli, *filters):
    return [change["id"] for change in cli.json("history", "list", *filters)["changes"]]


def test_every_command_first_records_what_changed(home, cli):
    for entries in (["a"], ["a", "b"]):
        write_entries(home, *entries)
        cli("memory", "prompt")
    write_entries(home, "c", path=USER)
    changes = cli.json("history", "list")["changes"]
    assert [(change["actor"], change["paths"]) for change in changes] == [
        ("outside", [USER]),
        ("outside", [MEMORY]),
        ("baseline", [MEMORY]),
    ]
    assert changes[0]["summary"] == "Outside edit added 1 entry to USER.md"
    assert datetime.fromisoformat(changes[0]["time"]).tzinfo


def test_changes_are_filtered_by_file_actor_and_date(workspace, cli):
    first, second = record(workspace, "a").id, record(workspace, "b", path=USER).id
    assert ids(cli, "--path", "USER.md") == ids(cli, "--limit", 1) == [second]
    assert ids(cli, "--actor", "baseline") == [first]
    assert (ids(cli, "--since", "1h"), ids(cli, "--until", "2001-01-01")) == ([second, first], [])
    assert cli.json("history", "list", "--since", "soon", status=1)["error"]["code"] == "invalid"


def test_a_change_is_shown_compared_reverted_and_restored(home, workspace, cli):
    first, second = record(workspace, "a"), record(workspace, "a", f"key {KEY}", "c")
    record(workspace, "a", f"key {KEY}", "c", "later")
    assert (
        KEY
        not in cli("history", "show", second.id[:6]).stdout
        + cli("history", "show", second.id, "--json").stdout
    )
    assert KEY in cli("history", "compare", first.id, second.id, "--reveal").stdout

    cli("history", "revert", second.id, "--entry", "key")
    assert entries_on_disk(home) == ["a", "c", "later"]
    cli("history", "revert", second.id)
    assert entries_on_disk(home) == ["a", "later"]
    cli("history", "restore", first.id, "--path", MEMORY)
    assert entries_on_disk(home) == ["a"]


def test_a_conflict_shows_both_texts_and_takes_a_choice(home, workspace, cli):
    record(workspace, "port 1")
    change = record(workspace, "port 2")
    record(workspace, "port 3")
    error = cli.json("history", "revert", change.id, status=1)["error"]
    assert (error["code"], error["conflicts"][0]["current"], error["conflicts"][0]["wanted"]) == (
        "conflict",
        "port 3",
        "port 1",
    )
    cli("history", "revert", change.id, "--keep", "both")
    assert entries_on_disk(home) == ["port 3", "port 1"]


def test_an_undo_past_the_limit_offers_a_way_on(home, workspace, cli):
    record(workspace, "a", "x" * 1500)
    change = record(workspace, "a")
    record(workspace, "a", "y" * 1500)
    assert "--past-limit" in cli("history", "revert", change.id, status=1).stderr
    cli("history", "revert", change.id, "--past-limit")
    assert len(entries_on_disk(home)) == 3


def test_git_reads_the_history_and_refuses_to_write(home, cli):
    write_entries(home, "住在杭州")
    assert subprocess.check_output([COMMAND, "git", "show", f"main:{MEMORY}"]).decode() == "住在杭州"
    assert "only for reading" in cli("git", "update-ref", "-d", "refs/heads/main", status=1).stderr


def test_watch_records_without_serving(home, workspace):
    with subprocess.Popen([COMMAND, "watch"], stdout=subprocess.PIPE, text=True) as watching:
        try:
            assert "Recording" in watching.stdout.readline()
            write_entries(home, "seen by the watcher")
            eventually(lambda: workspace.log.entries(MEMORY))
        finally:
            watching.terminate()
    assert watching.returncode == 0
