"""Replaying a pending write on memory or a skill, to the bytes that Hermes 0.19's own approval leaves."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from hermes_web import inbox_items
from hermes_web.errors import Ambiguous, Conflict, Invalid, NotFound, OverLimit, Refusal
from hermes_web.hermes import config, patching, threats
from hermes_web.hermes import entries as hermes
from hermes_web.hermes.version import LATEST
from hermes_web.history.formats import as_text
from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.plan import Edit, Plan
from hermes_web.inbox_items import Draft, Risk
from hermes_web.message import Message, msg, msg_n
from hermes_web.text.encoding import for_editor, from_editor, unix_newlines
from hermes_web.timeline.differences import Differences, FileDifference
from hermes_web.workspace import Workspace
from memory import pins, stores
from memory import service as memory_service
from memory.format import has_delimiter_line, lone_delimiter
from memory.stores import Store
from skills import files, header, layout, library, service, switches, usage
from skills.skill import Skill

Payload = Mapping[str, Any]
_LOOSE_MATCH = Risk(
    "loose_match",
    40,
    msg("Loose match"),
    msg("The text to replace is not there word for word, so the nearest passage is replaced. Check which."),
)


@dataclass(frozen=True)
class Replay:
    """What approving one of Hermes's pending writes would do."""

    differences: Differences
    """Against today's file. If the write no longer applies, what it asks for."""
    plan: Plan | Refusal
    risks: Sequence[Risk] = ()
    """Beyond those that the differences show."""
    finish: Callable[[], object] = lambda: None


def malformed() -> Invalid:
    return Invalid(msg("This proposal is damaged or incomplete, so it cannot be applied. Reject it."))


@dataclass(frozen=True)
class _MemoryStep:
    action: str
    old_text: str
    content: str


def summarise_memory_write(payload: Payload, who: Message) -> Message:
    file = stores.file_name(stores.USER if _target_store(payload) == "user" else stores.MEMORY)
    return msg("%(who)s wants to change %(what)s", who=who, what=file)


def replay_memory_write(workspace: Workspace, payload: Payload, edited: Mapping[str, str] = {}) -> Replay:
    """Work out the write's effect on today's file. `edited` holds the user's versions of `memory_drafts`."""
    store, steps = stores.find(workspace.home, _target_store(payload)), _memory_steps(payload, edited)
    try:
        base, old = memory_service.read_for_edit(workspace, store)
        new, rewordings = _apply_steps(old, steps)
    except Refusal as refusal:
        sides = (side for step in steps for side in ((step.old_text, ""), ("", step.content)))
        asked = [_entry_event(store, *side) for side in sides if any(side)]
        return Replay(Differences(asked, (), ()), refusal)
    events = [
        *(
            _entry_event(store, text, "")
            for text in old
            if text not in new and text not in rewordings.values()
        ),
        *(_entry_event(store, rewordings.get(text, ""), text) for text in new if text not in old),
    ]
    pinned = {Place(pin.path, pin.text) for pin in pins.read_all(workspace)}
    found = inbox_items.shrink_risks([(store.file_name, hermes.size(old), hermes.size(new))])
    found += [inbox_items.PINNED] if any(event.before in pinned for event in events) else []
    action = payload.get("action")
    if action == "add" and new == old:
        return Replay(Differences((), (), ()), Plan())
    plan = Plan([Edit(store.path, base, hermes.join(new).encode())], rewordings=rewordings)
    objections = _memory_objections(store, action, steps, (base or b"").decode(), new)
    return Replay(Differences(events, (), ()), next(objections, plan), found)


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
            found.append(Draft(f"new-{number}", msg("Text of the entry"), step.content))
    return found


def is_memory_write_editable(payload: Payload) -> bool:
    return any(step.action != "remove" for step in _memory_steps(payload, {}))


def _target_store(payload: Payload) -> str:
    return "user" if payload.get("target") == "user" else "memory"


def _memory_steps(payload: Payload, edited: Mapping[str, str]) -> list[_MemoryStep]:
    calls = (payload.get("operations") or []) if payload.get("action") == "batch" else [payload]
    steps = []
    for number, call in enumerate(calls):
        step = _MemoryStep(*((call.get(key) or "").strip() for key in ("action", "old_text", "content")))
        if f"old-{number}" in edited:
            step = replace(step, old_text=memory_service.clean_text(edited[f"old-{number}"]))
        if f"new-{number}" in edited:
            step = replace(step, content=memory_service.clean_entry(edited[f"new-{number}"]))
        steps.append(replace(step, content="") if step.action == "remove" else step)
    return steps


