"""Plans for lessons: fixing a cause, and marking, merging, splitting and dismissing."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from hermes_web.errors import Conflict, Invalid, NotFound
from hermes_web.history.formats import as_text
from hermes_web.history.plan import Plan
from hermes_web.message import Message, msg
from hermes_web.text import secrets
from hermes_web.timeline import lost
from hermes_web.upkeep.lessons import causes, decisions, queries
from hermes_web.upkeep.lessons.causes import Cause
from hermes_web.upkeep.lessons.decisions import Decision, Fix, Member
from hermes_web.upkeep.lessons.queries import Group, Lesson
from hermes_web.upkeep.lessons.signals import without_complaint
from hermes_web.workspace import Workspace
from memory import pins, stores
from memory import service as memory
from sessions import messages, state_db
from sessions.messages import ChatMessage
from skills import service as skills

Verb = Literal["step", "replace", "bring-back", "pin", "add"]
LABELS: dict[Verb, Message] = {
    "step": msg("Edit this step"),
    "replace": msg("Replace the entry"),
    "bring-back": msg("Bring back"),
    "pin": msg("Pin it"),
    "add": msg("Add an entry"),
}
REMEMBER = msg("Remember this")
_VERBS: dict[causes.Kind, Verb] = {
    "skill": "step",
    "entry": "replace",
    "dropped": "bring-back",
    "written": "pin",
}


@dataclass(frozen=True)
class Remedy:
    """One way to fix a lesson."""

    verb: Verb
    cause: Cause
    draft: str | None
    """The text that its editor starts with, masked, or None if there is nothing to type."""

    @property
    def id(self) -> str:
        return self.verb if self.verb == "add" else f"{self.verb}-{self.cause.id}"

    @property
    def label(self) -> Message:
        return LABELS[self.verb]


def remedies(lesson: Lesson) -> list[Remedy]:
    """Return a fix for each cause that has one, and then adding an entry, which is always possible."""
    found = []
    for cause in lesson.causes:
        if cause.path and cause.text and cause.is_present and not cause.is_pinned:
            verb = _VERBS[cause.kind]
            found.append(
                Remedy(verb, cause, secrets.mask(cause.text) if verb in ("step", "replace") else None)
            )
    is_users = any(correction.kind == "correction" for correction in lesson.corrections)
    draft = without_complaint(lesson.title) if is_users else ""
    return [*found, Remedy("add", Cause("nothing"), draft)]


def find_remedy(lesson: Lesson, wanted: str) -> Remedy:
    """Return the fix with this id, or the first with this verb."""
    for remedy in remedies(lesson):
        if wanted in (remedy.id, remedy.verb):
            return remedy
    raise Conflict(msg("That fix no longer applies, since its text has changed. Look at the lesson again."))


def plan_remedy(workspace: Workspace, remedy: Remedy, text: str = "", store: str = "memory") -> Plan:
    """Plan the change itself, as a preview shows it. `store` takes an entry that is new or comes back."""
    cause, home = remedy.cause, workspace.home
    if remedy.verb == "add":
        return remember(workspace, text, store)
    if remedy.verb == "step":
        return _rewrite_step(workspace, cause, _typed(text))
    if remedy.verb == "replace":
        return memory.replace_entry(workspace, stores.find(home, cause.path), cause.id, _typed(text))
    if remedy.verb == "pin":
        return pins.pin_entry(workspace, stores.find(home, cause.path), cause.id)
    to = stores.find(home, cause.path if cause.path in stores.LIMIT_KEYS else store)
    if gone := next((text for text in lost.recorded(workspace) if text.id == cause.id), None):
        return lost.bring_back(workspace, gone, to)
    return memory.move_entry(workspace, stores.find(home, cause.path), cause.id, to)


def fix(workspace: Workspace, lesson: Lesson, remedy: Remedy, plan: Plan) -> Plan:
    """Add the start of the watch to a remedy's plan, so that one undo takes back both."""
    if not plan.edits:
        raise Invalid(msg("This would change nothing. Edit the text first."))
    skill = remedy.cause.skill.name if remedy.cause.skill else ""
    made = Fix(time.time(), plan.edits[0].path if remedy.verb != "pin" else remedy.cause.path, skill)
    record = decisions.put(workspace, replace(_held(lesson.group), fix=made, dismissed=False))
    return replace(plan, edits=[*plan.edits, record])


def mark_fixed(workspace: Workspace, lesson: Lesson) -> Plan:
    """Plan to start the watch, for a cause that the user has dealt with elsewhere."""
    if lesson.state == "watching":
        return Plan()
    cause = lesson.causes[0]
    made = Fix(time.time(), cause.path, cause.skill.name) if cause.skill else Fix(time.time())
    return _record(workspace, "lesson-fixed", replace(_held(lesson.group), fix=made, dismissed=False))


