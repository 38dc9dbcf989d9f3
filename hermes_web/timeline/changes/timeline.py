"""Choosing changes, and the entries in them, from what a user types."""

from hermes_web.errors import Ambiguous, Invalid, NotFound
from hermes_web.history.lineage import EntryEvent
from hermes_web.history.log import Change, Filter
from hermes_web.message import msg
from hermes_web.text import inputs, secrets
from hermes_web.text.encoding import unix_newlines
from hermes_web.timeline.changes import summary
from hermes_web.workspace import Workspace
from memory import stores
from memory.queries import entry_id

DEFAULT_LIMIT = 50


def build_filter(
    workspace: Workspace, path: str = "", actor: str = "", since: str = "", until: str = ""
) -> Filter:
    if actor and actor not in summary.ACTORS:
        names = ", ".join(summary.ACTORS)
        raise Invalid(msg("There is no actor “%(name)s”. Choose one of: %(names)s.", name=actor, names=names))
    return Filter(
        paths=[resolve_path(workspace, path)] if path else (),
        actors=[actor] if actor else (),
        since=inputs.parse_time(since) if since else None,
        until=inputs.parse_time(until, end_of_day=True) if until else None,
    )


def resolve_path(workspace: Workspace, typed: str) -> str:
    """Relative to the home. A bare MEMORY.md means the one that Hermes loads, and ./MEMORY.md the other."""
    short = {stores.file_name(path): path for path in stores.LIMIT_KEYS}
    path = typed.replace("\\", "/").removeprefix(f"{workspace.home.path.as_posix()}/")
    return short.get(typed) or path.removeprefix("./").rstrip("/")


def as_json(changes: list[Change]) -> dict[str, object]:
    return {"changes": [summary.as_json(change) for change in changes]}


def find_event(change: Change, wanted: str) -> EntryEvent:
    """By lineage, by entry id, or by words from the text before or after."""
    wanted = unix_newlines(wanted).strip()
    places = [(event, place) for event in change.events for place in (event.before, event.after) if place]
    by_id = [event for event, place in places if wanted in (event.lineage, entry_id(place.path, place.text))]
    found = list(
        dict.fromkeys(by_id or [event for event, place in places if wanted and wanted in place.text])
    )
    if not found:
        raise NotFound(msg("No entry in that change matches. Look at the change for its entries."))
    if len(found) > 1:
        raise Ambiguous(
            msg("Several entries in that change match. Give more of the text, or the id."),
            matches=[
                {"id": entry_id(*event.place), "text": secrets.mask(event.place.text)} for event in found
            ],
        )
    return found[0]
