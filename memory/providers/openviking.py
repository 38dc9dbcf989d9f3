"""OpenViking, where each memory is a Markdown file. Mirrors Hermes 0.20; checked against server 0.5."""

import re
import secrets
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from hermes_web.message import Message, msg
from memory.providers.base import MAX_ITEMS, Item, Page, Stored, parse_time, split_scope
from memory.providers.server import HttpError, Server
from memory.providers.settings import Changes, Choice, Json, Settings, non_empty

_LISTING_SIZE = 1000


class OpenViking(Server):
    name, title = "openviking", "OpenViking"

    def __init__(self, settings: Settings, scope: str = "") -> None:
        super().__init__(settings)
        linked = _ovcli_config(settings)

        def setting(name: str, *in_ovcli: str) -> str:
            places = (
                settings.env(f"OPENVIKING_{name.upper()}"),
                *map(linked.get, in_ovcli),
                settings.yaml(f"memory.openviking.{name}"),
            )
            return str(next(filter(None, places), "")).strip()

        self._endpoint = setting("endpoint", "url")
        self.locate(
            _url(self._endpoint or "127.0.0.1"),
            settings.env("OPENVIKING_API_KEY", linked.get("api_key") or linked.get("root_api_key") or ""),
        )
        self._account = setting("account", "account", "account_id") or "default"
        self._user, self._agent = split_scope(
            scope,
            setting("user", "user", "user_id") or "default",
            setting("agent", "actor_peer_id", "agent_id") or "hermes",
        )
        self.scope, self._names_user = f"{self._user}/{self._agent}", not self._key

    @classmethod
    def changes(cls, settings: Settings, choice: Choice) -> Changes:
        user, agent = split_scope(choice.scope, "", "")
        values = non_empty(ENDPOINT=choice.address, API_KEY=choice.key, USER=user, AGENT=agent)
        return Changes({f"OPENVIKING_{name}": value for name, value in values.items()})

    def problems(self) -> list[Message]:
        if self._endpoint:
            return super().problems()
        return [msg("%(name)s needs the address of its server. Set it up with one.", name=self.title)]

    def headers(self) -> dict[str, str]:
        tenant = {"X-OpenViking-Account": self._account, "X-OpenViking-User": self._user}
        key = {"X-API-Key": self._key} if self._key else {}
        return (
            super().headers()
            | key
            | (tenant if self._names_user else {})
            | {"X-OpenViking-Actor-Peer": self._agent}
        )

    def page(self, number: int, size: int) -> Page:
        return self._page(self._files(), number, size)

    def everything(self) -> Page:
        files = self._files()
        return self._page(files, 1, len(files))

    def search(self, words: str, limit: int) -> list[Item]:
        """Search by meaning, then read each file, since a hit carries only a model's summary."""
        _ = self._trees
        found = self.call("POST", "/api/v1/search/find", {"query": words, "limit": limit * 3})["result"]
        hits = [hit for kind in ("memories", "resources") for hit in found.get(kind, [])]
        hits.sort(key=lambda hit: -(hit.get("score") or 0))
        uris = list(dict.fromkeys(hit["uri"] for hit in hits if self._is_memory(hit["uri"])))
        return list(filter(None, map(self.find, uris[:limit])))

    def find(self, item_id: str, time: object = None) -> Item | None:
        reply = self._is_memory(item_id) and self.call_or_none("GET", "/api/v1/content/read", uri=item_id)
        kind = item_id.partition("/memories/")[2].rpartition("/")[0]
        return Item(item_id, reply["result"], parse_time(time), kind) if reply else None

    def add(self, text: str) -> Stored:
        return self._write(f"{self._trees[0]}/preferences/mem_{secrets.token_hex(6)}.md", text)

    def restore(self, item: Item) -> Stored:
        is_free = self._is_memory(item.id) and not self.find(item.id)
        return self._write(item.id, item.text) if is_free else self.add(item.text)

    def delete(self, item: Item) -> Message | None:
        self.call("DELETE", "/api/v1/fs", slow=True, uri=item.id, recursive=False)
        return msg(
            "OpenViking keeps its copy of the conversation, and folder summaries may still mention this."
        )

    @cached_property
    def _trees(self) -> tuple[str, ...]:
        """Return the folders of the agent's memories, the user's, and those of Hermes 0.19's tool."""
        try:
            status = self.call("GET", "/api/v1/system/status")
        except HttpError as rejected:
            if self._names_user or "X-OpenViking-" not in str(rejected):
                raise
            self._names_user = True  # A key usually stands for a user, but not in trusted mode.
            status = self.call("GET", "/api/v1/system/status")
        user, peer = status["result"].get("user") or self._user, f"peers/{self._agent}"
        return tuple(f"viking://user/{owner}/memories" for owner in (f"{user}/{peer}", user, peer))

    def _is_memory(self, uri: str) -> bool:
        is_file = uri.endswith(".md") and "/." not in uri
        return is_file and uri.startswith(tuple(f"{tree}/" for tree in self._trees))

    def _files(self) -> list[Json]:
        files = [node for tree in self._trees for node in self._walk(tree) if self._is_memory(node["uri"])]
        return sorted(files, key=lambda node: (node.get("modTime") or "", node["uri"]), reverse=True)

    def _walk(self, folder: str) -> Iterator[Json]:
        """Yield every node below the folder.

        A listing silently stops three levels down, so a folder that looks empty is listed by itself.
        """
        nodes = list(self._nodes(folder))
        parents = {node["uri"].rstrip("/").rpartition("/")[0] for node in nodes}
        for node in nodes:
            yield node
            uri = node["uri"].rstrip("/")
            if node.get("isDir") and uri not in parents and uri.startswith(f"{folder}/"):
                yield from self._walk(uri)

    def _nodes(self, tree: str) -> Iterator[Json]:
        for offset in range(0, MAX_ITEMS, _LISTING_SIZE):
            query = {
                "uri": tree,
                "recursive": True,
                "output": "original",
                "limit": _LISTING_SIZE,
                "offset": offset,
            }
            reply = self.call_or_none("GET", "/api/v1/fs/ls", **query) or {"result": []}
            yield from reply["result"]
            if not reply.get("has_more"):
                return
        raise self.too_many()

    def _page(self, files: list[Json], number: int, size: int) -> Page:
        read = (
            self.find(node["uri"], node.get("modTime")) for node in files[(number - 1) * size : number * size]
        )
        return Page(list(filter(None, read)), number * size < len(files), len(files))

    def _write(self, uri: str, text: str) -> Stored:
        self.call("POST", "/api/v1/content/write", {"uri": uri, "content": text, "mode": "create"}, slow=True)
        return Stored(uri)


def _url(endpoint: str) -> str:
    """Complete an endpoint. This machine can be named without a scheme or a port."""
    if own := re.fullmatch(r"(?i)(?:(localhost|127\.0\.0\.1)|\[?::1\]?)(?::(\d+))?/*", endpoint):
        return f"http://{own[1] or '[::1]'}:{own[2] or 1933}"
    return endpoint if "://" in endpoint else f"http://{endpoint}"


def _ovcli_config(settings: Settings) -> Json:
    """Return the settings of OpenViking's own command, if Hermes is told to share them."""
    if not settings.yaml("memory.openviking.use_ovcli_config"):
        return {}
    path = settings.env("OPENVIKING_CLI_CONFIG_FILE") or settings.yaml("memory.openviking.ovcli_config_path")
    return settings.first_file(Path(path or "~/.openviking/ovcli.conf").expanduser())
