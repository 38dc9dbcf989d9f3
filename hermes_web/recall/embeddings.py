"""Keeping a home's vectors up to date, and installing or removing the model that makes them.

The work goes in short steps: entries, then skills, then messages from the newest.
"""

import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path

from hermes_web.errors import Refusal
from hermes_web.jobs import Job, JobRunner, PeriodicWorker, Progress
from hermes_web.llm import vectors
from hermes_web.llm.embedding import embedder, install, model
from hermes_web.llm.embedding.embedder import Embedder
from hermes_web.recall import texts
from hermes_web.workspace import Workspace
from memory.queries import Entry
from sessions import indexer, search_index
from sessions.messages import ChatMessage

_TEXTS_PER_STEP = 8
"""Texts in one transaction. A delete or a forget waits for no more than these."""
_TEXTS_PER_ROUND = 256
"""Texts of one kind before we look again for newer ones."""
_PAUSE = 0.01

_INTERVAL = 2.0
_IDLE_INTERVAL = 300.0
"""For what history does not record, such as external skills."""
_REST_FACTOR = 10
"""Looking for work takes longer in a large home, so it is followed by this many times as much rest."""


@dataclass(frozen=True)
class Status:
    """Whether search by meaning can run, and how many texts have vectors."""

    lack: Refusal | None
    """Why the model cannot run."""
    done: int = 0
    total: int = 0

    @property
    def is_ready(self) -> bool:
        return self.lack is None

    @property
    def is_building(self) -> bool:
        return self.done < self.total

    @property
    def percent(self) -> int:
        return 100 * self.done // self.total if self.total else 100

    def as_json(self) -> dict[str, object]:
        needs = None if self.is_ready else "extra" if isinstance(self.lack, model.NoExtra) else "model"
        return {"ready": self.is_ready, "needs": needs, "done": self.done, "total": self.total}


class VectorBuilder(PeriodicWorker):
    """The background worker that keeps the vectors in step with memory, skills and conversations."""

    after_refusal = 60.0

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._last_state: object = None
        self._check_at = 0.0

    def step(self) -> float:
        began, state = time.monotonic(), self._state()
        if state is None or (state == self._last_state and began < self._check_at):
            return _INTERVAL
        if self._work():
            self._last_state = None
            return 0
        self._last_state, self._check_at = state, began + _IDLE_INTERVAL
        return max(_INTERVAL, _REST_FACTOR * (time.monotonic() - began))

    def _state(self) -> object:
        """Return a value that changes when there may be work, or None while there is no model."""
        workspace, indexed = self._workspace, None
        if not model.is_installed(model.folder_in(workspace.folder.parent)):
            return None
        with suppress(search_index.Damaged), search_index.reading(workspace) as index:
            indexed = search_index.read_meta(index)
        return workspace.log.head(), indexed, vectors.path(workspace.folder).exists()

    def _work(self) -> bool:
        """Do one round, and return whether another is needed."""
        again = False
        with closing(update_steps(self._workspace)) as steps:
            for has_more in steps:
                again |= has_more
                if self.stopping.is_set():
                    break
        return again


def embedder_of(workspace: Workspace) -> Embedder:
    """Return the embedder that all homes in this data folder share."""
    return embedder.shared(workspace.folder.parent)


def model_problem(workspace: Workspace) -> Refusal | None:
    """Return why the model cannot run, or None."""
    return model.why_unavailable(model.folder_in(workspace.folder.parent))


def status(workspace: Workspace) -> Status:
    if missing := model_problem(workspace):
        return Status(missing)
    with suppress(Refusal), vectors.reading(workspace.folder) as stored:  # A search says why not.
        return Status(None, *stored.counts())
    return Status(None)


def update_steps(workspace: Workspace, *, messages: bool = True) -> Generator[bool, None, None]:
    """Do one round of embedding, and yield after each step whether another round is needed.

    With nothing to add, the model is not started.
    """
    if model_problem(workspace):
        return
    with vectors.writing(workspace.folder) as stored:
        began = stored.identity()
    known = {(text.kind, text.key): text for text in chain(texts.entries(workspace), texts.skills(workspace))}
    with vectors.writing(workspace.folder) as stored:
        files = [
            known[kind, key]
            for kind in (texts.ENTRY, texts.PURPOSE, texts.STEPS)
            for key in stored.expect(
                kind, (k for of, k in known if of == kind), is_all=True, limit=_TEXTS_PER_ROUND
            )
        ]
        pending = texts.pending_messages(workspace, stored, _TEXTS_PER_ROUND) if messages else []
    steps = [
        partial(_add_files, files[at : at + _TEXTS_PER_STEP]) for at in range(0, len(files), _TEXTS_PER_STEP)
    ]
    steps += [
        partial(_add_messages, pending[at : at + _TEXTS_PER_STEP])
        for at in range(0, len(pending), _TEXTS_PER_STEP)
    ]
    for step in steps:
        with vectors.writing(workspace.folder) as stored:
            # A forget replaces the file, and what was read before it must not reach the new one.
            is_replaced = stored.identity() != began
            has_more = is_replaced or step(workspace, stored)
        yield has_more
        if is_replaced:
            return
        time.sleep(_PAUSE)  # The lock keeps no queue, so others need a gap in which to take it.


