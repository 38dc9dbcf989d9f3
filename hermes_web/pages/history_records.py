"""Our own records in a change, such as pins and links, said in words instead of as JSON."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from hermes_web.doctor import snapshot
from hermes_web.history.allowlist import USAGE_FILE, is_within
from hermes_web.inbox import pending_writes
from hermes_web.message import Message, msg, msg_n
from hermes_web.plugin import overflow
from hermes_web.plugin.rules import patterns_of
from hermes_web.providers import record
from hermes_web.stored import json_files
from hermes_web.text.fold import well_formed
from hermes_web.timeline.differences import FileDifference
from hermes_web.upkeep.graph import model
from hermes_web.upkeep.lessons.decisions import RECORDS as LESSONS
from hermes_web.upkeep.lessons.queries import STATES as LESSON_STATES
from hermes_web.upkeep.lessons.queries import State
from hermes_web.upkeep.tidy import dismissals
from memory import expiry, pins, shelf_settings, stores
from memory.providers import catalog
from sessions.platforms import platform_name

Fields = Mapping[str, Any]
_STATES = {
    ("pinned", True): msg("Pinned"),
    ("state", "stale"): msg("Stale"),
    ("state", "archived"): msg("Archived"),
}


class Line(NamedTuple):
    """One fact that a change adds or takes away."""

    label: Message
    text: Message | str
    adds: bool = True

    def taken_back(self) -> "Line":
        return self._replace(adds=not self.adds)


def record_lines(file: FileDifference) -> list[Line]:
    """Describe the change to a record. Other files and unreadable records give no lines: they show as is."""
    if file.path == USAGE_FILE:
        return _skill_states(file)
    for folder, (version, describe) in _RECORDS.items():
        if is_within(file.path, folder):
            with suppress(*json_files.MALFORMED):
                old, new = (
                    describe(json_files.decode(version, data)) if data else () for data in file.read()
                )
                return [*map(Line.taken_back, old), *new]
    return []


def _skill_states(file: FileDifference) -> list[Line]:
    """Describe the change to Hermes's usage file, which history keeps flat, with keys like `NAME.pinned`."""
    with suppress(*json_files.MALFORMED, RecursionError):
        old, new = (set(json.loads(data or b"{}").items()) for data in file.read())
        return [
            Line(_STATES[key.rpartition(".")[2], value], well_formed(key.rpartition(".")[0]), adds)
            for adds, changed in ((False, old - new), (True, new - old))
            for key, value in sorted(changed)
        ]
    return []


def _pin(fields: Fields) -> Iterator[Line]:
    label = msg("Pinned, and put back if it changes") if fields.get("put_back") is True else msg("Pinned")
    yield Line(label, well_formed(fields["text"]))
    for kind, text in patterns_of(fields):
        yield Line(msg("Refuses the command") if kind == "command" else msg("Refuses changes to"), text)


def _note(fields: Fields) -> Iterator[Line]:
    yield Line(msg("Note"), well_formed(fields["text"]))


def _shelf_setting(fields: Fields) -> Iterator[Line]:
    if "characters" in fields:
        yield Line(msg("Most characters added to a message"), f"{fields['characters']:,}")
        return
    parts = (stores.file_name(fields["path"]), fields.get("folder"))
    text: Message | str = well_formed(" · ".join(filter(None, parts)))
    if platform := fields.get("platform"):
        text = Message("%(text)s · %(name)s", {"text": text, "name": platform_name(well_formed(platform))})
    yield Line(shelf_settings.LABELS[fields["recall"]], text)


def _overflow_switch(fields: Fields) -> Iterator[Line]:
    yield Line(msg("Overflow"), msg("On") if fields["on"] is True else msg("Off"))


def _expiry(fields: Fields) -> Iterator[Line]:
    yield Line(msg("Holds until"), well_formed(str(fields["until"])))


def _dismissal(_: Fields) -> Iterator[Line]:
    yield Line(msg("Dismissed"), msg("A suggestion for tidying"))


def _lesson(fields: Fields) -> Iterator[Line]:
    state: State = "dismissed" if fields["dismissed"] else "watching" if fields["fix"] else "open"
    size = msg_n("A lesson of %(count)s message", "A lesson of %(count)s messages", len(fields["members"]))
    yield Line(LESSON_STATES[state], size)


def _decision(fields: Fields) -> Iterator[Line]:
    label = msg("Approved") if fields["decision"] == "approve" else msg("Rejected")
    yield Line(label, msg("A change that the agent proposed"))


def _statement(fields: Fields) -> Iterator[Line]:
    source = _name(fields["source"])
    if "target" not in fields:
        yield Line(model.NODE_TYPES[fields["type"]], source)
        return
    link = msg(
        "“%(source)s” · %(relation)s: “%(target)s”",
        source=source,
        relation=model.LINK_TYPES[fields["type"]][0],
        target=_name(fields["target"]),
    )
    yield Line(msg("Not linked") if fields.get("holds") is False else msg("Linked"), link)


def _name(anchor: Fields) -> str:
    return well_formed(anchor.get("text") or anchor.get("name") or anchor["id"])


def _provider_write(fields: Fields) -> Iterator[Line]:
    name = catalog.KINDS[fields["provider"]].title
    for item in fields["deleted"]:
        yield Line(msg("Deleted from %(name)s", name=name), well_formed(item["text"]), adds=False)
    for item in fields["added"]:
        yield Line(msg("Added to %(name)s", name=name), well_formed(item["text"]))


_RECORDS: dict[str, tuple[int, Callable[[Fields], Iterator[Line]]]] = {
    pins.FOLDER: (pins.FORMAT, _pin),
    shelf_settings.RECORDS.folder: (shelf_settings.RECORDS.version, _shelf_setting),
    overflow.SWITCH: (overflow.FORMAT, _overflow_switch),
    snapshot.NOTES.folder: (snapshot.NOTES.version, _note),
    expiry.RECORDS.folder: (expiry.RECORDS.version, _expiry),
    dismissals.DISMISSALS.folder: (dismissals.DISMISSALS.version, _dismissal),
    pending_writes.DECISIONS.folder: (pending_writes.DECISIONS.version, _decision),
    model.STATEMENTS.folder: (model.STATEMENTS.version, _statement),
    LESSONS.folder: (LESSONS.version, _lesson),
    record.FOLDER: (record.FORMAT, _provider_write),
}
