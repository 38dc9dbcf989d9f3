"""The places of a forget that are files in the home: those that history records, and Hermes's others."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hermes_web import fs
from hermes_web.errors import Busy, Invalid, Unreadable
from hermes_web.hermes import cron, cron_file
from hermes_web.hermes import entries as hermes
from hermes_web.history import allowlist
from hermes_web.history.allowlist import PROJECTED, area_of
from hermes_web.history.plan import Edit, Plan
from hermes_web.history.rewrite import scrub_file
from hermes_web.message import Message, msg
from hermes_web.privacy.forget_copies import Cleanup, Copy, copy_in
from hermes_web.saving import save
from hermes_web.text.scrub import PLACEHOLDER, Scrubber, is_binary
from hermes_web.workspace import Workspace
from memory import stores
from memory.format import decode, encode

MAX_UNTRACKED_BYTES = 128 * 1024 * 1024
_ATTEMPTS = 5
_SUMMARY_CHARS = 120
_LEDGER = "skills/.curator_ledger.jsonl"
_SHA256 = re.compile(rb"\b[0-9a-f]{64}\b")


class TrackedFiles:
    """The files that history records: memory, shelves, SOUL.md, skills, pins and notes."""

    key = "files"
    label = msg("Memory, skills, pins and notes")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for path, data in text_files(workspace):
            if copy := copy_in(scrubber, path, data):
                yield copy

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        scrubbed = (
            (path, data, scrub_file(cleanup.scrubber, path, data)) for path, data in text_files(workspace)
        )
        edits = [Edit(path, before, after) for path, before, after in scrubbed if after != before]
        entries = [text for edit in edits for text in _entries(edit)]
        rewordings = {new: old for old in entries if (new := cleanup.scrubber.text(old)) != old}
        plan = Plan(edits, "forget", rewordings=rewordings, past_limit=True)
        save(workspace, plan, actor=cleanup.actor, warn=False)
        if cleanup.actor == "you":  # Another machine gets this change by sync, like any other.
            paths = [edit.path for edit in edits if _entries(edit)]
            save(workspace, _drop_empty_entries(workspace, paths), warn=False)


def text_files(workspace: Workspace) -> Iterator[tuple[str, bytes]]:
    """Yield each tracked file, but not settings or binary files: replacing bytes there could break them."""
    workspace.ledger.catch_up()
    latest = workspace.log.latest()
    for path in workspace.log.files(latest) if latest else ():
        with suppress(Unreadable):
            data = None if path in PROJECTED or not area_of(path) else workspace.ledger.read(path)
            if data and not is_binary(data, path):
                yield path, data


def _entries(edit: Edit) -> list[str]:
    return (decode(edit.base) or []) if stores.holds_entries(edit.path) else []


def _drop_empty_entries(workspace: Workspace, paths: Sequence[str]) -> Plan:
    """Plan to drop entries of which nothing is left, or that now repeat another. They only take up room."""
    edits = []
    for path in paths:
        base = workspace.ledger.read(path)
        kept = [text for text in decode(base) or [] if text != PLACEHOLDER]
        with suppress(Invalid, UnicodeDecodeError):
            if kept != hermes.split((base or b"").decode()):
                edits.append(Edit(path, base, encode(kept)))
    return Plan(edits, past_limit=True)


@dataclass
class UntrackedFiles:
    """Hermes's files that history does not record: spare copies, pending writes and transcripts."""

    key: str
    label: Message
    patterns: Sequence[str]
    scrub: Callable[[Scrubber, bytes], bytes]
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for path, data in self.contents(workspace):
            if copy := copy_in(scrubber, path, data):
                yield copy

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        for path, data in self.contents(workspace):
            if cleanup.scrubber.count(data):
                _rewrite(workspace, path, partial(self.scrub, cleanup.scrubber))

    def contents(self, workspace: Workspace) -> Iterator[tuple[str, bytes]]:
        """Yield each file. What is passed over, such as a link or a binary file, is reported as left."""
        home = workspace.home.path
        for file in sorted({file for pattern in self.patterns for file in home.glob(pattern)}):
            path = file.relative_to(home).as_posix()
            with suppress(FileNotFoundError, PermissionError):
                is_file = (
                    file.is_file() and not file.is_symlink() and file.stat().st_size <= MAX_UNTRACKED_BYTES
                )
                if is_file and not allowlist.area_of(path) and not is_binary(data := file.read_bytes(), path):
                    yield path, data


class JobRuns(UntrackedFiles):
    """What scheduled jobs put out, and what Hermes notes of a run beside the job, such as its error."""

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        yield from super().look(workspace, scrubber)
        if copy := copy_in(scrubber, cron_file.PATH, self._run_state(workspace)):
            yield copy

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        super().clean(workspace, cleanup)
        if cleanup.scrubber.count(self._run_state(workspace)):
            with fs.locked(workspace.home.path / cron_file.LOCK):
                _rewrite(workspace, cron_file.PATH, cleanup.scrubber.record)

    def _run_state(self, workspace: Workspace) -> bytes:
        with suppress(Unreadable):
            notes = [cron_file.run_notes(job.record) for job in cron.read_jobs(workspace.home)]
            return "\n".join(notes).encode()
        return b""


