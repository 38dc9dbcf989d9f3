"""Suggestions about one entry, from its wording and from the conversations that pass it by."""

from collections.abc import Iterator
from datetime import timedelta

from hermes_web.message import Message, msg
from hermes_web.text import cues, secrets
from hermes_web.upkeep.tidy.suggestion import Option, Step, Suggestion
from hermes_web.upkeep.tidy.survey import Item, Survey
from memory import stores
from memory.stores import Store

QUIET_DAYS = 30
_ENOUGH_CONVERSATIONS = 10


def propose(survey: Survey) -> Iterator[Suggestion]:
    archive = stores.find(survey.workspace.home, stores.ARCHIVE)
    for item in survey.items:
        yield from _about(survey, item, archive)


def _about(survey: Survey, item: Item, archive: Store) -> Iterator[Suggestion]:
    def shelve(kind: str, reason: Message) -> Suggestion:
        return Suggestion(kind, reason, [item], [Option(msg("Move to the archive"), [Step(item, archive)])])

    text = item.text
    if found := secrets.find(text, personal=True):
        worst = min(found, key=lambda secret: secret.personal)
        reason = msg(
            "%(kind)s: it goes to the model provider with every conversation. History keeps a copy "
            "until you use “forget”.",
            kind=worst.label,
        )
        blank = Option(msg("Blank out the value"), [Step(item, text=secrets.mask(text))])
        yield (
            shelve("sensitive", reason)
            if worst.personal
            else Suggestion("sensitive", reason, [item], [blank])
        )
    if day := cues.expired(text, survey.now.date()):
        yield shelve("stale", msg("Its deadline, %(day)s, has passed.", day=day.isoformat()))
    elif (cue := cues.temporary(text)) and not cues.is_vital(text):
        yield shelve("stale", msg("It says “%(words)s”, so it may no longer hold.", words=cue))
    if cues.is_procedure(text):
        reason = msg("It lists steps. As a skill they take no memory, and are loaded when they are needed.")
        yield Suggestion("procedure", reason, [item], [])
    yield from _misplaced(survey, item)
    if cues.is_generic(text):
        yield shelve("vague", msg("It tells the agent nothing that it would not assume."))
    elif (cue := cues.uncertain(text)) and not cues.is_vital(text):
        yield shelve("vague", msg("It says “%(words)s”. Confirm it, or let it go.", words=cue))
    if passed := _passed_by(survey, item):
        reason = msg(
            "None of the %(total)s conversations of the last %(days)s days touches on it. "
            "It may matter all the same.",
            total=passed,
            days=QUIET_DAYS,
        )
        yield shelve("unused", reason)


def _misplaced(survey: Survey, item: Item) -> Iterator[Suggestion]:
    if item.store.path == stores.MEMORY and cues.is_about_user(item.text):
        to, reason = survey.file(stores.USER), msg("It is about you, and USER.md is the place for that.")
    elif item.store.path == stores.USER and cues.is_about_system(item.text):
        to, reason = survey.file(stores.MEMORY), msg("It is about a system, not about you.")
    else:
        return
    if to.readable and to.chars + item.cost <= (to.store.limit or 0):
        label = msg("Move to %(file)s", file=to.store.file_name)
        yield Suggestion("misplaced", reason, [item], [Option(label, [Step(item, to.store)])])


def _passed_by(survey: Survey, item: Item) -> int:
    """How many recent conversations all left the entry alone; 0 where that says nothing against it."""
    since, written = survey.now - timedelta(QUIET_DAYS), item.written
    last = item.importance.last_mentioned
    if item.store.path == stores.USER or cues.is_vital(item.text) or (last and last > since):
        return 0
    if not written or (written.time > since and written.actor != "baseline"):
        return 0
    count = sum(time > since for time in survey.mentions.conversations.values())
    return count if count >= _ENOUGH_CONVERSATIONS else 0
