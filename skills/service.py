"""Changing skills and their files. Each verb returns a plan, for the ledger to preview or apply."""

import os
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from importlib import import_module

from hermes_web.errors import Conflict, Invalid, Unreadable
from hermes_web.hermes import cron
from hermes_web.history import formats
from hermes_web.history.allowlist import is_within
from hermes_web.history.formats import as_text
from hermes_web.history.plan import Edit, Move, Plan
from hermes_web.message import msg
from hermes_web.text.encoding import for_editor, from_editor, require_utf8
from hermes_web.text.fold import fold
from hermes_web.text.words import GRAMMAR, split
from hermes_web.workspace import Workspace
from skills import files, header, layout, library, switches, timeline
from skills.files import folder_move
from skills.library import Library
from skills.skill import Skill

TEMPLATE = msg(
    "## When to use\n\nSay which requests or situations call for this skill.\n\n"
    "## Steps\n\n1. Write the first step, with the exact command.\n2. Write the next one.\n\n"
    "## Pitfalls\n\n- Name what tends to go wrong, and how to avoid it.\n\n"
    "## Verification\n\nSay how to tell that it worked.\n"
)
_ARCHIVE_TIMESTAMP = re.compile(r"-[0-9]{14}$")
_MAX_WORDS = 5
_MAX_SYLLABLES = 8
_HAN = re.compile("[\u3400-\u9fff]+")
# Addresses, paths and masked secrets belong to one occasion, and say nothing of the task.
_ADDRESSES_AND_PATHS = re.compile(
    r"<secret>|(?<![!-~])[!-~]*?(?:://|www\.|[@\\]|(?<![a-z0-9])/|/[!-.0-~]*[/.]|\.(?:com|cn|org|net|io)\b)[!-~]*"
)
_FILLER_WORDS = (GRAMMAR - {"user"}) | {"can", "could"}
_FILLER_HAN = re.compile(
    "你好|您好|麻烦你?|请你?(?=帮)|^请|帮我们?|帮忙|给我|替我|我想要?|我要|能不能|可不可以|可以|一下|一个"
    "|[这那][个些份篇张]|我们?的|谢谢|(?<!目)的|把|[吗呢吧啊]"
)
_MAX_SCANNED_CHARS = 300


def from_template(name: str, description: str, body: str = str(TEMPLATE)) -> str:
    """Return the text of a new SKILL.md."""
    if not description.strip():
        raise Invalid(msg("A skill needs a description. Say in one short sentence when to use it."))
    return header.compose(
        name.strip(), " ".join(require_utf8(description).split()), f"# {name.strip()}\n\n{body}"
    )


def create(workspace: Workspace, name: str, text: str, category: str = "") -> Plan:
    """Plan a new skill whose whole SKILL.md is `text`."""
    found = library.load(workspace)
    path = layout.place(category, layout.valid_name(name), found.categories)
    require_free(workspace, found, path, name.strip())
    edit = Edit(layout.in_home(f"{path}/{layout.MAIN}"), None, require_utf8(text).encode())
    return Plan([edit, *switches.state_edits(workspace, {name.strip(): "active"})], "create")


def save(workspace: Workspace, skill: Skill, file: str, text: str, seen: str | None = None) -> Plan:
    """Plan to save a file from an editor.

    `seen` is the token of the version that the editor opened with; later writes are merged in.
    """
    path = files.target(skill, file)
    base = workspace.ledger.read(path) if seen is None else workspace.ledger.load_edit_base(seen)
    if as_text(base or b"") is None:
        raise not_text(file)
    return rewrite(path, base, require_utf8(text))


def rewrite(path: str, base: bytes | None, text: str) -> Plan:
    """Plan to replace `base` by an editor's version of it, keeping its line endings."""
    data = from_editor(text, base)
    return Plan([Edit(path, base, data)] if data != base else [])


def add_file(workspace: Workspace, skill: Skill, file: str, data: bytes, *, overwrite: bool = False) -> Plan:
    path = files.target(skill, file)
    base = workspace.ledger.read(path)
    if base is not None and not overwrite:
        raise _exists_error(file)
    return Plan([Edit(path, base, data)])


def rename_file(workspace: Workspace, skill: Skill, file: str, to: str) -> Plan:
    (removal,) = delete_file(workspace, skill, file).edits
    path = files.target(skill, to)
    if path == removal.path:
        return Plan()
    if workspace.ledger.read(path) is not None:
        raise _exists_error(to)
    executable = files.read_all(workspace, skill)[file].executable
    return Plan([removal, Edit(path, None, removal.base, executable)])


def delete_file(workspace: Workspace, skill: Skill, file: str) -> Plan:
    if file == skill.main:
        raise Invalid(
            msg("A skill cannot be without its SKILL.md. Rename or remove the whole skill instead.")
        )
    return Plan([Edit(skill.tracked(file), files.read(workspace, skill, file), None)])


