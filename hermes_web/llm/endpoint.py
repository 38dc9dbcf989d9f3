"""Where a question for the user's model goes: to our own endpoint, through Hermes, or to the home's address.

Our settings hold a key, so they stay in the data folder, out of history. The last route is for a home without
the plugin. It is read as Hermes 0.19 reads it, except that we refuse where Hermes would guess.
"""

import hashlib
import io
import ipaddress
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Literal
from urllib.parse import urlsplit

from hermes_web.errors import Invalid, Unavailable, Unreadable
from hermes_web.hermes import config
from hermes_web.hermes.home import Home, read_small_file
from hermes_web.llm import through_hermes
from hermes_web.message import Message, msg
from hermes_web.stored.json_files import MALFORMED, StateFile
from hermes_web.text.encoding import decode_text
from hermes_web.workspace import Workspace

_PATH = "/chat/completions"
FORMAT = 1
RANGES = {"timeout": (1, 900), "budget": (4000, 400_000), "threshold": (0, 100)}
_OUT_OF_RANGE = {
    "timeout": msg("The timeout must be from 1 to 900 seconds."),
    "budget": msg("The limit must be from 4,000 to 400,000 characters."),
    "threshold": msg("The confidence threshold must be from 0 to 100."),
}


class NoEndpoint(Unavailable):
    code = "no_endpoint"


@dataclass(frozen=True)
class Endpoint:
    url: str
    """The part before /chat/completions. Empty if only Hermes knows it."""
    model: str
    key: str = field(repr=False)
    source: Literal["hermes", "home", "own"]
    timeout: int
    """Seconds for one question, retries included."""
    budget: int
    """Characters in one question."""
    provider: str = ""
    home: Home | None = None
    """The home whose Hermes is asked, if the question goes that way."""

    @property
    def completions_url(self) -> str:
        return self.url + _PATH

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc or self.provider

    @property
    def is_local(self) -> bool:
        name = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(name).is_loopback
        except ValueError:
            return name == "localhost"

    @property
    def id(self) -> str:
        """Identify the address and model. A form carries this, so text goes only where the page said."""
        return hashlib.sha256(f"{self.url or self.provider} {self.model}".encode()).hexdigest()[:12]

    @property
    def destination(self) -> Message:
        """Tell the user where the text goes, and whether it leaves the machine."""
        where = {"model": self.model, "url": self.url}
        if self.home:  # Only Hermes knows for sure which address it will use.
            return msg(
                "The text goes through Hermes to %(model)s at %(provider)s, as your conversations do.",
                model=self.model,
                provider=self.host,
            )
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
            "provider": self.provider or None,
            "local": self.is_local,
            "has_key": bool(self.key),
        }


@dataclass(frozen=True)
class Settings:
    """This machine's settings for the model."""

    url: str = ""
    """Empty to use the home's endpoint."""
    model: str = ""
    key: str = field(default="", repr=False)
    timeout: int = 120
    budget: int = 24_000
    threshold: int = 70
    """Nothing is proposed that the model is less sure of, from 0 to 100."""

    def limits(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in RANGES}


def read_settings(workspace: Workspace) -> Settings:
    """Return the settings. A damaged file is refused, as the home's endpoint might be off the machine."""
    try:
        return _valid_settings(Settings(**_file(workspace).read()))
    except FileNotFoundError:
        return Settings()
    except (OSError, Invalid, *MALFORMED):
        message = msg(
            "%(path)s is damaged or from a newer hermes-web. Reset the model settings and enter them again.",
            path=str(_file(workspace).path),
        )
        raise Unreadable(message) from None  # The cause may quote the key.


def changed_settings(
    old: Settings, url: str | None = None, model: str | None = None, key: str | None = None, **limits: int
) -> Settings:
    """Return the settings with these values. `None` keeps one, but a key never follows to another server."""
    url = old.url if url is None else url.strip() and valid_url(url)
    if not url and (model or key):
        raise Invalid(msg("Give the model's address too."))
    if key is None:
        key = old.key if urlsplit(url)[:2] == urlsplit(old.url)[:2] else ""
    model = (old.model if model is None else model) if url else ""
    return _valid_settings(Settings(url, model, key, **old.limits() | limits))


def save_settings(workspace: Workspace, settings: Settings) -> None:
    file = _file(workspace)
    if file.path.exists():
        file.path.chmod(0o600)  # The new file takes the old one's mode.
    file.write(asdict(settings))


def reset_settings(workspace: Workspace) -> None:
    _file(workspace).delete()


def find_endpoint(workspace: Workspace, settings: Settings | None = None) -> Endpoint:
    """Return the first route that is set up, without calling it. Raises `NoEndpoint`."""
    settings = settings or read_settings(workspace)
    if settings.url:
        return Endpoint(settings.url, settings.model, settings.key, "own", settings.timeout, settings.budget)
    return _hermes_endpoint(workspace.home, settings) or Endpoint(
        *read_home_endpoint(workspace.home), "home", settings.timeout, settings.budget
    )


