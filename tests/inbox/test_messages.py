"""In the browser: a message or a badge says what really happened."""

from playwright.sync_api import expect

from memory import pins
from tests.inbox.scene import PORT, TABS, TEA
from tests.sync.machines import Machine, git, sync_in_turn

SPACES = "Indent with spaces, never tabs."


def test_taking_the_other_version_is_reported_and_can_be_undone(tmp_path, serve, browse):
    git(tmp_path, "init", "--bare", "remote.git")
    there, here = (Machine(folder, tmp_path / "remote.git") for folder in (tmp_path / "laptop", tmp_path))
    there.record(TABS, PORT)
    sync_in_turn(there, here)
    there.record(TABS, "The staging port is 7000.")
    here.record(TABS, "The staging port is 9000.")
    sync_in_turn(there, here)
    page = browse(serve(), f"/inbox/?item={here.held()[0].id}")
    expect(page.locator(".opened form button kbd")).to_have_text(["a", "u", "b"])
    waiting = page.locator("#queue li").count()
    page.keyboard.press("a")
    expect(page.locator(".toast")).to_contain_text("replaced 1 entry in MEMORY.md")
    assert here.entries() == [TABS, "The staging port is 7000."]
    expect(page.locator("#queue li")).to_have_count(waiting - 1)
    page.locator(".toast").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("You undid a change to MEMORY.md")).to_be_visible()
    assert here.entries() == [TABS, "The staging port is 9000."]
    for machine in (there, here):
        machine.ledger.close()


def test_keep_on_a_change_that_the_guard_took_back_does_not_say_kept(scene, serve, browse):
    scene.pin("tabs", put_back=True)
    scene.outside(SPACES, TEA, PORT)
    pins.put_back_all(scene.workspace)
    page = browse(serve(), "/inbox/")
    expect(page.get_by_text("The pin guard has already put the pinned text back.")).to_be_visible()
    page.get_by_role("button", name="Keep the pinned text").click()
    expect(page.locator(".toast")).to_contain_text("The pinned text stays")
    page.get_by_role("button", name="Reopen last kept").click()
    page.get_by_role("button", name="Use this version after all").click()
    expect(page.get_by_text("Nothing waits for review")).to_be_visible()
    assert (scene.entries(), [text for _, text in scene.pinned()]) == ([SPACES, TEA, PORT], [SPACES])


def test_undoing_one_entry_of_three_marks_that_entry(scene, serve, browse):
    change = scene.outside(TABS, TEA, PORT, "One.", "Two.", "Three.")
    card = browse(serve(), "/history/").locator(f"#change-{change.id}")
    card.get_by_role("button", name="Undo this part").first.click()
    expect(card.locator(".badge")).to_have_text(["Partly undone", "Undone"])
    card.get_by_role("button", name="Undo", exact=True).click()
    expect(card.locator(".badge")).to_have_text(["Undone"])


def test_an_undo_in_the_inbox_warns_of_what_depends_on_the_entry(scene, cli, serve, browse):
    scene.outside(TABS, TEA, PORT, "The VPN is WireGuard.")
    cli("graph", "link", "staging port", "WireGuard", "--type", "depends_on")
    page = browse(serve(), "/inbox/")
    page.locator(".opened").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("which this change takes away")).to_be_visible()


def test_the_snapshot_does_not_call_an_undone_repair_solved(scene, cli, serve, browse):
    scene.write({"memories/MEMORY.md": f"\ufeff{TABS}\n§\n{TEA}"})
    repair = cli.json("memory", "repair")["change"]
    server = serve()
    expect(browse(server, "/snapshot/").locator("main")).to_contain_text("Solved:")
    page = browse(server, "/history/")
    page.locator(f"#change-{repair}").get_by_role("button", name="Undo", exact=True).click()
    expect(page.get_by_text("You undid a change to MEMORY.md").first).to_be_visible()
    snapshot = browse(server, "/snapshot/").locator("main")
    expect(snapshot).to_contain_text("This was undone later")
    expect(snapshot).not_to_contain_text("Solved:")
