import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.text.align import align
from hermes_web.text.merge import Referee, merge_entries


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The router password is tulip-Kettle-93x", "Lin's daughter is allergic to penicillin."),
        ("User prefers tea.", "User prefers vim."),
        ("The user does not like to be called at night.", "The user does not like to be sent PDFs."),
        ("User's favourite colour is green.", "User's favourite editor is Helix."),
        ("The router password is tulip-93x", "The NAS password is maple-17q"),
        ("The dev web server runs on port 8000.", "The dev Redis server runs on port 6379."),
        ("2026-03-01: bought seeds", "2026-03-01: fixed the gate"),
        ("用户喜欢喝咖啡。", "用户喜欢爬山。"),
        ("用戶偏好使用深色主題", "用戶偏好使用簡短回覆"),
        ("用户的女儿对青霉素过敏", "用户的儿子对花生过敏"),
        ("前端仓库由小李负责。", "后端仓库由小张负责。"),
    ],
)
def test_an_entry_in_the_place_of_an_unrelated_one_does_not_continue_it(old, new):
    assert align(["a", old], ["a", new]) == {"a": "a"}
    assert align(["a", old], ["a", new], {new: old})[new] == old


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Staging listens on port 5432.", "Staging listens on port 5433."),
        ("The router password is tulip-93x", "The router password is maple-17q"),
        ("User prefers tea.", "User prefers green tea."),
        ("User's daughter is called Mia.", "Mia is the user's daughter."),
        ("Deploys on Tuesdays.", "Deploys on Tuesdays, after the smoke tests pass and Lin has signed off."),
        ("用户住在杭州。", "用户住在苏州。"),
        ("生产数据库每天凌晨三点备份。", "生產數據庫每天凌晨四點備份。"),
    ],
)
def test_a_rewording_continues_its_entry_wherever_it_stands(old, new):
    assert align([old, "a"], ["a", new])[new] == old
    assert align([new, "a"], ["a", old])[old] == new


def test_what_all_entries_of_a_file_begin_with_is_no_likeness():
    others = [f"Orchard ops handbook: {fact}" for fact in ("prune early", "water at dawn", "lock up")]
    new = "Orchard ops handbook: pay Lin"
    assert new not in align([*others, "Orchard ops handbook: oil shears"], [*others, new])


def test_a_merge_keeps_an_entry_that_took_the_place_of_one_that_both_removed():
    referee = Referee("MEMORY.md")
    merged = merge_entries(["a", "User prefers tea."], ["a"], ["a", "User prefers vim."], referee)
    assert (merged, referee.open) == (["a", "User prefers vim."], [])


TEXTS = st.lists(st.text("ab 用户茶。.", min_size=1, max_size=8), unique=True, max_size=5)


@given(TEXTS, TEXTS)
def test_no_entry_is_continued_twice_and_an_unchanged_one_continues_itself(old, new):
    found = align(old, new)
    assert len(set(found.values())) == len(found)
    assert all(found[text] == text for text in new if text in old)
