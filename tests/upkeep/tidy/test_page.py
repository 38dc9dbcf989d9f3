import pytest
from playwright.sync_api import expect

from hermes_web.hermes import entries as hermes
from hermes_web.upkeep.tidy import rules, survey
from memory import stores
from tests.support.browser import serious_violations
from tests.support.cases import write
from tests.upkeep.tidy.scene import KEY, PORTS, fill, held, limit, say

HIKING = "User likes hiking."
PAGES = ["/tidy/", "/tidy/importance/", "/tidy/prune/memory/", "/tidy/prune/user/", "/tidy/shelves/"]


def test_ticks_move_the_bars_outlast_a_write_by_the_agent_and_apply_as_one_change(home, serve, browse):
    fill(home, *PORTS, HIKING)
    limit(home, 120)
    page = browse(serve(), "/tidy/")
    amounts = page.locator(".gauge output")
    expect(page.locator(".gauge.full")).to_have_count(1)
    page.get_by_label("Move this one to the archive").first.check()
    page.get_by_label("Move to USER.md").check()
    expect(amounts).to_have_text(["41 / 120 · 34%", "18 / 1,375 · 1%"])
    expect(page.locator(".gauge.full")).to_have_count(0)
    fill(home, *PORTS, HIKING, "New.")
    expect(amounts.first).to_have_text("48 / 120 · 40%")
    assert serious_violations(page) == []
    page.get_by_role("button", name="Apply ticked").click()
    expect(page.get_by_text("Nothing to suggest")).to_be_visible()
    assert (hermes.size(held(home)), held(home, "USER.md")) == (48, [HIKING])
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Move to USER.md")).not_to_be_checked()
    assert held(home) == [*PORTS, HIKING, "New."]


def test_the_forms_work_without_scripts(home, workspace, client):
    fill(home, *PORTS, HIKING)
    conflict, misplaced = rules.find_suggestions(survey.take_survey(workspace)).open
    assert client.post("/tidy/apply").status_code == 400
    assert "1 dismissed suggestion" in client.post("/tidy/dismiss", {"id": misplaced.id}, follow=True).text
    assert "Move to USER.md" in client.post("/tidy/bring-back", {"id": misplaced.id}, follow=True).text
    client.post("/tidy/apply", {"option": conflict.options[1].id})
    assert held(home) == [PORTS[0], HIKING]


@pytest.mark.parametrize(
    "content", [b"", "不是UTF-8".encode("gbk"), f"<script>x</script> key {KEY}".encode()]
)
def test_every_page_opens_and_shows_neither_markup_nor_secrets(home, client, content):
    write(home, stores.MEMORY, content)
    limit(home, 30)
    for url in PAGES:
        response = client.get(url)
        assert response.status_code == 200 or "Repair it first" in response.text
        assert KEY not in response.text
        assert "<script>x" not in response.text


def test_an_outdated_entry_is_replaced_everywhere_and_a_merge_warns_as_it_is_typed(
    home, workspace, serve, browse
):
    fill(
        home,
        "The wiki server is at 10.0.0.5.",
        "Logs rotate every night.",
        "Logs rotate every night. They are gzipped.",
    )
    say(workspace, "the wiki server is at 10.0.4.2 these days", -1)
    page = browse(serve(), "/tidy/")
    expect(page.get_by_role("button", name="Still true")).to_be_visible()
    page.get_by_label("As one entry").fill("Logs rotate nightly.")
    expect(page.get_by_text("The merged text drops “gzipped”.")).to_be_visible()
    assert serious_violations(page) == []
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(page.get_by_label("As one entry")).to_have_count(0)
    page.locator("form").get_by_role("link", name="Replace everywhere").click()
    page.get_by_label("New value").fill("10.0.4.3")
    page.get_by_role("button", name="Replace everywhere").click()
    expect(page.locator(".change")).to_contain_text("3")
    assert "10.0.0.5" in held(home)[0], "A value changed after the preview needs a new preview."
    page.get_by_role("button", name="Replace everywhere").click()
    expect(page.get_by_text("Nothing to suggest")).to_be_visible()
    assert held(home) == ["The wiki server is at 10.0.4.3.", "Logs rotate nightly."]


def test_an_expiry_date_is_set_from_the_entrys_menu_and_raised_once_past(home, serve, browse):
    fill(home, "The parking permit covers the harbour garage.")
    page = browse(serve(), "/memory/")
    page.wait_for_load_state("load")
    page.get_by_label("More actions").click()
    page.get_by_role("link", name="Expiry date…").click()
    page.get_by_label("Holds until").fill("2020-01-31")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".badge", has_text="Until 2020-01-31")).to_be_visible()
    page.goto(page.url.partition("/memory/")[0] + "/tidy/")
    page.get_by_role("link", name="Change the date").click()
    page.get_by_role("button", name="Remove the date").click()
    expect(page.get_by_text("The parking permit")).to_be_visible()
    assert list((home / "hermes-web/expiry").glob("*.json")) == []
