"""Every place that may hold a copy of a text, and how a forget searches and cleans it.

`PLACES` gives the order: a copy comes after whatever could fill it again.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from hermes_web import fs
from hermes_web.backup import history_swap
from hermes_web.errors import Busy, Invalid, Refusal, Unreadable
from hermes_web.fs import is_link
from hermes_web.hermes import cron, cron_file
from hermes_web.hermes import entries as hermes
from hermes_web.history import allowlist, rewrite, spool
from hermes_web.history.allowlist import PROJECTED, area_of
from hermes_web.history.plan import Actor, Edit, Plan
from hermes_web.history.rewrite import scrub_file
from hermes_web.history.tombstones import Tombstones
from hermes_web.jobs import Progress, no_progress
from hermes_web.llm import vectors
from hermes_web.message import Message, msg
from hermes_web.plugin.spooling import FOLDER as SPOOL
from hermes_web.providers import connection
from hermes_web.saving import save
from hermes_web.text import secrets
from hermes_web.text.encoding import bad_bytes
from hermes_web.text.scrub import PLACEHOLDER, Scrubber, is_binary
from hermes_web.upkeep.assist import review_log
from hermes_web.upkeep.tidy import rules
from hermes_web.workspace import Workspace
from memory import recall, stores
from memory.format import decode, encode
from memory.providers import catalog
from memory.providers.base import Item, Provider, TextDeclined, Unsupported
from sessions import indexer, proposed, scrubbing, state_db
from sessions.state_db import NoDatabase, StateDb

_SIDE = 40
_BREAK = re.compile(r"\n[§═]*\r?\n")
# Enough for a neighbouring secret to be recognised, and so masked, before the excerpt is cut.
_CONTEXT = 4000

MAX_UNTRACKED_BYTES = 128 * 1024 * 1024
_ATTEMPTS = 5
_SUMMARY_CHARS = 120
_LEDGER = "skills/.curator_ledger.jsonl"
_SHA256 = re.compile(rb"\b[0-9a-f]{64}\b")

_COLUMNS = {
    "sessions.title": msg("Titles"),
    "sessions.system_prompt": msg("Memory that conversations started with"),
    "system_prompts.prompt": msg("Memory that conversations started with"),
}
ADOPTED = (
    "files",
    "copies",
    "pending",
    "skill_ledger",
    "spool",
    "history",
    "set_aside",
    "proposals",
    "vectors",
)
"""What a forget on another machine reaches here. Conversations change only when the user asks by name."""


@dataclass(frozen=True)
class Cleanup:
    """What one forget removes, and for whom."""

    stones: Tombstones
    scrubber: Scrubber
    """Finds the same texts as the tombstones, and faster while the texts are still known."""
    actor: Actor = "you"
    progress: Progress = no_progress


@dataclass(frozen=True)
class Copy:
    """One file, conversation or other thing that holds the text. No field quotes the text."""

    name: str
    """A path, or an id."""
    count: int
    excerpt: str = ""
    """What stands round the first occurrence, as it will read afterwards."""
    unit: str = "times"
    """What is counted: `times`, `versions`, `messages`, or `files` that go whole."""
    title: Message | str = ""
    """What to call it, if `name` is an id."""
    is_binary: bool = False
    """It is left whole, since an edit would break it."""


class Place(Protocol):
    key: str
    """Its name in `--skip`, in JSON and in the record of an unfinished run."""
    label: Message
    unseen: Message | None
    """Why it is worth cleaning although `look` finds nothing."""

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterable[Copy]:
        """Yield the copies, and change nothing. Raises a `Refusal` if the place cannot be searched."""

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        """Remove the copies. It is safe to repeat and to interrupt.

        A `Refusal` leaves the run unfinished, and the other places go on.
        """


def copy_in(scrubber: Scrubber, name: str, data: bytes) -> Copy | None:
    """Describe the copies in one file without showing the text, or return None if it has none."""
    if not (count := scrubber.count(data)):
        return None
    return Copy(scrubber.text(name), count, "" if bad_bytes(data) else excerpt(scrubber, data.decode()))


def excerpt(scrubber: Scrubber, text: str) -> str:
    """Return what stands round the first copy, masked, as it will read afterwards."""
    scrubbed = scrubber.text(text.replace(PLACEHOLDER, "…"))
    before, found, after = scrubbed.partition(PLACEHOLDER)
    if not found:
        return ""
    return excerpt_line(secrets.mask(before[-_CONTEXT:]), PLACEHOLDER, secrets.mask(after[:_CONTEXT]))


def excerpt_line(before: str, middle: str, after: str) -> str:
    """Join the parts on one line, within the entry or paragraph. Both sides must be masked already."""
    before, after = _BREAK.split(before)[-1], _BREAK.split(after)[0]
    opening, closing = ("…" if len(side) > _SIDE else "" for side in (before, after))
    return " ".join(f"{opening}{before[-_SIDE:]}{middle}{after[:_SIDE]}{closing}".split())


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


class History:
    key = "history"
    label = msg("History")
    unseen: Message | None = msg("This also stops another machine from syncing the text back.")

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        return _count_versions(workspace.ledger.path, scrubber, workspace.log.paths_by_blob())

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        def show(done: int, total: int) -> None:
            cleanup.progress(msg("Rewriting history: %(percent)s%%", percent=100 * done // total))

        workspace.ledger.catch_up()
        workspace.ledger.rewrite(cleanup.stones, scrubber=cleanup.scrubber, progress=show)
        recall.forget(workspace)


class SetAside:
    key = "set_aside"
    label = msg("Histories that restoring a backup set aside")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for path in history_swap.set_aside_histories(workspace):
            yield from _count_versions(path, scrubber, {})

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        for path in history_swap.set_aside_histories(workspace):
            rewrite.rewrite_copy(path, workspace.ledger.formats, cleanup.stones)


class Scratch:
    """Skills uploaded but not imported, and what a backup was working on. They are compressed, and can go."""

    key = "scratch"
    label = msg("Temporary files of hermes-web")
    unseen: Message | None = msg(
        "Skill uploads that await review and half-made backups cannot be searched, so any are deleted."
    )

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        return iter(())

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        for folder in (*workspace.folder.glob("backup-*/"), *workspace.folder.glob("uploads/")):
            shutil.rmtree(folder)


class Spool:
    key = "spool"
    label = msg("What the plugin has yet to hand over")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for file in self._files(workspace):
            record = spool.read(file)
            versions = [
                data for seen in (record.files if record else ()) for data in (seen.before, seen.after)
            ]
            if count := sum(bool(data and scrubber.count(data)) for data in versions):
                yield Copy(f"{SPOOL}/{file.name}", count, unit="versions")

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        """Empty the spool. Catching up moves all that is usable into history, which is cleaned after this."""
        waiting = self._files(workspace)
        workspace.ledger.catch_up()
        for file in waiting:
            file.unlink(missing_ok=True)

    def _files(self, workspace: Workspace) -> list[Path]:
        folder = workspace.home.path / SPOOL
        return [] if is_link(folder) else sorted(file for file in folder.glob("*") if file.is_file())


def _count_versions(history: Path, scrubber: Scrubber, paths: Mapping[str, str]) -> Iterator[Copy]:
    for path, binary, count in rewrite.find_versions(history, scrubber, paths):
        yield Copy(scrubber.text(path), count, unit="versions", is_binary=binary)


class Proposals:
    """What the user's model proposed."""

    key = "proposals"
    label = msg("Proposals and drafts that wait")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for file in sorted(proposed.folder(workspace).glob("*")):
            if copy := copy_in(scrubber, file.name, file.read_bytes()):
                yield copy

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        # They reword entries, so they can say what the text said without holding it.
        rules.discard_opinions(workspace)
        review_log.discard_sent(workspace)  # It holds messages cut short, in which half a text is not found.
        for copy in list(self.look(workspace, cleanup.scrubber)):
            (proposed.folder(workspace) / copy.name).unlink(missing_ok=True)


