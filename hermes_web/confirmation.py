"""One-use tokens that tie a destructive or exporting action to the preview that the user saw.

A token holds its time of issue, a random part and a digest of the values shown. Making one writes nothing.
Redeeming one creates a file with its name, which only one thread or process can do.
"""

import hashlib
import json
import re
import secrets
import time
from collections.abc import Mapping, Sequence, Set
from dataclasses import fields, is_dataclass
from datetime import date
from pathlib import Path, PurePath

from hermes_web.errors import Conflict
from hermes_web.message import msg
from hermes_web.workspace import Workspace

LIFETIME = 30 * 86_400
"""Seconds for which a token is valid, and so for which its use is remembered."""
_USED_FOLDER = "confirmed"
_TOKEN = re.compile(r"(?P<name>(?P<issued>[0-9]{1,12})-[0-9a-f]{16})-(?P<digest>[0-9a-f]{32})")


class StalePreview(Conflict):
    """What would be done is not what was shown. The front end shows the new preview."""

    def __init__(self, *, used: bool = False) -> None:
        super().__init__(
            msg("That was already sent once, so nothing more was done. Check what is shown now.")
            if used
            else msg(
                "Nothing was done, because the preview was out of date. Check the new one and confirm again."
            )
        )


def token_for(workspace: Workspace, *shown: object) -> str:
    """Make a token that `redeem` accepts once, for these very values. See `fingerprint` for their types."""
    name = f"{int(time.time())}-{secrets.token_hex(8)}"
    return f"{name}-{fingerprint(name, workspace.folder, shown)}"


def redeem(workspace: Workspace, token: str, *shown: object) -> None:
    """Use the token up. Raises `StalePreview` unless it is unused and was made for these values."""
    parts = _TOKEN.fullmatch(token)
    if not parts or _is_expired(parts["issued"]):
        raise StalePreview
    marker = workspace.folder / _USED_FOLDER / parts["name"]
    if parts["digest"] != fingerprint(parts["name"], workspace.folder, shown):
        raise StalePreview(used=marker.exists())
    marker.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        raise StalePreview(used=True) from None
    _drop_expired(marker.parent)


def fingerprint(*shown: object) -> str:
    """Digest text, numbers, bytes, paths and dates, and dataclasses and collections of them.

    The result is the same in every process. A dataclass's fields with `compare=False` do not count.
    """
    return hashlib.sha256(json.dumps(shown, default=_encode).encode()).hexdigest()[:32]


def _encode(value: object) -> object:
    if isinstance(value, bytes):
        return {"bytes": hashlib.sha256(value).hexdigest()}
    if isinstance(value, PurePath | date):
        return str(value)
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.compare}
    if isinstance(value, Set):
        return sorted(map(fingerprint, value))
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, Sequence):
        return list(value)
    raise TypeError(f"A {type(value).__name__} cannot be confirmed. Pass the values that were shown of it.")


def _is_expired(issued: str) -> bool:
    return issued.isdecimal() and int(issued) + LIFETIME < time.time()


def _drop_expired(folder: Path) -> None:
    for marker in folder.iterdir():
        if _is_expired(marker.name.partition("-")[0]):
            marker.unlink(missing_ok=True)
