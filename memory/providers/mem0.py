"""Mem0: its platform, a self-hosted server, or the library inside Hermes. Mirrors Hermes 0.19's plugin."""

import io
import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from hermes_web.errors import Busy, Invalid
from hermes_web.fs import is_locked, sqlite_uri
from hermes_web.hermes.version import Release
from hermes_web.message import Message, msg
from memory.providers.base import (
    BASICS,
    MAX_ITEMS,
    Item,
    Page,
    Stored,
    UnpagedProvider,
    Unsupported,
    parse_time,
    truncation_note,
)
from memory.providers.bridge import Bridge
from memory.providers.server import Server, is_loopback, quote_segment, without_login
from memory.providers.settings import Changes, Choice, Json, Settings, non_empty

PLATFORM = "https://api.mem0.ai"
_MAX_LISTED = 1000
_EMBEDDING_SIZES = {
    "text-embedding-3-small": 1536,
    "text-embedding-3-large": 3072,
    "text-embedding-ada-002": 1536,
    "nomic-embed-text": 768,
}


def configuration(settings: Settings) -> Json:
    """Return Mem0's settings. mem0.json beats the environment."""
    names = ("mode", "api_key", "host", "user_id", "agent_id")
    env = non_empty(**{name: settings.env(f"MEM0_{name.upper()}") for name in names})
    stored = non_empty(**settings.first_file(settings.home.path / "mem0.json"))
    return {"user_id": "hermes-user", "agent_id": "hermes"} | env | stored


def changes(settings: Settings, choice: Choice) -> Changes:
    """Return what to put in Hermes's configuration for this choice."""
    file = settings.home.path / "mem0.json"
    stored, env = dict(settings.first_file(file)), non_empty(MEM0_API_KEY=choice.key)
    if mode := choice.mode or ("server" if choice.address else ""):
        stored["mode"] = "oss" if mode == "local" else "platform"
    if mode == "cloud":
        stored.pop("host", None)
        env |= {"MEM0_HOST": ""} if settings.env("MEM0_HOST") else {}
    stored |= non_empty(
        host=choice.address, user_id=choice.scope, api_key=stored.get("api_key") and choice.key
    )
    return Changes(env, {file: stored})


class _Mem0Server(Server):
    name, title = "mem0", "Mem0"
    cloud_domain = "mem0.ai"
    _search: str
    _add: str
    _one: str

    def __init__(self, settings: Settings, scope: str = "") -> None:
        super().__init__(settings)
        config = configuration(settings)
        self.locate(config.get("host") or PLATFORM, config.get("api_key"), config)
        self.scope, self._agent = scope or str(config["user_id"]), config["agent_id"]
        self._filters = {"filters": {"user_id": self.scope}}

    def search(self, words: str, limit: int) -> list[Item]:
        reply = self.call("POST", self._search, {"query": words, "top_k": limit, **self._filters})
        return [_item(found) for found in _results(reply)]

    def add(self, text: str) -> Stored:
        messages = [{"role": "user", "content": text}]
        body = {"messages": messages, "user_id": self.scope, "agent_id": self._agent, "infer": False}
        reply = self.call("POST", self._add, body, slow=True)
        stored = reply if isinstance(reply, list) else reply.get("results")
        return Stored(stored[0]["id"] if stored else "")

    def delete(self, item: Item) -> Message | None:
        self.call("DELETE", self._one.format(quote_segment(item.id)))
        return msg("Mem0 keeps the text in the history of that memory.")


class Mem0Platform(_Mem0Server):
    mode, needs_key = "cloud", True
    abilities = (*BASICS, "profile")
    _search, _add, _one = "/v3/memories/search/", "/v3/memories/add/", "/v1/memories/{}/"

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Token {self._key}"}

    def page(self, number: int, size: int) -> Page:
        reply = self.call("POST", "/v3/memories/", self._filters, page=number, page_size=size)
        return Page([_item(found) for found in reply["results"]], bool(reply["next"]), reply["count"])

    def profile(self) -> list[str]:
        return _texts(self.call("POST", "/v1/summary/", self._filters, slow=True))


class Mem0SelfHosted(_Mem0Server, UnpagedProvider):
    mode, since = "server", Release.V0_19
    _search, _add, _one = "/search", "/memories", "/memories/{}"

    def headers(self) -> dict[str, str]:
        return {"X-API-Key": self._key} if self._key else {}

    def everything(self) -> Page:
        reply = self.call("GET", "/memories", user_id=self.scope, top_k=_MAX_LISTED)
        items = [_item(found) for found in _results(reply)]
        return Page.whole(items, truncation_note(self.title, len(items), _MAX_LISTED))

    def find(self, item_id: str) -> Item | None:
        found = self.call_or_none("GET", self._one.format(quote_segment(item_id)))
        return _item(found) if found and found.get("user_id") == self.scope else None


