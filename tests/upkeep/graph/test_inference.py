from datetime import UTC, datetime

import pytest

from hermes_web.demo import state_db
from hermes_web.upkeep.graph import build, inference, queries
from memory import service, stores
from tests.support import database
from tests.support.cases import write
from tests.support.homes import KEY, USER, caught_up, record
from tests.upkeep.graph.scene import BACKUP, RELEASE, SHELF, link, links, node, skill


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The broker listens on port 8883.", "fact"),
        ("Prefers short answers.", "preference"),
        ("We decided to stay on PostgreSQL.", "decision"),
        ("Never deploy on Fridays.", "rule"),
        ("推荐算法偏好完读率。", "fact"),
        ("用戶喜歡烏龍茶。", "preference"),
        ("决定改用 SQLite。", "decision"),
        ("周五不要部署。", "rule"),
    ],
)
def test_the_wording_gives_an_entry_its_type(text, expected):
    assert inference.guess_type(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("orchard-api is the Django service for readings.", {("project", "orchard-api")}),
        ("Project Atlas ships in May; my manager is Dana.", {("project", "Atlas"), ("person", "Dana")}),
        (
            "专案「青鸟」由王经理负责，同事小李协助。",
            {("project", "青鸟"), ("person", "王经理"), ("person", "小李")},
        ),
        ("女儿叫朵朵，今年五岁。", {("person", "朵朵")}),
        ("This project uses a Python project layout. The client is slow.", set()),
        ("这个项目很重要，老板叫我加班。", set()),
        (f"The repo {KEY} is private.", set()),
    ],
)
def test_projects_and_people_are_found_where_the_text_says_what_they_are(text, expected):
    assert {(name.type, name.text) for name in inference.find_names(text)} == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("To publish, use ship-it.", "depends_on"),
        ("发布时先运行ship-it。", "depends_on"),
        ("Do not use ship-it for hotfixes.", "relates_to"),
        ("不要用 ship-it 发补丁。", "relates_to"),
        ("The pipeline replaces ship-it.", "replaces"),
        ("流水线取代了 ship-it。", "replaces"),
        ("Follow the plan skill.", "depends_on"),
        ("Follow the plan closely.", None),
        ("Run ship-it-now.", None),
    ],
)
def test_an_entry_that_names_a_skill_is_linked_to_it(workspace, home, text, expected):
    skill(home, "ops/ship-it")
    skill(home, "plan")
    record(workspace, text)
    assert [found[1] for found in links(workspace, "mention")] == ([expected] if expected else [])


@pytest.mark.parametrize(
    "header",
    [
        "metadata:\n  hermes:\n    related_skills: [lint, absent]\n",
        "related_skills: absent, lint\n",
        "metadata: 7\nrelated_skills:\n  - lint\n  - {odd: 1}\n",
    ],
)
def test_related_skills_are_read_in_each_form_that_hermes_takes(workspace, home, header):
    skill(home, "lint")
    skill(home, "review", header=header)
    assert links(workspace) == {("review", "relates_to", "lint")}


def test_a_skill_needs_one_that_it_loads_but_not_one_that_it_points_to(workspace, home):
    skill(home, "run-tests")
    skill(home, "make-video")
    skill(home, "部署流程", "Load the `run-tests` skill.\nA film: use `make-video`.")
    skill(home, "old-deploy", "已被 部署流程 取代。")
    assert links(workspace) == {
        ("部署流程", "depends_on", "run-tests"),
        ("部署流程", "relates_to", "make-video"),
        ("部署流程", "replaces", "old-deploy"),
    }


def test_a_project_contains_whatever_names_it_in_either_script(workspace):
    record(workspace, "项目「青鸟」下月上线。")
    record(workspace, "青鳥的預算已批准。", path=SHELF)
    assert {found[2] for found in links(workspace, "mention")} == {
        "项目「青鸟」下月上线。",
        "青鳥的預算已批准。",
    }


def test_entries_contradict_replace_and_depend_on_each_other_by_their_wording(workspace):
    ports = ("Staging listens on port 2222.", "Staging listens on port 2200.")
    editors = ("编辑器现在改用 Helix 写代码。", "编辑器用 Vim 写代码。")
    needs = ("Restoring depends on the database backup.", BACKUP)
    record(workspace, *ports, *editors, *needs, RELEASE)
    assert links(workspace) == {
        (ports[0], "contradicts", ports[1]),
        (editors[0], "replaces", editors[1]),
        (needs[0], "depends_on", needs[1]),
    }


def test_an_entry_replaces_its_earlier_wording_which_search_is_not_given(workspace):
    record(workspace, BACKUP)
    record(workspace, later := BACKUP.replace("03", "04"))
    assert links(workspace) == {(later, "replaces", BACKUP)}
    source, shelf = (stores.find(workspace.home, name) for name in ("memory", "archive"))
    workspace.ledger.run(service.move_entry(workspace, source, later, shelf))
    assert links(workspace) == {(later, "replaces", BACKUP)}
    wanted = ("memory", node(workspace, "backup").id)
    assert queries.neighbours(workspace, [wanted, ("skill", "absent")]) == {
        wanted: [],
        ("skill", "absent"): [],
    }


def test_an_entry_came_from_its_conversation_until_that_is_deleted(workspace, home):
    chat = state_db.Chat("", "cli", [state_db.Said("user", "When is the backup?")])
    state_db.store(workspace, chat, "s1", datetime.now(UTC))
    plan = service.add_entry(workspace, stores.find(workspace.home, "memory"), BACKUP)
    workspace.ledger.run(plan, "agent", "s1")
    assert links(workspace) == {(BACKUP, "came_from", "When is the backup?")}
    database.sql(home, "DELETE FROM sessions")
    assert links(workspace) == set()


def test_a_file_that_cannot_be_read_leaves_the_rest_of_the_graph(workspace, home):
    record(workspace, BACKUP)
    write(home, USER, "喜欢乌龙茶".encode("gbk"))
    write(home, "state.db", b"not a database")
    write(home, "skills/odd/SKILL.md", b"\xff\xfe-\x00")
    shown = queries.select_view(workspace, build.load(workspace), None)
    assert {found.text for found in shown.nodes} == {BACKUP, "odd"}


def test_a_view_reaches_so_many_steps_and_keeps_its_centre_whatever_the_filter(workspace, home):
    skill(home, "deploy")
    record(workspace, BACKUP, RELEASE)
    link(workspace, "deploy", "depends_on", "backup")
    link(workspace, "Releases", "depends_on", "deploy")

    def seen(**options):
        shown = queries.select_view(workspace, build.load(workspace), node(workspace, "backup"), **options)
        return [found.text for found in shown.nodes], shown.total

    assert seen(depth=1) == ([BACKUP, "deploy"], 2)
    assert seen(depth=2, types=["fact"]) == ([BACKUP, RELEASE], 2)
    assert seen(depth=2, types=["rule"]) == ([BACKUP], 1)
    assert seen(depth=2, limit=2) == ([BACKUP, "deploy"], 3)


def test_unused_bundled_skills_show_only_beside_something_in_use(workspace, home):
    for name in ("named-one", "idle-one"):
        skill(home, name)
    write(home, "skills/.bundled_manifest", "named-one:0\nidle-one:0\n")
    caught_up(workspace)
    record(workspace, "Run named-one weekly.")
    shown = queries.select_view(workspace, build.load(workspace), None)
    assert [found.text for found in shown.nodes] == ["Run named-one weekly.", "named-one"]
