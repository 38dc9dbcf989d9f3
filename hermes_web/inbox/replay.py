"""Replaying a pending write on memory, to the bytes that Hermes's own approval leaves."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hermes_web import inbox_items
from hermes_web.errors import Ambiguous, Invalid, NotFound, OverLimit, Refusal
from hermes_web.hermes import calls, threats, version
from hermes_web.hermes import entries as hermes
from hermes_web.hermes.calls import Operation
from hermes_web.hermes.version import LATEST, Release
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.plan import Edit, Plan
from hermes_web.inbox_items import Draft, Risk
from hermes_web.message import Message, msg, msg_n
from hermes_web.timeline.differences import Differences
from hermes_web.workspace import Workspace
from memory import pins, stores
from memory import service as memory_service
from memory.format import has_delimiter_line, lone_delimiter
from memory.stores import Store

Payload = Mapping[str, Any]


@dataclass(frozen=True)
class Replay:
    """What approving one of Hermes's pending writes would do."""

    differences: Differences
    """Against today's file. If the write no longer applies, what it asks for."""
    plan: Plan | Refusal
    risks: Sequence[Risk] = ()
    """Beyond those that the differences show."""
    finish: Callable[[], object] = lambda: None
    over_limit_plan: Plan | None = None
    """The plan, if a full memory file is all that stands in its way."""


def not_understood() -> Invalid:
    return Invalid(msg("hermes-web does not understand this proposal. Decide it in Hermes."))


def summarise_memory_write(payload: Payload, who: Message) -> Message:
    file = stores.file_name(stores.USER if _target_store(payload) == "user" else stores.MEMORY)
    return msg("%(who)s wants to change %(what)s", who=who, what=file)


def replay_memory_write(workspace: Workspace, payload: Payload, edited: Mapping[str, str] = {}) -> Replay:
    """Work out the write's effect on today's file. `edited` holds the user's versions of `memory_drafts`."""
    store, steps = stores.find(workspace.home, _target_store(payload)), _memory_steps(payload, edited)
    release = max(version.detect(workspace.home), LATEST)  # An older one has no approval to agree with.
    try:
        base, _ = memory_service.read_for_edit(workspace, store)
        before = hermes.as_loaded((base or b"").decode(), release)
        old = hermes.parse(before)
        new, rewordings = _apply_steps(old, steps, release)
        if release >= Release.V0_22:
            _require_matched_entries(_memory_steps(payload, {}), edited)
    except Refusal as refusal:
        sides = (side for step in steps for side in _requested_sides(step))
        asked = [_entry_event(store, *side) for side in sides if any(side)]
        return Replay(Differences(asked, (), ()), refusal)
    events = [
        *(
            _entry_event(store, text, "")
            for text in old
            if text not in new and text not in rewordings.values()
        ),
        *(_entry_event(store, rewordings.get(text.strip(), ""), text) for text in new if text not in old),
    ]
    pinned = {Place(pin.path, pin.text) for pin in pins.read_all(workspace)}
    found = inbox_items.shrink_risks([(store.file_name, hermes.size(old), hermes.size(new))])
    found += [inbox_items.PINNED] if any(event.before in pinned for event in events) else []
    action = payload.get("action")
    if action == "add" and new == old:
        return Replay(Differences((), (), ()), Plan())
    plan = Plan([Edit(store.path, base, hermes.join(new).encode())], rewordings=rewordings)
    written = [*(s.content for s in steps if s.action != "patch"), *(text for text in new if text not in old)]
    objections = _memory_objections(store, action, written, before, new, release)
    outcome = next(objections, plan)  # The limit comes last.
    over_limit_plan = plan if isinstance(outcome, OverLimit) else None
    return Replay(Differences(events, (), ()), outcome, found, over_limit_plan=over_limit_plan)


def memory_drafts(workspace: Workspace, payload: Payload) -> list[Draft]:
    """Return the texts to edit.

    If a step finds no single entry, the words that it looks for are among them.
    """
    is_lost = isinstance(replay_memory_write(workspace, payload).plan, NotFound | Ambiguous)
    found = []
    for number, step in enumerate(_memory_steps(payload, {})):
        if is_lost and step.action != "add":
            found.append(Draft(f"old-{number}", msg("Words from the entry to change"), step.old_text))
        if step.action != "remove":
            label = (
                msg("What those words become")
                if step.action == "patch" and is_lost
                else msg("Text of the entry")
            )
            found.append(Draft(f"new-{number}", label, step.content if is_lost else _new_text(step)))
    return found


def is_memory_write_editable(payload: Payload) -> bool:
    return any(step.action != "remove" for step in _memory_steps(payload, {}))


def _target_store(payload: Payload) -> str:
    return "user" if payload.get("target") == "user" else "memory"


