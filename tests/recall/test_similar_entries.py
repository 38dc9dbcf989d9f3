import pytest

from benchmarks import pairs as benchmark
from hermes_web.llm.embedding import model as files
from hermes_web.text import pairs
from tests.support.homes import USER, entries_on_disk, write_entries

WINDOW = ["Prefers window seats on flights.", "坐飞机喜欢靠窗的座位。"]


def test_most_duplicates_and_contradictions_come_up_and_no_unrelated_pair(workspace, model):
    cases = benchmark.load()
    raised = list(zip(cases, benchmark.relations_by_meaning(workspace, cases), strict=True))
    wanted = [
        found for case, found in raised if case["label"] in (benchmark.DUPLICATE, benchmark.CONTRADICTION)
    ]
    assert sum(found is not None for found in wanted) >= 0.6 * len(wanted)
    assert {found for case, found in raised if case["label"] == "unrelated"} == {None}


def test_a_translation_is_suggested_but_never_compacted(home, cli, model):
    write_entries(home, *WINDOW, path=USER)
    (suggestion,) = cli.json("memory", "suggest")["suggestions"]
    assert suggestion["kind"] == "similar"
    assert cli.json("memory", "compact")["change"] is None
    cli("search", "--semantic", "flights")  # Stores the vectors, which must not change the suggestion.
    cli("memory", "tidy", suggestion["options"][0]["id"])
    assert len(entries_on_disk(home, USER)) == 1


def test_a_broken_model_leaves_tidy_to_the_wording_and_search_says_what_to_do(home, tmp_path, cli):
    folder = files.folder_in(tmp_path / "data")
    folder.mkdir(parents=True)
    for name in (files.GRAPH, files.WORDS, files.PIECES.name):
        (folder / name).write_bytes(b"cut short")
    write_entries(home, "The gate is green.", "the gate is green")
    assert [found["kind"] for found in cli.json("memory", "suggest")["suggestions"]] == ["duplicate"]
    answer = cli.json("search", "--semantic", "gate")
    assert len(answer["hits"]) == 2
    assert ["model remove" in problem["message"] for problem in answer["problems"]] == [True]


@pytest.mark.parametrize(
    ("a", "b", "is_same"),
    [
        ("Bins go out on Sunday.", "星期天倒垃圾。", True),
        ("儿子六岁。", "The son is 6.", True),
        ("Backups start at 03:00.", "凌晨三点备份。", True),
        ("Bins go out on Monday.", "周二倒垃圾。", False),
        ("Backups start at 03:30.", "凌晨三点备份。", False),
    ],
)
def test_a_value_in_another_spelling_is_no_conflict(a, b, is_same):
    relation = pairs.compare(pairs.read(a), pairs.read(b), cosine=0.9)
    assert relation.kind == ("similar" if is_same else "conflict")