class Conversations:
    key = "conversations"
    label = msg("Conversations (state.db)")
    unseen: Message | None = msg(
        "Deleted messages linger in its free space and search indexes, so the file is rewritten. "
        "Hermes must be stopped for this."
    )

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        """Yield one copy for the messages of each conversation, and one for each other column."""
        copies: dict[str, Copy] = {}
        with suppress(NoDatabase), state_db.connect(workspace.home) as db:
            for row in scrubbing.rows_holding(db, scrubber):
                for name in (
                    [row.session] if row.table == "messages" else [f"{row.table}.{c}" for c in row.cells]
                ):
                    known = copies.get(name) or _first_copy(db, row, name, scrubber)
                    copies[name] = replace(known, count=known.count + 1)
        return iter(copies.values())

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        with suppress(NoDatabase):
            scrubbing.scrub(workspace, cleanup.scrubber)


def foreign_indexes(workspace: Workspace) -> list[str]:
    """Return the indexes of state.db that a forget cannot search. A fault is reported by its place."""
    with suppress(Refusal), state_db.connect(workspace.home) as db:
        return scrubbing.foreign_indexes(db)
    return []


class SearchIndex:
    key = "index"
    label = msg("The search index of hermes-web")
    unseen: Message | None = msg("It holds the words of conversations, so it is deleted and built again.")

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        return iter(())

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        indexer.discard_index(workspace)


