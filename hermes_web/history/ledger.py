"""The one write path. Every change to a tracked file is a plan that passes through `Ledger.run`."""

import errno
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hermes_web.errors import Busy, HistoryDamaged, Invalid, Refusal, Unwritable
from hermes_web.fs import allow_open_files, locked, rename, sync_to_disk
from hermes_web.history import allowlist, facts
from hermes_web.history.allowlist import AREAS, PROJECTED, Area
from hermes_web.history.disk import Disk
from hermes_web.history.facts import Fact
from hermes_web.history.formats import Formats, Projection
from hermes_web.history.index import HistoryIndex
from hermes_web.history.journal import Journal
from hermes_web.history.log import Log
from hermes_web.history.objects import Blob, object_id
from hermes_web.history.plan import Actor, Effect, Plan, Revision
from hermes_web.history.project_files import ProjectFiles
from hermes_web.history.recorder import Recorder
from hermes_web.history.remote import Remote
from hermes_web.history.repo import Repo
from hermes_web.history.rewrite import Rewriter, rewrite_in_use
from hermes_web.history.tombstones import Tombstones
from hermes_web.history.trailers import Trailers
from hermes_web.history.writer import Overtaken, Writer
from hermes_web.message import Message, msg
from hermes_web.stored.json_files import StateFile
from hermes_web.text.scrub import Scrubber

_ATTEMPTS = 5
_TURN_SECONDS = 0.005
"""Long enough for whoever waits for the lock to take it."""


