"""Finding what to tidy: rules about single entries, the list of all proposers, and a model's stored opinions.

Nothing here calls the model. `assist.memory_review` does, and stores what it said.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from itertools import count
from typing import Literal

from hermes_web.errors import OverLimit, Refusal
from hermes_web.fs import make_folder
from hermes_web.history.lineage import Place
from hermes_web.llm import endpoint
from hermes_web.message import Message, msg
from hermes_web.plugin import shelves
from hermes_web.stored import json_files
from hermes_web.stored.json_files import StateFile
from hermes_web.text import contradiction, cues, secret_alarms, secrets
from hermes_web.upkeep.tidy import alike, by_use, dismissals
from hermes_web.upkeep.tidy.suggestions import KINDS, Option, Proposer, Step, Suggestion, editable
from hermes_web.upkeep.tidy.survey import Item, Survey, lineages_and_writers, rate_importance
from hermes_web.workspace import Workspace
from memory import expiry, pins, queries, stores
from memory.stores import Store

_OUTDATED_REASONS = {
    "value": msg("You later gave another value."),
    "ended": msg("You later said that this has ended."),
    "preference": msg("You later seemed to prefer something else."),
    "changed": msg("You later told of a change."),
}
QUIET_DAYS = 30
_ENOUGH_CONVERSATIONS = 10
LOW_SCORE = 25
VERDICTS = {
    "duplicate": msg("The model finds that they say the same."),
    "contradiction": msg("The model finds that they contradict each other."),
    "related": msg("The model finds them related, but not the same."),
    "unrelated": msg("The model finds them unrelated."),
}
MAX_ENTRIES = 1000
"""Every entry is compared with every other."""


def suggest_outdated(survey: Survey) -> Iterator[Suggestion]:
    """Suggest the entries that the user later contradicted, and those past their expiry date."""
    shelf = retirement_shelf(survey.workspace)
    for item in (*survey.items, *_expired_on_shelves(survey)):
        options = [
            Option(msg("Remove"), [Step(item)]),
            Option(msg("Move to %(file)s", file=shelf.file_name), [Step(item, shelf)]),
        ]
        if item.contradiction:
            reason = _OUTDATED_REASONS[item.contradiction.evidence[0].comparison.kind]
            swap = item.contradiction.swap
            draft = (
                contradiction.value_pattern(swap[0]).sub(swap[1].replace("\\", r"\\"), item.text)
                if swap
                else item.text
            )
            yield Suggestion("outdated", reason, [item], options, editable(draft, [item]))
        if item.expires and item.expires < survey.now.date():
            reason = msg("You set it to hold until %(day)s.", day=item.expires.isoformat())
            yield Suggestion("expired", reason, [item], options)


def _expired_on_shelves(survey: Survey) -> Iterator[Item]:
    """Yield the expired entries of recalled shelves. On any other shelf they are already put away."""
    workspace = survey.workspace
    with suppress(Refusal):  # Dates follow lineages, so they need the history.
        expired = {place: day for place, day in expiry.by_place(workspace).items() if day < survey.now.date()}
        paths = {place.path for place in expired} & {s.path for s in shelves.recalled(workspace.home.path)}
        for store in (store for store in stores.all_stores(workspace.home) if store.path in paths):
            file = queries.read(workspace, store)
            entries = [entry for entry in file.entries if (store.path, entry.text) in expired]
            origins, pinned = lineages_and_writers(workspace, file, entries), pins.by_entry_id(workspace)
            for entry in entries:
                lineage, written = origins.get(entry.text, (entry.id, None))
                day = expired[Place(store.path, entry.text)]
                importance = rate_importance(store.path, entry.text, written, {}, survey.now, expires=day)
                yield Item(store, entry, lineage, written, entry.id in pinned, importance, None, day, True)


def retirement_shelf(workspace: Workspace) -> Store:
    """Return where outdated entries go: the archive, unless the user has that recalled."""
    home = workspace.home
    recalled, present = {s.path for s in shelves.recalled(home.path)}, stores.all_stores(home)
    shelf, names = stores.find(home, stores.ARCHIVE), (f"outdated-{number}" for number in count(1))
    while shelf.path in recalled:
        name = next(names)
        shelf = next((store for store in present if store.name == name), None) or stores.new_shelf(home, name)
    return shelf


def suggest_for_entries(survey: Survey) -> Iterator[Suggestion]:
    """Suggest what is sensitive, stale, a procedure, misplaced, vague or unused."""
    archive = stores.find(survey.workspace.home, stores.ARCHIVE)
    for item in survey.items:
        yield from _suggest_for_entry(survey, item, archive)


def _suggest_for_entry(survey: Survey, item: Item, archive: Store) -> Iterator[Suggestion]:
    def shelve(kind: str, reason: Message) -> Suggestion:
        return Suggestion(kind, reason, [item], [Option(msg("Move to the archive"), [Step(item, archive)])])

    text = item.text
    if found := secret_alarms.find(text, personal=True):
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
        yield shelve("vague", msg("It says “%(words)s”. Is it still true?", words=cue))
    if passed := _count_unrelated_conversations(survey, item):
        reason = msg(
            "None of the %(total)s conversations of the last %(days)s days touches on it. "
            "It may matter all the same.",
            total=passed,
            days=QUIET_DAYS,
        )
        idle = shelve("unused", reason)
        options = [
            Option(
                msg("Move to %(file)s, from where it is recalled when relevant", file=shelf.file_name),
                [Step(item, shelf)],
            )
            for shelf in by_use.open_shelves(survey)[:1]
            if shelf != archive
        ]
        yield replace(idle, options=[*options, *idle.options])


def _misplaced(survey: Survey, item: Item) -> Iterator[Suggestion]:
    """Suggest moving the entry to the other file, if it belongs there and fits."""
    if item.store.path == stores.MEMORY and cues.is_about_user(item.text):
        to, reason = survey.file(stores.USER), msg("It is about you, and USER.md is the place for that.")
    elif item.store.path == stores.USER and cues.is_about_system(item.text):
        to, reason = survey.file(stores.MEMORY), msg("It is about a system, not about you.")
    else:
        return
    if to.readable and to.chars + item.cost <= (to.store.limit or 0):
        label = msg("Move to %(file)s", file=to.store.file_name)
        yield Suggestion("misplaced", reason, [item], [Option(label, [Step(item, to.store)])])


def _count_unrelated_conversations(survey: Survey, item: Item) -> int:
    """Count the recent conversations if none touched on the entry. Return 0 where that proves nothing."""
    since, written = survey.now - timedelta(QUIET_DAYS), item.written
    last = item.importance.last_mentioned
    if item.store.path == stores.USER or cues.is_vital(item.text) or (last and last > since):
        return 0
    if not written or (written.time > since and written.actor != "baseline"):
        return 0
    total = sum(time > since for time in survey.mentions.conversations.values())
    return total if total >= _ENOUGH_CONVERSATIONS else 0


@dataclass(frozen=True)
class Opinion:
    """What a model said about one entry or a pair."""

    kind: Literal["shorter", "score", "pair"]
    entries: Sequence[str]
    """Their ids, which change with their text: an opinion on an older wording no longer applies."""
    confidence: int
    text: str = ""
    """The shorter or the merged wording."""
    score: int = 0
    verdict: str = ""

    @property
    def finding(self) -> Message:
        return VERDICTS[self.verdict]


def save_opinions(workspace: Workspace, opinions: Sequence[Opinion]) -> None:
    file = _opinions_file(workspace)
    make_folder(file.path.parent)
    file.write({"opinions": [asdict(opinion) for opinion in opinions]})


def discard_opinions(workspace: Workspace) -> None:
    _opinions_file(workspace).delete()


def _opinions_file(workspace: Workspace) -> StateFile:
    return StateFile(workspace.folder / "proposals" / "tidy.json", 1, escaped=False)


def current_opinions(survey: Survey) -> list[tuple[Opinion, list[Item]]]:
    """Return the opinions on entries that are still there, at or above today's threshold."""
    items = {item.id: item for item in survey.items}
    with suppress(Refusal, OSError, *json_files.MALFORMED):
        stored = _opinions_file(survey.workspace).read()
        opinions = [Opinion(**fields) for fields in stored["opinions"]]
        threshold = endpoint.read_settings(survey.workspace).threshold
        sure = [o for o in opinions if o.confidence >= threshold and set(o.entries) <= items.keys()]
        return [(opinion, [items[key] for key in opinion.entries]) for opinion in sure]
    return []


