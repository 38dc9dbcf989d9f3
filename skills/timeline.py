"""One skill's history, followed through its moves, and plans that take that skill alone back.

A bundled skill can also be compared with, and reset to, what Hermes shipped.
"""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from hermes_web.errors import Ambiguous, Conflict, Invalid, NotFound
from hermes_web.hermes import install
from hermes_web.hermes.version import LATEST
from hermes_web.history import revert
from hermes_web.history.allowlist import is_within
from hermes_web.history.log import Change, FileChange, Filter
from hermes_web.history.objects import Blob
from hermes_web.history.plan import Edit, Plan, Revision, moved, unmoved
from hermes_web.message import Message, msg, msg_n
from hermes_web.workspace import Finding, Workspace
from skills import files, layout, library, records, switches
from skills.skill import Skill, summarize


@dataclass(frozen=True)
class Step:
    """What one change did to one skill."""

    change: Change
    was: str
    path: str
    """The skill's folder after the change; `was` is the one before."""
    files: Sequence[FileChange]
    """Those whose content changed, by their paths inside the skill."""

    @property
    def is_deletion(self) -> bool:
        return any(file.path == layout.MAIN and not file.after for file in self.files)

    @property
    def is_whole(self) -> bool:
        """The skill came or went, so every line of it differs."""
        return any(file.path == layout.MAIN and not (file.before and file.after) for file in self.files)

    @property
    def sentence(self) -> Message:
        if self.change.is_baseline:
            return msg("Already there")
        if layout.is_archived(self.was) != layout.is_archived(self.path):
            was, path = self.was, self.path
            return (
                msg("Brought back to %(path)s", path=path)
                if layout.is_archived(was)
                else msg("Archived from %(path)s", path=was)
            )
        if self.was != self.path:
            return msg("Moved from %(old)s to %(new)s", old=self.was, new=self.path)
        if self.is_deletion:
            return msg("Deleted")
        if any(file.path == layout.MAIN and not file.before for file in self.files):
            return msg("Brought back") if self.change.target else msg("Created")
        if len(self.files) == 1:
            return msg("Changed %(file)s", file=self.files[0].path)
        return msg_n("Changed %(count)s file", "Changed %(count)s files", len(self.files))


@dataclass(frozen=True)
class DeletedSkill:
    """A skill that only history has, and the change that deleted it."""

    path: str
    name: str
    description: str
    change: Change


@dataclass(frozen=True)
class Comparison:
    """How a bundled skill differs from what Hermes shipped."""

    revisions: list[Revision]
    """From the original to the present, for each file that differs."""
    is_exact: bool
    """The original is the very one that was put into this home, not that of another release."""


def steps(workspace: Workspace, path: str) -> Iterator[Step]:
    """Yield the changes to the skill that is now at `path`, newest first."""
    folder, before = layout.in_home(path), None
    while changes := workspace.log.changes(Filter(paths=[folder], before=before), 20):
        for before in changes:
            earlier = unmoved(folder, before.moves)
            if earlier == folder != moved(folder, before.moves):
                return  # Another skill left this place; what came before is its story.
            yield _make_step(before, earlier, folder)
            if earlier != folder:
                folder = earlier
                break


def moved_to(workspace: Workspace, path: str) -> str:
    """Return where the folder that was last at this path is now."""
    folder = layout.in_home(path)
    if last := workspace.log.latest(Filter(paths=[folder])):
        for moves in (last.moves, *workspace.log.moves_after(last)):
            folder = moved(folder, moves)
    return folder.removeprefix(f"{layout.ROOT}/")


def step_of(workspace: Workspace, skill: Skill, change_id: str) -> Step:
    """Return what one change did to the skill, or refuse if it did nothing."""
    workspace.ledger.catch_up(["skills"])
    change = workspace.log.get(change_id)
    for step in steps(workspace, skill.path):
        if step.change.id == change.id:
            return step
    raise NotFound(msg("That change did not touch %(name)s. Pick one from its history.", name=skill.name))


def files_after(workspace: Workspace, change: Change, path: str) -> dict[str, Blob]:
    """Return the skill's own files as the change left them, without those of skills nested in it."""
    folder = layout.in_home(path)
    held = {
        file.removeprefix(f"{folder}/"): blob for file, blob in workspace.log.files(change, folder).items()
    }
    nested = [
        posixpath.dirname(file)
        for file in held
        if file.endswith(f"/{layout.MAIN}") and file.split("/")[0] not in layout.SUPPORT_FOLDERS
    ]
    return {file: blob for file, blob in held.items() if not any(is_within(file, inner) for inner in nested)}


