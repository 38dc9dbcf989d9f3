"""Proposed entries, skills, patches and merges: their plans, their storage and their items in the inbox.

They wait in the data folder, so the agent never reads them. A plan is built anew on the files as they are.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Literal

from hermes_web import inbox_items
from hermes_web.errors import Conflict, NotFound, Refusal
from hermes_web.fs import make_folder
from hermes_web.history.formats import as_text
from hermes_web.history.plan import Edit, Plan
from hermes_web.inbox_items import Action, Decision, Draft, Editor, Item, Review, Source
from hermes_web.message import Message, msg
from hermes_web.saving import save
from hermes_web.stored.json_files import StateFile
from hermes_web.text.encoding import for_editor
from hermes_web.timeline import differences
from hermes_web.timeline.differences import Differences
from hermes_web.workspace import Workspace
from memory import stores
from memory.queries import entry_id
from memory.service import add_entry, replace_entry
from sessions.proposed import FORMAT, drop_orphans, folder
from skills import files, header, library, service
from skills import service as skills
from skills.skill import Skill

_ID = re.compile("proposal-[0-9a-f]{8}")
_NEW_KEY = "new"


@dataclass(frozen=True)
class Proposal:
    kind: Literal["entry", "skill", "patch", "merge"]
    target: str
    """A store, a new skill's name, or the path of the skill that changes."""
    text: str
    old: str = ""
    """The entry, or a patch's passage, that `text` replaces; without one it is added at the end."""
    other: str = ""
    """For a merge, the skill that is archived."""
    seen: str = ""
    """For a merge, `skills_digest` of the two skills that the model read."""
    reason: str = ""
    model: str = ""
    """Empty for a draft that was made without one."""
    confidence: int | None = None
    session_id: str = ""
    message_id: int | None = None
    """The user's message that `reason` quotes."""

    @property
    def id(self) -> str:
        """Hash the content, so that asking twice does not propose the same thing twice."""
        parts = json.dumps([self.kind, self.target, self.text, self.old, self.other, self.seen])
        return f"proposal-{hashlib.sha256(parts.encode()).hexdigest()[:8]}"

    @property
    def summary(self) -> Message:
        if self.kind == "entry":
            file = stores.file_name(stores.USER if self.target == "user" else stores.MEMORY)
            return msg("Proposed entry for %(file)s", file=file)
        if self.kind == "skill":
            return msg("Draft of a new skill, %(name)s", name=self.target)
        if self.kind == "patch":
            return msg("Proposed change to %(name)s", name=self.target)
        return msg("Proposed merge of %(other)s into %(name)s", other=self.other, name=self.target)

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "kind": self.kind,
            "target": self.target,
            "reason": self.reason,
            "model": self.model or None,
            "confidence": self.confidence,
            "session_id": self.session_id or None,
            "message_id": self.message_id,
        }


def build_plan(
    workspace: Workspace, proposal: Proposal, text: str | None = None, seen: str | None = None
) -> Plan:
    """Plan to apply the proposal.

    `text` is the user's version of `whole_text`, made when the skill was `seen`.
    """
    if text is None and proposal.kind == "patch":
        return _plan_patch(workspace, proposal)
    text = proposal.text if text is None else text
    if proposal.kind == "entry":
        return _plan_entry(workspace, proposal, text)
    if proposal.kind == "skill":
        return skills.create(workspace, header.parse(text).text("name") or proposal.target, text)
    skill = skill_at(workspace, proposal.target)
    saved = skills.save(workspace, skill, skill.main, text, seen)
    if proposal.kind == "patch":
        return saved
    other = skill_at(workspace, proposal.other)
    if skills_digest(workspace, [skill, other]) != proposal.seen:
        raise _outdated_error(skill.name)
    archived = service.archive(workspace, [other])
    edits = [*saved.edits, *supporting_file_edits(workspace, skill, other), *archived.edits]
    return replace(saved, edits=edits, moves=archived.moves)


