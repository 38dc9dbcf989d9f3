"""Replaying a pending write on a skill, to the bytes that Hermes 0.19's own approval leaves."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from hermes_web.errors import Conflict, Invalid, NotFound, OverLimit, Refusal
from hermes_web.hermes import config, patching
from hermes_web.history.formats import as_text
from hermes_web.history.plan import Edit, Plan
from hermes_web.inbox import risks
from hermes_web.inbox.item import Draft, Risk
from hermes_web.inbox.outcome import Outcome, malformed
from hermes_web.message import Message, msg
from hermes_web.text.encoding import for_editor, from_editor, unix_newlines
from hermes_web.timeline.changes.differences import Differences, FileDifference
from hermes_web.workspace import Workspace
from skills import files, header, layout, library, service, switches, usage
from skills.skill import Skill

Payload = Mapping[str, Any]

_LOOSE = Risk(
    "loose_match",
    40,
    msg("Loose match"),
    msg("The text to replace is not there word for word, so the nearest passage is replaced. Check which."),
)


def summarise(payload: Payload, who: Message) -> Message:
    what = msg("the skill %(name)s", name=(payload.get("name") or "")[: layout.MAX_NAME])
    if payload.get("action") == "create":
        return msg("%(who)s wants to create %(what)s", who=who, what=what)
    if payload.get("action") == "delete":
        return msg("%(who)s wants to delete %(what)s", who=who, what=what)
    return msg("%(who)s wants to change %(what)s", who=who, what=what)


def is_editable(payload: Payload) -> bool:
    return payload.get("action") in ("create", "edit", "patch", "write_file")


def outcome(workspace: Workspace, payload: Payload, edited: Mapping[str, str] = {}) -> Outcome:
    try:
        edits, found = _edited(workspace, payload, edited) if edited else _replay(workspace, payload)
    except Refusal as refusal:
        return Outcome(_as_asked(payload), refusal)
    shown = [edit for edit in edits if edit.base != edit.data and not edit.path.endswith("/.usage.json")]
    sizes = [(e.path, len(as_text(e.base or b"") or ""), len(e.data.decode())) for e in shown if e.data]
    return Outcome(
        Differences((), (), [_difference(edit) for edit in shown]),
        _objection(workspace, payload, shown) or Plan(edits),
        [*found, *risks.of_sizes(sizes)],
        partial(usage.record_approval, workspace, payload["name"], payload["action"]),
    )


def drafts(workspace: Workspace, payload: Payload) -> list[Draft]:
    """The whole file as it would be; for a patch that no longer applies, as it is. The key is its version."""
    path = _path(workspace, payload)
    data = base = workspace.ledger.read(path)
    with suppress(Refusal):
        data = _replay(workspace, payload)[0][0].data
    if as_text(base or b"") is None:
        raise service.not_text(path)
    return [Draft(f"file-{workspace.ledger.remember(base)}", path, for_editor(data or b""))]


def _replay(workspace: Workspace, payload: Payload) -> tuple[Sequence[Edit], list[Risk]]:
    action = payload.get("action")
    if action == "delete":
        return _deletion(workspace, payload), []
    path = _path(workspace, payload)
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
        return [Edit(path, base, patched.text.encode())], [] if patched.is_exact else [_LOOSE]
    content = payload.get("file_content" if action == "write_file" else "content")
    if action not in ("create", "edit", "write_file") or content is None:
        raise malformed()
    return [Edit(path, base, content.encode())], []


def _edited(
    workspace: Workspace, payload: Payload, edited: Mapping[str, str]
) -> tuple[list[Edit], list[Risk]]:
    key, text = next(iter(edited.items()))
    path, base = _path(workspace, payload), workspace.ledger.recall(key.removeprefix("file-"))
    if as_text(base or b"") is None:
        raise service.not_text(path)
    return [Edit(path, base, from_editor(text, base))], []


def _path(workspace: Workspace, payload: Payload) -> str:
    """The one file that the write is about."""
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
    return files.target(_skill(workspace, name), str(file))


def _skill(workspace: Workspace, name: str) -> Skill:
    """Hermes goes by the folder's name here."""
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


def _deletion(workspace: Workspace, payload: Payload) -> list[Edit]:
    skill = _skill(workspace, payload.get("name") or "")
    if skill.usage.pinned:
        raise Conflict(msg("The skill %(name)s is pinned. Unpin it first, or reject this.", name=skill.name))
    if (heir := (payload.get("absorbed_into") or "").strip()) and _skill(workspace, heir) == skill:
        raise malformed()
    return [
        *service.remove(workspace, [skill]).edits,
        *switches.state_edits(workspace, {skill.folder_name: "active"}),
    ]


def _objection(workspace: Workspace, payload: Payload, edits: Sequence[Edit]) -> Refusal | None:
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


def _as_asked(payload: Payload) -> Differences:
    old = payload.get("old_string") or ""
    new = payload.get("new_string") or payload.get("content") or payload.get("file_content") or ""
    name = f"{payload.get('name') or ''}/{payload.get('file_path') or layout.MAIN}"[:300]
    shown = FileDifference(name, "changed", lambda: (old.encode(), new.encode()))
    return Differences((), (), [shown] if old or new else [])
