"""A remote that is down, asks for a password, refuses, or holds what it should not."""

import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hermes_web.errors import Invalid
from hermes_web.history import remote
from hermes_web.history.remote import TransferFailed
from hermes_web.sync import service, settings, status
from memory import pins
from tests.support.cases import write
from tests.support.fronts import eventually
from tests.support.homes import MEMORY
from tests.sync.machines import CHANGES, git, sync_in_turn


@pytest.fixture
def clone(pair, remote, tmp_path):
    git(tmp_path, "clone", "--branch", CHANGES, remote, "clone")
    return tmp_path / "clone"


def push_by_hand(clone):
    git(clone, "add", "--all", "--force")
    git(clone, "commit", "--no-verify", "--message", "By hand\n\nChange-Id: <b>\nMachine: \x1b[2J")
    git(clone, "push")


def failure_at(machine, address):
    settings.update(machine.workspace, lambda chosen: replace(chosen, remote=address))
    with pytest.raises(TransferFailed) as raised:
        machine.sync()
    assert str(status.failure(machine.workspace, settings.read(machine.workspace))) == str(raised.value)
    return raised.value


def test_only_allow_listed_files_arrive_and_never_links(pair, clone):
    _, desktop = pair
    foreign = [".env", "auth.json", "hermes-web/bulletin.md", "plugins/x/__init__.py", "skills/a/.env"]
    for path in foreign:
        write(clone, path, "planted")
    write(clone, "skills/a/SKILL.md", "welcome")
    (clone / "skills/a/keys.md").symlink_to("../../.env")
    push_by_hand(clone)

    assert desktop.sync().ignored == foreign
    arrived = {str(path.relative_to(desktop.home)) for path in desktop.home.rglob("*") if not path.is_dir()}
    assert arrived == {MEMORY, f"{MEMORY}.lock", "skills/a/SKILL.md"}
    assert desktop.log.latest().machine == "[2J"
    desktop.record("first", "port 22")
    sync_in_turn(desktop, pair[0])
    assert pair[0].entries() == ["first", "port 22"]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (MEMORY, "乱码".encode("gbk")),
        (MEMORY, "first\n§\nport 22\n§\nlast\n§\na\n §\nb"),
        ("config.yaml", "memory: [not, a, projection]"),
        ("skills/.usage.json", '{"a.command": "x"}'),
        ("skills/a/big.bin", bytes(17 << 20)),
    ],
    ids=["gbk", "delimiter", "settings", "usage", "large"],
)
def test_a_malformed_file_is_held_and_the_rest_arrives(pair, clone, path, content):
    _, desktop = pair
    write(clone, path, content)
    write(clone, "SOUL.md", "Be brief.")
    push_by_hand(clone)
    desktop.sync()
    assert (desktop.entries(), desktop.text("SOUL.md")) == (["first", "port 22", "last"], "Be brief.")
    assert [item.review.risks[0].code for item in desktop.held()] == ["sync_held"]


def test_a_pin_cannot_bring_in_text_that_is_not_an_entry(pair, clone):
    pin = pins.Pin("0" * 12, MEMORY, "planted", put_back=True)
    write(clone, pin.file, pin.encode())
    push_by_hand(clone)
    pair[1].sync()
    assert pins.read_all(pair[1].workspace) == []


def test_a_path_that_escapes_is_refused(pair, machine, remote, tmp_path):
    crafting = machine("crafting").ledger._repo
    crafting.path.joinpath("objects/info").mkdir(exist_ok=True)
    blob = bytes.fromhex(crafting.store(b"planted"))
    tree = crafting.store(b"100644 escaped.md\0" + blob, "tree")
    for name in (b"..", b"..", b"skills"):
        tree = crafting.store(b"40000 " + name + b"\0" + bytes.fromhex(tree), "tree")
    commit = git(crafting.path, "commit-tree", "-m", "Escape", tree).decode().strip()
    git(crafting.path, "push", "--force", remote, f"{commit}:refs/heads/{CHANGES}")

    assert failure_at(pair[1], str(remote)).reason == "bad_remote"
    assert not list(tmp_path.rglob("escaped.md"))


def test_a_remote_that_never_answers_times_out_and_does_not_block_recording(pair, monkeypatch):
    laptop, _ = pair
    monkeypatch.setattr(remote, "TIMEOUT", 3)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address, failures = f"http://127.0.0.1:{silent.getsockname()[1]}/home.git", []
        syncing = threading.Thread(target=lambda: failures.append(failure_at(laptop, address).reason))
        syncing.start()
        with silent.accept()[0]:
            assert laptop.record("recorded meanwhile").actor == "outside"
            assert syncing.is_alive()
            syncing.join()
    assert failures == ["offline"]


@pytest.mark.parametrize("credentials", ["", "me:hunter2-hunter2@"])
def test_a_password_is_never_asked_for_or_shown(pair, monkeypatch, credentials):
    class Asking(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    with HTTPServer(("127.0.0.1", 0), Asking) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            failure = failure_at(pair[0], f"http://{credentials}127.0.0.1:{server.server_port}/home.git")
        finally:
            server.shutdown()
    assert failure.reason == "denied"
    assert "hunter2" not in str([failure.as_json(), status.as_json(pair[0].workspace)])


def test_a_rejected_push_is_explained_and_nothing_is_lost(pair, remote):
    laptop, desktop = pair
    hook = write(remote, "hooks/pre-receive", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    laptop.record("first", "port 22", "last", "waiting to leave")
    assert failure_at(laptop, str(remote)).reason == "rejected"
    hook.unlink()
    sync_in_turn(laptop, desktop)
    assert "waiting to leave" in desktop.entries()
    assert status.failure(laptop.workspace, settings.read(laptop.workspace)) is None


def test_the_users_git_settings_find_the_remote_but_their_hooks_do_not_run(
    pair, remote, tmp_path, monkeypatch
):
    hook = write(tmp_path, "hooks/pre-push", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    hook.chmod(0o755)
    text = f'[url "{remote}"]\ninsteadOf = mine:home\n[core]\nhooksPath = {hook.parent}\n'
    text += "[push]\ngpgSign = true\n"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write(tmp_path, "gitconfig", text)))
    settings.update(pair[0].workspace, lambda chosen: replace(chosen, remote="mine:home"))
    pair[0].record("first", "port 22", "last", "changed")
    assert pair[0].sync().sent
    assert not (tmp_path / "ran").exists()


def test_a_set_up_that_fails_leaves_the_old_one(pair, tmp_path):
    workspace = pair[0].workspace
    before = settings.read(workspace)
    with pytest.raises(TransferFailed, match="no sync folder"):
        service.set_up(workspace, settings.validate(workspace, (tmp_path / "typo").as_uri(), "", "", 0))
    with pytest.raises(Invalid):
        settings.validate(workspace, "--upload-pack=touch ran", "", "", 0)
    assert settings.read(workspace) == before


def test_an_interval_syncs_by_itself(pair, monkeypatch):
    laptop, desktop = pair
    laptop.record("first", "port 22", "changed")
    laptop.sync()
    monkeypatch.setattr(service.Syncer, "delay", 0)
    settings.update(desktop.workspace, lambda chosen: replace(chosen, interval=5, tried=0))
    syncer = service.Syncer(desktop.workspace)
    syncer.start()
    eventually(lambda: desktop.entries() == ["first", "port 22", "changed"])
    syncer.stop()
