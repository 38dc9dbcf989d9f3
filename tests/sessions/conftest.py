import shutil

import pytest

from tests.sessions.database import write
from tests.support.hermes import LATEST


@pytest.fixture(scope="session")
def _empty_database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty") / "home"
    folder.mkdir()
    write(LATEST, folder)
    return folder / "state.db"


@pytest.fixture
def empty(home, _empty_database):
    """The home, with a state.db as the latest Hermes creates it."""
    shutil.copy(_empty_database, home)
    return home
