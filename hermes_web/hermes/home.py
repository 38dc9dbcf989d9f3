"""Finding a Hermes home and its profiles as Hermes 0.19 does, and reading its files without disturbing it."""

import errno
import re
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import Template

from hermes_web.errors import Invalid, NotFound
from hermes_web.fs import sqlite_uri
from hermes_web.message import msg

DEFAULT_PROFILE = "default"
_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


MAX_SMALL_FILE_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True)
class Home:
    """One profile's folder. It need not exist."""

    path: Path

    @property
    def profile(self) -> str:
        return self.path.name if self.path.parent.name == "profiles" else DEFAULT_PROFILE

    @property
    def root(self) -> Path:
        """The default profile's folder, which holds the others."""
        return self.path.parent.parent if self.path.parent.name == "profiles" else self.path

    @cached_property
    def memories(self) -> Path:
        return self.path / "memories"

    @property
    def skills(self) -> Path:
        return self.path / "skills"

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @cached_property
    def state_db(self) -> Path:
        return self.path / "state.db"

    def sibling(self, profile: str) -> "Home":
        """Return the home of another profile under the same root."""
        if profile == DEFAULT_PROFILE:
            return Home(self.root)
        if not _PROFILE_NAME.fullmatch(profile):
            raise Invalid(
                msg(
                    "“%(name)s” is not a profile name. Use lower-case letters, digits, - and _.", name=profile
                )
            )
        if profile not in self.profiles():
            raise NotFound(
                msg(
                    "There is no profile “%(name)s”. Choose one of: %(names)s.",
                    name=profile,
                    names=", ".join(self.profiles()),
                )
            )
        return Home(self.root / "profiles" / profile)

    def profiles(self) -> list[str]:
        """Return the names of all profiles under the same root, the default one first."""
        names: set[str] = set()
        with suppress(OSError):
            names = {folder.name for folder in (self.root / "profiles").iterdir() if folder.is_dir()}
        return [DEFAULT_PROFILE, *sorted(filter(_PROFILE_NAME.fullmatch, names - {DEFAULT_PROFILE}))]


def find_home(environ: Mapping[str, str], path: Path | None = None, profile: str | None = None) -> Home:
    """Return the home that Hermes would use. `path` stands in for `HERMES_HOME`, and `profile` for `-p`."""
    named = Template(environ.get("HERMES_HOME", "").strip()).safe_substitute(environ)
    if sys.platform == "win32":
        named = re.sub(r"%(\w+)%", lambda name: environ.get(name[1].upper(), name[0]), named)
    given = path or Path(named or _platform_default(environ))
    home = Home(given.expanduser().resolve())
    if profile:
        return home.sibling(profile)
    if home.profile != DEFAULT_PROFILE:
        return home
    active = _active_profile(home)
    return home.sibling(active) if active in home.profiles() else home


def _platform_default(environ: Mapping[str, str]) -> Path:
    if sys.platform == "win32" and environ.get("LOCALAPPDATA"):
        return Path(environ["LOCALAPPDATA"], "hermes")
    return Path.home() / ".hermes"


def _active_profile(home: Home) -> str:
    try:
        return (home.path / "active_profile").read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError:
        return DEFAULT_PROFILE


def read_small_file(file: Path) -> bytes:
    """Read a settings file or a record. Raises `OSError`, also if it is too large to be one."""
    if file.stat().st_size > MAX_SMALL_FILE_BYTES:
        raise OSError(errno.EFBIG, f"Larger than {MAX_SMALL_FILE_BYTES >> 20} MB", str(file))
    return file.read_bytes()


@contextmanager
def open_state_db(home: Home, *, glance: bool = False) -> Iterator[sqlite3.Connection]:
    """Open state.db read-only, which is the one way to look into it. Raises `sqlite3.Error`.

    Never open it as a plain file, and never for writing as a fallback: either could strand a running Hermes.

    Reading a closed database leaves empty -wal and -shm files beside it. A `glance` leaves none and never
    waits, but would not notice Hermes starting meanwhile: it is for a tiny query that may fail.
    """
    uri = sqlite_uri(home.state_db, "mode=ro")
    if glance and not any(Path(f"{home.state_db.resolve()}-{log}").exists() for log in ("wal", "journal")):
        uri += "&immutable=1"
    with closing(
        sqlite3.connect(uri, uri=True, timeout=0 if glance else 1, check_same_thread=False)
    ) as connection:
        yield connection
