"""Lessons as they are shown: the index's groups with the user's decisions, and texts read from state.db."""

import sqlite3
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from hermes_web.errors import NotFound
from hermes_web.history.log import Change
from hermes_web.message import Message, msg, msg_n
from hermes_web.text.query import opening
from hermes_web.upkeep.lessons import candidates, causes, decisions, index, signals
from hermes_web.upkeep.lessons.causes import Cause
from hermes_web.upkeep.lessons.decisions import Decision
from hermes_web.upkeep.lessons.index import COLUMNS, Row
from hermes_web.workspace import Workspace
from sessions import correction_index, messages, state_db
from sessions.state_db import IN_LIST, NoDatabase, as_list, local_time
from skills import timeline
from skills.skill import Skill

State = Literal["reopened", "open", "watching", "dismissed"]
STATES: dict[State, Message] = {
    "reopened": msg("Came back"),
    "open": msg("Not fixed yet"),
    "watching": msg("Fixed"),
    "dismissed": msg("Dismissed"),
}
_QUOTE_CHARS = 400
_EXAMINED = 4
"""The cause is looked for in this many of a lesson's latest exchanges."""


@dataclass(frozen=True)
class Group:
    """A lesson without its texts, which cost more to read."""

    decision: Decision
    """What is stored of it, or would be."""
    rows: Sequence[Row]
    """Oldest first."""

    @property
    def id(self) -> str:
        return self.decision.id

    @property
    def repeats(self) -> int:
        """How often it happened after the fix."""
        fix = self.decision.fix
        return sum(row.time > fix.time for row in self.rows) if fix else 0

    @property
    def state(self) -> State:
        if self.decision.dismissed:
            return "dismissed"
        return "reopened" if self.repeats else "watching" if self.decision.fix else "open"


@dataclass(frozen=True)
class Correction:
    """One occasion of a lesson. Its texts are masked and shortened."""

    session_id: str
    message_id: int
    time: datetime
    kind: candidates.Kind
    text: str
    reply: str
    """What the agent had said or run."""

    def as_json(self) -> dict[str, object]:
        return {**vars(self), "time": self.time.isoformat()}


@dataclass(frozen=True)
class Lesson:
    group: Group
    corrections: Sequence[Correction]
    """Oldest first. It may hold only the latest."""
    causes: Sequence[Cause]
    uses: int
    """Since the fix: loads of its skill, or else the user's conversations."""

    @property
    def id(self) -> str:
        return self.group.id

    @property
    def state(self) -> State:
        return self.group.state

    @property
    def state_label(self) -> Message:
        return STATES[self.state]

    @property
    def title(self) -> str:
        """The user's own latest words, if there are any."""
        own = [one for one in self.corrections if one.kind == "correction"]
        return (own or self.corrections)[-1].text

    @property
    def tally(self) -> Message:
        count, kinds = len(self.group.rows), {row.kind for row in self.group.rows}
        if kinds == {"failure"}:
            return msg_n("Failed %(count)s time", "Failed %(count)s times", count)
        if kinds == {"marked"}:
            return msg("You marked this as wrong")
        return msg_n("Corrected %(count)s time", "Corrected %(count)s times", count)

    @property
    def watch(self) -> Message | None:
        """What has happened since the fix. It only counts, since a fix may not be why a mistake stopped."""
        if not (fix := self.group.decision.fix):
            return None
        if repeats := self.group.repeats:
            return msg_n(
                "Repeated %(count)s time since the fix", "Repeated %(count)s times since the fix", repeats
            )
        if not self.uses:
            return msg("Not put to the test since the fix")
        if fix.skill:
            return msg_n(
                "Not repeated in %(count)s use since the fix",
                "Not repeated in %(count)s uses since the fix",
                self.uses,
            )
        return msg_n(
            "Not repeated in %(count)s conversation since the fix",
            "Not repeated in %(count)s conversations since the fix",
            self.uses,
        )

    def as_json(self) -> dict[str, object]:
        fix = self.group.decision.fix
        return {
            "id": self.id,
            "state": self.state,
            "corrections": [correction.as_json() for correction in self.corrections],
            "causes": [cause.as_json() for cause in self.causes],
            "fix": fix
            and {
                "time": local_time(fix.time).isoformat(),
                "path": fix.path,
                "uses": self.uses,
                "repeats": self.group.repeats,
            },
        }


@dataclass
class Version:
    """What followed the loads of a skill while it had one text."""

    change: Change | None
    """What made it. None stands for the time before the first record."""
    uses: int = 0
    corrections: int = 0
    failures: int = 0


def list_lessons(workspace: Workspace, *, dismissed: bool = False) -> list[Lesson]:
    """Return the lessons as last indexed, the most pressing first. Raises `Refusal`."""
    return describe(workspace, [g for g in groups(workspace) if (g.state == "dismissed") == dismissed])


def get_lesson(workspace: Workspace, lesson_id: str) -> Lesson:
    for lesson in describe(workspace, [group for group in groups(workspace) if group.id == lesson_id]):
        return lesson
    raise NotFound(msg("There is no such lesson any more. Look at the list again."))


