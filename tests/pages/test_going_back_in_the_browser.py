"""Undoing a repair, and bringing back what search found, take nothing else away."""

from playwright.sync_api import expect

from tests.history.test_lineage import LIST, repaired
from tests.support.homes import entries_on_disk, record


def test_undoing_a_conversion_keeps_what_the_agent_added_since(home, workspace, serve, browse):
    _, repair = repaired(workspace, LIST.encode("gbk"), "gbk")
    record(workspace, *entries_on_disk(home), "Added later.")
    page = browse(serve(), f"/history/{repair.id}/undo/")
    expect(page.get_by_role("alert").filter(has_text="can only be undone whole")).to_be_visible()
    expect(page.get_by_role("radio")).to_have_count(0)
    assert entries_on_disk(home) == [*LIST.split("\n"), "Added later."]


def test_undoing_one_piece_of_a_repair_keeps_the_fact(home, workspace, serve, browse):
    _, repair = repaired(workspace, LIST.encode())
    page = browse(serve(), f"/history/{repair.id}/")
    page.get_by_role("button", name="Undo this part").last.click()
    expect(page.locator(".toast").first).to_contain_text("You undid")
    assert entries_on_disk(home) == [LIST]


def test_a_search_brings_back_a_lost_entry_even_into_a_full_file(home, workspace, serve, browse):
    record(workspace, "Keeps bees.", "The bees swarm in May, so the spare hive must be ready.")
    record(workspace, "x" * 2170)
    page = browse(serve(), "/search/?q=bees")
    page.locator(".lost", has_text="Keeps").get_by_role("button", name="Bring back").click()
    expect(page.locator(".lost")).to_have_count(1)
    page.get_by_role("button", name="Bring back").click()
    page.get_by_role("button", name="Go over the limit").click()
    expect(page.locator("#store-memory .entry")).to_have_count(3)
