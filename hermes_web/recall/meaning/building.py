"""Bringing the vectors up to date, in short steps: entries, then skills, then messages from the newest."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain

from hermes_web.errors import Refusal
from hermes_web.llm import vectors
from hermes_web.llm.embedding import embedder, model
from hermes_web.llm.embedding.embedder import Embedder
from hermes_web.recall.meaning import talk, texts
from hermes_web.workspace import Workspace
from sessions.index import refresh, store

_STEP = 8
"""Texts in one transaction. A delete or a forget waits for no more than these."""
_ROUND = 256
"""Texts of one kind before we look again for newer ones."""
_BREATH = 0.01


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


def lack(workspace: Workspace) -> Refusal | None:
    return model.why_unavailable(model.folder_in(workspace.folder.parent))


def status(workspace: Workspace) -> Status:
    if missing := lack(workspace):
        return Status(missing)
    with suppress(Refusal), vectors.reading(workspace.folder) as held:  # A search says why not.
        return Status(None, *held.counts())
    return Status(None)


def one_round(workspace: Workspace, *, messages: bool = True) -> Generator[bool, None, None]:
    """Yields after each step whether it calls for another round. With nothing to add, no model runs."""
    if lack(workspace):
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
        said = talk.waiting(workspace, held, _ROUND) if messages else []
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
        time.sleep(_BREATH)  # The lock keeps no queue.


def complete(workspace: Workspace, progress: Callable[[Status], None], *, messages: bool = True) -> None:
    """The search index should be complete first. The work is shared with a running server."""
    again = True
    while again:
        again = False
        for has_more in one_round(workspace, messages=messages):
            again |= has_more
            progress(status(workspace))


def briefly(workspace: Workspace, seconds: float = 2.0, *, messages: bool = True) -> None:
    """Enough for anything but the first build. What goes wrong is left for the search to report."""
    deadline = time.monotonic() + seconds
    with suppress(Refusal):
        if messages and not lack(workspace) and workspace.home.state_db.exists():
            refresh.briefly(workspace, wait=0)
    with suppress(Refusal), closing(one_round(workspace, messages=messages)) as steps:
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
        with store.lock(workspace, wait=0.5):
            said = talk.read(workspace, keys)
    except store.Locked:
        return True
    for key, message in said.items():
        if not held.holds(talk.MESSAGE, key):
            held.add(talk.MESSAGE, key, embedder_of(workspace).embed(talk.cut(message)), message.session_id)
    return bool(said)
