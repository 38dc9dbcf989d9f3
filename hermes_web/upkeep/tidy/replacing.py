"""Replacing a value wherever the agent may read it, as one change: in every file that history tracks."""

import re
from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hermes_web.cron import format as jobs
from hermes_web.errors import Invalid, Unreadable
from hermes_web.history import allowlist
from hermes_web.history.formats import as_text, set_values
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import Message, msg, msg_n
from hermes_web.text import secrets
from hermes_web.text.contradiction import value_pattern
from hermes_web.workspace import Finding, Workspace
from memory import service, stores
from memory.format import decode, encode
from skills import library

MAX_CHARS = 1000
_JOB_TEXTS = ("name", "prompt")
"""A job's other fields, such as its schedule, are Hermes's to work out."""
_SKILL_NAME = re.compile(r"\A\ufeff?\s*---.*\n(?:(?!---).*\n)*?(name[ \t]*:.*)")
_JOINED_BEFORE = re.compile(r"(?<=[0-9A-Za-z][.-])[0-9A-Za-z]")
_JOINED_AFTER = re.compile(r"(?<=[0-9A-Za-z])[.-][0-9A-Za-z]")


@dataclass(frozen=True)
class Match:
    """A file that holds the value."""

    path: str
    """Relative to the home, or whole for a project's file."""
    count: int
    is_included: bool


@dataclass(frozen=True)
class Replacement:
    plan: Plan
    matches: Sequence[Match]
    notes: Sequence[Finding]
    """What was left out."""

    @property
    def shown(self) -> list[tuple[str, bytes | None, bytes | None]]:
        """Return what a confirmation stands for."""
        return [(edit.path, edit.base, edit.data) for edit in self.plan.edits]

    @property
    def question(self) -> Message:
        return msg_n("Replace it in %(count)s file?", "Replace it in %(count)s files?", len(self.plan.edits))


class _Replacer:
    """Replaces the value in the texts of one file, counts the places, and says which it spared."""

    def __init__(self, old: str, new: str, path: str) -> None:
        self.count = 0
        self.spared: dict[str, Message] = {}
        self.pattern, self._new, self._path = value_pattern(old), new, path
        self._is_name = bool(re.search("[A-Za-z]", old))

    def replace(self, text: str) -> str:
        if not self.pattern.search(text):
            return text
        hidden = secrets.find_all(text)
        name = _SKILL_NAME.match(text) if self._path.endswith("/SKILL.md") else None

        def at(place: re.Match[str]) -> str:
            start, end = place.span()
            after = bisect_right(hidden, start, key=lambda secret: secret.end)
            if after < len(hidden) and hidden[after].start < end:
                # A preview masks it, so nobody would see the password change.
                self.spared["in_secret"] = msg(
                    "In %(path)s it is also part of a password or key, which stays as it is.", path=self._path
                )
            elif name and name.start(1) <= start < name.end(1):
                # Its folder, its jobs and the list of disabled skills go by that name.
                self.spared["in_skill_name"] = msg(
                    "The name of the skill in %(path)s stays as it is. To change it, rename the skill.",
                    path=self._path,
                )
            elif self._is_name and (_JOINED_BEFORE.match(text, start) or _JOINED_AFTER.match(text, end)):
                self.spared["in_longer_name"] = msg(
                    "In %(path)s it is also part of a longer name, which stays as it is. "
                    "To change that, replace the whole name.",
                    path=self._path,
                )
            else:
                self.count += 1
                return self._new
            return place[0]

        return self.pattern.sub(at, text)


def replace_everywhere(
    workspace: Workspace, old: str, new: str, only: Collection[str] | None = None
) -> Replacement:
    """Plan to replace the value where it stands whole, with the same capitals.

    `only` are the files to change. By default that is all but installed skills, in which the same number or
    name is somebody else's, and which stop getting updates once edited.
    """
    _check(old, new)
    workspace.ledger.catch_up()
    skills = library.load(workspace).live
    installed = [f"skills/{skill.path}" for skill in skills if skill.origin in ("bundled", "hub")]
    projects = {path: str(choice.file) for path, choice in workspace.ledger.projects.switched_on().items()}
    edits, matches, notes, rewordings = [], [], [], {}
    for path in filter(_is_read_by_agent, sorted(workspace.log.latest_files())):
        if allowlist.is_project_file(path) and path not in projects:
            continue
        shown = projects.get(path, path)
        is_own = not any(allowlist.is_within(path, folder) for folder in installed)
        is_included, replacer = is_own if only is None else shown in only, _Replacer(old, new, shown)
        try:
            edit, reworded = _replace_in(path, workspace.ledger.read(path) or b"", replacer)
        except Unreadable as refusal:
            notes.append(Finding("warning", "unreadable", refusal.message, path))
            continue
        if is_own or is_included:
            notes += [Finding("warning", code, why, path) for code, why in replacer.spared.items()]
        if edit:
            matches.append(Match(shown, replacer.count, is_included))
            if is_included:
                edits.append(edit)
                rewordings.update(reworded)
            elif only is None:
                message = msg(
                    "%(path)s is left out, since that skill was installed from elsewhere.", path=path
                )
                notes.append(Finding("warning", "installed_skill", message, path))
    return Replacement(Plan(edits, "edit", rewordings=rewordings), matches, notes)


def _check(old: str, new: str) -> None:
    if not old.strip() or not new.strip() or old == new:
        raise Invalid(msg("Give the old value and a different new one."))
    if any(len(value) > MAX_CHARS or not value.replace("\u3000", "").isprintable() for value in (old, new)):
        raise Invalid(msg("A value is one line of at most %(limit)s characters.", limit=f"{MAX_CHARS:,}"))
    if any(secrets.mask(value) != value for value in (old, new)):
        raise Invalid(msg("That looks like a secret. Keep secrets in .env, and remove one with “forget”."))


def _is_read_by_agent(path: str) -> bool:
    """Leave out settings and our own records, and hidden files, among which are the archived skills."""
    is_hidden = path.startswith("skills/.")
    return allowlist.area_of(path) not in (None, "settings") and not is_hidden


def _replace_in(path: str, base: bytes, replacer: _Replacer) -> tuple[Edit | None, dict[str, str]]:
    """Return the file's edit, if it needs one, and each new entry with the one that it replaces."""
    if path == allowlist.JOBS:
        changed = {
            key: {**job, **{n: replacer.replace(job[n]) for n in _JOB_TEXTS if isinstance(job.get(n), str)}}
            for key, job in jobs.decode(base).items()
        }
        return (set_values(path, base, changed) if replacer.count else None), {}
    # A PDF can be all ASCII, but it finds its parts by their offsets.
    if (text := as_text(base)) is None or text.startswith("%PDF-"):
        if path.endswith(".md") or replacer.pattern.search(base.decode(errors="replace")):
            raise Unreadable(msg("%(path)s is left out, since it is not UTF-8 text.", path=path))
        return None, {}
    if not stores.holds_entries(path):
        data = replacer.replace(text).encode()
        return (Edit(path, base, data) if replacer.count else None), {}
    entries = {
        old: old if (new := replacer.replace(old)) == old else service.clean_entry(new)
        for old in decode(base) or ()
    }
    reworded = {now: was for was, now in entries.items() if now not in entries}
    data = encode(list(dict.fromkeys(entries.values())))
    return (Edit(path, base, data) if replacer.count else None), reworded
