"""RetainDB. Mirrors the plugin of Hermes 0.20, and the routes in its server's source."""

import re

from hermes_web.errors import Invalid
from hermes_web.hermes.version import Release
from hermes_web.message import Message, msg
from memory.providers.base import (
    BASICS,
    Item,
    Page,
    Stored,
    UnpagedProvider,
    parse_time,
    split_scope,
    truncation_note,
)
from memory.providers.server import HttpError, Server, quote_segment
from memory.providers.settings import Changes, Choice, Json, Settings, non_empty

_MAX_LISTED = 200


class RetainDB(Server, UnpagedProvider):
    name, title = "retaindb", "RetainDB"
    abilities = (*BASICS, "reflect", "profile")
    needs_key = True
    cloud_domain = "retaindb.com"

    def __init__(self, settings: Settings, scope: str = "") -> None:
        super().__init__(settings)
        key = settings.env("RETAINDB_API_KEY").removeprefix("Bearer ")
        url = settings.env("RETAINDB_BASE_URL") or settings.yaml("memory.retaindb.base_url")
        self.locate(url or "https://api.retaindb.com", key)
        if not (settings.env("RETAINDB_BASE_URL") or self._is_cloud(self.address)):
            self.since = Release.V0_20
        folder = settings.home.path.name
        project = settings.env("RETAINDB_PROJECT") or str(settings.yaml("memory.retaindb.project") or "")
        project = project.strip() or ("default" if folder == ".hermes" else f"hermes-{folder}")
        self._project, self._user = split_scope(scope, project, "default")
        self.scope = f"{self._project}/{self._user}"
        self._owner = {"project": self._project, "user_id": self._user}
        self._profile = f"/v1/memory/profile/{quote_segment(self._user)}"

    @classmethod
    def changes(cls, settings: Settings, choice: Choice) -> Changes:
        project, user = split_scope(choice.scope, "", "default")
        if user != "default":
            raise Invalid(msg("Hermes picks RetainDB's user itself. Write it as PROJECT/default."))
        values = non_empty(BASE_URL=choice.address, API_KEY=choice.key, PROJECT=project)
        return Changes({f"RETAINDB_{name}": value for name, value in values.items()})

    def headers(self) -> dict[str, str]:
        return super().headers() | {"X-API-Key": self._key}

    def everything(self) -> Page:
        if not self._has_project():
            return Page()
        reply = self.call("GET", "/v1/memories", project=self._project, user_id=self._user, limit=_MAX_LISTED)
        items = [_item(memory) for memory in reply["memories"]]
        return Page.whole(items, truncation_note(self.title, len(items), _MAX_LISTED))

    def search(self, words: str, limit: int) -> list[Item]:
        if not self._has_project():
            return []
        body = {**self._owner, "query": words, "top_k": min(limit, 50), "include_pending": False}
        return [
            _item(hit.get("memory", hit)) for hit in self.call("POST", "/v1/memory/search", body)["results"]
        ]

    def find(self, item_id: str) -> Item | None:
        listed = self.everything()
        if (item := next((item for item in listed.items if item.id == item_id), None)) or not listed.gap:
            return item
        reply = self.call_or_none("GET", f"/v1/memory/{quote_segment(item_id)}")
        return _item(reply["memory"]) if reply and reply["memory"].get("is_active", True) else None

    def add(self, text: str) -> Stored:
        body = {
            **self._owner,
            "content": text,
            "memory_type": "factual",
            "importance": 0.7,
            "write_mode": "sync",
        }
        reply = self.call("POST", "/v1/memory", body, slow=True)
        return Stored(reply.get("memory_id", ""), reply.get("write_outcome", "created") == "created")

    def delete(self, item: Item) -> Message | None:
        # The first route marks it as expired, which listing ignores; the second marks it as inactive.
        replies = [
            self.call_or_none("DELETE", f"/v1/{route}/{quote_segment(item.id)}")
            for route in ("memory", "memories")
        ]
        if replies == [None, None]:
            raise self.cannot_delete()
        return msg("RetainDB only marks it as deleted. The text stays until its administrator cleans up.")

    def reflect(self, question: str) -> str:
        body = {"project": self._project, "query": question, "reasoning_level": "low"}
        return str(self.call("POST", f"{self._profile}/ask", body, slow=True)["answer"] or "")

    def profile(self) -> list[str]:
        reply = self.call("GET", self._profile, project=self._project) if self._has_project() else {}
        return [memory["content"] for memory in reply.get("memories", [])]

    def _has_project(self) -> bool:
        """Return whether the project exists. Every other route would create it."""
        try:
            projects = self.call("GET", "/v1/projects")["projects"]
        except HttpError as rejected:
            if rejected.status not in (403, 404):
                raise
            return True  # This key may not list projects, so there is no telling.
        names = {str(project.get(key)).lower() for project in projects for key in ("id", "name", "slug")}
        wanted = self._project.lower()
        return wanted in names or re.sub(r"[^a-z0-9]+", "-", wanted).strip("-") in names


def _item(memory: Json) -> Item:
    time = parse_time(memory.get("createdAt") or memory.get("created_at"))
    return Item(memory["id"], memory["content"], time, memory.get("memoryType") or memory.get("type") or "")
