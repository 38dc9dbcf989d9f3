"""Replaying a pending write on a memory file, to the bytes that Hermes 0.19's own approval leaves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hermes_web.errors import Ambiguous, Invalid, NotFound, OverLimit, Refusal
from hermes_web.hermes import entries as hermes
from hermes_web.hermes import threats
from hermes_web.hermes.version import LATEST
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.plan import Edit, Plan
from hermes_web.inbox import risks
from hermes_web.inbox.item import Draft
from hermes_web.inbox.outcome import Outcome, malformed
from hermes_web.message import Message, msg, msg_n
from hermes_web.timeline.changes.differences import Differences
from hermes_web.workspace import Workspace
from memory import pins, stores
from memory import service as memory_service
from memory.format import has_delimiter_line, lone_delimiter
from memory.stores import Store

Payload = Mapping[str, Any]


@dataclass(frozen=True)
class _Step:
    action: str
    old_text: str
    content: str


def summarise(payload: Payload, who: Message) -> Message:
    file = stores.file_name(stores.USER if _target(payload) == "user" else stores.MEMORY)
    return msg("%(who)s wants to change %(what)s", who=who, what=file)


def outcome(workspace: Workspace, payload: Payload, edited: Mapping[str, str] = {}) -> Outcome:
    store, steps = stores.find(workspace.home, _target(payload)), _steps(payload, edited)
    try:
        base, old = memory_service.read_for_edit(workspace, store)
        new, rewordings = _replay(old, steps)
    except Refusal as refusal:
        sides = (side for step in steps for side in ((step.old_text, ""), ("", step.content)))
        asked = [_event(store, *side) for side in sides if any(side)]
        return Outcome(Differences(asked, (), ()), refusal)
    events = [
        *(_event(store, text, "") for text in old if text not in new and text not in rewordings.values()),
        *(_event(store, rewordings.get(text, ""), text) for text in new if text not in old),
    ]
    pinned = {Place(pin.path, pin.text) for pin in pins.read_all(workspace)}
    found = risks.of_sizes([(store.file_name, hermes.size(old), hermes.size(new))])
    found += [risks.PINNED] if any(event.before in pinned for event in events) else []
    action = payload.get("action")
    if action == "add" and new == old:
        return Outcome(Differences((), (), ()), Plan())
    plan = Plan([Edit(store.path, base, hermes.join(new).encode())], rewordings=rewordings)
    objections = _objections(store, action, steps, (base or b"").decode(), new)
    return Outcome(Differences(events, (), ()), next(objections, plan), found)


def drafts(workspace: Workspace, payload: Payload) -> list[Draft]:
    """If a step finds no single entry, the words that it looks for can be edited too."""
    is_lost = isinstance(outcome(workspace, payload).plan, NotFound | Ambiguous)
    found = []
    for number, step in enumerate(_steps(payload, {})):
        if is_lost and step.action != "add":
            found.append(Draft(f"old-{number}", msg("Words from the entry to change"), step.old_text))
        if step.action != "remove":
            found.append(Draft(f"new-{number}", msg("Text of the entry"), step.content))
    return found


def is_editable(payload: Payload) -> bool:
    return any(step.action != "remove" for step in _steps(payload, {}))


def _target(payload: Payload) -> str:
    return "user" if payload.get("target") == "user" else "memory"


def _steps(payload: Payload, edited: Mapping[str, str]) -> list[_Step]:
    calls = (payload.get("operations") or []) if payload.get("action") == "batch" else [payload]
    steps = []
    for number, call in enumerate(calls):
        step = _Step(*((call.get(key) or "").strip() for key in ("action", "old_text", "content")))
        if f"old-{number}" in edited:
            step = replace(step, old_text=memory_service.clean_text(edited[f"old-{number}"]))
        if f"new-{number}" in edited:
            step = replace(step, content=memory_service.clean_entry(edited[f"new-{number}"]))
        steps.append(replace(step, content="") if step.action == "remove" else step)
    return steps


def _replay(old: Sequence[str], steps: Sequence[_Step]) -> tuple[list[str], dict[str, str]]:
    """The entries afterwards, and for each new wording the entry that it replaces."""
    new, rewordings = list(old), dict[str, str]()
    for step in steps:
        if step.action == "add" and step.content:
            new += [] if step.content in new else [step.content]
        elif step.action == "replace" and step.old_text and step.content:
            text = _select(new, step.old_text)
            new[new.index(text)] = step.content
            rewordings[step.content] = rewordings.pop(text, text)
        elif step.action == "remove" and step.old_text:
            new.remove(_select(new, step.old_text))
        else:
            raise malformed()
    if not steps:
        raise malformed()
    return new, {now: was for now, was in rewordings.items() if now in new and now not in old and was in old}


def _select(entries: Sequence[str], words: str) -> str:
    found = {entry for entry in entries if words in entry}
    if not found:
        raise NotFound(msg("The text to replace is no longer there. Edit the change, or reject it."))
    if len(found) > 1:
        raise Ambiguous(msg("The text to replace occurs more than once. Edit the change, or reject it."))
    return found.pop()


def _objections(
    store: Store, action: object, steps: Sequence[_Step], before: str, new: Sequence[str]
) -> Iterator[Refusal]:
    limit = store.limit or 0
    for threat in (threat for step in steps for threat in threats.scan(step.content, LATEST)):
        yield Invalid(msg("Hermes refuses to save this text. %(reason)s", reason=threat.reason))
    if action != "add" and (hermes.has_drifted(before) or any(len(e) > limit for e in hermes.split(before))):
        yield Invalid(
            msg("Hermes refuses to rewrite %(file)s as it is now. Ask the doctor why.", file=store.file_name)
        )
    if any(has_delimiter_line(entry) for step in steps for entry in hermes.parse(step.content)):
        yield lone_delimiter()
    if action != "remove" and (excess := hermes.size(new) - limit) > 0:
        message = msg_n(
            "%(file)s would be %(count)s character over its limit of %(limit)s. "
            "Shorten the text, or free space first.",
            "%(file)s would be %(count)s characters over its limit of %(limit)s. "
            "Shorten the text, or free space first.",
            excess,
            file=store.file_name,
            limit=f"{limit:,}",
        )
        yield OverLimit(message, excess=excess, limit=limit, path=store.path)


def _event(store: Store, old: str, new: str) -> EntryEvent:
    return EntryEvent("", Place(store.path, old) if old else None, Place(store.path, new) if new else None)
