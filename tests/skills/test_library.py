import json

import pytest

from hermes_web.doctor.checks import fix_all
from hermes_web.errors import Ambiguous, Invalid, NotFound
from hermes_web.text.query import parse
from skills import checks, files, queries, repair, search, service
from tests.support import cases
from tests.support.shelf import text_of

CASES = cases.load("skills")["cases"]
EXPECTED = {
    "minimal": {"water-beds": ["active"]},
    "hermes-fields-nested-category": {"garden/trees/prune": ["active"]},
    "inline-json-metadata": {"frost": ["active"]},
    "bom-crlf": {"mulch": ["active"]},
    "unquoted-colon": {"harvest": ["missed", "yaml", "dropped"], "pick": ["active", "yaml"]},
    "no-frontmatter": {"weeding": ["active", "no_header"]},
    "frontmatter-not-recognised": {
        "blank-first": ["active", "no_header"],
        "no-final-newline": ["active", "unclosed_header"],
        "unclosed": ["active", "unclosed_header"],
    },
    "name-differs-from-folder": {"sow": ["active", "name_differs"]},
    "name-collision": {
        "fruit/a": ["active", "name_clash", "name_differs"],
        "veg/b": ["active", "name_clash", "name_differs"],
    },
    "unicode-and-spaced-names": {"Seed Bank": ["active", "name_format"], "浇水": ["active", "name_format"]},
    "long-description-and-header": {
        "huge-header": ["active", "name_differs", "long_header"],
        "wordy": ["active", "long_description"],
    },
    "symlinked-folder": {"graft": ["active", "linked"]},
    "nested-git-repo": {"cloned": ["active"]},
    "ignored-and-hidden-folders": {
        ".archive/retired": ["archived"],
        ".drafts/draft": ["hidden", "hidden_folder"],
        "live": ["active"],
    },
    "other-platform": {"mac-only": ["inactive", "other_platform"]},
}


def codes(skill):
    return [problem.code for problem in skill.problems]


@pytest.mark.parametrize("name", CASES)
def test_each_awkward_home_is_listed_as_hermes_sees_it_and_survives_a_save(name, home, workspace, shelf):
    cases.lay_out(home, CASES[name])
    skills = shelf.library().skills
    assert {skill.path: [skill.state, *codes(skill)] for skill in skills} == EXPECTED[name]
    assert sorted({s.name for s in skills if s.is_offered}) == CASES[name]["hermes"]["prompt_names"]
    for skill in skills:
        data = files.read(workspace, skill, "SKILL.md")
        typed = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\n", "\r\n")
        assert shelf.apply(service.save(workspace, skill, "SKILL.md", typed)) is None
        assert workspace.log.read(workspace.log.version(f"skills/{skill.path}/SKILL.md")) == data


@pytest.mark.parametrize("name", ["unquoted-colon", "no-frontmatter", "frontmatter-not-recognised"])
def test_repairs_give_each_skill_the_name_that_its_author_meant(name, home, workspace, shelf):
    cases.lay_out(home, CASES[name])
    shelf.apply(fix_all(list(checks.run(workspace))))
    skills = shelf.library().skills
    assert [skill.name for skill in skills if skill.is_offered] == CASES[name]["intended_names"]
    assert {code for skill in skills for code in codes(skill)} <= {"name_differs", "no_body"}


def test_a_yaml_error_has_its_line_and_the_repair_only_quotes_the_value(workspace, shelf):
    text = "---\r\nname: pick  # short\r\ndescription: Order: peas first\r\nversion: 1.10\r\n---\r\nPick.\r\n"
    skill = shelf.put("pick", text)
    assert skill.problems[0].line == 3
    shelf.apply(repair.plan(workspace, skill))
    assert shelf.read("pick/SKILL.md") == text.replace("Order: peas first", '"Order: peas first"')


@pytest.mark.parametrize(
    ("path", "encoding", "code"),
    [
        ("water.md", "utf-8", "flat"),
        ("water/skill.md", "utf-8", "file_name"),
        ("water/SKILL.md.txt", "utf-8", "file_name"),
        ("water/SKILL.md", "gbk", "encoding"),
        ("water/SKILL.md", "utf-16", "encoding"),
    ],
)
def test_what_hermes_misses_is_listed_with_a_repair(path, encoding, code, workspace, shelf):
    text = text_of("water", "每天早上给花坛浇水，雨天除外。\n", "给花坛浇水。")
    shelf.put("fine")
    shelf.write(path, text.encode(encoding))
    assert (shelf["water"].state, codes(shelf["water"]), shelf["fine"].state) == ("missed", [code], "active")
    shelf.apply(repair.plan(workspace, shelf["water"]))
    assert shelf.tree("water") == {"SKILL.md": text.encode()}
    assert shelf.states() == {"fine": "active", "water": "active"}


