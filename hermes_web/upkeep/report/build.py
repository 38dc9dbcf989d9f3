"""Putting the report together. It only reads, and asks no provider."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from hermes_web.errors import Invalid
from hermes_web.history.log import Change, Filter
from hermes_web.message import Message, msg, msg_n
from hermes_web.text import inputs
from hermes_web.upkeep.report import learning, talk
from hermes_web.upkeep.report.learning import EntryNews, Outcome, SkillNews
from hermes_web.upkeep.report.talk import Talk
from hermes_web.workspace import Workspace
from memory import stores

DAYS = 7
_HEADINGS: dict[Outcome, Message] = {
    "learned": msg("Learned"),
    "changed": msg("Changed"),
    "dropped": msg("Dropped"),
    "returned": msg("Brought back"),
}


@dataclass(frozen=True)
class Section:
    outcome: Outcome
    heading: Message
    entries: Sequence[EntryNews]
    skills: Sequence[SkillNews]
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
    talk: Talk
    began: datetime | None
    """When recording began, if that was too late for the whole period."""

    @property
    def shown_sections(self) -> list[Section]:
        """In most weeks nothing is brought back, and that needs no heading."""
        return [section for section in self.sections if section.count or section.outcome != "returned"]

    @property
    def totals(self) -> Message:
        return msg(
            "%(changes)s to memory, skills and settings; %(conversations)s.",
            changes=msg_n("%(count)s change", "%(count)s changes", sum(self.actors.values())),
            conversations=msg_n("%(count)s conversation", "%(count)s conversations", self.talk.conversations),
        )

    @property
    def caveats(self) -> list[Message]:
        found = [self.talk.fault]
        if self.began:
            day = self.began.date().isoformat()
            found.append(
                msg("Recording began on %(day)s. What the agent learned before is not listed.", day=day)
            )
        if self.talk.is_sample:
            found.append(msg("There were many messages, so the topics come from an even sample of them."))
        return [caveat for caveat in found if caveat]


def last_day(text: str) -> date:
    day = inputs.parse_time(text or "today").date()
    if not 2000 <= day.year < 3000:
        raise Invalid(msg("There can be no report for %(day)s. Choose a later or earlier day.", day=str(day)))
    return day


def build(workspace: Workspace, last: date, days: int = DAYS) -> Report:
    """Whole local days, up to and including `last`."""
    log, first = workspace.log, last - timedelta(days - 1)
    since, until = (datetime.combine(day, time()).astimezone() for day in (first, last + timedelta(1)))
    within = Filter(since=since, until=until - timedelta(seconds=1))
    changes = [change for change in reversed(log.changes(within)) if not change.is_baseline]
    entries, skills = learning.of_entries(log, changes), list(learning.of_skills(workspace, changes))
    sections = [
        Section(
            outcome,
            heading,
            [item for item in entries if item.outcome == outcome],
            [item for item in skills if item.outcome == outcome],
            _soul(changes) if outcome == "changed" else None,
        )
        for outcome, heading in _HEADINGS.items()
    ]
    began = log.began()
    actors = dict(Counter[str](change.actor for change in changes).most_common())
    spoken = talk.read(workspace.home, since, until)
    return Report(first, last, sections, actors, spoken, began if began and began > since else None)


def _soul(changes: Sequence[Change]) -> Change | None:
    found = [(change, file) for change in changes for file in change.files if file.path == stores.SOUL]
    return found[-1][0] if found and found[0][1].before != found[-1][1].after else None
