"""What an MCP client may write. Each verb checks and returns a `Request`, which `submit` saves or holds.

Text that would only earn the user a warning is refused here, because nobody watches a client.
"""

import json
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from secrets import token_hex
from typing import NamedTuple

from hermes_web.errors import Ambiguous, Invalid, NotFound, OverLimit, Refusal
from hermes_web.fs import make_folder, replace_file
from hermes_web.hermes import config, pending, steering, threats, version
from hermes_web.hermes.home import Home
from hermes_web.history.plan import Plan
from hermes_web.inbox.replay import replay_memory_write
from hermes_web.inbox.skill_replay import replay_skill_write
from hermes_web.mcp import reading
from hermes_web.mcp.reading import offered_skill, read_text_file
from hermes_web.message import msg
from hermes_web.saving import save
from hermes_web.text import secrets
from hermes_web.text.encoding import for_editor, unix_newlines
from hermes_web.workspace import Workspace
from memory import pins, queries, stores
from memory import service as memory
from memory.stores import Store
from skills import files, header, layout, usage
from skills import service as skills

FORMAT = 1
MAX_PENDING = 200
# A model that copies a mask does not always count its dots.
_PLACEHOLDERS = (secrets.MASK[:3], reading.CUT, reading.WITHHELD)
_WINDOW, _OVERLAP = 60_000, 2000
"""Hermes's scan reads only the first 65,536 characters of a text."""


class Blocked(Refusal):
    code = "blocked"


class Pinned(Refusal):
    code = "pinned"


class Request(NamedTuple):
    """A write that has passed the checks."""

    plan: Plan
    subsystem: str
    call: Mapping[str, str]
    """The same write as a call of Hermes's own tool."""
    patched: str = ""
    """The name of the skill whose patches Hermes counts."""


class Receipt(NamedTuple):
    """The id of the saved change, or of the write that awaits approval. Neither, if nothing was to change."""

    change: str | None = None
    pending: str | None = None


def submit(workspace: Workspace, client: str, request: Request) -> Receipt:
    """Save the request as the client's change, or hold it for approval if `write_approval` is on."""
    if _needs_approval(workspace, request.subsystem):
        if not save(workspace, request.plan, actor="mcp", dry_run=True).changes_something:
            return Receipt()
        return Receipt(pending=_hold_for_approval(workspace, client, request.subsystem, request.call))
    change_id = save(workspace, request.plan, actor="mcp", client=client).change_id
    if change_id and request.patched:
        usage.record_approval(workspace, request.patched, "patch")
    return Receipt(change_id)


def add_entry(workspace: Workspace, store_name: str, text: str) -> Request:
    store, text = _writable_store(workspace, store_name), _screened_entry(workspace, text)
    call = {"action": "add", "target": store.name, "content": text}
    return Request(memory.add_entry(workspace, store, text), "memory", call)


def replace_entry(workspace: Workspace, store_name: str, wanted: str, text: str) -> Request:
    store = _writable_store(workspace, store_name)
    old, text = _unpinned_entry(workspace, store, wanted), _screened_entry(workspace, text)
    if len(old) > reading.MAX_ENTRY_CHARS:
        raise Invalid(msg("This entry is too long to be shown whole, so only the user can rewrite it."))
    plan = memory.replace_entry(workspace, store, queries.entry_id(store.path, old), text)
    call = {"action": "replace", "target": store.name, "old_text": old, "matched_entry": old, "content": text}
    return Request(plan, "memory", call)


def remove_entry(workspace: Workspace, store_name: str, wanted: str) -> Request:
    store = _writable_store(workspace, store_name)
    old = _unpinned_entry(workspace, store, wanted)
    plan = memory.remove_entry(workspace, store, queries.entry_id(store.path, old))
    call = {"action": "remove", "target": store.name, "old_text": old, "matched_entry": old}
    return Request(plan, "memory", call)


