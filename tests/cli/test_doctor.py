import shutil
import subprocess

from tests.support.cases import write
from tests.support.fronts import COMMAND
from tests.support.homes import KEY, MEMORY, entries_on_disk, record, write_entries


def test_healthy_memory_says_so(home, cli):
    write_entries(home, "a")
    assert cli("doctor", "--check", "memory").stdout.startswith("✓ Memory files loaded successfully\n")


def test_an_error_exits_with_1_until_it_is_fixed(home, cli):
    write(home, MEMORY, "\ufeffa")
    assert "bom" in [finding["code"] for finding in cli.json("doctor", status=1)["findings"]]
    cli("doctor", "--fix", "--dry-run", status=1)
    assert cli.json("doctor", "--fix")["change"]
    assert entries_on_disk(home) == ["a"]


def test_a_damaged_history_is_named_and_memory_can_still_be_read(home, workspace, cli):
    record(workspace, "a")
    shutil.rmtree(workspace.ledger.path / "objects" / workspace.log.latest().commit[:2])
    assert cli.json("doctor", "--check", "history", status=1)["findings"][0]["code"] == "history_damaged"
    assert cli.json("memory", "list")["memory"]["entries"][0]["text"] == "a"
    assert cli.json("memory", "add", "b", status=1)["error"]["code"] == "unavailable"

    workspace.ledger.path.rename(workspace.folder / "damaged.git")
    cli("memory", "add", "b")
    assert [change["actor"] for change in cli.json("history", "list")["changes"]] == ["you", "baseline"]


def test_a_missing_git_is_named(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    result = subprocess.run([COMMAND, "memory", "add", "a"], capture_output=True, text=True, check=False)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "git is not installed" in result.stderr
    assert not (home / MEMORY).exists()


def test_the_snapshot_is_written_under_its_name_with_notes(home, tmp_path, cli, monkeypatch):
    write_entries(home, f"key {KEY}")
    monkeypatch.chdir(tmp_path)
    cli("note", "add", "Split the headings.")
    cli("snapshot")
    text = (tmp_path / "chapter9_memory_snapshot.txt").read_text(encoding="utf-8")
    assert "Split the headings." in text
    assert KEY not in text
    assert KEY in cli("snapshot", "-o", "-", "--no-redact").stdout
