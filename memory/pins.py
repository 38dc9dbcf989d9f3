"""Pins: entries whose wording the user protects. Each is a file, which the Hermes plugin reads too.

A pin follows the user's own edits, moves and undos in the same change as its entry. When anything else
changes the entry the pin is broken, and the guard puts the text back if the user chose that.
"""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from hermes_web.errors import Busy, NotFound, Refusal
from hermes_web.history import lineage
from hermes_web.history.allowlist import OWN_FOLDER, is_within
from hermes_web.history.ledger import Ledger
from hermes_web.history.lineage import EntriesById, EntryEvent, Place
from hermes_web.history.log import Filter
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import msg
from hermes_web.plugin.rules import Pattern, patterns_of
from hermes_web.records import RecordFolder
from hermes_web.saving import save
from hermes_web.stored import json_files
from hermes_web.text.merge import Referee, interleave
from hermes_web.workspace import Workspace
from memory import service, stores
from memory.format import decode, encode, not_utf8
from memory.queries import entry_id, match
from memory.stores import Store

FORMAT = 1
FOLDER = f"{OWN_FOLDER}/pins"
MAX_PUT_BACKS_PER_DAY = 3
"""An agent that insists must not be fought for ever. After this many, the pin waits in the inbox."""
_RECORDS = RecordFolder(FOLDER, FORMAT)
_PATH = re.compile(rf"{FOLDER}/([0-9a-f]{{1,64}})\.json")


@dataclass(frozen=True)
class Pin:
    lineage: str
    path: str
    text: str
    put_back: bool = False
    """Whether the entry returns by itself when something else changes it."""
    stored_as: str = field(default="", compare=False)
    """The id that names the pin's file, where that is not the lineage that history gives the entry."""
    patterns: tuple[Pattern, ...] = ()
    """The calls that break the rule. See `memory.rules`."""

    @property
    def file_id(self) -> str:
        return self.stored_as or self.lineage

    @property
    def file(self) -> str:
        return _RECORDS.path(self.file_id)

    def texts(self, kind: str) -> list[str]:
        """Return the patterns of one kind, `command` or `path`."""
        return [pattern.text for pattern in self.patterns if pattern.kind == kind]

    @property
    def entry_id(self) -> str:
        return entry_id(self.path, self.text)

    def encode(self) -> bytes:
        fields = {"path": self.path, "text": self.text, "put_back": self.put_back}
        patterns = {f"{kind}s": self.texts(kind) for kind, _ in self.patterns}
        return _RECORDS.encode({"lineage": self.file_id, **fields, **patterns})


def parse(path: str, data: bytes | None) -> Pin | None:
    """Return the pin stored at this path, or None if it is no pin's file that this release can read."""
    named = _PATH.fullmatch(path)
    with suppress(*json_files.MALFORMED):
        stored = _RECORDS.decode(data)
        if named and stores.holds_entries(stored["path"]):
            pin = Pin(named[1], stored["path"], stored["text"], stored.get("put_back") is True)
            if decode(pin.text.encode()) == [pin.text]:
                return replace(pin, patterns=patterns_of(stored))
    return None


def read_all(workspace: Workspace) -> list[Pin]:
    """Return every pin, whether it holds or is broken."""
    return [with_lineage(workspace, pin) for pin in _RECORDS.read_all(workspace, parse)]


def with_lineage(workspace: Workspace, pin: Pin) -> Pin:
    """Return the pin under the lineage of the entry that has, or had, its text."""
    with suppress(Refusal):  # Pins can be listed while the history is damaged.
        return replace(pin, lineage=workspace.log.lineage_with(pin.text, pin.lineage), stored_as=pin.lineage)
    return pin


def by_entry_id(workspace: Workspace) -> dict[str, Pin]:
    """Return the pins, keyed by the ids that `queries.Entry` has."""
    return {pin.entry_id: pin for pin in read_all(workspace)}


def broken(workspace: Workspace) -> list[Pin]:
    """Return the pins whose text is no longer an entry of their file, as last recorded."""
    pins = read_all(workspace)
    texts = {path: set(workspace.log.entries(path).values()) for path in {pin.path for pin in pins}}
    return [pin for pin in pins if pin.text not in texts[pin.path]]


