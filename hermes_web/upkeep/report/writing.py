"""The report as Markdown and as JSON. It is made to be passed on, so secrets are always masked."""

import re
from collections.abc import Callable, Iterator

from hermes_web.history.lineage import Place
from hermes_web.message import Message, msg, msg_n
from hermes_web.text.secrets import mask
from hermes_web.timeline.changes.summary import actor_name
from hermes_web.upkeep.report.build import Report, Section
from hermes_web.upkeep.report.learning import EntryNews
from hermes_web.upkeep.report.topics import Topic
from memory.stores import file_name

Say = Callable[[Message], str]
_MARKUP = re.compile(r"[\\`*\[\]<&]|~(?=~)|(?<!\w)_|_(?!\w)")


def name_of_file(report: Report) -> str:
    return f"hermes-report-{report.last_day}.md"


def busyness(topic: Topic) -> Message:
    return msg(
        "%(messages)s in %(conversations)s",
        messages=msg_n("%(count)s message", "%(count)s messages", topic.messages),
        conversations=msg_n("%(count)s conversation", "%(count)s conversations", topic.conversations),
    )


def as_markdown(report: Report, reflection: str | None = None, say: Say = str) -> str:
    title = msg("Report for %(first)s to %(last)s", first=report.first_day, last=report.last_day)
    blocks = [f"# {say(title)}", say(report.totals), *(_literal(say(caveat)) for caveat in report.caveats)]
    for section in report.shown_sections:
        blocks += [f"## {say(section.heading)}", "\n".join(_items(section, say)) or say(msg("Nothing."))]
    topics = (f"- {_literal(topic.text)}: {say(busyness(topic))}" for topic in report.talk.topics)
    blocks += [f"## {say(msg('Busy topics'))}", "\n".join(topics) or say(msg("No subject came up twice."))]
    if reflection is not None:
        quoted = "\n>\n".join(f"> {_literal(line)}" for line in mask(reflection).splitlines() if line.strip())
        blocks += ["## " + say(msg("The provider's reflection")), quoted or say(msg("Nothing."))]
    return "\n\n".join(blocks) + "\n"


def as_json(report: Report, reflection: str | None = None) -> dict[str, object]:
    return {
        "first_day": report.first_day.isoformat(),
        "last_day": report.last_day.isoformat(),
        "changes": dict(report.actors),
        "conversations": report.talk.conversations,
        **{section.outcome: list(_items_as_json(section)) for section in report.sections},
        "topics": [
            {"text": t.text, "conversations": t.conversations, "messages": t.messages, "new": t.is_new}
            for t in report.talk.topics
        ],
        "reflection": reflection and mask(reflection),
        "notes": [str(caveat) for caveat in report.caveats],
    }


def _items(section: Section, say: Say) -> Iterator[str]:
    for item in section.entries:
        yield from _entry(item, say)
    for skill in section.skills:
        name = say(msg("Skill %(name)s", name=_literal(skill.name)))
        facts = f"{say(skill.how)}, {say(actor_name(skill.change.actor))}"
        yield f"- **{name}** ({facts}): {_literal(skill.description)}".removesuffix(": ")
    if section.soul:
        yield f"- **SOUL.md** ({say(actor_name(section.soul.actor))})"


def _entry(item: EntryNews, say: Say) -> Iterator[str]:
    before, after = item.event.before, item.event.after
    files = " → ".join(dict.fromkeys(_literal(file_name(place.path)) for place in (before, after) if place))
    yield f"- **{files}** ({say(actor_name(item.change.actor))}): {_literal(item.event.place.text)}"
    if before and after and before.text != after.text:
        yield f"  - {say(msg('Before: %(text)s', text=_literal(before.text)))}"


def _items_as_json(section: Section) -> Iterator[dict[str, object]]:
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


def _literal(text: str) -> str:
    """On one line, and with nothing that a viewer would take for a link, an image or HTML."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(mask(text).split()))