class Ledger:
    """Records and writes a home's tracked files. Any number of threads and processes may do so at once."""

    def __init__(
        self, root: Path, folder: Path, formats: Formats, clock: Callable[[], float] = time.time
    ) -> None:
        self.formats = formats
        self.path = folder / "history.git"
        self._repo = Repo(self.path)
        self._index = HistoryIndex(folder / "history-index.db", self._repo, formats)
        self.indexing = self._index.gauge
        self.log = Log(self._index, self._repo)
        self.remote = Remote(self._repo, formats)
        self.projects = ProjectFiles(folder)
        self._disk = Disk(root, self.projects)
        self._lock_file = folder / "ledger.lock"
        self._verified = StateFile(folder / "history-verified.json", 1)
        self._journal = Journal(folder, self._disk)
        self._recorder = Recorder(self._disk, self._repo, self.log, formats, clock, self.projects)
        self.first_records = self._recorder.first_records
        self._writer = Writer(self._disk, self._repo, self._recorder, formats, self._journal)
        self._faults: dict[Area, Refusal | None] = dict.fromkeys(AREAS)

    @property
    def fault(self) -> Refusal | None:
        """Why the last attempt to record failed, until one succeeds."""
        return next(filter(None, self._faults.values()), None)

    def skipped(self, areas: Sequence[Area] = AREAS) -> Mapping[str, Message]:
        """Return the paths that the last catch-up could not record, and why."""
        return {path: why for area in areas for path, why in self._recorder.skipped[area].items()}

    def left_out(self, within: str = "") -> dict[str, Message]:
        """Return what the last catch-up left out of history, in the home or in one folder, and why.

        That is what it could not record, and what it never records: credential files, installed packages.
        """
        excluded = {path: why for area in self._recorder.excluded.values() for path, why in area.items()}
        found = sorted({**self.skipped(), **excluded}.items())
        return {path: why for path, why in found if not within or allowlist.is_within(path, within)}

    def read(self, path: str) -> bytes | None:
        """Return the tracked file as it is now, or its projection; None if absent. Raise `Unreadable`."""
        self._area(path)
        return self._recorder.project(path, self._disk.read(path))

    def save_edit_base(self, data: bytes | None) -> str:
        """Store the bytes that an editor was opened on, and return a token for its form."""
        if data is None:
            return ""
        with suppress(OSError):  # Reading must work on a full disk.
            self._repo.create()
            self._repo.store(data)
        return object_id("blob", data)

    def load_edit_base(self, token: str) -> bytes | None:
        """Return the bytes for a token, or None if they are gone.

        A merge from nothing keeps both sides' text.
        """
        with suppress(Refusal):
            if re.fullmatch("[0-9a-f]{40}", token):
                return self._repo.read(token)
        return None

    def catch_up(self, areas: Sequence[Area] = AREAS, actor: Actor = "outside") -> None:
        """Finish an interrupted write, then record whatever changed on disk as the work of `actor`."""
        try:
            self._work_off_backlog()
            with self.exclusive():
                self._recorder.catch_up(areas, actor)
        except Refusal as refusal:
            self._faults.update(dict.fromkeys(areas, refusal))
            raise
        except Exception as error:
            unexpected = msg("An unexpected error occurred: %(error)s. Please report it.", error=repr(error))
            self._faults.update(dict.fromkeys(areas, Refusal(unexpected)))
            raise
        self._faults.update(dict.fromkeys(areas))

    def update_index(self) -> None:
        """Index what is new. A failure is left to whatever needs the index, since much does without it."""
        with suppress(Refusal, OSError):
            if self._repo.head():
                self._index.query("SELECT 1")

    def run(
        self,
        plan: Plan,
        actor: Actor = "you",
        session_id: str | None = None,
        *,
        client: str | None = None,
        amend: Callable[[Plan], Plan] | None = None,
        dry_run: bool = False,
    ) -> Effect:
        """Write and record the plan. A dry run stops short of the write, with the same refusals.

        `amend` adds to a change of memory whatever must change with it. It runs under the locks, so that
        nothing can come between what it reads and the write.
        """
        areas = self._areas(plan)
        trailers = Trailers(actor, plan.action, session_id, plan.target, plan.moves, client=client)
        self._work_off_backlog()
        with self.exclusive():
            # This also proves that the home is there, before a lock file could create it anew.
            self._recorder.catch_up(areas)
            moving = (f"{folder}/SKILL.md" for move in plan.moves for folder in move)
            with self._hermes_locks(() if dry_run else [*(edit.path for edit in plan.edits), *moving]):
                if amend and "memory" in areas:
                    self._recorder.catch_up(["memory", "settings"])
                    plan = amend(plan)
                for _ in range(_ATTEMPTS):
                    writes, left_alone = self._writer.resolve(plan)
                    revisions = [write.revision for write in writes]
                    self._check_folders(plan, revisions)
                    if dry_run or not (writes or plan.moves or plan.drafted):
                        return Effect(plan, revisions, None, left_alone)
                    # After reading, so that whatever the write replaces is in history.
                    self._recorder.catch_up(areas)
                    with suppress(Overtaken):
                        self._writer.write(writes, plan, trailers)
                        return Effect(plan, revisions, trailers.id, left_alone)
        raise Busy(msg("Another program keeps changing the same file. Nothing was saved. Try again."))

    def store(self, data: bytes, executable: bool = False) -> Blob:
        """Store a version of a file so that `log.read` finds it. It is in no change yet."""
        return Blob(self._repo.store(data), executable)

    def record_facts(self, learned: Iterable[Fact]) -> bool:
        """Record facts about changes, and return whether any was new. The lock may be held or not."""
        return facts.record_facts(self._repo, learned)

    def copy_facts_from(self, other: "Ledger") -> None:
        """Record every fact of another history in this one."""
        files = facts.changed_fact_files(other._repo, None, other._repo.head(facts.FACTS_REF))
        self.record_facts(fact for file in files for fact in file.facts)

    def record_empty_change(self, action: str) -> str:
        """Record that the user did something that changed no file, and return the change's id."""
        trailers = Trailers("you", action)
        with self.exclusive():
            if head := self._repo.head():
                tree = self._repo.commit(head).tree
                self._repo.advance(self._repo.store_commit(tree, head, trailers.encode([])), head)
        return trailers.id

    def rewrite(
        self,
        stones: Tombstones,
        *,
        scrubber: Scrubber | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        """Replace the texts in every ref, drop the old objects, rebuild the index and keep the tombstones.

        Change-Ids and lineages stay. Two machines get the same new hash for a commit that they shared. Run
        again, it finishes an interrupted run. It deletes any object that no ref reaches. Clean the files
        first, or the next catch-up records the text again. `scrubber` is a quicker way to find the texts.
        """
        rewriter = Rewriter(self._repo, self.formats, scrubber or stones.scrubber(), stones.files)
        rewrite_in_use(self._repo, self._index, rewriter, stones, self.exclusive, progress)

    def replace_history(self, other: Path, aside: Path, *, redundant_head: str | None) -> bool:
        """Move the history at `other` into place, and this one to `aside`. Return whether that is kept.

        It is deleted if it is empty, or if its head is still `redundant_head`: then none of it is needed.
        """
        with self.exclusive():
            try:
                is_needed = self._repo.head() not in (None, redundant_head)
            except HistoryDamaged:
                is_needed = True
            self.close()
            rename(self.path, aside)
            try:
                rename(other, self.path)
            except OSError:
                rename(aside, self.path)
                raise
            sync_to_disk(self.path.parent)
        if not is_needed:
            shutil.rmtree(aside, ignore_errors=True)
        return is_needed

    def verify(self) -> None:
        """Raise `HistoryDamaged` if an object is missing or corrupt. It is safe beside writers.

        Git takes seconds over a long history, so it is not asked again about the very same bytes.
        """
        state = self._repo.fingerprint()
        if state and state == self._verified.read_or(lambda fields: fields["fingerprint"], None):
            return
        self._repo.verify()
        if state and state == self._repo.fingerprint():
            with suppress(OSError):
                self._verified.write({"fingerprint": state})

    def pack(self) -> None:
        """Keep the repository small and `git log -- FILE` quick. It is safe beside writers, and cheap."""
        self._repo.run("gc", "--auto", "--quiet")
        self._repo.run("commit-graph", "write", "--reachable", "--changed-paths", "--no-progress")

    def run_git(self, *arguments: str) -> int:
        """Run the user's own git command on their terminal, and return its exit status."""
        return self._repo.run_attached(*arguments)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep every other writer of this history out. Do nothing slow inside, and do not nest it."""
        try:
            with locked(self._lock_file):
                self._repo.create()
                self._finish_interrupted()
                yield
        except OSError as error:
            raise Unwritable.because(error) from error

    def close(self) -> None:
        self.indexing.stop()
        self._index.close()
        self.indexing.resume()
        self._repo.close()

    def _work_off_backlog(self) -> None:
        """Do what could hold the lock for long: index without it, and record a long spool in batches."""
        self.update_index()
        while self._recorder.has_backlog():
            with self.exclusive():
                self._recorder.record_batch()
            time.sleep(_TURN_SECONDS)

    def _check_folders(self, plan: Plan, revisions: Sequence[Revision]) -> None:
        """Refuse a write into a read-only folder before it starts, so that a dry run refuses it too."""
        written = {self._disk.locate(r.path).resolve().parent for r in revisions if r.after is not None}
        removed = [r.path for r in revisions if r.after is None] + [p for move in plan.moves for p in move]
        for folder in written | {self._disk.locate(path).parent for path in removed}:
            existing = next(place for place in (folder, *folder.parents) if place.is_dir())
            if not os.access(existing, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(existing))

    def _finish_interrupted(self) -> None:
        intent = self._journal.unfinished()
        if intent and self._disk.is_empty():
            return  # It waits for the home to come back.
        if intent:
            with self._hermes_locks(step.path for step in intent.steps):
                self._writer.finish(intent)
        self._journal.clear()

    @contextmanager
    def _hermes_locks(self, paths: Iterable[str]) -> Iterator[None]:
        names = {self.formats.of(path).lock_path(path) for path in paths}
        allow_open_files(len(names))
        with ExitStack() as held:
            for name in sorted(filter(None, names)):
                held.enter_context(locked(self._disk.root / name))
            yield

    def _areas(self, plan: Plan) -> list[Area]:
        """Return the areas that a plan touches, refusing untracked paths."""
        paths = [edit.path for edit in plan.edits]
        if len(set(paths)) < len(paths):
            raise ValueError("A plan has one edit for each path.")
        if plan.follows_history:  # An older history may hold credential files and Hermes's locks.
            paths = [path for path in paths if not allowlist.is_passed_over(path)]
        moving = [f"{move.source}/SKILL.md" for move in plan.moves]
        return sorted({self._area(path) for path in [*paths, *moving]})

    def _area(self, path: str) -> Area:
        area = allowlist.area_of(path)
        if not area or (path in PROJECTED and not isinstance(self.formats.of(path), Projection)):
            raise Invalid(
                msg(
                    "%(path)s is not a file that hermes-web keeps. It keeps memory, SOUL.md, skills, "
                    "scheduled jobs and scripts, without credential files and caches.",
                    path=path,
                )
            )
        return area