def _first_copy(db: StateDb, row: scrubbing.Row, name: str, scrubber: Scrubber) -> Copy:
    column = next(iter(row.cells)) if row.table == "messages" else name.partition(".")[2]
    shown = excerpt(scrubber, row.text(column))
    if row.table != "messages":
        return Copy(name, 0, shown, title=_COLUMNS.get(name, ""))
    title = db.select("sessions", {"title": "''"})
    titles = [
        secrets.mask(scrubber.text(text))
        for (text,) in db.rows(f"SELECT {title} FROM sessions WHERE id = ?", name)
    ]
    return Copy(scrubber.text(name), 0, shown, "messages", "".join(titles))


class Vectors:
    """The vectors for search by meaning.

    They hold no text, but much of a text can be guessed from its vector.
    """

    key = "vectors"
    label = msg("The vectors for search by meaning")
    unseen: Message | None = msg(
        "Any that exist were made from the text, so they are deleted and made again."
    )

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        return iter(())

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        vectors.discard(workspace.folder)


class ActiveProvider:
    """The memory provider. Its items are listed and matched here: the text is never sent as a query."""

    key = "provider"
    label = msg("Memory provider")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        if not _has_known_provider(workspace):
            return
        with connection.connected(workspace) as provider:
            items = {item.id: item for item in (*provider.originals(), *provider.everything().items)}
        for item in items.values():
            if count := scrubber.count(item.text):
                yield Copy(scrubber.text(f"{provider.title} {item.id}"), count)

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        """Replace or delete the items. History logs none of this, since it would have to quote the text."""
        if not _has_known_provider(workspace):
            return
        with connection.connected(workspace) as provider:
            for listing in (provider.originals, lambda: provider.everything().items):
                for item in [item for item in listing() if cleanup.scrubber.count(item.text)]:
                    _replace_item(provider, item, cleanup.scrubber.text(item.text))
            provider.purge(lambda text: cleanup.scrubber.count(text) > 0)


def provider_leftovers(workspace: Workspace) -> Message | None:
    """Return what the active provider keeps that a forget cannot reach, if anything."""
    if not connection.active_name(workspace):
        return None
    with suppress(Refusal):
        return connection.configured(workspace).leftovers()
    return msg("This memory provider keeps its own copy. Delete it there.")


def _has_known_provider(workspace: Workspace) -> bool:
    return connection.active_name(workspace) in catalog.KINDS


def _replace_item(provider: Provider, item: Item, rest: str) -> None:
    """Delete the item, after storing again whatever else it says."""
    if "delete" not in provider.abilities:
        text = msg(
            "%(name)s cannot delete. Edit its files in %(path)s.", name=provider.title, path=provider.address
        )
        raise Unsupported(text)
    if not item.deletable:
        return  # It is derived from other memories, and goes with them.
    provider.prepare_write()
    if rest.replace(PLACEHOLDER, "").strip():
        with suppress(TextDeclined):
            provider.restore(replace(item, id="", text=rest))
    provider.delete(item)


PLACES: tuple[Place, ...] = (
    TrackedFiles(),
    *UNTRACKED,
    Spool(),
    History(),
    SetAside(),
    Scratch(),
    Proposals(),
    Conversations(),
    SearchIndex(),
    Vectors(),
    ActiveProvider(),
)
PLACE_KEYS = tuple(place.key for place in PLACES)


def places_to_clean(skip: Collection[str]) -> list[Place]:
    """Return the places that are not skipped. Raises `Invalid` for an unknown one."""
    if unknown := sorted(set(skip) - set(PLACE_KEYS)):
        raise Invalid(
            msg(
                "There is no place “%(name)s”. Choose from: %(names)s.",
                name=unknown[0],
                names=", ".join(PLACE_KEYS),
            )
        )
    return [place for place in PLACES if place.key not in skip]
