import pytest

from scripts.prepare_providers import FOLDER, honcho_source
from tests.providers.models import Models
from tests.providers.servers import running

collect_ignore = [] if honcho_source() else ["test_honcho.py"]


@pytest.fixture(scope="session")
def programs():
    """Of a Hermes that has the providers' clients."""
    return FOLDER / "hermes" / "bin"


@pytest.fixture(scope="session")
def models():
    with Models() as server:
        yield server


@pytest.fixture(scope="session")
def database():
    with running.postgres() as address:
        yield address