def test_notes_beside_skills_are_not_taken_for_skills(shelf):
    shelf.put("clone/water", files={"notes.md": text_of("notes")})
    for path in ("README.md", "clone/DESCRIPTION.md", "clone/docs/guide.md"):
        shelf.write(path, "# About\n")
    assert shelf.states() == {"clone/water": "active"}


def test_loops_and_dead_links_are_noted_and_break_nothing(shelf):
    shelf.put("garden/water")
    (shelf.root / "garden/again").symlink_to(shelf.root)
    (shelf.root / "gone").symlink_to("nowhere")
    (shelf.root / "odd/SKILL.md").mkdir(parents=True)
    assert shelf.states() == {"garden/water": "active", "odd": "missed"}
    assert len(shelf.library().notes) == 2


def test_a_skill_linked_to_the_credentials_shows_none_of_them(home, shelf):
    cases.write(home, ".env", "KEY=plain-words\n")
    (shelf.root / "leak").mkdir(parents=True)
    (shelf.root / "leak/SKILL.md").symlink_to(home / ".env")
    assert codes(shelf["leak"]) == ["unreadable"]
    assert "plain-words" not in json.dumps(shelf["leak"].as_json())


def test_external_skills_are_listed_and_read_only(home, tmp_path, workspace, shelf):
    cases.write(tmp_path, "team/deploy/SKILL.md", text_of("deploy"))
    cases.write(home, "config.yaml", "skills:\n  external_dirs: [../team, ../absent]\n")
    skill = shelf["deploy"]
    assert (skill.path, skill.origin) == ("external:1/deploy", "external")
    assert files.read(workspace, skill, "SKILL.md").decode() == text_of("deploy")
    assert "absent" in str(shelf.library().notes[0])
    with pytest.raises(Invalid, match="external folder"):
        service.save(workspace, skill, "SKILL.md", "x")
    for verb in ("archive", "remove"):
        with pytest.raises(Invalid, match="external folder"):
            shelf.do(verb, "deploy")
    shelf.do("disable", "deploy")
    assert shelf["deploy"].state == "disabled"


def test_origin_and_use_come_from_hermess_records_and_can_be_filtered_and_sorted(shelf):
    for name in ("mine", "learned", "shipped", "fetched"):
        shelf.put(f"garden/{name}")
    shelf.write(".bundled_manifest", "shipped:0123\n")
    shelf.write(".hub/lock.json", json.dumps({"installed": {"x": {"install_path": "garden/fetched"}}}))
    shelf.note_usage({"learned": {"created_by": "agent", "use_count": 7, "state": "stale"}, "mine": "junk"})
    skills = shelf.library().skills
    origins = {skill.name: skill.origin for skill in skills}
    assert origins == {"mine": "yours", "learned": "agent", "shipped": "bundled", "fetched": "hub"}
    assert queries.select(skills, order="uses")[0].name == "learned"
    assert [skill.name for skill in queries.select(skills, state="stale")] == ["learned"]
    assert [skill.name for skill in queries.select(skills, origin="hub", category="garden")] == ["fetched"]
    assert queries.select(skills, category="gar") == []


def test_the_index_line_is_cut_at_sixty_characters(shelf):
    assert shelf.put("a", text_of("a", description="x" * 60)).index_line == f"- a: {'x' * 60}"
    assert shelf.put("b", text_of("b", description="x" * 61)).index_line == f"- b: {'x' * 57}..."


def test_a_skill_is_named_by_path_or_by_a_name_that_is_unique(shelf):
    shelf.put("fruit/feed")
    shelf.put("veg/feed")
    with pytest.raises(Ambiguous, match="fruit/feed, veg/feed"):
        shelf["feed"]
    with pytest.raises(NotFound):
        shelf["../config.yaml"]


def test_search_covers_names_text_and_support_files_in_any_script(workspace, shelf):
    shelf.put("compost", text_of("compost", "翻动堆肥。\n"))
    shelf.put("beds", text_of("beds", "Add compost.\n"))
    shelf.put("tools", files={"references/shed.md": "The compost fork.\n", "assets/a.bin": b"\0compost"})

    def found(text):
        return [(match.skill.name, match.file) for match in search.search_skills(workspace, parse(text))]

    assert found("compost") == [
        ("compost", "SKILL.md"),
        ("beds", "SKILL.md"),
        ("tools", "references/shed.md"),
    ]
    assert found("翻動") == [("compost", "SKILL.md")]
    assert found("fork NOT soil") == found("compost role:user") == []


def test_the_doctor_names_file_and_line_and_is_content_with_good_skills(workspace, shelf):
    shelf.put("good")
    assert [finding.code for finding in checks.run(workspace)] == ["skills_ok"]
    shelf.put("bad", text_of("bad", description="a: b"))
    (finding,) = checks.run(workspace)
    assert (finding.level, finding.path) == ("error", "skills/bad/SKILL.md")
    assert str(finding.message).startswith("bad/SKILL.md:3: ")
