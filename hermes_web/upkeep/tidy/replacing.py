"""Replacing a value wherever the agent may read it, as one change: in every file that history tracks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from re import Pattern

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


def replace_everywhere(
    workspace: Workspace, old: str, new: str, only: Collection[str] | None = None
) -> Replacement:
    """Plan to replace the value where it stands whole, with the same capitals.

    `only` are the files to change. By default that is all but installed skills, in which the same number or
    name is somebody else's, and which stop getting updates once edited.
    """
    _check(old, new)
    workspace.ledger.catch_up()
    pattern, skills = value_pattern(old), library.load(workspace).live
    installed = [f"skills/{skill.path}" for skill in skills if skill.origin in ("bundled", "hub")]
    projects = {path: str(choice.file) for path, choice in workspace.ledger.projects.switched_on().items()}
    edits, matches, notes, rewordings = [], [], [], {}
    for path in filter(_is_read_by_agent, sorted(workspace.log.latest_files())):
        if allowlist.is_project_file(path) and path not in projects:
            continue
        try:
            base = workspace.ledger.read(path) or b""
            edit, count, reworded = _replace_in(path, base, pattern, new)
        except Unreadable as refusal:
            notes.append(Finding("warning", "unreadable", refusal.message, path))
            continue
        if edit and count:
            is_own = not any(allowlist.is_within(path, folder) for folder in installed)
            shown = projects.get(path, path)
            matches.append(Match(shown, count, is_own if only is None else shown in only))
            if matches[-1].is_included:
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


def _replace_in(
    path: str, base: bytes, pattern: Pattern[str], new: str
) -> tuple[Edit | None, int, dict[str, str]]:
    """Return the file's edit, the number of places, and each new entry with the one that it replaces."""

    def replaced(text: str) -> str:
        return pattern.sub(lambda _: new, text)

    if path == allowlist.JOBS:
        changed, count = {}, 0
        for key, job in jobs.decode(base).items():
            texts = {name: text for name in _JOB_TEXTS if isinstance(text := job.get(name), str)}
            if found := sum(len(pattern.findall(text)) for text in texts.values()):
                changed[key] = {**job, **{name: replaced(text) for name, text in texts.items()}}
                count += found
        return (set_values(path, base, changed) if changed else None), count, {}
    if (text := as_text(base)) is None:
        if path.endswith(".md") or pattern.search(base.decode(errors="replace")):
            raise Unreadable(msg("%(path)s is left out, since it is not UTF-8 text.", path=path))
        return None, 0, {}
    if not (count := len(pattern.findall(text))):
        return None, 0, {}
    if not stores.holds_entries(path):
        return Edit(path, base, replaced(text).encode()), count, {}
    entries = {
        old: service.clean_entry(replaced(old)) if pattern.search(old) else old for old in decode(base) or ()
    }
    reworded = {now: was for was, now in entries.items() if now not in entries}
    return Edit(path, base, encode(list(dict.fromkeys(entries.values())))), count, reworded
