"""In a browser: what is done is what was on screen, and typed text is never lost."""

import time

import pytest
from playwright.sync_api import expect

from tests.support.cases import write
from tests.support.database import add, sql
from tests.support.fronts import eventually
from tests.support.homes import KEY, entries_on_disk, record, write_entries

with_and_without_scripts = pytest.mark.parametrize("scripts", [True, False], ids=["js", "no-js"])
SKILL = "---\nname: water\ndescription: Water the plants.\n---\nEvery day.\n"


def button(page, name):
    return page.get_by_role("button", name=name)


def downloaded(page, name):
    with page.expect_download() as started:
        button(page, name).click()
    return started.value.path().read_text(encoding="utf-8")


def click_twice(page, target):
    """At one spot, as a hand does. Playwright's own click would wait until the button can be pressed."""
    box = target.bounding_box()
    spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(*spot)
    time.sleep(0.45)
    page.mouse.click(*spot)


@with_and_without_scripts
def test_a_field_changed_after_the_preview_deletes_nothing(empty, serve, browse, scripts):
    for name, source, days in [("old job", "cron", 400), ("job", "cron", 60), ("chat", "cli", 400)]:
        add(empty, name, name, source=source, time=time.time() - days * 86_400)
    page = browse(serve(), "/sessions/delete?days=30", java_script_enabled=scripts)
    expect(page.locator("#by-source")).to_have_text("By source Scheduled job: 2 Terminal: 1")
    expect(page.locator("#by-age")).to_have_text("By age 30 to 89 days: 1 Over a year: 2")

    page.get_by_label("Source").select_option("cron")
    button(page, "Delete 3 conversations").click()
    expect(page.get_by_text("the preview was out of date")).to_be_visible()
    page.get_by_label("Days since").fill("365")
    button(page, "Delete 2 conversations").click()
    expect(button(page, "Delete 1 conversation")).to_be_visible()
    assert len(sql(empty, "SELECT id FROM sessions")) == 3

    assert downloaded(page, "Export first").count("\n") == 1
    button(page, "Delete 1 conversation").click()
    expect(page.get_by_text("Deleted 1 conversation.")).to_be_visible()
    assert sql(empty, "SELECT id FROM sessions ORDER BY id") == [("chat",), ("job",)]


def test_the_delete_page_keeps_the_filter_and_back_is_no_dead_end(empty, serve, browse):
    for name, source in [("a", "cron"), ("b", "cron"), ("c", "cli")]:
        add(empty, name, f"about {name}", source=source)
    sql(empty, "UPDATE sessions SET model = 'small' WHERE id != 'b'")
    page = browse(serve(), "/sessions/?source=cron&model=small")
    page.get_by_role("link", name="Delete old conversations").click()
    expect(page.get_by_label("Source")).to_have_value("cron")
    expect(button(page, "Delete 1 conversation")).to_be_visible()

    page.get_by_role("link", name="about a").click()
    page.get_by_role("link", name="Delete…").click()
    button(page, "Delete 1 conversation").click()
    expect(page.get_by_text("Deleted 1 conversation.")).to_be_visible()
    for _ in range(2):
        page.go_back()
        expect(page.get_by_text("That did not work")).to_have_count(0)


@with_and_without_scripts
def test_leave_out_follows_its_entry_and_survives_notes(home, serve, browse, scripts):
    write_entries(home, "My daughter goes to Hillside school.", f"key {KEY}", "手机 13812345678")
    page = browse(serve(), "/snapshot/", java_script_enabled=scripts)
    page.get_by_label("Hillside").select_option("omit")
    page.locator("select").last.select_option("show")
    page.get_by_label("New note").fill("Raised the limit.")
    button(page, "Add note").click()
    expect(page.locator("#preview")).to_contain_text("Raised the limit.")
    page.get_by_label("New note").fill("Half a thought")
    button(page, "Delete").click()
    expect(page.locator("#preview")).not_to_contain_text("Raised the limit.")
    expect(page.get_by_label("New note")).to_have_value("Half a thought")

    write_entries(home, f"key {KEY}", "My daughter now goes to Hillside school by bus.", "手机 13812345678")
    button(page, "Download").click()
    expect(page.get_by_text("the preview was out of date")).to_be_visible()
    expect(page.get_by_label("by bus")).to_have_value("omit")
    text = downloaded(page, "Download")
    assert ["Hillside" in text, KEY in text, "13812345678" in text] == [False, False, True]


