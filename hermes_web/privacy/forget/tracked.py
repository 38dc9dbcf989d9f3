"""The files that history records: memory, shelves, SOUL.md, skills, pins and notes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from hermes_web.errors import Invalid, Unreadable
from hermes_web.hermes import entries as hermes
from hermes_web.history.allowlist import PROJECTED, area_of
from hermes_web.history.plan import Edit, Plan
from hermes_web.history.rewrite import scrub_file
from hermes_web.message import Message, msg
from hermes_web.privacy.forget.excerpts import copy_in
from hermes_web.privacy.forget.place import Copy, Job
from hermes_web.saving import save
from hermes_web.text.scrub import PLACEHOLDER, Scrubber, is_binary
from hermes_web.workspace import Workspace
from memory import stores
from memory.format import decode, encode


class TrackedFiles:
    key = "files"
    label = msg("Memory, skills, pins and notes")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for path, data in text_files(workspace):
            if copy := copy_in(scrubber, path, data):
                yield copy

    def clean(self, workspace: Workspace, job: Job) -> None:
        scrubbed = (
            (path, data, scrub_file(job.scrubber, path, data)) for path, data in text_files(workspace)
        )
        edits = [Edit(path, before, after) for path, before, after in scrubbed if after != before]
        entries = [text for edit in edits for text in _entries(edit)]
        rewordings = {new: old for old in entries if (new := job.scrubber.text(old)) != old}
        plan = Plan(edits, "forget", rewordings=rewordings, past_limit=True)
        save(workspace, plan, actor=job.actor, warn=False)
        if job.actor == "you":  # Another machine gets this change by sync, like any other.
            paths = [edit.path for edit in edits if _entries(edit)]
            save(workspace, _without_husks(workspace, paths), warn=False)


def text_files(workspace: Workspace) -> Iterator[tuple[str, bytes]]:
    """Settings and binary files are left out: replacing bytes there could break them."""
    workspace.ledger.catch_up()
    latest = workspace.log.latest()
    for path in workspace.log.files(latest) if latest else ():
        with suppress(Unreadable):
            data = None if path in PROJECTED or not area_of(path) else workspace.ledger.read(path)
            if data and not is_binary(data, path):
                yield path, data


def _entries(edit: Edit) -> list[str]:
    return (decode(edit.base) or []) if stores.holds_entries(edit.path) else []


def _without_husks(workspace: Workspace, paths: Sequence[str]) -> Plan:
    """An entry of which nothing is left, or that now repeats another, would only take up room."""
    edits = []
    for path in paths:
        base = workspace.ledger.read(path)
        kept = [text for text in decode(base) or [] if text != PLACEHOLDER]
        with suppress(Invalid, UnicodeDecodeError):
            if kept != hermes.split((base or b"").decode()):
                edits.append(Edit(path, base, encode(kept)))
    return Plan(edits, past_limit=True)
