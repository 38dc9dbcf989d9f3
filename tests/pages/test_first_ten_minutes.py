"""What a newcomer comes to do, each within three clicks of the Overview, on a home that real Hermes wrote."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.support.hermes import LATEST
from tests.support.homes import KEY, entries_on_disk, record, write_entries

MOST_CLICKS = 3
SKILL = "skills/devops/orchard-release/SKILL.md"
BACKUPS = "果园项目的数据库备份每天凌晨三点运行；部署之前先检查备份。"
DATABASE = "orchard-api runs PostgreSQL 16.\nMigrations live in db/migrations."


class Newcomer:
    """Starts at the Overview, and gives up at the fourth click."""

    def __init__(self, page):
        self.page, self.clicks = page, 0

    def click(self, role, name, within="body", holding=None):
        self.clicks += 1
        assert self.clicks <= MOST_CLICKS
        self.page.locator(within, has_text=holding).get_by_role(role, name=name).first.click()

    def go_to(self, area):
        self.click("link", area, ".rail")


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    home = tmp_path_factory.mktemp("written") / "home"
    for script in ("1-release", "2-chinese"):
        LATEST.turn(home, script)
    return home


@pytest.fixture
def arrive(written, home, serve, browse):
    """`arrive(*entries)` adds these to what Hermes wrote, and opens the Overview."""

    def open_overview(*entries):
        shutil.copytree(written, home, dirs_exist_ok=True)
        if entries:
            write_entries(home, *entries_on_disk(home), *entries)
        return Newcomer(browse(serve()))

    return open_overview


def test_one_entry_of_the_agents_change_is_undone(arrive, home, workspace):
    record(workspace)
    user = arrive()
    user.go_to("History")
    user.click("button", "Undo this part", ".event", "PostgreSQL 16")
    expect(user.page.locator(".toast")).to_contain_text("You undid")
    assert entries_on_disk(home) == [BACKUPS]


def test_an_entry_leads_to_the_words_that_caused_it(arrive):
    user = arrive()
    user.go_to("Memory")
    user.click("link", "Why?", ".entry", "PostgreSQL 16")
    expect(user.page.locator("main")).to_contain_text("Remember that, and keep the release steps")


def test_a_chinese_conversation_is_found_in_either_script(arrive):
    user = arrive()
    user.page.keyboard.press("/")
    user.page.keyboard.type("備份")
    user.page.keyboard.press("Enter")
    user.click("link", "请记住", "#results")
    expect(user.page.get_by_role("link", name="Transcript")).to_have_attribute("aria-current", "page")
    expect(user.page.locator("main")).to_contain_text("已记住数据库备份的时间")


def test_a_skill_is_fixed_and_rolled_back(arrive, home):
    user = arrive()
    original = (home / SKILL).read_text()
    user.go_to("Skills")
    user.click("link", "Edit", ".skill-row", "orchard-release")
    user.page.locator(".cm-content").press("Control+End")
    user.page.keyboard.type("Tell the night crew.")
    user.page.keyboard.press("Control+Enter")
    expect(user.page.locator(".toast")).to_contain_text("orchard-release")
    assert "Tell the night crew." in (home / SKILL).read_text()
    user.click("button", "Undo", ".toast")
    expect(user.page.locator(".toast")).to_contain_text("You undid")
    assert (home / SKILL).read_text() == original


def test_a_full_memory_is_freed_and_nothing_is_lost(arrive, home):
    user = arrive(*(f"Bed {n} was sown with {'lettuce, ' * 21}and beans." for n in range(9)))
    before = entries_on_disk(home)
    user.click("link", "Free space", "#attention")
    user.click("link", "Free space", "main")
    expect(user.page.get_by_text("Choose which of these go")).to_be_visible()  # The beds rank alike.
    for box in user.page.locator("[name=choose]").all():
        box.check()
    user.click("button", "to the archive")
    expect(user.page.locator(".toast")).to_be_visible()
    kept, archived = entries_on_disk(home), entries_on_disk(home, "memories/MEMORY-archive.md")
    assert len("\n§\n".join(kept)) < 0.8 * 2200
    assert sorted([*kept, *archived]) == sorted(before)


def test_a_leaked_key_is_removed(arrive, home):
    user = arrive(f"The weather service's key is {KEY}.")
    user.click("link", "Recording", "#recording")
    user.click("link", "Forget…", ".secret", "weather")
    user.click("button", "Forget for good")
    expect(user.page.locator("main")).to_contain_text("Done.")
    assert entries_on_disk(home) == [DATABASE, BACKUPS, "The weather service's key is (forgotten)."]


def test_an_entry_is_added_and_deleted_with_the_keyboard_alone(home, serve, browse):
    write_entries(home, "first")
    page = browse(serve(), "/memory/")

    def press(target):
        expect(target).to_be_visible()
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return page.keyboard.press("Enter")
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {target}")

    press(page.get_by_role("link", name="Skip to content"))
    press(page.locator("#store-memory").get_by_role("link", name="Add an entry"))
    expect(page.get_by_label("Text of the entry")).to_be_focused()
    page.keyboard.type("second")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".entry .prose")).to_have_text(["first", "second"])
    press(page.get_by_label("More actions").first)
    press(page.get_by_role("button", name="Delete"))
    expect(page.locator(".entry .prose")).to_have_text(["second"])
    press(page.locator(".toast", has_text="removed").get_by_role("button", name="Undo"))
    expect(page.locator(".entry .prose")).to_have_text(["first", "second"])


def test_the_snapshot_is_exported(arrive):
    user = arrive()
    user.go_to("Memory")
    user.click("link", "Snapshot")
    with user.page.expect_download() as started:
        user.click("button", "Download")
    assert started.value.suggested_filename == "chapter9_memory_snapshot.txt"
    assert BACKUPS in started.value.path().read_text(encoding="utf-8")
