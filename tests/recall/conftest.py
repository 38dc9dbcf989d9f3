import pytest

from hermes_web.llm.embedding import embedder
from tests.support import installed


@pytest.fixture
def model(tmp_path):
    """The real model, in this test's data folder. The tests of one process share its child process."""
    installed.lend_model(tmp_path / "data")
    return embedder.shared(tmp_path / "data")
