import pytest

from tests.support import cases
from tests.support.database import PASSWORD, add, sql


@pytest.fixture
def filled(empty, workspace):
    """The word is in an entry, a deleted entry, a skill and a message."""
    cases.write(empty, "memories/MEMORY.md", f"备份 password={PASSWORD}\n§\n旧的备份在磁带上\n§\nUnrelated")
    cases.write(empty, "skills/ops/nightly/SKILL.md", "---\nname: nightly\ndescription: d\n---\n检查備份\n")
    workspace.ledger.catch_up()
    cases.write(empty, "memories/MEMORY.md", f"备份 password={PASSWORD}\n§\nUnrelated")
    add(empty, "s", "hello", "备份失败了")
    return empty


def test_one_query_finds_every_kind_and_each_hit_leads_to_its_page(filled, cli, client):
    found = cli.json("search", "备份")
    assert found == client.get("/api/search?q=备份").json()
    assert [hit["kind"] for hit in found["hits"]] == ["memory", "history", "skill", "session"]
    page = client.get("/search/?q=备份").text
    assert PASSWORD not in page + str(found)
    for hit, words in zip(found["hits"], ["Unrelated", "磁带", "检查備份", "备份失败了"], strict=True):
        assert hit["url"].partition("?")[0] in page
        assert words in client.get(hit["url"]).text


def test_the_limit_does_not_change_the_totals(filled, cli):
    found = cli.json("search", "备份", "--limit", 1)
    assert (len(found["hits"]), sum(found["totals"].values())) == (1, 4)


def test_a_filter_leaves_only_messages(filled, cli):
    assert [hit["kind"] for hit in cli.json("search", "备份 role:user")["hits"]] == ["session"]


def test_what_cannot_be_searched_is_named_beside_what_was_found(filled, cli, client):
    (filled / "state.db").write_bytes(b"not a database" * 100)
    found = cli.json("search", "备份")
    assert (len(found["hits"]), [problem["code"] for problem in found["problems"]]) == (3, ["unreadable"])
    assert "Nothing matches" not in cli("search", "nowhere").output
    page = client.get("/search/?q=nowhere").text
    assert "is damaged" in page
    assert "Nothing holds" not in page


def test_a_home_without_conversations_has_no_problem(home, cli):
    cases.write(home, "memories/USER.md", "Likes tea")
    found = cli.json("search", "tea")
    assert ([hit["text"] for hit in found["hits"]], found["problems"]) == (["Likes tea"], [])


def test_every_matching_title_is_counted_and_masked(empty, cli, client):
    for number in range(7):
        add(empty, f"s{number}", "hello")
    sql(empty, "UPDATE sessions SET title = 'Frost ' || id || ?", f" password={PASSWORD}")
    found = cli.json("search", "frost")
    assert (found["totals"]["session"], len(found["hits"])) == (7, 7)
    assert PASSWORD not in str(found) + client.get("/sessions/?q=frost").text
