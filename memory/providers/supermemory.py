"""supermemory, which holds documents and the memories that it draws from them. Mirrors Hermes 0.19."""

import re
from collections.abc import Iterator

from hermes_web.hermes.version import Release
from hermes_web.message import Message, msg
from memory.providers.base import BASICS, Item, Page, Stored, parse_time
from memory.providers.server import Server, quote_segment
from memory.providers.settings import Changes, Choice, Json, Settings, non_empty

_CLOUD = "https://api.supermemory.ai"
_DOCUMENT = "document:"


class Supermemory(Server):
    name, title = "supermemory", "supermemory"
    abilities = (*BASICS, "profile")
    needs_key = True

    def __init__(self, settings: Settings, scope: str = "") -> None:
        super().__init__(settings)
        config = settings.first_file(settings.home.path / "supermemory.json")
        url = config.get("base_url") or settings.env("SUPERMEMORY_BASE_URL", _CLOUD)
        self.locate(url, settings.env("SUPERMEMORY_API_KEY"))
        if self.address != _CLOUD:
            self.since = Release.V0_19
        tag = settings.env("SUPERMEMORY_CONTAINER_TAG", config.get("container_tag") or "")
        tag = re.sub(r"[^a-zA-Z0-9]+", "_", tag.replace("{identity}", settings.home.profile)).strip("_")
        self.scope = scope or tag or "hermes"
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
        body = {
            "containerTags": [self.scope],
            "page": number,
            "limit": size,
            "sort": "createdAt",
            "order": "desc",
        }
        documents = self.call("POST", "/v3/documents/list", body | {"includeContent": True})
        memories = self.call_or_none("POST", "/v4/memories/list", body) or {}
        items = [_memory(m) for m in memories.get("memoryEntries", []) if not m.get("isForgotten")]
        counts = [reply["pagination"] for reply in (documents, memories) if reply]
        return Page(
            [*items, *map(_document, documents["memories"])],
            any(number < count["totalPages"] for count in counts),
            int(sum(count["totalItems"] for count in counts)),
        )

    def search(self, words: str, limit: int) -> list[Item]:
        body = {"q": words, "containerTag": self.scope, "limit": limit, "searchMode": "hybrid"}
        return [_hit(hit) for hit in self.call("POST", "/v4/search", body)["results"]]

    def find(self, item_id: str) -> Item | None:
        if not (item_id.startswith(_DOCUMENT) and (name := item_id.removeprefix(_DOCUMENT))):
            return super().find(item_id)
        found = self.call_or_none("GET", f"/v3/documents/{quote_segment(name)}")
        return _document(found) if found and "id" in found and found.get("status") != "failed" else None

    def add(self, text: str) -> Stored:
        body = {"content": text, "containerTags": [self.scope]}
        reply = self.call("POST", "/v3/documents", body, slow=True)
        # A new document is queued. One that is done already is an earlier one with the same text.
        return Stored(_DOCUMENT + reply["id"], reply.get("status") != "done")

    def delete(self, item: Item) -> Message | None:
        if item.id.startswith(_DOCUMENT):
            self.call("DELETE", f"/v3/documents/{quote_segment(item.id.removeprefix(_DOCUMENT))}")
            return msg("Memories that supermemory drew from this document may remain.")
        self.call("DELETE", "/v4/memories", {"containerTag": self.scope, "id": item.id})
        return msg("supermemory only marks it as forgotten, and keeps the document it came from.")

    def profile(self) -> list[str]:
        profile = self.call("POST", "/v4/profile", {"containerTag": self.scope})["profile"]
        return [*(profile.get("static") or []), *(profile.get("dynamic") or [])]

    def originals(self) -> Iterator[Item]:
        return (item for item in self.everything().items if item.kind == "document")


def _memory(found: Json) -> Item:
    return Item(found["id"], found["memory"], parse_time(found.get("updatedAt")), "memory")


def _document(found: Json) -> Item:
    text = found.get("content") or found.get("summary") or found.get("title") or ""
    return Item(_DOCUMENT + found["id"], text, parse_time(found.get("createdAt")), "document")


def _hit(found: Json) -> Item:
    """Return a search hit as an item. A piece of a document cannot be deleted by itself."""
    if found.get("memory"):
        return _memory(found)
    return Item(
        found["id"], found.get("chunk") or "", parse_time(found.get("updatedAt")), "chunk", deletable=False
    )
