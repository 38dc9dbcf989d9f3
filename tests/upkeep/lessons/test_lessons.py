"""Finding lessons, fixing their causes, and the user's decisions about them."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.lessons import score
from hermes_web.demo import state_db
from hermes_web.demo.state_db import Chat, Tool, agent, terminal, user
from hermes_web.upkeep.lessons import candidates, index, queries, signals
from sessions import correction_index
from skills import library
from tests.support import cases, installed
from tests.support.database import add, sql
from tests.support.forms import submit
from tests.support.fronts import eventually
from tests.support.hermes import LATEST
from tests.support.traces import KEY, files_holding, write_memory

PATH = "skills/ship/SKILL.md"
STEP = "Upload the build with ftp."
SKILL = f"---\nname: ship\ndescription: Ship the site.\n---\n\n1. Build the site.\n2. {STEP}\n3. Open it.\n"
REPLY, AFTER = "I uploaded it with ftp.", "Sorry, uploaded with rsync."
REQUESTS = ["publish the blog", "release the shop", "put the docs online", "deploy the wiki"]
SAID = ["ftp is unencrypted, use rsync", "rsync pls, not ftp", "why ftp again? rsync", "rsync. never ftp"]


def talk(workspace, name, *lines, days=-1):
    state_db.store(workspace, Chat("", "cli", lines), name, datetime.now(UTC) + timedelta(days))


def correct(workspace, *numbers, skill=False, days=-1):
    load = [Tool("skill_view", {"name": "ship"}, {"success": True})] * skill
    for n in numbers:
        talk(
            workspace, f"s{n}", user(REQUESTS[n]), *load, agent(REPLY), user(SAID[n]), agent(AFTER), days=days
        )


def lessons(workspace):
    index.update_all(workspace)
    return queries.list_lessons(workspace)


@pytest.mark.parametrize("has_model", [False, True])
def test_most_lessons_of_the_sample_are_found(workspace, has_model):
    if has_model:
        installed.lend_model(workspace.folder.parent)
    result = score(workspace, cases.load("lessons"))
    assert result["found"] >= 8
    assert result["false groups"] <= 2
    assert result["corrections among candidates"] >= 0.9 * result["corrections"]


def test_a_step_is_fixed_watched_and_reopened(workspace, home, cli):
    file = cases.write(home, PATH, "\ufeff" + SKILL.replace("\n", "\r\n"))
    correct(workspace, 0, 1, skill=True)
    (found,) = cli.json("lessons", "list")["lessons"]
    assert [one["text"] for one in found["corrections"]] == SAID[:2]
    assert [(c["kind"], c["path"], c["text"]) for c in found["causes"]] == [("skill", PATH, STEP)]
    before = file.read_bytes()
    cli.json("lessons", "fix", found["id"], "step", "--text", "Upload the build with rsync.")
    assert file.read_bytes() == before.replace(b"ftp", b"rsync")
    talk(workspace, "fine", user("go"), Tool("skill_view", {"name": "ship"}, {}), agent("Done."), days=1)
    assert str(lessons(workspace)[0].watch) == "Not repeated in 1 use since the fix"
    correct(workspace, 2, skill=True, days=2)
    assert [(one.id, one.state) for one in lessons(workspace)] == [(found["id"], "reopened")]
    versions = queries.by_version(workspace, library.load(workspace).find("ship"))
    assert [(version.uses, version.corrections) for version in versions] == [(2, 1), (2, 2)]


@pytest.mark.parametrize(
    ("states", "kind", "fix"),
    [
        ([["Likes tea."]], "nothing", ["add", "--text", "Upload with rsync."]),
        ([["Sites are uploaded with ftp."]], "entry", ["replace", "--text", "Upload with rsync."]),
        ([["Upload with rsync, never ftp."], ["Likes tea."]], "dropped", ["bring-back"]),
        ([["Upload with rsync, never ftp."]], "written", ["pin"]),
    ],
)
def test_each_cause_in_memory_has_its_fix(workspace, home, cli, states, kind, fix):
    for entries in states:
        write_memory(workspace, *entries)
        workspace.ledger.catch_up()
    correct(workspace, 0, 1)
    (found,) = lessons(workspace)
    assert [cause.kind for cause in found.causes] == [kind]
    cli.json("lessons", "fix", found.id, *fix)
    assert "Upload with rsync" in (home / "memories/MEMORY.md").read_text(encoding="utf-8")
    assert lessons(workspace)[0].state == "watching"


def test_a_new_entry_is_saved_as_typed_even_after_a_refusal(workspace, home, client):
    correct(workspace, 0, 1)
    page = client.get(f"/lessons/{lessons(workspace)[0].id}/fix/add/")
    page = submit(client, page, "Save", text="Use rsync. " * 300)
    assert "over its limit" in page.text
    submit(client, page, "Save", text="Upload with rsync.", store="user")
    assert (home / "memories/USER.md").read_text(encoding="utf-8") == "Upload with rsync."
    assert lessons(workspace)[0].state == "watching"


def test_a_replacement_is_saved_only_as_previewed(workspace, home, client):
    write_memory(workspace, "Sites are uploaded with ftp.")
    workspace.ledger.catch_up()
    correct(workspace, 0, 1)
    page = client.get(f"/lessons/{lessons(workspace)[0].id}/fix/replace/")
    page = submit(client, page, "Preview", text="Upload with scp.")
    page = submit(client, page, "Save", text="Upload with rsync.")
    assert "ftp" in (home / "memories/MEMORY.md").read_text(encoding="utf-8")
    submit(client, page, "Save")
    assert (home / "memories/MEMORY.md").read_text(encoding="utf-8") == "Upload with rsync."


def test_the_preview_of_a_fix_shows_the_fix_alone(workspace, cli):
    correct(workspace, 0, 1, 2)
    shown = cli("lessons", "fix", lessons(workspace)[0].id, "add", "--text", "Use rsync.", "--dry-run").stdout
    assert "+ Use rsync." in shown
    assert "members" not in shown


def test_an_error_that_recurs_after_a_skill_is_a_lesson(workspace, home):
    cases.write(home, PATH, SKILL)
    for n in range(2):
        failed = terminal("ftp put site", f"ftp: connection refused after {n}s", 1)
        talk(
            workspace,
            f"s{n}",
            user("go"),
            Tool("skill_view", {"name": "ship"}, {}),
            failed,
            agent("No luck."),
        )
    (found,) = lessons(workspace)
    assert (str(found.tally), found.causes[0].text) == ("Failed 2 times", STEP)


def test_a_conversation_read_as_it_grows_gives_the_same_lesson(workspace, home):
    correct(workspace, 0)
    talk(workspace, "long", *[line for n in range(6) for line in (user(f"hello {n}"), agent("Hi."))])
    for role, text in zip(["user", "assistant"] * 2, [REQUESTS[1], REPLY, SAID[1], AFTER], strict=True):
        lessons(workspace)
        insert = "INSERT INTO messages (session_id, role, content, timestamp) VALUES ('long', ?, ?, 2e9)"
        sql(home, insert, role, text)
    (found,) = lessons(workspace)
    assert [one.text for one in candidates.since(workspace, found.group.rows[0].message)] == [SAID[1]]
    correction_index.path(workspace.folder).write_bytes(b"damaged" * 999)
    assert lessons(workspace) == [found]


def test_split_merge_and_dismiss_quote_nothing(workspace, home, cli):
    correct(workspace, 0, 1, 2, 3)
    (found,) = lessons(workspace)
    cli.json("lessons", "split", found.id, *(str(one.message_id) for one in found.corrections[:2]))
    one, other = lessons(workspace)
    assert [len(one.corrections), len(other.corrections)] == [2, 2]
    cli.json("lessons", "merge", one.id, other.id)
    assert [len(merged.corrections) for merged in lessons(workspace)] == [4]
    change = cli.json("lessons", "dismiss", one.id)["change"]
    assert not lessons(workspace)
    cli.json("history", "revert", change)
    assert len(lessons(workspace)) == 1
    assert not files_holding(home / "hermes-web", "rsync")
    assert b"rsync" not in correction_index.path(workspace.folder).read_bytes()


def test_deleting_and_forgetting_reach_the_index(workspace, empty, cli):
    for n in range(3):
        for role, text in zip(["user", "assistant"] * 2, [REQUESTS[n], REPLY, SAID[n], AFTER], strict=True):
            add(empty, f"s{n}", text, role=role)
    assert len(lessons(workspace)[0].corrections) == 3
    cli.json("sessions", "index")
    cli.json("sessions", "delete", "s1", "--yes")
    file = correction_index.path(workspace.folder)
    with closing(sqlite3.connect(file)) as db:
        assert db.execute("SELECT count(*) FROM features").fetchone() == (2,)
    cli.json("forget", "--yes", stdin="ftp is unencrypted")
    assert not file.exists()
    assert "unencrypted" not in str(cli.json("lessons", "list"))


def test_a_message_is_marked_or_remembered_in_the_transcript(workspace, home, client):
    talk(workspace, "s", user(f"My key is {KEY}"), agent("Paris is in Spain."))
    page = submit(client, client.get("/lessons/remember/s/1/"), "Save")
    assert KEY not in page.text
    assert "hide a secret" in page.text
    assert not (home / "memories/MEMORY.md").exists()
    for _ in range(2):
        submit(client, page, "Save", text="Keys live in the safe.")
    assert (home / "memories/MEMORY.md").read_text(encoding="utf-8") == "Keys live in the safe."
    for _ in range(2):
        assert "Paris is in Spain." in client.post("/lessons/wrong/s/2", follow=True).text
    assert len(lessons(workspace)) == 1


def test_a_draft_patches_the_skill_that_misled(workspace, home, cli):
    cases.write(home, PATH, SKILL)
    load, work = Tool("skill_view", {"name": "ship"}, {}), terminal("rsync -a site host:", "ok")
    talk(workspace, "s", user("publish"), load, agent(REPLY), user(SAID[1]), work, agent(AFTER))
    assert cli.json("skills", "draft")["sessions"] == []
    (proposal,) = cli.json("skills", "draft", "s", "--no-model")["proposals"]
    assert proposal["kind"] == "patch"


def test_real_hermes_loads_the_step_that_was_fixed_in_the_browser(workspace, home, serve, browse):
    def converse(n):
        view = {"tool": "skill_view", "args": {"name": "ship"}}
        LATEST.turn(home, {"prompt": REQUESTS[n], "steps": [view], "answer": REPLY})
        ((session, loaded),) = sql(
            home, "SELECT session_id, content FROM messages WHERE role = 'tool' ORDER BY id DESC LIMIT 1"
        )
        LATEST.turn(home, {"prompt": SAID[n], "answer": AFTER}, resume=session)
        return loaded

    cases.write(home, PATH, SKILL)
    assert all(STEP in converse(n) for n in range(3))
    page = browse(serve(), "/lessons/")
    eventually(page.get_by_text("Corrected 3 times").count)
    assert STEP in page.locator(".cause").inner_text()
    page.get_by_role("link", name="Edit this step").click()
    page.get_by_label("What the agent should read").fill("Upload the build with rsync.")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Not put to the test").wait_for()
    assert "2. Upload the build with rsync." in converse(3)
    eventually(page.get_by_text("Repeated 1 time since the fix").count)


@pytest.mark.parametrize(
    "said",
    ["还有别的办法吗", "这个特别好用", "两者的区别呢", "有没有例子", "差不多就这样", "猫咪呢", "太阳几点落"],
)
def test_a_chinese_word_that_merely_holds_a_negation_is_no_objection(said):
    assert signals.Texts("", "", said, "").weight < signals.CANDIDATE


@pytest.mark.parametrize("said", ["别用表格", "你別這樣寫", "没让你删", "太长了", "有没有搞错"])
def test_a_chinese_objection_is_a_candidate(said):
    assert signals.Texts("", "", said, "").weight >= signals.CANDIDATE


@pytest.mark.parametrize(
    ("answer", "concedes"),
    [
        ("好的，以后用表格。", True),
        ("我之後會注意。", True),
        ("写完以后再检查。", False),
        ("运行 make 之后重启。", False),
    ],
)
def test_only_a_promise_for_the_future_concedes(answer, concedes):
    assert (signals.Texts("", "", "表格", answer).weight >= 2) is concedes


@pytest.mark.parametrize(
    ("said", "draft"),
    [
        ("跟你说过多少次了，别用 npm，要用 pnpm。", "别用 npm，要用 pnpm。"),
        ("不对，我说过了，周报用表格。", "周报用表格。"),
        ("又錯了！不要用 npm。", "不要用 npm。"),
        ("Wrong again. Always use grams, never cups.", "Always use grams, never cups."),
        ("No, I told you: use rsync", "use rsync"),
        ("Never on Fridays, deploy on Mondays", "Never on Fridays, deploy on Mondays"),
        ("每次部署之前，先备份。", "每次部署之前，先备份。"),
        ("No, not again!", "No, not again!"),
    ],
)
def test_the_draft_of_an_entry_leaves_out_the_complaint(said, draft):
    assert signals.without_complaint(said) == draft