def _with_opinions(survey: Survey, suggestions: Iterable[Suggestion]) -> Iterator[Suggestion]:
    """Add the model's verdict to each suggested pair, and then yield the model's own suggestions."""
    found = current_opinions(survey)
    on_pairs = {frozenset(opinion.entries): opinion for opinion, _ in found if opinion.kind == "pair"}
    for suggestion in suggestions:
        opinion = on_pairs.get(frozenset(item.id for item in suggestion.items))
        yield _with_verdict(suggestion, opinion) if opinion else suggestion
    for opinion, (item, *_) in found:
        if opinion.kind == "shorter":
            reason = msg(
                "Your model wrote this, and is %(sure)s%% sure. Check that it still says the same.",
                sure=opinion.confidence,
            )
            option = Option(msg("Use the shorter wording"), [Step(item, text=opinion.text)])
            yield Suggestion("shorter", reason, [item], [option])
        elif opinion.kind == "score" and opinion.score <= LOW_SCORE and not cues.is_vital(item.text):
            reason = msg("Your model rates its importance at %(score)s of 100.", score=opinion.score)
            archive = stores.find(survey.workspace.home, stores.ARCHIVE)
            yield Suggestion(
                "minor", reason, [item], [Option(msg("Move to the archive"), [Step(item, archive)])]
            )