def dismiss(workspace: Workspace, lesson: Lesson, *, undo: bool = False) -> Plan:
    if lesson.group.decision.dismissed != undo:
        return Plan()
    decision = replace(_held(lesson.group), dismissed=not undo)
    return _record(workspace, "lesson-undismiss" if undo else "lesson-dismiss", decision)


def merge(workspace: Workspace, lesson: Lesson, other: Lesson) -> Plan:
    """Plan to make two lessons one. It keeps the first one's id, and the later fix."""
    if lesson.id == other.id:
        raise Invalid(msg("Choose another lesson to merge this one with."))
    kept, gone = _held(lesson.group), _held(other.group)
    merged = Decision(
        kept.id,
        kept.members + gone.members,
        kept.marked + gone.marked,
        kept.dismissed and gone.dismissed,
        max(filter(None, (kept.fix, gone.fix)), key=lambda made: made.time, default=None),
    )
    edits = [decisions.put(workspace, merged), decisions.RECORDS.remove(workspace, gone.id)]
    return Plan([edit for edit in edits if edit], "lesson-merge")


def split(workspace: Workspace, lesson: Lesson, chosen: Collection[int]) -> Plan:
    """Plan to take these messages out of a lesson. Two or more become a lesson of their own."""
    held = _held(lesson.group)
    leaving = tuple(row.member for row in lesson.group.rows if row.message in chosen)
    if not leaving or len(leaving) != len(set(chosen)) or len(leaving) == len(lesson.group.rows):
        raise Invalid(msg("Choose some of this lesson's messages, but not all."))
    staying = replace(
        held,
        members=tuple(member for member in held.members if member not in leaving),
        marked=tuple(member for member in held.marked if member not in leaving),
    )
    marked = tuple(member for member in held.marked if member in leaving)
    return _record(
        workspace,
        "lesson-split",
        staying,
        Decision(_free_id(workspace, leaving[0], held.id), leaving, marked),
    )


def mark_wrong(workspace: Workspace, message: ChatMessage) -> tuple[str, Plan]:
    """Plan to make a message a lesson by itself, unless it is in one. Return the lesson's id too."""
    member = Member(message.session_id, message.id)
    held = (_held(group) for group in queries.groups(workspace))
    known = next((one for one in (*held, *decisions.read_all(workspace)) if member in one.members), None)
    decision = known or Decision(_free_id(workspace, member), (member,))
    marked = tuple(dict.fromkeys((*decision.marked, member)))
    return decision.id, _record(workspace, "lesson-mark", replace(decision, marked=marked, dismissed=False))


def remember(workspace: Workspace, text: str, store: str) -> Plan:
    """Plan an entry whose text began as a quote from a conversation."""
    return memory.add_entry(workspace, stores.find(workspace.home, store), _typed(text))


def find_message(workspace: Workspace, session: str, number: int) -> ChatMessage:
    """Return what the user or the agent said. Raises `NotFound`, also for what was taken back."""
    with state_db.connect(workspace.home) as db:
        for message in messages.read(db, [number] if 0 < number < 2**63 else []):
            is_said = message.role in ("user", "assistant") and not message.is_summary
            if message.session_id == session and is_said and message.state != "undone":
                return message
    raise NotFound(msg("That message is no longer there. Open the conversation again."))


def _typed(text: str) -> str:
    """Refuse a draft that still has the dots of a masked secret, which would be saved in its place."""
    if secrets.MASK in text:
        raise Invalid(
            msg(
                "The dots in this text hide a secret. Take them out, or make the change in the file's editor."
            )
        )
    return text


def _rewrite_step(workspace: Workspace, cause: Cause, text: str) -> Plan:
    """Plan to replace the step wherever it stands as a whole line, keeping its number. No text removes it."""
    base = workspace.ledger.read(cause.path)
    if (whole := as_text(base or b"")) is None:
        raise skills.not_text(cause.path)
    new, lines = memory.clean_text(text).splitlines(), []
    for line in whole.replace("\r\n", "\n").split("\n"):
        marker, step = causes.split_marker(line)
        if step == cause.text and new != [step]:
            lines += [(" " * len(marker) if at else marker) + part for at, part in enumerate(new)]
        else:
            lines.append(line)
    return skills.rewrite(cause.path, base, "\n".join(lines))


def _held(group: Group) -> Decision:
    """Return the group's record, with every present member. Those of other machines' conversations stay."""
    members = dict.fromkeys((*group.decision.members, *(row.member for row in group.rows)))
    return replace(group.decision, members=tuple(members))


def _free_id(workspace: Workspace, first: Member, also_taken: str = "") -> str:
    taken, found = {*decisions.RECORDS.ids(workspace), also_taken}, first.lesson_id
    while found in taken:
        found = Member(found, 0).lesson_id
    return found


def _record(workspace: Workspace, action: str, *changed: Decision) -> Plan:
    return Plan([decisions.put(workspace, decision) for decision in changed], action)