def _plan_entry(workspace: Workspace, proposal: Proposal, text: str) -> Plan:
    store = stores.find(workspace.home, proposal.target)
    if not proposal.old:
        return add_entry(workspace, store, text)
    try:
        return replace_entry(workspace, store, entry_id(store.path, proposal.old), text)
    except NotFound:
        raise _outdated_error(store.file_name) from None


def whole_text(workspace: Workspace, proposal: Proposal) -> str:
    """Return the entry, or all of SKILL.md as it would be."""
    if proposal.kind != "patch":
        return proposal.text
    return _apply_patch(main_text(workspace, skill_at(workspace, proposal.target)), proposal)


def _plan_patch(workspace: Workspace, proposal: Proposal) -> Plan:
    """Plan a patch from one reading of the file.

    What the agent wrote before a second one would be taken back.
    """
    skill = skill_at(workspace, proposal.target)
    path, base = files.target(skill, skill.main), _main_data(workspace, skill)
    return skills.rewrite(path, base, _apply_patch(for_editor(base), proposal))


def _apply_patch(text: str, proposal: Proposal) -> str:
    if not proposal.old:
        return text if proposal.text in text else f"{text.rstrip()}\n\n{proposal.text}\n"
    if text.count(proposal.old) != 1:
        raise _outdated_error(proposal.target)
    return text.replace(proposal.old, proposal.text)


def supporting_file_edits(workspace: Workspace, skill: Skill, other: Skill) -> Iterator[Edit]:
    """Copy the other skill's supporting files, which the merged text may refer to."""
    own = files.read_all(workspace, skill)
    for path, content in files.read_all(workspace, other).items():
        if path != other.main and path not in own:
            yield Edit(files.target(skill, path), None, content.data, content.executable)
        elif path != other.main and own[path].data != content.data:
            raise Conflict(msg("Both skills have a different %(file)s. Rename one of them first.", file=path))


def main_text(workspace: Workspace, skill: Skill) -> str:
    return for_editor(_main_data(workspace, skill))


def _main_data(workspace: Workspace, skill: Skill) -> bytes:
    if as_text(data := files.read(workspace, skill, skill.main)) is None:
        raise skills.not_text(skill.main)
    return data


def skills_digest(workspace: Workspace, found: Sequence[Skill]) -> str:
    """Hash the skills' texts, to tell later whether they have changed."""
    return hashlib.sha256("\0".join(main_text(workspace, skill) for skill in found).encode()).hexdigest()[:16]


def skill_at(workspace: Workspace, path: str) -> Skill:
    """Return the skill at this path. Raises `Conflict` if it is gone."""
    if not (skill := library.load(workspace).at(path)):
        raise _outdated_error(path)
    return skill


def _outdated_error(name: str) -> Conflict:
    return Conflict(
        msg("%(name)s has changed since the model read it. Discard this and ask again.", name=name)
    )


@dataclass
class ReviewResult:
    """The proposals that a review made, and a count of what it left out."""

    proposals: list[Proposal] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """By the codes of `vetting.REASONS`. The text is not kept."""

    @property
    def reasons(self) -> list[tuple[Message, int]]:
        from hermes_web.upkeep.assist import vetting  # Slow to load, and every page imports this.

        return [(vetting.REASONS[code], count) for code, count in self.left_out.items()]

    def consider(
        self, workspace: Workspace, proposal: Proposal, threshold: int, objection: str | None
    ) -> None:
        """Store the proposal for the inbox, or count the reason not to."""
        is_unsure = (proposal.confidence or 0) < threshold
        if objection := objection or ("unsure" if is_unsure else _obstacle(workspace, proposal)):
            self.left_out[objection] += 1
        elif all(proposal.id != kept.id for kept in self.proposals):
            self.proposals.append(proposal)
            save_proposal(workspace, proposal)


def save_proposal(workspace: Workspace, proposal: Proposal) -> None:
    make_folder(folder(workspace))
    _file(workspace, proposal.id).write(asdict(proposal))


