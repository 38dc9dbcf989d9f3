import json

import pytest

from hermes_web.hermes import config
from skills import service
from tests.support.cases import write
from tests.support.shelf import days_ago, text_of


def doctor(cli, area):
    findings = json.loads(cli("doctor", "--check", area, "--json").stdout)["findings"]
    return [(finding["code"], finding["message"]) for finding in findings if finding["level"] != "ok"]


@pytest.mark.parametrize(
    ("wanted", "settings", "offered"),
    [("[kanban]", "", False), ("Kanban", "toolsets: [kanban]", True), ("[kanban, moon]", "", True)],
)
def test_environments_decide_whether_a_skill_is_offered(shelf, home, wanted, settings, offered):
    write(home, "config.yaml", settings)
    text = text_of("board").replace("\n---", f"\nenvironments: {wanted}\n---")
    assert shelf.put("board", text).is_offered == offered


@pytest.mark.parametrize("written", ["""'["alpha","beta"]'""", "alpha, beta", """['["alpha", "beta"]']"""])
def test_a_disabled_list_written_as_a_string_is_named_and_mended(shelf, home, cli, written):
    write(home, "config.yaml", f"skills:\n  disabled: {written}\n")
    assert all(shelf.put(name).is_offered for name in ("alpha", "beta", "gamma"))
    assert [code for code, _ in doctor(cli, "skills")] == ["disabled_string"]
    cli("skills", "disable", "gamma", "--yes")
    assert config.read(shelf.workspace.home).get("skills.disabled") == ["alpha", "beta", "gamma"]
    assert doctor(cli, "skills") == []


def numbered(text, form, lines=range(1, 99)):
    pairs = enumerate(text.splitlines(keepends=True), 1)
    return "".join(form.format(number) + line if number in lines else line for number, line in pairs)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("nul", text_of("graft").replace("beds.", "beds.\0")),
        ("nul", text_of("graft") + "\0"),
        ("line_numbers", numbered(text_of("graft"), "{:6}|", (2, 3, 6))),
        ("line_numbers", numbered(text_of("graft"), "{}|", (2, 3))),
        ("line_numbers", numbered(text_of("graft"), "{}|")),
        ("line_numbers", numbered(text_of("graft"), "{:6}\t")),
    ],
)
def test_a_nul_or_pasted_line_numbers_are_named_and_repaired(shelf, cli, client, code, text):
    skill = shelf.put("graft", text)
    assert skill.is_offered
    assert skill.problems[0].code == code
    assert "Check the soil" in cli("skills", "show", "graft").stdout
    assert "Check the soil" in client.get("/skills/view/graft/").text
    cli("skills", "repair", "graft", "--yes")
    assert shelf.read("graft/SKILL.md") == text_of("graft")


def test_curating_spares_what_jobs_load_and_the_doctor_names_a_job_without_its_skill(shelf, home, cli):
    names = ("beta", "gamma", "idle")
    for name in names:
        shelf.put(f"garden/{name}")
    shelf.note_usage({name: {"created_by": "agent", "created_at": days_ago(200)} for name in names})
    loaded = {"rain": f"{home}/skills/garden/beta", "wind": "garden/gamma", "hail": "gone"}
    write(home, "cron/jobs.json", json.dumps([{"name": job, "skills": [s]} for job, s in loaded.items()]))
    cli("skills", "curate", "--yes")
    assert [skill.name for skill in shelf.library().live] == ["beta", "gamma"]
    [missing] = [message for code, message in doctor(cli, "skills") if code == "job_skill_missing"]
    assert "hail" in missing
    write(home, "cron/jobs.json", "{")
    assert cli.json("skills", "curate", "--yes", status=1)["error"]["code"] == "unreadable"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("memory: {max_chars: 5000, char_limit: 5000}\nmemory_char_limit: 5000", ["ignored_limit"] * 3),
        ("agent: {user_char_limit: 3000}\nmemory.memory_char_limit: 3000", ["ignored_limit"] * 2),
        ("memory: {memory_char_limit: 5000}\nterminal: {container_memory: 5120}\nfile_read_max_chars: 9", []),
        ("agent: {disabled_toolsets: [memory]}", ["memory_tool_off"]),
        ("platform_toolsets: {cli: [terminal, file], telegram: [hermes-telegram]}", ["memory_tool_off"]),
        ("platform_toolsets: {cli: [terminal, memory]}", []),
    ],
)
def test_the_doctor_names_settings_that_cost_the_agent_memory(home, cli, settings, expected):
    write(home, "config.yaml", settings)
    assert [code for code, _ in doctor(cli, "memory")] == expected


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("帮我整理一下这些发票", "zheng-li-fa-piao"),
        ("请帮我总结https://mp.weixin.qq.com/s/Ab3x这篇文章", "zong-jie-wen-zhang"),
        ("重啟 nginx 服務", "chong-qi-nginx-fu-wu"),
        ("Please back up /srv/photos to the NAS", "back-up-nas"),
        ("Fix the CI/CD pipeline", "fix-ci-cd-pipeline"),
        ("https://example.org/a", ""),
    ],
)
def test_a_name_tells_of_the_task_and_not_of_an_address(text, name):
    assert service.suggest_name(text) == name
