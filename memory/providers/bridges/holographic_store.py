"""Writes through Hermes's own fact store, which also keeps entities and vectors up to date."""

from importlib import import_module


class Store:
    def __init__(self, path: str, dimensions: int) -> None:
        module = import_module("plugins.memory.holographic.store")
        self._store = module.MemoryStore(db_path=path, hrr_dim=dimensions)

    def add(self, text: str, category: str, tags: str, trust: float) -> int:
        self._store.default_trust = trust
        return int(self._store.add_fact(text, category, tags))

    def delete(self, key: int) -> None:
        self._store.remove_fact(key)