def _with_verdict(suggestion: Suggestion, opinion: Opinion) -> Suggestion:
    """Add the verdict to the suggestion's reason, and the merged wording to its options."""
    reason = msg(
        "%(reason)s %(verdict)s (It is %(sure)s%% sure.)",
        reason=suggestion.reason,
        verdict=opinion.finding,
        sure=opinion.confidence,
    )
    # A fact about the user stays in USER.md.
    kept, other = sorted(suggestion.items, key=lambda item: item.store.path != stores.USER)
    merge = Option(msg("Merge both into this wording"), [Step(kept, text=opinion.text), Step(other)])
    options = [*suggestion.options, merge] if opinion.text else suggestion.options
    return replace(suggestion, reason=reason, options=options)


PROPOSERS: tuple[Proposer, ...] = (
    suggest_outdated,
    alike.suggest_for_pairs,
    suggest_for_entries,
    by_use.suggest_promotions,
)
"""Pins, dismissals and applying work for whatever is listed here.

Each is asked again when a choice is applied, so it must be quick and repeat itself.
"""


@dataclass(frozen=True)
class Suggestions:
    open: Sequence[Suggestion]
    dismissed: Sequence[Suggestion]


def find_suggestions(survey: Survey, proposers: Sequence[Proposer] = PROPOSERS) -> Suggestions:
    """Gather all suggestions, weightiest first, and set apart those that the user dismissed."""
    if len(survey.items) > MAX_ENTRIES:
        raise OverLimit(
            msg(
                "Memory has more than %(limit)s entries, too many to compare. Free some space first.",
                limit=f"{MAX_ENTRIES:,}",
            )
        )
    own = (suggestion for propose in proposers for suggestion in propose(survey))
    proposed = map(_without_pinned, _with_opinions(survey, own))
    found = sorted(filter(None, proposed), key=lambda s: (list(KINDS).index(s.kind), -s.saves))
    hidden = dismissals.dismissed_ids(survey.workspace)
    return Suggestions(
        _one_per_entry([s for s in found if s.id not in hidden]), [s for s in found if s.id in hidden]
    )


def _without_pinned(suggestion: Suggestion) -> Suggestion | None:
    """Drop the options that touch a pinned entry. Return None if all its entries are pinned.

    A pinned entry that is out of date is still shown, since it is the worst kind to be wrong.
    """
    options = [o for o in suggestion.options if not any(step.item.pinned for step in o.steps)]
    is_hidden = all(item.pinned for item in suggestion.items) and suggestion.kind not in (
        "outdated",
        "expired",
    )
    return None if is_hidden else replace(suggestion, options=options)


def _one_per_entry(suggestions: Sequence[Suggestion]) -> list[Suggestion]:
    """List an entry alone once, for its weightiest reason, and not at all if it is a spare copy."""
    seen = {step.item.id for s in suggestions for o in s.options if o.lossless for step in o.steps}
    kept = []
    for suggestion in suggestions:
        if len(suggestion.items) == 1 and suggestion.kind != "shorter":
            if suggestion.items[0].id in seen:
                continue
            seen.add(suggestion.items[0].id)
        kept.append(suggestion)
    return kept
