import pytest

from hermes_web.llm.embedding import embedder
from scripts import prepare_model


@pytest.fixture
def model(tmp_path):
    """The real model, in this test's data folder. The tests of one process share its child process."""
    prepare_model.lend_to(tmp_path / "data")
    return embedder.shared(tmp_path / "data")
