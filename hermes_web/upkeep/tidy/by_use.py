"""Suggestions from the log of recalls: a shelved entry that keeps being given belongs in MEMORY.md."""

from collections.abc import Iterator
from datetime import timedelta

from hermes_web.message import msg
from hermes_web.plugin import shelves
from hermes_web.upkeep.tidy.suggestions import Option, Step, Suggestion
from hermes_web.upkeep.tidy.survey import Item, Survey, lineages_and_writers, rate_importance
from memory import pins, queries, recall, stores
from memory.stores import Store

RECENT_DAYS = 30
OFTEN = 3
"""In conversations."""


def open_shelves(survey: Survey) -> list[Store]:
    """Return the shelves that are recalled when relevant, in every folder and on every platform.

    Only between these and MEMORY.md can an entry move without reaching other people than before.
    """
    home = survey.workspace.home
    paths = {s.path for s in shelves.recalled(home.path) if s[1:] == ("relevant", "", "")}
    return [store for store in stores.all_stores(home) if store.path in paths]


def suggest_promotions(survey: Survey) -> Iterator[Suggestion]:
    """Suggest moving the entries that were recalled in many recent conversations into MEMORY.md."""
    workspace, memory = survey.workspace, survey.file(stores.MEMORY)
    since = survey.now - timedelta(RECENT_DAYS)
    given = {
        key: {use.session_id: use.time for use in uses if use.time > since}
        for key, uses in recall.uses(workspace).items()
    }
    often = {key for key, conversations in given.items() if len(conversations) >= OFTEN}
    loaded = {item.text for item in survey.items}
    for store in open_shelves(survey) if often and memory.readable else ():
        file = queries.read(workspace, store)
        entries = [entry for entry in file.entries if entry.id in often and entry.text not in loaded]
        origins = lineages_and_writers(workspace, file, entries) if entries else {}
        for entry in entries:
            lineage, written = origins.get(entry.text, (entry.id, None))
            importance = rate_importance(store.path, entry.text, written, given[entry.id], survey.now)
            item = Item(store, entry, lineage, written, entry.id in pins.by_entry_id(workspace), importance)
            reason = msg(
                "It was recalled in %(count)s conversations of the last %(days)s days.",
                count=len(given[entry.id]),
                days=RECENT_DAYS,
            )
            if memory.chars + item.cost <= (memory.store.limit or 0):
                option = Option(
                    msg("Move to %(file)s", file=memory.store.file_name), [Step(item, memory.store)]
                )
                yield Suggestion("recalled", reason, [item], [option])
            else:
                reason = msg("%(reason)s Make room in MEMORY.md to move it there.", reason=reason)
                yield Suggestion("recalled", reason, [item], [])