def move(
    workspace: Workspace,
    skill: Skill,
    name: str | None = None,
    category: str | None = None,
    *,
    update_jobs: bool = False,
) -> Plan:
    """Plan to rename a skill, in both folder and header, or to change its category. None keeps either.

    With `update_jobs`, the scheduled jobs that load it follow in the same change.
    """
    if skill.state == "archived":
        raise Invalid(msg("%(name)s is archived. Bring it back first.", name=skill.name))
    found = library.load(workspace)
    name = None if name is None else name.strip()
    folder = skill.folder_name if name in (None, skill.folder_name) else layout.valid_name(name or "")
    path = layout.place(skill.category if category is None else category, folder, found.categories)
    renamed = name is not None and name != skill.name
    require_free(workspace, found, path, folder if renamed else None, moving=skill)
    moves = [folder_move(skill, path)] if path != skill.path else []
    edits = []
    if renamed:
        base = files.read(workspace, skill, skill.main)
        edits = [Edit(layout.in_home(f"{path}/{skill.main}"), base, with_name(base, folder))]
        edits += switches.rename_edits(workspace, skill.name, folder)
    if update_jobs:
        edits += _job_edits(workspace, skill, (folder if renamed else skill.name, path))
    return Plan(edits, "move", moves)


def jobs_loading(workspace: Workspace, skill: Skill) -> list[cron.Job]:
    """Return the scheduled jobs that load the skill. If their list is damaged, the save says so."""
    with suppress(Unreadable):
        return cron.jobs_loading(cron.read_jobs(workspace.home), skill.name, skill.path)
    return []


def _job_edits(workspace: Workspace, skill: Skill, new: tuple[str, str]) -> list[Edit]:
    seen, old, changes = workspace.ledger.read(cron.PATH), (skill.name, skill.path), {}
    for key, job in formats.decode_values(seen).items():
        if isinstance(job, dict) and "skills" in job:
            changes[key] = job | {"skills": cron.renamed(workspace.home, job["skills"], old, new)}
    edit = formats.set_values(cron.PATH, seen, changes)
    return [edit] if edit.data != seen else []


def with_name(data: bytes, name: str) -> bytes:
    """Return the SKILL.md with another name in its header."""
    if as_text(data) is None or header.parse(data.decode()).form != "ok":
        raise Invalid(msg("The header cannot be read, so the name in it cannot be changed. Repair it first."))
    return from_editor(header.with_field(for_editor(data), "name", name), data)


def require_free(
    workspace: Workspace, found: Library, path: str, name: str | None, moving: Skill | None = None
) -> None:
    """Refuse if something lies at the path or holds it, or another live skill answers to the name."""
    others = [skill for skill in found.live if not moving or skill.path != moving.path]
    taken = [s for s in others if name in (s.name, s.folder_name) or s.path == path]
    if taken:
        raise Conflict(
            msg("A skill of that name is at %(path)s already. Choose another name.", path=taken[0].path),
            path=taken[0].path,
        )
    is_staying = moving is not None and moving.category == path.rpartition("/")[0]
    if not is_staying and (above := next((s for s in others if is_within(path, s.path)), None)):
        raise Conflict(msg("%(path)s is a skill, not a category. Choose another category.", path=above.path))
    is_own_path = moving is not None and moving.path == path
    if not is_own_path and any(skill.path.startswith(f"{path}/") for skill in others):
        raise Conflict(msg("%(path)s is a category. Choose another name.", path=path))
    if os.path.lexists(workspace.home.skills / path / layout.MAIN) and not found.at(path):
        raise _exists_error(path)


def not_text(file: str) -> Unreadable:
    """Return the error for editing a file that is not UTF-8."""
    return Unreadable(
        msg("%(file)s is not UTF-8 text, so it cannot be edited here. Repair or replace it.", file=file)
    )


def enable(workspace: Workspace, skills: Sequence[Skill]) -> Plan:
    names = {name for skill in skills for name in (skill.name, skill.folder_name)}
    return Plan(switches.disabled_edits(workspace, drop=names), "enable")


def disable(workspace: Workspace, skills: Sequence[Skill]) -> Plan:
    return Plan(switches.disabled_edits(workspace, add=[skill.name for skill in skills]), "disable")


def pin(workspace: Workspace, skills: Sequence[Skill]) -> Plan:
    return Plan(switches.pin_edits(workspace, [skill.name for skill in skills], True), "pin-skill")


def unpin(workspace: Workspace, skills: Sequence[Skill]) -> Plan:
    return Plan(switches.pin_edits(workspace, [skill.name for skill in skills], False), "unpin-skill")