def _memory_steps(payload: Payload, edited: Mapping[str, str]) -> list[Operation]:
    """Return the steps with the user's edits. Words that the user chose select an entry afresh."""
    steps = []
    for number, step in enumerate(calls.operations(payload)):
        old, new = edited.get(f"old-{number}"), edited.get(f"new-{number}")
        if old is not None:
            step = step._replace(old_text=memory_service.clean_text(old), matched_entry="")
        elif new is not None and step.action == "patch" and _new_text(step) != step.content:
            step = step._replace(action="replace")  # The user was given the whole entry to edit.
        if new is not None:
            step = step._replace(content=memory_service.clean_entry(new))
        steps.append(step._replace(content="") if step.action == "remove" else step)
    return steps


def _new_text(step: Operation) -> str:
    """Return the whole entry that a step asks for or, if that cannot be told, the words that it brings."""
    with suppress(ValueError):
        return step.applied(step.matched_entry) or ""
    return step.content


def _requested_sides(step: Operation) -> list[tuple[str, str]]:
    return [(step.matched_entry or step.old_text, ""), ("", _new_text(step))]


def _apply_steps(
    old: Sequence[str], steps: Sequence[Operation], release: Release
) -> tuple[list[str], dict[str, str]]:
    """Return the entries afterwards, and for each new wording the entry that it replaces."""
    new, rewordings = list(old), dict[str, str]()
    for step in steps:
        if step.action == "add" and step.content:
            new += [] if step.content in new else [step.content]
        elif step.action in ("replace", "patch") and step.old_text.strip() and step.content.strip():
            entry = _select_entry(new, step, release)
            text = _patched(entry, step) if step.action == "patch" else step.content
            new[new.index(entry)] = text
            rewordings[text.strip()] = rewordings.pop(entry.strip(), entry)
        elif step.action == "remove" and step.old_text:
            new.remove(_select_entry(new, step, release))
        else:
            raise not_understood()
    if not steps:
        raise not_understood()
    added = {text.strip() for text in new} - set(old)  # A patch may leave white space at an end.
    return new, {now: was for now, was in rewordings.items() if now in added and was in old}


def _select_entry(entries: Sequence[str], step: Operation, release: Release) -> str:
    """Return the entry to change. Where the record names a whole entry, no other will do."""
    if step.matched_entry:
        if step.matched_entry not in entries:
            raise NotFound(msg("The entry has changed or gone since this was proposed."))
        return step.matched_entry
    found = list({entry for entry in entries if step.old_text in entry})
    return _only(calls.select_entries(entries, step.old_text) if release >= Release.V0_22 else found)


def _only(found: Sequence[str]) -> str:
    if not found:
        raise NotFound(msg("The text to replace is no longer there. Edit the change, or reject it."))
    if len(found) > 1:
        raise Ambiguous(msg("The text to replace occurs more than once. Edit the change, or reject it."))
    return found[0]


def _patched(entry: str, step: Operation) -> str:
    if step.old_text == step.content:
        raise Invalid(msg("This would change nothing. Reject it."))
    places = {entry.find(step.old_text), entry.rfind(step.old_text)} - {-1}
    return _only([entry[:at] + step.content + entry[at + len(step.old_text) :] for at in places])


def _require_matched_entries(steps: Sequence[Operation], edited: Mapping[str, str]) -> None:
    """Refuse a record from before Hermes noted the entry, as it does, unless the user names the entry."""
    for number, step in enumerate(steps):
        if step.action != "add" and not step.matched_entry and f"old-{number}" not in edited:
            raise Ambiguous(
                msg("An older Hermes proposed this without noting which entry it meant. Change it by hand.")
            )


def _memory_objections(
    store: Store, action: object, written: Sequence[str], before: str, new: Sequence[str], release: Release
) -> Iterator[Refusal]:
    """Yield the reasons for which Hermes would refuse the write."""
    limit = store.limit or 0
    for threat in (threat for text in written for threat in threats.scan(text, release)):
        yield Invalid(msg("Hermes refuses to save this text. %(reason)s", reason=threat.reason))
    is_misshapen = hermes.has_drifted(before, release) or any(len(e) > limit for e in hermes.split(before))
    if action != "add" and is_misshapen:
        yield Invalid(
            msg(
                "Hermes refuses to rewrite %(file)s as it is now. The Health page says why.",
                file=store.file_name,
            )
        )
    if any(has_delimiter_line(entry) for text in written for entry in hermes.parse(text)):
        yield lone_delimiter()
    if action == "batch" and not new and release >= Release.V0_22:
        yield Invalid(msg("Hermes refuses a change that would empty %(file)s.", file=store.file_name))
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


def _entry_event(store: Store, old: str, new: str) -> EntryEvent:
    return EntryEvent("", Place(store.path, old) if old else None, Place(store.path, new) if new else None)
