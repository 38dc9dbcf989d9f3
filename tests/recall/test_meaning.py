import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import meaning as benchmark
from hermes_web.recall import embeddings, texts
from sessions import indexer
from tests.recall.scene import BACKUP, SEAT, TEA, TOOTH, add_skill, build, found, say, stored
from tests.support import database
from tests.support.hermes import LATEST
from tests.support.homes import KEY, write_entries


def test_a_paraphrase_finds_its_entry_in_the_top_three():
    places = benchmark.places_of_paraphrases()
    assert sum(found.fused <= 3 for found in places) >= 0.85 * len(places)
    assert all(found.fused <= 3 for found in places if found.language == "cross")


def test_entries_shelves_skills_and_what_hermes_stored_are_found_by_their_idea(home, cli, model):
    write_entries(home, TEA, BACKUP)
    write_entries(home, SEAT, path="memories/MEMORY-travel.md")
    add_skill(home, "prune-roses", "Cut back rose bushes in late winter.")
    database.write(LATEST, home, {"id": "chat", "messages": [database.user(TOOTH), database.agent("OK")]})
    for query, kind, text in [
        ("what tea does the user drink", "memory", TEA),
        ("坐飞机选什么座位", "memory", SEAT),
        ("修剪玫瑰", "skill", "Cut back rose bushes in late winter."),
        ("牙疼看医生", "session", TOOTH),
    ]:
        assert cli.json("search", query)["hits"] == []
        best = cli.json("search", "--semantic", query)["hits"][0]
        assert (best["kind"], best["text"]) == (kind, text)
        assert [reason["by"] for reason in best["why"]] == ["meaning"]
    assert best["url"] == "/sessions/chat/?at=1#m1"
    assert "Similar meaning" in cli("search", "--semantic", "牙疼看医生").stdout
    assert cli.json("search", "--semantic", "quantum chromodynamics")["hits"] == []


def test_a_hit_by_both_words_and_meaning_comes_first_and_says_so(home, cli, model):
    write_entries(home, "Pictures are backed up weekly.", BACKUP)
    first, second = cli.json("search", "--semantic", "photo library copied")["hits"]
    assert (first["text"], [reason["by"] for reason in first["why"]]) == (BACKUP, ["words", "meaning"])
    assert [reason["by"] for reason in second["why"]] == ["meaning"]
    assert cli.json("search", "--semantic", "libr")["hits"][0]["why"][0]["by"] == "words"


def test_words_scattered_through_a_long_skill_count_for_less_than_its_purpose(home, cli, model):
    add_skill(home, "jotter", "Write down memos and ideas in a notebook.")
    add_skill(home, "boiler", "Service the boiler.", f"Take off the lid. {'Turn the valve. ' * 200} Notes.")
    assert [hit["id"] for hit in cli.json("search", "--semantic", "take notes")["hits"]] == [
        "jotter",
        "boiler",
    ]


def test_what_is_linked_to_a_hit_follows_it_and_says_how(home, cli, model):
    fuse = "The cellar socket is on fuse 7."
    write_entries(home, TEA, fuse, BACKUP)
    assert [hit["text"] for hit in cli.json("search", "--semantic", "照片备份")["hits"]] == [BACKUP]
    cli("graph", "link", "photo library", "cellar socket", "--type", "depends_on")
    first, second = cli.json("search", "--semantic", "照片备份")["hits"]
    (why,) = second["why"]
    assert (first["text"], second["text"]) == (BACKUP, fuse)
    assert (why["by"], why["link"], why["id"]) == ("link", "depends_on", first["id"])
    assert why["message"].startswith("Needed by: “The photo library")
    assert len(cli.json("search", "--semantic", "照片备份 NOT cellar")["hits"]) == 1


def test_the_end_of_a_long_message_is_found_and_shown(workspace, model):
    say(workspace, "long", "The quarterly figures were discussed at length. " * 16 + f"\n{TOOTH}")
    build(workspace)
    assert found(workspace, "牙疼看医生") == [TOOTH]


def test_filters_and_words_to_avoid_hold_for_meaning_too(home, workspace, model):
    answer = "For toothache, book a dental appointment soon."
    write_entries(home, "The user's dentist is on Mill Lane.")
    say(workspace, "chat", TOOTH, answer)
    build(workspace)
    assert len(found(workspace, "dental pain")) == 3
    assert found(workspace, "dental pain role:user") == [TOOTH]
    assert found(workspace, "dental pain NOT dentist") == [answer]


def test_a_word_to_avoid_counts_anywhere_in_a_skill(home, cli, model):
    add_skill(home, "roses", "Cut back rose bushes in late winter.", f"{'Snip a cane. ' * 400} Wear gloves.")
    assert len(cli.json("search", "--semantic", "修剪玫瑰 NOT boots")["hits"]) == 1
    assert cli.json("search", "--semantic", "修剪玫瑰 NOT gloves")["hits"] == []


