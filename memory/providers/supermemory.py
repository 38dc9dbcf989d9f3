"""supermemory, which holds documents and the memories that it draws from them.

The settings are read as Hermes 0.20 reads them. The calls are those of API v5, in which Hermes's container
tag is the namespace.
"""

import re
from collections.abc import Iterator

from hermes_web.hermes.version import Release
from hermes_web.message import Message, msg
from memory.providers.base import BASICS, Item, Page, ProviderError, Stored, parse_time
from memory.providers.server import Server, quote_segment
from memory.providers.settings import Changes, Choice, Json, Settings, non_empty

_CLOUD = "https://api.supermemory.ai"
_DOCUMENT = "document:"


class Supermemory(Server):
    name, title = "supermemory", "supermemory"
    abilities = (*BASICS, "profile")
    needs_key = True
    cloud_domain = "supermemory.ai"

    def __init__(self, settings: Settings, scope: str = "") -> None:
        super().__init__(settings)
        config = settings.first_file(settings.home.path / "supermemory.json")
        url = config.get("base_url") or settings.env("SUPERMEMORY_BASE_URL", _CLOUD)
        self.locate(url, settings.env("SUPERMEMORY_API_KEY"), config)
        if self.address != _CLOUD:
            self.since = Release.V0_19
        tag = settings.env("SUPERMEMORY_CONTAINER_TAG", config.get("container_tag") or "")
        tag = re.sub(r"[^a-zA-Z0-9]+", "_", tag.replace("{identity}", settings.home.profile)).strip("_")
        self.scope = scope or tag or "hermes"
        self._base = f"/ns/{quote_segment(self.scope)}"
        is_off = str(config.get("auto_recall")).strip().lower() in ("false", "0", "no", "n", "off")
        self.recall = "tools" if is_off else "hybrid"

    @classmethod
    def changes(cls, settings: Settings, choice: Choice) -> Changes:
        file = settings.home.path / "supermemory.json"
        config = settings.first_file(file) | non_empty(base_url=choice.address, container_tag=choice.scope)
        config |= {"auto_recall": choice.recall != "tools"} if choice.recall else {}
        tag = choice.scope if settings.env("SUPERMEMORY_CONTAINER_TAG") else ""
        # Releases before 0.19 take the address from the environment only.
        values = non_empty(API_KEY=choice.key, BASE_URL=choice.address, CONTAINER_TAG=tag)
        return Changes({f"SUPERMEMORY_{name}": value for name, value in values.items()}, {file: config})

    def page(self, number: int, size: int) -> Page:
        """Return one page of memories and one of documents, so up to twice `size`."""
        query: Json = {"page": number, "limit": size, "sort": "createdAt", "order": "desc"}
        replies = [
            self.call_or_none("POST", f"{self._base}/list/{kind}", body, **query)
            for kind, body in (("memories", {}), ("documents", {"include": {"content": True}}))
        ]
        if None in replies:
            self._require_v5()  # A namespace appears with its first document.
            return Page()
        memories, documents = replies
        items = [_memory(found) for found in memories["memories"] if not found.get("isForgotten")]
        counts = [reply["pagination"] for reply in replies]
        return Page(
            [*items, *map(_document, documents["documents"])],
            any(number < count["totalPages"] for count in counts),
            int(sum(count["totalItems"] for count in counts)),
        )

    def search(self, words: str, limit: int) -> list[Item]:
        body = {"query": words, "limit": limit, "searchMode": "hybrid"}
        return [_hit(hit) for hit in self._read("search", body).get("results", [])]

    def find(self, item_id: str) -> Item | None:
        if not (item_id.startswith(_DOCUMENT) and (name := item_id.removeprefix(_DOCUMENT))):
            return super().find(item_id)
        found = self.call_or_none("GET", f"{self._base}/document/{quote_segment(name)}")
        return _document(found) if found and found["system"].get("status") != "failed" else None

    def add(self, text: str) -> Stored:
        reply = self.call("POST", f"{self._base}/document", {"content": text}, slow=True)
        # A new document is queued. One that is done already is an earlier one with the same text.
        return Stored(_DOCUMENT + reply["id"], reply.get("status") != "done")

    def delete(self, item: Item) -> Message | None:
        route = "document" if item.id.startswith(_DOCUMENT) else "memories"
        reply = self.call("DELETE", f"{self._base}/{route}", {"ids": [item.id.removeprefix(_DOCUMENT)]})
        if errors := reply["errors"]:  # They come with status 200.
            cause = self._safe_excerpt(str(errors[0].get("error")))
            raise ProviderError(
                msg("%(name)s failed: %(cause)s. Check its settings.", name=self.title, cause=cause)
            )
        if route == "document":
            return msg("Memories that supermemory drew from this document may remain.")
        return msg("supermemory only marks it as forgotten, and keeps the document it came from.")

    def profile(self) -> list[str]:
        profile = self._read("profile", {}).get("profile", {})
        return [fact["memory"] for part in ("static", "dynamic") for fact in profile.get(part, [])]

    def originals(self) -> Iterator[Item]:
        return (item for item in self.everything().items if item.kind == "document")

    def _read(self, route: str, body: Json) -> Json:
        """Return the reply, which is empty for a namespace that does not exist yet."""
        if (reply := self.call_or_none("POST", f"{self._base}/{route}", body)) is None:
            self._require_v5()
        return reply or {}

    def _require_v5(self) -> None:
        if self.call_or_none("GET", "/namespaces", limit=1) is None:
            raise ProviderError(
                msg(
                    "%(address)s does not offer version 5 of supermemory's API. Check the address, "
                    "or update that server.",
                    address=self.address,
                )
            )


def _memory(found: Json) -> Item:
    return Item(found["id"], found["memory"], parse_time(found["system"].get("updatedAt")), "memory")


def _document(found: Json) -> Item:
    text = found.get("content") or found.get("summary") or found.get("title") or ""
    return Item(_DOCUMENT + found["id"], text, parse_time(found["system"].get("createdAt")), "document")


def _hit(found: Json) -> Item:
    """Return a search hit as an item. A piece of a document cannot be deleted by itself."""
    if found.get("memory"):
        return _memory(found)
    return Item(
        found["id"],
        found.get("chunk") or "",
        parse_time(found["system"].get("updatedAt")),
        "chunk",
        deletable=False,
    )
