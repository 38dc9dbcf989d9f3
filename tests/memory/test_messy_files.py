"""Memory files as people really save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.errors import Unreadable
from hermes_web.hermes import entries as hermes
from hermes_web.hermes.version import LATEST
from memory import queries, repair, service, stores
from memory.format import encode
from tests.support import cases
from tests.support.homes import MEMORY, entries_on_disk

CASES = cases.load("memory")["cases"]
PROBLEMS = {
    "utf8-bom": ["bom"],
    "gbk": ["encoding"],
    "user-mixed-utf8-cp1252": ["encoding"],
    "delimiter-in-code-fence": ["split_code_block"],
    "blank-lines-around-delimiter": ["drift"],
    "doubled-delimiter": ["stray_delimiter"],
    "headings-no-delimiter": ["one_entry"],
    "user-headings-over-limit": ["one_entry", "entry_over_limit", "over_limit"],
    "one-over-limit": ["over_limit"],
    "duplicate-entries": ["duplicate"],
}
PIECES = st.lists(
    st.sampled_from(["§", "\n", "\r\n", " ", "\ufeff", "\u3000", "# H", "- b", "```", "word.", "字。", "4"])
).map("".join)


def opened(workspace, name):
    cases.lay_out(workspace.home.path, CASES[name])
    store = stores.find(workspace.home, CASES[name]["store"])
    return store, queries.read(workspace, store)


@pytest.mark.parametrize("name", CASES)
def test_a_file_shows_what_hermes_makes_of_it_and_names_its_problems(workspace, name):
    _, file = opened(workspace, name)
    theirs = CASES[name]["hermes"]
    assert [problem.code for problem in file.problems] == PROBLEMS.get(name, [])
    assert file.readable == (theirs["exception"] is None)
    if file.readable:
        assert [entry.text for entry in file.entries] == theirs["entries"]
        assert file.chars == theirs["char_count"]
        assert sum(entry.hidden for entry in file.entries) == theirs["entries_blocked_from_prompt"]


@pytest.mark.parametrize("name", [name for name in CASES if name != "delimiter-in-code-fence"])
def test_a_repair_gives_the_entries_that_were_meant(workspace, name):
    store, before = opened(workspace, name)
    encoding = "cp1252" if name == "user-mixed-utf8-cp1252" else None
    if encoding:
        with pytest.raises(Unreadable, match=r"USER\.md .*line 3"):
            service.repair_file(workspace, store)
    change_id = workspace.ledger.run(service.repair_file(workspace, store, encoding)).change_id
    after = queries.read(workspace, store)
    assert [entry.text for entry in after.entries] == list(dict.fromkeys(CASES[name]["intended_entries"]))
    assert bool(change_id) == before.is_repairable
    assert not after.is_repairable


@pytest.mark.parametrize(
    "text",
    ["Tea at four.§Coffee at nine.", "Tea at four. §\nCoffee at nine.", "Tea at four.\n§Coffee at nine."],
)
def test_a_glued_delimiter_is_named_and_divided(home, workspace, text):
    cases.write(home, MEMORY, text)
    store = stores.find(workspace.home, "memory")
    assert "a single replace erases it all" in str(queries.read(workspace, store).problems[0].message)
    workspace.ledger.run(service.repair_file(workspace, store))
    assert entries_on_disk(home) == ["Tea at four.", "Coffee at nine."]


@pytest.mark.parametrize("name", ["gbk", "utf-16", "utf-16-le"])
def test_a_file_in_another_encoding_is_never_saved_over(home, workspace, name):
    store = stores.find(workspace.home, "memory")
    seen = workspace.ledger.save_edit_base(b"opened earlier")
    data = cases.write(home, MEMORY, "种子订单 on Thursdays\n§\n温室".encode(name)).read_bytes()
    for build in (
        lambda: service.add_entry(workspace, store, "new"),
        lambda: service.save_raw(workspace, store, "new", seen),
    ):
        with pytest.raises(Unreadable, match="Repair it first"):
            workspace.ledger.run(build())
    assert (home / MEMORY).read_bytes() == data


def test_utf16_that_passes_for_utf8_is_not_added_to(home, workspace):
    data = cases.write(home, MEMORY, "Seed orders go out on Thursdays.".encode("utf-16-le")).read_bytes()
    with pytest.raises(Unreadable, match="Repair it first"):
        workspace.ledger.run(service.add_entry(workspace, stores.find(workspace.home, "memory"), "新"))
    assert (home / MEMORY).read_bytes() == data


@given(PIECES)
def test_a_repair_drops_no_word_and_needs_no_second_repair(text):
    repaired = encode(repair.intended_entries(text.encode()))
    for word in ("# H", "- b", "word.", "字。", "4"):
        assert (word in text) == (word in repaired.decode())
    assert not hermes.has_drifted(repaired.decode(), LATEST)
    found = repair.find_problems(stores.Store("memory", MEMORY, 10_000), repaired)
    assert not repair.REPAIRABLE & {problem.code for problem in found}


@given(st.binary() | PIECES.map(str.encode))
def test_any_bytes_can_be_examined_and_repaired(data):
    repair.find_problems(stores.Store("memory", MEMORY, 100), data)
    assert isinstance(encode(repair.intended_entries(data, "utf-8")).decode(), str)


@pytest.mark.parametrize(
    "text",
    [
        "- Waters at dawn\n- Orders seeds\n- Keeps bees",
        "* Waters at dawn\n* Keeps bees",
        "# Notes\n\n- Waters at dawn\n- Orders seeds\n- Keeps bees",
        "About me:\n- Waters at dawn\n- Orders seeds\n- Keeps bees",
        "1、早上浇水\n2、周四订种子\n3、Keeps bees",
        "Waters at dawn.\n\nOrders seeds.\n\nKeeps bees",
        "## Garden\n- Waters at dawn\n- Keeps bees\n\n## Work\n- Orders seeds\n- Rows",
    ],
)
def test_a_hand_written_list_is_named_and_divided_after_the_agent_adds_to_the_file(home, workspace, text):
    cases.write(home, MEMORY, f"{text}\n§\nSteps:\n- build\n- test\n- ship")
    store = stores.find(workspace.home, "memory")
    assert [problem.code for problem in queries.read(workspace, store).problems] == ["one_entry"]
    workspace.ledger.run(service.repair_file(workspace, store))
    assert not queries.read(workspace, store).problems
    [bees] = [entry for entry in entries_on_disk(home) if "bees" in entry]
    assert "\n" not in bees.removeprefix("## Garden\n")
    assert entries_on_disk(home)[-1] == "Steps:\n- build\n- test\n- ship"
