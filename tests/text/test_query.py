from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.errors import OverLimit
from hermes_web.text.query import parse, start_of_day


@pytest.mark.parametrize(
    ("query", "found", "missed"),
    [
        ("deploy", "Deploy tonight", "deployment"),
        ("deploy*", "deployment", "redeploy"),
        ("docker", "先用Docker部署", "dockerfile"),
        ("Python脚本", "写个 Python 脚本", "Python的脚本"),
        ("公众号 算法", "算法和公眾號", "公众号文章"),
        ("猫", "熊猫", "狗"),
        ("อากาศ", "วันนี้อากาศดีมาก", "วันนี้"),
        ('"good morning"', "Good,\nmorning", "morning good"),
        ("“good morning”", "good morning", "goodmorning"),
        ('"good morn"*', "good morning", "good evening"),
        ('"good morning', "good morning", "morning, good"),
        ('"a + b"', "a+b", "a - b"),
        ("C++", "in C++17", "in C# or ObjC++"),
        ("*.py", "main.py", "main py"),
        ("v2.4.1", "to v2.4.1.", "v2.4.10"),
        ("refill(tank)", "Call refill(tank), then", "refill tank"),
        ("spade?", "a spade", "spades"),
        ("备份？", "先备份", "备用"),
        ("?", "why?", "why"),
        ("a b OR c", "c", "a"),
        ("a (b OR c)", "a c", "c"),
        ('("a b" OR c) d', "a b d", "a b"),
        ("a NOT (b OR c)", "a", "a c"),
        ("a (NOT b)", "a", "a b"),
        ("NOT b", "a", "b"),
        ("OR a AND", "a", "or and"),
        ("a) (b", "b a", "a"),
        ("not found", "not found", "found"),
        ("AND", "this and that", "this"),
        ('"', 'say "hi"', "say hi"),
        ("before:lunch", "before:lunch", "lunch"),
        ("https://example.invalid/a", "see https://example.invalid/a", "example.invalid"),
    ],
)
def test_a_query_finds_what_it_says(query, found, missed):
    assert parse(query).matches(found)
    assert not parse(query).matches(missed)


@pytest.mark.parametrize("text", ["", "  \n", "\u200d", "\0"])
def test_an_empty_query_matches_nothing(text):
    assert not parse(text)
    assert not parse(text).matches("anything")


def test_filters_are_taken_out_of_the_words():
    query = parse('Role:user backup -source:cron NOT tool:terminal source:"my bot" after：2026-03')
    assert [str(found) for found in query.filters] == [
        "role:user",
        "-source:cron",
        "-tool:terminal",
        'source:"my bot"',
        "after:2026-03",
    ]
    assert [term.text for term in query.terms] == ["backup"]
    assert query.without(query.filters[2]) == 'Role:user backup -source:cron source:"my bot" after：2026-03'


def test_days_are_read_from_the_calendar_or_counted_back():
    assert start_of_day("2026/3/9") == start_of_day("2026年3月9日") == datetime(2026, 3, 9).astimezone()
    assert start_of_day("2026") == datetime(2026, 1, 1).astimezone()
    assert start_of_day("today").date() - start_of_day("2w").date() == timedelta(14)
    assert [start_of_day(value) for value in ("2026-02-30", "0000", "9999y", "03/09/2026")] == [None] * 4


def test_more_mentions_in_less_text_score_higher():
    texts = ["backup backup", "backup", "backup " + "and more " * 200, "nothing"]
    twice, once, buried, absent = map(parse("backup").score, texts)
    assert twice > once > buried > absent


def test_a_pasted_document_is_refused():
    with pytest.raises(OverLimit):
        parse("word " * 1000)


@given(st.lists(st.sampled_from([*'()"*-: \\a猫%\0\ud800', " AND ", " OR ", " NOT ", "role:", "in:"])))
def test_nothing_typed_is_an_error(pieces):
    assert all(term.text.strip() for term in parse("".join(pieces)).terms)


@given(st.text(st.characters(exclude_characters='"“”」')))
def test_any_text_in_quotes_finds_itself(text):
    assert parse(f'"say {text} now"').matches(f"I say {text} now.")


@pytest.mark.parametrize(
    "typed",
    [
        "发票，整理",
        "发票、整理。",
        "发票；整理？",
        "发票：整理！",
        "发票,整理",
        "《发票》整理",
        "发票（整理）",
        "发票「整理」",
        "『发票』，整理",
    ],
)
def test_chinese_punctuation_parts_words_as_a_space_does(typed):
    assert parse(typed).node == parse("发票 整理").node


def test_full_width_punctuation_groups_ends_a_filter_and_is_kept_in_quotes_and_numbers():
    assert parse("（发票 OR 收据），整理").node == parse("(发票 OR 收据) 整理").node
    query = parse("source:cli，发票")
    assert ([str(item) for item in query.filters], query.node) == (["source:cli"], parse("发票").node)
    assert not parse("“发票，整理”").matches("整理了发票")
    assert parse("10：30").node == parse("10:30").node
    assert parse("，").matches("好，走")
