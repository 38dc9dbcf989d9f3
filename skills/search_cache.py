"""The folded text of skills, kept while their files stay the same: a search runs on every keystroke."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from hermes_web.errors import Refusal
from hermes_web.history import allowlist
from hermes_web.history.formats import as_text
from hermes_web.text.fold import fold
from hermes_web.workspace import Workspace
from skills import files, layout
from skills.skill import Skill
from skills.summary import Signature, settled_signature

MAX_BYTES = 12 * 1024 * 1024
"""Skills that no longer fit are read each time."""


class _Kept(NamedTuple):
    signature: Mapping[str, Signature | None]
    texts: Mapping[str, str]
    size: int


_kept: dict[str, _Kept] = {}


def folded(workspace: Workspace, skills: Sequence[Skill]) -> Iterator[tuple[Skill, Mapping[str, str]]]:
    """Each skill that can be read, with its folded texts by path. Only the last search's skills are kept."""
    global _kept
    kept, room = {}, MAX_BYTES
    for skill in skills:
        with suppress(Refusal):
            found = _current(workspace, skill)
            if found.size <= room and found.signature and all(found.signature.values()):
                kept[skill.file], room = found, room - found.size
            yield skill, found.texts
    _kept = kept


def _current(workspace: Workspace, skill: Skill) -> _Kept:
    signature = _signature(skill)  # Before reading, so that a write in between shows next time.
    if (known := _kept.get(skill.file)) and known.signature == signature:
        return known
    texts = {skill.main: fold(as_text(files.read(workspace, skill, skill.main)) or "")}
    with suppress(Refusal):  # The main text can be searched all the same.
        for path, held in files.read_all(workspace, skill, layout.MAX_SUPPORT_BYTES).items():
            if path != skill.main and (text := as_text(held.data)):
                texts[path] = fold(text)
    return _Kept(signature, texts, sum(map(sys.getsizeof, texts.values())))


def _signature(skill: Skill) -> dict[str, Signature | None]:
    """Empty if it cannot be taken."""
    with suppress(OSError):
        paths = [skill.file] if skill.is_flat else _walk(os.path.dirname(skill.file))  # noqa: PTH120
        found = {path: settled_signature(os.stat(path)) for path in islice(paths, files.MAX_FILES)}  # noqa: PTH116
        return found if len(found) < files.MAX_FILES else {}
    return {}


def _walk(folder: str) -> Iterator[str]:
    """Several times quicker than `files.listing`, as it need not tell which files are the skill's own."""
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if allowlist.is_wanted(entry.name)]
    for entry in entries:
        yield from _walk(entry.path) if entry.is_dir(follow_symlinks=False) else [entry.path]
