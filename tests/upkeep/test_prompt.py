"""The whole system prompt by part, and the saving from unused skills."""

import json
import random

import pytest
import yaml

from hermes_web.hermes import prompt, prompt_parts
from hermes_web.hermes.version import Release
from hermes_web.upkeep.prompt.queries import estimate_tokens
from tests.support import database, homes
from tests.support.forms import submit

GUIDE = "You run on Hermes Agent (a test)."
FOOTER = "Conversation started: Monday"
KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def index_of(*names):
    rows = "".join(f"    - {name}: About {name}\n" for name in names)
    return f"## Skills (mandatory)\nUse them.\n\n<available_skills>\n  work:\n{rows}</available_skills>"


def context_of(text):
    return f"# Project Context\n\nThe following project context files apply:\n\n## AGENTS.md\n\n{text}"


def block(store, *entries):
    return prompt.block(store, entries, 2200, Release.V0_13)


IMITATIONS = [
    "# Memory",
    GUIDE,
    FOOTER,
    index_of("fake"),
    context_of("x"),
    block("memory", "m"),
    block("user", "u"),
]


def add_skills(home, *names, category="work"):
    for name in names:
        (folder := home / "skills" / category / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: About {name}\n---\nDo it.\n")


def store(home, session, *parts, source="cli", time=1_750_000_000):
    database.add(home, session, f"hello from {session}", source=source, time=time)
    text = "\n\n".join(["Be kind.", GUIDE, *parts, FOOTER])
    database.sql(home, "UPDATE sessions SET system_prompt = ? WHERE id = ?", text, session)
    return text


def sizes(answer):
    return {part["name"]: part["chars"] for part in answer["parts"]}


def skill_settings(home):
    file = home / "config.yaml"
    return (yaml.safe_load(file.read_text()) or {}).get("skills") or {} if file.exists() else {}


@pytest.mark.parametrize("skills_come_last", [False, True])
def test_text_that_imitates_a_heading_stays_in_its_part(skills_come_last):
    chance = random.Random(18)

    def text():
        return "\n\n".join(["Mine 我的", *chance.choices(IMITATIONS, k=chance.randrange(4)), "End."])

    for _ in range(300):
        parts = {"soul": text(), "other": GUIDE, "skills": index_of("a", "b"), "context": context_of(text())}
        if skills_come_last:
            parts["skills"] = parts.pop("skills")
        parts |= {"memory": block("memory", text(), text()), "user": block("user", text())}
        for name in ("skills", "context", "memory", "user"):
            if chance.random() < 0.3:
                del parts[name]
        added = ["# Mem0 Memory\nOn."] * chance.randrange(2) + ["Active Hermes profile: x"] * skills_come_last
        whole = "\n\n".join([*parts.values(), *added, FOOTER])
        sections = prompt_parts.split(whole, parts["soul"])
        assert "".join(section.text for section in sections) == whole
        del parts["other"]
        assert {part: found for part, found in sections if part != "other"} == parts


def test_a_providers_block_is_neither_memory_nor_context():
    for memory in ([], [block("memory", "m")]):
        whole = "\n\n".join(["Hi", GUIDE, context_of("c"), *memory, "# Honcho Memory\nActive.", FOOTER])
        assert "Honcho" in prompt_parts.split(whole)[-1].text


def test_a_category_of_names_alone_and_a_long_description_are_measured():
    rows = "  art [names only]: ink, oil\n  work: Jobs\n    - a: one\ntwo\n    - b\n"
    index = prompt_parts.skill_index(f"## Skills\n<available_skills>\n{rows}</available_skills>")
    assert index.chars_saved({"ink"}) == len("ink, ")
    assert index.chars_saved({"ink", "oil"}) == len("  art [names only]: ink, oil\n")
    assert index.chars_saved({"a"}) == len("    - a: one\ntwo\n")


def test_chinese_costs_more_tokens_for_each_character():
    assert (estimate_tokens("abcd" * 10), estimate_tokens("记忆" * 20)) == (10, 40)


def test_real_hermes_was_sent_these_parts_and_saves_what_was_promised(hermes, home, cli, tmp_path):
    soul, entry = "Be brief.\n\n# Project Context\n\n## Skills (mandatory)\nNone.", f"Quoted:\n\n{FOOTER}"
    (home / "SOUL.md").write_text(soul)
    homes.write_entries(home, entry, "用户喜欢简短的回答")
    (project := tmp_path / "project").mkdir()
    (project / "AGENTS.md").write_text(f"Run the tests.\n\n{block('user', 'not real')}\n\nThat is all.")
    add_skills(home, "opened", *(f"idle-{number}" for number in range(8)))
    add_skills(home, "paint", "draw", category="art")
    script = {"prompt": "Hello", "answer": "Hi", "folder": str(project)}
    view = {"tool": "skill_view", "args": {"name": "opened"}}
    sent = hermes.turn(home, script | {"steps": [view]})["system_prompt"]

    answer = cli.json("prompt", "--text")
    parts = sizes(answer)
    assert (answer["text"], sum(parts.values())) == (sent, len(sent))
    memory = cli.json("memory", "prompt")["text"]
    assert (parts["soul"], parts["memory"], parts["user"]) == (len(soul), len(memory), 0)
    assert parts["context"] == sent.index("That is all.") + 12 - sent.rindex("# Project Context")
    assert answer["context_files"] == ["AGENTS.md"]
    assert len(answer["savings"]["skills"]) == 10

    cli("skills", "trim", "--yes")
    shorter = hermes.turn(home, script | {"config": {"skills": skill_settings(home)}})["system_prompt"]
    assert len(sent) - len(shorter) == answer["savings"]["chars"]
    assert parts["skills"] - sizes(cli.json("prompt"))["skills"] == answer["savings"]["chars"]


def test_real_hermes_obeys_a_saving_for_one_platform(hermes, home, cli):
    add_skills(home, "idle", "kept", "later")
    database.write(hermes, home)
    (home / "config.yaml").write_text("skills:\n  disabled: [old]\n")
    store(home, "s", index_of("idle", "kept", "later"), source="telegram")

    def disabled():
        code = "from agent.skill_utils import get_disabled_skill_names as off\n"
        return hermes.call(home, code + "result = [sorted(off(name)) for name in ('telegram', 'slack')]")

    cli("skills", "trim", "--platform", "telegram", "--keep", "kept", "--keep", "later", "--yes")
    cli("skills", "trim", "--keep", "kept", "--yes")
    assert disabled() == [["idle", "later", "old"], ["later", "old"]]


def test_what_is_used_pinned_or_needed_stays_on_and_undo_brings_the_rest_back(empty, cli):
    names = ["counted", "hermes-agent", "idle", "nightly", "pinned", "slashed"]
    add_skills(empty, *names)
    records = {"counted": {"use_count": 1}, "pinned": {"pinned": True}}
    (empty / "skills/.usage.json").write_text(json.dumps(records))
    (empty / "cron").mkdir()
    (empty / "cron/jobs.json").write_text(json.dumps({"jobs": [{"id": "j", "skills": ["work/nightly"]}]}))
    store(empty, "s", index_of(*names))
    database.add(empty, "s", '[IMPORTANT: The user has invoked the "slashed" skill.]')

    saving = cli.json("skills", "trim", "--dry-run")["savings"]
    assert (saving["skills"], saving["chars"]) == (["idle"], len("    - idle: About idle\n"))
    assert [item["name"] for item in saving["spared"]] == ["hermes-agent", "nightly", "pinned"]
    cli("skills", "trim", status=1)
    cli("skills", "trim", "--yes", "--keep", "idel", status=1)
    assert skill_settings(empty) == {}
    change = cli.json("skills", "trim", "--yes")["change"]
    assert skill_settings(empty) == {"disabled": ["idle"]}
    assert cli.json("skills", "trim", "--yes")["change"] is None
    cli("history", "revert", change, "--yes")
    assert skill_settings(empty) == {}


@pytest.mark.parametrize("file", ["cron/jobs.json", "skills/.usage.json"])
def test_a_damaged_file_stops_the_saving_but_not_the_prompt(empty, cli, file):
    add_skills(empty, "idle")
    text = store(empty, "s", index_of("idle"))
    (empty / file).parent.mkdir(exist_ok=True)
    (empty / file).write_text("{oops")
    answer = cli.json("prompt")
    assert (answer["chars"], answer["savings"]["skills"]) == (len(text), [])
    assert file in cli("skills", "trim", "--yes", status=1).output


def test_a_platform_that_hermes_keeps_no_list_for_is_refused(empty, cli):
    store(empty, "s", index_of("idle"))
    assert "gateway" in cli("skills", "trim", "--platform", "cli", "--yes", status=1).output


def test_prompts_are_shown_by_platform_over_time_and_compared_with_secrets_masked(empty, cli, client):
    store(empty, "old", block("memory", "Likes tea"))
    store(empty, "chat", source="telegram", time=1_750_100_000)
    store(empty, "new", block("memory", f"Likes coffee {KEY}"), time=1_750_200_000)
    answer = cli.json("prompt", "--compare", "old", "--text")
    assert [p["session_id"] for p in answer["platforms"]] == ["new", "chat"]
    assert [p["session_id"] for p in answer["over_time"]] == ["new", "old"]
    assert [p["name"] for p in answer["compared"]["parts"] if p["diff"]] == ["memory"]
    assert cli.json("prompt", "--session", "ch")["platform"] == "telegram"
    pages = [client.get(f"/memory/prompt/{rest}").text for rest in ("", "compare/?a=old&b=new")]
    for shown in (json.dumps(answer), cli("prompt", "--compare", "old").output, *pages):
        assert "coffee" in shown
        assert KEY not in shown


def test_the_page_switches_off_only_what_it_showed_and_only_once(empty, client):
    add_skills(empty, "one", "two", "three")
    store(empty, "s", index_of("one", "two", "three"))
    assert "Switch off 3 skills" in client.get("/memory/prompt/").text
    assert "Switch off 3 skills" in client.get("/skills/overlaps/").text
    page = client.get("/memory/prompt/trim/")
    (empty / "skills/.usage.json").write_text(json.dumps({"two": {"use_count": 1}}))
    page = submit(client, page, "Switch off the ticked skills")
    assert (page.status_code, skill_settings(empty)) == (409, {})
    assert submit(client, page, "Switch off the ticked skills", skill="one").status_code == 302
    assert submit(client, page, "Switch off the ticked skills").status_code == 409
    assert skill_settings(empty) == {"disabled": ["one"]}


def test_without_a_stored_prompt_the_pages_say_so(client, cli):
    for rest in ("", "compare/", "trim/"):
        assert client.get(f"/memory/prompt/{rest}").status_code == 200
    assert "no conversation" in cli("prompt", status=1).output


def test_history_names_the_one_skill_that_differs_in_a_long_list(empty, cli):
    names = [f"skill-{letter}" for letter in "abcdefgh"]
    add_skills(empty, *names)
    cli.json("skills", "disable", *names[:-1])
    shown = cli("history", "show", cli.json("skills", "disable", names[-1])["change"]).stdout
    assert "+ Disabled skills: …, skill-h" in shown
    assert "skill-a" not in shown
