"""Replaying a pending write on skills, to the bytes that Hermes's own approval leaves."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from hermes_web import inbox_items
from hermes_web.errors import Conflict, Invalid, NotFound, OverLimit, Refusal
from hermes_web.hermes import calls, config, patching, version
from hermes_web.hermes.version import Release
from hermes_web.history.formats import as_text
from hermes_web.history.plan import Edit, Plan
from hermes_web.inbox.replay import Payload, Replay, not_understood
from hermes_web.inbox_items import Draft, Risk
from hermes_web.message import Message, msg
from hermes_web.text.encoding import BOM, for_editor, from_editor, unix_newlines
from hermes_web.timeline.differences import Differences, FileDifference
from hermes_web.workspace import Workspace
from skills import files, header, layout, library, service, switches, usage
from skills.skill import Skill

_CREATE_DIR = "skills.create_dir"
_MAX_STEPS = 20
_MAX_NEW_DESCRIPTION = 60
_LOOSE_MATCH = Risk(
    "loose_match",
    40,
    msg("Not an exact match"),
    msg("The text to replace is not there word for word, so the nearest passage is replaced. Check which."),
)


@dataclass
class _Progress:
    """What the steps of a write have done so far. Each builds on those before it."""

    edits: dict[str, Edit] = field(default_factory=dict)
    created: dict[str, str] = field(default_factory=dict)
    """The folder of each new skill, by name."""
    risks: list[Risk] = field(default_factory=list)
    objections: list[Refusal] = field(default_factory=list)


def summarise_skill_write(payload: Payload, who: Message) -> Message:
    steps = calls.skill_steps(payload)
    names = list(dict.fromkeys(step["name"][: layout.MAX_NAME] for step in steps[:_MAX_STEPS]))
    if len(names) > 1:
        what = msg("the skills %(names)s", names=", ".join(names))
        return msg("%(who)s wants to change %(what)s", who=who, what=what)
    what = msg("the skill %(name)s", name=names[0])
    if steps[0]["action"] == "create":
        return msg("%(who)s wants to create %(what)s", who=who, what=what)
    if steps[0]["action"] == "delete":
        return msg("%(who)s wants to delete %(what)s", who=who, what=what)
    return msg("%(who)s wants to change %(what)s", who=who, what=what)


def is_skill_write_editable(payload: Payload) -> bool:
    first, *others = calls.skill_steps(payload)
    return not others and first["action"] in ("create", "edit", "patch", "write_file")


def replay_skill_write(workspace: Workspace, payload: Payload, edited: Mapping[str, str] = {}) -> Replay:
    """Work out the write's effect on today's files. `edited` holds the user's version of `skill_drafts`."""
    steps = calls.skill_steps(payload)
    try:
        done = _apply_user_version(workspace, steps[0], edited) if edited else _apply_steps(workspace, steps)
    except Refusal as refusal:
        return Replay(
            Differences((), (), [d for step in steps for d in _requested_difference(step)]), refusal
        )
    edits = list(done.edits.values())
    shown = [edit for edit in edits if edit.base != edit.data and not edit.path.endswith("/.usage.json")]
    sizes = [(e.path, len(as_text(e.base or b"") or ""), len(e.data.decode())) for e in shown if e.data]
    return Replay(
        Differences((), (), [_difference(edit) for edit in shown]),
        done.objections[0] if done.objections else Plan(edits),
        [*done.risks[:1], *inbox_items.shrink_risks(sizes)],
        partial(_count_approval, workspace, steps),
    )


def skill_drafts(workspace: Workspace, payload: Payload) -> list[Draft]:
    """Return the whole file as it would be or, for a patch that no longer applies, as it is.

    The key is its version.
    """
    steps = calls.skill_steps(payload)
    path = _skill_file_path(workspace, steps[0], {})
    data = base = workspace.ledger.read(path)
    with suppress(Refusal):
        data = _apply_steps(workspace, steps).edits[path].data
    if as_text(base or b"") is None:
        raise service.not_text(path)
    return [Draft(f"file-{workspace.ledger.save_edit_base(base)}", path, for_editor(data or b""))]


def _apply_steps(workspace: Workspace, steps: Sequence[Payload]) -> _Progress:
    """Apply all of the steps or, like Hermes, none."""
    if len(steps) > 1 and (len(steps) > _MAX_STEPS or any(step["action"] == "delete" for step in steps)):
        raise not_understood()
    if steps[0]["action"] == "delete":
        return _Progress({edit.path: edit for edit in _deletion_edits(workspace, steps[0])})
    done = _Progress()
    for step in steps:
        path = _skill_file_path(workspace, step, done.created)
        earlier = done.edits.get(path)
        if earlier and step["action"] != "patch":  # It would discard the earlier step's work.
            raise not_understood()
        current = earlier.data if earlier else workspace.ledger.read(path)
        data = _new_content(workspace, step, path, current, done)
        done.edits[path] = Edit(path, earlier.base if earlier else current, data)
        done.objections += _objections(workspace, step, done.edits[path])
        if step["action"] == "create":
            done.created[step["name"]] = str(PurePosixPath(path).parent)
    return done


