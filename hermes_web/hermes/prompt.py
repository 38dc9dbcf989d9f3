"""The memory blocks of Hermes's system prompt: writing them as it does, and reading stored ones back."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from hermes_web.hermes.entries import DELIMITER, join
from hermes_web.hermes.threats import Threat, scan
from hermes_web.hermes.version import Release

_RULE = "═" * 46
_TITLES: dict[Literal["memory", "user"], str] = {
    "memory": "MEMORY (your personal notes)",
    "user": "USER PROFILE (who the user is)",
}
_STORES = {title: store for store, title in _TITLES.items()}
_HEADER = re.compile(
    rf"^{_RULE}\n(?P<title>{'|'.join(map(re.escape, _STORES))}) "
    rf"\[[0-9]+% — (?P<chars>[0-9][0-9,]{{0,12}})/[-0-9,.]+ chars\]\n{_RULE}\n",
    re.MULTILINE,
)
_PLACEHOLDER_START = "[BLOCKED:"


class Block(NamedTuple):
    """Where a store's block lies in a prompt."""

    store: Literal["memory", "user"]
    start: int
    content_start: int
    end: int


def hidden(entry: str, release: Release) -> list[Threat]:
    """Return why Hermes keeps the entry out of the prompt. 0.13 scans only what the agent saves."""
    return [] if release == Release.V0_13 or is_placeholder(entry) else scan(entry, release)


def is_placeholder(entry: str) -> bool:
    """Return whether this looks like the line that stands in for a hidden entry. Hermes never scans one."""
    return entry.startswith(_PLACEHOLDER_START)


def block(store: Literal["memory", "user"], entries: Sequence[str], limit: int, release: Release) -> str:
    """Write a store's block. The header counts the placeholders, not the entries that they stand for."""
    if not entries:
        return ""
    content = join([_shown(store, entry, release) for entry in entries])
    percent = min(100, int(len(content) / limit * 100)) if limit > 0 else 0
    return f"{_RULE}\n{_TITLES[store]} [{percent}% — {len(content):,}/{limit:,} chars]\n{_RULE}\n{content}"


def parse(system_prompt: str) -> dict[str, list[str]]:
    """Return the entries by store, placeholders included.

    A store that was empty or switched off has no key.
    """
    stores: dict[str, list[str]] = {}
    position = 0
    for found in blocks(system_prompt):
        if found.start >= position:
            stores[found.store] = system_prompt[found.content_start : found.end].split(DELIMITER)
            position = found.end
    return stores


def blocks(system_prompt: str) -> Iterator[Block]:
    """Yield whatever has the form of a store's block, even within another."""
    for header in _HEADER.finditer(system_prompt):
        end = header.end() + int(header["chars"].replace(",", ""))
        # Nothing marks a block's end. One that does not end where it says is quoted or cut short.
        if end == len(system_prompt) or system_prompt.startswith("\n\n", end):
            yield Block(_STORES[header["title"]], header.start(), header.end(), end)


def _shown(store: str, entry: str, release: Release) -> str:
    codes = ", ".join(threat.code for threat in hidden(entry, release))
    if not codes:
        return entry
    inspect = "memory(action=read) to inspect and " if release == Release.V0_15 else ""
    target = f", target='{store}'" if release >= Release.V0_22 else ""
    return (
        f"{_PLACEHOLDER_START} {store.upper()}.md entry contained threat pattern(s): {codes}. "
        f"Removed from system prompt; use {inspect}memory(action=remove{target}) to delete the original.]"
    )
