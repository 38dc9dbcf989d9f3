"""The private folder in which we keep what we know about one home."""

import hashlib
import json
import os
import re
from pathlib import Path

from hermes_web.errors import Invalid, Unavailable, Unwritable
from hermes_web.hermes.home import Home
from hermes_web.message import msg
from hermes_web.stored.json_files import MALFORMED, StateFile

FORMAT = 1
LABEL = "home.json"


def path_for(home: Home, data_root: Path) -> Path:
    """Return the home's data folder, which need not exist."""
    name = re.sub(r"[^A-Za-z0-9_-]", "", home.path.name)[:32] or "home"
    return data_root / f"{name}-{hashlib.sha256(os.fsencode(home.path)).hexdigest()[:12]}"


def prepare(home: Home, data_root: Path) -> Path:
    """Create the folder, readable by this user alone, or check that this release understands it."""
    folder = path_for(home, data_root)
    if folder.is_relative_to(home.root):
        raise Invalid(
            msg(
                "The data folder %(path)s is inside the Hermes home, where Hermes would copy and export it. "
                "Choose another with --data-dir.",
                path=str(data_root),
            )
        )
    label = folder / LABEL
    try:
        data_root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
        stored = _format_of(label)
        if stored is None:
            StateFile(label, FORMAT).write({"home": str(home.path)})
    except OSError as error:
        raise Unwritable(
            msg(
                "The data folder %(path)s cannot be used: %(cause)s. Choose another with --data-dir.",
                path=str(folder),
                cause=error.strerror,
            )
        ) from error
    if stored and stored > FORMAT:
        raise Unavailable(msg("A newer hermes-web wrote %(path)s. Upgrade to open it.", path=str(folder)))
    return folder


def is_open(folder: Path) -> bool:
    """Return False once the folder is being erased, and until it is prepared again."""
    return (folder / LABEL).exists()


def known_homes(data_root: Path) -> list[Path]:
    """Return the path of every home that has a data folder here."""
    labels = (StateFile(label, FORMAT) for label in sorted(data_root.glob(f"*/{LABEL}")))
    return [path for label in labels if (path := label.read_or(lambda fields: Path(fields["home"]), None))]


def _format_of(label: Path) -> int | None:
    try:
        return int(json.loads(label.read_bytes())["format"])
    except (FileNotFoundError, *MALFORMED):
        return None
