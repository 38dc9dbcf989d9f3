import re

from playwright.sync_api import expect

from hermes_web.privacy import forget
from tests.support.browser import serious_violations
from tests.support.homes import KEY, entries_on_disk, write_entries
from tests.sync.machines import everything_in


def test_the_commands_set_up_preview_sync_and_turn_off(home, cli, pair, remote):
    assert cli.json("sync", status=1)["error"]["code"] == "not_set_up"
    cli("sync", "setup", remote, "--machine", "书房")
    write_entries(home, f"key {KEY}")
    assert cli.json("sync", "--dry-run")["incoming"] == ["memories/MEMORY.md"]
    assert len(entries_on_disk(home)) == 1

    [finding] = cli.json("sync", status=1)["error"]["findings"]
    assert cli.json("sync", "status")["failure"]["code"] == "secret"
    assert "sync_failed" in [found["code"] for found in cli.json("doctor", "--check", "history")["findings"]]
    assert cli.json("sync", "--push-anyway", finding["id"])["conflicts"] == []
    assert pair[0].log.get(pair[0].sync().received[0]).machine == "书房"

    write_entries(home, "first", "port 1", "last")
    pair[0].record("first", "port 2", "last")
    pair[0].sync()
    [conflict] = cli.json("sync")["conflicts"]
    assert (conflict["here"], conflict["there"]) == ("port 1", "port 2")
    cli("inbox", "approve", conflict["id"])
    assert "port 2" in entries_on_disk(home)
    assert cli.json("history", "list")["changes"][0]["machine"] == "laptop"

    cli("sync", "off")
    assert cli.json("sync", "status")["enabled"] is False


def test_the_panel_sets_up_stops_on_a_secret_and_leads_to_the_inbox(home, serve, browse, pair, remote):
    write_entries(home, f"key {KEY}")
    page = browse(serve(), "/settings/sync/")
    page.get_by_label("Sync folder", exact=True).fill(str(remote))
    page.get_by_role("button", name="Set up sync").click()
    page.get_by_role("button", name="Sync now").click()
    expect(page.get_by_role("link", name="Forget…")).to_be_visible()
    assert KEY not in page.content()
    assert serious_violations(page) == []
    page.get_by_role("button", name="Send anyway").click()
    expect(page.get_by_text("Last synced")).to_be_visible()

    write_entries(home, *(text.replace("22", "1") for text in entries_on_disk(home)))
    pair[0].record("first", "port 2", "last")
    pair[0].sync()
    page.get_by_role("button", name="Sync now").click()
    page.get_by_role("link", name="1 difference waits").click()
    page.get_by_role("link", name="changed MEMORY.md differently").first.click()
    expect(page.locator(".versions strong")).to_have_text([re.compile(r"This machine \("), "laptop"])
    expect(page.locator(".versions p")).to_have_text(["port 1", "port 2"])
    assert serious_violations(page) == []
    page.get_by_role("button", name="Keep both").click()
    expect(page.get_by_role("button", name="Keep both")).to_have_count(0)
    assert {"port 1", "port 2"} <= set(entries_on_disk(home))


def test_the_panel_holds_a_mass_deletion_and_a_forget_until_they_are_confirmed(
    home, cli, serve, browse, pair, remote
):
    laptop, _ = pair
    laptop.record("first", "port 22", "last", "Client is Northwind")
    laptop.sync()
    cli("sync", "setup", remote)
    cli("sync")
    (home / "memories/MEMORY.md").unlink()
    page = browse(serve(), "/settings/sync/")
    page.get_by_role("button", name="Sync now").click()
    expect(page.get_by_text("Entries: 4.")).to_be_visible()
    assert serious_violations(page) == []
    page.get_by_role("button", name="Bring it back here").click()
    expect(page.get_by_text("Entries: 4.")).to_have_count(0)
    assert entries_on_disk(home) == laptop.entries()

    forget.forget(laptop.workspace, ["Northwind"])
    laptop.sync(replace_history=True)
    page.get_by_role("button", name="Sync now").click()
    page.get_by_role("link", name="See where it is").click()
    expect(page.get_by_role("button", name="Forget for good")).to_be_visible()
    assert serious_violations(page) == []
    (home / "SOUL.md").write_text("Serve Northwind")
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_text("the preview was out of date")).to_be_visible()
    assert "Client is Northwind" in entries_on_disk(home)
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_text("It is erased")).to_be_visible()
    assert "Client is (forgotten)" in entries_on_disk(home)

    cli("forget", "--yes", stdin="port 22")
    page.get_by_role("button", name="Sync now").click()
    page.get_by_role("button", name="Replace the sync folder's history").click()
    expect(page.get_by_role("button", name="Replace the sync folder's history")).to_have_count(0)
    assert b"port 22" not in everything_in(remote)


def test_a_machine_set_up_from_a_backup_joins_without_repeating_changes(home, cli, pair, remote, tmp_path):
    laptop, _ = pair
    cli(
        "--home",
        laptop.home,
        "--data-dir",
        laptop.workspace.folder.parent,
        "backup",
        "create",
        tmp_path / "b.zip",
    )
    cli("backup", "restore", tmp_path / "b.zip", "--yes")
    later = laptop.record("first", "port 22", "last", "after the backup")
    laptop.sync()

    cli("sync", "setup", remote)
    assert cli.json("sync")["received"] == [later.id]
    cli("memory", "remove", "first")
    assert len(cli.json("sync")["sent"]) == len(laptop.sync().received) == 1
    assert laptop.entries() == entries_on_disk(home) == ["port 22", "last", "after the backup"]


def test_two_conflicts_in_one_file_are_told_apart_by_their_facts(home, cli, pair, remote):
    cli("sync", "setup", remote)
    cli("sync")
    write_entries(home, "first", "port 1", "last one here")
    pair[0].record("first", "port 2", "last one there")
    pair[0].sync()
    shown = cli("sync").output
    assert "MEMORY.md differently: last one there" in shown
    assert "MEMORY.md differently: port 2" in shown
    items = cli.json("inbox", "list")["items"]
    assert {item["title"] for item in items if item["kind"] == "sync_conflict"} == {
        "last one there",
        "port 2",
    }
