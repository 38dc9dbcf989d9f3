import os

import pytest

from scripts.prepare_providers import FOLDER
from tests.features.providers.models import Models
from tests.features.providers.servers import running

# Honcho's server is not a package, so its tests need one that you have started on loopback.
collect_ignore = [] if os.environ.get("HONCHO_TEST_URL") else ["test_honcho.py"]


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
