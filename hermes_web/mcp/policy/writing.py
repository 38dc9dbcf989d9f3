"""A client's writes. Each verb checks and returns a `Request`, which `submit` applies or holds back."""

from collections.abc import Mapping
from typing import NamedTuple

from hermes_web.errors import Ambiguous, Invalid, NotFound, Refusal
from hermes_web.hermes import config
from hermes_web.history.plan import Plan
from hermes_web.mcp.policy import approval, screening, showing
from hermes_web.mcp.policy.skill_access import offered_skill, text_file
from hermes_web.message import msg
from hermes_web.saving import save
from hermes_web.text.encoding import for_editor, unix_newlines
from hermes_web.workspace import Workspace
from memory import pins, queries, stores
from memory import service as memory
from memory.stores import Store
from skills import files, header, layout, usage
from skills import service as skills


class Pinned(Refusal):
    code = "pinned"


class Request(NamedTuple):
    plan: Plan
    subsystem: str
    call: Mapping[str, str]
    """The same write as a call of Hermes's own tool."""
    patched: str = ""
    """The name of the skill whose patches Hermes counts."""


class Receipt(NamedTuple):
    """Neither is set if there was nothing to change."""

    change: str | None = None
    pending: str | None = None


def submit(workspace: Workspace, client: str, request: Request) -> Receipt:
    if approval.is_required(workspace, request.subsystem):
        if not save(workspace, request.plan, actor="mcp", dry_run=True).changes_something:
            return Receipt()
        return Receipt(pending=approval.stage(workspace, client, request.subsystem, request.call))
    change_id = save(workspace, request.plan, actor="mcp", client=client).change_id
    if change_id and request.patched:
        usage.record_approval(workspace, request.patched, "patch")
    return Receipt(change_id)


def add_entry(workspace: Workspace, store_name: str, text: str) -> Request:
    store, text = _writable(workspace, store_name), _screened_entry(workspace, text)
    call = {"action": "add", "target": store.name, "content": text}
    return Request(memory.add_entry(workspace, store, text), "memory", call)


def replace_entry(workspace: Workspace, store_name: str, wanted: str, text: str) -> Request:
    store = _writable(workspace, store_name)
    old, text = _unpinned(workspace, store, wanted), _screened_entry(workspace, text)
    if len(old) > showing.MAX_ENTRY_CHARS:
        raise Invalid(msg("This entry is too long to be shown whole, so only the user can rewrite it."))
    plan = memory.replace_entry(workspace, store, queries.entry_id(store.path, old), text)
    call = {"action": "replace", "target": store.name, "old_text": old, "content": text}
    return Request(plan, "memory", call)


def remove_entry(workspace: Workspace, store_name: str, wanted: str) -> Request:
    store = _writable(workspace, store_name)
    old = _unpinned(workspace, store, wanted)
    plan = memory.remove_entry(workspace, store, queries.entry_id(store.path, old))
    return Request(plan, "memory", {"action": "remove", "target": store.name, "old_text": old})


def create_skill(workspace: Workspace, name: str, text: str, category: str) -> Request:
    _require_no_guard(workspace)
    screening.of_length(text, layout.MAX_MAIN_CHARS)
    name, text, category = layout.valid_name(name), unix_newlines(text), category.strip()
    screening.of_skill_file(f"{category}\n{name}\n{text}")
    _require_name(text, name)
    call = {"action": "create", "name": name, "content": text} | ({"category": category} if category else {})
    return Request(skills.create(workspace, name, text, category), "skills", call)


def patch_skill(workspace: Workspace, wanted: str, file: str, old: str, new: str) -> Request:
    """The passage is replaced in the real text, so whatever was masked around it stays as it is."""
    _require_no_guard(workspace)
    screening.of_length(new, layout.MAX_MAIN_CHARS)
    skill = offered_skill(workspace, wanted)
    if skill.usage.pinned:
        raise Pinned(msg("The user pinned the skill %(name)s. Ask them to change it.", name=skill.name))
    files.target(skill, file)  # Refuses an external skill, before any of it is remembered.
    base = text_file(workspace, skill, file)
    before, old, new = for_editor(base), unix_newlines(old), unix_newlines(new)
    text = _patched(before, old, new)
    screening.of_length(text, max(layout.MAX_MAIN_CHARS, len(before)))
    screening.of_skill_file(text, before)
    if file == skill.main:
        _require_name(text, header.parse(before).text("name") or skill.name)
    plan = skills.save(workspace, skill, file, text, workspace.ledger.save_edit_base(base))
    call = {"action": "patch", "name": skill.folder_name, "old_string": old, "new_string": new}
    return Request(plan, "skills", call | ({} if file == skill.main else {"file_path": file}), skill.name)


def _writable(workspace: Workspace, name: str) -> Store:
    store = stores.find(workspace.home, name)
    if (key := stores.SWITCH_KEYS.get(store.path)) and not config.read(workspace.home).get(key, True):
        raise Refusal(msg("The user switched this memory off (%(key)s). Nothing was saved.", key=key))
    if store.is_shelf and approval.is_required(workspace, "memory"):
        raise Refusal(
            msg("Memory writes need approval, and one to a shelf cannot wait for it. Use memory or user.")
        )
    return store


def _screened_entry(workspace: Workspace, text: str) -> str:
    screening.of_length(text, showing.MAX_ENTRY_CHARS)
    text = memory.clean_entry(text)
    screening.of_entry(workspace.home, text)
    return text


def _unpinned(workspace: Workspace, store: Store, wanted: str) -> str:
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
    """Under another name a skill could shadow one of the user's. The ledger reports a missing name."""
    if header.parse(text).text("name") not in (None, "", name):
        raise Invalid(msg("The name in the header must be “%(name)s”.", name=name))


def _patched(text: str, old: str, new: str) -> str:
    if not old or old not in text:
        if screening.holds_stand_in(old):
            raise screening.stand_in()
        raise NotFound(msg("The text to replace is not in the file. Read it again, and copy it exactly."))
    if text.find(old) != text.rfind(old):
        raise Ambiguous(msg("The text to replace occurs more than once. Give more of it."))
    return text.replace(old, new)