def undo(workspace: Workspace, skill: Skill, change_id: str) -> Plan:
    """Take back what one change did to this skill. Later changes, and other skills, stay."""
    step = step_of(workspace, skill, change_id)
    if step.change.is_baseline:
        raise Invalid(
            msg(
                "The skill was there before recording began, so this cannot be undone. Remove the skill "
                "instead."
            )
        )
    path = step.was if step.was != step.path else skill.path
    versions = {file.path: (file.after, file.before) for file in step.files}
    plan = _plan_versions(workspace, skill, path, versions)
    edits = [*plan.edits, *revert.later_file_deletions(workspace.log, step.change, plan.edits)]
    return replace(plan, edits=edits, action="revert", target=step.change.id)


def roll_back(workspace: Workspace, skill: Skill, change_id: str) -> Plan:
    """Return every file of the skill, and its place, to how a change left them."""
    step = step_of(workspace, skill, change_id)
    if step.is_deletion:
        raise Invalid(msg("That change deleted the skill. Pick an earlier one."))
    now = files_after(workspace, workspace.log.latest() or step.change, skill.path)
    then = files_after(workspace, step.change, step.path)
    versions = {file: (now.get(file), then.get(file)) for file in sorted({*now, *then})}
    return replace(
        _plan_versions(workspace, skill, step.path, versions), action="restore", target=step.change.id
    )


def deleted(workspace: Workspace) -> list[DeletedSkill]:
    """Return the skills that history has and the disk does not, latest first."""
    gone, settled = [], set()
    for change in workspace.log.changes(Filter(paths=[layout.ROOT])):
        for file in change.files:
            folder, name = posixpath.split(file.path)
            if name != layout.MAIN or folder in settled or folder == layout.ROOT:
                continue
            settled.add(folder)
            is_support = set(folder.split("/")[2:]) & set(layout.SUPPORT_FOLDERS)
            if not file.after and moved(folder, change.moves) == folder and not is_support:
                about = summarize(workspace.log.read(file.before) or b"", posixpath.basename(folder), LATEST)
                gone.append(
                    DeletedSkill(
                        folder.removeprefix(f"{layout.ROOT}/"), about.name, about.description, change
                    )
                )
    return gone


def find_deleted(workspace: Workspace, wanted: str) -> DeletedSkill:
    workspace.ledger.catch_up(["skills"])
    named = [gone for gone in deleted(workspace) if wanted in (gone.path, gone.name)]
    named = [gone for gone in named if gone.path == wanted] or named
    if not named:
        raise NotFound(
            msg("No archived or deleted skill is called “%(name)s”. Look in their lists.", name=wanted)
        )
    if len(named) > 1:
        paths = ", ".join(gone.path for gone in named)
        raise Ambiguous(
            msg(
                "Several skills are called “%(name)s”. Give one of these paths: %(paths)s.",
                name=wanted,
                paths=paths,
            )
        )
    return named[0]


def choose_among_namesakes(
    workspace: Workspace, skills: Sequence[DeletedSkill]
) -> tuple[list[DeletedSkill], list[Finding]]:
    """Choose the skills that can come back together, and say why each other one stays deleted.

    Hermes loads one skill of a name. Of namesakes, the one that was deleted last comes back.
    """
    found, chosen, notes = library.load(workspace), list[DeletedSkill](), []
    taken: dict[str, str] = {}
    for gone in sorted(skills, key=lambda gone: -gone.change.seq):
        rival = taken.get(gone.name) or next((skill.path for skill in found.named(gone.name)), None)
        if layout.is_archived(gone.path):
            chosen.append(gone)
        elif rival:
            message = msg(
                "%(path)s stays deleted, since %(other)s has the same name. "
                "Rename or archive that one, then bring it back.",
                path=gone.path,
                other=rival,
            )
            notes.append(Finding("warning", "name_taken", message))
        else:
            chosen.append(gone)
            taken[gone.name] = gone.path
    if notes and not chosen:
        raise Conflict(notes[0].message)
    return chosen, notes


def bring_back(workspace: Workspace, skills: Sequence[DeletedSkill]) -> Plan:
    """Plan to restore each skill as it was just before it was deleted."""
    log, found = workspace.log, library.load(workspace)
    edits, names = [], set()
    for gone in skills:
        if not layout.is_archived(gone.path):
            if gone.name in names or found.named(gone.name):
                raise name_taken_error(gone.name)
            names.add(gone.name)
        last = log.latest(Filter(before=gone.change)) or gone.change
        for file, blob in files_after(workspace, last, gone.path).items():
            edits.append(Edit(layout.in_home(f"{gone.path}/{file}"), None, log.read(blob), blob.executable))
    edits += switches.state_edits(workspace, dict.fromkeys(names, "active"))
    return Plan(edits, "revert", target=skills[0].change.id if skills else None)


