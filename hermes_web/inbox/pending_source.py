"""The writes that Hermes holds back until the user approves them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from hermes_web.errors import Ambiguous, NotFound, Refusal
from hermes_web.hermes import pending
from hermes_web.hermes.pending import PendingWrite
from hermes_web.history.plan import Plan
from hermes_web.inbox import decisions, pending_memory, pending_skills, risks
from hermes_web.inbox.item import Action, Decision, Draft, Editor, Item, Review, Source, Verb
from hermes_web.inbox.outcome import Outcome, malformed
from hermes_web.inbox.pending_memory import Payload
from hermes_web.message import Message, msg
from hermes_web.timeline.changes import summary
from hermes_web.timeline.changes.differences import Differences
from hermes_web.workspace import Workspace


class _Subsystem(NamedTuple):
    summarise: Callable[[Payload, Message], Message]
    outcome: Callable[[Workspace, Payload, Mapping[str, str]], Outcome]
    drafts: Callable[[Workspace, Payload], list[Draft]]
    is_editable: Callable[[Payload], bool]


_KINDS = {
    "memory": _Subsystem(
        pending_memory.summarise, pending_memory.outcome, pending_memory.drafts, pending_memory.is_editable
    ),
    "skills": _Subsystem(
        pending_skills.summarise, pending_skills.outcome, pending_skills.drafts, pending_skills.is_editable
    ),
}
_LEFT_OVER = msg("You have decided this already, but Hermes still lists it. Deciding again only clears it.")
_FINAL = msg("A proposal with a secret is not kept in history, so rejecting it cannot be undone.")


@dataclass(frozen=True)
class _Proposal:
    workspace: Workspace
    write: PendingWrite
    file: Path | None
    """`None` if Hermes no longer has it."""

    def as_item(self) -> Item:
        write, kind = self.write, _KINDS[self.write.subsystem]
        time, payload = datetime.fromtimestamp(write.created_at).astimezone(), write.payload
        actions: dict[Verb, Action] = {
            "approve": Action(msg("Approve"), self.approve),
            "reject": Action(msg("Reject"), self.reject),
        }
        if payload is None:
            return Item(
                write.id, "pending", msg("A proposal that cannot be read"), time, actions, self.examine
            )
        actor = "review" if write.origin == "background_review" else "agent"
        who = summary.actor_name("mcp" if write.client else actor, write.client)
        item = Item(write.id, "pending", kind.summarise(payload, who), time, actions)
        if self.decided():
            return replace(item, note=_LEFT_OVER)
        editor = Editor(lambda: kind.drafts(self.workspace, payload), self.approve)
        return replace(
            item,
            examine=self.examine,
            note=_FINAL if decisions.holds_secret(write) else None,
            editor=editor if kind.is_editable(payload) else None,
        )

    def decided(self) -> Verb | None:
        return decisions.made(self.workspace, self.write.id, self.write.created_at)

    def outcome(self, edited: Mapping[str, str] = {}) -> Outcome:
        if self.write.payload is None:
            return Outcome(Differences((), (), ()), malformed())
        return _KINDS[self.write.subsystem].outcome(self.workspace, self.write.payload, edited)

    def examine(self) -> Review:
        outcome = self.outcome()
        obstacle = (outcome.plan.code, outcome.plan.message) if isinstance(outcome.plan, Refusal) else None
        found = [*outcome.risks, *risks.of_text(outcome.differences)]
        if isinstance(outcome.plan, NotFound | Ambiguous):  # What it looks for is no text that would be lost.
            found = [risk for risk in found if risk != risks.LOST]
        return Review(outcome.differences, found, obstacle)

    def approve(self, edited: Mapping[str, str] = {}) -> Decision:
        if self.decided():
            return Decision(finish=self.clear)
        outcome = self.outcome(edited)
        if isinstance(plan := outcome.plan, Refusal):
            raise plan
        record = decisions.record(self.workspace, self.write, "approve", edited=bool(edited))
        plan = replace(plan, edits=[*plan.edits, record], action="approve")

        def finish() -> None:
            self.clear()
            outcome.finish()

        return Decision(plan, finish=finish)

    def reject(self) -> Decision:
        edits = [] if self.decided() else [decisions.record(self.workspace, self.write, "reject")]
        return Decision(Plan(edits, "reject"), finish=self.clear)

    def clear(self) -> None:
        if self.file:
            self.file.unlink(missing_ok=True)


def _waiting(workspace: Workspace) -> list[str]:
    return list(dict.fromkeys([*pending.files(workspace.home), *decisions.taken_back(workspace)]))


def _describe(workspace: Workspace, write_id: str) -> Item:
    with suppress(FileNotFoundError):
        if file := pending.files(workspace.home).get(write_id):
            return _Proposal(workspace, pending.read(file), file).as_item()
    if write := decisions.taken_back(workspace).get(write_id):
        return _Proposal(workspace, write, None).as_item()
    raise NotFound(msg("That proposal was settled in Hermes meanwhile."))


SOURCE = Source(_waiting, _describe, decisions.made)