def _apply_steps(old: Sequence[str], steps: Sequence[_MemoryStep]) -> tuple[list[str], dict[str, str]]:
    """Return the entries afterwards, and for each new wording the entry that it replaces."""
    new, rewordings = list(old), dict[str, str]()
    for step in steps:
        if step.action == "add" and step.content:
            new += [] if step.content in new else [step.content]
        elif step.action == "replace" and step.old_text and step.content:
            text = _select_entry(new, step.old_text)
            new[new.index(text)] = step.content
            rewordings[step.content] = rewordings.pop(text, text)
        elif step.action == "remove" and step.old_text:
            new.remove(_select_entry(new, step.old_text))
        else:
            raise malformed()
    if not steps:
        raise malformed()
    return new, {now: was for now, was in rewordings.items() if now in new and now not in old and was in old}


def _select_entry(entries: Sequence[str], words: str) -> str:
    found = {entry for entry in entries if words in entry}
    if not found:
        raise NotFound(msg("The text to replace is no longer there. Edit the change, or reject it."))
    if len(found) > 1:
        raise Ambiguous(msg("The text to replace occurs more than once. Edit the change, or reject it."))
    return found.pop()


def _memory_objections(
    store: Store, action: object, steps: Sequence[_MemoryStep], before: str, new: Sequence[str]
) -> Iterator[Refusal]:
    """Yield the reasons for which Hermes would refuse the write."""
    limit = store.limit or 0
    for threat in (threat for step in steps for threat in threats.scan(step.content, LATEST)):
        yield Invalid(msg("Hermes refuses to save this text. %(reason)s", reason=threat.reason))
    if action != "add" and (
        hermes.has_drifted(before, LATEST) or any(len(e) > limit for e in hermes.split(before))
    ):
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


def _entry_event(store: Store, old: str, new: str) -> EntryEvent:
    return EntryEvent("", Place(store.path, old) if old else None, Place(store.path, new) if new else None)


def summarise_skill_write(payload: Payload, who: Message) -> Message:
    what = msg("the skill %(name)s", name=(payload.get("name") or "")[: layout.MAX_NAME])
    if payload.get("action") == "create":
        return msg("%(who)s wants to create %(what)s", who=who, what=what)
    if payload.get("action") == "delete":
        return msg("%(who)s wants to delete %(what)s", who=who, what=what)
    return msg("%(who)s wants to change %(what)s", who=who, what=what)


def is_skill_write_editable(payload: Payload) -> bool:
    return payload.get("action") in ("create", "edit", "patch", "write_file")


def replay_skill_write(workspace: Workspace, payload: Payload, edited: Mapping[str, str] = {}) -> Replay:
    """Work out the write's effect on today's files. `edited` holds the user's version of `skill_drafts`."""
    try:
        edits, found = (
            _user_skill_edits(workspace, payload, edited) if edited else _skill_edits(workspace, payload)
        )
    except Refusal as refusal:
        return Replay(_requested_differences(payload), refusal)
    shown = [edit for edit in edits if edit.base != edit.data and not edit.path.endswith("/.usage.json")]
    sizes = [(e.path, len(as_text(e.base or b"") or ""), len(e.data.decode())) for e in shown if e.data]
    return Replay(
        Differences((), (), [_difference(edit) for edit in shown]),
        _skill_objection(workspace, payload, shown) or Plan(edits),
        [*found, *inbox_items.shrink_risks(sizes)],
        partial(usage.record_approval, workspace, payload["name"], payload["action"]),
    )


def skill_drafts(workspace: Workspace, payload: Payload) -> list[Draft]:
    """Return the whole file as it would be or, for a patch that no longer applies, as it is.

    The key is its version.
    """
    path = _skill_file_path(workspace, payload)
    data = base = workspace.ledger.read(path)
    with suppress(Refusal):
        data = _skill_edits(workspace, payload)[0][0].data
    if as_text(base or b"") is None:
        raise service.not_text(path)
    return [Draft(f"file-{workspace.ledger.save_edit_base(base)}", path, for_editor(data or b""))]


def _skill_edits(workspace: Workspace, payload: Payload) -> tuple[Sequence[Edit], list[Risk]]:
    action = payload.get("action")
    if action == "delete":
        return _deletion_edits(workspace, payload), []
    path = _skill_file_path(workspace, payload)
    base = workspace.ledger.read(path)
    if action in ("patch", "remove_file") and base is None:
        raise NotFound(msg("%(path)s is no longer there. Reject this change.", path=path))
    if action == "remove_file":
        return [Edit(path, base, None)], []
    if action == "patch" and payload.get("new_string") is not None:
        if (text := as_text(base or b"")) is None:
            raise service.not_text(path)
        old, new = payload.get("old_string") or "", payload["new_string"]
        patched = patching.patch(unix_newlines(text), old, new, everywhere=bool(payload.get("replace_all")))
        return [Edit(path, base, patched.text.encode())], [] if patched.is_exact else [_LOOSE_MATCH]
    content = payload.get("file_content" if action == "write_file" else "content")
    if action not in ("create", "edit", "write_file") or content is None:
        raise malformed()
    return [Edit(path, base, content.encode())], []