def create_skill(workspace: Workspace, name: str, text: str, category: str) -> Request:
    _require_no_guard(workspace)
    _check_length(text, layout.MAX_MAIN_CHARS)
    name, text, category = layout.valid_name(name), unix_newlines(text), category.strip()
    _check_skill_file(f"{category}\n{name}\n{text}")
    _require_name(text, name)
    call = {"action": "create", "name": name, "content": text} | ({"category": category} if category else {})
    return Request(skills.create(workspace, name, text, category), "skills", call)


def patch_skill(workspace: Workspace, wanted: str, file: str, old: str, new: str) -> Request:
    """Replace one passage in the real text of a skill's file, so that masked secrets stay as they are."""
    _require_no_guard(workspace)
    _check_length(new, layout.MAX_MAIN_CHARS)
    skill = offered_skill(workspace, wanted)
    if skill.usage.pinned:
        raise Pinned(msg("The user pinned the skill %(name)s. Ask them to change it.", name=skill.name))
    files.target(skill, file)  # Refuses an external skill, before any of it is remembered.
    base = read_text_file(workspace, skill, file)
    before, old, new = for_editor(base), unix_newlines(old), unix_newlines(new)
    text = _replace_once(before, old, new)
    _check_length(text, max(layout.MAX_MAIN_CHARS, len(before)))
    _check_skill_file(text, before)
    if file == skill.main:
        _require_name(text, header.parse(before).text("name") or skill.name)
    plan = skills.save(workspace, skill, file, text, workspace.ledger.save_edit_base(base))
    call = {"action": "patch", "name": skill.folder_name, "old_string": old, "new_string": new}
    return Request(plan, "skills", call | ({} if file == skill.main else {"file_path": file}), skill.name)


def _needs_approval(workspace: Workspace, subsystem: str) -> bool:
    return config.read(workspace.home).switch(f"{subsystem}.write_approval", False)


def _hold_for_approval(workspace: Workspace, client: str, subsystem: str, call: Mapping[str, str]) -> str:
    """Store the write as Hermes stores a pending one, and return its id, the same for a repeat.

    `call` holds the arguments of Hermes's own tool.
    """
    waiting = pending.files(workspace.home)
    for write_id, file in waiting.items():
        with suppress(FileNotFoundError):
            if pending.read(file).payload == call:
                return write_id
    if len(waiting) >= MAX_PENDING:
        raise OverLimit(msg("Too many writes wait for approval. Ask the user to go through the inbox."))
    replay = replay_memory_write if subsystem == "memory" else replay_skill_write
    if isinstance(obstacle := replay(workspace, call).plan, Refusal):
        raise Invalid(
            msg("This needs approval, but could not be applied afterwards: %(why)s", why=obstacle.message)
        )
    write_id = token_hex(4)
    record = {
        "id": write_id,
        "subsystem": subsystem,
        "action": call["action"],
        "summary": f"MCP client {client}: {call['action']} {_call_summary(call)}",
        "origin": "foreground",
        "created_at": time.time(),
        "payload": call,
        "client": client,
        "hermes_web_format": FORMAT,
    }
    folder = workspace.home.path / "pending" / subsystem
    make_folder(folder)
    replace_file(folder / f"{write_id}.json", json.dumps(record, ensure_ascii=False, indent=2).encode())
    return write_id


def _call_summary(call: Mapping[str, str]) -> str:
    """Say what a call is about. Hermes lists a pending write by its summary alone."""
    return call.get("name") or f"({call['target']}) {call.get('content') or call['old_text']}"


def _check_length(text: str, limit: int) -> None:
    if len(text) > limit:
        message = msg("The text can be %(limit)s characters long. Shorten it.", limit=f"{limit:,}")
        raise OverLimit(message, excess=len(text) - limit, limit=limit)


def _check_entry(home: Home, text: str) -> None:
    """Refuse an entry that holds a placeholder or a secret, or that Hermes's scan would block."""
    _check_placeholders_and_secrets(text, "")
    detected = version.detect(home)
    for release in sorted({detected, max(detected, version.LATEST)}):  # An older one may be upgraded.
        if found := threats.scan(text, release):
            raise Blocked(msg("Hermes refuses to save this text. %(reason)s", reason=found[0].reason))


