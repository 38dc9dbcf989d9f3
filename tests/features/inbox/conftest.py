import pytest

from tests.features.inbox.scene import Scene


@pytest.fixture
def scene(workspace):
    return Scene(workspace)
