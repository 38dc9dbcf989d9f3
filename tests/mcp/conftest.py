import shutil

import pytest

from hermes_web.mcp import server
from tests.mcp.client import connect
from tests.sessions import database
from tests.skills.shelf import Shelf
from tests.support.hermes import LATEST


@pytest.fixture
def agent(workspace):
    """The official client, on a server in this process."""
    with connect(server.build(workspace)) as connected:
        yield connected


@pytest.fixture
def shelf(workspace):
    return Shelf(workspace)


@pytest.fixture(scope="session")
def _empty_database(tmp_path_factory):
    home = tmp_path_factory.mktemp("empty") / "home"
    home.mkdir()
    database.write(LATEST, home)
    return home / "state.db"


@pytest.fixture
def state_db(home, _empty_database):
    shutil.copy(_empty_database, home)
