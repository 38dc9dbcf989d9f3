"""The chips that show a query's filters and offer the usual ones."""

from dataclasses import dataclass

from hermes_web.message import Message, msg
from hermes_web.text.query import Query

KINDS = {"own": msg("Yours"), "cron": msg("Scheduled jobs"), "subagent": msg("Subagents")}
_OFFERED = {
    "role:user": msg("You said"),
    "role:assistant": msg("The agent said"),
    "role:tool": msg("Tool output"),
    "-source:cron": msg("No scheduled jobs"),
    "after:7d": msg("Past week"),
    "after:30d": msg("Past month"),
}


@dataclass(frozen=True)
class Chip:
    label: Message | str
    is_on: bool
    query: str
    """The query once it is clicked."""


def for_query(query: Query) -> list[Chip]:
    applied = {
        str(item): Chip(_OFFERED.get(str(item), str(item)), True, query.without(item))
        for item in query.filters
    }
    # A filter goes in front, where an open quote cannot swallow it and the last word stays the last.
    offered = {text: Chip(label, False, f"{text} {query.text.strip()}") for text, label in _OFFERED.items()}
    return list((offered | applied).values())
