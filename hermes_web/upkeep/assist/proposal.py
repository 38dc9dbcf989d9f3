"""What a model proposed, and the plan that it comes to. The plan is built anew on the files as they are."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from hermes_web.errors import Conflict
from hermes_web.history.formats import as_text
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import Message, msg
from hermes_web.text.encoding import for_editor
from hermes_web.workspace import Workspace
from memory import stores
from memory.service import add_entry
from skills import files, header, library, service
from skills import service as skills
from skills.skill import Skill


@dataclass(frozen=True)
class Proposal:
    kind: Literal["entry", "skill", "patch", "merge"]
    target: str
    """A store, a new skill's name, or the path of the skill that changes."""
    text: str
    old: str = ""
    """For a patch, the passage that `text` replaces; without one it is added at the end."""
    other: str = ""
    """For a merge, the skill that is archived."""
    seen: str = ""
    """For a merge, `version` of the two skills that the model read."""
    reason: str = ""
    model: str = ""
    """Empty for a draft that was made without one."""
    confidence: int | None = None
    session_id: str = ""

    @property
    def id(self) -> str:
        """Asking twice does not propose the same thing twice."""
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
            return msg("Proposed patch to %(name)s", name=self.target)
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
        }


def plan(workspace: Workspace, proposal: Proposal, text: str | None = None, seen: str | None = None) -> Plan:
    """`text` is the user's version of `whole_text`, made when the skill was `seen`."""
    if text is None and proposal.kind == "patch":
        return _patching(workspace, proposal)
    text = proposal.text if text is None else text
    if proposal.kind == "entry":
        return add_entry(workspace, stores.find(workspace.home, proposal.target), text)
    if proposal.kind == "skill":
        return skills.create(workspace, header.parse(text).text("name") or proposal.target, text)
    skill = skill_at(workspace, proposal.target)
    saved = skills.save(workspace, skill, skill.main, text, seen)
    if proposal.kind == "patch":
        return saved
    other = skill_at(workspace, proposal.other)
    if version(workspace, [skill, other]) != proposal.seen:
        raise _outdated(skill.name)
    archived = service.archive(workspace, [other])
    edits = [*saved.edits, *carried_over(workspace, skill, other), *archived.edits]
    return replace(saved, edits=edits, moves=archived.moves)


def whole_text(workspace: Workspace, proposal: Proposal) -> str:
    """The entry, or all of SKILL.md as it would be."""
    if proposal.kind != "patch":
        return proposal.text
    return _patched(main_text(workspace, skill_at(workspace, proposal.target)), proposal)


def _patching(workspace: Workspace, proposal: Proposal) -> Plan:
    """The file is read once: what the agent wrote before a second reading would be taken back."""
    skill = skill_at(workspace, proposal.target)
    path, base = files.target(skill, skill.main), _main_data(workspace, skill)
    return skills.rewrite(path, base, _patched(for_editor(base), proposal))


def _patched(text: str, proposal: Proposal) -> str:
    if not proposal.old:
        return text if proposal.text in text else f"{text.rstrip()}\n\n{proposal.text}\n"
    if text.count(proposal.old) != 1:
        raise _outdated(proposal.target)
    return text.replace(proposal.old, proposal.text)


def carried_over(workspace: Workspace, skill: Skill, other: Skill) -> Iterator[Edit]:
    """The other skill's supporting files, which the merged text may refer to."""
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


def version(workspace: Workspace, found: Sequence[Skill]) -> str:
    return hashlib.sha256("\0".join(main_text(workspace, skill) for skill in found).encode()).hexdigest()[:16]


def skill_at(workspace: Workspace, path: str) -> Skill:
    if not (skill := library.load(workspace).at(path)):
        raise _outdated(path)
    return skill


def _outdated(name: str) -> Conflict:
    return Conflict(
        msg("%(name)s has changed since the model read it. Discard this and ask again.", name=name)
    )
