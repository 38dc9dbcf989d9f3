"""Inbox items for the writes that Hermes holds back until the user approves them.

Each approval or rejection is recorded as a file in the home, in the same change as its effect.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from hermes_web import inbox_items
from hermes_web.errors import Ambiguous, NotFound, Refusal
from hermes_web.hermes import pending
from hermes_web.hermes.pending import PendingWrite
from hermes_web.history.allowlist import OWN_FOLDER, is_within
from hermes_web.history.log import Filter
from hermes_web.history.plan import Edit, Plan
from hermes_web.inbox import replay, skill_replay
from hermes_web.inbox.replay import Payload, Replay, not_understood
from hermes_web.inbox_items import Action, Decision, Draft, Editor, Item, Review, Source, Verb
from hermes_web.message import Message, msg
from hermes_web.records import RecordFolder
from hermes_web.text import secrets
from hermes_web.timeline import changes, writes
from hermes_web.timeline.differences import Differences, FileDifference
from hermes_web.workspace import Workspace
from sessions import messages, state_db

DECISIONS = RecordFolder(f"{OWN_FOLDER}/decisions", 1)
_ALREADY_DECIDED = msg(
    "You have decided this already, but Hermes still lists it. Deciding again only clears it."
)
_CANNOT_BE_UNDONE = msg("A proposal with a secret is not kept in history, so rejecting it cannot be undone.")
_LATEST_MESSAGES = 20_000


def _decision_record(workspace: Workspace, write: PendingWrite, verb: Verb, *, edited: bool = False) -> Edit:
    """Return the edit that records a decision.

    A rejected proposal is kept, so that the rejection can be undone, unless it holds a secret.
    """
    stored = {"decision": verb, "edited": edited, **vars(write)}
    if verb == "approve" or holds_secret(write):
        del stored["payload"]
    return DECISIONS.put(workspace, write.id, stored)


def holds_secret(write: PendingWrite) -> bool:
    calls = [write.payload, *(write.payload.get("operations") or [])] if write.payload else []
    return any(secrets.find(str(value)) for call in calls for value in call.values())


def earlier_decision(workspace: Workspace, write_id: str, created_at: float | None = None) -> Verb | None:
    """Return how a write was decided, or None.

    Ids are short enough to recur, so with `created_at` only that very write counts.
    """
    stored = (
        _parse_decision(workspace.ledger.read(DECISIONS.path(write_id)))
        if pending.ID.fullmatch(write_id)
        else {}
    )
    if not stored or created_at not in (None, stored.get("created_at")):
        return None
    return "approve" if stored.get("decision") == "approve" else "reject"


def _undone_rejections(workspace: Workspace) -> dict[str, PendingWrite]:
    """Return the writes whose rejection was undone. Hermes no longer has them, but they wait here again."""
    log, last = workspace.log, dict[str, PendingWrite]()
    for change in log.changes(Filter(paths=[DECISIONS.folder], actions=["revert"])):
        for file in change.files:
            if is_within(file.path, DECISIONS.folder) and not log.version(file.path):
                write_id, stored = PurePosixPath(file.path).stem, _parse_decision(log.read(file.before))
                write = pending.parse(write_id, str(stored.get("subsystem")), stored, change.time.timestamp())
                last.setdefault(write_id, write)
    return {key: write for key, write in last.items() if write.payload and pending.ID.fullmatch(key)}


def _parse_decision(data: bytes | None) -> dict[str, Any]:
    with suppress(ValueError):
        return DECISIONS.decode(data)
    return {}


class _Subsystem(NamedTuple):
    """How to handle the writes of one of Hermes's tools."""

    summarise: Callable[[Payload, Message], Message]
    outcome: Callable[[Workspace, Payload, Mapping[str, str]], Replay]
    drafts: Callable[[Workspace, Payload], list[Draft]]
    is_editable: Callable[[Payload], bool]


_SUBSYSTEMS = {
    "memory": _Subsystem(
        replay.summarise_memory_write,
        replay.replay_memory_write,
        replay.memory_drafts,
        replay.is_memory_write_editable,
    ),
    "skills": _Subsystem(
        skill_replay.summarise_skill_write,
        skill_replay.replay_skill_write,
        skill_replay.skill_drafts,
        skill_replay.is_skill_write_editable,
    ),
}