def waiting_ids(workspace: Workspace) -> list[str]:
    ids = sorted(file.stem for file in folder(workspace).glob("proposal-*.json"))
    return [proposal_id for proposal_id in ids if _read_proposal(_file(workspace, proposal_id))]


def load_proposal(workspace: Workspace, proposal_id: str) -> tuple[Proposal, datetime]:
    """Return a waiting proposal and the time when it was made."""
    file = _file(workspace, proposal_id)
    with suppress(OSError):
        if _ID.fullmatch(proposal_id) and (proposal := _read_proposal(file)):
            return proposal, datetime.fromtimestamp(file.path.stat().st_mtime).astimezone()
    raise NotFound(msg("That proposal no longer waits."))


def discard_proposal(workspace: Workspace, proposal_id: str) -> None:
    _file(workspace, proposal_id).delete()


def _file(workspace: Workspace, proposal_id: str) -> StateFile:
    return StateFile(folder(workspace) / f"{proposal_id}.json", FORMAT, escaped=False)


def _read_proposal(file: StateFile) -> Proposal | None:
    return file.read_or(lambda fields: Proposal(**fields), None)


def _obstacle(workspace: Workspace, proposal: Proposal) -> str | None:
    """Return why the proposal cannot be applied, or None.

    A full file is no obstacle: the user can make room.
    """
    try:
        expected = save(workspace, build_plan(workspace, proposal), dry_run=True)
        return None if expected.changes_something else "known"
    except Refusal as refusal:
        if refusal.code in ("busy", "unavailable", "unwritable", "unreadable"):
            raise
        return None if refusal.code == "over_limit" and proposal.kind == "entry" else "invalid"


def inbox_item(workspace: Workspace, item_id: str) -> Item:
    with suppress(Refusal):
        if _ID.fullmatch(item_id):
            drop_orphans(workspace, item_id)
    proposal, time = load_proposal(workspace, item_id)
    discard = partial(discard_proposal, workspace, item_id)

    def edited(texts: Mapping[str, str]) -> Decision:
        key, text = next(iter(texts.items()))
        plan = build_plan(workspace, proposal, text.replace("\r\n", "\n"), None if key == _NEW_KEY else key)
        return Decision(plan, finish=discard)

    return Item(
        item_id,
        "proposal",
        proposal.summary,
        time,
        {
            "approve": Action(
                msg("Apply"), lambda: Decision(build_plan(workspace, proposal), finish=discard)
            ),
            "reject": Action(msg("Discard"), lambda: Decision(finish=discard)),
        },
        partial(examine, workspace, proposal),
        explain(proposal),
        editor=Editor(lambda: [_editable_draft(workspace, proposal)], edited),
    )


def examine(workspace: Workspace, proposal: Proposal) -> Review:
    """Work out what the proposal would change. An entry that does not fit is still shown, with the reason."""
    found, obstacle = Differences((), (), ()), None
    try:
        plan = build_plan(workspace, proposal)
        found = differences.of_plan(workspace, replace(plan, past_limit=True))
        save(workspace, plan, dry_run=True)
    except Refusal as refusal:
        obstacle = refusal.code, refusal.message
    return Review(found, inbox_items.text_risks(found), obstacle)


def explain(proposal: Proposal) -> Message:
    """Say who proposed it, and why."""
    if not proposal.model:
        return msg("Drafted without a model, from the steps that worked. Read it before you apply it.")
    return msg(
        "%(model)s proposed this, and is %(sure)s%% sure. %(reason)s",
        model=proposal.model,
        sure=proposal.confidence or 0,
        reason=proposal.reason,
    )


def _editable_draft(workspace: Workspace, proposal: Proposal) -> Draft:
    """Return the text to edit.

    Its key names the version, so that what the agent writes meanwhile is merged in.
    """
    key = _NEW_KEY
    if proposal.kind in ("patch", "merge"):
        skill = skill_at(workspace, proposal.target)
        key = workspace.ledger.save_edit_base(files.read(workspace, skill, skill.main))
    return Draft(key, proposal.summary, whole_text(workspace, proposal))


INBOX_SOURCE = Source(waiting_ids, inbox_item)
