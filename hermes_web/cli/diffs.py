"""Differences as terminal lines and as JSON."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from hermes_web.cli.language import labelled, tr, translate
from hermes_web.cli.output import masked, styled
from hermes_web.history.lineage import Place
from hermes_web.message import Translate, msg
from hermes_web.text import diff

if TYPE_CHECKING:  # Slow to load, and every command imports this module.
    from hermes_web.timeline.differences import Differences, FileDifference

_STYLES = {"same": (" ", None), "removed": ("-", "red"), "added": ("+", "green")}
_SIDES = ("removed", "added")
ENTRY_EVENTS = {
    "added": msg("entry added"),
    "removed": msg("entry removed"),
    "replaced": msg("entry replaced"),
    "moved": msg("entry moved"),
    "appeared": msg("entry appeared"),
    "vanished": msg("entry vanished"),
}
FILE_EVENTS = {"added": msg("added"), "removed": msg("removed"), "changed": msg("changed")}


def as_lines(found: Differences, *, reveal: bool = False) -> Iterator[str]:
    """Yield the changed entries, moves and files as coloured lines."""
    if found.versions:
        yield from (
            coloured(kind, translate(name)) for kind, name in zip(_SIDES, found.versions, strict=True)
        )
    for event in found.entries:
        heading = event.place.path if found.versions else labelled(event.place.path, ENTRY_EVENTS[event.kind])
        yield styled(heading, bold=True)
        for place, kind in zip((event.before, event.after), _SIDES, strict=True):
            if place:
                yield coloured(kind, masked(place.text, reveal=reveal))
    for move in found.moves:
        yield styled(tr("%(old)s moved to %(new)s", old=move.source, new=move.destination), bold=True)
    for file in found.files:
        name = file.location or file.path
        if file.job:
            name = tr("Scheduled job “%(name)s”", name=file.job.name)
        yield styled(labelled(name, FILE_EVENTS[file.status]), bold=True)
        rows = _field_rows(file, reveal) if file.fields else _changed_lines(file, reveal, translate)
        yield from (coloured(kind, text) for kind, text in rows)


def as_json(found: Differences, *, reveal: bool = False) -> dict[str, object]:
    """Return the `entries`, `moves` and `files` keys of an answer."""

    def text(place: Place | None) -> str | None:
        return masked(place.text, reveal=reveal) if place else None

    def patch(file: FileDifference) -> str:
        return as_patch(_changed_lines(file, reveal))

    return {
        "entries": [
            {"kind": e.kind, "path": e.place.path, "before": text(e.before), "after": text(e.after)}
            for e in found.entries
        ],
        "moves": [move._asdict() for move in found.moves],
        "files": [
            {"path": file.path, "status": file.status, "diff": patch(file)}
            | ({"job": file.job.id} if file.job else {})
            for file in found.files
        ],
    }


def _field_rows(file: FileDifference, reveal: bool) -> Iterator[tuple[str, str]]:
    """Yield the kind and text of each line of a change to settings or to a scheduled job."""
    for label, *values in file.fields:
        for kind, value in zip(_SIDES, values, strict=True):
            if value:
                yield kind, labelled(label, masked(translate(value), reveal=reveal))


def _changed_lines(file: FileDifference, reveal: bool, say: Translate = str) -> Iterator[tuple[str, str]]:
    """Yield the kind and text of each line of a file's diff."""
    if file.executable is not None:
        yield "same", say(msg("(now executable)") if file.executable else msg("(no longer executable)"))
    if file.texts is None:
        yield "same", say(msg("(not text)"))
        return
    yield from text_rows(*file.texts, reveal=reveal)


def text_rows(old: str, new: str, *, reveal: bool) -> Iterator[tuple[str, str]]:
    """Yield the kind and text of each line of a diff. Whole texts are masked before they are cut."""
    for number, hunk in enumerate(diff.by_line(masked(old, reveal=reveal), masked(new, reveal=reveal))):
        if number:
            yield "same", "…"
        yield from ((line.kind, "".join(span.text for span in line.spans).rstrip("\r\n")) for line in hunk)


def as_patch(rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{_STYLES[kind][0]}{text}" for kind, text in rows)


def coloured(kind: str, text: str) -> str:
    sign, colour = _STYLES[kind]
    return styled(textwrap.indent(text, f"{sign} ", lambda _: True) or sign, fg=colour)
