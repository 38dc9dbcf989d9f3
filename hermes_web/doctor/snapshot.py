"""The snapshot, a report on a home's memory that is safe to hand on, and the user's notes in it."""

import os
import shutil
import stat
import subprocess
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Literal

import memory.checks
from hermes_web.doctor import checks
from hermes_web.errors import Invalid, NotFound, OverLimit, Refusal
from hermes_web.history import revert
from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.log import Change, Filter
from hermes_web.history.plan import Plan
from hermes_web.message import Translate, msg
from hermes_web.records import RecordFolder
from hermes_web.stored import json_files
from hermes_web.text import secrets
from hermes_web.text.fold import well_formed
from hermes_web.timeline import changes
from hermes_web.workspace import Workspace
from memory import queries, repair, stores
from memory.service import clean_text

NOTES = RecordFolder(f"{OWN_FOLDER}/notes", 1)
MAX_NOTE_CHARS = 10_000
FILE_NAME = "chapter9_memory_snapshot.txt"
Treatment = Literal["redact", "show", "omit"]


@dataclass(frozen=True)
class Note:
    """The user's own note on a memory problem."""

    id: str
    time: datetime
    text: str


def read_notes(workspace: Workspace) -> list[Note]:
    """Return the notes, oldest first.

    One that was edited by hand into something else is shown as it stands.
    """
    notes = []
    for note_id in (name for name in NOTES.ids(workspace) if not name.startswith(".")):
        with suppress(Refusal, OSError):  # The doctor names a file that cannot be read.
            notes.append(_read_note(workspace, note_id))
    return sorted(notes, key=lambda note: note.time)


def add_note(text: str, time: datetime | None = None) -> Plan:
    text, time = clean_text(text), time or datetime.now().astimezone()
    if not text:
        raise Invalid(msg("A note cannot be empty. Say what went wrong and how you solved it."))
    if len(text) > MAX_NOTE_CHARS:
        raise OverLimit(msg("A note can have %(limit)s characters. Shorten it.", limit=f"{MAX_NOTE_CHARS:,}"))
    return Plan([NOTES.add(token_hex(6), {"time": time.isoformat(), "text": text})], "note")


def remove_note(workspace: Workspace, note_id: str) -> Plan:
    if not (edit := NOTES.remove(workspace, note_id)):
        raise NotFound(msg("That note is already gone."))
    return Plan([edit], "note")


def _read_note(workspace: Workspace, note_id: str) -> Note:
    path = NOTES.path(note_id)
    data = workspace.ledger.read(path) or b""
    try:
        stored = NOTES.decode(data)
        time, text = datetime.fromisoformat(stored["time"]).astimezone(), well_formed(str(stored["text"]))
    except json_files.MALFORMED:
        time = datetime.fromtimestamp((workspace.home.path / path).stat().st_mtime).astimezone()
        text = data.decode(errors="replace")
    return Note(note_id, time, text)


def build(
    workspace: Workspace,
    *,
    redact: bool = True,
    treatments: Mapping[str, Treatment] = {},
    say: Translate = str,
) -> str:
    """Return the snapshot's text. `treatments` overrides `redact` for single entries, by id.

    `say` translates our own words. Entries and notes stay as they were written.
    """
    if redact:
        workspace.redactor.require_credentials()

    def safe(lines: Iterator[str]) -> Iterator[str]:
        return (workspace.redactor.mask(line, personal=True) if redact else line for line in lines)

    default: Treatment = "redact" if redact else "show"
    sections = [
        (msg("Memory folder (ls -la memories/)"), _folder_listing(workspace.home.memories, say)),
        (
            msg("Memory check (%(command)s)", command="hermes-web doctor --check memory"),
            safe(_check_lines(workspace, say)),
        ),
        (msg("Memory entries"), _entry_lines(workspace, default, treatments, say)),
        (msg("Memory problems solved"), safe(_solved_lines(workspace, say))),
    ]
    now = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %z}"
    lines = [say(msg("Hermes memory snapshot")), say(msg("Made by hermes-web at %(time)s", time=now))]
    for number, (title, body) in enumerate(sections, 1):
        lines += ["", "=" * 72, f"{number}. {say(title)}", "=" * 72, *body]
    return "\n".join(lines) + "\n"


