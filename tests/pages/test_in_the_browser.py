"""The main job: real Hermes writes, the open page shows it, and one click takes it back."""

from playwright.sync_api import expect

from hermes_web.hermes.home import Home, open_state_db
from hermes_web.pages.memory import SHELF_PREVIEW_SIZE
from tests.support.fronts import eventually
from tests.support.hermes import LATEST
from tests.support.homes import entries_on_disk, write_entries


def turn(home, **arguments):
    script = {"prompt": "Go on.", "steps": [{"tool": "memory", "args": {"target": "memory", **arguments}}]}
    return LATEST.turn(home, {**script, "answer": "Done."})


def test_an_earlier_change_by_hermes_is_undone_and_its_later_ones_stay(home, serve, browse):
    write_entries(home, "The API runs PostgreSQL 15.", "Staging is frozen.", "备份在凌晨三点。")
    server = serve()
    memory, history = browse(server, "/memory/"), browse(server, "/history/")
    entries = memory.locator("#store-memory .entry .prose")

    turn(home, action="remove", old_text="备份")
    expect(entries).to_have_count(2)
    turn(home, action="replace", old_text="PostgreSQL", content="The API runs PostgreSQL 16.")
    turn(home, action="add", content="Releases go out on Tuesdays.")
    expect(entries).to_have_text(
        ["The API runs PostgreSQL 16.", "Staging is frozen.", "Releases go out on Tuesdays."]
    )

    history.locator("article", has_text="removed 1 entry").get_by_role("button", name="Undo").click()
    expect(history.locator(".toast")).to_contain_text("You undid a change to MEMORY.md")
    expect(entries).to_have_count(4)

    turn(home, action="replace", old_text="Staging", content="Staging is open.")
    assert sorted(entries_on_disk(home)) == [
        "Releases go out on Tuesdays.",
        "Staging is open.",
        "The API runs PostgreSQL 16.",
        "备份在凌晨三点。",
    ]
    with open_state_db(Home(home)) as database:
        newest_prompt = database.execute(
            "SELECT system_prompt FROM sessions ORDER BY started_at DESC"
        ).fetchone()[0]
    assert "备份在凌晨三点。" in newest_prompt
    assert "PostgreSQL 16" in newest_prompt


def test_an_outside_change_leaves_an_open_editor_alone_and_the_save_merges(home, serve, browse):
    write_entries(home, "first", "second")
    page = browse(serve(), "/memory/")
    page.locator(".entry", has_text="second").get_by_role("link", name="Edit").click()
    editor = page.get_by_label("Text of the entry")
    editor.fill("第二🌱")
    expect(page.locator("[data-editor]")).to_contain_text("11")

    write_entries(home, "new at the top", "first", "second", "new at the end")
    expect(page.get_by_text("new at the end")).to_be_visible()
    expect(editor).to_be_focused()
    expect(editor).to_have_value("第二🌱")

    editor.press("Control+Enter")
    expect(editor).to_have_count(0)
    assert entries_on_disk(home) == ["new at the top", "first", "第二🌱", "new at the end"]
    page.locator(".toast").get_by_role("button", name="Undo").click()
    eventually(lambda: "second" in entries_on_disk(home))


def test_a_draft_survives_the_agent_removing_its_entry(home, serve, browse):
    write_entries(home, "first", "second")
    page = browse(serve(), "/memory/")
    page.locator(".entry", has_text="second").get_by_role("link", name="Edit").click()
    page.get_by_label("Text of the entry").fill("my draft")
    write_entries(home, "only this", "first")
    expect(page.get_by_text("only this")).to_be_visible()

    page.get_by_role("button", name="Save").click()
    page.get_by_label("Use my version").check()
    page.get_by_role("button", name="Save").click()
    eventually(lambda: entries_on_disk(home) == ["only this", "first", "my draft"])


def test_an_entrys_menu_outlives_an_outside_change_and_works_without_javascript(home, serve, browse):
    write_entries(home, "first", "second")
    server = serve()
    page = browse(server, "/memory/")
    page.get_by_label("More actions").first.click()
    expect(page.get_by_role("button", name="Move down")).to_be_visible()
    write_entries(home, "first", "second", "third")
    expect(page.locator(".entry")).to_have_count(3)
    page.get_by_role("button", name="Move down").click()
    expect(page.locator(".entry .prose")).to_have_text(["second", "first", "third"])

    plain = browse(server, "/memory/", java_script_enabled=False)
    plain.get_by_label("More actions").last.click()
    plain.get_by_role("link", name="Show the actions").click()
    plain.get_by_role("button", name="Move up").click()
    expect(plain.locator(".entry .prose")).to_have_text(["second", "third", "first"])


def test_a_long_shelf_is_folded_until_a_link_names_an_earlier_entry(home, serve, browse):
    shelf = "memories/MEMORY-archive.md"
    write_entries(home, *(f"Tray {n}." for n in range(SHELF_PREVIEW_SIZE + 1)), path=shelf)
    server = serve()
    page = browse(server, "/memory/")
    expect(page.locator(".entry")).to_have_count(SHELF_PREVIEW_SIZE)
    page.goto(f"{server.url}/search/?q=Tray+0.")
    page.get_by_role("link", name="Tray 0.").click()
    expect(page.locator(".entry:target")).to_contain_text("Tray 0.")