def successor(workspace: Workspace, pin: Pin) -> Place | None:
    """Return the file and text that the pinned entry has now, or None if it is gone."""
    event = workspace.log.last_event(pin.lineage)
    return event.after if event else None


def pin_entry(workspace: Workspace, store: Store, wanted: str, *, put_back: bool = False) -> Plan:
    """Plan to pin an entry.

    Pinning it again changes `put_back`, and mends a broken pin with the entry's present text.
    """
    return save_pin(workspace, replace(pin_for(workspace, store, wanted), put_back=put_back))


def pin_for(workspace: Workspace, store: Store, wanted: str) -> Pin:
    """Return the pin that the entry has, with its present text, or the one that pinning it would make."""
    workspace.ledger.catch_up(["memory"])
    service.read_for_edit(workspace, store)  # Refuses a file that cannot be read.
    lineages = {text: key for key, text in workspace.log.entries(store.path).items()}
    text = match(store, list(lineages), wanted)
    pin, present = Pin(lineages[text], store.path, text), read_all(workspace)
    same = [p for p in present if p.entry_id == pin.entry_id] or [
        p for p in present if p.lineage == pin.lineage
    ]
    if same:
        return replace(same[0], lineage=pin.lineage, path=pin.path, text=text)
    if any(other.file == pin.file for other in present):
        pin = replace(pin, stored_as=secrets.token_hex(6))
    return pin


def unpin_entry(workspace: Workspace, store: Store, wanted: str) -> Plan:
    """Plan to unpin an entry. `wanted` is matched against the pinned texts, so a broken pin is found too."""
    pins = {pin.text: pin for pin in read_all(workspace) if pin.path == store.path}
    try:
        return drop(workspace, pins[match(store, list(pins), wanted)])
    except NotFound:
        raise NotFound(
            msg("No pinned entry of %(file)s matches. Look at the pins again.", file=store.file_name)
        ) from None


def save_pin(workspace: Workspace, pin: Pin) -> Plan:
    return Plan([Edit(pin.file, workspace.ledger.read(pin.file), pin.encode())], "pin")


def drop(workspace: Workspace, pin: Pin) -> Plan:
    """Plan to delete the pin's file."""
    return Plan([Edit(pin.file, workspace.ledger.read(pin.file), None)], "unpin")


def accept(workspace: Workspace, pin: Pin) -> Plan:
    """Plan to move a broken pin to what its entry has become, or to drop it if the entry is gone."""
    now = successor(workspace, pin)
    return save_pin(workspace, replace(pin, path=now.path, text=now.text)) if now else drop(workspace, pin)


def put_back(workspace: Workspace, pin: Pin) -> Plan:
    """Plan to restore the pinned text, in place of its successor or else at its old position."""
    ledger, now = workspace.ledger, successor(workspace, pin)
    base, entries = _read_entries(ledger, pin.path)
    if pin.text in entries:
        return Plan(action="put-back")
    is_pinned_too = now is not None and entry_id(*now) in by_entry_id(workspace)
    if now and now.path == pin.path and now.text in entries and not is_pinned_too:
        data = encode([pin.text if text == now.text else text for text in entries])
        return Plan([Edit(pin.path, base, data)], "put-back", rewordings={pin.text: now.text})
    edits = [Edit(pin.path, base, encode(_with_pin_reinserted(workspace, pin, entries)))]
    if now and now.path != pin.path and not is_pinned_too:
        other, texts = _read_entries(ledger, now.path)
        edits.append(Edit(now.path, other, encode([text for text in texts if text != now.text])))
    return Plan(edits, "put-back")


def _read_entries(ledger: Ledger, path: str) -> tuple[bytes | None, list[str]]:
    base = ledger.read(path)
    if (entries := decode(base)) is None:
        raise not_utf8(path)
    return base, entries


def _with_pin_reinserted(workspace: Workspace, pin: Pin, entries: list[str]) -> list[str]:
    last = workspace.log.latest(Filter(lineage=pin.lineage))
    earlier = workspace.log.entries(pin.path, last.seq - 1) if last else {}
    order = [pin.text if key == pin.lineage else text for key, text in earlier.items()]
    return [t for t in interleave(entries, [*dict.fromkeys([*order, pin.text])]) if t in (*entries, pin.text)]


