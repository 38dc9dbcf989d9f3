"""Hindsight. Mirrors the plugin of Hermes 0.19; checked against server 1.2."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from hermes_web.errors import Unavailable
from hermes_web.hermes.config import lookup
from hermes_web.message import Message, msg
from memory.providers.base import BASICS, MAX_ITEMS, MAX_PAGE, Item, Page, Stored, TextDeclined, parse_time
from memory.providers.server import HttpError, Server, quote_segment
from memory.providers.settings import Changes, Choice, Json, Settings, non_empty, read

_CLOUD, _OWN_SERVER = "https://api.hindsight.vectorize.io", "http://localhost:8888"
_MODES = {"cloud": "cloud", "server": "local_external", "local": "local_embedded"}
_DOCUMENT = "document:"


class Hindsight(Server):
    name, title = "hindsight", "Hindsight"
    abilities = (*BASICS, "reflect")
    cloud_domain = "vectorize.io"

    def __init__(self, settings: Settings, scope: str = "") -> None:
        super().__init__(settings)
        self._config = config = _config(settings)
        mode = config.get("mode", "cloud")
        self.mode = {"local": "local", "local_embedded": "local", "local_external": "server"}.get(
            mode, "cloud"
        )
        url = config.get("api_url") or settings.env("HINDSIGHT_API_URL")
        self.needs_key = self.mode == "cloud" and not url
        self.locate(
            _embedded_server_url(config)
            if self.mode == "local"
            else url or (_CLOUD if self.needs_key else _OWN_SERVER),
            config.get("apiKey") or config.get("api_key") or settings.env("HINDSIGHT_API_KEY"),
            config,
        )
        self.scope = scope or _bank(config, settings.home.profile)
        self.recall = config["memory_mode"] if config.get("memory_mode") in ("context", "tools") else "hybrid"
        self._bank = f"/v1/default/banks/{quote_segment(self.scope)}"

    @classmethod
    def changes(cls, settings: Settings, choice: Choice) -> Changes:
        config = dict(_config(settings))
        mode = choice.mode or ("server" if choice.address else "")
        if mode and _MODES[mode] != config.get("mode"):
            config.pop("api_url", None)
        if choice.scope:
            config.pop("bank_id_template", None)
        in_file = {name: choice.key for name in ("apiKey", "api_key") if config.get(name) and choice.key}
        config |= in_file | non_empty(
            mode=_MODES.get(mode), api_url=choice.address, bank_id=choice.scope, memory_mode=choice.recall
        )
        env = non_empty(HINDSIGHT_API_KEY=choice.key)
        if mode == "cloud" and not config.get("api_url") and settings.env("HINDSIGHT_API_URL"):
            env["HINDSIGHT_API_URL"] = ""
        return Changes(env, {_config_file(settings): config})

    def probe(self) -> None:
        self.scopes()

    def scopes(self) -> list[str]:
        return [bank["bank_id"] for bank in self.call("GET", "/v1/default/banks")["banks"]]

    def page(self, number: int, size: int) -> Page:
        reply = self.call_or_none(
            "GET", f"{self._bank}/memories/list", limit=size, offset=(number - 1) * size
        )
        if reply is None:
            self.probe()  # A bank appears with its first memory, but a wrong address is no empty bank.
            return Page()
        items = [_item(unit) for unit in reply["items"] if unit.get("state") != "invalidated"]
        return Page(items, number * size < reply["total"], reply["total"])

    def search(self, words: str, limit: int) -> list[Item]:
        reply = self.call_or_none("POST", f"{self._bank}/memories/recall", {"query": words})
        if reply is None:
            self.probe()
            return []
        return [_item(unit) for unit in reply["results"]][:limit]

    def find(self, item_id: str) -> Item | None:
        if item_id.startswith(_DOCUMENT):
            document = self._document(item_id.removeprefix(_DOCUMENT))
            return Item(item_id, document["original_text"] or "", kind="document") if document else None
        try:
            unit = self.call("GET", f"{self._bank}/memories/{quote_segment(item_id)}")
        except HttpError as rejected:
            if rejected.status not in (400, 404, 405, 422):
                raise
            return super().find(item_id) if rejected.status == 405 else None
        return _item(unit) if "text" in unit and unit.get("state") != "invalidated" else None

    def add(self, text: str) -> Stored:
        # Named after its text, because Hindsight would store the same text twice.
        name = f"hermes-web-{hashlib.sha256(text.encode()).hexdigest()[:16]}"
        if (known := self._document(name)) and known["memory_unit_count"]:
            return Stored(_DOCUMENT + name, is_new=False)
        if known:
            self.call("DELETE", f"{self._bank}/documents/{name}")
        item = {"content": text, "document_id": name, **non_empty(tags=self._tags())}
        self.call("POST", f"{self._bank}/memories", {"items": [item]}, slow=True)
        if (document := self._document(name)) and not document["memory_unit_count"]:
            self.call("DELETE", f"{self._bank}/documents/{name}")
            raise TextDeclined(msg("Hindsight found no fact in this text and kept nothing. Reword it."))
        return Stored(_DOCUMENT + name)

    def delete(self, item: Item) -> Message | None:
        name = item.id.removeprefix(_DOCUMENT) if item.kind == "document" else item.extra.get("document", "")
        document = self._document(name)
        if document and document["original_text"] == item.text:
            self.call("DELETE", f"{self._bank}/documents/{quote_segment(name)}")
            return msg("Hindsight may keep the text for a while in its log of model calls.")
        self.call("PATCH", f"{self._bank}/memories/{quote_segment(item.id)}", {"state": "invalidated"})
        return msg("Hindsight no longer recalls it, but keeps the fact and the conversation it came from.")

    def restore(self, item: Item) -> Stored:
        path = f"{self._bank}/memories/{quote_segment(item.id)}"
        has_source = self._document(item.extra.get("document", ""))
        if item.id and has_source and self.call_or_none("PATCH", path, {"state": "valid"}):
            return Stored(item.id)
        return self.add(item.text)

    def reflect(self, question: str) -> str:
        return str(self.call("POST", f"{self._bank}/reflect", {"query": question}, slow=True)["text"])

    def originals(self) -> Iterator[Item]:
        for offset in range(0, MAX_ITEMS, MAX_PAGE):
            reply = self.call_or_none("GET", f"{self._bank}/documents", limit=MAX_PAGE, offset=offset)
            listed = reply["items"] if reply else []
            yield from filter(None, (self.find(_DOCUMENT + document["id"]) for document in listed))
            if len(listed) < MAX_PAGE:
                return
        raise self.too_many()

    def _document(self, name: str) -> Json | None:
        return self.call_or_none("GET", f"{self._bank}/documents/{quote_segment(name)}") if name else None

    def _tags(self) -> list[str]:
        """Return the tags that Hermes writes with, and those that it recalls by."""
        written = self._config.get("retain_tags") or self.settings.env("HINDSIGHT_RETAIN_TAGS")
        lists = (written, self._config.get("recall_tags") or [])
        tags = [
            str(tag).strip() for one in lists for tag in (one.split(",") if isinstance(one, str) else one)
        ]
        return list(dict.fromkeys(filter(None, tags)))


def _item(unit: Json) -> Item:
    kind = unit.get("fact_type") or unit.get("type") or ""
    time = parse_time(unit.get("mentioned_at") or unit.get("date"))
    extra = non_empty(document=unit.get("document_id"))
    return Item(unit["id"], unit["text"], time, kind, deletable=kind != "observation", extra=extra)


def _config_file(settings: Settings) -> Path:
    return settings.home.path / "hindsight" / "config.json"


def _config(settings: Settings) -> Json:
    return settings.first_file(_config_file(settings), Path.home() / ".hindsight" / "config.json") or {
        "mode": settings.env("HINDSIGHT_MODE", "cloud"),
        "bank_id": settings.env("HINDSIGHT_BANK_ID", "hermes"),
    }


def _bank(config: Json, profile: str) -> str:
    """Return the configured bank. A template is filled in as for a conversation in the terminal."""
    fixed = config.get("bank_id") or lookup(config, "banks.hermes.bankId") or "hermes"
    values = {
        "profile": profile.strip("-_"),
        "workspace": "hermes",
        "platform": "cli",
        "user": "",
        "session": "",
    }
    try:
        name = (config.get("bank_id_template") or "").format(**values)
    except (KeyError, IndexError):
        name = ""
    return str(re.sub(r"([-_])\1+", r"\1", name).strip("-_") or fixed)


def _embedded_server_url(config: Json) -> str:
    """Return the address that the embedded server noted. Hermes starts it; we only join it."""
    file = Path.home() / ".hindsight" / "profiles" / f"{config.get('profile') or 'hermes'}.env"
    if found := re.search(rb"(?m)^HINDSIGHT_API_PORT=[\"']?(\d+)", read(file) or b""):
        return f"http://127.0.0.1:{int(found[1])}"
    raise Unavailable(
        msg(
            "The port of Hindsight's embedded server is not noted in %(path)s. "
            "Start Hermes, or set Hindsight up with the server's address.",
            path=str(file),
        )
    )
