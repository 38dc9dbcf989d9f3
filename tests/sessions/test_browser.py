from playwright.sync_api import expect

from tests.support.browser import serious_violations
from tests.support.database import add, sql


def test_typing_finds_a_message_which_opens_in_its_context(empty, serve, browse):
    add(empty, "long", *(f"line {n}" for n in range(150)), "數據庫備份失敗", *["later"] * 30)
    add(empty, "job", "备份完成", source="cron")
    page = browse(serve(), "/sessions/")
    assert serious_violations(page) == []
    box = page.get_by_role("searchbox", name="Search conversations")
    box.press_sequentially("备份")
    expect(page.locator(".hit mark")).to_have_text(["備份", "备份"])
    expect(box).to_be_focused()

    page.get_by_role("link", name="No scheduled jobs").click()
    expect(box).to_have_value("-source:cron 备份")
    page.get_by_text("Context").click()
    expect(page.locator(".around .message")).to_have_count(11)
    assert serious_violations(page) == []

    page.locator("a.snippet").click()
    expect(page.locator(".message.focus mark")).to_be_in_viewport()
    assert serious_violations(page) == []
    page.go_back()
    expect(page.locator("a.snippet mark")).to_have_text(["備份"])


def test_open_pages_follow_what_hermes_writes(empty, serve, browse):
    add(empty, "s", "hello")
    server = serve()
    results, transcript = browse(server, "/"), browse(server, "/sessions/s/")
    results.keyboard.press("Control+k")
    results.keyboard.type("frost")
    results.keyboard.press("Enter")
    expect(results.get_by_text("Nothing holds all of that")).to_be_visible()
    add(empty, "s", "frost tonight")
    expect(results.locator(".hit mark")).to_have_text("frost")
    expect(transcript.locator(".message")).to_have_count(2)


def test_searching_and_deleting_work_without_javascript(empty, serve, browse):
    add(empty, "doomed", "xylophone")
    add(empty, "kept", "stays")
    page = browse(serve(), "/sessions/", java_script_enabled=False)
    page.get_by_role("searchbox", name="Search conversations").fill("xylophone")
    page.keyboard.press("Enter")
    page.locator("a.snippet").click()
    page.get_by_role("link", name="Delete…").click()
    expect(page.get_by_text("1 message will be deleted.")).to_be_visible()
    page.get_by_role("button", name="Delete 1 conversation").click()
    expect(page.get_by_text("Deleted 1 conversation.")).to_be_visible()
    assert sql(empty, "SELECT id FROM sessions") == [("kept",)]
