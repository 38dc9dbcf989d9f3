"""The other end of `bridge`. It runs in Hermes's interpreter, and imports nothing of ours."""

import json
import os
import sys
from contextlib import closing
from functools import cached_property
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

_ADDRESS_KEYS = {"openai": "openai_base_url", "ollama": "ollama_base_url"}


class HolographicStore:
    """Writes through Hermes's own fact store, which also keeps entities and vectors up to date."""

    def __init__(self, path: str, dimensions: int) -> None:
        module = import_module("plugins.memory.holographic.store")
        self._store = module.MemoryStore(db_path=path, hrr_dim=dimensions)

    def add(self, text: str, category: str, tags: str, trust: float) -> int:
        self._store.default_trust = trust
        return int(self._store.add_fact(text, category, tags))

    def delete(self, key: int) -> None:
        self._store.remove_fact(key)


class Mem0Store:
    """Mem0's library, opened directly: Hermes's wrapper erases a collection of another vector size."""

    def __init__(self, oss: dict[str, Any], size: int | None) -> None:
        self._oss, self._size = oss, size
        self._store = dict(oss["vector_store"].get("config", {}))
        self._collection = self._store.get("collection_name", "mem0")

    def payloads(self, limit: int) -> list[tuple[str, Any]]:
        """Read past the library, which would create the collection."""
        if self._oss["vector_store"].get("provider") == "pgvector":
            return self._from_postgres(limit)
        given = {
            key: self._store[key] for key in ("url", "host", "port", "api_key", "https") if key in self._store
        }
        with closing(import_module("qdrant_client").QdrantClient(**given)) as client:
            if not client.collection_exists(self._collection):
                return []
            return [
                (str(point.id), point.payload) for point in client.scroll(self._collection, limit=limit)[0]
            ]

    def add(self, text: str, user: str, agent: str) -> str:
        messages = [{"role": "user", "content": text}]
        return str(self._memory.add(messages, user_id=user, agent_id=agent, infer=False)["results"][0]["id"])

    def delete(self, key: str) -> None:
        self._memory.delete(key)

    @cached_property
    def _memory(self) -> Any:
        if int(metadata.version("mem0ai").split(".")[0]) < 2:
            raise ImportError("Earlier releases empty a local store as they open it.")
        store: dict[str, Any] = self._store | ({"embedding_model_dims": self._size} if self._size else {})
        if "path" in store:
            store["path"] = str(Path(store["path"]).expanduser())
        config = {part: self._model(part) for part in ("llm", "embedder")}
        config["vector_store"] = self._oss["vector_store"] | {"config": store}
        return import_module("mem0").Memory.from_config(config)

    def _model(self, part: str) -> Any:
        block, config = self._oss[part], dict(self._oss[part].get("config", {}))
        if address := config.pop("api_base", None):
            config.setdefault(_ADDRESS_KEYS[block["provider"]], address)
        return block | {"config": config}

    def _from_postgres(self, limit: int) -> list[tuple[str, Any]]:
        try:
            driver = import_module("psycopg")
        except ImportError:
            driver = import_module("psycopg2")
        names = ("host", "port", "user", "password", "dbname", "sslmode")
        table = '"{}"'.format(self._collection.replace('"', '""'))
        with closing(driver.connect(**{k: self._store[k] for k in names if self._store.get(k)})) as database:
            cursor = database.cursor()
            cursor.execute("SELECT to_regclass(%s)", (table,))
            if cursor.fetchone()[0] is None:
                return []
            cursor.execute(f"SELECT id::text, payload FROM {table} LIMIT {int(limit)}")
            return list(cursor.fetchall())


def main() -> None:
    """Answer each line of standard input by calling a method of the store that the argument names."""
    replies = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)  # Libraries print.
    store_class = {"holographic": HolographicStore, "mem0": Mem0Store}[sys.argv[1]]
    store = None
    for line in sys.stdin:
        name, arguments = json.loads(line)
        try:
            if name == "configure":
                store, result = store_class(**arguments), None
            else:
                result = getattr(store, name)(**arguments)
            reply = {"result": result}
        except ImportError:
            reply = {"missing": True}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply, default=str), file=replies, flush=True)


if __name__ == "__main__":
    main()
