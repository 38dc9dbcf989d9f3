import json
import random
from datetime import datetime

import pytest

from hermes_web.text.query import parse
from hermes_web.text.secrets import MASK
from sessions import indexer, search
from tests.support import cases
from tests.support.database import add, agent, exchange, hits, ids, sql, user, write
from tests.support.hermes import LATEST


def test_every_awkward_query_is_answered_right(hermes, home, workspace):
    case = cases.load("queries")
    stored = [{k: v for k, v in row.items() if k not in ("id", "state")} for row in case["messages"]]
    write(hermes, home, {"id": "s", "messages": stored})
    for row in case["messages"]:
        if hermes is LATEST and "state" in row:
            compacted = row["state"] == "compacted"
            sql(home, "UPDATE messages SET active = 0, compacted = ? WHERE id = ?", compacted, row["id"])
        elif row.get("state") == "rewound":  # The older releases delete what is undone.
            sql(home, "DELETE FROM messages WHERE id = ?", row["id"])
    found = {query["query"]: ids(workspace, query["query"]) for query in case["queries"]}
    assert found == {query["query"]: query["expected_ids"] for query in case["queries"]}


def test_the_index_agrees_with_reading_every_message(empty, workspace):
    rng = random.Random(1)
    pieces = [*"ab猫貓狗の서ดี1+.，。…🚀¦_", " ", " ", " ", "ab", "É", "कि", "\n", "\u200d", "\0", "\u3000"]

    def made_up(longest):
        return "".join(rng.choices(pieces, k=rng.randint(1, longest)))

    texts = [made_up(12) for _ in range(300)]
    numbers = add(empty, "s", *texts)
    indexer.update_all(workspace)
    shapes = [
        "{}",
        '"{}"',
        "{}*",
        "{} {}",
        "{} OR {}",
        "{} NOT {}",
        "NOT {}",
        "NOT ({} NOT {})",
        '{} ("{}" OR NOT {})',
    ]
    answered = 0
    for _ in range(700):
        text = rng.choice(shapes).format(*(made_up(4) for _ in range(3)))
        query = parse(text)
        expected = [number for number, body in zip(numbers, texts, strict=True) if query.matches(body)]
        results = search.best_messages(workspace, query, limit=8, order="oldest")
        assert results.total == len(expected), text
        assert [hit.message_id for group in results.groups for hit in group.hits] == expected[:8], text
        answered += 0 < len(expected) < len(texts)
    assert answered > 300


@pytest.mark.parametrize(
    "text",
    ["(" * 900 + "a", "a NOT " * 300, "NOT (a " * 200, "a OR " * 390, "猫" * 2000, "\ud800", "in:\ud800"],
)
def test_extreme_queries_are_answered(empty, workspace, text):
    add(empty, "s", "a b")
    assert ids(workspace, text) in ([], [1])
    assert not ids(workspace, "zucchini")


def test_text_inside_tool_calls_and_results_is_found_as_it_reads(hermes, home, workspace):
    result = json.dumps({"output": "first\nsecond 备份完成", "error": None})
    messages = exchange("c1", "terminal", json.dumps({"command": "echo 向日葵"}), result)
    write(hermes, home, {"id": "s", "messages": [*messages, user("terminal output")]})
    assert ids(workspace, "向日葵") == [1]
    assert ids(workspace, "second 备份") == [2]
    assert ids(workspace, "tool:terminal") == [1, 2]
    assert ids(workspace, "error") == ids(workspace, "tool:term") == []


def test_filters_narrow_the_search(empty, workspace):
    march = datetime(2026, 3, 9).astimezone().timestamp()
    add(empty, "a", "rain", time=march - 1)
    add(empty, "a", "rain", role="assistant", time=march)
    add(empty, "b", "rain", "sun", source="telegram", time=march + 86_400)
    add(empty, "c", "rain", source="cron", time=march + 86_400)
    assert ids(workspace, "rain role:assistant") == [2]
    assert ids(workspace, "rain source:Telegram source:cron") == [3, 5]
    assert ids(workspace, "rain -source:cron -role:assistant") == [1, 3]
    assert ids(workspace, "rain before:2026-03-09") == [1]
    assert ids(workspace, "after:2026-03-09 before:2026-03-10") == [2]
    assert ids(workspace, "in:b") == [3, 4]


def test_what_people_said_comes_first_and_cron_last(empty, workspace):
    cron = add(empty, "job", "backup backup", source="cron", time=1_760_000_000)
    tool = add(empty, "a", "backup backup backup", role="tool", time=1.6e9)
    buried = add(empty, "b", "backup " + "and so on " * 100, time=1e9)
    plain = add(empty, "c", "the backup", time=1.5e9)
    add(empty, "d", *["unrelated"] * 10)
    assert [hit.message_id for hit in hits(workspace, "backup")] == plain + buried + tool + cron
    assert [
        hit.message_id for hit in hits(workspace, "backup", order="newest")
    ] == cron + tool + plain + buried
    second = search.best_messages(workspace, parse("backup"), limit=2, offset=1)
    assert (second.total, [group.id for group in second.groups]) == (4, ["b", "a"])


def test_hits_are_grouped_by_conversation_with_true_counts(home, workspace):
    write(
        LATEST,
        home,
        {
            "id": "first",
            "title": "Orchard",
            "messages": [user("plum"), agent("plum")],
            "ended": "compression",
        },
        {"id": "second", "parent_session_id": "first", "messages": [user("plum jam"), agent("plum pie")]},
        {"id": "other", "messages": [user("a long story that ends in a plum")]},
    )
    results = search.by_conversation(workspace, parse("plum"), limit=1)
    assert (results.total, results.counts) == (5, {"first": 4, "other": 1})
    assert [(group.title, len(group.hits)) for group in results.groups] == [("Orchard", 3)]
    (group,) = search.by_conversation(workspace, parse("plum"), limit=1, offset=1).groups
    assert group.title == "a long story that ends in a plum"


def test_secrets_are_masked_in_snippets_and_titles(empty, workspace):
    add(empty, "s", "the deploy key is sk-" + "Zq7Xw9Kv" * 5)
    (group,) = search.best_messages(workspace, parse("deploy")).groups
    assert group.title == group.hits[0].snippet.text == f"the deploy key is {MASK}"


def test_rows_that_are_not_well_formed_are_still_found(empty, workspace):
    add(empty, "s", b"caf\xe9 one", '\0json:[{"type": "text", "text": "two \\ud83d"}]', "\0json:{three", None)
    add(empty, "s", "[" * 100_000 + " four", role="tool")
    sql(empty, "UPDATE messages SET tool_calls = 'five', timestamp = 1e300 WHERE id = 4")
    assert ids(workspace, "one OR two OR three OR four OR five") == [1, 2, 3, 4, 5]
    assert all(hit.snippet.text.encode() and hit.time for hit in hits(workspace, "NOT nothing"))
