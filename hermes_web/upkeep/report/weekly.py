"""Building the weekly report, and writing it as Markdown or JSON.

A report is made to be passed on, so secrets are always masked. The provider may be on another machine, so
only `ask_reflection` calls it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from hermes_web.errors import Invalid, Refusal
from hermes_web.history.lineage import Place
from hermes_web.history.log import Change, Filter
from hermes_web.message import Message, listed, msg, msg_n
from hermes_web.providers import queries
from hermes_web.text import inputs
from hermes_web.text.scrub import PLACEHOLDER
from hermes_web.text.secrets import mask
from hermes_web.timeline.changes import actor_name
from hermes_web.upkeep.lessons import queries as lesson_queries
from hermes_web.upkeep.lessons.queries import Lesson
from hermes_web.upkeep.report import net_changes, topics
from hermes_web.upkeep.report.net_changes import NetEntryChange, NetSkillChange, Outcome
from hermes_web.upkeep.report.topics import Activity, Topic
from hermes_web.workspace import Workspace
from memory import stores
from memory.stores import file_name

DAYS = 7
MAX_LESSONS = 10
_HEADINGS: dict[Outcome, Message] = {
    "learned": msg("Learned"),
    "changed": msg("Changed"),
    "dropped": msg("Dropped"),
    "returned": msg("Brought back"),
}
Translate = Callable[[Message], str]
_MARKUP = re.compile(r"[\\`*\[\]<&]|~(?=~)|(?<!\w)_|_(?!\w)")


@dataclass(frozen=True)
class Section:
    outcome: Outcome
    heading: Message
    entries: Sequence[NetEntryChange]
    skills: Sequence[NetSkillChange]
    soul: Change | None
    """The last change to SOUL.md, if that now reads differently."""

    @property
    def count(self) -> int:
        return len(self.entries) + len(self.skills) + bool(self.soul)


@dataclass(frozen=True)
class Report:
    first_day: date
    last_day: date
    sections: Sequence[Section]
    actors: Mapping[str, int]
    """How many changes each made."""
    activity: Activity
    began: datetime | None
    """When recording began, if that was too late for the whole period."""
    lessons: Sequence[Lesson] = ()
    """Those that came up or were fixed in the period, as they stand now."""

    @property
    def shown_sections(self) -> list[Section]:
        """Return the sections, without “Brought back” if it is empty, as it is in most weeks."""
        return [section for section in self.sections if section.count or section.outcome != "returned"]

    @property
    def totals(self) -> Message:
        return msg(
            "%(changes)s to memory, skills and settings; %(conversations)s.",
            changes=msg_n("%(count)s change", "%(count)s changes", sum(self.actors.values())),
            conversations=msg_n(
                "%(count)s conversation", "%(count)s conversations", self.activity.conversations
            ),
        )

    @property
    def caveats(self) -> list[Message]:
        """Return the reasons why the report may be incomplete."""
        found = [self.activity.fault]
        if self.began:
            day = self.began.date().isoformat()
            found.append(
                msg("Recording began on %(day)s. What the agent learned before is not listed.", day=day)
            )
        if self.activity.is_sample:
            found.append(msg("There were many messages, so the topics come from an even sample of them."))
        return [caveat for caveat in found if caveat]


def parse_last_day(text: str) -> date:
    day = inputs.parse_time(text or "today").date()
    if not 2000 <= day.year < 3000:
        raise Invalid(msg("There can be no report for %(day)s. Choose a later or earlier day.", day=str(day)))
    return day


def build(workspace: Workspace, last: date, days: int = DAYS) -> Report:
    """Build the report for whole local days, up to and including `last`."""
    log, first = workspace.log, last - timedelta(days - 1)
    since, until = _midnight(first), _midnight(last + timedelta(1))
    changes = _changes_between(workspace, since, until)
    sections = _sections(workspace, changes)
    began = log.began()
    actors = dict(Counter[str](change.actor for change in changes).most_common())
    activity = topics.read_activity(workspace.home, since, until)
    began = began if began and began > since else None
    lessons = [] if activity.fault else _lessons_between(workspace, since.timestamp(), until.timestamp())
    return Report(first, last, sections, actors, activity, began, lessons)


def recent_sections(workspace: Workspace) -> list[Section]:
    """Return the sections of the report that ends today. Unlike `build`, it reads no conversation."""
    until = parse_last_day("") + timedelta(1)
    return _sections(
        workspace, _changes_between(workspace, _midnight(until - timedelta(DAYS)), _midnight(until))
    )


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time()).astimezone()


def _changes_between(workspace: Workspace, since: datetime, until: datetime) -> list[Change]:
    within = Filter(since=since, until=until - timedelta(seconds=1))
    return [change for change in reversed(workspace.log.changes(within)) if not change.is_baseline]


def _sections(workspace: Workspace, changes: Sequence[Change]) -> list[Section]:
    entries, skills = (
        net_changes.entry_changes(workspace.log, changes),
        list(net_changes.skill_changes(workspace, changes)),
    )
    return [
        Section(
            outcome,
            heading,
            [item for item in entries if item.outcome == outcome],
            [item for item in skills if item.outcome == outcome],
            _last_soul_change(changes) if outcome == "changed" else None,
        )
        for outcome, heading in _HEADINGS.items()
    ]


def _lessons_between(workspace: Workspace, since: float, until: float) -> list[Lesson]:
    def is_listed(group: lesson_queries.Group) -> bool:
        times = [row.time for row in group.rows] + ([group.decision.fix.time] if group.decision.fix else [])
        return group.state != "dismissed" and any(since <= moment < until for moment in times)

    listed = list(filter(is_listed, lesson_queries.groups(workspace)))
    return lesson_queries.describe(workspace, listed[:MAX_LESSONS], latest=1)


def _last_soul_change(changes: Sequence[Change]) -> Change | None:
    """Return the last change to SOUL.md, if the file now reads differently."""
    found = [(change, file) for change in changes for file in change.files if file.path == stores.SOUL]
    return found[-1][0] if found and found[0][1].before != found[-1][1].after else None


def reflecting_provider(workspace: Workspace) -> queries.Status | None:
    """Return the active provider if it can reflect, without calling it. A broken set-up is no provider."""
    with suppress(Refusal):
        if (status := queries.active(workspace)) and status.can_reflect:
            return status
    return None


def reflection_question(report: Report) -> Message:
    """Return all that is sent to the provider. It holds nothing of the report but its dates."""
    return msg(
        "What did you learn about me and my work from %(first)s to %(last)s? What patterns do you see?",
        first=report.first_day,
        last=report.last_day,
    )


def ask_reflection(workspace: Workspace, report: Report, say: Callable[[Message], str] = str) -> str:
    """Ask the provider for its own view of the period."""
    return queries.reflect(workspace, say(reflection_question(report)))


def download_name(report: Report) -> str:
    return f"hermes-report-{report.last_day}.md"


def topic_counts(topic: Topic) -> Message:
    return msg(
        "%(messages)s in %(conversations)s",
        messages=msg_n("%(count)s message", "%(count)s messages", topic.messages),
        conversations=msg_n("%(count)s conversation", "%(count)s conversations", topic.conversations),
    )


def as_markdown(report: Report, reflection: str | None = None, say: Translate = str) -> str:
    title = msg("Report for %(first)s to %(last)s", first=report.first_day, last=report.last_day)
    blocks = [f"# {say(title)}", say(report.totals), *(_escape(say(caveat)) for caveat in report.caveats)]
    if report.lessons:
        lines = (
            _line(say, f"**{say(lesson.state_label)}**", lesson.watch or lesson.tally, lesson.title)
            for lesson in report.lessons
        )
        blocks += [f"## {say(msg('Lessons'))}", "\n".join(lines)]
    for section in report.shown_sections:
        blocks += [
            f"## {say(section.heading)}",
            "\n".join(_section_lines(section, say)) or say(msg("Nothing.")),
        ]
    topics = (
        f"- {say(_labelled(_escape(topic.text), topic_counts(topic)))}" for topic in report.activity.topics
    )
    blocks += [f"## {say(msg('Busy topics'))}", "\n".join(topics) or say(msg("No subject came up twice."))]
    if reflection is not None:
        quoted = "\n>\n".join(f"> {_escape(line)}" for line in mask(reflection).splitlines() if line.strip())
        blocks += ["## " + say(msg("The provider's reflection")), quoted or say(msg("Nothing."))]
    return "\n\n".join(blocks).replace(PLACEHOLDER, say(msg("(forgotten)"))) + "\n"


def as_json(report: Report, reflection: str | None = None) -> dict[str, object]:
    return {
        "first_day": report.first_day.isoformat(),
        "last_day": report.last_day.isoformat(),
        "changes": dict(report.actors),
        "conversations": report.activity.conversations,
        "lessons": [
            {"id": one.id, "state": one.state, "text": mask(one.title), "times": len(one.group.rows)}
            for one in report.lessons
        ],
        **{section.outcome: list(_section_as_json(section)) for section in report.sections},
        "topics": [
            {"text": t.text, "conversations": t.conversations, "messages": t.messages, "new": t.is_new}
            for t in report.activity.topics
        ],
        "reflection": reflection and mask(reflection),
        "notes": [str(caveat) for caveat in report.caveats],
    }


def _section_lines(section: Section, say: Translate) -> Iterator[str]:
    for item in section.entries:
        yield from _entry_lines(item, say)
    for skill in section.skills:
        name = say(msg("Skill %(name)s", name=_escape(skill.name)))
        yield _line(
            say, f"**{name}**", listed([skill.how, actor_name(skill.change.actor)]), skill.description
        )
    if section.soul:
        yield _line(say, "**SOUL.md**", actor_name(section.soul.actor))


def _entry_lines(item: NetEntryChange, say: Translate) -> Iterator[str]:
    before, after = item.event.before, item.event.after
    files = " → ".join(dict.fromkeys(_escape(file_name(place.path)) for place in (before, after) if place))
    yield _line(say, f"**{files}**", actor_name(item.change.actor), item.event.place.text)
    if before and after and before.text != after.text:
        yield f"  - {say(msg('Before: %(text)s', text=_escape(before.text)))}"


def _line(say: Translate, name: str, detail: Message, text: str = "") -> str:
    """Return the list item `name (detail): text`, with the punctuation of the reader's language."""
    label = msg("%(name)s (%(detail)s)", name=name, detail=detail)
    return f"- {say(_labelled(label, _escape(text)) if text.strip() else label)}"


def _labelled(label: object, text: object) -> Message:
    return msg("%(label)s: %(text)s", label=label, text=text)


def _section_as_json(section: Section) -> Iterator[dict[str, object]]:
    def text(place: Place | None) -> str | None:
        return mask(place.text) if place else None

    for item in section.entries:
        event, by = item.event, {"actor": item.change.actor, "change": item.change.id}
        yield {
            "kind": "entry",
            "path": event.place.path,
            "before": text(event.before),
            "after": text(event.after),
            **by,
        }
    for skill in section.skills:
        by = {"actor": skill.change.actor, "change": skill.change.id}
        yield {"kind": "skill", "path": skill.path, "name": mask(skill.name), "how": skill.kind, **by}
    if section.soul:
        yield {"kind": "soul", "path": "SOUL.md", "actor": section.soul.actor, "change": section.soul.id}


def _escape(text: str) -> str:
    """Mask the text, put it on one line, and escape what a viewer would take for a link, an image or HTML."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(mask(text).split()))
