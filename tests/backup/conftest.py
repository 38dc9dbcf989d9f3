import pytest

from tests.backup.homes import Place


@pytest.fixture
def here(cli, tmp_path):
    """A home with a few changes, credentials that must stay behind, and files as editors leave them."""
    return Place(cli, tmp_path / "home", tmp_path / "data").furnish()


@pytest.fixture
def there(cli, tmp_path):
    """Another machine, on which nothing exists yet."""
    return Place(cli, tmp_path / "other" / "home", tmp_path / "other" / "data")


@pytest.fixture
def archive(here, tmp_path):
    here("backup", "create", tmp_path / "backup.zip")
    return tmp_path / "backup.zip"
