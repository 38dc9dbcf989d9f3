import pytest

from hermes_web.history import allowlist
from hermes_web.privacy import forget
from hermes_web.sync import service
from tests.support.traces import every_object
from tests.sync.machines import everything_in, sync_in_turn

NETRC, LOGIN = "skills/deploy/.netrc", "correcthorsebattery"


def test_a_credential_file_leaves_every_history_once_each_machine_agrees_and_stays_on_disk(
    pair, remote, monkeypatch
):
    laptop, desktop = pair
    with monkeypatch.context() as first_release:
        first_release.setattr(allowlist, "is_credential_file", lambda path: False)
        laptop.write("skills/deploy/SKILL.md", "Deploy.")
        laptop.write(NETRC, LOGIN)
        sync_in_turn(laptop, desktop)
    assert LOGIN.encode() in everything_in(remote)

    forget.remove_credential_files(laptop.workspace, forget.find_credential_files(laptop.workspace))
    with pytest.raises(service.MustReplace):
        laptop.sync()
    laptop.sync(replace_history=True)
    desktop.record("first", "port 22", "last", "written meanwhile")
    desktop.sync()
    assert [file.path for file in forget.find_credential_files(desktop.workspace)] == [NETRC]
    assert LOGIN.encode() not in everything_in(remote)
    desktop.accept_forget()
    sync_in_turn(desktop, laptop)

    assert "written meanwhile" in laptop.entries()
    assert LOGIN.encode() not in everything_in(remote)
    for machine in pair:
        assert machine.text(NETRC) == LOGIN
        assert LOGIN.encode() not in every_object(machine.ledger.path)
