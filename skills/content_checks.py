"""The problems that take reading a skill's files to find: secrets, text that steers the agent, broken links.

Scanning a large library takes many seconds, so `skill-checks.json` records where each problem stands, for as
long as the skill's files stay the same. It holds digests and places, never a name or a text.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from hermes_web.errors import Refusal
from hermes_web.hermes import steering, threats
from hermes_web.history import allowlist
from hermes_web.history.formats import as_text
from hermes_web.message import msg
from hermes_web.redaction import file_state
from hermes_web.stored.json_files import StateFile
from hermes_web.text import secret_alarms, secret_checks, secret_rules, secrets
from hermes_web.text.encoding import BOM, unix_newlines
from hermes_web.text.secrets import Secret
from hermes_web.workspace import Level, Workspace
from skills import files, layout, signatures
from skills.header import Problem
from skills.skill import Skill

FILE = "skill-checks.json"
_FORMAT = 1
_MAX_OF_A_KIND = 20
_CODE = r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]+`"
_LINK = r"\]\((?:<([^<>\n]{1,300})>|([^\s()]{1,300}))(?: +\"[^\"\n]{0,300}\")?\)"
_NOT_RELATIVE = r"[a-zA-Z][a-zA-Z0-9+.-]*:|[/#~]|.*[{$<]|\.\.\."


class Mark(NamedTuple):
    """Where a problem stands in a text."""

    kind: str
    """`injection`, `link`, `large_file`, or the kind of a secret."""
    start: int = 0
    end: int = 0


Marks = dict[str, list[Mark]]
"""By the file's path in the skill."""


def check_text(file: str, text: str, held: Collection[str]) -> list[Problem]:
    """Return the problems of a text that is not saved yet. `held` are the paths that the skill holds."""
    text = _plain(text)
    return list(_describe(file, text, _scan(file, text, held)))


def check_skills(workspace: Workspace, skills: Sequence[Skill], *, is_all: bool) -> list[list[Problem]]:
    """Return each skill's problems. A bundled skill that is as Hermes installed it has none.

    With `is_all`, the record of every other skill is dropped.
    """
    record = _Record(workspace)
    found = [list(_check_skill(workspace, skill, record)) for skill in skills]
    record.save(drop_others=is_all)
    return found


def secret_problems(file: str, text: str, found: Sequence[Secret]) -> Iterator[Problem]:
    for secret in found[:_MAX_OF_A_KIND]:
        message = msg(
            "This looks like a secret (%(kind)s). Skills are sent to the model: keep it in .env and name the "
            "variable here.",
            kind=secret.label,
        )
        yield Problem("warning", "secret", message, line_number(text, secret.start), file)


def too_large(file: str, size: int) -> list[Problem]:
    """Return a note if a support file is too large for the agent to rewrite."""
    if file == layout.MAIN or size <= layout.MAX_SUPPORT_BYTES:
        return []
    message = msg("This file is larger than 1 MB, so the agent cannot rewrite it.")
    return [Problem("info", "large_file", message, file=file)]


def line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


class _Record:
    """The marks of each skill as it was last scanned. A file is named by its place among the signatures."""

    def __init__(self, workspace: Workspace) -> None:
        self._file = StateFile(workspace.folder / FILE, _FORMAT)
        self._stored = self._file.read_or(lambda fields: dict(fields[_rules_version()]), {})
        self._current: dict[str, object] = {}

    def marks(self, workspace: Workspace, skill: Skill) -> Marks:
        """Return the skill's marks, and scan it only if it has changed. Raises `Refusal`."""
        found = None if skill.is_flat else signatures.of_folder(os.path.dirname(skill.file))  # noqa: PTH120
        if not found or not signatures.is_settled(found):
            return _scan_skill(workspace, skill)
        key, state = signatures.digest(skill.file), signatures.digest(found, skill.shipped_checksum)
        paths = [path for path, _ in found]
        with suppress(LookupError, TypeError, ValueError):
            was, stored = self._stored[key]
            if was == state:
                marks = {paths[at]: [Mark(*mark) for mark in in_file] for at, in_file in stored}
                self._current[key] = self._stored[key]
                return marks
        marks = _scan_skill(workspace, skill)
        if marks.keys() <= set(paths):
            self._current[key] = [state, [[paths.index(path), marks[path]] for path in marks]]
        return marks

    def save(self, *, drop_others: bool) -> None:
        wanted = self._current if drop_others else {**self._stored, **self._current}
        if wanted != self._stored:
            with suppress(OSError):  # The next check then scans again.
                self._file.write({_rules_version(): wanted})