def without_times(text: str) -> str:
    """Cut the heading and the folder's listing, whose times change while the content stays the same."""
    return text.split("=" * 72, 3)[3]


def _folder_listing(folder: Path, say: Translate) -> Iterator[str]:
    if not folder.is_dir():
        yield say(msg("The folder does not exist yet."))
    elif ls := shutil.which("ls"):
        listed = subprocess.run(
            [ls, "-la"],
            cwd=folder,
            env={**os.environ, "LC_ALL": "C.UTF-8", "LANGUAGE": ""},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        yield (listed.stdout + listed.stderr).rstrip()
    else:
        yield say(msg("(This system has no ls; the same facts follow.)"))
        for file in sorted(folder.iterdir()):
            status = file.lstat()
            changed = datetime.fromtimestamp(status.st_mtime).astimezone()
            yield f"{stat.filemode(status.st_mode)} {status.st_size:>8} {changed:%b %d %H:%M} {file.name}"


def _check_lines(workspace: Workspace, say: Translate) -> Iterator[str]:
    yield say(msg("This check is hermes-web's own. Hermes has no `doctor --check memory`."))
    yield ""
    yield from (finding.as_line(say) for finding in checks.examine(workspace, memory.checks.run))


def _entry_lines(
    workspace: Workspace, default: Treatment, treatments: Mapping[str, Treatment], say: Translate
) -> Iterator[str]:
    if default == "redact":
        yield say(
            msg(
                "Secrets and personal details are replaced by %(mask)s, unless chosen otherwise.",
                mask=secrets.MASK,
            )
        )
    for file in (file for file in queries.read_all(workspace) if not file.store.is_shelf):
        yield ""
        if not file.readable:
            yield say(msg("%(file)s: cannot be read; see the check above.", file=file.store.file_name))
            continue
        size = f"{file.chars:,}/{file.store.limit:,}"
        yield say(msg("%(file)s (%(size)s characters)", file=file.store.file_name, size=size))
        for number, entry in enumerate(file.entries, 1):
            treatment = treatments.get(entry.id, default)
            text = workspace.redactor.mask(entry.text, personal=True) if treatment == "redact" else entry.text
            yield f"[{number}] {say(msg('(left out)')) if treatment == 'omit' else text}"


def _solved_lines(workspace: Workspace, say: Translate) -> Iterator[str]:
    records = [(note.time, say(msg("Note: %(note)s", note=note.text))) for note in read_notes(workspace)]
    only = Filter(paths=[*stores.LIMIT_KEYS, stores.SOUL], actions=["repair", "revert", "restore"])
    try:
        records += [
            (change.time, _describe_change(workspace, change, say))
            for change in reversed(workspace.log.changes(only))
        ]
    except Refusal as refusal:
        yield say(refusal.message)
    for time, text in sorted(records, key=lambda record: record[0]):
        yield f"{time:%Y-%m-%d %H:%M}  {textwrap.indent(text, '    ').lstrip()}"
    if not records:
        yield say(
            msg(
                "None recorded. Repairs and undos appear here; add your own with `%(command)s`.",
                command="hermes-web note add TEXT",
            )
        )


def _describe_change(workspace: Workspace, change: Change, say: Translate) -> str:
    """Tell what the change did, what it undid, and which problems it solved that have not come back."""
    lines = [msg("%(summary)s (change %(id)s)", summary=changes.summarise(change), id=change.id[:8])]
    if change.action == "revert" and change.target:
        lines.append(msg("Undone: %(summary)s", summary=changes.summarise(workspace.log.get(change.target))))
    if revert.is_undone(workspace.ledger, change.id):
        return "\n".join(map(say, [*lines, msg("This was undone later.")]))
    for file in change.files:
        if file.path in stores.LIMIT_KEYS:
            store = stores.find(workspace.home, file.path)
            versions = (file.before, file.after, workspace.log.version(file.path))
            before, after, now = (repair.find_problems(store, workspace.log.read(b) or b"") for b in versions)
            remaining = {problem.code for problem in (*after, *now)}
            lines += [
                msg("Solved: %(problem)s", problem=problem.message)
                for problem in before
                if problem.code not in remaining
            ]
    return "\n".join(map(say, lines))
