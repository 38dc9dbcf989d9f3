"""Bringing the vectors up to date, in short steps: entries, then skills, then messages from the newest."""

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

_STEP = 8
"""Texts in one transaction. A delete or a forget waits for no more than these."""
_ROUND = 256
"""Texts of one kind before we look again for newer ones."""
_PAUSE = 0.01


@dataclass(frozen=True)
class Status:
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


def embedder_of(workspace: Workspace) -> Embedder:
    return embedder.shared(workspace.folder.parent)


def model_problem(workspace: Workspace) -> Refusal | None:
    return model.why_unavailable(model.folder_in(workspace.folder.parent))


def status(workspace: Workspace) -> Status:
    if missing := model_problem(workspace):
        return Status(missing)
    with suppress(Refusal), vectors.reading(workspace.folder) as held:  # A search says why not.
        return Status(None, *held.counts())
    return Status(None)


def update_steps(workspace: Workspace, *, messages: bool = True) -> Generator[bool, None, None]:
    """Yields after each step whether it calls for another round. With nothing to add, no model runs."""
    if model_problem(workspace):
        return
    with vectors.writing(workspace.folder) as held:
        began = held.identity()
    known = {(text.kind, text.key): text for text in chain(texts.entries(workspace), texts.skills(workspace))}
    with vectors.writing(workspace.folder) as held:
        files = [
            known[kind, key]
            for kind in (texts.ENTRY, texts.PURPOSE, texts.STEPS)
            for key in held.expect(kind, (k for of, k in known if of == kind), is_all=True, limit=_ROUND)
        ]
        said = texts.pending_messages(workspace, held, _ROUND) if messages else []
    steps = [partial(_add_files, files[at : at + _STEP]) for at in range(0, len(files), _STEP)]
    steps += [partial(_add_messages, said[at : at + _STEP]) for at in range(0, len(said), _STEP)]
    for step in steps:
        with vectors.writing(workspace.folder) as held:
            # A forget replaces the file, and what was read before it must not reach the new one.
            is_replaced = held.identity() != began
            has_more = is_replaced or step(workspace, held)
        yield has_more
        if is_replaced:
            return
        time.sleep(_PAUSE)  # The lock keeps no queue.


def update_all(workspace: Workspace, progress: Callable[[Status], None], *, messages: bool = True) -> None:
    """The search index should be complete first. The work is shared with a running server."""
    again = True
    while again:
        again = False
        for has_more in update_steps(workspace, messages=messages):
            again |= has_more
            progress(status(workspace))


def update_briefly(workspace: Workspace, seconds: float = 2.0, *, messages: bool = True) -> None:
    """Enough for anything but the first build. What goes wrong is left for the search to report."""
    deadline = time.monotonic() + seconds
    with suppress(Refusal):
        if messages and not model_problem(workspace) and workspace.home.state_db.exists():
            indexer.update_briefly(workspace, wait=0)
    with suppress(Refusal), closing(update_steps(workspace, messages=messages)) as steps:
        any(time.monotonic() > deadline for _ in steps)


def _add_files(batch: Sequence[texts.Text], workspace: Workspace, held: vectors.VectorIndex) -> bool:
    for text in batch:
        if not held.holds(text.kind, text.key):
            held.add(text.kind, text.key, embedder_of(workspace).embed(text.passages()))
    return True


def _add_messages(keys: Sequence[str], workspace: Workspace, held: vectors.VectorIndex) -> bool:
    """False if all of them have changed, and the search index has yet to notice."""
    try:
        # Whoever deletes conversations holds this lock, and needs state.db closed by everyone else.
        with search_index.lock(workspace, wait=0.5):
            said = texts.read_messages(workspace, keys)
    except search_index.Locked:
        return True
    for key, message in said.items():
        if not held.holds(texts.MESSAGE, key):
            held.add(
                texts.MESSAGE,
                key,
                embedder_of(workspace).embed(texts.message_passages(message)),
                message.session_id,
            )
    return bool(said)


_INTERVAL = 2.0
_IDLE_INTERVAL = 300.0
"""For what history does not record, such as external skills."""
_REST = 10
"""Looking for work takes longer in a large home, so it is followed by this many times as much rest."""


class VectorBuilder(PeriodicWorker):
    after_refusal = 60.0

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._seen: object = None
        self._look_at = 0.0

    def step(self) -> float:
        began, state = time.monotonic(), self._state()
        if state is None or (state == self._seen and began < self._look_at):
            return _INTERVAL
        if self._work():
            self._seen = None
            return 0
        self._seen, self._look_at = state, began + _IDLE_INTERVAL
        return max(_INTERVAL, _REST * (time.monotonic() - began))

    def _state(self) -> object:
        """None while there is no model."""
        workspace, indexed = self._workspace, None
        if not model.is_installed(model.folder_in(workspace.folder.parent)):
            return None
        with suppress(search_index.Damaged), search_index.reading(workspace) as index:
            indexed = search_index.read_meta(index)
        return workspace.log.head(), indexed, vectors.path(workspace.folder).exists()

    def _work(self) -> bool:
        again = False
        with closing(update_steps(self._workspace)) as steps:
            for has_more in steps:
                again |= has_more
                if self.stopping.is_set():
                    break
        return again


def entry_vectors(workspace: Workspace, entries: Sequence[Entry]) -> list[list[float]]:
    """Each has length one. An entry gets the same vector whether or not one is stored yet."""
    with vectors.reading(workspace.folder) as held:
        stored = [held.of_text(texts.ENTRY, entry.id) for entry in entries]
    embed = embedder_of(workspace).embed
    return [
        _mean(found or embed(texts.entry_passages(entry) or [""]))
        for entry, found in zip(entries, stored, strict=True)
    ]


def _mean(passages: Sequence[bytes]) -> list[float]:
    total = [sum(column) for column in zip(*map(vectors.unpack, passages), strict=True)]
    length = math.hypot(*total)
    return [value / length for value in total]


def start_install(workspace: Workspace, source: str) -> None:
    def work(_: ExitStack, progress: Progress) -> bool:
        return install.install(workspace.folder.parent, source, progress)

    _jobs().start(workspace.folder, work)


def install_job(workspace: Workspace) -> Job | None:
    """The installation that is under way, or that failed a short while ago."""
    current = _jobs().current(workspace.folder)
    return current if current and current.result is None else None


def link_model(data_root: Path, to: Path) -> None:
    """Lets a scratch data folder use the model, if it is there. Removing it then removes only the link."""
    folder, link = model.folder_in(data_root), model.folder_in(to)
    if model.is_installed(folder):
        with suppress(OSError):  # Windows may not allow links.
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(folder, target_is_directory=True)


def remove_model(data_root: Path) -> bool:
    """Every home's vectors go too, since nothing would keep them in step any more."""
    removed = install.remove(data_root)
    for folder in data_root.glob("*/"):
        if vectors.path(folder).exists():
            vectors.discard(folder)
    return removed


@cache
def _jobs() -> JobRunner:
    return JobRunner()