@cache
def _rules_version() -> str:
    """Return what differs once an update has changed any rule, so that no older result is shown."""
    modules = (allowlist, files, secret_alarms, secret_checks, secret_rules, secrets, steering, threats)
    sources = (__file__, *(module.__file__ or "" for module in modules))
    return signatures.digest(*(file_state(Path(source)) for source in sources))


def _check_skill(workspace: Workspace, skill: Skill, record: _Record) -> Iterator[Problem]:
    with suppress(Refusal):
        for file, marks in record.marks(workspace, skill).items():
            if marks[0].kind == "large_file":
                yield from too_large(file, marks[0].end)
            else:
                text = _plain(as_text(files.read_listed(workspace, skill, file).data) or "")
                yield from _describe(file, text, marks, skill)


def _scan_skill(workspace: Workspace, skill: Skill) -> Marks:
    if skill.is_as_shipped():
        return {}
    listing = files.listing(skill)
    held, found = [file.path for file in listing], Marks()
    for file in listing:
        if too_large(file.path, file.size):
            found[file.path] = [Mark("large_file", 0, file.size)]
        elif file.is_kept and file.size <= layout.MAX_SUPPORT_BYTES:
            text = _plain(as_text(files.read_listed(workspace, skill, file.path).data) or "")
            found[file.path] = _scan(file.path, text, held)
    return {path: marks for path, marks in found.items() if marks}


def _plain(text: str) -> str:
    return unix_newlines(text.removeprefix(BOM))


def _scan(file: str, text: str, held: Collection[str]) -> list[Mark]:
    first_of_value: dict[str, Mark] = {}
    for secret in secret_alarms.find(text, in_manual=True):
        first_of_value.setdefault(
            text[secret.start : secret.end], Mark(secret.kind, secret.start, secret.end)
        )
    marks = list(first_of_value.values())[:_MAX_OF_A_KIND]
    if file.lower().endswith((".md", ".txt")):
        marks += [Mark("injection", *span) for span in steering.find(steering.normalize(text))]
    if file.lower().endswith(".md") and "](" in text:
        marks += list(_links_to_nothing(file, text, held))[:_MAX_OF_A_KIND]
    return marks


def _links_to_nothing(file: str, text: str, held: Collection[str]) -> Iterator[Mark]:
    """Yield the links to what the skill does not hold. A bare word, as in `[title](url)`, is a stand-in."""
    prose = re.sub(_CODE, lambda code: " " * len(code[0]), text)
    for link in re.finditer(_LINK, prose):
        group = 1 if link[1] else 2
        if re.match(_NOT_RELATIVE, link[group]) or not re.search(r"[./]", link[group]):
            continue
        paths = _link_targets(file, link[group])
        if not any(path in (".", own) or own.startswith(f"{path}/") for path in paths for own in held):
            yield Mark("link", *link.span(group))


def _link_targets(file: str, written: str) -> set[str]:
    """Return what a link may mean. The agent is told paths from the skill's folder, so those count too."""
    target = unquote(re.split("[#?]", written)[0])
    return {posixpath.normpath(posixpath.join(base, target)) for base in (posixpath.dirname(file), "")}


def _describe(file: str, text: str, marks: Iterable[Mark], skill: Skill | None = None) -> Iterator[Problem]:
    for mark in marks:
        if mark.kind == "injection":
            scanned = steering.normalize(text)
            message = msg(
                "“%(excerpt)s” could be an attempt to steer the agent. Make sure that you want it there.",
                excerpt=" ".join(threats.quote(scanned, mark.start, mark.end).split()),
            )
            yield Problem("warning", "injection", message, line_number(scanned, mark.start), file)
        elif mark.kind == "link":
            yield from _broken_link(file, text, mark, skill)
        elif mark.kind in secrets.KINDS:
            yield from secret_problems(file, text, [Secret(*mark)])


def _broken_link(file: str, text: str, mark: Mark, skill: Skill | None) -> Iterator[Problem]:
    """Warn where the agent is sent to a missing file of the user's own skill. Other links get a note.

    A link may lead to a neighbouring skill. That can come and go, so it is looked for every time.
    """
    written = text[mark.start : mark.end]
    paths = _link_targets(file, written)
    leaves = all(path.startswith("..") for path in paths)
    if any(os.path.exists(skill.folder / path) for path in paths) if skill else leaves:  # noqa: PTH110
        return
    is_own = not skill or skill.origin in ("yours", "agent")
    level: Level = "warning" if file == layout.MAIN and is_own and not leaves else "info"
    message = msg(
        "The link to %(target)s leads to no file of this skill. Correct it, or add the file.", target=written
    )
    yield Problem(level, "broken_link", message, line_number(text, mark.start), file)