def _new_content(
    workspace: Workspace, step: Payload, path: str, current: bytes | None, done: _Progress
) -> bytes | None:
    action = step["action"]
    if action in ("patch", "remove_file") and current is None:
        raise NotFound(msg("%(path)s is no longer there. Reject this change.", path=path))
    if action == "remove_file":
        return None
    if action == "patch" and step.get("new_string") is not None and not step.get("content"):
        if (text := as_text(current or b"")) is None:
            raise service.not_text(path)
        if version.detect(workspace.home) >= Release.V0_22:
            text = text.removeprefix(BOM)
        old, new = step.get("old_string") or "", step["new_string"]
        patched = patching.patch(unix_newlines(text), old, new, everywhere=bool(step.get("replace_all")))
        done.risks += [] if patched.is_exact else [_LOOSE_MATCH]
        if not patched.holds_later and version.detect(workspace.home) >= Release.V0_20:
            message = msg("Your Hermes may apply this change differently. Edit it, or decide it in Hermes.")
            done.objections.append(Invalid(message))
        return patched.text.encode()
    content: str | None = step.get("file_content" if action == "write_file" else "content")
    if action not in ("create", "edit", "write_file") or content is None:
        raise not_understood()
    return content.encode()


def _apply_user_version(workspace: Workspace, step: Payload, edited: Mapping[str, str]) -> _Progress:
    key, text = next(iter(edited.items()))
    path = _skill_file_path(workspace, step, {})
    base = workspace.ledger.load_edit_base(key.removeprefix("file-"))
    if as_text(base or b"") is None:
        raise service.not_text(path)
    edit = Edit(path, base, from_editor(text, base))
    return _Progress({path: edit}, objections=list(_objections(workspace, step, edit)))


def _count_approval(workspace: Workspace, steps: Sequence[Payload]) -> None:
    for step in steps:
        usage.record_approval(workspace, step["name"], step["action"])


def _skill_file_path(workspace: Workspace, step: Payload, created: Mapping[str, str]) -> str:
    """Return the one file that a step is about. `created` holds the skills that earlier steps made."""
    action, name = step["action"], step["name"]
    if action == "create":
        category = step.get("category") or ""
        if "/" in category or name != name.strip() or category != category.strip() or name in created:
            raise not_understood()
        if version.detect(workspace.home) >= Release.V0_22 and config.read(workspace.home).get(_CREATE_DIR):
            raise Invalid(msg("Hermes is set to keep new skills in another folder. Decide this in Hermes."))
        place = layout.place(category, layout.valid_name(name))
        service.require_free(workspace, library.load(workspace), place, name)
        return layout.in_home(f"{place}/{layout.MAIN}")
    given = step.get("file_path") or (layout.MAIN if action == "patch" else "")
    file = PurePosixPath(layout.MAIN if action == "edit" else given)
    if str(file) != layout.MAIN and (len(file.parts) < 2 or file.parts[0] not in layout.SUPPORT_FOLDERS):
        raise not_understood()
    if name in created:
        return f"{created[name]}/{layout.valid_file(str(file))}"
    return files.target(_find_skill(workspace, name), str(file))


def _find_skill(workspace: Workspace, name: str) -> Skill:
    """Find a skill by its folder's name, as Hermes does here. Newer ones go on to its path and its header."""
    live = [skill for skill in library.load(workspace).live if not skill.is_flat]
    found = [skill for skill in live if skill.folder_name == name]
    if not found and version.detect(workspace.home) >= Release.V0_22:
        found = [s for s in live if s.path == name] or [s for s in live if s.name == name]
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
        raise not_understood()
    return [
        *service.remove(workspace, [skill]).edits,
        *switches.state_edits(workspace, {skill.folder_name: "active"}),
    ]


def _objections(workspace: Workspace, step: Payload, edit: Edit) -> Iterator[Refusal]:
    """Yield the reasons for which Hermes would refuse what a step leaves in its file."""
    if edit.data is None or edit.data == edit.base:
        return
    text = edit.data.decode()
    if len(text) > layout.MAX_MAIN_CHARS:
        limit = f"{layout.MAX_MAIN_CHARS:,}"
        yield OverLimit(
            msg("%(path)s would pass %(limit)s characters. Shorten it.", path=edit.path, limit=limit)
        )
    is_main = step["action"] in ("create", "edit") or (step.get("file_path") or layout.MAIN) == layout.MAIN
    for problem in header.validate(text, PurePosixPath(edit.path).parent.name) if is_main else ():
        if problem.blocks:
            yield Invalid(msg("Hermes refuses to save this text. %(reason)s", reason=problem.message))
    if step["action"] == "create" and version.detect(workspace.home) >= Release.V0_20:
        description = (header.parse(text).text("description") or "").strip().strip("'\"")
        if len(description) > _MAX_NEW_DESCRIPTION:
            message = msg(
                "Hermes refuses a new skill whose description passes %(limit)s characters. Shorten it.",
                limit=_MAX_NEW_DESCRIPTION,
            )
            yield Invalid(message)
    if config.read(workspace.home).switch("skills.guard_agent_created", False):
        yield Invalid(
            msg("Hermes is set to scan the agent's skills. Approve this there, with /skills approve.")
        )


def _difference(edit: Edit) -> FileDifference:
    status = "removed" if edit.data is None else "added" if edit.base is None else "changed"
    return FileDifference(edit.path, status, lambda: (edit.base, edit.data))


def _requested_difference(payload: Payload) -> list[FileDifference]:
    """Show what a step asks for, when it no longer applies."""
    old = payload.get("old_string") or ""
    new = payload.get("new_string") or payload.get("content") or payload.get("file_content") or ""
    name = f"{payload.get('name') or ''}/{payload.get('file_path') or layout.MAIN}"[:300]
    shown = FileDifference(name, "changed", lambda: (old.encode(), new.encode()))
    return [shown] if old or new else []
