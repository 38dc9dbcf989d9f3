import shutil

import pytest

from hermes_web.app.watcher import Watcher
from tests.support.cases import write
from tests.support.fronts import eventually
from tests.support.homes import MEMORY, write_entries


@pytest.fixture(autouse=True)
def _watching(home, workspace):
    write_entries(home, "first")
    (home / "skills").mkdir()
    watcher = Watcher(workspace)
    watcher.start()
    yield
    watcher.stop()


def recorded(workspace):
    return list(workspace.log.entries(MEMORY).values())


def test_each_outside_edit_becomes_a_change(home, workspace):
    for text in ("second", "第三"):
        write(home, "memories/.mem_1.tmp", text).replace(home / MEMORY)
        eventually(lambda text=text: recorded(workspace) == [text])
    assert [change.actor for change in workspace.log.changes()] == ["outside", "outside", "baseline"]


def test_a_burst_of_skill_files_is_one_change(home, workspace):
    for number in range(40):
        write(home, f"skills/pack/skill-{number % 8}/references/{number}.md", str(number))
    change = eventually(lambda: workspace.log.changes()[:-1])[0]
    assert len(change.files) == 40


def test_a_home_that_is_deleted_pauses_recording_until_it_is_back(home, workspace):
    shutil.rmtree(home)
    eventually(lambda: workspace.ledger.fault)
    assert len(workspace.log.changes()) == 1

    write_entries(home, "first", "after its return")
    eventually(lambda: recorded(workspace) == ["first", "after its return"] and not workspace.ledger.fault)
