import pytest

from hermes_web.mcp import server
from tests.mcp.client import connect


@pytest.fixture
def agent(workspace):
    """The official client, on a server in this process."""
    with connect(server.build(workspace)) as connected:
        yield connected
