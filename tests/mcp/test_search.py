import pytest

from tests.support import database, installed
from tests.support.cases import write
from tests.support.fronts import eventually
from tests.support.hermes import LATEST
from tests.support.homes import write_entries
from tests.support.shelf import text_of

pytestmark = pytest.mark.usefixtures("empty")


def test_the_best_three_conversations_come_with_five_messages_on_each_side(home, agent):
    around = [f"Line {number}." for number in range(8)]
    for number in range(5):
        database.add(home, f"talk-{number}", *around, "Pick the quince. " * (number + 1), *around)
    found = agent("search", query="quince")
    assert [talk["id"] for talk in found["conversations"]] == ["talk-4", "talk-3", "talk-2"]
    for talk in found["conversations"]:
        texts = [message["text"] for message in talk["messages"]]
        assert (texts[:5], texts[6:]) == (around[-5:], around[:5])
        assert talk["messages"][5]["id"] == talk["match"]
    assert found["index"]["complete"]


def test_huge_messages_are_cut_round_the_match_and_masked(home, agent):
    secret, filler = f"password: {database.PASSWORD} ", "填充文字 " * 4000
    for number in range(3):
        others = [secret + filler] * 5
        database.add(home, f"talk-{number}", *others, f"{filler}{secret}榅桲 {filler}", *others)
    answer = agent.raw("search", query="榅桲").content[0].text
    assert answer.count("榅桲") == 3
    assert len(answer) < 25_000
    assert "tulip" not in answer


def test_the_history_of_an_older_entry_comes_from_the_conversation_that_wrote_it(home, agent):
    call = '{"action": "add", "target": "memory", "content": "Pick the quince."}'
    said = [
        database.user("Remember the quince."),
        *database.exchange("c1", "memory", call, '{"success": true}'),
    ]
    database.write(LATEST, home, {"id": "talk", "messages": said})
    write_entries(home, "Pick the quince.")
    found = agent("memory_history", entry="quince")
    assert found["request"] == "Remember the quince."
    assert [(step["actor"], step["text"]) for step in found["versions"]] == [("agent", "Pick the quince.")]


def test_a_deleted_entry_is_not_handed_back_to_an_agent(home, agent, cli):
    write_entries(home, "Staging is frozen.")
    cli("memory", "remove", "frozen")
    assert agent("search", query="frozen")["entries"] == []


def test_with_the_model_a_search_by_meaning_crosses_languages(home, workspace, agent):
    installed.lend_model(workspace.folder.parent)
    write_entries(home, "The build server runs Debian.", "用户对花生过敏。")
    (said,) = database.add(home, "talk", "I must never eat peanuts, they make me very ill.")
    assert agent("search", query="nut allergy")["entries"] == []
    found = eventually(
        lambda: (a := agent("search", query="nut allergy", semantic=True))["conversations"] and a
    )
    assert (found["entries"][0]["text"], found["conversations"][0]["match"]) == ("用户对花生过敏。", said)


def test_without_the_model_a_search_by_meaning_goes_by_words_and_says_so(home, agent):
    (said,) = database.add(home, "talk", "Pick the quince.")
    found = agent("search", query="quince", semantic=True)
    assert found["conversations"][0]["match"] == said
    assert "model download" in found["problems"][0]["message"]


def test_memory_is_still_searched_when_the_conversations_cannot_be(home, agent):
    write_entries(home, "Pick the quince.")
    (home / "state.db").write_bytes(b"not a database" * 100)
    found = agent("search", query="quince")
    assert (len(found["entries"]), len(found["problems"])) == (1, 1)


@pytest.mark.parametrize(
    ("query", "code"), [(" ", "invalid"), ("x" * 2001, "over_limit")], ids=["empty", "long"]
)
def test_an_empty_or_endless_query_is_refused(agent, query, code):
    assert agent.refused("search", query=query)["code"] == code


def test_a_secret_that_only_the_env_file_gives_away_is_masked_even_when_cut(home, agent, shelf):
    write(home, ".env", "GATE_PASSWORD=violet-tractor-lane\n")
    said = "The gate opens with violet-tractor-lane."
    write_entries(home, said, f"The gate {'x ' * 240}violet-tractor-lane")
    database.add(home, "talk", said)
    shelf.put("gate", text_of("gate", said).replace("Water the beds.", said))
    answers = [
        agent("search", query="gate"),
        agent("memory_read"),
        agent("memory_history", entry="opens"),
        agent("skills_list"),
        agent("skill_read", skill="gate"),
    ]
    assert [answer for answer in map(str, answers) if "violet" in answer or "with •••" not in answer] == []


def test_a_question_gets_the_best_matches_and_is_told_so(home, agent):
    write_entries(home, "We bought two kayaks for the lake.")
    answer = agent("search", query="Did I ever buy a kayak?")
    assert (len(answer["entries"]), answer["best"]) == (1, True)
    assert agent("search", query="kayaks AND canoes")["entries"] == []
