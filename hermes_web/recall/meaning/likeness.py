"""Vectors of whole entries, for comparing them with each other."""

import math
from collections.abc import Sequence

from hermes_web.llm import vectors
from hermes_web.recall.meaning import building, texts
from hermes_web.workspace import Workspace
from memory.queries import Entry


def of_entries(workspace: Workspace, entries: Sequence[Entry]) -> list[list[float]]:
    """Each has length one. An entry gets the same vector whether or not one is stored yet."""
    with vectors.reading(workspace.folder) as held:
        stored = [held.of_text(texts.ENTRY, entry.id) for entry in entries]
    embed = building.embedder_of(workspace).embed
    return [
        _mean(found or embed(texts.of_entry(entry) or [""]))
        for entry, found in zip(entries, stored, strict=True)
    ]


def _mean(passages: Sequence[bytes]) -> list[float]:
    total = [sum(column) for column in zip(*map(vectors.unpack, passages), strict=True)]
    length = math.hypot(*total)
    return [value / length for value in total]
