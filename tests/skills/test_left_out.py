"""Credential files stay on the machine, and whatever else is left out is named."""

import os
import shutil

import pytest

from hermes_web.app import wiring
from hermes_web.history import allowlist, revert
from hermes_web.saving import save
from skills import sharing, timeline
from tests.support.cases import write
from tests.support.shelf import Shelf, text_of

CREDENTIALS = """.netrc _netrc .pgpass .my.cnf .npmrc .git-credentials cookies.txt www.example.org_cookies.txt
    data/Cookies cookies.sqlite storage_state.json credentials.json credentials.json.bak token.pickle
    client_secret_12.json client.p12 release.JKS vault.kdbx id_ed25519 tls/server.key privkey.pem prod.env
    .ssh/config .aws/credentials .docker/config.json me.session"""
ORDINARY = """SKILL.md references/credentials.md scripts/cookies.py id_ed25519.pub cacert.pem tokens.json
    credentials.example.json .env.example example.env config.json references/state.db.md token/notes.txt"""


@pytest.mark.parametrize("name", CREDENTIALS.split())
def test_a_credential_file_is_known_by_its_name(name):
    assert allowlist.is_credential_file(f"skills/deploy/{name}")


@pytest.mark.parametrize("name", ORDINARY.split())
def test_a_file_that_only_sounds_like_one_is_kept(name):
    assert allowlist.area_of(f"skills/deploy/{name}") == "skills"


def test_a_skill_may_be_called_credentials(workspace, shelf):
    shelf.put("credentials")
    shelf.do("archive", "credentials")
    assert list(workspace.log.files(workspace.log.latest(), "skills/.archive")) == [
        "skills/.archive/credentials/SKILL.md"
    ]


def test_history_export_and_import_name_what_they_leave_out(tmp_path, workspace, shelf):
    odd = {".netrc": "x", "a\nb.md": "x", "templates/venv/README.md": "x", "__pycache__/a.pyc": "x"}
    skill = shelf.put("notes", files=odd)
    named = [".netrc", "a\\nb.md", "templates/venv"]
    assert list(workspace.ledger.left_out("skills/notes")) == [f"skills/notes/{path}" for path in named]
    (review,) = sharing.review(workspace, sharing.from_path(skill.folder), "copy")
    assert (list(review.files), set(review.left_out)) == (["SKILL.md"], {*named, "__pycache__"})
    os.truncate(write(skill.folder, "big.bin", ""), 29 << 20)
    (skill.folder / "data.csv").symlink_to(write(tmp_path, "data.csv", "1"))
    exported = sharing.export(workspace, skill)
    assert (exported.files, set(exported.left_out)) == (["SKILL.md"], {*named, "big.bin", "data.csv"})


def test_bringing_back_names_the_files_that_history_did_not_hold(tmp_path, workspace, shelf):
    skill = shelf.put("notes")
    os.truncate(write(skill.folder, "big.bin", ""), 29 << 20)
    (skill.folder / "data.csv").symlink_to(write(tmp_path, "data.csv", "1"))
    shelf.write("notes/cookies.txt", "given up before the deletion")
    (skill.folder / "cookies.txt").unlink()
    shelf.record()
    shutil.rmtree(skill.folder)
    saved = save(workspace, timeline.bring_back(workspace, [timeline.find_deleted(workspace, "notes")]))
    assert str(saved.warnings[0].message).endswith(": skills/notes/big.bin, skills/notes/data.csv.")


def test_a_credential_file_from_an_older_history_is_never_deleted(workspace, shelf, monkeypatch):
    shelf.put("deploy")
    before = workspace.log.latest()
    with monkeypatch.context() as older_release:
        older_release.setattr(allowlist, "is_credential_file", lambda path: False)
        older = wiring.open_workspace(workspace.home, workspace.folder.parent)  # It was another process.
        added = Shelf(older).write("deploy/.netrc", "password one")
        older.ledger.close()
    assert shelf.write("deploy/.netrc", "password two") == added
    ledger = workspace.ledger
    for plan in (revert.revert(ledger, workspace.log.get(added)), revert.restore(ledger, before)):
        assert ".netrc" in str(save(workspace, plan).warnings[0].message)
    assert shelf.read("deploy/.netrc") == "password two"


@pytest.mark.parametrize("front", ["history", "skill"])
def test_undoing_a_creation_takes_later_support_files_and_names_the_rest(workspace, shelf, front):
    shelf.put("first")
    created = shelf.write("water/SKILL.md", text_of("water"))
    shelf.put("water", files={"references/beds.md": "x", ".netrc": "x", "inner/SKILL.md": text_of("inner")})
    if front == "skill":
        saved = save(workspace, timeline.undo(workspace, shelf["water"], created))
    else:
        saved = save(workspace, revert.revert(workspace.ledger, workspace.log.get(created)))
    assert set(shelf.tree("water")) == {".netrc", "inner/SKILL.md"}
    assert str(saved.warnings[0].message).endswith(": .netrc, inner/SKILL.md.")


def test_files_that_were_there_before_the_skill_outlast_its_undo(workspace, shelf):
    shelf.write("water/notes.md", "Mine")
    created = shelf.write("water/SKILL.md", text_of("water"))
    save(workspace, revert.revert(workspace.ledger, workspace.log.get(created)))
    assert set(shelf.tree("water")) == {"notes.md"}