def groups(workspace: Workspace) -> list[Group]:
    """Return every lesson, by state and then the latest first."""
    decided = decisions.read_all(workspace)
    owners = {member: decision.id for decision in decided for member in decision.members}
    clusters: dict[str | None, list[Row]] = defaultdict(list)
    held: dict[str, list[Row]] = defaultdict(list)
    found = []
    with correction_index.reading(workspace.folder) as db:
        sql = f"SELECT {COLUMNS} FROM candidates WHERE cluster > '' OR message {IN_LIST}"
        for row in map(Row._make, db.execute(sql, [as_list(member.message for member in owners)])):
            clusters[row.cluster or f"alone {row.message}"].append(row)
        for rows in clusters.values():
            claimed = {
                row.message: owners[key] for row in rows if (key := (row.session, row.message)) in owners
            }
            for row in rows if claimed else ():
                held[claimed.get(row.message) or _nearest_owner(db, row, claimed)].append(row)
            if not claimed and _recurs(rows):
                rows.sort(key=_order)
                found.append(Group(Decision(rows[0].member.lesson_id, ()), rows))
    for decision in decided:
        rows = sorted(held[decision.id], key=_order)
        if len(rows) > 1 or (rows and (decision.fix or rows[0].member in decision.marked)):
            found.append(Group(decision, rows))
    order = list(STATES)
    return sorted(found, key=lambda group: (order.index(group.state), -group.rows[-1].time))


def describe(workspace: Workspace, wanted: Sequence[Group], latest: int | None = None) -> list[Lesson]:
    """Read the lessons' texts, or only the `latest` of each, and find their causes."""
    finder, lessons = causes.Finder(workspace), []
    if not wanted:
        return []
    with suppress(NoDatabase), state_db.connect(workspace.home) as db:
        shown = {group.id: group.rows[-latest:] if latest else group.rows for group in wanted}
        read = index.read_exchanges(db, [row for rows in shown.values() for row in rows])
        for group in wanted:
            gone = {row.message for row in shown[group.id]} - read.keys()
            if not (exchanges := [read[row.message] for row in shown[group.id] if row.message in read]):
                continue
            examined = exchanges[-_EXAMINED:]
            loads = {name: number for one in examined for name, number in one.loads.items()}
            texts = {one.id: candidates.loaded_text(one) for one in messages.read(db, list(loads.values()))}
            loaded = {name: texts.get(number, "") for name, number in loads.items()}
            lessons.append(
                Lesson(
                    replace(group, rows=[row for row in group.rows if row.message not in gone]),
                    [_correction(exchange) for exchange in exchanges],
                    finder.causes(examined, loaded),
                    _uses_since(workspace, group.decision.fix),
                )
            )
    return lessons


def by_version(workspace: Workspace, skill: Skill) -> list[Version]:
    """Return the counts for each version of a skill that was used, newest first.

    A correction counts if it is clear by itself or part of a lesson, unless that lesson was dismissed.
    """
    names = as_list({skill.name, skill.folder_name})
    with correction_index.reading(workspace.folder) as db:
        uses = dict(db.execute(f"SELECT message, time FROM uses WHERE skill {IN_LIST}", [names]))
        if not uses:
            return []
        followed = db.execute(
            "SELECT message, kind, weight, load.value FROM candidates, json_each(skills) load"
            f" WHERE conversation IN (SELECT conversation FROM uses WHERE skill {IN_LIST})"
            f" AND load.key {IN_LIST}",
            [names, names],
        ).fetchall()
    states = {row.message: group.state for group in groups(workspace) for row in group.rows}
    changes = [step.change for step in timeline.steps(workspace, skill.path) if step.files][::-1]
    times = [change.time.timestamp() for change in changes]
    versions = [Version(change) for change in (None, *changes)]
    for moment in uses.values():
        versions[bisect_right(times, moment)].uses += 1
    for message, kind, weight, load in followed:
        if load in uses and states.get(message) != "dismissed":
            version = versions[bisect_right(times, uses[load])]
            version.failures += kind == "failure"
            version.corrections += kind != "failure" and (message in states or weight >= signals.CLEAR)
    return [version for version in reversed(versions) if version.uses or version is versions[-1]]


def _order(row: Row) -> tuple[float, int]:
    return row.time, row.message


def _recurs(rows: Sequence[Row]) -> bool:
    """Return whether it came up on separate occasions: in two conversations, or half a day apart in one."""
    times = [row.time for row in rows]
    return len({row.conversation for row in rows}) > 1 or max(times) - min(times) > 12 * 3600


def _nearest_owner(db: sqlite3.Connection, row: Row, claimed: dict[int, str]) -> str:
    """Return the lesson that a new member of a group joins, which matters once the user has split it."""
    if len(set(claimed.values())) > 1:
        sql = "SELECT message + other - ?1 FROM links WHERE message = ?1 OR other = ?1 ORDER BY margin DESC"
        for (other,) in db.execute(sql, [row.message]):
            if other in claimed:
                return claimed[other]
    return claimed[min(claimed)]


def _correction(exchange: candidates.Exchange) -> Correction:
    reply = "" if exchange.kind == "marked" else exchange.reply or exchange.texts.actions
    text, reply = (opening(text, _QUOTE_CHARS) for text in (exchange.text, reply))
    return Correction(
        exchange.session_id, exchange.message_id, exchange.message.time, exchange.kind, text, reply
    )


def _uses_since(workspace: Workspace, fix: decisions.Fix | None) -> int:
    if not fix:
        return 0
    with correction_index.reading(workspace.folder) as db:
        if fix.skill:
            sql = f"SELECT count(*) FROM uses WHERE skill {IN_LIST} AND time > ?"
            names = as_list([fix.skill, *fix.path.split("/")[-2:-1]])  # Its folder's name loads it too.
            return int(db.execute(sql, (names, fix.time)).fetchone()[0])
        sql = "SELECT count(*) FROM conversations WHERE own AND started > ?"
        return int(db.execute(sql, [fix.time]).fetchone()[0])
