import pytest
from hypothesis import HealthCheck, settings

from hermes_web import wiring
from hermes_web.hermes.home import Home
from tests.support import hermes as releases

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _scratch_environment(tmp_path, monkeypatch):
    """No default can lead a test to the real home or data folder."""
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HERMES_WEB_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("HERMES_WEB_TOKEN", raising=False)


@pytest.fixture
def home(tmp_path):
    path = tmp_path / "home"
    (path / "memories").mkdir(parents=True)
    return path


@pytest.fixture
def workspace(home, tmp_path):
    """Nothing is recorded until the test calls `workspace.ledger.catch_up()` or applies a plan."""
    opened = wiring.open_workspace(Home(home), tmp_path / "data")
    yield opened
    opened.ledger.close()


@pytest.fixture(params=releases.ALL, ids=lambda release: release.version, scope="session")
def hermes(request):
    """Runs the test once for each pinned release."""
    return request.param