class Logs(UntrackedFiles):
    """Hermes's plain-text logs.

    A running Hermes keeps them open and appends, so replacing one would lose its next lines. Each copy is
    overwritten where it stands instead.
    """

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        for path, data in self.contents(workspace):
            if cleanup.scrubber.count(data):
                # It is read again through this handle, since it may have been rotated meanwhile.
                with suppress(FileNotFoundError), (workspace.home.path / path).open("r+b") as file:
                    for offset, filler in cleanup.scrubber.patches(file.read()):
                        file.seek(offset)
                        file.write(filler)
                    file.flush()
                    os.fsync(file.fileno())


class SkillLedger(UntrackedFiles):
    """Hermes's own versions of skill files, each named by its SHA-256, and the list that refers to them.

    A cleaned version gets its new name, and the list follows, so Hermes can still roll back to it.
    Checked against 0.20.3.
    """

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        home, scrubber = workspace.home.path, cleanup.scrubber
        holding = [path for path, data in self.contents(workspace) if scrubber.count(data)]
        lock = home / "skills/.locks/ledger.lock"
        with fs.locked(lock) if holding and lock.parent.is_dir() else nullcontext():
            blobs = [home / path for path in holding if _SHA256.fullmatch(Path(path).name.encode())]
            names = {blob.name.encode(): self._store_scrubbed(blob, scrubber) for blob in blobs}

            def renamed(data: bytes) -> bytes:
                return scrubber.record(_SHA256.sub(lambda old: names.get(old[0], old[0]), data))

            for path in {path for path in holding if home / path not in blobs} | (
                {_LEDGER} if names else set()
            ):
                _rewrite(workspace, path, renamed if path.startswith(_LEDGER) else scrubber.data)
            # These go last, so that an interrupted run leaves no entry without its version.
            for blob in blobs:
                if blob.name.encode() not in names.values():
                    blob.unlink(missing_ok=True)

    def _store_scrubbed(self, blob: Path, scrubber: Scrubber) -> bytes:
        data, temporary = self.scrub(scrubber, blob.read_bytes()), fs.temporary_beside(blob)
        name = hashlib.sha256(data).hexdigest()
        try:
            fs.write_temporary(temporary, data, like=blob)
            temporary.replace(blob.with_name(name))
        finally:
            temporary.unlink(missing_ok=True)
        return name.encode()


def _rewrite(workspace: Workspace, path: str, edit: Callable[[bytes], bytes]) -> None:
    """Edit a file on which Hermes may take no lock. Raises `Busy` if it keeps changing meanwhile."""
    if not any(_replace_if_unchanged((workspace.home.path / path).resolve(), edit) for _ in range(_ATTEMPTS)):
        raise Busy(msg("Hermes keeps writing to %(path)s. Stop Hermes, then finish.", path=path))


def _replace_if_unchanged(file: Path, edit: Callable[[bytes], bytes]) -> bool:
    temporary = fs.temporary_beside(file)
    try:
        status, before = file.stat(), file.read_bytes()
        fs.write_temporary(temporary, edit(before), like=file)
        os.utime(temporary, ns=(status.st_atime_ns, status.st_mtime_ns))
        if file.read_bytes() != before:
            return False
        temporary.replace(file)
    except FileNotFoundError:
        pass
    finally:
        temporary.unlink(missing_ok=True)
    return True


def _scrub_pending(scrubber: Scrubber, data: bytes) -> bytes:
    """Scrub a pending write. Hermes 0.19 cuts its summary after 120 characters, perhaps within the text."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        record = json.loads(data)
        if len(record["summary"]) >= _SUMMARY_CHARS:
            record["summary"] = record["summary"].partition(": ")[0]
            data = json.dumps(record, ensure_ascii=False, indent=2).encode()
    return scrubber.record(data)


COPIES = UntrackedFiles(
    "copies",
    msg("Hermes's .bak files and other spare copies"),
    (
        "memories/*",
        "*.md.bak*",
        "*.md~",
        ".hermes-web-*.tmp",
        ".skills_prompt_snapshot.json",
        "skills/**/.*.tmp*",
        "skills/**/*~",
        "scripts/**/*~",
        "scripts/**/*.log",
        "cron/jobs.json?*",
        "cron/.jobs_*.tmp",
    ),
    Scrubber.data,
)
PENDING = UntrackedFiles("pending", msg("Writes that wait for approval"), ("pending/*/*",), _scrub_pending)
TRANSCRIPTS = UntrackedFiles("transcripts", msg("Transcript files"), ("sessions/**/*",), Scrubber.record)
SKILL_LEDGER = SkillLedger(
    "skill_ledger",
    msg("Hermes's own earlier versions of skills"),
    (".curator_backups/blobs/*", f"{_LEDGER}*"),
    Scrubber.data,
)
JOB_RUNS = JobRuns("job_runs", msg("Results of scheduled jobs"), (f"{cron_file.OUTPUT}/**/*",), Scrubber.data)
LOGS = Logs("logs", msg("Hermes's logs"), ("logs/**/*", ".hermes_history"), Scrubber.data)
UNTRACKED = (COPIES, PENDING, TRANSCRIPTS, SKILL_LEDGER, JOB_RUNS, LOGS)