def _hermes_endpoint(home: Home, settings: Settings) -> Endpoint | None:
    """Return the route through Hermes, if the plugin offers it and Hermes would not guess a provider."""
    found = config.read(home)
    if found.problem or not through_hermes.is_available(home, found):
        return None
    variables = _read_dotenv(home)
    names = {name: found.get(f"model.{name}") for name in ("provider", "default", "model")}
    provider, model = (
        _first_text(names, variables, "provider"),
        _first_text(names, variables, "default", "model"),
    )
    if not model or (provider.lower() in _CUSTOM and provider.lower() != "custom"):
        return None
    url, key = "", ""
    with suppress(NoEndpoint):  # The address is only shown, and the key only masked.
        url, _, key = read_home_endpoint(home)
    return Endpoint(url, model, key, "hermes", settings.timeout, settings.budget, provider, home)


def _valid_settings(settings: Settings) -> Settings:
    for name, value in settings.limits().items():
        if not RANGES[name][0] <= value <= RANGES[name][1]:
            raise Invalid(_OUT_OF_RANGE[name])
    if not settings.url:
        return settings
    return replace(
        settings, url=valid_url(settings.url), model=valid_model(settings.model), key=valid_key(settings.key)
    )


def _file(workspace: Workspace) -> StateFile:
    return StateFile(workspace.folder / "endpoint.json", FORMAT)


def valid_url(text: str) -> str:
    """Return the address without /chat/completions. Raises `Invalid`, which never quotes it.

    The address is shown wherever text is sent, so it may hold nothing secret.
    """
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


_CUSTOM = ("", "auto", "custom", "ollama", "vllm", "llamacpp", "llama.cpp", "llama-cpp")
_Section = Mapping[str, object]


def read_home_endpoint(home: Home) -> tuple[str, str, str]:
    """Return the address, model and key that the home configures. Variables come from its .env alone."""
    settings = config.read(home)
    if settings.problem:
        raise NoEndpoint(settings.problem)
    variables = _read_dotenv(home)
    fields = ("provider", "base_url", "api_key", "key_env", "api_key_env", "api_mode")
    main = {name: settings.get(f"model.{name}") for name in fields}
    provider = _first_text(main, variables, "provider").lower()
    named = _find_named_provider(settings, provider)
    url, key = (
        _from_named_provider(named, variables) if named else _from_model_section(main, provider, variables)
    )
    names = {name: settings.get(name) for name in ("model.default", "model.model", "model")}
    model = _first_text(names, variables, *names) or _first_text(
        named or {}, variables, "default_model", "model"
    )
    is_anthropic = _first_text(named or main, variables, "api_mode", "transport") == "anthropic_messages"
    needs_login = not url and provider not in _CUSTOM
    if is_anthropic or re.search(r"/anthropic(/v1)?/?$", url) or needs_login:
        raise NoEndpoint(
            msg(
                "Only Hermes can sign in to “%(provider)s” or speak its protocol. Run “hermes-web plugin "
                "install” and put “hermes” on the PATH, or give a model of your own in the model settings.",
                provider=provider or "custom",
            )
        )
    if not url or not model:
        raise NoEndpoint(
            msg("Hermes's settings name no model with an address. Give one in the model settings.")
        )
    try:
        url = valid_url(url)
        return url, valid_model(model), valid_key(key)
    except Invalid as invalid:
        message = msg("The model in Hermes's settings cannot be used. %(reason)s", reason=invalid.message)
        raise NoEndpoint(message) from None


def _from_model_section(main: _Section, provider: str, variables: Mapping[str, str]) -> tuple[str, str]:
    url = _first_text(main, variables, "base_url")
    if provider in _CUSTOM:
        key = _first_text(main, variables, "api_key")
        if (override := variables.get("CUSTOM_BASE_URL", url)).rstrip("/") != url.rstrip("/"):
            return override, key if url else ""  # `key_env` is for the address beside it alone.
        return url, key or variables.get(_first_text(main, variables, "key_env", "api_key_env"), "")
    return "", ""


def _from_named_provider(entry: _Section, variables: Mapping[str, str]) -> tuple[str, str]:
    key = variables.get(_first_text(entry, variables, "key_env")) or _first_text(entry, variables, "api_key")
    return _first_text(entry, variables, "api", "url", "base_url"), key


def _find_named_provider(settings: config.Config, provider: str) -> _Section | None:
    keyed, listed = settings.get("providers"), settings.get("custom_providers")
    entries = [
        *(keyed.items() if isinstance(keyed, dict) else ()),
        *((None, entry) for entry in (listed if isinstance(listed, list) else ())),
    ]
    for key, entry in entries:
        if isinstance(entry, dict) and entry.get("enabled") is not False:
            names = {str(name).strip().lower().replace(" ", "-") for name in (key, entry.get("name")) if name}
            if provider.removeprefix("custom:").replace(" ", "-") in names:
                return entry
    return None


def _first_text(section: _Section, variables: Mapping[str, str], *keys: str) -> str:
    """Return the first of these keys' values that is text, with `${NAME}` filled in."""
    values = (section.get(key) for key in keys)
    text = next((value.strip() for value in values if isinstance(value, str) and value.strip()), "")
    return config.expand(text, variables)


def _read_dotenv(home: Home) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        data = read_small_file(home.path / ".env")
    except OSError:
        return {}
    found = dotenv_values(stream=io.StringIO(decode_text(data)), interpolate=False)
    return {name: value.strip() for name, value in found.items() if value}
