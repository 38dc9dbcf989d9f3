import pytest

from tests.sync.machines import Machine, git, sync_in_turn


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def machine(tmp_path, remote):
    made = []
    yield lambda name: made.append(Machine(tmp_path / name, remote)) or made[-1]
    for each in made:
        each.ledger.close()


@pytest.fixture
def pair(machine):
    """Two machines that agree on three entries."""
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop.record("first", "port 22", "last")
    sync_in_turn(laptop, desktop)
    return laptop, desktop
