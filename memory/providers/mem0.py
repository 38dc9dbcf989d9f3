"""Mem0's platform and its self-hosted server. Mirrors the plugin of Hermes 0.19."""

from typing import Any

from hermes_web.hermes.version import Release
from hermes_web.message import Message, msg
from memory.providers.base import BASICS, Item, Page, Stored, Whole, moment, newest_only
from memory.providers.server import Server, segment
from memory.providers.settings import Changes, Choice, Json, Settings, given

PLATFORM = "https://api.mem0.ai"
_MAX_LISTED = 1000


def configuration(settings: Settings) -> Json:
    names = ("mode", "api_key", "host", "user_id", "agent_id")
    env = given(**{name: settings.env(f"MEM0_{name.upper()}") for name in names})
    stored = given(**settings.first_file(settings.home.path / "mem0.json"))
    return {"user_id": "hermes-user", "agent_id": "hermes"} | env | stored


def changes(settings: Settings, choice: Choice) -> Changes:
    file = settings.home.path / "mem0.json"
    stored, env = dict(settings.first_file(file)), given(MEM0_API_KEY=choice.key)
    if mode := choice.mode or ("server" if choice.address else ""):
        stored["mode"] = "oss" if mode == "local" else "platform"
    if mode == "cloud":
        stored.pop("host", None)
        env |= {"MEM0_HOST": ""} if settings.env("MEM0_HOST") else {}
    stored |= given(host=choice.address, user_id=choice.scope, api_key=stored.get("api_key") and choice.key)
    return Changes(env, {file: stored})


def item(found: Json) -> Item:
    return Item(found["id"], found["memory"], moment(found.get("updated_at") or found.get("created_at")))


def results(reply: Any) -> list[Json]:
    found: list[Json] = reply if isinstance(reply, list) else reply["results"]
    return found


class _Mem0Server(Server):
    name, title = "mem0", "Mem0"
    _search: str
    _add: str
    _one: str

    def __init__(self, settings: Settings, scope: str = "") -> None:
        super().__init__(settings)
        config = configuration(settings)
        self.locate(config.get("host") or PLATFORM, config.get("api_key"))
        self.scope, self._agent = scope or str(config["user_id"]), config["agent_id"]
        self._filters = {"filters": {"user_id": self.scope}}

    def search(self, words: str, limit: int) -> list[Item]:
        reply = self.call("POST", self._search, {"query": words, "top_k": limit, **self._filters})
        return [item(found) for found in results(reply)]

    def add(self, text: str) -> Stored:
        messages = [{"role": "user", "content": text}]
        body = {"messages": messages, "user_id": self.scope, "agent_id": self._agent, "infer": False}
        reply = self.call("POST", self._add, body, slow=True)
        stored = reply if isinstance(reply, list) else reply.get("results")
        return Stored(stored[0]["id"] if stored else "")

    def delete(self, item: Item) -> Message | None:
        self.call("DELETE", self._one.format(segment(item.id)))
        return msg("Mem0 keeps the text in the history of that memory.")


class Mem0Platform(_Mem0Server):
    mode, needs_key = "cloud", True
    abilities = (*BASICS, "profile")
    _search, _add, _one = "/v3/memories/search/", "/v3/memories/add/", "/v1/memories/{}/"

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Token {self._key}"}

    def page(self, number: int, size: int) -> Page:
        reply = self.call("POST", "/v3/memories/", self._filters, page=number, page_size=size)
        return Page([item(found) for found in reply["results"]], bool(reply["next"]), reply["count"])

    def profile(self) -> list[str]:
        return _texts(self.call("POST", "/v1/summary/", self._filters, slow=True))


class Mem0SelfHosted(_Mem0Server, Whole):
    mode, since = "server", Release.V0_19
    _search, _add, _one = "/search", "/memories", "/memories/{}"

    def headers(self) -> dict[str, str]:
        return {"X-API-Key": self._key} if self._key else {}

    def everything(self) -> Page:
        reply = self.call("GET", "/memories", user_id=self.scope, top_k=_MAX_LISTED)
        items = [item(found) for found in results(reply)]
        return Page.whole(items, newest_only(self.title, len(items), _MAX_LISTED))

    def find(self, item_id: str) -> Item | None:
        found = self.call_or_none("GET", self._one.format(segment(item_id)))
        return item(found) if found and found.get("user_id") == self.scope else None


def _texts(value: object) -> list[str]:
    """Mem0 publishes no shape for a summary, so this takes the text wherever it is."""
    if isinstance(value, list):
        return [text for part in value for text in _texts(part)]
    if isinstance(value, dict):
        return _texts([value.get(key) for key in ("summary", "memory", "text", "results")])
    return [value] if isinstance(value, str) and value else []
