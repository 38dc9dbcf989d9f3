import pytest

from tests.inbox.scene import Scene


@pytest.fixture
def scene(workspace):
    return Scene(workspace)
