"""This machine's settings for the model. They hold a key, so they stay in the data folder, out of history."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from hermes_web.errors import Invalid, Unreadable
from hermes_web.fs import replace_file
from hermes_web.llm import endpoint_of_home
from hermes_web.llm.endpoint import Endpoint, valid_key, valid_model, valid_url
from hermes_web.message import msg
from hermes_web.stored import json_files
from hermes_web.workspace import Workspace

FORMAT = 1
RANGES = {"timeout": (1, 900), "budget": (4000, 400_000), "threshold": (0, 100)}
_OUT_OF_RANGE = {
    "timeout": msg("The timeout must be from 1 to 900 seconds."),
    "budget": msg("The size budget must be from 4,000 to 400,000 characters."),
    "threshold": msg("The confidence threshold must be from 0 to 100."),
}


@dataclass(frozen=True)
class Settings:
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


def read(workspace: Workspace) -> Settings:
    """A damaged file is refused: falling back on the home's endpoint could send text off the machine."""
    try:
        return _valid(Settings(**json_files.decode(FORMAT, _file(workspace).read_bytes())))
    except FileNotFoundError:
        return Settings()
    except (OSError, Invalid, *json_files.MALFORMED):
        message = msg(
            "%(path)s is damaged or from a newer hermes-web. Reset the model settings and enter them again.",
            path=str(_file(workspace)),
        )
        raise Unreadable(message) from None  # The cause may quote the key.


def changed(
    old: Settings, url: str | None = None, model: str | None = None, key: str | None = None, **limits: int
) -> Settings:
    """`None` keeps a value, except that a key never follows the address to another server."""
    url = old.url if url is None else url.strip() and valid_url(url)
    if not url and (model or key):
        raise Invalid(msg("Give the endpoint's address too."))
    if key is None:
        key = old.key if urlsplit(url)[:2] == urlsplit(old.url)[:2] else ""
    model = (old.model if model is None else model) if url else ""
    return _valid(Settings(url, model, key, **old.limits() | limits))


def save(workspace: Workspace, settings: Settings) -> None:
    file = _file(workspace)
    if file.exists():
        file.chmod(0o600)  # The new file takes the old one's mode.
    replace_file(file, json_files.encode(FORMAT, asdict(settings)))


def reset(workspace: Workspace) -> None:
    _file(workspace).unlink(missing_ok=True)


def endpoint(workspace: Workspace, settings: Settings | None = None) -> Endpoint:
    """Ours if one is set, else the home's. It calls nothing. Raises `NoEndpoint` with the reason."""
    settings = settings or read(workspace)
    if settings.url:
        return Endpoint(settings.url, settings.model, settings.key, "own", settings.timeout, settings.budget)
    return Endpoint(*endpoint_of_home.find(workspace.home), "home", settings.timeout, settings.budget)


def _valid(settings: Settings) -> Settings:
    for name, value in settings.limits().items():
        if not RANGES[name][0] <= value <= RANGES[name][1]:
            raise Invalid(_OUT_OF_RANGE[name])
    if not settings.url:
        return settings
    return replace(
        settings, url=valid_url(settings.url), model=valid_model(settings.model), key=valid_key(settings.key)
    )


def _file(workspace: Workspace) -> Path:
    return workspace.folder / "endpoint.json"
