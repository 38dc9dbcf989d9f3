from tests.sessions.conftest import _empty_database, empty

__all__ = ["_empty_database", "empty"]
