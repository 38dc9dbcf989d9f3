import pytest

from tests.timeline.scene import Scene


@pytest.fixture(params=[False, True], ids=["stored at once", "stored late"])
def scene(request, home, tmp_path):
    made = Scene(home, tmp_path / "data", late=request.param)
    yield made
    made.workspace.ledger.close()