@dataclass(frozen=True)
class _PendingItem:
    workspace: Workspace
    write: PendingWrite
    file: Path | None
    """`None` if Hermes no longer has it."""

    def as_item(self) -> Item:
        write = self.write
        time, payload = datetime.fromtimestamp(write.created_at).astimezone(), write.payload
        actions: dict[Verb, Action] = {
            "approve": Action(msg("Approve"), self.approve),
            "reject": Action(msg("Reject"), self.reject),
        }
        if payload is None:
            if isinstance(self.record, dict) and "id" in self.record:  # Hermes lists it, and may apply it.
                del actions["reject"]
            summary = msg("A proposal that hermes-web does not understand")
            return Item(write.id, "pending", summary, time, actions, self.examine)
        kind = _SUBSYSTEMS[write.subsystem]
        actor = "review" if write.origin == "background_review" else "agent"
        who = changes.actor_name("mcp" if write.client else actor, write.client)
        item = Item(write.id, "pending", kind.summarise(payload, who), time, actions)
        if self.decided():
            return replace(item, note=_ALREADY_DECIDED)
        editor = Editor(lambda: kind.drafts(self.workspace, payload), self.approve)
        return replace(
            item,
            examine=self.examine,
            note=_CANNOT_BE_UNDONE if holds_secret(write) else None,
            editor=editor if kind.is_editable(payload) else None,
            approve_past_limit=(lambda: self.approve(past_limit=True))
            if write.subsystem == "memory"
            else None,
        )

    @cached_property
    def record(self) -> Any:
        with suppress(OSError):
            return pending.load(self.file) if self.file else None
        return None

    def decided(self) -> Verb | None:
        return earlier_decision(self.workspace, self.write.id, self.write.created_at)

    def outcome(self, edited: Mapping[str, str] = {}) -> Replay:
        if self.write.payload is None:
            path, text = f"pending/{self.write.subsystem}/{self.write.id}.json", messages.as_text(self.record)
            shown = FileDifference(path, "added", lambda: (None, f"{text}\n".encode()))
            return Replay(Differences((), (), [shown]), not_understood())
        return _SUBSYSTEMS[self.write.subsystem].outcome(self.workspace, self.write.payload, edited)

    def examine(self) -> Review:
        outcome = self.outcome()
        obstacle = (outcome.plan.code, outcome.plan.message) if isinstance(outcome.plan, Refusal) else None
        found = [*outcome.risks, *inbox_items.text_risks(outcome.differences)]
        if isinstance(outcome.plan, NotFound | Ambiguous):  # What it looks for is no text that would be lost.
            found = [risk for risk in found if risk != inbox_items.LOST]
        return Review(outcome.differences, found, obstacle)

    def approve(self, edited: Mapping[str, str] = {}, *, past_limit: bool = False) -> Decision:
        if self.write.payload and self.decided():
            return Decision(finish=self.clear)
        outcome = self.outcome(edited)
        plan = outcome.over_limit_plan if past_limit and outcome.over_limit_plan else outcome.plan
        if isinstance(plan, Refusal):
            raise plan
        record = _decision_record(self.workspace, self.write, "approve", edited=bool(edited))
        plan = replace(plan, edits=[*plan.edits, record], action="approve")

        def finish() -> None:
            self.clear()
            outcome.finish()

        return Decision(plan, finish=finish)

    def reject(self) -> Decision:
        edits = [] if self.decided() else [_decision_record(self.workspace, self.write, "reject")]
        return Decision(Plan(edits, "reject"), finish=self.clear)

    def clear(self) -> None:
        """Take the write off Hermes's own list."""
        if self.file:
            self.file.unlink(missing_ok=True)


def _pending_ids(workspace: Workspace) -> list[str]:
    return list(dict.fromkeys([*pending.files(workspace.home), *_undone_rejections(workspace)]))


def _pending_item(workspace: Workspace, write_id: str) -> Item:
    with suppress(FileNotFoundError):
        if file := pending.files(workspace.home).get(write_id):
            return _PendingItem(workspace, pending.read(file), file).as_item()
    if write := _undone_rejections(workspace).get(write_id):
        return _PendingItem(workspace, write, None).as_item()
    raise NotFound(msg("That proposal was settled in Hermes meanwhile."))


PENDING_WRITES = Source(_pending_ids, _pending_item, earlier_decision)


class UserRequest(NamedTuple):
    words: str
    session_id: str
    message_id: int


def find_request(workspace: Workspace, item: Item) -> UserRequest | None:
    """Find the user's words that led to a pending write. A background review leaves none.

    The record names no conversation, but the tool's answer in the conversation names the record.
    """
    if item.kind != "pending":
        return None
    with suppress(Refusal), state_db.connect(workspace.home) as db:
        rows = db.rows(
            "SELECT session_id, id FROM messages WHERE id > (SELECT max(id) FROM messages) - ?"
            " AND tool_name IN ('memory', 'skill_manage') AND instr(content, ?) ORDER BY id DESC LIMIT 1",
            _LATEST_MESSAGES,
            f'"pending_id": "{item.id}"',
        )
        if rows and (said := writes.request_before(db, *rows[0])):
            return UserRequest(said.content, rows[0][0], said.id)
    return None