def update_all(workspace: Workspace, progress: Callable[[Status], None], *, messages: bool = True) -> None:
    """Embed everything, sharing the work with a running server. The search index should be complete first."""
    again = True
    while again:
        again = False
        for has_more in update_steps(workspace, messages=messages):
            again |= has_more
            progress(status(workspace))


def update_briefly(workspace: Workspace, seconds: float = 2.0, *, messages: bool = True) -> None:
    """Embed for a few seconds, enough for anything but the first build. The search reports any failure."""
    deadline = time.monotonic() + seconds
    with suppress(Refusal):
        if messages and not model_problem(workspace) and workspace.home.state_db.exists():
            indexer.update_briefly(workspace, wait=0)
    with suppress(Refusal), closing(update_steps(workspace, messages=messages)) as steps:
        any(time.monotonic() > deadline for _ in steps)


def entry_vectors(workspace: Workspace, entries: Sequence[Entry]) -> list[list[float]]:
    """Return a unit vector for each entry, which is the same whether or not one is stored yet."""
    with vectors.reading(workspace.folder) as stored:
        known = [stored.of_text(texts.ENTRY, entry.id) for entry in entries]
    embed = embedder_of(workspace).embed
    return [
        _mean(found or embed(texts.entry_passages(entry) or [""]))
        for entry, found in zip(entries, known, strict=True)
    ]


def message_vectors(workspace: Workspace, said: Sequence[ChatMessage]) -> dict[int, list[Sequence[float]]]:
    """Return the vectors of each message's passages, by its id, whether or not they are stored yet."""
    with vectors.reading(workspace.folder) as stored:
        known = {m.id: stored.of_text(texts.MESSAGE, texts.message_key(m.id, m.checksum)) for m in said}
    missing = [(m.id, passage) for m in said if not known[m.id] for passage in texts.message_passages(m)]
    made = embedder_of(workspace).embed([passage for _, passage in missing])
    for (number, _), vector in zip(missing, made, strict=True):
        known[number].append(vector)
    return {number: list(map(vectors.unpack, found)) for number, found in known.items()}


def start_install(workspace: Workspace, source: str) -> None:
    """Start installing the model in the background."""

    def work(_: ExitStack, progress: Progress) -> bool:
        return install.install(workspace.folder.parent, source, progress)

    _jobs().start(workspace.folder, work)


def install_job(workspace: Workspace) -> Job | None:
    """Return the installation that is under way, or that failed a short while ago."""
    current = _jobs().current(workspace.folder)
    return current if current and current.result is None else None


def link_model(data_root: Path, to: Path) -> None:
    """Let a scratch data folder use the model, if it is installed.

    Removing it there removes only the link.
    """
    folder, link = model.folder_in(data_root), model.folder_in(to)
    if model.is_installed(folder):
        with suppress(OSError):  # Windows may not allow links.
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(folder, target_is_directory=True)


def remove_model(data_root: Path) -> bool:
    """Remove the model, and every home's vectors, since nothing would keep them up to date."""
    removed = install.remove(data_root)
    for folder in data_root.glob("*/"):
        if vectors.path(folder).exists():
            vectors.discard(folder)
    return removed


def _add_files(batch: Sequence[texts.Text], workspace: Workspace, stored: vectors.VectorIndex) -> bool:
    for text in batch:
        if not stored.holds(text.kind, text.key):
            stored.add(text.kind, text.key, embedder_of(workspace).embed(text.passages()))
    return True


def _add_messages(keys: Sequence[str], workspace: Workspace, stored: vectors.VectorIndex) -> bool:
    """Embed the messages. Return False if all have changed and the search index has yet to notice."""
    try:
        # Whoever deletes conversations holds this lock, and needs state.db closed by everyone else.
        with search_index.lock(workspace, wait=0.5):
            pending = texts.read_messages(workspace, keys)
    except search_index.Locked:
        return True
    for key, message in pending.items():
        if not stored.holds(texts.MESSAGE, key):
            stored.add(
                texts.MESSAGE,
                key,
                embedder_of(workspace).embed(texts.message_passages(message)),
                message.session_id,
            )
    return bool(pending)


def _mean(passages: Sequence[bytes]) -> list[float]:
    total = [sum(column) for column in zip(*map(vectors.unpack, passages), strict=True)]
    length = math.hypot(*total)
    return [value / length for value in total]


@cache
def _jobs() -> JobRunner:
    return JobRunner()
