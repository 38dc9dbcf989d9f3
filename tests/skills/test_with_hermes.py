import shutil

import pytest

from hermes_web.errors import NotFound
from hermes_web.history.formats import as_text
from hermes_web.text.encoding import for_editor
from hermes_web.timeline import skill_use
from skills import checks, files, header, queries, service, sharing, timeline
from tests.skills.test_library import CASES
from tests.skills.test_sharing import reviewed
from tests.support import installed
from tests.support.hermes import LATEST, Hermes
from tests.support.shelf import text_of

LIST = """
from tools.skills_tool import skills_list
from agent.prompt_builder import build_skills_system_prompt
listed = sorted(skill["name"] for skill in json.loads(skills_list())["skills"])
result = [listed, build_skills_system_prompt()]
"""
SYNC = "from tools.skills_sync import sync_skills\nresult = sync_skills(quiet=True)['user_modified']"


def turn(hermes, home, tool, **args):
    return hermes.turn(home, {"prompt": "Go on.", "steps": [{"tool": tool, "args": args}], "answer": "Done."})


def test_undoing_the_agents_patch_makes_skill_view_return_the_earlier_text(home, workspace, shelf):
    text = text_of("water")
    turn(LATEST, home, "skill_manage", action="create", name="water", category="garden", content=text)
    shelf.record()
    turn(LATEST, home, "skill_manage", action="patch", name="water", old_string="the tap", new_string="it")
    patch = shelf.record()
    view = "from tools.skills_tool import skill_view\nresult = json.loads(skill_view('water'))['content']"
    assert LATEST.call(home, view) == text.replace("the tap", "it")
    shelf.apply(timeline.undo(workspace, shelf["water"], patch))
    assert LATEST.call(home, view) == text
    turn(LATEST, home, "skill_view", name="water")
    skill = skill_use.load_library(workspace).find("water")
    assert skill.origin == "agent"
    assert [use.changed for use in skill_use.conversations(workspace, skill)] == [False, True, True]


def test_hermes_lists_what_we_create_import_disable_and_restore(hermes, home, workspace, shelf):
    shelf.apply(
        service.create(workspace, "made", service.from_template("made", "Long: " + "word " * 20), "new")
    )
    shelf.apply(sharing.import_plan(workspace, reviewed(workspace, {"SKILL.md": text_of("imported")})))
    for name in ("resting", "away", "gone"):
        shelf.put(f"garden/{name}")
    shelf.do("disable", "resting")
    shelf.do("archive", "away")
    shelf.do("remove", "gone")
    listed, prompt = hermes.call(home, LIST)
    assert listed == ["imported", "made"]
    assert f"    {shelf['made'].index_line}\n" in prompt
    shelf.do("enable", "resting")
    shelf.do("restore", "away")
    shelf.apply(timeline.bring_back(workspace, timeline.deleted(workspace)))
    assert hermes.call(home, LIST)[0] == ["away", "gone", "imported", "made", "resting"]


def test_a_save_is_blocked_exactly_where_hermes_refuses_to_write(home):
    texts = [file["text"] for case in CASES.values() for file in case["files"].values()]
    code = "from tools.skill_manager_tool import _validate_frontmatter as v\n"
    code += "result = [bool(v(text)) for text in given]"
    ours = [any(problem.blocks for problem in header.validate(text, "x")) for text in texts]
    assert ours == LATEST.call(home, code, texts)


def test_pins_and_hermess_counting_do_not_lose_each_other(home, shelf):
    names = [shelf.put(f"skill-{n}").name for n in range(15)]
    counting = LATEST.start(
        home,
        "import select\nfrom tools.skill_usage import bump_use\nprint(flush=True)\ncount = 0\n"
        "while not select.select([sys.stdin], [], [], 0.002)[0]:\n    bump_use('skill-0')\n    count += 1\n"
        "print(count)",
    )
    counting.stdout.readline()
    for name in names:
        shelf.do("pin", name)
    count = int(counting.communicate("stop\n")[0])
    assert shelf["skill-0"].usage.uses == count > 0
    assert all(skill.usage.pinned for skill in shelf.library().skills)


def test_the_shipped_library_has_no_error_and_every_file_survives_a_save(home, workspace, shelf):
    hermes = Hermes("0.15.2")
    hermes.call(home, SYNC)
    shutil.copytree(installed.hermes_folder("0.15.2") / "optional-skills", shelf.root / "optional")
    before, skills = shelf.tree(), shelf.library().skills
    assert len(skills) == 174
    assert sorted(skill.name for skill in skills if skill.is_offered) == hermes.call(home, LIST)[0]
    assert [finding for finding in checks.run(workspace) if finding.level == "error"] == []
    saved = 0
    for skill in skills:
        for path, (data, _) in files.read_all(workspace, skill).items():
            if as_text(data) is not None:
                as_a_browser_sends_it = for_editor(data).replace("\n", "\r\n")
                assert not service.save(workspace, skill, path, as_a_browser_sends_it).edits, (
                    skill.path,
                    path,
                )
                saved += 1
        draft = for_editor(files.read(workspace, skill, "SKILL.md"))
        assert "error" not in [p.level for p in queries.draft_problems(workspace, skill, "SKILL.md", draft)]
    assert saved > 700
    assert shelf.tree() == before


def test_a_bundled_skill_is_compared_with_its_original_and_reset(home, workspace, shelf, monkeypatch):
    hermes = Hermes("0.15.2")
    hermes.call(home, SYNC)
    early, late = shelf["arxiv"], shelf["ascii-video"]
    monkeypatch.setenv("PATH", str(shutil.which("git")).removesuffix("/git"))
    shelf.write(f"{early.path}/notes.md", "Before history began.\n")
    assert timeline.compare_with_original(workspace, late).revisions == []
    shelf.write(f"{late.path}/SKILL.md", text_of("ascii-video"))
    assert [revision.path for revision in timeline.compare_with_original(workspace, late).revisions] == [
        "SKILL.md"
    ]
    with pytest.raises(NotFound, match="PATH"):
        timeline.compare_with_original(workspace, early)
    monkeypatch.setenv("PATH", str(hermes.bin), prepend=":")
    for skill in (early, late):
        assert timeline.compare_with_original(workspace, skill).is_exact
        shelf.apply(timeline.reset_to_original(workspace, skill))
    assert hermes.call(home, SYNC) == []


def test_hermes_loads_and_edits_a_skill_imported_into_a_chinese_category(hermes, home, workspace, shelf):
    reviews = reviewed(workspace, {"SKILL.md": text_of("papers")}, category="研究")
    shelf.apply(sharing.import_plan(workspace, reviews))
    patch = "from tools.skill_manager_tool import skill_manage\n"
    patch += "skill_manage(action='patch', name='papers', old_string='the tap', new_string='it')"
    listed, prompt = hermes.call(home, patch + LIST)
    assert (listed, "研究" in prompt) == (["papers"], True)
    assert "Close it." in shelf.read("研究/papers/SKILL.md")