class Mem0Library(UnpagedProvider):
    """Mem0 inside Hermes. Its store on disk is read directly, because opening it takes a lock."""

    name, title, mode = "mem0", "Mem0", "local"
    since = Release.V0_19

    def __init__(self, settings: Settings, scope: str = "") -> None:
        super().__init__(settings)
        config = configuration(settings)
        self.scope, self._agent = scope or str(config["user_id"]), config["agent_id"]
        self._oss = config.get("oss", {})
        if not all(self._oss.get(part) for part in ("vector_store", "embedder", "llm")):
            raise Invalid(msg("Mem0's library needs its models and store chosen. Run: hermes memory setup"))
        kind = self._oss["vector_store"].get("provider", "qdrant")
        store = self._oss["vector_store"].get("config", {})
        if kind not in ("qdrant", "pgvector"):
            raise Unsupported(msg("hermes-web reads Mem0's library only from Qdrant or pgvector."))
        embedder = self._oss["embedder"].get("config", {})
        self._size = embedder.get("embedding_dims") or _EMBEDDING_SIZES.get(embedder.get("model"))
        self._collection, self._folder = store.get("collection_name", "mem0"), None
        if kind == "qdrant" and not (store.get("url") or store.get("host")):
            self._folder = Path(store.get("path", "/tmp/qdrant")).expanduser()
            self.address, self.is_on_disk = str(self._folder), True
        else:
            port = f":{store['port']}" if store.get("port") else ""
            url = store.get("url") or f"http://{store.get('host') or ''}{port}"
            self.address, self.is_local = without_login(url).partition("//")[2], is_loopback(url)

    def problems(self) -> list[Message]:
        meta = self.settings.first_file(self._folder / "meta.json") if self._folder else {}
        stored = meta.get("collections", {}).get(self._collection, {}).get("vectors", {}).get("size")
        if not (stored and self._size and stored != self._size):
            return []
        text = msg(
            "Mem0's memories have %(stored)s dimensions, but mem0.json asks for %(wanted)s. Hermes erases "
            "them all at its next start. Export them now, or put the earlier embedder back.",
            stored=stored,
            wanted=self._size,
        )
        return [text]

    def everything(self) -> Page:
        mine = [(key, payload) for key, payload in self._payloads() if payload.get("user_id") == self.scope]
        items = [_item({**payload, "id": key, "memory": payload.get("data", "")}) for key, payload in mine]
        items.sort(key=lambda item: item.time.timestamp() if item.time else 0, reverse=True)
        return Page.whole(items)

    def scopes(self) -> list[str]:
        return sorted({str(payload["user_id"]) for _, payload in self._payloads() if payload.get("user_id")})

    def prepare_write(self) -> None:
        if "_writer" in vars(self):
            return
        if problems := self.problems():
            raise Invalid(problems[0])
        if self._folder and is_locked(self._folder / ".lock"):
            raise Busy(msg("Hermes has Mem0's store open. Stop Hermes to change it."))

    def add(self, text: str) -> Stored:
        return Stored(self._writer.ask("add", text=text, user=self.scope, agent=self._agent))

    def delete(self, item: Item) -> Message | None:
        self._writer.ask("delete", key=item.id)
        return self.leftovers()

    def leftovers(self) -> Message:
        folder = Path(self.settings.env("MEM0_DIR", "~/.mem0"))
        return msg("Mem0 keeps deleted text in %(path)s.", path=str(folder / "history.db"))

    @cached_property
    def _bridge(self) -> Bridge:
        bridge = self.opened.enter_context(Bridge(self.title, self.settings, self.name))
        bridge.ask("configure", self.timeout, oss=self._oss, size=self._size)
        return bridge

    @cached_property
    def _writer(self) -> Bridge:
        self.prepare_write()
        return self._bridge

    def _payloads(self) -> list[tuple[str, Json]]:
        if self._folder is None:
            found = self._bridge.ask("payloads", self.timeout, limit=MAX_ITEMS + 1)
        else:
            found = list(
                _read_qdrant_points(self._folder / "collection" / self._collection / "storage.sqlite")
            )
        if len(found) > MAX_ITEMS:
            raise self.too_many()
        return [(key, payload) for key, payload in found]


def _item(found: Json) -> Item:
    return Item(found["id"], found["memory"], parse_time(found.get("updated_at") or found.get("created_at")))


def _results(reply: Any) -> list[Json]:
    found: list[Json] = reply if isinstance(reply, list) else reply["results"]
    return found


def _texts(value: object) -> list[str]:
    """Return every text in a summary, wherever it stands: Mem0 publishes no shape for one."""
    if isinstance(value, list):
        return [text for part in value for text in _texts(part)]
    if isinstance(value, dict):
        return _texts([value.get(key) for key in ("summary", "memory", "text", "results")])
    return [value] if isinstance(value, str) and value else []


def _read_qdrant_points(file: Path) -> Iterator[tuple[str, Json]]:
    """Yield each point's id and payload, in short reads so that Hermes never waits to write."""
    if not file.exists():
        return
    with closing(sqlite3.connect(sqlite_uri(file.resolve(), "mode=ro"), uri=True, timeout=2)) as database:
        last, sql = 0, "SELECT rowid, point FROM points WHERE rowid > ? ORDER BY rowid LIMIT 200"
        while rows := database.execute(sql, (last,)).fetchall():
            last = rows[-1][0]
            for _, data in rows:
                point = _SafeUnpickler(io.BytesIO(data)).load().state["__dict__"]
                yield str(point["id"]), point["payload"] or {}


class _Placeholder:
    def __init__(self, *_: object) -> None:
        self.state: Any = None

    def __setstate__(self, state: object) -> None:
        self.state = state


class _SafeUnpickler(pickle.Unpickler):
    """Reads Qdrant's pickled points. Every class that one names becomes a placeholder, so no code runs."""

    def find_class(self, module: str, name: str) -> type[_Placeholder]:
        return _Placeholder
