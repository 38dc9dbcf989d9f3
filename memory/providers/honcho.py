"""Honcho. Mirrors the plugin of Hermes 0.20; checked against server 3.0."""

import ipaddress
import re
from itertools import chain, zip_longest
from pathlib import Path
from urllib.parse import urlsplit

from hermes_web.errors import Invalid
from hermes_web.hermes import version
from hermes_web.hermes.config import lookup
from hermes_web.message import Message, msg
from memory.providers.base import BASICS, MAX_PAGE, Item, Page, Stored, parse_time, split_scope
from memory.providers.server import Server, quote_segment
from memory.providers.settings import Changes, Choice, Json, Settings, non_empty

_ADDRESSES = {"production": "https://api.honcho.dev", "local": "http://localhost:8000"}
_URL_KEYS = ("baseUrl", "base_url")
_URL_VARIABLES = ("HONCHO_BASE_URL", "HONCHO_URL")


class Honcho(Server):
    name, title = "honcho", "Honcho"
    abilities = (*BASICS, "reflect", "profile")
    cloud_domain = "honcho.dev"

    def __init__(self, settings: Settings, scope: str = "") -> None:
        super().__init__(settings)
        config = _config(settings)
        host, name = _host(settings, config)
        block = _hosts(config).get(name, {})
        values = config | non_empty(**block)
        endpoint = config["endpoint"] if isinstance(config.get("endpoint"), dict) else {}
        newer = (*map(block.get, _URL_KEYS), endpoint.get("baseUrl"))
        older = (
            *map(config.get, _URL_KEYS),
            *map(settings.env, _URL_VARIABLES),
            settings.yaml("honcho.base_url"),
        )
        url = next(filter(None, (*newer, *older)), "")
        if url and not any(older) and not self._is_cloud(url):
            self.since = version.Release.V0_20
        self.mode, self.needs_key = ("server", False) if url else ("cloud", True)
        environment = values.get("environment") if config else settings.env("HONCHO_ENVIRONMENT")
        # An OAuth token is used as it is. Refreshing it would revoke Hermes's sign-in.
        self.locate(
            re.sub(r"/v\d+/*$", "", url or _ADDRESSES[environment or "production"]),
            values.get("apiKey") or settings.env("HONCHO_API_KEY"),
            values,
            endpoint,
            # A key that all hosts share may be for the server that another of them names.
            *(() if block.get("apiKey") else _hosts(config).values()),
            {key: config.get(key) for key in _URL_KEYS},
        )
        if (
            url
            and not block.get("apiKey")
            and (self.is_local or _is_on_private_network(settings, self.address))
        ):
            self._key = ""  # As in Hermes, the cloud's key stays away from it.
        workspace = values.get("workspace") or (host if config else "hermes")
        self._workspace, self._user = split_scope(scope, workspace, _peer_id(values.get("peerName") or ""))
        self._agent = _peer_id(values.get("aiPeer") or host)
        watches = lookup(values, "observation.ai.observeOthers")
        self._observer = self._agent if watches or watches is None else self._user
        self.scope = f"{self._workspace}/{self._user}"
        self.recall = values["recallMode"] if values.get("recallMode") in ("context", "tools") else "hybrid"
        self._base = f"/v3/workspaces/{quote_segment(self._workspace)}"

    @classmethod
    def changes(cls, settings: Settings, choice: Choice) -> Changes:
        file, config = settings.home.path / "honcho.json", dict(_config(settings))
        hosts, (_, name) = _hosts(config), _host(settings, config)
        if not file.exists() and any("oauth" in block for block in hosts.values()):
            raise Invalid(msg("Honcho's sign-in is shared with other programs. Run: hermes honcho setup"))
        workspace, user = split_scope(choice.scope, "" if config else "hermes", "")
        block = hosts.get(name, {}) | {"enabled": True}
        block |= non_empty(apiKey=choice.key, workspace=workspace, peerName=user, recallMode=choice.recall)
        if choice.key:
            block.pop("oauth", None)
        if choice.mode == "cloud" or choice.address:
            config = {key: value for key, value in config.items() if key not in _URL_KEYS}
            block = {key: value for key, value in block.items() if key not in _URL_KEYS}
            if isinstance(endpoint := config.pop("endpoint", None), dict):
                config["endpoint"] = {key: value for key, value in endpoint.items() if key != "baseUrl"}
        cleared = {name: "" for name in _URL_VARIABLES if choice.mode == "cloud" and settings.env(name)}
        config |= non_empty(baseUrl=choice.address) | {"hosts": hosts | {name: block}}
        return Changes(cleared, {file: config})

    def scopes(self) -> list[str]:
        reply = self.call_or_none("POST", f"{self._base}/peers/list", {}, size=MAX_PAGE)
        return [f"{self._workspace}/{peer['id']}" for peer in (reply["items"] if reply else [])]

    def page(self, number: int, size: int) -> Page:
        """List the user's conclusions, or the whole workspace if no peer is named.

        Without a peer's name, Hermes invents one for each folder.
        """
        body = {"filters": non_empty(observed_id=self._user)}
        reply = self.call("POST", f"{self._base}/conclusions/list", body, page=number, size=size)
        return Page([_item(found) for found in reply["items"]], number < reply["pages"], reply["total"])

    def search(self, words: str, limit: int) -> list[Item]:
        if not self._user:
            return super().search(words, limit)
        answers = [
            self.call(
                "POST",
                f"{self._base}/conclusions/query",
                {"query": words, "top_k": limit, "filters": {"observer_id": who, "observed_id": self._user}},
            )
            for who in dict.fromkeys((self._agent, self._user))
        ]
        return [_item(found) for found in chain(*zip_longest(*answers)) if found][:limit]

    def add(self, text: str) -> Stored:
        return self._add_conclusion(text, self._observer, self._named_user())

    def restore(self, item: Item) -> Stored:
        if not item.extra:
            return self.add(item.text)
        return self._add_conclusion(item.text, item.extra["observer"], item.extra["observed"])

    def delete(self, item: Item) -> Message | None:
        self.call("DELETE", f"{self._base}/conclusions/{quote_segment(item.id)}")
        return msg("Honcho keeps the messages that it drew this from, and may conclude it again.")

    def reflect(self, question: str) -> str:
        body = {"query": question, "target": self._named_user(), "reasoning_level": "low"}
        reply = self.call("POST", f"{self._base}/peers/{quote_segment(self._observer)}/chat", body, slow=True)
        return str(reply["content"] or "")

    def profile(self) -> list[str]:
        user, peer = self._named_user(), f"{self._base}/peers/{quote_segment(self._observer)}"
        card = self.call_or_none("GET", f"{peer}/card", target=user) or {}
        picture = self.call_or_none("POST", f"{peer}/representation", {"target": user}) or {}
        return [*(card.get("peer_card") or []), *filter(None, [picture.get("representation", "").strip()])]

    def _add_conclusion(self, text: str, observer: str, observed: str) -> Stored:
        # These two calls leave what exists as it is.
        self.call("POST", "/v3/workspaces", {"id": self._workspace})
        for peer in {observer, observed}:
            self.call("POST", f"{self._base}/peers", {"id": peer})
        body = {"conclusions": [{"content": text, "observer_id": observer, "observed_id": observed}]}
        return Stored(self.call("POST", f"{self._base}/conclusions", body, slow=True)[0]["id"])

    def _named_user(self) -> str:
        if not self._user:
            raise Invalid(
                msg(
                    "Honcho's configuration does not say whose memories to read. Give a workspace and a peer."
                )
            )
        return self._user


