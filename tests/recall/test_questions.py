"""Questions as people ask them, without the model."""

from datetime import date, datetime, timedelta

import pytest

from hermes_web.demo import state_db
from hermes_web.recall import fusion
from hermes_web.text.dates import Period, find_periods
from hermes_web.text.query import parse
from tests.recall.scene import BACKUP, TEA, add_skill, say
from tests.support.homes import KEY, write_entries

BOUGHT = "We bought two kayaks for the lake."


def best(workspace, text):
    return [match.hit.snippet.text for match in fusion.search(workspace, parse(text), 20).matches]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("what broke last march?", "2026-03-01", "2026-03-31"),
        ("last july", "2025-07-01", "2025-07-31"),
        ("on the 3rd of may, 2023", "2023-05-03", "2023-05-03"),
        ("on may 3", "2026-05-03", "2026-05-03"),
        ("2024-02-29", "2024-02-29", "2024-02-29"),
        ("two weeks ago", "2026-06-01", "2026-06-07"),
        ("last friday", "2026-06-12", "2026-06-12"),
        ("我在5月2日看了什么", "2026-05-02", "2026-05-02"),
        ("去年十二月二十五号", "2025-12-25", "2025-12-25"),
        ("上周五", "2026-06-12", "2026-06-12"),
        ("三个月前", "2026-03-01", "2026-03-31"),
        ("前天", "2026-06-15", "2026-06-15"),
    ],
)
def test_a_date_is_read(text, first, last):
    periods, _ = find_periods(text, date(2026, 6, 17))
    assert periods[0] == Period(date.fromisoformat(first), date.fromisoformat(last))


@pytest.mark.parametrize("text", ["may i march on", "port 2048", "13月40日", "2023-02-30", "v2024-1-x"])
def test_other_words_and_numbers_are_no_date(text):
    assert find_periods(text, date(2026, 6, 17)) == ([], text)


def test_a_question_finds_stems_and_the_exact_search_does_not(workspace, cli, client):
    say(workspace, "chat", BOUGHT)
    question = "Did I ever buy a kayak?"
    assert cli.json("search", question)["hits"] == []
    assert "Best matches" in cli("search", "--best", question).stdout
    (hit,) = client.get("/api/search", {"q": question, "best": "1", "kind": "session"}).json()["hits"]
    assert (hit["text"], hit["url"]) == (BOUGHT, "/sessions/chat/?at=1#m1")
    page = client.get("/search/", {"q": question}).text
    assert "Best matches" in page
    assert "<mark>bought</mark>" in page
    assert "<time" in page.partition('id="matches"')[2]
    assert "Best matches" not in client.get("/search/", {"q": "kayaks AND canoes"}).text


def test_entries_and_skills_are_found_and_a_kind_can_be_chosen(home, cli):
    write_entries(home, TEA, BACKUP)
    add_skill(home, "albums", "Sort photos into albums.")
    question = "Where are my photos copied to?"
    assert [hit["kind"] for hit in cli.json("search", "--best", question)["hits"]] == ["memory", "skill"]
    assert [hit["id"] for hit in cli.json("search", "--best", "--kind=skill", question)["hits"]] == ["albums"]
    assert [hit["text"] for hit in cli.json("search", "--best", "我喜歡喝什麼烏龍茶？")["hits"]] == [TEA]


def test_an_answer_is_found_by_the_question_before_it(workspace):
    say(workspace, "chat", "Which dentist do you recommend?", "Dr Okafor, on Mill Lane.")
    say(workspace, "other", BOUGHT)
    assert set(best(workspace, "who was the recommended dentist")) == {
        "Which dentist do you recommend?",
        "Dr Okafor, on Mill Lane.",
    }


def test_the_day_in_a_question_decides(workspace):
    for days_ago, dish in ((30, "今天做了红烧肉这道菜"), (60, "今天做了酸菜鱼这道菜")):
        say(workspace, f"chat{days_ago}", dish, days_ago=days_ago)
    for days_ago, dish in ((30, "红烧肉"), (60, "酸菜鱼")):
        day = datetime.now().astimezone() - timedelta(days_ago)
        assert dish in best(workspace, f"{day.month}月{day.day}日我做了什么菜？")[0]


def test_quotes_operators_filters_and_addresses_stay_exact(workspace):
    old, new = "The printer is at 10.0.0.17 in the hall.", "The hall printer moved to 10.0.0.71."
    say(workspace, "chat", old, new)
    assert best(workspace, 'where is the "hall printer" now') == [new]
    assert best(workspace, "printer NOT moved") == [old]
    assert best(workspace, "which printers role:user") == [old]
    assert best(workspace, "what runs on 10.0.0.17?") == best(workspace, "10.0.0.17") == [old]
    assert best(workspace, "printer AND scanner") == []


def test_what_a_tool_wrote_comes_after_what_was_said_and_is_masked(workspace):
    lines = [state_db.terminal("env", f"kayak_shop key {KEY}"), state_db.user(BOUGHT)]
    state_db.store(workspace, state_db.Chat("", "cli", lines), "chat", datetime.now().astimezone())
    said, tool = best(workspace, "any kayak?")
    assert (said, "kayak_shop" in tool, KEY[20:40] in tool) == (BOUGHT, True, False)


@pytest.mark.parametrize(
    "text", ["", "?!", "who am I", '"', "in 1900", "99 years ago", "\udc80 x", "茶" * 2000]
)
def test_an_odd_question_is_answered(workspace, text):
    say(workspace, "chat", BOUGHT)
    assert best(workspace, text) == []
