"""Where a question for the user's model goes."""

import hashlib
import ipaddress
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from hermes_web.errors import Invalid, Unavailable
from hermes_web.message import Message, msg

_PATH = "/chat/completions"


class NoEndpoint(Unavailable):
    code = "no_endpoint"


@dataclass(frozen=True)
class Endpoint:
    url: str
    """The part before /chat/completions."""
    model: str
    key: str = field(repr=False)
    source: Literal["home", "own"]
    timeout: int
    """Seconds for one question, retries included."""
    budget: int
    """Characters in one question."""

    @property
    def completions_url(self) -> str:
        return self.url + _PATH

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def is_local(self) -> bool:
        name = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(name).is_loopback
        except ValueError:
            return name == "localhost"

    @property
    def id(self) -> str:
        """A form carries it, so that text never goes to another place than the one that the page named."""
        return hashlib.sha256(f"{self.url} {self.model}".encode()).hexdigest()[:12]

    @property
    def destination(self) -> Message:
        where = {"model": self.model, "url": self.url}
        if self.is_local:
            return msg("The text goes to %(model)s at %(url)s, an address on this machine.", **where)
        if self.url.startswith("http:"):
            return msg("The text leaves this machine, unencrypted, for %(model)s at %(url)s.", **where)
        return msg("The text leaves this machine for %(model)s at %(url)s.", **where)

    def as_json(self) -> dict[str, object]:
        return {
            "url": self.url,
            "model": self.model,
            "source": self.source,
            "local": self.is_local,
            "has_key": bool(self.key),
        }


def valid_url(text: str) -> str:
    """The address is shown wherever text is sent, so it may hold nothing secret. No refusal quotes it."""
    url = text.strip().rstrip("/").removesuffix(_PATH)
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web or not re.fullmatch(r"[!-~]{1,500}", url):
        raise Invalid(msg("That is not a web address. Give one such as http://127.0.0.1:8080/v1."))
    if "@" in parts.netloc or re.search("[?#]", url):
        raise Invalid(msg("The address cannot hold a password or a query. Give the key separately."))
    return parts.geturl()


def valid_model(text: str) -> str:
    name = text.strip()
    if not name or len(name) > 200 or not name.isprintable():
        raise Invalid(msg("Give the model's name, as the server lists it."))
    return name


def valid_key(text: str) -> str:
    if not re.fullmatch(r"[!-~]{0,4096}", text.strip()):
        raise Invalid(msg("The key holds a space or a character that cannot be sent. Copy it again."))
    return text.strip()