def archive(workspace: Workspace, skills: Sequence[Skill], also: Mapping[str, str] = {}) -> Plan:
    """Plan to move skills into .archive, where Hermes's own restore finds them.

    `also` sets the states of other skills.
    """
    live = _outermost([skill for skill in skills if skill.state != "archived"])
    moves: list[Move] = []
    for skill in live:
        moves.append(files.folder_move(skill, _free_in_archive(workspace, skill.folder_name, moves)))
    staying = {
        skill.name for skill in library.load(workspace).live if skill.path not in {s.path for s in live}
    }
    states = {skill.name: "archived" for skill in live if skill.name not in staying}
    return Plan(switches.state_edits(workspace, {**also, **states}), "archive", moves)


def restore(workspace: Workspace, skills: Sequence[Skill], category: str | None = None) -> Plan:
    """Plan to move archived skills back to the category that they left, unless another is given."""
    found = library.load(workspace)
    archived = _outermost([skill for skill in skills if skill.state == "archived"])
    workspace.ledger.catch_up(["skills"])
    moves, names = [], set()
    for skill in archived:
        path = original_path(workspace, skill)
        if category is not None:
            path = layout.place(category, posixpath.basename(path), found.categories)
        if skill.name in names or found.named(skill.name) or found.at(path):
            raise timeline.name_taken_error(skill.name)
        names.add(skill.name)
        moves.append(files.folder_move(skill, path))
    return Plan(switches.state_edits(workspace, dict.fromkeys(names, "active")), "unarchive", moves)


def remove(workspace: Workspace, skills: Sequence[Skill]) -> Plan:
    """Plan to delete what history can bring back. Anything else, such as an inner .git, stays on disk."""
    edits = {}
    for skill in skills:
        if skill.link and skill.is_versioned:
            raise files.behind_link(skill)
        if any(problem.code == "unreadable" for problem in skill.problems):
            raise Invalid(
                msg("%(name)s cannot be read, so it could not be brought back. Archive it.", name=skill.name)
            )
        for file, content in files.read_all(workspace, skill).items():
            edits[skill.tracked(file)] = Edit(skill.tracked(file), content.data, None)
    return Plan(list(edits.values()), "remove")


VERBS: dict[str, Callable[[Workspace, Sequence[Skill]], Plan]] = {
    verb.__name__: verb for verb in (enable, disable, pin, unpin, archive, restore, remove)
}


def original_path(workspace: Workspace, skill: Skill) -> str:
    """Return where an archived skill came from: by history, or else by its path inside the archive."""
    for step in timeline.steps(workspace, skill.path):
        if not layout.is_archived(step.was):
            return step.was
    return _ARCHIVE_TIMESTAMP.sub(
        "", "/".join(part for part in skill.path.split("/") if part != layout.ARCHIVE)
    )


def suggest_name(*texts: str) -> str:
    """Return a name from the opening words of the first text that has any, or "".

    Hermes takes only Latin letters and digits in a name, so Chinese becomes pinyin.
    """
    return next(filter(None, map(_name_from, texts)), "")


def _exists_error(path: str) -> Conflict:
    return Conflict(msg("%(path)s already exists. Choose another name, or replace it.", path=path))


def _free_in_archive(workspace: Workspace, name: str, planned: Sequence[Move]) -> str:
    path, time = f"{layout.ARCHIVE}/{name}", datetime.now(UTC)
    taken = {move.destination for move in planned}
    while layout.in_home(path) in taken or os.path.lexists(workspace.home.skills / path):
        path, time = f"{layout.ARCHIVE}/{name}-{time:%Y%m%d%H%M%S}", time + timedelta(seconds=1)
    return path


def _outermost(skills: Sequence[Skill]) -> list[Skill]:
    """Drop the skills that lie inside another one's folder, since they travel with it."""
    by_path = {skill.path: skill for skill in skills}
    return [s for path, s in by_path.items() if not any(is_within(path, p) and p != path for p in by_path)]


def _name_from(text: str) -> str:
    folded = _ADDRESSES_AND_PATHS.sub(" ", fold(text[:_MAX_SCANNED_CHARS]))
    found = [word[0].removesuffix("'s") for word in split(folded, joiners="_")]
    words: list[str] = []
    for word in dict.fromkeys(found):
        if _HAN.match(word):
            words += _pinyin(_FILLER_HAN.sub(" ", word))
        elif word not in _FILLER_WORDS:
            words += re.findall("[a-z0-9]*[a-z][a-z0-9]*", word)
    most = _MAX_SYLLABLES if any(map(_HAN.match, found)) else _MAX_WORDS
    # Room is left for the number that tells namesakes apart.
    return "-".join(words[:most])[: layout.MAX_NAME - 4].strip("-")


def _pinyin(text: str) -> list[str]:
    """Return its syllables. The dictionary is large, so it is loaded only for Chinese text."""
    syllables = import_module("pypinyin").lazy_pinyin(text, errors="ignore")
    return [syllable for syllable in syllables if syllable.isascii()]