def _item(found: Json) -> Item:
    observer, observed = found["observer_id"], found["observed_id"]
    extra = {"observer": observer, "observed": observed}
    return Item(
        found["id"],
        found["content"],
        parse_time(found.get("created_at")),
        f"{observer} → {observed}",
        extra=extra,
    )


def _peer_id(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "-", name)


def _config(settings: Settings) -> Json:
    home = settings.home
    return settings.first_file(
        home.path / "honcho.json", home.root / "honcho.json", Path.home() / ".honcho" / "config.json"
    )


def _is_on_private_network(settings: Settings, url: str) -> bool:
    """Return whether Hermes takes the server for the user's own: since 0.19, on a LAN or a VPN."""
    try:
        address = ipaddress.ip_address(urlsplit(url).hostname or "")
    except ValueError:
        return False
    return not address.is_global and version.detect(settings.home) >= version.Release.V0_19


def _hosts(config: Json) -> Json:
    return config.get("hosts") or {}


def _host(settings: Settings, config: Json) -> tuple[str, str]:
    """Return the name that Hermes goes by, and that of its block under `hosts`."""
    profile, hosts = settings.home.profile, _hosts(config)
    if host := settings.env("HERMES_HONCHO_HOST"):
        return host, host
    if profile in ("default", "custom"):
        return (config.get("defaultHost") or "hermes",) * 2
    old, new = f"hermes.{profile}", f"hermes_{profile.strip('_')}"
    if version.detect(settings.home) < version.Release.V0_19:
        return old, old
    return new, old if hosts.get(old) and not hosts.get(new) else new
