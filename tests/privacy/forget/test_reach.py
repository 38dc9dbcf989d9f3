"""What forget leaves whole, what it names, and what it claims."""

import gzip
import json
import sqlite3
import subprocess
import zipfile
from contextlib import closing

from hermes_web.history.tombstones import Tombstones
from hermes_web.privacy import forget, forget_targets
from hermes_web.text.scrub import PLACEHOLDER
from tests.support.cases import write
from tests.support.database import add, sql
from tests.support.traces import KEY, every_object, write_memory


def holding(answer):
    return {(item["place"], item["name"]) for item in answer["unreached"] if item["found"]}


def database_in_a_skill(workspace):
    file = workspace.home.path / "skills/crm/contacts.sqlite"
    write(workspace.home.path, "skills/crm/SKILL.md", f"Use {KEY}")
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("CREATE TABLE keys AS SELECT ? AS key", [KEY])
    workspace.ledger.catch_up()
    return file, file.read_bytes()


def test_a_binary_file_stays_whole_on_disk_and_in_history_and_is_named(workspace, cli):
    file, whole = database_in_a_skill(workspace)
    preview = cli.json("forget", "--dry-run", stdin=KEY)
    answer = cli.json("forget", "--yes", stdin=KEY, status=1)

    assert file.read_bytes() == whole
    assert whole in every_object(workspace.ledger.path)
    for report in (preview, answer):
        assert holding(report) == {(place, "skills/crm/contacts.sqlite") for place in ("home", "history")}
        assert {item["name"] for item in report["removed"]} == {"skills/crm/SKILL.md"}


def test_another_machines_forget_is_previewed_and_leaves_a_binary_file_whole(empty, workspace):
    file, whole = database_in_a_skill(workspace)
    add(empty, "chat", KEY)
    stones = Tombstones.of([KEY])
    preview = forget.preview_adoption(workspace, stones)
    assert {h.place.key for h in preview.holdings if h.copies} == {"files", "history"}
    assert {item.place for item in preview.left(())} == {"history", "conversations"}

    forget.adopt(workspace, stones)

    assert file.read_bytes() == whole
    assert whole in every_object(workspace.ledger.path)


def test_a_short_text_from_another_machine_is_flagged_if_it_is_common_here(workspace):
    for number in range(forget_targets.MAX_FILES + 1):
        write(workspace.home.path, f"skills/s{number}/SKILL.md", "greenhouse hunter2")
    assert forget.preview_adoption(workspace, Tombstones.of(["greenhouse"])).is_common
    assert not forget.preview_adoption(workspace, Tombstones.of(["hunter2"])).is_common


def test_files_behind_links_and_inside_archives_are_searched_and_the_rest_is_named(workspace, cli, tmp_path):
    home, project = workspace.home.path, tmp_path / "project"
    for path in ("SKILL.md", ".env", "SKILL.md~", "node_modules/a.js"):
        write(project, path, f"key {KEY}")
    (project / "loop").symlink_to(project)
    (home / "skills").mkdir(exist_ok=True)
    (home / "skills/tool").symlink_to(project)
    with zipfile.ZipFile(home / "notes.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", KEY * 9)
    (home / "old.gz").write_bytes(gzip.compress(KEY.encode() * 9))
    (home / "broken.zip").write_bytes(b"PK\3\4")

    answer = cli.json("forget", "--yes", stdin=KEY, status=1)

    assert {name for _, name in holding(answer)} == {
        "skills/tool/.env",
        "skills/tool/SKILL.md~",
        "notes.docx",
        "old.gz",
    }
    assert {"skills/tool/node_modules", "broken.zip"} <= {item["name"] for item in answer["unreached"]}
    assert (project / "SKILL.md").read_text() == f"key {PLACEHOLDER}"


def test_escaped_copies_and_text_stored_as_bytes_leave_the_conversations(empty, cli):
    spelled = ["p%40ss%2fW0rd%269+x!", json.dumps(["p@ss/W0rd&9 x!"]).replace("&", "\\u0026")]
    add(empty, "chat", *spelled)
    sql(empty, "UPDATE sessions SET title = ?", b"Use p@ss/W0rd&9 x!")

    assert holding(cli.json("forget", "--yes", stdin="p@ss/W0rd&9 x!")) == set()
    assert sql(empty, "SELECT content FROM messages") == [(PLACEHOLDER,), (json.dumps([PLACEHOLDER]),)]
    assert sql(empty, "SELECT title FROM sessions") == [(f"Use {PLACEHOLDER}".encode(),)]


def test_a_text_that_is_nowhere_is_not_called_forgotten(workspace, cli):
    write_memory(workspace, "Likes tea.")
    latest = workspace.log.latest().id

    assert "in none of the places that were searched" in cli("forget", "--yes", stdin=KEY).stdout
    write(workspace.home.path, ".env", f"KEY={KEY}")
    assert "only in places that are not changed" in cli("forget", "--yes", stdin=KEY, status=1).stdout
    assert workspace.log.latest().id == latest


def test_a_secret_that_stopped_a_sync_is_found_although_no_scan_lists_it(workspace, cli, client, tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "remote.git"], check=True)
    write(workspace.home.path, f"skills/a/{KEY} notes.md", "Only its name holds the key.")
    cli("sync", "setup", tmp_path / "remote.git")
    refused = cli("sync", "--json", status=1)
    assert KEY not in refused.output
    (finding,) = json.loads(refused.stdout)["error"]["findings"]

    assert "The text is in its name." in client.get(f"/secrets/forget/?finding={finding['id']}").text
    assert "The text is in its name." in cli("forget", "--finding", finding["id"], "--dry-run").stdout