def test_scheduled_jobs_get_no_vectors_and_one_conversation_does_not_fill_the_list(workspace, model):
    say(workspace, "job", "Reminder: your molar hurts.", source="cron")
    say(workspace, "chat", *(f"{TOOTH} ({number})" for number in range(5)))
    build(workspace)
    assert embeddings.status(workspace).total == 5
    assert len(found(workspace, "牙疼看医生")) == 3


def test_no_vector_is_made_of_a_secret_and_none_is_shown(home, workspace, model):
    write_entries(home, f"The billing API key is {KEY}", f"The billing API key is {KEY[:-9]}Ab3dE6gH9")
    say(workspace, "chat", f"Here is the billing API key: {KEY}")
    build(workspace)
    assert len(stored(workspace)) == 2
    shown = found(workspace, "计费接口密钥")
    assert len(shown) == 3
    assert KEY[20:40] not in "".join(shown)


def test_entries_come_first_and_then_messages_from_the_newest(home, workspace, cli, model):
    write_entries(home, TEA)
    say(workspace, "new", *(f"Tomatoes in bed {number} need water." for number in range(8)), days_ago=1)
    say(workspace, "old", TOOTH, days_ago=300)
    indexer.update_all(workspace)
    steps = embeddings.update_steps(workspace)
    next(steps)
    assert (found(workspace, "afternoon tea"), found(workspace, "给番茄浇水")) == ([TEA], [])
    next(steps)
    assert found(workspace, "给番茄浇水")
    assert (found(workspace, "牙疼看医生"), embeddings.status(workspace).percent) == ([], 90)
    early = cli("search", "--semantic", "--no-wait", "牙疼看医生")
    assert (TOOTH in early.stdout, "90%" in early.stderr) == (False, True)
    assert list(steps) == [True]
    assert found(workspace, "牙疼看医生") == [TOOTH]


def test_without_the_model_words_are_still_found_and_the_next_step_is_named(home, cli):
    write_entries(home, BACKUP)
    answer = cli.json("search", "--semantic", "photo")
    assert [hit["text"] for hit in answer["hits"]] == [BACKUP]
    assert answer["meaning"] == {"ready": False, "needs": "model", "done": 0, "total": 0}
    assert ["model download" in problem["message"] for problem in answer["problems"]] == [True]


@pytest.mark.parametrize("query", ["?!", "role:user", "NOT tea", "\udc80 \0", "茶" * 2000])
def test_an_odd_query_is_answered(home, workspace, cli, model, query):
    write_entries(home, TEA, "…")
    say(workspace, "chat", TOOTH)
    assert cli.json("search", "--semantic", query)["problems"] == []


@given(st.lists(st.sampled_from(["word", " ", "\n", ". ", "。", "字" * 90, "x" * 450, "😀"]), max_size=30))
def test_passages_fit_the_model_and_lose_nothing(pieces):
    text = "".join(pieces)
    cut = texts.split_passages(text, 100)
    assert all(0 < len(passage.encode()) <= 400 for passage in cut)
    assert "".join("".join(cut).split()) == "".join(text.split())


def test_skills_are_ranked_by_description_and_trigger_words(home, cli, model):
    add_skill(home, "release", "Deploy a new version of the web service to production.")
    add_skill(home, "ledger", "Monthly routine.", more="metadata:\n  hermes:\n    tags: [invoice, VAT]\n")
    when = "## When to use\nThe user wants a recipe for dinner.\n\nDo not use for mending bicycles.\n# Steps"
    add_skill(home, "helper", "A helper.", when)
    (home / "config.yaml").write_text("skills:\n  disabled: [ledger]\n")

    def best(request):
        return next(iter(cli.json("skills", "match", request)["skills"]), None)

    assert best("把新版本发布上线")["path"] == "release"
    assert best("晚饭做什么菜")["path"] == "helper"
    assert best("mending bicycles") is None
    ledger = best("send Ana her invoices")
    assert (ledger["path"], ledger["offered"], ledger["why"][0]["triggers"]) == ("ledger", False, ["invoice"])
    assert cli.json("skills", "match", " ", status=1)["error"]["code"] == "invalid"


def test_without_the_model_skills_are_ranked_by_words(home, cli):
    add_skill(home, "release", "Deploy a new version of the web service.")
    add_skill(home, "roses", "Cut back rose bushes.")
    result = cli("skills", "match", "deploy the service")
    assert ("release" in result.stdout, "roses" in result.stdout) == (True, False)
    assert "Only words were compared" in result.stderr