def follow_plan(workspace: Workspace, plan: Plan) -> Plan:
    """Return the user's plan with the edits added that keep pins on their entries."""
    if not any(stores.holds_entries(edit.path) for edit in plan.edits):
        return plan
    edits = list(plan.edits)
    undone = workspace.log.get(plan.target) if plan.action == "revert" and plan.target else None
    if undone and undone.actor == "you":
        # Worked out afresh, these cannot conflict with what happened to a pin since.
        edits = [edit for edit in edits if not is_within(edit.path, FOLDER)]
    gone = [
        with_lineage(workspace, pin)
        for file in (undone.files if undone else ())
        if not file.after and (pin := parse(file.path, workspace.log.read(file.before)))
    ]
    present = read_all(workspace)
    if present or gone:
        events, taken = _planned_events(workspace, plan), {edit.path for edit in edits}
        returning = {event.lineage: event.after for event in events if event.after and not event.before}
        following = [
            *_following_edits(workspace, present, events, plan),
            *(_move_pin(workspace, pin, returning[pin.lineage]) for pin in gone if pin.lineage in returning),
        ]
        edits += {edit.path: edit for edit in following if edit.path not in taken}.values()
    return replace(plan, edits=edits)


def _following_edits(
    workspace: Workspace, present: Sequence[Pin], events: Sequence[EntryEvent], plan: Plan
) -> Iterator[Edit]:
    by_place = {event.before: event for event in events}
    by_lineage = {event.lineage: event for event in events if event.before}
    for pin in present:
        event = by_place.get(Place(pin.path, pin.text))
        # A broken pin follows only a deliberate edit: an undo may stop short of the pinned text.
        if not event and plan.action == "edit":
            event = by_lineage.get(pin.lineage)
        if event:
            yield _move_pin(workspace, pin, event.after)


def _move_pin(workspace: Workspace, pin: Pin, place: Place | None) -> Edit:
    data = replace(pin, path=place.path, text=place.text).encode() if place else None
    return Edit(pin.file, workspace.ledger.read(pin.file), data)


def _planned_events(workspace: Workspace, plan: Plan) -> list[EntryEvent]:
    """Return what the plan will do to entries, once it is merged with the files as they are."""
    ledger = workspace.ledger
    old: dict[str, EntriesById] = {}
    new: dict[str, list[str]] = {}
    for edit in (edit for edit in plan.edits if stores.holds_entries(edit.path)):
        now, referee = ledger.read(edit.path), Referee(edit.path, plan.choices, [])
        after = decode(ledger.formats.merge(edit.base, edit.data, now, referee, plan.rewordings))
        if after is not None:
            old[edit.path], new[edit.path] = ledger.log.entries(edit.path), after
    ids = lineage.assign(old, new, plan.rewordings, ledger.log.lineages_of)
    return list(lineage.events(old, {path: dict(zip(ids[path], new[path], strict=True)) for path in new}))


def put_back_all(workspace: Workspace) -> list[str]:
    """Restore each broken pin that asks for it, and return the ids of the changes.

    A pin that cannot go back stays broken, and the inbox says why.
    """
    made = []
    for pin in broken(workspace):
        if pin.put_back and is_made_by_user(workspace, pin) and not has_given_up(workspace, pin):
            try:
                made.append(save(workspace, put_back(workspace, pin), actor="guard").change_id)
            except Busy:
                raise  # That passes, so the guard must look again although nothing has changed.
            except Refusal:
                continue
    return [change_id for change_id in made if change_id]


def has_given_up(workspace: Workspace, pin: Pin) -> bool:
    """Return whether the guard has put this pin back as often as it may in one day."""
    since = datetime.now().astimezone() - timedelta(days=1)
    recent = workspace.log.changes(
        Filter(actors=["guard"], lineage=pin.lineage, since=since), MAX_PUT_BACKS_PER_DAY
    )
    return len(recent) == MAX_PUT_BACKS_PER_DAY


def is_made_by_user(workspace: Workspace, pin: Pin) -> bool:
    """Return whether the pin's file is as the user last wrote it.

    The agent can write files too, and must not get text into memory by making a pin of it.
    """
    last = workspace.log.latest(Filter(paths=[pin.file]))
    recorded = parse(pin.file, workspace.log.read(workspace.log.version(pin.file)))
    is_unchanged = recorded is not None and recorded.encode() == pin.encode()
    return last is not None and last.actor in ("you", "sync", "baseline") and is_unchanged
