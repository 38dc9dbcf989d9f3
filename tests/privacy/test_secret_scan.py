import json
import shutil

import pytest

from tests.support import installed
from tests.support.database import add, sql
from tests.support.traces import KEY, OTHER_KEY, files_holding, write_memory


def places(finding):
    return [(place["area"], place["name"]) for place in finding["places"]]


def test_a_secret_is_one_finding_however_many_places_hold_it(empty, workspace, cli):
    write_memory(workspace, f"Old key: {OTHER_KEY}")
    write_memory(workspace, f"密钥是{KEY}。", "她的手机是 13912345678。")
    (empty / "skills/a").mkdir(parents=True)
    (empty / "skills/a/SKILL.md").write_bytes(f"用这个：{KEY}".encode("gbk"))
    add(empty, "chat", json.dumps({"output": f"line\n{KEY}"}), role="tool")

    answer = cli.json("secrets", "scan")

    current, deleted = answer["findings"]
    assert current["counts"] == {"memory": 1, "skills": 1, "history": 2, "conversations": 1}
    assert places(deleted) == [("history", "memories/MEMORY.md")]
    assert [finding["kind"] for finding in answer["personal"]] == ["phone"]
    for shown in (json.dumps(answer), cli("secrets", "scan").output):
        assert not any(value in shown for value in (KEY[6:], OTHER_KEY[6:], "13912345678"))
    assert cli.json("secrets", "scan", "--reveal")["findings"][0]["value"] == KEY


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_of_dotenv_are_found_whatever_their_shape_but_settings_are_not(workspace, cli, encoding):
    lines = [
        'export BARN_PASSWORD="plum ladder dusk"',
        "GATE_TOKEN=willowbranch # 大门",
        "MODEL=claude-3-5-sonnet",
    ]
    (workspace.home.path / ".env").write_bytes(
        "\r\n".join([*lines, "UNUSED_KEY=never-mentioned"]).encode(encoding)
    )
    write_memory(workspace, "Say plum ladder dusk, then willowbranch, to claude-3-5-sonnet.")

    findings = cli.json("secrets", "scan")["findings"]

    assert [finding["variable"] for finding in findings] == ["BARN_PASSWORD", "GATE_TOKEN"]
    assert not any(word in json.dumps(findings) for word in ("plum", "willow"))


def test_a_password_known_from_one_sentence_is_masked_in_excerpts_and_titles(empty, workspace, cli):
    write_memory(workspace, "The wifi password is tulip-Kettle-93x.", f"tulip-Kettle-93x and {KEY}")
    add(empty, "chat", KEY)
    sql(empty, "UPDATE sessions SET title = 'Try tulip-Kettle-93x'")
    assert "Kettle" not in cli("secrets", "scan").output + cli("secrets", "scan", "--json").output


def test_a_dismissed_finding_stays_dismissed_and_is_not_stored(workspace, cli):
    write_memory(workspace, f"Key: {KEY}")
    (finding,) = cli.json("secrets", "scan")["findings"]
    cli("secrets", "dismiss", finding["id"])
    write_memory(workspace, f"Reworded round {KEY}")

    assert cli.json("secrets", "scan")["findings"] == []
    assert [found["id"] for found in cli.json("secrets", "scan", "--all")["dismissed"]] == [finding["id"]]
    assert "secrets.json" not in files_holding(workspace.folder, KEY)
    cli("secrets", "dismiss", finding["id"], "--undo")
    assert len(cli.json("secrets", "scan")["findings"]) == 1
    assert cli.json("secrets", "dismiss", "nothing", status=1)["error"]["code"] == "not_found"


def test_a_damaged_database_is_reported_and_the_rest_is_scanned(workspace, cli):
    write_memory(workspace, f"Key: {KEY}")
    workspace.home.state_db.write_bytes(b"not a database" * 100)
    answer = cli.json("secrets", "scan")
    assert len(answer["findings"]) == 1
    assert "damaged" in answer["problems"][0]


def test_what_was_forgotten_is_no_finding(workspace, cli):
    write_memory(
        workspace,
        "The password is tulip-Kettle-93x.",
        "密码是 tulip-Kettle-93x",
        "db://me:tulip-Kettle-93x@host",
    )
    cli("forget", "--yes", stdin="tulip-Kettle-93x")
    assert cli.json("secrets", "scan")["findings"] == []


def test_the_skills_that_come_with_hermes_raise_at_most_five_findings(home, cli):
    for folder in ("skills", "optional-skills"):
        shutil.copytree(installed.hermes_folder("0.15.2") / folder, home / "skills" / folder)
    assert len(list(home.rglob("SKILL.md"))) == 174
    assert len(cli.json("secrets", "scan")["findings"]) <= 5
