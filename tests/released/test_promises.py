"""What earlier releases offered and stored still works. Never edit a sample to make these pass."""

import json
import shlex
import shutil
from datetime import datetime

import pytest

from hermes_web import data_folder
from hermes_web.hermes.home import Home
from scripts import release_sample
from scripts.release_sample import FOLDER, FORGOTTEN, REMOTE
from tests.support.homes import entries_on_disk

_WORDING = ("summary", "message", "reason")


@pytest.fixture(params=sorted(FOLDER.glob("*.zip")), ids=lambda file: file.stem)
def sample(request, tmp_path, monkeypatch):
    folder = tmp_path / "sample"
    shutil.unpack_archive(request.param, folder)
    (folder / "gitconfig").write_text(release_sample.remote_at(folder))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
    return folder


def answers(sample):
    return json.loads((sample / "answers.json").read_text(encoding="utf-8"))


def within(old, new):
    """`new`, without the keys that `old` did not have. Sentences and time zones may differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: old[key] if key in _WORDING else within(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    is_time = isinstance(old, str) and old.endswith("+00:00")
    return old if is_time and datetime.fromisoformat(old) == datetime.fromisoformat(new) else new


def test_every_released_command_flag_and_route_still_exists():
    promised = (FOLDER / "interface.txt").read_text(encoding="utf-8").splitlines()
    assert "hermes-web memory add --store" in promised
    assert set(promised) - set(release_sample.interface()) == set()


def test_a_released_data_folder_gives_the_same_answers_and_goes_on(sample, tmp_path, cli):
    home, [stored] = tmp_path / "home", (sample / "data").glob("home-*")
    shutil.copytree(sample / "home", home, dirs_exist_ok=True)
    (tmp_path / "data").mkdir()
    stored.rename(data_folder.path_for(Home(home), tmp_path / "data"))

    for question, old in answers(sample).items():
        if question != "graph show":
            assert within(old, cli.json(*shlex.split(question))) == old, question
    assert answers(sample)["graph show"]["links"][0] in cli.json("graph", "show")["links"]

    assert cli.json("sync")["received"] == []
    reworded = next(c for c in answers(sample)["history list"]["changes"] if "replaced" in c["summary"])
    cli("history", "revert", reworded["id"])
    assert entries_on_disk(home)[0] == "The orchard API runs PostgreSQL 15."
    assert len(cli.json("sync")["sent"]) == 1
    cli("doctor", "--check", "history")


def test_a_released_backup_restores(sample, cli):
    cli("backup", "restore", sample / "backup.zip", "--yes")
    for item in cli.json("inbox", "list")["items"]:
        if item["kind"] == "rule":  # A rule from elsewhere refuses nothing until the user agrees.
            cli("inbox", "approve", item["id"])
    for question in ("history list", "memory list", "memory pins", "inbox list"):
        old = answers(sample)[question]
        assert within(old, cli.json(*shlex.split(question))) == old, question


def test_a_released_remote_can_be_joined_and_still_knows_what_was_forgotten(sample, home, cli):
    (home / "memories/USER.md").write_text(f"Met {FORGOTTEN} today.")
    cli("sync", "setup", REMOTE)
    assert cli.json("sync")["conflicts"] == []
    for store, old in answers(sample)["memory list"].items():
        assert all(entry in cli.json("memory", "list")[store]["entries"] for entry in old["entries"])
    assert cli.json("sync", "status")["forgets_waiting"] == 1
    cli("sync", "forget", "--accept", "--yes")
    assert FORGOTTEN not in (home / "memories/USER.md").read_text(encoding="utf-8")