def _user_skill_edits(
    workspace: Workspace, payload: Payload, edited: Mapping[str, str]
) -> tuple[list[Edit], list[Risk]]:
    key, text = next(iter(edited.items()))
    path, base = (
        _skill_file_path(workspace, payload),
        workspace.ledger.load_edit_base(key.removeprefix("file-")),
    )
    if as_text(base or b"") is None:
        raise service.not_text(path)
    return [Edit(path, base, from_editor(text, base))], []


def _skill_file_path(workspace: Workspace, payload: Payload) -> str:
    """Return the one file that the write is about."""
    action, name = payload.get("action"), payload.get("name") or ""
    if action == "create":
        category = payload.get("category") or ""
        if "/" in category or name != name.strip() or category != category.strip():
            raise malformed()
        place = layout.place(category, layout.valid_name(name))
        service.require_free(workspace, library.load(workspace), place, name)
        return layout.in_home(f"{place}/{layout.MAIN}")
    given = payload.get("file_path") or (layout.MAIN if action == "patch" else "")
    file = PurePosixPath(layout.MAIN if action == "edit" else given)
    if str(file) != layout.MAIN and (len(file.parts) < 2 or file.parts[0] not in layout.SUPPORT_FOLDERS):
        raise malformed()
    return files.target(_find_skill(workspace, name), str(file))


def _find_skill(workspace: Workspace, name: str) -> Skill:
    """Find a skill by its folder's name, as Hermes does here."""
    found = [s for s in library.load(workspace).live if s.folder_name == name and not s.is_flat]
    if not found:
        raise NotFound(
            msg(
                "There is no skill “%(name)s” now. Approve the change that creates it, or reject this one.",
                name=name[: layout.MAX_NAME],
            )
        )
    found = [skill for skill in found if skill.is_versioned] or found
    if len(found) > 1:
        raise Conflict(msg("Several skills are called “%(name)s”. Rename one of them first.", name=name))
    return found[0]


def _deletion_edits(workspace: Workspace, payload: Payload) -> list[Edit]:
    skill = _find_skill(workspace, payload.get("name") or "")
    if skill.usage.pinned:
        raise Conflict(msg("The skill %(name)s is pinned. Unpin it first, or reject this.", name=skill.name))
    if (heir := (payload.get("absorbed_into") or "").strip()) and _find_skill(workspace, heir) == skill:
        raise malformed()
    return [
        *service.remove(workspace, [skill]).edits,
        *switches.state_edits(workspace, {skill.folder_name: "active"}),
    ]


def _skill_objection(workspace: Workspace, payload: Payload, edits: Sequence[Edit]) -> Refusal | None:
    """Return the reason for which Hermes would refuse the write, or None."""
    for path, text in ((edit.path, edit.data.decode()) for edit in edits if edit.data is not None):
        if len(text) > layout.MAX_MAIN_CHARS:
            limit = f"{layout.MAX_MAIN_CHARS:,}"
            return OverLimit(
                msg("%(path)s would pass %(limit)s characters. Shorten it.", path=path, limit=limit)
            )
        is_main = (
            payload["action"] in ("create", "edit")
            or (payload.get("file_path") or layout.MAIN) == layout.MAIN
        )
        for problem in header.validate(text, payload["name"]) if is_main else ():
            if problem.blocks:
                return Invalid(msg("Hermes refuses to save this text. %(reason)s", reason=problem.message))
        if config.read(workspace.home).switch("skills.guard_agent_created", False):
            return Invalid(
                msg("Hermes is set to scan the agent's skills. Approve this there, with /skills approve.")
            )
    return None


def _difference(edit: Edit) -> FileDifference:
    status = "removed" if edit.data is None else "added" if edit.base is None else "changed"
    return FileDifference(edit.path, status, lambda: (edit.base, edit.data))


def _requested_differences(payload: Payload) -> Differences:
    """Show what the write asks for, when it no longer applies."""
    old = payload.get("old_string") or ""
    new = payload.get("new_string") or payload.get("content") or payload.get("file_content") or ""
    name = f"{payload.get('name') or ''}/{payload.get('file_path') or layout.MAIN}"[:300]
    shown = FileDifference(name, "changed", lambda: (old.encode(), new.encode()))
    return Differences((), (), [shown] if old or new else [])
