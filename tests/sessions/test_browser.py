import pytest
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


def test_filters_and_words_combine(empty, serve, browse):
    add(empty, "wanted", "发票已经整理", source="weixin", time=1_780_000_000)
    add(empty, "too-old", "整理旧发票", source="weixin")
    add(empty, "elsewhere", "发票整理好了", time=1_780_000_000)
    page = browse(serve(), "/sessions/")
    box, hits = page.get_by_role("searchbox", name="Search conversations"), page.locator("a.snippet")
    page.get_by_label("Source").select_option("weixin")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".conversation-row")).to_have_count(2)
    page.get_by_label("From").fill("2026-01-01")
    box.fill("发票，整理")
    expect(hits).to_have_text(["发票已经整理"])
    with page.expect_navigation():
        box.press("Enter")
    expect(hits).to_have_text(["发票已经整理"])
    expect(page.get_by_label("Source")).to_have_value("weixin")
    assert serious_violations(page) == []
    page.get_by_role("link", name="Clear filters").click()
    expect(hits).to_have_count(3)


@pytest.mark.parametrize(
    ("role", "lines"), [("user", 400), ("assistant", 4000), ("tool", 150), ("tool", 4000)]
)
def test_a_hit_at_the_end_of_a_long_message_opens_at_the_hit(empty, serve, browse, role, lines):
    add(empty, "long", "Another line of it.\n\n" * lines + "xylophone", *["later"] * 20, role=role)
    page = browse(serve(), "/sessions/?q=xylophone")
    page.locator("a.snippet").click()
    expect(page.locator("#transcript .focus mark").last).to_be_in_viewport()
