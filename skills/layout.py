"""The names and limits that Hermes gives a skill's parts, and checks of the names that a user types."""

import re

from hermes_web.errors import Invalid
from hermes_web.history import allowlist
from hermes_web.message import msg

ROOT = "skills"
MAIN = "SKILL.md"
ARCHIVE = ".archive"
SUPPORT_FOLDERS = ("references", "templates", "scripts", "assets")

MAX_NAME = 64
MAX_DESCRIPTION = 1024
MAX_MAIN_CHARS = 100_000
MAX_SUPPORT_BYTES = 1024 * 1024
LISTED_CHARS = 4000
"""Hermes's list of skills reads only this much of a SKILL.md."""
INDEX_CHARS = 60

NAME = re.compile(rf"[a-z0-9][a-z0-9._-]{{0,{MAX_NAME - 1}}}")
_UNPORTABLE = re.compile(r'[<>:"|?*]|[. ]$|^ ')
_MAX_PART_BYTES = 200


def in_home(path: str) -> str:
    """Turn a path below skills/ into a path in the home."""
    return f"{ROOT}/{path}"


def is_archived(path: str) -> bool:
    return ARCHIVE in path.split("/")


def valid_name(name: str) -> str:
    """Return the trimmed name, or refuse it if Hermes would not create a skill of that name."""
    name = name.strip()
    if not NAME.fullmatch(name) or not allowlist.is_wanted(name):
        raise Invalid(
            msg(
                "“%(name)s” cannot name a skill or a category. Use up to 64 lower-case letters, digits "
                "and hyphens, as in release-notes.",
                name=name[:100],
            )
        )
    return name


def slug(name: str, fallback: str = "skill") -> str:
    """Make a folder name. Letters of any script stay, since Hermes loads them."""
    name = re.sub(r"[^\w.]+", "-", name.lower())[:MAX_NAME].strip("-._")
    return name if allowlist.is_wanted(name) else fallback


def place(category: str, folder: str, known: frozenset[str] = frozenset()) -> str:
    """Return the path of a skill's folder. A `known` category is accepted whatever it is called."""
    category = category.strip().strip("/")
    if category and category not in known:
        category = "/".join(map(_valid_category, category.split("/")))
    return f"{category}/{folder}" if category else folder


def _valid_category(name: str) -> str:
    """Validate a category. Hermes 0.13 to 0.19 load and edit one of any script, but create none."""
    name = name.strip()
    is_other_script = not name.isascii() and re.fullmatch(rf"[^\W_][\w.-]{{0,{MAX_NAME - 1}}}", name)
    return name if is_other_script and allowlist.is_wanted(name) else valid_name(name)


def valid_file(path: str) -> str:
    """Return the path for a new file, or refuse it unless it stays inside the skill on every system."""
    path = path.strip()
    parts = path.split("/")
    if any(part in ("", ".", "..") or "\\" in part for part in parts):
        raise Invalid(
            msg(
                "“%(path)s” is not a path inside the skill. Write it like references/notes.md.",
                path=path[:200],
            )
        )
    if not allowlist.area_of(in_home(f"skill/{path}")):
        raise Invalid(
            msg(
                "“%(path)s” is named like a credential file, a cache or a temporary file, which history "
                "does not keep. Choose another name.",
                path=path[:200],
            )
        )
    if any(_UNPORTABLE.search(part) or len(part.encode()) > _MAX_PART_BYTES for part in parts):
        raise Invalid(
            msg(
                "“%(path)s” is too long or has a character that some systems refuse. Choose a plainer name.",
                path=path[:200],
            )
        )
    return path
