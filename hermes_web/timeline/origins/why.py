"""Why memory holds an entry: who wrote it, in answer to what, and all that happened to it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from hermes_web.errors import NotFound, Refusal
from hermes_web.history.facts import Origin
from hermes_web.history.log import Change, Filter, Written
from hermes_web.message import msg
from hermes_web.text import secrets
from hermes_web.timeline.changes import summary
from hermes_web.timeline.origins import past, sources
from hermes_web.timeline.origins.past import Step
from hermes_web.timeline.origins.sources import Source
from hermes_web.workspace import Workspace
from memory import queries, service
from memory.stores import Store

EVIDENCE = {
    "certain": msg("Seen as it was written."),
    "high": msg("A tool call wrote exactly this at that time."),
    "medium": msg("A tool call wrote this at that time, but the stored call is not an exact match."),
    "none": msg("No stored tool call wrote this. It may be an edit by hand, or a background review."),
}


@dataclass(frozen=True)
class Why:
    path: str
    text: str
    written: Written | None
    source: Source
    changes: Sequence[tuple[Change, Origin]]
    earlier: Sequence[Step]
    """Reconstructed. Both are newest first."""

    def as_json(self, *, reveal: bool = False) -> dict[str, object]:
        by, source = self.source.origin, self.source
        return {
            "id": queries.entry_id(self.path, self.text),
            "actor": by.actor,
            "confidence": by.confidence,
            "time": self.written.time.isoformat() if self.written else None,
            "session_id": by.session_id,
            "session_deleted": source.deleted,
            "message_id": source.message_id,
            "call_id": by.call_id,
            "request": (source.request if reveal else secrets.mask(source.request)) or None,
            "after_web": by.after_web,
            "changes": [
                {**summary.as_json(change), "actor": by.actor, "session_id": by.session_id}
                for change, by in self.changes
            ],
            "reconstructed": [step_as_json(step, reveal=reveal) for step in self.earlier],
        }


def explain(workspace: Workspace, store: Store, wanted: str) -> Why:
    log = workspace.log
    store, text = _find(workspace, store, wanted)
    lineage = next((key for key, entry in log.entries(store.path).items() if entry == text), None)
    if not lineage:  # Recording is failing.
        return Why(store.path, text, None, Source(Origin("outside", "none")), [], [])
    earlier = before_recording(workspace, lineage)
    written = log.last_written(lineage)
    changes = [(change, log.origin(change.id, lineage)) for change in log.changes(Filter(lineage=lineage))]
    change_id, part = (written.change_id, written.part) if written else (changes[0][0].id, lineage)
    source = sources.source(workspace, change_id, part)
    return Why(store.path, text, written, source, changes, earlier)


def _find(workspace: Workspace, store: Store, wanted: str) -> tuple[Store, str]:
    """Look in `store`, and then in the other files: whoever asks why seldom knows which one holds it."""
    try:
        return store, queries.match(store, service.read_for_edit(workspace, store)[1], wanted)
    except NotFound:
        for file in queries.read_all(workspace):
            with suppress(NotFound):
                return file.store, queries.match(file.store, [entry.text for entry in file.entries], wanted)
        raise


def before_recording(workspace: Workspace, lineage: str) -> list[Step]:
    """The reconstructed steps that led to the entry as it was first recorded."""
    first = workspace.log.first_event(lineage)
    with suppress(Refusal):
        return past.rebuild(workspace).leading_to(*first.place) if first else []
    return []


def step_as_json(step: Step, *, reveal: bool = False) -> dict[str, object]:
    before, after = (text if reveal or not text else secrets.mask(text) for text in (step.before, step.after))
    return {
        "time": step.time.isoformat(),
        "kind": step.kind,
        "path": step.path,
        "before": before,
        "after": after,
        "session_id": step.session_id,
        "message_id": step.message_id,
    }
