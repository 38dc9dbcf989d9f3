"""Showing a rule before it is enforced: the past calls that it would have refused, and its inbox item."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path

from hermes_web import confirmation
from hermes_web.errors import NotFound
from hermes_web.history.log import Filter
from hermes_web.inbox_items import Action, Decision, Item, Review, Risk, Source
from hermes_web.message import Message, msg
from hermes_web.plugin.rules import TOOLS, Pattern, first_match
from hermes_web.text.query import masked_part
from hermes_web.workspace import Workspace
from memory import pins, rules, stores
from memory.pins import Pin
from sessions import messages, state_db

MAX_MESSAGES = 3000
_SHOWN, _SHOWN_CHARS = 20, 200
_WAITING = Risk("rule", 70, msg("Not enforced"), msg("Until you decide, these patterns refuse nothing here."))


@dataclass(frozen=True)
class PastCall:
    session_id: str
    message_id: int
    time: datetime
    tool: str
    text: str
    pattern: str


@dataclass
class Preview:
    looked_at: int = 0
    matched: int = 0
    calls: list[PastCall] = field(default_factory=list)
    """The latest of those that matched."""

    @property
    def summary(self) -> Message:
        return msg(
            "It would have refused %(matched)s of the agent's latest %(total)s commands and file writes.",
            matched=f"{self.matched:,}",
            total=f"{self.looked_at:,}",
        )

    def as_json(self) -> dict[str, object]:
        calls = [vars(call) | {"time": call.time.isoformat()} for call in self.calls]
        return {"looked_at": self.looked_at, "matched": self.matched, "calls": calls}


def preview(workspace: Workspace, patterns: Sequence[Pattern]) -> Preview:
    """Try the patterns on the latest calls, with the plugin's own matcher."""
    found = Preview()
    with suppress(state_db.NoDatabase), state_db.connect(workspace.home) as db:
        sql = "SELECT id FROM messages WHERE tool_calls NOTNULL ORDER BY id DESC LIMIT ?"
        folders = dict(db.rows(f"SELECT id, {db.select('sessions', {'cwd': repr('')})} FROM sessions"))
        for message in messages.read(db, [row[0] for row in db.rows(sql, MAX_MESSAGES)]):
            folder = Path(str(cwd)) if (cwd := folders.get(message.session_id)) else None
            for call in (c for c in message.calls if c.name in TOOLS and isinstance(c.arguments, dict)):
                found.looked_at += 1
                match = first_match(patterns, call.name, call.arguments, folder)
                found.matched += bool(match)
                if match and len(found.calls) < _SHOWN:
                    whole = str(call.arguments.get("command") or call.arguments.get("path") or call.text)
                    text = masked_part(whole, 0, _SHOWN_CHARS)
                    found.calls.append(
                        PastCall(message.session_id, message.id, message.time, call.name, text, match.text)
                    )
    return found


def _waiting(workspace: Workspace) -> dict[str, tuple[Pin, list[Pattern]]]:
    """The id names the patterns, so that a decision never covers one that arrived after it was shown."""
    found = ((pin, rules.unapproved(workspace, pin)) for pin in pins.read_all(workspace))
    return {
        f"rule-{confirmation.fingerprint([pin.file, *map(list, new)])[:12]}": (pin, new)
        for pin, new in found
        if new
    }


def _rule_item(workspace: Workspace, item_id: str) -> Item:
    if not (found := _waiting(workspace).get(item_id)):
        raise NotFound(msg("That was settled meanwhile. Look at the inbox again."))
    pin, new = found
    arrival = workspace.log.latest(Filter(paths=[pin.file]))
    kept = [pattern for pattern in pin.patterns if pattern not in new]
    enforce = Decision(
        finish=partial(rules.approve, workspace, pin, new), unchanged=msg("The rule is approved here.")
    )
    store = next((store for store in stores.all_stores(workspace.home) if store.path == pin.path), None)
    return Item(
        item_id,
        "rule",
        msg("A rule from elsewhere would refuse: %(patterns)s", patterns=", ".join(p.text for p in new)),
        arrival.time if arrival else datetime.now().astimezone(),
        {
            "approve": Action(msg("Enforce it here"), lambda: enforce),
            "reject": Action(
                msg("Remove these patterns"), lambda: Decision(rules.set_patterns(workspace, pin, kept))
            ),
        },
        lambda: Review(risks=[_WAITING]),
        msg("The rule: “%(text)s” Removing its patterns reaches your other machines too.", text=pin.text),
        page=("rules:edit", [store.name, pin.entry_id]) if store else None,
    )


WAITING_RULES = Source(lambda workspace: list(_waiting(workspace)), _rule_item)