def _check_skill_file(text: str, before: str = "") -> None:
    """Refuse text that adds a placeholder, a secret or a prompt injection.

    Only what is new counts, so that a skill with an old fault can still be improved.
    """
    _check_placeholders_and_secrets(text, before)
    if _injection_findings(text) - _injection_findings(before):
        raise Blocked(msg("This reads like an attempt to steer the agent. Say it another way."))


def _placeholder_error() -> Invalid:
    return Invalid(
        msg(
            "This text holds the mark for a masked secret or a part left out, which must not replace the "
            "real text. Leave that part alone, or ask the user to make the change."
        )
    )


def _adds_placeholder(text: str, before: str = "") -> bool:
    return any(text.count(mark) > before.count(mark) for mark in _PLACEHOLDERS)


def _check_placeholders_and_secrets(text: str, before: str) -> None:
    if _adds_placeholder(text, before):
        raise _placeholder_error()
    old, new = _secret_values(before), _secret_values(text)
    if new - old:
        raise Blocked(
            msg("This looks like a secret. Leave it out. A password or key belongs in Hermes's .env file.")
        )
    if old:
        shown, was_shown = (secrets.replace(side, secrets.find(side)) for side in (text, before))
        if any(shown.count(value) > was_shown.count(value) for value in old):
            raise Blocked(
                msg("This would part a secret from the words that mark it as one. Leave that line alone.")
            )


def _secret_values(text: str) -> set[str]:
    return {text[secret.start : secret.end] for secret in secrets.find(text)}


def _injection_findings(text: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for start in range(0, len(text), _WINDOW):
        found |= Counter(steering.suspect_wordings(text[start : start + _WINDOW + _OVERLAP]))
    return found


def _writable_store(workspace: Workspace, name: str) -> Store:
    store = stores.find(workspace.home, name)
    if (key := stores.SWITCH_KEYS.get(store.path)) and not config.read(workspace.home).get(key, True):
        raise Refusal(msg("The user switched this memory off (%(key)s). Nothing was saved.", key=key))
    if store.is_shelf and _needs_approval(workspace, "memory"):
        raise Refusal(
            msg("Memory writes need approval, and one to a shelf cannot wait for it. Use memory or user.")
        )
    return store


def _screened_entry(workspace: Workspace, text: str) -> str:
    _check_length(text, reading.MAX_ENTRY_CHARS)
    text = memory.clean_entry(text)
    _check_entry(workspace.home, text)
    return text


def _unpinned_entry(workspace: Workspace, store: Store, wanted: str) -> str:
    """Return the text of the matching entry. Refuses a pinned one."""
    text = queries.match(store, memory.read_for_edit(workspace, store)[1], wanted)
    if queries.entry_id(store.path, text) in pins.by_entry_id(workspace):
        raise Pinned(msg("The user pinned this entry as a hard rule. Ask them to change it."))
    return text


def _require_no_guard(workspace: Workspace) -> None:
    if config.read(workspace.home).switch("skills.guard_agent_created", False):
        raise Refusal(
            msg(
                "Hermes is set to scan the skills that an agent writes (skills.guard_agent_created). "
                "Only its own skill_manage tool can do that."
            )
        )


def _require_name(text: str, name: str) -> None:
    """Refuse a header with another name, which could shadow one of the user's skills.

    The ledger reports a missing name.
    """
    if header.parse(text).text("name") not in (None, "", name):
        raise Invalid(msg("The name in the header must be “%(name)s”.", name=name))


def _replace_once(text: str, old: str, new: str) -> str:
    if not old or old not in text:
        if _adds_placeholder(old):
            raise _placeholder_error()
        raise NotFound(msg("The text to replace is not in the file. Read it again, and copy it exactly."))
    if text.find(old) != text.rfind(old):
        raise Ambiguous(msg("The text to replace occurs more than once. Give more of it."))
    return text.replace(old, new)