@pytest.mark.parametrize("how", ["pointer", "pointer-no-js", "key"])
def test_a_double_undo_in_the_inbox_decides_one_item(home, workspace, serve, browse, how):
    record(workspace, "first")
    record(workspace, "first", "second")
    record(workspace, "first", "second", "third")
    page = browse(serve(), "/inbox/", java_script_enabled=how != "pointer-no-js")
    if how == "key":
        page.keyboard.press("u")
        time.sleep(0.45)
        page.keyboard.press("u")
    else:
        click_twice(page, page.locator(".opened").get_by_role("button", name="Undo"))
    expect(page.locator("#item-summary")).to_have_text("second")
    time.sleep(1.5)
    assert len(entries_on_disk(home)) == 2
    page.locator(".opened").get_by_role("button", name="Undo").click()
    eventually(lambda: entries_on_disk(home) == ["first"])


def test_a_double_click_spares_the_row_that_slides_under_the_pointer(home, workspace, serve, browse):
    for entries in (["a"], ["a", "b"], ["a", "b", "c"]):
        record(workspace, *entries)
    page = browse(serve(), "/history/")
    click_twice(page, page.locator("article").first.get_by_role("button", name="Undo").first)
    eventually(lambda: len(entries_on_disk(home)) < 3)
    time.sleep(1.5)
    assert entries_on_disk(home) == ["a", "b"]


def test_a_button_that_is_reached_with_tab_is_not_held(home, serve, browse):
    write_entries(home, "first", "second")
    page = browse(serve(), "/memory/")
    # Animations stand still, so a hold never runs out by itself.
    page.context.new_cdp_session(page).send("Animation.setPlaybackRate", {"playbackRate": 0})
    page.get_by_label("More actions").first.click()
    expect(button(page, "Delete")).to_be_visible()
    page.keyboard.press("Tab")
    button(page, "Delete").press("Enter")
    undo = page.locator(".toast").get_by_role("button", name="Undo")
    expect(undo).to_have_css("pointer-events", "none")
    page.keyboard.press("Tab")
    undo.press("Enter")
    expect(page.locator(".entry .prose")).to_have_text(["first", "second"])


def test_live_pages_keep_updating_wherever_the_focus_is(home, serve, browse):
    write_entries(home, "first")
    server = serve()
    memory, history = browse(server, "/memory/"), browse(server, "/history/")
    history.get_by_role("heading", name="History", exact=True).click()
    memory.get_by_role("link", name="Edit", exact=True).first.click()
    memory.get_by_label("Text of the entry").fill("first, edited")
    memory.keyboard.press("Control+Enter")
    expect(memory.get_by_label("Text of the entry")).to_have_count(0)

    write_entries(home, "first, edited", "from the agent")
    for page in (memory, history):
        expect(page.locator("main")).to_contain_text("from the agent")


def test_saving_while_the_server_is_stopped_keeps_the_text(home, serve, browse):
    write(home, "skills/water/SKILL.md", SKILL)
    server = serve()
    skill, new = browse(server, "/skills/edit/water/SKILL.md"), browse(server, "/skills/new/")
    skill.locator(".cm-content").click()
    skill.keyboard.type("Twice in summer.")
    new.get_by_label("Name").fill("feed")
    new.get_by_label("Description").fill("Feed the cat.")
    server.process.terminate()
    server.process.wait()

    button(skill, "Save").click()
    button(new, "Create and edit").click()
    time.sleep(0.5)
    expect(skill.locator("#offline")).to_be_visible()
    expect(skill.locator(".cm-content")).to_contain_text("Twice in summer.")
    expect(new.get_by_label("Description")).to_have_value("Feed the cat.")


def test_an_error_stays_on_its_page(home, serve, browse):
    write(home, "skills/water/SKILL.md", SKILL)
    write(home, "skills/water/references/a.md", "old")
    server = serve()
    page = browse(server, "/skills/view/water/", java_script_enabled=False)
    page.get_by_text("Add a file").click()
    page.locator("[name=files]").set_input_files({"name": "a.md", "mimeType": "text/plain", "buffer": b"new"})
    button(page, "Upload").click()
    expect(page.locator(".toast")).to_contain_text("already exists")
    assert page.url.endswith("/skills/view/water/")

    page.goto(f"{server.url}/settings/backup/")
    button(page, "Verify and preview").click()
    expect(page.get_by_text("Choose a backup file")).to_be_visible()
    button(page, "Make a backup").click()
    link = page.get_by_role("link", name="Download")
    expect(link).to_be_visible()
    other = browse(server, "/settings/backup/")
    button(other, "Done").click()
    expect(button(other, "Make a backup")).to_be_visible()
    link.click()
    expect(page.locator(".toast")).to_contain_text("no longer waiting")
    expect(button(page, "Make a backup")).to_be_visible()
