"""Writing skills and their files. Each verb returns a plan, for the ledger to preview or apply."""

import os

from hermes_web.errors import Conflict, Invalid, Unreadable
from hermes_web.history.allowlist import is_within
from hermes_web.history.formats import as_text
from hermes_web.history.plan import Edit, Move, Plan
from hermes_web.message import msg
from hermes_web.text.encoding import for_editor, from_editor, require_utf8
from hermes_web.workspace import Workspace
from skills import files, header, layout, library, switches
from skills.library import Library
from skills.skill import Skill

TEMPLATE = msg(
    "## When to use\n\nSay which requests or situations call for this skill.\n\n"
    "## Steps\n\n1. Write the first step, with the exact command.\n2. Write the next one.\n\n"
    "## Pitfalls\n\n- Name what tends to go wrong, and how to avoid it.\n\n"
    "## Verification\n\nSay how to tell that it worked.\n"
)


def from_template(name: str, description: str, body: str = str(TEMPLATE)) -> str:
    if not description.strip():
        raise Invalid(msg("A skill needs a description. Say in one short sentence when to use it."))
    return header.compose(
        name.strip(), " ".join(require_utf8(description).split()), f"# {name.strip()}\n\n{body}"
    )


def create(workspace: Workspace, name: str, text: str, category: str = "") -> Plan:
    """`text` is the whole SKILL.md."""
    found = library.load(workspace)
    path = layout.place(category, layout.valid_name(name), found.categories)
    require_free(workspace, found, path, name.strip())
    edit = Edit(layout.in_home(f"{path}/{layout.MAIN}"), None, require_utf8(text).encode())
    return Plan([edit, *switches.stating(workspace, {name.strip(): "active"})], "create")


def save(workspace: Workspace, skill: Skill, file: str, text: str, seen: str | None = None) -> Plan:
    """`seen` is the token from `Ledger.remember` that the editor opened with; later writes are merged in."""
    path = files.target(skill, file)
    base = workspace.ledger.read(path) if seen is None else workspace.ledger.recall(seen)
    if as_text(base or b"") is None:
        raise not_text(file)
    return rewrite(path, base, require_utf8(text))


def rewrite(path: str, base: bytes | None, text: str) -> Plan:
    """`text` is an editor's version of `base`."""
    data = from_editor(text, base)
    return Plan([Edit(path, base, data)] if data != base else [])


def add_file(workspace: Workspace, skill: Skill, file: str, data: bytes, *, overwrite: bool = False) -> Plan:
    path = files.target(skill, file)
    base = workspace.ledger.read(path)
    if base is not None and not overwrite:
        raise _exists(file)
    return Plan([Edit(path, base, data)])


def rename_file(workspace: Workspace, skill: Skill, file: str, to: str) -> Plan:
    (removal,) = delete_file(workspace, skill, file).edits
    path = files.target(skill, to)
    if path == removal.path:
        return Plan()
    if workspace.ledger.read(path) is not None:
        raise _exists(to)
    executable = files.read_all(workspace, skill)[file].executable
    return Plan([removal, Edit(path, None, removal.base, executable)])


def delete_file(workspace: Workspace, skill: Skill, file: str) -> Plan:
    if file == skill.main:
        raise Invalid(
            msg("A skill cannot be without its SKILL.md. Rename or remove the whole skill instead.")
        )
    return Plan([Edit(skill.tracked(file), files.read(workspace, skill, file), None)])


def move(workspace: Workspace, skill: Skill, name: str | None = None, category: str | None = None) -> Plan:
    """A new name goes to both the folder and the header. `None` keeps the name or the category."""
    if skill.state == "archived":
        raise Invalid(msg("%(name)s is archived. Restore it first.", name=skill.name))
    found = library.load(workspace)
    name = None if name is None else name.strip()
    folder = skill.folder_name if name in (None, skill.folder_name) else layout.valid_name(name or "")
    path = layout.place(skill.category if category is None else category, folder, found.categories)
    renamed = name is not None and name != skill.name
    require_free(workspace, found, path, folder if renamed else None, apart_from=skill)
    moves = [folder_move(skill, path)] if path != skill.path else []
    edits = []
    if renamed:
        base = files.read(workspace, skill, skill.main)
        edits = [Edit(layout.in_home(f"{path}/{skill.main}"), base, with_name(base, folder))]
        edits += switches.renaming(workspace, skill.name, folder)
    return Plan(edits, "move", moves)


def with_name(data: bytes, name: str) -> bytes:
    if as_text(data) is None or header.parse(data.decode()).form != "ok":
        raise Invalid(msg("The header cannot be read, so the name in it cannot be changed. Repair it first."))
    return from_editor(header.with_field(for_editor(data), "name", name), data)


def folder_move(skill: Skill, path: str) -> Move:
    if skill.is_flat:
        raise Invalid(msg("This skill has no folder yet. Repair it first."))
    if skill.link not in (None, skill.path):
        raise behind_link(skill)
    return Move(skill.tracked("").rstrip("/"), layout.in_home(path))


def require_free(
    workspace: Workspace, found: Library, path: str, name: str | None, apart_from: Skill | None = None
) -> None:
    """Nothing lies at the path or holds it, and no other live skill answers to the name."""
    others = [skill for skill in found.live if not apart_from or skill.path != apart_from.path]
    taken = [s for s in others if name in (s.name, s.folder_name) or s.path == path]
    if taken:
        raise Conflict(
            msg("A skill of that name is at %(path)s already. Choose another name.", path=taken[0].path),
            path=taken[0].path,
        )
    is_staying = apart_from is not None and apart_from.category == path.rpartition("/")[0]
    if not is_staying and (above := next((s for s in others if is_within(path, s.path)), None)):
        raise Conflict(msg("%(path)s is a skill, not a category. Choose another category.", path=above.path))
    if any(skill.path.startswith(f"{path}/") for skill in others) and not (
        apart_from and apart_from.path == path
    ):
        raise Conflict(msg("%(path)s is a category. Choose another name.", path=path))
    if os.path.lexists(workspace.home.skills / path / layout.MAIN) and not found.at(path):
        raise _exists(path)


def behind_link(skill: Skill) -> Invalid:
    return Invalid(
        msg(
            "%(name)s lies behind the link %(link)s, so this would take files out of another folder. "
            "Disable the skill instead.",
            name=skill.name,
            link=skill.link,
        )
    )


def not_text(file: str) -> Unreadable:
    return Unreadable(
        msg("%(file)s is not UTF-8 text, so it cannot be edited here. Repair or replace it.", file=file)
    )


def _exists(path: str) -> Conflict:
    return Conflict(msg("%(path)s already exists. Choose another name, or replace it.", path=path))
