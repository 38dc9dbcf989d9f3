"""The files that hold entries: the two that Hermes loads, and shelves, which only the plugin recalls."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import PurePosixPath

from hermes_web.errors import Conflict, Invalid, NotFound
from hermes_web.hermes import config
from hermes_web.hermes.home import Home
from hermes_web.history.allowlist import area_of, is_project_file
from hermes_web.message import msg

MEMORY, USER, SOUL = "memories/MEMORY.md", "memories/USER.md", "SOUL.md"
LIMIT_KEYS = {MEMORY: "memory.memory_char_limit", USER: "memory.user_char_limit"}
SWITCH_KEYS = {MEMORY: "memory.memory_enabled", USER: "memory.user_profile_enabled"}
ARCHIVE = "archive"
"""The shelf that tidying fills. It can be named before its file exists."""
_DEFAULT_LIMITS = {MEMORY: 2200, USER: 1375}
_SHELF_NAME = re.compile(r"\w[\w-]{0,39}")


@dataclass(frozen=True)
class Store:
    """A file of entries: MEMORY.md, USER.md or a shelf."""

    name: str
    path: str
    limit: int | None
    """In characters. A shelf has none."""

    @property
    def is_shelf(self) -> bool:
        return self.limit is None

    @property
    def file_name(self) -> str:
        return file_name(self.path)


def holds_entries(path: str) -> bool:
    return area_of(path) == "memory" and path != SOUL


def file_name(path: str) -> str:
    """Return the name to show. A MEMORY.md in the home's root must not pass for the one Hermes loads."""
    if is_project_file(path):
        return path.rpartition("/")[2]
    return f"./{path}" if path in ("MEMORY.md", "USER.md") else path.removeprefix("memories/")


def limit_of(home: Home, path: str) -> int | None:
    """Return the file's limit in characters, or None for a shelf."""
    return config.read(home).number(LIMIT_KEYS[path], _DEFAULT_LIMITS[path]) if path in LIMIT_KEYS else None


def all_stores(home: Home) -> list[Store]:
    """Return `memory` and `user`, whether or not their files exist, and then the shelves."""
    paths = {"memory": MEMORY, "user": USER}
    for file in (*sorted(home.memories.glob("*.md")), *sorted(home.path.glob("*.md"))):
        path = file.relative_to(home.path).as_posix()
        if holds_entries(path) and path not in LIMIT_KEYS and not file.is_dir():
            paths[_shelf_name(path, set(paths))] = path
    return [Store(name, path, limit_of(home, path)) for name, path in paths.items()]


def find(home: Home, name: str) -> Store:
    """Return the store with this name, path or file name."""
    stores = all_stores(home)
    if all(store.name != ARCHIVE for store in stores):
        stores.append(_shelf(ARCHIVE))
    found = [store for store in stores if store.name == name] or [
        store
        for store in stores
        if name in (store.path, store.file_name, store.file_name.removesuffix(".md"))
    ]
    if not found:
        names = ", ".join(store.name for store in stores)
        raise NotFound(
            msg("There is no memory file “%(name)s”. Choose one of: %(names)s.", name=name, names=names)
        )
    return found[0]


def new_shelf(home: Home, name: str) -> Store:
    """Return the store that a new shelf would be. Some disks ignore case, so names must differ by more."""
    name = unicodedata.normalize("NFC", name.strip()).removeprefix("MEMORY-").removesuffix(".md")
    if not _SHELF_NAME.fullmatch(name):
        raise Invalid(msg("Name the shelf with up to 40 letters, digits and hyphens, such as “work”."))
    if name.casefold() in {store.name.casefold() for store in all_stores(home)}:
        raise Conflict(msg("The name “%(name)s” is taken. Choose another.", name=name))
    return _shelf(name)


def _shelf(name: str) -> Store:
    return Store(name, f"memories/MEMORY-{name}.md", None)


def _shelf_name(path: str, taken: set[str]) -> str:
    """Return `work` for `MEMORY-work.md`, unless that would be mistaken for another store."""
    stem = PurePosixPath(path).stem
    name = stem.removeprefix("MEMORY-")
    if not name.strip(".") or name.casefold() in ("memory", "user") or name in taken:
        name = f"{'memories' if '/' in path else 'home'}-{stem}"
    while name in taken:
        name += "_"
    return name
