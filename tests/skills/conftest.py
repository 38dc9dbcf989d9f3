import pytest

from tests.skills.shelf import Shelf


@pytest.fixture
def shelf(workspace):
    return Shelf(workspace)
