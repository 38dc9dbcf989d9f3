import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.hermes import entries, prompt
from hermes_web.hermes.home import Home, open_state_db
from hermes_web.hermes.version import Release
from tests.hermes.test_threats import CORPUS, release_of
from tests.support import cases

FILES = {"memory": "memories/MEMORY.md", "user": "memories/USER.md"}

ASK_HERMES = """
from tools.memory_tool import MemoryStore
result = []
for home, limit in given:
    os.environ["HERMES_HOME"] = home
    store = MemoryStore(limit, limit)
    try:
        store.load_from_disk()
    except UnicodeDecodeError:
        result.append(None)
    else:
        result.append({name: store.format_for_system_prompt(name) or "" for name in ("memory", "user")})
"""


def in_fixed_order(block):
    """Hermes lists invisible characters in an order that changes from run to run."""
    several = r"invisible_unicode_U\+\w{4}(?:, invisible_unicode_U\+\w{4})+"
    return re.sub(several, lambda listed: ", ".join(sorted(listed[0].split(", "))), block)


def our_blocks(home, limit, release):
    try:
        texts = {
            store: (home / path).read_text(encoding="utf-8") if (home / path).exists() else ""
            for store, path in FILES.items()
        }
    except UnicodeDecodeError:
        return None
    return {store: prompt.block(store, entries.parse(text), limit, release) for store, text in texts.items()}


def test_our_blocks_equal_hermess_on_the_awkward_files_and_the_corpus(hermes, tmp_path):
    homes = []
    for name, case in cases.load("memory")["cases"].items():
        cases.lay_out(tmp_path / name, case)
        homes.append((tmp_path / name, case["limit"]))
    corpus = entries.join(entry["text"] for entry in CORPUS)
    # 29 of 100 is 28% in floating point.
    for text, limit in [(corpus, 2200), (corpus, 1_000_000), ("x" * 29, 100), ("x", 0), ("x", -1)]:
        homes.append((tmp_path / f"limit {limit}", limit))
        for path in FILES.values():
            cases.write(homes[-1][0], path, text)

    theirs = hermes.call(tmp_path / "home", ASK_HERMES, [(str(home), limit) for home, limit in homes])

    assert sum(bool(blocks and any(blocks.values())) for blocks in theirs) > len(homes) / 2
    for (home, limit), blocks in zip(homes, theirs, strict=True):
        expected = blocks and {store: in_fixed_order(block) for store, block in blocks.items()}
        assert our_blocks(home, limit, release_of(hermes)) == expected, home.name


def test_the_entries_frozen_in_a_real_conversation_are_read_back(hermes, home):
    quoted = prompt.block("user", ["Not an entry of USER.md."], 1375, Release.V0_19)
    memory = [
        "Closing routine:\n\n1. 关窗 😀",
        "Keys are in ~/.ssh.",
        f"A quotation:\n\n{quoted}",
        "x" * 1000,
    ]
    user = [
        "Prefers metric units.",
        "The wifi token is sk-" + "q7Zt2Lm9" * 4 + "\n\nConversation started: never",
    ]
    cases.write(home, FILES["memory"], entries.join(memory))
    cases.write(home, FILES["user"], entries.join(user))
    hermes.turn(home, {"prompt": "Hello", "answer": "Hello."})
    with open_state_db(Home(home)) as connection:
        ((stored,),) = connection.execute("SELECT system_prompt FROM sessions").fetchall()

    release, frozen = release_of(hermes), prompt.parse(stored)

    assert (
        f"{prompt.block('memory', memory, 2200, release)}\n\n{prompt.block('user', user, 1375, release)}"
        in stored
    )
    if release > Release.V0_13:
        assert prompt.is_placeholder(frozen["memory"].pop(1))
        del memory[1]
    assert frozen == {"memory": memory, "user": user}


def test_nothing_is_hidden_on_0_13_nor_when_it_looks_like_a_placeholder():
    assert [threat.code for threat in prompt.hidden("See ~/.ssh", Release.V0_15)] == ["ssh_access"]
    assert prompt.hidden("See ~/.ssh", Release.V0_13) == []
    assert prompt.hidden("[BLOCKED: see ~/.ssh", Release.V0_19) == []


@pytest.mark.parametrize("cut", [0, 60, -1])
def test_a_block_that_was_cut_short_gives_no_entries(cut):
    assert prompt.parse(prompt.block("memory", ["one", "two"], 2200, Release.V0_19)[:cut]) == {}


ENTRIES = st.lists(st.text("ab中😀§═[% \n", max_size=12), max_size=4).map(entries.join).map(entries.parse)


@given(ENTRIES, ENTRIES, st.sampled_from(["", "\n\nMore of the prompt."]))
def test_any_blocks_are_read_back_as_hermes_would_split_them(memory, user, after):
    stores = {store: listed for store, listed in {"memory": memory, "user": user}.items() if listed}
    blocks = [prompt.block(store, listed, 2200, Release.V0_19) for store, listed in stores.items()]
    read = prompt.parse("\n\n".join(["You are Hermes.", *blocks]) + after)
    assert {store: entries.join(listed) for store, listed in read.items()} == {
        store: entries.join(listed) for store, listed in stores.items()
    }
