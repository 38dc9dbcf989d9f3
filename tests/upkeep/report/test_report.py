import re
import shutil
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from markdown_it import MarkdownIt

from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from tests.backup.homes import SKILL, Place
from tests.support import database
from tests.support.hermes import LATEST


@pytest.fixture
def here(cli, home, tmp_path):
    """First recorded twenty days ago."""
    place = Place(cli, home, tmp_path / "data")
    place.write("memories/MEMORY.md", "The kettle is in the attic.\n§\nDeploys are on Friday.\n§\nUses tabs.")
    for name in ("tea", "coffee", "cocoa", "juice"):
        place.write(f"skills/{name}/SKILL.md", SKILL.replace("tea", name))
    then = (datetime.now().astimezone() - timedelta(20)).timestamp()
    with closing(wiring.open_workspace(Home(home), place.data, lambda: then).ledger) as ledger:
        ledger.catch_up()
    return place


def test_entries_are_reported_by_what_the_week_came_to(here):
    here("memory", "replace", "kettle", "The kettle is in the hall.")
    here("memory", "replace", "kettle", "The kettle is in the kitchen.")
    here("memory", "remove", "Friday")
    here("memory", "add", "用户喜欢绿茶。")
    here("history", "revert", here("memory", "add", "A mistake.")["change"])
    report = here("report")
    assert [
        [(i["before"], i["after"]) for i in report[key]] for key in ("learned", "changed", "dropped")
    ] == [
        [(None, "用户喜欢绿茶。")],
        [("The kettle is in the attic.", "The kettle is in the kitchen.")],
        [("Deploys are on Friday.", None)],
    ]
    assert (report["changes"], report["notes"]) == ({"you": 6}, [])
    assert here("report", "--until", "1w")["changes"] == {}


def test_skills_are_followed_through_their_moves(here):
    here.write("skills/soup/SKILL.md", SKILL.replace("tea", "soup"))
    here.write("skills/tea/references/kinds.md", "Green.")
    here.write("SOUL.md", "Be brief.")
    edited = here.changes()[0]["id"]
    here("skills", "archive", "coffee")
    shutil.rmtree(here.home / "skills/cocoa")
    here("skills", "archive", "juice")
    here("skills", "restore", "juice")
    report = here("report")
    assert [
        [(i.get("name"), i.get("how")) for i in report[key]] for key in ("learned", "changed", "dropped")
    ] == [
        [("soup", "created")],
        [("tea", "edited"), (None, None)],
        [("coffee", "archived"), ("cocoa", "deleted")],
    ]
    assert report["changed"][0]["change"] == edited


def test_what_was_found_at_the_start_is_not_news(here):
    report = here("report", "--days", "30")
    assert report["learned"] == []
    assert "Recording began" in report["notes"][0]


def test_the_markdown_masks_secrets_and_lets_no_entry_become_markup(here, client, tmp_path):
    here("memory", "add", f"![x](https://example.org/x) <b>\n# Title\npassword: {database.PASSWORD}")
    here("report", "-o", tmp_path / "week.md")
    text = (tmp_path / "week.md").read_text(encoding="utf-8")
    html = MarkdownIt().render(text)
    assert "![x](https://example.org/x) &lt;b&gt; # Title" in html
    assert database.PASSWORD not in text + client.get("/report/").text + str(here("report"))
    assert client.get("/report/download").text == text


def test_topics_come_from_what_the_user_said_to_real_hermes(here, client):
    def chat(name, *texts, source="cli"):
        return {
            "id": name,
            "source": source,
            "messages": [*map(database.user, texts), database.agent("Parrots!")],
        }

    database.write(
        LATEST,
        here.home,
        chat("a", "Renew my passport", "帮我订去成都的高铁票"),
        chat("b", "Which photo does a passport need?", "高铁票可以改签吗"),
        *(chat(f"cron{n}", "Check the weather", source="cron") for n in range(3)),
    )
    report = here("report")
    assert (report["conversations"], {topic["text"] for topic in report["topics"]}) == (
        2,
        {"passport", "高铁票"},
    )
    link = re.search(r'href="([^"]*q=passport[^"]*)"', client.get("/report/").text)[1]
    assert "Which photo" in client.get(link).text


def test_neither_an_unreadable_database_nor_a_missing_provider_costs_the_report(here):
    here.write("state.db", b"not a database" * 100)
    here("memory", "add", "Still reported.")
    report = here("report", "--reflect")
    assert "damaged" in report["notes"][0]
    assert report["reflection_error"]["message"]
    assert len(report["learned"]) == 1


@pytest.mark.parametrize("day", ["soon", "0001-01-01", "9999-12-31"])
def test_a_day_that_makes_no_sense_is_refused(client, day):
    assert client.get("/report/", {"until": day}).status_code == 400


def test_the_chinese_report_has_chinese_marks(here, cli, monkeypatch):
    here("memory", "add", "用户喜欢绿茶，住在文三路八号。")
    cli("forget", "--yes", stdin="住在文三路八号\n")
    monkeypatch.setenv("LANGUAGE", "zh_CN")
    assert "- **MEMORY.md**（你）：用户喜欢绿茶，（已遗忘）。" in cli("report").stdout
