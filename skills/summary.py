"""What the list needs of one SKILL.md, remembered for as long as the file stays the same."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from hermes_web.errors import Unreadable
from hermes_web.hermes.version import Release
from hermes_web.history.disk import Disk
from hermes_web.message import msg
from hermes_web.text import encoding, secrets
from hermes_web.text.fold import well_formed
from hermes_web.text.query import masked_part
from skills import header, layout, validate
from skills.discovery import Found
from skills.validate import Problem

Signature = tuple[int, int, int, int]

# Timestamps are coarse, so a file this recently changed could change again and look the same.
_SETTLED_NS = 2_000_000_000
_FATAL = frozenset({"dropped", "name_not_text"})


@dataclass(frozen=True)
class Summary:
    name: str
    """As Hermes knows it: the header's name, or else the folder's."""
    description: str = ""
    """With secrets masked."""
    index_text: str = ""
    """As much of the description as the agent's prompt holds."""
    chars: int = 0
    loads: bool = False
    runs_here: bool = True
    problems: tuple[Problem, ...] = ()
    environments: tuple[str, ...] = ()
    """Where alone Hermes offers it."""


def of(home: Path, found: Found, folder_name: str, release: Release) -> Summary:
    with suppress(OSError):
        if signature := settled_signature(found.entry.stat()):
            return _remembered(home, found.entry.path, folder_name, release, signature)
    return _read(home, found.entry.path, folder_name, release)


def settled_signature(status: os.stat_result) -> Signature | None:
    """What differs once a file has changed; `None` if it changed too recently to tell."""
    if status.st_ctime_ns > time.time_ns() - _SETTLED_NS:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def describe(data: bytes, folder_name: str, release: Release) -> Summary:
    text = validate.decode(data)
    if text is None:
        message = msg("The file is not UTF-8, so Hermes cannot open the skill. Convert it to UTF-8.")
        bad = encoding.bad_bytes(data)
        problem = Problem("error", "encoding", message, bad.line if bad else 1, blocks=True)
        return Summary(folder_name, problems=(problem,))
    parsed = header.parse(text.replace("\0", ""))
    problems = validate.check(text, folder_name, release, parsed)
    codes = {problem.code for problem in problems}
    if "bom" in codes:
        parsed = header.Header("missing", parsed.body)
    described = secrets.mask(well_formed(parsed.text("description")))
    cut = described.strip("'\"")
    return Summary(
        name=well_formed(parsed.text("name")) or folder_name,
        description=described or masked_part(header.first_sentence(parsed.body), 0, layout.LISTED_CHARS),
        index_text=cut if len(cut) <= layout.INDEX_CHARS else f"{cut[: layout.INDEX_CHARS - 3]}...",
        chars=validate.length(text),
        loads=not codes & _FATAL,
        runs_here=validate.runs_here(parsed),
        problems=tuple(problems),
        environments=validate.listed(parsed, "environments") if release >= Release.V0_19 else (),
    )


@lru_cache(maxsize=5000)
def _remembered(home: Path, file: str, folder_name: str, release: Release, _signature: object) -> Summary:
    return _read(home, file, folder_name, release)


def _read(home: Path, file: str, folder_name: str, release: Release) -> Summary:
    try:
        content = Disk(home).read(file)
    except Unreadable as refusal:
        return Summary(folder_name, problems=(Problem("error", "unreadable", refusal.message),))
    if content is None:
        message = msg("SKILL.md is a folder or a link to nothing. Put a file in its place.")
        return Summary(folder_name, problems=(Problem("error", "unreadable", message),))
    return describe(content.data, folder_name, release)