def compare_with_original(workspace: Workspace, skill: Skill) -> Comparison:
    """Compare a bundled skill with its original.

    That is the copy, in Hermes's installation or in history, whose checksum fits; or else the installed
    one.
    """
    if skill.origin != "bundled":
        raise Invalid(msg("%(name)s did not come with Hermes. See its history instead.", name=skill.name))
    now = {path: content.data for path, content in files.read_all(workspace, skill).items()}
    wanted = records.bundled_checksums(workspace.home).get(skill.name)
    if records.checksum(now) == wanted:
        return Comparison([], True)
    installed = list(_installed_copies(workspace, skill))
    exact = next((copy for copy in installed if records.checksum(copy) == wanted), None)
    exact = exact or next(
        (copy for copy in _recorded_copies(workspace, skill) if records.checksum(copy) == wanted), None
    )
    original = exact or next(iter(installed), None)
    if original is None:
        raise NotFound(
            msg(
                "%(name)s was changed before history began, and Hermes's own copy was not found. "
                "Put the hermes command on the PATH, then try again.",
                name=skill.name,
            )
        )
    revisions = (Revision(path, original.get(path), now.get(path)) for path in sorted({*original, *now}))
    return Comparison([revision for revision in revisions if revision.before != revision.after], bool(exact))


def reset_to_original(workspace: Workspace, skill: Skill) -> Plan:
    """Plan to make a bundled skill as shipped again, since only then does Hermes update it."""
    revisions = compare_with_original(workspace, skill).revisions
    return Plan([Edit(skill.tracked(r.path), r.after, r.before) for r in revisions], "reset")


def _plan_versions(
    workspace: Workspace, skill: Skill, path: str, versions: Mapping[str, tuple[Blob | None, Blob | None]]
) -> Plan:
    """Plan to move the skill to `path` and swap its files.

    `versions` has, for each file, what is taken back and what returns.
    """
    read, edits = workspace.log.read, []
    skill.tracked(skill.main)  # Refuses a skill that history does not hold.
    for file, (base, wanted) in versions.items():
        if base != wanted:
            bit = wanted.executable if wanted and (not base or base.executable != wanted.executable) else None
            edits.append(Edit(layout.in_home(f"{path}/{file}"), read(base), read(wanted), bit))
    if path == skill.path:
        return Plan(edits)
    main = read(versions.get(layout.MAIN, (None, None))[1])
    name = summarize(main, posixpath.basename(path), LATEST).name if main else skill.name
    is_archived = layout.is_archived(path)
    if not is_archived and any(other.path != skill.path for other in library.load(workspace).named(name)):
        raise name_taken_error(name)
    changes_archived = is_archived != (skill.state == "archived")
    state = ("archived" if is_archived else "active") if changes_archived else None
    edits += switches.rename_edits(workspace, skill.name, name, state)
    return Plan(edits, moves=[files.folder_move(skill, path)])


def _make_step(change: Change, earlier: str, folder: str) -> Step:
    def inside(top: str) -> dict[str, FileChange]:
        """By path in the skill. A flat skill is itself the file."""
        return {
            posixpath.basename(top) if file.path == top else file.path.removeprefix(f"{top}/"): file
            for file in change.files
            if is_within(file.path, top)
        }

    before = {path: file.before for path, file in inside(earlier).items()}
    after = {path: file.after for path, file in inside(folder).items()}
    changed = (FileChange(file, before.get(file), after.get(file)) for file in sorted({*before, *after}))
    was, path = (top.removeprefix(f"{layout.ROOT}/") for top in (earlier, folder))
    return Step(change, was, path, [file for file in changed if file.before != file.after])


def name_taken_error(name: str) -> Conflict:
    return Conflict(
        msg("Another skill is called “%(name)s” now. Rename or archive that one, then try again.", name=name)
    )


def _recorded_copies(workspace: Workspace, skill: Skill) -> Iterator[dict[str, bytes]]:
    for step in steps(workspace, skill.path):
        held = files_after(workspace, step.change, step.path)
        yield {path: workspace.log.read(blob) or b"" for path, blob in held.items()}


def _installed_copies(workspace: Workspace, skill: Skill) -> Iterator[dict[str, bytes]]:
    """Yield the skill's files from the installer's clone and from the `hermes` command's environment."""
    places = [workspace.home.root / "hermes-agent"]
    if command := install.find_command(workspace.home):
        places += command.resolve().parents[1:3]
    for place in places:
        for main in (place / layout.ROOT).rglob(layout.MAIN):
            if main.parent.name == skill.folder_name and not main.is_relative_to(workspace.home.skills):
                kept = (file.path for file in files.walk(main.parent) if file.is_kept)
                yield {path: (main.parent / path).read_bytes() for path in kept}
