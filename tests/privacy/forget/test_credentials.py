import pytest
from playwright.sync_api import expect

from hermes_web.history.objects import Blob
from hermes_web.history.tombstones import Tombstones
from hermes_web.history.trailers import Trailers
from hermes_web.privacy import forget
from tests.support.browser import serious_violations
from tests.support.cases import write
from tests.support.traces import every_object

NETRC, SSH = "skills/部署/.netrc", "skills/部署/.ssh/id_rsa"
FILES = {NETRC: b"machine a password correcthorse", SSH: b"\0private-key-bytes"}


def record_as_first_release(workspace):
    """That release recorded credential files like any other."""
    write(workspace.home.path, "skills/部署/SKILL.md", "Deploy.")
    workspace.ledger.catch_up()
    repo = workspace.ledger._repo
    head = repo.head()
    tree = repo.store_tree(repo.tree_of(head), {path: Blob(repo.store(data)) for path, data in FILES.items()})
    message = Trailers("you", "edit").encode([])
    repo.advance(repo.store_commit(tree, head, message), head)
    (workspace.home.path / NETRC).write_bytes(FILES[NETRC])


@pytest.fixture
def recorded(workspace):
    record_as_first_release(workspace)
    return workspace


def in_history(workspace):
    stored = every_object(workspace.ledger.path)
    return {path for path, data in FILES.items() if data in stored}


def test_the_command_previews_asks_and_leaves_the_disk_alone(recorded, cli):
    ids = recorded.log.ids()
    assert cli.json("forget", "--credential-files", "--dry-run")["files"] == [
        {"path": NETRC, "on_disk": True},
        {"path": SSH, "on_disk": False},
    ]
    assert cli.json("forget", "--credential-files", status=1)["error"]["code"] == "not_confirmed"
    cli("forget", "--credential-files", "--keep", "typo", "--yes", status=1)
    assert in_history(recorded) == {NETRC, SSH}

    cli("forget", "--credential-files", "--keep", SSH, "--yes")
    assert in_history(recorded) == {SSH}
    cli("forget", "--credential-files", "--yes")

    assert in_history(recorded) == set()
    assert (recorded.home.path / NETRC).read_bytes() == FILES[NETRC]
    assert recorded.log.ids() == ids
    assert list(forget.check_credential_files(recorded)) == []
    assert recorded.ledger.log.tombstones().files == {NETRC, SSH}


def test_a_tombstone_cannot_name_an_ordinary_file():
    stones = Tombstones.of_files(["memories/MEMORY.md", "skills/a/SKILL.md", NETRC])
    assert Tombstones.decode(stones.encode()).files == {NETRC}


def test_the_doctor_leads_to_the_removal_and_a_changed_choice_is_shown_first(recorded, serve, browse):
    page = browse(serve(), "/doctor/")
    page.get_by_text("and 1 more like it").click()
    page.get_by_role("link", name="Remove from history…").first.click()
    assert serious_violations(page) == []
    page.get_by_label(SSH).uncheck()
    page.get_by_role("button", name="Remove from history").click()

    expect(page.get_by_role("alert")).to_contain_text("Nothing was done")
    assert in_history(recorded) == {NETRC, SSH}
    page.get_by_role("button", name="Remove from history").click()

    expect(page.get_by_text(f"Removed from history: {NETRC}")).to_be_visible()
    assert in_history(recorded) == {SSH}
    assert (recorded.home.path / NETRC).read_bytes() == FILES[NETRC]
