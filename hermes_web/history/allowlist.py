"""Which paths of a home are versioned. Whatever is not named here is never read or written."""

import re
from typing import Literal

Area = Literal["memory", "settings", "skills"]
AREAS: tuple[Area, ...] = ("memory", "settings", "skills")

PROJECTED = frozenset({"config.yaml", "skills/.usage.json"})
"""History holds only named keys of these, and nothing at all unless a projection says which."""
OWN_FOLDER = "hermes-web"
MAX_FILE_BYTES = 16 * 1024 * 1024
MAX_FILES = 50_000
MAX_DEPTH = 32

_MEMORY = re.compile(r"memories/[^./][^/]*\.md|MEMORY[^/]*\.md|USER\.md|SOUL\.md")
_UNWANTED_NAME = re.compile(
    r"""
      \.{0,2} | \.git[. ]* | git~1 | .*[\x00-\x1f\\\ud800-\udfff].*            # not safe as a name
    | \.env | \.env\.(?!example$|sample$|template$).* | auth\.json | state\.db.*   # credentials
    | node_modules | __pycache__ | \.?venv | site-packages | \.tox | \.nox | \.\w+_cache | .*\.pyc
    | \.hub | \.curator_.* | \.bundled_manifest | \.usage\.json.*              # Hermes's bookkeeping
    | \..*\.tmp(\..*)? | \..*\.sw[a-p] | .*~ | \.\#.* | \.DS_Store             # writes in progress, litter
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def is_wanted(name: str) -> bool:
    """Whether a file or folder of this name may be part of a tracked path."""
    return not _UNWANTED_NAME.fullmatch(name)


def area_of(path: str) -> Area | None:
    """The part of the home that a tracked file is in; `None` if the path is not tracked."""
    names = path.split("/")
    if path not in PROJECTED and (len(names) > MAX_DEPTH or not all(map(is_wanted, names))):
        return None
    if _MEMORY.fullmatch(path):
        return "memory"
    if path == "config.yaml" or path.startswith(f"{OWN_FOLDER}/"):
        return "settings"
    return "skills" if path.startswith("skills/") else None


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(f"{folder}/")
