"""Inbox items for the entries that overflow keeps out of recall until the user says whether they hold."""

from collections.abc import Sequence
from datetime import datetime

from hermes_web import inbox_items
from hermes_web.errors import NotFound
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.plan import Plan
from hermes_web.inbox_items import Action, Decision, Item, Review, Source
from hermes_web.message import msg
from hermes_web.setup import overflow
from hermes_web.setup.overflow import SHELF, UNDECIDED
from hermes_web.timeline.differences import Differences
from hermes_web.workspace import Workspace
from memory import service
from memory.format import decode
from memory.queries import entry_id

_PREFIX = "undecided-"
RECALL, LEAVE_OUT = msg("Recall it when relevant"), msg("Leave it out")
_NOTE = msg(
    "It may be out of date, or it waits for your approval, so the agent does not see it. "
    "If it holds, it goes to the overflow shelf."
)


def texts_by_id(workspace: Workspace) -> dict[str, str]:
    if not (workspace.home.path / UNDECIDED.path).is_file():
        return {}
    texts = decode(workspace.ledger.read(UNDECIDED.path)) or []
    return {_PREFIX + entry_id(UNDECIDED.path, text): text for text in reversed(texts)}


def settle(workspace: Workspace, texts: Sequence[str], *, recall: bool) -> Plan:
    """Plan to take the entries off the undecided shelf, and with `recall` onto the overflow shelf."""
    base, held = service.read_for_edit(workspace, UNDECIDED)
    edits = service.edits_to(UNDECIDED, base, [text for text in held if text not in texts])
    if recall:  # The copy is written first, so that a crash cannot lose the entry.
        base, shelved = service.read_for_edit(workspace, SHELF)
        moving = [text for text in held if text in texts and text not in shelved]
        copies = service.edits_to(SHELF, base, [*shelved, *moving])
        edits = [*copies, *edits, *overflow.recall_new_shelf(workspace)]
    return Plan(edits)


def _item(workspace: Workspace, item_id: str) -> Item:
    if (text := texts_by_id(workspace).get(item_id)) is None:
        raise NotFound(msg("That was settled meanwhile. Look at the inbox again."))
    lineages = (key for key, entry in workspace.log.entries(UNDECIDED.path).items() if entry == text)
    written = workspace.log.last_written(next(lineages, ""))
    found = Differences([EntryEvent("", None, Place(SHELF.path, text))], (), ())
    return Item(
        item_id,
        "undecided",
        msg("Should the agent still know this?"),
        written.time if written else datetime.now().astimezone(),
        {
            "keep": Action(RECALL, lambda: Decision(settle(workspace, [text], recall=True))),
            "reject": Action(LEAVE_OUT, lambda: Decision(settle(workspace, [text], recall=False))),
        },
        lambda: Review(found, inbox_items.text_risks(found)),
        _NOTE,
    )


UNDECIDED_ENTRIES = Source(lambda workspace: list(texts_by_id(workspace)), _item)
