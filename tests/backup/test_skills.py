"""What a backup does about the parts of a skill that history does not hold."""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace

from hermes_web import fs
from hermes_web.backup import scratch
from hermes_web.backup.archive import Manifest
from hermes_web.history import allowlist, portability
from skills import records
from tests.support.hermes import LATEST
from tests.support.shelf import text_of

UPDATE = """
import pathlib, tools.skills_sync as sync
sync._get_bundled_dir = lambda: pathlib.Path(given)
result = sync.sync_skills(quiet=True)
"""


def origins(place):
    return {skill["name"]: skill["origin"] for skill in place("skills", "list")["skills"]}


def ship(place, text):
    place.write("skills/alpha/SKILL.md", text)
    place.write("skills/.bundled_manifest", f"alpha:{records.checksum({'SKILL.md': text.encode()})}\n")


def update_with_hermes(place, tmp_path, text):
    (tmp_path / "shipped/alpha").mkdir(parents=True, exist_ok=True)
    (tmp_path / "shipped/alpha/SKILL.md").write_text(text)
    return LATEST.call(place.home, UPDATE, str(tmp_path / "shipped"))["updated"]


def test_origins_come_back_and_hermes_updates_the_bundled_skill(here, there, tmp_path):
    ship(here, text_of("alpha"))
    for name in ("beta", "gamma"):
        here.write(f"skills/{name}/SKILL.md", text_of(name))
    installed = {"beta": {"source": "github", "install_path": "beta"}, "stray": {"install_path": ".."}}
    here.write("skills/.hub/lock.json", json.dumps({"version": 1, "installed": installed}))
    here.write("skills/.usage.json", json.dumps({"gamma": {"created_by": "agent"}}))
    here("backup", "create", tmp_path / "b.zip")
    there("backup", "restore", tmp_path / "b.zip", "--yes")
    assert origins(there) == {"alpha": "bundled", "beta": "hub", "gamma": "agent", "tea": "yours"}
    assert "stray" not in (there.home / "skills/.hub/lock.json").read_text()
    assert update_with_hermes(there, tmp_path, text_of("alpha", "Newer.\n")) == ["alpha"]


def test_a_bundled_skill_has_checksum_after_a_restore_and_after_its_undo(here, tmp_path):
    manifest = here.home / "skills/.bundled_manifest"
    ship(here, text_of("alpha"))
    old = manifest.read_text()
    here("backup", "create", tmp_path / "b.zip")
    ship(here, text_of("alpha", "Newer.\n"))
    new = manifest.read_text()
    change = here("backup", "restore", tmp_path / "b.zip", "--yes")["change"]
    assert manifest.read_text() == old
    here("history", "revert", change, "--yes")
    assert manifest.read_text() == new


def test_hermes_updates_a_bundled_skill_that_is_back_from_the_archive(here, tmp_path):
    ship(here, text_of("alpha"))
    here("skills", "archive", "alpha")
    here.write("skills/.curator_suppressed", "alpha\nother\n")
    here("skills", "restore", "alpha")
    assert (here.home / "skills/.curator_suppressed").read_text() == "other\n"
    assert update_with_hermes(here, tmp_path, text_of("alpha", "Newer.\n")) == ["alpha"]


def test_an_older_backup_comes_back_with_its_credential_files(here, there, tmp_path, monkeypatch):
    netrc, encode = "skills/home/tea/.netrc", Manifest.encode
    here.write(netrc, "password one")
    with monkeypatch.context() as older_release:
        older_release.setattr(allowlist, "is_credential_file", lambda path: False)
        older_release.setattr(Manifest, "encode", lambda self: encode(replace(self, origins=None)))
        here("backup", "create", tmp_path / "old.zip")
    assert "where its skills came from" in str(there("backup", "restore", tmp_path / "old.zip", "--yes"))
    assert (there.home / netrc).read_text() == "password one"
    there.write(netrc, "password two")
    assert "holds earlier copies" in there("backup", "create", tmp_path / "new.zip")["warnings"][-1]
    assert f"files/{netrc}" not in zipfile.ZipFile(tmp_path / "new.zip").namelist()
    for name in ("old.zip", "new.zip"):
        there("backup", "restore", tmp_path / name, "--yes")
        assert (there.home / netrc).read_text() == "password two"


def test_a_file_that_the_backup_had_to_leave_out_is_not_removed_by_it(here, tmp_path):
    here.write("skills/home/tea/data.bin", bytes(17 << 20))
    assert "data.bin" in str(here("backup", "create", tmp_path / "b.zip")["warnings"])
    here.write("skills/home/tea/data.bin", "smaller now")
    assert here("backup", "restore", tmp_path / "b.zip", "--yes")["paths"] == []


def test_what_a_killed_run_left_is_swept_and_a_living_ones_is_not(here):
    killed = (
        "import os, pathlib, sys\nfrom hermes_web.app import wiring\n"
        "from hermes_web.hermes.home import Home\n"
        "from hermes_web.backup import scratch\nhome, data = map(pathlib.Path, sys.argv[1:])\n"
        "with scratch.folder(wiring.open_workspace(Home(home), data)) as work:\n"
        "    scratch.temporary_beside(home / 'state.db', work).write_text('private')\n    os._exit(0)"
    )
    with here.workspace() as workspace, scratch.folder(workspace) as living:
        subprocess.run([sys.executable, "-c", killed, here.home, here.data], check=True)
        assert list(here.home.glob(".hermes-web-*.tmp"))
        here("doctor", "--check", "history")
        assert list(here.data.glob("*/backup-*")) == [living]
    assert not list(here.home.glob(".hermes-web-*.tmp"))


def test_names_that_this_machine_cannot_hold_are_left_out_and_named(here, there, tmp_path, monkeypatch):
    for name in ("notes", "Notes", "plain"):
        here.write(f"skills/{name}/SKILL.md", text_of(name))
    here.write("skills/plain/a:b?.txt", "Made on Linux")
    here("backup", "create", tmp_path / "b.zip")
    monkeypatch.setattr(fs, "IS_WINDOWS", True)
    monkeypatch.setattr(portability, "ignores_case", lambda root: True)
    said = json.dumps(there("backup", "restore", tmp_path / "b.zip", "--yes"))
    assert "skills/Notes and skills/notes" in said
    assert "skills/plain/a:b?.txt" in said
    assert [path.name for path in there.home.glob("skills/plain/*")] == ["SKILL.md"]
    assert not list(there.home.glob("skills/?otes"))
